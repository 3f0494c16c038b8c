"""How often the audit recommends the base rate when the features are independent of the label."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from nbcode.audit import audit

SEEDS = range(1_000, 1_200)  # the rule was developed on seeds 0 to 199


def make_noise_table(seed: int) -> pd.DataFrame:
    """Return a table with a random size, class count, class balance and feature types."""
    rng = np.random.default_rng(seed)
    row_count = rng.choice([40, 60, 100, 150, 250, 400, 700])
    class_count = rng.choice([2, 2, 2, 3, 4])
    priors = rng.dirichlet(np.full(class_count, rng.choice([3, 50])))
    required_labels = np.repeat(np.arange(class_count), 8)
    other_labels = rng.choice(class_count, row_count - len(required_labels), p=priors)
    y = rng.permutation([*required_labels, *other_labels])
    samplers = [
        lambda: rng.normal(size=row_count),
        lambda: rng.lognormal(size=row_count),
        lambda: rng.poisson(2, row_count),
        lambda: rng.binomial(1, rng.uniform(0.1, 0.5), row_count),
        lambda: rng.choice(list("abcdefgh")[: rng.integers(2, 9)], row_count),
        lambda: np.where(rng.random(row_count) < 0.15, np.nan, rng.random(row_count)),
    ]
    kinds = rng.integers(len(samplers), size=rng.choice([1, 2, 3, 5, 8, 12, 20]))
    if rng.random() < 0.4:
        kinds[:] = kinds[0]
    features = {f"x{index}": samplers[kind]() for index, kind in enumerate(kinds)}
    return pd.DataFrame(features).assign(label=y)


def measure() -> list[dict[str, object]]:
    """Audit a table for each of `SEEDS`, and count the recommendations of the base rate."""
    models = []
    with tempfile.TemporaryDirectory() as directory:
        for seed in SEEDS:
            make_noise_table(seed).round(4).to_csv(
                path := Path(directory, "noise.csv"), index=False
            )
            models.append(audit(path, "label").choice.model)
    return [{"tables": len(models), "base_rate": models.count("base_rate")}]

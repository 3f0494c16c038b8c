import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def table():
    """Sixty rows of a float, an integer and a categorical feature, and the target `sold`."""
    rng = np.random.default_rng(0)
    sold = np.tile(["no", "yes"], 30)
    return pd.DataFrame(
        {
            "Größe": rng.normal(2.0 * (sold == "yes")).round(2),
            "price": rng.integers(800, 90_000, 60),
            "town": rng.choice(["Köln", "Besançon", "Cork"], 60),
            "sold": sold,
        }
    )


@pytest.fixture
def save(tmp_path):
    """A function that writes text, or a DataFrame as CSV, and returns the path."""

    def write_file(content, name="table.csv", encoding="utf-8"):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (path := tmp_path / name).write_bytes(text.encode(encoding))
        return path

    return write_file

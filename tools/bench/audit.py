"""Time the commands `audit` (with its report), `score` and `--help`, imports included."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from nbcode.audit import audit, save_audit

SHAPES = [  # rows, columns, classes, format
    (1_000, 30, 2, "csv"),
    (1_000, 30, 5, "csv"),
    (10_000, 30, 5, "xlsx"),
    (100_000, 30, 2, "csv"),
    (1_000_000, 30, 2, "csv"),
]
SCORED_ROW_COUNTS = [100_000, 1_000_000]  # of 30 columns and two classes


def make_table(row_count: int, feature_count: int, class_count: int) -> pd.DataFrame:
    """Return correlated features: some skewed, some incomplete, and every fifth categorical."""
    rng = np.random.default_rng(0)
    y = rng.integers(class_count, size=row_count)
    factors = rng.normal(size=(row_count, 6)) + 0.5 * rng.normal(size=(class_count, 6))[y]
    table = pd.DataFrame()
    for index in range(feature_count):
        x = factors[:, index % 6] + rng.normal(scale=0.6, size=row_count)
        if index % 5 == 0:
            table[f"x{index}"] = pd.cut(x, [-np.inf, -1, 0, 1, np.inf], labels=list("abcd"))
        else:
            x = np.exp(x) if index % 5 == 1 else x
            table[f"x{index}"] = np.where(rng.random(row_count) < 0.02 * (index < 5), np.nan, x)
    return table.round(4).assign(label=y)


def time_command(*arguments: object) -> tuple[bytes, dict[str, float]]:
    """Run `nbcode` with `arguments`, and return its standard output and resource usage.

    `os.wait4` includes the processes that the command waits for, as `audit` does for its worker:
    the CPU time is their sum, and the peak memory is the largest's.
    """
    command = [sys.executable, "-m", "nbcode", *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    return output, {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_megabytes": usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
    }


def time_fastest_run(run_count: int, *arguments: object) -> tuple[bytes, dict[str, float]]:
    """Return the result of `time_command` with the lowest wall time of `run_count` runs."""
    runs = (time_command(*arguments) for _ in range(run_count))
    return min(runs, key=lambda run: run[1]["seconds"])


def write_table(path: Path, *shape: int) -> None:
    """Write `make_table(*shape)` in the format of `path`'s suffix."""
    table = make_table(*shape)
    (table.to_csv if path.suffix == ".csv" else table.to_excel)(path, index=False)


def write_model(table_path: Path, model_path: Path) -> None:
    """Save the weighted model, even if it is not recommended, since it is the slowest to apply."""
    write_table(table_path, 2_000, 30, 2)
    result = audit(table_path, "label")
    choice = result.choice._replace(model="weighted")
    save_audit(dataclasses.replace(result, choice=choice), model_path)


def measure() -> list[dict[str, object]]:
    """Return a record for each of `SHAPES`. The first also has the time of `--help`."""
    records: list[dict[str, object]] = []
    # Another process makes the tables, because a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(1) as writer:
        model_path, scored_path = Path(directory, "model.json"), Path(directory, "scored.csv")
        writer.submit(write_model, Path(directory, "table.csv"), model_path).result()
        for row_count, feature_count, class_count, suffix in SHAPES:
            path = Path(directory, f"table.{suffix}")
            writer.submit(write_table, path, row_count, feature_count, class_count).result()
            options = "--target", "label", "--json", "--out", path.with_suffix(".html")
            output, usage = time_fastest_run(
                3 if row_count <= 1_000 else 1, "audit", path, *options
            )
            if row_count in SCORED_ROW_COUNTS:
                _, score_usage = time_command("score", model_path, path, "--out", scored_path)
                usage |= {f"score_{name}": value for name, value in score_usage.items()}
            if not records:
                usage["help_seconds"] = time_fastest_run(5, "--help")[1]["seconds"]
            records.append(
                {
                    "rows": row_count,
                    "columns": feature_count,
                    "classes": class_count,
                    "format": suffix,
                    "megabytes": path.stat().st_size / 1e6,
                    "rows_sampled": json.loads(output)["rows_sampled"],
                    **usage,
                }
            )
    return records

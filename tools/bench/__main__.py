"""Run benchmark suites, print their rows, and record them with the hardware in benchmarks/."""

import argparse
import importlib
import json
import os
import pkgutil
import platform
import re
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from chapters.support import benchmarks
from chapters.support.benchmarks import RECORDS
from tools.bench import fits

HERE = Path(__file__).resolve().parent
HELPERS = {"__main__", "corpora", "fits", "lenders_card", "timing", "trees"}
SUITES = sorted({module.name for module in pkgutil.iter_modules([HERE])} - HELPERS)
# These need packages or data that the book does not, and each says which in its docstring.
ONLY_BY_NAME = ["crowds", "judges", "jury", "scorecards", "sentences", "short_cards"]


def machine() -> dict[str, object]:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return {
        "processor": model[1] if model else platform.processor(),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
        "scikit-learn": version("scikit-learn"),
    }


def record(suite: str, data_directory: Path | None = None) -> None:
    measure = importlib.import_module(f"tools.bench.{suite}").measure
    with threadpool_limits(1):  # the same for both sides of every ratio
        rows = pd.DataFrame(measure(data_directory) if suite == "crowds" else measure())
    if fits.saved_only and len(rows) < len(benchmarks.rows(suite)):
        raise SystemExit(f"Fewer fits are saved than {suite} has recorded, so its record is kept.")
    print(f"\n{suite}\n{rows.to_string(index=False, float_format='{:.4g}'.format)}")
    content = {"machine": machine(), "rows": json.loads(rows.to_json(orient="records"))}
    RECORDS.mkdir(exist_ok=True)
    (RECORDS / f"{suite}.json").write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python build.py bench", description=__doc__)
    default = f"by default, all but {', '.join(ONLY_BY_NAME)}"
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; {default}")
    parser.add_argument("--saved", action="store_true", help="start no new fit of a rival")
    parser.add_argument("--data", type=Path, help="the directory of the crowds suite's data")
    options = parser.parse_args()
    fits.saved_only = options.saved
    suites = options.suites or [name for name in SUITES if name not in ONLY_BY_NAME]
    if unknown := set(suites) - set(SUITES):
        parser.error(f"no suite named {', '.join(sorted(unknown))}")
    if "crowds" in suites and options.data is None:
        parser.error("the crowds suite needs --data DIRECTORY")
    for suite in suites:
        record(suite, options.data)

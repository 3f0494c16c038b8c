"""Turn a table on a page into a CSV file whose numbers a program can read."""

import csv
import re
from pathlib import Path

from bs4 import Tag

NUMBER = r"[+−]?(?:\d[\d,]*(?:\.\d+)?(?: × 10−?\d+)?|∞)%?"
INTERVAL = re.compile(rf"({NUMBER}) \(({NUMBER}) to ({NUMBER})\)")
PLAIN = str.maketrans({"−": "-", "∞": "inf", ",": None, "+": None})


def write(table: Tag, path: Path) -> None:
    """The values are those printed. An interval's two ends get columns of their own."""
    rows = [[" ".join(cell.text.split()) for cell in row(["th", "td"])] for row in table("tr")]
    columns: list[tuple[str, ...]] = []
    for heading, *cells in zip(*rows, strict=True):
        found = [INTERVAL.fullmatch(cell) for cell in cells]
        if any(found):
            split = [m.groups() if m else (c, "", "") for m, c in zip(found, cells, strict=True)]
            columns += zip((heading, f"{heading}: low", f"{heading}: high"), *split, strict=True)
        else:
            columns.append((heading, *cells))
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_plain, row) for row in zip(*columns, strict=True))


def _plain(cell: str) -> str:
    return cell.translate(PLAIN).replace(" × 10", "e") if re.fullmatch(NUMBER, cell) else cell

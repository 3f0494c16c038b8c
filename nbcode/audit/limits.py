"""The limits on a command's input, options and output paths, and the error that enforces them."""

import codecs
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

MAX_BYTES = 1_000_000_000
MAX_WORKBOOK_BYTES = 100_000_000
MAX_CELLS = 100_000_000
MAX_COLUMNS = 2_000
MAX_CLASSES = 100
MAX_COLUMNS_TIMES_CLASSES = 20_000
MAX_FITTED = 200_000_000  # sampled rows times features times classes, as in the weighted model
MIN_CLASS_ROWS = 7  # so that every training set has a row for each of five inner folds

CHOICES = {"decimal": (".", ","), "dates": ("day-first", "month-first"), "header": ("yes", "no")}
SUFFIXES = {"report": (".html", ".htm"), "model": (".json",), "scores": (".csv", ".tsv", ".txt")}


class Refusal(ValueError):
    """The input cannot be audited or scored. The message is one sentence that gives the cause."""


def require_at_most(count: int, limit: int, quantity: str) -> None:
    """Raise `Refusal` if the table's `count` of `quantity` exceeds `limit`."""
    if count > limit:
        raise Refusal(f"The table has {count:,} {quantity}, and the limit is {limit:,}.")


def validate_encoding(name: str) -> str:
    """Return the canonical name of the text encoding `name`, or raise `Refusal`."""
    try:
        "".encode(name)  # also fails for a codec that is not for text, such as base64
    except LookupError, ValueError:
        raise Refusal(f"{name!r} is not the name of a text encoding.") from None
    return codecs.lookup(name).name


def check_destination(path: Path, role: str, protected_paths: Mapping[str, Path]) -> None:
    """Raise `Refusal` unless `path` can be written, and is none of `protected_paths`.

    `role` is a key of `SUFFIXES`, and `protected_paths` has the command's other files by role.
    """
    flag, real_path = "--save" if role == "model" else "--out", Path(os.path.realpath(path))
    for other_role, other in protected_paths.items():
        is_linked = path.exists() and other.exists() and path.samefile(other)
        if is_linked or real_path == Path(os.path.realpath(other)):
            raise Refusal(f"{flag} names the {other_role}, {other}, which is never overwritten.")
    suffixes, is_special = SUFFIXES[role], os.path.lexists(real_path) and not real_path.is_file()
    if path.suffix.lower() not in suffixes or is_special:
        raise Refusal(f"{flag} needs the name of a file that ends in {suffixes[0]}, not {path}.")
    if not real_path.parent.is_dir():
        raise Refusal(f"There is no folder {real_path.parent} to write the {role} in.")
    try:
        tempfile.TemporaryDirectory(dir=real_path.parent).cleanup()
        if real_path.exists():
            real_path.open("r+b").close()
    except OSError as error:
        raise Refusal(f"The {role} cannot be written to {path}: {error.strerror}.") from None

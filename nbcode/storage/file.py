"""Read and write model files."""

import contextlib
import errno
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from sklearn.base import BaseEstimator

from nbcode.storage.migrations import Version1Record
from nbcode.storage.records import AnyRecord, make_record
from nbcode.storage.values import decode_field, encode_field

FORMAT, VERSION = "nbcode model", 2
MAX_BYTES = 1_000_000_000


class ModelFileError(ValueError):
    """The file is damaged, is not a model file, or has a newer version. The message says which."""


class _Header(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]


class _File[R](msgspec.Struct):
    model: R
    reading: dict[str, object] | None = None


def save(model: BaseEstimator, path: str | Path) -> None:
    """Write a fitted model as JSON. If that fails, an existing file is left unchanged.

    The file holds feature names, categories and labels, and some of the training values.

    Parameters
    ----------
    model : estimator
        Any classifier of `nbcode`, `compare.tuned_logistic()`, or `DummyClassifier()`.
    path : str or Path

    Examples
    --------
    >>> from nbcode import NaiveBayes
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     save(NaiveBayes().fit([[0.5], [2.5]], ["low", "high"]), f"{directory}/model.json")
    ...     load(f"{directory}/model.json").predict([[3]]).tolist()
    ['high']
    """
    write_model_file(model, path)


def load(path: str | Path) -> BaseEstimator:
    """Read a model that `save` or `nbcode audit --save` wrote. No code in the file is run.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    estimator
        Fitted, and of the class that was saved. `save` has an example.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a model file, or has a newer version.
    """
    with open_model_file(path) as (model, _):
        return model


def write_model_file(model: BaseEstimator, path: str | Path, reading: object = None) -> None:
    """Save `model` with the audit's `reading`, which is anything that msgspec can encode."""
    document = {"format": FORMAT, "version": VERSION, "model": encode_field(make_record(model))}
    if reading is not None:
        document["reading"] = msgspec.to_builtins(reading)
    # UTF-8 cannot encode a lone surrogate, and its backslash escape is valid JSON.
    content = f"{_format_json(document)}\n".encode(errors="backslashreplace")
    if len(content) > MAX_BYTES:
        raise ValueError(f"The model takes {len(content):,} bytes, and the limit is {MAX_BYTES:,}.")
    _restore_model(json.loads(content), VERSION)  # never write a file that would not load
    with write_atomically(Path(path)) as temporary_path:
        temporary_path.write_bytes(content)


@contextlib.contextmanager
def open_model_file(path: str | Path) -> Iterator[tuple[BaseEstimator, dict[str, object] | None]]:
    """Yield the model and its raw `reading`. A `ValueError` in the block is reported as damage."""
    document = _parse_json(path := Path(path))
    try:
        if (version := msgspec.convert(document, _Header).version) <= VERSION:
            yield _restore_model(document, version)
            return
    except (ValueError, OverflowError, RecursionError) as error:
        raise ModelFileError(f"{path.name} is damaged: {str(error).rstrip('.')}.") from None
    raise ModelFileError(
        f"{path.name} is in version {version} of the format, and this nbcode reads only up to "
        f"version {VERSION}; install a newer nbcode."
    )


def _restore_model(
    document: object, version: int
) -> tuple[BaseEstimator, dict[str, object] | None]:
    """Validate and migrate a parsed file, and return its model and `reading`."""
    file_type: Any = _File[Version1Record] if version == 1 else _File[AnyRecord]
    file = msgspec.convert(document, file_type, dec_hook=decode_field)
    try:
        with np.errstate(all="ignore"):  # a result that is not finite fails a later check
            return file.model.restore_model(), file.reading
    except (
        TypeError,
        IndexError,
        ArithmeticError,
    ) as error:  # from a setting or an array of the wrong form
        raise ValueError(str(error)) from None


def _parse_json(path: Path) -> dict[str, object]:
    """Parse a model file. msgspec's own decoder would reject a lone surrogate in a name."""
    not_a_model = ModelFileError(f"{path.name} is not a model that nbcode saved.")
    if path.stat().st_size > MAX_BYTES or not (path.is_file() or path.is_dir()):
        raise not_a_model
    content = path.read_bytes()
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        if FORMAT.encode() not in content[:1_000]:
            raise not_a_model from None
        location = f" on line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise ModelFileError(f"{path.name} is damaged: its JSON breaks off{location}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise not_a_model
    return document


def _format_json(value: object, indent: str = "") -> str:
    """Return strict JSON with one field, or one row of a table, on each line."""
    inner = indent + " "
    if isinstance(value, dict) and len(value) > 1:
        lines = (f'{inner}"{name}": {_format_json(item, inner)}' for name, item in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        lines = (inner + _format_json(item, inner) for item in value)
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


@contextlib.contextmanager
def write_atomically(path: Path, keep_hard_links: bool = False) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block raises no exception.

    An existing file keeps its mode. To keep its hard links too, it is overwritten in place.
    """
    target = Path(os.path.realpath(path))  # so that a symbolic link is preserved
    if os.path.lexists(target) and not target.is_file():
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(target.parent))
    with tempfile.TemporaryDirectory(prefix=".nbcode-", dir=target.parent) as directory:
        yield (temporary_path := Path(directory, target.name))
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            target.open("r+b").close()  # renaming would replace even a read-only file
            shutil.copymode(target, temporary_path)
            if keep_hard_links and target.stat().st_nlink > 1:
                shutil.copyfile(temporary_path, target)
                return
        temporary_path.replace(target)

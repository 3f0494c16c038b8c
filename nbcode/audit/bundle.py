"""Save and load a model together with the `TableSpec` of the file that it was fitted to."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec.structs import asdict, replace
from sklearn.base import BaseEstimator

from nbcode._preprocessing.parsers import normalize_text
from nbcode.audit.io.spec import ColumnSpec, TableSpec
from nbcode.audit.limits import Refusal, validate_encoding
from nbcode.storage import ModelFileError, get_schema
from nbcode.storage.file import open_model_file, write_model_file
lazy from nbcode.audit.evaluation import Audit

SCORE_NAMES = "accuracy", "auc", "log_loss", "brier"


class StoredSpec(TableSpec, kw_only=True):
    """The `reading` of a model file: a `TableSpec`, and the audit's row count and scores."""

    row_count: Annotated[int, msgspec.Meta(ge=0)] = msgspec.field(name="rows")  # 0 if unknown
    held_out: dict[str, float]


def save_audit(audit: Audit, path: str | Path) -> None:
    r"""Fit the recommended model, and save it with the rules by which its file was read.

    Parameters
    ----------
    audit : Audit
        The result of `audit`.
    path : str or Path
        The JSON file to write. `score` and `nbcode.load` read it.

    Examples
    --------
    >>> import tempfile, nbcode
    >>> from nbcode.audit import audit
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path, model_path = Path(directory, "days.csv"), Path(directory, "model.json")
    ...     _ = path.write_text("sky,weather\n" + "grey,rain\nblue,dry\n" * 10)
    ...     save_audit(audit(path, "weather"), model_path)
    ...     nbcode.load(model_path).classes_.tolist()
    ['dry', 'rain']
    """
    X, columns = audit.reading.X, []
    for column in audit.reading.spec.columns:
        values = X[column.name]
        bounds = None if column.kind == "levels" else (float(values.min()), float(values.max()))
        columns.append(replace(column, missing_count=int(values.isna().sum()), range=bounds))
    scores = audit.scores.loc[audit.choice.model, list(SCORE_NAMES)]
    held_out = {name: float(value) for name, value in scores.items() if np.isfinite(value)}
    fields = asdict(replace(audit.reading.spec, columns=columns))
    reading = StoredSpec(**fields, row_count=len(X), held_out=held_out)
    write_model_file(audit.fitted, path, reading=reading)


def load_bundle(path: Path) -> tuple[BaseEstimator, StoredSpec]:
    """Return a saved model and its spec, derived from its features if the file has none."""
    try:
        with open_model_file(path) as (model, reading):
            if reading is not None:
                return model, _decode_spec(reading, model)
    except ModelFileError as error:
        raise Refusal(str(error)) from None
    return model, _derive_spec(model)


def _decode_spec(reading: object, model: BaseEstimator) -> StoredSpec:
    """Convert a file's `reading`, and raise `ValueError` unless it is consistent with `model`."""
    # The outer key puts "reading" in the path that an error names.
    record = msgspec.defstruct("Record", [("reading", StoredSpec)])
    spec: StoredSpec = asdict(msgspec.convert({"reading": reading}, record))["reading"]
    names, schema = [column.name for column in spec.columns], get_schema(model)
    if not names or spec.target in names or (schema and names != schema.columns.tolist()):
        raise ValueError("reading.columns are not the model's columns")
    if not {spec.target, *names} <= set(spec.names) or len(set(spec.names)) < len(spec.names):
        raise ValueError("reading.names should hold the target and every column, once each")
    for index, column in enumerate(spec.columns):
        field, is_categorical = f"reading.columns[{index}]", column.kind == "levels"
        if schema and index in (schema.numeric if is_categorical else schema.categories):
            raise ValueError(f"{field}.kind is not the kind that the model takes")
        if column.missing_count is None or column.missing_count >= spec.row_count:
            raise ValueError(f"{field}.gaps should be a count under reading.rows")
        if not is_categorical and not (column.range and column.range[0] <= column.range[1]):
            raise ValueError(f"{field}.range should be two ascending numbers")
    return replace(spec, encoding=spec.encoding and validate_encoding(spec.encoding))


def _derive_spec(model: BaseEstimator) -> StoredSpec:
    """Return the spec of plain comma-separated text with the features of `model`."""
    if (schema := get_schema(model)) is None:
        raise Refusal("This base rate names no columns; save it with `nbcode audit --save`.")
    columns: dict[str, ColumnSpec] = {}
    for index, feature in enumerate(schema.columns.tolist()):
        name = normalize_text(str(feature)) if schema.has_names else f"column {index + 1}"
        unit = schema.numeric.get(index)
        if name in columns or (unit and unit.kind == "large numbers"):
            raise Refusal(
                f"The model's column {name!r} cannot be read exactly from a file; "
                "score the rows in Python, with `nbcode.load`."
            )
        if unit:
            columns[name] = ColumnSpec(name, "dates" if unit.kind == "times" else "times")
        elif index in schema.numeric:
            columns[name] = ColumnSpec(name, "numbers", ".")
        else:
            columns[name] = ColumnSpec(name, "levels", categories=schema.categories.get(index, []))
    names, specs = list(columns), list(columns.values())
    return StoredSpec(None, names, specs, schema.has_names, ",", row_count=0, held_out={})

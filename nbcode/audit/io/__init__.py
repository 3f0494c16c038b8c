"""Read a file as features and labels.

`sources` opens a file as rows, and `layout` finds the table among them. `inference` decides how
each column is parsed, and `spec` applies that, for the audit and for `score` alike.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec.structs import replace

from nbcode._preprocessing.parsers import MISSING_NUMBER_TOKENS
from nbcode._typing import Indices, Labels, Mask, Vector
from nbcode.audit import limits
from nbcode.audit.io.inference import DATES, NESTED, ColumnProfile, Notes, Roles, infer_table_spec
from nbcode.audit.io.layout import EMPTY, TableReader
from nbcode.audit.io.sources import open_source, resolve_name
from nbcode.audit.io.spec import (
    MAX_MAGNITUDE,
    MIN_MAGNITUDE,
    TEXT,
    Batch,
    ColumnSpec,
    Options,
    TableSpec,
    factorize_cells,
    get_missing_tokens,
    parse_batch,
    parse_numbers,
)
from nbcode.audit.limits import MIN_CLASS_ROWS, Refusal
from nbcode.audit.messages import format_count, format_list, quote_text

type LeftOut = dict[str, list[int]]  # the lines left out, by reason

BATCH_ROWS = 2_000
MAX_NUMBERED_CLASSES = 20  # with more, and some of them rare, numbers are a measurement

_IDENTIFIER_NAME = re.compile(
    r"(?i:(?<![a-z])(id|uuid|index|key|rownames|unnamed)(?![a-z]))|[a-z](ID|Id)$"
    r"|(?i:(object|row|record|case|user|customer|client|patient|order|item|product|geo)id$)"
)
# These could also name a quantity, as `visit_number` and `lipid` do, so the values must agree.
_SERIAL_NAME = re.compile(r"((?<!pa)id|key|num|number|nbr|no|nr|code|ref|serial|#)\W*$", re.I)
_DATE_NAME = re.compile(r"(?<![a-z])date(?![a-z])", re.I)


@dataclass(frozen=True)
class Reading:
    """A parsed file, and what was left out of it. `X` and `y` are indexed by line."""

    path: Path
    options: Options
    description: str
    X: pd.DataFrame
    y: pd.Series
    groups: Labels | None
    times: Vector | None
    kinds: dict[str, str]  # of every column but the target: numeric, categorical or dropped
    notes: Notes  # a dropped column's first note is the reason
    left_out: LeftOut
    spec: TableSpec


def read_table(
    path: str | Path, target: str, *, return_groups: bool = False, **options: Any
) -> tuple[Any, ...]:
    r"""Read the features and labels of a file, exactly as `nbcode audit` does.

    Parameters
    ----------
    path : str or Path
        A delimited text file, an xlsx workbook or a Parquet file.
    target : str or int
        The name of the label column, its position counting from 1, or "last".
    return_groups : bool, default=False
        Whether to also return `groups`.
    **options
        The command's options, which docs/audit.md describes: `drop`, `numeric`, `categorical`,
        `group`, `time`, `missing`, `not_missing`, `decimal`, `dates`, `encoding`, `sheet` and
        `header`.

    Returns
    -------
    X : DataFrame of shape (n_samples, n_features)
        Float and categorical columns, indexed by line in the file.
    y : Series of shape (n_samples,)
        The labels, as text.
    groups : ndarray of shape (n_samples,) or None
        The index of each row's group, or None without `group`. Only if `return_groups`.

    Raises
    ------
    Refusal
        If the file is malformed, ambiguous or too large.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = Path(directory, "sales.csv")
    ...     _ = path.write_text("price;sold\n" + "$1.200,50;no\n$80;yes\n" * 7)
    ...     X, y = read_table(path, "sold")
    >>> X.price.head(2).to_dict()
    {2: 1200.5, 3: 80.0}
    """
    reading = read_file(Path(path), Options(target, **options))
    return (reading.X, reading.y, reading.groups) if return_groups else (reading.X, reading.y)


def read_file(path: Path, options: Options) -> Reading:
    """Read a whole file, leaving out the rows and columns that no model should be given."""
    with open_source(path, options, None) as source:
        reader = TableReader(source, options)
        roles, target = _resolve_roles(reader, options), str(reader.target)
        batch, left_out = _read_data_rows(reader)
    for name in (name for name, role in roles.items() if "time" in role):
        texts, codes = factorize_cells(batch.get_cells(name))
        tokens = get_missing_tokens(options.missing, []) | MISSING_NUMBER_TOKENS
        if (is_undated := np.array([text.casefold() in tokens for text in texts])[codes]).all():
            raise Refusal(f"{name!r} has no values to order the rows by.")
        batch = _drop_rows(batch, is_undated, "no time", left_out)
    y, target_notes = _read_labels(reader, batch, options, "categorical" in roles.pop(target))
    batch = _drop_rows(batch, y.isna().to_numpy(), "no class", left_out)
    rare = _find_rare_classes(y := y.dropna())
    reason = f"a class of fewer than {MIN_CLASS_ROWS} rows ({quote_text(rare)})"
    batch = _drop_rows(batch, y.isin(rare).to_numpy(), reason, left_out)
    y = y.loc[batch.lines].astype(str)

    spec, notes = infer_table_spec(reader, batch, roles, options)
    table, unreadable_rows = parse_batch(batch, spec)
    groups = times = None
    columns = []
    for column in spec.columns:
        name, role, values = column.name, roles[column.name], table[column.name]
        if column.kind != "levels":
            notes[name][:0] = _check_values(batch, column, values, unreadable_rows.get(name), role)
        if "time" in role:
            times = values.to_numpy()
        if "group" in role:  # a row with no group is a group of its own
            codes = values.cat.codes.to_numpy(np.intp)
            groups = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
            notes[name] = ["used to keep each group in one fold"]
        elif role - {"drop"} == {"time"}:
            notes[name] = ["used to order the folds"]
        elif drop_reason := _find_drop_reason(values, bool(role), reader.has_header):
            notes[name].insert(0, drop_reason)
        else:
            columns.append(column)
    if not columns:
        reasons = format_list((f"{name!r} ({notes[name][0]})" for name in notes), most=4)
        raise Refusal(f"No column is left to predict from; dropped: {reasons}.")
    size = len(columns) * y.nunique()
    limits.require_at_most(size, limits.MAX_COLUMNS_TIMES_CLASSES, "columns times classes")
    X, spec = table[[column.name for column in columns]], replace(spec, columns=columns)
    kinds = dict.fromkeys(roles, "dropped")
    kinds |= {c.name: "categorical" if c.kind == "levels" else "numeric" for c in columns}
    notes = {name: texts for name, texts in ({target: target_notes} | notes).items() if texts}
    description = source.description + ("" if reader.has_header else ", with no header")
    return Reading(path, options, description, X, y, groups, times, kinds, notes, left_out, spec)


def _resolve_roles(reader: TableReader, options: Options) -> Roles:
    """Return the options that name each column, and refuse any that conflict."""
    roles: Roles = {name: {"target"} if name == reader.target else set() for name in reader.names}
    for option in ("drop", "numeric", "categorical", "group", "time"):
        names = getattr(options, option) or ()
        for name in [names] if isinstance(names, str) else names:
            roles[resolve_name(name, reader.names)].add(option)
    allowed = [{"target", "categorical"}, {"time", "numeric"}, {"time", "drop"}, {"group", "drop"}]
    for index, (name, role) in enumerate(roles.items()):
        if index in reader.source.nested_columns and role - {"drop"}:
            raise Refusal(f"{name!r} holds {NESTED}.")
        if len(role) > 1 and role not in allowed:
            flags = format_list(f"--{option}" for option in sorted(role))
            raise Refusal(f"{name!r} cannot be given to {flags} at once.")
    return roles


def _read_data_rows(reader: TableReader) -> tuple[Batch, LeftOut]:
    """Return all the data rows as one batch, and the lines of the other non-empty rows."""
    left_out = {"above the header": reader.title_lines} if reader.title_lines else {}
    chunks, lines = defaultdict(list), []
    # Parquet needs no Python objects, and merging many batches' dictionaries would be slow.
    size = limits.MAX_CELLS if reader.source.iterate_record_batches else BATCH_ROWS
    for batch in reader.iterate_batches(size):
        for row in np.flatnonzero((batch.skip_reasons != "") & (batch.skip_reasons != EMPTY)):
            left_out.setdefault(batch.skip_reasons[row], []).append(int(batch.lines[row]))
        batch = batch.select(batch.skip_reasons == "")
        lines += batch.lines.tolist()
        limits.require_at_most(len(lines) * reader.width, limits.MAX_CELLS, "cells or more")
        for name, cells in batch.columns.items():
            chunks[name].append(cells)
    if not lines:
        raise Refusal(f"No row has the {reader.width} cells that the header has.")
    columns = {name: pa.concat_arrays(chunks.pop(name)) for name in reader.names}
    return Batch(np.array(lines), columns, np.full(len(lines), "", dtype=object)), left_out


def _drop_rows(batch: Batch, mask: Mask, reason: str, left_out: LeftOut) -> Batch:
    """Return `batch` without the rows of `mask`, and record their lines in `left_out`."""
    if mask.any():
        left_out[reason] = batch.lines[mask].tolist()
    return batch.select(~mask)


def _read_labels(
    reader: TableReader, batch: Batch, options: Options, is_categorical: bool
) -> tuple[pd.Series, list[str]]:
    """Return the labels by line and notes on them, or refuse a target that has no classes."""
    name = str(reader.target)
    profile = ColumnProfile(name, batch, options, name in reader.float_names)
    if profile.is_na_a_code:  # a guess would add or remove a class, and change every score
        reason = "which could be a class or a missing value; pass --not-missing NA or --missing NA"
        raise batch.make_refusal(name, profile.find_row(profile.texts.index("NA")), reason)
    spec = TableSpec(name, [name], [profile.infer_categories()], missing=[*options.missing])
    y = parse_batch(batch, spec)[0][name]
    if (counts := y.value_counts()).empty:
        raise Refusal(f"The target {name!r} has no values.")
    if len(counts) == 1:
        advice = "; if a blank is the other class, fill it in" if y.hasnans else ""
        raise Refusal(f"The target {name!r} has only one class, {counts.index[0]!r}{advice}.")
    if not is_categorical and profile.is_numeric:
        has_many = len(counts) > MAX_NUMBERED_CLASSES // (2 if profile.has_fractions else 1)
        if has_many and (profile.has_fractions or counts.min() < MIN_CLASS_ROWS):
            raise Refusal(
                f"The target {name!r} looks continuous, with {len(counts):,} different numbers, "
                "and the audit needs classes; cut it into ranges, or pass it to --categorical."
            )
    return y, profile.notes


def _find_rare_classes(y: pd.Series) -> pd.Index:
    """Return the classes with too few rows, or refuse if too little is left without them."""
    counts = y.value_counts()
    rare = counts[counts < MIN_CLASS_ROWS]
    limits.require_at_most(len(counts) - len(rare), limits.MAX_CLASSES, "classes")
    if len(counts) - len(rare) < 2 or rare.sum() > counts.sum() / 2:
        verb = "has" if len(rare) == 1 else "have"
        raise Refusal(
            f"Too little data to tell: a class needs {MIN_CLASS_ROWS} rows, and {len(rare):,} of "
            f"the {len(counts):,} classes in {y.name!r} {verb} fewer."
        )
    return rare.index


def _check_values(
    batch: Batch, column: ColumnSpec, values: pd.Series, rows: Indices | None, role: set[str]
) -> list[str]:
    """Refuse extreme values and the unreadable `rows`, or note those under --numeric."""
    name, magnitudes = column.name, np.abs(values.to_numpy())
    is_tiny = (magnitudes > 0) & (magnitudes < MIN_MAGNITUDE)
    if is_tiny.any() and is_tiny.sum() >= (magnitudes >= MIN_MAGNITUDE).sum():
        raise batch.make_refusal(
            name, int(is_tiny.argmax()), "too small to use; rescale the column"
        )
    if rows is None:
        return []
    texts = batch.get_texts(name, rows)
    numbers = parse_numbers(pa.array(texts, TEXT), column, column.decimal or ".", set())
    if column.kind == "numbers" and (is_huge := np.abs(numbers) > MAX_MAGNITUDE).any():
        raise batch.make_refusal(name, rows[is_huge][0], "too large to use; pass it to --missing")
    if column.words_are_missing:
        example = f"{quote_text(texts[:1])} on line {batch.lines[rows[0]]}"
        return [f"{format_count(len(rows), 'cell')} read as missing, such as {example}"]
    if "time" in role:
        reason = (
            "which is not a date"
            if column.kind == "dates"
            else "which is neither a date nor a number"
        )
    else:
        reason = (
            "unlike its other numbers; correct it, or pass the column to --numeric to read such "
            "cells as missing, or to --categorical"
        )
    raise batch.make_refusal(name, rows[0], reason)


def is_identifier_name(name: str) -> bool:
    """Return whether `name` is that of an identifier, such as `customerId`."""
    return bool(_IDENTIFIER_NAME.search(name))


def _find_drop_reason(column: pd.Series, is_requested: bool, has_header: bool) -> str | None:
    """Return why a column is no feature: empty, constant or, unless requested, unique to a row."""
    name, values = str(column.name), column.dropna()
    if values.empty or (column == column.iloc[0]).all():
        return "no values" if values.empty else "constant"
    if is_requested:
        return None
    if isinstance(column.dtype, pd.CategoricalDtype):
        counts = values.value_counts()
        is_prose = np.mean([text.count(" ") for text in counts.index[:1_000]]) >= 4
        if is_prose and len(counts) > 5 and (counts <= 2).mean() > 1 / 2:
            return "free text"
        is_unique = len(counts) > max(len(values) / 2, 12)
        return f"an identifier ({len(counts):,} different values)" if is_unique else None
    if _DATE_NAME.search(name) and values.between(20_000, 60_000).all():
        return DATES  # a spreadsheet's serial days, from 1954 to 2064
    if (values.to_numpy() % 1).any():
        return None
    # A counter that restarts, as within each class, is included. An hour or a day is not.
    is_counter = len(values) == len(column) and (values.diff().abs() == 1).mean() > 0.9
    distinct_count = values.nunique()
    if is_counter and distinct_count > min(0.9 * len(values), max(len(values) / 4, 31)):
        return "an identifier (it numbers the rows)"
    is_unnamed = has_header and re.fullmatch(r"column \d+", name)
    is_serial = _SERIAL_NAME.search(name) and _is_serial(values)
    if distinct_count > 0.9 * len(column) and (is_unnamed or is_identifier_name(name) or is_serial):
        return "an identifier (by its name, and its values hardly repeat)"
    return None


def _is_serial(values: pd.Series) -> bool:
    """Return whether integers are distributed like serial numbers, and not like amounts."""
    if values.min() < 0 or values.nunique() < 0.99 * len(values):
        return False
    is_dense = values.max() - values.min() < 3 * len(values)
    has_fixed_length = values.min() >= max(values.max() / 10, 10_000)
    return bool(values.is_monotonic_increasing or is_dense or has_fixed_length)

"""`TableSpec`, which says how a file's cells are parsed, and `parse_batch`, which applies it.

No cell's value depends on any other cell, so a row is parsed alike in the audit and in `score`.
The structs are also the `reading` of a model file, whose keys are the `field` names.
"""

import datetime
import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Meta, Struct, field
from numpy.typing import NDArray

from nbcode._preprocessing import parsers
from nbcode._preprocessing.parsers import MISSING_NUMBER_TOKENS, normalize_text
from nbcode._preprocessing.schema import get_indices
from nbcode._typing import Indices, Mask, Vector
from nbcode.audit.limits import CHOICES, Refusal, validate_encoding
from nbcode.audit.messages import quote_text

TEXT = pa.large_string()
UNSAVED_FORMULA = "#UNSAVED!"  # a placeholder cell, so that only a column in use is refused for it
MAX_MAGNITUDE, MIN_MAGNITUDE = 1e100, 1e-130  # beyond these, a variance overflows or underflows
OTHER_MARK = {".": ",", ",": "."}
CURRENCY_SIGNS = "$€£¥₹"
# Arrow formats these types itself. Python's dates would stop at the year 9999.
_CASTABLE_TYPE = re.compile("(large_)?string|u?int|(half)?float|double|decimal|date|timestamp")


@dataclass(frozen=True)
class Options:
    """The reading options of `nbcode audit` and `nbcode score`. See `read_table`."""

    target: str
    drop: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None
    time: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "target", str(self.target))  # a position may be an int
        for name in ("drop", "numeric", "categorical", "missing", "not_missing"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [value])
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise Refusal(f"{name} must be {choices[0]!r} or {choices[1]!r}, not {value!r}.")
        if self.encoding:
            validate_encoding(self.encoding)


class ColumnSpec(Struct, omit_defaults=True):
    """How one column's cells are parsed, and a summary of its training values."""

    name: str
    kind: Literal["numbers", "times", "dates", "levels"]
    decimal: Literal[".", ","] | None = None  # None if no cell of the file showed it
    unit: str = ""
    dash_is_zero: bool = False
    allows_trailing_minus: bool = True
    allows_booleans: bool = True
    words_are_missing: bool = False
    with_seconds: bool = False  # then 59:30 could be hours or minutes, and is unreadable
    order: Literal["day-first", "month-first"] | None = None
    # Text in a model file. A model that was fitted in Python may have categories of any type.
    categories: list[str] = field(name="levels", default_factory=list)
    missing_count: Annotated[int, Meta(ge=0)] | None = field(name="gaps", default=None)
    range: tuple[float, float] | None = None


class TableSpec(Struct):
    """A file's dialect and header, and a `ColumnSpec` for each column that is parsed."""

    target: str | None
    names: list[str]  # of all the file's columns, in order
    columns: list[ColumnSpec]
    has_header: bool = True
    separator: Literal["\t", ";", "|", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: list[str] = []
    not_missing: list[str] = []


@dataclass
class Batch:
    """Consecutive rows of a file, stored by column: as text, or in Parquet's own types."""

    lines: Indices
    columns: dict[str, pa.Array]
    skip_reasons: NDArray[np.object_]  # why each row is not a data row, or ""
    is_last: bool = False

    def select(self, mask: Mask) -> Self:
        """Return the rows where `mask` is true."""
        if mask.all():
            return self
        columns = {name: cells.filter(mask) for name, cells in self.columns.items()}
        reasons = self.skip_reasons[mask]
        return replace(self, lines=self.lines[mask], columns=columns, skip_reasons=reasons)

    def get_cells(self, name: str) -> pa.Array:
        """Return a column, or raise `Refusal` if it has a formula with no saved value."""
        cells = self.columns[name]
        if cells.type == TEXT and (row := cells.index(UNSAVED_FORMULA).as_py()) >= 0:
            raise Refusal(
                f"Line {self.lines[row]} has a formula with no saved value in {name!r}; open the "
                "workbook in a spreadsheet program and save it, or audit it with that column "
                "under --drop."
            )
        return cells

    def get_texts(self, name: str, rows: Sequence[int] | Indices) -> list[str]:
        """Return the normalized text of some cells of a column."""
        return list(map(normalize_text, to_text(self.columns[name].take(rows)).to_pylist()))

    def make_refusal(self, name: str, row: int, reason: str) -> Refusal:
        """Return an error that quotes a cell, with its line and column."""
        text = quote_text(self.get_texts(name, [row]))
        return Refusal(f"Line {self.lines[row]} has {text} in {name!r}, {reason}.")


def parse_batch(batch: Batch, spec: TableSpec) -> tuple[pd.DataFrame, dict[str, Indices]]:
    """Parse the columns of `spec`.

    Parameters
    ----------
    batch : Batch
    spec : TableSpec

    Returns
    -------
    X : DataFrame of shape (n_rows, n_columns)
        Indexed by line. Times are seconds, and dates are days since 1970. A categorical column
        lists the categories of its `ColumnSpec` first, and then any others.
    unreadable_rows : dict of str to ndarray
        For each column that has any, the rows whose cell is neither a value nor a missing-value
        token. They are NaN in `X`.

    Raises
    ------
    Refusal
        If a cell is ambiguous under `spec`, as 1,250 is with no decimal mark.
    """
    tokens = get_missing_tokens(spec.missing, spec.not_missing)
    features, unreadable_rows = {}, {}
    for column in spec.columns:
        name = column.name
        if column.kind == "levels":
            features[name] = _parse_categories(batch.get_cells(name), column, tokens)
            continue
        values = _parse_quantities(batch, column, spec.missing)
        failed = np.flatnonzero(~(np.abs(values) <= MAX_MAGNITUDE))
        features[name], values[failed] = values, np.nan
        if len(failed):
            texts, codes = factorize_cells(batch.columns[name].take(failed))
            is_missing = np.isin(_fold_case(texts), [*tokens, *MISSING_NUMBER_TOKENS])[codes]
            if not is_missing.all():
                unreadable_rows[name] = failed[~is_missing]
        if spec.missing and column.kind == "numbers":  # -999 is also missing when spelled -999.0
            for mark in {".", column.decimal or "."}:
                sentinels = _parse_plain_numbers(pa.array(spec.missing, TEXT), mark, "")
                values[np.isin(values, sentinels)] = np.nan
    return pd.DataFrame(features, pd.Index(batch.lines, name="line"), copy=False), unreadable_rows


def _parse_quantities(batch: Batch, column: ColumnSpec, missing: Sequence[str]) -> Vector:
    """Return a column as numbers, seconds or days, with NaN for any other cell."""
    cells, tokens = batch.get_cells(column.name), set(_fold_case(missing))
    if column.kind != "numbers":
        texts, codes = factorize_cells(cells)
        texts = ["" if text.casefold() in tokens else text for text in texts]
        if column.kind == "times":
            return np.array([parse_time(text, column.with_seconds) for text in texts])[codes]

        def make_refusal(index: int, reason: str) -> Refusal:
            return batch.make_refusal(column.name, int((codes == index).argmax()), reason)

        return _parse_dates(texts, column.order, make_refusal)[codes]
    if cells.type == pa.float64():
        return cells.to_numpy(zero_copy_only=False, writable=True)
    cells, marks = to_text(cells), column.decimal or ".,"
    first, *others = (parse_numbers(cells, column, mark, tokens) for mark in marks)
    for other in others:
        if (is_ambiguous := (first < other) | (first > other)).any():
            reason = "where the mark could be for decimals or thousands; pass --decimal . or ,"
            raise batch.make_refusal(column.name, int(is_ambiguous.argmax()), reason)
        first = np.fmin(first, other)
    return first


# Text


def get_missing_tokens(added: Sequence[str], removed: Sequence[str]) -> set[str]:
    """Return the case-folded spellings of a missing value."""
    return (parsers.MISSING_TOKENS - set(_fold_case(removed))) | set(_fold_case(added))


def _fold_case(texts: Sequence[str]) -> list[str]:
    """Normalize and case-fold each text."""
    return [normalize_text(text).casefold() for text in texts]


def format_value(value: object) -> str:
    """Return a typed cell as a spreadsheet would write it to a text file.

    >>> format_value(datetime.timedelta(hours=26.25)), format_value(datetime.datetime(2024, 1, 31))
    ('26:15:00', '2024-01-31')
    """
    match value:
        case None:
            return ""
        case bytes():
            return value.decode(errors="backslashreplace")
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
        case datetime.timedelta():
            minutes, seconds = divmod(abs(total := value.total_seconds()), 60)
            text = f"{'-' * (total < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
            return text.removesuffix(".000000")
    return str(value)


def to_text(cells: pa.Array) -> pa.Array:
    """Convert an array of any type to text, with "" for null."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        cells = to_text(cells.dictionary).take(cells.indices)
    elif isinstance(kind, pa.BaseExtensionType):  # such as a pandas period, or a UUID
        cells = pa.array(cells.to_pandas().astype(str), TEXT)
    elif pa.types.is_nested(kind):
        cells = pa.array(map(format_value, cells.to_pylist()), TEXT)
    elif not _CASTABLE_TYPE.match(str(kind)):
        encoded = cells.dictionary_encode()
        texts = pa.array(map(format_value, encoded.dictionary.to_pylist()), TEXT)
        cells = texts.take(encoded.indices)
    return cells.cast(TEXT).fill_null("")


def factorize_cells(cells: pa.Array) -> tuple[list[str], Indices]:
    """Return the normalized text of each distinct cell, and each row's index among those."""
    if pa.types.is_dictionary(cells.type):
        indices = cells.indices.dictionary_encode(null_encoding="encode")
        distinct, codes = cells.dictionary.take(indices.dictionary), indices.indices
    else:
        encoded = to_text(cells).dictionary_encode()
        distinct, codes = encoded.dictionary, encoded.indices
    return list(map(normalize_text, to_text(distinct).to_pylist())), codes.to_numpy()


# Categories

_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+")


def get_category_key(category: object) -> Hashable:
    """Return `normalize_category(category)`, with either decimal mark and 15 significant digits.

    >>> [get_category_key(text) for text in ("1,5", "0.30000000000000004", "North.")]
    [1.5, 0.3, 'north']
    """
    if isinstance(category, str) and "," in category and _DECIMAL_COMMA.fullmatch(category):
        category = category.replace(",", ".")
    key = parsers.normalize_category(category)
    return float(f"{key:.15g}") if isinstance(key, float) else key


def _parse_categories(cells: pa.Array, column: ColumnSpec, tokens: set[str]) -> pd.Categorical:
    """Match each cell to a known category. Failing that it is missing, or a new category."""
    texts, codes = factorize_cells(cells)
    matches: dict[object, object] = {category: category for category in column.categories}
    if new_texts := [text for text in texts if text not in matches]:
        by_key = {get_category_key(category): category for category in column.categories}
        loose_matches = parsers.match_categories(new_texts, column.categories, column.name)
        for text, match in zip(new_texts, loose_matches, strict=True):
            fallback = None if text.casefold() in tokens else match
            matches[text] = by_key.get(get_category_key(text), fallback)
    categories = [category for category in dict.fromkeys(matches.values()) if category is not None]
    indices = get_indices([matches[text] for text in texts], categories)
    return pd.Categorical.from_codes(indices[codes], pd.Index(np.fromiter(categories, object)))


# Numbers

_CURRENCY = r"(?:r|us)?[$€£¥₹]|usd|eur|gbp|chf"
# Only a well-known unit may touch its number, since 2b and 4wd are codes.
_UNIT = r"[$€£¥₹%]|°[cf]?|[kmc][gml]|lbs?|(?<= )[^\W\d][\w/]*"
_WITH_UNIT = re.compile(rf"([+-]?)((?:{_CURRENCY}) ?)?([-+\d.,' e]*\d\.?) ?({_UNIT})?")
TRAILING_MINUS = re.compile(r"([^-]*\d)-( ?[$€£¥₹%])?")
# The accounting format: a negative number is in parentheses, and zero is a dash.
PARENTHESIZED = re.compile(rf"((?:{_CURRENCY})?) ?\( ?([^()]*?) ?\)( ?(?:{_CURRENCY}|%))?", re.I)
CURRENCY_DASH = re.compile(rf"(?:{_CURRENCY}) ?[-–—]|[-–—] ?(?:{_CURRENCY})", re.I)
# Filters that Arrow applies, so that few cells are parsed in Python.
BARE_NUMBER = r"^[+-]?[\d.,]+$"
NUMBER_START = rf"(?i)^\s*(?:[^a-z\s]|{_CURRENCY}|inf|true|false)"
# By decimal mark. Digits are ungrouped, in threes, or in the Indian style of 12,34,567.
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+"
        rf"|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
        r"|[+-]?inf(?:inity)?"
    )
    for mark, other in OTHER_MARK.items()
}


def split_unit(text: str, allows_trailing_minus: bool = True) -> tuple[str, str | None]:
    """Return the number in `text` with its sign in front, and its unit: None if it has no number.

    >>> [split_unit(text) for text in ("($1,200)", "12-", "3 KG", "$ -", "Cork")]
    [('-1,200', '$'), ('-12', ''), ('3', 'kg'), ('0', ''), ('cork', None)]
    """
    text = unicodedata.normalize("NFKC", text).lower().replace("−", "-").removeprefix("'")
    if allows_trailing_minus and (match := TRAILING_MINUS.fullmatch(text)):
        text = match.expand(r"-\1\2")
    if match := PARENTHESIZED.fullmatch(text):
        text = match.expand(r"-\1\2\3")
    if match := _WITH_UNIT.fullmatch("0" if CURRENCY_DASH.fullmatch(text) else text):
        return match[1] + match[3], (match[2] or match[4] or "").strip()
    return text, None


def is_number(text: str) -> bool:
    """Return whether `text` is a number under either decimal mark, with any unit."""
    number, _ = split_unit(text.strip())
    return any(pattern.fullmatch(number) for pattern in _NUMBER.values())


def match_cells(cells: pa.Array, pattern: str) -> Mask:
    """Return which cells match the regular expression `pattern`."""
    return pc.match_substring_regex(cells, pattern).to_numpy(zero_copy_only=False)


def parse_numbers(cells: pa.Array, column: ColumnSpec, mark: str, tokens: set[str]) -> Vector:
    """Parse text with the decimal `mark`. Any of `tokens`, and any other non-number, is NaN."""
    values = _parse_plain_numbers(cells, mark, column.unit)
    if len(rows := np.flatnonzero(np.isnan(values))):
        remaining = cells.take(rows)
        is_final = match_cells(remaining, BARE_NUMBER) & (column.unit != "%")
        rows = rows[~is_final & match_cells(remaining, NUMBER_START)]
        texts, codes = factorize_cells(cells.take(rows))
        numbers = [
            np.nan if t.casefold() in tokens else _parse_number(t, column, mark) for t in texts
        ]
        values[rows] = np.array(numbers)[codes]
    return values


def _parse_number(text: str, column: ColumnSpec, mark: str) -> float:
    """Parse one cell in any supported format, or return NaN."""
    if text == "-" and column.dash_is_zero:
        return 0
    if column.allows_booleans and text.lower() in parsers.BOOLEAN_TOKENS:
        return parsers.BOOLEAN_TOKENS[text.lower()]
    number, unit = split_unit(text, column.allows_trailing_minus)
    # Beside 12%, a bare 0.5 could be 50% or 0.5%.
    has_valid_unit = unit == column.unit if unit else column.unit != "%" or number == "0"
    if not (has_valid_unit and _NUMBER[mark].fullmatch(number)):
        return np.nan
    return float(number.translate(str.maketrans(mark, ".", f"{OTHER_MARK[mark]}' ")))


def _parse_plain_numbers(cells: pa.Array, mark: str, unit: str) -> Vector:
    """Vectorize `_parse_number` for cells with only digits, grouping and `unit`; others are NaN."""
    if unit:
        prefix = rf"^([+-]?){re.escape(unit)} ?" if unit in CURRENCY_SIGNS else "^()$"
        pattern = rf"{prefix}|(\d) ?{re.escape(unit)}$"
        bare = pc.replace_substring_regex(cells, pattern, r"\1\2", max_replacements=1)
        cells = pc.if_else(pc.equal(bare, cells), "", bare) if unit == "%" else bare
    if mark == "." and (values := cast_to_float(cells)) is not None:
        return values
    is_plain = pc.match_substring_regex(cells, rf"^(?:{_NUMBER[mark].pattern})$")
    cells = pc.if_else(is_plain, cells, None)
    content = cells.buffers()[2].to_pybytes()
    for old, new in (OTHER_MARK[mark], ""), ("'", ""), (" ", ""), (",", "."):
        if old.encode() in content:
            cells = pc.replace_substring(cells, old, new)
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def cast_to_float(cells: pa.Array) -> Vector | None:
    """Return the values of text that has only floats and common missing tokens, or else None."""
    present = pc.if_else(pc.is_in(cells, pa.array(["", "NA", "?"], TEXT)), None, cells)
    try:
        return present.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    except pa.ArrowInvalid:
        return None


# Dates and times

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# With spaces the year must be plausible and in full, since 12 34 56 may be a telephone number.
_YEAR_LAST = re.compile(r"(\d\d?)(?:[-/.]| (?=\d\d? (?:19|20)\d\d))(\d\d?)[-/. ](\d{4}|\d\d)(?!\d)")
DATE = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d(?:-[01]\d| [01]?\d [0-3]?\d)"
    rf"|{_YEAR_LAST.pattern}"
    rf"|(?:\w+,? )?(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?),?[- ](?:\d{{4}}|\d\d))(?:,?[ T]\d\d?:.*)?",
    re.IGNORECASE,
)
TIME = re.compile(
    r"(?:(?P<days>-?\d{1,9}) days?,? \+?)?(?P<minus>-)?(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))? ?(?:(?P<meridiem>[ap])\.?m\.?)?",
    re.IGNORECASE,
)


def is_quantity(text: str) -> bool:
    """Return whether `text` is a number, a date or a time."""
    return is_number(text) or bool(DATE.fullmatch(text) or TIME.fullmatch(text))


def parse_time(text: str, with_seconds: bool) -> float:
    """Return a time of day or a duration in seconds, or NaN.

    >>> [parse_time(text, True) for text in ("9:30 pm", "12:00 AM", "1 day, 2:00:00", "59:30")]
    [77400.0, 0.0, 93600.0, nan]
    """
    time = TIME.fullmatch(text)
    if not time or (with_seconds and not time["seconds"] and not time["meridiem"]):
        return np.nan
    hours = int(time["hours"])
    if time["meridiem"]:
        hours = hours % 12 + 12 * (time["meridiem"] in "pP")
    seconds = 60 * int(time["minutes"]) + float((time["seconds"] or "0").replace(",", "."))
    return 86_400 * int(time["days"] or 0) + (-1 if time["minus"] else 1) * (
        3_600 * hours + seconds
    )


def infer_date_order(texts: Sequence[str]) -> Literal["day-first", "month-first"] | None:
    """Return whether the day or the month comes first, if any date shows it."""
    dates = list(filter(None, map(_YEAR_LAST.match, texts)))
    if any(int(date[1]) > 12 for date in dates):
        return "day-first"
    return "month-first" if any(int(date[2]) > 12 for date in dates) else None


def _parse_dates(
    texts: list[str], order: str | None, make_refusal: Callable[[int, str], Refusal]
) -> Vector:
    """Return days since 1970, or NaN. `make_refusal` takes an index in `texts` and a reason."""
    dates = [text if DATE.fullmatch(text) else None for text in texts]
    for index, text in enumerate(dates):
        if text and (date := _YEAR_LAST.match(text)):
            month, day = date.group(2, 1) if order == "day-first" else date.group(1, 2)
            if order is None and int(month) != int(day):
                advice = "pass --dates day-first or --dates month-first"
                raise make_refusal(index, f"which could start with the day or the month; {advice}")
            if int(month) > 12 >= int(day):
                advice = "correct it or, if they are not, pass --dates"
                raise make_refusal(index, f"but the column's dates are {order}; {advice}")
            # pandas' `dayfirst` would also swap a date that starts with its year.
            dates[index] = f"{month}/{day}/{text[date.start(3) :]}"
    times = pd.to_datetime(pd.Index(dates), format="mixed", errors="coerce", utc=True)
    if times.year.max() - times.year.min() > 50:  # as when 65 is parsed as 2065
        for index in map(int, (times.argmax(), times.argmin())):
            if not re.search(r"\d{4}", texts[index]):
                raise make_refusal(index, "whose century is unclear; write the years in full")
    return ((times - parsers.EPOCH) / pd.Timedelta(days=1)).to_numpy()

"""Parsers of text, categories, numbers and times, shared by the estimators and the file reader.

The parsers of text take a feature's distinct values, so their cost does not grow with the rows.
"""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from numbers import Number
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy from pandas.api.types import infer_dtype

from nbcode._typing import Codes, Vector

# All tokens are case-folded.
MISSING_TOKENS = {"", "?", "na", "n/a", "n.a.", "nan", "null", "<na>", "\\n", "#n/a"}
MISSING_TOKENS |= {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
# These can be categories, so they mean a missing value only in a numeric feature.
MISSING_NUMBER_TOKENS = MISSING_TOKENS | {"-", "--", "–", "—", ".", ".."}
MISSING_NUMBER_TOKENS |= {"none", "nil", "missing", "unknown", "nat"}
BOOLEAN_TOKENS = {"false": 0, "true": 1}
YES_NO_TOKENS = BOOLEAN_TOKENS | {"no": 0, "yes": 1, "n": 0, "y": 1, "f": 0, "t": 1}
# Other texts of one or two characters are case-sensitive, as the genotypes AA, Aa and aa are.
CASE_INSENSITIVE_CODES = {"y", "n", "no", "ok", "m", "f", "t"}

MAX_INTEGER_CODES = 12  # up to this many distinct integers in text can be category codes
MAX_DECIMAL_CODES = 32  # among more distinct texts, 2.5 and 2.50 are one quantity in two formats
MAX_NON_NUMERIC_SHARE = 0.2  # with a larger share of non-numbers, a feature is text
MAX_EXACT_INTEGER = 2**53  # above this, float64 cannot represent consecutive integers
EPOCH = datetime.fromtimestamp(0, UTC)

ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d[\d:.+\-Z]*)?")
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")
_FLOAT = re.compile(rf"{_DECIMAL.pattern}(?:[eE][+-]?[0-9]{{1,3}})?")
_FORMATTED_NUMBER = re.compile(r"[+-]?[$€£]?[0-9][0-9,]*(?:\.[0-9]+)?%?")
_PADDED_DECIMAL = re.compile(r"[+-]?[0-9]*[.,][0-9]+0")
_CODE = re.compile(r"0[0-9]+|[0-9]{16,}")
_CONTROL = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x9f\u200b\u202a-\u202e\ufeff]")
_EXCEL_STRING = re.compile(r'\s*="([^"]*)"\s*')
_EXCEL_WHITESPACE = re.compile("_x00(?:0[9AD]|20)_")

# The kind of quantity for each result of pandas' `infer_dtype` that is one.
_QUANTITY_KINDS = {
    **dict.fromkeys(["floating", "mixed-integer-float", "decimal", "boolean", "empty"], "numbers"),
    **dict.fromkeys(["datetime", "datetime64", "date"], "times"),
    **dict.fromkeys(["timedelta", "timedelta64"], "durations"),
    "integer": "integers",
}

type ColumnValues = NDArray[Any] | pd.api.extensions.ExtensionArray
type ParsedNumbers = tuple[NDArray[Any], Unit | None]  # NaN is missing; None is plain numbers


class EncodedCategories(NamedTuple):
    """A categorical feature: each row's index in `categories`, or -1 if its value is missing.

    A category need not occur in any row.
    """

    codes: Codes
    categories: list[Any]


class Unit(NamedTuple):
    """How a feature that is not plain numbers was converted to floats.

    Times and durations become seconds. Integers too large for a float become offsets from
    `example`, which is one of the feature's values.
    """

    kind: Literal["times", "durations", "large numbers"]
    example: float

    @property
    def origin(self) -> float:
        """The value that is encoded as 0."""
        return self.example if self.kind == "large numbers" else 0


# Text


def normalize_text(text: str) -> str:
    r"""Return `text` on one line, without padding, control characters or Excel's escapes.

    >>> normalize_text(' New\tYork_x000D_'), normalize_text('="007"')
    ('New York', '007')
    """
    if '="' in text and (match := _EXCEL_STRING.fullmatch(text)):
        text = match[1]
    if "_x00" in text:
        text = _EXCEL_WHITESPACE.sub(" ", text)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _CONTROL.sub("", text))
    return " ".join(text.split()) if " " in text or not text.isprintable() else text


def is_code(text: str) -> bool:
    """Return whether `text` is digits that are no quantity: zero-padded, or 16 or more."""
    return bool(_CODE.fullmatch(text))


def is_padded_decimal(value: object) -> bool:
    """Return whether `value` is text with a trailing zero that printing a float would not give.

    As a category it differs from the shorter spelling: version 3.10 is not version 3.1.

    >>> [is_padded_decimal(text) for text in ("3.10", "250.00", "3.1", "1.0", "10")]
    [True, True, False, False, False]
    """
    return isinstance(value, str) and bool(_PADDED_DECIMAL.fullmatch(value.strip()))


def find_decimal_code(texts: Sequence[str], row_count: float) -> int | None:
    """Return the index of a text like 3.10, if the distinct `texts` repeat and include 3.1."""
    if len(texts) > min(MAX_DECIMAL_CODES, row_count / 2):
        return None
    for index, text in enumerate(texts):
        unpadded = text.rstrip("0")
        if is_padded_decimal(text) and unpadded[-1].isdigit() and unpadded in texts:
            return index
    return None


# Categories


def normalize_category(value: object) -> Hashable:
    """Return the key that all spellings of one category share.

    >>> [normalize_category(value) for value in (" North.", "1.0", "TRUE", "01", "Aa")]
    ['north', 1.0, 1, '01', 'Aa']
    """
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return _compute_text_key(value)
    if isinstance(value, date | np.datetime64):
        return pd.Timestamp(value)
    return float(value) if isinstance(value, Decimal) and value % 1 else value


@functools.lru_cache(4096)  # the features of a wide table share their categories
def _compute_text_key(text: str) -> Hashable:
    """Return `normalize_category` of a string."""
    text = unicodedata.normalize("NFKC", normalize_text(text))
    if _DECIMAL.fullmatch(text) and not is_code(text):
        return text if is_padded_decimal(text) else float(text)
    text = text.removesuffix(".") or text
    folded = text.casefold()
    ignores_case = len(text) > 2 or folded in CASE_INSENSITIVE_CODES
    return BOOLEAN_TOKENS.get(folded, folded) if ignores_case else text


def _compute_lossy_key(value: object) -> Hashable:
    """Return a coarser key than `normalize_category`, which survives a change of dtype or case."""
    key = normalize_category(value)
    if isinstance(key, str) and is_padded_decimal(key) and _DECIMAL.fullmatch(key):
        key = float(key)
    if isinstance(key, float) and not key.is_integer():
        return f"{key:.6g}"  # the precision of float32
    if not isinstance(key, str):
        return key
    if is_code(key) and len(key) < 100:
        return int(key)
    if ISO_TIME.fullmatch(key.upper()):
        return pd.to_datetime(key.upper(), errors="coerce")
    return YES_NO_TOKENS.get(key.casefold(), key.casefold())


def merge_spellings(categories: Sequence[Any], feature_name: Hashable) -> list[Any]:
    """Replace each category by the first of its spellings, or by None if it is blank.

    >>> merge_spellings(["north", "North ", " ", 2134, "02134"], "region")
    ['north', 'north', None, '02134', '02134']
    """
    keys = list(map(normalize_category, categories))
    first_by_key: dict[Hashable, Any] = {"": None}
    merged = list(map(first_by_key.setdefault, keys, categories, strict=True))
    if len(set(map(type, categories))) == 1:
        return merged
    # A number or a boolean among strings may be one of them that was parsed as another type.
    texts = [value for value in first_by_key.values() if isinstance(value, str)]
    text_keys = {key for key, value in zip(keys, categories, strict=True) if isinstance(value, str)}
    others = [value for key, value in first_by_key.items() if key != "" and key not in text_keys]
    matches = dict(zip(others, match_categories(others, texts, feature_name), strict=True))
    return [matches.get(value, value) for value in merged]


def match_categories(
    categories: Sequence[Any], known: Sequence[Any], feature_name: Hashable
) -> list[Any]:
    """Replace each category by its spelling in `known`, and leave an unseen one as it is.

    Raises `ValueError` if a value that is not text matches several known categories.

    >>> match_categories([2134, "ny", True, "Paris"], ["02134", "NY", "yes"], "region")
    ['02134', 'NY', 'yes', 'Paris']
    """
    matches = {value: value for value in known}
    if unmatched := [value for value in categories if value not in matches]:
        by_key = {normalize_category(value): value for value in known}
        by_lossy_key = defaultdict(list)
        for value in known:
            by_lossy_key[_compute_lossy_key(value)].append(value)
        for value in unmatched:
            key, is_text = normalize_category(value), isinstance(value, str)
            candidates = by_lossy_key[_compute_lossy_key(value)]
            # A number has lost the trailing zero that distinguishes 3.10 from 3.1.
            if key in by_key and (is_text or not any(map(is_padded_decimal, candidates))):
                candidates = [by_key[key]]
            if len(candidates) > 1 and not is_text:
                raise ValueError(
                    f"Column {feature_name!r} holds {value!r}, which could be {candidates[0]!r} or "
                    f"{candidates[1]!r}. Read it as text, as with `dtype=str` in `read_csv`."
                )
            # If known categories differ only in case or zeros, such a difference is significant.
            matches[value] = candidates[0] if len(candidates) == 1 else value
    return [matches[value] for value in categories]


# Numbers and times


def is_numeric_text(categories: Sequence[Any], row_count: float) -> bool:
    """Return whether the distinct values of `row_count` rows of text are quantities or times.

    Integers are category codes if they repeat, and are few or else all of one length. So are a few
    repeating decimals, if two differ only by a trailing zero, as 3.1 and 3.10 do.
    Raises `ValueError` if most values are numbers with a currency, a separator or a percent sign.

    >>> [is_numeric_text(text.split(), 20) for text in ("0.5 2", "1 2 3", "02134 5.5", "a b")]
    [True, False, False, False]
    """
    if not any(char.isdigit() for value in categories[:100] for char in str(value)):
        return False
    texts = list(filter(None, map(_convert_to_text, categories)))
    if all(map(ISO_TIME.fullmatch, texts)):
        return True
    if any(map(is_code, texts)) or find_decimal_code(texts, row_count) is not None:
        return False
    if invalid := [text for text in texts if not _FLOAT.fullmatch(text)]:
        formatted = list(filter(_FORMATTED_NUMBER.fullmatch, texts))
        threshold = max(MAX_INTEGER_CODES, (1 - MAX_NON_NUMERIC_SHARE) * len(texts))
        if len(formatted) > threshold and not all(map(str.isdigit, formatted)):
            raise ValueError(
                f"it looks like numbers, but {invalid[0]!r} is not a plain one; convert the "
                "column, as `read_table` would, or name it in `categorical`"
            )
        return False
    numbers = np.array(texts, dtype=float)
    low, high = numbers.min(), numbers.max()
    is_fixed_width = low >= 1000 and len(f"{low:.0f}") == len(f"{high:.0f}")
    are_codes = 2 * len(texts) <= row_count and (len(texts) <= MAX_INTEGER_CODES or is_fixed_width)
    return bool((numbers % 1).any()) or not are_codes


def parse_categories(encoded: EncodedCategories) -> ParsedNumbers:
    """Parse the categories as numbers, booleans or ISO times, and return each row's value.

    >>> parse_categories(EncodedCategories(np.array([1, 0, 2, -1]), ["2.5", "yes", "n/a"]))
    (array([1. , 2.5, nan, nan]), None)
    """
    texts = list(map(_convert_to_text, encoded.categories))
    if any(texts) and all(map(ISO_TIME.fullmatch, filter(None, texts))):
        values = pd.to_datetime(texts, format="ISO8601", utc=True)
    else:
        values = np.array([text and _parse_number(text) for text in texts], dtype=object)
    numbers, unit = convert_to_numbers(values)
    return np.append(numbers, np.nan)[encoded.codes], unit


def _convert_to_text(value: object) -> str | None:
    """Return `value` as normalized text, or None if that means a missing number."""
    text = normalize_text(value.decode() if isinstance(value, bytes) else str(value))
    return None if text.casefold() in MISSING_NUMBER_TOKENS else text


def _parse_number(text: str) -> float:
    """Parse a number or a yes/no token. An integer of up to 19 digits stays exact."""
    if text.casefold() in YES_NO_TOKENS:
        return YES_NO_TOKENS[text.casefold()]
    return int(text) if text.isdecimal() and len(text) < 20 else float(text)


def infer_quantity_kind(values: ColumnValues) -> str | None:
    """Return "integers", "numbers", "times", "durations" or None, for Python objects or times."""
    if values.dtype.kind in "mM":
        return "times" if values.dtype.kind == "M" else "durations"
    name = infer_dtype(values, skipna=True)
    if name.startswith("mixed") or name == "integer-na":  # perhaps only by its missing values
        name = infer_dtype(present := values[~pd.isna(values)])
        if name.startswith("mixed") and all(isinstance(x, Number | np.bool_) for x in present):
            return "numbers"
    return _QUANTITY_KINDS.get(name)


def convert_to_numbers(values: ColumnValues) -> ParsedNumbers:
    """Convert values that have a quantity kind to floats. Times are seconds since 1970, in UTC."""
    kind = infer_quantity_kind(values)
    if kind in ("times", "durations"):
        elapsed = pd.to_datetime(values, utc=True) - EPOCH if kind == "times" else values
        seconds = pd.to_timedelta(elapsed).total_seconds().to_numpy()
        example = float(np.fmax.reduce(seconds))
        unit = Unit("times" if kind == "times" else "durations", example)
        return seconds, None if np.isnan(example) else unit
    if kind == "integers" and (shifted := shift_large_integers(values)):
        return shifted
    return np.where(pd.isna(values), np.nan, values).astype(np.float64), None


def shift_large_integers(values: ColumnValues) -> ParsedNumbers | None:
    """Return integers as offsets from their minimum, if all are too large for a float."""
    is_present = ~pd.isna(values)
    present = values[is_present]
    if present.min() < MAX_EXACT_INTEGER and present.max() > -MAX_EXACT_INTEGER:
        return None
    offsets = np.full(len(values), np.nan)
    offsets[is_present] = present - present.min()
    return offsets, Unit("large numbers", int(present.min()))


def convert_unit(numbers: Vector, source: Unit | None, target: Unit | None) -> Vector:
    """Convert `numbers` from the unit `source` to the unit `target`.

    Plain numbers become times if they are Unix timestamps, in s, ms, µs or ns, near `target`'s.
    """
    if source == target or np.isnan(numbers).all():
        return numbers
    if target and (_get_dimension(source), target.kind) == ("numbers", "times"):
        timestamps = numbers + compute_origin_offset(source, None)
        # The resolutions are 1,000 times apart, so at most one is within a factor of 3.
        for per_second in (1, 1e3, 1e6, 1e9):
            if target.example / 3 < np.nanmedian(timestamps) / per_second < 3 * target.example:
                return timestamps / per_second
    return numbers + np.float64(compute_origin_offset(source, target))


def compute_origin_offset(source: Unit | None, target: Unit | None) -> float:
    """Return what to add to numbers in the unit `source` to express them in the unit `target`."""
    dimensions = _get_dimension(source), _get_dimension(target)
    if dimensions[0] != dimensions[1]:
        raise ValueError("it holds {} in some rows and {} in others".format(*dimensions))
    return float((source.origin if source else 0) - (target.origin if target else 0))


def _get_dimension(unit: Unit | None) -> str:
    """Return "numbers", "times" or "durations". Only units of one dimension are convertible."""
    return unit.kind.removeprefix("large ") if unit else "numbers"

"""Infer a `TableSpec` from all the rows of a file, and adapt it to the format of another."""

import re
import string
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import compress, islice

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from nbcode._preprocessing import parsers
from nbcode._preprocessing.parsers import BOOLEAN_TOKENS, MAX_INTEGER_CODES, MISSING_NUMBER_TOKENS
from nbcode._typing import Vector
from nbcode.audit.io import spec as grammar
from nbcode.audit.io.layout import TableReader
from nbcode.audit.io.sources import normalize_name
from nbcode.audit.io.spec import Batch, ColumnSpec, Options, TableSpec
from nbcode.audit.messages import format_list, quote_text

type Notes = dict[str, list[str]]  # by column
type Roles = dict[str, set[str]]  # by column, the options that name it

MAX_BOOLEAN_TEXTS = 1_000  # in a column with more distinct texts, TRUE and FALSE are not 1 and 0
DATES = "dates (--time splits by them; --numeric keeps them)"
NESTED = "lists or records, not single values"

_BIT = re.compile(r"[01](?:[.,]0)?")
_POINT_FRACTION = re.compile(r"-?\d+\.(\d?|\d{3,})[1-9]")  # not 1.250, which may be 1250
_ZERO = re.compile(r"\D*0[.,0]*[^\d.,]*")
_SHORT_CODE = re.compile("[A-Z]{2,5}")
_POSTAL_NAME = re.compile(r"(?!.*\b(per|by|in|of)\b).*(zip|(zip|post|postal) ?code|plz|fips)\d?")


def infer_table_spec(
    reader: TableReader, batch: Batch, roles: Roles, options: Options
) -> tuple[TableSpec, Notes]:
    """Decide how each column is parsed.

    Parameters
    ----------
    reader : TableReader
        Gives the dialect and the header.
    batch : Batch
        All the data rows.
    roles : dict of str to set of str
        The columns to consider, each with the options that name it, such as {"numeric"}.
    options : Options

    Returns
    -------
    spec : TableSpec
    notes : dict of str to list of str
        For each column of `roles`, the decisions to report, or why it is not in `spec`.
    """
    source, columns, notes, marks, ambiguous = reader.source, {}, {}, set(), []
    float_names = reader.float_names
    for name, role in roles.items():
        index = reader.names.index(name)
        if role == {"drop"} or index in source.nested_columns:
            notes[name] = ["you asked" if role else NESTED]
            continue
        if index in source.index_columns and not role:
            notes[name] = ["an identifier (pandas' index)"]
            continue
        is_categorical, cells = index in source.categorical_columns, batch.columns[name]
        is_special = role or is_categorical or _POSTAL_NAME.fullmatch(normalize_name(name))
        if not is_special and (values := _cast_plain_floats(cells)) is not None:
            columns[name], notes[name] = ColumnSpec(name, "numbers", ".", allows_booleans=False), []
            columns[name].allows_trailing_minus = not (values < 0).any()
            marks |= {"."} if cells.type == grammar.TEXT else set()
            continue
        profile = ColumnProfile(name, batch, options, name in float_names)
        notes[name] = profile.notes
        if column := profile.infer_column_spec(role, is_categorical):
            columns[name] = column
            if column.kind == "numbers" and (example := profile.find_ambiguous_number()):
                ambiguous.append((name, *example))
        if len(profile.candidates) == 1 and profile.is_numeric:
            marks |= set(profile.candidates)

    # A column such as 1.250, or of integers, takes the decimal mark that the other columns show.
    has_commas = any("," in text for _, text, _ in ambiguous)
    if not marks and (source.separator == "," or (source.separator != ";" and not has_commas)):
        marks = {"."}
    mark = options.decimal or (marks.pop() if len(marks) == 1 else None)
    for name, column in columns.items():
        if column.kind == "numbers" and not column.decimal:
            columns[name] = replace(column, decimal=mark)
    for name, text, by_mark in ambiguous:
        if mark and "," in mark + text:
            notes[name].append(f"read {text!r} as {by_mark[mark]:.12g}")
    spec = TableSpec(reader.target, reader.names, list(columns.values()), reader.has_header)
    spec = replace(spec, separator=source.separator, encoding=options.encoding, sheet=options.sheet)
    return replace(spec, missing=[*options.missing], not_missing=[*options.not_missing]), notes


def _cast_plain_floats(cells: pa.Array) -> Vector | None:
    """Return the values of a column that is plainly floats, and so needs no `ColumnProfile`."""
    if pa.types.is_floating(cells.type):
        return cells.to_numpy(zero_copy_only=False)
    head = set(cells[:200].to_pylist() if cells.type == grammar.TEXT else [])
    if len(head) > parsers.MAX_DECIMAL_CODES and any(map(_POINT_FRACTION.fullmatch, head)):
        return grammar.cast_to_float(cells)
    return None


def adapt_decimal_marks[Spec: TableSpec](
    spec: Spec, reader: TableReader, batch: Batch, stated_mark: str | None
) -> Spec:
    """Return `spec` with the decimal marks of a new file, given its first `batch`.

    A program that writes semicolons mostly writes decimal commas too. So if the separator has
    changed, the cells must show their mark, unless a stored point now stands among commas.
    """
    separator, float_names = reader.source.separator, reader.float_names
    columns = {c.name: c for c in spec.columns if c.kind == "numbers" and c.name not in float_names}
    stored = {name: c.decimal for name, c in columns.items() if separator == spec.separator}
    is_settled = stated_mark or all(map(stored.get, columns))
    shown_mark = None if is_settled else _infer_decimal_mark(batch, list(columns.values()))
    for name, column in columns.items():
        default = "." if separator == "," != column.decimal else None
        mark = stated_mark or stored.get(name) or shown_mark or default
        columns[name] = replace(column, decimal=mark)
    return replace(spec, columns=[columns.get(column.name, column) for column in spec.columns])


def adapt_date_orders[Spec: TableSpec](spec: Spec, batch: Batch, stated_order: str | None) -> Spec:
    """Return `spec` with `stated_order`, or with the order that `batch` shows where it has none."""
    columns = list(spec.columns)
    for index, column in enumerate(columns):
        if column.kind == "dates" and (stated_order or not column.order):
            texts, _ = grammar.factorize_cells(batch.columns[column.name])
            columns[index] = replace(column, order=stated_order or grammar.infer_date_order(texts))
    return replace(spec, columns=columns)


def _infer_decimal_mark(batch: Batch, columns: list[ColumnSpec]) -> str | None:
    """Return the mark that some cells of `columns` need, if no cell needs the other."""
    counts, ambiguous_count = Counter[str](), 0
    for column in columns:
        cells = grammar.to_text(batch.columns[column.name][:500])
        point, comma = (grammar.parse_numbers(cells, column, mark, set()) for mark in ".,")
        counts["."] += int(np.sum(np.isfinite(point) & np.isnan(comma)))
        counts[","] += int(np.sum(np.isfinite(comma) & np.isnan(point)))
        ambiguous_count += int(np.sum((point < comma) | (point > comma)))
    marks = list(+counts)
    # One typing error must not change the value of every cell like 1,250.
    return marks[0] if len(marks) == 1 and counts.total() >= 0.05 * ambiguous_count else None


class ColumnProfile:
    """The distinct non-missing `texts` of a column with their `counts`, and `notes` to report."""

    def __init__(self, name: str, batch: Batch, options: Options, has_floats: bool) -> None:
        self.name, self.batch, self.options = name, batch, options
        self.marks = "." if has_floats else ".,"
        self.notes: list[str] = []
        texts, self._codes = grammar.factorize_cells(batch.get_cells(name))
        tokens = grammar.get_missing_tokens(options.missing, options.not_missing)
        is_present = np.array([text.casefold() not in tokens for text in texts], dtype=bool)
        # Reading a missing value as a category loses nothing, and the reverse loses a category.
        is_stated = "na" in [
            text.strip().lower() for text in [*options.missing, *options.not_missing]
        ]
        self.is_na_a_code = (
            "NA" in texts and not is_stated and _is_coded({*compress(texts, is_present)})
        )
        if self.is_na_a_code:
            is_present |= [text == "NA" for text in texts]
            self.notes.append("read 'NA' as one more code; if it means missing, pass --missing NA")
        self.texts = list(compress(texts, is_present))
        self.counts = np.bincount(self._codes)[is_present]
        self._text_codes = np.flatnonzero(is_present)
        self.allows_booleans = len(self.texts) <= MAX_BOOLEAN_TEXTS and any(
            map(_BIT.fullmatch, self.texts)
        )
        if self.allows_booleans:
            self._unify_booleans()

    def _unify_booleans(self) -> None:
        """Where TRUE occurs with 1, or FALSE with 0, respell the rarer style as the commoner."""
        words = [index for index, text in enumerate(self.texts) if text.lower() in BOOLEAN_TOKENS]
        bits = [index for index, text in enumerate(self.texts) if _BIT.fullmatch(text)]
        word_values = {self.texts[i]: BOOLEAN_TOKENS[self.texts[i].lower()] for i in words}
        bit_values = {self.texts[i]: int(self.texts[i][0]) for i in bits}
        if not set(word_values.values()) & set(bit_values.values()):
            self.allows_booleans = not words
            return
        if (
            self.counts[words].sum() < self.counts[bits].sum()
            or len(self.texts) > MAX_INTEGER_CODES
        ):
            changes = {text: str(value) for text, value in word_values.items()}
        else:
            ordered = [self.texts[index] for index in sorted(words, key=self.counts.__getitem__)]
            spellings = {0: "FALSE", 1: "TRUE"} | {word_values[text]: text for text in ordered}
            changes = {text: spellings[value] for text, value in bit_values.items()}
        self.texts = [changes.get(text, text) for text in self.texts]
        self.notes.append(f"read {format_list(f'{a!r} as {b!r}' for a, b in changes.items())}")

    @cached_property
    def format(self) -> ColumnSpec:
        """The column's spec if it is numeric, apart from the decimal mark."""
        texts = self.texts
        if _compute_match_share(grammar.TIME, texts) > 0.8:
            times = filter(None, map(grammar.TIME.fullmatch, texts))
            return ColumnSpec(self.name, "times", with_seconds=any(t["seconds"] for t in times))
        cells = pa.array(texts, grammar.TEXT)
        is_bare = grammar.match_cells(cells, grammar.BARE_NUMBER)
        others = list(compress(texts, ~is_bare & grammar.match_cells(cells, grammar.NUMBER_START)))
        has_minus = grammar.match_cells(cells, "^'?[-−].*[^-− €]").any()
        counts = Counter(grammar.split_unit(text, not has_minus)[1] for text in others)
        unit = max(filter(None, counts), key=counts.__getitem__, default="")
        # A rare unit, such as 3 m among centimetres, is an error. A rare currency sign is not.
        is_rare = counts[unit] < counts[""] + is_bare.sum()
        unit = "" if is_rare and unit not in grammar.CURRENCY_SIGNS else unit
        dash_is_zero = "-" in others and any(map(grammar.PARENTHESIZED.fullmatch, others))
        dash_is_zero &= not any(map(grammar.CURRENCY_DASH.fullmatch, others))
        dash_is_zero = dash_is_zero and not any(map(_ZERO.fullmatch, texts))
        return ColumnSpec(self.name, "numbers", None, unit, dash_is_zero, not has_minus, False)

    @cached_property
    def candidates(self) -> dict[str, Vector]:
        """The values of `texts` under each decimal mark that parses the most rows."""
        if self.format.kind == "times":
            seconds = [grammar.parse_time(text, self.format.with_seconds) for text in self.texts]
            return dict.fromkeys(".,", np.array(seconds))
        cells = pa.array(self.texts, grammar.TEXT)
        if not grammar.match_cells(cells, "[.,]").any():
            return dict.fromkeys(".,", grammar.parse_numbers(cells, self.format, ".", set()))
        values = {m: grammar.parse_numbers(cells, self.format, m, set()) for m in self.marks}
        row_counts = {mark: self.counts[~np.isnan(values[mark])].sum() for mark in values}
        best = max(values, key=row_counts.__getitem__)
        is_tied = {m: np.array_equal(np.isnan(values[m]), np.isnan(values[best])) for m in values}
        return {mark: values[mark] for mark in values if is_tied[mark]}

    @property
    def values(self) -> Vector:
        """The value of each text, or NaN, under the first candidate decimal mark."""
        return next(iter(self.candidates.values()))

    @cached_property
    def word_indices(self) -> list[int]:
        """The texts that are neither numbers nor missing-value tokens."""
        failed = np.flatnonzero(np.isnan(self.values)).tolist()
        return [i for i in failed if self.texts[i].casefold() not in MISSING_NUMBER_TOKENS]

    @property
    def has_fractions(self) -> bool:
        """Whether any value is not an integer."""
        return bool(np.any(self.values[np.isfinite(self.values)] % 1))

    @cached_property
    def trailing_minus_index(self) -> int | None:
        """The first negative number, if it is written like 12-."""
        indices = np.flatnonzero(np.signbit(self.values))[:1].tolist()
        return next((i for i in indices if grammar.TRAILING_MINUS.fullmatch(self.texts[i])), None)

    @cached_property
    def code_index(self) -> int | None:
        """The first text like 02134 or 3.10, if the column's numbers are codes."""
        index = parsers.find_decimal_code(self.texts, int(self.counts.sum()))
        if index is not None or self.has_fractions:
            return index
        texts = [text.removeprefix("'") for text in self.texts]
        if not (indices := [index for index, text in enumerate(texts) if parsers.is_code(text)]):
            return None
        widths = np.array(list(map(len, texts)))
        shorter_count = self.counts[widths < widths[indices].min()].sum()
        is_typo = self.counts[indices].sum() < shorter_count / 2
        is_two_digit_count = widths.max() == 2 and len(texts) > self.counts.sum() / 2
        return (
            None
            if len(texts) > MAX_INTEGER_CODES and (is_typo or is_two_digit_count)
            else indices[0]
        )

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the column holds quantities, perhaps with a few unreadable cells."""
        has_few_texts = (
            len(self.texts) <= MAX_INTEGER_CODES
        )  # then 2- may be a grade, and 1:20 a ratio
        is_doubtful = self.trailing_minus_index is not None or self.format.kind == "times"
        if self.code_index is not None or (has_few_texts and is_doubtful):
            return False
        number_count, words = np.count_nonzero(~np.isnan(self.values)), self.word_indices
        if not words:
            return bool(number_count)
        if not has_few_texts and all(grammar.is_quantity(self.texts[index]) for index in words):
            return True  # in two formats or two units
        word_share = self.counts[words].sum() / self.counts.sum()
        return bool(
            number_count > MAX_INTEGER_CODES and word_share <= parsers.MAX_NON_NUMERIC_SHARE
        )

    def infer_column_spec(self, role: set[str], is_categorical: bool) -> ColumnSpec | None:
        """Return the column's spec, given the options in `role`, or None for unwanted dates."""
        if role & {"categorical", "group"}:
            return self.infer_categories()
        is_forced, is_lenient = bool(role & {"time", "numeric"}), role == {"numeric"}
        if _compute_match_share(grammar.DATE, self.texts) > (0.5 if is_forced else 0.8):
            if not is_forced:
                self.notes[:] = [DATES]
                return None
            order = self.options.dates or grammar.infer_date_order(self.texts)
            return replace(
                ColumnSpec(self.name, "dates"), order=order, words_are_missing=is_lenient
            )
        if is_forced or (not is_categorical and self.is_numeric and not self._is_postal_code()):
            return replace(self._infer_numbers(), words_are_missing=is_lenient)
        column = self.infer_categories()
        if not is_categorical and (reason := self._explain_categorical()):
            self.notes.append(reason)
        return column

    def _is_postal_code(self) -> bool:
        """Return whether the column is named as a postcode, and has integers that could be."""
        if not _POSTAL_NAME.fullmatch(normalize_name(self.name)) or self.has_fractions:
            return False
        values = self.values[np.isfinite(self.values)]
        return bool(len(values) and np.median(values) >= 1_000)

    def _infer_numbers(self) -> ColumnSpec:
        """Return the spec of a numeric column, and note one example of each unusual format."""
        values, zeros = self.values, np.flatnonzero(self.values == 0).tolist()
        dashes = [index for index in zeros if not any(map(str.isdigit, self.texts[index]))]
        for index in self.trailing_minus_index, *dashes[:1]:
            if index is not None:
                self.notes.append(f"read {self.texts[index]!r} as {values[index]:.12g}")
        if self.format.kind == "times":
            index = int(np.isfinite(values).argmax())
            self.notes.append(f"read {self.texts[index]!r} as {values[index]:.12g} seconds")
            return self.format
        mark = next(iter(self.candidates)) if len(self.candidates) == 1 else None
        return replace(self.format, decimal=mark, allows_booleans=self.allows_booleans)

    def find_ambiguous_number(self) -> tuple[str, dict[str, float]] | None:
        """Return the first text like 1,250 that both marks parse, and its value under each."""
        *_, other = self.candidates.values()
        for index in np.flatnonzero((self.values < other) | (self.values > other))[:1]:
            return self.texts[index], {m: values[index] for m, values in self.candidates.items()}
        return None

    def infer_categories(self) -> ColumnSpec:
        """Return a categorical spec, in which each category has its commonest spelling."""
        groups = defaultdict(list)
        for index, text in enumerate(self.texts):
            groups[grammar.get_category_key(text)].append(index)
        categories, merges = [], []
        for indices in groups.values():
            categories.append(self.texts[max(indices, key=self.counts.__getitem__)])
            if len(indices) > 1 and len(texts := dict.fromkeys(self.texts[i] for i in indices)) > 1:
                merges.append(" = ".join(map(repr, texts)))
        if merges:
            self.notes.append(f"read {format_list(merges, most=3)}")
        return ColumnSpec(self.name, "levels", categories=sorted(categories))

    def _explain_categorical(self) -> str | None:
        """Return why a column that looks numeric is categorical."""
        if self.is_numeric or self.code_index is not None:
            cause = "its name" if self.code_index is None else self._describe_text(self.code_index)
            return f"read as codes because of {cause}; --numeric makes them numbers"
        if words := self.word_indices:
            is_mostly_numbers = self.counts[words].sum() < self.counts.sum() / 2
            if is_mostly_numbers or grammar.is_number(
                self.texts[words[0]].strip(string.punctuation)
            ):
                return f"read as levels because of {self._describe_text(words[0])}"
        elif self.trailing_minus_index is not None:
            cause = self._describe_text(self.trailing_minus_index)
            return f"read as levels because of {cause}; --numeric makes it negative"
        return None

    def find_row(self, index: int) -> int:
        """Return the first row that has `texts[index]`."""
        return int((self._codes == self._text_codes[index]).argmax())

    def _describe_text(self, index: int) -> str:
        """Quote `texts[index]`, with its first line."""
        return f"{quote_text([self.texts[index]])} on line {self.batch.lines[self.find_row(index)]}"


def _compute_match_share(pattern: re.Pattern[str], texts: Sequence[str]) -> float:
    """Return the share of the first 200 `texts` that match `pattern`."""
    matches = list(map(pattern.fullmatch, islice(texts, 200)))
    return sum(map(bool, matches)) / max(len(matches), 1)


def _is_coded(texts: set[str]) -> bool:
    """Return whether most `texts` are upper-case codes, among which NA may be North America.

    >>> [_is_coded(set(texts.split())) for texts in ("EU APAC Other", "M F", "YES NO")]
    [True, False, False]
    """
    codes = set(filter(_SHORT_CODE.fullmatch, texts))
    return len(codes) > len(texts) / 2 and not codes <= {"YES", "NO", "TRUE", "FALSE"}

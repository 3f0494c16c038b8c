"""Locate the table in a file: its header, its data rows, and the rows that are neither."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import median

import numpy as np
import pyarrow as pa

from nbcode._preprocessing.parsers import MISSING_NUMBER_TOKENS, normalize_text
from nbcode.audit import limits
from nbcode.audit.io import sources
from nbcode.audit.io.sources import HEAD_ROWS, Row, Source, normalize_name
from nbcode.audit.io.spec import (
    TEXT,
    Batch,
    Options,
    TableSpec,
    get_category_key,
    get_missing_tokens,
    is_number,
    is_quantity,
)
from nbcode.audit.limits import Refusal
from nbcode.audit.messages import format_count, quote_text

MAX_RAGGED_SHARE = 0.05  # more rows of the wrong width are a fault of the whole file
MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS = 20_000, 2_000_000  # compared with a possible header
LOOKAHEAD_ROWS = 10  # the last batch has at least this many, so that it has any totals

EMPTY, NOTE, REPEATED_HEADER = "empty", "a title or a note", "the header again"
UNITS, TOTALS = "units or a second row of names", "totals"

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\b.{0,20}", re.I)
_POSITION_ADVICE = "name the target by its place, as --target 'column {}' or --target last"


class TableReader:
    """Find the header of a `Source`, and split the rows below it into batches.

    Parameters
    ----------
    source : Source
    options : Options
    spec : TableSpec, optional
        That of an audited file, whose columns this file must have. Without it, the header is
        found by `options.target`.

    Attributes
    ----------
    header : list of str
        The header's cells as written, or generated names if the file has none.
    names : list of str
        A distinct name for each column. One that matches a column of `spec` has that name.
    target : str or None
        The target's entry in `names`, if the file has it.
    title_lines : list of int
        The non-empty lines above the table.
    """

    def __init__(self, source: Source, options: Options, spec: TableSpec | None = None) -> None:
        self.source = source
        self._categories = {c.name: c.categories for c in spec.columns} if spec else {}
        missing = [*options.missing, *(spec.missing if spec else [])]
        self._missing_tokens = get_missing_tokens(missing, []) | MISSING_NUMBER_TOKENS
        self._total_counts = Counter[str]()
        self._ragged_count, self._first_ragged = 0, (0, 0)

        rows = list(islice((row for row in source.rows if _get_first_text(row[1])), 1))
        if not rows:
            raise Refusal("The file is empty.")
        rows += islice(source.rows, 3 * HEAD_ROWS)
        head = [row for row in rows if _get_first_text(row[1])][:HEAD_ROWS]
        start = _find_start(head, options, spec)
        self.title_lines = [line for line, _ in head[:start]]
        self.line, first_cells = head[start]
        self.width = _infer_width(first_cells, head[start + 1 :], source.separator)
        limits.require_at_most(self.width, limits.MAX_COLUMNS, "columns")
        rows, self.header = rows[rows.index(head[start]) :], self._resize_row(first_cells)

        is_parquet = source.iterate_record_batches is not None
        if spec:
            by_name = spec.has_header and options.header != "no"
            self.has_header = by_name or is_parquet or options.header == "yes"
            self.names = self._match_by_name(spec) if by_name else self._match_by_position(spec)
            if not self.has_header:
                numbered = _make_names([""] * self.width)
                self.header = self.names if spec.has_header else numbered
            self.target = spec.target if spec.target in self.names else None
            if options.target:
                names = _make_names(self.header)
                self.target = self.names[names.index(sources.resolve_name(options.target, names))]
        else:
            self.has_header = is_parquet or self._detect_header(rows, options)
            self.header = self.header if self.has_header else [""] * self.width
            self.names = _make_names(self.header)
            self.target = self.names[_find_target_index(self.header, options.target)]
        self._rows = chain(rows[self.has_header :], source.rows)
        self._header_texts = {cell.strip().lower() for cell in self.header if self.has_header}

    @property
    def location(self) -> str:
        """The subject of a message about the header."""
        return f"The header on line {self.line}" if self.line and self.has_header else "The file"

    @property
    def target_heading(self) -> str | None:
        """The target's name as the file writes it."""
        return self.target and self.header[self.names.index(self.target)].strip()

    @property
    def float_names(self) -> set[str]:
        """The columns in which a workbook or Parquet file has stored floats, so far."""
        return {name for i, name in enumerate(self.names) if i in self.source.float_columns}

    def _detect_header(self, rows: list[Row], options: Options) -> bool:
        """Return whether the first of `rows` has names, extending `rows` with more to compare."""
        if options.header == "yes":
            return True
        # A target such as 1 may be a position, and by chance also a value in the first row.
        index = position = sources.parse_position(options.target)
        if index is None or index >= self.width:
            index = _find_target_index(self.header, options.target)
        rows += islice(self.source.rows, min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // self.width))
        if options.header != "no":
            is_text = self.source.separator is not None
            sample = [cells for _, cells in rows[1:] if not is_text or len(cells) == self.width]
            if not _is_data_row(self.header, list(map(self._resize_row, sample)), index):
                return True
        if position is None:
            raise Refusal(
                f"Line {self.line} holds values, not names, and {options.target!r} is one of "
                f"them; {_POSITION_ADVICE.format(index + 1)}, or pass --header yes."
            )
        return False

    def _match_by_name(self, spec: TableSpec) -> list[str]:
        """Return the file's names, with those of `spec` in place of their other spellings."""
        names, counts = _make_names(self.header), Counter(map(normalize_text, self.header))
        unknown = {name: normalize_name(name) for name in names if name not in spec.names}
        for name in filter(None, [spec.target, *self._categories]):
            matches = [other for other, key in unknown.items() if key == normalize_name(name)]
            if not (matches := [name] if name in names else matches):
                continue
            copies = [other for other in unknown if other.startswith(f"{matches[0]} (column ")]
            if len(matches) > 1 or (counts[matches[0]] > 1 and copies):
                raise Refusal(
                    f"{self.location} has two columns named {name!r}, so it is unclear which the "
                    "model should read; rename one."
                )
            names[names.index(matches[0])] = name
            unknown.pop(matches[0], None)
        if absent := [name for name in self._categories if name not in names]:
            has_no_match = len(absent) == len(self._categories)
            hint = "; if the file has no header, pass --header no." if has_no_match else "."
            if closest := sources.find_closest_name(absent[0], unknown):
                hint = f"; is {absent[0]!r} now called {closest!r}?"
            noun = "a column" if len(absent) == 1 else "columns"
            raise Refusal(
                f"{self.location} lacks {noun} that the model needs: {quote_text(absent)}{hint}"
            )
        return names

    def _match_by_position(self, spec: TableSpec) -> list[str]:
        """Return the names of `spec`, without the target if the file has one column fewer."""
        for names in spec.names, [name for name in spec.names if name != spec.target]:
            if len(names) == self.width:
                return names
        raise Refusal(
            f"Line {self.line or 1} has {format_count(self.width, 'cell')}, and with no names to "
            f"go by the model needs the {len(spec.names):,} that it was fitted to"
            f"{', or one fewer without the target' if spec.target else ''}."
        )

    def iterate_batches(self, size: int) -> Iterator[Batch]:
        """Yield the rows below the header, about `size` at a time, each with its skip reason."""
        if self.source.iterate_record_batches:
            yield from self._iterate_parquet_batches(self.source.iterate_record_batches(size))
            return
        rows, size, row_count = self._iterate_rows(), max(size, HEAD_ROWS), 0
        block = list(islice(rows, size))
        while block:
            lookahead = list(islice(rows, LOOKAHEAD_ROWS))
            if is_last := len(lookahead) < LOOKAHEAD_ROWS:
                block, lookahead = block + lookahead, []
            yield self._make_batch(block, not row_count, is_last)
            row_count += len(block)
            block = lookahead + list(islice(rows, size))
        if not row_count:
            raise Refusal(f"There are no rows below the header on line {self.line}.")
        if self._ragged_count > max(MAX_RAGGED_SHARE * (row_count - self._ragged_count), 1):
            line, width = self._first_ragged
            raise Refusal(
                f"Line {line} has {width} cells where the header has {self.width}, and "
                f"{self._ragged_count:,} rows differ in all; look for lost separators or unquoted "
                "commas."
            )

    def _iterate_parquet_batches(self, batches: Iterator[pa.RecordBatch]) -> Iterator[Batch]:
        """Yield each record batch, with rows numbered from 1."""
        line = 1
        for batch in batches:
            is_empty = np.all([cells.is_null() for cells in batch.columns], axis=0)
            reasons = np.where(is_empty & (self.width > 1), EMPTY, "").astype(object)
            columns = dict(zip(self.names, batch.columns, strict=True))
            yield Batch(np.arange(line, line := line + len(batch)), columns, reasons)

    def _iterate_rows(self) -> Iterator[Row]:
        """Yield rows, but not blank lines of text or the empty rows at the end of a sheet."""
        next_line = self.line + self.has_header
        for line, cells in self._rows:
            if self.source.separator:
                if len(cells) > 1 or _get_first_text(cells) or len(cells) == self.width:
                    yield line, cells
            elif _get_first_text(cells):
                yield from ((empty_line, []) for empty_line in range(next_line, line))
                is_too_wide, next_line = _get_first_text(cells[self.width :]), line + 1
                yield line, cells if is_too_wide else self._resize_row(cells)

    def _make_batch(self, block: list[Row], is_first: bool, is_last: bool) -> Batch:
        """Classify the rows of `block`, and transpose them to columns."""
        reasons = np.array([self._classify_row(*row) for row in block], dtype=object)
        rows = [
            cells if len(cells) == self.width else self._resize_row(cells) for _, cells in block
        ]
        indices = np.flatnonzero(reasons == "")
        if is_first and self.has_header and self._has_units([rows[i] for i in indices[:HEAD_ROWS]]):
            reasons[indices[0]] = UNITS
        for index in indices[-3:] if is_last else []:
            text = _get_first_text(rows[index])
            column_index = list(map(str.strip, rows[index])).index(text)
            if self._total_counts[text] == 1 and not self._is_category(column_index, text):
                reasons[index] = TOTALS
        cells = pa.array(rows, pa.list_(TEXT)).values
        offsets = np.arange(len(rows)) * self.width
        columns = {name: cells.take(offsets + index) for index, name in enumerate(self.names)}
        return Batch(np.array([line for line, _ in block]), columns, reasons, is_last)

    def _classify_row(self, line: int, cells: list[str]) -> str:
        """Return why a row is not a data row, or ""."""
        if not (text := _get_first_text(cells)):
            return EMPTY if self.width > 1 else ""
        if text.lower() in self._header_texts and self._is_repeated_header(line, cells):
            return REPEATED_HEADER
        if len(cells) == 1 < self.width:
            return NOTE
        if len(cells) != self.width:  # after a lost or extra separator, no cell can be trusted
            self._first_ragged = self._first_ragged if self._ragged_count else (line, len(cells))
            self._ragged_count += 1
            return f"not {self.width} cells wide, as the header is"
        if _TOTAL.fullmatch(text):
            self._total_counts[text] += 1
        is_lone_phrase = self.width > 2 and text.count(" ") > 1 and not _get_first_text(cells[1:])
        return NOTE if is_lone_phrase and not self._is_category(0, text) else ""

    def _is_repeated_header(self, line: int, cells: list[str]) -> bool:
        """Return whether a row repeats the header, and refuse one that reorders it."""
        keys, names = (
            [normalize_name(c) for c in row if c.strip()] for row in (cells, self.header)
        )
        if sorted(keys) != sorted(names):
            return False
        if self.target is None and len(cells) == self.width:  # categories may be named like columns
            indices = [self.names.index(name) for name in self._categories]
            if all(self._is_category(index, cells[index]) for index in indices):
                return False
        if keys != names:
            raise Refusal(f"Line {line} starts a table with the columns in a new order.")
        return True

    def _has_units(self, rows: list[list[str]]) -> bool:
        """Return whether the first row has only new words, and one is above a column of numbers."""
        if len(rows) < 2 or any(is_number(normalize_text(cell)) for cell in rows[0]):
            return False
        has_unit = False
        for index, column in enumerate(zip(*rows, strict=True)):
            first, *others = map(normalize_text, column)
            if first.casefold() not in self._missing_tokens:
                if first in others or self._is_category(index, first):
                    return False
                values = [text for text in others if text.casefold() not in self._missing_tokens]
                has_unit |= bool(values) and all(map(is_number, values[:9]))
        return has_unit

    def _is_category(self, index: int, text: str) -> bool:
        """Return whether the model knows `text` as a category of the column at `index`."""
        categories = self._categories.get(self.names[index], [])
        return get_category_key(text) in map(get_category_key, categories)

    def _resize_row(self, cells: list[str]) -> list[str]:
        """Pad a row to the table's width, or join its surplus cells to the last."""
        if not _get_first_text(cells[self.width :]):
            return (cells + [""] * self.width)[: self.width]
        last = self.width - 1
        return [*cells[:last], (self.source.separator or ",").join(cells[last:])]


def _get_first_text(cells: Sequence[str]) -> str:
    """Return the first non-blank cell without its padding, or ""."""
    return next(filter(None, map(str.strip, cells)), "")


def _find_start(head: list[Row], options: Options, spec: TableSpec | None) -> int:
    """Return the index in `head` of the header or, if there is none, of the first data row."""
    rows = [cells for _, cells in head]
    sizes = [sum(map(bool, map(str.strip, cells))) for cells in rows]
    keys = set() if spec and options.header == "no" else sources.get_header_keys(options, spec)
    key_counts = [sources.count_keys(cells, keys) for cells in rows]
    if any(key_counts):
        # The fullest row with the most names, since a title may also name the target. But below
        # a header with blank names, a row whose label equals the target's name is fuller.
        shapes = {
            index: ([normalize_name(cell) in keys for cell in cells].index(True), len(cells))
            for index, cells in enumerate(rows)
            if key_counts[index] == max(key_counts)
        }
        fullest = max(shapes, key=sizes.__getitem__)
        return next(
            i for i in shapes if shapes[i] == shapes[fullest] and sizes[i] > sizes[fullest] / 2
        )

    start = next(index for index, size in enumerate(sizes) if size > median(sizes) / 2)
    if spec is None and keys:
        first, *others = (cells for cells in rows[start:] if len(cells) == len(rows[start]))
        if _is_data_row(first, others, 0) or _is_data_row(first, others, -1):
            raise Refusal(
                f"No column is named {options.target!r}, and line {head[start][0]} holds values, "
                f"not names; {_POSITION_ADVICE.format(1)}."
            )
        word_counts = [sum(bool(c.strip()) and not is_number(c) for c in cells) for cells in rows]
        return word_counts.index(max(word_counts))  # its names are then offered in the refusal
    # A title has few cells, but so has a row with many missing values. That one has a known label.
    position = sources.parse_position(options.target)
    if spec:
        has_target = spec.target and len(spec.names) <= max(map(len, rows))
        position = spec.names.index(spec.target) if spec.target and has_target else None
    labels = ["" if position is None else "".join(cells[position:][:1]) for cells in rows]
    if classes := set(labels[start:]) - {""}:
        is_data = [size > 1 and label in classes for size, label in zip(sizes, labels, strict=True)]
    else:
        is_data = [len(cells) == len(rows[start]) for cells in rows]
    while start and is_data[start - 1]:
        start -= 1
    return start


def _infer_width(first_cells: list[str], rows: list[Row], separator: str | None) -> int:
    """Return the number of columns, which trailing separators can make more than the header's."""
    if not separator:  # a workbook stores no empty cells at the end of a row
        return max([len(first_cells), *(len(cells) for _, cells in rows)])
    counts = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    width = max(counts, key=counts.__getitem__, default=len(first_cells))
    if any(_get_first_text(cells[len(first_cells) :]) for _, cells in rows if len(cells) == width):
        width = len(first_cells)
    return max(width, *(position for position, cell in enumerate(first_cells, 1) if cell.strip()))


def _is_data_row(first: list[str], rows: list[list[str]], target_index: int) -> bool:
    """Return whether the row `first` resembles the `rows` below it, and so is not a header."""
    rows = [cells for cells in rows if cells != first and _get_first_text(cells)]
    texts = list(map(normalize_text, first))
    is_missing = [text.casefold() in MISSING_NUMBER_TOKENS for text in texts]
    label = first[target_index]
    if not is_missing[target_index] and all(cells[target_index] != label for cells in rows):
        return False  # a label would occur again
    recurs = [any(cells[index] == cell for cells in rows) for index, cell in enumerate(first)]
    filled = list(filter(None, texts))
    if filled == list(map(str, range(len(filled)))) and (len(first) > 3 or not all(recurs)):
        return False  # pandas numbers the columns that have no names
    votes = sum(recurs)
    for index, text in enumerate(texts):
        if not recurs[index] and not is_missing[index]:
            values = [normalize_text(cells[index]) for cells in rows[:HEAD_ROWS]]
            values = [value for value in values if value.casefold() not in MISSING_NUMBER_TOKENS]
            if sum(map(is_quantity, values)) > len(values) / 2:
                votes += 1 if is_quantity(text) else -2
            elif len(set(values)) < len(values) / 2:
                votes -= 1  # a name, or else a rare category
    return votes > 0


def _make_names(header: list[str]) -> list[str]:
    """Return distinct names: a blank is `column N`, and a repeat is followed by its position."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = normalize_text(cell) or f"column {position}"
        while name in names:
            name = f"{name} (column {position})"
        names[name] = None
    return list(names)


def _find_target_index(header: list[str], target: str) -> int:
    """Return the index of the column that has the name `target`, or else that position."""
    header, position = list(map(normalize_text, header)), sources.parse_position(target)
    if position is None or sources.count_keys(header, {normalize_name(target)}):
        if header.count(name := sources.resolve_name(target, header)) > 1:
            raise Refusal(f"Two columns are named {name!r}, so the target is ambiguous.")
        return header.index(name)
    if position >= len(header):
        raise Refusal(f"No column is named {target!r}, and there are only {len(header)} columns.")
    return position

"""Open a delimited text file, an xlsx workbook or a Parquet file as a stream of rows."""

import codecs
import contextlib
import csv
import datetime
import difflib
import io
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path

import pyarrow as pa
lazy import openpyxl
lazy import pyarrow.parquet as pq
lazy from bs4 import UnicodeDammit
lazy from openpyxl.cell.read_only import EMPTY_CELL, ReadOnlyCell
lazy from openpyxl.utils.datetime import from_excel, to_excel
lazy from openpyxl.worksheet.worksheet import Worksheet

from nbcode._preprocessing.parsers import normalize_text
from nbcode.audit import limits
from nbcode.audit.io.spec import UNSAVED_FORMULA, Options, TableSpec, format_value
from nbcode.audit.limits import Refusal
from nbcode.audit.messages import format_list, quote_text

type Row = tuple[int, list[str]]  # the line on which it starts, and its cells

HEAD_ROWS = 100  # the table starts within this many rows
BLOCK_BYTES = 2**20
UNKNOWN_ENCODING = "iso-ir-100"  # an alias of Latin-1, in which any bytes are valid
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}


@dataclass
class Source:
    """An open file, and what its format says about its columns, which are given by index."""

    rows: Iterator[Row]  # for Parquet, only the names, as line 0
    description: str
    separator: str | None = None
    has_bom: bool = False
    iterate_record_batches: Callable[[int], Iterator[pa.RecordBatch]] | None = None
    float_columns: set[int] = field(default_factory=set)  # grows as a workbook is read
    categorical_columns: set[int] = field(default_factory=set)
    nested_columns: set[int] = field(default_factory=set)
    index_columns: set[int] = field(default_factory=set)


def open_source(
    path: Path, options: Options, spec: TableSpec | None
) -> contextlib.AbstractContextManager[Source]:
    """Open `path` by its suffix: to score it by `spec`, or to audit it within the size limits."""
    if spec and path.exists() and not path.is_file():
        raise Refusal(f"{path} is not a regular file.")
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            return _open_workbook(path, options, spec)
        case ".parquet" | ".pq":
            return _open_parquet(path, spec)
        case ".xls" | ".xlsb" | ".ods" | ".numbers" | ".feather" | ".arrow" | ".gz" | ".zip":
            raise Refusal(
                f"The audit reads CSV, TSV, xlsx and Parquet; save {path.name} as one of those."
            )
    return _open_text(path, options, spec)


# Names of columns and sheets


def normalize_name(name: str) -> str:
    """Return `name` without differences of case, padding, hyphens and underscores."""
    spaced = unicodedata.normalize("NFKC", name).replace("_", " ").replace("-", " ")
    return normalize_text(spaced).casefold()


def parse_position(name: str) -> int | None:
    """Return the index of a column that is named by its position, counting from 1.

    >>> [parse_position(name) for name in ("column 3", "3", "Last", "sold")]
    [2, 2, -1, None]
    """
    match = re.fullmatch(r"(?:column[ _-]?)?([1-9]\d{0,3})|last", name.strip().lower())
    return int(match[1] or 0) - 1 if match else None


def get_header_keys(options: Options, spec: TableSpec | None) -> set[str]:
    """Return the normalized names by which the header row is recognized."""
    if spec is None:
        return {normalize_name(options.target)} if parse_position(options.target) is None else set()
    names = [spec.target, *(column.name for column in spec.columns)]
    return {normalize_name(name) for name in names if name and spec.has_header}


def count_keys(cells: Sequence[str], keys: set[str]) -> int:
    """Return how many of the normalized names in `keys` are among `cells`."""
    if len(keys) < 2 and not any(key in normalize_name(" ".join(cells)) for key in keys):
        return 0  # much faster on wide rows
    return len(keys.intersection(map(normalize_name, cells)))


def find_closest_name(name: str, names: Iterable[str]) -> str | None:
    """Return the likely intended spelling of `name` among `names`, if there is one."""
    by_key = {normalize_name(candidate): candidate for candidate in names if candidate}
    matches = difflib.get_close_matches(normalize_name(name), by_key, n=1)
    return by_key[matches[0]] if matches else None


def resolve_name(name: str, names: Sequence[str], noun: str = "column") -> str:
    """Return `name` if it is in `names`, or else the only one with the same normalized form."""
    if name in names:
        return name
    matches = [other for other in names if normalize_name(other) == normalize_name(name)]
    if len(matches) > 1:
        raise Refusal(f"{name!r} could mean {quote_text(matches, 'or')}; type one of them exactly.")
    if matches:
        return matches[0]
    if closest := find_closest_name(name, names):
        raise Refusal(f"No {noun} is named {name!r}; did you mean {closest!r}?")
    raise Refusal(f"No {noun} is named {name!r}; there are {quote_text(filter(None, names))}.")


@contextlib.contextmanager
def _convert_errors(message: str, *error_types: type[Exception]) -> Iterator[None]:
    """Raise `Refusal(message)` in place of any of `error_types`."""
    try:
        yield
    except error_types:
        raise Refusal(message) from None


# Delimited text


@contextlib.contextmanager
def _open_text(path: Path, options: Options, spec: TableSpec | None) -> Iterator[Source]:
    """Open a text file, and detect its separator."""
    if spec is None:
        limits.require_at_most(path.stat().st_size, limits.MAX_BYTES, "bytes")
    with contextlib.ExitStack() as stack:
        stack.callback(csv.field_size_limit, csv.field_size_limit(limits.MAX_BYTES))  # is global
        file = stack.enter_context(path.open("rb"))
        buffer = file if file.seekable() else io.BytesIO(file.read())  # as from a pipe
        sample = buffer.read(BLOCK_BYTES)
        buffer.seek(0)
        encoding = options.encoding or _detect_encoding(sample, spec.encoding if spec else None)
        message = f"{path.name} is not {encoding} text; name its encoding with --encoding."
        lines = _iterate_lines(
            stack.enter_context(io.TextIOWrapper(buffer, encoding, newline="")), message
        )
        head = list(islice(lines, HEAD_ROWS))
        if encoding == UNKNOWN_ENCODING or "".join(head)[:1_000].count("\0") > 20:
            raise Refusal(f"{path.name} is not text, or needs its encoding named with --encoding.")
        if len(head) < HEAD_ROWS and not any(map(str.strip, head)):
            raise Refusal(f"{path.name} is empty.")
        separator = _detect_separator(head, get_header_keys(options, spec), spec)
        if spec is None and path.stat().st_size > limits.MAX_CELLS:
            limits.require_at_most(_count_cells(path, separator), limits.MAX_CELLS, "cells or more")
        description = f"{encoding.upper()} text separated by {SEPARATORS[separator]}"
        has_bom = sample.startswith(codecs.BOM_UTF8)
        yield Source(_split_lines(chain(head, lines), separator), description, separator, has_bom)


def _detect_encoding(sample: bytes, stored_encoding: str | None) -> str:
    """Return the encoding of a byte-order mark, or else the first candidate that is valid."""
    # The sample must not end inside a character of UTF-8, -16 or -32.
    end = next((i for i in range(BLOCK_BYTES, 0, -4) if sample[i - 1 : i].isascii()), 0)
    candidates = ["utf-8", stored_encoding or "windows-1252", UNKNOWN_ENCODING]
    return str(UnicodeDammit(sample[:end] or b" ", user_encodings=candidates).original_encoding)


def _iterate_lines(file: io.TextIOWrapper, message: str) -> Iterator[str]:
    """Yield lines without a byte-order mark, and refuse invalid bytes with `message`."""
    with _convert_errors(message, UnicodeError):
        yield file.readline().removeprefix("\ufeff")
        yield from file


def _count_cells(path: Path, separator: str) -> int:
    """Count separators and line ends, without decoding the file."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, BLOCK_BYTES), b"")
        return sum(block.count(separator.encode()) + block.count(b"\n") for block in blocks)


def _detect_separator(head: list[str], keys: set[str], spec: TableSpec | None) -> str:
    """Return the separator that isolates most of `keys`, or else splits lines most evenly."""
    unquoted = [line.replace('="', "").replace('"', "") for line in head]
    masked = [re.sub('"[^"]*"', "", line) for line in head]

    def rank_separator(separator: str) -> tuple[int, ...]:
        counts = [line.count(separator) for line in masked]
        key_counts = [count_keys(line.split(separator), keys) for line in unquoted]
        key_count, header_count = max(zip(key_counts, counts, strict=True))
        even_lines = max(Counter(filter(None, counts)).values(), default=0)
        is_stored = spec is not None and separator == spec.separator
        is_single_column = is_stored and key_count > 0 == header_count  # a comma may be decimal
        return key_count, header_count * bool(key_count), is_single_column, even_lines, is_stored

    separator = max(SEPARATORS, key=rank_separator)
    if spec is None and not any(separator in line for line in head):
        line = next((number for number, text in enumerate(head, 1) if text.strip()), 1)
        names = format_list(SEPARATORS.values(), "or")
        raise Refusal(f"Line {line} should name two or more columns, separated by {names}.")
    return separator


def _split_lines(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """Yield each record's cells, keeping any spaces that are outside quotation marks."""
    line, cells, space_before_quote = 1, [""], re.compile(f'(?:^|[{separator}]) +"')
    for text in lines:
        if '"' not in text:
            text, line_count = text.rstrip("\r\n"), 1
            cells = text.split(separator) if text else []
        else:
            width, skip = len(cells), ' "' in text and bool(space_before_quote.search(text))
            record = chain([text], lines)
            reader = csv.reader(record, delimiter=separator, skipinitialspace=skip, strict=True)
            try:
                cells, line_count = next(reader), reader.line_num
                if line_count > 1 and _has_quoted_rows(cells, separator, width):
                    raise csv.Error(f"it would put {line_count:,} rows in one cell")
            except csv.Error as error:
                message = f"Line {line} has a stray or unclosed quotation mark ({error})."
                raise Refusal(message) from None
        yield line, cells
        line += line_count


def _has_quoted_rows(cells: list[str], separator: str, width: int) -> bool:
    """Return whether a multi-line record is several rows of `width` between two stray quotes."""
    lines = separator.join(cells).splitlines()
    row_count = sum(line.count(separator) == width - 1 > 0 for line in lines)
    # Prose has commas and semicolons, so those need many more separators in the right positions.
    is_significant = separator in "\t|" or (row_count - 2) * (width - 1) >= 12
    return row_count > len(lines) / 2 and is_significant


# Workbooks

_ZERO_PADDED_FORMAT = re.compile(r"0+(?:\\?[- ]0+)*")  # such as 00000 or 000-00
_LOCALE_DATE_FORMAT_IDS = {*range(27, 37), *range(50, 59), *range(71, 82)}  # unknown to openpyxl
_HIDDEN_ROW = re.compile(rb'row [^>]*hidden="(?:1|true)"')
_WORKBOOK_ERRORS = zipfile.BadZipFile, zlib.error, OSError, LookupError, SyntaxError, ValueError
_DAMAGED_WORKBOOK = "The file is damaged, locked or not an xlsx workbook."


@contextlib.contextmanager
def _open_workbook(path: Path, options: Options, spec: TableSpec | None) -> Iterator[Source]:
    """Open the sheet that `options` names, or else the one that has the table."""
    limits.require_at_most(path.stat().st_size, limits.MAX_WORKBOOK_BYTES, "bytes")
    content = path.read_bytes()
    with warnings.catch_warnings(action="ignore"):  # about styles and validation, not values
        book = _load_workbook(content, saved_values=True)
        if options.sheet:
            title = resolve_name(options.sheet, [sheet.title for sheet in book.worksheets], "sheet")
        else:
            title = _choose_sheet(book, get_header_keys(options, spec), spec)
        # A read-only sheet has no row attributes, so its XML is searched.
        with (
            _convert_errors(_DAMAGED_WORKBOOK, *_WORKBOOK_ERRORS),
            book[title]._get_source() as xml,
        ):
            blocks = iter(partial(xml.read, BLOCK_BYTES), b"")
            has_hidden_rows = any(_HIDDEN_ROW.search(block + xml.peek(512)) for block in blocks)
        description = f"the sheet {title!r}{', including its hidden rows' * has_hidden_rows}"
        float_columns = set[int]()
        rows = _iterate_sheet_rows(book[title], content, float_columns)
        yield Source(rows, description, float_columns=float_columns)


def _load_workbook(content: bytes, saved_values: bool) -> openpyxl.Workbook:
    """Load a workbook for streaming, with either its formulas or their saved values."""
    advice = "open it in a spreadsheet program and save it as an ordinary xlsx workbook"
    try:
        with _convert_errors(_DAMAGED_WORKBOOK, *_WORKBOOK_ERRORS):
            book = openpyxl.load_workbook(
                io.BytesIO(content), read_only=True, data_only=saved_values
            )
    except TypeError as error:
        raise Refusal(
            f"The workbook has an invalid style or property ({error}); {advice}."
        ) from None
    if not book.worksheets:
        archive = zipfile.ZipFile(io.BytesIO(content))
        if b"purl.oclc.org/ooxml" in archive.read("_rels/.rels"):
            raise Refusal(f"The workbook is in the Strict Open XML format; {advice}.")
        raise Refusal("The workbook has no sheet of cells.")
    return book


def _choose_sheet(book: openpyxl.Workbook, keys: set[str], spec: TableSpec | None) -> str:
    """Return the title of the sheet that best matches `keys`, or refuse a tie."""
    ranks: dict[str, tuple[int, int]] = {}
    for sheet in book.worksheets:
        head = [list(map(_format_cell, row)) for row in islice(_iterate_cells(sheet), HEAD_ROWS)]
        key_count = max((count_keys(cells, keys) for cells in head), default=0)
        columns = [list(filter(None, cells)) for cells in zip_longest(*head)]
        size = sum(map(len, columns))
        if spec:
            ranks[sheet.title] = key_count, size > 0
        elif key_count:  # labels repeat below the target, unlike the names in a data dictionary
            repeats = (len(cells) - len(set(cells)) for cells in columns if count_keys(cells, keys))
            ranks[sheet.title] = key_count, max(repeats) >= limits.MIN_CLASS_ROWS
        else:  # a mistyped target is likelier to be on the fullest sheet than on a cover
            ranks[sheet.title] = 0, size if keys else size >= 2 * limits.MIN_CLASS_ROWS
    titles = [title for title, rank in ranks.items() if rank == max(ranks.values())]
    if spec and spec.sheet and spec.sheet in titles:
        return spec.sheet
    if len(titles) > 1 and any(ranks[titles[0]]):
        raise Refusal(
            f"The sheets {quote_text(titles)} could each be meant; choose one with --sheet."
        )
    return titles[0]


def _iterate_cells(sheet: Worksheet) -> Iterator[Sequence[ReadOnlyCell]]:
    """Yield the rows of a sheet, whatever dimensions it declares."""
    sheet.reset_dimensions()
    with _convert_errors(_DAMAGED_WORKBOOK, *_WORKBOOK_ERRORS):
        yield from sheet.iter_rows()


def _iterate_sheet_rows(sheet: Worksheet, content: bytes, float_columns: set[int]) -> Iterator[Row]:
    """Yield each row as text, and add the index of each column with a float to `float_columns`."""
    formula_rows = None  # loaded and read only as far as needed
    for line, cells in enumerate(_iterate_cells(sheet), 1):
        texts, formulas = list(map(_format_cell, cells)), None
        for index, cell in enumerate(cells):
            if isinstance(cell.value, float):
                float_columns.add(index)
            elif cell.value is None and cell.data_type == "n" and cell is not EMPTY_CELL:
                # Either a blank cell with a style, or a formula that was never calculated.
                formula_rows = formula_rows or enumerate(
                    _iterate_cells(_load_workbook(content, saved_values=False)[sheet.title]), 1
                )
                formulas = formulas or next(row for number, row in formula_rows if number == line)
                texts[index] = UNSAVED_FORMULA if formulas[index].data_type == "f" else ""
        yield line, texts


def _format_cell(cell: ReadOnlyCell) -> str:
    """Return a cell's value as text, with the zeros or the date that its format implies."""
    value = cell.value
    if type(value) is float and value.is_integer() and abs(value) < 1e15:
        value = int(value)
    if type(value) in (int, float) and cell.has_style and value >= 0:
        if cell.style_array.numFmtId in _LOCALE_DATE_FORMAT_IDS and value < 2_958_466:  # year 10000
            value = from_excel(value, cell.parent.parent.epoch)
        elif type(value) is int and _ZERO_PADDED_FORMAT.fullmatch(cell.number_format):
            return str(value).zfill(cell.number_format.count("0"))
    is_early = isinstance(value, datetime.datetime) and value.year <= 1900
    if is_early and not re.search("[dyDY]", cell.number_format):  # over a day, shown as a time
        value = datetime.timedelta(seconds=round(to_excel(value) * 86_400, 3))
    return format_value(value)


# Parquet


@contextlib.contextmanager
def _open_parquet(path: Path, spec: TableSpec | None) -> Iterator[Source]:
    """Open a Parquet file, and classify its columns by its Arrow schema and pandas metadata."""
    message = f"{path.name} is damaged, locked or not a Parquet file."
    errors = pa.ArrowException, OSError, ValueError, LookupError

    def iterate_record_batches(size: int) -> Iterator[pa.RecordBatch]:
        with _convert_errors(message, *errors):
            for batch in parquet.iter_batches(size, use_threads=False):
                batch.validate(full=True)
                yield batch

    with path.open("rb") as file:
        with _convert_errors(message, *errors):
            metadata = pq.read_metadata(file)
            schema = metadata.schema.to_arrow_schema()
            pandas_metadata = schema.pandas_metadata or {"columns": [], "index_columns": []}
            pandas_types = {
                c.get("field_name"): c["pandas_type"] for c in pandas_metadata["columns"]
            }
            index_names = pandas_metadata["index_columns"]
            # As a dictionary, a text that many rows share is held in memory once.
            strings = [column.name for column in schema if str(column.type).endswith("string")]
            parquet = pq.ParquetFile(
                file, read_dictionary=strings, buffer_size=2**16, pre_buffer=False
            )
        if not metadata.num_rows or not metadata.num_columns:
            raise Refusal("The file has no rows.")
        if spec is None:
            row_groups = map(metadata.row_group, range(metadata.num_row_groups))
            size = sum(row_group.total_byte_size for row_group in row_groups)
            limits.require_at_most(
                metadata.num_rows * metadata.num_columns, limits.MAX_CELLS, "cells"
            )
            limits.require_at_most(size, limits.MAX_BYTES, "bytes once unpacked")
        source = Source(iter([(0, schema.names)]), "a Parquet file")
        source.iterate_record_batches = iterate_record_batches
        for index, (name, kind) in enumerate(zip(schema.names, schema.types, strict=True)):
            if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
                source.float_columns.add(index)
            if pa.types.is_dictionary(kind) or pandas_types.get(name) == "categorical":
                source.categorical_columns.add(index)
            if pa.types.is_nested(getattr(kind, "storage_type", kind)):
                source.nested_columns.add(index)
            if name in index_names:
                source.index_columns.add(index)
        yield source

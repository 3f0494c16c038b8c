"""Workbooks and Parquet files, whose cells have types."""

import datetime
import re
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import nbcode
from nbcode.audit import Refusal, audit, limits, read_table, save_audit, score


@pytest.fixture
def workbook(table, tmp_path):
    """A function that saves the table as a workbook, with `cells` repeated in a column `more`."""

    def write_workbook(cells, number_format="General", header=True):
        book = openpyxl.Workbook()
        if header:
            book.active.append([*table, "more"])
        for index, row in enumerate(table.to_numpy().tolist()):
            book.active.append([*row, cells[index % len(cells)]])
            book.active.cell(index + 1 + header, 5).number_format = number_format
        book.save(path := tmp_path / "table.xlsx")
        return path

    return write_workbook


@pytest.mark.parametrize(
    ("cells", "number_format", "expected"),
    [
        ([0.125, 0.25], "General", ["0.125", "0.25"]),
        (["01", 1], "General", ["01", "1"]),
        ([2134, 10001], "00000", ["02134", "10001"]),
        (["up_x000D_\n", "down", "up"], "General", ["up", "down", "up"]),
        ([datetime.date(2024, 1, d) for d in (1, 2)], "yyyy-mm-dd", ["2024-01-01", "2024-01-02"]),
    ],
)
def test_a_class_is_named_as_the_sheet_shows_it(workbook, cells, number_format, expected):
    assert (
        read_table(workbook(cells, number_format), "more")[1][: len(expected)].tolist() == expected
    )


@pytest.mark.parametrize("number_format", ["[h]:mm:ss", "h:mm"])
def test_times_and_durations_are_seconds_even_past_a_day(workbook, number_format):
    X, _ = read_table(workbook([n / 16 for n in range(40)], number_format), "sold")
    assert X.more[:40].tolist() == [5_400 * n for n in range(40)]


def test_a_formula_with_no_saved_value_is_named_and_a_styled_blank_is_missing(workbook):
    path = workbook([1.5, None, "=B4*2"], "0.00")
    with pytest.raises(Refusal, match="Line 4 has a formula with no saved value in 'more'"):
        read_table(path, "sold")
    assert "more" not in read_table(path, "sold", drop="more")[0]
    assert read_table(workbook([1.5, None, 2], "0.00"), "sold")[0].more.isna().sum() == 20


def test_a_sheet_with_no_header_loses_no_row(table, workbook):
    X, y = read_table(workbook([None, 1, 2], header=False), "column 4")
    assert X.iloc[:, :3].join(y).to_numpy().tolist() == table.to_numpy().tolist()


def test_parquet_gives_what_the_same_table_gives_as_text(table, save, tmp_path):
    table = table.assign(
        row=range(60),
        rooms=pd.array([1, None, 3] * 20, dtype="Int64"),
        new=[True, False, False] * 20,
        area=["02134", None, "10001"] * 20,
        day=pd.date_range("2024-01-01", periods=60, tz="UTC"),
        wait=pd.to_timedelta(np.arange(60) * 37, unit="min"),
        empty=None,
    )
    table.set_axis([0, 5, 2] * 20).to_parquet(path := tmp_path / "sales.parquet")
    for options in {}, {"numeric": "day", "categorical": "rooms", "missing": "0.13"}:
        X, y = read_table(path, "Sold", **options)
        text_X, text_y = read_table(save(table), "Sold", **options)
        pd.testing.assert_frame_equal(X, text_X.set_axis(range(1, 61)), check_names=False)
        assert y.tolist() == text_y.tolist()


def test_parquet_keeps_its_types(tmp_path):
    columns = {
        "single": pa.array([0.125, None, 2.5] * 8, pa.float32()),
        "exact": [Decimal("1.250"), Decimal("2.125")] * 12,
        "shop": pa.array(["1", "2", "7"] * 8).dictionary_encode(),
        "tags": [[1], [2, 3]] * 12,
        "raw": [b"up", b"down", None] * 8,
        "dose": [0.125, 0.25] * 12,
    }
    pq.write_table(pa.table(columns), path := tmp_path / "t.parquet", row_group_size=5)
    X, y = read_table(path, "dose", decimal=",")
    assert X.loc[1].to_dict() == {"single": 0.125, "exact": 1.25, "shop": "1", "raw": "up"}
    assert X.isna().sum().tolist() == [8, 0, 0, 8]
    assert set(y) == {"0.125", "0.25"}
    with pytest.raises(Refusal, match="'tags' holds lists or records"):
        read_table(path, "tags")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS"])
def test_parquet_past_a_limit_is_refused_unread(table, tmp_path, monkeypatch, limit):
    table.to_parquet(path := tmp_path / "sales.parquet")
    monkeypatch.setattr(limits, limit, 3)
    monkeypatch.setattr(pq.ParquetFile, "iter_batches", pytest.fail)
    with pytest.raises(Refusal, match="the limit is 3"):
        read_table(path, "sold")


def test_bad_parquet_is_refused(table, save, tmp_path):
    with pytest.raises(Refusal, match="not a Parquet file"):
        read_table(save(table, "sales.parquet"), "sold")
    table.loc[4, "Größe"] = np.inf
    table.to_parquet(path := tmp_path / "sales.parquet")
    with pytest.raises(Refusal, match="Line 5 has 'inf' in 'Größe'"):
        read_table(path, "sold")


def replace_in_workbook(path, old, new):
    """Apply a regular-expression substitution to every part of an xlsx file."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(re.search(old, content) for content in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, re.sub(old, new, content))
    return path


@pytest.mark.parametrize("format_id", [b"31", b"55", b"57"])
def test_the_built_in_date_formats_of_other_locales_are_dates(workbook, format_id):
    path = workbook([25_570, 25_571], "mm-dd-yy")  # built-in format 14
    replace_in_workbook(path, b'numFmtId="14"', b'numFmtId="%s"' % format_id)
    assert "more" not in read_table(path, "sold")[0]
    assert read_table(path, "sold", numeric="more")[0].more[:2].tolist() == [1, 2]


def test_an_integer_stored_with_a_decimal_point_is_an_integer(workbook):
    path = replace_in_workbook(workbook([0, 1]), rb'(t="n"><v>[01])<', rb"\1.0<")
    assert set(read_table(path, "more")[1]) == {"0", "1"}


def test_a_workbook_that_openpyxl_cannot_load_is_refused_with_the_cause(workbook):
    path = replace_in_workbook(workbook([1]), rb"<fill><patternFill ?/></fill>", b"<fill/>")
    with pytest.raises(Refusal, match="invalid style.*Fill.*save it as"):
        read_table(path, "sold")
    namespace = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
    path = replace_in_workbook(workbook([1]), namespace, rb"purl.oclc.org/ooxml/\1")
    with pytest.raises(Refusal, match="Strict Open XML.*save it as"):
        read_table(path, "sold")


def test_a_data_dictionary_is_not_the_data_and_hidden_rows_are_reported(table, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "sales.xlsx") as book:
        pd.DataFrame({"name": list(table), "meaning": "text"}).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Data", index=False)
        book.sheets["Data"].row_dimensions[5].hidden = True
    result = audit(path, "sold")
    assert result.reading.description == "the sheet 'Data', including its hidden rows"
    assert len(result.reading.y) == 60
    save_audit(result, model := tmp_path / "model.json")
    assert sum(score(model, path, tmp_path / "scored.csv").labels.values()) == 60


def test_parquet_columns_are_read_as_their_metadata_says(table, tmp_path):
    table = table.assign(
        shop=pd.Categorical([1, 2, 7] * 20), band=pd.interval_range(0, 60), key=table.price + 0.5
    )
    arrow_table = pa.Table.from_pandas(table.set_index("key"))
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((60, 2, 2)))
    rate = pa.array([Decimal("1.250"), Decimal("2.125")] * 30, pa.decimal32(5, 3))
    arrow_table = arrow_table.append_column("image", tensor).append_column("rate", rate)
    pq.write_table(arrow_table, path := tmp_path / "sales.parquet")
    X, y = read_table(path, "sold")
    assert list(X) == ["Größe", "price", "town", "shop", "rate"]
    assert (X.shop[:3].tolist(), X.rate[:2].tolist()) == (["1", "2", "7"], [1.25, 2.125])
    assert "key" in read_table(path, "sold", numeric="key")[0]
    nbcode.save(nbcode.NaiveBayes().fit(X, y), model := tmp_path / "model.json")
    assert sum(score(model, path, tmp_path / "scored.csv").labels.values()) == 60

"""`read_table` and `audit` parse a text file to the clean table, or refuse it with the cause."""

import csv
import datetime
import os
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nbcode import NaiveBayes
from nbcode.audit import Refusal, audit, limits, read_table


def get_reading(path, **options):
    return audit(path, "sold", **options).reading


def to_text(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def insert_line(table, index, line):
    lines = to_text(table).splitlines()
    return "\n".join([*lines[:index], line, *lines[index:]])


def format_prices(table, style):
    return table.assign(price=table.price.map(style))


def set_cell(table, column, row, value):
    table = table.astype({column: object})
    table.loc[row, column] = value
    return table


def assert_reads_as(path, table, **options):
    X, y = read_table(path, "sold", **options)
    assert X.join(y).to_numpy().tolist() == table.to_numpy().tolist()
    assert [name.casefold() for name in X] == ["grösse", "price", "town"]


STYLES = {
    "clean": to_text,
    "tabs": lambda t: to_text(t, sep="\t"),
    "decimal commas": lambda t: to_text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: to_text(t, decimal=","),
    "all quoted": lambda t: to_text(t, quoting=csv.QUOTE_ALL),
    "padded": lambda t: to_text(t).replace(",", " , "),
    "Windows line ends": lambda t: to_text(t).replace("\n", "\r\n"),
    "old Mac line ends": lambda t: to_text(t).replace("\n", "\r"),
    "trailing separators": lambda t: to_text(t).replace("\n", ",\n"),
    "trailing separators below the header": lambda t: (
        to_text(t).replace("\n", ",\n").replace(",\n", "\n", 1)
    ),
    "titles": lambda t: "Houses sold, 2024\nsold,by us\n\n" + to_text(t, sep=";", decimal=","),
    "Excel's hint": lambda t: "sep=;\n" + to_text(t, sep=";"),
    "empty rows": lambda t: insert_line(t, 9, "\n,,,\n  "),
    "a second header": lambda t: insert_line(t, 31, "North\nGröße,price,town,sold"),
    "units": lambda t: insert_line(t, 1, "m,EUR,,"),
    "totals": lambda t: to_text(t) + "Total,123456,,yes\n",
    "capitals": lambda t: to_text(t.rename(columns=str.upper)),
    "a label in capitals": lambda t: to_text(set_cell(t, "sold", 1, " YES.")),
    "a split accent": lambda t: to_text(t).replace("Köln", "Ko\u0308ln", 1),
    "thousands": lambda t: to_text(format_prices(t, "{:,}".format)),
    "currency": lambda t: to_text(format_prices(t, "${:,.2f}".format)),
    "points for thousands": lambda t: to_text(
        format_prices(t, lambda p: f"{p:,} €".replace(",", ".")), sep=";", decimal=","
    ),
    "a unit without a space": lambda t: to_text(format_prices(t, "{}kg".format)),
    "degrees": lambda t: to_text(format_prices(t, "{} °C".format)),
    "a currency's code": lambda t: to_text(format_prices(t, "USD {:,}".format)),
    "Excel's guard": lambda t: to_text(format_prices(t, '="{}"'.format)),
    "Excel's guard, unquoted and on every cell": lambda t: "\n".join(
        ",".join(f'="{cell}"' for cell in row) for row in [list(t), *t.to_numpy()]
    ),
    "an apostrophe as a guard": lambda t: to_text(format_prices(t, "'{}".format)),
    "the minus last": lambda t: re.sub(r"-([\d.]+)", r"\1-", to_text(t)),
    "the minus last, before a currency": lambda t: re.sub(
        r"-([\d,]+)", r"\1- €", to_text(t, sep=";", decimal=",")
    ),
    "a stored line break": lambda t: to_text(t).replace("Cork", "Cork_x000D_", 3),
    "spaces for thousands": lambda t: to_text(
        format_prices(t, lambda p: f"{p:,}".replace(",", "\xa0"))
    ),
}


@pytest.mark.parametrize("style", STYLES)
def test_each_way_of_saving_gives_the_clean_table(table, save, style):
    assert_reads_as(save(STYLES[style](table)), table)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_the_usual_encodings_need_no_option(table, save, encoding):
    assert_reads_as(save(table, encoding=encoding), table)


def test_another_encoding_can_be_named(save):
    path = save("вес,класс\n" + "1.5,да\n2.5,нет\n" * 9, encoding="cp1251")
    assert set(read_table(path, "класс", encoding="cp1251")[1]) == {"да", "нет"}


def test_a_workbook_is_read_from_the_sheet_that_has_the_target(table, tmp_path):
    table["Größe"] = table["Größe"].abs().round(1) + 1.125  # as text, these could be thousands
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [["Sales"], [], list(table), *table.to_numpy().tolist()]:
        sheet.append([None, *row])
    book.save(path := tmp_path / "sales.xlsx")
    assert_reads_as(path, table)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(Refusal, match="choose one with --sheet"):
        read_table(path, "sold")
    assert_reads_as(path, table, sheet="data")


@pytest.mark.parametrize("mark", ["", "?", "NA", "n/a", "#DIV/0!", "-", "unknown"])
def test_a_missing_number_leaves_its_column_numeric(table, save, mark):
    X, _ = read_table(save(set_cell(table, "price", 3, mark)), "sold")
    assert X.price.isna().tolist() == [row == 3 for row in range(60)]


def test_none_is_a_level_and_short_codes_keep_their_case(table, save):
    table["town"] = ["None", "AA", "Aa"] * 20
    assert read_table(save(table), "sold")[0].town.tolist() == table.town.tolist()


@pytest.mark.parametrize(
    ("usual", "other"), [(["FALSE", "TRUE"], ["0", "1.0"]), (["0", "1"], ["false", "True"])]
)
def test_true_is_1_and_false_is_0_in_the_target_and_in_a_column(table, save, usual, other):
    clean = get_reading(save(table.assign(sold=usual * 30, town=usual[::-1] * 30)))
    mixed = other * 10 + usual * 20
    reading = get_reading(save(table.assign(sold=mixed, town=mixed[::-1])))
    assert reading.y.equals(clean.y) and reading.X.equals(clean.X)
    assert reading.notes["sold"] == [
        f"read {other[0]!r} as {usual[0]!r} and {other[1]!r} as {usual[1]!r}"
    ]


def test_true_is_1_beside_other_numbers_too(table, save):
    _, y = read_table(save(table.assign(sold=["0", "1", "2", "1", "TRUE"] * 12)), "sold")
    assert y.value_counts().to_dict() == {"1": 36, "0": 12, "2": 12}


SPELLINGS = [
    "north",
    " North.",
    "NORTH",
    "AA",
    "Aa",
    "1",
    "1.0",
    "1.00",
    "3.1",
    "3.10",
    "TRUE",
    "01",
    "0",
    "２",
    "2",
    "y",
    "Y",
]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(SPELLINGS), min_size=1, unique=True))
def test_the_reader_merges_the_same_spellings_as_the_estimators(tmp_path_factory, texts):
    raw = pd.DataFrame({"x": [*texts, "other"] * 14})
    y = np.arange(len(raw)) % 2
    raw.assign(y=y).to_csv(path := tmp_path_factory.mktemp("spellings") / "t.csv", index=False)
    X, _ = read_table(path, "y", categorical="x")
    # With one class for each spelling, two rows get equal probabilities only if they are merged.
    model = NaiveBayes(categorical="all").fit(raw, pd.factorize(raw.x)[0])
    assert pd.factorize(X.x)[0].tolist() == pd.factorize(model.predict(raw))[0].tolist()


def test_na_among_short_codes_is_a_level_unless_it_is_called_missing(table, save):
    path = save(set_cell(table, "price", 3, "NA").assign(town=["NA", "EU", "APAC", "N/A"] * 15))
    reading = get_reading(path)
    assert reading.X.town.value_counts().to_dict() == {"NA": 15, "EU": 15, "APAC": 15}
    assert reading.X.price.isna().sum() == 1
    assert "--missing NA" in reading.notes["town"][0]
    assert read_table(path, "sold", missing="NA")[0].town.isna().sum() == 30


@pytest.mark.parametrize("others", [["Europe", "Asia"], ["M", "F"], ["YES", "NO"]])
def test_na_among_other_words_is_missing_unless_it_is_called_a_level(table, save, others):
    path = save(set_cell(table, "price", 3, "NA").assign(town=["NA", *others] * 20))
    assert read_table(path, "sold")[0].isna().sum().tolist() == [0, 1, 20]
    assert read_table(path, "sold", not_missing="NA")[0].isna().sum().tolist() == [0, 1, 0]


def test_na_among_coded_classes_is_refused_until_an_option_settles_it(table, save):
    path = save(table.assign(sold=["EU", "NA", "AS"] * 20))
    with pytest.raises(Refusal, match="Line 3 has 'NA' in 'sold'.*--not-missing NA or --missing"):
        read_table(path, "sold")
    assert set(read_table(path, "sold", not_missing="NA")[1]) == {"EU", "NA", "AS"}
    assert set(read_table(path, "sold", missing="NA")[1]) == {"EU", "AS"}


def test_a_minus_behind_one_of_a_few_numbers_may_be_a_grade(table, save):
    path = save(table.assign(town=["1", "2-", "2"] * 20))
    reading = get_reading(path)
    assert reading.X.town.tolist() == ["1", "2-", "2"] * 20
    assert "'2-' on line 3; --numeric" in reading.notes["town"][0]
    assert read_table(path, "sold", numeric="town")[0].town.tolist() == [1, -2, 2] * 20


def test_numbers_in_an_unknown_dress_are_not_dropped_without_naming_it(table, save):
    notes = get_reading(save(format_prices(table, "{}*".format))).notes["price"]
    assert notes[1] == f"read as levels because of '{table.price[0]}*' on line 2"


@pytest.mark.parametrize("option", [{"dates": "dayfirst"}, {"decimal": "comma"}])
def test_a_mistyped_choice_is_refused_from_python_too(table, save, option):
    with pytest.raises(Refusal, match="must be '.*' or '.*', not"):
        read_table(save(table), "sold", **option)


def test_a_class_may_share_the_targets_name_or_be_written_as_a_decimal(table, save):
    assert len(read_table(save(table.replace("yes", "sold")), "sold")[1]) == 60
    _, y = read_table(save(set_cell(table.assign(sold=[0, 1] * 30), "sold", 1, "1.0")), "sold")
    assert y.value_counts().to_dict() == {"0": 30, "1": 30}


@pytest.mark.parametrize("options", [{}, {"categorical": ["version"]}])
def test_a_trailing_zero_tells_categories_and_classes_apart(table, save, options):
    versions = ["3.1", "3.10", "3.9"] * 20
    path = save(table.assign(version=versions, sold=["3.1", "3.10"] * 30))
    X, y = read_table(path, "sold", **options)
    assert X.version.tolist() == versions
    assert y.value_counts().to_dict() == {"3.1": 30, "3.10": 30}


def test_a_class_named_like_the_target_is_not_taken_for_a_header_with_a_blank(table, save):
    X, _ = read_table(save(table.replace("yes", "sold").to_csv()), "sold")
    assert X.to_numpy().tolist() == table.drop(columns="sold").to_numpy().tolist()
    assert list(X) == ["Größe", "price", "town"]


def test_other_separators_in_names_cells_and_titles_do_not_mislead(table, save):
    table = table.rename(columns={"sold": "y", "price": "P(a|b)"})
    table["town"] = ["toys;games;art;maps", "any"] * 30
    for content in (
        to_text(table),
        "Survey, by shop, town, day, and year\n" + to_text(table, sep="\t"),
    ):
        X, y = read_table(save(content), "y")
        assert X.join(y).to_dict("list") == table.to_dict("list")


def test_a_wrongly_named_encoding_is_not_replaced_by_a_guess(table, save):
    with pytest.raises(Refusal, match="is not utf-8 text"):
        read_table(save(table, encoding="cp1252"), "sold", encoding="utf-8")
    for name in "utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-le", "mac-roman":
        assert_reads_as(save(table, encoding=name), table, encoding=name)


def test_a_damaged_workbook_and_an_unknown_encoding_are_refusals(table, save):
    with pytest.raises(Refusal, match="damaged"):
        read_table(save(table, "table.xlsx"), "sold")
    with pytest.raises(Refusal, match="not the name of a text encoding"):
        read_table(save(table), "sold", encoding="base64")


def test_a_mistyped_target_is_looked_for_beyond_a_cover_sheet(table, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "sales.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="Cover")
        table.to_excel(book, sheet_name="Data")
    with pytest.raises(Refusal, match="did you mean 'sold'"):
        read_table(path, "solde")


def test_two_digit_years_are_not_put_in_the_wrong_century(table, save):
    born = pd.date_range("1941-03-25", periods=60, freq="365D")
    with pytest.raises(Refusal, match="'born', whose century is unclear"):
        read_table(save(table.assign(born=born.strftime("%d/%m/%y"))), "sold", numeric="born")
    X, _ = read_table(save(table.assign(born=born.strftime("%d/%m/%Y"))), "sold", numeric="born")
    assert X.born.diff().dropna().eq(365).all()


def test_a_date_that_stands_for_never_is_still_a_date(table, save):
    values = read_column(table, save, "ends", ["1970-01-02", "9999-12-31"], numeric="ends")
    assert values == [1, (datetime.date.max - datetime.date(1970, 1, 1)).days]


def test_every_row_left_out_has_its_line_and_reason(table, save):
    extra = '1.5,900,"Two\nlines",\n1.5,900,Cork,maybe\n1.5 900,Cork,yes\nEnd of report\n'
    reading = get_reading(save("Title\n" + to_text(table) + extra))
    assert reading.X.index.tolist() == list(range(3, 63))
    assert reading.left_out == {
        "above the header": [1],
        "no class": [63],
        "a class of fewer than 7 rows ('maybe')": [65],
        "not 4 cells wide, as the header is": [66],
        "a title or a note": [67],
    }


def test_columns_that_describe_one_row_are_dropped_unless_asked_for(table, save):
    table = table.assign(
        row=range(60),
        customerId=table.price + 7,
        code=[f"K{n}" for n in table.price],
        remark=[f"the buyer asked about flat {n}" for n in range(60)],
        day=pd.date_range("2024-01-01", periods=60).strftime("%d %b %Y"),
        country="IE",
        blank="",
        hour=np.arange(60) % 24,
    )
    reading = get_reading(save(table), drop=["TOWN"])
    assert list(reading.X) == ["Größe", "price", "hour"]
    assert {name: notes[0].split(" (")[0] for name, notes in reading.notes.items()} == {
        "town": "you asked",
        **dict.fromkeys(["row", "customerId", "code"], "an identifier"),
        "remark": "free text",
        "day": "dates",
        "country": "constant",
        "blank": "no values",
    }
    kinds = get_reading(save(table), numeric=["row", "day"], categorical=["hour"]).kinds
    assert [kinds[name] for name in ("row", "day", "hour")] == ["numeric", "numeric", "categorical"]


@pytest.mark.parametrize(
    "style", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%b %d, %Y"]
)
def test_dates_give_the_same_times_in_any_form(table, save, style):
    table["day"] = pd.date_range("1970-01-02", periods=60).shift(20_000).strftime(style)
    X, _ = read_table(save(table), "sold", time="day", numeric="day")
    assert X.day.tolist() == list(range(20_001, 20_061))


def test_a_row_with_a_dash_for_its_time_is_left_out(table, save):
    reading = get_reading(save(table.assign(day=["-", "", *range(58)])), time="day")
    assert reading.left_out == {"no time": [2, 3]}


def test_what_is_ambiguous_is_refused_until_an_option_settles_it(table, save):
    path = save(table.assign(day=["01/02/1970", "02/01/1970"] * 30))
    with pytest.raises(Refusal, match="Line 2 has '01/02/1970' in 'day'.*--dates"):
        read_table(path, "sold", time="day")
    X, _ = read_table(path, "sold", time="day", numeric="day", dates="day-first")
    assert X.day[:2].tolist() == [31, 1]
    path = save("size;sold\n" + "1.250;no\n980;yes\n" * 9)
    with pytest.raises(Refusal, match="Line 2 has '1.250' in 'size'.*--decimal"):
        read_table(path, "sold")
    assert [read_table(path, "sold", decimal=mark)[0].iloc[0, 0] for mark in ".,"] == [1.25, 1250]


def test_a_word_among_numbers_is_missing_only_on_request(table, save):
    path = save(set_cell(table, "price", 4, "ask"))
    with pytest.raises(Refusal, match="Line 6 has 'ask' in 'price'"):
        read_table(path, "sold")
    for option in {"numeric": ["price"]}, {"missing": "Ask"}:
        assert read_table(path, "sold", **option)[0].price.isna().sum() == 1


def read_column(table, save, name, cells, **options):
    """Return the parsed values of `cells` as an added column, or None if it is dropped."""
    X, _ = read_table(save(add_column(table, name, cells)), "sold", **options)
    return X[name][: len(cells)].tolist() if name in X else None


def add_column(table, name, cells):
    return table.assign(**{name: np.resize(np.array(cells, dtype=object), len(table))})


@pytest.mark.parametrize(
    "cells",
    [
        ["$(467.97)", "$ -", "$1,200.50"],
        [" $ (467.97)", " $ -   ", " $ 1,200.50 "],
        ["($467.97)", "$-", "$1,200.50"],
        ["(467,97) €", "- €", "1.200,50 €"],
        ["-467,97 €", "- €", "1.200,50 €"],
        ["(467.97)", " -   ", "1,200.50"],
    ],
)
def test_the_accounting_format(table, save, cells):
    reading = get_reading(save(add_column(table, "owed", cells)))
    assert reading.X.owed[:3].tolist() == [-467.97, 0, 1200.5]
    assert reading.notes["owed"][-1].endswith("as 0")


def test_a_dash_is_missing_where_zero_is_written_as_a_number(table, save):
    values = read_column(table, save, "owed", ["(4.50)", "0.00", "-"])
    assert values == pytest.approx([-4.5, 0, np.nan], nan_ok=True)


@pytest.mark.parametrize("style", ["%H:%M", "%H:%M:%S", "%I:%M %p", "0 days %H:%M:%S"])
def test_times_of_day_are_seconds(table, save, style):
    times = pd.date_range("2024-01-01", periods=30, freq="47min").strftime(style)
    assert read_column(table, save, "at", times) == [47 * 60 * n for n in range(30)]


def test_a_few_times_are_levels_and_two_ways_of_writing_many_are_refused(table, save):
    assert read_column(table, save, "dose", ["1:10", "1:20"]) == ["1:10", "1:20"]
    with pytest.raises(Refusal, match="Line 2 has '40:00' in 'ran'"):
        read_column(table, save, "ran", [*(f"{n}:00" for n in range(40, 60)), "1:02:10"])


def test_codes_are_levels_unless_called_numbers(table, save):
    assert read_column(table, save, "area", ["02134", "10001"]) == ["02134", "10001"]
    assert read_column(table, save, "area", ["02134", "10001"], numeric="area") == [2134, 10001]
    assert read_column(table, save, "area", ["01", "1", "2"]) == ["01", "1", "2"]
    assert read_column(table, save, "age", ["05", *range(6, 36)]) == list(range(5, 36))
    assert read_column(table, save, "age", [f"{2 * n:02}" for n in range(40)])[:3] == [0, 2, 4]
    assert read_column(table, save, "HomeZip", ["94110", "10001"]) == ["94110", "10001"]
    assert read_column(table, save, "people per zip", ["94110", "10001"]) == [94110, 10001]


@pytest.mark.parametrize(
    ("name", "low", "high", "kept"),
    [
        ("OBJECTID", 1, 90_000, False),
        ("CLIENTNUM", 708_000_000, 828_000_000, False),
        ("Invoice no.", 100, 200, False),
        ("parcelid", 10_000_000, 20_000_000, False),
        ("PAID", 20_000, 90_000, True),
        ("lipid", 100, 900, True),
        ("follower_num", 0, 90_000, True),
    ],
)
def test_an_identifier_is_told_from_an_amount(table, save, name, low, high, kept):
    values = low + np.random.default_rng(0).choice(high - low, 60, replace=False)
    assert (read_column(table, save, name, values) is not None) == kept


def test_a_very_long_cell_is_read(table, save):
    before = csv.field_size_limit()
    table.loc[3, "town"] = "a long " * 30_000 + "story"
    assert_reads_as(save(table), table)
    assert csv.field_size_limit() == before


@pytest.mark.parametrize("target", ["column 4", "last", "4", 4])
@pytest.mark.parametrize("style", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}])
def test_a_file_with_no_header_loses_no_row(table, save, target, style):
    X, y = read_table(save("Sales\n" + to_text(table, header=False, **style)), target)
    assert X.join(y).to_numpy().tolist() == table.to_numpy().tolist()
    assert [*X, y.name] == ["column 1", "column 2", "column 3", "column 4"]


def test_a_place_is_not_mistaken_for_a_value_in_a_file_of_levels(save):
    X, y = read_table(save("1,red,0\n0,blue,1\n1,blue,1\n0,red,1\n" * 5), "1")
    assert (len(X), y.name) == (20, "column 1")


def test_a_first_row_of_many_blanks_is_not_taken_for_a_title(table, save):
    X, _ = read_table(save("Sales,2024,,\n,900,,yes\n" + to_text(table, header=False)), "last")
    assert X.index.tolist() == list(range(2, 63))


def test_one_bad_cell_does_not_make_the_first_row_a_header(table, save):
    with pytest.raises(Refusal, match="Line 1 has 'ask' in 'column 2'"):
        read_table(save(to_text(set_cell(table, "price", 0, "ask"), header=False)), "last")


@pytest.mark.parametrize("target", ["no", "yes", "sold"])
def test_a_value_is_not_taken_for_a_name(table, save, target):
    with pytest.raises(Refusal, match="holds values, not names.*--target last"):
        read_table(save(to_text(table, header=False)), target)


@pytest.mark.parametrize(
    "names", [["Größe", "price", "town", "sold"], [0, 1, 2, 3], [2023, 2024, "", "sold"]]
)
def test_a_header_is_not_taken_for_values(table, save, names):
    path = save(table.set_axis(names, axis=1))
    for target in names[-1], "last":
        X, y = read_table(path, target)
        assert X.join(y).to_numpy().tolist() == table.to_numpy().tolist()


def test_the_reader_can_be_told_whether_there_is_a_header(table, save):
    path = save(to_text(table, header=False))
    assert len(read_table(path, "no", header="yes")[1]) == 59
    path = save(to_text(set_cell(table, "sold", 0, "rare"), header=False))
    assert read_table(path, "last", header="no")[1].name == "column 4"


REFUSED_FILES = {
    "is empty": lambda t: " \n",
    "no rows below the header": lambda t: to_text(t[:0]),
    "did you mean 'solde'": lambda t: to_text(t.rename(columns={"sold": "solde"})),
    "only one class, 'no'": lambda t: to_text(t.assign(sold="no")),
    "looks continuous": lambda t: to_text(t.assign(sold=t["Größe"])),
    "Too little data to tell": lambda t: to_text(t[:9]),
    "Two columns are named 'sold'": lambda t: to_text(t.rename(columns={"town": "sold"})),
    "No column is left": lambda t: to_text(t[["sold"]].assign(country="IE")),
    "Line 1 should name two or more columns": lambda t: to_text(t[["sold"]]),
    "Line 4 has a stray or unclosed quotation": lambda t: insert_line(t, 3, '1,2,"Cork,no'),
    "Line 2 has 5 cells where the header has 4": lambda t: to_text(t, sep=";", decimal=",").replace(
        ";", ","
    ),
    "Line 5 has 'inf'": lambda t: to_text(set_cell(t, "Größe", 3, "inf")),
    "Line 2 has '1e-200' in 'price', too small": lambda t: to_text(
        t.assign(price=[1e-200, 3e-200] * 30)
    ),
    "Line 5 has '12%'": lambda t: to_text(set_cell(t, "Größe", 3, "12%")),
    "Line 5 has '12-'": lambda t: to_text(set_cell(t, "Größe", 3, "12-")),  # beside -0.13
    "Line 5 has '1,5'": lambda t: to_text(set_cell(t, "Größe", 3, "1,5")),
    "Line 32 starts a table with the columns in a new order": lambda t: insert_line(
        t, 31, "price,Größe,town,sold"
    ),
    "Line 42 has '.*,.*' in 'Größe'": lambda t: (
        to_text(t[:40]) + to_text(t[40:], decimal=",", header=False)
    ),
    "is not text": lambda t: "\0\1" * 99,
    "2,001 columns, and the limit is 2,000": lambda t: "x," * 2_000 + "sold\n1",
    "101 classes, and the limit is 100": lambda t: (
        "x,sold\n" + "".join(f"{n},c{n % 101}\n" for n in range(707))
    ),
}


@pytest.mark.parametrize("message", REFUSED_FILES)
def test_a_refusal_names_its_cause(table, save, message):
    with pytest.raises(Refusal, match=message):
        read_table(save(REFUSED_FILES[message](table)), "sold")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS_TIMES_CLASSES"])
def test_the_limits_on_size_are_enforced(table, save, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(Refusal, match="the limit is 5"):
        read_table(save(table), "sold")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(-(10**12), 10**12), st.sampled_from([".,", ",.", ", ", ".'"]))
def test_a_number_round_trips_in_any_locale(tmp_path_factory, cents, marks):
    cell = f"€{cents / 100:,.2f}".translate(str.maketrans(".,", marks))
    path = tmp_path_factory.mktemp("numbers") / "t.csv"
    path.write_text("x;y\n" + f"{cell};a\n;b\n" * 7, encoding="utf-8")
    assert read_table(path, "y")[0].x.iloc[0] == cents / 100


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("closing_column", [2, 3])
def test_rows_between_two_stray_quotes_are_not_one_cell(table, save, separator, closing_column):
    rows = [list(table), *table.astype(str).to_numpy().tolist()]
    rows[10][2], rows[40][closing_column] = '"a', 'd"'
    with pytest.raises(Refusal, match="Line 11 has a stray.*31 rows in one cell"):
        read_table(save("\n".join(map(separator.join, rows))), "sold")


def test_a_quoted_cell_may_have_lines_with_commas(save):
    X, _ = read_table(save("sold,text\n" + 'no,"Hello\nCork, Ireland"\nyes,Hi\n' * 7), "sold")
    assert X.text.tolist() == ["Hello Cork, Ireland", "Hi"] * 7


@pytest.mark.parametrize("style", ["%d %m %Y", "%m %d %Y", "%Y %m %d"])
def test_dates_may_be_separated_by_spaces(table, save, style):
    days = pd.date_range("1970-01-01", periods=60).strftime(style)
    assert read_column(table, save, "day", days) is None
    assert read_column(table, save, "day", days, numeric="day") == list(range(60))


def test_a_word_among_dates_is_missing_under_numeric_but_orders_no_row(table, save):
    cells = ["1970-01-02", "pending", "1970-01-04"]
    values = read_column(table, save, "day", cells, numeric="day")
    assert values == pytest.approx([1, np.nan, 3], nan_ok=True)
    with pytest.raises(Refusal, match="Line 3 has 'pending' in 'day', which is not a date"):
        read_column(table, save, "day", cells, time="day")


def test_too_many_cells_are_refused_before_any_row_is_parsed(table, save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 243)
    path = save(insert_line(table, 1, '1,2,"Cork,no'))  # parsing would refuse this line first
    with pytest.raises(Refusal, match="247 cells or more, and the limit is 243"):
        read_table(path, "sold")


def test_the_encoding_is_detected_from_the_start_of_a_large_file(table, save):
    # Of two offsets, one puts the end of the first megabyte inside a two-byte character.
    for padding in "", " ":
        large = set_cell(table, "town", 0, padding + "é" * 600_000)
        assert read_table(save(large), "sold")[0].town.iloc[0] == "é" * 600_000
    content = "x,sold\n" + f"{'a' * 100_000},no\nb,yes\n" * 11 + "é,no\n"
    with pytest.raises(Refusal, match="is not utf-8 text.*--encoding"):
        read_table(path := save(content, encoding="latin-1"), "sold")
    assert read_table(path, "sold", encoding="latin-1")[0].x.iloc[-1] == "é"


def test_text_in_an_unsupported_encoding_needs_its_name(save):
    path = save("x,sold\n" + "東京、,no\n大阪,yes\n" * 7, encoding="shift-jis")
    with pytest.raises(Refusal, match="needs its encoding named with --encoding"):
        read_table(path, "sold")
    assert set(read_table(path, "sold", encoding="shift-jis")[0].x) == {"東京、", "大阪"}


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs a path to a pipe")
def test_a_pipe_can_be_read(table):
    read_descriptor, write_descriptor = os.pipe()
    with open(read_descriptor, "rb"):
        with open(write_descriptor, "wb") as pipe:
            pipe.write(to_text(table).encode())
        assert_reads_as(f"/dev/fd/{read_descriptor}", table)

"""`audit --save`, then `score`: the same rows get the same scores, or a message says why not."""

import csv
import dataclasses
import json
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from sklearn import metrics

import nbcode
from nbcode.audit import Refusal, audit, read_table, save_audit, score
from nbcode.audit import cli as command
from nbcode.audit.io import Options, read_file
from nbcode.structure import AODE

MODEL_NAMES = [
    "base_rate",
    "naive_bayes",
    "recalibrated",
    "binned",
    "pruned",
    "logistic",
    "weighted",
]
ADDED = ["label", "p_no", "p_yes"]


def make_sales(seed=0, rows=90):
    rng, sold = np.random.default_rng(seed), np.arange(rows) % 2
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "Größe": rng.normal(3 + sold).round(3),
            "list price": rng.integers(800, 9_000, rows) + 900 * sold,
            "town": np.array(["Köln", "Cork", "Lyon"])[rng.integers(2, size=rows) + sold],
            "sold": np.array(["no", "yes"])[sold],
        }
    )


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    make_sales().to_csv(path := tmp_path_factory.mktemp("audit") / "sales.csv", index=False)
    return audit(path, "sold")


@pytest.fixture
def save_model(result, tmp_path):
    """A function that saves a model as if the audit of `path` had recommended it."""

    def save_as(model="naive_bayes", path=None, target="sold", **options):
        audited = audit(path, target, **options) if path else result
        choice = audited.choice._replace(model=model)
        save_audit(dataclasses.replace(audited, choice=choice), tmp_path / "m.json")
        return tmp_path / "m.json"

    return save_as


def score_file(model, path, **options):
    summary = score(model, path, out := path.with_name("scored.csv"), **options)
    table = pd.read_csv(out)
    return table, " ".join(str(summary).split())


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def get_expected_proba(new):
    old = make_sales()
    model = nbcode.NaiveBayes().fit(old.iloc[:, 1:4], old.sold)
    return pytest.approx(model.predict_proba(new[old.columns[1:4]])[:, 1], abs=1e-12)


def test_the_commands_go_from_one_file_to_the_scores_of_another(result, save, monkeypatch, capsys):
    monkeypatch.setattr(command, "audit", lambda **options: result)
    path = save(new := make_sales(1))
    model, out = str(path.with_name("m.json")), path.with_name("out.csv")
    assert command.main(["audit", str(path), "--target", "sold", "--save", model]) == 0
    assert command.main(["score", model, str(path), "--out", str(out)]) == 0
    assert [row[:5] for row in read_rows(out)] == read_rows(path) and read_rows(out)[0][5:] == ADDED
    output = pd.read_csv(out)
    assert output.label.tolist() == nbcode.load(model).predict(new.iloc[:, 1:4]).tolist()
    figures = [
        metrics.accuracy_score(new.sold, output.label),
        metrics.roc_auc_score(new.sold, output.p_yes),
        metrics.log_loss(new.sold, output.p_yes),
        metrics.brier_score_loss(new.sold == "yes", output.p_yes),
    ]
    summary = " ".join(capsys.readouterr().out.split())
    assert f"90 rows {' '.join(f'{value:.3f}' for value in figures)}" in summary
    assert "None found" in summary


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_whatever_is_recommended_can_be_saved_scored_and_explained(save_model, save, name):
    model, new = save_model(name), make_sales(1).drop(columns="sold")
    output, _ = score_file(model, save(new), explain=True)
    assert output.p_yes.to_numpy() == pytest.approx(
        nbcode.load(model).predict_proba(new.iloc[:, 1:])[:, 1]
    )
    assert output.reason_1.isna().all() == (name == "base_rate")


def test_the_reasons_are_the_largest_evidence_for_the_label(save_model, save):
    model, new = save_model(), make_sales(1, rows=6)
    output, _ = score_file(model, save(new), explain=True)
    for index, evidence in nbcode.load(model).evidence(new.iloc[:, 1:4]).iterrows():
        name, sign = evidence.abs().idxmax(), 1 if output.label[index] == "yes" else -1
        assert output.reason_1[index] == f"{name} = {new[name][index]}"
        assert output.evidence_1[index] == round(sign * evidence[name], 3)


def make_text_writer(encoding="utf-8", above="", **options):
    return lambda new, path: path.write_bytes(
        (above + new.to_csv(index=False, **options)).encode(encoding)
    )


WRITERS = {
    "semicolons.csv": make_text_writer("cp1252", sep=";", decimal=","),
    "tabs.txt": make_text_writer("utf-16", "Sales, by town\n\n", sep="\t"),
    "quoted.csv": make_text_writer("utf-8-sig", quoting=csv.QUOTE_ALL, lineterminator="\r\n\r\n"),
    "order.csv": lambda new, path: new.iloc[:, ::-1].to_csv(path),
    "case.csv": lambda new, path: new.rename(columns=str.title).to_csv(path, index=False),
    "book.xlsx": lambda new, path: new.to_excel(path, index=False, startrow=2),
    "table.parquet": lambda new, path: new.astype({"town": "category"}).to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_same_rows_in_another_form_get_the_same_scores(save_model, tmp_path, name):
    WRITERS[name](new := make_sales(1, rows=20), tmp_path / name)
    assert score_file(save_model(), tmp_path / name)[0].p_yes.to_numpy() == get_expected_proba(new)


def test_a_row_is_read_alike_alone_and_in_any_block(save_model, save, monkeypatch):
    old = make_sales().assign(
        owed=[f"${n * 37:,}" if n % 4 else f"(${n}.50)" for n in range(90)],
        day=[f"{n % 28 + 1:02}/0{n % 3 + 1}/2024" for n in range(90)],
        zip=["02134", "10001", "90210"] * 30,
        region=["EU", "NA", "APAC"] * 30,
        start=[f"{n % 24}:{n % 60:02}" for n in range(90)],
        age=[-999, *range(20, 49)] * 3,
    )
    options = {"numeric": ["day"], "missing": ["-999"]}
    model = save_model("naive_bayes", path := save(old), **options)
    expected = nbcode.load(model).predict_proba(read_table(path, "sold", **options)[0])[:, 1]
    monkeypatch.setattr("nbcode.audit.scoring.BATCH_CELLS", 1)
    output, _ = score_file(model, save(pd.concat([old] * 3)))
    assert output.p_yes.to_numpy() == pytest.approx(np.tile(expected, 3))
    for row in 0, 1, 31:  # alone, its day could be a month, and its code a number or a gap
        assert score_file(model, save(old[row : row + 1]))[0].p_yes[0] == pytest.approx(
            expected[row]
        )


HEADER = "id,Größe,list price,town\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,Grösse,prices,town\n1,2,3,Cork\n", "line 1 lacks a column.*'list price'.*'prices'"),
        ("town," + HEADER + "Cork,1,2,3,Lyon\n", "line 1 has two columns named 'town'"),
        ("p_no," + HEADER + "0,1,2,3,Cork\n", "line 1 already has 'p_no'.*--prefix"),
        (HEADER + "1,2,3,Cork\n\n2,2,lots,Cork\n", "Line 4 has 'lots' in 'list price'"),
        (HEADER + "1,2 m,3,Cork\n", "Line 2 has '2 m' in 'Größe'.*plain numbers"),
        (HEADER + "1,1e999,3,Cork\n", "Line 2 has '1e999'"),
        (HEADER + '1,"2,5",3,Cork\n', "Line 2 has '2,5'.*--decimal ,"),
        ("id;Größe;list price;town\n1;2,125;3;Cork\n", "Line 2.*decimals or thousands"),
        (HEADER + '1,2,3,"Cork\n', "Line 2 has a stray or unclosed quotation"),
        (HEADER + "1,2,3,Cork\nid,town,Größe,list price\n", "Line 3 starts a table"),
        (HEADER + "1,2,3,Cork\n" * 3 + "1,2,3\n" * 2, "Line 5 has 3 cells"),
        (HEADER, "no rows"),
        ("\n", "empty"),
    ],
)
def test_a_fault_is_named_and_leaves_the_old_output_whole(save_model, save, text, message):
    model, path, out = save_model(), save(text), save("old", "out.csv")
    with pytest.raises(Refusal, match=message):
        score(model, path, out)
    assert out.read_text() == "old" and set(out.parent.iterdir()) == {model, path, out}


def test_the_options_settle_those_faults(save_model, save):
    path = save("label;Größe;list price;town\n1;2,125;lots;Cork\n")
    output, summary = score_file(save_model(), path, decimal=",", lenient=True, prefix="new_")
    new = pd.DataFrame({"Größe": [2.125], "list price": np.nan, "town": "Cork"})
    assert output.new_p_yes.to_numpy() == get_expected_proba(new)
    assert "'list price': 1 cell (line 2) read as missing, such as 'lots'" in summary


def test_the_order_of_dates_is_not_guessed_again(save_model, save):
    days = [f"{n % 28 + 1}/{n % 3 + 1}/2024" for n in range(90)]
    model = save_model("naive_bayes", save(make_sales().assign(day=days)), numeric=["day"])
    with pytest.raises(Refusal, match="Line 2 has '1/13/2024'.*day-first"):
        score_file(model, save(make_sales(rows=2).assign(day="1/13/2024")))


def test_every_row_is_written_with_its_own_cells(save_model, save):
    rows = [
        ["id", "Größe", "list price", "town"],
        ["", "m", "$", ""],
        *[["007", " 3.50 ", "1,200", ' "Cork"\r\n']] * 12,
        ["", "", "", ""],
        ["A note"],
        ["8", "3", "1", "200", "Cork"],
        ["ID", "größe", "list_price", "town"],
        ["9", " NA", "", "Lyon"],
        ["Total", "45", "15,600", ""],
    ]
    with (path := save("")).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["Sales"], *rows])
    output, summary = score_file(save_model(), path)
    rows[-5], rows[-4] = ["A note", "", "", ""], ["8", "3", "1", "200,Cork"]
    assert [row[:4] for row in read_rows(path.with_name("scored.csv"))] == rows
    assert output.label.notna().tolist() == [0] + [1] * 12 + [0, 0, 0, 0, 1, 0]
    assert "Scored 13 of 19 rows" in summary and "as the header is): 1 row (line 30)" in summary


def test_a_file_with_no_header_is_read_by_place(save_model, save):
    old, new = (
        table[["sold", *table.columns[1:4]]] for table in (make_sales(), make_sales(1, rows=5))
    )
    model = save_model("naive_bayes", save(old.to_csv(header=False, index=False)), target="1")
    for table in new, new.drop(columns="sold"):
        output, _ = score_file(model, save(table.to_csv(header=False, index=False)))
        assert output.p_yes.to_numpy() == get_expected_proba(new)


def test_drift_is_told_by_column_and_a_new_class_is_not_counted(save_model, save):
    new = make_sales(1).assign(**{"list price": lambda new: new["list price"] + 4_000})
    new.loc[:9, "Größe"], new.loc[4, "town"], new.loc[5, "sold"] = np.nan, "Paris", "maybe"
    output, summary = score_file(save_model(), save(new))
    assert output.p_yes.to_numpy() == get_expected_proba(new)
    assert "'town': 1 row (line 6) with an unseen level, such as 'Paris'" in summary
    assert "'Größe': more gaps: 11.1% of rows are missing, against 0.0%" in summary
    beyond = (new["list price"] > make_sales()["list price"].max()).sum()
    assert f"'list price': {beyond} rows" in summary
    assert (
        "1 row (line 7) of a class that the model does not know" in summary and "89 rows" in summary
    )


def test_a_target_named_label_is_no_clash(save_model, save):
    path = save(make_sales().rename(columns={"sold": "label"}))
    output, summary = score_file(save_model("naive_bayes", path, "label"), path)
    assert output.label.equals(make_sales().sold) and "'predicted_label'" in summary


def test_text_does_not_become_a_formula(save_model, save, tmp_path):
    old = make_sales().rename(columns={"town": "@town"}).replace({"yes": "=1+1", "no": "-1"})
    model, book = save_model("naive_bayes", save(old)), openpyxl.Workbook()
    for row in (
        ["Größe", "list price", "@town", "note"],
        [9, 9_000, "Lyon", "=A1"],
        [-1, 1, "x", ""],
    ):
        book.active.append(row)
    book.active["D2"].data_type = "s"
    book.save(tmp_path / "new.xlsx")
    score(model, tmp_path / "new.xlsx", out := tmp_path / "out.csv", explain=True)
    _, first, second = rows = read_rows(out)
    assert not [cell for row in rows for cell in row if cell.startswith(("=", "@"))]
    assert first[3:5] == ["'=A1", "'=1+1"] and "'@town = Lyon" in first
    assert (second[0], second[4]) == ("-1", "-1")


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_neither_the_input_nor_the_model_is_overwritten(save_model, save, link, capsys):
    model, path = save_model(), save(make_sales())
    before = model.read_bytes(), path.read_bytes()
    for number, protected_path in enumerate([model, path]):
        getattr(out := path.with_name(f"{number}.csv"), link)(protected_path)
        assert command.main(["score", str(model), str(path), "--out", str(out)]) == 1
    getattr(out := path.with_name("link.json"), link)(path)
    assert command.main(["audit", str(path), "--target", "sold", "--save", str(out)]) == 1
    assert capsys.readouterr().err.count("is never overwritten") == 3
    assert (model.read_bytes(), path.read_bytes()) == before


def test_a_model_saved_from_python_scores_a_file_too(save, tmp_path):
    old = make_sales().assign(
        day=pd.date_range("2024-01-01", periods=90), big=lambda old: old.id > 40
    )
    X, y = old.drop(columns=["id", "sold"]), old.sold == "yes"
    nbcode.save(model := AODE().fit(X, y), path := tmp_path / "m.json")
    output, summary = score_file(path, save(old), target="sold")
    assert output.p_True.to_numpy() == pytest.approx(model.predict_proba(X)[:, 1])
    assert f"90 rows {model.score(X, y):.3f}" in summary
    with pytest.raises(Refusal, match="--explain needs"):
        score_file(path, save(old), explain=True)


def test_damaged_rules_are_refused(save_model, save):
    record = json.loads((model := save_model()).read_text(encoding="utf-8"))
    record["reading"]["columns"][0]["decimal"] = ";"
    model.write_text(json.dumps(record), encoding="utf-8")
    with pytest.raises(Refusal, match=r"m.json is damaged: .*reading.columns\[0\].decimal"):
        score_file(model, save(make_sales()))


def test_memory_does_not_grow_with_the_rows(save_model, save, monkeypatch):
    monkeypatch.setattr("nbcode.audit.scoring.BATCH_CELLS", 10_000)
    model, peaks = save_model(), []
    for rows in 1_500, 4_500:
        path = save(make_sales(rows=rows).drop(columns="sold"))
        tracemalloc.start()
        score(model, path, path.with_name("out.csv"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def assert_scores_match_the_fit(audited, directory):
    """Score the audited file, and compare each row with the fitted model's probabilities."""
    save_audit(audited, model := directory / "m.json")
    score(model, audited.reading.path, out := directory / "out.csv")
    output = pd.read_csv(out, usecols=["p_no", "p_yes"])
    output.index += 2  # the line of each row
    expected = audited.fitted.predict_proba(audited.reading.X)
    np.testing.assert_allclose(output.loc[audited.reading.X.index], expected, rtol=1e-13)
    return output


CELL_FORMATS = [
    lambda n: f"{n / 7:.3f}",
    lambda n: f"{n / 7:.2f}".replace(".", ","),
    lambda n: f"${n * 370:,}",
    lambda n: f"{n - 20}%",
    lambda n: f"({n}.50)" if n % 3 else "-",
    lambda n: f"{n}-" if n % 3 else str(n),
    lambda n: str(n - 20),
    lambda n: f"{n % 5:03}",
    lambda n: ["TRUE", "FALSE", "1", "0", "1"][n % 5],
    lambda n: ["EU", "NA", "APAC", "Cork", " cork."][n % 5],
    lambda n: f"{n % 24}:{n:02}",
    lambda n: f"{n % 28 + 1}/{n % 3 + 1}/2024",
]
ODD_CELLS = ["", "NA", "n/a", "-", "pending", "12-", "TRUE", "1,5", "3 m", "-999", "0", " 7 ", "$5"]


@st.composite
def draw_messy_file(draw):
    """Return the text of a file with mixed formats and odd cells, and options that read it."""
    rng = np.random.default_rng(draw(st.integers(0, 1_000)))
    table, options = pd.DataFrame({"sold": ["no", "yes"] * 20}), {"numeric": [], "categorical": []}
    for name in "abc":
        values = rng.integers(30, size=40) + 10 * (table.sold == "yes")
        table[name] = values.map(draw(st.sampled_from(CELL_FORMATS)))
        option = draw(st.sampled_from(["numeric", "numeric", "categorical", None]))
        for cell in draw(
            st.lists(st.sampled_from(ODD_CELLS if option else ODD_CELLS[:4]), max_size=3)
        ):
            table.loc[rng.integers(1, 40), name] = cell
        options.get(option, []).append(name)
    options["missing"] = draw(st.sampled_from([[], ["-999"], ["-", "pending"]]))
    return table.to_csv(index=False, sep=draw(st.sampled_from(",;\t"))), options


def test_an_audited_file_gets_the_probabilities_of_the_fitted_model(result, tmp_path):
    choice = result.choice._replace(model="naive_bayes")

    @settings(derandomize=True, deadline=None, max_examples=50)
    @given(draw_messy_file())
    def check_file(file):
        text, options = file
        (path := tmp_path / "messy.csv").write_text(text, encoding="utf-8")
        try:
            # Only reading and the final fit are repeated, since the comparison of models is slow.
            reading = read_file(path, Options("sold", **options))
        except Refusal:
            reject()
        audited = dataclasses.replace(result, reading=reading, choice=choice)
        assert_scores_match_the_fit(audited, tmp_path)

    check_file()


def test_score_and_the_audit_leave_out_and_misread_the_same_cells(save, tmp_path):
    rows = make_sales().assign(level=lambda table: table.id % 30 - 9.5)
    sums = rows.sum(numeric_only=True).to_frame().T
    units = pd.DataFrame({"Größe": ["metres"], "sold": ["outcome"]})
    rows = rows.astype(object)
    rows.loc[2, "Größe"], rows.loc[5, "level"], rows.loc[6, "level"] = None, "12-", "TRUE"
    sums["level"], sums["Größe"] = None, rows["Größe"].sum()
    table = pd.concat([units, rows, sums])[list(rows)]
    audited = audit(save(table), "sold", numeric="level")
    assert audited.reading.X.level.isna().sum() == 2
    audited = dataclasses.replace(audited, choice=audited.choice._replace(model="naive_bayes"))
    output = assert_scores_match_the_fit(audited, tmp_path)
    assert output.dropna().index.tolist() == audited.reading.X.index.tolist() == list(range(3, 93))


def test_a_category_that_looks_missing_is_matched_as_in_python(save, tmp_path):
    X, y = pd.DataFrame({"x": ["N/A", "N/A", "N/A", "red", "red", "blue"]}), [1, 1, 1, 0, 0, 1]
    nbcode.save(model := nbcode.NaiveBayes().fit(X, y), path := tmp_path / "m.json")
    new = pd.DataFrame({"x": ["n/a", "N/A", "RED"]})
    assert score_file(path, save(new))[0].p_1.tolist() == pytest.approx(
        model.predict_proba(new)[:, 1]
    )


def test_a_date_beyond_the_nanosecond_range_is_scored(save, tmp_path):
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=40)})
    nbcode.save(model := nbcode.NaiveBayes().fit(X, X.index >= 20), path := tmp_path / "m.json")
    new = pd.DataFrame({"day": pd.to_datetime(["9999-12-31", "2024-01-05"])})
    output, _ = score_file(path, save(new))
    assert output.p_True.tolist() == pytest.approx(model.predict_proba(new)[:, 1])


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"name": "other"}, "reading.columns are"),
        ({"kind": "levels"}, r"columns\[0\].kind"),
        ({"gaps": 90}, r"columns\[0\].gaps"),
        ({"range": [2, 1]}, r"columns\[0\].range"),
    ],
)
def test_rules_that_contradict_the_model_are_refused(save_model, save, change, field):
    record = json.loads((model := save_model()).read_text(encoding="utf-8"))
    record["reading"]["columns"][0] |= change
    model.write_text(json.dumps(record), encoding="utf-8")
    with pytest.raises(Refusal, match=f"m.json is damaged: .*{field}"):
        score_file(model, save(make_sales()))


def test_a_blank_line_is_no_row_in_a_file_of_one_column(save, tmp_path):
    X = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5]})
    nbcode.save(nbcode.NaiveBayes().fit(X, [0, 0, 1, 1]), path := tmp_path / "m.json")
    output, _ = score_file(path, save('x\n0.5\n\n""\n3.5\n'))
    assert output.p_1.round(1).tolist() == [0, 0.5, 1]

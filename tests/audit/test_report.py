"""The content of the report: its summary, the recommended model and the diagnostics."""

import dataclasses
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.special import expit

from nbcode import NaiveBayes
from nbcode.audit import as_html, as_text, audit
from nbcode.audit.report import plot_dependence
from nbcode.compare import Interval

MODEL_SECTION = "The recommended model"
MODEL_TITLES = {
    "base_rate": "base rate",
    "naive_bayes": "naive bayes",
    "recalibrated": "recalibrated naive bayes",
    "binned": "binned naive bayes",
    "pruned": "pruned naive bayes",
    "logistic": "logistic regression",
    "weighted": "weighted naive bayes",
}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    rng = np.random.default_rng(0)
    y = rng.random(200) < 0.35
    size, age = rng.normal([2 * y, 40 + 2 * y], [[1], [5]]).round(2)
    table = pd.DataFrame({"size": size, "age": age, "size again": size})
    table["near age"] = (age + rng.normal(size=200)).round(2)
    table["<b>town</b>"] = np.array(["Cork", "<i>Bath", None])[(y + rng.poisson(0.6, 200)) % 3]
    path = tmp_path_factory.mktemp("report") / "sales.csv"
    table.assign(sold=np.where(y, "yes", "no")).to_csv(path, index=False)
    return audit(path, "sold")


def replace_choice(result, model, best=None, sure=True):
    gap = Interval(0.01, -0.02, 0.04) if best else None
    choice = result.choice._replace(model=model, best=best or model, gap=gap, sure=sure)
    return dataclasses.replace(result, choice=choice)


def replace_table(result, X, y, model):
    reading = dataclasses.replace(result.reading, X=X, y=pd.Series(y, X.index))
    return dataclasses.replace(replace_choice(result, model), reading=reading, sample_size=len(X))


def render_unwrapped(result, section=None):
    return " ".join(as_text(result, section).split())


def parse_tables(result, section):
    """Return the body of each text table in `section`, as rows of cells."""
    tables = []
    for block in as_text(result, section, width=10_000).split("\n\n"):
        _, *lines = block.splitlines()
        if lines and re.fullmatch("[- ]+", lines[0]):
            spans = [slice(*match.span()) for match in re.finditer("-+", lines[0])]
            tables.append([[line[span].strip() for span in spans] for line in lines[1:]])
    return tables


def parse_scorecard(result):
    """Return the intercept, and the (condition, support, points) lines by term title."""
    (*_, intercept), *rows = parse_tables(result, MODEL_SECTION)[0]
    terms = {}
    for text, support, points in rows:
        if not points:
            terms[text] = lines = []
        else:
            lines.append((text.removeprefix("· "), parse_number(support), parse_number(points)))
    return parse_number(intercept), terms


def parse_knots(lines, operator):
    """Return the (value, points) of the `lines` whose condition starts with `operator`."""
    return [
        (float(condition.split()[-1]), points)
        for condition, _, points in lines
        if condition.startswith(operator)
    ]


def parse_number(text):
    return float(text.replace("−", "-").replace(",", ""))


@pytest.mark.parametrize(("model", "title"), MODEL_TITLES.items())
def test_summary_has_recommendation_reason_scores_and_next_step(result, model, title):
    best = None if model == "weighted" else "weighted"
    summary = render_unwrapped(replace_choice(result, model, best, sure=False), "In short")
    recommendation, reason, comparison, next_step = re.split("Why:|How it compares:|Next:", summary)
    assert title in recommendation.lower() and "too little data" in recommendation
    if model not in ("base_rate", "weighted"):
        assert f"{title} is simpler" in reason.lower()
        assert "weighted naive Bayes has the lowest" in reason
    assert f"{result.scores.accuracy[model]:.1%} of rows" in comparison
    assert f"log loss is {result.scores.log_loss[model]:.3f}" in comparison
    assert ("nbcode score" in next_step) == (model != "base_rate")


def test_equal_verdicts_are_printed_once(result):
    verdicts = {
        task: verdict._replace(verdict="Too little data to tell")
        for task, verdict in result.verdicts.items()
    }
    uncertain = replace_choice(result, "base_rate", sure=False)
    text = render_unwrapped(dataclasses.replace(uncertain, verdicts=verdicts))
    assert text.count("Too little data to tell") == 1
    assert max(Counter(re.split(r"[.:] ", text)).values()) == 1


def test_exact_duplicates_are_distinguished_from_correlated_features(result):
    summary = render_unwrapped(result, "In short")
    assert "Exact copies: 'size' and 'size again'." in summary and "--drop 'size again'" in summary
    groups = {row[0][3:] for row in parse_tables(result, "Diagnosis")[0]}
    assert groups == {"size = size again", "age and near age"}


def test_heat_map_outlines_match_the_table_of_groups(result, save):
    rng = np.random.default_rng(0)
    # Twelve interleaved groups of three, which is more features than the heat map shows.
    X = pd.DataFrame(np.tile(rng.normal(size=(150, 12)), 3) + rng.normal(0, 0.1, (150, 36)))
    wide_result = audit(save(X.add_prefix("x").assign(y=np.arange(150) % 2)), "y")
    for audited in result, wide_result:
        axes, rows = plot_dependence(audited).axes[0], parse_tables(audited, "Diagnosis")[0]
        names = [label.get_text() for label in axes.get_yticklabels()]
        cells = axes.collections[0].get_array().reshape(len(names), -1)
        letters = [label.get_text() for label in axes.child_axes[0].get_yticklabels()]
        for outline, letter, (text, strength, *_) in zip(axes.patches, letters, rows, strict=True):
            span = slice(outline.get_x(), outline.get_x() + outline.get_width())
            members = re.split(", | and | = ", text.removeprefix(f"{letter}: "))
            assert set(names[span]) <= set(members) and len(names[span]) > 1
            if len(members) == 2:
                assert f"{cells[span, span][0, 1]:.2f}" == strength
    assert (len(names), len(rows)) == (20, 10)


@pytest.mark.parametrize("model", list(MODEL_TITLES)[1:])
def test_explained_row_sums_to_the_predicted_log_odds(result, model):
    result = replace_choice(result, model)
    *steps, total = (parse_number(points) for _, points in parse_tables(result, MODEL_SECTION)[1])
    text = render_unwrapped(result, MODEL_SECTION)
    line_number = int(re.search(r"Line (\d+)", text)[1])
    expected = result.fitted.predict_proba(result.reading.X.loc[[line_number]])[0, 1]
    assert result.reading.y[line_number] == "yes" and f"{expected:.1%} to 'yes'" in text
    assert sum(steps) == pytest.approx(total, abs=0.04)
    assert expit(total) == pytest.approx(expected, abs=0.002)


def test_printed_scorecard_equals_the_model_scorecard(result):
    result = replace_choice(result, "binned")
    intercept, terms = parse_scorecard(result)
    _, supports, points = zip(*(line for lines in terms.values() for line in lines), strict=True)
    expected = result.fitted.scorecard().query("support > 0")
    assert [intercept, *points] == pytest.approx(expected.points.tolist(), abs=0.005)
    assert list(supports) == expected.support[1:].tolist()


def test_printed_logistic_scorecard_reproduces_the_decision_function(result):
    result, row = replace_choice(result, "logistic"), result.reading.X.iloc[:1]
    total, terms = parse_scorecard(result)
    for name, lines in terms.items():
        value = row[name].iloc[0]
        if knots := parse_knots(lines, "line at"):
            (x0, y0), (x1, y1) = knots
            total += y0 + (y1 - y0) * (value - x0) / (x1 - x0)
        else:
            points = {condition: points for condition, _, points in lines}
            total += points["(missing)" if pd.isna(value) else value]
    assert total == pytest.approx(result.fitted.decision_function(row)[0], abs=0.04)


def test_long_numeric_term_reproduces_the_decision_function(result):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 20, 20_000)})
    y = np.where(rng.logistic(size=20_000) < 2 * np.sin(X.x), "yes", "no")
    result = replace_table(result, X, y, "naive_bayes")
    intercept, terms = parse_scorecard(result)
    knots = parse_knots(terms["x"], "at")
    assert len(knots) > 12
    expected = result.fitted.decision_function(X)
    assert intercept + np.interp(X.x, *zip(*knots, strict=True)) == pytest.approx(
        expected, abs=0.02
    )


def test_truncated_pair_is_marked_as_incomplete(result):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(4, size=(2_000, 2)), columns=["a", "b"])
    y = np.where(rng.logistic(size=2_000) < 4 * ((X.a + X.b) % 2) - 2, "yes", "no")
    X = X.astype(str).astype("category")
    text = render_unwrapped(replace_table(result, X, y, "weighted"), MODEL_SECTION)
    assert re.search(r"[ab] × [ab] \(12 of \d+ lines\)", text)
    assert "A pair that shows only some of its lines cannot be read in this way" in text


def test_base_rate_section_shows_only_the_class_frequencies(result):
    [frequencies] = parse_tables(replace_choice(result, "base_rate"), MODEL_SECTION)
    assert frequencies[1] == ["yes", f"{(result.reading.y == 'yes').mean():.1%}"]


def test_scorecard_of_many_features_and_classes_is_truncated(result):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(40, size=(300, 60))).astype("category").add_prefix("x")
    result = replace_table(result, X, [f"class {n % 9}" for n in range(300)], "naive_bayes")
    scorecard, explanation = parse_tables(result, MODEL_SECTION)
    assert (len(scorecard), len(scorecard[0]), len(explanation)) == (1 + 6 * 13, 4, 11)
    assert "(12 of 40 lines)" in scorecard[1][0]
    assert "not shown: 54 columns" in render_unwrapped(result, MODEL_SECTION)


def test_report_reuses_the_final_fit_and_the_summary_needs_none(result, monkeypatch):
    fit_sizes, fit = [], NaiveBayes.fit

    def record_fit(model, X, y):
        fit_sizes.append(len(X))
        return fit(model, X, y)

    monkeypatch.setattr(NaiveBayes, "fit", record_fit)
    result = dataclasses.replace(replace_choice(result, "naive_bayes"), sample_size=100)
    assert "--out writes also has its scorecard" in render_unwrapped(result) and fit_sizes == []
    assert "a random 100 of the 200 rows to save time" in render_unwrapped(result, MODEL_SECTION)
    assert result.fitted.tally_.rows.sum() == 200
    assert "all 200 rows" in render_unwrapped(result, MODEL_SECTION)
    assert fit_sizes == [100, 200]


def test_names_in_the_scorecard_are_escaped_once(result):
    page = BeautifulSoup(as_html(replace_choice(result, "binned")), "html.parser")
    scorecard_text = page.table.get_text()
    assert not page.select("table b, table i")
    assert "<b>town</b>" in scorecard_text and "<i>Bath" in scorecard_text
    assert "&" not in page.main.get_text()

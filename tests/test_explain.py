"""The plots of a prediction and of a feature show the model's own numbers."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.naive_bayes import MultinomialNB

from nbcode import Jury, NaiveBayes, WeightedNaiveBayes, plot_column, plot_evidence
from nbcode.compare import tuned_logistic
from nbcode.repairs import Pruned, Recalibrated
from nbcode.structure import AODE, TAN, BinnedNaiveBayes

MODELS = [NaiveBayes, WeightedNaiveBayes, BinnedNaiveBayes, TAN, Jury, Pruned, tuned_logistic]
parametrize_models = pytest.mark.parametrize(
    "make_model", [*MODELS, lambda: Recalibrated(NaiveBayes())]
)


def make_axes():
    return Figure(figsize=(7, 4.5), layout="constrained").subplots()


def generate_table(class_count=2, row_count=200):
    random = np.random.default_rng(0)
    y = random.integers(class_count, size=row_count)
    X = pd.DataFrame(random.normal(np.outer(y, [2, 0, 1])), columns=["size", "noise", "$x^$"])
    X["size"] += 40 * (X["size"] > 2)
    X.loc[::10, "$x^$"] = np.nan
    plans = np.array(["$5^ to $10", "free", "gold"])[(y + random.poisson(0.5, row_count)) % 3]
    return X.assign(plan=plans), np.array(["$a^$", "_b", "c", "d", "e"])[y]


def get_row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@parametrize_models
@pytest.mark.parametrize("class_count", [2, 5])
def test_the_bars_lead_from_the_prior_to_the_decision(make_model, class_count):
    X, y = generate_table(class_count)
    model = make_model().fit(X, y)
    assert plot_evidence(model, X.iloc[1], ax := make_axes()) is ax
    log_proba = model.predict_log_proba(X[1:2])[0]
    second, first = (0, 1) if class_count == 2 else log_proba.argsort()[-2:]
    widths = np.array([bar.get_width() for bar in ax.patches])
    assert (np.diff(abs(widths)) <= 0).all()
    end = ax.patches[0].get_x() + widths.sum()
    assert end == pytest.approx(log_proba[first] - log_proba[second])
    assert f"plan = {X.plan[1]}" in get_row_labels(ax)


@pytest.mark.parametrize(
    "make_model", [NaiveBayes, WeightedNaiveBayes, BinnedNaiveBayes, Jury, tuned_logistic]
)
def test_a_features_line_is_its_evidence(make_model):
    X, y = generate_table()
    model = make_model().fit(X, y)
    assert plot_column(model, "size", ax := make_axes()) is ax
    x, height = ax.lines[-1].get_data()
    # Just inside each vertex, since a step has two heights at one x.
    has_width = np.diff(x) > 0
    inside, expected = (
        0.999 * values[:-1][has_width] + 0.001 * values[1:][has_width] for values in (x, height)
    )
    rows = X.iloc[[0] * len(inside)].assign(size=inside)
    assert_allclose(model.evidence(rows)["size"], expected, atol=0.01)
    bars = ax.figure.axes[1].collections[0].get_segments()
    assert sum(bar[1, 1] for bar in bars) == pytest.approx(len(X))


@pytest.mark.parametrize("make_model", [NaiveBayes, BinnedNaiveBayes, TAN, tuned_logistic])
@pytest.mark.parametrize("origin", [pd.Timestamp("1970-01-01"), pd.Timedelta(0)])
def test_times_and_durations_are_drawn_in_days(make_model, origin):
    X, y = generate_table()
    days = X[["noise", "plan"]].assign(noise=(X.noise + (y == "_b")).round(1) * 10)
    times = days.assign(noise=origin + pd.to_timedelta(days.noise, unit="D"))
    expected, actual = (
        plot_column(make_model().fit(table, y), "noise", make_axes()).lines[-1].get_xydata()
        for table in (days, times)
    )
    assert_allclose(actual, expected, atol=1e-6)


def test_the_missing_marker_is_drawn_only_if_values_were_missing():
    X, y = generate_table(row_count=400)
    X = X.assign(
        **{f"skewed {power}": np.exp(X.noise * power + (y == "_b")) for power in range(1, 9)}
    )
    model = NaiveBayes().fit(X, y)
    names = X.columns.drop(["plan", "noise"])
    assert [name for name in names if plot_column(model, name, make_axes()).child_axes] == ["$x^$"]


def test_categories_are_drawn_in_order_with_their_row_counts():
    X = pd.DataFrame({"plan": ["a"] * 4 + ["b"] * 6})
    ax = plot_column(NaiveBayes().fit(X, [1, 0, 0, 0, 1, 1, 1, 1, 0, 0]), "plan", make_axes())
    assert get_row_labels(ax) == ["b", "a", "(missing)", "(unseen)"]
    assert_allclose(np.exp([bar.get_width() for bar in ax.patches]), [5 / 3, 2 / 4, 1, 1])
    assert get_row_labels(ax.child_axes[0])[:2] == ["6 rows", "4 rows"]


def test_a_wide_row_has_elided_names_and_one_bar_for_the_other_terms():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(60, 200))).add_prefix("a very long name in $ and $ " * 3)
    model = NaiveBayes().fit(X, np.arange(60) % 3 == 0)
    ax = plot_evidence(model, X[:1], make_axes())
    assert len(set(get_row_labels(ax))) == 13
    assert get_row_labels(ax)[-2] == "190 others"
    assert ax.patches[0].get_x() == pytest.approx(logit(1 / 3))
    ax.figure.draw_without_rendering()
    assert ax.get_position().width > 0.3


def test_dollar_signs_are_not_parsed_as_mathtext():
    X, y = generate_table(5)
    model, subplots = TAN().fit(X, y), Figure().subplots(3)
    plot_evidence(model, X.iloc[0], subplots[0], label="$a^$", against="_b")
    plot_column(model, "$x^$", subplots[1])
    plot_column(model, "plan", subplots[2])
    subplots[0].figure.draw_without_rendering()  # which fails on invalid mathtext
    assert [text.get_text() for text in subplots[2].get_legend().get_texts()] == sorted(set(y))


def test_a_row_may_come_in_any_form_and_its_values_are_named():
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 25, "b": ["x", "y"] * 50, "c": np.arange(100)})
    model = WeightedNaiveBayes().fit(X, (X.a == 1) != (X.b == "x"))
    for row in [1, "x", None], {"c": None, "b": "x", "a": 1}:
        labels = get_row_labels(plot_evidence(model, row, make_axes()))
        assert labels[1] == "a = 1\nand b = x"
        assert "c is missing" in labels
    assert "b = z (unseen)" in get_row_labels(plot_evidence(model, [1, "z", 3], make_axes()))


def test_invalid_arguments_raise():
    X, y = generate_table()
    model = NaiveBayes().fit(X, y)
    for draw, message in (
        (lambda: plot_evidence(model, X), "One row is explained at a time; got 200"),
        (lambda: plot_evidence(model, X[:1], label="z"), "label must be one of"),
        (lambda: plot_evidence(NaiveBayes().fit(X, [0] * 200), X[:1]), "only one class"),
        (lambda: plot_evidence(AODE(), X[:1]), "AODE has no evidence"),
        (lambda: plot_evidence(MultinomialNB(), [1, 2]), "no `evidence`.*see chapter 8"),
        (lambda: plot_column(model, "age"), "no column 'age'"),
        (lambda: plot_column(NaiveBayes(), 0), "not fitted"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            draw()


def test_importing_nbcode_does_not_load_matplotlib():
    script = "import nbcode, sys; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0

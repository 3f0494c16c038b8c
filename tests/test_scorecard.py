"""The scorecard is the model: rows are scored here from the table and its docstring alone."""

from decimal import Decimal
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression

from nbcode import Jury, NaiveBayes, WeightedNaiveBayes
from nbcode.compare import tuned_logistic
from nbcode.repairs import Pruned, Recalibrated
from nbcode.structure import AODE, TAN, BinnedNaiveBayes

MODELS = {
    "naive": NaiveBayes(),
    "textbook": NaiveBayes(textbook=True),
    "weighted": WeightedNaiveBayes(),
    "binned": BinnedNaiveBayes(),
    "TAN": TAN(),
    "jury": Jury(),
    "pruned": Pruned(),
    "recalibrated": Recalibrated(NaiveBayes(textbook=True)),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def compute_line_weights(x, cases):
    """How much of each case, a (when, value), a value gets."""

    def select_lines(*whens):
        return [case for case in cases if case[0] in whens]

    fallback = dict.fromkeys(select_lines("unseen", "any"), 1)
    x = None if pd.isna(x) else x
    for when, value in cases:
        listed = (when == "is" and x == value) or (when == "one of" and x in value)
        if listed or (when == "missing" and x is None):
            return {(when, value): 1}
    if x is None:
        return fallback
    for when, value in select_lines("below", "up to", "above"):
        if {"below": x < value, "up to": x <= value, "above": x > value}[when]:
            return {(when, value): 1}
    if curve := select_lines("curve at", "line at"):
        return {
            own: np.prod([float((x - v) / (own[1] - v)) for _, v in curve if v != own[1]])
            for own in curve
        }
    if line := select_lines("at or below", "at", "jumps at", "at or above"):
        before = [case for case in line if case[1] < x]
        if len(before) in (0, len(line)):
            return {line[-1 if before else 0]: 1}
        low, high = before[-1], line[len(before)]
        along = 0 if high[0] == "jumps at" else float((x - low[1]) / (high[1] - low[1]))
        return {low: 1 - along, high: along}
    return fallback


def apply_scorecard(card, X):
    """Each row's total, for each column of points."""
    if "and_column" not in card:
        card = card.assign(and_column="", and_when="", and_value="")
    terms, total = {}, np.zeros((len(X), card.filter(like="points").shape[1]))
    for line, points in zip(card.itertuples(), card.filter(like="points").values, strict=True):
        cell = (line.when, line.value), (line.and_when, line.and_value)
        terms.setdefault((line.column, line.and_column), {})[cell] = points
    for (column, partner), cells in terms.items():
        if column == "(start)":
            total += sum(cells.values())
        elif column == "(total)":
            for ((_, reach), _), centre in cells.items():
                own = total - centre
                best = own.max(axis=1, keepdims=True) if own.shape[1] > 1 else 0
                gap = np.maximum(abs(own - best), reach)
                bent = np.sign(own - best) * np.minimum(abs(own - best), reach * (2 - reach / gap))
                total = np.where((gap > reach).any(axis=1, keepdims=True), centre + bent, total)
        else:
            firsts, seconds = (list(dict.fromkeys(half)) for half in zip(*cells, strict=True))
            others = X[partner].tolist() if partner != "" else [None] * len(X)
            for row, (x, other) in enumerate(zip(X[column].tolist(), others, strict=True)):
                second = compute_line_weights(other, seconds) if partner != "" else {seconds[0]: 1}
                for (a, p), (b, q) in product(
                    compute_line_weights(x, firsts).items(), second.items()
                ):
                    total[row] += p * q * cells[a, b]
    return total


def make_customers(classes=2, rows=600):
    random = np.random.default_rng(classes)
    y = random.integers(classes, size=rows)
    shop = (random.zipf(1.3, rows) + y) % 40
    side = random.random(rows) < 0.5
    X = pd.DataFrame(
        {
            "size": random.normal(y, 1 + y / 3),
            "amount": (random.random(rows) < 0.3 + 0.2 * y) * random.lognormal(3, 1, rows),
            "gappy": np.where(random.random(rows) < 0.1 + 0.1 * y, np.nan, random.normal(y / 2)),
            "colour": np.array(["red", "green", "blue", None])[(y + random.poisson(1, rows)) % 4],
            "member": (random.random(rows) < 0.3 + 0.2 * y) * 1.0,
            "shop": [f"shop {each}" if each != 39 else None for each in shop],
            "side": side * (50 + random.normal(size=rows)),
            "twist": np.where(side, 1, -1) * (y - (classes - 1) / 2) + random.normal(0, 0.3, rows),
            "by shop": (shop % 2 + y) % 2 + random.normal(0, 0.2, rows),
            "noise": random.normal(size=rows),
            "constant": 3.0,
            "or missing": np.where(random.random(rows) < 0.3 + 0.2 * y, 7, np.nan),
            "empty": np.nan,
        }
    )
    return X, np.array(["a", "b", "c"])[y]


def make_unusual_rows(X):
    """Some training rows, and others with values between, beyond, missing and unseen."""
    random = np.random.default_rng(0)
    odd = X[:60].copy()
    for name, column in X.items():
        numbers = column.dtype == float and name != "empty"
        new = random.normal(column.mean(), 5 * column.std(), 60) if numbers else "new"
        if name != "empty":
            odd[name] = odd[name].mask(random.random(60) < 0.4, new).mask(random.random(60) < 0.2)
    return pd.concat([X[60:100], odd, X[:2].assign(size=[-90, 90], noise=[90, -90], member=2.0)])


def assert_same_scores(model, X, card=None, atol=1e-7):
    actual = apply_scorecard(model.scorecard() if card is None else card, X)
    expected = model.decision_function(X).reshape(len(X), -1)
    assert_allclose(actual, expected, atol=atol)


@each_model
class TestEveryModel:
    @pytest.mark.parametrize("classes", [2, 3])
    def test_the_table_alone_gives_the_scores(self, model, classes):
        X, y = make_customers(classes)
        model = clone(model).fit(X, y)
        card = model.scorecard()
        assert_same_scores(model, make_unusual_rows(X), card)
        terms = [name for name in ("column", "and_column") if name in card]
        assert set(card[card.column != "(total)"].groupby(terms).support.sum()) == {len(X)}
        assert set(card.column) >= set(X.columns)

    def test_a_lenders_scale(self, model):
        X, y = make_customers(rows=150)
        model = clone(model).set_params(priors=[0.9, 0.1]).fit(X, y)
        card = model.scorecard(base_score=600, base_odds=50, points_to_double=20, favouring="a")
        log_odds = -model.decision_function(new := make_unusual_rows(X)[-20:])
        assert_allclose(
            apply_scorecard(card, new)[:, 0], 600 + 20 * (log_odds - np.log(50)) / np.log(2)
        )

    def test_values_are_in_the_columns_own_units(self, model):
        days = np.arange(80) * 7 % 80
        X = pd.DataFrame(
            {
                "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
                "wait": pd.to_timedelta(days**2, "min"),
                "serial": 2**60 + days,
            }
        )
        for name, kind in zip(X, (pd.Timestamp, pd.Timedelta, Decimal), strict=True):
            fitted = clone(model).fit(X[[name]], days + np.arange(80) % 30 > 55)
            assert isinstance(fitted.scorecard().value[1], kind)
            assert_same_scores(fitted, X[[name]][:10], atol=1e-6)

    def test_support_counts_rows_by_their_weight(self, model):
        X = pd.DataFrame({"colour": ["red"] * 30 + ["blue"] * 20 + [None] * 10})
        y, weights = [0] * 28 + [1] * 32, np.resize([1, 2], 60)
        card = clone(model).fit(X, y, sample_weight=weights).scorecard()
        assert card[["when", "value", "support"]][:5].values.tolist() == [
            ["any", "", 90],
            ["is", "blue", 30],
            ["is", "red", 45],
            ["missing", "", 15],
            ["unseen", "", 0],
        ]

    def test_a_class_of_no_weight_and_a_single_class(self, model):
        X, y = make_customers(3, rows=100)
        card = clone(model).fit(X, y, sample_weight=y != "b").scorecard()
        assert card.points_b[0] == -np.inf
        assert not card.points_b[card.column.isin(X.columns)].any()
        alone = clone(model).fit(X, ["a"] * 100)
        assert alone.scorecard().columns[-1] == "points_a"
        assert not alone.feature_importances_.any()

    def test_importance_is_the_spread_of_a_columns_evidence(self, model):
        random = np.random.default_rng(0)
        y = random.integers(2, size=600)
        X = pd.DataFrame(random.normal(np.outer(y, [0, 2, 0, 1]))).add_prefix("x")
        fitted = clone(model).fit(X, y)
        assert_allclose(fitted.feature_importances_, fitted.evidence(X).std()[:4], 0.1, 0.02)
        assert fitted.scorecard().column.unique()[1:3].tolist() == ["x1", "x3"]
        for selector in SelectFromModel(model, threshold=0.8), RFE(model, n_features_to_select=2):
            assert selector.fit(X, y).get_feature_names_out().tolist() == ["x1", "x3"]

    def test_before_fitting(self, model):
        assert not hasattr(clone(model), "feature_importances_")
        with pytest.raises(NotFittedError):
            clone(model).scorecard()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("max_categories", [None, 5])
def test_logistic_regression_is_explained_from_the_average_row(classes, max_categories):
    X, y = make_customers(classes, rows=200)
    model = tuned_logistic().set_params(
        logisticregressioncv__alphas=[1.0],
        logisticregressioncv__cv=2,
        columntransformer__remainder__max_categories=max_categories,
    )
    model, new = model.fit(X, y), make_unusual_rows(X)
    expected = model[-1].decision_function(model[:-1].transform(new))  # scikit-learn's own route
    assert_allclose(model.decision_function(new), expected, atol=1e-9)
    assert_same_scores(model, new)
    assert_allclose(model.evidence(X).mean(), 0, atol=1e-9)
    if classes == 2:
        assert model.prior_score_ == pytest.approx(model.decision_function(X).mean())
        assert_allclose(model.feature_importances_, model.evidence(X).std(ddof=0), atol=1e-9)


def test_a_changed_step_of_logistic_regression_is_refused_and_not_ignored():
    model = tuned_logistic().set_params(
        columntransformer__numbers__simpleimputer__strategy="median"
    )
    with pytest.raises(ValueError, match=r"use Pipeline\(model.steps\)"):
        model.fit(*make_customers(rows=50))


def test_the_table_above_has_every_kind_of_line():
    X, y = make_customers()
    cards = [clone(model).fit(X, y).scorecard() for model in MODELS.values()]
    pairs = cards[2].query("and_column != ''")
    assert {"one of", "jumps at"} <= {*pairs.when, *pairs.and_when}
    assert len(set(pd.concat(cards).when)) == 14


def test_a_card_worked_by_hand():
    X = pd.DataFrame({"late": [1, 1, 1, 0, 1, 0, 0, 0, 0, 0]})
    card = NaiveBayes().fit(X, [1] * 4 + [0] * 6).scorecard()
    assert card.drop(columns="points").values.tolist() == [
        ["(start)", "any", "", 10],
        ["late", "at or below", 0, 6],
        ["late", "at or above", 1, 4],
        ["late", "missing", "", 0],
    ]
    assert_allclose(np.exp(card.points), [4 / 6, (2 / 6) / (6 / 8), (4 / 6) / (2 / 8), 1])


@pytest.mark.parametrize(
    "model",
    [TAN(bins=30), Recalibrated(Recalibrated(NaiveBayes())), Recalibrated(WeightedNaiveBayes())],
)
def test_rarer_shapes_of_model(model):
    X, y = make_customers(rows=200)
    assert_same_scores(model.fit(X, y), make_unusual_rows(X)[-30:])


def test_text_that_spells_numbers_has_a_curve():
    X = pd.DataFrame({"x": np.arange(40) + 0.5})
    model = NaiveBayes().fit(X.astype(str), X.x > 17)
    assert_same_scores(model, X)


def test_both_columns_of_a_pair_are_important():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(300, 4)))
    importance = WeightedNaiveBayes().fit(X, X[1] != X[3]).feature_importances_
    assert importance[[1, 3]].min() > 10 * importance[[0, 2]].max()


@pytest.mark.parametrize("model", [AODE(), Recalibrated(LogisticRegression())])
def test_a_model_that_is_no_sum_has_none(model):
    model.fit(np.arange(20)[:, None], np.arange(20) // 10)
    assert not hasattr(model, "scorecard")
    assert not hasattr(model, "feature_importances_")


@pytest.mark.parametrize(
    "bad", [{"base_odds": 0}, {"points_to_double": -20}, {"base_score": "600"}, {"favouring": "z"}]
)
def test_a_bad_scale_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must be"):
        NaiveBayes().fit(*make_customers(rows=50)).scorecard(**bad)

"""`ScorecardClassifier`: its bins, its selection, its points and its SQL."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from nbcode import ScorecardClassifier
from tests.test_scorecard import apply_scorecard

LENDER_SCALE = {"base_score": 600, "base_odds": 50, "points_to_double": 20}
REGION_EFFECTS = dict(zip("abcdefghijkl", [-1.5, 0, 1.5] * 4, strict=True))


def make_applicants(row_count=4000, seed=0):
    """Return features, labels that are True for a repaid loan, and the true probabilities."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10.5, 0.6, row_count),
            "arrears": rng.poisson(0.8, row_count),
            "age": rng.uniform(18, 80, row_count),
            "region": rng.choice(list(REGION_EFFECTS), row_count),
            "owner": rng.random(row_count) < 0.4,
            "noise": rng.normal(size=row_count),
        }
    )
    is_missing = rng.random(row_count) < 0.1
    log_odds = 2 + np.where(is_missing, -1.5, 1.5 * (np.log(X.income) - 10.5)) - 0.7 * X.arrears
    log_odds += X.region.map(REGION_EFFECTS) + X.owner - ((X.age - 55) / 25) ** 2
    proba = expit(log_odds.to_numpy())
    return X.assign(income=X.income.mask(is_missing)), rng.random(row_count) < proba, proba


def fit_applicants(**parameters):
    return ScorecardClassifier(**parameters).fit(*make_applicants()[:2])


def get_lines(card, feature, *operators):
    return card[(card["column"] == feature) & card.when.isin(operators)]


def get_steps(model, feature):
    """Return the change in points from each range of `feature` to the next."""
    return np.diff(get_lines(model.scorecard(), feature, "up to", "above").points)


class TestBins:
    def test_numeric_features_are_monotone_by_default(self):
        model = fit_applicants()
        for feature, sign in {"income": 1, "arrears": -1, "age": 1}.items():
            assert set(np.sign(get_steps(model, feature))) == {sign}

    @pytest.mark.parametrize("constraint", [{"age": 0}, [1, -1, 0, 0, 1, 0]])
    def test_unconstrained_feature_has_a_peak(self, constraint):
        steps = get_steps(fit_applicants(monotonic_cst=constraint), "age")
        assert steps[0] > 0 > steps[-1]

    def test_constraint_against_the_data_removes_the_feature(self):
        assert fit_applicants(monotonic_cst={"arrears": 1}).weights_["arrears"] == 0

    def test_edges_are_round(self):
        card = fit_applicants().scorecard()
        incomes = get_lines(card, "income", "up to").value
        assert len(incomes) > 2
        assert all(edge % 500 == 0 for edge in incomes)
        assert get_lines(card, "arrears", "up to").value.tolist() == [0, 1, 2]

    def test_rounding_keeps_a_sharp_threshold(self):
        X = pd.DataFrame({"x": np.arange(2000) / 100 + 3.38})
        model = ScorecardClassifier().fit(X, X.x > 13.375)
        assert get_lines(model.scorecard(), "x", "up to").value.tolist() == [13.375]

    def test_date_edges_are_month_starts(self):
        X, y, _ = make_applicants()
        dates = pd.Timestamp("1990-01-01") + pd.to_timedelta(X.age * 1e7, unit="s")
        card = ScorecardClassifier().fit(dates.to_frame("date"), y).scorecard()
        edges = pd.DatetimeIndex(get_lines(card, "date", "up to").value)
        assert len(edges) > 0
        assert (edges == edges.to_period("M").to_timestamp()).all()

    def test_categories_with_equal_effects_share_a_line(self):
        groups = get_lines(fit_applicants(max_bins=3).scorecard(), "region", "one of")
        assert groups.sort_values("points").value.map("".join).tolist() == ["adgj", "behk", "cfil"]

    @pytest.mark.parametrize("max_bins", [2, 4])
    def test_max_bins_limits_every_feature(self, max_bins):
        lines = fit_applicants(max_bins=max_bins).weight_of_evidence_
        assert (
            lines[~lines.when.isin(["missing", "unseen"])]["column"].value_counts().max()
            == max_bins
        )

    def test_missing_has_points_only_if_seen_in_training(self):
        card = fit_applicants().scorecard()
        assert get_lines(card, "income", "missing").points.item() == pytest.approx(-1.3, abs=0.3)
        assert get_lines(card, "arrears", "missing").points.item() == 0

    def test_bin_edges_are_kept_and_stay_monotone(self):
        edges = [1, 25.5, 33, 47, 61, 70.25, 200]
        model = fit_applicants(bin_edges={"age": edges}, max_bins=2)
        assert get_lines(model.scorecard(), "age", "up to").value.tolist() == edges
        assert get_steps(model, "age").min() == 0 < get_steps(model, "age").max()

    def test_bin_edges_take_dates(self):
        X, edge = (
            pd.DataFrame({"date": pd.date_range("2024", periods=100)}),
            pd.Timestamp("2024-02-07"),
        )
        model = ScorecardClassifier(bin_edges={"date": [edge]}).fit(X, np.arange(100) > 50)
        assert get_lines(model.scorecard(), "date", "up to").value.tolist() == [edge]

    def test_weight_of_evidence_and_information_value_match_a_crosstab(self):
        X, y, _ = make_applicants(40_000)
        model = ScorecardClassifier(max_features=1).fit(X, y)
        bad, good = pd.crosstab(X.owner, y, normalize="columns").to_numpy().T
        lines = get_lines(model.weight_of_evidence_, "owner", "up to", "above")
        assert model.weights_["owner"] == 0
        assert_allclose(lines.weight_of_evidence, np.log(good / bad), atol=1e-3)
        assert lines.support.tolist() == np.bincount(X.owner).tolist()
        expected = (good - bad) @ np.log(good / bad)
        assert model.information_values_["owner"] == pytest.approx(expected, rel=2e-3)


class TestSelection:
    def test_loss_is_near_that_of_the_true_probabilities(self):
        X, y, proba = make_applicants(20_000, seed=1)
        assert log_loss(y, fit_applicants().predict_proba(X)) < 1.04 * log_loss(y, proba)

    def test_weights_match_logistic_regression_on_the_evidence(self):
        X, y, _ = make_applicants(40_000)
        model = ScorecardClassifier(max_features=5).fit(X, y)
        weights = model.weights_[model.weights_ > 0]
        evidence = model.evidence(X)[weights.index] / weights
        assert_allclose(weights, LogisticRegression().fit(evidence, y).coef_[0], rtol=0.02)

    def test_max_features_keeps_the_strongest(self):
        card = fit_applicants(max_features=2).scorecard()
        assert set(card["column"]) == {"(start)", "region", "income"}

    def test_suppressor_gets_no_negative_weight(self):
        rng = np.random.default_rng(0)
        signal, shared = rng.normal(size=(2, 5000))
        X = pd.DataFrame({"a": signal + shared, "b": 0.3 * signal + shared + rng.normal(size=5000)})
        y = rng.random(5000) < expit(3 * signal)
        assert LogisticRegression().fit(X, y).coef_[0, 1] < 0 < np.corrcoef(X.b, y)[0, 1]
        assert (ScorecardClassifier().fit(X, y).weights_ > 0).tolist() == [True, False]

    @pytest.mark.parametrize("row_count", [1000, 30_000])
    def test_one_of_two_near_copies_is_kept(self, row_count):
        X, y, _ = make_applicants(row_count)
        X = X.assign(tax=-X.income * np.exp(0.1 * X.noise), area=X.region.mask(X.noise > 1.7, "a"))
        is_selected = ScorecardClassifier().fit(X, y).weights_ > 0
        assert is_selected["income"] != is_selected["tax"]
        assert is_selected["region"] != is_selected["area"]

    def test_identifiers_and_empty_features_are_not_selected(self):
        X, y, _ = make_applicants()
        useless = {
            "id": [f"row {index}" for index in X.index],
            "branch": [f"branch {index % 200}" for index in X.index],
            "empty": pd.Categorical([None] * len(X), ["a"]),
            "constant": 1.0,
        }
        assert not ScorecardClassifier().fit(X.assign(**useless), y).weights_[list(useless)].any()


class TestPoints:
    def test_card_reproduces_decision_function(self):
        model, X = fit_applicants(), make_applicants(200, seed=1)[0]
        X.loc[:9, "region"], X.loc[10:19, ["region", "age"]] = "unseen", None
        assert_allclose(apply_scorecard(model.scorecard(), X)[:, 0], model.decision_function(X))

    def test_integer_points_are_within_rounding_of_the_scale(self):
        model, X = fit_applicants(), make_applicants(200, seed=1)[0]
        card = model.scorecard(**LENDER_SCALE, favouring=False, integer_points=True)
        expected = 600 + 20 * np.log2(np.exp(-model.decision_function(X)) / 50)
        assert card.points.dtype == np.int64
        assert_allclose(apply_scorecard(card, X)[:, 0], expected, atol=card["column"].nunique() / 2)


class TestErrors:
    @pytest.mark.parametrize(
        ("parameters", "message"),
        [
            ({"max_features": 0}, "max_features must be an integer, 1 or more"),
            ({"max_bins": 1}, "max_bins must be an integer, 2 or more"),
            ({"monotonic_cst": {"age": 2}}, "monotonic_cst must be None, or -1, 0 or 1"),
            ({"monotonic_cst": [1, 0]}, "monotonic_cst has 2 values, but X has 6 features"),
            ({"monotonic_cst": {"Age": 1}}, "monotonic_cst names 'Age', but X has no such"),
            ({"monotonic_cst": {"region": 1}}, "monotonic_cst .* 'region' is categorical"),
            ({"bin_edges": [30]}, "bin_edges must be None, or a dict"),
            ({"bin_edges": {"Age": [30]}}, "bin_edges names 'Age'"),
            ({"bin_edges": {"region": [1]}}, "bin_edges .* 'region' is categorical"),
        ],
    )
    def test_invalid_parameter(self, parameters, message):
        with pytest.raises(ValueError, match=message):
            fit_applicants(**parameters)

    @pytest.mark.parametrize(
        "edges", [30, [40, 30], [30, 30], [np.nan], [np.inf], ["old"], [[30]], [pd.Timestamp(0)]]
    )
    def test_invalid_edges(self, edges):
        with pytest.raises(ValueError, match=r"bin_edges\['age'\] must be finite, increasing"):
            fit_applicants(bin_edges={"age": edges})

    def test_three_classes(self):
        with pytest.raises(ValueError, match="Only binary classification .* y has 3 classes"):
            ScorecardClassifier().fit([[0], [1], [2]], list("abc"))

    def test_export_before_fit(self):
        with pytest.raises(NotFittedError):
            ScorecardClassifier().export_sql("loans")


def query_sqlite(X, table_name, statement):
    with closing(sqlite3.connect(":memory:")) as connection:
        X.to_sql(table_name, connection, index=False)
        return pd.read_sql(statement, connection)


def query_duckdb(X, table_name, statement):
    with duckdb.connect(":memory:") as connection:
        return connection.register(table_name, X).execute(statement).df()


@pytest.mark.parametrize("query", [query_sqlite, query_duckdb])
class TestSqlResults:
    def assert_sql_matches(self, query, model, X, table_name="loans"):
        result = query(X, table_name, model.export_sql(table_name))
        assert result.columns.tolist() == [*X.columns, "log_odds"]
        assert_allclose(result.log_odds, model.decision_function(X), rtol=0, atol=1e-12)

    def test_nulls_unseen_categories_booleans_and_values_on_edges(self, query):
        model, X = fit_applicants(priors=[0.1, 0.9]), make_applicants(300, seed=1)[0]
        assert model.weights_.drop("noise").all()
        X = X.astype({"owner": "boolean", "arrears": "Int64"})
        X.loc[:9, "region"], X.loc[10:19] = "unseen", None
        edges = get_lines(model.scorecard(), "income", "up to").value.to_numpy(float)
        X.loc[20 : 19 + 2 * len(edges), "income"] = np.r_[edges, np.nextafter(edges, np.inf)]
        self.assert_sql_matches(query, model, X)

    def test_quotes_in_names_and_values_stay_text(self, query):
        X, y, _ = make_applicants()
        texts = ["O'Brien", "x'); DROP TABLE t; --", 'say "no"', "back\\", "NULL", "体重 ?%s"]
        names = {"income": 'net "income"', "region": "owner's\nregion; --", "age": "select"}
        X = X.replace({"region": dict(zip("abcdef", texts, strict=True))}).rename(columns=names)
        model = ScorecardClassifier().fit(X, y)
        assert model.weights_[list(names.values())].all()
        self.assert_sql_matches(query, model, X, 'the "loans" table\'s; --')

    def test_categories_of_other_types_and_informative_nulls(self, query):
        X, y, _ = make_applicants()
        X = X.assign(age=X.age // 10 / 10, income=X.income * 0, region=X.region.mask(X.noise > 1))
        model = ScorecardClassifier(categorical=["arrears", "owner", "age"]).fit(X, y)
        assert model.weights_.drop("noise").all()
        self.assert_sql_matches(query, model, X)

    def test_card_without_features(self, query):
        X = pd.DataFrame({"x": [1.0] * 4})
        self.assert_sql_matches(query, ScorecardClassifier().fit(X, [0, 0, 0, 1]), X)

    def test_absent_column_is_an_error(self, query):
        X = make_applicants(10)[0].drop(columns="region")
        with pytest.raises((pd.errors.DatabaseError, duckdb.BinderException), match="region"):
            query(X, "loans", fit_applicants().export_sql("loans"))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.arange(40)[:, None], "needs column names"),
        (pd.DataFrame({"x": pd.date_range("2024", periods=40)}), "'x' holds times"),
        (pd.DataFrame({"x": 2**60 + np.arange(40)}), "'x' holds large numbers"),
        (pd.DataFrame({"x": pd.cut(np.arange(40), 2)}), "Interval.* has no SQL literal"),
        (pd.DataFrame({"x\0": np.arange(40)}), "NUL character"),
    ],
)
def test_export_refuses_what_sql_cannot_express(X, message):
    with pytest.raises(ValueError, match=message):
        ScorecardClassifier().fit(X, np.arange(40) >= 20).export_sql("loans")


def test_export_refuses_an_empty_table_name_and_a_zero_prior():
    with pytest.raises(ValueError, match="table_name must be a non-empty string"):
        fit_applicants().export_sql("")
    with pytest.raises(ValueError, match="each with a prior above 0"):
        fit_applicants(priors=[0, 1]).export_sql("loans")

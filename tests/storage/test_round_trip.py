"""A loaded model is the model that was saved."""

import datetime
import enum
import json
import uuid
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from nbcode import Jury, NaiveBayes, ScorecardClassifier, WeightedNaiveBayes, load, save
from nbcode.compare import tuned_logistic, tuned_splines
from nbcode.repairs import Pruned, Recalibrated
from nbcode.storage import values
from nbcode.structure import AODE, TAN, BinnedNaiveBayes


def make_logistic(**settings):
    fast_settings = {"logisticregressioncv__alphas": [1.0], "logisticregressioncv__cv": 2}
    return tuned_logistic().set_params(**fast_settings, **settings)


MODELS = {
    "naive": NaiveBayes(alpha=0.5, categorical=["count"]),
    "weighted": WeightedNaiveBayes(),
    "binned": BinnedNaiveBayes(bins=3),
    "tan": TAN(),
    "aode": AODE(),
    "pruned": Pruned(),
    "jury": Jury(),
    "recalibrated": Recalibrated(NaiveBayes()),
    "logistic": make_logistic(columntransformer__remainder__max_categories=5),
    "base rate": DummyClassifier(),
}


def simulate_table(seed, classes=2, rows=240):
    """Every kind of column, with gaps, rare levels, a jump and an interaction."""
    random = np.random.default_rng(seed)
    y, flag = random.integers(classes, size=rows), random.integers(2, size=rows)
    X = pd.DataFrame(
        {
            "Größe": np.where(random.random(rows) < 0.1, np.nan, random.normal(y)),
            "flag": flag == 1,
            "other": np.where((y + flag) % 2, "体重", None),
            "count": random.poisson(1 + y),
            "owed": np.where(random.random(rows) < 0.3, -999, random.gamma(1 + y)),
            "shop": [f"s{n}" for n in random.integers(30 + seed, size=rows) + y],
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.normal(y), unit="D"),
            "huge": 2**62 + random.integers(50, size=rows) + 9 * y,
            "band": pd.cut(random.normal(y), [-9, 0, 1, 9]),
            "spelt": random.normal(y).round(1).astype(str),
            "nothing": np.nan,
            "same": 1.0,
        }
    )
    return X, y


@pytest.fixture
def reloaded(tmp_path):
    def again(model):
        save(model, path := tmp_path / "model.json")
        json.loads(text := path.read_text(encoding="utf-8"), parse_constant=pytest.fail)
        save(loaded := load(path), path)
        assert path.read_text(encoding="utf-8") == text
        return loaded

    return again


def assert_same(loaded, model, X):
    assert type(loaded) is type(model)
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    assert loaded.classes_.dtype == model.classes_.dtype
    if hasattr(model, "scorecard"):
        assert loaded.scorecard().equals(model.scorecard())
        assert loaded.evidence(X).equals(model.evidence(X))
        assert np.array_equal(loaded.feature_importances_, model.feature_importances_)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_every_model_comes_back_exactly(reloaded, name, classes):
    X, y = simulate_table(0, classes)
    weights = np.linspace(0.5, 2, len(y)) if classes == 3 and name != "logistic" else None
    fit_parameters = {} if weights is None else {"sample_weight": weights}
    model = clone(MODELS[name]).fit(X, y, **fit_parameters)
    assert_same(reloaded(model), model, simulate_table(5, classes)[0])
    assert name != "weighted" or classes == 3 or model.pairs_


@pytest.mark.parametrize("label_count", [1, 2])
def test_scorecard_round_trip_keeps_settings_evidence_and_sql(reloaded, label_count):
    X, y = simulate_table(0, label_count)
    edges = {"count": np.array([0, 2]), "when": [pd.Timestamp("2024-01-01")]}
    model = ScorecardClassifier(monotonic_cst={"owed": 0}, bin_edges=edges).fit(X, y)
    assert_same(loaded := reloaded(model), model, simulate_table(5)[0])
    assert_same(clone(loaded).fit(X, y), model, X)
    for name in "weights_", "information_values_", "weight_of_evidence_":
        assert getattr(loaded, name).equals(getattr(model, name))
    if label_count == 2:
        model = ScorecardClassifier().fit(X[["Größe", "shop", "owed", "other"]], y)
        assert reloaded(model).export_sql("rows") == model.export_sql("rows")


DAYS = [datetime.date(2024, 1, 31), datetime.date(2024, 2, 1)]
STAMPS = pd.to_datetime(["2024-01-01 10:00:00.000000001", "2024-07-01 00:00:00.000000000"])
LABELS = [
    np.array([False, True]),
    np.array([-1, 1], np.int8),
    np.array([0.0, 1.0], np.float32),
    np.array([2**64 - 2, 2**64 - 1], np.uint64),
    np.array([10**30, 10**30 + 1]),
    np.array(["nein", "já \udc80"], object),
    np.array([b"no", b"yes"]),
    np.array(DAYS),
    STAMPS.as_unit("s").to_numpy(),
    STAMPS.tz_localize("Europe/Paris"),
    pd.to_timedelta([1, 2], unit="D").to_numpy(),
]


@pytest.mark.parametrize("labels", LABELS, ids=lambda labels: str(labels.dtype))
def test_labels_keep_their_type(reloaded, labels):
    X, y = np.arange(8.0)[:, None], labels[np.arange(8) // 4]
    model = NaiveBayes(priors=dict(zip(labels, [0.2, 0.8], strict=True))).fit(X, y)
    assert_same(reloaded(model), model, X)


@pytest.mark.parametrize(
    "names",
    [
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["what", None]),
        pd.Index([("a", 1), "b"], tupleize_cols=False),
        pd.Index([7, 3]),
        STAMPS,
    ],
)
def test_columns_are_still_matched_by_name(reloaded, names):
    X, y = simulate_table(0, rows=80)
    X = X[["flag", "other"]].set_axis(names, axis=1)
    for model in NaiveBayes().fit(X, y), WeightedNaiveBayes().fit(X, y), TAN().fit(X, y):
        assert_same(reloaded(model), model, X.iloc[:, ::-1])


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 1, 1.0, "1", -(10**30), -np.inf, b"\xff", Decimal("1.10"), Fraction(1, 3)),
        *(DAYS[0], datetime.datetime(1, 1, 1), datetime.time(9, 30), datetime.timedelta(-1, 2, 3)),
        *(STAMPS[0], pd.Timedelta(1), pd.Period("2024Q1"), pd.Interval(*STAMPS), uuid.UUID(int=5)),
        *(("a", (1, None)), frozenset({1, 2}), {1: 0.5}),
    ],
    ids=repr,
)
def test_a_value_keeps_its_type(value):
    again = values.decode_value(json.loads(json.dumps(values.encode_value(value), allow_nan=False)))
    assert (again, type(again)) == (value, type(value))


def test_naive_bayes_goes_on_learning(reloaded):
    (X, y), (more, labels) = simulate_table(0), simulate_table(5, classes=3)
    weights = np.linspace(0.5, 2, len(y))
    model = NaiveBayes().fit(X, y, weights)
    loaded = reloaded(model).partial_fit(more := more.assign(flag=more.shop), labels)
    assert_same(loaded, model.partial_fit(more, labels), X)
    assert_same(reloaded(model), model, X)
    model.partial_fit(X[:9], y[:9], classes=range(4), sample_weight=weights[:9])
    assert_same(reloaded(model), model, X)


@pytest.mark.parametrize("inner", [BinnedNaiveBayes(priors=[0.9, 0.1]), make_logistic()])
def test_recalibration_keeps_its_model_and_that_models_prior(reloaded, inner):
    X, y = simulate_table(0, rows=60)
    model = Recalibrated(inner).fit(X := X[["Größe", "other"]], y)
    assert_same(reloaded(model), model, X)


@pytest.mark.parametrize("name", ["naive", "weighted", "tan", "pruned", "jury", "recalibrated"])
def test_a_class_of_no_weight_and_the_settings_are_kept(reloaded, name):
    X, y = simulate_table(0, classes=3, rows=60)
    X = X[["Größe", "count"]]
    model = clone(MODELS[name]).set_params(priors=[0.2, 0.3, 0.5]).fit(X, y, y != 1)
    assert_same(loaded := reloaded(model), model, X)
    assert repr(loaded) == repr(model)


def test_what_cannot_be_saved_is_refused_and_nothing_is_written(tmp_path):
    class Mine(NaiveBayes):
        pass

    X, y = np.arange(20.0)[:, None], np.arange(20) % 2
    coloured = np.array(list(enum.Enum("Colour", "red blue")) * 10)[:, None]
    for model, error, message in [
        (LogisticRegression().fit(X, y), TypeError, "LogisticRegression cannot be saved"),
        (Recalibrated(LogisticRegression()).fit(X, y), TypeError, "LogisticRegression cannot"),
        (tuned_splines(), TypeError, "Pipeline cannot be saved"),
        (Mine().fit(X, y), TypeError, "Mine cannot be saved"),
        (NaiveBayes().fit(coloured, y), TypeError, "holds no Colour"),
        (TAN(), NotFittedError, "not fitted"),
        (NaiveBayes().fit(X, y).set_params(alpha=2), ValueError, "changed since it was fitted"),
    ]:
        with pytest.raises(error, match=message):
            save(model, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())

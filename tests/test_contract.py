"""What every classifier promises, whatever goes on inside it."""

import datetime
import pickle
from contextlib import nullcontext
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, log_softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from nbcode import Jury, NaiveBayes, ScorecardClassifier, WeightedNaiveBayes, scores
from nbcode.repairs import Pruned, Recalibrated
from nbcode.structure import AODE, TAN, BinnedNaiveBayes

MODELS = [
    NaiveBayes(),
    WeightedNaiveBayes(),
    ScorecardClassifier(),
    BinnedNaiveBayes(),
    TAN(),
    AODE(),
    Jury(),
    Pruned(),
    Recalibrated(NaiveBayes()),
]
quick = settings(derandomize=True, deadline=None, max_examples=4, database=None)
seeds = st.integers(0, 10_000)
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


def mixed(seed=0, classes=2, rows=150):
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=rows)
    X = pd.DataFrame(
        {
            "size": random.normal(y),
            "amount": (random.random(rows) < 0.1 + 0.2 * y) * random.lognormal(3, 1, rows),
            "gappy": np.where(random.random(rows) < 0.2, np.nan, random.normal(y / 2)),
            "colour": np.array(["red", "green", "blue", None])[(y + random.poisson(1, rows)) % 4],
            "member": random.random(rows) < 0.3 + 0.2 * y,
        }
    )
    return X, np.array(["a", "b", "c"])[y]


def stated(model, X, y, query=None, **fit):
    return clone(model).fit(X, y, **fit).predict_proba(X if query is None else query)


def get_max_classes(model):
    return 3 if get_tags(model).classifier_tags.multi_class else 2


def skip_unsupported_classes(model, class_count):
    if class_count > 2 == get_max_classes(model):
        pytest.skip("The model supports only two classes.")


@parametrize_with_checks(MODELS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_model
class TestScores:
    @pytest.mark.parametrize("classes", [2, 3])
    def test_every_method_tells_the_same_story(self, model, classes):
        skip_unsupported_classes(model, classes)
        X, y = mixed(classes=classes)
        model = clone(model).fit(X, y)
        score = model.decision_function(X)
        by_class = np.c_[0 * score, score] if classes == 2 else score
        assert_allclose(model.predict_log_proba(X), log_softmax(by_class, axis=1), atol=1e-12)
        assert_allclose(model.predict_proba(X), np.exp(model.predict_log_proba(X)))
        assert (model.predict(X) == model.classes_[by_class.argmax(axis=1)]).all()
        assert_allclose(pickle.loads(pickle.dumps(model)).decision_function(X), score)
        assert model.feature_names_in_.tolist() == X.columns.tolist()

    @pytest.mark.parametrize("classes", [2, 3])
    def test_a_sum_shows_its_terms(self, model, classes):
        skip_unsupported_classes(model, classes)
        X, y = mixed(classes=classes)
        model = clone(model).fit(X := X.set_axis(X.index + 7), y)
        assert hasattr(model, "evidence") != isinstance(model, AODE)
        if hasattr(model, "evidence"):
            evidence = model.evidence(X)
            total = evidence.sum(axis=1) if classes == 2 else evidence.T.groupby("class").sum().T
            assert_allclose(total + model.prior_score_, model.decision_function(X), atol=1e-9)
            assert evidence.index.equals(X.index)

    def test_a_prior_shifts_the_log_odds_with_or_without_a_refit(self, model):
        X, y = mixed()
        even = clone(model).set_params(priors=[0.5, 0.5]).fit(X, y)
        score = even.decision_function(X)
        skewed = clone(model).set_params(priors={"b": 0.1, "a": 0.9}).fit(X, y)
        assert_allclose(skewed.decision_function(X), score - np.log(9), atol=1e-9)
        even.set_params(priors=[0.9, 0.1])
        assert_allclose(even.decision_function(X), score - np.log(9), atol=1e-9)

    def test_a_class_of_no_weight_is_never_predicted(self, model):
        X, y = mixed(classes=3)
        found = stated(model, X, y, sample_weight=y != "b")
        assert not found[:, 1].any()
        assert_allclose(found[:, ::2], stated(model, X[y != "b"], y[y != "b"], X), atol=1e-6)

    @pytest.mark.parametrize("labels", ["aaaa", "aaab", "abcd"])
    def test_tiny_classes_give_probabilities(self, model, labels):
        skip_unsupported_classes(model, len(set(labels)))
        X, _ = mixed()
        found = stated(model, X[:4], list(labels), X)
        assert found.shape == (len(X), len(set(labels)))
        assert_allclose(found.sum(axis=1), 1)

    def test_a_row_of_nothing_known_stays_near_the_prior(self, model):
        X, y = mixed()
        X = X[["size", "colour"]].fillna("red").assign(empty=np.nan)
        row = pd.DataFrame({"size": [None], "colour": ["mauve"], "empty": ["late"]})
        assert stated(model, X, y, row)[0, 1] == pytest.approx((y == "b").mean(), abs=0.1)


@each_model
class TestWhatChangesNothing:
    @quick
    @given(seeds, st.integers(2, 3))
    def test_the_order_of_rows_and_columns(self, model, seed, classes):
        X, y = mixed(seed, min(classes, get_max_classes(model)))
        rows, columns = (np.random.default_rng(seed).permutation(size) for size in X.shape)
        found = stated(model, X.iloc[rows, columns], y[rows], X)
        assert_allclose(found, stated(model, X, y), atol=1e-6)

    @quick
    @given(seeds, st.sampled_from([1e-30, 0.001, 1.8, 1e30]))
    def test_units(self, model, seed, unit):
        offset = 32
        if isinstance(model, ScorecardClassifier):  # its edges are round in the feature's unit
            offset, unit = 0, 10 ** np.log10(unit).round()
        X, y = mixed(seed)
        changed = X.assign(size=(X["size"] + offset) * unit, amount=X.amount * unit)
        assert_allclose(stated(model, changed, y), stated(model, X, y), atol=1e-6)

    @quick
    @given(seeds)
    def test_the_spelling_of_labels(self, model, seed):
        X, y = mixed(seed, get_max_classes(model))
        backwards = pd.Series(y).map({"a": 30, "b": 20, "c": 10})
        assert_allclose(stated(model, X, backwards)[:, ::-1], stated(model, X, y), atol=1e-6)

    @pytest.mark.parametrize("weight", [1 / 150, 2.5, 1000.5])
    def test_the_scale_of_relative_weights(self, model, weight):
        X, y = mixed()
        found = stated(model, X, y, sample_weight=np.full(150, weight))
        assert_allclose(found, stated(model, X, y), atol=1e-6)

    @pytest.mark.parametrize(
        "convert", [pl.from_pandas, pa.Table.from_pandas, lambda X: pl.from_pandas(X).lazy()]
    )
    def test_the_library_of_the_frame(self, model, convert):
        X, y = mixed()
        wanted, backwards = stated(model, X, y), X.iloc[:, ::-1]
        assert_allclose(stated(model, convert(X), pl.Series(y), convert(backwards)), wanted)
        assert_allclose(stated(model, X, y, convert(backwards)), wanted)


@each_model
class TestIntegerWeights:
    @quick
    @given(seeds, st.sampled_from([(0, 4), (2, 3), (10, 30)]))
    def test_equal_repeated_rows(self, model, seed, bounds):
        X, y = mixed(seed)
        counts = np.random.default_rng(seed).integers(*bounds, size=len(y))
        expected = stated(model, X.loc[X.index.repeat(counts)], y.repeat(counts), X)
        assert_allclose(stated(model, X, y, sample_weight=counts), expected, atol=1e-6)

    def test_a_value_counts_table_equals_its_rows(self, model):
        random, y = np.random.default_rng(0), np.arange(100_000) % 2
        X = pd.DataFrame(random.random((100_000, 6)) < 0.3 + 0.3 * y[:, None]).add_prefix("x")
        counted = X.assign(y=y).value_counts().reset_index()
        patterns = counted[X.columns]
        actual = stated(model, patterns, counted.y, sample_weight=counted["count"])
        assert len(counted) == 128
        assert_allclose(actual, stated(model, X, y, patterns), atol=1e-6)
        log_odds = np.where(patterns, np.log(0.6 / 0.3), np.log(0.4 / 0.7)).sum(axis=1)
        assert_allclose(actual[:, 1], expit(log_odds), atol=0.03)

    @pytest.mark.parametrize("counts", [[500, 500], [500, 501]])
    @pytest.mark.parametrize("X", [[["a"], ["b"]], [[0, 1.5, 3], [1, 2.5, 7]]])
    def test_two_rows_with_large_counts_are_believed(self, model, X, counts):
        assert stated(model, X, [0, 1], sample_weight=counts)[1, 1] > 0.997


def twenty(first, second):
    """Ten rows of each of two values, with one and nine of them in class 1."""
    return pd.DataFrame({"x": [first] * 10 + [second] * 10}), [1] + [0] * 10 + [1] * 9


def forty(form):
    """Forty numbers that rise with the class, in some form."""
    return pd.DataFrame({"x": [form(day) for day in range(40)]}), [0] * 20 + [1] * 20


def day(number):
    return pd.Timestamp("2020-01-01") + pd.Timedelta(days=number)


@each_model
class TestAValueInAnotherForm:
    @pytest.mark.parametrize(
        ("first", "second", "again"),
        [
            ("02134", "10001", 2134),
            ("02134", "10001", 2134.0),
            ("north", "south", " north"),
            ("north", "south", "NORTH\N{NO-BREAK SPACE}"),
            ("café", "bar", "cafe\N{COMBINING ACUTE ACCENT}"),
            ("NY", "CA", "ny"),
            ("1", "3+", 1),
            ("1", "2", "1.0"),
            ("1.0", "2.0", 1),
            ("1.00", "2.00", "1"),
            ("2.50", "high", 2.5),
            ("3.10", "3.1", " 3.10"),
            (True, False, "TRUE"),
            (True, False, "yes"),
            ("true", "false", True),
            ("Yes", "No", True),
            ("north", "south", b"north"),
        ],
    )
    def test_a_level(self, model, first, second, again):
        X, y = twenty(first, second)
        wanted = stated(model, X, y)[0, 1]
        assert wanted < 0.4
        assert stated(model, X, y, pd.DataFrame({"x": [again]}))[0, 1] == pytest.approx(wanted)
        if isinstance(model, NaiveBayes):
            assert wanted == pytest.approx(1 / 6)

    @pytest.mark.parametrize("categorical", [None, "all"])
    @pytest.mark.parametrize("levels", [("3.1", "3.10"), ("250.0", "250.00"), ("0.50", "0.5")])
    def test_a_trailing_zero_makes_another_category_or_class(self, model, levels, categorical):
        name = "model__categorical" if isinstance(model, Recalibrated) else "categorical"
        (X, y), model = twenty(*levels), clone(model).set_params(**{name: categorical})
        assert_allclose(stated(model, X, y), stated(model, *twenty("north", "south")), atol=1e-6)
        assert model.fit(X, X.x).predict(X).tolist() == X.x.tolist()

    def test_spellings_are_one_level_in_training_too(self, model):
        X, y = twenty("north", "south")
        untidy = X.assign(x=[f"{x.upper()} " if row % 3 else x for row, x in enumerate(X.x)])
        assert_allclose(stated(model, untidy, y, X), stated(model, X, y))

    @pytest.mark.parametrize(
        ("trained", "asked"),
        [
            (day, lambda n: day(n).value // 10**6),
            (day, lambda n: day(n).value),
            (day, lambda n: day(n).timestamp()),
            (day, lambda n: day(n).isoformat()),
            (lambda n: str(day(n).date()), day),
            (lambda n: day(n).date(), lambda n: day(n).tz_localize(datetime.UTC)),
            (lambda n: str(n + 0.5), lambda n: str(n + 0.5)),
            (lambda n: f" {n}", float),
            (lambda n: Decimal(n) / 8, lambda n: str(n / 8)),
            (lambda n: 2**60 + n, lambda n: 2**60 + n),
            (lambda n: 2**60 + n, lambda n: str(2**60 + n)),
        ],
    )
    def test_a_quantity(self, model, trained, asked):
        found = stated(model, *forty(trained), forty(asked)[0][5:])
        assert_allclose(found, stated(model, *forty(float))[5:], atol=1e-6)

    def test_a_count_that_looked_like_a_flag(self, model):
        one, two = stated(model, *twenty(0, 1), pd.DataFrame({"x": [1, 2]}))[:, 1]
        assert two >= one - 1e-12 > 0.6

    @pytest.mark.parametrize(
        ("table", "value", "cause"),
        [
            (twenty("01", "001"), 1, "could be '0+1' or '0+1'"),
            (twenty("3.1", "3.10"), 3.1, "could be '3.10?' or '3.10?'"),
            (forty(day), 17, "numbers in some rows and times in others"),
            (forty(float), day(3), "times in some rows and numbers in others"),
            (forty(float), "old", "'old'"),
            (forty(float), np.inf, "infinity"),
        ],
    )
    def test_what_is_ambiguous_is_refused_by_name(self, model, table, value, cause):
        with pytest.raises(ValueError, match=f"Column 'x' .*{cause}"):
            stated(model, *table, pd.DataFrame({"x": [value]}))


@each_model
class TestErrors:
    def test_before_fitting(self, model):
        for method in {"predict", "decision_function", "evidence"} & set(dir(model)):
            with pytest.raises(NotFittedError):
                getattr(clone(model), method)([[1]])

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"X": mixed()[0].assign(size=np.inf)}, "Column 'size' holds infinity"),
            ({"X": mixed()[0].assign(size=[f"${n}.5" for n in range(150)])}, "looks like numbers"),
            ({"y": ["a", "b"]}, "150 rows but y has 2"),
            ({"sample_weight": np.full(150, -1)}, "not negative"),
            ({"sample_weight": np.zeros(150)}, "no rows to learn from"),
        ],
    )
    def test_bad_rows(self, model, change, message):
        with pytest.raises(ValueError, match=message):
            clone(model).fit(**dict(zip("Xy", mixed(), strict=True)) | change)

    def test_only_a_jury_takes_a_row_with_no_label(self, model):
        X, y = mixed()
        refused = pytest.raises(ValueError, match="y is missing")
        with nullcontext() if isinstance(model, Jury) else refused:
            clone(model).fit(X, [None, *y[1:]])

    @pytest.mark.parametrize(("priors", "message"), [([0.5, 0.6], "sum to 1"), ([1], "each class")])
    def test_bad_priors(self, model, priors, message):
        with pytest.raises(ValueError, match=message):
            clone(model).set_params(priors=priors).fit(*mixed())

    @pytest.mark.parametrize("value", ["no", -1.5, np.nan, object])
    def test_every_parameter_is_validated_by_name(self, model, value):
        for name in model.get_params(deep=False):
            selects_a_feature = name in ("categorical", "numeric") and value is not object
            message = "X has no column" if selects_a_feature else f"{name} must be"
            with pytest.raises(ValueError, match=message):
                clone(model).set_params(**{name: value}).fit(*mixed())

    def test_feature_names_on_one_side_only_give_one_warning(self, model):
        X, y = forty(float)
        name, expected = type(model).__name__, stated(model, X, y)
        for train, query, message in [
            (X, X.to_numpy(), f"X does not have valid feature names, but {name} was fitted with"),
            (X.to_numpy(), X, f"X has feature names, but {name} was fitted without"),
        ]:
            with pytest.warns(UserWarning, match=message) as caught:
                assert_allclose(stated(model, train, y, query), expected)
            assert [warning.filename for warning in caught] == [__file__]

    def test_a_sparse_matrix_is_sent_to_multinomial_naive_bayes(self, model):
        with pytest.raises(TypeError, match="sparse.*MultinomialNB.*chapter 8"):
            clone(model).fit(sparse.eye_array(4, format="csr"), [0, 1, 0, 1])

    def test_changed_columns(self, model):
        X, y = mixed()
        with pytest.raises(ValueError, match=r"Missing: \['size'\]. Unexpected: \['Size'\]"):
            stated(model, X, y, X.rename(columns={"size": "Size"}))


def noise(seed, rows):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 6))).add_prefix("x")
    X = X.assign(amount=(X.x0 > 1.5) * random.lognormal(size=rows))
    return X.assign(shop=random.choice(list("abcde"), rows)), random.integers(2, size=rows)


@each_model
class TestSoundness:
    WEIGHTS = {
        "none": lambda random, y: None,
        "a survey's": lambda random, y: random.lognormal(7, 0.7, len(y)),
        "a survey's, rounded": lambda random, y: random.lognormal(7, 0.7, len(y)).round(),
        "summing to one": lambda random, y: random.dirichlet(np.full(len(y), 3)),
    }

    @pytest.mark.parametrize("weights", WEIGHTS)
    def test_noise_scores_little_worse_than_the_prior(self, model, weights):
        if isinstance(model, NaiveBayes) and weights.endswith("rounded"):
            pytest.skip("Integer weights are frequencies, and a tally cannot see copied rows.")
        X, y = noise(0, 1500)
        weights = self.WEIGHTS[weights](np.random.default_rng(0), y[:500])
        found = np.log(stated(model, X[:500], y[:500], X[500:], sample_weight=weights))
        assert scores.log_loss(y[500:], found) < 0.82

    @pytest.mark.parametrize("far", [-40, 9999, 1e12])
    def test_a_far_value_in_a_useless_column_decides_nothing(self, model, far):
        X, y = noise(1, 1600)
        X = X.assign(x1=X.x1 + 1.5 * y, crumbs=np.where(X.x2 > 0, 0.3, 0.1 + 0.2))
        model = clone(model).fit(X[:800], y[:800])
        usual = model.score(X[800:], y[800:])
        for column in "x3", "x4", "crumbs":
            assert model.score(X[800:].assign(**{column: far}), y[800:]) > usual - 0.04 > 0.65

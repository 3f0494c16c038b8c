from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import LeaveOneOut, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from chapters.support.studies.replications import ProbabilityAsScore
from nbcode import NaiveBayes, compare, scores

X, y = load_wine(return_X_y=True)


def test_held_out_predictions_match_scikit_learns():
    run = compare.held_out(GaussianNB(), X, y)
    expected = cross_val_predict(GaussianNB(), X, y, cv=run.splits[3], method="predict_proba")
    assert np.allclose(np.exp(run.log_proba[3]), expected)


def test_the_baseline_reads_times_and_any_type_of_missing_text():
    days = np.where(np.arange(len(y)) % 9, np.arange(len(y)), np.nan)
    plain = pd.DataFrame({"when": 86_400 * days, "word": np.resize(["a", None, "b"], len(y))})
    other = plain.assign(when=pd.to_datetime(days, unit="D"), word=plain.word.astype("string"))
    expected, actual = (
        compare.tuned_logistic().fit(table[::2], y[::2]).predict_proba(table)
        for table in (plain, other)
    )
    assert np.allclose(actual, expected)


def test_the_paired_interval_by_hand():
    # Accuracy differences of 1 and 1/2 have a variance of 1/8, inflated by 1/2 + 1; t is 12.706.
    split = [(np.array([2, 3]), np.array([0, 1])), (np.array([0, 1]), np.array([2, 3]))]

    def make_two_fold_run(log_odds):
        return compare.HeldOut(
            np.ones(4, int), scores.from_log_odds(np.array(log_odds))[None], [split]
        )

    gap = compare.paired(
        make_two_fold_run([1.0, 1, 1, 1]), make_two_fold_run([-1.0, -1, -1, 1]), scores.accuracy
    )
    margin = 12.706 * np.sqrt(1.5 / 8)
    assert gap == pytest.approx((0.75, 0.75 - margin, 0.75 + margin), abs=1e-3)
    assert gap.is_noise


def test_the_interval_of_a_mean_by_hand():
    # 1, 2 and 3 have a standard deviation of 1, and t on two degrees of freedom is 4.303.
    margin = 4.303 / np.sqrt(3)
    assert compare.mean_interval([1, 2, 3]) == pytest.approx((2, 2 - margin, 2 + margin), abs=1e-3)


@pytest.mark.parametrize("repeats", [slice(1, 2), slice(0, 2)])
def test_runs_on_different_folds_cannot_be_paired(repeats):
    splits = compare.stratified_splits(y, 2)
    first, second = (
        compare.held_out(DummyClassifier(), X, y, subset)
        for subset in (splits[:1], splits[repeats])
    )
    with pytest.raises(ValueError, match="same folds"):
        compare.paired(first, second, scores.accuracy)


def make_run(labels, log_odds, *tests):
    rows = np.arange(len(labels))
    split = [(np.setdiff1d(rows, test), np.array(test)) for test in tests]
    log_proba = scores.from_log_odds(np.array(log_odds, dtype=float))
    return compare.HeldOut(np.array(labels), log_proba[None], [split])


def test_auc_compares_rows_only_within_a_fold_and_skips_a_fold_of_one_class():
    run = make_run([0, 1, 0, 1, 0, 0], [0, 1, 10, 11, 20, 21], [0, 1], [2, 3], [4, 5])
    assert run.score(scores.auc) == compare.score_table({"run": run}).auc["run"] == 1
    assert run.pooled_score(scores.auc) == 3 / 8
    weak_run = make_run([0, 1, 0, 1, 0, 0], [0, 1, 1, 0, 0, 0], [0, 1], [2, 3], [4, 5])
    gap = compare.gap_table({"run": run}, weak_run).auc_gap["run"]
    assert gap.estimate == 0.5
    assert np.isfinite(gap).all()


def test_a_sigmoid_on_probabilities_keeps_the_auc_that_it_has_in_each_fold():
    X, y = load_breast_cancer(return_X_y=True)
    run = compare.held_out(CalibratedClassifierCV(ProbabilityAsScore(), ensemble=False), X, y)
    assert run.score(scores.auc) == pytest.approx(0.988, abs=0.003)
    assert run.pooled_score(scores.auc) < 0.96


def test_leave_one_out_has_a_pooled_auc_and_an_interval_for_it():
    rows, labels = X[:130:3], y[:130:3]
    splits = [list(LeaveOneOut().split(rows))]
    good, poor = (compare.held_out(GaussianNB(), rows[:, [i]], labels, splits) for i in (12, 1))
    assert poor.score(scores.auc) == pytest.approx(roc_auc_score(labels, poor.log_proba[0, :, 1]))
    gap = compare.paired(good, poor, scores.auc)
    assert -1 < gap.low < gap.estimate < gap.high < 2


def test_rows_that_are_never_held_out_are_not_scored():
    order = np.random.default_rng(0).permutation(len(y))
    split = list(TimeSeriesSplit(3).split(X))
    run = compare.held_out(GaussianNB(), X[order], y[order], [split])
    assert run.score(scores.log_loss) == pytest.approx(run.fold_scores(scores.log_loss).mean())
    assert len(run.pooled()[0]) == sum(len(test) for _, test in split)


@pytest.mark.parametrize(("score", "row_count"), [(scores.auc, 4), (scores.accuracy, 12)])
def test_the_same_difference_in_every_fold_gets_the_rule_of_three(score, row_count):
    labels, folds = np.tile([0, 0, 1], 4), np.arange(12).reshape(4, 3)
    first, second = (make_run(labels, size * (2 * labels - 1), *folds) for size in (1, 2))
    assert compare.paired(first, second, score) == pytest.approx(
        (0, -3 / row_count, 3 / row_count), rel=0.01
    )


def test_one_fold_gives_an_unbounded_interval():
    first, second = (make_run([0, 1, 0, 1], [0, 0, -z, z], [2, 3]) for z in (1, -1))
    assert compare.paired(first, second, scores.accuracy) == (1, -np.inf, np.inf)


@pytest.mark.filterwarnings("ignore:.*probability.*:FutureWarning")
def test_a_support_vector_machine_is_scored_by_its_own_probabilities():
    svm = make_pipeline(StandardScaler(), SVC(probability=True, random_state=0))
    assert compare.held_out(svm, X, y).score(scores.log_loss) == pytest.approx(0.08, abs=0.01)


@pytest.mark.parametrize(
    "make_model",
    [
        lambda by_class: NaiveBayes(priors=by_class),
        lambda by_class: LogisticRegression(class_weight=by_class),
    ],
)
def test_models_are_fitted_to_the_labels_and_not_their_indices(make_model):
    named = compare.held_out(
        make_model({"no": 0.9, "yes": 0.1}), X[:, :2], np.where(y, "no", "yes")
    )
    numbered = compare.held_out(make_model({0: 0.9, 1: 0.1}), X[:, :2], (y == 0).astype(int))
    assert np.allclose(named.log_proba, numbered.log_proba)


@pytest.mark.parametrize("library", [pl.DataFrame, pl.LazyFrame, pa.table])
def test_any_data_frame_can_be_held_out(library):
    columns, splits = {"a": X[:, 0], "b": X[:, 1]}, compare.stratified_splits(pl.Series(y), 1)
    run = compare.held_out(GaussianNB(), library(columns), pl.Series(y), splits)
    assert np.allclose(run.log_proba, compare.held_out(GaussianNB(), X[:, :2], y).log_proba[:1])


def test_a_repeat_that_would_overwrite_its_own_predictions_raises():
    first, second = compare.stratified_splits(y, 2)
    with pytest.raises(ValueError, match="only once"):
        compare.held_out(GaussianNB(), X, y, [[*first, *second]])


@pytest.fixture(scope="module")
def baseline():
    table = pd.DataFrame(
        {"size": np.round(100 * X[:, 0]), "region": np.where(X[:, 1] > 2, "north", "south")}
    ).astype({"size": int})
    return table, compare.tuned_logistic().fit(table, y == 0)


def test_the_baselines_score_is_accuracy(baseline):
    table, model = baseline
    assert model.score(table, y == 0) == (model.predict(table) == (y == 0)).mean()


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.astype({"size": object}),
        lambda table: table.assign(size=table["size"].map(Decimal)),
        lambda table: table.assign(size=(table["size"] / 100).astype(str)),
        lambda table: table.assign(size=table["size"] + 2**60),
        lambda table: table.assign(flat=np.where(y, 0.3, 0.1 + 0.2) * 2.0**60, empty=np.nan),
        lambda table: table.assign(flat=np.float32(0.3) + np.float32(3e-8) * (y == 0)),
        lambda table: table.to_numpy(),
        pl.from_pandas,
    ],
)
def test_the_baseline_is_the_same_however_the_table_is_stored(baseline, convert):
    table, model = baseline
    actual = compare.tuned_logistic().fit(convert(table), y == 0).predict_proba(convert(table))
    assert np.allclose(actual, model.predict_proba(table), atol=1e-6)


def test_the_baseline_reads_one_row_by_name_and_in_any_spelling(baseline):
    def predict_positive(region):
        return baseline[1].predict_proba(pl.DataFrame({"region": [region], "size": ["1350"]}))[0, 1]

    plain = baseline[1].predict_proba(pd.DataFrame({"size": [1350], "region": ["north"]}))[0, 1]
    assert predict_positive(" North") == plain
    assert plain < predict_positive("east") == predict_positive(None) < predict_positive("south")


def test_the_baselines_categories_can_be_capped():
    capped = compare.tuned_logistic().set_params(columntransformer__remainder__max_categories=3)
    assert capped[:-1].fit_transform(pd.DataFrame({"word": list("aabbcdef")})).shape == (8, 3)


def test_splines_follow_a_curve_that_a_line_cannot():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.uniform(-2, 2, 600), "ties": random.poisson(0.7, 600)})
    truth = 1 / (1 + np.exp(2 - 1.5 * X.x**2))
    y = random.random(600) < truth
    X.loc[:9, "ties"] = np.nan
    curved, straight = (
        np.abs(model().fit(X, y).predict_proba(X)[:, 1] - truth).mean()
        for model in (compare.tuned_splines, compare.tuned_logistic)
    )
    assert curved < 0.06 and straight > 0.2


def test_features_with_few_values_get_no_spline():
    X = pd.DataFrame({"grade": np.arange(60) % 4, "level": list("abc") * 20})
    y = X.grade + (X.level == "a") > 1
    expected = compare.tuned_logistic().fit(X, y).predict_proba(X)
    assert compare.tuned_splines().fit(X, y).predict_proba(X) == pytest.approx(expected)

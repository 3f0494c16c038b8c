import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from chapters.support import simulated
from chapters.support.rotation import SharedVarianceNB, WithinClassPCA
from nbcode import NaiveBayes, compare, scores
from nbcode.repairs import Pruned, Recalibrated, fit_scale

GAUSSIAN_MODELS = [GaussianNB(), NaiveBayes(textbook=True), NaiveBayes()]
REPAIRS = [Pruned(), Recalibrated(NaiveBayes()), Recalibrated(GaussianNB())]


def simulate_signal(rows, seed=0, shift=1.5, classes=2):
    X, y = np.random.default_rng(seed).normal(size=(rows, 10)), np.arange(rows) % classes
    X[:, 0] += shift * y
    return X, y


def loss(model, X, y):
    return scores.log_loss(y, model.predict_log_proba(X))


def log_odds(model, X):
    return scores.log_odds(scores.exact_log_proba(model, X))


@pytest.mark.parametrize("intercept", [True, False])
def test_the_scale_is_all_but_an_unpenalised_logistic_fit_to_the_log_odds(intercept):
    labels, log_proba = compare.held_out(
        GaussianNB(), *load_breast_cancer(return_X_y=True)
    ).pooled()
    slope, intercepts = fit_scale(labels, log_proba, intercept)
    logistic = LogisticRegression(alpha=0, tol=1e-10, fit_intercept=intercept)
    logistic.fit(scores.log_odds(log_proba)[:, None], labels)
    assert slope == pytest.approx(logistic.coef_[0, 0], rel=0.01)
    assert np.diff(intercepts) == pytest.approx(logistic.intercept_, abs=0.01)


def test_recalibration_undoes_fifty_copies():
    X, y = simulated.gaussian_classes(20_000, np.array([2.0]), np.eye(1), np.random.default_rng(0))
    query = np.array([[0.5], [1], [2]])
    model = Recalibrated(GaussianNB()).fit(np.tile(X, 50), y)
    assert model.predict_proba(np.tile(query, 50))[:, 1] == pytest.approx(
        expit(2 * query[:, 0]), abs=0.01
    )


def test_recalibration_without_a_single_error_stays_short_of_certainty():
    X, y = np.r_[np.arange(10), 100 + np.arange(10)][:, None], np.repeat(["no", "yes"], 10)
    model = Recalibrated(GaussianNB()).fit(X, y)
    assert model.predict(X).tolist() == y.tolist()
    assert model.predict_proba(X).max() < 0.99


def test_pruning_keeps_one_copy_of_each_witness():
    X, y = simulated.gaussian_classes(
        2000, np.array([2.0, 1.0]), np.eye(2), np.random.default_rng(0)
    )
    assert sorted(column % 2 for column in Pruned().fit(np.tile(X, 4), y).kept_) == [0, 1]


def test_a_pruned_model_is_naive_bayes_on_the_columns_that_it_kept():
    X, y = load_wine(return_X_y=True, as_frame=True)
    X, y = X.assign(hue=pd.qcut(X.hue, 3).astype(str)), y.map(dict(enumerate("cab")))
    pruned = Pruned().fit(X, y)
    kept = X.iloc[:, pruned.kept_]
    assert np.allclose(pruned.predict_proba(X), NaiveBayes().fit(kept, y).predict_proba(kept))


def test_rotating_within_classes_and_sharing_variances_is_linear_discriminant_analysis():
    X, y = load_wine(return_X_y=True)
    ours = make_pipeline(WithinClassPCA(), SharedVarianceNB()).fit(X, y).predict_proba(X)
    theirs = LinearDiscriminantAnalysis(solver="lsqr").fit(X, y).predict_proba(X)
    assert np.allclose(ours, theirs, atol=1e-6)


def test_on_ordinary_rows_recalibration_is_a_line_even_after_a_change_of_prior():
    X, y = simulate_signal(300)
    model = Recalibrated(NaiveBayes()).fit(X, y).set_params(priors=[0.9, 0.1])
    line = model.slope_ * log_odds(model.model_, X) + np.diff(model.intercepts_)
    assert_allclose(model.decision_function(X), line)
    assert_allclose(model.evidence(X), model.slope_ * model.model_.evidence(X))


@pytest.mark.parametrize("model", GAUSSIAN_MODELS)
@pytest.mark.parametrize(("rows", "far"), [(600, 9999), (600, -1e9), (40, 9999)])
def test_an_outlier_neither_reverses_the_ranking_nor_flattens_it(model, rows, far):
    (X, y), (new, truth) = simulate_signal(rows), simulate_signal(1000, seed=1)
    X[3, 5] = far
    fitted = Recalibrated(model).fit(X, y)
    own = scores.compute_binary_auc(truth == 1, log_odds(fitted.model_, new))
    assert scores.compute_binary_auc(truth == 1, fitted.predict_proba(new)[:, 1]) == pytest.approx(
        own
    )
    new[:2, 6] = far
    # The worse cases can leave the model itself knowing nothing, and then the prior is the mark.
    assert loss(fitted, new, truth) < (0.65 if (rows, far) == (600, 9999) else 0.72)


def test_scores_that_point_the_wrong_way_keep_their_order_and_say_next_to_nothing():
    X, y = simulate_signal(200)
    slope, _ = fit_scale(y, scores.from_log_odds(-X[:, 0]))
    assert 1e-4 < slope < 0.01


@pytest.mark.parametrize("classes", [2, 3])
def test_the_evidence_of_a_wild_row_still_adds_up(classes):
    X, y = simulate_signal(300, classes=classes)
    model = Recalibrated(NaiveBayes(textbook=True)).fit(X, y)
    X[0, 5], X[1, 0] = 1e12, -300
    evidence = model.evidence(X[:3])
    total = evidence.sum(axis=1) if classes == 2 else evidence.T.groupby("class").sum().T
    assert_allclose(total + model.prior_score_, model.decision_function(X[:3]), atol=1e-9)
    assert np.abs(evidence.to_numpy()).max() < 100


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", [DecisionTreeClassifier(random_state=0), KNeighborsClassifier()])
def test_stated_certainties_become_sound_probabilities(model, classes):
    fitted = Recalibrated(model).fit(*simulate_signal(600, classes=classes))
    assert loss(fitted, *simulate_signal(1000, 1, classes=classes)) < 0.95 * np.log(classes)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "build",
    [
        lambda prior: NaiveBayes(priors=prior),
        lambda prior: NaiveBayes(priors=prior and {"yes": prior[1], "no": prior[0]}),
        lambda prior: BernoulliNB(class_prior=prior and [50 * each for each in prior]),
        lambda prior: make_pipeline(StandardScaler(), make_pipeline(GaussianNB(priors=prior))),
        lambda prior: GridSearchCV(GaussianNB(priors=prior), {}, cv=2),
        lambda prior: Recalibrated(NaiveBayes(), priors=prior),
    ],
)
def test_a_prior_stated_in_the_model_holds(build, intercept):
    X, y = simulate_signal(100)
    y = np.where(y, "yes", "no")
    plain, rare = (Recalibrated(build(each), intercept).fit(X, y) for each in (None, [0.98, 0.02]))
    assert_allclose(rare.decision_function(X), plain.decision_function(X) - np.log(49))
    rare.set_params(priors=[0.5, 0.5])
    assert_allclose(rare.decision_function(X), plain.decision_function(X))


def test_a_frozen_model_is_left_as_it_was():
    X, y = simulate_signal(100)
    frozen = FrozenEstimator(GaussianNB(priors=[0.98, 0.02]).fit(X, y))
    assert Recalibrated(frozen).fit(X, y).predict_proba(X)[:, 1].mean() < 0.2
    assert frozen.estimator.priors == [0.98, 0.02]


def simulate_votes(rows, seed):
    """Thirty witnesses who repeat one report, which is wrong a fifth of the time."""
    random, y = np.random.default_rng(seed), np.arange(rows) % 2
    report = y ^ (random.random(rows) < 0.2)
    return report[:, None] ^ (random.random((rows, 30)) < 0.05), y


def simulate_heavy_tailed_noise(rows, seed):
    return np.random.default_rng(seed).standard_cauchy((rows, 30)), np.arange(rows) % 2


@pytest.mark.parametrize("model", REPAIRS)
@pytest.mark.parametrize("draw", [simulate_votes, simulate_heavy_tailed_noise])
def test_twenty_rows_seldom_score_far_worse_than_the_prior(model, draw):
    losses = [loss(clone(model).fit(*draw(20, seed)), *draw(500, 99)) for seed in range(40)]
    assert np.mean(losses) < 0.72
    assert np.mean(np.array(losses) > 0.9) <= 0.05  # a few samples of noise look like signal


@pytest.mark.parametrize("model", [*REPAIRS, Recalibrated(DecisionTreeClassifier(random_state=0))])
@pytest.mark.parametrize("as_weights", [True, False])
def test_a_row_does_not_vouch_for_itself(model, as_weights):
    X, y = simulate_signal(200, shift=0)
    counts = np.where(y, 20, 15)
    rows = (X, y, counts) if as_weights else (X.repeat(counts, axis=0), y.repeat(counts))
    assert loss(clone(model).fit(*rows), *simulate_signal(1000, 1, shift=0)) < 0.72


@pytest.mark.parametrize("model", REPAIRS)
def test_class_balancing_weights_act_as_an_even_prior(model):
    X, y = simulate_signal(1900)
    X, y = (each[(y == 0) | (np.arange(1900) < 100)] for each in (X, y))
    balanced = clone(model).fit(X, y, 500 / np.bincount(y)[y])
    even = clone(model).set_params(priors=[0.5, 0.5]).fit(X, y)
    assert loss(balanced, *simulate_signal(2000, 1)) == pytest.approx(
        loss(even, *simulate_signal(2000, 1)), abs=0.02
    )


def test_a_weight_on_a_sparse_row_is_so_many_repeats():
    X, y = texts(60, 0)
    X, counts = CountVectorizer().fit_transform(X), np.arange(60) % 5
    rows, model = np.repeat(range(60), counts), Recalibrated(MultinomialNB())
    actual = clone(model).fit(X, y, counts).predict_proba(X)
    assert_allclose(actual, model.fit(X[rows], y[rows]).predict_proba(X))


@pytest.mark.parametrize("model", [*REPAIRS[:2], Recalibrated(BernoulliNB())])
def test_a_table_of_counts_is_its_rows_written_out(model):
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 2), np.repeat([0, 1], 4)
    counts = np.array([63, 27, 7, 3, 3, 7, 27, 63])
    actual = clone(model).fit(X, y, counts).predict_proba(X)
    assert_allclose(
        actual, clone(model).fit(X.repeat(counts, 0), y.repeat(counts)).predict_proba(X)
    )
    assert actual[:4, 1] == pytest.approx(counts[4:] / (counts[:4] + counts[4:]), abs=0.05)


@pytest.mark.parametrize("model", REPAIRS)
@pytest.mark.parametrize("columns", [2, 6])
@pytest.mark.parametrize("form", [np.asarray, np.sign])
def test_inner_folds_ignore_every_order(model, columns, form):
    X, y = simulate_signal(120)
    X = form(X[:, :columns] + y[:, None] - 1)
    order = np.random.default_rng(0).permutation(len(y))
    actual = clone(model).fit(X[order, ::-1], 1 - y[order]).predict_proba(X[:, ::-1])[:, ::-1]
    assert_allclose(actual, clone(model).fit(X, y).predict_proba(X), atol=1e-6)


def test_pruning_listens_to_the_weights():
    X, y = simulate_signal(400)
    X[200:, [0, 1]] = X[200:, [1, 0]]
    first_half = np.repeat([0.999, 0.001], 200)
    assert {0, 1} & set(Pruned().fit(X, y, first_half).kept_) == {0}
    assert {0, 1} & set(Pruned().fit(X, y, 1 - first_half).kept_) == {1}


def test_the_model_inside_pruning_reads_columns_as_pruning_does():
    X, y = simulate_signal(120, shift=3)
    X = pd.DataFrame({"text": X[:, 0].round(2).astype(str), "code": X[:, 1].round().astype(str)})
    X["grade"] = np.resize([*"123456"], 120)
    # The few rows that have weight would not show that "grade" holds codes.
    for weights in None, np.arange(120) < 8:
        pruned = Pruned(categorical=["code"]).fit(X, y, weights)
        assert pruned.model_._schema.categories.keys() == pruned._schema.categories.keys() == {1, 2}
        assert np.isfinite(pruned.evidence(X)).all(axis=None)


def texts(rows, seed):
    random, y = np.random.default_rng(seed), np.arange(rows) % 2
    return [" ".join(f"w{n}" for n in random.integers(20, size=8) + 5 * each) for each in y], y


@pytest.mark.parametrize(
    ("model", "form"),
    [
        (make_pipeline(CountVectorizer(), MultinomialNB()), list),
        (make_pipeline(CountVectorizer(), LinearSVC()), pd.Series),
        (make_pipeline(CountVectorizer(), MultinomialNB()), pl.Series),
        (
            make_pipeline(DictVectorizer(), MultinomialNB()),
            lambda each: [dict.fromkeys(text.split(), 1) for text in each],
        ),
        (
            MultinomialNB(),
            lambda each: sparse.coo_array(
                CountVectorizer(vocabulary=[f"w{n}" for n in range(25)]).transform(each)
            ),
        ),
    ],
)
def test_any_input_that_the_model_takes_can_be_recalibrated(model, form):
    (X, y), (new, truth) = texts(200, 0), texts(200, 1)
    fitted = Recalibrated(model).fit(form(X), y)
    assert loss(fitted, form(new), truth) < 0.3
    assert not hasattr(fitted, "evidence")
    assert not hasattr(fitted, "prior_score_")
    scaled = Recalibrated(model).fit(form(X[::-1]), y[::-1], np.full(200, 2.5))
    assert_allclose(scaled.predict_proba(form(new)), fitted.predict_proba(form(new)), atol=1e-3)


def test_a_stock_model_is_given_any_frame_by_name():
    X, y = simulate_signal(100)
    frame = pl.DataFrame(X)
    model = Recalibrated(GaussianNB()).fit(frame, y)
    backwards = frame.select(frame.columns[::-1])
    assert_allclose(model.predict_proba(backwards), clone(model).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("rare", [[0], [0, 1]])
def test_a_stock_model_may_have_a_class_that_is_rare_or_of_no_weight(rare):
    X, y = simulate_signal(100)
    y[rare] = 2
    assert Recalibrated(LogisticRegression()).fit(X, y).predict_proba(X)[:, 2].mean() < 0.05
    assert not Recalibrated(GaussianNB()).fit(X, y, y != 2).predict_proba(X)[:, 2].any()
    assert np.isfinite(loss(Recalibrated(LogisticRegression()).fit(X, y == 2), X, 1 * (y == 2)))


def test_weights_are_refused_if_the_model_cannot_take_them():
    model = Recalibrated(make_pipeline(StandardScaler(), KNeighborsClassifier()))
    with pytest.raises(ValueError, match="KNeighborsClassifier takes no sample_weight"):
        model.fit(*simulate_signal(50), np.arange(50))

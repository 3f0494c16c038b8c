import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn import metrics
from sklearn.datasets import load_iris
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from nbcode import scores


@pytest.mark.parametrize("class_count", [2, 4])
def test_scores_match_scikit_learn_where_nothing_saturates(class_count):
    random = np.random.default_rng(0)
    labels = random.integers(class_count, size=300)
    log_proba = log_softmax(
        random.normal(size=(300, class_count)) + np.eye(class_count)[labels], axis=1
    )
    proba = np.exp(log_proba)
    assert scores.accuracy(labels, log_proba) == metrics.accuracy_score(
        labels, proba.argmax(axis=1)
    )
    assert scores.log_loss(labels, log_proba) == pytest.approx(metrics.log_loss(labels, proba))
    brier = metrics.brier_score_loss(labels, proba, scale_by_half=True)
    assert scores.brier(labels, log_proba) == pytest.approx(brier)
    auc = metrics.roc_auc_score(
        labels, proba if class_count > 2 else proba[:, 1], multi_class="ovr"
    )
    assert scores.auc(labels, log_proba) == pytest.approx(auc)


def test_exact_scores_survive_saturation_and_the_clipped_one_does_not():
    labels, log_proba = np.array([1, 0, 1]), scores.from_log_odds(np.array([-3000.0, 600, 900]))
    assert scores.log_loss(labels, log_proba) == pytest.approx(1200)
    assert scores.auc(labels, log_proba) == 0.5
    assert scores.clipped_log_loss(labels, log_proba) == pytest.approx(2 * 34.54 / 3, abs=0.01)


def test_auc_is_nan_without_both_classes():
    assert np.isnan(scores.auc(np.array([1, 1]), scores.from_log_odds(np.array([0.0, 1]))))


def test_confident_errors_are_a_fraction_of_the_errors():
    log_proba = scores.from_log_odds(np.array([9.0, 1, 9, -9]))
    assert scores.confident_error_rate(np.array([0, 0, 1, 0]), log_proba) == 0.5


@pytest.mark.filterwarnings("ignore:.*probability.*:FutureWarning")
@pytest.mark.parametrize(
    "model",
    [
        GaussianNB(),
        LogisticRegression(),
        SVC(probability=True, random_state=0),
        SVC(probability=True, random_state=0, decision_function_shape="ovo"),
        SGDClassifier("modified_huber", random_state=0),
        SGDClassifier("log_loss", random_state=0),
        AdaBoostClassifier(n_estimators=3),
        GradientBoostingClassifier(n_estimators=3),
    ],
)
@pytest.mark.parametrize("first_row", [0, 50])
def test_exact_log_proba_agrees_with_a_pipelines_probabilities(model, first_row):
    X, y = (part[first_row:] for part in load_iris(return_X_y=True))
    fitted = make_pipeline(StandardScaler(), model).fit(X, y)
    assert np.allclose(np.exp(scores.exact_log_proba(fitted, X)), fitted.predict_proba(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_odds_are_exact_where_probabilities_saturate(dtype):
    model = LogisticRegression().fit(np.array([[-1], [1]], dtype), [0, 1])
    X = np.array([[-1e4], [0.3], [20], [50], [1e4]], dtype)
    assert scores.log_odds(scores.exact_log_proba(model, X)) == pytest.approx(
        model.decision_function(X)
    )


def test_a_model_with_no_probabilities_raises():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="LinearSVC gives no probabilities"):
        scores.exact_log_proba(make_pipeline(StandardScaler(), LinearSVC()).fit(X, y), X)

"""The breast-cancer protocol and the shop, against values that were computed independently."""

import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

from chapters.support import simulated
from chapters.support.studies import cancer, copying, engine, repairing
from nbcode import scores
from nbcode.repairs import Recalibrated


def compute_pooled_scores(run):
    """Pool each repeat's folds, for AUC as for the other scores, as the published figures do."""
    return pd.Series({name: run.pooled_score(score) for name, score in cancer.SCORES.items()})


def make_copying_case(family, copies):
    def compute_scores():
        clipped = copying.report(family).clipped[copies]
        return {**compute_pooled_scores(copying.runs(family)[copies]), "clipped": clipped}

    return compute_scores


def make_study_case(study, name):
    return lambda: compute_pooled_scores(study()[name])


# Accuracy, pooled AUC of the log-odds, clipped log loss, exact log loss
RUNS = {
    "logistic": (
        make_study_case(cancer.baselines, "Logistic regression"),
        "0.9807 0.9952 0.073 0.073",
    ),
    "naive": (make_study_case(cancer.baselines, "Naive Bayes"), "0.9395 0.9876 0.611 0.613"),
    "all x2": (make_copying_case("all", 2), "0.9385 0.9876 0.982 1.202"),
    "all x3": (make_copying_case("all", 3), "0.9385 0.9876 1.191 1.794"),
    "all x5": (make_copying_case("all", 5), "0.9381 0.9876 1.479 2.979"),
    "all x10": (make_copying_case("all", 10), "0.9385 0.9876 1.789 5.945"),
    "size x2": (make_copying_case("size", 2), "0.9329 0.9864 0.924 1.038"),
    "size x5": (make_copying_case("size", 5), "0.9216 0.9803 1.931 3.049"),
    "size x10": (make_copying_case("size", 10), "0.9142 0.9746 2.639 7.031"),
    "texture x2": (make_copying_case("texture", 2), "0.9448 0.9895 0.549 0.550"),
    "texture x5": (make_copying_case("texture", 5), "0.9504 0.9905 0.461 0.461"),
    "texture x10": (make_copying_case("texture", 10), "0.9364 0.9854 0.771 0.775"),
    "platt": (
        make_study_case(repairing.recalibration, "Platt, on log-odds"),
        "0.9399 0.9870 0.149 0.149",
    ),
    "three columns": (
        make_study_case(repairing.pruning, "Three means"),
        "0.9114 0.9762 0.199 0.199",
    ),
    "whitened": (
        make_study_case(repairing.rotations, "PCA, whitened"),
        "0.8496 0.9194 1.279 2.759",
    ),
    "not whitened": (
        make_study_case(repairing.rotations, "PCA, not whitened"),
        "0.8496 0.9194 1.279 2.759",
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_scores_match_to_their_printed_digits(name):
    run, expected = RUNS[name]
    assert "{accuracy:.4f} {auc:.4f} {clipped:.3f} {log_loss:.3f}".format(**run()) == expected


def test_recalibrated_matches_plain_platt_scaling():
    loss = cancer.run(Recalibrated(GaussianNB())).score(scores.log_loss)
    assert loss == pytest.approx(RUNS["platt"][0]().log_loss, abs=0.002)
    slope = repairing.PlainPlatt().fit(*cancer.load()).line_.coef_.item()
    assert f"{Recalibrated(GaussianNB()).fit(*cancer.load()).slope_:.2f}" == f"{slope:.2f}"


@pytest.mark.parametrize(("name", "share"), [("logistic", "9%"), ("naive", "67%"), ("platt", "2%")])
def test_confident_errors(name, share):
    assert f"{RUNS[name][0]().confident_errors:.0%}" == share


@pytest.mark.parametrize(("positive", "expected"), [(1, "80% 0.955"), (0, "34% 0.981")])
def test_saturation_at_ten_copies(positive, expected):
    assert "{saturated:.0%} {auc:.3f}".format(**copying.rounded(positive).loc[10]) == expected


def test_the_variance_floor_makes_accuracy_depend_on_units():
    assert engine.units().GaussianNB.round(4).tolist() == [0.9395, 0.9318, 0.9083]


def test_stock_calibrators():
    runs = repairing.recalibration()
    for name in "Platt, on log-odds", "Stock sigmoid", "Stock temperature":
        assert f"{runs[name].score(scores.log_loss):.2f}" == "0.15"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("PCA within classes", "0.904 2.31"),
        ("PCA, shared variances", "0.935 0.16"),
        ("PCA within classes, shared variances", "0.956 0.134"),
        ("Linear discriminant analysis", "0.956 0.134"),
    ],
)
def test_controlled_rotations(name, expected):
    assert (
        "{accuracy:.3f} {log_loss:.3g}".format(**make_study_case(repairing.rotations, name)())
        == expected
    )


def test_simulated_shop_scores():
    assert simulated.shop().bought.sum() == 1306
    auc = engine.shop_scores().auc
    assert auc[["Gaussian", "Bernoulli", "True probabilities"]].round(3).tolist() == [
        0.657,
        0.654,
        0.684,
    ]
    assert auc["Logistic regression"] == pytest.approx(0.686, abs=0.0015)

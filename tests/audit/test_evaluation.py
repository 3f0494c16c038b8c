"""Findings, diagnostics, folds and sampling, on tables with known faults."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context

from nbcode.audit import Refusal, as_json, audit, read_table


def get_findings(result):
    return {finding.kind: finding for finding in result.findings}


def parse_diagnosis(result):
    return json.loads(as_json(result))["diagnosis"]


def test_clean_table_has_no_findings(table, save):
    table["Größe"] = np.random.default_rng(1).normal(table.sold == "yes")
    assert audit(save(table), "sold").findings == []


def test_duplicate_features_one_hot_features_and_sentinels_are_reported(table, save):
    table = pd.get_dummies(table.drop(columns="Größe"), columns=["town"], dtype=float)
    table = table.assign(
        cost=table.price, age=[-999, *np.random.default_rng(0).integers(20, 60, 59)]
    )
    assert {finding.kind: finding.columns for finding in audit(save(table), "sold").findings} == {
        "duplicate_columns": ["price", "cost"],
        "one_hot": ["town_Besançon", "town_Cork", "town_Köln"],
        "sentinel": ["age"],
    }


def test_shared_sentinel_is_reported_once_with_all_its_digits(table, save):
    amounts = [99999999.0, *np.random.default_rng(0).integers(20, 60, 59)]
    table = table.drop(columns="Größe").assign(income=amounts, debt=amounts[::-1])
    [finding] = audit(save(table), "sold").findings
    assert finding.columns == ["income", "debt"]
    assert "--missing=99999999." in finding.message


def test_duplicate_rows_share_a_fold_unless_chance_explains_them(table, save):
    result = audit(save(pd.concat([table, table])), "sold")
    assert "60, the first on line 62" in get_findings(result)["duplicate_rows"].message
    for train, test in result.folds.splits[0]:
        assert not set(train % 60) & set(test % 60)

    result = audit(save(table[["town", "sold"]]), "sold")
    assert "each counts as a new row" in get_findings(result)["duplicate_rows"].message
    assert result.folds.description == "5 stratified folds"


def test_diagnosis_reports_exactly_the_planted_structure(save):
    rng = np.random.default_rng(0)
    y, (a, b, c, d, e) = np.arange(1_000) % 2, rng.normal(size=(5, 1_000))
    bit = rng.integers(2, size=1_000)
    table = pd.DataFrame({"size": a + y, "width": a + y + b / 5, "skewed": np.exp(1.5 * (c + y))})
    result = audit(save(table.assign(noise=d, first=bit, second=bit ^ y ^ (e > 0.8), y=y)), "y")
    diagnosis = parse_diagnosis(result)
    [group], [pair] = diagnosis["redundant_groups"], diagnosis["interactions"]
    assert (group["columns"], group["rows"], group["fewest_rows"]) == (["size", "width"], 1000, 500)
    assert (pair["first"], pair["second"]) == ("first", "second")
    assert diagnosis["wrong_shapes"] == []  # NaiveBayes fits the skewed feature as well as bins do
    assert "leak" not in get_findings(result)

    result = audit(save(table.assign(refund=y * (5 + d), y=y)), "y")
    assert get_findings(result)["leak"].columns == ["refund"]


def test_no_group_is_in_both_train_and_test(save):
    groups = np.arange(400) // 4
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=400), "shop": groups})
    result = audit(save(table.assign(y=groups % 2)), "y", group="shop", repeats=2)
    assert json.loads(as_json(result))["rows_scored"] == 400
    first_split, second_split = result.folds.splits
    for train, test in (*first_split, *second_split):
        assert not set(groups[train]) & set(groups[test])


def test_time_folds_train_on_the_past_and_score_only_learnable_classes(save):
    rng = np.random.default_rng(0)
    days = rng.integers(40, size=400)
    labels = np.where(days == 39, 2, np.arange(400) % 2)  # class 2 appears on the last day
    table = pd.DataFrame({"x": rng.normal(size=400), "day": days, "y": labels})
    result = audit(save(table), "y", time="day", repeats=3)
    [split] = result.folds.splits
    assert all(days[train].max() < days[test].min() for train, test in split)
    assert result.scores.log_loss["base_rate"] == pytest.approx(np.log(2), abs=0.02)
    with pytest.raises(Refusal, match="split by time"):
        audit(save(table.assign(y=np.sort(labels), day=np.arange(400) // 200)), "y", time="day")


def test_sample_is_stratified_and_keeps_enough_rows_of_a_rare_class(save):
    labels = ["a"] * 7_500 + ["b"] * 2_490 + ["c"] * 10
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=10_000), "y": labels})
    result = audit(save(table), "y", max_rows=1_000)
    assert np.bincount(result.runs["base_rate"].labels).tolist() == [750, 249, 7]


def test_groups_reach_the_folds_the_final_fit_and_the_generated_code(save):
    rng, subjects = np.random.default_rng(0), np.arange(40).repeat(6)
    X = pd.DataFrame(rng.normal(size=(40, 8))[subjects] + rng.normal(0, 0.05, (240, 8)))
    X = X.add_prefix("x").assign(x0=X[0] + 2 * (subjects % 2), subject=subjects, y=subjects % 2)
    result = audit(save(X), "y", group="subject")
    assert parse_diagnosis(result)["wrong_shapes"] == []

    X, y, groups = read_table(result.reading.path, "y", group="subject", return_groups=True)
    for name in "weighted", "logistic":
        assert result.scores.log_loss[name] < 0.65
        result = replace(result, choice=result.choice._replace(model=name))
        with config_context(enable_metadata_routing=True):
            expected = result.model.fit(X, y, groups=groups).predict_proba(X)
        assert not np.allclose(result.model.fit(X, y).predict_proba(X), expected, atol=0.01)
        exec(result.code, namespace := {})
        for model in result.fitted, namespace["model"]:
            assert model.predict_proba(X) == pytest.approx(expected)


def test_class_confined_to_one_group_gives_finite_scores(save):
    rng, shops = np.random.default_rng(0), np.arange(200) // 40
    y = np.where(np.arange(200) < 10, 2, np.arange(200) % 2)
    table = pd.DataFrame({"x": rng.normal(2 * y), "shop": shops, "y": y})
    result = audit(save(table), "y", group="shop")
    assert 0 <= parse_diagnosis(result)["auc_alone"]["x"] <= 1
    assert np.isfinite(result.scores.log_loss).all()

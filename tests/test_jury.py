"""`Jury`, beyond what every classifier promises."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

import nbcode
from chapters.support import benchmarks, juries
from chapters.support.juries import DESIGN, Simulated, make_singletons
from nbcode import Jury, load, save, scores
from nbcode.data import judges, rain

FAMILY = DESIGN["A family of six, and three others"]
quick = settings(derandomize=True, deadline=None, max_examples=5, database=None)


def keep_labels(y, count=20):
    return y.where(y.index < count)


def compute_loss(X, y, labels, **parameters):
    """Fit to the first 1,000 rows, and return the log loss on the rest."""
    jury = Jury(**parameters).fit(X[:1000], labels[:1000])
    return scores.log_loss(y[1000:].to_numpy(), jury.predict_log_proba(X[1000:]))


def compute_logistic_loss(X, y, row_count):
    fitted = LogisticRegression().fit(X[:row_count], y[:row_count])
    return scores.log_loss(y[1000:].to_numpy(), fitted.predict_log_proba(X[1000:]))


def draw_votes(accuracies, shares=(0.5, 0.5), row_count=2000, seed=0):
    """Return independent votes, whose errors are spread evenly, and the true classes."""
    random, size = np.random.default_rng(seed), (row_count, len(accuracies))
    y = random.choice(len(shares), row_count, p=shares)
    errors = (random.random(size) > accuracies) * random.integers(1, len(shares), size)
    return pd.DataFrame((y[:, None] + errors) % len(shares)), pd.Series(y)


def keep_votes(X, count, seed=0):
    """Keep `count` random votes in each row."""
    return X.where(np.random.default_rng(seed).random(X.shape).argsort(axis=1) < count)


class TestWithoutLabels:
    @quick
    @given(st.integers(0, 1000))
    def test_a_sparse_crowd_keeps_its_classes_and_matches_the_majority(self, seed):
        X, y = draw_votes([0.8] * 100, [1 / 3] * 3, 1000, seed)
        jury = Jury().fit(X := keep_votes(X, 3, seed))
        counts = np.array([X.eq(label).sum(axis=1) for label in range(3)])
        assert jury.classes_.tolist() == [0, 1, 2]
        assert jury.score(X, y) > np.mean(counts.argmax(axis=0) == y) - 0.025

    def test_spammers_are_found(self):
        accuracies = np.repeat([0.9, 0.5], 20)
        X, y = draw_votes(accuracies)
        jury = Jury().fit(X := keep_votes(X, 5))
        weighted = (2 * X - 1).fillna(0) @ logit(accuracies)
        best = np.where(weighted.abs() < 1e-9, 0.5, (weighted > 0) == y).mean()
        assert jury.score(X, y) > best - 0.015 > (X.mean(axis=1).round() == y).mean()

    @pytest.mark.parametrize(("size", "rater_count"), [(5, 5), (10, 3)])
    def test_ratings_are_as_good_as_their_rounded_mean(self, size, rater_count):
        random = np.random.default_rng(0)
        y = random.integers(1, size + 1, 2000)
        X = (y[:, None] + random.normal(0, 0.8, (2000, rater_count))).round().clip(1, size)
        jury, scale = Jury().fit(X), np.arange(1, size + 1)
        assert jury.predict(np.tile(scale[:, None], rater_count)).tolist() == scale.tolist()
        assert jury.score(X, y) > np.mean(X.mean(axis=1).round() == y) - 0.015

    def test_a_rare_class_wins_when_all_name_it(self):
        X, _ = draw_votes([0.9] * 4, [0.49, 0.49, 0.02])
        assert Jury().fit(X).predict_proba([[2] * 4])[0, 2] > 0.8

    @pytest.mark.parametrize("priors", [None, [0.98, 0.02]])
    def test_a_rare_class_is_not_inflated(self, priors):
        X, y = draw_votes([0.85] * 5, [0.98, 0.02], 5000)
        jury = Jury(priors=priors).fit(X)
        assert jury.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)
        assert jury.prevalence_.estimate[1] == pytest.approx(y.mean(), abs=0.01)
        assert jury.predict([[1] * 5]) == [1]

    def test_a_shared_error_does_not_make_it_as_sure_as_independence_would(self):
        X, y = DESIGN["One shared error"].draw(3000, seed=7)
        shares = ((X.sum(axis=1) + 0.5) / 10)[1000:]
        share_loss = -np.log(np.where(y[1000:], shares, 1 - shares)).mean()
        assert compute_loss(X, y, keep_labels(y, 0)) < 1.05 * share_loss

    def test_a_vote_that_a_voter_never_gave_in_training_means_what_it_says(self):
        X, _ = draw_votes([0.8] * 5)
        X[5], X[6] = pd.Series([0, 0]), np.nan
        evidence = Jury().fit(X).evidence(pd.DataFrame([[1] * 7]))
        assert (evidence[[5, 6]] > 0.5).all(axis=None)


class TestWithLabels:
    def test_independent_voters_get_the_log_odds_of_being_right(self):
        accuracies = np.array([0.6, 0.7, 0.7, 0.8, 0.8, 0.85])
        X, y = draw_votes(accuracies, row_count=8000)
        yes, no = Jury().fit(X, y).evidence([[1] * 6, [0] * 6]).to_numpy()
        assert_allclose((yes - no) / 2, logit(accuracies), rtol=0.15)

    @pytest.mark.parametrize("panel", ["Independent", "A family of six, and three others"])
    def test_twenty_beat_logistic_regression(self, panel):
        X, y = DESIGN[panel].draw(3000, seed=7)
        assert compute_loss(X, y, keep_labels(y)) < 0.9 * compute_logistic_loss(X, y, 20)

    @pytest.mark.parametrize("panel", ["Shared error, mixed skill", "Weak and alike", "Scores"])
    def test_all_bring_it_close_to_logistic_regression(self, panel):
        X, y = DESIGN[panel].draw(3000, seed=7)
        assert compute_loss(X, y, y) < 1.1 * compute_logistic_loss(X, y, 1000)

    def test_they_overrule_a_panel_that_is_backwards(self):
        X, y = FAMILY.draw(3000, seed=7)
        assert compute_loss(1 - X, y, keep_labels(y)) < 1.2 * compute_loss(X, y, keep_labels(y))

    def test_they_expose_a_panel_that_agrees_about_nothing_useful(self):
        X, y = Simulated(make_singletons(7), (0, 0), shared=0.6).draw(3000, seed=7)
        assert compute_loss(X, y, keep_labels(y, 40)) < 1.05 * np.log(2)

    def test_a_shorter_series_is_aligned_by_index(self):
        X, y = (data.rename(index="item {}".format) for data in FAMILY.draw(300, seed=7))
        labels = y.sample(30, random_state=0)
        expected = Jury().fit(X, labels.reindex(y.index)).predict_proba(X)
        assert_allclose(Jury().fit(X, labels).predict_proba(X), expected)
        with pytest.raises(ValueError, match="y cannot be aligned"):
            Jury().fit(X, labels.reset_index(drop=True))

    def test_labels_that_were_chosen_by_class_do_not_shift_the_prior(self):
        X, y = draw_votes([0.8] * 5, [0.9, 0.1])
        with pytest.raises(ValueError, match=r"y holds only \[1\].*`classes`"):
            Jury().fit(X, y[y == 1][:100])
        with pytest.warns(UserWarning, match="Every label in y is of one class"):
            jury = Jury(classes=[0, 1]).fit(X, y[y == 1][:100])
        assert jury.score(X, y) > Jury().fit(X).score(X, y) - 0.01 > 0.93

    def test_groups_keep_near_copies_from_confirming_noise(self):
        random, groups = np.random.default_rng(0), np.arange(1000) // 10
        X = random.normal(size=(100, 20))[groups] + random.normal(0, 0.01, (1000, 20))
        jury = Jury().fit(X, groups % 2, groups=groups)
        assert -jury.predict_log_proba(random.normal(size=(1000, 20))).mean() < 0.78


class TestVoters:
    @quick
    @given(st.integers(0, 8), st.sampled_from([0, 20, 1000]))
    def test_copies_change_nothing_and_share_the_evidence(self, index, label_count):
        X, y = FAMILY.draw(1000, seed=index)
        copied = X.assign(**{f"copy {number}": X.iloc[:, index] for number in range(9)})
        labels = keep_labels(y, label_count)
        one, ten = (Jury().fit(data, labels).evidence(data) for data in (X, copied))
        assert_allclose(ten.sum(axis=1), one.sum(axis=1), atol=1e-6)
        assert_allclose(ten["copy 3"], one.iloc[:, index] / 10, atol=1e-6)

    def test_copies_with_errors_change_little(self):
        X, y = DESIGN["Independent"].draw(3000, seed=7)
        flips = np.random.default_rng(0).random((3000, 10)) < 0.03
        copied = X.join(pd.DataFrame(flips ^ X.to_numpy(bool)[:, :1]).add_prefix("copy "))
        assert compute_loss(copied, y, keep_labels(y)) < 1.15 * compute_loss(X, y, keep_labels(y))

    def test_a_contrary_one_is_as_good_as_any(self):
        X, y = FAMILY.draw(3000, seed=7)
        flipped = X.assign(**{"witness 8": 1 - X["witness 8"]})
        expected = compute_loss(X, y, keep_labels(y))
        assert compute_loss(flipped, y, keep_labels(y)) == pytest.approx(expected, rel=0.1)

    def test_constant_empty_and_useless_ones_have_little_evidence(self):
        X, y = DESIGN["Independent"].draw(1000, seed=7)
        useless = np.random.default_rng(0).integers(2, size=1000)
        X = X.assign(constant=1, empty=np.nan, useless=useless)
        spreads = Jury().fit(X).evidence(X).std()
        assert_allclose(spreads[["constant", "empty"]], 0, atol=1e-9)
        assert spreads["useless"] < spreads[:7].median() / 5

    @pytest.mark.parametrize("label_count", [0, 20])
    @pytest.mark.parametrize("size", [1, 2])
    def test_one_or_two_are_enough(self, size, label_count):
        X, y = Simulated(make_singletons(size)).draw(3000, seed=7)
        loss = compute_loss(X, y, keep_labels(y, label_count))
        assert loss < 1.2 * compute_logistic_loss(X, y, 1000)

    def test_rules_that_only_ever_name_one_class(self):
        X, y = Simulated(make_singletons(8)).draw(3000, seed=7)
        fires = (X == [0, 1] * 4) & (np.random.default_rng(0).random(X.shape) < 0.6)
        loss = compute_loss(X.where(fires), y, keep_labels(y))
        assert loss < 1.15 * compute_logistic_loss(fires, y, 1000)

    def test_a_schedule_of_abstentions_is_not_mistaken_for_the_classes(self):
        X, y = Simulated(make_singletons(12)).draw(3000, seed=7)
        X = X.where(np.arange(3000)[:, None] % 2 == np.arange(12) % 2)
        limit = compute_logistic_loss(X.fillna(0.5), y, 1000)
        assert compute_loss(X, y, keep_labels(y)) < 1.2 * limit

    @pytest.mark.parametrize("outlier", [-9999, 9999])
    def test_one_outlier_does_not_silence_a_score(self, outlier):
        y = np.arange(600) % 2
        X = np.random.default_rng(0).normal(np.c_[2 * y, 0 * y, 0 * y])
        corrupted = X.copy()
        corrupted[3, 0] = outlier
        assert Jury().fit(corrupted, y).score(X, y) > Jury().fit(X, y).score(X, y) - 0.02 > 0.75

    def test_an_amount_among_zeros_has_its_own_evidence(self):
        random, y = np.random.default_rng(0), np.arange(3000) % 10 < 3
        amounts = (random.random(3000) < np.where(y, 0.09, 0.0043)) * random.lognormal(5, 1.5, 3000)
        assert Jury().fit(amounts[:, None], y).predict_proba([[20]])[0, 1] > 0.75

    @pytest.mark.parametrize("order", ["C", "F"])
    def test_a_wide_array_is_read_as_its_columns_are(self, order):
        X = keep_votes(draw_votes([0.8] * 40, row_count=300)[0], 4)
        array, text = np.array(X, order=order), X.map({0: "no", 1: "yes"}.get)
        assert_allclose(
            Jury().fit(array).predict_proba(array), Jury().fit(text).predict_proba(text)
        )

    def test_counts_equal_repeated_rows_when_rows_are_sampled(self):
        X, _ = draw_votes([0.7] * 20, row_count=4000)
        counts = np.random.default_rng(0).integers(1, 4, 4000)
        repeated = X.loc[X.index.repeat(counts)].sample(frac=1, random_state=0)
        expected = Jury().fit(repeated).predict_proba(X)
        assert_allclose(Jury().fit(X, sample_weight=counts).predict_proba(X), expected, atol=1e-9)


class TestClasses:
    X, y = FAMILY.draw(1000, seed=7)

    @pytest.mark.parametrize(
        ("votes", "labels", "tolerance"),
        [
            (["no", "yes"], ["no", "yes"], 1e-9),
            ([" No", "YES"], ["no", "yes"], 1e-9),
            ([False, True], [0, 1], 1e-9),
            ([-1, 1], [-1, 1], 1e-9),
            ([-1, 1], [0, 1], 0.08),
            (["thumb down", "thumb up"], ["ham", "spam"], 0.08),
            ([1, 0], ["ham", "spam"], 0.08),
        ],
    )
    def test_any_coding_gives_much_the_same_probabilities(self, votes, labels, tolerance):
        X = np.array(votes)[self.X]
        y = [labels[label] if row < 20 else None for row, label in enumerate(self.y)]
        jury, plain = Jury().fit(X, y), Jury().fit(self.X, keep_labels(self.y))
        assert jury.classes_.tolist() == labels
        assert abs(jury.predict_proba(X) - plain.predict_proba(self.X)).mean() < tolerance

    @pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", "nan"])
    def test_a_missing_label_in_any_form(self, blank):
        y = [*np.array(["ham", "spam"])[self.y[:20]], *[blank] * 980]
        assert Jury().fit(self.X, y).classes_.tolist() == ["ham", "spam"]

    @pytest.mark.parametrize("label_count", [0, 20])
    @pytest.mark.parametrize("marker", [-1, 9, "error"])
    def test_an_answer_outside_the_stated_classes_is_an_abstention(self, marker, label_count):
        X = self.X.mask(np.c_[self.y.index % 3 == 0] & (self.X.columns < "witness 7"))
        labels = keep_labels(self.y, label_count)
        marked = X.astype(object).fillna(marker)
        expected = Jury().fit(X, labels).predict_proba(X)
        assert_allclose(Jury(classes=[0, 1]).fit(marked, labels).predict_proba(marked), expected)

    def test_a_vote_that_no_label_has_must_be_explained(self):
        X, y = self.X.map(["fail", "pass"].__getitem__), self.y.map(["fail", "pass"].__getitem__)
        X[::10] = "error"
        with pytest.raises(ValueError, match=r"\['fail', 'pass'\].*\['error'\].*`classes`"):
            Jury().fit(X, y[:20])
        assert Jury().fit(X).classes_.tolist() == ["error", "fail", "pass"]

    def test_minus_one_in_y_is_no_label_once_the_classes_are_stated(self):
        y = keep_labels(self.y, 30)
        with pytest.raises(ValueError, match=r"y holds -1.*classes=\[0, 1\]"):
            Jury().fit(self.X, y.fillna(-1).astype(int))
        jury = Jury(classes=[0, 1]).fit(self.X, y.fillna(-1))
        assert_allclose(jury.predict_proba(self.X), Jury().fit(self.X, y).predict_proba(self.X))

    def test_scores_with_labels_of_one_class(self):
        X, y = DESIGN["Scores"].draw(1000, seed=7)
        labels = keep_labels(y.where(y == 1))
        with pytest.raises(ValueError, match="y holds only"):
            Jury().fit(X, labels)
        assert Jury(classes=[0, 1]).fit(X, labels).score(X, y) > 0.8

    def test_a_scale_that_includes_the_classes_is_still_a_scale(self):
        X, y = DESIGN["Ratings"].draw(1000, seed=7)
        expected = Jury().fit(X, keep_labels(y)).predict_proba(X)
        jury = Jury(classes=[0, 1]).fit(X - 1, keep_labels(y))
        assert_allclose(jury.predict_proba(X - 1), expected, atol=1e-9)

    @pytest.mark.parametrize(
        "X",
        [
            DESIGN["Scores"].draw(50, 0)[0],
            [["red", "big"], ["blue", "small"]],
            [[1, 1], [1, 1]],
            [[0.2, 0, 1], [0.9, 1, 5], [0.6, 1, 3]],
        ],
    )
    def test_with_no_labels_the_votes_must_name_them(self, X):
        for jury in Jury(), Jury(classes=["a", "b"]):
            with pytest.raises(ValueError, match="With no labels"):
                jury.fit(X)

    @pytest.mark.parametrize("row_count", [60, 1000])
    @pytest.mark.parametrize("form", [int, "item {}".format])
    def test_an_identifier_is_named_or_does_no_harm(self, form, row_count):
        X = self.X[:row_count]
        extended = X.assign(id=list(map(form, X.index)))
        with pytest.raises(ValueError, match="'id' holds"):
            Jury().fit(extended)
        proba = Jury(classes=[0, 1]).fit(extended).predict_proba(extended)
        assert abs(proba - Jury().fit(X).predict_proba(X)).mean() < 0.05

    @pytest.mark.parametrize("is_labelled", [False, True])
    def test_a_row_for_each_vote_is_refused_with_the_pivot_call(self, is_labelled):
        rows = self.X.stack().rename_axis(["item", "judge"]).reset_index(name="verdict")
        with pytest.raises(ValueError, match="index='item', columns='judge', values='verdict'"):
            Jury().fit(rows, rows.verdict[:20] if is_labelled else None)

    def test_a_label_outside_the_stated_classes_is_refused(self):
        with pytest.raises(ValueError, match="y holds 1, which is not in `classes`"):
            Jury(classes=[0, 2]).fit(self.X, self.y)


class TestAttributes:
    def test_confusion_matrices_are_the_voters_error_rates(self):
        accuracies = np.array([0.6, 0.7, 0.8, 0.9, 0.9])
        X, _ = draw_votes(accuracies, [0.5, 0.3, 0.2], 4000)
        matrices = Jury().fit(X).confusion_matrices_
        for voter, accuracy in enumerate(accuracies):
            expected = np.where(np.eye(3), accuracy, (1 - accuracy) / 2)
            assert_allclose(matrices.loc[voter], expected, atol=0.04)

    def test_with_every_label_they_are_the_observed_rates(self):
        X, y = FAMILY.draw(2000, seed=7)
        expected = pd.crosstab(y, X["witness 0"], normalize="index")
        assert_allclose(Jury().fit(X, y).confusion_matrices_.loc["witness 0"], expected, atol=0.01)

    def test_without_labels_the_prevalence_has_no_bounds(self):
        prevalence = Jury().fit(FAMILY.draw(300, seed=7)[0]).prevalence_
        assert prevalence.columns.tolist() == ["estimate", "low", "high"]
        assert prevalence[["low", "high"]].to_numpy().tolist() == [[0, 1], [0, 1]]

    def test_the_interval_covers_when_every_voter_shares_an_error(self):
        panel = Simulated(make_singletons(5), (1, 1), shared=0.7, shares=(0.8, 0.2), slant=1)
        draws = (panel.draw(300, seed) for seed in range(40))
        rows = pd.DataFrame(Jury().fit(X, y[:30]).prevalence_.loc[1] for X, y in draws)
        assert ((rows.low < 0.2) & (rows.high > 0.2)).mean() >= 0.9

    def test_good_voters_narrow_the_interval(self):
        X, y = draw_votes([0.9] * 5)
        _, low, high = Jury().fit(X, y[:50]).prevalence_.loc[1]
        assert low < y.mean() < high < low + 0.6 * 2 * 1.96 * 0.5 / np.sqrt(50)

    def test_both_survive_saving(self, tmp_path):
        X, y = DESIGN["Three classes"].draw(300, seed=7)
        save(jury := Jury().fit(X, y[:40]), tmp_path / "jury.json")
        loaded = load(tmp_path / "jury.json")
        assert loaded.prevalence_.equals(jury.prevalence_)
        assert loaded.confusion_matrices_.equals(jury.confusion_matrices_)

    def test_a_version_1_file_keeps_its_straight_line(self):
        jury = load(Path(__file__).parent / "storage/version-1/jury.json")
        X = pd.DataFrame({"size": [-9, -1.06, 2.265, 5.59], "town": "Cork", "member": 1})
        expected = -2 * 1.5436325741941324 + 2 * 2.868617375157119 * np.array([0, 0, 0.5, 1])
        assert_allclose(jury.evidence(X)["size"], expected)
        with pytest.raises(AttributeError, match="version-1 model file"):
            _ = jury.confusion_matrices_


def test_the_readme_example_runs(capsys):
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    code = readme.split("## Combine judges")[1].split("```")[1].removeprefix("python")
    X, y = (data.replace({0: "fail", 1: "pass"}) for data in draw_votes([0.8] * 5, row_count=200))
    rows = X.stack().rename_axis(["item", "judge"]).reset_index(name="verdict")
    exec(code, names := {"nbcode": nbcode, "rows": rows, "labels": y[:30]})
    assert np.mean(names["verdicts"] == y) > 0.9
    assert "estimate" in capsys.readouterr().out


class TestRecords:
    @pytest.mark.parametrize("task", judges.CLASSES)
    def test_every_judge_has_a_recorded_prompt_and_the_classes_are_even(self, task):
        X, y = judges.votes(task)
        assert X.columns.tolist() == benchmarks.rows("judges").query("task == @task").judge.tolist()
        assert y.value_counts().to_dict() == dict.fromkeys(judges.CLASSES[task], len(y) // 2)
        assert (X["t5-base 1"] == y).mean() > 0.75

    def test_the_rain(self):
        X, y = rain.load()
        assert X.shape == (4971, 11)
        assert X[y].mean().gt(X[~y].mean()).all()

    def test_the_comparison_is_of_todays_jury(self, monkeypatch):
        assert set(juries.load_results().loc[20].index.unique("panel")) == {
            *juries.FRESH,
            *juries.REAL,
        }
        monkeypatch.setattr(juries.Split, "compute_jury_loss", lambda self, rows: 0)
        with pytest.raises(ValueError, match="not of today's Jury"):
            juries.load_results()

"""Combine the votes of many voters, with few labels or none.

`encoding` decides what the classes are and makes a sparse matrix of votes, `dawid_skene` fits it by
EM, and `calibration` corrects the result with any labels.
"""

import warnings
from collections.abc import Hashable, Iterable
from numbers import Real
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags

from nbcode._additive import AdditiveModel, CategoricalBasis, Term
from nbcode._base import OPTIONAL_COLLECTION, AdditiveClassifier, Constraint
from nbcode._kernels import divide_or_zero
from nbcode._preprocessing import schema
from nbcode._preprocessing.duplicates import compute_effective_weights, encode_groups
from nbcode._preprocessing.schema import EncodedTable, FeatureSchema, TrainingSet, get_indices
from nbcode._typing import (
    Array,
    FeatureSelection,
    Indices,
    Labels,
    Matrix,
    Priors,
    TableLike,
    Vector,
)
from nbcode.jury import calibration, encoding
from nbcode.jury.dawid_skene import Panel
from nbcode.jury.encoding import ABSTENTION, NO_CLASS, Votes

FIT_WEIGHTS = 2, 1  # without labels, of the fits with and without the voters' design effects
MIN_VOTE_COUNT = 20  # fewer votes do not show that a voter is a copy, or has only one answer
MAX_VOTE_COUNT, MAX_VOTES_PER_VOTER = 30_000, 120  # rows are sampled only beyond both


class Jury(AdditiveClassifier):
    """Combine voters that may share their errors, with few labels or none.

    Each column is a voter, and holds its votes, ratings or scores, or is missing where it
    abstained. The model is Dawid and Skene's, with hierarchical confusion matrices, and with the
    evidence divided by a design effect. Any labels correct it by Bayesian logistic regression.

    Parameters
    ----------
    classes : list, optional
        Every class. A vote for anything else, such as -1 or "error", is then an abstention, and -1
        in `y` is no label. By default they are the labels or, with none, every value voted for.
    priors, categorical, numeric
        As for `NaiveBayes`. A column named in `numeric` is never read as votes for the classes.

    Attributes
    ----------
    prevalence_ : DataFrame of shape (n_classes, 3)
        Each class's share of the rows: `estimate`, and the `low` and `high` of a 95% interval. The
        interval needs labels on a random sample of rows, and without labels it is 0 to 1.
    confusion_matrices_ : DataFrame of shape (n_voters * n_classes, n_classes)
        The probability of each vote, by voter and true class. A score votes for the class that it
        favours. Without labels, an error that every voter shares does not show.

    Examples
    --------
    >>> votes = [["cat", "cat", "cat"], ["dog", "dog", None], ["cat", "dog", "dog"]]
    >>> Jury().fit(votes * 10).predict(votes[:2]).tolist()
    ['cat', 'dog']
    """

    _constraints: ClassVar[dict[str, Constraint]] = {"classes": OPTIONAL_COLLECTION}

    def __init__(
        self,
        *,
        classes: Iterable[Hashable] | None = None,
        priors: Priors = None,
        categorical: FeatureSelection = None,
        numeric: FeatureSelection = None,
    ) -> None:
        self.classes, self.priors = classes, priors
        self.categorical, self.numeric = categorical, numeric

    def fit(
        self,
        X: TableLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from the votes, and from whichever rows have a label.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_voters)
        y : array-like of shape (n_samples,) or a shorter Series, optional
            None or NaN where a row has no label. A shorter Series is aligned with X by index.
        sample_weight : array-like of shape (n_samples,), optional
            Integers are frequencies. If any weight is fractional, all are relative.
        groups : array-like of shape (n_samples,), optional
            The group of each row. The labels of a group are held out together.

        Returns
        -------
        self
        """
        self._check_parameters()
        table = schema.encode_table(X, self.categorical, self.numeric)
        stated = None if self.classes is None else list(self.classes)
        index = pd.RangeIndex(len(table)) if table.index is None else table.index
        seen, labels = encoding.read_partial_labels(y, index, stated)
        weights = schema.validate_weights(sample_weight, len(table))
        group_indices = encode_groups(groups, weights)
        # `normalize_weights` needs a class for every row, so having no label is the class -1.
        training = TrainingSet(table, np.arange(-1, len(seen)), labels + 1, weights)
        table, kept, labels, weights = training.normalize_weights()
        labels, columns = kept[labels], encoding.read_columns(table)
        answers = [column.answers for column in columns]
        if (labels < 0).any():
            encoding.check_wide_format(table)
        if stated is None:
            classes = encoding.infer_classes(table.columns, answers, seen, labels)
        elif unknown := [label for label in seen.tolist() if label not in stated]:
            raise ValueError(f"y holds {unknown[0]!r}, which is not in `classes`.")
        else:
            classes = schema.merge_classes(stated)
        if self.priors is not None:
            schema.validate_priors(self.priors, classes)
        # A class whose only labels have no weight is among the classes, but is not possible.
        possible = (seen[kept[kept >= 0]] if stated is None and len(seen) else classes).tolist()
        labels = np.append(get_indices(seen, possible), -1)[labels]
        numeric = schema.resolve_feature_indices(self.numeric, table.columns)
        bases, cell_classes = encoding.make_bases(
            columns, possible, stated is not None, numeric, weights
        )
        if labels.max() < 0 and cell_classes.max() < 1:
            raise ValueError("With no labels, the votes must name two or more of the `classes`.")
        training = TrainingSet(table, np.array(possible), labels, weights)
        votes = encoding.encode_votes(bases, columns, len(table))
        shares = self._fit_votes(training, group_indices, votes, cell_classes)

        units = {i: table.units.get(i) for i in table.numeric.tolist() if answers[i]}
        categories = {
            i: list(dict.fromkeys([*answers[i], *basis.categories[1:]]))
            for i, basis in enumerate(bases)
            if i not in units and isinstance(basis, CategoricalBasis)
        }
        features = FeatureSchema(table.columns, table.has_names, units, categories)
        shares = np.append(shares, 0)[get_indices(classes, possible)]
        return self._set_fitted_attributes(features, classes, shares)

    @property
    def prevalence_(self) -> pd.DataFrame:
        """Each class's share of the training rows: `estimate`, and a 95% `low` and `high`."""
        self._check_fitted()
        low, high = self._expand_classes(self._bounds.T).T
        shares = self._class_shares
        columns = {"estimate": shares, "low": np.fmin(low, shares), "high": np.fmax(high, shares)}
        return pd.DataFrame(columns, pd.Index(self.classes_, name="class"))

    @property
    def confusion_matrices_(self) -> pd.DataFrame:
        """The probability of each vote (columns), by voter and true class (rows)."""
        self._check_fitted()
        if self._confusions is None:
            raise AttributeError("A version-1 model file has no confusion_matrices_; fit again.")
        classes = pd.Index(self.classes_[self._class_shares > 0], name="vote")
        levels = [self._schema.columns.to_flat_index(), classes]
        index = pd.MultiIndex.from_product(levels, names=["voter", "class"])
        return pd.DataFrame(self._confusions.reshape(len(index), -1), index, classes)

    def _fit_votes(
        self, training: TrainingSet, groups: Indices | None, votes: Votes, cell_classes: Indices
    ) -> Vector:
        """Set the fitted attributes of the model, and return each class's share of the rows."""
        matrix, voters, missing_cells, bases = votes
        support, row_count = np.atleast_1d(training.weights @ matrix), float(training.weights.sum())
        originals = _find_originals(votes, support, cell_classes)
        used_classes = np.where(originals[voters] == voters, cell_classes, ABSTENTION)
        weights, left_out = _discount_repeats(training, groups)
        weights = _sample_rows(votes, training.labels, weights) if groups is None else weights
        panel = _make_panel(votes, training, weights, support, used_classes)

        tables, posterior, indicators = panel.fit()
        table, proba, truth = np.average(tables[:2], 0, FIT_WEIGHTS), posterior, panel.truth
        label_counts, shares = truth @ panel.weights, np.average(posterior, 1, panel.weights)
        if np.count_nonzero(label_counts) == 1 and np.prod(shares**label_counts) < 1e-9:
            warnings.warn(
                "Every label in y is of one class, which the votes make implausible for a random "
                "sample, so y is not used for calibration or for prevalence_. Label random rows.",
                stacklevel=3,
            )
            truth = 0 * truth
            if panel.indicators.any():
                unlabelled = training._replace(labels=np.full(len(weights), -1))
                return self._fit_votes(unlabelled, groups, votes, cell_classes)
        if truth.any() and len(truth) > 1:
            table, proba, posterior = calibration.calibrate_table(
                panel, tables, posterior, left_out[weights > 0], groups
            )
        shares = np.average(posterior, 1, panel.weights).clip(1e-12)
        self._bounds = calibration.compute_prevalence_bounds(proba, truth, panel.weights, groups)
        counts = panel.sum_by_voter(indicators[:, None] * panel.count_votes(posterior)).T + 1e-12
        self._confusions: Array | None = (counts / counts.sum(axis=2, keepdims=True))[originals]

        # An unknown answer is an abstention, and exact copies share the evidence of one voter.
        cells = np.where(cell_classes == ABSTENTION, missing_cells[voters], np.arange(len(voters)))
        cells += (missing_cells[originals] - missing_cells)[voters]
        scores = table[:, cells] / np.bincount(originals)[originals[voters]]
        support[missing_cells] = (row_count - np.bincount(voters, support)).clip(0)
        parts = enumerate(zip(votes.split(scores), votes.split(support), strict=True))
        terms = [Term([index], [bases[index]], *part) for index, part in parts]
        self.additive_model_ = AdditiveModel(table[:, -1] - np.log(shares), terms, row_count)
        return shares

    def _compute_log_likelihood(self, table: EncodedTable) -> Matrix:
        """Sum each voter's change from abstaining, in time that follows the number of votes."""
        model, columns = self.additive_model_, encoding.read_columns(table)
        votes = encoding.encode_votes([term.bases[0] for term in model.terms], columns, len(table))
        scores = np.hstack([term.scores for term in model.terms])
        missing = scores[:, votes.missing_cells]
        totals = [np.atleast_1d(votes.matrix @ row) for row in scores - missing[:, votes.voters]]
        return np.array(totals) + (model.intercept + missing.sum(axis=1))[:, None]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


def _find_originals(votes: Votes, support: Vector, cell_classes: Indices) -> Indices:
    """Return, for each voter, the index of the first voter of which it is an exact copy."""
    hashes = np.random.default_rng(0).random(votes.matrix.shape[0]) @ votes.matrix
    keys = [part.tobytes() for part in votes.split(np.vstack([hashes, cell_classes]))]
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    is_testable = np.bincount(votes.voters, support) >= MIN_VOTE_COUNT
    return np.where(is_testable, firsts[codes], np.arange(len(keys)))


def _make_panel(
    votes: Votes, training: TrainingSet, weights: Vector, counts: Vector, cell_classes: Indices
) -> Panel:
    """Return the rows of nonzero `weights`, and the cells whose class is not `ABSTENTION`.

    A voter that has only one answer, beyond chance, is a labelling rule. It is informative only by
    when it abstains, so its abstentions are counted as a second answer.
    """
    voters, rows, is_used = votes.voters, weights > 0, cell_classes != ABSTENTION
    counts, codes = counts * is_used, cell_classes - ABSTENTION
    chances = divide_or_zero(np.bincount(codes, counts), counts.sum())[codes] * (cell_classes >= 0)
    minimum = np.maximum(np.bincount(voters, counts)[voters] - 1e-9, training.weights.sum() / 100)
    is_rule = (counts >= minimum) & (chances**counts < 0.5**MIN_VOTE_COUNT)
    is_used &= is_rule | ~np.isin(voters, voters[is_rule])
    matrix = votes.matrix
    kept = np.flatnonzero(rows.take(matrix.row) & is_used.take(matrix.col))
    coordinates = rows.cumsum()[matrix.row[kept]] - 1, matrix.col[kept]
    matrix = sparse.csr_array((matrix.data[kept], coordinates), (rows.sum(), len(voters)))
    selector = sparse.eye_array(len(voters), format="csr")[votes.missing_cells[voters[is_rule]]]
    matrix += sparse.csr_array(1 - matrix[:, is_rule].toarray()) @ selector
    truth = (training.labels[rows] == np.c_[: len(training.classes)]).astype(float)
    is_ordinal = all(isinstance(label, Real) for label in training.classes.tolist())
    cell_classes = np.where(is_used, cell_classes, NO_CLASS)
    return Panel(matrix, voters, cell_classes, truth, weights[rows], is_ordinal)


def _discount_repeats(training: TrainingSet, groups: Indices | None) -> tuple[Vector, Vector]:
    """Return weights that count labelled rows as independent rows, and what each one holds out."""
    table, _, labels, weights = training
    weights, left_out, rows = weights.copy(), np.zeros(len(weights)), np.flatnonzero(labels >= 0)
    if len(rows):
        labelled = TrainingSet(
            table.take(rows), *np.unique(labels[rows], return_inverse=True), weights[rows]
        )
        independent = compute_effective_weights(labelled, None if groups is None else groups[rows])
        weights[rows] *= independent.weights.sum() / labelled.weights.sum()
        left_out[rows] = weights[rows] * independent.held_out_weights / independent.weights
    return weights, left_out if groups is None else weights


def _sample_rows(votes: Votes, labels: Labels, weights: Vector) -> Vector:
    """Return new weights, in which equal unlabelled rows are merged and the rest may be sampled.

    The sample depends on the rows' contents alone, so counts still equal repeated rows.
    """
    unlabelled, matrix = np.flatnonzero(labels < 0), votes.matrix
    hashes = np.atleast_1d(matrix @ np.random.default_rng(0).uniform(0, 1000, matrix.shape[1]))
    codes, distinct = pd.factorize(hashes[unlabelled])
    representatives = np.zeros(len(distinct), dtype=np.intp)
    representatives[codes] = unlabelled
    totals = np.bincount(codes, weights[unlabelled])
    vote_count = np.bincount(matrix.row, minlength=len(labels))[representatives].sum()
    if (rate := max(MAX_VOTE_COUNT, MAX_VOTES_PER_VOTER * len(votes.bases)) / (vote_count + 1)) < 1:
        totals = np.maximum(rate * totals, 1) * (distinct % 1 < rate * totals)
    merged = weights * (labels >= 0)
    merged[representatives] = totals
    return merged

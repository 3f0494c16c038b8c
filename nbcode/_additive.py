"""The fitted form of every classifier whose score is a sum: an intercept and a list of terms.

A *basis* divides a feature's values among a few *cells*. A *term* is a table of scores over the
cells of one basis, or over all pairs of cells of two. An estimator only fits these tables, and
prediction, evidence, scorecards, importances and storage are defined here for all of them.

The structs are also the stored records, so their fields are part of the model file format.
"""

from collections.abc import Hashable
from functools import reduce
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
lazy import pandas as pd

from nbcode._kernels import divide_or_zero
from nbcode._preprocessing.parsers import EncodedCategories
from nbcode._preprocessing.schema import EncodedTable, get_indices
from nbcode._typing import Array, Indices, Matrix, Vector

type FeatureValues = Vector | EncodedCategories


class BasisValues(NamedTuple):
    """A sparse matrix of shape (n_cells, n_samples): the weight of each row in each cell.

    A row is in one cell of a categorical or step basis, in two of a linear basis, and in up to four
    of a pair. Its weights sum to 1, or to 0 if the basis has no cell for its value.
    """

    indices: Indices  # (n_entries, n_samples)
    weights: Matrix  # (n_entries, n_samples)
    size: int  # n_cells

    @classmethod
    def from_indices(cls, indices: Indices, size: int) -> Self:
        """Put each row wholly in the cell of its index, or in none if that is -1."""
        return cls(np.maximum(indices, 0)[None], (indices >= 0).astype(np.float64)[None], size)

    def cross(self, other: BasisValues) -> BasisValues:
        """Return the values of the tensor product, in which `other`'s cell changes fastest."""
        shape = len(self.indices) * len(other.indices), -1
        indices = self.indices[:, None] * other.size + other.indices
        weights = self.weights[:, None] * other.weights
        return BasisValues(indices.reshape(shape), weights.reshape(shape), self.size * other.size)

    def sum_by_cell(self, amounts: Matrix) -> Matrix:
        """From `amounts` of shape (n_classes, n_samples), return totals (n_classes, n_cells)."""
        indices, weights = self.indices.ravel(), self.weights
        return np.array(
            [np.bincount(indices, (row * weights).ravel(), self.size) for row in amounts]
        )

    def to_dense(self, rows: slice = slice(None)) -> Matrix:
        """Return the matrix for `rows`, shape (n_cells, n_samples)."""
        dense = np.zeros((self.size, self.indices[:, rows].shape[1]))
        for indices, weights in zip(self.indices[:, rows], self.weights[:, rows], strict=True):
            dense[indices, np.arange(len(indices))] += weights
        return dense

    def interpolate(self, table: Matrix) -> Matrix:
        """From a `table` of shape (n_classes, n_cells), return (n_classes, n_samples)."""
        return (table.take(self.indices, axis=1) * self.weights).sum(axis=1)


class Condition(NamedTuple):
    """The values that one line of a scorecard applies to. See `AdditiveClassifier.scorecard`."""

    when: str
    value: Hashable = ""


MISSING, UNSEEN, ANY = Condition("missing"), Condition("unseen"), Condition("any")


class CategoricalBasis(Struct, tag="categorical", eq=False):
    """A cell for each of `categories`, one for each of `groups`, and one if `has_unseen`.

    The category None is the missing value. If `is_open_ended`, the categories are numbers, and a
    number above the last one counts as that one.
    """

    categories: list[Hashable]
    groups: list[list[Hashable]] = []
    has_unseen: bool = False
    is_open_ended: bool = False

    @property
    def size(self) -> int:
        """The number of cells."""
        return len(self.categories) + len(self.groups) + self.has_unseen

    def evaluate(self, values: FeatureValues) -> BasisValues:
        """Return the cell of each value."""
        if not isinstance(values, EncodedCategories):
            maximum = self.categories[-1] if self.is_open_ended else np.inf
            codes, numbers = pd.factorize(np.minimum(values, np.array(maximum)))
            values = EncodedCategories(codes, numbers.tolist())
        cells = [*range(len(self.categories))]
        for cell, group in enumerate(self.groups, start=len(cells)):
            cells += [cell] * len(group)
        cells.append(self.size - 1 if self.has_unseen else -1)
        indices = np.take(cells, get_indices([*values.categories, None], self.list_categories()))
        return BasisValues.from_indices(indices[values.codes], self.size)

    def list_categories(self) -> list[Hashable]:
        """Return every category that has a cell, in the order of the cells."""
        return [*chain(self.categories, *self.groups)]

    def list_breakpoints(self) -> Vector:
        """Return no breakpoints, since the cells are not intervals."""
        return np.zeros(0)

    def list_conditions(self) -> list[tuple[Condition, int]]:
        """Return the scorecard's lines, each with its cell."""
        conditions = [_describe_group([category]) for category in self.categories]
        conditions += map(_describe_group, self.groups)
        lines = _number_conditions(conditions + [UNSEEN] * self.has_unseen)
        if self.is_open_ended:
            lines.append((Condition("above", self.categories[-1]), len(self.categories) - 1))
        return lines


class StepBasis(Struct, tag="step", eq=False):
    """A cell for each interval between `edges`, closed on the right, then one if `has_missing`."""

    edges: Vector
    has_missing: bool = False

    @property
    def size(self) -> int:
        """The number of cells."""
        return len(self.edges) + 1 + self.has_missing

    def evaluate(self, values: FeatureValues) -> BasisValues:
        """Return the cell of each value."""
        missing_index = self.size - 1 if self.has_missing else -1
        indices = np.where(
            np.isnan(x := np.asarray(values)), missing_index, self.edges.searchsorted(x)
        )
        return BasisValues.from_indices(indices, self.size)

    def list_breakpoints(self) -> Vector:
        """Return the ascending values between which a term is constant."""
        return self.edges

    def list_conditions(self) -> list[tuple[Condition, int]]:
        """Return the scorecard's lines, each with its cell."""
        conditions = [Condition("up to", edge) for edge in self.edges.tolist()]
        conditions.append(Condition("above", conditions[-1].value) if conditions else ANY)
        return _number_conditions(conditions + [MISSING] * self.has_missing)


class LinearBasis(Struct, tag="linear", eq=False):
    """A cell for each of `knots`, then one if `has_missing`. Scores are linear between knots.

    They are constant beyond the knots, unless `is_unbounded`, which extends a line through two.
    `jumps` divide the values into segments, and a value is first clipped to its segment's
    `segment_bounds`, shape (2, n_jumps + 1), so that no line crosses a gap in the training data.
    """

    knots: Vector
    has_missing: bool = False
    is_unbounded: bool = False
    jumps: Vector | None = None
    segment_bounds: Matrix | None = None

    @property
    def size(self) -> int:
        """The number of cells."""
        return len(self.knots) + self.has_missing

    def evaluate(self, values: FeatureValues) -> BasisValues:
        """Divide each value between the knots on either side of it."""
        is_missing = np.isnan(x := np.asarray(values))
        if self.jumps is not None and self.segment_bounds is not None:
            x = x.clip(*self.segment_bounds[:, self.jumps.searchsorted(x)])
        if self.is_unbounded:
            lower = np.where(is_missing, self.size - 1, 0)
            fractions = np.where(is_missing, 0, (x - self.knots[0]) / np.ptp(self.knots))
        else:
            ranks = np.interp(x, self.knots, np.arange(len(self.knots)))
            ranks[is_missing] = self.size - 1
            fractions = ranks - (lower := ranks.astype(np.intp))
        weights = np.array([1 - fractions, fractions])
        if not self.has_missing:
            weights[:, is_missing] = 0
        return BasisValues(
            np.array([lower, np.minimum(lower + 1, self.size - 1)]), weights, self.size
        )

    def list_breakpoints(self) -> Vector:
        """Return the ascending values between which a term is linear."""
        if self.jumps is None or self.segment_bounds is None:
            return self.knots
        return np.unique(np.concatenate([self.knots, self.jumps, *self.segment_bounds]))

    def list_conditions(self) -> list[tuple[Condition, int]]:
        """Return the scorecard's lines, each with its cell. A jump has the next knot's."""
        operators = ["at or below", *["at"] * (len(self.knots) - 2), "at or above"]
        operators = ["line at"] * 2 if self.is_unbounded else operators
        conditions = list(map(Condition, operators, self.knots.tolist(), strict=False))
        conditions = conditions if len(conditions) > 1 else [ANY]
        jumps = [] if self.jumps is None else self.jumps.tolist()
        return _number_conditions(conditions + [MISSING] * self.has_missing) + [
            (Condition("jumps at", jump), int(self.knots.searchsorted(jump))) for jump in jumps
        ]


Basis = CategoricalBasis | StepBasis | LinearBasis


def _describe_group(categories: list[Hashable]) -> Condition:
    """Return the condition that holds for exactly these `categories`."""
    if len(categories) != 1:
        return Condition("one of", tuple(categories))
    return MISSING if categories[0] is None else Condition("is", categories[0])


def _number_conditions(conditions: list[Condition]) -> list[tuple[Condition, int]]:
    """Pair each condition with its index."""
    return [(condition, index) for index, condition in enumerate(conditions)]


class TermTable(NamedTuple):
    """A term as lines of a scorecard: one for each condition, or for each pair of conditions."""

    conditions: dict[int, list[Condition]]  # by feature index
    scores: Matrix  # (n_classes, n_lines)
    support: Vector  # (n_lines,): the number of training rows
    owners: list[int]  # as in `Term`

    def compute_importance(self) -> float:
        """Return the standard deviation over the training rows of the term's log-odds.

        With more than two classes it is the root mean square of that over all pairs of classes.
        """
        shares = divide_or_zero(self.support, self.support.sum())
        scores = self.scores - self.scores.mean(axis=0)
        variances = (scores - (scores @ shares)[:, None]) ** 2 @ shares
        return float(np.sqrt(2 * variances.sum() / max(len(scores) - 1, 1)))


class Term(Struct, eq=False):
    """The contribution to the score of one feature, or of a pair.

    Attributes
    ----------
    features : list of int
        The indices of the features, which have one of `bases` each.
    scores : ndarray of shape (n_classes, n_cells)
    support : ndarray of shape (n_cells,)
        The number of training rows in each cell.
    is_conditional : bool
        Whether a pair's scores are the first feature's evidence given the second, as in TAN.
    """

    features: list[int]
    bases: list[Basis]
    scores: Matrix
    support: Vector
    is_conditional: bool = False

    @property
    def owners(self) -> list[int]:
        """The indices of the features that the term's evidence is attributed to."""
        return self.features[:1] if self.is_conditional else self.features

    def evaluate_bases(self, values: list[FeatureValues]) -> BasisValues:
        """Return each row's cells, given the `values` of all features."""
        pairs = zip(self.bases, self.features, strict=True)
        return reduce(BasisValues.cross, (basis.evaluate(values[index]) for basis, index in pairs))

    def compute_scores(self, values: list[FeatureValues]) -> Matrix:
        """Return scores of shape (n_classes, n_samples), given the `values` of all features."""
        return self.evaluate_bases(values).interpolate(self.scores)

    def scale(self, factor: float) -> Term:
        """Return a copy with the scores multiplied by `factor`."""
        return replace(self, scores=factor * self.scores)

    def to_table(self) -> TermTable:
        """Return the term's lines. If two share a cell, the first has its support."""
        conditions, cells = {}, np.zeros(1, np.intp)
        for index, basis in zip(self.features, self.bases, strict=True):
            lines = basis.list_conditions()
            conditions[index] = [condition for condition, _ in lines]
            cells = np.add.outer(cells * basis.size, [cell for _, cell in lines]).ravel()
        support = np.zeros(len(cells))
        support[np.unique(cells, return_index=True)[1]] = self.support
        return TermTable(conditions, self.scores[:, cells], support, self.owners)


class LogitCompressor(Struct, eq=False):
    """A monotone limit on how far a class's score can trail the best, after subtracting `center`.

    A gap d beyond `threshold` r becomes r (2 - r / d), so an infinite gap becomes 2 r.
    """

    center: Vector
    threshold: float

    def transform(self, scores: Matrix) -> Matrix:
        """Compress `scores` of shape (n_classes, n_samples). A changed row's best becomes 0."""
        centered, threshold = scores - self.center[:, None], self.threshold
        gaps = centered.max(axis=0) - centered
        compressed = np.minimum(gaps, threshold * (2 - threshold / np.maximum(gaps, threshold)))
        return np.where((gaps > threshold).any(axis=0), self.center[:, None] - compressed, scores)

    def rescale_evidence(self, evidence: Array, intercept: Vector) -> None:
        """Shrink `evidence` (n_classes, n_samples, n_terms) in place to the compressed total."""
        scores = intercept[:, None] + evidence.sum(axis=2)
        compressed, offsets = self.transform(scores), intercept - self.center
        rows = np.flatnonzero((compressed != scores).any(axis=0))
        best = (scores[:, rows] - self.center[:, None]).argmax(axis=0)
        relative = evidence[:, rows] - evidence[best, rows]
        totals = compressed[:, rows] - intercept[:, None] + offsets[best]
        relative *= divide_or_zero(totals, relative.sum(axis=2))[..., None]
        evidence[:, rows] = relative - offsets[best, None] / evidence.shape[2]


class AdditiveModel(Struct, eq=False, dict=True):
    """A score for each class: `intercept` plus the sum of `terms`. It excludes the log-prior.

    Attributes
    ----------
    intercept : ndarray of shape (n_classes,)
    terms : list of Term
    row_count : float
        The number of training rows.
    compressors : list of LogitCompressor
        Applied to the sum in order. Only a recalibrated model has any.
    """

    intercept: Vector
    terms: list[Term]
    row_count: float
    compressors: list[LogitCompressor] = []

    def compute_scores(self, table: EncodedTable) -> Matrix:
        """Return the scores, shape (n_classes, n_samples). `_piecewise` has a faster kernel."""
        values, scores = table.list_features(), self.intercept[:, None].repeat(len(table), axis=1)
        for term in self.terms:
            scores += term.compute_scores(values)
        return self.compress_scores(scores)

    def compress_scores(self, scores: Matrix) -> Matrix:
        """Apply the compressors to the sum of the intercept and the terms."""
        for compressor in self.compressors:
            scores = compressor.transform(scores)
        return scores

    def list_owners(self, feature_count: int) -> list[tuple[int, ...]]:
        """Return the features behind each column of evidence: every feature, then every pair."""
        pairs = [tuple(term.owners) for term in self.terms if len(term.owners) == 2]
        return [(index,) for index in range(feature_count)] + pairs

    def compute_evidence(self, table: EncodedTable, rows: slice = slice(None)) -> Array:
        """Return each contribution to the scores, shape (n_classes, n_samples, n_owners)."""
        values, owners = table.list_features(rows), self.list_owners(len(table.columns))
        evidence = np.zeros((len(owners), len(self.intercept), len(range(len(table))[rows])))
        indices = get_indices((tuple(term.owners) for term in self.terms), owners)
        for index, term in zip(indices, self.terms, strict=True):
            evidence[index] += term.compute_scores(values)
        evidence = evidence.transpose(1, 2, 0)
        for compressor in self.compressors:
            compressor.rescale_evidence(evidence, self.intercept)
        return evidence

    def compute_importances(self, feature_count: int) -> Vector:
        """Return the importance of each feature's own terms, plus half that of its pairs."""
        importances = np.zeros(feature_count)
        for term in self.terms:
            importances[term.owners] += term.to_table().compute_importance() / len(term.owners)
        return importances

    def apply_affine(self, slope: float, offset: Vector) -> AdditiveModel:
        """Return the model whose scores are `slope` times this one's, plus `offset` by class."""
        compressors = [
            LogitCompressor(slope * compressor.center + offset, slope * compressor.threshold)
            for compressor in self.compressors
        ]
        terms = [term.scale(slope) for term in self.terms]
        return AdditiveModel(slope * self.intercept + offset, terms, self.row_count, compressors)

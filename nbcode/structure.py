"""Classifiers of discretized features, each of which may depend on one other besides the class."""

from collections.abc import Hashable
from itertools import pairwise, starmap
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from msgspec import Struct
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import gammaln, logsumexp, rel_entr, softmax

from nbcode._additive import AdditiveModel, Basis, CategoricalBasis, FeatureValues, StepBasis, Term
from nbcode._base import AdditiveClassifier, GroupAwareClassifier, make_integer_constraint
from nbcode._kernels import count_categories, divide_or_zero, iterate_blocks
from nbcode._preprocessing.binning import Distribution, rank_categories
from nbcode._preprocessing.duplicates import compute_effective_weights
from nbcode._preprocessing.parsers import EncodedCategories
from nbcode._preprocessing.schema import EncodedTable, TrainingSet, get_indices
from nbcode._typing import Array, FeatureSelection, Indices, Matrix, Priors, Vector
from nbcode.naive_bayes import compute_log_frequency

MAX_PAIR_COUNTS = 50_000_000  # classes times the square of the number of cells
RARE_PSEUDOCOUNTS = (1024, 256, 64, 16, 4, 1)  # the candidates for smoothing rare categories
STRENGTHS = np.array([0, 2, 8, 32, 128, 512, np.inf])  # of the prior on a conditional table
EM_STEPS = 30


class DiscreteFeature(Struct, eq=False):
    """A feature's categories or bins, ranked by frequency, and the cells that they are counted in.

    Attributes
    ----------
    edges : ndarray of shape (n_bins - 1,) or None
        The upper edges of a numeric feature's bins.
    categories : list
        The categories or bin numbers, commonest first. None is the missing value.
    cell_count : int
        The last cell is shared by all categories from that rank on.
    rare_evidence : ndarray of shape (n_classes, n_categories) or None
        If a cell is shared, what each category adds to the evidence of its cell.
    """

    edges: Vector | None
    categories: list[Hashable]
    cell_count: int
    rare_evidence: Matrix | None = None

    @classmethod
    def from_values(cls, values: FeatureValues, weights: Vector, bin_count: int) -> Self:
        """Bin the values if they are numeric, and rank the categories or bins."""
        if isinstance(values, EncodedCategories):
            return cls(None, *rank_categories(values, weights))
        if np.isnan(values).all():
            return cls(None, [None], 1)
        edges = Distribution.from_rows(values, weights).compute_bin_edges(bin_count)
        bins = StepBasis(edges).evaluate(values)
        codes = np.where(bins.weights[0], bins.indices[0], -1)
        return cls(edges, *rank_categories(EncodedCategories(codes, [*range(bins.size)]), weights))

    def make_basis(
        self, is_pooled: bool = False, is_complete: bool = False
    ) -> tuple[CategoricalBasis | StepBasis, Indices]:
        """Return a basis, and the rank of each of its cells, which is -1 if it had no rows.

        If `is_pooled`, the categories that share a cell here do so in the basis. If `is_complete`,
        every value has a cell.
        """
        has_missing = is_complete or None in self.categories
        if self.edges is not None:
            bins = [*range(len(self.edges) + 1), *[None] * has_missing]
            return StepBasis(self.edges, has_missing), get_indices(bins, self.categories)
        count = self.cell_count - 1 if is_pooled and self.rare_evidence is not None else None
        common, pooled = (
            self.categories[:count],
            self.categories[count:] if count is not None else [],
        )
        common += [None] * (has_missing and None not in self.categories)
        ranks = np.append(get_indices(common + pooled[:1], self.categories), [-1] * is_complete)
        return CategoricalBasis(common, [pooled] if pooled else [], is_complete), ranks.astype(
            np.intp
        )

    def compute_ranks(self, values: FeatureValues) -> Indices:
        """Return the rank of each value's category or bin, or -1 if it is unseen."""
        basis, ranks = self.make_basis()
        cells = basis.evaluate(values)
        return np.where(cells.weights[0], ranks[cells.indices[0]], -1)

    def get_cells(self, ranks: Indices) -> Indices:
        """Return the cell of each rank. -1 stays -1."""
        return np.minimum(ranks, self.cell_count - 1)


class FeatureEvidence(NamedTuple):
    """One feature's fitted tables in `BinnedNaiveBayes` or `TAN`."""

    marginal: Matrix  # (n_classes, n_cells): the evidence if the parent's value is unknown
    support: Array  # (n_categories,), or with a parent (n_categories, n_parent_categories)
    parent: int | None = None
    correction: Array | None = None  # (n_classes, n_parent_cells, n_cells): added to `marginal`


def make_additive_model(
    features: list[DiscreteFeature], evidence: list[FeatureEvidence]
) -> AdditiveModel:
    """Return a term for each feature, and a second for the rare categories of one with a parent."""
    terms = []
    for index, (feature, tables) in enumerate(zip(features, evidence, strict=True)):
        basis, ranks = feature.make_basis()
        scores = np.zeros((len(tables.marginal), len(ranks)))
        if tables.parent is None:
            scores += tables.marginal[:, feature.get_cells(ranks)]
        else:
            terms.append(_make_conditional_term(features, index, tables.parent, tables))
        if feature.rare_evidence is not None:
            scores += feature.rare_evidence[:, ranks]
        if tables.parent is None or feature.rare_evidence is not None:
            support = tables.support.reshape(len(tables.support), -1).sum(axis=1)[ranks]
            terms.append(Term([index], [basis], scores * (ranks >= 0), support * (ranks >= 0)))
    intercept = np.zeros(len(evidence[0].marginal))
    return AdditiveModel(intercept, terms, float(evidence[0].support.sum()))


def _make_conditional_term(
    features: list[DiscreteFeature], index: int, parent_index: int, tables: FeatureEvidence
) -> Term:
    """Return the term of the feature at `index`, given its parent."""
    child, parent = features[index], features[parent_index]
    child_basis, ranks = child.make_basis(is_pooled=True)
    parent_basis, parent_ranks = parent.make_basis(is_pooled=True, is_complete=True)
    cells, parent_cells = child.get_cells(ranks)[:, None], parent.get_cells(parent_ranks)
    corrections = np.asarray(tables.correction)[:, parent_cells, cells] * (parent_cells >= 0)
    scores = (tables.marginal[:, cells] + corrections) * (cells >= 0)
    support = np.add.reduceat(tables.support, np.arange(ranks.max() + 1), axis=0)
    support = np.pad(support, (0, 1))[ranks[:, None], parent_ranks]
    bases: list[Basis] = [child_basis, parent_basis]
    return Term(
        [index, parent_index], bases, scores.reshape(len(scores), -1), support.ravel(), True
    )


class CellCounts(NamedTuple):
    """The training rows in each cell. The cells of all features are on one axis, in order."""

    features: list[DiscreteFeature]
    ranks: list[Indices]  # of each feature's training rows
    class_totals: Matrix  # (n_classes, 1)
    singles: Matrix  # (n_classes, n_cells)
    pairs: Array  # (n_classes, n_cells, n_cells), if they were counted

    @property
    def bounds(self) -> Indices:
        """The first cell of each feature, and then the number of cells."""
        return np.cumsum([0, *(feature.cell_count for feature in self.features)])

    @property
    def feature_indices(self) -> Indices:
        """The feature of each cell."""
        return np.repeat(np.arange(len(self.features)), np.diff(self.bounds))

    @property
    def feature_sizes(self) -> Indices:
        """The number of cells in the feature of each cell."""
        return np.diff(self.bounds)[self.feature_indices]

    def estimate_log_marginals(self) -> tuple[Matrix, Vector]:
        """Return log P(cell | class) and log P(cell)."""
        sizes, totals = self.feature_sizes, self.class_totals
        overall = _compute_m_estimate(self.singles.sum(axis=0), totals.sum(), sizes)
        return _compute_m_estimate(self.singles, totals, sizes), overall


class _DiscreteClassifier(GroupAwareClassifier):
    """Base class that discretizes and counts. A subclass implements `_fit_from_counts`."""

    _constraints = {"bins": make_integer_constraint(2)}
    _needs_pairs = True

    def __init__(
        self,
        bins: int = 5,
        *,
        priors: Priors = None,
        categorical: FeatureSelection = None,
        numeric: FeatureSelection = None,
    ) -> None:
        self.bins = bins
        self.priors = priors
        self.categorical = categorical
        self.numeric = numeric

    def _fit(self, training: TrainingSet, groups: Indices | None) -> Vector:
        """Count the rows, each with its effective weight."""
        weights, _, shares = compute_effective_weights(training, groups)
        labels, class_count = training.labels, len(training.classes)
        features, ranks, singles = [], [], []
        for values in training.table.list_features():
            features.append(feature := DiscreteFeature.from_values(values, weights, int(self.bins)))
            ranks.append(feature.compute_ranks(values))
            size = len(feature.categories)
            counts = count_categories(ranks[-1], size, labels, class_count, weights)
            singles.append(np.add.reduceat(counts, np.arange(feature.cell_count), axis=1))
            if size > feature.cell_count:
                feature.rare_evidence = _estimate_rare_evidence(counts, feature.cell_count - 1)
        totals, pairs = np.bincount(labels, weights)[:, None], np.empty(0)
        if self._needs_pairs:
            pairs = _count_pairs(features, ranks, labels, class_count, weights)
        self._fit_from_counts(
            CellCounts(features, ranks, totals, np.hstack(singles), pairs), training
        )
        return np.exp(_compute_m_estimate(shares * totals.sum(), totals.sum(), class_count))

    def _fit_from_counts(self, counts: CellCounts, training: TrainingSet) -> None:
        """Set the fitted tables."""
        raise NotImplementedError

    def _estimate_log_conditionals(self, counts: CellCounts) -> Array:
        """Return log P(child's cell | parent's cell, class), by class, parent and child."""
        marginals = np.exp(counts.estimate_log_marginals()[0])
        return _shrink_log_conditionals(counts.pairs, marginals, counts.feature_indices)


class BinnedNaiveBayes(_DiscreteClassifier, AdditiveClassifier):
    """Categorical naive Bayes, with each numeric feature cut into equal-frequency bins.

    As in Zaidi and others (2013), each distribution is smoothed by one pseudo-row, shared among its
    categories. The categories after a feature's 23 commonest are smoothed towards one another
    instead, and in `TAN` and `AODE` they are one category to the other features. Missing is a
    category if the training data had it, and an unseen category is skipped.

    Parameters
    ----------
    bins : int, default=5
        The number of bins. A frequent value, or a range beyond a wide gap, gets bins of its own,
        so there may be more.
    priors, categorical, numeric
        As for `NaiveBayes`.

    Examples
    --------
    >>> X = pd.DataFrame({"size": np.arange(40.0)})
    >>> BinnedNaiveBayes(bins=2).fit(X, X["size"] > 19).scorecard().when.tolist()
    ['any', 'up to', 'above', 'missing']
    """

    _needs_pairs = False

    def _fit_from_counts(self, counts: CellCounts, training: TrainingSet) -> None:
        """Build the terms, each conditional on its feature's parent if it has one."""
        given_class, overall = counts.estimate_log_marginals()
        parents, cells = self._find_parents(counts), list(starmap(slice, pairwise(counts.bounds)))
        log_conditionals = self._estimate_log_conditionals(counts) if self._needs_pairs else None
        evidence = []
        for child_cells, ranks, parent in zip(cells, counts.ranks, parents, strict=True):
            marginal = given_class[:, child_cells] - overall[child_cells]
            if parent is None or log_conditionals is None:
                evidence.append(FeatureEvidence(marginal, np.bincount(ranks, training.weights)))
                continue
            last_rank = counts.features[parent].make_basis(is_pooled=True)[1].max()
            coordinates = ranks, np.minimum(counts.ranks[parent], last_rank)
            support = sparse.coo_array((training.weights, coordinates)).toarray()
            correction = (
                log_conditionals[:, cells[parent], child_cells] - given_class[:, None, child_cells]
            )
            evidence.append(FeatureEvidence(marginal, support, parent, correction))
        self.additive_model_ = make_additive_model(counts.features, evidence)

    def _find_parents(self, counts: CellCounts) -> list[int | None]:
        """Return the index of each feature's parent, or None."""
        return [None] * len(counts.features)


class TAN(BinnedNaiveBayes):
    """Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt, 1997).

    The feature with the most mutual information with the class is the root. Every other has one
    parent, and its evidence depends on that parent's value. The tree maximizes the conditional
    mutual information given the class. Each conditional distribution is shrunk towards the one in
    `BinnedNaiveBayes`, by an amount that is estimated for each pair.

    Parameters
    ----------
    bins, priors, categorical, numeric
        As for `BinnedNaiveBayes`.

    Examples
    --------
    >>> X = pd.DataFrame({"a": [0, 0, 1, 1] * 25, "b": [0, 1, 0, 1] * 25})
    >>> model = TAN().fit(X, X.a != X.b)
    >>> model.parents_, model.score(X, X.a != X.b)
    ([None, 0], 1.0)
    """

    _needs_pairs = True

    @property
    def parents_(self) -> list[int | None]:
        """The index of each feature's parent, or None for the root."""
        terms = self.additive_model_.terms
        parents = {term.features[0]: term.features[1] for term in terms if term.is_conditional}
        return [parents.get(index) for index in range(self.n_features_in_)]

    def _find_parents(self, counts: CellCounts) -> list[int | None]:
        """Return the parents in the maximum spanning tree (Chow and Liu)."""
        _, _, totals, singles, pairs = counts
        starts = counts.bounds[:-1]
        independent = divide_or_zero(singles[:, :, None] * singles[:, None], totals[..., None])
        by_cell = rel_entr(pairs, independent).sum(axis=0) / totals.sum()
        information = np.add.reduceat(np.add.reduceat(by_cell, starts), starts, axis=1)
        information = information.round(9)  # so that rounding error breaks no tie
        tree = minimum_spanning_tree(np.triu(1 + information.max() - information, 1))
        with_class = rel_entr(singles, totals * singles.sum(axis=0) / totals.sum()).sum(axis=0)
        root = np.add.reduceat(with_class, starts).round(9).argmax()
        parents = breadth_first_order(tree, root, directed=False)[1].tolist()
        return [None if parent < 0 else parent for parent in parents]


class AODE(_DiscreteClassifier):
    """Averaged one-dependence estimators (Webb, Boughton and Wang, 2005).

    Each feature in turn is the parent of all the others, and the joint probabilities are averaged.
    The log of that average is not a sum, so there is no `evidence` or `scorecard`. The conditional
    distributions are shrunk as in `TAN`.

    Parameters
    ----------
    bins, priors, categorical, numeric
        As for `BinnedNaiveBayes`.

    Examples
    --------
    >>> X = pd.DataFrame({"a": [0, 0, 1, 1] * 25, "b": [0, 1, 0, 1] * 25})
    >>> AODE().fit(X, X.a != X.b).score(X, X.a != X.b)
    1.0
    """

    def _fit_from_counts(self, counts: CellCounts, training: TrainingSet) -> None:
        """Estimate P(parent | class), and P(child | parent, class) for all other features."""
        self._features, self._log_marginals = counts.features, counts.estimate_log_marginals()[0]
        is_other_feature = counts.feature_indices[:, None] != counts.feature_indices
        self._log_conditionals = self._estimate_log_conditionals(counts) * is_other_feature

    def _compute_log_likelihood(self, table: EncodedTable) -> Matrix:
        """Sum the likelihoods over the parents whose value was seen in training."""
        scores = np.empty((len(self._log_marginals), len(table)))
        starts = np.cumsum([0, *(feature.cell_count for feature in self._features[:-1])])
        for rows in iterate_blocks(len(table), self._log_marginals.size, 512):
            ranks = list(
                map(
                    DiscreteFeature.compute_ranks,
                    self._features,
                    table.list_features(rows),
                    strict=True,
                )
            )
            indicators = _make_indicators(self._features, ranks)
            by_cell = self._log_marginals[..., None] + self._log_conditionals @ indicators
            by_parent = np.add.reduceat(by_cell * indicators, starts, axis=1)
            is_seen = np.array(ranks) >= 0
            total = logsumexp(np.where(is_seen, by_parent, -np.inf), axis=1)
            scores[:, rows] = np.where(is_seen.any(axis=0), total, 0)
            for feature, feature_ranks in zip(self._features, ranks, strict=True):
                if feature.rare_evidence is not None:
                    scores[:, rows] += feature.rare_evidence[:, feature_ranks] * (
                        feature_ranks >= 0
                    )
        return scores


def _make_indicators(features: list[DiscreteFeature], ranks: list[Indices]) -> Matrix:
    """Return the one-hot encoding of all features' cells, shape (n_cells, n_samples)."""
    pairs = zip(features, ranks, strict=True)
    return np.vstack([np.c_[: f.cell_count] == f.get_cells(r) for f, r in pairs], dtype=float)


def _count_pairs(
    features: list[DiscreteFeature],
    ranks: list[Indices],
    labels: Indices,
    class_count: int,
    weights: Vector,
) -> Array:
    """Return the weight in each class and pair of cells, shape (n_classes, n_cells, n_cells)."""
    cell_count = sum(feature.cell_count for feature in features)
    if class_count * cell_count**2 > MAX_PAIR_COUNTS:
        raise ValueError(
            f"{class_count:,} classes and {cell_count:,} categories or bins need more than "
            f"{MAX_PAIR_COUNTS:,} counts of pairs. Pass fewer features."
        )
    counts = np.zeros((class_count, cell_count, cell_count))
    for rows in iterate_blocks(len(labels), cell_count, 4096):
        indicators = _make_indicators(features, [feature_ranks[rows] for feature_ranks in ranks])
        for label, class_counts in enumerate(counts):
            is_member = labels[rows] == label
            class_indicators = indicators[:, is_member]
            class_counts += class_indicators * weights[rows][is_member] @ class_indicators.T
    return counts


def _compute_m_estimate(counts: Array, totals: Array | float, sizes: Indices | int) -> Array:
    """Return log frequencies, with one pseudo-row shared among a distribution's `sizes` cells."""
    return compute_log_frequency(counts, totals, sizes, 1 / sizes)


def _estimate_rare_evidence(counts: Matrix, common_count: int) -> Matrix:
    """Return each category's evidence given its cell, which is 0 for the first `common_count`.

    A rare category gets pseudo-rows in the class proportions of all the rare ones together. Their
    number maximizes the marginal likelihood, so it is large if they differ only by chance.
    """
    rare = counts[:, common_count:]
    totals = rare.sum(axis=0)
    shares = np.exp(_compute_m_estimate(rare.sum(axis=1, keepdims=True), totals.sum(), len(rare)))

    def compute_log_marginal_likelihood(pseudocount: float) -> float:
        by_class = _compute_log_rising(pseudocount * shares, rare).sum()
        return round(by_class - _compute_log_rising(np.array(pseudocount), totals).sum(), 6)

    pseudocount = max(RARE_PSEUDOCOUNTS, key=compute_log_marginal_likelihood)
    return np.pad(
        compute_log_frequency(rare / shares, totals, 1, pseudocount), ((0, 0), (common_count, 0))
    )


def _shrink_log_conditionals(counts: Array, marginals: Matrix, feature_indices: Indices) -> Array:
    """Return the log of the posterior mean of P(child's cell | parent's cell, class).

    Each conditional distribution has a Dirichlet prior: one pseudo-row that is shared evenly among
    the cells, and `strength` more in the marginal proportions. A strength of 0 gives the usual
    m-estimate, and an infinite one gives naive Bayes. The tables of one (parent, child) pair share
    a strength. Its distribution over the pairs is estimated from all of them (empirical Bayes), so
    the pair that looks best by chance is shrunk like the rest, while a strong dependence is not.

    Parameters
    ----------
    counts : ndarray of shape (n_classes, n_cells, n_cells)
        The rows in each class, parent's cell and child's cell.
    marginals : ndarray of shape (n_classes, n_cells)
        P(cell | class).
    feature_indices : ndarray of shape (n_cells,)
        The feature of each cell, in ascending order.

    Returns
    -------
    ndarray of shape (n_classes, n_cells, n_cells)
    """
    sizes = np.bincount(feature_indices)
    posterior = _compute_posterior(_compute_log_bayes_factors(counts, marginals, feature_indices))
    totals = counts.diagonal(axis1=1, axis2=2)[..., None] + 1
    # The posterior mean of 1 / (total + strength), by class, parent's cell and child feature.
    per_row = np.einsum("kps,spc->kpc", 1 / (totals + STRENGTHS), posterior[:, feature_indices])
    conditionals = counts + 1 / sizes[feature_indices] - totals * marginals[:, None]
    conditionals *= per_row.repeat(sizes, axis=2)
    conditionals += marginals[:, None]
    return np.log(conditionals, out=conditionals)


def _compute_log_bayes_factors(counts: Array, marginals: Matrix, feature_indices: Indices) -> Array:
    """Return each strength's log Bayes factor over independence: strength, parent, child."""
    sizes, finite = np.bincount(feature_indices), STRENGTHS[:-1, None]
    starts = sizes.cumsum() - sizes
    log_factors = np.zeros((len(STRENGTHS), len(sizes), len(sizes)))
    for class_counts, marginal in zip(counts, marginals, strict=True):
        # An empty cell has a factor of 1, and the rest hold few distinct (count, child) items.
        parents, children = np.nonzero(class_counts)
        count_codes, distinct_counts = pd.factorize(class_counts[parents, children])
        item_codes, items = pd.factorize(count_codes * len(marginal) + children)
        count, child = distinct_counts[items // len(marginal)], items % len(marginal)
        pseudocount = finite * marginal[child] + 1 / sizes[feature_indices[child]]
        by_item = _compute_log_rising(pseudocount, count) - count * np.log(marginal[child])
        pairs = feature_indices[parents] * len(sizes) + feature_indices[children]
        shape = len(sizes) ** 2, len(items)
        by_pair = sparse.coo_array((np.ones(len(pairs)), (pairs, item_codes)), shape) @ by_item.T
        by_parent = _compute_log_rising(finite + 1, class_counts.diagonal())
        log_factors[:-1] += by_pair.T.reshape(-1, len(sizes), len(sizes))
        log_factors[:-1] -= np.add.reduceat(by_parent, starts, axis=1)[..., None]
        log_factors[:-1] += _compute_log_occam_factors(class_counts.diagonal(), starts)
    return log_factors


def _compute_log_occam_factors(cell_counts: Vector, starts: Indices) -> Array:
    """Return Laplace's correction for estimating the marginals from the rows of the same class.

    Independence fixes the marginals most tightly, so it gains most from having them plugged in.
    The result's axes are finite strength, parent and child.
    """
    concentrations = STRENGTHS[:-1, None] + 1
    design_effects = (cell_counts + concentrations) / (1 + concentrations)
    effective_rows = np.add.reduceat(cell_counts / design_effects, starts, axis=1)
    free_parameters = np.add.reduceat(cell_counts.clip(max=1), starts) - 1
    log_ratios = np.log(np.add.reduceat(cell_counts, starts) / effective_rows)
    return log_ratios[..., None] * free_parameters.clip(0) / 2


def _compute_log_rising(start: Array, count: Array) -> Array:
    """Return the log of the rising factorial: `start * (start + 1) * ...`, with `count` terms."""
    return gammaln(start + count) - gammaln(start)


def _compute_posterior(log_factors: Array) -> Array:
    """Return the probability of each strength for each pair, under a prior fitted by EM."""
    likelihoods = softmax(log_factors, axis=0)
    pair_likelihoods = likelihoods[:, ~np.eye(likelihoods.shape[1], dtype=bool)]
    prior = np.ones(len(STRENGTHS))
    for _ in range(EM_STEPS):
        # One pseudo-pair is shared among the strengths, so that none is ruled out.
        prior = prior * (pair_likelihoods @ (1 / (prior @ pair_likelihoods))) + 1 / len(prior)
    posterior = likelihoods * prior[:, None, None]
    return posterior / posterior.sum(axis=0)

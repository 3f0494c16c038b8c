"""Dawid and Skene's model, with a hierarchical prior and a design effect for each voter.

A `posterior` has shape (n_classes, n_samples), and an `evidence` table (n_classes, n_cells).
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, ndtr, softmax

from nbcode._kernels import divide_or_zero, normalize_scores
from nbcode._typing import Array, Indices, Matrix, Vector

STEP_COUNT, STEPS_PER_UPDATE = 24, 3  # of EM, and between two estimates of the design effects
CONCENTRATION = 10  # the pseudocount of the prior on each row of a confusion matrix
SKILL_PSEUDOCOUNT = 15  # that of the prior on a voter's accuracy
POPULATION_PSEUDOCOUNT = 30  # a voter's influence on the population levels off at this many votes
SHAPE_WEIGHT = 0.4  # keeps the population's matrix from drifting with EM's own posterior
MAJORITY_PSEUDOCOUNT = 300  # the rows by which the majority's class shares anchor the prior
OVERLAP_PSEUDOCOUNT = 20  # a correlation from this many shared rows is halved
MIN_CORRELATION = 0.15  # so is a correlation of this size, and a smaller one is nearly ignored


class Fit(NamedTuple):
    """The result of one run of EM."""

    posterior: Matrix
    prior: Vector
    voter_weights: Vector


class Panel:
    """The votes and labels that the model is fitted to.

    Parameters
    ----------
    votes : sparse array of shape (n_samples, n_cells)
    voters, cell_classes : ndarray of shape (n_cells,)
        The voter index of each cell, and the class index that it votes for, or a negative number.
    truth : ndarray of shape (n_classes, n_samples)
        The labels, one-hot. An unlabelled row is all zeros.
    weights : ndarray of shape (n_samples,)
    is_ordinal : bool
        Whether the classes are numbers, so that errors may fall mostly on their neighbours.
    """

    def __init__(
        self,
        votes: sparse.csr_array,
        voters: Indices,
        cell_classes: Indices,
        truth: Matrix,
        weights: Vector,
        is_ordinal: bool,
    ) -> None:
        self.votes, self.voters, self.truth, self.weights = votes, voters, truth, weights
        self.is_ordinal, self.is_labelled = is_ordinal, truth.any(axis=0)
        self.rows = np.repeat(np.arange(len(weights)), np.diff(votes.indptr))
        self.indicators = (cell_classes == np.c_[: len(truth)]).astype(float)
        is_complete = np.bincount(voters, cell_classes >= 0)[voters] == len(truth)
        self.class_cells = np.flatnonzero((cell_classes >= 0) & is_complete).reshape(-1, len(truth))
        self.frequencies = weights @ votes
        self.vote_counts = self.sum_by_voter(self.frequencies)
        self.overlap = sparse.coo_array(self._multiply_voters(votes.data, weights))
        self.overlap.data *= self.overlap.row != self.overlap.col

    def fit(self) -> tuple[list[Matrix], Matrix, Matrix]:
        """Run EM with the voters' design effects and without them.

        Returns
        -------
        tables : list of ndarray of shape (n_classes, n_cells + 1)
            The tempered evidence, then the intercepts. The first table has design effects and the
            second has none. With labels there is a third, which keeps the initial design effects.
        posterior : ndarray of shape (n_classes, n_samples)
            The mean of the first two fits' posteriors.
        indicators : ndarray of shape (n_classes, n_cells)
            The class that each cell names or, if it names none, that its evidence favours.
        """
        # If no cell names a class, a class without a label starts as every unlabelled row.
        start = np.outer(~self.truth.any(axis=1), ~self.is_labelled).astype(float)
        start = self._compute_shares(self.indicators) if self.indicators.any() else start
        plain = self._run_em(start, np.ones(len(self.vote_counts)))
        evidence = self.compute_evidence(plain.posterior)
        favoured = softmax(1e3 * evidence, axis=0) * (self.frequencies > 0)
        indicators = np.where(self.indicators.any(axis=0), self.indicators, favoured)
        voter_weights = 1 / self._compute_redundancies(evidence)
        start = self._compute_shares(indicators * voter_weights[self.voters])
        fits = [self._run_em(start, voter_weights, is_adaptive=True), plain]
        fits += [self._run_em(start, voter_weights)] if self.is_labelled.any() else []
        tables = [self._temper(fit, self._compute_shares(indicators)) for fit in fits]
        return tables, (fits[0].posterior + plain.posterior) / 2, indicators

    def sum_evidence(self, evidence: Matrix) -> Matrix:
        """Return each row's total, shape (n_classes, n_samples)."""
        return np.array([self.votes @ row for row in evidence])

    def sum_by_voter(self, values: Array) -> Array:
        """Sum the last axis of `values` over the cells of each voter."""
        return np.add.reduceat(values, np.flatnonzero(np.diff(self.voters, prepend=-1)), axis=-1)

    def count_votes(self, posterior: Matrix) -> Matrix:
        """Return the expected count of each cell in each class, plus its pseudocount."""
        counts = (posterior * self.weights) @ self.votes
        # A cell that names no class is expected to be equally frequent in all of them.
        shares = divide_or_zero(self.frequencies, self.vote_counts[self.voters])
        pseudocounts = np.tile(CONCENTRATION * shares + 0.5 * (shares > 0), (len(counts), 1))
        if len(self.class_cells) and len(counts) > 1:
            prior = estimate_pseudocounts(
                counts[:, self.class_cells].swapaxes(0, 1), self.is_ordinal
            )
            pseudocounts[:, self.class_cells] = prior.swapaxes(0, 1)
        return counts + pseudocounts

    def compute_evidence(self, posterior: Matrix) -> Matrix:
        """Return the log-likelihood of each cell, centred over the classes."""
        counts = self.count_votes(posterior)
        likelihoods = divide_or_zero(counts, self.sum_by_voter(counts)[:, self.voters])
        evidence = np.log(likelihoods + (counts == 0))
        return evidence - evidence.mean(axis=0)

    def _run_em(self, start: Matrix, voter_weights: Vector, is_adaptive: bool = False) -> Fit:
        """Run EM from the posterior `start`. If `is_adaptive`, also refit the `voter_weights`."""
        posterior = np.where(self.is_labelled, self.truth, start)
        majority = posterior > posterior.max(axis=0) - 1e-9
        ceiling = (majority / majority.sum(axis=0)) @ self.weights + 1
        for step in range(STEP_COUNT):
            evidence, sizes = self.compute_evidence(posterior), posterior @ self.weights + 1
            if is_adaptive and step and step % STEPS_PER_UPDATE == 0:
                correlations = self._compute_correlations(evidence, posterior)
                correlations *= correlations**2 / (correlations**2 + MIN_CORRELATION**2)
                voter_weights = 1 / self._compute_design_effects(correlations)
            if self.indicators.any():
                # Shared errors pull EM towards equal classes, so none may outgrow the majority's.
                sizes = np.minimum(sizes, ceiling) + MAJORITY_PSEUDOCOUNT * ceiling / ceiling.sum()
            scores = self.sum_evidence(evidence * voter_weights[self.voters])
            posterior = normalize_scores(scores + np.log(sizes)[:, None], log=False)
            posterior = np.where(self.is_labelled, self.truth, posterior)
        return Fit(posterior, sizes / sizes.sum(), voter_weights)

    def _temper(self, fit: Fit, shares: Matrix) -> Matrix:
        """Return a table divided by the design effect of its total, with classes from `shares`."""
        evidence = self.compute_evidence(fit.posterior) * fit.voter_weights[self.voters]
        squares, products = self._compute_covariance(evidence, shares)
        design_effect = max(float(divide_or_zero(products.sum(), squares.sum())), 1)
        mean_weight = np.average(fit.voter_weights, weights=self.vote_counts + 1e-9)
        return np.c_[evidence, np.log(fit.prior)] / (mean_weight * design_effect)

    def _compute_shares(self, indicators: Matrix) -> Matrix:
        """Return each row's smoothed vote shares, given each cell's vote for each class."""
        counts = self.sum_evidence(indicators) + 1 / len(indicators)
        return counts / counts.sum(axis=0)

    def _compute_redundancies(self, evidence: Matrix) -> Vector:
        """Return design effects that need no classes, from correlations above a voter's baseline.

        The baseline is a mean of its correlations that favours the voters least like it.
        """
        correlations = self._compute_correlations(evidence, np.ones(self.truth.shape))
        (first, second), weights = self.overlap.coords, self.overlap.data * (1 - correlations) ** 6
        sums = (np.bincount(first, weights * values) for values in (correlations, 1))
        baselines = divide_or_zero(*sums)
        expected = np.sqrt(baselines[first] * baselines[second])
        return self._compute_design_effects(((correlations - expected) / (1 - expected)).clip(0))

    def _compute_design_effects(self, correlations: Vector) -> Vector:
        """Return, for each voter, 1 plus its `correlations` with the others on an average row."""
        sums = np.bincount(
            self.overlap.row, correlations * self.overlap.data, len(self.vote_counts)
        )
        return 1 + divide_or_zero(sums, self.vote_counts)

    def _compute_correlations(self, evidence: Matrix, posterior: Matrix) -> Vector:
        """Return the within-class correlation, from 0 to 1, of each pair in `overlap`."""
        squares, products = self._compute_covariance(evidence, posterior)
        deviations = np.sqrt(divide_or_zero(squares, self.vote_counts))
        scales = deviations[self.overlap.row] * deviations[self.overlap.col]
        correlations = divide_or_zero(products, scales * (self.overlap.data + OVERLAP_PSEUDOCOUNT))
        return correlations.clip(0, 1 - 1e-9)

    def _compute_covariance(self, evidence: Matrix, posterior: Matrix) -> tuple[Vector, Vector]:
        """Return within-class sums of squares by voter, and of products by pair in `overlap`."""
        matrices = []
        for scores, weights in zip(evidence, posterior * self.weights, strict=True):
            counts = weights @ self.votes
            means = divide_or_zero(self.sum_by_voter(counts * scores), self.sum_by_voter(counts))
            residuals = (scores - means[self.voters]).round(12).take(self.votes.indices)
            matrices.append(self._multiply_voters(residuals * self.votes.data, weights))
        products = sum(matrices[1:], matrices[0])
        return products.diagonal(), products[self.overlap.coords]

    def _multiply_voters(self, entries: Vector, weights: Vector) -> sparse.csr_array | Matrix:
        """Return the weighted sum over rows of the product of each two voters' `entries`."""
        data = entries * np.sqrt(weights).take(self.rows), self.voters.take(self.votes.indices)
        shape = len(weights), len(self.vote_counts)
        matrix = sparse.csr_array((*data, self.votes.indptr), shape)
        matrix = matrix.toarray() if 20 * matrix.nnz > shape[0] * shape[1] else matrix
        products = matrix.T @ matrix
        return products.toarray() if sparse.issparse(products) and shape[1] < 2000 else products


def estimate_pseudocounts(counts: Array, is_ordinal: bool) -> Array:
    """Return each voter's Dirichlet prior: the population's matrix, at that voter's accuracy.

    `counts` and the result have shape (n_voters, n_classes, n_classes), by true class and vote.
    The population's matrix is shrunk towards the most likely of a few standard shapes.
    """
    size, totals = counts.shape[1], counts.sum(axis=2, keepdims=True)
    identity = np.eye(size)
    pooled = (counts / (1 + totals / POPULATION_PSEUDOCOUNT)).sum(axis=0) + identity + 1 / size
    accuracy = pooled.trace() / pooled.sum()
    shapes = [np.where(identity, accuracy, (1 - accuracy) / (size - 1))]
    shapes += _make_ordinal_shapes(size) if is_ordinal and size > 2 else []
    shape = shapes[np.tensordot(np.log(shapes), pooled).argmax()]
    population = SHAPE_WEIGHT * shape + (1 - SHAPE_WEIGHT) * pooled / pooled.sum(axis=1)[:, None]

    recalls, sizes = population.diagonal(), totals[:, :, 0] + SKILL_PSEUDOCOUNT / size
    correct_counts = counts.trace(axis1=1, axis2=2) + SKILL_PSEUDOCOUNT * recalls.mean()
    skills = logit(correct_counts / sizes.sum(axis=1)) - logit(sizes @ recalls / sizes.sum(axis=1))
    voter_recalls = expit(logit(recalls) + skills[:, None])[:, :, None]
    errors = (1 - voter_recalls) * population / (1 - recalls[:, None])
    means = np.where(identity, voter_recalls, errors)
    return _estimate_concentration(counts, means) * means + identity


def _estimate_concentration(counts: Array, means: Array) -> float:
    """Return the moment estimate, from 5 to 1,000, of a Dirichlet-multinomial's concentration."""
    totals = counts.sum(axis=-1, keepdims=True)
    variances, weights = totals * means * (1 - means), (1 + totals / CONCENTRATION) ** -2
    excess = (weights * ((counts - totals * means) ** 2 - variances)).sum()
    scale = (weights * (totals - 1).clip(0) * variances).sum()
    # The constants are a weak prior at CONCENTRATION.
    return float(1 / np.clip((excess + 3) / (scale + 3 * CONCENTRATION), 1e-3, 0.2))


@functools.cache
def _make_ordinal_shapes(size: int) -> list[Matrix]:
    """Return the matrices of the true class plus Gaussian noise, rounded, with 1% random votes."""
    edges = np.r_[-np.inf, np.arange(size - 1) + 0.5, np.inf] - np.c_[:size]
    deviations = np.geomspace(0.3, size / 2, 30)
    return [0.99 * np.diff(ndtr(edges / deviation)) + 0.01 / size for deviation in deviations]

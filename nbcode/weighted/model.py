"""The weighted model: logistic regression on leave-one-out naive Bayes evidence, in two stages.

Stage 1 fits a weight for each feature's evidence beside a linear correction, which shows the
features' importances. Stage 2 relaxes the ridge penalty on the important ones, and adds curves and
pairs. The result is averaged with the null model, by the posterior probability of any signal.
"""

from collections.abc import Hashable
from math import comb

import numpy as np
import pandas as pd

from nbcode._additive import AdditiveModel, Basis, BasisValues, Term
from nbcode._base import AdditiveClassifier, GroupAwareClassifier, make_integer_constraint
from nbcode._preprocessing.duplicates import compute_effective_weights
from nbcode._preprocessing.schema import TrainingSet, get_indices
from nbcode._typing import FeatureSelection, Indices, Matrix, Priors, Vector
from nbcode.weighted import design, screening
from nbcode.weighted.encoders import Encoder, Targets, compute_evidence, make_encoders
from nbcode.weighted.regression import CURVES, LINEAR, PRODUCTS, Problem, Solution, fit_regression

MAX_CLASSES, MAX_COLUMNS = 100, 5_000
MAX_CELLS = 200_000_000  # rows times columns times classes
MIN_PRODUCT_SALIENCY = 0.1  # nats, summed over the rows
NO_SUPPORT = np.zeros(0)  # of a term, until the estimator counts it with the sample weights


class WeightedNaiveBayes(GroupAwareClassifier, AdditiveClassifier):
    """Naive Bayes whose evidence is weighted, so that what features share is counted once.

    Each feature gives evidence from a table of counts, interpolated between knots if it is numeric.
    Its weight is fitted by logistic regression on leave-one-out evidence. Exact duplicates share
    one weight, and a feature that is another plus noise gets none. A linear correction covers what
    a feature says only given the others, and may curve in the most important features. A few pairs
    add interactions, as a table of counts or as a product. The ridge penalties are estimated by
    empirical Bayes, so nothing needs tuning. Last, all evidence is multiplied by the posterior
    probability that the class depends on the features, which is 1 unless the signal is very weak.

    Parameters
    ----------
    max_pairs : int, default=20
        The maximum number of pairs of features that add evidence.
    priors, categorical, numeric : optional
        As for `NaiveBayes`.

    Attributes
    ----------
    weights_ : DataFrame of shape (n_features + n_pairs, 1)
        For each feature and pair, under "table", the weight of its counted evidence.
    pairs_ : list of tuple
        The pairs that add evidence, by feature name.
    prior_score_ : float or Series of shape (n_classes,)
        The score before any evidence. It is fitted, and so differs from the log-prior.
    additive_model_ : AdditiveModel
        The intercept and the terms.

    Notes
    -----
    X is read as `NaiveBayes` reads it. An unseen category is skipped. So is a missing value, unless
    the feature had some in training, when being missing is evidence too. A number beyond the range
    of the training rows is clipped to that range.

    A row is left out with all its weight and all its duplicates, unless X has so few distinct rows
    that they repeat by chance. Each class has its own effective sample size, so weights that only
    balance the classes do what `priors` does. If `fit` is given `groups`, a row is left out with
    its whole group.

    Weighting evidence by logistic regression is due to Spiegelhalter and Knill-Jones (1984).
    WANBIA (Zaidi and others, 2013) and FANS (Fan and others, 2016) are its later forms.

    Examples
    --------
    >>> X = pd.DataFrame({"a": [0, 0, 1, 1] * 25, "b": [0, 1, 0, 1] * 25})
    >>> model = WeightedNaiveBayes().fit(X, X.a != X.b)
    >>> model.pairs_, model.score(X, X.a != X.b)
    ([('a', 'b')], 1.0)
    """

    _constraints = {"max_pairs": make_integer_constraint(0)}

    def __init__(
        self,
        *,
        max_pairs: int = 20,
        priors: Priors = None,
        categorical: FeatureSelection = None,
        numeric: FeatureSelection = None,
    ) -> None:
        self.max_pairs = max_pairs
        self.priors = priors
        self.categorical = categorical
        self.numeric = numeric

    @property
    def pairs_(self) -> list[tuple[Hashable, ...]]:
        """The pairs that add evidence, by feature name."""
        names = self._schema.columns.tolist()
        return [(names[i], names[j]) for i, j in self.additive_model_.list_owners(0)]

    @property
    def weights_(self) -> pd.DataFrame:
        """The weight of each feature's and pair's counted evidence, under "table"."""
        model = self.additive_model_
        owners = model.list_owners(self.n_features_in_)
        indices = get_indices(owners, [tuple(term.features) for term in model.terms])
        weights = np.append(self._term_weights, 0)[indices]  # a constant feature has no term
        return pd.DataFrame({"table": weights}, self._name_terms(model))

    def _fit(self, training: TrainingSet, groups: Indices | None) -> Vector:
        """Set `additive_model_`, and return each class's prior share."""
        table, class_count = training.table, len(training.classes)
        _check_size(len(table), len(table.columns), class_count)
        weights, held_out_weights, shares = compute_effective_weights(training, groups)
        indicators = np.eye(class_count).take(training.labels, axis=1)
        encoders = make_encoders(values := table.list_features(), weights)
        model = AdditiveModel(np.zeros(class_count), [], float(training.weights.sum()))
        self._term_weights = np.zeros(0)
        if encoders and class_count > 1:
            targets = Targets(indicators, weights, held_out_weights, groups)
            fit = self._make_fit(list(encoders.values()), targets)
            model.intercept, model.terms, self._term_weights = fit.run()
        feature_indices = list(encoders)
        for term in model.terms:
            term.features = [feature_indices[index] for index in term.features]
            [term.support] = term.evaluate_bases(values).sum_by_cell(training.weights[None])
        self.additive_model_ = model
        return shares

    def _make_fit(self, encoders: list[Encoder], targets: Targets) -> TwoStageFit:
        """Return the fit to run, which an ablation study can replace."""
        return TwoStageFit(encoders, targets, int(self.max_pairs))


class TwoStageFit:
    """One fit of the weighted model. Features are indexed by their position in `encoders`.

    The terms of `evidence` are the sum over all features, then each feature, then each counted
    pair. With few rows the first gets most of the weight, and acts as a single temperature.

    An ablation study can override the class attributes, and the public methods other than `run`.
    """

    max_linear_coefficients = 500  # over all classes but the reference class
    importance_share = 0.3  # of the linear coefficients' prior variance, allocated by importance

    def __init__(self, encoders: list[Encoder], targets: Targets, max_pairs: int) -> None:
        self.encoders, self.targets = encoders, targets
        self.max_pairs = min(max_pairs, comb(len(encoders), 2))
        self.logit_count, row_count = targets.indicators[1:].shape
        self.evidence = np.zeros((1 + len(encoders) + self.max_pairs, self.logit_count, row_count))
        self.count_tables: list[Matrix] = []  # behind each of `evidence[1:]`
        self.input_counts = [len(encoder.input_offsets) for encoder in encoders]

    def run(self) -> tuple[Vector, list[Term], Vector]:
        """Return the intercept, the terms without their support, and their evidence's weights."""
        first, targets = self._make_first_problem(), self.targets
        second, start = self._make_second_problem(first, self.solve(first))
        solution = self.solve(second, start)
        terms, weights = self._make_terms(second, solution)
        values = [encoder.values for encoder in self.encoders]
        distinct = [self.encoders[index] for index in self.duplicates.representatives]
        pairs = (term.evaluate_bases(values) for term in terms[len(values) :])
        probability = screening.compute_signal_probability(distinct, pairs, first.design, targets)
        intercept = _center(solution.coefficients)[:, 0] - np.log(targets.class_shares[:, 0])
        terms = [term.scale(probability) for term in terms]
        return probability * intercept, terms, probability * weights

    def solve(self, problem: Problem, start: Solution | None = None) -> Solution:
        """Fit one stage's regression."""
        return fit_regression(problem, start)

    def find_duplicates(self, correlations: Matrix, strengths: Vector) -> screening.Duplicates:
        """Group the features that duplicate one another."""
        return screening.find_duplicates(correlations, strengths, self.encoders, self.targets)

    def _make_first_problem(self) -> Problem:
        """Return the regression on each feature's evidence and on the linear inputs."""
        targets, class_shares = self.targets, self.targets.class_shares
        for encoder in self.encoders:
            self._append_evidence(encoder.count_basis.evaluate(encoder.values), class_shares)
        evidence = self.evidence[: 1 + len(self.encoders)]
        inputs = design.LinearInputs(self.encoders, targets)
        residuals = (targets.indicators - class_shares)[1:] * targets.weights
        strengths = np.tensordot(evidence[1:], residuals, 2)
        self.duplicates = self.find_duplicates(inputs.correlations, strengths)
        # Scaling by the square root of its share divides a prior variance among duplicates.
        self.scales = np.sqrt(shares := self.duplicates.shares)
        self.common_scales = shares / np.sqrt(shares.sum())
        evidence[0] = np.tensordot(self.common_scales, evidence[1:], 1)
        evidence[1:] *= self.scales[:, None, None]
        self.axes = inputs.find_axes(self.scales, self.max_linear_coefficients // self.logit_count)
        matrix = inputs.project(self.axes)
        return Problem(evidence, matrix, np.full(len(matrix), LINEAR), targets)

    def _make_second_problem(self, first: Problem, solution: Solution) -> tuple[Problem, Solution]:
        """Return `first` with pairs, curves and products added, and a warm start for it."""
        shares, (tables, _) = self.duplicates.shares, self._tabulate_features(solution)
        # A duplicate's table is scaled up to that of its whole set.
        tables = [table / (share or 1) for table, share in zip(tables, shares, strict=True)]
        variances = np.array(list(map(_compute_variance, self.encoders, tables, strict=True)))
        self.pairs = self._count_pairs(np.exp(solution.predict_log_proba(first)))
        ranking = sorted(self.duplicates.representatives.tolist(), key=lambda i: -variances[i])
        importances = {index: variances[index] ** 0.5 for index in ranking}
        curves, products = self.make_curves(importances), self.make_products(importances, tables)
        matrix = np.vstack([first.design, *curves, *products])
        sizes = len(first.design), sum(map(len, curves)), len(products)

        # Rescaling an input rescales the prior standard deviation of its coefficients.
        ratios = 1 + self.importance_share * (variances / np.average(variances, weights=shares) - 1)
        ratios = self.axes**2 @ ratios.repeat(self.input_counts) / (self.axes**2).sum(axis=1)
        scales = np.sqrt(np.append(1, ratios))
        matrix[: len(scales)] *= scales[:, None]
        self.axes *= scales[1:, None]
        groups = np.repeat([LINEAR, CURVES, PRODUCTS], sizes)
        problem = Problem(self.evidence[: 1 + len(self.count_tables)], matrix, groups, self.targets)
        return problem, solution._replace(coefficients=solution.coefficients / scales)

    def make_curves(self, importances: dict[int, float]) -> list[Matrix]:
        """Choose `curves`, and return the inputs of each."""
        self.curves = design.make_curves(self.encoders, importances, self.logit_count)
        cells = (self.encoders[i].basis.evaluate(self.encoders[i].values) for i in self.curves)
        return list(map(BasisValues.interpolate, cells, self.curves.values(), strict=True))

    def make_products(self, importances: dict[int, float], tables: list[Matrix]) -> list[Matrix]:
        """Choose `products` and their `factors`, and return the input of each product."""
        max_count = design.MAX_NONLINEAR_COEFFICIENTS // self.logit_count
        self.products = design.select_products(importances, self.pairs, self.max_pairs, max_count)
        self.factors, by_row = {}, {}
        for index in set().union(*self.products):
            encoder = self.encoders[index]
            self.factors[index] = factor = encoder.compute_factor(tables[index])
            by_row[index] = encoder.product_basis.evaluate(encoder.values).interpolate(factor)
        return [scale * by_row[i] * by_row[j] for (i, j), scale in self.products.items()]

    def _append_evidence(self, cells: BasisValues, expected: Matrix) -> None:
        """Count a table on `cells`, and store its leave-one-out log-odds as the next term."""
        table, leave_one_out = compute_evidence(cells, expected, self.targets)
        self.count_tables.append(table)
        self.evidence[len(self.count_tables)] = leave_one_out[1:] - leave_one_out[0]

    def _count_pairs(self, proba: Matrix) -> list[design.Pair]:
        """Append the evidence of the pairs that best explain what `proba` misses; return them."""
        if not self.max_pairs:
            return []
        cells = [encoder.pair_basis.evaluate(encoder.values) for encoder in self.encoders]
        pairs = screening.screen_pairs(cells, self.duplicates, proba, self.targets, self.max_pairs)
        for first, second in pairs:
            self._append_evidence(cells[first].cross(cells[second]), proba)
        return pairs

    def _tabulate_features(self, solution: Solution) -> tuple[list[Matrix], Vector]:
        """Return each feature's weighted evidence plus linear correction, and the weights."""
        common, *individual = solution.weights[: 1 + len(self.encoders)]
        weights, tables = common * self.common_scales + individual * self.scales, []
        by_input = _center(solution.coefficients)[:, 1 : 1 + len(self.axes)] @ self.axes
        slopes = np.split(by_input, np.cumsum(self.input_counts), axis=1)
        for index, encoder in enumerate(self.encoders):
            cells = encoder.count_basis.evaluate(encoder.cell_values)
            inputs = encoder.compute_inputs(encoder.cell_values) - encoder.input_offsets[:, None]
            evidence = cells.interpolate(self.count_tables[index])
            tables.append(weights[index] * evidence + slopes[index] @ inputs)
        return tables, weights

    def _make_terms(self, problem: Problem, solution: Solution) -> tuple[list[Term], Vector]:
        """Return one term for each feature and each pair that is kept, and their weights."""
        encoders, coefficients = self.encoders, _center(solution.coefficients)
        (tables, weights), start = self._tabulate_features(solution), 1 + len(self.axes)
        for index, cosines in self.curves.items():
            tables[index] += coefficients[:, start : start + len(cosines)] @ cosines
            start += len(cosines)
        pairs = {}
        for index, pair in enumerate(self.pairs, len(encoders)):
            if weight := solution.weights[1 + index]:
                bases: list[Basis] = [encoders[i].pair_basis for i in pair]
                pairs[pair] = Term([*pair], bases, weight * self.count_tables[index], NO_SUPPORT)
                weights = np.append(weights, weight)
        saliencies = solution.compute_saliencies(problem, slice(start, None))
        for index, (pair, scale) in enumerate(self.products.items()):
            slopes = scale * coefficients[:, [start + index]]
            if pair in pairs:
                factors = [encoders[i].refine_factor(self.factors[i]) for i in pair]
                pairs[pair].scores += slopes * np.kron(*factors)
            elif saliencies[index] > MIN_PRODUCT_SALIENCY:
                bases = [encoders[i].product_basis for i in pair]
                table = slopes * np.kron(self.factors[pair[0]], self.factors[pair[1]])
                pairs[pair] = Term([*pair], bases, table, NO_SUPPORT)
                weights = np.append(weights, 0)
        terms = [Term([i], [encoders[i].basis], tables[i], NO_SUPPORT) for i in range(len(tables))]
        return terms + list(pairs.values()), weights


def _check_size(row_count: int, column_count: int, class_count: int) -> None:
    """Raise `ValueError` if the training set exceeds a limit."""
    for count, unit, limit in (
        (class_count, "classes", MAX_CLASSES),
        (column_count, "columns", MAX_COLUMNS),
        (row_count * column_count * class_count, "rows times columns times classes", MAX_CELLS),
    ):
        if count > limit:
            raise ValueError(
                f"{count:,} {unit} is past the limit of {limit:,}. NaiveBayes has no such limit."
            )


def _compute_variance(encoder: Encoder, table: Matrix) -> float:
    """Return the variance of `table` over the training rows, summed over the classes, plus 1e-6."""
    shares = encoder.support / encoder.support.sum()
    return float(((table - table @ shares[:, None]) ** 2 @ shares).sum()) + 1e-6


def _center(coefficients: Matrix) -> Matrix:
    """Add a row for the reference class to `coefficients`, and centre them over the classes."""
    coefficients = np.vstack([np.zeros(coefficients.shape[1]), coefficients])
    return coefficients - coefficients.mean(axis=0)

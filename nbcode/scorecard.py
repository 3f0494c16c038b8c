"""A credit scorecard: logistic regression on the weight of evidence of a few binned features."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, product
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression, minimize
from scipy.special import expit, xlogy
from sklearn.utils import Tags

from nbcode._additive import AdditiveModel, CategoricalBasis, FeatureValues, StepBasis, Term
from nbcode._base import (
    BOOLEAN,
    AdditiveClassifier,
    Constraint,
    GroupAwareClassifier,
    make_integer_constraint,
)
from nbcode._kernels import divide_or_zero
from nbcode._preprocessing.binning import Distribution, rank_categories
from nbcode._preprocessing.duplicates import compute_effective_weights
from nbcode._preprocessing.parsers import (
    EncodedCategories,
    Unit,
    convert_to_numbers,
    convert_unit,
    infer_quantity_kind,
)
from nbcode._preprocessing.schema import EncodedTable, TrainingSet
from nbcode._scorecard import PointScale, format_scorecard, format_sql, list_sorted_tables
from nbcode._typing import FeatureSelection, Indices, Matrix, Priors, Vector

PREBIN_COUNT = 20
MIN_BIN_SHARE, MIN_BIN_ROWS = 0.02, 5
MIN_CATEGORY_ROWS = 10  # rarer categories are pooled before their class rates are compared
MIN_SPLIT_GAIN = 0.5  # nats of log-likelihood, for one more bin
MIN_FEATURE_GAIN = 0.5  # nats of penalized log-likelihood, for one more feature
MAX_ROUNDING_LOSS = 1.0  # nats
MAX_ROUNDING_SHARE = 0.25  # of the rows of the smaller bin beside an edge
PSEUDOCOUNT = 2.0  # rows of each class in each bin, if the classes are balanced
RIDGE_PENALTY = 2.0
MAX_EVIDENCE_CORRELATION, MAX_RANK_CORRELATION = 0.85, 0.9


class BinnedFeature(NamedTuple):
    """One feature's bins, and its weight of evidence in them."""

    term: Term  # the second class's scores are the weight of evidence
    information_value: float
    degrees_of_freedom: int  # used in choosing the bins
    evidence: Vector  # (n_samples,)
    ranks: Vector  # (n_samples,): the centered ranks of a numeric feature, or else `evidence`


class Binner:
    """Supervised binning of the features of one training set with two classes."""

    def __init__(self, training: TrainingSet, weights: Vector, max_bins: int) -> None:
        self.training, self.weights, self.max_bins = training, weights, max_bins
        self.class_weights = np.eye(2).take(training.labels, axis=1) * weights
        self.totals = self.class_weights.sum(axis=1, keepdims=True)
        self.pseudocounts = PSEUDOCOUNT * weights.sum() / (2 * self.totals[::-1])
        self.min_rows = max(MIN_BIN_ROWS, MIN_BIN_SHARE * weights.sum()) - 1e-6

    def bin_numbers(
        self, index: int, values: Vector, direction: int | None, edges: Vector | None
    ) -> BinnedFeature:
        """Bin a numeric feature. A `direction` or `edges` of None is chosen from the data."""
        is_fixed = edges is not None
        if edges is None:
            edges = Distribution.from_rows(values, self.weights).compute_bin_edges(PREBIN_COUNT)
        cells = StepBasis(edges).evaluate(values)
        counts = cells.sum_by_cell(self.class_weights)
        sizes = counts.sum(axis=0)
        [ranks] = cells.interpolate((sizes.cumsum() - sizes / 2 - sizes.sum() / 2)[None])
        if direction is None:
            pooled = {d: np.add.reduceat(counts, _pool_violators(counts, d), 1) for d in (1, -1)}
            direction = max(pooled, key=lambda d: _compute_log_likelihood(pooled[d]).sum().round(9))
        bin_count = len(_pool_violators(counts, direction))
        if not is_fixed:
            edges = edges[self._merge_bins(counts, direction)[1:] - 1]
            edges = self._round_edges(values, edges, self.training.table.units.get(index))
            counts = self._count_bins(values, edges)
            edges = edges[self._merge_bins(counts, direction)[1:] - 1]
        basis = StepBasis(edges, has_missing=True)
        feature = self._compute_evidence(index, values, basis, bin_count, direction)
        return feature._replace(ranks=ranks)

    def bin_categories(self, index: int, values: EncodedCategories) -> BinnedFeature:
        """Order the categories by their class rate, and merge adjacent ones into groups."""
        categories = [c for c in rank_categories(values, self.weights)[0] if c is not None]
        cells = CategoricalBasis([*categories, None]).evaluate(values)
        counts = cells.sum_by_cell(self.class_weights)[:, :-1]
        common_count = int((counts.sum(axis=0) > MIN_CATEGORY_ROWS - 1e-6).sum())
        bounds = [*range(min(common_count + 1, len(categories))), len(categories)]
        counts = np.add.reduceat(counts, bounds[:-1], axis=1)
        order = np.argsort(self._estimate_log_odds(counts).round(9), kind="stable")
        groups = [
            sorted(chain(*(categories[bounds[i] : bounds[i + 1]] for i in members)), key=str)
            for members in np.split(order, self._merge_bins(counts[:, order], 0)[1:])
        ]
        basis = CategoricalBasis([], groups=[*groups, [None]])
        return self._compute_evidence(index, values, basis, len(order), 0)

    def _count_bins(self, values: Vector, edges: Vector) -> Matrix:
        """Return each class's weight between `edges`, shape (2, n_bins)."""
        return StepBasis(edges).evaluate(values).sum_by_cell(self.class_weights)

    def _estimate_log_odds(self, counts: Matrix) -> Vector:
        """Return each bin's weight of evidence, smoothed towards 0."""
        return np.diff(np.log((counts + self.pseudocounts) / self.totals), axis=0)[0]

    def _merge_bins(self, counts: Matrix, direction: int) -> Indices:
        """Return the first bin of each group, by ChiMerge with the likelihood-ratio statistic."""
        starts = _pool_violators(counts, direction)
        while len(starts) > 1:
            merged = np.add.reduceat(counts, starts, axis=1)
            separate = _compute_log_likelihood(merged)
            joint = _compute_log_likelihood(merged[:, :-1] + merged[:, 1:])
            gains = (separate[:-1] + separate[1:] - joint).round(9)
            if (is_small := merged.sum(axis=0) < self.min_rows).any():
                gains[~(is_small[:-1] | is_small[1:])] = np.inf
            elif len(starts) <= self.max_bins and gains.min() > MIN_SPLIT_GAIN:
                break
            starts = np.delete(starts, gains.argmin() + 1)
        return starts

    def _round_edges(self, values: Vector, edges: Vector, unit: Unit | None) -> Vector:
        """Move each edge to the roundest number that moves few rows and loses little likelihood."""
        counts, order = self._count_bins(values, edges), values.argsort()
        values, cumulative = values[order], np.pad(self.class_weights[:, order], ((0, 0), (1, 0)))
        cumulative, rounded = cumulative.cumsum(axis=1), []
        for index, edge in enumerate(edges):
            candidates = np.array([*_iterate_round_numbers(edge, unit), edge])
            moved = cumulative[:, values.searchsorted(candidates, "right")]
            moved, bins = moved - moved[:, -1:], counts[:, index : index + 2]
            likelihoods = _compute_log_likelihood(bins[:, :1] + moved)
            likelihoods += _compute_log_likelihood(bins[:, 1:] - moved)
            is_close = abs(moved.sum(axis=0)) < MAX_ROUNDING_SHARE * bins.sum(axis=0).min() - 1e-6
            is_close &= likelihoods > likelihoods[-1] - MAX_ROUNDING_LOSS
            rounded.append(candidates[is_close.argmax()])
        return np.unique(rounded)

    def _compute_evidence(
        self,
        index: int,
        values: FeatureValues,
        basis: StepBasis | CategoricalBasis,
        bin_count: int,
        direction: int,
    ) -> BinnedFeature:
        """Count the cells of `basis`, of which the last is for missing values."""
        cells = basis.evaluate(values)
        counts = cells.sum_by_cell(self.class_weights)
        evidence, sizes = self._estimate_log_odds(counts), counts.sum(axis=0)
        if direction:  # smoothing, or fixed edges, can reverse the order of two bins
            evidence[:-1] = isotonic_regression(
                evidence[:-1], weights=sizes[:-1] + 1e-9, increasing=direction > 0
            ).x
        has_missing = sizes[-1] > MIN_BIN_ROWS - 1e-6
        evidence[-1] *= has_missing
        evidence *= np.count_nonzero(sizes[:-1]) + has_missing > 1  # one bin is no evidence
        [support] = cells.sum_by_cell(self.training.weights[None])
        term = Term([index], [basis], np.array([np.zeros(basis.size), evidence]), support)
        [information_value] = np.diff(counts / self.totals, axis=0) @ evidence
        [by_row] = cells.interpolate(evidence[None])
        return BinnedFeature(term, information_value, bin_count + has_missing - 1, by_row, by_row)


def _compute_log_likelihood(counts: Matrix) -> Vector:
    """Return each bin's binomial log-likelihood at its own class rate."""
    counts = np.maximum(counts, 0)
    return xlogy(counts, divide_or_zero(counts, counts.sum(axis=0))).sum(axis=0)


def _pool_violators(counts: Matrix, direction: int) -> Indices:
    """Return the first bin of each block of the isotonic regression, or all if `direction` is 0."""
    if not direction:
        return np.arange(counts.shape[1])
    sizes = counts.sum(axis=0).round(6) + 1e-9
    rates = divide_or_zero(counts[1], counts.sum(axis=0))
    fitted = isotonic_regression(rates, weights=sizes, increasing=direction > 0).x
    return np.flatnonzero(abs(np.diff(fitted, prepend=-1)) > 1e-9)


def _iterate_round_numbers(value: float, unit: Unit | None) -> Iterator[float]:
    """Yield the multiples of ever smaller steps on both sides of `value`, the nearer one first."""
    if unit and unit.kind != "large numbers":
        for period, offset in product("YMDhms" if unit.kind == "times" else "Dhms", (0, 1)):
            start = np.datetime64(math.floor(value), "s").astype(f"datetime64[{period}]")
            boundary = start + np.array(offset, f"timedelta64[{period}]")
            yield float(boundary.astype("datetime64[s]").astype(int))
        return
    magnitude = math.floor(math.log10(abs(value) or 1))
    for exponent, step in product(range(magnitude, max(magnitude - 12, -300), -1), (10, 5)):
        nearest = round(ratio := value / 10.0**exponent / step)
        for multiple in nearest, nearest + (1 if ratio > nearest else -1):
            yield float(f"{multiple * step}e{exponent}")  # parsing gives 0.3, and 3 * 0.1 does not


def _select_features(
    features: list[BinnedFeature], labels: Indices, weights: Vector, max_features: int
) -> tuple[float, Vector]:
    """Return the intercept and each feature's weight, by forward selection with score tests."""
    design = np.array([np.ones(len(labels)), *(feature.evidence for feature in features)])
    ranks = np.array([design[0], *(feature.ranks for feature in features)])
    # Evidence is overfitted to the training rows. That inflates the log-likelihood by about its
    # weight, times its degrees of freedom, times the unexplained share of the labels' variance.
    # The L1 `penalties` subtract as much.
    optimism = np.array([0, *(feature.degrees_of_freedom for feature in features)])
    ridge = RIDGE_PENALTY * (np.arange(len(design)) > 0)
    evidence_scores, rank_scores = _standardize(design, weights), _standardize(ranks, weights)
    is_candidate, selected, coefficients = evidence_scores.any(axis=1), [0], np.zeros(len(design))
    share = np.average(labels, weights=weights)
    coefficients[0] = prior = np.log(share / (1 - share))
    while is_candidate.any() and len(selected) <= max_features:
        proba = expit(coefficients[selected] @ design[selected])
        variances = weights * proba * (1 - proba)
        penalties = optimism * variances.sum() / (weights.sum() * share * (1 - share))
        gradients = design @ (weights * (labels - proba)) - penalties
        products = design[selected] * variances @ design.T
        hessian = products[:, selected] + np.diag(ridge[selected])
        explained = (products * np.linalg.solve(hessian, products)).sum(axis=0)
        curvatures = np.maximum(design**2 @ variances - explained, 0) + RIDGE_PENALTY
        gains = (is_candidate * gradients.clip(0) ** 2 / (2 * curvatures)).round(7)
        if gains[best := int(gains.argmax())] <= MIN_FEATURE_GAIN:
            break
        selected.append(best)
        is_candidate &= evidence_scores @ evidence_scores[best] < MAX_EVIDENCE_CORRELATION
        is_candidate &= abs(rank_scores @ rank_scores[best]) < MAX_RANK_CORRELATION
        coefficients[selected] = _fit_logistic(
            design[selected], labels, weights, penalties[selected], coefficients[selected]
        )
        selected = [index for index in selected if index == 0 or coefficients[index] > 0]
    return coefficients[0] - prior, coefficients[1:]


def _standardize(matrix: Matrix, weights: Vector) -> Matrix:
    """Return rows whose dot products are the weighted correlations of the rows of `matrix`."""
    matrix = matrix - matrix[:, :1]  # so that a constant row is exactly 0
    matrix = (matrix - np.average(matrix, 1, weights, keepdims=True)) * np.sqrt(weights)
    return divide_or_zero(matrix, np.linalg.norm(matrix, axis=1, keepdims=True))


def _fit_logistic(
    design: Matrix, labels: Indices, weights: Vector, penalties: Vector, start: Vector
) -> Vector:
    """Return the coefficients of a non-negative elastic net. The first is a free intercept."""

    def compute_loss(coefficients: Vector) -> tuple[float, Vector]:
        log_odds, ridge = coefficients @ design, RIDGE_PENALTY * np.append(0, coefficients[1:])
        loss = weights @ (np.logaddexp(0, log_odds) - labels * log_odds)
        gradient = design @ (weights * (expit(log_odds) - labels)) + penalties + ridge
        return loss + (penalties + ridge / 2) @ coefficients, gradient

    bounds = [(None, None)] + [(0, None)] * (len(start) - 1)
    return minimize(compute_loss, start, jac=True, bounds=bounds, options={"ftol": 1e-14}).x


def _index_by_feature[T](
    name: str, mapping: Mapping[Hashable, T], table: EncodedTable
) -> dict[int, T]:
    """Return the parameter `name` keyed by feature index. Its keys must be numeric features."""
    by_index = {}
    for key, value in mapping.items():
        if key not in table.columns.tolist():
            raise ValueError(f"{name} names {key!r}, but X has no such column.")
        by_index[index := table.columns.tolist().index(key)] = value
        if index in table.categorical and not (name == "monotonic_cst" and value == 0):
            raise ValueError(f"{name} applies to numeric features, but {key!r} is categorical.")
    return by_index


def _encode_edges(edges: ArrayLike, name: Hashable, unit: Unit | None) -> Vector:
    """Validate one feature's `bin_edges`, and convert them to its `unit`."""
    values = np.array(edges, dtype=object)
    with suppress(ValueError):
        if values.ndim == 1 and infer_quantity_kind(values):
            numbers = convert_unit(*convert_to_numbers(values), unit)
            if np.isfinite(numbers).all() and (np.diff(numbers) > 0).all():
                return numbers
    raise ValueError(
        f"bin_edges[{name!r}] must be finite, increasing values of that feature's type; "
        f"got {edges!r}."
    )


def _is_direction_list(value: object) -> bool:
    """Return whether `value` is a mapping to, or a sequence of, the numbers -1, 0 and 1."""
    directions = list(value.values()) if isinstance(value, Mapping) else value
    return isinstance(directions, list | tuple | np.ndarray) and all(
        isinstance(direction, Real) and direction in (-1, 0, 1) for direction in directions
    )


class ScorecardClassifier(GroupAwareClassifier, AdditiveClassifier):
    """A short scorecard for two classes: a few features, each in a few bins.

    A numeric feature is cut at its quantiles, made monotone by pool-adjacent-violators, and merged
    by ChiMerge (Kerber, 1992) with the likelihood-ratio statistic. Each edge is then moved to a
    round number. Categories are ordered by their class rate and merged in the same way. A bin's
    points are its weight of evidence times its feature's weight. The weights are fitted by
    regularized logistic regression and are never negative. Features enter by forward selection,
    which passes over any that is highly correlated with one already selected.

    Parameters
    ----------
    max_features : int, default=10
        The maximum number of features on the card.
    max_bins : int, default=6
        The maximum number of ranges, or groups of categories, in a feature. Missing values have a
        line besides.
    monotonic_cst : dict or array-like of shape (n_features,), optional
        By feature name, 1 if the probability of `classes_[1]` may only rise with a numeric feature,
        -1 if it may only fall, and 0 for no constraint. A numeric feature that is not named is
        monotone in the direction that fits better. Without names, the keys are feature indices.
    bin_edges : dict, optional
        By feature name, the increasing upper edges of all bins but the last. They are used as they
        are, whatever `max_bins` is. Adjacent bins that violate monotonicity get equal points. The
        feature is on the card only if it is selected.
    priors, categorical, numeric : optional
        As for `NaiveBayes`.

    Attributes
    ----------
    weights_ : Series of shape (n_features,)
        What each feature's weight of evidence is multiplied by. It is 0 unless it was selected.
    information_values_ : Series of shape (n_features,)
        The information value of each binned feature, selected or not.
    weight_of_evidence_ : DataFrame
        The bins of every feature, selected or not, in the format of `scorecard`.
    prior_score_ : float
        The log-odds before any evidence.
    additive_model_ : AdditiveModel
        The intercept, and a term for each selected feature.

    Notes
    -----
    X is read as `NaiveBayes` reads it, so a boolean is the number 0 or 1. An unseen category gets
    no points. Neither does a missing value, unless the feature had at least 5 in training.
    Categories of fewer than 10 rows share a line.

    Selection aims at a low log loss, and is no test of significance. A feature with few points may
    be noise, and a lower `max_features` removes it.

    Edges are sought near 20 quantiles, so give a known threshold in `bin_edges`. Since they are
    round numbers, changing a feature's unit can change the model slightly.

    Examples
    --------
    >>> X = pd.DataFrame({"age": np.arange(18, 78).repeat(5), "shoe": [6, 7, 8, 9, 10] * 60})
    >>> model = ScorecardClassifier().fit(X, np.where(X.age > 35, "good", "bad"))
    >>> model.scorecard(base_score=600, base_odds=50, points_to_double=20, integer_points=True)
        column     when value  support  points
    0  (start)      any            300     499
    1      age    up to  35.0       90    -165
    2      age    above  35.0      210     165
    3      age  missing              0       0
    """

    _constraints = {
        "max_features": make_integer_constraint(1),
        "max_bins": make_integer_constraint(2),
        "monotonic_cst": Constraint(
            "None, or -1, 0 or 1 for each feature, in a dict or a list",
            lambda value: value is None or _is_direction_list(value),
        ),
        "bin_edges": Constraint(
            "None, or a dict from feature names to lists of edges",
            lambda value: value is None or isinstance(value, Mapping),
        ),
    }

    def __init__(
        self,
        *,
        max_features: int = 10,
        max_bins: int = 6,
        monotonic_cst: Mapping[Hashable, int] | Sequence[int] | None = None,
        bin_edges: Mapping[Hashable, ArrayLike] | None = None,
        priors: Priors = None,
        categorical: FeatureSelection = None,
        numeric: FeatureSelection = None,
    ) -> None:
        self.max_features = max_features
        self.max_bins = max_bins
        self.monotonic_cst = monotonic_cst
        self.bin_edges = bin_edges
        self.priors = priors
        self.categorical = categorical
        self.numeric = numeric

    @property
    def weights_(self) -> pd.Series:
        """What each feature's weight of evidence is multiplied by."""
        self._check_fitted()
        return pd.Series(self._weights, self._schema.columns, name="weight")

    @property
    def information_values_(self) -> pd.Series:
        """Each feature's sum over bins of (P(bin | class 1) - P(bin | class 0)) times evidence."""
        self._check_fitted()
        return pd.Series(self._information_values, self._schema.columns, name="information_value")

    @property
    def weight_of_evidence_(self) -> pd.DataFrame:
        """Each bin's smoothed log of P(bin | `classes_[1]`) / P(bin | `classes_[0]`)."""
        self._check_fitted()
        model, schema = self._unweighted_model, self._schema
        scale = PointScale(["weight_of_evidence"], np.eye(len(model.intercept))[-1:], 1, 0)
        tables = list_sorted_tables(model, schema)
        return format_scorecard(tables, model, schema.columns.tolist(), scale)[1:].reset_index(
            drop=True
        )

    def scorecard(
        self,
        *,
        base_score: float = 0,
        base_odds: float = 1,
        points_to_double: float = math.log(2),
        favouring: Hashable = None,
        integer_points: bool = False,
    ) -> pd.DataFrame:
        """Return the card: the starting points, and the lines of the selected features.

        Parameters
        ----------
        base_score, base_odds, points_to_double, favouring
            A lender's scale, as for `NaiveBayes.scorecard`, which also describes the columns.
        integer_points : bool, default=False
            Round each line's points to a whole number, which moves a total by at most half a point
            for each feature and for the start. Predictions still use the exact points.

        Returns
        -------
        DataFrame of shape (n_lines, 5)
        """
        BOOLEAN.check_value("integer_points", integer_points)
        card = super().scorecard(
            base_score=base_score,
            base_odds=base_odds,
            points_to_double=points_to_double,
            favouring=favouring,
        )
        is_selected = card["column"].isin(self._schema.columns[self._weights > 0].tolist())
        card = card[is_selected | (card.index == 0)].reset_index(drop=True)
        if integer_points and not np.isfinite(self._compute_prior_scores()).all():
            raise ValueError("integer_points needs every class to have a prior above 0.")
        columns = card.columns[card.columns.str.startswith("points") & integer_points]
        return card.assign(**{name: card[name].round().astype(np.int64) for name in columns})

    def export_sql(self, table_name: str) -> str:
        """Return a `SELECT` of all columns of a table and, last, `log_odds`.

        `log_odds` equals `decision_function`. The statement is tested in SQLite and DuckDB.

        Parameters
        ----------
        table_name : str
            A table or view with the selected features as columns. It is quoted as one identifier.

        Returns
        -------
        str

        Raises
        ------
        ValueError
            If the features have no names, or a selected one holds times, durations, integers beyond
            2**53, or categories that are not text, numbers or booleans. Convert those before `fit`.

        Notes
        -----
        SQL does none of the cleaning and checking that `decision_function` does. A category must be
        spelled exactly as on the card, so "North " is unseen if the card has "north". Only NULL is
        missing, and not NaN, a blank or "n/a". A numeric column must hold numbers or booleans, and
        infinity is not refused.

        Names and values are quoted as in standard SQL. A database that takes a backslash for an
        escape, as MySQL does by default, would misread them.

        Examples
        --------
        >>> X = pd.DataFrame({"age": np.arange(18, 78).repeat(5)})
        >>> model = ScorecardClassifier().fit(X, X.age > 35)
        >>> print(model.export_sql("loans"))  # doctest: +ELLIPSIS
        SELECT t.*,
          0.4...
          + CASE
              WHEN CAST(t."age" AS DOUBLE PRECISION) <= 35.0e0 THEN -3...
              WHEN CAST(t."age" AS DOUBLE PRECISION) > 35.0e0 THEN 3...
              WHEN t."age" IS NULL THEN 0.0e0
              ELSE 0 END
          AS log_odds
        FROM "loans" AS t
        """
        if not isinstance(table_name, str) or not table_name:
            raise ValueError(f"table_name must be a non-empty string; got {table_name!r}.")
        if not isinstance(intercept := self.prior_score_, float) or math.isinf(intercept):
            raise ValueError("export_sql needs exactly two classes, each with a prior above 0.")
        return format_sql(self.additive_model_.terms, intercept, self._schema, table_name)

    def _fit(self, training: TrainingSet, groups: Indices | None) -> Vector:
        """Bin every feature, select and weight a few, and return each class's prior share."""
        if (class_count := len(training.classes)) > 2:
            raise ValueError(
                f"Only binary classification is supported; y has {class_count} classes."
            )
        table, (directions, edges) = training.table, self._resolve_bin_parameters(training.table)
        weights, _, shares = compute_effective_weights(training, groups)
        row_count, intercept = float(training.weights.sum()), np.zeros(class_count)
        self._weights, self._information_values = np.zeros((2, len(table.columns)))
        features = []
        if class_count == 2:
            binner = Binner(training, weights, int(self.max_bins))
            features = [
                binner.bin_categories(index, values)
                if isinstance(values, EncodedCategories)
                else binner.bin_numbers(index, values, directions.get(index), edges.get(index))
                for index, values in enumerate(table.list_features())
            ]
            self._information_values = np.array([f.information_value for f in features])
            intercept[1], self._weights = _select_features(
                features, training.labels, weights, int(self.max_features)
            )
        terms = [feature.term for feature in features if feature.term.scores.any()]
        self._unweighted_model = AdditiveModel(np.zeros(class_count), terms, row_count)
        terms = [features[i].term.scale(self._weights[i]) for i in np.flatnonzero(self._weights)]
        self.additive_model_ = AdditiveModel(intercept, terms, row_count)
        return shares

    def _resolve_bin_parameters(
        self, table: EncodedTable
    ) -> tuple[dict[int, int], dict[int, Vector]]:
        """Return `monotonic_cst` and `bin_edges` by feature index, validated against `table`."""
        directions = {} if self.monotonic_cst is None else self.monotonic_cst
        if not isinstance(directions, Mapping):
            if len(directions) != len(table.columns):
                raise ValueError(
                    f"monotonic_cst has {len(directions)} values, but X has "
                    f"{len(table.columns)} features."
                )
            directions = dict(zip(table.columns, directions, strict=True))
        stated = _index_by_feature("bin_edges", self.bin_edges or {}, table)
        edges = {
            i: _encode_edges(x, table.columns[i], table.units.get(i)) for i, x in stated.items()
        }
        return _index_by_feature("monotonic_cst", directions, table), edges

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

"""Diagnostics of conditional independence: which features are dependent given the class."""

import itertools
import math
from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from scipy.special import ndtr

from nbcode._preprocessing.binning import discretize_feature
from nbcode._preprocessing.schema import resolve_feature_indices, validate_table
from nbcode._typing import Matrix, TableLike, Vector
from nbcode.dependence import table as contingency
from nbcode.dependence.association import MIN_ROWS, compute_dependence, compute_interaction
from nbcode.dependence.table import MAX_BINS

# With fewer rows than this in each cell, the jackknife cannot remove the plug-in estimate's bias.
MIN_CELL_ROWS = 2


def dependence_table(X: TableLike, y: ArrayLike) -> pd.DataFrame:
    """Test every pair of features for independence within every class.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_samples, n_features)
        Numeric and categorical features. The rows must be independent draws.
    y : array-like of shape (n_samples,)
        Each row's class.

    Returns
    -------
    DataFrame of shape (n_classes * n_pairs, 8)
        - `label`, `first`, `second`: the class and the two features.
        - `rows`: the number of rows of that class in which both features have a value.
        - `strength`: the fraction of one feature's variation that the other explains beyond chance,
          from 0 to 1. For a noisy linear relation, it is about the squared correlation.
        - `p_value`: for this pair and class alone.
        - `p_adjusted`: by Holm's method over the whole table. Flag the rows at or below 0.05.
        - `reason`: why the pair could not be tested, if the three statistics are NaN.

    Notes
    -----
    A categorical feature keeps its 11 most frequent categories, and the rest are pooled. If those
    11 cover under a tenth of a class, as in an identifier, it is not tested in that class.
    The limits are 1,000 classes, a million rows of output, and 2e10 for `n_samples * n_pairs`.

    Examples
    --------
    >>> X = pd.DataFrame({"metres": range(40), "feet": 3.28 * np.arange(40), "planet": "Earth"})
    >>> table = dependence_table(X, ["a", "b"] * 20)
    >>> table.loc[:2, ["label", "first", "second", "rows", "strength", "reason"]].round(1)
      label   first  second  rows  strength                    reason
    0     a  metres    feet    20       1.0                       NaN
    1     a  metres  planet    20       NaN  planet varies too little
    2     a    feet  planet    20       NaN  planet varies too little
    """
    names, features, classes, labels = contingency.read_features(X, y)
    is_numeric = np.array([isinstance(feature, np.ndarray) for feature in features])
    bins, is_too_rare = contingency.discretize_within_classes(features, labels)
    pairs = np.transpose(np.triu_indices(len(names), 1))
    statistics = np.empty((4, len(pairs), len(classes)))
    for types in itertools.product([True, False], repeat=2):
        pair_indices = np.flatnonzero((is_numeric[pairs] == types).all(axis=1))
        for batch, counts in contingency.iterate_counts(bins, labels, pair_indices):
            statistics[:, batch] = compute_dependence(counts, *types)
    row_counts, first_varies, strengths, p_values = statistics.mT.reshape(4, -1)

    class_indices = np.arange(len(classes)).repeat(len(pairs))
    first, second = np.tile(pairs.T, len(classes))
    messages = [[f"{name} varies too little", f"{name} has only rare levels"] for name in names]
    constant = np.where(first_varies, second, first)
    reasons = np.array(messages, object)[constant, is_too_rare[class_indices, constant].astype(int)]
    reasons[~np.isnan(p_values)] = None
    reasons[row_counts < MIN_ROWS] = f"fewer than {MIN_ROWS} rows"
    keys = {"label": classes[class_indices], "first": names[first], "second": names[second]}
    return _make_table(keys, row_counts, p_values, reasons, strength=strengths, p_value=p_values)


def interaction_table(X: TableLike, y: ArrayLike) -> pd.DataFrame:
    """Rank the pairs of features by their interaction information with the class.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_samples, n_features)
        Numeric features are cut at their quartiles, or at their median if there are few rows.
    y : array-like of shape (n_samples,)
        Each row's class.

    Returns
    -------
    DataFrame of shape (n_pairs, 9)
        In descending order of `gain`.

        - `first`, `second`, `rows`: the two features, and the number of rows that have both.
        - `overall`, `within`: the plug-in estimates of their mutual information in nats, over all
          rows and given the class.
        - `gain`: the interaction information, `within - overall`, with its small-sample bias
          removed by the jackknife. It is ln 2 for XOR, and negative for copies.
        - `error`: the standard error of `gain`.
        - `p_adjusted`: of a conservative test that `gain` is positive, by Holm's method.
        - `reason`: why the pair could not be tested, if the statistics are NaN.

    Examples
    --------
    >>> X = pd.DataFrame(list(itertools.product([0, 1], repeat=3)) * 50, columns=["a", "b", "c"])
    >>> interaction_table(X, X.a ^ X.c)[["first", "second", "gain"]].head(1).round(1)
      first second  gain
    0     a      c   0.7
    """
    names, features, classes, labels = contingency.read_features(X, y)
    # The number of bins per feature that leaves twice `MIN_CELL_ROWS` in the average cell.
    max_bins = math.isqrt(len(labels) // (2 * MIN_CELL_ROWS * len(classes)))
    numeric_bins, category_bins = 4 if max_bins >= 4 else 2, min(max(max_bins, 2), MAX_BINS)
    bin_counts = [numeric_bins if isinstance(x, np.ndarray) else category_bins for x in features]
    bins = np.array(list(map(discretize_feature, features, bin_counts, strict=True)))
    first, second = np.triu_indices(len(names), 1)
    batches = contingency.iterate_counts(bins, labels, np.arange(len(first)))
    statistics = np.hstack([compute_interaction(counts) for _, counts in batches])

    # A gain implies dependence within some class. Testing for both guards against sparse tables.
    dependence = dependence_table(X, y)
    p_values = len(classes) * np.fmin.reduce(dependence.p_value.to_numpy().reshape(-1, len(first)))
    reasons = np.array(dependence.reason[: len(first)].where(np.isnan(p_values)), dtype=object)
    row_counts, cell_counts = statistics[:2]
    reasons[row_counts < MIN_CELL_ROWS * cell_counts] = f"fewer than {MIN_CELL_ROWS} rows a cell"
    overall, within, gain, error = np.where(pd.isna(reasons), statistics[2:], np.nan)
    p_values = np.maximum(ndtr(-gain / error), p_values)
    keys = {"first": names[first], "second": names[second]}
    estimates = {"overall": overall, "within": within, "gain": gain, "error": error}
    table = _make_table(keys, row_counts, p_values, reasons, **estimates)
    return table.sort_values("gain", ascending=False, kind="stable", ignore_index=True)


def _make_table(
    keys: dict[str, pd.Index], row_counts: Vector, p: Vector, reasons: ArrayLike, **values: Vector
) -> pd.DataFrame:
    """Return the columns `keys`, "rows", `values`, the adjusted p-values `p`, and "reason"."""
    outcomes = {
        "p_adjusted": contingency.adjust_p_values(p),
        "reason": pd.array(reasons, dtype="str"),
    }
    return pd.DataFrame({**keys, "rows": row_counts.astype(int), **values, **outcomes})


def contingency_table(
    X: TableLike, y: ArrayLike, first: Hashable, second: Hashable
) -> pd.DataFrame:
    """Count two features' joint values in each class, and those expected under independence.

    A feature with over 12 values is cut at its quartiles over all rows if it is numeric, and is
    otherwise reduced to its most frequent categories and "(other)". Incomplete rows are left out.

    Parameters
    ----------
    X : DataFrame or array-like of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
        Each row's class.
    first, second : str or int
        The names or indices of the two features.

    Returns
    -------
    DataFrame of shape (n_classes * n_first_values * n_second_values, 2)
        The `observed` and `expected` counts, indexed by the class and the two values.

    Examples
    --------
    >>> X = pd.DataFrame({"cold": [0, 0, 1, 1], "cough": [0, 0, 1, 1]})
    >>> counts = contingency_table(X, ["ill"] * 4, "cold", "cough")
    >>> counts.observed.tolist(), counts.expected.tolist()
    ([2, 0, 0, 2], [1.0, 1.0, 1.0, 1.0])
    """
    frame = pd.DataFrame(validate_table(X))
    indices = [resolve_feature_indices([name], frame.columns).pop() for name in (first, second)]
    names, features, classes, labels = contingency.read_features(frame.iloc[:, indices], y)
    bins, bin_names = zip(*map(contingency.discretize_with_names, features), strict=True)
    [(_, counts)] = contingency.iterate_counts(np.array(bins), labels, np.arange(1))
    observed = counts[0, :, : len(bin_names[0]), : len(bin_names[1])].astype(int)
    row_counts = np.maximum(observed.sum(axis=(1, 2), keepdims=True), 1)
    expected = observed.sum(2, keepdims=True) * observed.sum(1, keepdims=True) / row_counts
    # The index is built from codes, so that `unstack` keeps the bins in this order.
    codes = np.indices(observed.shape).reshape(3, -1)
    index = pd.MultiIndex([classes, *bin_names], codes, names=["label", *names])
    return pd.DataFrame({"observed": observed.ravel(), "expected": expected.ravel()}, index)


def strength_matrix(table: pd.DataFrame) -> pd.DataFrame:
    """Average each pair's strength over the classes, weighted by their row counts.

    Parameters
    ----------
    table : DataFrame
        The result of `dependence_table`. For one class, pass only that class's rows.

    Returns
    -------
    DataFrame of shape (n_features, n_features)
        In the order of an average-linkage clustering. A pair that no class could test is NaN.

    Examples
    --------
    >>> table = pd.DataFrame({"first": "a", "second": "b", "rows": [3, 1], "strength": [0.8, 0.4]})
    >>> strength_matrix(table)
         a    b
    a  1.0  0.7
    b  0.7  1.0
    """
    matrix, linkage = _cluster_features(table)
    order = hierarchy.leaves_list(linkage)
    return matrix.iloc[order, order]


def redundant_groups(
    table: pd.DataFrame, strength: float = 0.5, significance_level: float = 0.05
) -> list[list[Hashable]]:
    """Cluster the features that repeat one another, by average linkage.

    Parameters
    ----------
    table : DataFrame
        The result of `dependence_table`.
    strength : float, default=0.5
        The least mean strength between two clusters at which they are merged.
    significance_level : float, default=0.05
        A strength counts as 0 where `p_adjusted` is above this.

    Returns
    -------
    list of lists of feature names
        The groups of two or more features, largest first.

    Examples
    --------
    >>> X = pd.DataFrame({"metres": range(40), "feet": 3.28 * np.arange(40), "floor": [1, 2] * 20})
    >>> redundant_groups(dependence_table(X, ["a"] * 40))
    [['metres', 'feet']]
    """
    if not 0 < strength <= 1:
        raise ValueError(f"strength must be above 0 and at most 1, not {strength}.")
    is_significant = table.p_adjusted <= significance_level
    matrix, linkage = _cluster_features(table.assign(strength=table.strength * is_significant))
    clusters = hierarchy.fcluster(linkage, 1 - strength, criterion="distance")
    groups = [matrix.index[clusters == cluster].tolist() for cluster in pd.unique(clusters)]
    return sorted((group for group in groups if len(group) > 1), key=len, reverse=True)


def _cluster_features(table: pd.DataFrame) -> tuple[pd.DataFrame, Matrix]:
    """Return the matrix of mean strengths, and its average-linkage tree."""
    codes, names = pd.factorize(pd.concat([table["first"], table["second"]]))
    sums, row_counts = np.zeros((2, len(names), len(names)))
    np.add.at(sums, pairs := tuple(codes.reshape(2, -1)), table.rows * table.strength.fillna(0))
    np.add.at(row_counts, pairs, table.rows * table.strength.notna())
    matrix = pd.DataFrame(sums + sums.T, names, names) / (row_counts + row_counts.T)
    matrix = matrix.mask(np.eye(len(names), dtype=bool), 1)
    return matrix, hierarchy.linkage(squareform(1 - matrix.fillna(0).to_numpy()), method="average")

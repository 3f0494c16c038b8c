"""Checks on a table: faults in its data, and violations of the assumptions of naive Bayes."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform
from scipy.special import log_softmax, ndtr

from nbcode import scores
from nbcode._typing import Labels
from nbcode.audit.io import is_identifier_name
from nbcode.audit.messages import render_template
from nbcode.compare import held_out, stratified_splits
from nbcode.dependence import dependence_table, interaction_table, redundant_groups, strength_matrix
from nbcode.dependence.table import adjust_p_values
from nbcode.repairs import held_out_by_column
from nbcode.structure import BinnedNaiveBayes

SIGNIFICANCE_LEVEL = 0.05
MIN_GAIN = 0.005  # nats per row; a smaller gain can be significant, but is not worth a repair
MAX_CONTINGENCY_TABLES = 20_000  # feature pairs times classes
MAX_CATEGORIES = 100  # per feature; logistic regression pools the rarest beyond this
RARE_CLASS_ROWS = 30
MAX_DISCRETE_VALUES = 30
SENTINELS = {sign * (10**digits - 1) for sign in (1, -1) for digits in range(2, 13)}


class Finding(NamedTuple):
    """A warning about the data, and the features that it concerns."""

    kind: str
    columns: list[str]
    message: str


class Diagnosis(NamedTuple):
    """The redundancy, misfitted distributions and interactions of a table's features."""

    columns_paired: list[str]  # the features whose pairs were tested
    pairs: dict[str, int]  # the number of pairs that are tested, dependent and untested
    redundant_groups: list[dict[str, Any]]  # columns, strength, rows, fewest_rows
    wrong_shapes: list[dict[str, object]]  # column, and its log loss in naive_bayes and binned
    interactions: list[dict[str, object]]  # first, second, rows, gain, p_adjusted
    auc_alone: dict[str, float]  # the out-of-fold AUC of each feature as the only predictor
    strengths: pd.DataFrame  # (n_paired, n_paired): dependence, or 0 where not significant


def make_finding(kind: str, columns: list[str], **details: object) -> Finding:
    """Return a finding, with its message rendered from `details` by findings.jinja."""
    lines = render_template("findings.jinja", kind=kind, columns=columns, **details)
    return Finding(kind, columns, " ".join(map(str.strip, lines.strip().split("\n"))))


def find_duplicate_rows(
    X: pd.DataFrame, y: pd.Series, is_shuffled: bool
) -> tuple[Labels | None, list[Finding]]:
    """Find duplicate rows, and decide whether cross-validation must keep them together.

    The threshold is lower than the estimators' own. Keeping chance duplicates in one fold costs
    nothing, whereas an estimator that counted them once would lose information.

    Parameters
    ----------
    X : DataFrame of shape (n_samples, n_features)
    y : Series of shape (n_samples,)
    is_shuffled : bool
        Whether the folds are random, and not determined by groups or times.

    Returns
    -------
    groups : ndarray of shape (n_samples,) or None
        An index that equal rows share, if duplicates are ten times more frequent than by chance.
    findings : list of Finding
    """
    table = pd.concat([X, y], axis=1)
    hashes = pd.util.hash_pandas_object(table, index=False)
    if not len(lines := X.index[hashes.duplicated()]):
        return None, []
    frequencies = [column.value_counts(normalize=True, dropna=False) for _, column in table.items()]
    expected_count = len(X) ** 2 / 2 * np.prod([(shares**2).sum() for shares in frequencies])
    is_discrete = max(map(len, frequencies)) <= MAX_DISCRETE_VALUES
    is_grouped = is_shuffled and expected_count < len(lines) / 10 and not is_discrete
    finding = make_finding(
        "duplicate_rows", [], lines=lines, is_shuffled=is_shuffled, is_grouped=is_grouped
    )
    return pd.factorize(hashes)[0] if is_grouped else None, [finding]


def find_leaks(auc_by_feature: dict[str, float]) -> Iterator[Finding]:
    """Report the features whose own AUC is nearly perfect, or far ahead of all the others'."""
    aucs = pd.Series(auc_by_feature).sort_values(ascending=False)
    suspects, errors = aucs[aucs >= 0.99], 1 - aucs.to_numpy()
    if suspects.empty and len(aucs) > 2 and errors[0] < min(0.12, errors[1] / 2.5):
        suspects = aucs[:1]
    if len(suspects):
        yield make_finding("leak", suspects.index.tolist(), aucs=suspects)


def find_high_cardinality_features(X: pd.DataFrame) -> list[str]:
    """Return the names of the features with more than `MAX_CATEGORIES` categories."""
    return [name for name in X.select_dtypes("category") if X[name].nunique() > MAX_CATEGORIES]


def find_data_faults(X: pd.DataFrame, y: pd.Series) -> Iterator[Finding]:
    """Run the checks that need no model, and yield their findings in the report's order."""
    yield from _find_duplicate_features(X)
    yield from _find_one_hot_features(X)
    if names := X.columns[X.nunique() == 1].tolist():
        yield make_finding("constant", names)
    if len(counts := y.value_counts().loc[lambda counts: counts < RARE_CLASS_ROWS]):
        yield make_finding("rare_classes", [], counts=counts)
    if names := find_high_cardinality_features(X):
        yield make_finding("many_levels", names, limit=MAX_CATEGORIES)
    names_by_sentinel = defaultdict(list)
    for name, column in X.select_dtypes("number").items():
        if is_identifier_name(name) and column.nunique() > 2 and not (column % 1).any():
            yield make_finding("code", [name])
        for value in sorted(SENTINELS & {column.min(), column.max()}):
            if column[column != value].abs().max() < abs(value) / 3:
                names_by_sentinel[int(value)].append(name)
    for value, names in names_by_sentinel.items():
        yield make_finding("sentinel", names, value=value)


def _find_duplicate_features(X: pd.DataFrame) -> list[Finding]:
    """Report equal features. Categorical and binary ones are compared up to relabelling."""
    names_by_hash = defaultdict(list)
    for name, column in X.items():
        codes, values = pd.factorize(column)
        is_continuous = pd.api.types.is_numeric_dtype(column) and len(values) > 2
        names_by_hash[hash((column.to_numpy() if is_continuous else codes).tobytes())].append(name)
    duplicates = (names for names in names_by_hash.values() if len(names) > 1)
    return [make_finding("duplicate_columns", names) for names in duplicates]


def _find_one_hot_features(X: pd.DataFrame) -> Iterator[Finding]:
    """Report runs of adjacent binary features of which no row has two set."""
    runs: list[tuple[list[str], np.ndarray]] = []  # the names, and the rows in which one is set
    follows_binary = False
    for name, column in X.items():
        is_set = column.isin([1, "True", "TRUE", "true"]).to_numpy()
        is_binary = (is_set | column.isin([0, "False", "FALSE", "false"])).all()
        if is_binary and follows_binary and not (runs[-1][1] & is_set).any():
            runs[-1] = [*runs[-1][0], name], runs[-1][1] | is_set
        elif is_binary:
            runs.append(([name], is_set))
        follows_binary = is_binary
    for names, is_covered in runs:
        # With one category dropped, a common prefix of three characters is the only other sign.
        has_dropped_category = len({name[:3] for name in names}) == 1 and is_covered.mean() > 1 / 4
        if len(names) > 1 and (is_covered.all() or has_dropped_category):
            yield make_finding("one_hot", names)


def compute_diagnosis(X: pd.DataFrame, labels: Labels, groups: Labels | None) -> Diagnosis:
    """Test each feature, and each pair of features, against the assumptions of naive Bayes.

    Parameters
    ----------
    X : DataFrame of shape (n_samples, n_features)
    labels : ndarray of shape (n_samples,)
        Class indices.
    groups : ndarray of shape (n_samples,) or None
        Rows to keep in one fold for the single-feature scores. The tests of pairs ignore them.

    Returns
    -------
    Diagnosis
    """
    aucs, wrong_shapes = _evaluate_single_features(X, labels, groups)
    max_feature_count = int(np.sqrt(2 * MAX_CONTINGENCY_TABLES / (labels.max() + 1)))
    X = X.loc[:, X.columns.isin(aucs.nlargest(max_feature_count).index)]
    p_values, redundant, interactions, strengths = pd.Series(dtype=float), [], [], pd.DataFrame()
    if X.shape[1] > 1:
        table = dependence_table(X, labels)
        p_values = table.groupby(["first", "second"]).p_adjusted.min()
        is_significant = table.p_adjusted <= SIGNIFICANCE_LEVEL
        strengths = strength_matrix(table.assign(strength=table.strength * is_significant))
        redundant = [_summarize_group(names, table, strengths) for names in redundant_groups(table)]
        gains = interaction_table(X, labels)[["first", "second", "rows", "gain", "p_adjusted"]]
        is_reported = (gains.p_adjusted <= SIGNIFICANCE_LEVEL) & (gains.gain >= MIN_GAIN)
        interactions = gains[is_reported].to_dict("records")
    pairs = {
        "tested": int(p_values.count()),
        "dependent": int((p_values <= SIGNIFICANCE_LEVEL).sum()),
        "untested": int(p_values.isna().sum()),
    }
    return Diagnosis(list(X), pairs, redundant, wrong_shapes, interactions, dict(aucs), strengths)


def _evaluate_single_features(
    X: pd.DataFrame, labels: Labels, groups: Labels | None
) -> tuple[pd.Series, list[dict[str, object]]]:
    """Return each feature's out-of-fold AUC, and the features that predict better when binned."""
    evidence = held_out_by_column(X, labels, groups)  # (n_features, n_samples, n_classes)
    # Bins have a cell for missing values, so informative missingness must not count as misfit.
    if (has_missing := X.isna().any().to_numpy()).any():
        evidence[has_missing] += held_out_by_column(X.loc[:, has_missing].isna(), labels, groups)
    log_proba = log_softmax(np.log(np.bincount(labels)) + evidence, axis=2)
    binned_log_proba, splits = log_proba.copy(), stratified_splits(labels, 1, groups=groups)
    is_continuous = X.columns.isin(X.select_dtypes("number").columns) & (X.nunique() > 2).to_numpy()
    for index in np.flatnonzero(is_continuous):
        feature = X.iloc[:, [index]].to_numpy()
        run = held_out(BinnedNaiveBayes(), feature, labels, splits, groups=groups)
        binned_log_proba[index] = run.log_proba[0]
    predictions = zip(log_proba, binned_log_proba, strict=True)
    aucs = np.max([[scores.auc(labels, matrix) for matrix in pair] for pair in predictions], axis=1)

    rows = np.arange(len(labels))
    losses = -log_proba[is_continuous][:, rows, labels]
    binned_losses = -binned_log_proba[is_continuous][:, rows, labels]
    # Clipped, because a misfit's extreme losses would inflate the variance and hide it.
    gains = np.clip(losses - binned_losses, -3, 3)
    z = gains.mean(axis=1) * np.sqrt(len(labels)) / np.maximum(gains.std(axis=1), 1e-9)
    table = pd.DataFrame({"column": X.columns[is_continuous]})
    table = table.assign(naive_bayes=losses.mean(axis=1), binned=binned_losses.mean(axis=1))
    gain = table.naive_bayes - table.binned
    gain = gain[(adjust_p_values(ndtr(-z)) <= SIGNIFICANCE_LEVEL) & (gain >= MIN_GAIN)]
    misfits = table.loc[gain.sort_values(ascending=False).index]
    return pd.Series(aucs, X.columns), misfits.to_dict("records")


def _summarize_group(
    names: list[Hashable], table: pd.DataFrame, strengths: pd.DataFrame
) -> dict[str, object]:
    """Return a group's mean strength, and the rows behind its least supported pair and class."""
    table = table[table["first"].isin(names) & table["second"].isin(names) & table.strength.notna()]
    return {
        "columns": names,
        "strength": float(np.nanmean(squareform(strengths.loc[names, names], checks=False))),
        "rows": int(table.groupby(["first", "second"]).rows.sum().min()),
        "fewest_rows": int(table.rows.min()),
    }

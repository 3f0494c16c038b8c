"""Decide what the classes are, and encode a table of votes as a sparse matrix.

Each voter has a basis, and the matrix has a column for each cell of each basis. No statistical
test decides what is a class.
"""

import reprlib
from collections import Counter
from collections.abc import Hashable
from itertools import pairwise, permutations, repeat
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import column_or_1d

from nbcode._additive import Basis, CategoricalBasis, LinearBasis
from nbcode._kernels import require_finite
from nbcode._preprocessing.binning import Distribution
from nbcode._preprocessing.parsers import EncodedCategories, normalize_category
from nbcode._preprocessing.schema import EncodedTable, encode_labels, merge_classes
from nbcode._typing import Array, Classes, Indices, Labels, Vector

MAX_CLASS_COUNT = 100  # a column with more distinct values does not hold votes
KNOT_COUNT = 6  # of the piecewise linear evidence of a numeric score
NO_CLASS, ABSTENTION = -1, -2  # in place of the class index that a cell votes for
PIVOT_HINT = (
    "If X has a row for each vote, call X.pivot(index={!r}, columns={!r}, values={!r}) first."
)


class Column(NamedTuple):
    """The values of one voter that are not missing."""

    rows: Indices
    codes: Indices  # for each of `rows`, an index into `answers`
    answers: list[Hashable]  # the distinct values
    is_numeric: bool


class Votes(NamedTuple):
    """A table of votes, encoded by one of `bases` for each voter."""

    matrix: sparse.coo_array  # (n_samples, n_cells); a missing value has no entry
    voters: Indices  # (n_cells,): the voter index of each cell
    missing_cells: Indices  # (n_voters,): each voter's cell for a missing value
    bases: list[Basis]

    def split(self, values: Array) -> list[Array]:
        """Split the last axis of `values` into the cells of each voter."""
        return np.split(values, np.flatnonzero(np.diff(self.voters)) + 1, axis=-1)


def read_columns(table: EncodedTable) -> list[Column]:
    """Return the columns of `table` in order, without their missing values."""
    source = table.numbers.source
    if isinstance(source, np.ndarray) and source.flags.c_contiguous and source.shape[1] > 32:
        # Reading a wide row-major array column by column would miss the cache on every value.
        indices = np.divmod(np.flatnonzero(source == source), source.shape[1])
        matrix = sparse.csc_array((source[indices].astype(float), indices), source.shape)
        numeric = [(matrix.indices[i:j], matrix.data[i:j]) for i, j in pairwise(matrix.indptr)]
    else:
        vectors = source if isinstance(source, list) else source.T
        numeric = [(rows := np.flatnonzero(x == x), x[rows]) for x in vectors]
    columns = {}
    for index, (rows, values) in zip(table.numeric.tolist(), numeric, strict=True):
        codes, distinct = pd.factorize(values)
        if np.isinf(distinct).any():
            require_finite(np.array([np.inf]), table.columns[[index]])
        columns[index] = Column(rows, codes, distinct.astype(float).tolist(), True)
    for index, (values, categories) in table.categorical.items():
        codes, distinct = pd.factorize(values[rows := np.flatnonzero(values >= 0)])
        columns[index] = Column(rows, codes, [categories[code] for code in distinct], False)
    return [columns[index] for index in range(len(columns))]


def read_partial_labels(
    y: ArrayLike | None, index: pd.Index, stated: list[Hashable] | None
) -> tuple[Classes, Labels]:
    """Return the sorted labels in `y`, and each row's index among them, or -1 if it has none."""
    if isinstance(y, pd.Series) and len(y) < len(index):
        if not (y.index.is_unique and y.index.isin(index).all()):
            raise ValueError("y cannot be aligned with X: y.index must be unique and in X.index.")
        y = y.astype(object).reindex(index)
    y = np.full(len(index), np.nan) if y is None else y
    values = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    values = values if values.ndim == 1 else column_or_1d(values, warn=True)
    if len(values) != len(index):
        raise ValueError(f"X has {len(index)} rows but y has {len(values)}.")
    # NaN in an array of text becomes "nan", and scikit-learn marks an unlabelled row with -1.
    markers = ["", "nan", -1] if stated and -1 not in stated else ["", "nan"]
    is_labelled = pd.notna(values) & ~pd.Index(values).isin(markers)
    classes, labels = np.array([]), np.full(len(index), -1)
    if is_labelled.any():
        classes, labels[is_labelled] = encode_labels(values[is_labelled], is_labelled.sum())
    return classes, labels


def check_wide_format(table: EncodedTable) -> None:
    """Raise `ValueError` if the three columns are an item, a voter and the vote of that pair."""
    if len(table.columns) != 3 or len(table) < 20:
        return
    codes = [x.codes if isinstance(x, EncodedCategories) else x for x in table.list_features()]
    frame = pd.DataFrame(dict(enumerate(codes)))
    sizes = frame.nunique().sort_values(ascending=False, kind="stable")
    for item, voter, vote in permutations(sizes.index):
        is_repeated = len(table) >= 2 * sizes[item] > 4 * sizes[vote]
        if is_repeated and not frame.duplicated([item, voter]).any():
            hint = PIVOT_HINT.format(*table.columns[[item, voter, vote]].tolist())
            raise ValueError(f"X needs a row for each item and a column for each voter. {hint}")


def infer_classes(
    names: pd.Index, answers: list[list[Hashable]], seen: Classes, labels: Labels
) -> Classes:
    """Return the classes when none are stated.

    `answers` has each column's distinct values, and `seen` and `labels` are the result of
    `read_partial_labels`. Raise `ValueError` if they leave the classes ambiguous.
    """
    votes = [value for values in answers if _is_discrete(values) for value in values]
    usage = Counter(map(normalize_category, votes))
    spellings = {normalize_category(x): int(x) if isinstance(x, float) else x for x in votes}
    if not len(seen):
        for name, values in zip(names.tolist(), answers, strict=True):
            unshared_count = sum(usage[normalize_category(value)] == 1 for value in values)
            is_apart = len(answers) > 1 and unshared_count > max((len(values) - 1) / 2, 1)
            if is_apart or not _is_discrete(values):
                raise ValueError(
                    f"With no labels, every column must vote for the same classes, but {name!r} "
                    f"holds {reprlib.repr(values)}. Drop it, pass `classes`, or label some rows "
                    f"in y. {PIVOT_HINT.format('item', 'judge', 'verdict')}"
                )
        return merge_classes(spellings.values())
    classes = seen.tolist()
    is_voted = [spellings.pop(normalize_category(label), None) is not None for label in classes]
    is_marker = np.mean(labels == 0) > 0.5 or (all(is_voted[1:]) and not is_voted[0])
    if len(classes) > 2 and classes[0] == -1 and is_marker:
        raise ValueError(
            f"y holds -1, which may be a class or may mean no label. Pass "
            f"classes={classes[1:]} if it means no label, or else classes={classes}."
        )
    if (labels < 0).any() and (len(classes) == 1 or (spellings and all(is_voted))):
        raise ValueError(
            f"y holds only {classes}, and X also holds {reprlib.repr([*spellings.values()])}. List "
            "every class in `classes`; a vote for anything else then counts as an abstention."
        )
    return seen


def make_bases(
    columns: list[Column],
    classes: list[Hashable],
    is_stated: bool,
    numeric: set[int],
    weights: Vector,
) -> tuple[list[Basis], Indices]:
    """Return each column's basis, and for each cell a class index, `NO_CLASS` or `ABSTENTION`.

    A column that votes for classes has a cell for every class, even one that it never named. A
    column whose index is in `numeric` does not vote for classes.
    """
    keys = [normalize_category(label) for label in classes]
    votes = [
        {normalize_category(value): value for value in column.answers}
        if index not in numeric and _is_discrete(column.answers)
        else None
        for index, column in enumerate(columns)
    ]
    has_votes = len(set(keys) & set().union(*filter(None, votes))) > 1
    bases: list[Basis] = []
    cell_classes: list[int] = []
    for (rows, codes, distinct, is_numeric), spellings in zip(columns, votes, strict=True):
        inside_count = len(set(keys) & set(spellings or ()))
        # With stated classes, a few other values are abstentions. More are a scale or a vocabulary.
        limit = max(inside_count, 2) if is_numeric else MAX_CLASS_COUNT * inside_count + 1
        is_within_limit = len(distinct) - inside_count <= limit * is_stated
        if has_votes and spellings is not None and is_within_limit:
            levels = list(map(spellings.get, keys, keys if is_numeric else classes, strict=True))
            is_ordered = is_numeric and bool(distinct) and all(isinstance(x, Real) for x in levels)
            bases.append(CategoricalBasis([None, *levels], [], True, is_ordered and not is_stated))
            cell_classes += [ABSTENTION, *range(len(classes)), ABSTENTION]
        elif is_numeric and len(distinct) > 2:
            distribution = Distribution.from_rows(np.array(distinct)[codes], weights[rows])
            knots = distribution.values[distribution.select_knots(KNOT_COUNT)]
            bases.append(LinearBasis(knots, has_missing=True))
            cell_classes += [*[NO_CLASS] * len(knots), ABSTENTION]
        else:
            is_ordered = is_numeric and len(distinct) == 2
            levels = np.sort(np.array(distinct)).tolist() if is_numeric else distinct
            bases.append(CategoricalBasis([None, *levels], [], True, is_ordered))
            cell_classes += [ABSTENTION, *[NO_CLASS] * len(distinct), ABSTENTION]
    return bases, np.array(cell_classes)


def encode_votes(bases: list[Basis], columns: list[Column], row_count: int) -> Votes:
    """Encode `columns`, in time that follows the number of values that are not missing."""
    sizes, missing_cells = [basis.size for basis in bases], []
    entries: list[tuple[Vector, Indices, Indices]] = []  # weights, rows and cells
    for basis, column, offset in zip(bases, columns, np.cumsum([0, *sizes]), strict=False):
        rows, codes, answers, is_numeric = column
        # The basis is evaluated once for each distinct value, and last for a missing value.
        categories = EncodedCategories(np.append(np.arange(len(answers)), -1), answers)
        values = np.array([*answers, np.nan]) if is_numeric else categories
        cells, weights, _ = basis.evaluate(values)
        cells = (cells + offset).astype(np.int32)
        entries += zip(weights.take(codes, axis=1), repeat(rows), cells.take(codes, axis=1))
        missing_cells.append(cells[0, -1])
    data, *indices = zip(*entries, strict=True)
    coordinates = [np.concatenate(parts, dtype=np.int32) for parts in indices]
    matrix = sparse.coo_array((np.concatenate(data), coordinates), (row_count, sum(sizes)))
    return Votes(matrix, np.repeat(np.arange(len(bases)), sizes), np.array(missing_cells), bases)


def _is_discrete(values: list[Hashable]) -> bool:
    """Return whether the distinct `values` of a column could be classes."""
    is_small = len(values) <= MAX_CLASS_COUNT
    return is_small and not any(isinstance(value, float) and value % 1 for value in values)

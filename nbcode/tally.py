"""The tally: the sufficient statistics of naive Bayes, which add and subtract.

For each class it holds the count of every category, and the count n, mean and sum of squares S of
every numeric feature, with a histogram. Chapter 1 of Counted Twice derives them.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from types import EllipsisType
from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from nbcode import _kernels
from nbcode._kernels import MEAN_TOLERANCE, divide_or_zero, require_non_negative, subtract_counts
from nbcode._preprocessing import alignment
from nbcode._preprocessing.alignment import CategoryCounts, ValueCounts
from nbcode._preprocessing.binning import Histograms, ImportedEvidence, concatenate_features
from nbcode._preprocessing.parsers import Unit
from nbcode._preprocessing.schema import TrainingSet, get_indices, match_columns, merge_classes
from nbcode._typing import Array, Classes, FeatureNames, Indices, Mask, Matrix, Vector

SUM_TOLERANCE = 1e-9  # the relative error allowed for in a sum over many rows
_TEXTBOOK_MISMATCH = (
    "Cannot combine a tally counted with textbook=True, which has no histograms, and one counted "
    "with textbook=False. Count both with the same setting."
)


class Moments(NamedTuple):
    """The statistics of numeric features. Each has shape (..., n_features).

    Attributes
    ----------
    rows : ndarray
        n, the total weight of the values that are not missing.
    mean : ndarray
    sum_of_squares : ndarray
        S, the sum of the values' squared distances from `mean`.
    non_binary : ndarray
        The total weight of the values that are neither 0 nor 1.
    """

    rows: Array
    mean: Array
    sum_of_squares: Array
    non_binary: Array

    def select(self, *index: int | slice | Indices | EllipsisType) -> Moments:
        """Apply the NumPy `index` to every field."""
        return Moments(*(array[index] for array in self))

    def is_flag(self) -> Mask:
        """Return whether each feature has no value but 0 and 1 in any class, which is axis -2."""
        return ~self.non_binary.any(axis=-2)

    def count_flag_values(self) -> Array:
        """Return the weight of the zeros and of the ones in each flag, on a new last axis."""
        ones = self.rows * self.mean.clip(0, 1) * (self.mean > 1e-12)
        return np.stack([subtract_counts(self.rows, ones), ones], axis=-1)


@np.errstate(invalid="ignore", over="ignore")  # the caller names a feature that is not finite
def merge_moments(parts: Moments, axis: int = 0) -> Moments:
    """Return the moments of the union of `parts`, by chapter 1's equation for adding tallies.

    For any number of parts, n = sum(n_i), mean = sum(n_i mean_i) / n, and
    S = sum(S_i + n_i (mean_i - mean)^2).

    Parameters
    ----------
    parts : Moments
    axis : int
        The axis along which the parts are stacked.

    Returns
    -------
    Moments
        With length 1 on `axis`.

    Examples
    --------
    The values 0 and 2, then 3 and 7:

    >>> parts = Moments(*np.array([[2, 2], [1, 5], [2, 8], [1, 2]], dtype=float))
    >>> np.ravel(merge_moments(parts)).tolist()
    [4.0, 3.0, 26.0, 3.0]
    """

    def sum_parts(array: Array) -> Array:
        return array.sum(axis, keepdims=True)

    rows = sum_parts(parts.rows)
    shares = divide_or_zero(parts.rows, rows)
    mean = sum_parts(shares * parts.mean)
    mean += sum_parts(shares * (parts.mean - mean))  # corrects rounding: equal means merge exactly
    sum_of_squares = sum_parts(parts.sum_of_squares + parts.rows * (parts.mean - mean) ** 2)
    return Moments(rows, mean, sum_of_squares, sum_parts(parts.non_binary))


def compute_moments(x: Matrix, weights: Vector) -> Moments:
    """Return the moments of each feature, by merging its values as parts with S = 0.

    The kernel `_kernels.compute_class_moments` computes the same for every class at once.

    Parameters
    ----------
    x : ndarray of shape (n_samples, n_features)
        NaN is a missing value.
    weights : ndarray of shape (n_samples,)

    Returns
    -------
    Moments
        Of shape (n_features,).

    Examples
    --------
    >>> np.ravel(compute_moments(np.c_[[0, 2, 3, 7, np.nan]], np.ones(5))).tolist()
    [4.0, 3.0, 26.0, 3.0]
    """
    rows = weights[:, None] * ~np.isnan(x)
    x = np.where(rows > 0, x, 0)
    parts = Moments(rows, x, np.zeros(x.shape), rows * ((x != 0) & (x != 1)))
    return merge_moments(parts).select(0)


def _add_moments(first: Moments, second: Moments) -> Moments:
    """Return the moments of the rows of both."""
    return merge_moments(Moments(*np.stack([first, second], axis=1))).select(0)


def _subtract_moments(total: Moments, part: Moments, columns: pd.Index) -> Moments:
    """Return the moments of `total` without `part`, by adding a negative number of rows."""
    negated = part._replace(rows=-part.rows, sum_of_squares=-part.sum_of_squares)
    return _correct_cancellation_error(_add_moments(total, negated), total, part, columns)


@dataclass(frozen=True, eq=False, repr=False)
class Tally:
    """The sufficient statistics of `NaiveBayes`, as its attribute `tally_` holds them.

    `a + b` is the tally of the rows of both, `a - b` removes rows that `a` had counted, and
    `sum(tallies)` works. The operands may have different classes, categories and column orders.
    Every row is counted by its weight, and dictionaries are keyed by the index in `columns`.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    rows : ndarray of shape (n_classes,)
        The number of rows in each class.
    categorical : dict of int to CategoryCounts
    moments : Moments of shape (n_classes, n_features)
        All zero for a categorical feature.
    histograms : Histograms or None
        Empty for a categorical feature, and None if counted with `textbook=True`.
    weight_statistics : ndarray of shape (3,)
        The argument of `compute_unit_weight`.
    columns, has_names, units, text
        The features' names and types, as in `EncodedTable`.
    imported : dict of int to ImportedEvidence
        The evidence of rows from a version-1 model file, which are in no histogram.

    Examples
    --------
    >>> from nbcode import NaiveBayes
    >>> first = NaiveBayes().fit([[0], [2]], ["no", "no"]).tally_
    >>> second = NaiveBayes().fit([[3], [7]], ["yes", "yes"]).tally_
    >>> first + second
    Tally(4 rows, 1 columns, classes ['no', 'yes'])
    >>> (first + second - first).moments.mean.tolist()
    [[5.0]]
    """

    classes: Classes
    rows: Vector
    categorical: dict[int, CategoryCounts]
    moments: Moments
    histograms: Histograms | None
    weight_statistics: Vector
    columns: FeatureNames
    has_names: bool
    units: dict[int, Unit]
    text: frozenset[int]
    imported: dict[int, ImportedEvidence] = field(default_factory=dict)

    @classmethod
    def from_rows(cls, training: TrainingSet, with_histograms: bool = True) -> Tally:
        """Count the encoded rows of `training` by class."""
        table, classes, labels, weights = training
        by_class = labels, len(classes), weights
        data = _kernels.LabelledRows(table.numbers, *by_class)
        moments = np.zeros((len(Moments._fields), len(classes), len(table.columns)))
        moments[..., table.numeric] = _kernels.compute_class_moments(data, compute_moments)
        _kernels.require_finite(moments, table.columns)
        categorical = {
            index: CategoryCounts(names, _kernels.count_categories(codes, len(names), *by_class))
            for index, (codes, names) in table.categorical.items()
        }
        histograms = Histograms.count_rows(data) if with_histograms else None
        if histograms and table.categorical:
            empty = Histograms.create_empty(len(classes), len(table.columns))
            histograms = empty.replace_features(table.numeric, histograms)
        return cls(
            classes,
            np.bincount(labels, weights if training.weighted else None, len(classes)).astype(float),
            alignment.drop_empty_categories(categorical) if categorical else {},
            Moments(*moments),
            histograms,
            training.weight_statistics,
            table.columns,
            table.has_names,
            table.units,
            table.text,
        )

    def __add__(self, other: Tally) -> Tally:
        if not isinstance(other, Tally):
            return NotImplemented
        if (self.histograms is None) != (other.histograms is None):
            raise ValueError(_TEXTBOOK_MISMATCH)
        a, b = self._align(other)
        merged = {index: table.merge(b.imported.get(index)) for index, table in a.imported.items()}
        return replace(
            a,
            rows=a.rows + b.rows,
            categorical=alignment.combine_features(a.categorical, b.categorical, np.add, a.columns),
            moments=_add_moments(a.moments, b.moments),
            histograms=a.histograms and b.histograms and a.histograms + b.histograms,
            weight_statistics=a.weight_statistics + b.weight_statistics,
            text=a.text | b.text,
            imported=b.imported | merged,
        )

    def __radd__(self, other: int) -> Tally:
        return self if other == 0 else NotImplemented  # `sum` starts from 0

    def __sub__(self, other: Tally) -> Tally:
        if not isinstance(other, Tally):
            return NotImplemented
        if self.histograms and not other.histograms:
            raise ValueError(_TEXTBOOK_MISMATCH)
        a, b = self._align(other)
        rows = subtract_counts(a.rows, b.rows)
        categorical = alignment.combine_features(
            a.categorical, b.categorical, subtract_counts, a.columns
        )
        require_non_negative(rows, *(counts for _, counts in categorical.values()))
        # Imported rows are in no cell, and a new origin may have moved rows between cells.
        is_strict = not a.imported and not any(unit.origin for unit in a.units.values())
        return replace(
            a,
            rows=rows,
            categorical=categorical,
            moments=_subtract_moments(a.moments, b.moments, a.columns),
            histograms=a.histograms
            and b.histograms
            and a.histograms.subtract(b.histograms, is_strict),
            weight_statistics=subtract_counts(a.weight_statistics, b.weight_statistics),
        ).reindex(a.classes[rows > 0])

    def __repr__(self) -> str:
        size = f"{self.rows.sum():.10g} rows, {len(self.columns)} columns"
        return f"Tally({size}, classes {self.classes.tolist()})"

    def to_frame(self) -> pd.DataFrame:
        """Return the statistics as a table.

        Returns
        -------
        DataFrame
            A column for each class. A categorical feature or a flag has a row for each category's
            count, and any other feature has rows for its count, mean and variance.

        Examples
        --------
        >>> from nbcode import NaiveBayes
        >>> model = NaiveBayes().fit([[0], [2], [3], [7]], ["no", "no", "yes", "yes"])
        >>> model.tally_.to_frame().loc[0, "yes"].to_dict()
        {'rows': 2.0, 'mean': 5.0, 'variance': 4.0}
        """
        entries: list[tuple[Hashable, Hashable, Vector]] = [("(all)", "rows", self.rows)]
        for index, name in enumerate(self.columns):
            if feature := self.get_category_counts(index):
                pairs = zip(feature.categories, feature.counts.T, strict=True)
                entries += [(name, *pair) for pair in sorted(pairs, key=lambda pair: str(pair[0]))]
                continue
            rows, mean, sum_of_squares, _ = self.moments.select(..., index)
            mean = mean + float(self.units[index].origin if index in self.units else 0)
            mean, variance = np.where(
                rows > 0, [mean, divide_or_zero(sum_of_squares, rows)], np.nan
            )
            entries += [(name, "rows", rows), (name, "mean", mean), (name, "variance", variance)]
        *keys, values = zip(*entries, strict=True)
        row_index = pd.MultiIndex.from_arrays(keys, names=["column", "entry"])
        return pd.DataFrame(list(values), row_index, pd.Index(self.classes, name="class"))

    def get_category_counts(self, index: int) -> CategoryCounts | None:
        """Return the counts of a feature that is categorical, a flag or empty, or else None."""
        if index in self.categorical:
            return self.categorical[index]
        moments = self.moments.select(..., slice(index, index + 1))
        if index in self.units or not moments.is_flag():
            return None
        return CategoryCounts([0, 1], moments.count_flag_values()[:, 0])

    # The other methods rearrange the statistics, so that those of two tallies correspond.

    def reindex(self, classes: Classes, columns: pd.Index | None = None) -> Tally:
        """Return the tally over `classes`, where a new one has no rows, and reordered `columns`."""
        class_indices = get_indices(classes.tolist(), self.classes.tolist())
        order = slice(None) if columns is None else match_columns(self.columns, columns)
        new_indices = np.arange(len(self.columns))[order].argsort().tolist()

        def take_classes(array: Array) -> Array:
            return np.concatenate([array, np.zeros((1, *array.shape[1:]))])[class_indices]

        histograms = self.histograms and self.histograms.select_features(order)
        return replace(
            self,
            classes=classes,
            rows=take_classes(self.rows),
            # In the memory layout of a fresh count, so that equal tallies round their sums alike.
            categorical={
                new_indices[index]: CategoryCounts(names, np.asfortranarray(take_classes(counts)))
                for index, (names, counts) in self.categorical.items()
            },
            moments=Moments(*map(take_classes, self.moments.select(..., order))),
            histograms=histograms and replace(histograms, counts=take_classes(histograms.counts)),
            columns=self.columns if columns is None else columns,
            units={new_indices[index]: unit for index, unit in self.units.items()},
            text=frozenset(new_indices[index] for index in self.text),
            imported={
                new_indices[index]: imported.replace_table(
                    evidence=take_classes(imported.table.evidence)
                )
                for index, imported in self.imported.items()
            },
        )

    def replace_features(self, features: dict[int, ValueCounts]) -> Tally:
        """Return a copy in which `features` are numeric, with the statistics of their values."""
        if not features:
            return self
        moments, units, parts = np.array(self.moments), dict(self.units), []
        for index, (values, counts, unit) in features.items():
            moments[..., index] = np.hstack(
                [compute_moments(values[:, None], row) for row in counts]
            )
            parts.append(Histograms.count_values(values[None], counts[:, None]))
            units |= {index: unit} if unit else {}
        return replace(
            self,
            categorical={i: counts for i, counts in self.categorical.items() if i not in features},
            moments=Moments(*moments),
            histograms=self.histograms
            and self.histograms.replace_features([*features], concatenate_features(parts)),
            units=units,
        )

    def _align(self, other: Tally) -> tuple[Tally, Tally]:
        """Return both tallies with the same classes, column order, feature types and units."""
        classes = merge_classes(self.classes, other.classes)
        by_name = (self.has_names and other.has_names) or len(self.columns) != len(other.columns)
        a, b = self.reindex(classes), other.reindex(classes, self.columns if by_name else None)
        a, b = a._match_types(b), b._match_types(a)
        units = b.units | a.units
        return a._convert_units(units), b._convert_units(units)

    def _match_types(self, other: Tally) -> Tally:
        """Convert flags that are categorical in `other`, and text that is numeric in it."""
        conflicts = {index for index in self.categorical if not other.get_category_counts(index)}
        parsed = alignment.parse_conflicting_features(
            self.categorical, conflicts, self.text, self.columns
        )
        candidates = other.categorical.keys() - self.categorical.keys()
        flags = {i: counts for i in candidates if (counts := self.get_category_counts(i))}
        empty = ValueCounts(np.zeros(1), np.zeros((len(self.classes), 1)), None)
        tally = self.replace_features(parsed | dict.fromkeys(flags, empty))
        return replace(tally, categorical=tally.categorical | flags)

    def _convert_units(self, units: dict[int, Unit]) -> Tally:
        """Return a copy with each feature's values measured from the origin of its new unit."""
        mean, histograms, imported = self.moments.mean.copy(), self.histograms, dict(self.imported)
        for index, unit in units.items():
            if not (is_observed := self.moments.rows[:, index] > 0).any():
                continue
            if offset := alignment.compute_offset(self.units.get(index), unit, self.columns[index]):
                mean[is_observed, index] += offset
                histograms = histograms and histograms.shift_feature(index, offset)
                if index in imported:
                    imported[index] = imported[index].replace_table(
                        knots=imported[index].table.knots + offset
                    )
        moments = self.moments._replace(mean=mean)
        return replace(self, moments=moments, histograms=histograms, units=units, imported=imported)


@np.errstate(invalid="ignore", over="ignore")
def _correct_cancellation_error(
    difference: Moments, total: Moments, part: Moments, columns: pd.Index
) -> Moments:
    """Return `difference`, which is `total` less `part`, as a fresh count would have found it.

    Whether a feature is constant must not depend on rounding error. Raise `ValueError` if that
    error is over a tenth of a feature's remaining sum of squares.
    """
    rows = subtract_counts(total.rows, part.rows)
    has_rows = rows > 0
    mean_shift = np.abs(total.rows * (difference.mean - total.mean) * total.mean)
    error = SUM_TOLERANCE * total.sum_of_squares + MEAN_TOLERANCE * mean_shift
    error = np.where(has_rows & (part.rows > 0), error, 0)
    is_resolved = has_rows & (np.abs(difference.sum_of_squares) > error)
    sum_of_squares = np.where(is_resolved, difference.sum_of_squares, 0)
    require_non_negative(rows, sum_of_squares)

    # Where a class is left with one value, keep only the digits of it that are significant.
    mean = np.where(has_rows, difference.mean, 0)
    deviation = np.sqrt(divide_or_zero(total.sum_of_squares, total.rows))
    mean_error = MEAN_TOLERANCE * np.abs(total.mean) + SUM_TOLERANCE / 1000 * deviation
    mean_error = mean_error * divide_or_zero(total.rows, rows) * has_rows
    for cell in map(tuple, np.argwhere(~is_resolved & (error > 0) & (mean_error > 0))):
        mean[cell] = round(float(mean[cell]), -int(np.ceil(np.log10(mean_error[cell]))))

    # A feature whose classes differ by less than `mean_error` is constant at its most exact mean.
    within, row_count = sum_of_squares.sum(axis=0), rows.sum(axis=0)
    overall_mean = divide_or_zero((rows * mean).sum(axis=0), row_count)
    between = (rows * (mean - overall_mean) ** 2).sum(axis=0)
    is_constant = (within == 0) & (between <= row_count * mean_error.max(axis=0) ** 2)
    best_classes = np.where(has_rows, error, np.inf).argmin(axis=0, keepdims=True)
    mean = np.where(is_constant & has_rows, np.take_along_axis(mean, best_classes, axis=0), mean)

    is_imprecise = error.sum(axis=0) > 0.1 * np.where(within > 0, within, between)
    if names := columns[is_imprecise & ~is_constant].tolist():
        raise ValueError(
            f"In column {names[0]!r} the subtracted values are so large that the variance of the "
            "remaining rows is lost to rounding error. Fit the remaining rows again."
        )
    non_binary = subtract_counts(total.non_binary, part.non_binary).clip(0) * has_rows
    return Moments(rows, mean, sum_of_squares, non_binary)

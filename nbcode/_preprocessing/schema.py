"""Validation and encoding of `X`, `y`, `sample_weight` and `priors`.

To fit, `encode_table` infers each feature's type, and `make_training_set` adds the labels and the
weights. `FeatureSchema` records the types, and its `transform` applies them to every later table.
Features of a numeric dtype are encoded here; text, times and Python objects go to `parsers`.
"""

import functools
import os
import warnings
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple

import narwhals
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array, column_or_1d
lazy import pandas as pd
lazy from pandas.api.types import infer_dtype

from nbcode._kernels import (
    BLOCK_CELLS,
    NumericColumns,
    divide_or_zero,
    iterate_blocks,
    require_finite,
)
from nbcode._preprocessing import parsers
from nbcode._preprocessing.parsers import ColumnValues, EncodedCategories, ParsedNumbers, Unit
from nbcode._typing import (
    Array,
    Classes,
    FeatureNames,
    FeatureSelection,
    Indices,
    Labels,
    Priors,
    RowLabels,
    Vector,
)

SHORT_LENGTH = 32  # up to this length, Python objects are faster to factorize than Arrow strings
_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__)) + os.sep
# These are scikit-learn's words, so that a filter for its warnings also matches ours.
_MISSING_NAMES_WARNING = "X does not have valid feature names, but {} was fitted with feature names"
_UNEXPECTED_NAMES_WARNING = "X has feature names, but {} was fitted without feature names"

type Table = pd.DataFrame | NDArray[Any]  # as `validate_table` returns it


@dataclass(frozen=True)
class EncodedTable:
    """The features of X, split by type. Dictionaries are keyed by the feature's index in X."""

    columns: FeatureNames
    has_names: bool  # whether X was a data frame
    numeric: Indices  # the feature index of each column of `numbers`
    numbers: NumericColumns
    categorical: dict[int, EncodedCategories]
    units: dict[int, Unit] = field(default_factory=dict)
    text: frozenset[int] = frozenset()  # categorical by inference, and not by declaration or dtype
    index: RowLabels | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Indices) -> EncodedTable:
        """Return the table of the rows at these indices."""
        numbers = NumericColumns(self.numbers[rows], (len(rows), len(self.numeric)))
        return replace(self, numbers=numbers, categorical=self._take_categorical(rows), index=None)

    def list_features(self, rows: slice | Indices = slice(None), finite: bool = True) -> list[Any]:
        """Return these rows of each feature, in X's order, as a vector or `EncodedCategories`.

        With `finite`, an infinite value raises `ValueError`.
        """
        numbers = np.ascontiguousarray(self.numbers[rows].T)
        if finite and (is_infinite := np.isinf(numbers).any(axis=1)).any():
            require_finite(np.where(is_infinite, np.inf, 0), self.columns[self.numeric])
        features = dict(zip(self.numeric.tolist(), numbers, strict=True))
        features |= self._take_categorical(rows)
        return [features[index] for index in range(len(features))]

    def _take_categorical(self, rows: slice | Indices) -> dict[int, EncodedCategories]:
        """Return these rows of each categorical feature."""
        return {
            index: EncodedCategories(codes[rows], categories)
            for index, (codes, categories) in self.categorical.items()
        }


@dataclass(frozen=True)
class FeatureSchema:
    """The names, types and categories of the features that an estimator was fitted to.

    A feature that had no values in training is in neither `numeric` nor `categories`.

    Examples
    --------
    >>> training = pd.DataFrame({"age": [30, 40], "region": ["north", "south"]})
    >>> schema = FeatureSchema.from_table(encode_table(training))
    >>> table = schema.transform(pd.DataFrame({"region": ["South "], "age": ["35"]}), None)
    >>> table.numbers[:].tolist(), table.categorical[1].categories
    ([[35.0]], ['south'])
    """

    columns: FeatureNames
    has_names: bool
    numeric: dict[int, Unit | None]  # by feature index
    categories: dict[int, list[Any]]

    @classmethod
    def from_table(cls, table: EncodedTable) -> FeatureSchema:
        """Return the schema of a training table."""
        has_values = ~np.isnan(table.numbers[:1][0])
        for index in np.flatnonzero(~has_values):
            has_values[index] = not np.isnan(table.numbers.select([index])[:]).all()
        numeric = {index: table.units.get(index) for index in table.numeric[has_values].tolist()}
        categories = {index: encoded.categories for index, encoded in table.categorical.items()}
        return cls(table.columns, table.has_names, numeric, categories)

    @property
    def has_feature_names(self) -> bool:
        """Whether the features have names in scikit-learn's sense: all of them strings."""
        return self.has_names and self.columns.inferred_type == "string"

    def align_columns(self, X: object, estimator: object) -> Table:
        """Return X with the training features in the training order.

        As in scikit-learn, it warns if only one of X and the training data has feature names.
        `estimator` is named in the messages.
        """
        X, estimator_name = validate_table(X), type(estimator).__name__
        if self.has_names and isinstance(X, pd.DataFrame) and not X.columns.equals(self.columns):
            return X.iloc[:, match_columns(X.columns, self.columns)]
        if X.shape[1] != len(self.columns):
            raise ValueError(
                f"X has {X.shape[1]} features, but {estimator_name} is expecting "
                f"{len(self.columns)} features as input."
            )
        has_names = isinstance(X, pd.DataFrame) and X.columns.inferred_type == "string"
        if has_names != self.has_feature_names:
            message = _UNEXPECTED_NAMES_WARNING if has_names else _MISSING_NAMES_WARNING
            warnings.warn(message.format(estimator_name), skip_file_prefixes=(_PACKAGE_DIRECTORY,))
        return X

    def transform(self, X: object, estimator: object) -> EncodedTable:
        """Encode X with the training types and units, and each category in its training spelling.

        The codes index each feature's own `categories`, which include any unseen ones.
        """
        X, width = self.align_columns(X, estimator), len(self.columns)
        categorical = () if len(self.numeric) == width else range(width) - self.numeric.keys()
        table = _encode_features(X, self.columns, categorical, self.numeric, self.numeric)
        for index, known in self.categories.items():
            codes, categories = table.categorical[index]
            if categories != known:
                categories = parsers.match_categories(categories, known, self.columns[index])
                table.categorical[index] = EncodedCategories(codes, categories)
        return table


class TrainingSet(NamedTuple):
    """Validated training data. Row `i` is of class `classes[labels[i]]`."""

    table: EncodedTable
    classes: Classes
    labels: Labels
    weights: Vector

    @property
    def weighted(self) -> bool:
        """False if `weights` is the scalar 1, broadcast to every row."""
        return self.weights.strides != (0,) or self.weights[0] != 1

    @property
    def weight_statistics(self) -> Vector:
        """`compute_weight_statistics`, summed over the rows."""
        if self.weighted:
            return compute_weight_statistics(self.weights).sum(axis=1)
        return np.array([len(self.weights), len(self.weights), 0.0])

    def normalize_weights(self) -> TrainingSet:
        """Drop the rows and classes of zero weight, and divide the weights by their unit."""
        if not self.weighted:
            return self._replace(labels=self.labels.astype(np.intp))
        if not len(rows := np.flatnonzero(self.weights)):
            raise ValueError("There are no rows to learn from: every weight is zero.")
        table = self.table if len(rows) == len(self.table) else self.table.take(rows)
        class_indices, labels = np.unique(self.labels[rows], return_inverse=True)
        weights = self.weights[rows] / compute_unit_weight(self.weight_statistics)
        return TrainingSet(table, self.classes[class_indices], labels, weights)


def make_training_set(table: EncodedTable, y: object, sample_weight: object = None) -> TrainingSet:
    """Validate `y` and `sample_weight` against `table`, and return the three together."""
    classes, labels = encode_labels(y, len(table), compact=True)
    return TrainingSet(table, classes, labels, validate_weights(sample_weight, len(table)))


# Features


def encode_table(
    X: object,
    categorical: FeatureSelection = None,
    numeric: FeatureSelection = None,
    *,
    previous_tally: Any = None,
    defer_text_parsing: bool = False,
) -> EncodedTable:
    """Validate X, and encode each feature as numbers or as categories.

    Parameters
    ----------
    X : data frame or array-like of shape (n_samples, n_features)
    categorical, numeric : names, indices, boolean mask or "all", optional
        The features whose type is declared. That of the others is inferred.
    previous_tally : Tally, optional
        The statistics of earlier batches, whose types and units the features keep.
    defer_text_parsing : bool, default=False
        Leave undeclared text categorical even if it spells numbers, so that the caller can decide
        after it has seen every batch.

    Returns
    -------
    EncodedTable
    """
    X = validate_table(X)
    columns = X.columns if isinstance(X, pd.DataFrame) else _get_range_index(X.shape[1])
    categorical_indices = resolve_feature_indices(categorical, columns)
    numeric_indices = resolve_feature_indices(numeric, columns)
    if both := categorical_indices & numeric_indices:
        raise ValueError(f"Column {columns[min(both)]!r} cannot be both categorical and numeric.")
    units: dict[int, Unit] = {}
    if previous_tally is not None:
        columns, units = previous_tally.columns, previous_tally.units
        categorical_indices.update(previous_tally.categorical)
        numeric_indices.update(units)
    return _encode_features(
        X, columns, categorical_indices, numeric_indices, units, defer_text_parsing
    )


def _encode_features(
    X: Table,
    columns: pd.Index,
    categorical: Collection[int],
    numeric: Collection[int],
    target_units: Mapping[int, Unit | None],
    defer_text_parsing: bool = False,
) -> EncodedTable:
    """Encode a validated table, given the indices of the features whose type or unit is fixed."""
    has_names, row_index = False, None
    if isinstance(X, pd.DataFrame):
        has_names, row_index = True, X.index
        X = X.to_numpy() if _is_single_array(X) else X
    if not isinstance(X, np.ndarray):
        features: Iterable[ColumnValues] = (_get_values(series) for _, series in X.items())
    elif categorical or any(target_units.values()) or not _can_cast_to_float(X):
        features = X.T
    else:
        indices, numbers = np.arange(X.shape[1]), NumericColumns(X, X.shape)
        return EncodedTable(columns, has_names, indices, numbers, {}, index=row_index)

    parsed, encoded, text = {}, {}, set()
    for index, (name, values) in enumerate(zip(columns.tolist(), features, strict=True)):
        with add_feature_to_errors(name):
            if index in numeric or (index not in categorical and _is_quantity(values)):
                parsed[index] = _encode_numbers(values)
            else:
                encoded[index] = codes, categories = _encode_categories(values, name)
                if index not in categorical and not isinstance(values, pd.Categorical):
                    if defer_text_parsing or not parsers.is_numeric_text(
                        categories, int((codes >= 0).sum())
                    ):
                        text.add(index)
                    else:
                        parsed[index] = parsers.parse_categories(encoded.pop(index))
            if index in target_units and parsed[index][1] != (unit := target_units[index]):
                parsed[index] = parsers.convert_unit(*parsed[index], unit), unit
    vectors = [vector for vector, _ in parsed.values()] or np.empty((len(X), 0))
    indices, numbers = np.array([*parsed], np.intp), NumericColumns(vectors, (len(X), len(parsed)))
    units = {index: unit for index, (_, unit) in parsed.items() if unit}
    return EncodedTable(
        columns, has_names, indices, numbers, encoded, units, frozenset(text), row_index
    )


def _is_quantity(values: ColumnValues) -> bool:
    """Return whether `values` are stored as numbers, booleans, times or durations."""
    if values.dtype == object:
        return parsers.infer_quantity_kind(values) is not None
    return values.dtype.kind in "biufcmM"


def _encode_numbers(values: ColumnValues) -> ParsedNumbers:
    """Return a feature as numbers, and its unit. A NumPy array of numbers is not copied."""
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if values.dtype.kind not in "biuf":
        if values.dtype.kind in "mM" or _is_quantity(values := np.asarray(values, dtype=object)):
            return parsers.convert_to_numbers(values)
        return parsers.parse_categories(factorize_values(values))
    if isinstance(values, np.ndarray) or not values.isna().any():
        numbers = np.asarray(values)
    else:
        numbers = values.to_numpy(np.promote_types(values.dtype.type, np.float16), na_value=np.nan)
    if values.dtype.kind in "iu" and _has_large_value(np.fmax.reduce(numbers)):
        return parsers.shift_large_integers(values) or (numbers, None)
    return numbers, None


def _encode_categories(values: ColumnValues, feature_name: Hashable) -> EncodedCategories:
    """Factorize a feature, with the spellings of one category merged and blanks missing."""
    codes, distinct = encoded = factorize_values(values)
    if values.dtype.kind in "biuf":
        return encoded
    if (merged := parsers.merge_spellings(distinct, feature_name)) == distinct:
        return encoded
    mapping, categories = pd.factorize(np.fromiter(merged, object))
    return EncodedCategories(np.append(mapping, -1).astype(codes.dtype)[codes], categories.tolist())


def factorize_values(values: ColumnValues | pd.Series) -> EncodedCategories:
    """Encode the distinct values as codes of the smallest integer dtype, with -1 for missing.

    >>> factorize_values(np.array(["b", None, "a", "b"]))
    EncodedCategories(codes=array([ 0, -1,  1,  0], dtype=int8), categories=['b', 'a'])
    """
    if isinstance(values, pd.Series):
        values = _get_values(values)
    if isinstance(values, pd.Categorical) and len(values.categories) <= len(values) + SHORT_LENGTH:
        return EncodedCategories(values.codes, values.categories.tolist())
    if values.dtype.kind in "mM":
        values = pd.array(values)  # whose elements compare equal at any resolution
    elif len(values) <= SHORT_LENGTH and isinstance(values.dtype, pd.StringDtype):
        values = np.asarray(values)
    code_by_value: dict[Hashable, int] = {}
    blocks = []
    for rows in iterate_blocks(len(values), 1):
        codes, distinct = _factorize_block(values[rows])
        mapping = [code_by_value.setdefault(value, len(code_by_value)) for value in distinct]
        dtype = np.min_scalar_type(-len(code_by_value) - 1)
        blocks.append(np.array([*mapping, -1], dtype).take(codes))
    return EncodedCategories(np.concatenate(blocks), list(code_by_value))


def _factorize_block(values: ColumnValues) -> tuple[Indices, Iterable[Hashable]]:
    """Return `pd.factorize(values)`, but small non-negative integers are their own codes."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "i":
        values = np.ascontiguousarray(values)
        if values.min() >= 0 and (maximum := values.max()) < min(len(values), 127):
            return values, range(maximum + 1)
    codes, distinct = pd.factorize(values, size_hint=64)
    return codes, distinct.tolist()


def get_indices(values: Iterable[Hashable], known: Iterable[Hashable]) -> Indices:
    """Return the index of each of `values` in `known`, or -1 if it is not there."""
    index_by_value = {value: index for index, value in enumerate(known)}
    return np.array([index_by_value.get(value, -1) for value in values], dtype=np.intp)


@contextmanager
def add_feature_to_errors(feature_name: Hashable) -> Iterator[None]:
    """Add `feature_name` to the message of a `ValueError` or `TypeError` raised in the block."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Column {feature_name!r} cannot be read: {error}.") from error
    except TypeError as error:
        raise TypeError(
            f"Column {feature_name!r} cannot be read ({error}). Each value in the X argument must "
            "be a string, a number or a time that suits its column."
        ) from error


# Containers


def validate_table(X: object) -> Table:
    """Return X as a non-empty DataFrame with distinct column names, or a two-dimensional array."""
    if isinstance(X := convert_to_pandas(X), pd.DataFrame):
        if not X.columns.is_unique:
            raise ValueError(f"X has two columns named {X.columns[X.columns.duplicated()][0]!r}.")
        if X.empty:
            raise ValueError(f"X needs at least one row and one column; its shape is {X.shape}.")
        return X
    if sparse.issparse(X):
        raise TypeError(
            "X is a sparse matrix, and the models of nbcode take dense tables. For word counts "
            "and other sparse features, use sklearn.naive_bayes.MultinomialNB, as chapter 8 of "
            "Counted Twice does."
        )
    if np.ma.isMaskedArray(X):
        X = pd.DataFrame(X).to_numpy()
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
        X = np.array(X, dtype=object)  # otherwise one string converts every number to text
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def convert_to_pandas(X: object) -> Any:
    """Convert a data frame of any library to pandas, and return anything else unchanged."""
    if isinstance(X, pd.DataFrame | np.ndarray):
        return X
    frame = narwhals.from_native(X, pass_through=True)
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    return frame.to_pandas() if isinstance(frame, narwhals.DataFrame) else X


def take_rows(X: object, row_indices: ArrayLike) -> Any:
    """Return the rows of X at `row_indices`, which are integer positions or a boolean mask.

    X is a data frame of any library, a Series, an array, a sparse matrix or a sequence.

    >>> take_rows(["a", "b", "c"], [2, 0])
    ['c', 'a']
    """
    rows, data = np.asarray(row_indices), convert_to_pandas(X)
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
    if isinstance(data, pd.DataFrame | pd.Series | pd.Index):
        return data.take(rows)
    if sparse.issparse(data):
        return data.tocsr()[rows]
    return data[rows] if hasattr(data, "shape") else [data[row] for row in rows.tolist()]


def resolve_feature_indices(selection: FeatureSelection, columns: pd.Index) -> set[int]:
    """Return the indices of the features selected by name, by index, by mask or as "all".

    >>> resolve_feature_indices(["c", 0], pd.Index(["a", "b", "c"]))
    {0, 2}
    """
    if selection is None:
        return set()
    if isinstance(selection, str) and selection == "all":
        return set(range(len(columns)))
    keys: list[Any] = [selection] if np.isscalar(selection) else [*selection]  # type: ignore[misc]
    if len(keys) == len(columns) and infer_dtype(keys) == "boolean":
        return set(np.flatnonzero(keys).tolist())
    index_by_key: dict[object, int] = {index: index for index in range(len(columns))}
    index_by_key |= {name: index for index, name in enumerate(columns)}
    if unknown := [key for key in keys if key not in index_by_key or isinstance(key, bool)]:
        raise ValueError(f"X has no column {unknown[0]!r}.")
    return {index_by_key[key] for key in keys}


def match_columns(actual: pd.Index, expected: pd.Index) -> Indices:
    """Return the index in `actual` of each of `expected`, which must hold the same names."""
    order = actual.get_indexer(expected)
    if len(actual) != len(expected) or (order < 0).any():
        missing, extra = expected[order < 0].tolist(), actual[~actual.isin(expected)].tolist()
        raise ValueError(f"The columns have changed. Missing: {missing}. Unexpected: {extra}.")
    return order


@functools.lru_cache(16)  # creating an index takes a tenth of the time of fitting a small table
def _get_range_index(length: int) -> pd.Index:
    """Return the column index of an array with `length` features."""
    return pd.RangeIndex(length)


def _get_values(series: pd.Series) -> ColumnValues:
    """Return the NumPy array or the extension array that holds `series`."""
    return series.values if isinstance(series.dtype, np.dtype) else series.array


def _has_large_value(integers: NDArray[Any]) -> bool:
    """Return whether any of `integers` is too large for a float to represent exactly."""
    return bool((np.abs(integers.astype(float)) >= parsers.MAX_EXACT_INTEGER).any())


def _can_cast_to_float(X: NDArray[Any]) -> bool:
    """Return whether X is real numbers, with no feature that `shift_large_integers` would shift."""
    return not _has_large_value(X[0]) if X.dtype.kind in "iu" else np.can_cast(X.dtype, np.float64)


def _is_single_array(X: pd.DataFrame) -> bool:
    """Return whether X has one numeric dtype, and converts to an array without a large copy."""
    dtype, *other_dtypes = set(X.dtypes)
    if other_dtypes or not isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
        return False
    # Two reads of a row share memory only if pandas holds the table as one block.
    return X.size <= 8 * BLOCK_CELLS or np.shares_memory(X.iloc[:1].values, X.iloc[:1].values)


# Labels, weights and priors


def encode_labels(y: object, row_count: int, compact: bool = False) -> tuple[Classes, Labels]:
    """Return the sorted classes and each row's index in them, in the smallest dtype if `compact`.

    >>> encode_labels(["spam", "ham", "spam"], 3)
    (array(['ham', 'spam'], dtype='<U4'), array([1, 0, 1]))
    """
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple) and np.asarray(y).dtype.kind == "U":
        y = np.array(y, dtype=object)  # otherwise a missing label becomes the string "nan"
    values = y if isinstance(y, pd.Series | pd.Categorical) else np.asarray(y)
    values = values if values.ndim == 1 else column_or_1d(values, warn=True)
    if len(values) != row_count:
        raise ValueError(f"X has {row_count} rows but y has {len(values)}.")
    codes, distinct = factorize_values(values)
    if codes.min() < 0:
        raise ValueError(f"y is missing (NaN) in row {codes.argmin()}; every row needs a class.")
    is_used = np.zeros(len(distinct), dtype=bool)
    is_used[codes] = True
    classes = merge_classes(compress(distinct, is_used))
    if classes.dtype.kind == "f" and (np.isinf(classes) | (classes != classes.round())).any():
        raise ValueError("Unknown label type: y is continuous or infinite, not a set of classes.")
    class_indices = np.searchsorted(classes, distinct).astype(codes.dtype if compact else np.intp)
    has_numpy_dtype = isinstance(values.dtype, np.dtype) and values.dtype.kind != "O"
    return classes.astype(values.dtype) if has_numpy_dtype else classes, class_indices[codes]


def merge_classes(*collections: Iterable[Any]) -> Classes:
    """Return the sorted union of `collections`."""
    distinct = {label for collection in collections for label in collection}
    try:
        return np.array(sorted(distinct))
    except TypeError as error:
        raise ValueError(f"The classes mix types that cannot be sorted: {error}.") from error


def validate_weights(sample_weight: object, row_count: int) -> Vector:
    """Return `sample_weight` as a read-only vector of shape (row_count,). None means 1."""
    if sample_weight is None:
        return np.broadcast_to(1.0, row_count)
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape not in {(), (row_count,)}:
        raise ValueError(f"X has {row_count} rows but sample_weight has shape {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("Each sample_weight must be finite and not negative.")
    return np.broadcast_to(weights, row_count)


def compute_weight_statistics(weights: Vector) -> Array:
    """Return the additive statistics that `compute_unit_weight` needs, shape (3, n_samples).

    They are each weight, its square, and whether it has a fractional part.
    """
    return np.array([weights, weights**2, weights % 1 > 0])


def compute_unit_weight(statistics: Array) -> Array:
    """Return the weight of one row, given `compute_weight_statistics` summed over the rows.

    Integer weights are frequencies, so the unit is 1. If any weight is fractional, all are
    relative, and the unit scales their sum to Kish's effective sample size.

    >>> for weights in [1, 3], [700, 700], [0.5, 1.5]:
    ...     print(compute_unit_weight(compute_weight_statistics(np.array(weights)).sum(axis=1)))
    1.0
    1.0
    1.25
    """
    total, sum_of_squares, fractional_count = statistics
    return np.where(fractional_count > 0, divide_or_zero(sum_of_squares, total), 1)


def validate_priors(priors: Priors, classes: Classes) -> Vector:
    """Return `priors` in the order of `classes`. A mapping may also name classes not yet seen."""
    by_class = dict(priors) if isinstance(priors, Mapping | pd.Series) else None
    values = np.array(priors if by_class is None else list(by_class.values()), dtype=np.float64)
    if not ((values >= 0).all() and abs(values.sum() - 1) < 1e-6):
        raise ValueError(f"priors must be probabilities that sum to 1; got {priors!r}.")
    if by_class is not None and by_class.keys() >= set(classes):
        return np.array([by_class[label] for label in classes], dtype=np.float64)
    if by_class is not None or values.shape != classes.shape:
        raise ValueError(f"priors must give one probability for each class of {classes.tolist()}.")
    return values

"""Binning: mergeable histograms, equal-frequency bins and knots, and groups of rare categories.

A numeric feature's rows are counted in the cells of a `Histograms`. `Distribution` splits the cells
into segments and finds their quantiles, and `count_at_knots` counts the rows at those. Features
have different numbers of cells, so after `Histograms` they are concatenated along one axis, and
`feature_bounds` holds the index at which each feature starts, then the total length.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nbcode._kernels import (
    MEAN_TOLERANCE,
    KnotTable,
    LabelledRows,
    divide_or_zero,
    iterate_blocks,
    require_non_negative,
    subtract_counts,
)
from nbcode._preprocessing.parsers import MAX_EXACT_INTEGER, EncodedCategories
from nbcode._preprocessing.schema import get_indices
from nbcode._typing import Array, Codes, Indices, Mask, Matrix, Vector

Bits = NDArray[np.uint64]
Bins = NDArray[np.uint8]  # numbered from 1; a missing value is 0


# Mergeable histograms.

MAX_CELLS = 1024
SAMPLE_SIZE = 4 * MAX_CELLS
MIN_HASHED_ROWS = 4 * SAMPLE_SIZE
SLOT_BITS = MAX_CELLS.bit_length() + 1  # so a feature's hash table has four slots for each cell
HASHED_FEATURES = 8  # at a time, which fill a CPU cache line
MAX_DROPPED_BITS = 51  # with more, NaN would round to a number
FIBONACCI_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
EMPTY_KEY = np.float64(-np.inf).view(np.uint64)  # which is the key of no valid value
POWERS_OF_TWO = 2 ** np.arange(64, dtype=np.uint64)


@dataclass(frozen=True)
class Histograms:
    """The weight of each class in each cell of each feature.

    A feature's values are rounded towards zero, by clearing the fewest low bits of each float that
    leave at most `MAX_CELLS` distinct values. That number of bits depends only on the set of
    values, so every chunking of the rows gives the same histogram. An outlier takes one cell, a
    large offset takes none, and a feature with few distinct values is stored exactly.

    Attributes
    ----------
    values : ndarray of shape (n_features, n_cells)
        Each cell's rounded value, in ascending order and padded with NaN.
    counts : ndarray of shape (n_classes, n_features, n_cells)
    dropped_bits : ndarray of shape (n_features,)
        The number of low bits that rounding cleared.
    """

    values: Matrix
    counts: Array
    dropped_bits: Bits

    @classmethod
    def create_empty(cls, class_count: int, feature_count: int) -> Histograms:
        """Return histograms with no rows."""
        values, dropped_bits = (
            np.full((feature_count, 1), np.nan),
            np.zeros(feature_count, np.uint64),
        )
        return cls(values, np.zeros((class_count, *values.shape)), dropped_bits)

    @classmethod
    def count_rows(cls, data: LabelledRows) -> Histograms:
        """Build from the rows of `data`, skipping missing values and rows of zero weight."""
        row_count, feature_count = data.numbers.shape
        if not feature_count:
            return cls.create_empty(data.class_count, 0)
        if row_count < MIN_HASHED_ROWS:
            blocks = iterate_blocks(feature_count, 4 * row_count, min_rows=1)
            return concatenate_features([_count_by_sorting(data, block) for block in blocks])
        starts = range(0, feature_count, HASHED_FEATURES)
        blocks = (slice(start, start + HASHED_FEATURES) for start in starts)
        return concatenate_features([_count_by_hashing(data, block) for block in blocks])

    @classmethod
    def count_values(cls, values: Matrix, counts: Array, min_bits: Bits | int = 0) -> Histograms:
        """Build from `values` (n_features, n_values) and each class's `counts` of them.

        At least `min_bits` are dropped from each feature.
        """
        parts, labels = [], np.arange(len(counts))[:, None, None]
        min_bits = np.broadcast_to(np.uint64(min_bits), len(values))
        for block in iterate_blocks(len(values), 4 * values.shape[1], min_rows=1):
            x = np.where(counts[:, block].any(axis=0), values[block], np.nan)
            parts.append(_count_cells(x, labels, len(counts), counts[:, block], min_bits[block]))
        return concatenate_features(parts) if parts else cls.create_empty(len(counts), 0)

    def __add__(self, other: Histograms) -> Histograms:
        return Histograms.count_values(
            np.hstack([self.values, other.values]),
            np.concatenate([self.counts, other.counts], axis=2),
            np.maximum(self.dropped_bits, other.dropped_bits),
        )

    def subtract(self, other: Histograms, is_strict: bool) -> Histograms:
        """Remove the counts of `other`. The cells stay as wide as they were.

        A count that would be negative is an error if `is_strict`, and otherwise becomes 0.
        """
        both = replace(self, counts=np.vstack([self.counts, 0 * self.counts]))
        both += replace(other, counts=np.vstack([0 * other.counts, other.counts]))
        counts = subtract_counts(*np.split(both.counts, 2))
        if is_strict:
            require_non_negative(counts)
        return Histograms.count_values(both.values, counts.clip(0), both.dropped_bits)

    def select_features(self, indices: Indices | list[int] | slice) -> Histograms:
        """Return the histograms of the features at `indices`."""
        return Histograms(self.values[indices], self.counts[:, indices], self.dropped_bits[indices])

    def replace_features(self, indices: Indices | list[int], other: Histograms) -> Histograms:
        """Return a copy in which the features at `indices` are those of `other`."""
        order = np.arange(len(self.values))
        order[indices] = len(order) + np.arange(len(indices))
        return concatenate_features([self, other]).select_features(order)

    def shift_feature(self, index: int, offset: float) -> Histograms:
        """Add `offset` to one feature. The rows of a rounded cell move with its midpoint."""
        feature = self.select_features([index])
        lower, upper = feature.compute_bounds()
        shifted = Histograms.count_values(lower / 2 + upper / 2 + offset, feature.counts)
        return self.replace_features([index], shifted)

    def compute_bounds(self) -> tuple[Matrix, Matrix]:
        """Return each cell's lower and upper bound. They are equal if its value is exact."""
        if not self.dropped_bits.any():
            return self.values, self.values
        step = (np.uint64(1) << self.dropped_bits) * (self.dropped_bits > 0)
        outer = (self.values.view(np.uint64) + step[:, None] * (self.values != 0)).view(np.float64)
        return np.minimum(self.values, outer), np.maximum(self.values, outer)


def concatenate_features(parts: list[Histograms]) -> Histograms:
    """Join histograms of different features and the same classes."""
    if len(parts) == 1:
        return parts[0]
    dropped_bits = np.concatenate([part.dropped_bits for part in parts])
    values = np.full((len(dropped_bits), max(part.values.shape[1] for part in parts)), np.nan)
    counts, start = np.zeros((len(parts[0].counts), *values.shape)), 0
    for part in parts:
        feature_count, cell_count = part.values.shape
        values[start : start + feature_count, :cell_count] = part.values
        counts[:, start : start + feature_count, :cell_count] = part.counts
        start += feature_count
    return Histograms(values, counts, dropped_bits)


def _count_by_sorting(data: LabelledRows, features: slice) -> Histograms:
    """Return the histograms of `features`, by sorting all their values."""
    x, weights = data.numbers.get_features(features), data.weights
    if (weights == 1).all():
        return _count_cells(x, data.labels, data.class_count, None)
    return _count_cells(np.where(weights > 0, x, np.nan), data.labels, data.class_count, weights)


def _count_cells(
    x: Matrix, labels: Codes, class_count: int, weights: Array | None, min_bits: Bits | int = 0
) -> Histograms:
    """Round and count `x` (n_features, n_values). `labels` and `weights` broadcast against it."""
    ordered, order = _sort_rows(x)
    differences, dropped_bits = _compare_neighbours(ordered)
    dropped_bits = np.maximum(dropped_bits, np.uint64(min_bits))
    steps, is_missing = np.uint64(1) << dropped_bits, np.isnan(ordered)
    is_first = ~is_missing  # in its cell
    np.greater_equal(differences, steps[:, None], out=is_first[:, 1:])
    sizes = np.count_nonzero(is_first, axis=1)
    # Each feature has one more cell than it needs, and the very last takes the missing values.
    is_cell = np.arange(sizes.max(initial=1) + 1) < sizes[:, None]
    values = np.full(is_cell.shape, np.nan)
    rounded = ordered.view(np.uint64).take(np.flatnonzero(is_first)) & (-steps).repeat(sizes)
    values[is_cell] = rounded.view(np.float64) + 0.0

    sorted_cells = is_first.astype(np.intp)  # becomes each value's flat index into `values`
    sorted_cells[:, :1] += values.shape[1] * np.arange(len(x))[:, None] - 1
    sorted_cells.cumsum(axis=1, out=sorted_cells)
    sorted_cells[is_missing] = values.size - 1
    cells = np.empty(x.size, np.intp)
    cells[order] = sorted_cells
    cells = cells.reshape(x.shape) + labels.astype(np.intp) * values.size
    weights = None if weights is None else np.broadcast_to(weights, cells.shape).ravel()
    counts = np.bincount(cells.ravel(), weights, class_count * values.size)
    counts = counts.reshape(class_count, *values.shape)[..., :-1].astype(np.float64)
    return Histograms(values[:, :-1].copy(), counts, dropped_bits)


def _compare_neighbours(ordered: Matrix) -> tuple[Bits, Bits]:
    """Return the XOR of each sorted row's adjacent values, and the number of bits it must drop."""
    bits = ordered.view(np.uint64)
    differences = bits[:, 1:] ^ bits[:, :-1]
    if np.isnan(ordered[:, -1:]).any():
        differences[np.isnan(ordered[:, 1:])] = 0
    if differences.shape[1] < MAX_CELLS:
        return differences, np.zeros(len(ordered), np.uint64)
    # Neighbours fall in one cell once the highest bit in which they differ has been dropped.
    limit = np.partition(differences, -MAX_CELLS, axis=1)[:, -MAX_CELLS]
    return differences, POWERS_OF_TWO.searchsorted(limit, side="right").astype(np.uint64)


def _sort_rows(values: Matrix) -> tuple[Matrix, Indices]:
    """Return each row sorted with NaN last, and the flat indices that sort it.

    This is three times as fast as `argsort`: it sorts floats that carry an index in their low bits.
    """
    values = np.add(values, 0.0, order="C")  # -0.0 becomes 0.0
    mask = (1 << values.size.bit_length()) - 1
    keys = np.fmin(values, largest := np.finfo(np.float64).max).clip(-largest).view(np.int64)
    keys &= ~mask
    keys |= np.arange(values.size).reshape(values.shape)
    keys.view(np.float64).sort(axis=1)
    keys &= mask
    ordered = values.take(keys)
    # Values that differ only in those bits may be out of order.
    for row in np.flatnonzero((ordered[:, 1:] < ordered[:, :-1]).any(axis=1)):
        order = ordered[row].argsort(kind="stable")
        ordered[row], keys[row] = ordered[row, order], keys[row, order]
    return ordered, keys


def _count_by_hashing(data: LabelledRows, features: slice) -> Histograms:
    """Return `_count_by_sorting`, by counting in a hash table and sorting only the collisions."""
    numbers, labels, class_count, weights = data
    # A sample needs no more rounding than all the rows, so rounding as it does loses nothing.
    sampled = slice(None, None, len(labels) // SAMPLE_SIZE)
    sample = np.where(weights[sampled] > 0, numbers.get_features(features, sampled), np.nan)
    dropped_bits = np.minimum(_compare_neighbours(np.sort(sample + 0.0))[1], MAX_DROPPED_BITS)
    shifts, one = dropped_bits[:, None], np.uint64(1)
    # Rounded values get consecutive slots, with the two signs half a table apart.
    multipliers = np.where(shifts, (one << 64 - SLOT_BITS) + (one << shifts), FIBONACCI_MULTIPLIER)
    offsets = np.arange(len(sample))[:, None] << SLOT_BITS
    table = np.full(len(sample) << SLOT_BITS, EMPTY_KEY, np.uint64)
    counts = np.zeros(class_count * len(table) + 1)  # the last takes the collisions

    def find_slots(keys: Bits) -> Indices:
        slots = keys * multipliers
        slots >>= 64 - SLOT_BITS
        return np.add(slots.view(np.intp), offsets, out=slots.view(np.intp))

    keys = sample.view(np.uint64) >> shifts
    table[find_slots(keys)] = keys
    collisions = []
    for rows in iterate_blocks(len(labels), len(sample)):
        keys = numbers.get_features(features, rows).view(np.uint64)
        keys >>= shifts
        slots = find_slots(keys)
        misses = np.flatnonzero(table.take(slots, mode="clip") != keys)
        missed_slots, missed_keys = slots.take(misses), keys.take(misses)
        is_free = table[missed_slots] == EMPTY_KEY
        table[missed_slots[is_free]] = missed_keys[is_free]
        misses = misses[table[missed_slots] != missed_keys]
        collisions.append((misses // slots.shape[1], misses % slots.shape[1] + rows.start))
        slots += labels[rows].astype(np.intp) * len(table)
        slots.put(misses, len(counts) - 1)
        amounts = weights[0] if weights.strides == (0,) else np.tile(weights[rows], len(sample))
        np.add.at(counts, slots.ravel(), amounts)

    # Each feature's used slots, padded with an empty one.
    is_used = (table != EMPTY_KEY).reshape(len(sample), -1)
    sizes = np.count_nonzero(is_used, axis=1)[:, None]
    slots = np.full((len(sample), sizes.max()), is_used.argmin())
    slots[np.arange(slots.shape[1]) < sizes] = np.flatnonzero(is_used)
    values = (table[slots] << shifts).view(np.float64)
    values[np.isinf(values)] = np.nan  # rounding turns a signalling NaN into infinity
    counts = counts[:-1].reshape(class_count, -1).take(slots, axis=1)
    histograms = Histograms.count_values(values, counts, dropped_bits)

    feature_indices, row_indices = map(np.concatenate, zip(*collisions, strict=True))
    parts, indices = [], np.flatnonzero(np.bincount(feature_indices))
    for index in indices:
        feature = data._replace(numbers=numbers.select([features.start + index]))
        parts.append(
            _count_by_sorting(feature.take(row_indices[feature_indices == index]), slice(1))
        )
    if not parts:
        return histograms
    merged = histograms.select_features(indices) + concatenate_features(parts)
    return histograms.replace_features(indices, merged)


# Equal-frequency binning, for naive Bayes and for the binned and weighted models.

# Thresholds are not round, so that rounding cannot decide a case that falls exactly on one.
MIN_SEGMENT_ROWS = 4.5
MAX_SPLITS = 4  # the most gaps in a feature, and the most point masses found by each rule
GAP_SIGNIFICANCE, GAP_WINDOW = 0.001, 16
FREQUENT_SHARE = 0.199
SPIKE_RATIO, SPIKE_WINDOW = 3.999, np.arange(-4, 5)


class Distribution(NamedTuple):
    """The distinct values of one or more features, in order, with their counts and segments.

    Quantiles alone would merge a rare range, such as a sentinel or a few amounts among zeros, with
    its neighbours. So a feature is first split into segments, at its gaps and around its point
    masses, and each segment is binned at its own quantiles.

    >>> x = np.r_[[-9] * 15, [-8] * 15, range(100, 200)]
    >>> Distribution.from_rows(x, np.ones(130)).compute_bin_edges(2).round(1).tolist()
    [-8.5, 46.0, 149.5]
    """

    values: Vector
    counts: Vector
    feature_bounds: Indices  # the index of each feature's first value, then `len(values)`
    segment_bounds: Indices  # likewise for each segment

    @classmethod
    def from_rows(cls, x: Vector, weights: Vector) -> Self:
        """Build from the rows of one feature, skipping missing values."""
        is_present = ~np.isnan(x)
        values, indices = np.unique(x[is_present], return_inverse=True)
        is_distinct = find_distinct_values(values)
        counts = np.bincount((is_distinct.cumsum() - 1)[indices], weights[is_present])
        values = values[is_distinct]
        return cls.from_counts(values, counts.astype(float), np.unique([0, len(values)]))

    @classmethod
    def from_counts(cls, values: Vector, counts: Vector, feature_bounds: Indices) -> Self:
        """Build from distinct `values`, which ascend within each feature. No feature is empty."""
        unsplit = cls(values, counts.round(9), feature_bounds, feature_bounds)
        return unsplit._replace(segment_bounds=unsplit._find_segments())

    def compute_bin_edges(self, bin_count: int) -> Vector:
        """Return the inner bin edges of one feature. One segment gets at most `bin_count` bins."""
        if len(self.values) <= bin_count:
            return self._compute_edges(np.arange(1, len(self.values)))
        segments, ranks, sizes = _expand_groups(self._allocate_bins(np.array([bin_count])))
        is_inner = ranks > 0
        last = self._find_quantiles(segments[is_inner], (ranks / sizes)[is_inner])
        return self._compute_edges(np.union1d(last + 1, self.segment_bounds)[1:-1])

    def compute_segment_edges(self) -> Vector:
        """Return the edges between the segments of one feature."""
        return self._compute_edges(self.segment_bounds[1:-1])

    def select_knots(self, knot_counts: Indices | int) -> Mask:
        """Mark the values to interpolate between: up to `knot_counts` in a one-segment feature."""
        value_counts = np.diff(self.feature_bounds)
        knot_counts = np.broadcast_to(knot_counts, len(value_counts))
        segments, ranks, sizes = _expand_groups(np.maximum(self._allocate_bins(knot_counts), 2))
        tail = np.minimum(0.02, 25 / np.maximum(self._sum_counts(self.segment_bounds), 1))[segments]
        knots = self._find_quantiles(segments, tail + ranks * (1 - 2 * tail) / (sizes - 1))
        # With a knot on each side of a split, no row is shared between two segments.
        is_split = ~np.isin(self.segment_bounds, self.feature_bounds, kind="table")
        knots[ranks == 0] = np.where(is_split[:-1], self.segment_bounds[:-1], knots[ranks == 0])
        is_last = ranks == sizes - 1
        knots[is_last] = np.where(is_split[1:], self.segment_bounds[1:] - 1, knots[is_last])
        is_knot = np.repeat(value_counts <= knot_counts, value_counts)
        is_knot[knots] = True
        first, last = self.feature_bounds[:-1], self.feature_bounds[1:] - 1
        has_one_knot = np.add.reduceat(is_knot, first, dtype=np.intp) == 1
        is_knot[first[has_one_knot]] = is_knot[last[has_one_knot]] = True
        return is_knot

    def _compute_edges(self, indices: Indices) -> Vector:
        """Return the edge below each value at `indices`."""
        # Just past the midpoint, so that rounding cannot decide the bin of a value exactly there.
        return 0.499999 * self.values[indices - 1] + 0.500001 * self.values[indices]

    def _sum_counts(self, bounds: Indices) -> Vector:
        """Return the number of rows between each two adjacent `bounds`."""
        return np.add.reduceat(self.counts, bounds[:-1])

    def _get_features(self, indices: Indices) -> Indices:
        """Return the feature of each value at `indices`."""
        return self.feature_bounds.searchsorted(indices, side="right") - 1

    def _allocate_bins(self, bin_counts: Indices) -> Indices:
        """Return each segment's number of bins, by the square root of its share of the rows."""
        features = self._get_features(self.segment_bounds[:-1])
        totals = self._sum_counts(self.feature_bounds)[features]
        shares = divide_or_zero(self._sum_counts(self.segment_bounds), totals)
        return np.maximum(np.rint(bin_counts[features] * np.sqrt(shares) + 1e-6), 1).astype(np.intp)

    def _find_quantiles(self, segments: Indices, shares: Vector) -> Indices:
        """Return the index at which each of `shares` of its segment's rows is first reached."""
        first, last = self.segment_bounds[segments], self.segment_bounds[segments + 1] - 1
        cumulative = self.counts.cumsum()
        before = cumulative[first] - self.counts[first]
        # The factor settles a quantile that falls exactly between two values.
        targets = before + 0.999999 * shares * (cumulative[last] - before)
        return cumulative.searchsorted(targets).clip(first, last)

    def _find_segments(self) -> Indices:
        """Return the bounds at gaps and point masses that leave `MIN_SEGMENT_ROWS` on each side."""
        if not len(self.values):
            return self.feature_bounds
        cumulative = np.concatenate([[0], self.counts.cumsum()])
        masses = self._find_point_masses()
        splits = np.concatenate([self._find_gaps(cumulative), masses, masses + 1])
        candidates = np.union1d(splits, self.feature_bounds)
        ends = self.feature_bounds[self.feature_bounds.searchsorted(candidates)]
        bounds, previous = [], 0.0
        arrays = candidates, ends, cumulative[candidates], cumulative[ends]
        for index, end, before, total in zip(*map(np.ndarray.tolist, arrays), strict=True):
            if index == end or min(before - previous, total - before) > MIN_SEGMENT_ROWS:
                bounds.append(index)
                previous = before
        return np.array(bounds)

    @np.errstate(over="ignore", invalid="ignore", divide="ignore")
    def _find_gaps(self, cumulative: Vector) -> Indices:
        """Return the index of the first value after each significant gap.

        Where the density is locally uniform, a spacing is over r times the sum of the m spacings
        beside it with probability (1 + r)^-m. That p-value gets Bonferroni's correction.
        """
        values = self.values / 2  # so that no difference overflows
        spacings = np.diff(values)
        # Away from the ends, test only spacings wider than the four beside them put together.
        spans = np.abs(np.pad(values[4:] - values[:-4], 4))[: len(spacings) + 5]
        is_candidate = np.concatenate([[False], spacings > np.minimum(spans[:-5], spans[5:])])
        is_candidate.put(self.feature_bounds[:, None] + np.arange(-4, 5), True, mode="clip")
        after = np.flatnonzero(is_candidate)
        features = self._get_features(after)
        start, stop = self.feature_bounds[[features, features + 1],]
        inner = np.array([after - 1, after])
        outer = (inner + [[-GAP_WINDOW], [GAP_WINDOW]]).clip(start, stop - 1)
        ratios = (values[after] - values[after - 1]) / np.abs(values[outer] - values[inner])
        scores = np.fmax(*(np.abs(outer - inner) * np.log1p(ratios))).astype(np.float32)
        is_gap = scores > np.log((stop - start) / GAP_SIGNIFICANCE)
        is_gap &= np.diff(cumulative[[start, after, stop],], axis=0).min(axis=0) > MIN_SEGMENT_ROWS
        return self._select_largest(after[is_gap], scores[is_gap])

    def _find_point_masses(self) -> Indices:
        """Return the indices of values that are frequent, or far above their neighbours' median."""
        totals = np.repeat(self._sum_counts(self.feature_bounds), np.diff(self.feature_bounds))
        frequent = np.flatnonzero(self.counts > FREQUENT_SHARE * totals)
        spikes = np.flatnonzero(self.counts > np.maximum(2 * MIN_SEGMENT_ROWS, totals / 200.1))
        features = self._get_features(spikes)[:, None]
        first, last = self.feature_bounds[features], self.feature_bounds[features + 1] - 1
        window = first + np.abs(spikes[:, None] + SPIKE_WINDOW - first)  # reflected at both ends
        window = np.maximum(last - np.abs(last - window), first)
        medians = np.sort(self.counts[window])[:, len(SPIKE_WINDOW) // 2]
        spikes = spikes[self.counts[spikes] > SPIKE_RATIO * medians]
        return np.concatenate([frequent, self._select_largest(spikes, self.counts[spikes])])

    def _select_largest(self, indices: Indices, scores: Vector) -> Indices:
        """Return the `MAX_SPLITS` of the ascending `indices` with top `scores` in each feature."""
        features = self._get_features(indices)
        ranks = np.arange(len(indices)) - features.searchsorted(features)
        return indices[np.lexsort((-scores, features))[ranks < MAX_SPLITS]]


def choose_knot_count(row_counts: Vector | float) -> Indices:
    """Return the cube root of `row_counts`, which is a histogram's optimal rate, or at least 6."""
    return np.maximum(np.rint(np.cbrt(row_counts)), 6).astype(np.intp)


def find_distinct_values(values: Vector) -> Mask:
    """Mark the sorted `values` that differ from their predecessor by more than rounding error.

    So 0.3 and 0.1 + 0.2 are one value. Two integers that a float holds exactly never are.
    """
    is_distinct = np.ones(len(values), dtype=bool)
    size, steps = np.abs(values[1:]), values[1:] / 2 - values[:-1] / 2
    is_integer_step = (steps >= 0.5) & (size < MAX_EXACT_INTEGER)
    is_distinct[1:] = is_integer_step | (steps > MEAN_TOLERANCE * size)
    return is_distinct


def _expand_groups(sizes: Indices) -> tuple[Indices, Indices, Indices]:
    """For groups of `sizes` items, return each item's group, its rank and its group's size."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return groups, np.arange(len(groups)) - (sizes.cumsum() - sizes)[groups], sizes[groups]


# Counts at knots, for naive Bayes.

MAX_KNOTS = 32  # in a feature of one segment. More would slow prediction, and gain little


class BinnedCounts(NamedTuple):
    """Each class's rows in the intervals between knots."""

    lower_edges: Vector
    counts: Matrix  # (n_classes, n_bins)
    feature_bounds: Indices
    has_point_mass: Mask  # (n_features,)


class KnotCounts(NamedTuple):
    """Each class's rows at each knot. A row between two knots is shared by linear binning."""

    knots: Vector
    counts: Matrix  # (n_classes, n_knots)
    feature_bounds: Indices
    segment_bounds: Indices
    # A segment of one cell may lie anywhere in it, so its knot is repeated at the upper bound.
    upper_knots: Vector

    def to_table(self, evidence: Matrix, is_used: Mask) -> KnotTable:
        """Pad `evidence` (n_classes, n_knots) by feature. One that is not used gets no evidence."""
        sources = np.arange(len(self.knots)).repeat(1 + (self.upper_knots > self.knots))
        is_first = np.diff(sources, prepend=-1) > 0
        knots = np.where(is_first, self.knots[sources], self.upper_knots[sources])
        support = self.counts.sum(axis=0)[sources] * is_first
        bounds = sources.searchsorted(self.feature_bounds)
        sizes = np.where(is_used, np.diff(bounds), 1)
        return _pad_table(KnotTable(knots, evidence[:, sources], support), bounds[:-1], sizes)


def _pad_table(flat: KnotTable, starts: Indices, sizes: Indices) -> KnotTable:
    """Give `flat` a feature axis. A feature has `sizes` knots from `starts`; one is no evidence."""
    ranks, sizes = np.arange(sizes.max(initial=2)), sizes[:, None]
    indices = starts[:, None] + np.minimum(ranks, sizes - 1)
    evidence = flat.evidence.take(indices, axis=1) * (sizes > 1)
    return KnotTable(flat.knots[indices], evidence, flat.support[indices] * (ranks < sizes))


def count_at_knots(histograms: Histograms, unit_weights: Vector) -> tuple[KnotCounts, BinnedCounts]:
    """Count each feature at its knots, and between them. A row has weight `unit_weights`."""
    lower, upper, counts, bounds = _flatten_cells(histograms, unit_weights)
    values, totals = lower / 2 + upper / 2, counts.sum(axis=0)
    distribution = Distribution.from_counts(values, totals, bounds)
    row_counts = np.add.reduceat(totals, bounds[:-1])
    is_knot = distribution.select_knots(np.minimum(choose_knot_count(row_counts), MAX_KNOTS))
    knots = np.flatnonzero(is_knot)
    knot_bounds = knots.searchsorted(bounds)

    # Each knot takes the cells up to the next knot, and the first also takes those below it.
    starts = knots.copy()
    starts[knot_bounds[:-1]] = bounds[:-1]
    widths = np.diff(values[knots], append=0)
    widths[knot_bounds[1:] - 1] = np.inf
    sizes = np.diff(starts, append=len(values))
    fractions = np.maximum((values - values[knots].repeat(sizes)) / widths.repeat(sizes), 0)
    moved = np.add.reduceat(counts * fractions, starts, axis=1)
    knot_counts = np.add.reduceat(counts * (1 - fractions), starts, axis=1) + np.roll(moved, 1, 1)

    is_start = np.zeros(len(values) + 1, dtype=bool)
    is_start[distribution.segment_bounds] = True
    is_segment = is_start[knots] & is_start[knots + 1]
    low, high = (np.where(is_segment, bound[knots], values[knots]) for bound in (lower, upper))
    segment_bounds = knots.searchsorted(distribution.segment_bounds)

    # The bins of the goodness-of-fit test end at each knot and at each segment's end.
    is_start[knots + 1] = True
    starts = np.flatnonzero(is_start[:-1])
    edges = upper[starts - 1] / 2 + lower[starts] / 2
    edges[(bin_bounds := starts.searchsorted(bounds))[:-1]] = -np.inf
    has_point_mass = np.logical_or.reduceat(is_segment & (low == high), knot_bounds[:-1])
    return (
        KnotCounts(low, knot_counts, knot_bounds, segment_bounds, high),
        BinnedCounts(edges, np.add.reduceat(counts, starts, axis=1), bin_bounds, has_point_mass),
    )


def _flatten_cells(
    histograms: Histograms, unit_weights: Vector
) -> tuple[Vector, Vector, Matrix, Indices]:
    """Return the lower and upper bounds and the counts of distinct cells, and `feature_bounds`."""
    is_present = ~np.isnan(histograms.values)
    is_empty = ~is_present[:, 0]
    is_present[:, 0] = True  # an empty feature gets one cell, at 0 and with no rows
    bounds = np.concatenate([[0], np.count_nonzero(is_present, axis=1).cumsum()])
    lower, upper = (bound[is_present] for bound in histograms.compute_bounds())
    lower[bounds[:-1][is_empty]] = upper[bounds[:-1][is_empty]] = 0
    counts = (histograms.counts / unit_weights[:, None]).reshape(-1, is_present.size)
    counts = counts.compress(is_present.ravel(), axis=1)
    is_distinct = find_distinct_values(lower)
    is_distinct[bounds[:-1]] = True
    if not is_distinct.all():
        starts = np.flatnonzero(is_distinct)
        lower, upper, bounds = lower[starts], upper[starts], starts.searchsorted(bounds)
        counts = np.add.reduceat(counts, starts, axis=1)
    return lower, upper, counts, bounds


class ImportedEvidence(NamedTuple):
    """One feature's evidence from a version-1 model file, whose rows have moments but no histogram.

    It is averaged with the evidence of later rows, in proportion to their numbers.
    """

    table: KnotTable
    is_gaussian: bool  # whether `table` is a sample of the Gaussians' evidence

    def merge(self, other: ImportedEvidence | None) -> ImportedEvidence:
        """Return the evidence of the rows of both."""
        if other is None:
            return self
        table = _average_tables(self.table, other.table)
        return ImportedEvidence(table, self.is_gaussian and other.is_gaussian)

    def replace_table(self, **fields: Array) -> ImportedEvidence:
        """Return a copy with these `fields` of its table replaced."""
        return self._replace(table=self.table._replace(**fields))


def merge_imported(
    table: KnotTable, is_counted: Mask, imported: dict[int, ImportedEvidence], row_counts: Vector
) -> tuple[Mask, KnotTable]:
    """Return `is_counted` and `table`, which come from the histograms, with `imported` averaged in.

    The part of a feature's `row_counts` that is not in its histogram is taken to be imported.
    """
    tables, is_counted = list(map(table.get_feature, range(len(is_counted)))), is_counted.copy()
    for index, (earlier, is_gaussian) in imported.items():
        later = tables[index]
        share = divide_or_zero(row_counts[index] - later.support.sum(), earlier.support.sum())
        is_counted[index] &= later.support.any()
        if share > 1e-9 and (is_counted[index] or not is_gaussian):
            earlier = earlier._replace(support=share * earlier.support)
            tables[index] = _average_tables(earlier, later) if later.support.any() else earlier
            is_counted[index] = True
    sizes = np.array([len(knots) for knots, _, _ in tables])
    flat = KnotTable(*map(np.hstack, zip(*tables, strict=True)))
    return is_counted, _pad_table(flat, sizes.cumsum() - sizes, np.where(is_counted, sizes, 1))


def _average_tables(first: KnotTable, second: KnotTable) -> KnotTable:
    """Return the mean of two tables, weighted by their total support, at the knots of both."""
    knots = np.union1d(first.knots, second.knots)
    evidence, support = np.zeros((len(first.evidence), len(knots))), np.zeros(len(knots))
    for table in first, second:
        interpolated = [np.interp(knots, table.knots, row) for row in table.evidence]
        evidence += table.support.sum() * np.array(interpolated)
        np.add.at(support, knots.searchsorted(table.knots), table.support)
    return KnotTable(knots, divide_or_zero(evidence, support.sum()), support)


# Groups of rare categories, and bins for tests of dependence.

MAX_PAIRED_CELLS = 24  # of one feature in a table of two. Rarer categories share the last


def rank_categories(feature: EncodedCategories, weights: Vector) -> tuple[list[Hashable], int]:
    """Return the categories that have rows, most frequent first, and their cell count in a pair.

    A missing value is the category None.
    """
    categories = [None, *feature.categories]
    counts = np.bincount(feature.codes.astype(np.intp) + 1, weights).round(9)
    order = _sort_by_frequency(categories, counts)
    ranked = [categories[index] for index in order]
    if len(ranked) <= MAX_PAIRED_CELLS:
        return ranked, len(ranked)
    # Categories that tie for the last cells are pooled too, so that their names decide nothing,
    # unless that would leave few cells to a feature whose categories are all frequent.
    tied_count = counts[order[MAX_PAIRED_CELLS - 1]]
    untied_cells = int((counts > tied_count).sum())
    min_cells = MAX_PAIRED_CELLS // 2 if tied_count > MIN_SEGMENT_ROWS else 1
    return ranked, untied_cells + 1 if untied_cells >= min_cells else MAX_PAIRED_CELLS


def map_categories(feature: EncodedCategories, ranked: list[Hashable], cell_count: int) -> Indices:
    """Return each row's index in `ranked`, clipped to `cell_count` cells, or -1 if it is unseen."""
    cells = np.minimum(get_indices([*feature.categories, None], ranked), cell_count - 1)
    return cells[feature.codes]


def discretize_feature(feature: Vector | EncodedCategories, max_bins: int) -> Bins:
    """Return equal-frequency bins that keep ties together, or the top categories and the rest.

    These are for tests of dependence, which need large counts and are not applied to new rows.
    """
    if isinstance(feature, EncodedCategories):
        is_present = feature.codes >= 0
        counts = np.bincount(codes := feature.codes[is_present])
        # A category seen once is pooled, so that two identifiers cannot seem to be dependent.
        frequent = _sort_by_frequency(feature.categories, counts * (counts > 1))[: max_bins - 1]
        code_bins = np.full(len(counts), len(frequent))
        code_bins[frequent] = np.arange(len(frequent))
    else:
        is_present = ~np.isnan(feature)
        _, codes, counts = np.unique(feature[is_present], return_inverse=True, return_counts=True)
        code_bins = max_bins * (2 * counts.cumsum() - counts) // (2 * len(codes))
    bins = np.zeros(len(is_present), dtype=np.uint8)
    bins[is_present] = (code_bins + 1).astype(np.uint8)[codes]
    return bins


def _sort_by_frequency(categories: Sequence[Hashable], counts: Vector | Indices) -> list[int]:
    """Return the indices of the nonzero `counts`, largest first, with ties sorted by name."""
    # With ties in order of appearance, every feature would favour the first rows' categories.
    indices = np.flatnonzero(counts).tolist()
    return sorted(indices, key=lambda index: (-counts[index], str(categories[index])))

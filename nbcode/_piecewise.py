"""A fast kernel for `AdditiveModel.compute_scores`, which it is tested against.

An *axis* is a feature with one of its bases. A value is located once on each axis, as an interval
and an offset from that interval's origin. Within an interval, a term is linear in the offset on
each of its axes. Each array operation covers as many axes or terms as fit in the cache.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from nbcode._additive import AdditiveModel, Basis, FeatureValues, Term
from nbcode._kernels import divide_or_zero, iterate_blocks
from nbcode._preprocessing.schema import EncodedTable
from nbcode._typing import Array, Indices, Matrix, Vector

MAX_BREAKPOINTS = 256  # of a compiled axis, whose cost is quadratic in them
GRID_SIZE = 512
MAX_WIDTH = 1e100  # a wider interval gets infinite slopes, as a product of two could underflow


def compute_compiled_scores(model: AdditiveModel, table: EncodedTable) -> Matrix:
    """Return `model.compute_scores(table)`. With two classes, only their difference is the same.

    The terms are compiled at the first call and cached on `model`, so they must not change later.
    """
    if (scorer := vars(model).get("scorer")) is None:
        scorer = vars(model)["scorer"] = PiecewiseScorer(model.terms, len(model.intercept))
    scores = np.repeat(model.intercept[:, None], len(table), axis=1)
    for rows in iterate_blocks(len(table), len(table.columns), 8192):
        values, block = table.list_features(rows), scores[:, rows]
        total = scorer.sum_scores(values, block.shape[1])
        if is_finite := np.isfinite(total).all():
            block[-len(total) :] += total
        for term in scorer.skipped_terms if is_finite else model.terms:
            block += term.compute_scores(values)
    return model.compress_scores(scores)


class _IntervalIndex:
    """`searchsorted` on many numeric axes at once: a uniform grid, then a few steps of bisection.

    Intervals are closed on the right, and an axis's last is for the missing value. Those of axis
    `i` are numbered from `i * width`.
    """

    def __init__(self, breakpoints: list[Vector]) -> None:
        self.width = 2 * max(map(len, breakpoints), default=0) + 2  # no step can leave its axis
        self.edges = edges = np.full((len(breakpoints), self.width), np.nan)
        for row, values in zip(edges, breakpoints, strict=True):
            row[: len(values)] = values
        spans = np.fmax.reduce(edges, axis=1, keepdims=True) - edges[:, :1]
        # Two points in each interval, which are NaN in that of the missing value.
        self.lows = np.hstack([edges[:, :1] - spans, np.nextafter(edges[:, :-1], np.inf)])
        self.highs = np.fmin(edges, self.lows + spans)
        self.origins = np.where(np.isnan(self.lows), 0, self.lows)

        axes, cell_count = np.arange(len(edges))[:, None], GRID_SIZE + 1  # the last is for NaN
        self.first_cells, self.scales = axes * float(cell_count), divide_or_zero(GRID_SIZE, spans)
        self.shifts = self.first_cells - edges[:, :1] * self.scales
        cells = self._find_cells(edges, slice(None))[~np.isnan(edges)]
        counts = np.bincount(cells, minlength=len(edges) * cell_count).reshape(-1, cell_count)
        self.grid = axes * self.width + counts.cumsum(axis=1) - counts
        self.grid[:, -1] += 1
        self.max_counts = counts.max(axis=1).tolist()

    def locate(self, x: Matrix, axes: slice, indices: Indices, offsets: Matrix) -> None:
        """Write the interval of each of `x` (n_axes, n_samples), and its offset in that."""
        cells = self._find_cells(x, axes)
        if (is_missing := np.isnan(x)).any():
            cells += GRID_SIZE * is_missing
            x = np.where(is_missing, 0, x)
        self.grid.take(cells, mode="clip", out=indices)
        for level in reversed(range(max(self.max_counts[axes]).bit_length())):
            is_above = x > self.edges.ravel()[2**level - 1 :].take(indices, mode="clip")
            indices += is_above * 2**level if level else is_above
        np.subtract(x, self.origins.take(indices, mode="clip"), out=offsets)

    def fit_lines(self, axis: int, basis: Basis) -> list[Matrix]:
        """Return the weight of each cell at each interval's origin, and its slope if it has any."""
        count = np.count_nonzero(~np.isnan(self.edges[axis])) + 2
        lows, highs = self.lows[axis, :count], self.highs[axis, :count]
        weights = basis.evaluate(np.concatenate([lows, highs])).to_dense()
        rises = weights[:, count:] - weights[:, :count]
        slopes = np.where(rises, rises / np.where(highs - lows < MAX_WIDTH, highs - lows, 0), 0)
        return [weights[:, :count], slopes][: 1 + rises.any()]

    def _find_cells(self, x: Matrix, axes: slice) -> Indices:
        """Return grid cells, which never decrease with `x`. NaN gets the first of its axis."""
        positions, first = x * self.scales[axes], self.first_cells[axes]
        positions += self.shifts[axes]
        np.fmax(positions, first, out=positions)
        return np.fmin(positions, first + (GRID_SIZE - 1), out=positions).astype(np.intp)


class _TermGroup(NamedTuple):
    """Terms of equal degree on each axis, whose tables are concatenated."""

    axes: Indices  # (1 or 2, n_terms)
    strides: Indices  # (n_terms, 1): the number of intervals on the last axis
    shifts: Indices  # (n_terms, 1): from a combined interval number to an index in `coefficients`
    coefficients: Array  # the power of each axis's offset, last axis first; then class; then index


def _is_compilable(term: Term) -> bool:
    """Return whether `term` has bases, each with at most `MAX_BREAKPOINTS`."""
    counts = [len(basis.list_breakpoints()) for basis in term.bases]
    return max(counts, default=np.inf) <= MAX_BREAKPOINTS


class PiecewiseScorer:
    """The sum of `terms` other than `skipped_terms`. With two classes it is only the log-odds."""

    @np.errstate(all="ignore")
    def __init__(self, terms: list[Term], class_count: int) -> None:
        self.score_count = 1 if class_count == 2 else class_count
        self.skipped_terms = [term for term in terms if not _is_compilable(term)]
        terms = list(filter(_is_compilable, terms))
        bases = {(i, id(b)): b for t in terms for i, b in zip(t.features, t.bases, strict=True)}
        edges = {key: x for key, basis in bases.items() if len(x := basis.list_breakpoints())}
        axes = {key: axis for axis, key in enumerate(edges | bases)}  # the numeric ones first
        self.numeric_features = [feature for feature, _ in edges]
        self.other_axes = [(key[0], basis) for key, basis in bases.items() if key not in edges]
        self.index = _IntervalIndex(list(edges.values()))
        lines = {key: self.index.fit_lines(axes[key], bases[key]) for key in edges}

        groups = defaultdict(list)
        for term in terms:
            keys = list(zip(term.features, map(id, term.bases), strict=True))
            table = term.scores[1] - term.scores[0] if class_count == 2 else term.scores
            table, start = table.reshape(-1, *(basis.size for basis in term.bases)), 0
            for key in keys:
                table = table.swapaxes(-len(keys), -1)
                if key in lines:
                    table = np.array([table @ matrix for matrix in lines[key]])
                else:  # an interval for each cell, and one of zeros for a value that has no cell
                    table = np.concatenate([table, np.zeros_like(table[..., :1])], axis=-1)[None]
                start = start * table.shape[-1] + axes[key] * self.index.width * (key in lines)
            shape, stride = table.shape[: -len(keys)], table.shape[-1]
            groups[shape].append(([*map(axes.get, keys)], stride, start, table.reshape(*shape, -1)))
        self.groups = []
        for group in groups.values():
            term_axes, strides, starts, tables = zip(*group, strict=True)
            shifts = np.cumsum([0, *(table.shape[-1] for table in tables[:-1])]) - starts
            arrays = np.transpose(term_axes), np.array(strides)[:, None], shifts[:, None]
            self.groups.append(_TermGroup(*arrays, np.concatenate(tables, axis=-1)))

    @np.errstate(all="ignore")
    def sum_scores(self, values: list[FeatureValues], row_count: int) -> Matrix:
        """Return shape (score_count, n_samples), not finite where a value's scale is extreme."""
        indices, offsets = self._locate(values, row_count)
        scores = np.zeros((self.score_count, row_count))
        for axes, strides, shifts, coefficients in self.groups:
            for terms in iterate_blocks(len(shifts), 2 * coefficients[..., 0].size * row_count, 1):
                cells = indices[axes[0, terms]]
                if len(axes) == 2:
                    cells *= strides[terms]
                    cells += indices[axes[1, terms]]
                cells += shifts[terms]
                by_power = coefficients.take(cells, axis=-1, mode="clip")
                for axis in axes[::-1, terms]:  # Horner's rule
                    if len(by_power) == 2:
                        by_power[1] *= offsets[axis]
                        by_power[0] += by_power[1]
                    by_power = by_power[0]
                scores += by_power.sum(axis=1)
        return scores

    def _locate(self, values: list[FeatureValues], row_count: int) -> tuple[Indices, Matrix]:
        """Return each row's interval on every axis, and its offset on the numeric axes."""
        offsets = np.empty((count := len(self.numeric_features), row_count))
        indices = np.empty((count + len(self.other_axes), row_count), np.intp)
        for axes in iterate_blocks(count, 6 * row_count, 1):
            x = np.array([values[feature] for feature in self.numeric_features[axes]])
            self.index.locate(x, axes, indices[:count][axes], offsets[axes])
        for axis, (feature, basis) in enumerate(self.other_axes, count):
            cells = basis.evaluate(values[feature])
            indices[axis] = np.where(cells.weights, cells.indices, cells.size)
        return indices, offsets

"""The inputs of the design matrix: linear ones, cosine curves, and products of two features.

The linear inputs are standard scores and category indicators. If there are too many, they are
reduced by randomised principal component analysis. Curves and products have far fewer parameters
than a table of counts, so they can be estimated from fewer rows. An input's scale is the relative
prior standard deviation of its coefficients.
"""

from collections.abc import Iterator
from itertools import combinations
from math import isqrt

import numpy as np
from scipy import sparse
from scipy.linalg import qr
from sklearn.utils import gen_batches

from nbcode._kernels import divide_or_zero
from nbcode._preprocessing.parsers import EncodedCategories
from nbcode._typing import Matrix, Vector
from nbcode.weighted.encoders import Encoder, NumericEncoder, Targets

type Pair = tuple[int, int]

MAX_BLOCK_SIZE = 8_000_000  # elements of a dense array
# The inputs are stored sparse if they exceed both of these, in all and per feature.
SPARSE_INPUT_COUNT, SPARSE_RATIO = 1_000, 10
MAX_SPARSE_AXES = 150  # later principal axes of so many indicators are mostly sampling noise

MAX_CURVES = 20
MAX_NONLINEAR_COEFFICIENTS = 150  # of the curves, and of the products, over all classes
HALF_PERIODS = np.array([[2], [3], [4]])  # over a feature's range; 1 would be nearly linear
# A curve's or product's scale is proportional to this power of its features' importance.
CURVE_EXPONENT, PRODUCT_EXPONENT = 0.5, 0.4


class LinearInputs:
    """The matrix of every feature's inputs, then the class indicators, by input and row.

    It is sparse, or else built in blocks of rows. Centring would fill in its zeros, so each matrix
    product is corrected for the means instead.

    Attributes
    ----------
    correlations : ndarray of shape (n_features + n_classes, n_features + n_classes)
        The square root of the RV coefficient, which for single inputs is the absolute correlation.
    """

    def __init__(self, encoders: list[Encoder], targets: Targets) -> None:
        self._encoders, self._targets = encoders, targets
        self._offsets = np.concatenate([encoder.input_offsets for encoder in encoders])
        self._sizes = [len(encoder.input_offsets) for encoder in encoders]
        (class_count, row_count), input_count = targets.indicators.shape, len(self._offsets)
        size = self._size = input_count + class_count
        self._is_sparse = input_count > max(SPARSE_INPUT_COUNT, SPARSE_RATIO * len(encoders))
        is_cached = self._is_sparse or size * row_count <= MAX_BLOCK_SIZE
        self._matrix = self._build_block(slice(None)) if is_cached else None
        self._totals = np.sum([x @ targets.weights[rows] for rows, x in self._iterate_blocks()], 0)
        self._means = self._totals / targets.weights.sum()

        starts = np.cumsum([0, *self._sizes, *[1] * (class_count - 1)])
        squares = np.empty((size, len(starts)))
        for inputs in gen_batches(size, isqrt(MAX_BLOCK_SIZE) // (10 if self._is_sparse else 1)):
            scatter = -np.outer(self._totals[inputs], self._means)
            for rows, block in self._iterate_blocks():
                scatter += (block[inputs] * targets.weights[rows]) @ block.T
            squares[inputs] = np.add.reduceat(scatter**2, starts, axis=1)
        self._scatter = scatter if len(scatter) == size else None
        self._squared_norms = squares.sum(axis=1)
        squares = np.add.reduceat(squares, starts)
        norms = np.sqrt(squares.diagonal()) + 1e-100
        self.correlations = np.sqrt(squares / np.outer(norms, norms))
        np.fill_diagonal(self.correlations, 1)

    def find_axes(self, feature_scales: Vector, max_count: int) -> Matrix:
        """Return at most `max_count` principal axes of the scaled inputs, by axis and input.

        A feature whose scale is 0 is excluded.
        """
        scales = np.repeat(feature_scales, self._sizes)
        used = np.flatnonzero(scales)
        if self._is_sparse and len(used) > SPARSE_INPUT_COUNT:
            continuous_count = sum(not encoder.is_discrete for encoder in self._encoders)
            max_count = min(max_count, MAX_SPARSE_AXES + continuous_count)
        if len(used) <= max_count:
            return (used[:, None] == np.arange(len(scales))) * scales
        axes = np.zeros((self._size, min(max_count, len(self._targets.weights))))
        # The random start is assigned in order of norm, so that the features' order has no effect.
        order = used[np.argsort(self._squared_norms[used].astype(np.float32))]
        axes[order] = np.random.default_rng(0).normal(size=axes[used].shape) * scales[order, None]
        for _ in range(3):  # subspace iteration
            product = self._multiply_scatter(axes)[used] * scales[used, None]
            axes[used] = qr(product, mode="economic")[0] * scales[used, None]
        return axes[: len(scales)].T

    def project(self, axes: Matrix) -> Matrix:
        """Return a design matrix: a constant, then the centred inputs' projections on `axes`."""
        design = np.ones((1 + len(axes), len(self._targets.weights)))
        for rows, block in self._iterate_blocks():
            design[1:, rows] = axes @ block[: len(self._offsets)]
        design[1:] -= axes @ self._offsets[:, None]
        return design

    def _multiply_scatter(self, matrix: Matrix) -> Matrix:
        """Return the scatter matrix times `matrix`, without forming the former if it is large."""
        if self._scatter is not None:
            return self._scatter @ matrix
        product = -np.outer(self._means, self._totals @ matrix)
        for rows, block in self._iterate_blocks():
            product += block @ (block.T @ matrix * self._targets.weights[rows, None])
        return product

    def _iterate_blocks(self) -> Iterator[tuple[slice, Matrix]]:
        """Yield slices that cover the rows, each with its block of the matrix."""
        if self._matrix is not None:
            return iter([(slice(None), self._matrix)])
        batches = gen_batches(len(self._targets.weights), MAX_BLOCK_SIZE // self._size)
        return ((rows, self._build_block(rows)) for rows in batches)

    def _build_block(self, rows: slice) -> Matrix:
        """Return the matrix for `rows`, as a CSR array if it is sparse."""
        convert, parts = sparse.csr_array if self._is_sparse else np.asarray, []
        for encoder in self._encoders:
            x = encoder.values
            x = x._replace(codes=x.codes[rows]) if isinstance(x, EncodedCategories) else x[rows]
            parts.append(convert(encoder.compute_inputs(x)))
        parts.append(convert(self._targets.indicators[:, rows]))
        return sparse.vstack(parts) if self._is_sparse else np.vstack(parts)


def make_curves(
    encoders: list[Encoder], importances: dict[int, float], logit_count: int
) -> dict[int, Matrix]:
    """Return scaled cosines, by input and cell, for the most important numeric features.

    `importances` holds the candidates by feature index, in descending order. Each input has
    `logit_count` coefficients.
    """
    candidates = [
        (index, encoder)
        for index in importances
        if isinstance(encoder := encoders[index], NumericEncoder) and len(encoder.basis.knots) > 2
    ][: min(MAX_CURVES, MAX_NONLINEAR_COEFFICIENTS // len(HALF_PERIODS) // logit_count)]
    scales = _normalize_scales([importances[index] ** CURVE_EXPONENT for index, _ in candidates])
    return {
        index: scale * _compute_cosines(encoder.standard_scores, encoder.support)
        for (index, encoder), scale in zip(candidates, scales, strict=True)
    }


def select_products(
    importances: dict[int, float], counted: list[Pair], max_pairs: int, max_count: int
) -> dict[Pair, float]:
    """Return the scales of at most `max_count` pairs with the largest product of `importances`.

    Together with the `counted` pairs, there are at most `max_pairs` distinct pairs.
    """
    pairs = combinations(sorted(list(importances)[: max_pairs + 1]), 2)
    joint = {(first, second): importances[first] * importances[second] for first, second in pairs}
    ranked = sorted(joint, key=lambda pair: -joint[pair])[: min(max_pairs, max_count)]
    excess = [pair for pair in ranked if pair not in counted][max_pairs - len(counted) :]
    scales = {pair: joint[pair] ** PRODUCT_EXPONENT for pair in ranked if pair not in excess}
    return dict(zip(scales, _normalize_scales(list(scales.values())), strict=True))


def _normalize_scales(scales: list[float]) -> Vector:
    """Return `scales` divided by their root mean square."""
    return divide_or_zero(np.array(scales) * len(scales) ** 0.5, np.linalg.norm(scales))


def _compute_cosines(scores: Vector, support: Vector) -> Matrix:
    """Return cosines of the knots' standard `scores`, each less its least-squares line."""
    phases = np.pi * divide_or_zero(scores - scores[0], np.ptp(scores))
    cosines = (np.cos(HALF_PERIODS * phases) / HALF_PERIODS**1.5)[: len(scores) - 2]
    lines = np.column_stack([np.ones_like(scores), scores])
    root_weights = np.sqrt(support[: len(scores), None])
    cosines -= (lines @ np.linalg.lstsq(root_weights * lines, root_weights * cosines.T)[0]).T
    return np.pad(cosines, ((0, 0), (0, len(support) - len(scores))))  # 0 for a missing value

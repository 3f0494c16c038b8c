"""The records of version 1 of the model file, each of which migrates to the current one.

Version 1 stored each estimator's own tables, which are converted to terms. Its `NaiveBayes` has
four moments of each numeric feature and no histogram, so the evidence that version 1 derived from
those is computed here, and stored as imported evidence.
"""

from collections.abc import Hashable
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import asdict
from scipy.special import softmax
from sklearn.base import BaseEstimator

from nbcode._additive import AdditiveModel, Basis, CategoricalBasis, LinearBasis, Term
from nbcode._kernels import MEAN_TOLERANCE, divide_or_zero
from nbcode._logistic import ScaledInput, make_centered_model, make_linear_term, make_one_hot_term
from nbcode._preprocessing.binning import Histograms
from nbcode._preprocessing.parsers import EncodedCategories, parse_categories
from nbcode._preprocessing.schema import compute_unit_weight
from nbcode._typing import Array, Mask, Matrix, Vector
from nbcode.naive_bayes import compute_category_evidence, compute_gaussian_evidence
from nbcode.storage import records
from nbcode.storage.records import (
    ColumnRecord,
    HistogramRecord,
    ImportedRecord,
    ModelRecord,
    NonNegative,
    Positive,
    TallyColumn,
    check_array,
)
from nbcode.structure import DiscreteFeature, FeatureEvidence, make_additive_model

TOLERANCE = 1e-9
GAUSSIAN_SCORES = np.linspace(-3, 3, 13)  # the standard scores at which Gaussians are sampled

Count = Annotated[int, Meta(ge=1)]


class _Version1(ModelRecord):
    """Base class. A subclass implements `migrate`."""

    def migrate(self) -> ModelRecord:
        """Return the current version's record."""
        raise NotImplementedError

    def restore_model(self) -> BaseEstimator:
        """Return the estimator, through the current version's record."""
        return self.migrate().restore_model()

    def convert[R: ModelRecord](self, record_type: type[R], **fields: object) -> R:
        """Return a `record_type` with this record's common fields, and `fields`."""
        common: dict[str, Any] = {
            name: getattr(self, name) for name in ModelRecord.__struct_fields__
        }
        common.update(fields)
        return record_type(**common)


class _WeightedTable(Struct, kw_only=True):
    weight: float
    support: Vector
    evidence: Matrix  # (n_cells, n_classes), like all tables of version 1


class _WeightedPair(_WeightedTable, kw_only=True):
    columns: tuple[Hashable, Hashable]
    simple: bool = False


class _WeightedTerm(_WeightedTable, kw_only=True):
    cells: list[Hashable] = []
    cells_in_pair: Count = 1
    knots: Vector | None = None
    knots_in_pair: Vector | None = None
    has_missing: bool = False
    jumps: Vector | None = None
    stretches: Matrix | None = None

    def make_basis(self, pair: _WeightedPair | None = None) -> Basis:
        """Return the basis of the feature's own term, or the coarser one that it has in `pair`."""
        if (knots := self.knots_in_pair if pair else self.knots) is None:
            if pair is None or self.cells_in_pair >= len(self.cells):
                return CategoricalBasis(self.cells)
            count = self.cells_in_pair - 1
            return CategoricalBasis(self.cells[:count], [self.cells[count:]])
        if pair and pair.simple:
            return LinearBasis(np.unique(knots[[0, len(knots) // 2, -1]]), self.has_missing)
        if self.jumps is None or not self.jumps.size:
            return LinearBasis(knots, self.has_missing)
        return LinearBasis(knots, self.has_missing, False, self.jumps, np.array(self.stretches).T)


class _WeightedColumn(ColumnRecord, kw_only=True):
    term: _WeightedTerm | None


class _Weighted(_Version1, tag="weighted", kw_only=True):
    columns: list[_WeightedColumn]  # type: ignore[assignment]
    intercept: Vector
    pairs: list[_WeightedPair]

    def migrate(self) -> ModelRecord:
        singles = {index: column.term for index, column in enumerate(self.columns) if column.term}
        terms = [Term([i], [t.make_basis()], t.evidence.T, t.support) for i, t in singles.items()]
        for pair in self.pairs:
            if not set(indices := self.find_columns(pair.columns)) <= singles.keys():
                raise ValueError("`pairs` names a column that has no term")
            bases = [singles[index].make_basis(pair) for index in indices]
            terms.append(Term(indices, bases, pair.evidence.T, pair.support))
        weights = np.array([table.weight for table in [*singles.values(), *self.pairs]])
        model = _make_model(self.intercept, terms)
        return self.convert(records.WeightedRecord, additive_model_=model, _term_weights=weights)


def _make_model(intercept: Vector, terms: list[Term]) -> AdditiveModel:
    """Return an additive model whose number of rows is that of its terms."""
    return AdditiveModel(intercept, terms, max((float(t.support.sum()) for t in terms), default=0))


class _BinnedColumn(ColumnRecord, kw_only=True):
    bin_tops: Vector | None
    cases: list[Hashable]
    cells: Count
    log_given_class: Matrix
    log_overall: Vector
    among_rare: Matrix | None
    support: Array | None = None
    parents: list[Hashable] = []
    given_parent: Array | None = None
    log_with_class: Matrix | None = None
    log_of_others: Array | None = None

    def make_feature(self) -> DiscreteFeature:
        """Return the feature's bins or categories."""
        rare_evidence = None if self.among_rare is None else self.among_rare.T
        edges = None if self.kind == "empty" else self.bin_tops
        return DiscreteFeature(edges, self.cases, self.cells, rare_evidence)


class _Binned(_Version1, tag="binned", kw_only=True):
    columns: Annotated[list[_BinnedColumn], Meta(min_length=1)]  # type: ignore[assignment]

    def migrate(self) -> ModelRecord:
        features, evidence = [column.make_feature() for column in self.columns], []
        for column in self.columns:
            marginal = column.log_given_class.T - column.log_overall
            tables = FeatureEvidence(marginal, np.array(column.support, dtype=float))
            for parent in self.find_columns(column.parents):
                correction = np.moveaxis(np.array(column.given_parent), -1, 0)
                tables = tables._replace(parent=parent, correction=correction)
            evidence.append(tables)
        record_type = records.TanRecord if isinstance(self, _Tan) else records.BinnedRecord
        return self.convert(record_type, additive_model_=make_additive_model(features, evidence))


class _Tan(_Binned, tag="tan"):
    pass


class _Aode(_Binned, tag="aode", kw_only=True):
    log_shares: Vector

    def migrate(self) -> ModelRecord:
        joint = np.concatenate([np.array(column.log_with_class) for column in self.columns])
        conditionals = np.concatenate([np.array(column.log_of_others) for column in self.columns])
        return self.convert(
            records.AodeRecord,
            _features=[column.make_feature() for column in self.columns],
            _log_marginals=(joint - self.log_shares).T,
            _log_conditionals=np.moveaxis(conditionals, -1, 0),
        )


class _Voter(Struct):
    answers: list[Hashable]
    span: Vector | None
    support: Vector  # of a missing answer, an unseen answer, and then each of `answers`
    score_sums: Vector
    evidence: Matrix

    def make_term(self, index: int, column: _JuryColumn) -> Term:
        """Return the term of the column at `index`, which this voter's table applies to."""
        if self.span is None:
            is_numeric = column.kind not in ("levels", "empty")
            basis = CategoricalBasis([None, *self.answers], [], True, is_numeric)
            order = [0, *range(2, len(self.support)), 1]
            return Term([index], [basis], self.evidence[order].T, self.support[order])
        # A score's line gets knots at its ends and its mean, with support that keeps its variance.
        mean, mean_square = divide_or_zero(self.score_sums, self.support[-1])
        low, high = divide_or_zero(mean_square - mean**2, np.array([mean, 1 - mean]))
        line = self.evidence[-1] + np.outer([0, mean, 1], column.evidence_per_span)
        support = np.append(
            self.support[-1] * np.array([low, 1 - low - high, high]), self.support[0]
        )
        knots = np.interp([0, mean, 1], [0, 1], self.span)
        scores = np.vstack([line, self.evidence[0]]).T
        return Term([index], [LinearBasis(knots, has_missing=True)], scores, support.clip(0))


class _JuryColumn(ColumnRecord, kw_only=True):
    witness: Annotated[int, Meta(ge=0)]
    evidence_per_span: Vector


class _Jury(_Version1, tag="jury", kw_only=True):
    columns: list[_JuryColumn]  # type: ignore[assignment]
    intercept: Vector
    witnesses: list[_Voter]

    def migrate(self) -> ModelRecord:
        terms = [self.witnesses[c.witness].make_term(i, c) for i, c in enumerate(self.columns)]
        model, bounds = (
            _make_model(self.intercept, terms),
            np.outer([0, 1], np.ones(self.intercept.size)),
        )
        return self.convert(records.JuryRecord, additive_model_=model, _bounds=bounds)


class _ScaledInput(Struct):
    mean: float
    scale: Positive
    slope: Vector


class _LogisticColumn(ColumnRecord, kw_only=True):
    value: _ScaledInput | None = None
    missing: _ScaledInput | None = None
    cells: list[str | None] = []
    pooled: list[str | None] = []
    evidence: Matrix | None = None


class _Logistic(_Version1, tag="logistic", kw_only=True):
    columns: list[_LogisticColumn]  # type: ignore[assignment]
    inverse_penalty: Positive
    intercept: Vector

    def migrate(self) -> ModelRecord:
        # Version 1 has no counts of rows, so classes and categories are taken as equally frequent.
        terms, shares = [], np.full(len(self.classes), 1 / len(self.classes))
        for index, column in enumerate(self.columns):
            if column.kind == "levels":
                tables = column.cells, column.pooled, np.array(column.evidence).T
                terms.append(make_one_hot_term(index, column.levels, *tables))
            elif column.value is None:
                raise ValueError(f"`columns[{index}].value` is missing")
            elif column.kind != "empty":
                indicator = ScaledInput(**asdict(column.missing)) if column.missing else None
                terms.append(
                    make_linear_term(index, ScaledInput(**asdict(column.value)), indicator, 1)
                )
        model, alpha = make_centered_model(self.intercept, terms, shares), 1 / self.inverse_penalty
        return self.convert(
            records.LogisticRecord, shares=shares, additive_model_=model, alpha=alpha
        )


class _Pruned(records.PrunedRecord, kw_only=True):
    model: _NaiveBayes  # type: ignore[assignment]


class _Recalibrated(records.RecalibratedRecord, kw_only=True):
    model: _WrappableRecord  # type: ignore[assignment]


class FourMoments(NamedTuple):
    """The version-1 statistics of one feature. Each is an array by class."""

    rows: Vector
    mean: Vector
    sum_of_squares: Vector
    skewness: Vector
    kurtosis: Vector

    @property
    def variance(self) -> Vector:
        """The variance of each class."""
        return divide_or_zero(self.sum_of_squares, self.rows)

    def merge_classes(self) -> FourMoments:
        """Return the moments of all classes together, as arrays of length 1."""
        shares = divide_or_zero(self.rows, rows := self.rows.sum(keepdims=True))
        mean = shares @ self.mean
        mean += shares @ (self.mean - mean)
        squares = (self.sum_of_squares + self.rows * (self.mean - mean) ** 2).sum(keepdims=True)
        deviation = np.sqrt(divide_or_zero(squares, rows))
        offset = divide_or_zero((self.mean - mean) * (self.rows > 0), deviation)
        scale = divide_or_zero(np.sqrt(self.variance), deviation)
        third = self.skewness * scale**3
        skewness = shares @ (third + 3 * offset * scale**2 + offset**3)
        fourth = self.kurtosis * scale**4 + 4 * offset * third + 6 * (offset * scale) ** 2
        return FourMoments(
            rows, mean[None], squares, skewness[None], (shares @ (fourth + offset**4))[None]
        )

    def is_gaussian(self, unit: float) -> bool:
        """Return whether version 1 used Gaussians. One row has the weight `unit`."""
        rows, excess = self.rows / unit, self.kurtosis - 3
        is_skewed = self.skewness**2 * np.minimum(rows / 150, 1) > 1
        is_heavy_tailed = (excess > 3) & (excess**2 * rows > 600)
        is_constant = (self.sum_of_squares == 0) & (rows > 4.999)
        return not (is_skewed | is_heavy_tailed | is_constant).any()

    def has_two_values(self) -> bool:
        """Return whether Pearson's inequality is an equality, as it is only for two values."""
        overall, within = self.merge_classes(), self.sum_of_squares.sum()
        error = TOLERANCE + MEAN_TOLERANCE * np.sqrt(
            divide_or_zero(overall.mean**2, overall.variance)
        )
        is_separated = 0 < within < TOLERANCE * overall.sum_of_squares[0]
        return bool(overall.kurtosis * (1 - error) < overall.skewness**2 + 1) and not is_separated

    def is_binary(self) -> Mask:
        """Return whether each class has no value but 0 and 1."""
        variance, bernoulli_variance = self.variance, self.mean * (1 - self.mean)
        scale = np.abs(bernoulli_variance) + variance + 1e-6 * (variance == 0)
        has_variance = np.abs(variance - bernoulli_variance) <= TOLERANCE * scale
        has_skewness = np.abs(self.skewness * np.sqrt(variance) - (1 - 2 * self.mean)) < 1e-6
        has_kurtosis = self.kurtosis * (1 - TOLERANCE) < self.skewness**2 + 1
        return has_variance & ((variance == 0) | (has_skewness & has_kurtosis))

    def compute_knots(self) -> tuple[Vector, Matrix]:
        """Return two or three values with the same four moments, and each class's rows at each."""
        overall, has_two_values = self.merge_classes(), self.has_two_values()
        deviation, middle = np.sqrt(overall.variance), overall.skewness / 4
        slack = np.maximum(overall.kurtosis - overall.skewness**2 - 1, 0) * (not has_two_values)
        slack /= 1 + 3 * middle**2
        centre = (overall.skewness + middle * slack) / 2
        radius = np.sqrt(centre**2 + 1 + slack)
        scores = np.concatenate([centre - radius, middle, centre + radius])
        mean = ((self.mean - overall.mean) / deviation)[:, None]
        first, second = np.roll(scores, 1), np.roll(scores, 2)
        shares = (self.variance / overall.variance)[:, None] + (mean - first) * (mean - second)
        shares /= (scores - first) * (scores - second)
        kept = [0, 2] if has_two_values else [0, 1, 2]
        shares, knots = (shares * (shares > TOLERANCE))[:, kept], overall.mean + deviation * scores
        digits = 13 - int(np.log10(np.ptp(knots)))  # so that a flag's knots are exactly 0 and 1
        knots = np.array([round(knot, digits) + 0.0 for knot in knots[kept].tolist()])
        return knots, shares * divide_or_zero(self.rows, shares.sum(axis=1))[:, None]


class _WeightStatistics(records.WeightStatistics):
    rows: NonNegative
    rows_under_ten: NonNegative

    def migrate(self) -> records.WeightStatistics:
        """Mark as relative the integer weights that version 1 did not read as frequencies.

        Those were weights that were all equal, or at least 10 on each of at least 100 rows.
        """
        is_uniform = self.rows * self.sum_of_squares <= (1 + 1e-12) * self.sum * self.sum
        is_large = self.rows_under_ten == 0 and self.rows >= 100
        is_relative = (is_uniform and self.sum != self.rows) or is_large
        fractional_count = self.rows_fractional or is_relative * self.rows
        return records.WeightStatistics(self.sum, self.sum_of_squares, fractional_count)


class _TallyColumn(TallyColumn, kw_only=True):
    skewness: Vector | None = None
    kurtosis: Vector | None = None

    def compute_moments(self, class_count: int) -> FourMoments:
        """Return the stored moments, or those of the numbers that the categories spell."""
        if self.counts is None:
            arrays = ((name, getattr(self, name)) for name in FourMoments._fields)
            return FourMoments(
                *(check_array(name, x, [class_count], -np.inf) for name, x in arrays)
            )
        values, unit = parse_categories(EncodedCategories(np.arange(len(self.levels)), self.levels))
        counts, zeros = self.counts.T * ~np.isnan(values), np.zeros(len(values))
        self.kind, self.example = unit or ("numbers", None)
        parts = (FourMoments(rows, np.nan_to_num(values), zeros, zeros, zeros) for rows in counts)
        return FourMoments(*np.hstack([part.merge_classes() for part in parts]))

    def convert_to_numeric(self, class_count: int) -> FourMoments:
        """Set the fields of a numeric column whose histogram is empty, and return its moments."""
        moments = self.compute_moments(class_count)
        self.rows, self.mean, self.sum_of_squares, self.skewness, self.kurtosis = moments
        self.rows_non_binary, self.counts = moments.rows * ~moments.is_binary(), None
        return moments


class _NaiveBayes(_Version1, tag="naive_bayes", kw_only=True):
    columns: list[_TallyColumn]  # type: ignore[assignment]
    rows: Vector
    weights: _WeightStatistics

    @np.errstate(invalid="ignore", over="ignore", divide="ignore")
    def migrate(self) -> ModelRecord:
        class_count, is_textbook = len(self.classes), self.settings.get("textbook") is True
        for column in self.columns:
            if column.kind != "levels":
                column.convert_to_numeric(class_count)
        record = self.convert(
            records.NaiveBayesRecord,
            shares=self.rows,
            weights=self.weights.migrate(),
            has_histograms=not is_textbook,
        )
        model = record.restore_model()  # which validates it, and finds the numeric features
        if is_textbook:
            return record
        unit, settings = (
            compute_unit_weight(model.tally_.weight_statistics),
            model._numeric_evidence.settings,
        )
        gaussians, varies = model._numeric_evidence.estimate_gaussians()
        points = gaussians.overall_mean + np.outer(
            GAUSSIAN_SCORES, np.sqrt(gaussians.overall_variance)
        )
        gaussian_evidence = compute_gaussian_evidence(gaussians, points)
        for rank, index in enumerate(sorted(model._schema.numeric)):
            moments = (column := self.columns[index]).convert_to_numeric(class_count)
            if not varies[rank]:
                column.histogram = _count_values(
                    moments.merge_classes().mean, moments.rows[:, None]
                )
            elif settings.may_be_flag[rank] and moments.has_two_values():
                column.histogram = _count_values(*moments.compute_knots())
            elif moments.is_gaussian(float(unit)):
                support = softmax(-(GAUSSIAN_SCORES**2) / 2) * moments.rows.sum() / unit
                column.imported = ImportedRecord(
                    points[:, rank], gaussian_evidence[..., rank], support, True
                )
            else:
                knots, counts = moments.compute_knots()
                evidence = compute_category_evidence(
                    counts, moments.rows[:, None], len(knots), model.alpha * unit
                )
                column.imported = ImportedRecord(knots, evidence, counts.sum(axis=0) / unit, False)
        return record


def _count_values(values: Vector, counts: Matrix) -> HistogramRecord | None:
    """Return the histogram of a feature that has only these `values`, with `counts` by class."""
    return HistogramRecord.from_histogram(Histograms.count_values(values[None], counts[:, None]))


_WrappableRecord = (
    _NaiveBayes | _Weighted | _Binned | _Tan | _Aode | _Jury | _Logistic | _Pruned | _Recalibrated
)
Version1Record = _WrappableRecord | records.BaseRateRecord

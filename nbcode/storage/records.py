"""The stored form of each estimator. msgspec checks the fields' types, and this module the rest."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

import numpy as np
import pandas as pd
from msgspec import Meta, Struct, field
from msgspec.structs import astuple
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError

from nbcode._additive import AdditiveModel, Basis, CategoricalBasis, LinearBasis
from nbcode._base import MAX_MAGNITUDE
from nbcode._logistic import MAX_CATEGORIES_PARAMETER, LogisticPipeline, tuned_logistic
from nbcode._preprocessing.binning import MAX_CELLS, Histograms, KnotTable, concatenate_features
from nbcode._preprocessing.parsers import Unit
from nbcode._preprocessing.schema import FeatureSchema, get_indices, resolve_feature_indices
from nbcode._typing import Array, Classes, Matrix, Vector
from nbcode.jury import Jury
from nbcode.naive_bayes import NaiveBayes
from nbcode.repairs import Pruned, Recalibrated
from nbcode.repairs.recalibrated import iterate_prior_parameters
from nbcode.scorecard import ScorecardClassifier
from nbcode.storage.values import decode_value
from nbcode.structure import AODE, TAN, BinnedNaiveBayes, DiscreteFeature
from nbcode.tally import CategoryCounts, ImportedEvidence, Moments, Tally
from nbcode.weighted import WeightedNaiveBayes

CLASS_TYPES = (
    r"^(text|bytes|object|bool|u?int(8|16|32|64)|float(16|32|64)|(datetime|timedelta)64\[\w\w?\])$"
)
MOMENT_FIELDS = "rows", "mean", "sum_of_squares", "rows_non_binary"

NonNegative = Annotated[float, Meta(ge=0, le=np.finfo(float).max.item())]
Positive = Annotated[float, Meta(gt=0, le=np.finfo(float).max.item())]
Factor = Annotated[float, Meta(gt=0, le=MAX_MAGNITUDE)]


def check_array(name: str, array: Array | None, shape: Sequence[int], minimum: float = 0) -> Array:
    """Return `array`, or raise `ValueError` unless it has `shape` and no value below `minimum`."""
    if array is None or array.shape != tuple(shape) or not (array >= minimum).all():
        bound = f" of at least {minimum}" * (minimum > -np.inf)
        raise ValueError(f"`{name}` should be an array of shape {tuple(shape)}, of numbers{bound}")
    return array


def _check_scores(name: str, scores: Array | None, *shape: int) -> None:
    """Check the shape of `scores`, and that their sums cannot overflow."""
    if not (np.abs(check_array(name, scores, shape, -np.inf)) <= MAX_MAGNITUDE).all():
        raise ValueError(f"`{name}` holds a number beyond {MAX_MAGNITUDE}")


def _check_sorted(name: str, values: Vector, min_size: int = 0) -> None:
    """Check that `values` is an ascending vector."""
    if values.ndim != 1 or values.size < min_size or (values[1:] < values[:-1]).any():
        raise ValueError(f"`{name}` should be {min_size} or more numbers in ascending order")


def _check_distinct(name: str, values: Sequence[Hashable]) -> None:
    """Check that no value is repeated."""
    if len(set(values)) < len(values):
        raise ValueError(f"`{name}` holds a value twice")


def _check_basis(name: str, basis: Basis, is_numeric: bool) -> None:
    """Check that `basis` can evaluate a feature of this type."""
    if isinstance(basis, CategoricalBasis):
        _check_distinct(f"{name}.categories", basis.list_categories())
        if not basis.is_open_ended:
            return
        _check_sorted(f"{name}.categories", np.array(basis.categories[-1:], float), 1)
    elif isinstance(basis, LinearBasis):
        _check_sorted(f"{name}.knots", basis.knots, 1)
        if basis.is_unbounded and np.diff(basis.knots).astype(bool).tolist() != [True]:
            raise ValueError(f"`{name}.knots` should be two different numbers")
        if basis.jumps is not None:
            _check_sorted(f"{name}.jumps", np.append(basis.jumps, basis.knots[-1]))
            shape = 2, basis.jumps.size + 1
            check_array(f"{name}.segment_bounds", basis.segment_bounds, shape, -np.inf)
    else:
        _check_sorted(f"{name}.edges", basis.edges)
    if not is_numeric:
        raise ValueError(f"`{name}` needs a numeric column")


class ColumnRecord(Struct, kw_only=True):
    """One feature of a `FeatureSchema`."""

    name: Hashable
    kind: Literal["numbers", "levels", "empty", "times", "durations", "large numbers"]
    example: Hashable = None
    levels: list[Hashable] = []

    @classmethod
    def from_schema(cls, schema: FeatureSchema) -> list[Self]:
        """Return the record of each feature."""
        columns = [cls(name=name, kind="empty") for name in schema.columns.tolist()]
        for index, unit in schema.numeric.items():
            columns[index].kind, columns[index].example = unit or ("numbers", None)
        for index, categories in schema.categories.items():
            columns[index].kind, columns[index].levels = "levels", categories
        return columns


class ModelRecord(Struct, tag_field="kind", kw_only=True):
    """What is stored of every estimator.

    A subclass names its `estimator_type`. Each field that it adds is an attribute of the fitted
    estimator, unless it overrides `get_fitted_fields` and `set_fitted_attributes`.
    """

    estimator_type: ClassVar[type[BaseEstimator]]

    settings: dict[str, object] = {}
    classes: Annotated[list[Hashable], Meta(min_length=1)]
    class_type: Annotated[str, Meta(pattern=CLASS_TYPES)]
    shares: Vector | None = None
    named: bool = False
    name_headings: Annotated[list[Hashable], Meta(min_length=1)] = field(
        default_factory=lambda: [None]
    )
    columns: list[ColumnRecord] = []

    @classmethod
    def from_model(cls, model: BaseEstimator) -> Self:
        """Return the record of a fitted `model`."""
        dtype, settings = model.classes_.dtype, model.get_params(deep=False)
        for name in {"categorical", "numeric", "classes"} & settings.keys():
            if isinstance(settings[name], Iterable) and not isinstance(settings[name], str):
                settings[name] = list(settings[name])
        fields = {
            "settings": settings,
            "classes": list(model.classes_),
            "class_type": {"U": "text", "T": "text", "S": "bytes"}.get(dtype.kind, dtype.name),
        }
        if schema := get_schema(model):
            fields |= {"shares": model._class_shares, "columns": ColumnRecord.from_schema(schema)}
            fields |= {"named": schema.has_names, "name_headings": list(schema.columns.names)}
        return cls(**fields | cls.get_fitted_fields(model))

    @classmethod
    def list_own_fields(cls) -> list[str]:
        """Return the names of the fields that the subclass adds."""
        return [name for name in cls.__struct_fields__ if name not in ModelRecord.__struct_fields__]

    @classmethod
    def get_fitted_fields(cls, model: BaseEstimator) -> dict[str, Any]:
        """Return the fields that the subclass adds or replaces."""
        return {name: getattr(model, name) for name in cls.list_own_fields()}

    def restore_model(self) -> BaseEstimator:
        """Return the fitted estimator, or raise `ValueError` if the fields are inconsistent."""
        model = self.make_estimator({name: decode_value(x) for name, x in self.settings.items()})
        model._check_parameters()
        shares = check_array("shares", self.shares, [len(self.classes)])
        model._set_fitted_attributes(self.make_schema(), self.make_classes(), shares)
        model._compute_log_prior(model.classes_, shares)  # which validates `priors`
        for selection in model.categorical, model.numeric:
            resolve_feature_indices(selection, model._schema.columns)
        self.set_fitted_attributes(model, int(np.count_nonzero(shares)))
        return model

    def make_estimator(self, settings: dict[str, Any]) -> BaseEstimator:
        """Return the unfitted estimator."""
        model = self.estimator_type()
        return model.set_params(
            **{name: settings[name] for name in model.get_params() & settings.keys()}
        )

    def set_fitted_attributes(self, model: BaseEstimator, class_count: int) -> None:
        """Validate and set what the subclass adds. `class_count` classes have training weight."""
        vars(model).update((name, getattr(self, name)) for name in self.list_own_fields())

    def make_classes(self) -> Classes:
        """Return `classes_`."""
        classes = np.array(
            self.classes, dtype=str if self.class_type == "text" else self.class_type
        )
        if classes.ndim > 1 or None in self.classes or list(np.unique(classes)) != self.classes:
            raise ValueError(f"`classes` should be distinct, sorted, and of type {self.class_type}")
        return classes

    def make_schema(self) -> FeatureSchema:
        """Return the features' names, types and categories."""
        names, headings = [column.name for column in self.columns], self.name_headings
        if not names or len(set(names)) < len(names):
            raise ValueError("`columns` should be one or more, with distinct names")
        index = pd.Index(names, name=headings[0], tupleize_cols=False)
        if len(headings) > 1:
            index = pd.MultiIndex.from_tuples(names, names=headings)
        schema = FeatureSchema(index, self.named, {}, {})
        for feature_index, column in enumerate(self.columns):
            if column.kind == "levels":
                # With None prepended, a missing value among the levels is a repeat.
                _check_distinct(f"columns[{feature_index}].levels", [None, *column.levels])
                schema.categories[feature_index] = column.levels
            elif column.kind == "numbers":
                schema.numeric[feature_index] = None
            elif column.kind != "empty":
                if not isinstance(column.example, int | float) or not abs(column.example) < np.inf:
                    raise ValueError(f"`columns[{feature_index}].example` should be a number")
                schema.numeric[feature_index] = Unit(column.kind, column.example)
        return schema

    def find_columns(self, names: Sequence[Hashable]) -> list[int]:
        """Return the index of each of `names` in `columns`."""
        indices = get_indices(map(repr, names), (repr(column.name) for column in self.columns))
        if (indices < 0).any():
            raise ValueError(f"`columns` has none named {names[int(indices.argmin())]!r}")
        return indices.tolist()


class AdditiveRecord(ModelRecord, kw_only=True):
    """Base class for the estimators that are stored as an `AdditiveModel`."""

    additive_model_: AdditiveModel = field(name="additive_model")

    def set_fitted_attributes(self, model: BaseEstimator, class_count: int) -> None:
        """Check and set the additive model."""
        self.check_terms(self.additive_model_, model, class_count)
        super().set_fitted_attributes(model, class_count)

    def check_terms(self, additive: AdditiveModel, model: BaseEstimator, class_count: int) -> None:
        """Check each term of `additive` against the features and the classes of `model`."""
        _check_scores("intercept", additive.intercept, class_count)
        for index, term in enumerate(additive.terms):
            name, features = f"terms[{index}]", set(term.features) & set(range(len(self.columns)))
            if (
                not 1 + term.is_conditional
                <= len(features)
                == len(term.features)
                == len(term.bases)
                <= 2
            ):
                raise ValueError(f"`{name}.features` should be the indices of one or two columns")
            for feature_index, basis in zip(term.features, term.bases, strict=True):
                _check_basis(f"{name}.bases", basis, feature_index in model._schema.numeric)
            size = max(int(np.prod([basis.size for basis in term.bases])), 1)
            _check_scores(f"{name}.scores", term.scores, class_count, size)
            check_array(f"{name}.support", term.support, [size])


class BinnedRecord(AdditiveRecord, tag="binned"):
    """A `BinnedNaiveBayes`."""

    estimator_type = BinnedNaiveBayes


class TanRecord(AdditiveRecord, tag="tan"):
    """A `TAN`."""

    estimator_type = TAN


class WeightedRecord(AdditiveRecord, tag="weighted", kw_only=True):
    """A `WeightedNaiveBayes`."""

    estimator_type = WeightedNaiveBayes
    _term_weights: Vector = field(name="weights")

    def __post_init__(self) -> None:
        _check_scores("weights", self._term_weights, len(self.additive_model_.terms))


class ScorecardRecord(AdditiveRecord, tag="scorecard", kw_only=True):
    """A `ScorecardClassifier`."""

    estimator_type = ScorecardClassifier
    _weights: Vector = field(name="weights")
    _information_values: Vector = field(name="information_values")
    _unweighted_model: AdditiveModel = field(name="weight_of_evidence")

    def set_fitted_attributes(self, model: BaseEstimator, class_count: int) -> None:
        """Check that the terms are those of the selected features, and have a form in SQL."""
        self.check_terms(self._unweighted_model, model, class_count)
        check_array("weights", self._weights, [len(self.columns)])
        _check_scores("information_values", self._information_values, len(self.columns))
        terms, selected = self.additive_model_.terms, np.argwhere(self._weights).tolist()
        if [term.features for term in terms] != selected or any(
            isinstance(basis, LinearBasis) for term in terms for basis in term.bases
        ):
            raise ValueError(
                "`terms` should be one table of bins for each of the nonzero `weights`"
            )
        super().set_fitted_attributes(model, class_count)


class JuryRecord(AdditiveRecord, tag="jury", kw_only=True):
    """A `Jury`."""

    estimator_type = Jury
    _bounds: Matrix = field(name="prevalence_bounds")
    _confusions: Array | None = field(name="confusion_matrices", default=None)

    def __post_init__(self) -> None:
        size, terms = self.additive_model_.intercept.size, self.additive_model_.terms
        if [term.features for term in terms] != [[index] for index in range(len(self.columns))]:
            raise ValueError("`terms` should be one for each column, in order")
        check_array("prevalence_bounds", self._bounds, [2, size])
        if self._confusions is not None:
            check_array("confusion_matrices", self._confusions, [len(self.columns), size, size])


class LogisticRecord(AdditiveRecord, tag="logistic", kw_only=True):
    """A `tuned_logistic()`. Of its steps, only the chosen penalty is stored."""

    estimator_type = LogisticPipeline
    alpha: Positive

    @classmethod
    def get_fitted_fields(cls, model: BaseEstimator) -> dict[str, Any]:
        """Return the terms, the penalty, and the limit on categories."""
        settings = {"most_levels": model.get_params()[MAX_CATEGORIES_PARAMETER]}
        return {
            "settings": settings,
            "additive_model_": model.additive_model_,
            "alpha": model[-1].alpha_,
        }

    def make_estimator(self, settings: dict[str, Any]) -> BaseEstimator:
        """Return the unfitted pipeline."""
        return tuned_logistic().set_params(
            **{MAX_CATEGORIES_PARAMETER: settings.get("most_levels")}
        )

    def set_fitted_attributes(self, model: BaseEstimator, class_count: int) -> None:
        """Set the terms, and the penalty of the last step."""
        super().set_fitted_attributes(model, class_count)
        model[-1].alpha_ = vars(model).pop("alpha")


class AodeRecord(ModelRecord, tag="aode", kw_only=True):
    """An `AODE`."""

    estimator_type = AODE
    _features: list[DiscreteFeature] = field(name="features")
    _log_marginals: Matrix = field(name="log_marginals")
    _log_conditionals: Array = field(name="log_conditionals")

    def set_fitted_attributes(self, model: BaseEstimator, class_count: int) -> None:
        """Check the tables against the features' cells."""
        for index, (feature, _) in enumerate(zip(self._features, self.columns, strict=True)):
            name, size = f"features[{index}]", len(feature.categories)
            _check_basis(name, feature.make_basis()[0], index in model._schema.numeric)
            if feature.rare_evidence is not None:
                _check_scores(f"{name}.rare_evidence", feature.rare_evidence, class_count, size)
        size = sum(max(feature.cell_count, 1) for feature in self._features)
        _check_scores("log_marginals", self._log_marginals, class_count, size)
        _check_scores("log_conditionals", self._log_conditionals, class_count, size, size)
        super().set_fitted_attributes(model, class_count)


class HistogramRecord(Struct):
    """The histogram of one feature."""

    values: Vector
    counts: Matrix  # (n_classes, n_values)
    dropped_bits: Annotated[int, Meta(ge=0, le=63)]

    @classmethod
    def from_histogram(cls, histogram: Histograms) -> Self | None:
        """Return the record, or None if `histogram` is empty."""
        if not (is_present := ~np.isnan(histogram.values[0])).any():
            return None
        counts = histogram.counts[:, 0, is_present]
        return cls(histogram.values[0, is_present], counts, int(histogram.dropped_bits[0]))

    def make_histogram(self, class_count: int) -> Histograms:
        """Return the validated histogram."""
        _check_sorted("histogram.values", self.values, 1)
        shape = class_count, min(self.values.size, MAX_CELLS)
        counts = check_array("histogram.counts", self.counts, shape)[:, None]
        return Histograms(self.values[None], counts, np.array([self.dropped_bits], np.uint64))


class ImportedRecord(Struct):
    """The evidence of rows that came from a version-1 file."""

    knots: Vector
    evidence: Matrix  # (n_classes, n_knots)
    support: Vector
    is_gaussian: bool

    def make_evidence(self, class_count: int) -> ImportedEvidence:
        """Return the validated evidence."""
        _check_sorted("imported.knots", self.knots, 2)
        _check_scores("imported.evidence", self.evidence, class_count, self.knots.size)
        support = check_array("imported.support", self.support, self.knots.shape)
        return ImportedEvidence(KnotTable(self.knots, self.evidence, support), self.is_gaussian)


class TallyColumn(ColumnRecord, kw_only=True):
    """One feature of a `Tally`: `counts` if it is categorical, and otherwise moments by class."""

    from_text: bool = False
    counts: Matrix | None = None  # (n_categories, n_classes)
    rows: Vector | None = None
    mean: Vector | None = None
    sum_of_squares: Vector | None = None
    rows_non_binary: Vector | None = None
    histogram: HistogramRecord | None = None
    imported: ImportedRecord | None = None


class WeightStatistics(Struct):
    """The `weight_statistics` of a `Tally`."""

    sum: NonNegative
    sum_of_squares: NonNegative
    rows_fractional: NonNegative


class NaiveBayesRecord(ModelRecord, tag="naive_bayes", kw_only=True):
    """A `NaiveBayes`, which is stored as its tally so that it can go on learning."""

    estimator_type = NaiveBayes
    columns: list[TallyColumn]  # type: ignore[assignment]
    weights: WeightStatistics
    has_histograms: bool

    @classmethod
    def get_fitted_fields(cls, model: BaseEstimator) -> dict[str, Any]:
        """Return the tally's fields."""
        tally = model.tally_
        # Loading computes the evidence again, so it would follow a `set_params` after `fit`.
        settings = NaiveBayes.from_tally(tally, **model.get_params())._numeric_evidence.settings
        if not all(map(np.array_equal, settings, model._numeric_evidence.settings, strict=True)):
            raise ValueError("The model's settings have changed since it was fitted; fit it again.")
        units = {index: tally.units.get(index) for index in range(len(tally.columns))}
        categories = {index: counts.categories for index, counts in tally.categorical.items()}
        columns = TallyColumn.from_schema(FeatureSchema(tally.columns, True, units, categories))
        for index, column in enumerate(columns):
            column.from_text = index in tally.text
            if index in categories:
                column.counts = tally.categorical[index].counts.T
                continue
            for name, moment in zip(MOMENT_FIELDS, tally.moments, strict=True):
                setattr(column, name, moment[:, index])
            if tally.histograms:
                histogram = tally.histograms.select_features([index])
                column.histogram = HistogramRecord.from_histogram(histogram)
            if imported := tally.imported.get(index):
                knots, evidence, support = imported.table
                column.imported = ImportedRecord(knots, evidence, support, imported.is_gaussian)
        weights = WeightStatistics(*tally.weight_statistics.tolist())
        return {"columns": columns, "weights": weights, "has_histograms": bool(tally.histograms)}

    def set_fitted_attributes(self, model: BaseEstimator, class_count: int) -> None:
        """Rebuild the tally, and fit `model` to it."""
        size, schema, categorical, histograms = len(self.classes), model._schema, {}, []
        moments = np.zeros((len(MOMENT_FIELDS), size, len(self.columns)))
        for index, column in enumerate(self.columns):
            prefix, empty = f"columns[{index}].", Histograms.create_empty(size, 1)
            histograms.append(column.histogram.make_histogram(size) if column.histogram else empty)
            if column.kind == "levels":
                counts = check_array(prefix + "counts", column.counts, [len(column.levels), size])
                categorical[index] = CategoryCounts(column.levels, counts.T)
                continue
            for name, moment in zip(MOMENT_FIELDS, moments, strict=True):
                minimum = -np.inf if name == "mean" else 0
                moment[:, index] = check_array(
                    prefix + name, getattr(column, name), [size], minimum
                )
        tally = Tally(
            model.classes_,
            model._class_shares,
            categorical,
            Moments(*moments),
            concatenate_features(histograms) if self.has_histograms else None,
            np.array(astuple(self.weights)),
            schema.columns,
            schema.has_names,
            {index: unit for index, unit in schema.numeric.items() if unit},
            frozenset(index for index, column in enumerate(self.columns) if column.from_text),
            {i: c.imported.make_evidence(size) for i, c in enumerate(self.columns) if c.imported},
        )
        model._fit_from_statistics(tally)


class PrunedRecord(ModelRecord, tag="pruned", kw_only=True):
    """A `Pruned`."""

    estimator_type = Pruned
    kept: list[Hashable]
    model: NaiveBayesRecord

    @classmethod
    def get_fitted_fields(cls, model: BaseEstimator) -> dict[str, Any]:
        """Return the inner model, and the names of the selected features."""
        return {
            "kept": model._schema.columns[model.kept_].tolist(),
            "model": make_record(model.model_),
        }

    def set_fitted_attributes(self, model: BaseEstimator, class_count: int) -> None:
        """Restore the inner model, and select its terms."""
        inner = self.model.restore_model()
        if (
            inner.n_features_in_ != len(self.columns)
            or inner._schema.numeric.keys() != model._schema.numeric.keys()
        ):
            raise ValueError("The inner `model` should have the same columns")
        model._set_selection(inner, self.find_columns(self.kept))
        _check_inner_classes(model)


class RecalibratedRecord(ModelRecord, tag="recalibrated", kw_only=True):
    """A `Recalibrated`. Its features are those of its `model`."""

    estimator_type = Recalibrated
    slope: Factor
    intercept: Vector
    reach: Factor
    log_added: Annotated[float, Meta(ge=-MAX_MAGNITUDE, le=0)] | None
    model: WrappableRecord

    @classmethod
    def get_fitted_fields(cls, model: BaseEstimator) -> dict[str, Any]:
        """Return the inner model, the line, and the compression."""
        if get_kind(model.model_) == "base_rate":
            raise TypeError("A recalibrated base rate cannot be saved; save the base rate itself.")
        priors = next((getattr(*pair) for pair in iterate_prior_parameters(model.model)), None)
        return {
            "settings": {
                "intercept": model.intercept,
                "priors": model.priors,
                "priors_of_model": priors,
            },
            "columns": [],
            "slope": model.slope_,
            "intercept": model._offsets,
            "reach": model._threshold,
            "log_added": model._log_floor,
            "model": make_record(model.model_),
        }

    def make_estimator(self, settings: dict[str, Any]) -> BaseEstimator:
        """Return the estimator, with its `model_` already restored."""
        inner = self.model.restore_model()
        model = Recalibrated(
            clone(inner), settings.get("intercept", True), priors=settings.get("priors")
        )
        if (priors := settings.get("priors_of_model")) is not None:
            model.set_params(model__priors=priors)
        model.model_ = inner
        return model

    def make_schema(self) -> FeatureSchema:
        """Return the inner model's features."""
        return self.model.make_schema()

    def set_fitted_attributes(self, model: BaseEstimator, class_count: int) -> None:
        """Set the line and the compression."""
        _check_inner_classes(model)
        _check_scores("intercept", self.intercept, class_count)
        model.slope_, model._offsets, model._schema = (
            self.slope,
            self.intercept,
            model.model_._schema,
        )
        model._threshold, model._log_floor = self.reach, self.log_added


def _check_inner_classes(model: BaseEstimator) -> None:
    """Check that `model.model_` has exactly the classes that have weight in `model`."""
    expected = model.classes_[model._class_shares > 0]
    if list(model.model_.classes_) != list(expected) or not model.model_._class_shares.all():
        raise ValueError("The inner `model` should have the same classes")


class BaseRateRecord(ModelRecord, tag="base_rate"):
    """A `DummyClassifier()`, which has no features."""

    estimator_type = DummyClassifier

    @classmethod
    def get_fitted_fields(cls, model: BaseEstimator) -> dict[str, Any]:
        """Return the class shares."""
        return {"settings": {}, "shares": model.class_prior_}

    def restore_model(self) -> BaseEstimator:
        """Fit to one row of each class, and then set the shares."""
        classes = self.make_classes()
        model = DummyClassifier().fit(np.zeros((len(classes), 1)), np.arange(len(classes)))
        del model.n_features_in_
        model.classes_, model.class_prior_ = (
            classes,
            check_array("shares", self.shares, classes.shape),
        )
        if not np.isclose(model.class_prior_.sum(), 1):
            raise ValueError("`shares` should sum to 1")
        return model


WrappableRecord = (
    NaiveBayesRecord
    | WeightedRecord
    | ScorecardRecord
    | BinnedRecord
    | TanRecord
    | AodeRecord
    | JuryRecord
    | LogisticRecord
    | PrunedRecord
    | RecalibratedRecord
)
AnyRecord = WrappableRecord | BaseRateRecord


def _get_record_type(model: BaseEstimator) -> type[ModelRecord]:
    """Match the exact type of `model`, since a subclass could predict differently."""
    for record_type in get_args(AnyRecord):
        if (
            type(model) is record_type.estimator_type
            and getattr(model, "strategy", "prior") == "prior"
        ):
            return record_type
    raise TypeError(
        f"This {type(model).__name__} cannot be saved: a model file holds only the models of "
        "nbcode, `tuned_logistic()` and the base rate, `DummyClassifier()`."
    )


def get_kind(model: BaseEstimator) -> str:
    """Return the `kind` that `model` has in a file, or raise `TypeError` if it cannot be saved."""
    return str(_get_record_type(model).__struct_config__.tag)


def get_schema(model: BaseEstimator) -> FeatureSchema | None:
    """Return the features of a fitted `model`, or None for the base rate."""
    return getattr(model, "_schema", None)


def make_record(model: BaseEstimator) -> ModelRecord:
    """Return the record of a fitted `model`."""
    record_type = _get_record_type(model)
    if not hasattr(model, "classes_"):
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet; call `fit` first.")
    return record_type.from_model(model)

"""The baselines: logistic regression with tuned regularization, on linear features or splines."""

from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

from nbcode import scores
from nbcode._additive import AdditiveModel, CategoricalBasis, LinearBasis, Term
from nbcode._base import AdditiveClassifier
from nbcode._cross_validation import split_groups
from nbcode._preprocessing.duplicates import encode_groups
from nbcode._preprocessing.parsers import EncodedCategories
from nbcode._preprocessing.schema import (
    EncodedTable,
    FeatureSchema,
    encode_labels,
    encode_table,
    get_indices,
)
from nbcode._routing import GroupsConsumerMixin
from nbcode._typing import Classes, Matrix, TableLike, Vector

MAX_CATEGORIES_PARAMETER = "columntransformer__remainder__max_categories"
CONSTANT_TOLERANCE = 1e-12  # the relative range below which a feature is constant
SPLINE_KNOT_COUNT = 5


def tuned_logistic() -> LogisticPipeline:
    """Return logistic regression whose L2 penalty is tuned by cross-validation within `fit`.

    Numeric features are standardized, with an indicator if values are missing, and categorical
    features are one-hot encoded. The model has `evidence`, `scorecard` and `feature_importances_`,
    and each feature's evidence is measured from its mean over the training rows.

    Returns
    -------
    Pipeline
        Unfitted. Its `fit` takes groups as `logisticregressioncv__groups` or, with metadata routing
        enabled, as `groups`.

    Examples
    --------
    >>> X = pd.DataFrame({"size": np.arange(40.0)})
    >>> model = tuned_logistic().fit(X, X["size"] > 19)
    >>> model.scorecard().when.tolist()
    ['any', 'line at', 'line at', 'missing']
    """
    return LogisticPipeline(_make_steps(_make_linear_features()))


def tuned_splines() -> Pipeline:
    """Return `tuned_logistic` with a cubic spline added to each numeric feature's linear term.

    Returns
    -------
    Pipeline
        Unfitted.

    Examples
    --------
    >>> X = pd.DataFrame({"size": np.arange(-20.0, 20.0)})
    >>> tuned_splines().fit(X, X["size"].abs() < 10).predict(X.iloc[[0, 20]]).tolist()
    [False, True]
    """
    # The splines are not standardized, so curvature is penalized more than slope.
    return Pipeline(_make_steps(make_union(_make_linear_features(), _Splines())))


def _make_linear_features() -> Pipeline:
    """Return the transformer of numeric features."""
    imputer = SimpleImputer(add_indicator=True, keep_empty_features=True)
    return make_pipeline(imputer, StandardScaler())


def _make_steps(numeric_transformer: BaseEstimator) -> list[tuple[str, BaseEstimator]]:
    """Return the named steps of a baseline."""
    transformer = ColumnTransformer(
        [("numbers", numeric_transformer, make_column_selector(dtype_include="number"))],
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    regression = _LogisticRegressionCV(
        alphas=np.logspace(3, -3, 13),
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
        scoring=_score_log_likelihood,
        max_iter=5000,
    )
    names = "reader", "columntransformer", "logisticregressioncv"
    return list(zip(names, [_FeatureEncoder(), transformer, regression], strict=True))


class LogisticPipeline(AdditiveClassifier, Pipeline):
    """The pipeline of `tuned_logistic`. Its steps fit an `AdditiveModel`, which then predicts."""

    @cached_property  # unlike the property of `Pipeline`, this one can be assigned
    def classes_(self) -> Classes:  # type: ignore[override]
        """The class labels."""
        return self[-1].classes_

    def __getitem__(self, index: int | str | slice) -> BaseEstimator:
        item = super().__getitem__(index)
        return Pipeline(item.steps) if isinstance(index, slice) else item

    def fit(self, X: TableLike, y: ArrayLike, **params: object) -> Self:
        """Fit the steps as `Pipeline.fit` does, and convert their coefficients to terms."""
        if self._list_fixed_parameters() != tuned_logistic()._list_fixed_parameters():
            raise ValueError(
                f"Only {MAX_CATEGORIES_PARAMETER} and the parameters of logisticregressioncv can "
                "be set in tuned_logistic(). For other changes, use Pipeline(model.steps)."
            )
        Pipeline.fit(self, X, y, **params)
        schema, regression = self["reader"].schema_, self[-1]
        table = schema.transform(X, self)
        terms = self._make_numeric_terms(len(table)) + self._make_categorical_terms(table)
        shares = np.bincount(encode_labels(y, len(table))[1]) / len(table)
        self.additive_model_ = make_centered_model(regression.intercept_, terms, shares)
        return self._set_fitted_attributes(schema, regression.classes_, shares)

    def _make_numeric_terms(self, row_count: int) -> list[Term]:
        """Convert the coefficients of the standardized values and their missing indicators."""
        schema = self["reader"].schema_
        indices = sorted(set(range(len(schema.columns))) - schema.categories.keys())
        if not indices:
            return []
        imputer, scaler = self["columntransformer"]["numbers"]
        inputs = list(
            map(
                ScaledInput,
                scaler.mean_,
                scaler.scale_,
                self[-1].coef_.T[: len(scaler.mean_)],
                strict=True,
            )
        )
        indicators = dict(zip(imputer.indicator_.features_, inputs[len(indices) :], strict=True))
        return [
            make_linear_term(index, inputs[rank], indicators.get(rank), row_count)
            for rank, index in enumerate(indices)
            if index in schema.numeric
        ]

    def _make_categorical_terms(self, table: EncodedTable) -> list[Term]:
        """Convert the coefficients of the one-hot inputs, which are the last."""
        transformer, terms = self["columntransformer"], []
        coefficients = self[-1].coef_[:, transformer.output_indices_["remainder"]]
        for rank, (index, categories) in enumerate(
            sorted(self["reader"].schema_.categories.items())
        ):
            encoder = transformer["remainder"]
            pooled = encoder.infrequent_categories_[rank] if encoder.max_categories else None
            names = pd.Index(encoder.categories_[rank], dtype=object)
            is_pooled = names.isin([] if pooled is None else pooled)
            names = np.where(names.isna(), None, names)
            names, pooled = names[~is_pooled].tolist(), names[is_pooled].tolist()
            scores, coefficients = np.split(coefficients, [len(names) + bool(pooled)], axis=1)
            term = make_one_hot_term(index, categories, names, pooled, scores)
            cells = term.bases[0].evaluate(table.categorical[index])
            [support] = cells.sum_by_cell(np.ones((1, len(table))))
            terms.append(replace(term, support=support))
        return terms

    def _list_fixed_parameters(self) -> dict[str, object]:
        """Return the parameters that the conversion to terms assumes."""
        return {
            name: value if isinstance(value, str | int | None) else type(value)
            for name, value in self.get_params().items()
            if not name.startswith(("logisticregressioncv__", "memory", "verbose"))
            and name != MAX_CATEGORIES_PARAMETER
        }


class ScaledInput(NamedTuple):
    """One input of the regression, which adds `slope * (x - mean) / scale` to each score."""

    mean: float
    scale: float
    slope: Vector


def make_linear_term(
    index: int, value: ScaledInput, indicator: ScaledInput | None, row_count: float
) -> Term:
    """Return the term of a mean-imputed numeric feature, and of its missing `indicator` if any.

    The knots are one standard deviation from the mean, so their variance is the feature's.
    """
    missing_share = indicator.mean if indicator else 0
    deviation = value.scale / np.sqrt(1 - missing_share)
    knots = np.array([value.mean - deviation, value.mean + deviation])
    scores = np.outer(value.slope, np.append(knots - value.mean, 0) / value.scale)
    if indicator:
        scores += np.outer(indicator.slope, (np.array([0, 0, 1]) - missing_share) / indicator.scale)
    support = row_count * np.append(np.full(2, (1 - missing_share) / 2), missing_share)
    return Term([index], [LinearBasis(knots, has_missing=True, is_unbounded=True)], scores, support)


def make_one_hot_term(
    index: int,
    categories: list[Hashable],
    names: list[str | None],
    pooled: list[str | None],
    coefficients: Matrix,
) -> Term:
    """Return the term of a categorical feature, with a support of 1 for each known category.

    `coefficients` has a column for each of `names`, which are categories as strings, and a last one
    for all `pooled`. Any other value has all its inputs at 0.
    """
    indices = get_indices([*map(str, categories), None], names + pooled)
    indices = np.append(np.minimum(indices, len(names)), -1)
    basis = CategoricalBasis([*categories, None], has_unseen=True)
    return Term([index], [basis], coefficients[:, indices] * (indices >= 0), 1.0 * (indices >= 0))


def make_centered_model(intercept: Vector, terms: list[Term], shares: Vector) -> AdditiveModel:
    """Move the mean of each term into the intercept, and subtract the log of the class `shares`.

    With two classes, `intercept` and `terms` have one score, which is the log-odds.
    """
    total, centered = np.zeros(len(shares)), []
    total[-np.size(intercept) :] = intercept
    for term in terms:
        scores = np.pad(term.scores, ((len(shares) - len(term.scores), 0), (0, 0)))
        means = np.average(scores, axis=1, weights=term.support)
        centered.append(replace(term, scores=scores - means[:, None]))
        total += means
    row_count = max((term.support.sum() for term in terms), default=0)
    return AdditiveModel(total - np.log(shares), centered, float(row_count))


class _LogisticRegressionCV(GroupsConsumerMixin, LogisticRegressionCV):
    """`LogisticRegressionCV` that takes `groups`, and whose `score` is accuracy."""

    def fit(
        self,
        X: Matrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Tune the penalty on `cv` or, given `groups`, on folds that keep each group together."""
        if (group_indices := encode_groups(groups, np.ones(len(X)))) is None:
            return super().fit(X, y, sample_weight=sample_weight)
        classes, labels = encode_labels(y, len(X))
        folds = split_groups(labels, group_indices, fold_count=5, seed=0)
        # A fold can be scored only if its training rows hold every class.
        folds = [fold for fold in folds if len(np.unique(labels[fold[0]])) == len(classes)]
        ungrouped_cv = self.get_params()["cv"]
        try:
            self.cv = folds or ungrouped_cv
            return super().fit(X, y, sample_weight=sample_weight)
        finally:
            self.cv = ungrouped_cv

    def score(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy, as other classifiers do, and not the score used for tuning."""
        return accuracy_score(y, self.predict(X), sample_weight=sample_weight)


def _score_log_likelihood(
    model: LogisticRegressionCV, X: Matrix, y: Classes, sample_weight: Vector | None = None
) -> float:
    """Return minus the log loss. scikit-learn's scorer clips it, and takes longer than the fit."""
    log_proba = scores.from_decisions(model.decision_function(X))
    losses = scores.surprise(np.searchsorted(model.classes_, y), log_proba)
    return -float(np.average(losses, weights=sample_weight))


class _Splines(TransformerMixin, BaseEstimator):
    """Cubic B-splines of each feature with enough distinct values, or zeros if it is missing."""

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Place the knots."""
        self.splines_ = {
            name: SplineTransformer(knots=_choose_knots(x), handle_missing="zeros").fit(X[[name]])
            for name, x in X.items()
            if x.nunique() >= SPLINE_KNOT_COUNT
        }
        return self

    def transform(self, X: pd.DataFrame) -> Matrix:
        """Return the basis functions, shape (n_samples, n_splines)."""
        splines = [spline.transform(X[[name]]) for name, spline in self.splines_.items()]
        return np.hstack([np.empty((len(X), 0)), *splines])


def _choose_knots(feature: pd.Series) -> Matrix:
    """Return evenly spaced quantiles of the rows, or of the distinct values if two would tie."""
    values, levels = feature.dropna().astype(float), np.linspace(0, 1, SPLINE_KNOT_COUNT)
    knots = np.quantile(values, levels)
    return (knots if np.diff(knots).all() else np.quantile(values.unique(), levels))[:, None]


class _FeatureEncoder(TransformerMixin, BaseEstimator):
    """Reads a table by a `FeatureSchema`, into a DataFrame of floats and strings."""

    def fit(self, X: TableLike, y: object = None) -> Self:
        """Infer the schema, and find the numeric features that are constant."""
        table = encode_table(X)
        self.schema_, self.n_features_in_ = FeatureSchema.from_table(table), len(table.columns)
        features = zip(
            table.numeric, table.numbers.select(range(len(table.numeric))).source, strict=True
        )
        self.constant_indices_ = {index for index, values in features if _is_constant(values)}
        return self

    def transform(self, X: TableLike) -> pd.DataFrame:
        """Return the features, with NaN where a value is missing."""
        table, columns = self.schema_.transform(X, self), {}
        for index, values in enumerate(table.list_features()):
            if isinstance(values, EncodedCategories):
                names = np.array([*map(str, values.categories), np.nan], dtype=object)
                values = names[values.codes]
            if index in self.constant_indices_:  # or scaling would amplify its rounding error
                values = np.where(pd.isna(values), np.nan, 0)
            columns[str(table.columns[index])] = pd.Series(values, table.index, values.dtype)
        return pd.DataFrame(columns)


def _is_constant(values: NDArray[np.number]) -> bool:
    """Return whether the values that are present differ by no more than rounding error."""
    is_float = values.dtype.kind == "f"
    tolerance = max(CONSTANT_TOLERANCE, 2 * np.finfo(values.dtype.name).eps) if is_float else 0
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    return not high - low > tolerance * abs(high)

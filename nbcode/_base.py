"""Base classes of the estimators, and the constraints on their parameters."""

import math
from collections.abc import Callable, Hashable, Iterable
from numbers import Integral, Real
from typing import ClassVar, NamedTuple, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
lazy import pandas as pd

from nbcode._additive import AdditiveModel, TermTable
from nbcode._kernels import iterate_blocks, normalize_scores
from nbcode._piecewise import compute_compiled_scores
from nbcode._preprocessing.duplicates import encode_groups
from nbcode._preprocessing.schema import (
    EncodedTable,
    FeatureSchema,
    TrainingSet,
    encode_table,
    get_indices,
    make_training_set,
    validate_priors,
)
from nbcode._routing import GroupsConsumerMixin
from nbcode._scorecard import PointScale, format_scorecard, list_sorted_tables
from nbcode._typing import (
    Array,
    Classes,
    FeatureSelection,
    Indices,
    Matrix,
    Priors,
    TableLike,
    Vector,
)

MAX_MAGNITUDE = 1e100  # of a parameter or a stored score, so that products cannot overflow


class Constraint(NamedTuple):
    """The valid values of a parameter. `description` completes "<parameter> must be"."""

    description: str
    accepts: Callable[[object], bool]

    def check_value(self, name: str, value: object) -> None:
        """Raise `ValueError` if `value` is not valid for the parameter `name`."""
        if not self.accepts(value):
            raise ValueError(f"{name} must be {self.description}; got {value!r}.")


def make_integer_constraint(minimum: int) -> Constraint:
    """Return the constraint of an integer that is at least `minimum`."""
    return Constraint(
        f"an integer, {minimum} or more",
        lambda value: isinstance(value, Integral) and _is_number_from(value, minimum),
    )


def _is_number_from(value: object, minimum: float) -> bool:
    """Return whether `value` is a number from `minimum` to `MAX_MAGNITUDE`, and not a boolean."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return minimum <= float(value) <= MAX_MAGNITUDE


def _is_optional_collection(value: object) -> bool:
    """Return whether `value` is None, or an iterable other than a string."""
    return value is None or (isinstance(value, Iterable) and not isinstance(value, str | bytes))


BOOLEAN = Constraint("True or False", lambda value: isinstance(value, bool | np.bool_))
NON_NEGATIVE_NUMBER = Constraint(
    f"a finite number, 0 or more and at most {MAX_MAGNITUDE}", lambda x: _is_number_from(x, 0)
)
OPTIONAL_COLLECTION = Constraint("None or a collection, such as a list", _is_optional_collection)
PRIORS = Constraint("None, or a mapping or sequence of probabilities", _is_optional_collection)
FEATURE_SELECTION = Constraint(
    'None, "all", or the names, indices or boolean mask of features',
    lambda value: _is_optional_collection(value) or np.isscalar(value),
)


class Classifier(ClassifierMixin, BaseEstimator):
    """Base class of the classifiers. A subclass implements `fit` and `_compute_log_likelihood`.

    A row's score for a class is the log-prior plus the log-likelihood. So a change to `priors`
    takes effect without refitting, and a class with no training weight is never predicted.
    """

    priors: Priors = None
    categorical: FeatureSelection = None
    numeric: FeatureSelection = None

    # By parameter name. Each subclass lists only the parameters that it adds.
    _constraints: ClassVar[dict[str, Constraint]] = {
        "priors": PRIORS,
        "categorical": FEATURE_SELECTION,
        "numeric": FEATURE_SELECTION,
    }

    def decision_function(self, X: TableLike) -> Array:
        """Return the log-odds of `classes_[1]` or, with more classes, a score for each.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) for two classes, and otherwise (n_samples, n_classes)
            Each class's score is its log-posterior plus a constant for the row.
        """
        scores = self._compute_joint_log_likelihood(X)
        return scores[1] - scores[0] if len(scores) == 2 else scores.T

    def predict(self, X: TableLike) -> Classes:
        """Return the class with the highest posterior probability.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        scores = self._compute_joint_log_likelihood(X)
        indices = [scores[:, rows].argmax(axis=0) for rows in iterate_blocks(*scores.T.shape)]
        return self.classes_[np.concatenate(indices)]

    def predict_log_proba(self, X: TableLike) -> Matrix:
        """Return the log-posterior of each class, which never rounds to log 0.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns are in the order of `classes_`.
        """
        return normalize_scores(self._compute_joint_log_likelihood(X)).T

    def predict_proba(self, X: TableLike) -> Matrix:
        """Return the posterior probability of each class.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns are in the order of `classes_`.
        """
        return normalize_scores(self._compute_joint_log_likelihood(X), log=False).T

    def _compute_joint_log_likelihood(self, X: TableLike) -> Matrix:
        """Return log-prior plus log-likelihood, shape (n_classes, n_samples)."""
        scores = self._expand_classes(self._compute_log_likelihood(self._encode_features(X)))
        scores += self._compute_log_prior(self.classes_, self._class_shares)[:, None]
        return scores

    def _compute_log_likelihood(self, table: EncodedTable) -> Matrix:
        """Return what each row adds to the log-prior, shape (n_classes_with_weight, n_samples)."""
        raise NotImplementedError

    def _compute_log_prior(self, classes: Classes, shares: Array) -> Array:
        """Return the log of `priors`, or else of `shares` normalized along the last axis."""
        if self.priors is not None:
            shares = validate_priors(self.priors, classes) * (shares > 0)
        if not (total := shares.sum(axis=-1, keepdims=True)).all():
            raise ValueError("There are no rows to learn from: every weight or prior is zero.")
        with np.errstate(divide="ignore"):
            return np.log(shares / total)

    def _check_parameters(self) -> None:
        """Check each parameter against the `_constraints` of this class and of its bases."""
        for owner in type(self).__mro__:
            for name, constraint in vars(owner).get("_constraints", {}).items():
                constraint.check_value(name, getattr(self, name))

    def _set_fitted_attributes(
        self, schema: FeatureSchema, classes: Classes, shares: Vector
    ) -> Self:
        """Store the features, the classes, and each class's share of the training weight."""
        self._schema, self.classes_, self._class_shares = schema, classes, shares
        return self

    @property
    def n_features_in_(self) -> int:
        """The number of features seen in `fit`."""
        self._check_fitted()
        if not len(self._schema.columns):
            raise AttributeError("n_features_in_ is undefined, since X was not a table.")
        return len(self._schema.columns)

    @property
    def feature_names_in_(self) -> Classes:
        """The names of the features seen in `fit`, if they were all strings."""
        self._check_fitted()
        if not self._schema.has_feature_names:
            raise AttributeError("feature_names_in_ is undefined, since X had no string names.")
        return self._schema.columns.to_numpy(dtype=object)

    def _check_fitted(self) -> None:
        """Raise `NotFittedError` unless `fit` has been called."""
        if not hasattr(self, "_schema"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call `fit` first.")

    def _encode_features(self, X: TableLike) -> EncodedTable:
        """Validate X, and encode it as the training data were."""
        self._check_fitted()
        return self._schema.transform(X, self)

    def _expand_classes(self, array: Array) -> Array:
        """Insert zeros along the first axis for the classes that had no training weight."""
        if len(array) == len(self.classes_):
            return array
        expanded = np.zeros((len(self.classes_), *array.shape[1:]))
        expanded[self._class_shares > 0] = array
        return expanded

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class GroupAwareClassifier(GroupsConsumerMixin, Classifier):
    """Base class of the classifiers that take `groups`. A subclass implements `_fit`."""

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model to a table of numeric and categorical features.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The class of each row.
        sample_weight : array-like of shape (n_samples,), optional
            Integers are frequencies, and equal repeated rows. If any weight is fractional, all
            are relative, and their scale has no effect.
        groups : array-like of shape (n_samples,), optional
            The group of each row, such as its patient, if the model is to predict new groups. The
            rows of a group are held out together, and count for less the more alike they are.

        Returns
        -------
        self
        """
        self._check_parameters()
        table = encode_table(X, self.categorical, self.numeric)
        all_rows = make_training_set(table, y, sample_weight)
        training, classes = all_rows.normalize_weights(), all_rows.classes
        if self.priors is not None:
            validate_priors(self.priors, classes)
        shares = self._fit(training, encode_groups(groups, all_rows.weights))
        shares = np.append(shares, 0)[get_indices(classes, training.classes)]
        return self._set_fitted_attributes(
            FeatureSchema.from_table(training.table), classes, shares
        )

    def _fit(self, training: TrainingSet, groups: Indices | None) -> Vector:
        """Fit to rows and classes that all have weight, and return each class's prior share."""
        raise NotImplementedError


class AdditiveClassifier(Classifier):
    """Base class of the classifiers whose score is a sum. A subclass sets `additive_model_`."""

    additive_model_: AdditiveModel

    def _compute_log_likelihood(self, table: EncodedTable) -> Matrix:
        """Return the additive model's scores."""
        return compute_compiled_scores(self.additive_model_, table)

    @property
    def prior_score_(self) -> float | pd.Series:
        """The score before any evidence: log-odds, or with many classes a Series of scores."""
        scores = self._compute_prior_scores()
        if len(scores) == 2:
            return float(scores[1] - scores[0])
        return pd.Series(scores, pd.Index(self.classes_, name="class"))

    @property
    def feature_importances_(self) -> Vector:
        """The standard deviation of each feature's evidence over the training rows, in log-odds.

        It is computed from the scorecard. A pair's is divided between its two features.
        """
        self._check_fitted()
        return self.additive_model_.compute_importances(len(self._schema.columns))

    def evidence(self, X: TableLike) -> pd.DataFrame:
        """Return what each feature, and each pair of the model, adds to each row's score.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_features)

        Returns
        -------
        DataFrame of shape (n_samples, n_terms), or (n_samples, n_classes * n_terms)
            In nats. With two classes it is log-odds in favour of `classes_[1]`, and `prior_score_`
            plus a row's sum is its `decision_function`. With more there is such a table for each
            class, `evidence(X)[label]`.

        Examples
        --------
        >>> from nbcode import NaiveBayes
        >>> X = pd.DataFrame({"sky": ["grey", "grey", "blue", "blue"]})
        >>> NaiveBayes().fit(X, [1, 1, 0, 0]).evidence(X).sky.round(2).tolist()
        [1.1, 1.1, -1.1, -1.1]
        """
        table, model = self._encode_features(X), self.additive_model_
        names, is_binary = self._name_terms(model), len(self.classes_) == 2
        result = np.empty((len(table), 1 if is_binary else len(self.classes_), len(names)))
        for rows in iterate_blocks(len(table), result[0].size // 16, 1024):
            evidence = self._expand_classes(model.compute_evidence(table, rows))
            result[rows] = (evidence[1:] - evidence[0] if is_binary else evidence).swapaxes(0, 1)
        if not is_binary:
            levels = [self.classes_, names.to_flat_index()]
            names = pd.MultiIndex.from_product(levels, names=["class", "column"])
        return pd.DataFrame(result.reshape(len(result), -1), table.index, names, copy=False)

    def scorecard(
        self,
        *,
        base_score: float = 0,
        base_odds: float = 1,
        points_to_double: float = math.log(2),
        favouring: Hashable = None,
    ) -> pd.DataFrame:
        """Return the whole model as a table. A row's score is the sum of the points that it gets.

        Parameters
        ----------
        base_score, base_odds, points_to_double : float
            A lender's scale: a total of `base_score` means odds of `base_odds` to 1, and every
            `points_to_double` more doubles the odds. By default the points are log-odds, and
            their sum is `decision_function`.
        favouring : class label, optional
            The one of two classes that points favour. By default, `classes_[1]`.

        Returns
        -------
        DataFrame of shape (n_lines, 5) or wider
            Its columns are `column`, `when`, `value`, `support` and `points` or, with more than two
            classes, `points_<class>` for each. `support` is the number of training rows behind a
            line, and is an estimate for "curve at" and "line at". The lines of a pair also have
            `and_column`, `and_when` and `and_value`; both conditions must hold.

        Notes
        -----
        Every row gets the points of "(start)". The features follow by descending importance, and
        then the pairs. A row that fits no line of a pair gets nothing from it. `when` is one of:

        is, one of
            The category, or any of the categories, in `value`.
        up to, above, below
            A number. Of several "up to" lines, the first that fits applies.
        at or below, at, at or above
            A number. Between two such lines the points are interpolated linearly.
        jumps at
            A discontinuity between two such lines. Up to `value` the previous line applies, and
            beyond it this one.
        line at
            Any number. The points follow the straight line through the two such lines.
        curve at
            A number that is neither "below" nor "above". The points follow the parabola through
            the three such lines.
        missing
            A missing value.
        unseen, any
            Whatever fits no other line.

        Examples
        --------
        >>> from nbcode import NaiveBayes
        >>> X = pd.DataFrame({"sky": ["grey", "grey", "blue", "blue"]})
        >>> NaiveBayes().fit(X, [1, 1, 0, 0]).scorecard().round(2)
            column     when value  support  points
        0  (start)      any              4     0.0
        1      sky       is  blue        2    -1.1
        2      sky       is  grey        2     1.1
        3      sky  missing              0     0.0
        4      sky   unseen              0     0.0
        """
        intercept, model = self._compute_prior_scores(), self.additive_model_
        classes, names = self.classes_.tolist(), self._schema.columns.tolist()
        scale = PointScale.from_parameters(
            classes, base_score, base_odds, points_to_double, favouring
        )
        log_prior = self._compute_log_prior(self.classes_, self._class_shares)
        compressors = [
            replace(compressor, center=self._expand_classes(compressor.center) + log_prior)
            for compressor in model.compressors
        ]
        model = replace(model, intercept=intercept, compressors=compressors)
        return format_scorecard(self._list_tables(), model, names, scale)

    def _compute_prior_scores(self) -> Vector:
        """Return each class's log-prior plus its intercept."""
        self._check_fitted()
        intercept = self._expand_classes(self.additive_model_.intercept)
        return self._compute_log_prior(self.classes_, self._class_shares) + intercept

    def _list_tables(self) -> list[TermTable]:
        """Return the scorecard's tables in order, with scores for all classes."""
        tables = list_sorted_tables(self.additive_model_, self._schema)
        return [table._replace(scores=self._expand_classes(table.scores)) for table in tables]

    def _name_terms(self, model: AdditiveModel) -> pd.Index:
        """Return the column names of `evidence`: the features, and "a × b" for each pair."""
        names = self._schema.columns
        pairs = [f"{names[i]} × {names[j]}" for i, j in model.list_owners(0)]
        return pd.Index([*names, *pairs], tupleize_cols=False) if pairs else names.copy()

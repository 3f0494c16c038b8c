"""NaiveBayes against scikit-learn doing the same job: time, and memory at a million rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OrdinalEncoder

from nbcode import NaiveBayes
from tools.bench.timing import Job, peak_bytes, race

Row = dict[str, object]


class Case(NamedTuple):
    rows: int
    columns: int
    classes: int
    input: str


CASES = [
    Case(569, 30, 2, "breast cancer"),
    Case(569, 5, 10, "array"),
    Case(10_000, 100, 2, "array"),
    Case(5_000, 1_000, 2, "array"),
    Case(5_000, 1_000, 10, "array"),
    Case(100_000, 50, 10, "array"),
    Case(1_000_000, 5, 2, "array"),
    Case(1_000_000, 20, 10, "array"),
    Case(100_000, 50, 2, "float32 array"),
    Case(50_000, 30, 2, "skewed array"),
    Case(100_000, 50, 2, "0/1 array"),
    Case(100_000, 20, 2, "array of codes"),
    Case(100_000, 50, 2, "numeric DataFrame"),
    Case(569, 12, 2, "mixed DataFrame"),
    Case(2_000, 1_000, 2, "mixed DataFrame"),
    Case(100_000, 20, 10, "mixed DataFrame"),
    Case(1_000_000, 6, 2, "mixed DataFrame"),
]


class MixedNB(ClassifierMixin, BaseEstimator):
    """Mixed feature types in scikit-learn: two models, with the prior counted once."""

    def fit(self, X: pd.DataFrame, y: Any) -> MixedNB:
        numbers, categories = X.select_dtypes("number"), X.select_dtypes(exclude="number")
        self.numbers_, self.categories_ = numbers.columns, categories.columns
        self.encoder_ = OrdinalEncoder(dtype=np.intp)
        self.gaussian_ = GaussianNB().fit(numbers, y)
        self.categorical_ = CategoricalNB().fit(self.encoder_.fit_transform(categories), y)
        self.classes_ = self.gaussian_.classes_
        return self

    def predict_proba(self, X: pd.DataFrame) -> Any:
        score = self.gaussian_.predict_joint_log_proba(X[self.numbers_])
        score += self.categorical_.predict_joint_log_proba(
            self.encoder_.transform(X[self.categories_])
        )
        return softmax(score - self.categorical_.class_log_prior_, axis=1)

    def predict(self, X: pd.DataFrame) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def prepare_case(case: Case) -> tuple[Any, Any, NaiveBayes, Any]:
    """Return the features, the labels, the `NaiveBayes` and the scikit-learn reference."""
    if case.input == "breast cancer":
        X, y = load_breast_cancer(return_X_y=True)
        return X, y, NaiveBayes(), GaussianNB()
    random = np.random.default_rng(0)
    y = random.integers(case.classes, size=case.rows)
    X = random.normal(size=(case.rows, case.columns))
    X += random.normal(scale=0.3, size=(case.classes, case.columns))[y]
    codes = partial(np.digitize, bins=[-1, -0.3, 0.3, 1])
    if case.input == "0/1 array":
        return (X > 0).astype(float), y, NaiveBayes(), BernoulliNB()
    if case.input == "skewed array":
        return np.exp(X), y, NaiveBayes(), GaussianNB()
    if case.input == "array of codes":
        return codes(X), y, NaiveBayes(categorical="all"), CategoricalNB()
    if case.input.endswith("array"):
        return X.astype("float32" if "32" in case.input else float), y, NaiveBayes(), GaussianNB()
    frame = {f"x{index}": column for index, column in enumerate(X.T)}
    if case.input == "numeric DataFrame":
        return pd.DataFrame(frame), y, NaiveBayes(), GaussianNB()
    words = np.array(["lowest", "low", "middle", "high", "highest"], dtype=object)
    for index, name in enumerate(list(frame)[::2]):  # half are categorical: str and category
        frame[name] = pd.Series(words[codes(frame[name])], dtype=["str", "category"][index % 2])
    return pd.DataFrame(frame), y, NaiveBayes(), MixedNB()


def measure_time(
    job: str, case: Case, target: float, run: Job, run_sklearn: Job, *, budget: float = 0.5
) -> Row:
    seconds, sklearn_seconds = race(run, run_sklearn, budget=budget)
    return {
        "job": job,
        **case._asdict(),
        "seconds": seconds,
        "sklearn_seconds": sklearn_seconds,
        "ratio": sklearn_seconds / seconds,
        "target": target,
    }


def measure_memory(
    job: str, case: Case, X: Any, run: Job, run_sklearn: Job, result_bytes: int = 0
) -> Row:
    """Return the peak memory beyond the input and result. The target is the input's size."""
    size = X.memory_usage(index=False).sum() if isinstance(X, pd.DataFrame) else X.nbytes
    return {
        "job": f"memory: {job}",
        **case._asdict(),
        "input_mb": size / 1e6,
        "extra_mb": (peak_bytes(run) - result_bytes) / 1e6,
        "sklearn_extra_mb": (peak_bytes(run_sklearn) - result_bytes) / 1e6,
    }


def measure_case(case: Case) -> Iterator[Row]:
    X, y, model, reference = prepare_case(case)
    fits = [partial(estimator.fit, X, y) for estimator in (model, reference)]
    predictions = [partial(estimator.predict_proba, X) for estimator in (model, reference)]
    textbook = clone(model).set_params(textbook=True)
    yield measure_time("fit", case, 1, *fits)
    yield measure_time("fit, textbook", case, 2, partial(textbook.fit, X, y), fits[1])
    if isinstance(reference, GaussianNB):
        discretizer = KBinsDiscretizer(
            round(case.rows ** (1 / 3)), encode="ordinal", subsample=None
        )
        binned = make_pipeline(discretizer, CategoricalNB())
        yield measure_time("fit, against bins", case, 2, fits[0], partial(binned.fit, X, y))
        predict = partial(binned.predict_proba, X)
        yield measure_time("predict, against bins", case, 2, predictions[0], predict)
    yield measure_time("predict probabilities", case, 2, *predictions)
    if case.rows <= 5_000:
        one_row = [partial(estimator.predict_proba, X[:1]) for estimator in (model, reference)]
        yield measure_time("predict one row", case, 2, *one_row)

    def make_cv_jobs(estimator: NaiveBayes, cv: Any) -> tuple[Job, Job]:
        refit = partial(cross_val_predict, reference, X, y, cv=cv, method="predict_proba")
        return partial(estimator.cross_val_log_proba, X, y, cv), refit

    if case.classes == 2:
        folds = StratifiedKFold(10, shuffle=True, random_state=0)
        yield measure_time("ten-fold, textbook", case, 10, *make_cv_jobs(textbook, folds), budget=3)
        yield measure_time("ten-fold", case, 1, *make_cv_jobs(model, folds))
    if case.input == "breast cancer":
        yield measure_time(
            "leave-one-out, textbook", case, 300, *make_cv_jobs(textbook, LeaveOneOut()), budget=8
        )
    if case.rows == 1_000_000:
        yield measure_memory("fit", case, X, fits[0], fits[1])
        result_bytes = 8 * case.rows * case.classes
        yield measure_memory(
            "predict probabilities", case, X, predictions[0], predictions[1], result_bytes
        )


def measure() -> list[Row]:
    return [row for case in CASES for row in measure_case(case)]

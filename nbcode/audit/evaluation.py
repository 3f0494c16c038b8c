"""Run an audit: read a file, make its folds, and cross-validate the candidate models."""

import warnings
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from nbcode import NaiveBayes, WeightedNaiveBayes, count_witnesses
from nbcode._routing import find_fit_keyword, fit_clone
from nbcode._typing import Indices, Labels, Vector
from nbcode.audit import diagnostics, limits, verdicts
from nbcode.audit.diagnostics import MAX_CATEGORIES, Finding
from nbcode.audit.io import Options, Reading, read_file
from nbcode.audit.messages import render_template
from nbcode.audit.verdicts import Choice, Verdict
from nbcode.compare import HeldOut, Split, held_out, score_table, stratified_splits, tuned_logistic
from nbcode.repairs import Pruned, Recalibrated
from nbcode.structure import BinnedNaiveBayes
from nbcode.witnesses import WitnessCount

FOLD_COUNT, MIN_FOLD_COUNT = 5, 3
INNER_FOLD_COUNT = 5  # a class needs a training row for each
TIME_BLOCK_COUNT = 20  # `count_witnesses` treats time-ordered rows as this many groups
MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE = 2_000, 50_000
MAX_SAMPLE_COST = 3_000_000  # rows times one-hot inputs times classes


class Candidate(NamedTuple):
    """A model that the audit evaluates."""

    title: str
    estimator: BaseEstimator  # never fitted: use a clone
    expression: str  # Python source that constructs `estimator`


CANDIDATES = {  # simplest first
    "base_rate": Candidate("Base rate", DummyClassifier(), "DummyClassifier()"),
    "naive_bayes": Candidate("Naive Bayes", NaiveBayes(), "NaiveBayes()"),
    "recalibrated": Candidate(
        "Recalibrated naive Bayes", Recalibrated(NaiveBayes()), "Recalibrated(NaiveBayes())"
    ),
    "binned": Candidate("Binned naive Bayes", BinnedNaiveBayes(), "BinnedNaiveBayes()"),
    "pruned": Candidate("Pruned naive Bayes", Pruned(), "Pruned()"),
    "logistic": Candidate("Logistic regression", tuned_logistic(), "tuned_logistic()"),
    "weighted": Candidate("Weighted naive Bayes", WeightedNaiveBayes(), "WeightedNaiveBayes()"),
}


class Folds(NamedTuple):
    """The cross-validation splits, as indices into the sampled rows."""

    splits: list[Split]  # one per repeat
    scored_rows: Indices  # the rows that every repeat holds out
    description: str


@dataclass(frozen=True)
class Audit:
    """The result of `audit`.

    Attributes
    ----------
    reading : Reading
        The features and labels, and how the file was read.
    findings : list of Finding
        Warnings about the data.
    sample_size : int
        The number of rows that were diagnosed and cross-validated.
    folds : Folds
    diagnosis : Diagnosis
    witnesses : WitnessCount
        The effective number of features.
    runs : dict of str to HeldOut
        The out-of-fold predictions of each of `CANDIDATES`, with the classes in sorted order.
    verdicts : dict of str to Verdict
        The verdicts on naive Bayes' "labels", "ranking" and "probabilities".
    choice : Choice
        The recommendation.
    """

    reading: Reading
    findings: list[Finding]
    sample_size: int
    folds: Folds
    diagnosis: diagnostics.Diagnosis
    witnesses: WitnessCount
    runs: dict[str, HeldOut]
    verdicts: dict[str, Verdict]
    choice: Choice

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The out-of-fold scores, with a row for each model and a column for each metric."""
        return score_table(self.runs, verdicts.METRICS)

    @property
    def model(self) -> BaseEstimator:
        """The recommended model, unfitted."""
        return _make_candidate(self.choice.model, self.reading.X).estimator

    @cached_property
    def fitted_rows(self) -> Indices:
        """The rows that `fitted` is trained on: all, or a sample if they exceed its limit."""
        X, y = self.reading.X, self.reading.y
        width = {"logistic": _count_inputs(X), "weighted": X.shape[1]}.get(self.choice.model)
        if width is None or len(y) <= (max_rows := limits.MAX_FITTED // (width * y.nunique())):
            return np.arange(len(y))
        # A sample can exceed its requested size by up to MIN_CLASS_ROWS per class.
        return _sample_rows(y, max_rows - limits.MIN_CLASS_ROWS * y.nunique())

    @cached_property
    def fitted(self) -> BaseEstimator:
        """The recommended model, fitted on first access."""
        return self._fit_model(self.fitted_rows)

    def fit_for_report(self) -> tuple[BaseEstimator, Indices]:
        """Return `fitted` and its rows or, if that needs a new and larger fit, use a sample."""
        if "fitted" in vars(self) or self.sample_size >= len(self.fitted_rows):
            return self.fitted, self.fitted_rows
        rows = _sample_rows(self.reading.y, self.sample_size)
        return self._fit_model(rows), rows

    def _fit_model(self, rows: Indices) -> BaseEstimator:
        """Fit the recommended model to `rows`, ignoring warnings that the findings cover."""
        X, y, groups = self.reading.X, self.reading.y, _take(self.reading.groups, rows)
        if len(rows) < len(y):  # indexing would copy the table
            X, y = X.iloc[rows], y.iloc[rows]
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            return fit_clone(self.model, X, y, groups=groups)

    @property
    def code(self) -> str:
        """Python source that reads the file as the audit did, and fits the recommended model."""
        _, estimator, expression = _make_candidate(self.choice.model, self.reading.X)
        keyword = self.reading.groups is not None and find_fit_keyword(estimator, "groups")
        return render_template(
            "fit.py.jinja",
            path=str(self.reading.path),
            options=vars(self.reading.options),
            expression=expression,
            groups_keyword=keyword,
        )


def audit(
    path: str | Path,
    target: str,
    *,
    repeats: int = 1,
    max_rows: int | None = None,
    progress: bool = False,
    two_cores: bool | Executor = False,
    **options: Any,
) -> Audit:
    """Check a data file, compare models on it by cross-validation, and recommend one.

    Parameters
    ----------
    path : str or Path
        A delimited text, xlsx or Parquet file.
    target : str
        The name or position of the column of labels.
    repeats : int, default=1
        The number of repeats of 5-fold cross-validation. Time folds are never repeated.
    max_rows : int, optional
        The size of the stratified sample on which the models are compared. By default it is
        from 2,000 to 50,000, and smaller for wider tables.
    progress : bool, default=False
        Whether to show a progress bar, if standard error is a terminal.
    two_cores : bool or Executor, default=False
        Whether to cross-validate the slowest models in a second process, or a process pool that
        is already running to use for that. The results are the same.
    **options
        The options of `read_table`.

    Returns
    -------
    Audit

    Raises
    ------
    Refusal
        If the file or an option is invalid, or the table exceeds a limit.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> table = pd.DataFrame({"sky": ["grey", "blue"] * 30, "rain": ["yes", "no"] * 30})
    >>> with TemporaryDirectory() as directory:
    ...     table.to_csv(f"{directory}/weather.csv", index=False)
    ...     result = audit(f"{directory}/weather.csv", target="rain")
    >>> float(result.scores.accuracy["naive_bayes"]), result.findings[0].kind
    (1.0, 'leak')
    >>> from nbcode.audit import as_html, as_json, as_text
    >>> print(as_text(result, "What was read", width=50))  # doctest: +ELLIPSIS
    60 rows from UTF-8 text separated by commas. The
    target is 'rain', ...
    >>> '"rows": 60' in as_json(result), "<h1>Naive Bayes on weather.csv</h1>" in as_html(result)
    (True, True)
    """
    for name, value in ("repeats", repeats), ("max_rows", max_rows):
        if value is not None and value < 1:
            raise limits.Refusal(f"{name} must be at least 1, not {value}.")
    progress_bar = tqdm(
        desc="Reading",
        total=3 + len(CANDIDATES),
        leave=False,
        disable=None if progress else True,  # None disables it unless on a terminal
        bar_format="{desc:26} {bar} {n}/{total} {elapsed}",
    )
    # One thread gives the same digits on every machine, and is no slower at these sizes.
    with progress_bar, threadpool_limits(1), ExitStack() as cleanup:
        reading = read_file(Path(path), Options(target, **options))
        is_shuffled = reading.groups is None and reading.times is None
        duplicates, findings = diagnostics.find_duplicate_rows(reading.X, reading.y, is_shuffled)
        findings += diagnostics.find_data_faults(reading.X, reading.y)

        class_count = reading.y.nunique()
        affordable_size = MAX_SAMPLE_COST // (_count_inputs(reading.X) * class_count)
        default_size = min(max(affordable_size, MIN_SAMPLE_SIZE), MAX_SAMPLE_SIZE)
        rows = _sample_rows(reading.y, max_rows or default_size)
        cost = len(rows) * reading.X.shape[1] * class_count
        limits.require_at_most(cost, limits.MAX_FITTED, "sampled rows times columns times classes")
        X, labels = reading.X.iloc[rows], pd.factorize(reading.y, sort=True)[0][rows]
        groups, times = _take(reading.groups, rows), _take(reading.times, rows)
        clusters = groups if duplicates is None else duplicates[rows]
        folds = _make_folds(labels, clusters, times, repeats, duplicates is not None)

        if times is not None:
            clusters = times.argsort(kind="stable").argsort() * TIME_BLOCK_COUNT // len(rows)
        jobs: dict[str, Callable[[], Any]] = {
            "Diagnosing": partial(diagnostics.compute_diagnosis, X, labels, groups),
            "Counting witnesses": partial(count_witnesses, X, labels, groups=clusters),
        }
        for name in CANDIDATES:
            candidate = _make_candidate(name, reading.X)
            jobs[candidate.title] = partial(_cross_validate, candidate, X, labels, groups, folds)
        executor = two_cores if isinstance(two_cores, Executor) else None
        if two_cores and not executor:
            # Unlike multiprocessing's, joblib's workers do not run the main script again.
            executor = worker = ProcessPoolExecutor(1)
            cleanup.callback(worker.shutdown, kill_workers=True)
        diagnosis, witnesses, *trials = _run_jobs(jobs, executor, progress_bar)

    runs = {name: run for name, (run, _) in zip(CANDIDATES, trials, strict=True)}
    findings[:0] = diagnostics.find_leaks(diagnosis.auc_alone)
    findings += [finding for _, convergence in trials for finding in convergence]
    tasks = verdicts.TASK_METRICS.items()
    task_verdicts = {task: verdicts.compute_verdict(runs, metric) for task, metric in tasks}
    units = folds.scored_rows if duplicates is None else duplicates[rows][folds.scored_rows]
    choice = verdicts.select_model(runs, len(np.unique(units)) if is_shuffled else None)
    return Audit(
        reading, findings, len(rows), folds, diagnosis, witnesses, runs, task_verdicts, choice
    )


def _run_jobs[T](
    jobs: dict[str, Callable[[], T]], executor: Executor | None, progress_bar: tqdm
) -> list[T]:
    """Run `jobs` from the first, while `executor`'s worker runs them from the last."""
    queue, results = deque(jobs), {}
    futures: dict[str, Future[T]] = {}
    while queue:
        progress_bar.update()
        if executor and all(future.done() for future in futures.values()):
            title = queue.pop()
            futures[title] = executor.submit(jobs[title])
        else:
            progress_bar.set_description_str(title := queue.popleft())
            results[title] = jobs[title]()
    return [futures[title].result() if title in futures else results[title] for title in jobs]


def _make_candidate(name: str, X: pd.DataFrame) -> Candidate:
    """Return a clone of the candidate `name`, configured for the features of `X`."""
    title, estimator, expression = CANDIDATES[name]
    estimator = clone(estimator)
    if name == "logistic" and diagnostics.find_high_cardinality_features(X):
        parameter = "columntransformer__remainder__max_categories"
        estimator.set_params(**{parameter: MAX_CATEGORIES})
        expression += f".set_params({parameter}={MAX_CATEGORIES})"
    return Candidate(title, estimator, expression)


def _cross_validate(
    candidate: Candidate, X: pd.DataFrame, labels: Labels, groups: Labels | None, folds: Folds
) -> tuple[HeldOut, list[Finding]]:
    """Return the out-of-fold predictions of the scored rows, and any failure to converge."""
    # Other warnings concern rare classes and empty features, which the findings cover.
    with threadpool_limits(1), warnings.catch_warnings(record=True, action="always") as caught:
        run = held_out(candidate.estimator, X, labels, folds.splits, groups=groups)
    rows, findings = folds.scored_rows, []
    if any(warning.category is ConvergenceWarning for warning in caught):
        findings.append(diagnostics.make_finding("convergence", [], title=candidate.title))
    splits = [
        [(train, np.flatnonzero(np.isin(rows, test))) for train, test in split]
        for split in folds.splits
    ]
    return HeldOut(run.labels[rows], run.log_proba[:, rows], splits), findings


def _take[T: np.ndarray](values: T | None, rows: Indices) -> T | None:
    """Index an optional array."""
    return None if values is None else values[rows]


def _count_inputs(X: pd.DataFrame) -> int:
    """Return the width of `X` after one-hot encoding for logistic regression."""
    category_counts = X.select_dtypes("category").nunique().clip(upper=MAX_CATEGORIES)
    return int(X.shape[1] - len(category_counts) + category_counts.sum())


def _sample_rows(y: pd.Series, size: int) -> Indices:
    """Return a stratified sample of about `size` rows, with at least `MIN_CLASS_ROWS` a class."""
    if len(y) <= size:
        return np.arange(len(y))
    rng = np.random.default_rng(0)
    samples = [
        rng.permutation(rows)[: max(round(len(rows) * size / len(y)), limits.MIN_CLASS_ROWS)]
        for rows in y.groupby(y.to_numpy()).indices.values()
    ]
    return np.sort(np.concatenate(samples))


def _make_folds(
    labels: Labels, groups: Labels | None, times: Vector | None, repeats: int, are_duplicates: bool
) -> Folds:
    """Split by `times`, by `groups` or at random. `are_duplicates` says what the groups are."""
    if times is not None:
        splits = [_split_by_time(times, groups)]
        description = "folds, each later than the rows it learns from"
    elif groups is not None:
        if (group_count := len(np.unique(groups))) < MIN_FOLD_COUNT:
            raise limits.Refusal(
                f"--group needs at least {MIN_FOLD_COUNT} groups, and the column has {group_count}."
            )
        repeats = repeats if group_count > FOLD_COUNT else 1
        splits = stratified_splits(labels, repeats, FOLD_COUNT, groups=groups)
        description = f"folds that keep {'duplicates' if are_duplicates else 'groups'} together"
    else:
        splits, description = stratified_splits(labels, repeats, FOLD_COUNT), "stratified folds"
    splits = [_drop_unlearnable_classes(labels, split) for split in splits]
    test_counts = np.zeros(len(labels))
    for _, test in (fold for split in splits for fold in split):
        test_counts[test] += 1
    is_scored = test_counts == len(splits)
    splits = [[fold for fold in split if is_scored[fold[1]].any()] for split in splits]
    if min(map(len, splits)) < MIN_FOLD_COUNT or len(np.unique(labels[is_scored])) < 2:
        raise limits.Refusal(
            f"Too little data to tell: split by {'group' if times is None else 'time'}, the rows "
            f"do not make {MIN_FOLD_COUNT} folds that can learn and test two classes."
        )
    description += f", dealt {len(splits)} times" if len(splits) > 1 else ""
    return Folds(splits, np.flatnonzero(is_scored), f"{len(splits[0])} {description}")


def _split_by_time(times: Vector, groups: Labels | None) -> Split:
    """Split the later half into blocks, each tested after training on all earlier rows.

    Unlike `TimeSeriesSplit`, this keeps equal times in one block, and removes a block's `groups`
    from its training rows.
    """
    quantiles = np.linspace(0.5, 1, FOLD_COUNT + 1)[:-1]
    starts, split = np.unique(np.nanquantile(times, quantiles, method="higher")), []
    for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
        is_train, is_test = times < start, (start <= times) & (times < end)
        if groups is not None:
            is_train &= ~np.isin(groups, groups[is_test])
        split.append((np.flatnonzero(is_train), np.flatnonzero(is_test)))
    return split


def _drop_unlearnable_classes(labels: Labels, split: Split) -> Split:
    """Drop from each fold the classes with too few training rows, and folds left with one class."""
    folds = []
    for train, test in split:
        is_learnable = np.bincount(labels[train], minlength=labels.max() + 1) >= INNER_FOLD_COUNT
        if is_learnable.sum() > 1:
            folds.append((train[is_learnable[labels[train]]], test[is_learnable[labels[test]]]))
    return folds

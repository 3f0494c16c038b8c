"""Score a file in bounded memory: parse a batch of rows, predict, and write them out."""

import codecs
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from nbcode import scores
from nbcode._typing import Indices, Matrix
from nbcode.audit.bundle import StoredSpec, load_bundle
from nbcode.audit.drift import DriftMonitor
from nbcode.audit.io import spec as grammar
from nbcode.audit.io.inference import adapt_date_orders, adapt_decimal_marks
from nbcode.audit.io.layout import TOTALS, TableReader
from nbcode.audit.io.sources import open_source
from nbcode.audit.io.spec import TEXT, Batch, ColumnSpec, Options, parse_batch, to_text
from nbcode.audit.limits import MIN_CLASS_ROWS, Refusal, check_destination
from nbcode.audit.messages import Occurrences, format_count, quote_text, render_template
from nbcode.storage import get_kind, get_schema
from nbcode.storage.file import write_atomically
lazy from nbcode.audit.report import format_table

BATCH_CELLS = 400_000
MAX_AUC_CELLS = 200_000  # rows times classes; beyond it, AUC is that of a random sample
REASON_COUNT = 3
MEAN_SCORES = {"accuracy": scores.accuracy, "log_loss": scores.log_loss, "brier": scores.brier}
SCORE_TITLES = {"accuracy": "Accuracy", "auc": "AUC", "log_loss": "Log loss", "brier": "Brier"}


@dataclass
class ScoringSummary:
    """What `score` found. It prints as the summary of `nbcode score`.

    Attributes
    ----------
    added : list of str
        The names of the new columns.
    labels : dict
        The number of rows predicted to be in each class.
    unscored, unreadable : dict of str to Occurrences
        The rows copied with no score, by reason, and the cells read as missing, by column.
    drift : dict of str to list of str
        The significant changes since training, by column.
    scores, held_out : dict of str to float
        `accuracy`, `auc`, `log_loss` and `brier` on this file's labelled rows, and in the audit.
    """

    path: Path
    out: Path
    description: str
    added: list[str]
    escapes_formulas: bool
    target: str | None = None
    has_training_ranges: bool = False
    labels: dict[Hashable, int] = field(default_factory=dict)
    row_count: int = 0
    labelled_count: int = 0
    auc_sample_size: int = 0
    above_header: Occurrences = field(default_factory=Occurrences)
    formulas: Occurrences = field(default_factory=Occurrences)
    missing_labels: Occurrences = field(default_factory=Occurrences)
    unknown_labels: Occurrences = field(default_factory=Occurrences)
    unscored: dict[str, Occurrences] = field(default_factory=lambda: defaultdict(Occurrences))
    unreadable: dict[str, Occurrences] = field(default_factory=lambda: defaultdict(Occurrences))
    changed_marks: set[str] = field(default_factory=set)
    changed_orders: dict[str, str] = field(default_factory=dict)
    drift: dict[str, list[str]] = field(default_factory=dict)
    insignificant_outliers: list[str] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    held_out: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.as_text()

    def as_text(self, width: int = 80) -> str:
        """Return the summary, wrapped to `width` columns."""
        rows = [["", *SCORE_TITLES.values()]]
        title = f"This file, {format_count(self.labelled_count, 'row')}"
        for name, values in (title, self.scores), ("Held out in the audit", self.held_out):
            texts = [f"{values.get(key, np.nan):.3f}" for key in SCORE_TITLES]
            if values:
                rows.append([name, *({"nan": "–", "inf": "infinite"}.get(t, t) for t in texts)])
        table = format_table(rows, width, 1, wrap_all=False) if self.scores else ""
        return render_template("scoring.jinja", **vars(self), width=width, table=table).strip()


def score(
    model: str | Path,
    path: str | Path,
    out: str | Path,
    *,
    explain: bool = False,
    prefix: str = "",
    lenient: bool = False,
    target: str | None = None,
    missing: Sequence[str] = (),
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: str | None = None,
    progress: bool = False,
) -> ScoringSummary:
    r"""Copy a file, adding a saved model's prediction and probabilities to every row.

    Parameters
    ----------
    model : str or Path
        A file from `save_audit` or `nbcode.save`.
    path : str or Path
        The delimited text file, xlsx workbook or Parquet file to score.
    out : str or Path
        The CSV file to write, atomically. It is tab-separated if its name ends in ".tsv".
    explain : bool, default=False
        Whether to add each row's three largest pieces of evidence.
    prefix : str, default=""
        The prefix of the new columns' names.
    lenient : bool, default=False
        Whether an unreadable cell is missing, rather than an error.
    target : str, optional
        The name of the label column, if it is not the stored one.
    missing : sequence of str, default=()
        More spellings of a missing value.
    decimal, dates, encoding, sheet, header : str, optional
        As in `read_table`. They override the stored rules.
    progress : bool, default=False
        Whether to show a progress bar on a terminal.

    Returns
    -------
    ScoringSummary

    Raises
    ------
    Refusal
        If the model is damaged, or the file lacks one of its columns or has an unreadable cell.

    Examples
    --------
    >>> import tempfile, nbcode
    >>> X = pd.DataFrame({"sky": ["grey", "grey", "blue", "blue"]})
    >>> with tempfile.TemporaryDirectory() as name:
    ...     model, path, out = (Path(name, file) for file in ("m.json", "new.csv", "out.csv"))
    ...     nbcode.save(nbcode.NaiveBayes().fit(X, ["rain", "rain", "dry", "dry"]), model)
    ...     _ = path.write_text("sky\nGrey\nblue\nblue\n")
    ...     score(model, path, out).labels
    {'dry': 2, 'rain': 1}
    """
    model, path, out = Path(model), Path(path), Path(out)
    options = Options(
        target or "",
        missing=missing,
        decimal=decimal,
        dates=dates,
        encoding=encoding,
        sheet=sheet,
        header=header,
    )
    check_destination(out, "scores", {"input": path, "model": model})
    estimator, spec = load_bundle(model)
    if explain and not hasattr(estimator, "evidence") and get_kind(estimator) != "base_rate":
        raise Refusal("--explain needs a model whose score is a sum of evidence, and this is not.")
    bar = tqdm(desc="Scoring", unit=" rows", leave=False, disable=None if progress else True)
    with open_source(path, options, spec) as source, bar, threadpool_limits(1):
        reader, classes = TableReader(source, options, spec), estimator.classes_.tolist()
        added = _name_added_columns(reader, classes, prefix, explain)
        summary = ScoringSummary(path, out, source.description, added, not source.separator)
        scorer = Scorer(estimator, spec, reader, options, summary, explain, lenient)
        row_size = (reader.width + len(classes)) * (max(len(classes) // 4, 1) if explain else 1)
        names = [pa.array([name], TEXT) for name in [*reader.header, *map(_escape_formula, added)]]
        with write_atomically(out) as temporary_path, temporary_path.open("wb") as file:
            file.write(codecs.BOM_UTF8 * source.has_bom)
            file.write(_format_rows(names, np.array([reader.line]), summary))
            for batch in reader.iterate_batches(max(BATCH_CELLS // max(row_size, 20), 100)):
                columns = [*map(to_text, batch.columns.values()), *scorer.score_batch(batch)]
                file.write(_format_rows(columns, batch.lines, summary))
                bar.update(len(batch.lines))
    return scorer.summarize()


def _name_added_columns(
    reader: TableReader, classes: list[Hashable], prefix: str, explain: bool
) -> list[str]:
    """Return the names of the new columns, or refuse if the file already has one."""
    added = ["label", *(f"p_{label}" for label in classes)]
    for rank in range(1, REASON_COUNT + 1) if explain else []:
        added += f"reason_{rank}", f"evidence_{rank}"
    added, header = [prefix + name for name in added], [name.strip() for name in reader.header]
    if reader.target_heading == added[0]:
        added[0] = f"predicted_{added[0]}"
    if conflicts := [name for name in added if name in header]:
        raise Refusal(
            f"{reader.location} already has {quote_text(conflicts)}, which scoring would add; "
            "pass a --prefix for the new columns, such as --prefix new_."
        )
    return added


@dataclass
class Scorer:
    """Score consecutive batches of one file, and accumulate `summary`."""

    model: BaseEstimator
    stored_spec: StoredSpec
    reader: TableReader
    options: Options
    summary: ScoringSummary
    explain: bool
    lenient: bool

    def __post_init__(self) -> None:
        spec, self.classes = self.stored_spec, self.model.classes_.tolist()
        self.spec = replace(spec, missing=[*spec.missing, *self.options.missing])
        self.monitors = {c.name: DriftMonitor(c, spec.row_count) for c in spec.columns}
        self.label_counts: Indices = np.zeros(len(self.classes), dtype=int)
        self.score_sums = dict.fromkeys(MEAN_SCORES, 0.0)
        self.column_sums = self.column_maxima = np.zeros(len(spec.columns))
        self.rng = np.random.default_rng(0)
        # Each row has a random key, the label and the log-probabilities.
        self.auc_sample = np.empty((0, 2 + len(self.classes)))

    def score_batch(self, batch: Batch) -> list[pa.Array]:
        """Return the new columns of `batch`, which are blank in the rows that are not data."""
        columns = [pa.array([], TEXT)] * len(self.summary.added)
        if len((data := batch.select(batch.skip_reasons == "")).lines):
            X, y = self._parse_rows(data)
            if self._has_sums_row(X, y, batch.is_last):
                batch.skip_reasons[batch.lines == data.lines[-1]] = TOTALS
                data, X, y = batch.select(batch.skip_reasons == ""), X[:-1], y[:-1]
            columns = self._predict_rows(data, X, y) if len(X) else columns
        is_skipped = batch.skip_reasons != ""
        for row in np.flatnonzero(is_skipped):
            self.summary.unscored[batch.skip_reasons[row]].add([batch.lines[row]])
        self.summary.row_count += len(batch.lines)
        indices = pa.array(np.cumsum(~is_skipped) - 1, mask=is_skipped)
        return [cells.take(indices).fill_null("") for cells in columns]

    def _parse_rows(self, batch: Batch) -> tuple[pd.DataFrame, pd.Categorical]:
        """Return the features and labels of data rows. With no target, every label is missing."""
        if not self.label_counts.any():
            self.spec = adapt_decimal_marks(self.spec, self.reader, batch, self.options.decimal)
        self.spec = adapt_date_orders(self.spec, batch, self.options.dates)
        float_names = self.reader.float_names  # a stored float is formatted with a point
        columns = [
            replace(c, decimal=".") if c.name in float_names else c for c in self.spec.columns
        ]
        X, unreadable_rows = parse_batch(batch, replace(self.spec, columns=columns))
        for column in (column for column in columns if column.name in unreadable_rows):
            name, rows = column.name, unreadable_rows[column.name]
            texts = batch.get_texts(name, rows)
            if not self.lenient and not column.words_are_missing:
                raise batch.make_refusal(name, rows[0], _explain_unreadable(texts[0], column))
            self.summary.unreadable[name].add(batch.lines[rows], texts)
        if not (target := self.reader.target):
            return X, pd.Categorical.from_codes(np.full(len(X), -1), [])
        spec = replace(self.spec, columns=[ColumnSpec(target, "levels", categories=self.classes)])
        return X, parse_batch(batch, spec)[0][target].array

    def _has_sums_row(self, X: pd.DataFrame, y: pd.Categorical, is_last: bool) -> bool:
        """Add to the column sums, and return whether the file's last row only repeats them."""
        is_numeric = np.array([column.kind != "levels" for column in self.spec.columns])
        values = np.zeros(X.shape)
        values[:, is_numeric] = X.loc[:, is_numeric]
        rows = np.nan_to_num(values[:-1] if is_last else values)
        self.column_sums = self.column_sums + rows.sum(axis=0)
        self.column_maxima = np.maximum(self.column_maxima, np.abs(rows).max(axis=0, initial=0))
        has_few_rows = self.label_counts.sum() + len(rows) < MIN_CLASS_ROWS
        if not is_last or has_few_rows or 0 <= y.codes[-1] < len(self.classes):
            return False
        is_sum = np.isclose(values[-1], self.column_sums, rtol=1e-3) & is_numeric
        exceeds_rows = (np.abs(values[-1]) > self.column_maxima).any()
        return bool(exceeds_rows and (is_sum | X.iloc[-1].isna().to_numpy()).all())

    def _predict_rows(self, batch: Batch, X: pd.DataFrame, y: pd.Categorical) -> list[pa.Array]:
        """Return the new columns of data rows, and update the drift monitors and the scores."""
        for name, monitor in self.monitors.items():
            monitor.update(X[name])
        features = self._convert_features(X)
        log_proba = scores.exact_log_proba(self.model, features)
        if self.reader.target:
            self._update_scores(batch, y, log_proba)
        predictions = log_proba.argmax(axis=1)
        self.label_counts += np.bincount(predictions, minlength=len(self.classes))
        labels = np.array([_escape_formula(str(label)) for label in self.classes], dtype=object)
        columns = [labels[predictions], *(list(map(repr, p)) for p in np.exp(log_proba).T.tolist())]
        if self.explain:
            columns += self._explain_rows(batch, X, features, log_proba)
        return [pa.array(texts, TEXT) for texts in columns]

    def _convert_features(self, X: pd.DataFrame) -> pd.DataFrame:
        """Give `X` the model's feature names, and its types if it was fitted to times in Python."""
        if (schema := get_schema(self.model)) is None:
            return X
        X = X.copy(deep=False)
        for index, column in enumerate(self.spec.columns):
            if schema.numeric.get(index):
                scale, dtype = (864e5, "M8[ms]") if column.kind == "dates" else (1e3, "m8[ms]")
                X[column.name] = np.round(X[column.name].to_numpy() * scale).astype(dtype)
        return X.set_axis(schema.columns, axis=1)

    def _update_scores(self, batch: Batch, y: pd.Categorical, log_proba: Matrix) -> None:
        """Add the rows that have a known label to the sums of scores and to the AUC's sample."""
        class_count = len(self.classes)
        is_missing, is_unknown = y.codes < 0, y.codes >= class_count
        self.summary.missing_labels.add(batch.lines[is_missing])
        self.summary.unknown_labels.add(batch.lines[is_unknown], y.categories[class_count:])
        is_known = ~is_missing & ~is_unknown
        labels, log_proba = y.codes[is_known].astype(np.intp), log_proba[is_known]
        if not len(labels):
            return
        self.summary.labelled_count += len(labels)
        for name, compute_score in MEAN_SCORES.items():
            self.score_sums[name] += compute_score(labels, log_proba) * len(labels)
        rows = np.column_stack([self.rng.random(len(labels)), labels, log_proba])
        self.auc_sample, size = np.vstack([self.auc_sample, rows]), MAX_AUC_CELLS // class_count
        if len(self.auc_sample) > size:
            self.auc_sample = self.auc_sample[self.auc_sample[:, 0].argpartition(size)[:size]]

    def _explain_rows(
        self, batch: Batch, X: pd.DataFrame, features: pd.DataFrame, log_proba: Matrix
    ) -> list[list[str]]:
        """Return the largest evidence for each prediction against the runner-up, and its cells."""
        if get_kind(self.model) == "base_rate":
            return [[""] * len(X)] * 2 * REASON_COUNT
        owners, rows = self.model.additive_model_.list_owners(X.shape[1]), np.arange(len(X))
        evidence = self.model.evidence(features).to_numpy().reshape(len(X), -1, len(owners))
        class_count = len(self.classes)
        implicit_count = class_count - evidence.shape[1]  # with two classes, the first's is 0
        evidence = np.pad(evidence, ((0, 0), (implicit_count, 0), (0, REASON_COUNT)))
        first, second = (-log_proba).argsort(axis=1, kind="stable")[:, [0, 1 % class_count]].T
        margins = (evidence[rows, first] - evidence[rows, second]).round(3)
        columns: list[list[str]] = []
        is_missing = X.isna().to_numpy()
        for terms in (-np.abs(margins)).argsort(axis=1, kind="stable")[:, :REASON_COUNT].T:
            amounts = margins[rows, terms]
            reasons: NDArray[np.object_] = np.full(len(X), "", dtype=object)
            for term in np.unique(terms[amounts != 0]):
                indices = np.flatnonzero((terms == term) & (amounts != 0))
                for position, index in enumerate(owners[term]):
                    name = X.columns[index]
                    cells = pc.utf8_trim_whitespace(to_text(batch.columns[name].take(indices)))
                    texts = pc.if_else(is_missing[indices, index], "(missing)", cells)
                    start = f" and {name} = " if position else _escape_formula(f"{name} = ")
                    reasons[indices] += start + texts.to_numpy(zero_copy_only=False)
            columns += reasons.tolist(), [f"{a:.3f}" if a else "" for a in amounts.tolist()]
        return columns

    def summarize(self) -> ScoringSummary:
        """Complete `summary` after the last batch, and return it."""
        summary, reader, monitors = self.summary, self.reader, self.monitors.items()
        summary.above_header.add(reader.title_lines)
        summary.target = reader.target_heading
        summary.held_out, summary.has_training_ranges = self.spec.held_out, self.spec.row_count > 0
        for old, new in zip(self.stored_spec.columns, self.spec.columns, strict=True):
            if old.decimal and new.decimal and new.decimal != old.decimal:
                summary.changed_marks.add(new.decimal)
            if new.order and new.order != old.order:
                summary.changed_orders[new.name] = new.order
        summary.labels = dict(zip(self.classes, self.label_counts.tolist(), strict=True))
        summary.drift = {name: changes for name, m in monitors if (changes := m.describe_changes())}
        summary.insignificant_outliers = [n for n, m in monitors if m.has_insignificant_outliers]
        if count := summary.labelled_count:
            sample, summary.auc_sample_size = self.auc_sample, len(self.auc_sample)
            summary.scores = {name: total / count for name, total in self.score_sums.items()}
            summary.scores["auc"] = scores.auc(sample[:, 1].astype(np.intp), sample[:, 2:])
        return summary


def _explain_unreadable(text: str, column: ColumnSpec) -> str:
    """Return why `text` is not a value of `column`, and which option would read it."""
    expected: str = column.kind
    if column.kind == "numbers":
        expected = f"numbers in {column.unit!r}" if column.unit else "plain numbers"
        mark = grammar.OTHER_MARK[column.decimal or "."]
        value = grammar.parse_numbers(pa.array([text], TEXT), column, mark, set())[0]
        if abs(value) <= grammar.MAX_MAGNITUDE:
            return (
                f"but the column's decimal mark is {column.decimal!r}; correct it or, if the "
                f"file's mark has changed, pass --decimal {mark}"
            )
    advice = "correct it, or pass --lenient to read such cells as missing"
    return f"where the model takes {expected}; {advice}"


# A superset of the cells that `_escape_formula` changes, which excludes most negative numbers.
_POSSIBLE_FORMULA = r"^ *(?:[=@\t\r]|[+-].*[^\d.,%$€£])"


def _escape_formula(cell: str) -> str:
    """Prefix an apostrophe to a cell that a spreadsheet would run as a formula.

    >>> [_escape_formula(cell) for cell in ("=1+1", "-1", "+", "yes")]
    ["'=1+1", '-1', '+', 'yes']
    """
    text = cell.lstrip(" ")
    if not text.startswith(("=", "+", "-", "@", "\t", "\r")) or len(text.strip()) < 2:
        return cell
    return cell if text[0] in "+-" and grammar.is_number(text) else f"'{cell}"


def _format_rows(columns: list[pa.Array], lines: Indices, summary: ScoringSummary) -> bytes:
    """Return `columns` as UTF-8 CSV, and add the input's formula-like cells to `summary`."""
    cells, size = pa.concat_arrays(columns), len(lines)
    input_cells = cells[: len(cells) - len(summary.added) * size]
    suspects = pc.indices_nonzero(pc.match_substring_regex(input_cells, _POSSIBLE_FORMULA))
    texts = dict(zip(suspects.to_pylist(), cells.take(suspects).to_pylist(), strict=True))
    formulas = {text for text in set(texts.values()) if _escape_formula(text) != text}
    indices = [index for index, text in texts.items() if text in formulas]
    if indices and summary.escapes_formulas:  # a text file's cells are never changed
        escaped = pa.array([_escape_formula(texts[index]) for index in indices], TEXT)
        cells = pc.replace_with_mask(cells, np.isin(np.arange(len(cells)), indices), escaped)
    indices.sort(key=lambda index: index % size)  # from column order to row order
    summary.formulas.add([lines[i % size] for i in indices], (texts[i] for i in indices))

    separator = "\t" if summary.out.suffix.lower() == ".tsv" else ","
    special, content = f'{separator}"\r\n', cells.buffers()[2].to_pybytes()
    if any(byte in content for byte in special.encode()):
        needs_quotes = pc.match_substring_regex(cells, f"[{special}]")
        escaped = pc.replace_substring(cells.filter(needs_quotes), '"', '""')
        quoted = pc.replace_substring_regex(escaped, r"(?s)^(.*)$", r'"\1"', max_replacements=1)
        cells = pc.replace_with_mask(cells, needs_quotes, quoted)
    columns = [cells.slice(start, size) for start in range(0, len(cells), size)]
    rows = pc.binary_join_element_wise(*columns, pa.scalar(separator, TEXT))
    return "\r\n".join([*rows.to_pylist(), ""]).encode()

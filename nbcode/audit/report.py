"""Render an audit as text, HTML or JSON.

report.jinja and report_model.jinja hold the prose. report.txt.jinja and report.html.jinja lay it
out. This module selects the values that they show, and draws the figures.
"""

import base64
import io
import json
import math
import shlex
import textwrap
import warnings
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tabulate import tabulate
lazy import matplotlib.style
lazy from matplotlib.backends.backend_svg import FigureCanvasSVG
lazy from matplotlib.figure import Figure
lazy from matplotlib.layout_engine import ConstrainedLayoutEngine

from nbcode import explain, plots, scores
from nbcode._preprocessing.parsers import normalize_text
from nbcode.audit import verdicts
from nbcode.audit.evaluation import CANDIDATES, Audit
from nbcode.audit.messages import render_template, wrap_text
from nbcode.compare import Interval

GROUP_LETTERS = "ABCDEFGHIJ"
MAX_HEAT_MAP_FEATURES = 20  # whose names are still legible on a phone
MAX_SCORECARD_LINES, MAX_EVIDENCE_LINES = 12, 8
MIN_CELL_WIDTH = 13
DESKTOP_WIDTH, PHONE_WIDTH = 6.1, 3.3  # of a figure, in inches
COLOURS = {"naive_bayes": plots.RED, "logistic": plots.BLUE, "weighted": plots.GREEN}
FIGURE_STYLE: dict[Any, object] = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.edgecolor": plots.GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
    "svg.fonttype": "none",  # the browser's fonts cover scripts that Matplotlib's lack
    "svg.hashsalt": "audit",  # deterministic element IDs
}


def as_text(
    audit: Audit,
    section: str | None = None,
    width: int = 80,
    *,
    model_path: str | Path = "model.json",
) -> str:
    """Render an audit as plain text.

    Parameters
    ----------
    audit : Audit
    section : str, optional
        The heading of the one section to render. By default, all are rendered except "The
        recommended model", which needs a fit.
    width : int, default=80
        The line width.
    model_path : str or Path, default="model.json"
        The model file to name in the suggested commands.

    Returns
    -------
    str

    See Also
    --------
    audit : Its example renders a result.
    """
    text = _render_report("report.txt.jinja", audit, model_path, section=section, width=width)
    if not text.strip():
        raise ValueError(f"section must be one of the report's headings; got {section!r}.")
    return text.replace("\n\n\n", "\n\n").strip("\n")


def as_html(audit: Audit, *, model_path: str | Path = "model.json") -> str:
    """Render an audit as an HTML page that needs no other file, script or network access.

    Parameters
    ----------
    audit : Audit
    model_path : str or Path, default="model.json"
        The model file to name in the suggested commands.

    Returns
    -------
    str

    See Also
    --------
    audit : Its example renders a result.
    """
    return _render_report("report.html.jinja", audit, model_path, section=None)


def as_json(audit: Audit) -> str:
    """Render an audit as strict JSON, in which a number that is not finite is null.

    Parameters
    ----------
    audit : Audit

    Returns
    -------
    str
        An object with the fields that docs/audit.md lists.

    See Also
    --------
    audit : Its example renders a result.
    """
    reading, runs, diagnosis = audit.reading, audit.runs, audit.diagnosis._asdict()
    del diagnosis["strengths"]
    record = {
        "file": str(reading.path),
        "format": reading.description,
        "target": reading.y.name,
        "rows": len(reading.y),
        "classes": reading.y.value_counts().sort_index().to_dict(),
        "columns": reading.kinds,
        "notes": reading.notes,
        "left_out": reading.left_out,
        "findings": audit.findings,
        "folds": audit.folds.description,
        "rows_sampled": audit.sample_size,
        "rows_scored": len(audit.folds.scored_rows),
        **audit.scores.to_dict(),
        "against_logistic": {
            name: {
                metric: verdicts.compute_difference(run, runs["logistic"], metric)
                for metric in verdicts.METRICS
            }
            for name, run in runs.items()
            if name != "logistic"
        },
        "verdicts": audit.verdicts,
        "witnesses": {key: getattr(audit.witnesses, key) for key in ("overcount", "effective")},
        "diagnosis": diagnosis,
        "recommendation": audit.choice,
        "code": audit.code,
    }
    return json.dumps(_convert_to_json(record), indent=1, allow_nan=False)


def _convert_to_json(value: object) -> object:
    """Recursively convert named tuples to dictionaries, and non-finite floats to None."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_convert_to_json, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _render_report(template: str, audit: Audit, model_path: str | Path, **layout: object) -> str:
    """Render the layout `template`, with the values and functions that the prose needs."""
    return render_template(
        template,
        **layout,
        audit=audit,
        file_name=normalize_text(audit.reading.path.name),
        model_path=str(model_path),
        candidates=CANDIDATES,
        group_letters=GROUP_LETTERS,
        verdicts=verdicts,
        scores=scores,
        explain=explain,
        shell_join=shlex.join,
        format_score=format_score,
        format_interval=format_interval,
        format_table=format_table,
        summarize_model=_summarize_model,
        partition_copies=_partition_copies,
        select_heat_map_features=_select_heat_map_features,
        plots={"calibration": plot_calibration, "dependence": plot_dependence},
        render_images=_render_images,
    )


def format_score(value: float, sign: str = "") -> str:
    """Format a score, which may be huge or infinite, with the format specifier's `sign` option.

    >>> format_score(0.25), format_score(-0.0001, "+"), format_score(3.2e17), format_score(math.inf)
    ('0.250', '+0.000', '3.2e+17', 'infinite')
    """
    if math.isinf(value):
        return "infinite"
    return format(value, f"{sign}z.{verdicts.DIGITS}f" if abs(value) < 1e4 else f"{sign}.1e")


def format_interval(interval: Interval | None) -> str:
    """Format a difference and its confidence interval.

    >>> format_interval(Interval(-0.00025, -0.0003, -0.0002))
    '+0.000 (+0.000 to +0.000)'
    """
    if interval is None:
        return "no interval"
    return "{} ({} to {})".format(*(format_score(bound, "+") for bound in interval))


def format_table(rows: list[list[str]], width: int, text_count: int, wrap_all: bool) -> str:
    """Lay out headings and rows. The first `text_count` columns are left-aligned and may wrap."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    wrappable = slice(None if wrap_all else text_count)
    while sum(widths) + 2 * (len(widths) - 1) > width and max(widths[wrappable]) > MIN_CELL_WIDTH:
        widths[widths.index(max(widths[wrappable]))] -= 1
    cells = [[wrap_text(*cell, " ") for cell in zip(row, widths, strict=True)] for row in rows]
    alignments = ["left"] * text_count + ["right"] * (len(widths) - text_count)
    # The headings are passed as a row, because tabulate pads headers beyond `width`.
    rule, *lines, _ = tabulate(cells, colalign=alignments, disable_numparse=True).splitlines()
    lines.insert(max(heading.count("\n") + 1 for heading in cells[0]), rule)
    return "\n".join(lines)


def _partition_copies(names: list[str], copies: list[list[str]]) -> list[list[str]]:
    """Partition `names` into the sets of exact `copies` and single features, largest set first."""
    originals = {name: duplicates[0] for duplicates in copies for name in duplicates}
    partition: dict[str, list[str]] = {}
    for name in names:
        partition.setdefault(originals.get(name, name), []).append(name)
    return sorted(partition.values(), key=len, reverse=True)


def _summarize_model(audit: Audit) -> dict[str, object]:
    """Return the recommended model's scorecard, and its evidence for one typical row."""
    model, rows = audit.fit_for_report()
    y, classes = audit.reading.y.iloc[rows], model.classes_.tolist()
    # The typical row has the median probability among the first rows of the rarest class.
    label = y.value_counts().idxmin()
    X = audit.reading.X.iloc[rows[y == label][:200]]
    probabilities = model.predict_proba(X)
    index = probabilities[:, classes.index(label)].argsort(kind="stable")[len(X) // 2]
    ranking = np.argsort(-probabilities[index], kind="stable")
    first, second = (1, 0) if len(classes) == 2 else ranking[:2]
    evidence = explain.compute_row_evidence(model, X.iloc[[index]])
    evidence = evidence[first] - evidence[second]
    steps = explain.select_largest_terms(
        evidence, min((evidence != 0).sum() or 1, MAX_EVIDENCE_LINES)
    )
    intercept, terms = _split_scorecard(model.scorecard())
    start = intercept[0] if len(classes) == 2 else intercept[first] - intercept[second]
    return {
        "row_count": len(rows),
        "classes": classes,
        "intercept": intercept,
        "terms": terms,
        "line_number": X.index[index],
        "label": label,
        "probabilities": [(classes[i], probabilities[index, i]) for i in (first, second)],
        "evidence": [("Start", start), *steps.items(), ("Total", start + steps.sum())],
    }


def _split_scorecard(scorecard: pd.DataFrame) -> tuple[np.ndarray, list[dict[str, object]]]:
    """Return the intercept, and the non-zero terms by descending variance over the training rows.

    Points are vectors: the log-odds for two classes, and otherwise centred scores by class.
    """
    points = scorecard.filter(regex="^points").to_numpy()
    if points.shape[1] > 1:
        points = points - points.mean(axis=1, keepdims=True)
    is_zero = (abs(points) < 1e-12).all(axis=1)
    is_unused = scorecard.when.isin(["missing", "unseen"]) & (scorecard.support == 0) & is_zero
    lines = scorecard.assign(points=list(points))[~is_unused & (scorecard.when != "bends beyond")]
    keys = [key for key in ("column", "and_column") if key in lines]
    terms, variances = [], []
    for names, term in lines[1:].groupby(keys, sort=False):
        if is_zero[term.index].all():
            continue
        features, term_points = list(filter(None, names)), points[term.index]
        deviations = term_points - np.average(term_points, 0, term.support)
        variances.append(np.average((deviations**2).sum(axis=1), 0, term.support))
        # A numeric feature's lines are read together, so none of them can be omitted.
        shown = term
        if len(features) > 1 or term.when.iloc[0] == "is":
            weights = term.support * (abs(term_points).max(axis=1) if len(features) > 1 else 1)
            shown = term.loc[weights.nlargest(MAX_SCORECARD_LINES).index.sort_values()]
        terms.append({"features": features, "line_count": len(term), "lines": shown})
    return points[0], [terms[index] for index in np.argsort(-np.array(variances), kind="stable")]


def plot_calibration(audit: Audit, width: float = DESKTOP_WIDTH) -> Figure:
    """Plot histograms and reliability diagrams for naive Bayes and the model to use instead."""
    model = audit.choice.model
    alternative = "logistic" if model in ("base_rate", "naive_bayes") else model
    figure = Figure((width, 4.1 if width == DESKTOP_WIDTH else 3.5), layout="constrained")
    axes = figure.subplots(2, 2, sharex=True, sharey="row", height_ratios=[1, 2])
    for (top, bottom), name in zip(axes.T, ("naive_bayes", alternative), strict=True):
        run, colour = audit.runs[name], COLOURS.get(name, plots.PURPLE)
        proba = np.exp(run.log_proba[0])  # one repeat, so that the intervals count each row once
        event = np.ones_like(run.labels) if proba.shape[1] == 2 else proba.argmax(axis=1)
        event_proba = proba[np.arange(len(event)), event]
        plots.histogram(top, event_proba, colour)
        plots.reliability(bottom, run.labels == event, event_proba, colour)
        top.set_title(textwrap.fill(CANDIDATES[name].title, round(4.5 * width)))
        bottom.set_xlabel("Stated probability")
    axes[0, 0].set_ylabel("Rows")
    axes[1, 0].set_ylabel("Share that came true")
    return figure


def plot_dependence(audit: Audit, width: float = DESKTOP_WIDTH) -> Figure:
    """Plot a heat map of conditional dependence, with the redundant groups outlined."""
    is_wide = width == DESKTOP_WIDTH
    groups, names = _select_heat_map_features(audit)
    labels = _truncate_labels(names, 28 if is_wide else 16)
    height = 1.3 + 0.06 * max(map(len, labels)) + len(names) * (0.16 if is_wide else 0.125)
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    cells = plots.heat_map(axes, audit.diagnosis.strengths.loc[names, names], groups)
    axes.set(xticklabels=labels, yticklabels=labels, aspect="equal" if is_wide else "auto")
    sizes, letter_axis = np.array(list(map(len, groups))), axes.secondary_yaxis("right")
    letter_axis.set_yticks(sizes.cumsum() - sizes / 2, GROUP_LETTERS[: len(groups)], weight="bold")
    letter_axis.tick_params(length=0)
    letter_axis.spines[:].set_visible(False)
    location, shrink = ("right", 0.6) if is_wide else ("top", 1)
    figure.colorbar(cells, label="Strength", shrink=shrink, location=location)
    return figure


def _select_heat_map_features(audit: Audit) -> tuple[list[list[str]], list[str]]:
    """Return the members shown of each lettered group, and all features shown, in order."""
    strengths = audit.diagnosis.strengths
    members = [group["columns"] for group in audit.diagnosis.redundant_groups]
    groups = [[name for name in strengths if name in names] for names in members]
    del groups[len(GROUP_LETTERS) :]
    while sum(map(len, groups)) > MAX_HEAT_MAP_FEATURES:
        max(groups, key=len).pop()
    grouped = [name for names in groups for name in names]
    totals = strengths.drop(index=[name for names in members for name in names]).sum(axis=1)
    strongest = totals.nlargest(MAX_HEAT_MAP_FEATURES - len(grouped))
    return groups, grouped + [name for name in totals.index if name in strongest]


def _truncate_labels(names: list[str], max_length: int) -> list[str]:
    """Truncate `names`. Those that would become equal lose their common prefix first."""
    labels = {name: explain.truncate_value(name, max_length) for name in names}
    distinct_labels = []
    for name, label in labels.items():
        if len(clashes := [other for other in names if labels[other] == label]) > 1:
            start = [len(set(chars)) > 1 for chars in zip_longest(*clashes)].index(True)
            label = explain.truncate_value(f"…{name[start:]}", max_length)
        distinct_labels.append(label)
    return distinct_labels


def _render_images(plot: Callable[[Audit, float], Figure], audit: Audit) -> list[str]:
    """Return SVG data URLs of a figure at the desktop and phone widths."""
    urls = []
    with matplotlib.style.context(["default", FIGURE_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        for width in DESKTOP_WIDTH, PHONE_WIDTH:
            figure = FigureCanvasSVG(plot(audit, width)).figure
            # Laying the figure out here, at SVG's resolution, saves `savefig` a dry run.
            figure.set_dpi(72)
            ConstrainedLayoutEngine().execute(figure)
            figure.set_layout_engine(None)
            figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
            urls.append("data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode())
    return urls

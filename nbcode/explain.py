"""Plots of an additive classifier: the evidence in one prediction, and that of one feature."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral, Real

import numpy as np
import pandas as pd
from scipy.interpolate import krogh_interpolate
from scipy.special import softmax
lazy from matplotlib import pyplot as plt
lazy from matplotlib.axes import Axes
lazy from matplotlib.dates import ConciseDateFormatter, date2num

from nbcode._additive import MISSING, UNSEEN, Condition
from nbcode._base import AdditiveClassifier, make_integer_constraint
from nbcode._preprocessing.schema import convert_to_pandas, resolve_feature_indices
from nbcode._typing import Matrix, TableLike, Vector
from nbcode.plots import BLUE, GREEN, GREY, PALE, PURPLE, RED

CLASS_COLORS = [RED, BLUE, GREEN, PURPLE, "#e69f00", "#56b4e9", GREY, "#000000"]
MAX_CATEGORIES = 20  # in one plot
LEGEND_BELOW: dict = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 3.6}


def plot_evidence(
    model: AdditiveClassifier,
    row: TableLike | Mapping[Hashable, object],
    ax: Axes | None = None,
    *,
    label: Hashable = None,
    against: Hashable = None,
    most: int = 10,
) -> Axes:
    """Draw one prediction as a waterfall, from the prior through each term to the posterior.

    Parameters
    ----------
    model : fitted classifier
        One that has `evidence` and `scorecard`, such as `NaiveBayes` or `tuned_logistic()`.
    row : Series, mapping, array-like of shape (n_features,), or table of one row
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure of a suitable height.
    label, against : class labels, optional
        The two classes whose log-odds are drawn. By default these are the two most probable or,
        if there are only two, `classes_[1]` and `classes_[0]`.
    most : int, default=10
        How many of the largest terms get a bar of their own. The rest share one.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from nbcode import NaiveBayes
    >>> X = pd.DataFrame({"sky": ["grey", "grey", "blue", "blue"]})
    >>> model = NaiveBayes().fit(X, ["wet", "wet", "dry", "dry"])
    >>> print(plot_evidence(model, {"sky": "grey"}, Figure().subplots()).get_title())
    wet: 75.0%
    dry: 25.0%
    """
    _check_model(model)
    make_integer_constraint(1).check_value("most", most)
    X = _make_single_row_table(row, getattr(model, "feature_names_in_", ()))
    proba, prior_scores = model.predict_proba(X)[0], model._compute_prior_scores()
    first, second = _select_classes(model, proba, label, against)
    evidence = compute_row_evidence(model, X)
    steps = select_largest_terms(evidence[first] - evidence[second], most)
    totals = prior_scores[first] - prior_scores[second] + np.append(0, steps.cumsum())

    line_height = 0.42 if any("\n" in name for name in steps.index) else 0.27
    ax, y = ax or _make_axes(1.3 + line_height * (len(steps) + 2)), np.arange(len(steps) + 2)
    prior, posterior = (
        format_probability(softmax(prior_scores)[first]),
        format_probability(proba[first]),
    )
    row_names = ["before any evidence", *steps.index, "after all of it"]
    _label_rows(ax, row_names, [prior, *map(format_score, steps), posterior])
    ax.vlines(totals, y[:-1], y[1:], color=GREY, linewidth=0.6)
    ax.barh(y[1:-1], steps, 0.62, totals[:-1], color=np.where(steps > 0, BLUE, RED))
    ax.scatter(totals[[0, -1]], y[[0, -1]], 30, color="black", zorder=3)
    ax.use_sticky_edges = False
    ax.margins(x=0.05)
    name, other = (truncate_value(model.classes_[index], 24) for index in (first, second))
    ax.set_xlabel(f"Log-odds of {name}\nagainst {other}", parse_math=False)
    ax.set_title(
        f"{name}: {posterior}\n{other}: {format_probability(proba[second])}", parse_math=False
    )
    return ax


def plot_column(model: AdditiveClassifier, column: Hashable, ax: Axes | None = None) -> Axes:
    """Draw one feature's evidence over its range, with the number of training rows.

    These are the feature's own lines of `model.scorecard()`, to which a pair may add. Evidence that
    is conditional on a parent feature, as in TAN, is averaged over the parent's values.

    Parameters
    ----------
    model : fitted classifier
        One that has `evidence` and `scorecard`, such as `NaiveBayes` or `tuned_logistic()`.
    column : str or int
        The feature's name or index.
    ax : matplotlib.axes.Axes, optional
        By default, those of a new figure of a suitable height.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from nbcode import NaiveBayes
    >>> X = pd.DataFrame({"sky": ["grey", "grey", "blue", "blue"]})
    >>> model = NaiveBayes().fit(X, ["wet", "wet", "dry", "dry"])
    >>> plot_column(model, "sky", Figure().subplots()).get_xlabel()
    'Evidence for wet'
    """
    _check_model(model)
    [index] = resolve_feature_indices([column], names := model._schema.columns)
    table = next(table for table in model._list_tables() if table.owners == [index])
    conditions, scores, support = table.conditions[index], table.scores, table.support
    if len(table.conditions) == 2:
        support = (joint_support := support.reshape(len(conditions), -1)).sum(axis=1)
        scores = np.vecdot(scores.reshape(-1, *joint_support.shape), joint_support) / support
    classes = [truncate_value(name, 24) for name in model.classes_]
    scores = scores[1:] - scores[0] if len(classes) == 2 else scores - scores.mean(axis=0)
    quantity = f"Evidence for {classes[1]}" if len(classes) == 2 else "Evidence"
    has_legend = 2 < len(classes) <= len(CLASS_COLORS)
    if any(when in ("at", "up to", "curve at", "line at") for when, _ in conditions):
        ax = ax or _make_axes(3.2 + 0.7 * has_legend)
        _draw_numeric(ax, conditions, scores, support)
        ax.set_xlabel(truncate_value(names[index], 60), parse_math=False)
        ax.set_ylabel(quantity, parse_math=False)
    else:
        ax = ax or _make_axes(1.3 + 0.7 * has_legend + 0.25 * min(len(conditions), MAX_CATEGORIES))
        _draw_categorical(ax, conditions, scores, support)
        hidden_count = len(conditions) - MAX_CATEGORIES
        note = f"\n({hidden_count:,} rarer levels are not shown)" if hidden_count > 0 else ""
        ax.set_title(truncate_value(names[index], 40) + note, parse_math=False)
        ax.set_xlabel(quantity, parse_math=False)
    if has_legend:
        lines = ax.lines[-len(classes) :]
        for text in ax.legend(lines, classes, ncols=3, frameon=False, **LEGEND_BELOW).get_texts():
            text.set_parse_math(False)
    return ax


def _draw_numeric(ax: Axes, conditions: list[Condition], scores: Matrix, support: Vector) -> None:
    """Draw a line for each row of `scores` (n_classes, n_conditions), above bars of `support`."""
    lines = pd.DataFrame(conditions, dtype=object).query("value != ''").infer_objects()
    knots, kept = _convert_to_x(ax, lines.value), lines.index
    x, y, bar_x, bar_heights = _compute_line(lines.when, knots, scores[:, kept], support[kept])
    ax.axhline(0, color=PALE, linewidth=1)
    for heights, color in zip(y, colors := _get_colors(len(y)), strict=True):
        ax.plot(x, heights, color=color)
    # The support of the missing line is a difference, so it can be mere rounding error.
    if MISSING in conditions and support[missing_index := conditions.index(MISSING)] > 1e-6:
        missing_x = x[-1] + 0.1 * (x[-1] - x[0])
        bar_x, bar_heights = np.r_[bar_x, missing_x], np.r_[bar_heights, support[missing_index]]
        ax.scatter([missing_x] * len(y), scores[:, missing_index], 22, color=colors)
        ax.set_xticks([tick for tick in ax.get_xticks() if x[0] <= tick <= x[-1]])
        ax.secondary_xaxis("top").set_xticks([missing_x], ["missing"])
    support_ax = ax.twinx()
    support_ax.vlines(bar_x, 0, bar_heights, color=GREY, alpha=0.45, linewidth=4)
    support_ax.set(ylim=(0, 4 * support.max()), yticks=[0, round(support.max())])
    support_ax.set_ylabel("Rows", loc="bottom")
    low, high = ax.get_ylim()
    ax.set_ylim(low - 0.3 * (high - low), high)  # leaves room for the bars


def _convert_to_x(ax: Axes, values: pd.Series) -> Vector:
    """Return `values` as floats. Times and durations are in days, and set the axis's format."""
    if values.dtype.kind == "M":
        ax.xaxis_date()
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
        return date2num(values)
    if values.dtype.kind == "m":
        ax.xaxis.set_major_formatter("{x:g} d")
        values = values / pd.Timedelta(days=1)
    return values.to_numpy(float)


def _compute_line(
    operators: pd.Series, knots: Vector, scores: Matrix, support: Vector
) -> tuple[Vector, Matrix, Vector, Vector]:
    """Return the x and y of each class's vertices, and the x and height of the support bars."""
    if (is_node := np.isin(operators, ["curve at", "line at"])).any():
        # The outer nodes are √3 standard deviations from the mean in a curve, and 1 in a line.
        nodes = knots[is_node]
        x = nodes.mean() + np.ptp(nodes) * np.linspace(-0.85, 0.85, 101)
        return x, krogh_interpolate(nodes, scores[:, is_node], x, axis=1), nodes, support[is_node]
    margin = 0.06 * np.ptp(knots) or 0.5
    if operators.iloc[0] == "up to":
        edges = np.r_[knots[0] - 3 * margin, knots[:-1], knots[-1] + 3 * margin]
        centers = (edges[1:] + edges[:-1]) / 2
        return edges.repeat(2)[1:-1], scores.repeat(2, axis=1), centers, support
    # A jump has two vertices, of which the first takes the previous knot's score.
    x_indices = np.arange(len(knots)).repeat(1 + (operators == "jumps at"))
    y_indices = x_indices - np.append(x_indices[:-1] == x_indices[1:], False)
    x = np.r_[knots[0] - margin, knots[x_indices], knots[-1] + margin]
    return x, scores[:, np.r_[0, y_indices, -1]], knots, support


def _draw_categorical(ax: Axes, lines: list[Condition], scores: Matrix, support: Vector) -> None:
    """Draw the most frequent `lines` as bars or, if `scores` has several rows, as dots."""
    is_value = np.array([line not in (MISSING, UNSEEN) for line in lines])
    shown = np.argsort(-np.where(is_value, support, np.inf), kind="stable")[:MAX_CATEGORIES]
    score_keys = -scores[0, shown] * is_value[shown] * (len(scores) == 1)
    shown = shown[np.lexsort((shown, score_keys, ~is_value[shown]))]
    _label_rows(
        ax, [format_condition(lines[i]) for i in shown], [f"{n:,.0f} rows" for n in support[shown]]
    )
    scores, y = scores[:, shown], np.arange(len(shown))
    if len(scores) == 1:
        ax.barh(y, scores[0], 0.62, color=np.where(scores[0] > 0, BLUE, RED))
    else:
        ax.hlines(y, scores.min(axis=0), scores.max(axis=0), color=PALE)
        for x, color in zip(scores, _get_colors(len(scores)), strict=True):
            ax.plot(x, y, "o", markersize=5, color=color)


def _label_rows(ax: Axes, left: list[str], right: list[str]) -> None:
    """Label the rows 0, 1, ... from the top, on both sides, and mark an x of 0."""
    ax.axvline(0, color=PALE, linewidth=1, zorder=0)
    ax.set_ylim(len(left) - 0.4, -0.6)
    for side, labels in (ax, left), (ax.secondary_yaxis("right"), right):
        side.set_yticks(range(len(labels)), labels, parse_math=False)
        side.tick_params(axis="y", length=0)


def _get_colors(count: int) -> list[str]:
    """Return a colour for each of `count` lines."""
    return [BLUE] if count == 1 else np.resize(CLASS_COLORS, count).tolist()


def _make_axes(height: float) -> Axes:
    """Return the axes of a new figure that is `height` inches tall."""
    return plt.subplots(figsize=(7, height), layout="constrained")[1]


def _check_model(model: AdditiveClassifier) -> None:
    """Raise `TypeError` unless `model` is additive, and `NotFittedError` unless it is fitted."""
    if not hasattr(model, "scorecard"):
        raise TypeError(
            f"{type(model).__name__} has no evidence to draw: it has no `evidence` and "
            "`scorecard` methods, as NaiveBayes and WeightedNaiveBayes do. For the evidence of "
            "each word in scikit-learn's MultinomialNB, see chapter 8 of Counted Twice."
        )
    model._check_fitted()


def _make_single_row_table(row: TableLike | Mapping, names: Sequence[str]) -> TableLike:
    """Convert `row` to a table. A list of values gets the feature `names`, if it is as long."""
    if isinstance(row, list | tuple | np.ndarray) and np.ndim(row) == 1 and len(row) == len(names):
        row = dict(zip(names, row, strict=True))
    if isinstance(row, Mapping | pd.Series):
        return pd.DataFrame([[value for _, value in row.items()]], columns=list(row.keys()))
    if not isinstance(table := convert_to_pandas(row), pd.DataFrame):
        table = np.atleast_2d(np.asarray(table, dtype=object))
    if len(table) != 1:
        raise ValueError(f"One row is explained at a time; got {len(table):,}. Try `X.iloc[0]`.")
    return table


def _select_classes(
    model: AdditiveClassifier, proba: Vector, label: Hashable, against: Hashable
) -> list[int]:
    """Return the indices of `label` and `against`, with the most probable other class for None."""
    classes, is_possible = model.classes_.tolist(), np.isfinite(model._compute_prior_scores())
    if len(choices := model.classes_[is_possible].tolist()) < 2:
        raise ValueError("The model knows only one class, so there is no decision to explain.")
    for name, value in ("label", label), ("against", against):
        if value is not None and value not in choices:
            raise ValueError(f"{name} must be one of {choices}; got {value!r}.")
    if label is not None and label == against:
        raise ValueError(f"label and against must differ; both are {label!r}.")
    order = [1, 0] if len(classes) == 2 else np.argsort(-proba, kind="stable").tolist()
    defaults = (i for i in order if is_possible[i] and classes[i] not in (label, against))
    return [next(defaults) if value is None else classes.index(value) for value in (label, against)]


def compute_row_evidence(model: AdditiveClassifier, X: TableLike) -> pd.DataFrame:
    """Return the first row's evidence, shape (n_terms, n_classes), indexed by its values."""
    table, schema, additive = model._encode_features(X), model._schema, model.additive_model_
    evidence = model._expand_classes(additive.compute_evidence(table, slice(0, 1)))[:, 0]
    values = pd.DataFrame(schema.align_columns(X, model)).astype(object).iloc[0]
    names = list(map(format_feature_value, schema.columns, values, strict=True))
    for index, ([code], categories) in table.categorical.items():
        if code >= 0 and categories[code] not in schema.categories.get(index, []):
            names[index] += " (unseen)"
    terms = ["\nand ".join(names[i] for i in owners) for owners in additive.list_owners(len(names))]
    return pd.DataFrame(evidence.T, terms)


def select_largest_terms(evidence: pd.Series, max_terms: int) -> pd.Series:
    """Return the `max_terms` terms of largest magnitude, in order, and the sum of any others."""
    terms = evidence.sort_values(key=np.abs, ascending=False, kind="stable")
    if len(others := terms.iloc[max_terms:]) <= 1:
        return terms
    return pd.concat([terms.iloc[:max_terms], pd.Series({f"{len(others):,} others": others.sum()})])


def format_feature_value(feature: Hashable, value: object) -> str:
    """Format a feature and its value as "feature = value", or "feature is missing"."""
    predicate = "is missing" if pd.isna(value) else f"= {truncate_value(value, 20)}"
    return f"{truncate_value(feature, 28)} {predicate}"


def format_condition(condition: Condition) -> str:
    """Format the condition of a scorecard's line as a short phrase."""
    if condition.when == "one of" and isinstance(condition.value, tuple):
        return f"one of {len(condition.value):,} rare levels"
    if condition.value == "":
        return f"({condition.when})"
    return f"{condition.when} {truncate_value(condition.value, 32)}".removeprefix("is ")


def truncate_value(value: object, width: int) -> str:
    """Format `value` on one line of at most `width` characters, eliding the middle if needed."""
    if isinstance(value, pd.Timestamp):
        text = f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    elif isinstance(value, pd.Timedelta):
        text = str(value.round("s")).removesuffix(" 00:00:00")
    elif isinstance(value, Real) and not isinstance(value, Integral):
        text = f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e15 else f"{value:.5g}"
    else:
        text = " ".join(str(value).split())
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - (width + 1) // 2 :]}"


def format_score(score: float) -> str:
    """Format `score` with its sign and two decimals, or in scientific notation from 1e4."""
    text = f"{score:+z.2f}" if abs(score) < 1e4 else f"{score:+.1e}"
    return "0" if text == "+0.00" else text.replace("-", "−")


def format_probability(probability: float) -> str:
    """Format `probability` as a percentage that never rounds to 0% or 100%."""
    if 0.001 <= probability <= 0.999:
        return f"{probability:.1%}"
    return "<0.1%" if probability < 0.5 else ">99.9%"

"""Format an `AdditiveModel` as a scorecard: a DataFrame with a row for each line, or SQL."""

from collections.abc import Hashable
from decimal import Decimal
from itertools import product
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
lazy import pandas as pd

from nbcode._additive import ANY, MISSING, UNSEEN, AdditiveModel, Condition, Term, TermTable
from nbcode._preprocessing.parsers import Unit
from nbcode._preprocessing.schema import FeatureSchema
from nbcode._typing import Matrix

HEADINGS = ["column", "when", "value", "and_column", "and_when", "and_value"]
# Lines with other operators have rank 0, and lines of equal rank are sorted by value.
OPERATOR_RANKS = {"below": -1, "above": 1, "one of": 2, "missing": 3, "unseen": 4}


class PointScale(NamedTuple):
    """The affine map from class scores in nats to the scorecard's columns of points."""

    headings: list[str]
    contrasts: Matrix  # (n_headings, n_classes)
    points_per_nat: float
    even_odds_points: float

    @classmethod
    def from_parameters(
        cls,
        classes: list[Hashable],
        base_score: float,
        base_odds: float,
        points_to_double: float,
        favouring: Hashable,
    ) -> Self:
        """Validate the parameters of `AdditiveClassifier.scorecard`, and return their scale."""
        for name, value, minimum in (
            ("base_score", base_score, -np.inf),
            ("base_odds", base_odds, 0),
            ("points_to_double", points_to_double, 0),
        ):
            if not isinstance(value, Real) or not minimum < float(value) < np.inf:
                expected = "a finite number" + (" above 0" if minimum == 0 else "")
                raise ValueError(f"{name} must be {expected}; got {value!r}.")
        if favouring is not None and (len(classes) != 2 or favouring not in classes):
            raise ValueError(
                f"favouring must be one of two classes; got {favouring!r}, and they are {classes}."
            )
        factor = points_to_double / np.log(2)
        offset = base_score - factor * np.log(base_odds)
        if len(classes) != 2:
            return cls([f"points_{c}" for c in classes], np.eye(len(classes)), factor, offset)
        sign = -1 if favouring is not None and favouring == classes[0] else 1
        return cls(["points"], sign * np.array([[-1.0, 1.0]]), factor, offset)

    def convert_scores(self, scores: Matrix) -> Matrix:
        """From shape (n_classes, n_lines), return points of shape (n_headings, n_lines)."""
        if len(self.headings) == len(scores):  # a product would turn a score of -inf into NaN
            return self.points_per_nat * scores
        return self.points_per_nat * (self.contrasts @ scores) + 0.0


def list_sorted_tables(model: AdditiveModel, schema: FeatureSchema) -> list[TermTable]:
    """Return the features' tables and then the pairs', each by descending importance.

    A feature without evidence gets the single line "any".
    """
    tables = [table for term in model.terms if (table := term.to_table()).scores.any()]
    tables = [_sort_lines(table, schema) for table in tables]
    singles = [table for table in tables if len(table.owners) == 1]
    pairs = [table for table in tables if len(table.owners) == 2]
    zeros, support = np.zeros((len(model.intercept), 1)), np.array([model.row_count])
    unused = set(range(len(schema.columns))) - {table.owners[0] for table in singles}
    singles += [TermTable({index: [ANY]}, zeros, support, [index]) for index in unused]
    importances = model.compute_importances(len(schema.columns)).round(9)
    singles.sort(key=lambda table: (-importances[table.owners[0]], table.owners))
    return singles + sorted(pairs, key=TermTable.compute_importance, reverse=True)


def _sort_lines(table: TermTable, schema: FeatureSchema) -> TermTable:
    """Sort the lines, restore the features' units, and list what a single feature skips."""
    sorted_conditions, grid = {}, np.vstack([table.scores, table.support])
    grid = grid.reshape(len(grid), *map(len, table.conditions.values()))
    for axis, (index, conditions) in enumerate(table.conditions.items(), start=1):
        if len(table.conditions) == 1:
            skipped = [MISSING, UNSEEN] if index in schema.categories else [MISSING]
            conditions = conditions + [line for line in skipped if line not in conditions]
            grid = np.pad(grid, ((0, 0), (0, len(conditions) - grid.shape[1])))
        order = sorted(range(len(conditions)), key=[*map(_get_sort_key, conditions)].__getitem__)
        unit = schema.numeric.get(index)
        sorted_conditions[index] = [_restore_unit(conditions[line], unit) for line in order]
        grid = grid.take(order, axis)
    grid = grid.reshape(len(grid), -1)
    return TermTable(sorted_conditions, grid[:-1], grid[-1], table.owners)


def _get_sort_key(condition: Condition) -> tuple[int, float, str]:
    """Order numbers by value, and categories alphabetically."""
    rank = OPERATOR_RANKS.get(condition.when, 0)
    if isinstance(condition.value, Real):
        return rank, float(condition.value), ""
    return rank, np.inf, str(condition.value).casefold()


def _restore_unit(condition: Condition, unit: Unit | None) -> Condition:
    """Convert an encoded number back to a timestamp, a duration or a large integer."""
    when, value = condition
    if unit is None or not isinstance(value, float):
        return condition
    if unit.kind == "large numbers":
        return Condition(when, int(unit.origin) + Decimal(f"{value:.16g}"))
    elapsed = np.timedelta64(round(value * 1e6), "us")
    if unit.kind == "durations":
        return Condition(when, pd.Timedelta(elapsed))
    return Condition(when, pd.Timestamp(np.datetime64(0, "us") + elapsed))


def format_scorecard(
    tables: list[TermTable], model: AdditiveModel, names: list[Hashable], scale: PointScale
) -> pd.DataFrame:
    """Return a row for the intercept, one for each line of `tables`, and one per compressor."""
    labels: list[tuple[Hashable, ...]] = [("(start)", *ANY)]
    support = [np.array([model.row_count])]
    points = [scale.convert_scores(model.intercept[:, None]) + scale.even_odds_points]
    for table in tables:
        axes = ([(names[i], *line) for line in lines] for i, lines in table.conditions.items())
        labels += [sum(parts, ()) for parts in product(*axes)]
        # Rounding the cumulative sum keeps each term's total equal to the number of rows.
        support.append(np.diff(table.support.cumsum().round(), prepend=0))
        points.append(scale.convert_scores(table.scores))
    for compressor in model.compressors:
        labels.append(("(total)", "bends beyond", scale.points_per_nat * compressor.threshold))
        support.append(support[0])
        points.append(scale.convert_scores(compressor.center[:, None]) + scale.even_odds_points)
    width = max(map(len, labels))
    rows = [(*label, "", "", "")[:width] for label in labels]
    frame = pd.DataFrame(rows, columns=HEADINGS[:width], dtype=object)
    frame["support"] = np.concatenate(support).round().astype(np.int64)
    return frame.join(pd.DataFrame(np.hstack(points).T, columns=scale.headings))


def format_sql(terms: list[Term], intercept: float, schema: FeatureSchema, table_name: str) -> str:
    """Return a `SELECT` that adds `log_odds`. Each term has one step or categorical basis."""
    if not schema.has_feature_names:
        raise ValueError("export_sql needs column names; fit to a data frame with string names.")
    lines = ["SELECT t.*,", f"  {_format_literal(intercept)}"]
    for term in terms:
        [index], [basis] = term.features, term.bases
        if unit := schema.numeric.get(index):
            raise ValueError(
                f"Column {schema.columns[index]!r} holds {unit.kind}, which databases compare in "
                "different ways; convert it to plain numbers before `fit`."
            )
        # SQLite would read an unqualified name that matches no column as a string.
        column = "t." + _quote(schema.columns[index], '"')
        lines.append("  + CASE")
        for condition, cell in basis.list_conditions():
            points = _format_literal(term.scores[1, cell] - term.scores[0, cell])
            lines.append(f"      WHEN {_format_predicate(column, condition)} THEN {points}")
        lines.append("      ELSE 0 END")
    return "\n".join([*lines, "  AS log_odds", f"FROM {_quote(table_name, '"')} AS t"])


def _format_predicate(column: str, condition: Condition) -> str:
    """Return the SQL of a condition that is tested after the earlier ones of its basis."""
    match condition:
        case "up to" | "above" as when, edge:
            operator = "<=" if when == "up to" else ">"
            return f"CAST({column} AS DOUBLE PRECISION) {operator} {_format_literal(edge)}"
        case "is", category:
            return f"{column} = {_format_literal(category)}"
        case "one of", tuple(categories):
            return f"{column} IN ({', '.join(map(_format_literal, categories))})"
    return f"{column} IS NULL" if condition == MISSING else f"{column} IS NOT NULL"


def _format_literal(value: object) -> str:
    """Return text, a boolean or a finite number as SQL."""
    match value.item() if isinstance(value, np.number | np.bool_) else value:
        case str(text):
            return _quote(text, "'")
        case int(integer):
            return str(integer).upper()
        case float(number) if np.isfinite(number):  # without an exponent it would be a DECIMAL
            return repr(number) if "e" in repr(number) else f"{number!r}e0"
    raise ValueError(f"The category {value!r} has no SQL literal; convert it to text before `fit`.")


def _quote(text: str, mark: str) -> str:
    """Enclose `text` in `mark`, and double any `mark` within it."""
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return mark + text.replace(mark, 2 * mark) + mark

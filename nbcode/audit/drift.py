"""Detect how a column of a new file differs from its training values."""

import numpy as np
import pandas as pd
from scipy import stats

from nbcode.audit.io.spec import ColumnSpec
from nbcode.audit.messages import Occurrences, quote_text

SIGNIFICANCE = 0.001  # of each test on each column
MIN_MISSING_INCREASE = 0.01  # in the share of missing values


class DriftMonitor:
    """Accumulate one column's missing values, unseen categories and out-of-range values."""

    def __init__(self, column: ColumnSpec, training_row_count: int) -> None:
        self.column, self.training_row_count = column, training_row_count
        self.row_count, self.missing, self.unseen = 0, Occurrences(), Occurrences()
        self.low, self.high = np.inf, -np.inf

    def update(self, values: pd.Series) -> None:
        """Add a batch of parsed `values`, indexed by line."""
        lines = values.index.to_numpy()
        self.row_count += len(values)
        self.missing.add(lines[pd.isna(values.array)])
        if self.column.kind == "levels":
            known_count, array = len(self.column.categories), values.array
            self.unseen.add(lines[array.codes >= known_count], array.categories[known_count:])
        elif self.column.range:
            numbers, (low, high) = values.to_numpy(), self.column.range
            self.unseen.add(lines[(numbers < low) | (numbers > high)])
            self.low = float(np.fmin.reduce(numbers, initial=self.low))
            self.high = float(np.fmax.reduce(numbers, initial=self.high))

    def describe_changes(self) -> list[str]:
        """Return a sentence for each significant change."""
        changes, bounds, old_count = [], self.column.range, self.column.missing_count
        unseen = self.unseen.describe()
        if self.unseen.count and not bounds:
            examples = quote_text(self.unseen.texts[:3], "or")
            changes.append(f"{unseen} with an unseen level, such as {examples}")
        elif bounds and self._is_out_of_range(*bounds):
            old, new = self._format_range(*bounds), self._format_range(self.low, self.high)
            changes.append(f"{unseen} outside the training range, {old}; it is now {new}")
        if old_count is not None and self._has_more_missing(old_count):
            changes.append(
                f"more gaps: {self.missing.count / self.row_count:.1%} of rows are missing, "
                f"against {old_count / self.training_row_count:.1%} in training; "
                f"{self.missing.describe()}"
            )
        return changes

    @property
    def has_insignificant_outliers(self) -> bool:
        """Whether some values are out of range, but no more than is expected by chance."""
        bounds = self.column.range
        return bool(bounds and self.unseen.count and not self._is_out_of_range(*bounds))

    def _is_out_of_range(self, low: float, high: float) -> bool:
        """Return whether a value is far outside the range, or significantly many are outside."""
        old = self.training_row_count - (self.column.missing_count or 0)
        new, count = self.row_count - self.missing.count, self.unseen.count
        if max(low - self.low, self.high - high) > (high - low) * max(new / old, 1):
            return True
        # Under exchangeability, all but one of the `count + 1` most extreme values would be new.
        return (
            count > 0
            and old > 1
            and stats.hypergeom.cdf(1, old + new, old, count + 1) < SIGNIFICANCE
        )

    def _has_more_missing(self, old_count: int) -> bool:
        """Return whether missing values are new, or more frequent by Fisher's exact test."""
        count, total = self.missing.count, self.row_count + self.training_row_count
        if not old_count or not count:
            return bool(count)
        increase = count / self.row_count - old_count / self.training_row_count
        p_value = stats.hypergeom.sf(count - 1, total, count + old_count, self.row_count)
        return increase >= MIN_MISSING_INCREASE and p_value < SIGNIFICANCE

    def _format_range(self, *bounds: float) -> str:
        """Format two bounds as numbers, seconds or dates."""
        if self.column.kind == "dates":
            return " to ".join(str(np.datetime64(int(np.floor(days)), "D")) for days in bounds)
        unit = " seconds" if self.column.kind == "times" else ""
        return " to ".join(f"{bound:.10g}" for bound in bounds) + unit

"""Reconcile the feature types, category spellings and units of rows that were counted apart.

One chunk of rows cannot show whether its text is numeric, nor which spelling of a category comes
first. So a tally counts text as categories, and these functions decide from the counts. That is why
any chunking gives the same model. Features are keyed by their index in `columns`.
"""

from collections.abc import Callable, Hashable, Set
from contextlib import suppress
from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from nbcode._preprocessing import parsers
from nbcode._preprocessing.parsers import EncodedCategories, Unit
from nbcode._preprocessing.schema import add_feature_to_errors, get_indices
from nbcode._typing import Matrix, Vector


class CategoryCounts(NamedTuple):
    """The weight of each category of one feature in each class."""

    categories: list[Hashable]
    counts: Matrix  # (n_classes, n_categories)


class ValueCounts(NamedTuple):
    """The weight of each value of one numeric feature in each class."""

    values: Vector
    counts: Matrix  # (n_classes, n_values)
    unit: Unit | None


type CategoricalFeatures = dict[int, CategoryCounts]


def find_numeric_text(
    features: CategoricalFeatures, indices: Set[int], columns: pd.Index, unit_weight: float
) -> set[int]:
    """Return those of the features at `indices` whose categories are numbers or times."""
    numeric_indices = set()
    for index in indices & features.keys():
        categories, counts = features[index]
        with add_feature_to_errors(columns[index]):
            if parsers.is_numeric_text(categories, float(counts.sum() / unit_weight)):
                numeric_indices.add(index)
    return numeric_indices


def parse_features(
    features: CategoricalFeatures, indices: Set[int], columns: pd.Index
) -> dict[int, ValueCounts]:
    """Parse the categories of the features at `indices` as numbers or times."""
    parsed = {}
    for index in indices & features.keys():
        categories, counts = features[index]
        encoded = EncodedCategories(np.arange(len(categories)), categories)
        with add_feature_to_errors(columns[index]):
            values, unit = parsers.parse_categories(encoded)
        parsed[index] = ValueCounts(values, counts, unit)
    return parsed


def parse_conflicting_features(
    features: CategoricalFeatures, indices: Set[int], text: Set[int], columns: pd.Index
) -> dict[int, ValueCounts]:
    """Parse the features at `indices`, which are numeric in other rows, and so must be `text`."""
    parsed = {}
    with suppress(ValueError):
        parsed = parse_features(features, indices & text, columns)
    if unparsed := indices - parsed.keys():
        raise ValueError(
            f"Column {columns.tolist()[min(unparsed)]!r} holds numbers in some rows and "
            "categories in others. To count them all as categories, name it in `categorical`."
        )
    return parsed


def compute_offset(unit: Unit | None, target_unit: Unit, name: Hashable) -> float:
    """Return what to add to the values of the feature `name` to convert them to `target_unit`."""
    with add_feature_to_errors(name):
        return parsers.compute_origin_offset(unit, target_unit)


def combine_features(
    first: CategoricalFeatures,
    second: CategoricalFeatures,
    operation: Callable[[Matrix, Matrix], Matrix],
    columns: pd.Index,
) -> CategoricalFeatures:
    """Apply `operation` to the counts of both, over the union of their categories.

    The spellings of one category are merged, and the first is kept.
    """
    combined = {}
    for index, (first_categories, first_counts) in sorted(first.items()):
        second_categories, second_counts = second[index]
        spellings = parsers.merge_spellings(first_categories + second_categories, columns[index])
        categories = list(dict.fromkeys(spellings))
        operands = np.repeat([0, 1], [len(first_categories), len(second_categories)])
        counts = np.zeros((2, len(categories), len(first_counts)))
        cells = operands, get_indices(spellings, categories)
        np.add.at(counts, cells, np.hstack([first_counts, second_counts]).T)
        combined[index] = CategoryCounts(categories, operation(*counts).T)
    return drop_empty_categories(combined)


def drop_empty_categories(features: CategoricalFeatures) -> CategoricalFeatures:
    """Return `features` without the categories that have no rows, or a feature that has none."""
    return {
        index: CategoryCounts([categories[code] for code in codes], counts[:, codes])
        for index, (categories, counts) in features.items()
        if len(codes := np.flatnonzero(counts.any(axis=0)))
    }

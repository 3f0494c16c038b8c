"""Type aliases of the package's arrays and parameters."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd

Array = NDArray[np.float64]
Vector = Array  # one dimension
Matrix = Array  # two dimensions
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Labels = Indices  # each row's index in `classes_`
Codes = NDArray[np.integer]  # indices in any integer dtype; -1 is a missing value
Classes = NDArray[Any]  # sorted and distinct, of any dtype

# A dataclass field annotated `pd.Index` would import pandas when its class is defined.
type FeatureNames = pd.Index
type RowLabels = pd.Index
# Also a data frame of any library that Narwhals supports.
type TableLike = pd.DataFrame | ArrayLike
# Feature names, indices, a boolean mask, or "all".
type FeatureSelection = Hashable | Iterable[Hashable] | None
# Probabilities by class, or in the order of `classes_`.
type Priors = Mapping[Any, float] | ArrayLike | None

"""Eleven forecasts of precipitation at Innsbruck, from one ensemble, and the observed amount."""

import pandas as pd

from nbcode.data import tables

CREATORS = "Hamill and others, and Innsbruck Airport"
WET_THRESHOLD_MM = 5  # millimetres


def load() -> tuple[pd.DataFrame, pd.Series]:
    """Load the forecasts, in order of date.

    An amount is the total of three days, so neighbouring rows overlap and are not independent.

    Returns
    -------
    X : DataFrame of shape (n_days, 11)
        Each ensemble member's forecast, in millimetres.
    y : Series of shape (n_days,)
        Whether more than 5 mm fell.

    Examples
    --------
    >>> X, y = load()
    >>> X.shape, y.name
    ((4971, 11), 'wet')
    """
    X, observed = tables.load(tables.Entry("RainIbk", "crch", "rain", "e55cc8fd9042", CREATORS))
    return X, (observed > WET_THRESHOLD_MM).rename("wet")

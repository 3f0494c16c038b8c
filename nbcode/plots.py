"""Plots of predicted probabilities and of feature dependence, each on the caller's axes."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from scipy.stats import binomtest
lazy from matplotlib import colormaps
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import QuadMesh
lazy from matplotlib.patches import Rectangle

from nbcode._typing import Mask, Vector

# Okabe and Ito's palette, which is safe for colour-blind readers.
RED, BLUE, GREEN, PURPLE = "#d55e00", "#0072b2", "#009e73", "#aa4a86"
GREY, PALE = "#6f6f6f", "#d9d9d9"

# The bins are narrow at the ends, where naive Bayes puts most of its predictions.
RELIABILITY_BIN_EDGES = [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99]


def histogram(axes: Axes, probability: Vector, color: str = BLUE) -> None:
    """Draw a histogram of predicted probabilities, with a logarithmic count axis.

    Parameters
    ----------
    axes : matplotlib.axes.Axes
    probability : ndarray of shape (n_samples,)
    color : str, default=BLUE

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> histogram(Figure().subplots(), np.array([0.01, 0.02, 0.99]))
    """
    axes.stairs(*np.histogram(probability, bins=25, range=(0, 1)), fill=True, color=color)
    axes.set(yscale="log", xlim=(-0.03, 1.03), ylim=(0.6, 1.5 * len(probability)))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()


def reliability(axes: Axes, outcomes: Mask, probability: Vector, color: str = BLUE) -> None:
    """Draw a reliability diagram: observed frequency against predicted probability, by bin.

    Each bin has a 95% Wilson interval, and a marker whose area grows with its row count.

    Parameters
    ----------
    axes : matplotlib.axes.Axes
    outcomes : ndarray of bool of shape (n_samples,)
        Whether each row is of the positive class.
    probability : ndarray of shape (n_samples,)
        The predicted probability of that class.
    color : str, default=BLUE

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> reliability(Figure().subplots(), np.array([False, True]), np.array([0.2, 0.95]))
    """
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.7, linestyle="--")
    bins = np.digitize(probability, RELIABILITY_BIN_EDGES)
    for in_bin in (bins == index for index in np.unique(bins)):
        test = binomtest(int(outcomes[in_bin].sum()), int(in_bin.sum()))
        predicted = probability[in_bin].mean()
        axes.vlines(predicted, *test.proportion_ci(method="wilson"), color=color, linewidth=0.8)
        axes.scatter(predicted, test.statistic, 8 + 150 * in_bin.mean(), color=color, zorder=3)
    axes.set(xlim=(-0.05, 1.05), ylim=(-0.06, 1.06))


def heat_map(
    axes: Axes, strengths: pd.DataFrame, groups: Sequence[Sequence[Hashable]] = ()
) -> QuadMesh:
    """Draw the strength of dependence of every pair of features. An untested pair is grey.

    Parameters
    ----------
    axes : matplotlib.axes.Axes
    strengths : DataFrame of shape (n_features, n_features)
        The result of `nbcode.dependence.strength_matrix`.
    groups : sequence of sequences of feature names, default=()
        The groups to outline, as from `nbcode.dependence.redundant_groups`.

    Returns
    -------
    matplotlib.collections.QuadMesh
        The cells, which can be passed to `Figure.colorbar`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> strengths = pd.DataFrame([[1, 0.8], [0.8, 1]], ["a", "b"], ["a", "b"])
    >>> heat_map(Figure().subplots(), strengths, [["a", "b"]]).get_clim()
    (0.0, 1.0)
    """
    colormap = colormaps["Blues"].with_extremes(bad=PALE)
    cells = axes.pcolormesh(strengths, cmap=colormap, vmin=0, vmax=1, edgecolors="face", lw=0.2)
    for indices in map(strengths.index.get_indexer, groups):
        start, size = indices.min(), np.ptp(indices) + 1
        axes.add_patch(Rectangle((start, start), size, size, fill=False, color=RED, lw=1.4))
    ticks, names = np.arange(len(strengths)) + 0.5, list(map(str, strengths.index))
    axes.set_xticks(ticks, names, rotation=90, parse_math=False)
    axes.set_yticks(ticks, names, parse_math=False)
    axes.tick_params(length=0, labelsize=7.5)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    return cells

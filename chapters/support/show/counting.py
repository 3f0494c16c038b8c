"""The figures of "How many witnesses?"."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from chapters.support.show import plots, theme

TEMPERATURES = [0.5, 1, 2, 5, 10, 20]


def forecasts(found: pd.DataFrame, misses: Iterable[str]) -> Figure:
    """The best temperature against the overcount, on each set of tables, with the misses named."""
    figure, panels = theme.panels(2, height=2.5, sharex=True, sharey=True)
    for axes, further in zip(panels, (True, False), strict=True):
        some = found[found.further == further]
        axes.plot([0.3, 20], [0.3, 20], color=theme.GREY, linewidth=0.7)
        axes.plot(some.overcount, some.best, "o", color=theme.REPAIRED, markersize=3)
        named = some.loc[some.index.intersection(list(misses))]
        for name, point in zip(named.index, named[["overcount", "best"]].to_numpy(), strict=True):
            # The sign of `shift` aligns a label away from any other at nearly the same height.
            log_ratios = np.log(point[1] / named.best)
            shift = 0.1 * np.sign(log_ratios[log_ratios.abs() < 0.3]).sum()
            theme.label(axes, name, tuple(point), offset=(-4 if point[1] > point[0] else 4, shift))
        plots.log_axis(axes, "Overcount, on training rows", TEMPERATURES)
        axes.set(yscale="log", title="The further thirty" if further else "The first thirty")
        axes.set_yticks(TEMPERATURES, [f"{tick:g}" for tick in TEMPERATURES])
        axes.minorticks_off()
    panels[0].set_ylabel("Best temperature, held out")
    return figure

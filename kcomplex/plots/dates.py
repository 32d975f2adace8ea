"""An axis of dates."""

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter


def tick_dates(ax: Axes) -> None:
    """Label the horizontal axis briefly: whole dates would run into each other."""
    ax.xaxis.set_major_locator(locator := AutoDateLocator())
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))

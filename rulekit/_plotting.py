"""The look of every figure, and the two kinds of plot that many objects share.

matplotlib is loaded when something is first drawn, and its settings are put back afterwards.
"""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay distinct under colour blindness.
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
COLOURS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9")
INK, GREY, FAINT = "#1c2530", "#6b7682", "#dde2e7"

Size = tuple[float, float]
SIZE: Size = (4.4, 3.3)
"""Inches. At this width the text is still legible on a phone, and in one column of a journal."""

Interval = tuple[float | None, float | None, float | None]
"""A value, and its lower and upper limits."""

_LABEL_WIDTH, _LEGEND_WIDTH = 34, 25
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a column may be called "cost in $ or $k"
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # an SVG repeats this list for every label
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # spares matplotlib a slow search for the title's place
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "rulekit",
    "pdf.fonttype": 42,
}


def style() -> AbstractContextManager[None]:
    """Apply rulekit's look for the length of a ``with`` block."""
    from matplotlib import rc_context
    from matplotlib.rcsetup import cycler

    return rc_context({**_STYLE, "axes.prop_cycle": cycler(color=COLOURS)})


@contextmanager
def axes(ax: Axes | None = None, size: Size = SIZE) -> Iterator[Axes]:
    """Give ``ax``, or new pyplot axes, to draw on in rulekit's look. Text is never mathtext."""
    with style():
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=size, layout="constrained")
        for text in (ax.title, ax.xaxis.label, ax.yaxis.label):
            text.set_parse_math(False)
        yield ax


def rows_size(labels: Sequence[str]) -> Size:
    """Return the size of a figure with one row for each label."""
    lines = max((_wrapped(label).count("\n") + 1 for label in labels), default=1)
    return SIZE[0], 0.8 + len(labels) * (0.07 + 0.13 * lines)


def label_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Name the rows at y = 0, 1, ..., from the top down."""
    ax.set_yticks(range(len(labels)), map(_wrapped, labels), parse_math=False, fontsize=8)
    ax.set_ylim(max(len(labels), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def as_percent(*axis: Any) -> None:
    """Print the shares on each of ``ax.xaxis`` and ``ax.yaxis`` as percentages."""
    for each in axis:
        each.set_major_formatter(lambda share, _: f"{100 * share:zg}%")


def bars(
    labels: Sequence[str],
    values: Sequence[float],
    xlabel: str,
    ax: Axes | None = None,
    *,
    colours: Sequence[str] | str = BLUE,
) -> Axes:
    """Draw one horizontal bar for each label, the first at the top."""
    with axes(ax, rows_size(labels)) as ax:
        ax.barh(range(len(labels)), values, color=colours, height=0.7)
        label_rows(ax, labels)
        ax.set_xlabel(xlabel)
    return ax


def intervals(
    labels: Sequence[str],
    series: Mapping[str, Sequence[Interval]],
    xlabel: str,
    ax: Axes | None = None,
    *,
    reference: float | None = None,
    log: bool = False,
) -> Axes:
    """Draw a forest plot: in each row, a dot and its interval for each series. None is left out."""
    with axes(ax, rows_size(labels)) as ax:
        for place, (name, rows) in enumerate(series.items()):
            value, low, high = np.array(rows, dtype=float).reshape(-1, 3).T
            y = np.arange(len(labels)) + 0.3 * (place - (len(series) - 1) / 2)
            colour = COLOURS[place % len(COLOURS)]
            ax.hlines(y, low, high, color=colour)
            ax.plot(value, y, "osD"[place % 3], color=colour, label=name)
        if reference is not None:
            ax.axvline(reference, color=GREY, linewidth=0.8, zorder=0)
        if log:
            _ratio_scale(ax)
        label_rows(ax, labels)
        ax.set_xlabel(xlabel)
        if len(series) > 1:
            legend_above(ax)
    return ax


def legend_above(ax: Axes, columns: int = 1) -> None:
    """Put the legend where it can hide no data, in one column if its labels are long."""
    longest = max(map(len, ax.get_legend_handles_labels()[1]), default=0)
    columns = columns if longest <= _LEGEND_WIDTH else 1
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0.2)


def _ratio_scale(ax: Axes) -> None:
    from matplotlib.ticker import LogLocator

    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 60 else (1,)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()


def _wrapped(label: str) -> str:
    return textwrap.fill(label, _LABEL_WIDTH, max_lines=4, placeholder=" ...")

"""Figures of who was studied, and of which variables were kept."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rulekit._plotting import (
    BLUE,
    GREY,
    ORANGE,
    SIZE,
    Size,
    axes,
    label_rows,
    legend_above,
    rows_size,
)
from rulekit.cohort.codebook import Codebook
from rulekit.study.steps.selection import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Stage = tuple[Sequence[str], Sequence[str]]
"""Who was left out on the way to a stage of the flow, and the lines that describe the stage."""

MOST_RANKED, _MOST_COMPARED = 15, 12
_LINE_INCHES, _SPINE = 0.15, 0.08


def flow_size(stages: Sequence[Stage]) -> Size:
    return SIZE[0], 0.3 + _LINE_INCHES * sum(text.count("\n") + 2.8 for _, text in _boxes(stages))


def plot_flow(stages: Sequence[Stage], ax: Axes | None = None) -> Axes:
    """Draw a participant flow: the stages down the left, and those left out beside the arrows."""
    with axes(ax, flow_size(stages)) as ax:
        top, arrow_from = 0.0, None
        for is_stage, text in _boxes(stages):
            fill, height = "#e8f1f8" if is_stage else "white", text.count("\n") + 1
            frame = {"boxstyle": "square,pad=0.4", "facecolor": fill, "edgecolor": GREY}
            ax.text(0.02 if is_stage else 0.18, top, text, va="top", fontsize=8, bbox=frame)
            if not is_stage:
                ax.plot([_SPINE, 0.17], [top + height / 2] * 2, color=GREY, linewidth=1)
            else:
                if arrow_from is not None:
                    ax.plot([_SPINE] * 2, [arrow_from, top - 0.6], "-v", color=GREY, markevery=[1])
                arrow_from = top + height / 2
            top += height + 1.8
        ax.set(xlim=(0, 1), ylim=(top - 1, -0.6))
        ax.set_axis_off()
    return ax


def plot_boruta(selection: Selection, codebook: Codebook, ax: Axes | None = None) -> Axes:
    """Draw the leading variables' median importance, and the middle half over Boruta's rounds."""
    rows = selection.importances[:MOST_RANKED]
    labels = [codebook[row.variable].label for row in rows]
    with axes(ax, rows_size(labels)) as ax:
        for kept, name, colour in ((True, "Kept", BLUE), (False, "Dropped", GREY)):
            places = [y for y, r in enumerate(rows) if (r.variable in selection.selected) == kept]
            group = [rows[y] for y in places]
            lows, highs = [r.lower_quartile for r in group], [r.upper_quartile for r in group]
            ax.hlines(places, lows, highs, color=colour)
            ax.plot([row.median for row in group], places, "o", color=colour, label=name)
        if selection.shadow_threshold is not None:
            ax.axvline(selection.shadow_threshold, color=ORANGE, linestyle="--", linewidth=1)
        label_rows(ax, labels)
        ax.locator_params(axis="x", nbins=3)
        ax.set_xlabel("Importance")
        legend_above(ax, 2)
    return ax


def redundancy_labels(selection: Selection, codebook: Codebook) -> list[str]:
    names = [selection.cramers_v.variables[place] for place in _most_alike(selection)]
    return [f"{n}. {codebook[name].label}" for n, name in enumerate(names, start=1)]


def plot_redundancy(selection: Selection, codebook: Codebook, ax: Axes | None = None) -> Axes:
    """Draw Cramér's V between the most alike variables, from white at 0 to dark blue at 1."""
    labels = redundancy_labels(selection, codebook)
    n = len(labels)
    places = _most_alike(selection)
    values = np.array(selection.cramers_v.values, dtype=float)[np.ix_(places, places)]
    values[np.triu_indices(n)] = np.nan
    with axes(ax, rows_size(labels)) as ax:
        ax.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
        label_rows(ax, labels)
        ax.set_xticks(range(0, n, 2), map(str, range(1, n + 1, 2)))
        ax.set_xlabel("Variable's number")
    return ax


def _most_alike(selection: Selection) -> list[int]:
    """Return the places of the variables that come closest to another, in the codebook's order."""
    closest = [
        max((value or 0 for other, value in enumerate(row) if other != own), default=0)
        for own, row in enumerate(selection.cramers_v.values)
    ]
    return sorted(sorted(range(len(closest)), key=lambda place: -closest[place])[:_MOST_COMPARED])


def _boxes(stages: Sequence[Stage]) -> list[tuple[bool, str]]:
    def filled(lines: Sequence[str], width: int) -> str:
        return "\n".join(textwrap.fill(line, width, subsequent_indent="   ") for line in lines)

    boxes = []
    for left_out, stage in stages:
        if left_out:
            boxes.append((False, filled(["Left out", *left_out], 50)))
        boxes.append((True, filled(stage, 60)))
    return boxes

"""Figures of a score card's evidence. None shows a group of under ten people, or names a centre."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import astuple
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from rulekit._plotting import COLOURS, GREY, INK, as_percent, axes, intervals, legend_above
from rulekit.report.figures.curves import frame_benefit, limits
from rulekit.study.score.result import AtTime, BetweenCentres, RiskGroup

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def centre_labels(centres: BetweenCentres) -> list[str]:
    labels = []
    for number, centre in enumerate(centres.each, start=1):
        name = f"{centre.merged} small centres" if centre.merged > 1 else f"Centre {number}"
        labels.append(f"{name}, n = {centre.n:,}")
    return [*labels, "Pooled", "Expected in a new centre"]


def plot_centres(centres: BetweenCentres, measure: str, label: str, ax: Axes | None = None) -> Axes:
    """Draw a forest plot of ``measure``: "concordance" or "observed_expected"."""
    pooled = centres.spread[measure]
    estimates = [*(getattr(each, measure) for each in centres.each), pooled.mean, pooled.new_centre]
    rows = {label: [astuple(estimate) for estimate in estimates]}
    reference = 0.5 if measure == "concordance" else 1.0
    with axes(intervals(centre_labels(centres), rows, label, ax, reference=reference)) as ax:
        ax.axhline(len(centres.each) - 0.5, color=INK, linewidth=0.6)
    return ax


def plot_card_calibration(curves: Mapping[str, AtTime], ax: Axes | None = None) -> Axes:
    """Draw observed against predicted risk, with intervals, for each named set of predictions."""
    with axes(ax) as ax:
        for (name, at), colour in zip(curves.items(), cycle(COLOURS), strict=False):
            predicted = [group.predicted for group in at.calibration]
            observed, low, high = limits([group.observed for group in at.calibration])
            ax.vlines(predicted, low, high, color=colour, linewidth=0.8)
            ax.plot(predicted, observed, "o-", color=colour, label=name)
        top = min(1.02, max(ax.get_xlim()[1], ax.get_ylim()[1]))
        ax.plot([0, top], [0, top], color=GREY, linewidth=0.8, zorder=0)
        ax.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted risk", ylabel="Observed risk")
        ax.locator_params(nbins=5)
        as_percent(ax.xaxis, ax.yaxis)
        legend_above(ax)
    return ax


def plot_card_benefit(curves: Mapping[str, AtTime], ax: Axes | None = None) -> Axes:
    """Draw decision curves, with a band for the first. Its harms are never cut off."""
    first = next(iter(curves.values())).net_benefit
    thresholds = [each.threshold for each in first]
    benefit, low, high = limits([each.model for each in first])
    with axes(ax) as ax:
        for (name, at), colour in zip(curves.items(), cycle(COLOURS), strict=False):
            points = [(each.threshold, each.model.value) for each in at.net_benefit]
            ax.plot(*np.array(points, float).T, color=colour, label=name)
        ax.fill_between(thresholds, low, high, color=COLOURS[0], alpha=0.12, linewidth=0)
        frame_benefit(ax, thresholds, [each.everyone for each in first], [*benefit, *high])
        last = max((each.threshold for each in first if each.model.value), default=0.1)
        ax.set(xlim=(0, min(1, 1.2 * last)), xlabel="Risk at which one would act")
    return ax


def totals_text(group: RiskGroup) -> str:
    return str(group.low) if group.low == group.high else f"{group.low} to {group.high}"

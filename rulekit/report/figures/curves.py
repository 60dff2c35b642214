"""ROC, calibration, decision and incidence curves."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from rulekit._plotting import COLOURS, FAINT, GREY, INK, as_percent, axes, legend_above
from rulekit._privacy import FEWEST_PEOPLE
from rulekit.evaluate.curves import NetBenefit
from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.incidence import IncidenceCurve
from rulekit.evaluate.measures import Score
from rulekit.study.tables.names import model_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CURVES_SIZE = (4.4, 4.0)
INCIDENCE_CAPTION = "Bands are 95% intervals. A curve ends early if under ten are still followed."


def plot_roc(scores: Sequence[Score], ax: Axes | None = None) -> Axes:
    """Draw each model's ROC curve. Baselines are grey."""
    with axes(ax, CURVES_SIZE) as ax:
        for score, look in _looks(scores):
            if roc := score.roc:
                ax.plot([0, *roc.false_positive_rate], [0, *roc.sensitivity], **look)
        _unit_square(ax, "1 \N{MINUS SIGN} specificity", "Sensitivity")
    return ax


def plot_calibration(scores: Sequence[Score], ax: Axes | None = None) -> Axes:
    """Draw the observed share against the predicted one, in groups of ten people or more."""
    with axes(ax, CURVES_SIZE) as ax:
        for score, look in _looks(scores):
            if score.features != "baseline" and (bins := score.calibration.bins):
                observed: Any = [group.observed.value for group in bins]
                ax.plot([group.predicted for group in bins], observed, marker="o", **look)
        _unit_square(ax, "Predicted probability", "Observed share")
    return ax


def plot_net_benefit(scores: Sequence[Score], ax: Axes | None = None) -> Axes:
    """Draw decision curves. The axis reaches down to the worst harm that a model does."""
    curves = [(score.net_benefit, look) for score, look in _looks(scores) if score.net_benefit]
    with axes(ax, CURVES_SIZE) as ax:
        for curve, look in curves:
            ax.plot(curve.thresholds, curve.model, **look)
        first = curves[0][0] if curves else NetBenefit("", (), (), ())
        benefits = [benefit for curve, _ in curves for benefit in curve.model]
        frame_benefit(ax, first.thresholds, first.treat_all, benefits)
        ax.set(xlim=(0, 1), xlabel="Probability at which one would act")
    return ax


def frame_benefit(
    ax: Axes, thresholds: Sequence[float], everyone: Sequence[float], benefits: Sequence[float]
) -> None:
    """Add the two policies that need no model, on axes that show all the ``benefits``."""
    ax.plot(thresholds, everyone, ":", color=INK, label="Act on everyone")
    ax.axhline(0, color=INK, linewidth=0.8, label="Act on nobody")
    top = max([0.01, *benefits, *everyone])
    bottom = min([-0.1 * top, *benefits])
    margin = 0.04 * (top - bottom)
    ax.set(ylim=(bottom - margin, top + margin), ylabel="Net benefit")
    ax.locator_params(nbins=5)
    as_percent(ax.xaxis)
    legend_above(ax, 2)


def plot_incidences(
    curves: Mapping[str, IncidenceCurve], event: str, ax: Axes | None = None
) -> Axes:
    """Draw each named group's cumulative incidence, while ten of its people were followed."""
    with axes(ax) as ax:
        for (name, curve), colour in zip(curves.items(), cycle(COLOURS), strict=False):
            if points := [point for point in curve.points if point.at_risk >= FEWEST_PEOPLE]:
                years = [point.years for point in points]
                risk, low, high = limits([point.risk for point in points])
                ax.plot(years, risk, color=colour, label=f"{name}, n = {curve.n:,}")
                ax.fill_between(years, low, high, color=colour, alpha=0.12, linewidth=0)
        ax.set(xlabel="Years", ylabel=f"Observed risk of {event}", xlim=(0, None), ylim=(0, None))
        as_percent(ax.yaxis)
        if ax.lines:
            legend_above(ax, 2)
    return ax


def limits(estimates: Sequence[Estimate]) -> np.ndarray:
    """Return the values, lower limits and upper limits, with NaN for undefined."""
    return np.array([astuple(estimate) for estimate in estimates], dtype=float).reshape(-1, 3).T


def _looks(scores: Sequence[Score]) -> Iterator[tuple[Score, dict[str, Any]]]:
    colours, dashes = cycle(COLOURS), cycle(("--", "-.", (0, (1, 3))))
    for score in scores:
        look: dict[str, Any] = {"label": model_name(score.model)}
        if score.features == "baseline":
            yield score, look | {"color": GREY, "linestyle": next(dashes), "linewidth": 1.1}
        else:
            yield score, look | {"color": next(colours)}


def _unit_square(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.plot([0, 1], [0, 1], color=FAINT, zorder=0)
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xlabel=xlabel, ylabel=ylabel)
    ax.set(xticks=(0, 0.25, 0.5, 0.75, 1), yticks=(0, 0.25, 0.5, 0.75, 1))
    as_percent(ax.xaxis, ax.yaxis)
    legend_above(ax, 2)

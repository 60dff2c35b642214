"""ROC, calibration and decision curves of several models on the same people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

from rulekit._plotting import COLOURS, FAINT, GREY, INK, as_percent, axes, legend_above
from rulekit.evaluate.measures import Score
from rulekit.study.tables.names import model_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CURVES_SIZE = (4.4, 4.0)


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
        for curve, _ in curves[:1]:
            ax.plot(curve.thresholds, curve.treat_all, ":", color=INK, label="Act on everyone")
        ax.axhline(0, color=INK, linewidth=0.8, label="Act on nobody")
        top = max([0.01, *(max(*curve.model, *curve.treat_all) for curve, _ in curves)])
        bottom = min([-0.1 * top, *(min(curve.model) for curve, _ in curves)])
        margin = 0.04 * (top - bottom)
        ax.set(xlim=(0, 1), ylim=(bottom - margin, top + margin))
        ax.set(xlabel="Probability at which one would act", ylabel="Net benefit")
        ax.locator_params(nbins=5)
        as_percent(ax.xaxis)
        legend_above(ax, 2)
    return ax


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

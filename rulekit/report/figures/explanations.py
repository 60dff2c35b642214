"""Figures of SHAP values in groups of people, and of the methods' agreement."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from rulekit._plotting import BLUE, GREY, ORANGE, axes, label_rows, rows_size
from rulekit.cohort.codebook import Codebook, Variable
from rulekit.explain.binned import BinnedAttributions, ValueBin
from rulekit.rules.rule import Rule
from rulekit.rules.wording import describe
from rulekit.study.steps.agreement import Agreement
from rulekit.study.tables.names import model_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SUMMARISED, _MOST_DETAILED = 12, 2


def summary_labels(agreement: Agreement, codebook: Codebook) -> list[str]:
    return [codebook[row.variable].label for row in _leading(agreement, _MOST_SUMMARISED)]


def plot_shap_summary(agreement: Agreement, codebook: Codebook, ax: Axes | None = None) -> Axes:
    """Draw the mean SHAP value of each group with similar answers, darker for higher answers."""
    from matplotlib import colormaps

    labels, shade = summary_labels(agreement, codebook), colormaps["Blues"]
    means, places, sizes = [], [], []
    fills: list[Any] = []
    for place, row in enumerate(_leading(agreement, _MOST_SUMMARISED)):
        centres = sorted(group.center for group in row.bins if group.center is not None)
        for group in sorted(row.bins, key=lambda group: -group.n):
            means.append(group.mean)
            places.append(place)
            sizes.append(12 + 110 * group.n / agreement.n_people)
            if group.center is None:
                fills.append(ORANGE)
            else:
                fills.append(shade(centres.index(group.center) / max(len(centres) - 1, 1)))
    with axes(ax, rows_size(labels)) as ax:
        ax.scatter(means, places, sizes, fills, edgecolors=GREY, linewidths=0.5)
        _frame(ax, labels, agreement)
    return ax


def dependence_rows(agreement: Agreement, codebook: Codebook) -> list[tuple[str, ValueBin]]:
    return [
        (_group_text(group, codebook[row.variable]), group)
        for row in _leading(agreement, _MOST_DETAILED)
        for group in row.bins
    ]


def plot_shap_dependence(agreement: Agreement, codebook: Codebook, ax: Axes | None = None) -> Axes:
    """Draw the median and middle half of the SHAP values for each answer to the top variables."""
    labels, groups = zip(*dependence_rows(agreement, codebook), strict=True)
    low, median, high = np.array([(group.q1, group.median, group.q3) for group in groups]).T
    places, colours = range(len(groups)), [ORANGE if value > 0 else BLUE for value in median]
    with axes(ax, rows_size(labels)) as ax:
        ax.hlines(places, low, high, colors=colours)
        ax.scatter(median, places, 16, colours)
        _frame(ax, list(labels), agreement)
    return ax


def picked_names(agreement: Agreement) -> list[str]:
    """Return the variables that any method picks, the most often picked first."""
    picked = [name for names in agreement.picks.features.values() for name in names]
    return sorted(dict.fromkeys([*agreement.picks.common, *picked]), key=picked.count, reverse=True)


def plot_agreement(agreement: Agreement, codebook: Codebook, ax: Axes | None = None) -> Axes:
    """Draw a dot where a method picks a variable, in orange where every method does."""
    names, picks = picked_names(agreement), agreement.picks
    labels = [codebook[name].label for name in names]
    dots = [(x, name) for x, chosen in enumerate(picks.features.values()) for name in chosen]
    with axes(ax, rows_size(labels)) as ax:
        colours = [ORANGE if name in picks.common else BLUE for _, name in dots]
        ax.scatter([x for x, _ in dots], [names.index(name) for _, name in dots], 30, colours)
        label_rows(ax, labels)
        methods = [model_name(method) for method in picks.features]
        ax.set_xticks(range(len(methods)), methods, rotation=35, ha="right", fontsize=8)
        ax.set_xlim(-0.5, len(methods) - 0.5)
        ax.grid(axis="y")
    return ax


def _leading(agreement: Agreement, most: int) -> list[BinnedAttributions]:
    return [row for row in agreement.shap_summary if row.bins][:most]


def _frame(ax: Axes, labels: list[str], agreement: Agreement) -> None:
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    label_rows(ax, labels)
    ax.locator_params(axis="x", nbins=3)
    ax.set_xlabel(f"SHAP value ({agreement.shap_scale})")


def _group_text(group: ValueBin, variable: Variable) -> str:
    if group.conditions:
        return describe(
            Rule(group.conditions, None), {variable.name: replace(variable, substitute=None)}
        )
    return f"{variable.label}: {'missing' if group.missing else 'any value'}"

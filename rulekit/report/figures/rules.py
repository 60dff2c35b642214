"""Figures of rules: what they use, how well they hold, and what follows them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rulekit._plotting import (
    BLUE,
    GREY,
    ORANGE,
    Interval,
    axes,
    intervals,
    label_rows,
    rows_size,
)
from rulekit.cohort.codebook import Codebook
from rulekit.evaluate.rule_evidence import RuleEvidence
from rulekit.report.figures.curves import plot_incidences
from rulekit.study.steps.rules import MeasuredRule, Prognosis

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def rule_labels(rules: Sequence[MeasuredRule]) -> list[str]:
    return [f"{rule.number}. {rule.rule.label} if {rule.text}" for rule in rules]


def plot_likelihood_ratios(
    rules: Sequence[MeasuredRule], home: str, other: str, ax: Axes | None = None
) -> Axes:
    """Draw each rule's likelihood ratio on the test people, and in the external cohort."""
    series = {home: [_ratio(rule.held_out) for rule in rules]}
    if any(rule.external_evidence for rule in rules):
        series[f"{other} (external)"] = [_ratio(rule.external_evidence) for rule in rules]
    return intervals(rule_labels(rules), series, "Likelihood ratio", ax, reference=1, log=True)


def used_variables(rules: Sequence[MeasuredRule]) -> list[str]:
    """Return the variables that the rules use, the most used first."""
    uses = Counter(name for rule in rules for name in rule.rule.variables)
    return [name for name, _ in uses.most_common()]


def plot_rule_graph(
    rules: Sequence[MeasuredRule], codebook: Codebook, positive: str, ax: Axes | None = None
) -> Axes:
    """Draw each rule as a column that joins its variables: orange if it points to ``positive``."""
    names = used_variables(rules)
    labels = [codebook[name].label for name in names]
    rows = [[names.index(name) for name in rule.rule.variables] for rule in rules]
    dots = [
        (x, y, ORANGE if rule.rule.label == positive else BLUE)
        for x, rule in enumerate(rules)
        for y in rows[x]
    ]
    with axes(ax, rows_size(labels)) as ax:
        ax.vlines(range(len(rules)), [*map(min, rows)], [*map(max, rows)], GREY, linewidth=1)
        x, y, colours = zip(*dots, strict=True)
        ax.scatter(x, y, 30, colours, zorder=2)
        label_rows(ax, labels)
        ax.set_xticks(range(len(rules)), [str(rule.number) for rule in rules], fontsize=8)
        ax.set(xlabel="Rule", xlim=(-0.5, len(rules) - 0.5))
        ax.grid(axis="y")
    return ax


def plot_incidence(prognosis: Prognosis, ax: Axes | None = None) -> Axes:
    """Draw the cumulative incidence where a rule is true and where false."""
    curves = {"Rule true": prognosis.covered, "Rule false": prognosis.not_covered}
    return plot_incidences(curves, prognosis.event, ax)


def _ratio(evidence: RuleEvidence | None) -> Interval:
    """A ratio of zero has no place on a log scale, and an infinite one gets no dot."""
    if evidence is None or not (ratio := evidence.likelihood_ratio).value:
        return None, None, None
    return (
        None if evidence.ratio_is_corrected else ratio.value,
        ratio.low or ratio.value,
        ratio.high,
    )

"""Figures of SHAP, and of the methods' agreement."""

import math

from rulekit.cohort.codebook import Variable
from rulekit.explain.binned import ValueBin, VariableSummary
from rulekit.report.figures.axes import ROW, Axis, Panel, label_room, label_rows, shade_key
from rulekit.report.figures.sketch import (
    BLUE,
    FAINT,
    GREY,
    ORANGE,
    PAPER,
    WIDTH,
    Figure,
    Sketch,
    fitted,
    shade,
    wrapped,
)
from rulekit.report.wording import model_name
from rulekit.rules.rule import Rule
from rulekit.rules.wording import describe, outcome_name
from rulekit.study.overview import TaskOverview
from rulekit.study.steps.agreement import Agreement

_MOST_SUMMARISED, _MOST_DETAILED = 15, 4


def summary_figure(agreement: Agreement, task: TaskOverview) -> Figure | None:
    rows = [row for row in agreement.shap_summary if row.bins][:_MOST_SUMMARISED]
    if not rows:
        return None
    labels = [task.codebook[row.variable].label for row in rows]
    sketch, left = Sketch(ROW * len(rows) + 72), label_room(labels)
    axis = _push_axis(agreement, task, [found.mean for row in rows for found in row.bins])
    panel = Panel(sketch, left, 6, WIDTH - left - 24, ROW * len(rows), axis)
    panel.grid()
    panel.upright(0)
    for row, y in zip(rows, label_rows(sketch, labels, left, 6), strict=True):
        means = [found.mean for found in row.bins]
        panel.span(min(means), max(means), y, FAINT, 2)
        centres = sorted(found.center for found in row.bins if found.center is not None)
        for found in sorted(row.bins, key=lambda found: -found.n):
            fill, edge = PAPER, ORANGE
            if found.center is not None:
                fill, edge = shade(centres.index(found.center) / max(len(centres) - 1, 1)), GREY
            radius = 2.5 + 6 * math.sqrt(found.n / agreement.n_people)
            sketch.dot(panel.x(found.mean), y, fill, radius, edge)
    shade_key(sketch, "The variable's value", ("low", "high"), WIDTH - 10, sketch.height - 10)
    caption = (
        f"SHAP values of {model_name(agreement.model)} for {agreement.n_people:,} training people, "
        f"for the leading {len(rows)} variables. Each dot is the mean of a group with similar "
        "answers, sized by its number. An orange ring is a category or a missing answer."
    )
    return Figure("shap-summary", "What moves the model's prediction", caption, sketch)


def dependence_figure(agreement: Agreement, task: TaskOverview) -> Figure | None:
    rows = [row for row in agreement.shap_summary if row.bins][:_MOST_DETAILED]
    if not rows:
        return None
    labels = [[_bin_text(b, task.codebook[row.variable]) for b in row.bins] for row in rows]
    left = max(label_room(words) for words in labels)
    height = sum(ROW * len(row.bins) + 26 for row in rows)
    ends = [end for row in rows for b in row.bins for end in (b.q1, b.q3)]
    sketch = Sketch(height + 44)
    panel = Panel(sketch, left, 4, WIDTH - left - 24, height, _push_axis(agreement, task, ends))
    panel.grid()
    panel.upright(0)
    top = 4.0
    for row, words in zip(rows, labels, strict=True):
        sketch.box(0, top + 4, WIDTH, 20, shade(0))
        sketch.text(6, top + 14, fitted(_heading(row, task), WIDTH - 12, 12), size=12)
        for found, y in zip(row.bins, label_rows(sketch, words, left, top + 26), strict=True):
            colour = ORANGE if found.median > 0 else BLUE
            panel.span(found.q1, found.q3, y, colour, 2)
            sketch.dot(panel.x(found.median), y, colour, 3.5)
        top += ROW * len(row.bins) + 26
    caption = (
        "SHAP dependence for the leading variables. Dots are medians, and lines the middle half "
        "of the people who gave that answer. Groups of under five people are never drawn."
    )
    return Figure("shap-dependence", "How each answer moves the prediction", caption, sketch)


def agreement_figure(agreement: Agreement, task: TaskOverview) -> Figure | None:
    picks = agreement.picks
    picked = [name for names in picks.features.values() for name in names]
    names = sorted(dict.fromkeys([*picks.common, *picked]), key=picked.count, reverse=True)
    if not names:
        return None
    labels = [task.codebook[name].label for name in names]
    left, column = label_room(labels), 78
    sketch = Sketch(ROW * len(names) + 42, max(left + column * len(picks.features) + 8, 300))
    middles = label_rows(sketch, labels, left, 36)
    for name, y in zip(names, middles, strict=True):
        if name in picks.common:
            sketch.box(left, y - ROW / 2, column * len(picks.features), ROW - 1, shade(0.08))
    for place, (method, chosen) in enumerate(picks.features.items()):
        x = left + column * (place + 0.5)
        for line, words in enumerate(reversed(wrapped(model_name(method), column))):
            sketch.text(x, 25 - 13 * line, words, "middle")
        for name, y in zip(names, middles, strict=True):
            sketch.dot(x, y, BLUE if name in chosen else FAINT, 5 if name in chosen else 2)
    caption = (
        f"Shaded rows are picked by every method. SHAP and LIME each pick their top "
        f"{picks.n_picked} for {model_name(agreement.model)}. Agreement shows consistency with "
        "that model, not truth."
    )
    return Figure("agreement", "Which variables each method picks", caption, sketch)


def _push_axis(agreement: Agreement, task: TaskOverview, values: list[float]) -> Axis:
    title = f"Push toward {outcome_name(task.positive)} ({agreement.shap_scale})"
    return Axis.over(title, [0, *values], steps=7)


def _heading(row: VariableSummary, task: TaskOverview) -> str:
    label = task.codebook[row.variable].label
    return f"{label} ({row.suppressed} not drawn)" if row.suppressed else label


def _bin_text(found: ValueBin, variable: Variable) -> str:
    words = "missing" if found.missing else "any value"
    if found.conditions:
        phrase = describe(Rule(found.conditions, None), {variable.name: variable})
        words = phrase.removeprefix(variable.label).removeprefix(": ").removeprefix(" is ")
    return f"{words} (n = {found.n:,})"

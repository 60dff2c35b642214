"""Figures of who was studied, and of which variables were kept."""

from rulekit.cohort.codebook import Codebook
from rulekit.report.cohort_tables import SPARSE
from rulekit.report.figures.axes import (
    ROW,
    Axis,
    Panel,
    label_room,
    label_rows,
    line_key,
    shade_key,
)
from rulekit.report.figures.sketch import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PAPER,
    WIDTH,
    Figure,
    Sketch,
    shade,
    wrapped,
)
from rulekit.study.overview import SplitOverview, TaskOverview, counted
from rulekit.study.steps.selection import Selection

_MOST_RANKED = 30
_LINE, _BOX, _SPINE = 15, 330, 185


def flow_figure(name: str, task: TaskOverview, split: SplitOverview | None, cohort: str) -> Figure:
    sketch, (first, *steps) = Sketch(0), task.flow
    lost = [f"{step.reason}: {step.removed:,}" for step in steps if step.removed]
    stages: list[tuple[list[str], list[str]]] = [([], [f"{cohort}: {first.remaining:,} people"])]
    stages.append((lost, [f"Included: {task.flow[-1].remaining:,} people", counted(task.counts)]))
    if split and split.mostly_missing:
        left = task.flow[-1].remaining - split.mostly_missing
        stages.append(([f"{SPARSE}: {split.mostly_missing:,}"], [f"Analysed: {left:,} people"]))
    y = _box(sketch, 20, 8, stages[0][1], shade(0))
    for reasons, kept in stages[1:]:
        top = y + 24
        if reasons:
            top = _box(sketch, 410, y + 6, ["Left out", *reasons], PAPER) + 6
            sketch.line([(_SPINE, (y + top) / 2), (410, (y + top) / 2)], GREY)
        _arrow(sketch, _SPINE, y, top)
        y = _box(sketch, 20, top, kept, shade(0))
    if split:
        sketch.line([(_SPINE, y + 14), (_SPINE + 390, y + 14)], GREY)
        _arrow(sketch, _SPINE, y, y + 34)
        _arrow(sketch, _SPINE + 390, y + 14, y + 34)
        y = max(
            _box(sketch, 20, y + 34, _side("Training", split.train, task), shade(0)),
            _box(sketch, 410, y + 34, _side("Test", split.test, task), shade(0)),
        )
    sketch.height = y + 8
    return Figure(name, f"From everyone in {cohort} to the people analysed", "", sketch)


def boruta_figure(selection: Selection, codebook: Codebook) -> Figure | None:
    rows, threshold = selection.importances[:_MOST_RANKED], selection.shadow_threshold
    if not rows or threshold is None:
        return None
    labels = [codebook[row.variable].label for row in rows]
    ends = [end for row in rows for end in (row.lower_quartile, row.upper_quartile)]
    sketch, left = Sketch(ROW * len(rows) + 48), label_room(labels)
    axis = Axis.over("Importance", [0, threshold, *ends])
    panel = Panel(sketch, left, 6, WIDTH - left - 24, ROW * len(rows), axis)
    panel.grid()
    panel.upright(threshold, ORANGE, "4 3")
    for row, y in zip(rows, label_rows(sketch, labels, left, 6), strict=True):
        kept = row.variable in selection.selected
        panel.span(row.lower_quartile, row.upper_quartile, y, BLUE if kept else GREY, 2)
        sketch.dot(panel.x(row.median), y, BLUE if kept else PAPER, 3.5, BLUE if kept else GREY)
    key = [("Kept", BLUE, None), ("Dropped", GREY, None), ("Best shuffled variable", ORANGE, "4 3")]
    line_key(sketch, key, left)
    caption = (
        "Each variable competes with shuffled copies, which hold no information. Dots are medians "
        f"over Boruta's rounds, and lines the middle half. The top {len(rows)} of "
        f"{len(selection.importances)} are shown."
    )
    return Figure("boruta", "Which variables beat chance", caption, sketch)


def cramers_figure(selection: Selection, codebook: Codebook) -> Figure | None:
    names, values = selection.cramers_v.variables, selection.cramers_v.values
    if len(names) < 2:
        return None
    labels = [
        f"{codebook[name].label}{'*' * (name not in selection.candidates)}  {number}"
        for number, name in enumerate(names, start=1)
    ]
    sketch, left = Sketch(ROW * len(names) + 50), label_room(labels)
    cell = min((WIDTH - left - 8) / (len(names) - 1), 40)
    middles = label_rows(sketch, labels, left, 4)
    for place, (row, y) in enumerate(zip(values, middles, strict=True)):
        for column, value in enumerate(row[:place]):
            if value is not None:
                sketch.box(left + cell * column, y - ROW / 2, cell - 1, ROW - 1, shade(value))
    for number in range(1, len(names)):
        x = left + cell * (number - 0.5)
        sketch.text(x, middles[-1] + ROW, str(number), "middle", GREY, size=9)
    shade_key(sketch, "Cramér's V", ("0", "1"), WIDTH - 10, sketch.height - 10)
    caption = (
        "Darker pairs tell more nearly the same thing, and a blank pair could not be measured. "
        "Columns are numbered as the rows are. A star marks a variable dropped as a near-copy."
    )
    return Figure("cramers-v", "How far the leading variables repeat each other", caption, sketch)


def _side(name: str, counts: dict[str, int], task: TaskOverview) -> list[str]:
    """Give no total where people with several rows are counted in more than one class."""
    adds_up = sum(task.counts.values()) == task.flow[-1].remaining
    return [f"{name}: {sum(counts.values()):,}" if adds_up else name, counted(counts)]


def _box(sketch: Sketch, x: float, top: float, paragraphs: list[str], fill: str) -> float:
    """Draw a heading and its lines in a box, and return where the box ends."""
    lines = [
        (line, place == 0, part > 0)
        for place, words in enumerate(paragraphs)
        for part, line in enumerate(wrapped(words, _BOX - 34, 11 if place else 12))
    ]
    height = _LINE * len(lines) + 14
    sketch.box(x, top, _BOX, height, fill, GREY)
    for place, (line, is_heading, runs_on) in enumerate(lines):
        y, colour = top + 14.5 + _LINE * place, INK if is_heading else GREY
        sketch.text(x + 12 + 10 * runs_on, y, line, colour=colour, size=11 + is_heading)
    return top + height


def _arrow(sketch: Sketch, x: float, top: float, tip: float) -> None:
    sketch.line([(x, top), (x, tip - 5)], GREY)
    sketch.area([(x - 4, tip - 7), (x + 4, tip - 7), (x, tip)], GREY)

"""One person's prediction, step by step. These figures belong under ``private/``."""

from collections.abc import Sequence
from itertools import accumulate

from rulekit.report.figures.axes import ROW, Axis, Panel, label_room, label_rows
from rulekit.report.figures.sketch import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    WIDTH,
    Figure,
    Sketch,
    fitted,
    wrapped,
)
from rulekit.report.wording import model_name
from rulekit.rules.wording import outcome_name
from rulekit.study.person import Explanation
from rulekit.study.table import Exhibit

_MOST_STEPS = 14


def waterfall_figure(
    steps: Sequence[tuple[str, float]], base: float, scale: str, title: str, note: str = ""
) -> Figure:
    """Draw how (label, contribution) pairs lead from ``base`` to one person's prediction.

    All are on ``scale``, which names both ends. The largest come first, and the smallest of
    many are summed.
    """
    ranked = sorted(steps, key=lambda step: -abs(step[1]))
    if len(rest := ranked[_MOST_STEPS - 1 :]) > 1:
        ranked[_MOST_STEPS - 1 :] = [(f"{len(rest)} others", sum(value for _, value in rest))]
    totals = list(accumulate((value for _, value in ranked), initial=base))
    labels = [f"Average {scale}", *(label for label, _ in ranked), f"This person's {scale}"]
    sketch, left = Sketch(ROW * len(labels) + 62), label_room(labels)
    sketch.text(8, 14, fitted(title, WIDTH - 16, 13), size=13)
    panel = Panel(sketch, left, 34, WIDTH - left - 84, ROW * len(labels), Axis.over("", totals))
    panel.grid()
    first, *middles, last = label_rows(sketch, labels, left, 34)
    for start, y in zip(totals, (first, *middles), strict=True):
        sketch.line([(panel.x(start), y), (panel.x(start), y + ROW)], GREY)
    for (_, value), start, y in zip(ranked, totals, middles, strict=False):
        colour = ORANGE if value > 0 else BLUE
        panel.span(start, start + value, y, colour, 11)
        sketch.text(WIDTH - 10, y, f"{value:+z.3f}", "end", colour)
    for total, y in ((base, first), (totals[-1], last)):
        sketch.dot(panel.x(total), y, INK, 4)
        sketch.text(WIDTH - 10, y, f"{total:z.3f}", "end")
    for line in wrapped(note, WIDTH - 40, 10):
        sketch.text(8, sketch.height + 4, line, colour=GREY, size=10)
        sketch.height += 13
    return Figure("waterfall", title, "", sketch)


def person_waterfall(found: Explanation) -> Figure:
    steps = [(f"{row.label}: {row.answer}", row.shap) for row in found.contributions]
    outcome = outcome_name(found.prediction)
    title = f"{found.person}: the {found.scale} of {outcome}, by {model_name(found.model)}"
    return waterfall_figure(steps, found.base, found.scale, title)


def exhibit_waterfalls(exhibit: Exhibit) -> list[Figure]:
    """Draw each person of an exhibit that has a row for each of their variables."""
    if not exhibit.rows:
        return []
    people = exhibit.to_frame().groupby(["person", "outcome", "called"], sort=False, dropna=False)
    return [
        waterfall_figure(
            [(f"{row.variable}: {row.answer}", row.contribution) for row in rows.itertuples()],
            rows["base"].iloc[0],
            rows["scale"].iloc[0],
            f"{person}: called {called}, and truly {outcome}",
            " ".join(exhibit.notes),
        )
        for (person, outcome, called), rows in people
    ]

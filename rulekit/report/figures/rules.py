"""Figures of rules: what they use, how well they hold, and what follows them."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest

from rulekit.evaluate.incidence import Incidence
from rulekit.evaluate.rule_evidence import RuleEvidence
from rulekit.report.figures.axes import (
    ROW,
    Axis,
    Panel,
    Plot,
    label_room,
    label_rows,
    line_key,
    shade_key,
)
from rulekit.report.figures.sketch import (
    BLUE,
    FAINT,
    GREY,
    INK,
    ORANGE,
    PAPER,
    WIDTH,
    Figure,
    Sketch,
    fitted,
    shade,
    text_width,
    wrapped,
)
from rulekit.report.wording import decimal, model_name, rule_line
from rulekit.study.overview import TaskOverview
from rulekit.study.steps.rules import Finding

ByMethod = Mapping[str, Sequence[Finding]]

_COLUMN = 15
_MOST_CURVES, _FEWEST_IN_CURVE = 6, 10


def graph_figure(by_method: ByMethod, task: TaskOverview) -> Figure | None:
    findings = list(chain(*by_method.values()))
    lifts = [lift for finding in findings if (lift := _lift(finding)) is not None]
    if not lifts:
        return None
    used = [name for finding in findings for name in finding.rule.variables]
    names = sorted(dict.fromkeys(used), key=used.count, reverse=True)
    labels = [task.codebook[name].label for name in names]
    left, foot = label_room(labels), 40 + ROW * len(names)
    rooms = [max(_COLUMN * len(f), text_width(model_name(m))) + 12 for m, f in by_method.items()]
    outcomes = min(max(text_width(str(f.rule.label), 10) for f in findings), 90)
    sketch = Sketch(foot + outcomes + 38, max(left + sum(rooms), 460))
    rows = dict(zip(names, label_rows(sketch, labels, left, 40), strict=True))
    for y in rows.values():
        sketch.line([(left, y), (left + sum(rooms) - 12, y)], FAINT)
    top = max(*lifts, 1.1)
    for (method, found), room in zip(by_method.items(), rooms, strict=True):
        sketch.text(left + 2, 11, model_name(method))
        for place, finding in enumerate(found):
            _rule_column(sketch, finding, left + _COLUMN * (place + 0.5), rows, top)
        left += room
    shade_key(
        sketch, "Test lift", ("1 or less", decimal(top, 1)), sketch.width - 10, sketch.height - 10
    )
    caption = (
        "Each column is a rule, which joins the variables that it uses and ends in the class that "
        "it points to. Darker rules raise the chance of their class more."
    )
    if len(lifts) < len(findings):
        caption += " An orange ring has no test lift: nobody was covered, or in its class."
    return Figure("rule-graph", "Which variables each rule uses", caption, sketch)


def forest_figure(by_method: ByMethod, home: str, other: str | None) -> Figure | None:
    findings = list(chain(*by_method.values()))
    evidence = [found for f in findings for found in (f.held_out, f.external_evidence) if found]
    ratios = [value for found in evidence if (value := found.likelihood_ratio.value) is not None]
    if not ratios:
        return None
    texts = [[wrapped(_rule_line(f), 430, 10) for f in found] for found in by_method.values()]
    height = sum(24 + sum(12 * len(lines) + 9 for lines in method) for method in texts)
    sketch = Sketch(height + 48)
    panel = Panel(sketch, 452, 4, WIDTH - 476, height, _ratio_axis(ratios))
    panel.grid()
    panel.upright(0, INK)
    y = 4.0
    for (method, found), wordings in zip(by_method.items(), texts, strict=True):
        sketch.text(6, y + 13, model_name(method), size=12)
        y += 24
        for finding, lines in zip(found, wordings, strict=True):
            sketch.line([(6, y), (WIDTH - 24, y)], FAINT, 0.5)
            for place, line in enumerate(lines):
                sketch.text(6 + 14 * bool(place), y + 10.5 + 12 * place, line, size=10)
            middle = y + 4.5 + 6 * len(lines)
            _ratio(panel, finding.held_out, middle - 3.5 * bool(other), BLUE)
            _ratio(panel, finding.external_evidence, middle + 3.5, ORANGE)
            y += 12 * len(lines) + 9
    key = [(f"{home}, test people" + " (upper)" * bool(other), BLUE, None)]
    line_key(sketch, key + [(f"{other} (lower)", ORANGE, None)] * bool(other), 6)
    caption = (
        "How many times more often the rule is true of people in its class than of the others, "
        "with 95% intervals. An arrow runs past the edge. At 1 a rule tells nothing. A hollow dot "
        "stands in for an infinite ratio: nobody outside the class was covered."
    )
    return Figure("rule-forest", "How strongly each rule points to its class", caption, sketch)


def incidence_figure(by_method: ByMethod, task: TaskOverview) -> Figure | None:
    risky = [[f for f in found if f.rule.label == task.positive] for found in by_method.values()]
    curves = {
        finding.text: found
        for finding in chain(*zip_longest(*risky))
        if finding and (found := finding.prognosis)
        if min(found.covered.n, found.not_covered.n) >= _FEWEST_IN_CURVE
    }
    shown = [
        ([*wrapped(text, 228, 10), f"({found.covered.n:,} covered)"], found)
        for text, found in list(curves.items())[:_MOST_CURVES]
    ]
    if not shown:
        return None
    points = [p for _, found in shown for p in (*found.covered.points, *found.not_covered.points)]
    followed = [p.years for p in points if p.risk.value is not None]
    across = Axis.over("Years from the first visit", [0, *followed])
    up = Axis.over("With dementia", [0, *(p.risk.high or 0 for p in points)], percent=True)
    head = 14 + 12 * max(len(lines) for lines, _ in shown)
    sketch = Sketch((head + 190) * math.ceil(len(shown) / 3))
    for place, (lines, found) in enumerate(shown):
        left, top = 60 + 252 * (place % 3), head + (head + 190) * (place // 3)
        plot = Plot(sketch, left, top, 182, 146, across, up)
        plot.grid()
        for above, line in enumerate(reversed(lines)):
            sketch.text(left - 36, top - 16 - 12 * above, line, size=10)
        _incidence(plot, found.not_covered, BLUE, "5 3")
        _incidence(plot, found.covered, ORANGE, None)
    line_key(sketch, [("The rule is true", ORANGE, None), ("Everyone else", BLUE, "5 3")], 60)
    caption = (
        "The leading high-risk rules, among all test people at risk, with death as a competing "
        "risk. Bands are 95% intervals. A curve ends where follow-up does."
    )
    return Figure("incidence", "Dementia over the years that follow", caption, sketch)


def _lift(finding: Finding) -> float | None:
    return finding.test.lift if finding.test else None


def _rule_column(
    sketch: Sketch, finding: Finding, x: float, rows: Mapping[str, float], top_lift: float
) -> None:
    lift, ys = _lift(finding), [rows[name] for name in finding.rule.variables]
    fill, edge = (PAPER, ORANGE) if lift is None else (shade((lift - 1) / (top_lift - 1)), GREY)
    sketch.text(x, 30, str(finding.number), "middle", GREY, size=9)
    sketch.line([(x, min(ys)), (x, max(ys))], GREY, 1.2)
    for y in ys:
        sketch.dot(x, y, fill, 5, edge)
    label = fitted(str(finding.rule.label), 90, 10)
    sketch.text(x, max(rows.values()) + 14, label, "end", GREY, size=10, upright=True)


def _rule_line(finding: Finding) -> str:
    return f"{finding.number}. {rule_line(finding.text, finding.rule.label)}"


def _ratio_axis(ratios: Sequence[float]) -> Axis:
    """Return an axis in powers of ten, with a little room on the far side of 1."""
    low = -1 if min(ratios) < 0.5 else math.log10(0.5)
    high = math.ceil(math.log10(max(*ratios, 2) * 1.2))
    steps = (1, 2, 5) if high <= 1 else (1, 3) if high == 2 else (1,)
    values = [step * 10.0**power for power in range(-1, high + 1) for step in steps]
    ticks = {f"{v:,g}": math.log10(v) for v in values if low <= math.log10(v) <= high}
    return Axis("Likelihood ratio", low, high, ticks)


def _ratio(panel: Panel, found: RuleEvidence | None, y: float, colour: str) -> None:
    def place(ratio: float) -> float:
        return min(math.log10(max(ratio, 10**panel.across.low)), panel.across.high)

    if found is None or (ratio := found.likelihood_ratio).value is None:
        return
    if ratio.interval:
        low, high = ratio.interval
        panel.span(place(low), place(high), y, colour)
        if low < 10**panel.across.low:
            _arrowhead(panel.sketch, panel.left, y, -1, colour)
        if high > 10**panel.across.high:
            _arrowhead(panel.sketch, panel.left + panel.width, y, 1, colour)
    fill = PAPER if found.ratio_is_corrected else colour
    panel.sketch.dot(panel.x(place(ratio.value)), y, fill, 2.6, colour)


def _arrowhead(sketch: Sketch, x: float, y: float, direction: int, colour: str) -> None:
    sketch.area([(x, y - 3), (x + 6 * direction, y), (x, y + 3)], colour)


def _incidence(plot: Plot, curve: Incidence, colour: str, dash: str | None) -> None:
    known = [(p.years, p.risk.value, p.risk) for p in curve.points if p.risk.value is not None]
    lows = [plot.at(years, risk.low or 0) for years, _, risk in known]
    highs = [plot.at(years, risk.high or 0) for years, _, risk in known]
    plot.sketch.area([plot.at(0, 0), *highs, *reversed(lows)], colour, 0.15)
    plot.curve([(0, 0), *((years, value) for years, value, _ in known)], colour, dash=dash)

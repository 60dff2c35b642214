"""ROC, calibration and decision curves, with a panel for each group of people."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle

from rulekit.report.figures.axes import Axis, Plot, line_key
from rulekit.report.figures.sketch import COLOURS, FAINT, GREY, INK, Figure, Point, Sketch
from rulekit.report.score_tables import score_name
from rulekit.study.steps.scoring import Score

Groups = Mapping[str, Sequence[Score]]
"""Models and baselines, by the people on whom they were scored."""
Look = tuple[str, str | None]

_DASHES = ("6 3", "2 3", "8 3 2 3")
_EVERYONE = ("Act on everyone", INK, "1 2")


def roc_figure(groups: Groups, positive: str) -> Figure:
    def draw(plot: Plot, score: Score, look: Look) -> None:
        if roc := score.roc:
            points = zip(roc.false_positive_rate, roc.sensitivity, strict=True)
            plot.curve([(0, 0), *points], look[0], dash=look[1])

    sketch = _panels(groups, _whole("1 \N{MINUS SIGN} specificity"), _whole("Sensitivity"), draw)
    caption = (
        f"For {positive} against the rest. A curve nearer the top left separates people better, "
        "and the diagonal is chance. Dashed grey curves are the baselines."
    )
    return Figure("roc", "ROC curves", caption, sketch)


def calibration_figure(groups: Groups, positive: str) -> Figure:
    def draw(plot: Plot, score: Score, look: Look) -> None:
        bins = [(b.predicted, b.observed.value) for b in score.calibration.bins]
        points = [(risk, share) for risk, share in bins if share is not None]
        if points:
            plot.curve(points, look[0], 1.2, look[1])
        for point in points:
            plot.sketch.dot(*plot.at(*point), look[0], 2.5)

    groups = {k: [s for s in scores if s.features != "baseline"] for k, scores in groups.items()}
    sketch = _panels(groups, _whole("Predicted risk"), _whole("Observed share"), draw)
    caption = (
        f"Each dot is a group of people with a similar predicted risk of {positive}. On the "
        "diagonal the risk is right; above it, too low; below it, too high."
    )
    return Figure("calibration", "Calibration curves", caption, sketch)


def decision_figure(groups: Groups, positive: str) -> Figure | None:
    curves = [s.net_benefit for scores in groups.values() for s in scores if s.net_benefit]
    if not curves:
        return None
    benefit = Axis.over("Net benefit", [0, *(max(*c.model, *c.treat_all) for c in curves)])
    has_reference = set()

    def draw(plot: Plot, score: Score, look: Look) -> None:
        if (curve := score.net_benefit) is None:
            return
        lines = [(curve.model, look)]
        if plot.left not in has_reference:
            has_reference.add(plot.left)
            lines.append((curve.treat_all, _EVERYONE[1:]))
        for values, (colour, dash) in lines:
            if points := above_zero(list(zip(curve.thresholds, values, strict=True))):
                plot.curve(points, colour, dash=dash)

    sketch = _panels(groups, _whole("Risk at which one would act"), benefit, draw, diagonal=False)
    caption = (
        f"The gain from acting on everyone whose risk of {positive} reaches a threshold: true "
        "cases found per person, less a cost for false alarms. Higher is better. Acting on nobody "
        "scores zero, and a curve that falls below zero is drawn along it."
    )
    return Figure("decision", "Decision curves", caption, sketch)


def above_zero(points: Sequence[Point]) -> list[Point]:
    """Flatten what lies under zero, keeping the places where the line crosses it."""
    kept: list[Point] = []
    for (x0, y0), (x, y) in zip([*points[:1], *points], points, strict=False):
        if y0 * y < 0:
            kept.append((x0 + (x - x0) * y0 / (y0 - y), 0))
        kept.append((x, max(y, 0)))
    return kept


def _whole(title: str) -> Axis:
    return Axis.over(title, (0, 1), percent=True)


def _panels(
    groups: Groups,
    across: Axis,
    up: Axis,
    draw: Callable[[Plot, Score, Look], None],
    *,
    diagonal: bool = True,
) -> Sketch:
    sketch, looks = Sketch(336, 380 * len(groups) + 60 * (len(groups) == 1)), _looks(groups)
    for place, (title, scores) in enumerate(groups.items()):
        plot = Plot(sketch, 62 + 380 * place, 26, 296, 266, across, up)
        plot.grid(title)
        if diagonal:
            plot.curve([(0, 0), (1, 1)], FAINT, 2)
        for score in reversed(scores):
            draw(plot, score, looks[score_name(score)])
    key = [(name, *look) for name, look in looks.items()]
    line_key(sketch, key + [_EVERYONE] * (not diagonal), 62)
    return sketch


def _looks(groups: Groups) -> dict[str, Look]:
    """Give a model the same colour in every panel. Baselines are grey, and differ by dash."""
    named = {score_name(s): s.features == "baseline" for scores in groups.values() for s in scores}
    models = [name for name, is_baseline in named.items() if not is_baseline]
    looks: dict[str, Look] = {
        name: (COLOURS[place % len(COLOURS)], "10 2" if place >= len(COLOURS) else None)
        for place, name in enumerate(models)
    }
    baselines = [name for name in named if name not in looks]
    return looks | {name: (GREY, dash) for name, dash in zip(baselines, cycle(_DASHES))}

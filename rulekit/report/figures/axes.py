"""Scales, grids and keys: what the figures share."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rulekit.report.figures.sketch import (
    FAINT,
    GREY,
    INK,
    Point,
    Sketch,
    fitted,
    shade,
    text_width,
)

ROW = 18
_WIDEST_LABEL = 290


@dataclass(frozen=True)
class Axis:
    """A range of values, and the ticks on it by their labels."""

    title: str
    low: float
    high: float
    ticks: dict[str, float]

    @classmethod
    def over(
        cls, title: str, values: Iterable[float], *, percent: bool = False, steps: int = 5
    ) -> "Axis":
        """Return an axis that holds every value, with round ticks at both ends."""
        known = list(values)
        low, high = min(known, default=0), max(known, default=1)
        rough = (high - low or abs(high) or 1) / steps
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * k for k in (1, 2, 5, 10) if power * k >= rough * (1 - 1e-9))
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        places = [k * step for k in range(first, last + 1)]
        ticks = {f"{100 * v:.10g}%" if percent else f"{v:,.10g}": v for v in places}
        return cls(title, places[0], places[-1], ticks)

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class Panel:
    """A rectangle of a sketch, with an axis along its foot."""

    sketch: Sketch
    left: float
    top: float
    width: float
    height: float
    across: Axis

    def x(self, value: float) -> float:
        return self.left + self.width * self.across.share(value)

    def grid(self, title: str = "") -> None:
        foot, middle = self.top + self.height, self.left + self.width / 2
        for label, value in self.across.ticks.items():
            self.upright(value, FAINT)
            self.sketch.text(self.x(value), foot + 11, label, "middle", GREY, size=10)
        self.sketch.line([(self.left, foot), (self.left + self.width, foot)], GREY)
        self.sketch.text(middle, foot + 28, fitted(self.across.title, self.width + 50), "middle")
        if title:
            self.sketch.text(self.left, self.top - 13, fitted(title, self.width, 12), size=12)

    def upright(self, value: float, colour: str = GREY, dash: str | None = None) -> None:
        x = self.x(value)
        self.sketch.line([(x, self.top), (x, self.top + self.height)], colour, dash=dash)

    def span(self, low: float, high: float, y: float, colour: str, width: float = 1.5) -> None:
        self.sketch.line([(self.x(low), y), (self.x(high), y)], colour, width)


@dataclass(frozen=True)
class Plot(Panel):
    """A panel with a second axis up its side."""

    up: Axis

    def at(self, x: float, y: float) -> Point:
        return self.x(x), self.top + self.height * (1 - self.up.share(y))

    def grid(self, title: str = "") -> None:
        for label, value in self.up.ticks.items():
            self.curve([(self.across.low, value), (self.across.high, value)], FAINT, 1)
            self.sketch.text(self.left - 5, self.at(0, value)[1], label, "end", GREY, size=10)
        name = fitted(self.up.title, self.height + 40)
        self.sketch.text(self.left - 48, self.top + self.height / 2, name, "middle", upright=True)
        super().grid(title)

    def curve(
        self, points: Iterable[Point], colour: str, width: float = 1.6, dash: str | None = None
    ) -> None:
        self.sketch.line([self.at(*point) for point in points], colour, width, dash)


def label_room(labels: Iterable[str]) -> float:
    """Return where a panel may start, to the right of its rows' labels."""
    return min(max(map(text_width, labels), default=0), _WIDEST_LABEL) + 16


def label_rows(sketch: Sketch, labels: Sequence[str], left: float, top: float) -> list[float]:
    """Write a label to the left of each row, and return the rows' middles."""
    middles = [top + ROW * (place + 0.5) for place in range(len(labels))]
    for label, y in zip(labels, middles, strict=True):
        sketch.text(left - 8, y, fitted(label, left - 15), "end")
    return middles


def line_key(sketch: Sketch, entries: Iterable[tuple[str, str, str | None]], left: float) -> None:
    """Lengthen the sketch by a key of (words, colour, dash), in as many lines as it takes."""
    x, y = left, sketch.height + 8
    for name, colour, dash in entries:
        words = fitted(name, sketch.width - left - 50)
        if x + 30 + text_width(words) > sketch.width:
            x, y = left, y + ROW
        sketch.line([(x, y), (x + 22, y)], colour, 2, dash)
        sketch.text(x + 28, y, words)
        x += 44 + text_width(words)
    sketch.height = y + 12


def shade_key(sketch: Sketch, title: str, ends: tuple[str, str], x: float, y: float) -> None:
    """Draw the scale of ``shade``, ending at ``x``."""
    left = x - text_width(ends[1]) - 105
    sketch.text(left - text_width(ends[0]) - 18, y, title, "end", INK)
    sketch.text(left - 5, y, ends[0], "end", GREY)
    for step in range(10):
        sketch.box(left + 10 * step, y - 5, 10, 10, shade(step / 9))
    sketch.text(left + 105, y, ends[1], colour=GREY)

"""A sheet of lines, boxes, dots and text that becomes a small SVG.

A study has over a hundred figures. Placing their marks directly takes a few milliseconds each
and a fraction of the bytes that a plotting library's axes and tick objects do.
"""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import Literal

from rulekit.report.figures.raster import FONT_NAME, letter_width

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]

WIDTH = 760
TEXT_SIZE = 11.0
INK, GREY, FAINT, PAPER = "#1c2530", "#66707c", "#e2e6ea", "#ffffff"
BLUE, ORANGE = "#0072b2", "#d55e00"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c6d31")
"""Okabe and Ito's colours, which colour-blind readers can tell apart, with brown for yellow."""

_DARKEST, _PALEST = (8, 48, 107), (236, 244, 251)
_MARK = "SYNTHETIC DATA: not a finding"


@dataclass(frozen=True)
class Figure:
    """``name`` names its files. The title and caption stay outside it, as journals ask."""

    name: str
    title: str
    caption: str
    sketch: "Sketch"


class Sketch:
    """Marks in pixels from the top left. Text is centred on its ``y``, and is never markup."""

    def __init__(self, height: float, width: float = WIDTH) -> None:
        self.width, self.height = width, height
        self._marks: list[str] = []

    def text(
        self,
        x: float,
        y: float,
        words: str,
        anchor: Anchor = "start",
        colour: str = INK,
        *,
        size: float = TEXT_SIZE,
        upright: bool = False,
    ) -> None:
        turn = f"rotate(-90 {_number(x)} {_number(y)})" if upright else None
        self._add(
            "text",
            _escaped(words),
            x=x,
            y=y + 0.35 * size,
            text_anchor=None if anchor == "start" else anchor,
            fill=None if colour == INK else colour,
            font_size=None if size == TEXT_SIZE else size,
            transform=turn,
        )

    def line(
        self, points: Iterable[Point], colour: str = INK, width: float = 1, dash: str | None = None
    ) -> None:
        path = _path(points)
        self._add(
            "path", d=path, fill="none", stroke=colour, stroke_width=width, stroke_dasharray=dash
        )

    def area(self, points: Iterable[Point], colour: str, opacity: float = 1) -> None:
        self._add("path", d=_path(points), fill=colour, opacity=f"{opacity:g}")

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, edge: str | None = None
    ) -> None:
        self._add("rect", x=x, y=y, width=width, height=height, fill=fill, stroke=edge)

    def dot(
        self, x: float, y: float, fill: str, radius: float = 3, edge: str | None = None
    ) -> None:
        self._add("circle", cx=x, cy=y, r=radius, fill=fill, stroke=edge)

    def svg(self, title: str, *, synthetic: bool) -> str:
        width, height = round(self.width), round(self.height + 18 * synthetic)
        stamp = Sketch(height)
        if synthetic:
            stamp.text(width - 6, height - 9, _MARK, "end", "#9a4a00", size=10)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" '
            f'height="{height}" viewBox="0 0 {width} {height}" font-size="{TEXT_SIZE:g}" '
            f'font-family="Helvetica,Arial,{FONT_NAME},sans-serif" fill="{INK}" '
            f'stroke-linejoin="round"><title>{_escaped(title)}</title>'
            f'<rect width="{width}" height="{height}" fill="{PAPER}"/>'
            f"{''.join(self._marks + stamp._marks)}</svg>"
        )

    def _add(self, tag: str, content: str = "", **attributes: float | str | None) -> None:
        written = " ".join(
            f'{name.replace("_", "-")}="{value if isinstance(value, str) else _number(value)}"'
            for name, value in attributes.items()
            if value is not None
        )
        self._marks.append(f"<{tag} {written}" + (f">{content}</{tag}>" if content else "/>"))


def text_width(words: str, size: float = TEXT_SIZE) -> float:
    """Return the width in the PNG's font, which is wider than any that a browser would pick."""
    return size * sum(map(letter_width, words))


def fitted(words: str, room: float, size: float = TEXT_SIZE) -> str:
    """Cut the middle out of text that is too wide, since names often differ only at an end."""
    kept, text = len(words), words
    while kept > 2 and text_width(text, size) > room:
        kept = min(kept - 1, int(kept * room / text_width(text, size)) + 1)
        tail = kept // 3
        text = f"{words[: kept - tail]}\N{HORIZONTAL ELLIPSIS}{words[len(words) - tail :]}"
    return text


def wrapped(words: str, room: float, size: float = TEXT_SIZE) -> list[str]:
    letters = int(len(words) * room / max(text_width(words, size), 1))
    return textwrap.wrap(words, max(int(letters * 0.95), 8) if letters < len(words) else 10_000)


def shade(strength: float) -> str:
    """Return a blue from pale at 0 to dark at 1."""
    share = min(max(strength, 0), 1)
    channels = (round(a + share * (b - a)) for a, b in zip(_PALEST, _DARKEST, strict=True))
    return "#" + bytes(channels).hex()


def _escaped(words: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return escape("".join(c if c.isprintable() else " " for c in words), quote=False)


def _path(points: Iterable[Point]) -> str:
    return "M" + " ".join(f"{_number(x)} {_number(y)}" for x, y in points)


def _number(value: float) -> str:
    return f"{value:z.1f}".removesuffix(".0")

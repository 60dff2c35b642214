"""A figure as the bytes of a file."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

from rulekit._plotting import ORANGE, style
from rulekit._text import printable
from rulekit.report.blocks import Figure

_DPI = 250
_MARK_INCHES = 0.13
# Without a date, the same result gives the same bytes.
_UNDATED: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def rendered(figure: Figure, formats: Iterable[str], *, synthetic: bool) -> dict[str, bytes]:
    """Return the figure in each of the formats ``svg``, ``png`` and ``pdf`` that is asked for."""
    with quietly(), style():
        from matplotlib.figure import Figure as Canvas
        from matplotlib.layout_engine import TightLayoutEngine

        canvas = Canvas(figsize=figure.size)
        figure.draw(canvas.add_subplot())
        # Run by hand and with no `rect`, the layout measures the figure once and not three times.
        TightLayoutEngine(pad=0.5).execute(canvas)
        if synthetic:
            foot = _MARK_INCHES / canvas.get_figheight()
            canvas.subplots_adjust(bottom=canvas.subplotpars.bottom + foot)
        return images(canvas, figure.title, formats, synthetic=synthetic)


def images(
    canvas: Any, title: str, formats: Iterable[str], *, synthetic: bool, **options: Any
) -> dict[str, bytes]:
    """Save a matplotlib figure in each format. ``options`` go to ``savefig``."""
    if synthetic:
        y = _MARK_INCHES / 3 / canvas.get_figheight()
        canvas.text(0.01, y, "SYNTHETIC DATA", color=ORANGE, fontsize=7)
    files = {name: BytesIO() for name in formats}
    for name, file in files.items():
        metadata = {"Title": printable(title), **_UNDATED[name]}
        canvas.savefig(file, format=name, dpi=_DPI, metadata=metadata, **options)
    return {name: file.getvalue() for name, file in files.items()}


@contextmanager
def quietly() -> Iterator[None]:
    """Keep matplotlib's remarks on its font cache, its glyphs and its margins off the terminal."""
    log = logging.getLogger("matplotlib")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Tight layout not applied")
            yield
    finally:
        log.setLevel(level)

"""SVG to PNG, in a font that is installed with rulekit, so that every machine draws alike."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

from joblib import Parallel, cpu_count, delayed
from PIL import ImageFont
from resvg_py import svg_to_bytes

FONT_NAME = "DejaVu Sans"
_ZOOM = 2
_FEWEST_WORTH_SHARING = 40
_EM = 1000


def pngs(svgs: Sequence[str], jobs: int | None) -> list[bytes]:
    """Rasterise each drawing. A few are done sooner here than by starting other processes."""
    workers = (jobs or cpu_count()) if len(svgs) >= _FEWEST_WORTH_SHARING else 1
    # joblib reuses a study's idle workers only if the options are the same.
    return Parallel(workers, max_nbytes=None)(delayed(_png)(svg) for svg in svgs)


@cache
def letter_width(letter: str) -> float:
    """Return a letter's advance as a share of the font size."""
    return _font().getlength(letter) / _EM


def _png(svg: str) -> bytes:
    return svg_to_bytes(svg, zoom=_ZOOM, skip_system_fonts=True, font_files=[_font_file()])


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(_font_file(), _EM)


@cache
def _font_file() -> str:
    inside = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"
    return str(distribution("matplotlib").locate_file(inside))

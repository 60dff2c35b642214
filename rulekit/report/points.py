"""A card's items as they are printed: a line for each test, and another for its substitute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rulekit.cohort.codebook import Codebook, Variable
from rulekit.rules.bands import Item
from rulekit.rules.card import ScoreCard
from rulekit.rules.wording import band_text, both_scales
from rulekit.study.table import Table

_LONGEST_UNBROKEN = 24


@dataclass(frozen=True)
class PrintedScale:
    """Each band of an item in one test's scores, or "" where none of its scores falls in it."""

    label: str
    bands: Sequence[tuple[str, int]]


def scales_of(item: Item, variable: Variable) -> list[PrintedScale]:
    own, other = [], []
    for band in item.bands:
        texts = (
            [text for _, text in both_scales(band.conditions, variable)] if band.conditions else []
        )
        texts = texts or [band_text(band, replace(variable, substitute=None), item)]
        own.append((texts[0], band.points))
        other.append((texts[1] if len(texts) > 1 else "", band.points))
    if variable.substitute is None:
        return [PrintedScale(variable.label, own)]
    return [
        PrintedScale(variable.label, own),
        PrintedScale(f"or {variable.substitute.label}", other),
    ]


def points_table(card: ScoreCard, codebook: Codebook, title: str) -> Table:
    rows = [
        {"item": scale.label, "answer [points]": "  ".join(_band(*b) for b in scale.bands if b[0])}
        for item in card.items
        for scale in scales_of(item, codebook[item.variable])
    ]
    return Table("card-points", title, rows, level="brief")


def _band(text: str, points: int) -> str:
    """A short band is never broken over two lines."""
    band = f"{text} [{points:+}]" if points else f"{text} [0]"
    return band.replace(" ", "\N{NO-BREAK SPACE}") if len(band) <= _LONGEST_UNBROKEN else band

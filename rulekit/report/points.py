"""A card's items as they are printed: a line for each test, and another for its substitute."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rulekit.cohort.codebook import Codebook, Variable
from rulekit.rules.bands import Item
from rulekit.rules.card import ScoreCard
from rulekit.rules.wording import _both_scales as both_scales
from rulekit.rules.wording import band_text
from rulekit.study.table import Table


@dataclass(frozen=True)
class Scale:
    """Each band of an item in one test's scores, or "" where none of its scores falls in it."""

    label: str
    bands: Sequence[tuple[str, int]]


def scales_of(item: Item, variable: Variable) -> list[Scale]:
    own, other = [], []
    for band in item.bands:
        texts = (
            [text for _, text in both_scales(band.conditions, variable)] if band.conditions else []
        )
        texts = texts or [band_text(band, replace(variable, substitute=None), item)]
        own.append((texts[0], band.points))
        other.append((texts[1] if len(texts) > 1 else "", band.points))
    if variable.substitute is None:
        return [Scale(variable.label, own)]
    return [Scale(variable.label, own), Scale(f"or {variable.substitute.label}", other)]


def points_table(card: ScoreCard, codebook: Codebook, title: str) -> Table:
    rows = [
        {
            "item": scale.label,
            "answer = points": ";  ".join(
                f"{text} = {points}" for text, points in scale.bands if text
            ),
        }
        for item in card.items
        for scale in scales_of(item, codebook[item.variable])
    ]
    return Table("card-points", title, rows, level="brief")

"""A score's rules on one variable, read as bands that each person falls in exactly one of."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
import pandas as pd

from rulekit.rules.rule import Condition, Rule


@dataclass(frozen=True)
class Band:
    """The values that meet all the ``conditions``. With none, every level not in another band."""

    conditions: tuple[Condition, ...]
    points: int


@dataclass(frozen=True)
class Item:
    """A row of a score card. A number's bands ascend by value, and a category's by points.

    ``spacing`` is the distance between the values that the variable takes, if it is known.
    """

    variable: str
    bands: tuple[Band, ...]
    spacing: float | None = None

    @classmethod
    def of(cls, variable: str, steps: Mapping[Rule, int], spacing: float | None = None) -> "Item":
        has_levels = any(part.op == "in" for rule in steps for part in rule.conditions)
        bands = (_level_bands if has_levels else _number_bands)(variable, steps)
        return cls(variable, bands, spacing)

    @property
    def low(self) -> int:
        return min(band.points for band in self.bands)

    @property
    def high(self) -> int:
        return max(band.points for band in self.bands)


def _points_at(variable: str, values: list, steps: Mapping[Rule, int]) -> list[int]:
    frame = pd.DataFrame({variable: values})
    return np.sum([rule.covers(frame) * worth for rule, worth in steps.items()], axis=0).tolist()


def _level_bands(variable: str, steps: Mapping[Rule, int]) -> tuple[Band, ...]:
    listed = (part.value for rule in steps for part in rule.conditions if part.op == "in")
    levels = list(dict.fromkeys(level for each in listed for level in each))
    worth = dict(zip(levels, _points_at(variable, levels, steps), strict=True))
    bands = [
        Band((Condition(variable, "in", [x for x in levels if worth[x] == points]),), points)
        for points in set(worth.values()) - {0}
    ]
    return tuple(sorted([Band((), 0), *bands], key=lambda band: band.points))


def _number_bands(variable: str, steps: Mapping[Rule, int]) -> tuple[Band, ...]:
    # An edge is a cut, and whether the cut itself belongs to the band below it.
    parts = [part for rule in steps for part in rule.conditions]
    edges = sorted({(part.value, part.op in ("<=", ">")) for part in parts})
    inside = [np.nextafter(cut, np.inf) if is_below else cut for cut, is_below in edges]
    points = _points_at(variable, [-np.inf, *inside], steps)
    pieces = zip(points, pairwise([None, *edges, None]), strict=True)
    bands = []
    for worth, run in groupby(pieces, key=lambda piece: piece[0]):
        limits = [pair for _, pair in run]
        conditions = []
        if lower := limits[0][0]:
            conditions.append(Condition(variable, ">" if lower[1] else ">=", lower[0]))
        if upper := limits[-1][1]:
            conditions.append(Condition(variable, "<=" if upper[1] else "<", upper[0]))
        bands.append(Band(tuple(conditions), worth))
    return tuple(bands)

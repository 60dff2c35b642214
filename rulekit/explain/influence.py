"""Which values of which variable speak for or against each class (Bogdanovic et al. 2022)."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Literal

from rulekit.errors import InputError
from rulekit.explain.attributions import Attributions
from rulekit.explain.summaries import ValueBin, binned_summary
from rulekit.rules.rule import Condition

Sign = Literal["+", "-", "undefined"]

_BANDS = 3
_NEGLIGIBLE = 0.1  # of the leading variable's importance, which serves on any scale


@dataclass(frozen=True)
class Influence:
    """One band of a variable's values and one class: each model's sign, and the merged one."""

    variable: str
    conditions: tuple[Condition, ...]
    n: int
    label: Hashable
    signs: dict[str, Sign]
    merged: Sign


def influence_table(by_model: Mapping[str, Attributions]) -> list[Influence]:
    """Return a cell for each variable, band of values (thirds, or levels) and class.

    The paper read its signs from plots. Here a band has a sign if three in four of its people are
    pushed that way, and on average by a tenth of the class's leading importance or more. As in the
    paper, one model's sign fills another's gap, and opposite signs give ``undefined``.
    """
    first, *others = by_model.values()
    if not all(o.rows.equals(first.rows) and set(o.classes) == set(first.classes) for o in others):
        raise InputError("To merge models, explain the same people, variables and classes in each.")
    cells: dict[tuple[str, tuple[Condition, ...], int, Hashable], dict[str, Sign]] = {}
    for label in first.classes:
        for model, attributions in by_model.items():
            summaries = binned_summary(attributions, label, _BANDS)
            for summary in summaries:
                for band in summary.bins:
                    if band.conditions:
                        cell = cells.setdefault(
                            (summary.variable, band.conditions, band.n, label), {}
                        )
                        cell[model] = _sign(band, _NEGLIGIBLE * summaries[0].importance)
    ranks = {name: rank for rank, name in enumerate(first.importance())}
    table = [Influence(*cell, signs, _merged(signs)) for cell, signs in cells.items()]
    return sorted(table, key=lambda influence: ranks[influence.variable])


def _sign(band: ValueBin, least: float) -> Sign:
    if band.q1 > 0 and band.mean >= least:
        return "+"
    return "-" if band.q3 < 0 and band.mean <= -least else "undefined"


def _merged(signs: Mapping[str, Sign]) -> Sign:
    defined = {sign for sign in signs.values() if sign != "undefined"}
    return defined.pop() if len(defined) == 1 else "undefined"

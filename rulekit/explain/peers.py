"""Where one person's values stand in a reference group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import is_nominal
from rulekit.explain.queries import aligned, one_person

Band = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class Deviation:
    """One value against ``n`` peers. Per person: private.

    Attributes:
        difference: The value less the peers' mean.
        z: The difference in the peers' standard deviations. None if they all have one value.
        band: ``low`` if two thirds of the peers lie above the value, ``high`` if below.
    """

    value: float
    peer_mean: float
    difference: float
    z: float | None
    band: Band
    n: int


def matched_peers(
    person: pd.DataFrame, group: pd.DataFrame, *, same: Sequence[str], near: str, n: int = 50
) -> pd.DataFrame:
    """Return the ``n`` of ``group`` nearest in ``near`` (such as age), and equal in ``same``.

    All who tie with the last are kept. What is missing in the person is not matched on, and the
    person is never their own peer.
    """
    values = one_person(person).iloc[0]
    group = group[~group.index.isin(person.index)]
    for name in same:
        if pd.notna(values[name]):
            group = group[group[name] == values[name]]
    if pd.isna(values[near]):
        return group
    return group[(group[near] - values[near]).abs().rank(method="min") <= n]


def deviations(person: pd.DataFrame, peers: pd.DataFrame) -> dict[str, Deviation]:
    """Compare each numeric value that the person and at least ten peers have."""
    if peers.empty:
        return {}
    person, peers = aligned(one_person(person), peers)
    result = {}
    for name, column in peers.items():
        value, others = person[name].iloc[0], column.dropna()
        if is_nominal(column) or pd.isna(value) or others.index.nunique() < FEWEST_PEOPLE:
            continue
        value, mean = float(value), float(others.mean())
        z = (value - mean) / float(others.std()) if others.nunique() > 1 else None
        result[name] = Deviation(value, mean, value - mean, z, _band(value, others), len(others))
    return result


def _band(value: float, others: pd.Series) -> Band:
    """Ties count for neither side, so the answer that most peers give is medium."""
    if 3 * (others > value).sum() >= 2 * len(others):
        return "low"
    return "high" if 3 * (others < value).sum() >= 2 * len(others) else "medium"

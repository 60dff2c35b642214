"""Give each scan or sample, which has a date of its own, to a visit."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from rulekit.cohort.join import taken
from rulekit.cohort.records import Records, Values
from rulekit.cohort.visits import as_text, count_rows
from rulekit.tables.notes import Note

WINDOW_DAYS = 180
LATE = "measurements were made after their visit, so no task that looks ahead uses them there"


class Measured(NamedTuple):
    """A variable at each visit: as it was known by that day, and from either side of it."""

    name: str
    known: Values
    nearest: Values


def at_visits(records: Records, visits: pd.DataFrame, notes: list[Note]) -> Iterator[Measured]:
    """Yield a table's variables for ``visits``, which has ``person`` and perhaps ``day``.

    A measurement goes to one visit within 180 days: the first on or after it, or the nearest.
    Of several, a visit takes the closest, then the earliest, then the lowest.
    """
    table = records.table.name
    rows = pd.DataFrame(
        {"person": as_text(records.keys["person"].cast(str)), "day": records.keys["day"].to_numpy()}
    ).astype({"day": float})
    is_filled = (
        pd.DataFrame(dict(enumerate(records.values.values())), rows.index).notna().any(axis=1)
    )
    text = "rows were blank, failed quality control or used an unlisted assay, and were left out"
    count_rows(notes, table, ~is_filled, text)
    is_dated = rows.notna().all(axis=1)
    text = "measurements with no person or no full date were left out"
    count_rows(notes, table, is_filled & ~is_dated, text)
    rows = rows[is_filled & is_dated]
    known, nearest = _linked(rows, visits, "forward"), _linked(rows, visits, "nearest")
    text = f"measurements with no dated visit within {WINDOW_DAYS} days were left out"
    count_rows(notes, table, ~rows.index.isin(nearest.index), text)
    count_rows(notes, table, nearest["gap"] > 0, LATE)
    text = "measurements share a visit with another, and the closest was used"
    count_rows(notes, table, nearest["visit"].duplicated(), text)
    for link, values in records.values.items():
        yield Measured(link.variable, *(_closest(values, x, len(visits)) for x in (known, nearest)))


def _linked(
    rows: pd.DataFrame, visits: pd.DataFrame, direction: Literal["forward", "nearest"]
) -> pd.DataFrame:
    """Return, for each row that has a visit, that ``visit`` and the days since it as ``gap``."""
    dated = visits.reindex(columns=["person", "day"]).astype({"person": "str", "day": float})
    dated = dated.assign(visit=np.arange(len(dated)), visit_day=dated["day"]).dropna()
    pairs = pd.merge_asof(
        rows.reset_index(names="row").sort_values("day", kind="stable"),
        dated.sort_values("day", kind="stable"),
        on="day",
        by="person",
        direction=direction,
        tolerance=float(WINDOW_DAYS),
    ).dropna()
    return pairs.assign(gap=pairs["day"] - pairs["visit_day"]).set_index("row")[["visit", "gap"]]


def _closest(values: Values, links: pd.DataFrame, n_visits: int) -> Values:
    places, gap = links.index.to_numpy(dtype=np.intp), links["gap"].to_numpy()
    ranks = pd.factorize(taken(values, places), sort=True)[0]  # -1 where missing
    order = np.lexsort([ranks, gap, np.abs(gap)])
    order = order[ranks[order] >= 0]
    visits, best = np.unique(links["visit"].to_numpy(dtype=np.intp)[order], return_index=True)
    rows = np.full(n_visits, -1, dtype=np.intp)
    rows[visits] = places[order[best]]
    return taken(values, rows)

"""Give each scan or sample, which has a date of its own, to a visit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.cohort.records import Records, Values, taken
from rulekit.cohort.visits import count_rows
from rulekit.tables.notes import Note

WINDOW_DAYS = 180
LATE = "measurements were made after their visit, so no task that looks ahead uses them there"
_BLANK = "rows were blank, failed quality control or used an unlisted assay, and were left out"
_SHARED = "measurements share a visit with another, and the closest was used"
_DAYS_APART = 1e8  # between people, so that one sorted line holds everyone's visits


def at_visits(
    records: Records, visits: pd.DataFrame, notes: list[Note]
) -> Iterator[tuple[str, Values, Values]]:
    """Yield each variable at ``visits``: as it was known by that day, and from either side of it.

    The keys and the visits both have ``person`` and ``day``. A measurement goes to one visit: the
    first on or after it, or the nearest.
    """
    table, keys = records.table.name, records.keys
    codes, people = pd.factorize(visits["person"].astype("str"))
    visit_days = codes * _DAYS_APART + np.asarray(visits.get("day", np.nan), dtype=float)
    visit_days[~np.asarray(visits.get("dated", True))] = np.nan
    order = np.argsort(visit_days, kind="stable")
    line = np.r_[-np.inf, np.nan_to_num(visit_days[order], nan=np.inf), np.inf]

    is_filled = np.zeros(len(keys), dtype=bool)
    for values in records.values.values():
        is_filled |= np.asarray(pd.notna(values))
    days = people.get_indexer(pd.Index(keys["person"].cast(str).to_numpy())) * _DAYS_APART
    days += keys["day"].cast(float).to_numpy()
    is_dated = ~np.isnan(days) & keys["person"].is_not_null().to_numpy()
    rows = np.flatnonzero(is_filled & is_dated)
    days = days[rows]
    following = line.searchsorted(days)
    closest = following - (days - line[following - 1] <= line[following] - days)
    links = []
    for places in (following, closest):
        near = np.abs(days - line[places]) <= WINDOW_DAYS
        links.append((rows[near], order[places[near] - 1], (days - line[places])[near]))

    _, linked, gaps = links[1]
    for which, text in (
        (~is_filled, _BLANK),
        (is_filled & ~is_dated, "measurements with no person or no full date were left out"),
        (~near, f"measurements with no dated visit within {WINDOW_DAYS} days were left out"),
        (gaps > 0, LATE),
        (pd.Index(linked).duplicated(), _SHARED),
    ):
        count_rows(notes, table, which, text)
    for link, values in records.values.items():
        known, nearest = (_closest(values, *each, len(visits)) for each in links)
        yield link.variable, known, nearest


def _closest(
    values: Values, rows: NDArray[np.intp], linked: NDArray[np.intp], gaps: Floats, n_visits: int
) -> Values:
    """Of several values, a visit takes the closest, then the earliest, then the lowest."""
    ranks = pd.factorize(taken(values, rows), sort=True)[0]  # -1 where missing
    order = np.lexsort([ranks, gaps, np.abs(gaps)])
    order = order[ranks[order] >= 0]
    visits, best = np.unique(linked[order], return_index=True)
    chosen = np.full(n_visits, -1, dtype=np.intp)
    chosen[visits] = rows[order[best]]
    return taken(values, chosen)

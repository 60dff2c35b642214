"""Join a cohort's tables into one value of each variable at each visit."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.cohort.crosswalk import Crosswalk, Input, Link
from rulekit.cohort.readings import read_cells
from rulekit.cohort.records import Records, Values, derive
from rulekit.cohort.visits import count_rows
from rulekit.tables.notes import Note

_Offers = list[tuple[Link, Values]]
_Caveats = dict[tuple[str, str], NDArray[np.bool_]]


@dataclass(frozen=True, eq=False)
class Timeline:
    """A cohort's visits, and the row of each table that belongs to each.

    Attributes:
        visits: Sorted by ``person`` and ``years``, and numbered from 0. It may also have
            ``outcome``, ``day`` (on the clock of the measurements), ``elapsed`` (years since
            baseline) and ``attended`` (False where values are only carried through).
        people: As in a Cohort.
        rows: By table, each visit's row, or -1. A second array gives rows that fill the gaps.
        late: By table, the visits whose row is dated after the visit itself.
    """

    visits: pd.DataFrame
    people: pd.DataFrame
    rows: Mapping[str, Sequence[NDArray[np.intp]]]
    late: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)

    @property
    def attended(self) -> NDArray[np.bool_]:
        return np.asarray(self.visits.get("attended", np.ones(len(self.visits), dtype=bool)))


def join_values(
    timeline: Timeline, tables: Sequence[Records], walk: Crosswalk, notes: list[Note]
) -> dict[str, Values]:
    """Return each variable that the tables hold, with a value for each of the timeline's visits.

    Variable by variable, a visit takes the first value offered: one derived from the visit's other
    variables, then each table's in the crosswalk's order.
    """
    offered = {link: values for table in tables for link, values in _at_visits(table, timeline)}
    by_variable = defaultdict(list)
    for link in dict.fromkeys([*walk.links, *offered]):
        by_variable[link.variable].append(link)
    values: dict[str, Values] = {}
    clock = timeline.visits.filter(["day", "elapsed"])
    known = ChainMap(values, {str(name): times.to_numpy() for name, times in clock.items()})
    caveats: _Caveats = {}
    for variable, choices in by_variable.items():
        if offers := [(link, offered.pop(link)) for link in choices if link in offered]:
            values[variable] = _first_offered(offers, caveats)
        if derived := list(_derived(choices, known, walk, notes)):
            worked_out = _first_offered(derived, caveats)
            values[variable] = _overrule(variable, values.get(variable), worked_out, notes)
    for (subject, caveat), affected in caveats.items():
        count_rows(notes, subject, affected[timeline.attended], f"visits {caveat}")
    return values


def taken(values: Values, rows: NDArray[np.intp]) -> Values:
    """Return the values in these rows, and a missing value for the row -1."""
    if isinstance(values, pd.Series):
        return pd.Series(values.array.take(rows, allow_fill=True))
    chosen = values.take(rows) if len(values) else np.empty(len(rows))
    chosen[rows < 0] = np.nan
    return chosen


def _at_visits(records: Records, timeline: Timeline) -> Iterator[tuple[Link, Values]]:
    """Empty the records, so that each column reuses the last one's memory."""
    rows, *fillers = timeline.rows[records.table.name]
    is_first = ~timeline.visits["person"].duplicated().to_numpy()
    for link in list(records.values):
        column = records.values.pop(link)
        values = taken(column, rows)
        for filler in fillers:
            values = np.where(np.isnan(values), taken(column, filler), values)
        yield link, _carry(np.asarray(values), is_first, link.carry) if link.carry else values


def _derived(
    links: Sequence[Link], known: Mapping[str, Values], walk: Crosswalk, notes: list[Note]
) -> Iterator[tuple[Link, Values]]:
    for link in links:
        if not link.table and link.applies(known):
            values = derive(link, [_input(each, known, walk) for each in link.inputs], walk, notes)
            # A total that tolerates absent items is no variable where too many are absent.
            if not all(each.optional for each in link.inputs) or not np.isnan(values).all():
                yield link, values


def _input(each: Input, known: Mapping[str, Values], walk: Crosswalk) -> Floats | None:
    if each.name not in known:
        return None
    values = np.asarray(known[each.name])
    if not each.reading:
        return values
    return read_cells(pl.Series(each.name, values, nan_to_null=True), each.reading, walk, [])


def _first_offered(offers: _Offers, caveats: _Caveats) -> Values:
    """Return the first known value at each visit, and mark where it came with a caveat."""
    if len(offers) == 1 and not offers[0][0].caveat:
        return offers[0][1]
    chosen = np.full(len(offers[0][1]), np.nan)
    for link, values in offers:
        is_new = np.isnan(chosen) & ~np.isnan(values)
        chosen[is_new] = values[is_new]
        if link.caveat:
            key = (link.table or link.variable, link.caveat)
            caveats[key] = is_new | caveats.get(key, False)
    return chosen


def _overrule(name: str, recorded: Values | None, worked_out: Values, notes: list[Note]) -> Values:
    """Many differences mean that the items were recoded, as when FAQ's codes are already scores."""
    if recorded is None:
        return worked_out
    text = "recorded values disagree with their items, which were used instead"
    count_rows(notes, name, np.abs(worked_out - recorded) > 0, text)
    return np.where(np.isnan(worked_out), recorded, worked_out)


def _carry(values: Floats, is_first: NDArray[np.bool_], which: str) -> Floats:
    """Carry a person's first or latest value forward in time, and never back."""
    places = np.arange(len(values))
    start = np.maximum.accumulate(np.where(is_first, places, 0))
    source = ~np.isnan(values)
    if which == "first":
        known_before = np.cumsum(source) - source
        source &= known_before == known_before[start]
    latest = np.maximum.accumulate(np.where(source, places, -1))
    return np.where(latest >= start, values[latest], np.nan)

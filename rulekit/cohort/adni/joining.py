"""Join the tables into one value of each variable at each visit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.cohort.adni.crosswalk import Input, Link, links
from rulekit.cohort.adni.readings import read_cells
from rulekit.cohort.adni.records import Records, derive
from rulekit.cohort.visits import count_rows
from rulekit.tables.notes import Note

_Offers = list[tuple[Link, Floats]]


def join_values(
    visits: pl.DataFrame, rows: pl.DataFrame, tables: Sequence[Records], notes: list[Note]
) -> dict[str, Floats]:
    """Return each variable that the tables hold, with a value for each row of ``visits``.

    ``rows`` gives each kept row its ``visit``. Variable by variable, a visit takes the first value
    offered: one derived from the visit's other variables, then each table's in the maps' order,
    a table's baseline row before its screening row.
    """
    offered = {link: values for table in tables for link, values in _at_visits(table, rows, visits)}
    listed = set(links())
    by_variable = defaultdict(list)
    for link in (*links(), *(link for link in offered if link not in listed)):
        by_variable[link.variable].append(link)

    since_baseline = pl.when("has_months").then("elapsed")
    clock = visits.select("day", elapsed=since_baseline)
    values = {column.name: column.cast(pl.Float64).to_numpy() for column in clock}
    caveats: dict[tuple[str, str], NDArray[np.bool_]] = {}
    for variable, choices in by_variable.items():
        offers = [(link, offered.pop(link)) for link in choices if link in offered]
        if offers:
            values[variable] = _first_offered(offers, caveats)
        derived = [
            (link, derive(link, partial(_read_variable, values), notes))
            for link in choices
            if not link.table and link.applies(values)
        ]
        if derived:
            worked_out = _first_offered(derived, caveats)
            values[variable] = _overrule(variable, values.get(variable), worked_out, notes)
    attended = visits["attended"].to_numpy()
    for (subject, caveat), affected in caveats.items():
        count_rows(notes, subject, affected[attended], f"visits {caveat}")
    return values


def _at_visits(
    records: Records, rows: pl.DataFrame, visits: pl.DataFrame
) -> Iterator[tuple[Link, Floats]]:
    mine = rows.filter(pl.col("table") == records.table.name)
    (visit, row), (baseline, screening_row) = (
        (part["visit"].to_numpy().astype(np.intp), part["row"].to_numpy().astype(np.intp))
        for part in (mine.filter(~pl.col("screening")), mine.filter("screening"))
    )
    for link, column in records.values.items():
        values = np.full(len(visits), np.nan)
        values[visit] = column[row]
        gaps = np.isnan(values[baseline])
        values[baseline[gaps]] = column[screening_row[gaps]]
        yield link, _carry(values, visits["person"], link.carry) if link.carry else values


def _first_offered(offers: _Offers, caveats: dict[tuple[str, str], NDArray[np.bool_]]) -> Floats:
    """Return the first known value at each visit, and mark where it came with a caveat."""
    if len(offers) == 1 and not offers[0][0].caveat:
        return offers[0][1]
    chosen = np.full(len(offers[0][1]), np.nan)
    for link, values in offers:
        taken = np.isnan(chosen) & ~np.isnan(values)
        chosen[taken] = values[taken]
        if link.caveat:
            key = (link.table or link.variable, link.caveat)
            caveats[key] = taken | caveats.get(key, False)
    return chosen


def _overrule(name: str, recorded: Floats | None, worked_out: Floats, notes: list[Note]) -> Floats:
    """Many differences mean that the items were recoded, as when FAQ's codes are already scores."""
    if recorded is None:
        return worked_out
    text = "recorded values disagree with their items, which were used instead"
    count_rows(notes, name, np.abs(worked_out - recorded) > 0, text)
    return np.where(np.isnan(worked_out), recorded, worked_out)


def _read_variable(values: Mapping[str, Floats], each: Input) -> Floats | None:
    if each.name not in values or not each.reading:
        return values.get(each.name)
    cells = pl.Series(each.name, values[each.name], nan_to_null=True).cast(pl.String)
    return read_cells(cells, each.reading, [])


def _carry(values: Floats, person: pl.Series, which: str) -> Floats:
    """Carry a person's first or latest value forward in time, and never back."""
    places = np.arange(len(values))
    start = np.maximum.accumulate(np.where(person.is_first_distinct().to_numpy(), places, 0))
    source = ~np.isnan(values)
    if which == "first":
        known_before = np.cumsum(source) - source
        source &= known_before == known_before[start]
    latest = np.maximum.accumulate(np.where(source, places, -1))
    return np.where(latest >= start, values[latest], np.nan)

"""Join a cohort's tables into one value of each variable at each visit, and so a Cohort."""

from collections import ChainMap, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import filter as matching

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.crosswalk import Crosswalk, Input, Link, bare_key, crosswalk
from rulekit.cohort.derivations import FINDINGS
from rulekit.cohort.measurements import LATE, at_visits
from rulekit.cohort.readings import read_cells
from rulekit.cohort.records import Records, Values, derive, taken
from rulekit.cohort.spec import CohortSpec
from rulekit.cohort.visits import DIAGNOSES, count_rows
from rulekit.cohort.vocabulary import LANDMARKS
from rulekit.errors import InputError
from rulekit.tables.notes import Note

_Offers = list[tuple[Link, Values]]
_Caveats = dict[tuple[str, str], NDArray[np.bool_]]
_MOST_VISITS_COPIED = 50_000  # one block is quicker to use, but a large file must not be held twice


@dataclass(frozen=True, eq=False)
class Timeline:
    """A cohort's visits, and the row of each table that belongs to each.

    Attributes:
        visits: Sorted by ``person`` and ``years``, and numbered from 0. It may also have
            ``outcome``, ``day`` (on the clock of the measurements), ``dated`` (False where that
            is only reckoned), ``elapsed`` (years since baseline) and ``attended`` (False where
            values are only carried through).
        rows: By table, each visit's row, or -1. A second array gives rows that fill the gaps.
        late: By source, its variables and the visits that came before they were measured.
    """

    visits: pd.DataFrame
    people: pd.DataFrame
    rows: Mapping[str, Sequence[NDArray[np.intp]]]
    late: Sequence[tuple[str, Collection[str], NDArray[np.bool_]]] = ()

    @property
    def attended(self) -> NDArray[np.bool_]:
        return np.asarray(self.visits.get("attended", np.ones(len(self.visits), dtype=bool)))


def assemble(
    spec: CohortSpec, records: Sequence[Records], timeline: Timeline, notes: list[Note]
) -> tuple[Cohort, Mapping[str, Values]]:
    """Return the cohort for a hook to complete, and its values with the steps towards them."""
    marked = {mark: name for each in records for name, mark in each.synthetic.items()}
    if len(marked) > 1:
        raise InputError(
            f"{marked[True]} is synthetic and {marked[False]} is not. Real and synthetic tables "
            "are never joined: put them in separate folders."
        )
    visits = timeline.visits[timeline.attended].reset_index(drop=True)
    sources = _sources(records)
    values, nearest = _known_and_nearest(timeline, records, crosswalk(spec.crosswalk), notes)
    codebook = _codebook(spec, records, values)
    if "outcome" not in visits:
        visits["outcome"] = pd.Series(values.get("status", np.nan), visits.index).map(FINDINGS)
    outcome = visits["outcome"].astype("str")
    findings = pd.Series(np.nan, outcome.index, "str") if spec.target else outcome
    columns = {
        "person": visits["person"].astype("str"),
        "years": visits["years"],
        "diagnosis": outcome if spec.target else findings.map(DIAGNOSES).astype("str"),
        "cognitive_status": findings.replace("AD", "dementia"),
        **{variable: values[variable] for variable in codebook},
    }
    cohort = Cohort(
        name="",
        layout="",
        visits=pd.DataFrame(columns, copy=len(visits) <= _MOST_VISITS_COPIED),
        people=timeline.people,
        codebook=codebook,
        set_aside=_set_aside(records, codebook),
        landmarks={mark: variable for mark, variable in LANDMARKS.items() if variable in codebook},
        synthetic=True in marked or spec.synthetic,
        nearest=pd.DataFrame(nearest) if nearest else None,
        sources=sources,
    )
    return cohort, values


def _known_and_nearest(
    timeline: Timeline, records: Sequence[Records], walk: Crosswalk, notes: list[Note]
) -> tuple[dict[str, Values], dict[str, Values]]:
    """Return what was known at each visit, and the nearest values of what has its own date."""
    attended = timeline.attended
    values = _joined(timeline, [r for r in records if r.table.name in timeline.rows], walk, notes)
    if not attended.all():
        values = {name: column[attended] for name, column in values.items()}
    nearest: dict[str, Values] = {}
    for source, variables, is_late in timeline.late:
        late = {name: is_late[attended] & pd.notna(values[name]) for name in variables}
        count_rows(notes, source, np.asarray(np.any(list(late.values()), axis=0)), LATE)
        for name in variables if any(map(np.any, late.values())) else ():
            nearest.setdefault(name, values[name])
            values[name] = np.where(late[name], np.nan, values[name])
    for each in records:
        if each.table.rows == "measurements":
            for name, known, closest in at_visits(each, timeline.visits[attended], notes):
                values[name], nearest[name] = known, closest
    return values, nearest


def _codebook(spec: CohortSpec, records: Sequence[Records], names: Collection[str]) -> Codebook:
    variables = {name: each.variable for name, each in crosswalk(spec.crosswalk).codings.items()}
    for each in records:
        variables |= each.variables
    for name in {name for pattern in spec.retired for name in matching(variables, pattern)}:
        variables[name] = replace(variables[name], retired=True)
    return {name: variable for name, variable in variables.items() if name in names}


def _sources(records: Sequence[Records]) -> dict[str, set[str]]:
    sources: dict[str, set[str]] = defaultdict(set)
    for each in records:
        for link in each.values:
            for column in link.inputs:
                sources[link.variable] |= {column.name, f"{each.table.name}.{column.name}"}
    return dict(sources)


def _set_aside(records: Sequence[Records], codebook: Codebook) -> dict[str, str]:
    """A column that one table of a merged file does not use may be used by another."""
    used = {key for each in records for key in each.used}
    if used:
        used |= set(map(bare_key, codebook))
    reasons = {name: reason for each in records[::-1] for name, reason in each.set_aside.items()}
    return {name: reasons[name] for name in sorted(reasons) if bare_key(name) not in used}


def _joined(
    timeline: Timeline, tables: Sequence[Records], walk: Crosswalk, notes: list[Note]
) -> dict[str, Values]:
    """A visit takes a value derived from its other variables, or else the first link's."""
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


def _at_visits(records: Records, timeline: Timeline) -> Iterator[tuple[Link, Values]]:
    """Empty the records, so that each column reuses the last one's memory."""
    rows, *fillers = timeline.rows[records.table.name]
    person = pd.factorize(timeline.visits["person"])[0]
    for link in list(records.values):
        column = records.values.pop(link)
        values = taken(column, rows)
        for filler in fillers:
            values = np.where(np.isnan(values), taken(column, filler), values)
        yield link, _carry(pd.Series(values), person, link.carry) if link.carry else values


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


def _carry(values: pd.Series, person: NDArray[np.intp], which: str) -> Floats:
    """Carry a person's first or latest value forward in time, and never back."""
    by_person = values.groupby(person)
    latest = by_person.ffill()
    carried = by_person.transform("first").where(latest.notna()) if which == "first" else latest
    return carried.to_numpy(copy=True)

"""The one way in: recognise tables, decode their cells, place visits, join, and build a Cohort."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from rulekit.cohort import measurements
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.crosswalk import bare_key
from rulekit.cohort.derivations import FINDINGS
from rulekit.cohort.hooks.adni import AdniCodes
from rulekit.cohort.hooks.base import Hook
from rulekit.cohort.hooks.columns import MappedColumns
from rulekit.cohort.hooks.nacc import NaccClock
from rulekit.cohort.join import Timeline, join_values
from rulekit.cohort.recognise import Tables, cohort_of, recognise, tables_in
from rulekit.cohort.records import Records, Values
from rulekit.cohort.spec import BuiltInSpec, CohortSpec, MapLike, load_map, study_of
from rulekit.cohort.visits import count_rows, outcome_columns
from rulekit.cohort.vocabulary import LANDMARKS
from rulekit.errors import InputError
from rulekit.tables.cells import fold
from rulekit.tables.find import find_sources
from rulekit.tables.notes import Note

_HOOKS: Mapping[str, type[Hook]] = {"nacc_clock": NaccClock, "adni_codes": AdniCodes}
_MOST_VISITS_COPIED = 50_000  # one block is quicker to use, but a large file must not be held twice


def read_cohort(
    source: str | Path | pd.DataFrame,
    *,
    target: str | int | None = None,
    id: str | int | None = None,
    time: str | None = None,
    event: str | None = None,
    map: MapLike | None = None,
    unlabelled: bool = False,
) -> Cohort:
    """Read a NACC or ADNI download, or any other table or tables.

    The result does not depend on the order of rows or columns.

    Parameters
    ----------
    source : path or DataFrame
        A file, or a folder or archive of tables.
    target : str, optional
        The column of classes, in a table that has no diagnoses that rulekit knows.
    id : str, optional
        The column that identifies a person, if people have several rows.
    time, event : str, optional
        The columns of a time-to-event table: years of follow-up, and how it ended (0 censored,
        1 the event, 2 a competing event).
    map : path or dict, optional
        A TOML file that says what the tables and columns mean, or the same as a dict.
    unlabelled : bool
        Whether the outcome may be absent, as in a table to predict on.

    Raises
    ------
    InputError
        If the source is damaged, ambiguous or coded in an unknown way.

    Examples
    --------
    >>> table = pd.DataFrame({"age": [71.5, 80.2], "years": [4.0, 1.5], "dementia": [0, 1]})
    >>> cohort = read_cohort(table, time="years", event="dementia")
    >>> list(cohort.codebook), cohort.people["event_status"].tolist()
    (['age'], [0.0, 1.0])
    """
    target, id = (None if name is None else str(name) for name in (target, id))
    given = load_map(map, target, id, time, event)
    notes: list[Note] = []
    sources = find_sources(source, partial(_data_sheet, given, notes))
    spec, tables = recognise(sources, given, source, notes)
    place = sources[0].name if len(sources) == 1 else Path(str(source)).resolve().name
    return _assemble(spec, tables, Path(place).name.split(".")[0], unlabelled, notes)


def read_one_table(source: Path, table: str) -> Cohort | None:
    """Return the cohort in just this table of a built-in cohort, if ``source`` holds it."""
    for each in find_sources(source):
        try:
            spec = cohort_of(each.columns)
        except InputError:  # a manual, or notes
            continue
        for held in tables_in(each.columns, spec, is_lone=True) if spec else ():
            if spec and held.name == table:
                return _assemble(spec, {held: [each]}, table, False, [])
    return None


def _assemble(
    spec: CohortSpec, tables: Tables, name: str, unlabelled: bool, notes: list[Note]
) -> Cohort:
    is_listed = isinstance(spec, BuiltInSpec) and spec.crosswalk
    hook = (_HOOKS[spec.visit.placing] if is_listed else MappedColumns)(spec, unlabelled, notes)
    records = hook.read(tables)
    synthetic = _is_synthetic(records)
    timeline = hook.place(records)
    visits = timeline.visits[timeline.attended].reset_index(drop=True)
    values, nearest = _values(timeline, visits, records, hook)
    codebook = _codebook(records, values, hook)
    if "outcome" not in visits:
        visits["outcome"] = pd.Series(values.get("status", np.nan), visits.index).map(FINDINGS)
    outcomes = outcome_columns(visits["outcome"].astype("str"), spec.target)
    columns = {"person": visits["person"].astype("str"), "years": visits["years"], **outcomes}
    columns |= {variable: values[variable] for variable in codebook}
    cohort = Cohort(
        name=spec.name or name,
        study=spec.study or study_of(spec.name or ""),
        layout="",
        visits=pd.DataFrame(columns, copy=len(visits) <= _MOST_VISITS_COPIED),
        people=timeline.people,
        codebook=codebook,
        set_aside=_set_aside(records, codebook),
        landmarks={mark: variable for mark, variable in LANDMARKS.items() if variable in codebook},
        synthetic=synthetic or spec.synthetic,
        nearest=pd.DataFrame(nearest) if nearest else None,
    )
    cohort = hook.describe(cohort, values)
    return replace(cohort, notes=_summed(notes))


def _values(
    timeline: Timeline, visits: pd.DataFrame, records: Sequence[Records], hook: Hook
) -> tuple[dict[str, Values], dict[str, Values]]:
    """Return what was known at each visit, and the nearest values of what has its own date."""
    joined = [each for each in records if each.table.name in timeline.rows]
    values = join_values(timeline, joined, hook.walk, hook.notes)
    if len(visits) < len(timeline.visits):
        values = {name: column[timeline.attended] for name, column in values.items()}
    nearest = {}
    for each in records:
        if each.table.rows == "measurements":
            for name, known, closest in measurements.at_visits(each, visits, hook.notes):
                values[name], nearest[name] = known, closest
        elif each.table.name in timeline.late:
            late = timeline.late[each.table.name][timeline.attended]
            count_rows(hook.notes, each.table.name, late, measurements.LATE)
            for name in each.variables if late.any() else ():
                values[name], nearest[name] = np.where(late, np.nan, values[name]), values[name]
    return values, nearest


def _codebook(records: Sequence[Records], values: Mapping[str, Values], hook: Hook) -> Codebook:
    variables = {name: coding.variable for name, coding in hook.walk.codings.items()}
    for each in records:
        variables |= each.variables
    retired = hook.spec.retired if isinstance(hook.spec, BuiltInSpec) else ()
    return {
        name: replace(variable, retired=any(fnmatchcase(name, pattern) for pattern in retired))
        for name, variable in variables.items()
        if name in values
    }


def _is_synthetic(records: Sequence[Records]) -> bool:
    marked = {mark: name for each in records for name, mark in each.synthetic.items()}
    if len(marked) > 1:
        raise InputError(
            f"{marked[True]} is synthetic and {marked[False]} is not. Real and synthetic tables "
            "are never joined: put them in separate folders."
        )
    return True in marked


def _set_aside(records: Sequence[Records], codebook: Codebook) -> dict[str, str]:
    """A column that one table of a merged file does not use may be used by another."""
    used = {key for each in records for key in each.used}
    if used:
        used |= set(map(bare_key, codebook))
    reasons = {name: reason for each in records[::-1] for name, reason in each.set_aside.items()}
    return {name: reasons[name] for name in sorted(reasons) if bare_key(name) not in used}


def _summed(notes: Sequence[Note]) -> tuple[Note, ...]:
    """Add up what was said twice of one subject, in an order that no file decides."""
    counts: Counter[tuple[str, str]] = Counter()
    for note in notes:
        counts[note.subject, note.text] += note.count
    return tuple(Note(subject, count, text) for (subject, text), count in sorted(counts.items()))


def _data_sheet(
    given: CohortSpec, notes: list[Note], workbook: str, headers: Mapping[str, Sequence[str]]
) -> str | None:
    """Return the only sheet that holds the outcome, or is a table that is known."""
    named = given.purposes
    outcomes = {
        fold(named[p]) for p in named.keys() & {"target", "diagnosis", "onset status", "event"}
    }
    fitting = [
        sheet
        for sheet, header in headers.items()
        if outcomes & set(map(fold, header))
        or cohort_of(header)
        or tables_in(header, given, is_lone=False)
    ]
    if len(fitting) != 1:
        return None
    notes.append(Note(workbook, len(headers) - 1, f"sheets besides {fitting[0]!r} were left out"))
    return fitting[0]

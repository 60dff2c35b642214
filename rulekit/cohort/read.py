"""The one way in: recognise tables, decode their cells, place visits, join, and build a Cohort."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from rulekit.cohort.cohort import Cohort
from rulekit.cohort.hooks.adni import read_adni
from rulekit.cohort.hooks.columns import read_columns
from rulekit.cohort.hooks.nacc import read_nacc
from rulekit.cohort.recognise import Tables, cohort_of, recognise, tables_in
from rulekit.cohort.spec import CohortSpec, MapLike, load_map, study_of
from rulekit.errors import InputError
from rulekit.tables.cells import fold
from rulekit.tables.find import find_sources
from rulekit.tables.notes import Note

_HOOKS = {"nacc_clock": read_nacc, "adni_codes": read_adni}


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
    return _read(spec, tables, Path(place).name.split(".")[0], unlabelled, notes)


def read_one_table(source: Path, table: str) -> Cohort | None:
    """Return the cohort in just this table of a built-in cohort, if ``source`` holds it."""
    for each in find_sources(source):
        try:
            spec = cohort_of(each.columns)
        except InputError:  # a manual, or notes
            continue
        for held in tables_in(each.columns, spec, is_lone=True) if spec else ():
            if spec and held.name == table:
                return _read(spec, {held: [each]}, table, False, [])
    return None


def _read(
    spec: CohortSpec, tables: Tables, name: str, unlabelled: bool, notes: list[Note]
) -> Cohort:
    """Run the spec's hook, which decodes the tables and places their visits for `join.assemble`."""
    hook = _HOOKS[spec.visit.placing] if spec.crosswalk else read_columns
    cohort = hook(spec, tables, unlabelled, notes)
    counts: Counter[tuple[str, str]] = Counter()
    for note in notes:
        counts[note.subject, note.text] += note.count
    summed = tuple(Note(subject, count, text) for (subject, text), count in sorted(counts.items()))
    study = spec.study or study_of(spec.name or "")
    return replace(cohort, name=spec.name or name, study=study, notes=summed)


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

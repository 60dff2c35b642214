"""The one way in: recognise a source by its columns and read it as a Cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from rulekit.cohort.adni.read import read_adni
from rulekit.cohort.adni.tables import is_adni_table
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.nacc import read_nacc
from rulekit.cohort.nacc_codebook import is_nacc_table
from rulekit.cohort.spec import MapLike, TableMap, load_map
from rulekit.cohort.table import read_table
from rulekit.cohort.table_visits import purposes
from rulekit.cohort.visits import sorted_notes
from rulekit.errors import InputError
from rulekit.tables.cells import fold
from rulekit.tables.find import find_sources
from rulekit.tables.notes import Note
from rulekit.tables.source import Source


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
    """Read a NACC file, an ADNI download or any other table.

    The result does not depend on the order of rows or columns.

    Args:
        source: A file, a folder or zip of ADNI tables, or a DataFrame.
        target: The column of classes, in a table that has no diagnoses that we know.
        id: The column that identifies a person, if people have several rows.
        time, event: The years of follow-up, and how it ended: 0 censored, 1 the event, 2 competing.
        map: A TOML file that says what a table's columns mean, or the same as a dict.
        unlabelled: Whether the outcome may be absent, as in a table to predict on.

    Raises:
        InputError: If the source is damaged, ambiguous or coded in an unknown way.
    """
    target, id = (None if name is None else str(name) for name in (target, id))
    table_map = load_map(map, target, id, time, event)
    notes: list[Note] = []
    sources = find_sources(source, partial(_data_sheet, table_map, notes))
    is_described = any(given is not None for given in (map, target, event))
    cohort = _read(sources, source, table_map, is_described, unlabelled)
    return replace(cohort, notes=sorted_notes([*cohort.notes, *notes])) if notes else cohort


def _read(
    sources: list[Source], place: object, table_map: TableMap, is_described: bool, unlabelled: bool
) -> Cohort:
    if len(sources) > 1 and not is_described:
        return read_adni(sources, unlabelled=unlabelled)
    table = only_source(sources, place)
    if is_nacc_table(table.columns) and not _has_own_design(table_map):
        return read_nacc(table, table_map, unlabelled=unlabelled)
    if not is_described and is_adni_table(table.columns):
        return read_adni(sources, unlabelled=unlabelled)
    return read_table(table, table_map, unlabelled=unlabelled)


def only_source(sources: list[Source], place: object) -> Source:
    """Return the one table that was found in ``place``."""
    if not sources:
        raise InputError(f"{place} holds no tables. Name a data file, or a folder of CSV files.")
    if len(sources) > 1:
        raise InputError(
            f"{place} holds {len(sources)} tables, and a target or map describes one. "
            "Name that file; an ADNI download needs neither."
        )
    return sources[0]


def _data_sheet(
    table_map: TableMap, notes: list[Note], workbook: str, headers: Mapping[str, Sequence[str]]
) -> str | None:
    """Return the only sheet that holds the outcome, or is NACC's or ADNI's."""
    named = purposes(table_map)
    outcomes = {
        fold(named[key]) for key in named.keys() & {"target", "diagnosis", "onset status", "event"}
    }
    fitting = [
        sheet
        for sheet, header in headers.items()
        if outcomes & set(map(fold, header)) or is_nacc_table(header) or is_adni_table(header)
    ]
    if len(fitting) != 1:
        return None
    notes.append(Note(workbook, len(headers) - 1, f"sheets besides {fitting[0]!r} were left out"))
    return fitting[0]


def _has_own_design(table_map: TableMap) -> bool:
    return any((table_map.time, table_map.diagnosis, table_map.onset, table_map.event))

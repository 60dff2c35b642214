"""Read any table: with a target column, or with a map that makes it a longitudinal cohort."""

from collections.abc import Mapping
from pathlib import PurePath

import numpy as np
import pandas as pd
import polars as pl

from rulekit.cohort import events, table_visits, visits
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.infer.columns import find_column, is_absent
from rulekit.cohort.infer.identifiers import (
    names_people,
)
from rulekit.cohort.infer.missing_codes import without_unknowns
from rulekit.cohort.infer.repeats import one_row_each
from rulekit.cohort.infer.variables import (
    by_variable_name,
    find_landmarks,
    known_columns,
    read_variables,
    with_doubtful,
)
from rulekit.cohort.spec import ColumnMap, TableMap
from rulekit.errors import InputError
from rulekit.tables.cells import to_labels
from rulekit.tables.labels import recoded
from rulekit.tables.notes import Note
from rulekit.tables.source import Source

_ALWAYS_NEEDED = {"id", "time"}


def read_table(source: Source, table_map: TableMap, *, unlabelled: bool = False) -> Cohort:
    """Return the cohort in a table that is neither NACC's nor ADNI's."""
    _require_outcome(source, table_map, unlabelled)
    rows, cells = read_cells(source)
    notes: list[Note] = []
    markers = [cells.pop(name) for name in list(cells) if name.upper() == visits.SYNTHETIC]
    used = _purposes(cells, table_map, unlabelled, notes)
    known = known_columns(cells, table_map, unlabelled)
    cells = _cleaned(cells, source, used, known, table_map, notes)
    by_purpose = _by_purpose(cells, used, known)
    facts = table_visits.visit_facts(by_purpose, table_map, len(rows), notes)
    if table_map.event:
        facts = facts.assign(**events.follow_up(by_purpose, table_map.event, unlabelled, notes))
        if "id" in used:
            events.require_one_row_each(facts["person"], used["id"])
    outcome = facts.get("event_status", facts["outcome"]).astype("str")
    columns, set_aside = read_variables(cells, used, known, outcome, notes)
    if unlabelled:
        columns, set_aside = with_doubtful(cells, columns, set_aside, used, notes)
    by_name = by_variable_name(columns)
    values = pd.DataFrame({name: column.values for name, column in by_name.items()}, facts.index)
    if "id" not in used and not unlabelled:
        facts = facts[one_row_each(cells, columns, set_aside, known, outcome, notes)]
    facts = table_visits.timeline(facts, values, rows, used, table_map, notes)
    keys = facts[["person", "years"]].assign(**visits.outcome_columns(facts, table_map.target))
    return Cohort(
        name=table_map.name or PurePath(source.name).name.split(".")[0],
        layout="table of visits" if table_map.time else "table",
        visits=pd.concat([keys, values.reindex(facts.index)], axis=1).reset_index(drop=True),
        people=table_visits.people(facts, table_map, notes),
        codebook={name: column.variable for name, column in by_name.items()},
        set_aside=dict(sorted(set_aside.items())),
        notes=visits.sorted_notes(notes),
        landmarks=find_landmarks(columns, table_map, unlabelled),
        target=used.get("target", table_map.target),
        records_cause=_records_cause(table_map),
        records_mci=_records_mci(table_map),
        event=used.get("event"),
        synthetic=any(map(visits.is_synthetic, markers)),
        exact_onset=table_map.onset is not None,
    )


def read_cells(source: Source) -> tuple[np.ndarray, dict[str, pl.Series]]:
    """Return each row's number in the file, and every column as text, in order of name."""
    row_numbers, table = source.read_numbered(sorted(source.columns))
    if table.is_empty():
        raise InputError(f"{source.name} has a header but no rows. Export it again.")
    cells = {column.name: column for column in table}
    # Two files that were pasted together leave a header among the rows.
    is_header = pl.DataFrame([(c == c.name).fill_null(False) for c in table]).sum_horizontal()
    if (repeats := (2 * is_header > table.width).arg_true()).len():
        raise InputError(
            f"{source.name} repeats its header {row_numbers[repeats[0]]} rows down. Remove it."
        )
    padding = [name for name in cells if name.startswith("Unnamed: ") and not cells[name].count()]
    return row_numbers.cast(pl.Int64).to_numpy(), {n: cells[n] for n in cells if n not in padding}


def in_words(cells: pl.Series, source: Source) -> pl.Series:
    """Return SPSS or Stata codes as their labels, if the file labels every code in the column."""
    labels = source.value_labels.get(cells.name, {})
    words = {str(code).removesuffix(".0"): label for code, label in labels.items()}
    if words and to_labels(cells).is_in(list(words)).all():
        return to_labels(cells).replace(words)
    return cells


def _require_outcome(source: Source, table_map: TableMap, unlabelled: bool) -> None:
    if not (
        unlabelled or table_map.target or table_map.diagnosis or table_map.onset or table_map.event
    ):
        raise InputError(
            f"{source.name} is not a NACC or ADNI table. Name its column of classes with `target`, "
            "or describe it with a `map`; `rulekit inspect` can write a starter map."
        )


def _purposes(
    cells: Mapping[str, pl.Series], table_map: TableMap, unlabelled: bool, notes: list[Note]
) -> dict[str, str]:
    """Return the column that serves each purpose."""
    used = {
        purpose: find_column(name, list(cells), f"{purpose} column")
        for purpose, name in table_visits.purposes(table_map).items()
        if purpose in _ALWAYS_NEEDED or not (unlabelled and is_absent(name, cells))
    }
    if "id" in used and used["id"] in (used.get("target"), used.get("diagnosis")):
        raise InputError(f"{used['id']!r} cannot be both the id and the outcome. Name two columns.")
    if "id" not in used and (person := _repeating_identifier(cells, used)):
        repeats = len(cells[person]) - cells[person].n_unique()
        notes.append(
            Note(person, repeats, "rows repeat a person, so this column was used as the id")
        )
        used["id"] = person
    return used


def _cleaned(
    cells: Mapping[str, pl.Series],
    source: Source,
    used: Mapping[str, str],
    known: Mapping[str, ColumnMap],
    table_map: TableMap,
    notes: list[Note],
) -> dict[str, pl.Series]:
    """Return the columns without codes for "not known", and in words where the file has them."""
    keys = {used[purpose] for purpose in _ALWAYS_NEEDED & used.keys()}
    coded = {name for name, stated in known.items() if stated.recode or stated.levels}
    cleaned = without_unknowns(cells, source, keys | coded, notes)
    for name in cleaned.keys() - keys:
        column = cleaned[name] if name in known else in_words(cleaned[name], source)
        cleaned[name] = recoded(column, {}, table_map.missing)
    return cleaned


def _by_purpose(
    cells: Mapping[str, pl.Series], used: Mapping[str, str], known: Mapping[str, ColumnMap]
) -> dict[str, pl.Series]:
    stated = {name: known.get(name, ColumnMap()) for name in used.values()}
    return {
        purpose: recoded(cells[name], stated[name].recode, stated[name].missing)
        for purpose, name in used.items()
    }


def _repeating_identifier(cells: Mapping[str, pl.Series], used: Mapping[str, str]) -> str | None:
    """Return a person's identifier that repeats, lest a person fall on both sides of a split."""
    repeating = [
        column
        for name, column in cells.items()
        if name not in used.values()
        and names_people(column)
        and column.drop_nulls().is_duplicated().any()
    ]
    if len(repeating) > 1 or any(column.has_nulls() for column in repeating):
        names = " and ".join(repr(column.name) for column in repeating)
        raise InputError(
            f"People have several rows, to judge by {names}. "
            "Name the column that identifies a person with `id`."
        )
    return repeating[0].name if repeating else None


def _records_mci(table_map: TableMap) -> bool:
    if table_map.onset:
        return table_map.onset.before == "MCI"
    return bool(table_map.diagnosis and table_map.diagnosis.MCI)


def _records_cause(table_map: TableMap) -> bool:
    if table_map.onset:
        return table_map.onset.event == "AD"
    diagnosis = table_map.diagnosis
    return diagnosis is None or bool(diagnosis.AD) or not diagnosis.dementia

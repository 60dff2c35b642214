"""Any table or tables: a map names the columns of people, times and outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import pandas as pd
import polars as pl

from rulekit.cohort import events
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.crosswalk import Input, Link
from rulekit.cohort.hooks import column_visits
from rulekit.cohort.infer.columns import Column, find_column, is_absent, name_key
from rulekit.cohort.infer.identifiers import IDENTIFIER, names_people
from rulekit.cohort.infer.leaks import without_copies, without_hindsight
from rulekit.cohort.infer.missing_codes import without_unknowns
from rulekit.cohort.infer.repeats import one_row_each
from rulekit.cohort.infer.variables import (
    by_variable_name,
    find_landmarks,
    known_columns,
    read_variables,
)
from rulekit.cohort.join import Timeline, assemble
from rulekit.cohort.merge import Cells, merged, person_keys, text_cells
from rulekit.cohort.recognise import Tables
from rulekit.cohort.records import Records
from rulekit.cohort.spec import CohortSpec, ColumnMap, TableSpec, TimeMap
from rulekit.cohort.visits import as_text, days_of
from rulekit.errors import InputError
from rulekit.tables.cells import fold, to_labels
from rulekit.tables.labels import recoded
from rulekit.tables.notes import Note
from rulekit.tables.source import ValueLabels

_ALWAYS_NEEDED = {"id", "time"}
_CENTRE_NAMES = {name + end for name in ("site", "centre", "center") for end in ("", "id")}
_PLACE_NAMES = {name + end for name in ("hospital", "clinic", "institution") for end in ("", "id")}


def read_columns(spec: CohortSpec, tables: Tables, unlabelled: bool, notes: list[Note]) -> Cohort:
    """Take every column that has no purpose for a variable, of the kind that its values show."""
    _require(spec, tables, unlabelled)
    cells = {table: text_cells(files) for table, files in tables.items()}
    measured = {table: cells.pop(table) for table in tables if table.rows == "measurements"}
    table, main = next(iter(cells.items()))
    is_one_file = not spec.tables and not spec.visit.key
    if not is_one_file:
        main = merged(cells, spec, notes)
    elsewhere = [name for each in measured.values() for name in each.columns]
    here = {
        name: column
        for name, column in spec.columns.items()
        if not is_absent(name, main.columns) or (is_absent(name, elsewhere) and not spec.folder)
    }
    if lacking := [x for x in here if here[x].role != "refused" and is_absent(x, main.columns)]:
        text = f"columns that it lists are not in these data: {', '.join(map(repr, lacking))}"
        notes.append(Note("map", len(lacking), text))  # only a table to predict on gets further
    used = _purposes(main.columns, spec, unlabelled, notes)
    facts, columns, set_aside = _facts_and_variables(
        main, used, spec.model_copy(update={"columns": here}), unlabelled, notes
    )
    records = [_records(table, pl.DataFrame(), columns, set_aside, main)]
    for other, each in measured.items():
        records.append(
            _measurements(other, each, spec, facts["person"], records, unlabelled, notes)
        )

    values, rows = records[0].frame(pd.RangeIndex(len(main.rows))), main.rows.to_numpy()
    facts = column_visits.timeline(facts, values, rows, used, spec, notes)
    visits = facts[["person", "years", "outcome"]].reset_index(drop=True)
    places = facts.index.to_numpy().clip(-1)  # a row that an onset adds is in no file
    if "time" in facts:
        visits["day"] = days_of(facts["time"].where(places >= 0).to_numpy())
    timeline = Timeline(visits, column_visits.people(facts, spec, notes), {table.name: [places]})
    source_rows = pd.Series(rows[places], dtype="Int64").mask(places < 0)
    findings = spec.diagnosis
    cohort = replace(
        assemble(spec, records, timeline, notes)[0],
        layout=("tables" if spec.tables else "table") + (" of visits" if spec.time else ""),
        landmarks=find_landmarks(columns, spec, unlabelled),
        target=used.get("target", spec.target),
        event=used.get("event"),
        records_cause=_records_cause(spec),
        records_mci=spec.onset.before == "MCI" if spec.onset else bool(findings and findings.MCI),
        exact_onset=spec.onset is not None,
        source_rows=source_rows if is_one_file else None,
    )
    vouched = {c.variable.name for name, c in columns.items() if name_key(name) in _vouched(spec)}
    return without_hindsight(cohort, vouched, notes)


def _vouched(spec: CohortSpec) -> set[str]:
    return {name_key(name) for name, stated in spec.columns.items() if stated.role}


def _require(spec: CohortSpec, tables: Tables, unlabelled: bool) -> None:
    absent = [table for table in spec.tables if table not in tables]
    if absent and not (tables and (unlabelled or spec.folder)):
        raise InputError(
            f"No file has the columns that the table {absent[0].name!r} needs: "
            f"{', '.join(absent[0].needs)}. Add its file, or mend [[tables]] in the map."
        )
    if all(table.rows == "measurements" for table in tables):
        raise InputError("These tables hold only measurements. Add a table of visits.")
    if not (unlabelled or spec.target or spec.diagnosis or spec.onset or spec.event):
        source = next(iter(tables.values()))[0]
        raise InputError(
            f"{source.name} is not a NACC or ADNI table. Name its column of classes with "
            "`target`, or describe it with a `map`; `rulekit inspect` can write a starter map."
        )


def _facts_and_variables(
    main: Cells, used: Mapping[str, str], spec: CohortSpec, unlabelled: bool, notes: list[Note]
) -> tuple[pd.DataFrame, dict[str, Column], dict[str, str]]:
    known = known_columns(main.columns, spec, unlabelled)
    cells = _cleaned(main, used, known, spec, notes)
    stated = {purpose: known.get(name, ColumnMap()) for purpose, name in used.items()}
    by_purpose = {p: recoded(cells[used[p]], s.recode, s.missing) for p, s in stated.items()}
    facts = column_visits.visit_facts(by_purpose, spec, len(main.rows), notes)
    if spec.event:
        facts = facts.assign(**events.follow_up(by_purpose, spec.event, unlabelled, notes))
        if "id" in used:
            events.require_one_row_each(facts["person"], used["id"])
    outcome = facts.get("event_status", facts["outcome"]).astype("str")
    columns, set_aside = read_variables(cells, used, known, unlabelled, notes)
    years = None
    if spec.event and not unlabelled:
        years = facts["event_years"]
        events.check_unit(by_purpose["follow-up"], spec.event, years, columns)
    columns = without_copies(columns, _vouched(spec), outcome, years, notes)
    if "id" not in used and (own := _own_identifier(cells, set_aside)) is not None:
        facts["identifier"] = as_text(to_labels(own))
    if "id" not in used and not unlabelled:
        facts = facts[one_row_each(cells, columns, set_aside, known, outcome, notes)]
    return facts, columns, set_aside


def _measurements(
    table: TableSpec,
    each: Cells,
    spec: CohortSpec,
    people: pd.Series,
    earlier: Sequence[Records],
    unlabelled: bool,
    notes: list[Note],
) -> Records:
    used = {
        "id": find_column(spec.purposes["id"], list(each.columns), f"person in {table.name}"),
        "time": find_column(table.date[0], list(each.columns), f"date in {table.name}"),
    }
    known = known_columns(each.columns, spec.model_copy(update={"landmarks": {}}), True)
    cells = _cleaned(each, used, known, spec, notes)
    # Its copy of the site or the visit's code is no measurement.
    spare = [name for name in (*spec.purposes.values(), spec.visit.key) if name]
    cells = {n: c for n, c in cells.items() if n in used.values() or is_absent(n, spare)}
    columns, set_aside = read_variables(cells, used, known, unlabelled, notes)
    taken = {name for records in earlier for name in records.variables}
    for name in columns:
        variable = columns[name].variable
        if variable.name in taken:
            columns[name] = columns[name].described(name=f"{table.name}.{variable.name}")
        if variable.group == "other":
            columns[name] = columns[name].described(group=table.name.lower())
    spellings = pl.Series(people.dropna().unique().tolist(), dtype=pl.String)
    spelled = dict(zip(person_keys(spellings), spellings, strict=True))
    person = person_keys(cells[used["id"]]).replace(spelled)
    years = column_visits.clock_years(cells[used["time"]], cast(TimeMap, spec.time), notes)
    keys = pl.DataFrame({"person": person, "day": days_of(years)})
    return _records(table, keys, columns, set_aside, each)


def in_words(cells: pl.Series, value_labels: ValueLabels) -> pl.Series:
    """Return SPSS or Stata codes as their labels, if the file labels every code in the column."""
    labels = value_labels.get(cells.name, {})
    words = {str(code).removesuffix(".0"): label for code, label in labels.items()}
    if words and to_labels(cells).is_in(list(words)).all():
        return to_labels(cells).replace(words)
    return cells


def _records(
    table: TableSpec,
    keys: pl.DataFrame,
    columns: Mapping[str, Column],
    set_aside: dict[str, str],
    cells: Cells,
) -> Records:
    by_name = by_variable_name(columns)
    inputs = {column.variable.name: (Input(name),) for name, column in columns.items()}
    values = {Link(n, table.name, inputs.get(n, ())): c.values for n, c in by_name.items()}
    variables = {name: column.variable for name, column in by_name.items()}
    return Records(table, keys, values, variables, set_aside, cells.synthetic)


def _purposes(
    cells: Mapping[str, pl.Series], spec: CohortSpec, unlabelled: bool, notes: list[Note]
) -> dict[str, str]:
    """Return the column that serves each purpose."""
    used = {
        purpose: find_column(name, list(cells), f"{purpose} column")
        for purpose, name in spec.purposes.items()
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
    centres = [name for name in cells if _names_centres(cells[name]) and name not in used.values()]
    if (
        spec.event
        and "site" not in used
        and len(centres) == 1
        and is_absent(centres[0], spec.columns)
    ):
        used["site"] = centre = centres[0]
        notes.append(Note(centre, cells[centre].count(), "values were taken to name the centre"))
    return used


def _cleaned(
    table: Cells,
    used: Mapping[str, str],
    known: Mapping[str, ColumnMap],
    spec: CohortSpec,
    notes: list[Note],
) -> dict[str, pl.Series]:
    """Return the columns without codes for "not known", and in words where the file has them."""
    keys = {used[purpose] for purpose in _ALWAYS_NEEDED & used.keys()}
    coded = {name for name, stated in known.items() if stated.recode or stated.levels}
    outcome = used.get("target") or used.get("diagnosis") or used.get("event")
    cleaned = without_unknowns(table.columns, table.value_labels, keys | coded, outcome, notes)
    for name in cleaned.keys() - keys:
        cleaned[name] = recoded(cleaned[name], {}, spec.missing)
        if name in table.value_labels and name not in known:  # the map may list codes or words
            cleaned[name] = recoded(in_words(cleaned[name], table.value_labels), {}, spec.missing)
    return cleaned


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


def _own_identifier(
    cells: Mapping[str, pl.Series], set_aside: Mapping[str, str]
) -> pl.Series | None:
    """Return the one identifier that differs in every row, by which users know their people."""
    named = (cells[name] for name, reason in set_aside.items() if reason == IDENTIFIER)
    distinct = [each for each in named if each.drop_nulls().n_unique() == len(each)]
    return distinct[0] if len(distinct) == 1 else None


def _records_cause(spec: CohortSpec) -> bool:
    if spec.onset:
        return spec.onset.event == "AD"
    diagnosis = spec.diagnosis
    return diagnosis is None or bool(diagnosis.AD) or not diagnosis.dementia


def _names_centres(cells: pl.Series) -> bool:
    """With only two values, "hospital" may as well say who was admitted."""
    name = fold(cells.name)
    return name in _CENTRE_NAMES or (name in _PLACE_NAMES and cells.drop_nulls().n_unique() > 2)

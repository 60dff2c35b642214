"""NACC: a clock of days and dates, and a map that may adjust the investigator file's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.crosswalk import Input, Link, crosswalk
from rulekit.cohort.decoding import decode
from rulekit.cohort.hooks import nacc_visits
from rulekit.cohort.infer.columns import find_column, is_absent, read_column
from rulekit.cohort.infer.variables import blank_unexplained_skips
from rulekit.cohort.join import Timeline, assemble
from rulekit.cohort.readings import read_days
from rulekit.cohort.recognise import Tables
from rulekit.cohort.records import KeyColumns, Records, read_records
from rulekit.cohort.spec import REFUSED, CohortSpec, ColumnMap, TableSpec
from rulekit.cohort.visits import as_text
from rulekit.cohort.vocabulary import UNLISTED, set_aside_reason, vocabulary
from rulekit.errors import InputError
from rulekit.tables.cells import parse_numbers, to_labels
from rulekit.tables.labels import recoded, unified_labels
from rulekit.tables.notes import Note
from rulekit.tables.source import Source

_NEW_NAMES = {"NACCSEX": "SEX", "NACCHISP": "HISPANIC", "NACCLANG": "PRIMLANG"}
_NEW_LANGUAGES: Mapping[Any, float] = {4: 8, 5: 8, 6: 8}  # 4 is Cantonese only in the legacy layout
_GDS_ITEM = "DROPACT"  # which shows whether an export has labels in place of codes


def read_nacc(spec: CohortSpec, tables: Tables, unlabelled: bool, notes: list[Note]) -> Cohort:
    """Read the investigator file, in either layout or as an extract, and its biomarker files."""
    main, *others = tables
    source = _only_file(main, tables[main])
    header = [column.upper() for column in source.columns]
    person, target = _person_and_target(spec, source.name, header, unlabelled)
    records = [_visits(spec, source, person, target, notes)]
    for table in others:
        keys = KeyColumns({"NACCID", *table.date}, (), partial(_whose_and_when, table, notes))
        records.append(read_records(table, tables[table], crosswalk(spec.crosswalk), keys, notes))

    cells = records[0].keys.to_dict()
    facts = nacc_visits.visit_facts(cells, person, notes)
    if spec.target:
        facts["outcome"] = as_text(_labels(cells[target], notes)) if target else np.nan
    facts = nacc_visits.timeline(facts, records[0].frame(facts.index), person, notes)
    visits = facts.reset_index(drop=True)
    rows = {main.name: [facts.index.to_numpy()]}
    timeline = Timeline(visits, nacc_visits.people(facts, notes), rows)
    cohort, _ = assemble(spec, records, timeline, notes)
    refused = {name: v.reason for name, v in cohort.codebook.items() if v.role == "refused"}
    layout = "legacy" if {*_NEW_NAMES, "VISITDATE"}.isdisjoint(header) else "new"
    return replace(
        cohort,
        layout=f"NACC investigator file, {layout} layout",
        set_aside=dict(sorted({**cohort.set_aside, **refused}.items())),
        target=target or spec.target,
        records_cause="cause" in facts,
        form_versions=visits.get("version"),
    )


def _only_file(main: TableSpec, files: Sequence[Source]) -> Source:
    source, *rivals = files
    if not main.named:
        raise InputError(
            f"{source.name} holds NACC's {main.name} measurements, but no visits. "
            "Put the UDS file, investigator_naccNN.csv, in the same folder."
        )
    if rivals:
        raise InputError(
            f"{source.name} and {rivals[0].name} both hold NACC's visits. "
            "Name one of them, or keep only one in the folder."
        )
    return source


def _visits(
    spec: CohortSpec, source: Source, person: str, target: str | None, notes: list[Note]
) -> Records:
    overrides = _overrides(spec, [column.upper() for column in source.columns])
    taken = {person, *overrides, *filter(None, [target])}
    # A detail and its question are checked together, even where the map reads one of them.
    pairs = ({name, coding.parent} for name, coding in vocabulary().items() if coding.parent)
    paired = {name for pair in pairs if pair & overrides.keys() for name in pair}
    text, numbers = {*taken, *paired, *nacc_visits.TEXT}, {*nacc_visits.NUMERIC, _GDS_ITEM}

    def keep(cells: Mapping[str, pl.Series]) -> pl.DataFrame:
        return pl.DataFrame([cells[name] for name in (text | numbers) & cells.keys()])

    table, keys = spec.tables[0], KeyColumns(text, numbers, keep, taken)
    records = read_records(table, [source], crosswalk(spec.crosswalk), keys, notes)
    barred = {name: REFUSED for name, known in overrides.items() if known.role == "refused"}
    if target:
        barred[target] = "the target column"
    for name in sorted(overrides.keys() - {person, *barred}):
        column = read_column(records.keys[name], overrides[name], notes)
        variable = column.variable.name
        records.values[Link(variable, table.name, (Input(name),))] = column.values
        records.variables[variable] = column.variable
        del records.set_aside[name]
    records.set_aside |= barred
    for name in barred.keys() & vocabulary().keys():  # which other columns may also give
        refused = replace(vocabulary()[name].variable, role="refused", reason=barred[name])
        records.variables[name] = refused
    values = {
        link.variable: np.asarray(v) for link, v in records.values.items() if not link.derivation
    }
    checked = {name: overrides.get(name) or ColumnMap(nacc=name) for name in paired}
    blank_unexplained_skips(records.keys.to_dict(), values, checked, notes)
    if _GDS_ITEM in records.keys and not parse_numbers(records.keys[_GDS_ITEM]).count():
        _mend_gds_labels(values, notes)
    return records


def _whose_and_when(
    table: TableSpec, notes: list[Note], cells: Mapping[str, pl.Series]
) -> pl.DataFrame:
    keys = pl.DataFrame({"person": to_labels(cells["NACCID"]).str.to_uppercase()})
    if len(table.date) == 1:
        return keys.with_columns(day=read_days(cells[table.date[0]], notes))
    unknown = pl.Series([None] * len(keys), dtype=pl.Float64)
    parts = (parse_numbers(cells.get(name, unknown)).to_numpy() for name in table.date)
    return keys.with_columns(day=nacc_visits.days_from_parts(*parts))


def _person_and_target(
    spec: CohortSpec, file: str, header: list[str], unlabelled: bool
) -> tuple[str, str | None]:
    if spec.person is None and "NACCID" not in header:
        raise InputError(
            f"{file} has no NACCID column, so its rows cannot be told apart by person. "
            "Add it to the extract, or name another column with `id`."
        )
    person = find_column(spec.person or "NACCID", header, "id column")
    if spec.target is None and "NACCUDSD" not in header and not unlabelled:
        raise InputError(
            f"{file} has no NACCUDSD column, which holds the diagnosis. Add it to the "
            "extract, or use the UDS file, investigator_naccNN.csv."
        )
    if spec.target is None or (unlabelled and is_absent(spec.target, header)):
        return person, None
    return person, find_column(spec.target, header, "target column")


def _overrides(spec: CohortSpec, header: list[str]) -> dict[str, ColumnMap]:
    overrides = {}
    for written, known in spec.columns.items():
        # A map that uses legacy names serves for both layouts.
        new = [name for name in header if _NEW_NAMES.get(name) == written.upper()]
        name = new[0] if new else find_column(written, header, "column in the map")
        legacy = _NEW_NAMES.get(name, name)
        if {known.nacc, known.variable} - {None, legacy}:
            raise InputError(f"A NACC file's columns cannot be renamed. Keep {name}'s name.")
        if legacy in vocabulary():
            recode = {**(_NEW_LANGUAGES if name == "NACCLANG" else {}), **known.recode}
            known = known.model_copy(update={"nacc": legacy, "recode": recode})
        elif (reason := set_aside_reason(name)) != UNLISTED:
            raise InputError(f"{name} cannot be a variable: {reason}. Take it out of the map.")
        else:
            known = known.model_copy(update={"missing": [*known.missing, -4]})
        overrides[name] = known
    return overrides


def _labels(cells: pl.Series, notes: list[Note]) -> pl.Series:
    coding = vocabulary().get(_NEW_NAMES.get(cells.name, cells.name))
    if coding is None:
        return unified_labels(recoded(cells, {}, [-4]), notes)
    if cells.name == "NACCLANG":
        coding = replace(coding, recodes=_NEW_LANGUAGES)
    return to_labels(pl.Series(decode(cells, coding, notes)).fill_nan(None))


def _mend_gds_labels(by_name: Mapping[str, Floats], notes: list[Note]) -> None:
    """Freeze 75's dictionary calls 0 "Yes" in every GDS item, which is wrong in ten of them.

    An export that is labelled from it shows by its totals, which NACC made from the codes.
    """
    answers = {
        name: coding.variable.levels.get(0.0)
        for name, coding in vocabulary().items()
        if coding.variable.group == "gds" and name not in ("NOGDS", "NACCGDS")
    }
    suspect = [name for name, answer in answers.items() if answer == "no"]
    if not by_name.keys() >= {"NACCGDS", *answers}:
        return
    as_labelled = np.sum([by_name[name] for name in answers], axis=0)
    reversed_ = as_labelled + np.sum([1 - 2 * by_name[name] for name in suspect], axis=0)
    fits, fits_reversed = (
        (total == by_name["NACCGDS"]).sum() for total in (as_labelled, reversed_)
    )
    if fits_reversed > fits:
        for name in suspect:
            by_name[name][:] = 1 - by_name[name]
        text = "items had Yes and No exchanged, to judge by NACCGDS, and were put right"
        notes.append(Note("GDS", len(suspect), text))

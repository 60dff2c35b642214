"""Read a NACC investigator file, in either layout, or an extract of one."""

from collections.abc import Mapping, Set
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort import nacc_visits, visits
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.decoding import Coding, decode
from rulekit.cohort.infer.columns import Column, find_column, is_absent, read_column
from rulekit.cohort.nacc_codebook import (
    LANDMARKS,
    UNLISTED,
    faq_total,
    nacc_codings,
    set_aside_reason,
)
from rulekit.cohort.spec import REFUSED, ColumnMap, TableMap
from rulekit.errors import InputError
from rulekit.tables.cells import to_labels
from rulekit.tables.labels import recoded, unified_labels
from rulekit.tables.notes import Note
from rulekit.tables.source import Source

_NEW_NAMES = {"NACCSEX": "SEX", "NACCHISP": "HISPANIC", "NACCLANG": "PRIMLANG"}
_ARMS = {
    "NACCBPSYSL": "BPSYS",
    "NACCBPSYSR": "BPSYS",
    "NACCBPDIAL": "BPDIAS",
    "NACCBPDIAR": "BPDIAS",
}
_LEGACY_NAMES = _NEW_NAMES | _ARMS
_NEW_LANGUAGES = {4.0: 8.0, 5.0: 8.0, 6.0: 8.0}  # 4 is Cantonese only in the legacy layout
_RETIRED = {
    "NACCMMSE",
    "MMSEORDA",
    "MMSEORLO",
    "LOGIMEM",
    "MEMUNITS",
    "DIGIF",
    "DIGIFLEN",
    "DIGIB",
    "DIGIBLEN",
    "BOSTON",
    "WAIS",
}
_SINGLE_RACES = [1, 2, 3, 4, 5]


def read_nacc(source: Source, table_map: TableMap, *, unlabelled: bool = False) -> Cohort:
    """Return the cohort in a NACC file. ``table_map`` may override the codebook or the outcome."""
    header = _header(source)
    person, target = _person_and_target(source, header, table_map, unlabelled)
    overrides = _overrides(list(header), table_map)
    names = {name for name in header if name in nacc_codings() or name in _LEGACY_NAMES}
    refused = {name for name, known in overrides.items() if known.role == "refused"}
    names = (names | overrides.keys()) - {person, target, *refused}
    numeric = {*names, *nacc_visits.NUMERIC, visits.SYNTHETIC} - {person, target, *overrides}
    cells = _read(source, header, numeric, {person, target, *overrides, *nacc_visits.TEXT})

    notes: list[Note] = []
    facts = nacc_visits.visit_facts(cells, person, notes)
    if table_map.target:
        labels = _target_labels(cells[target], notes) if target else pl.Series([None] * len(facts))
        facts["outcome"] = visits.as_text(labels)
    synthetic = visits.SYNTHETIC in cells and visits.is_synthetic(cells[visits.SYNTHETIC])
    cells = {name: cells[name] for name in names}
    columns = _variables(cells, overrides, notes)
    columns = _harmonised(columns, facts)
    facts = nacc_visits.timeline(facts, _in_file_order(columns, facts.index), person, notes)
    keys = facts[["person", "years"]].astype({"person": "str"})
    keys = keys.assign(**visits.outcome_columns(facts, table_map.target))
    codebook = {name: replace(c.variable, retired=name in _RETIRED) for name, c in columns.items()}
    is_new = not header.keys().isdisjoint([*_NEW_NAMES, "VISITDATE"])
    return Cohort(
        name=table_map.name or "NACC",
        layout=f"NACC investigator file, {'new' if is_new else 'legacy'} layout",
        visits=pd.concat([keys, _reordered(columns, facts.index)], axis=1).reset_index(drop=True),
        people=nacc_visits.people(facts, notes),
        codebook=codebook,
        set_aside=_set_aside(header.keys() - names, refused, codebook, target),
        notes=visits.sorted_notes(notes),
        landmarks={landmark: name for landmark, name in LANDMARKS.items() if name in codebook},
        target=target or table_map.target,
        records_cause="cause" in facts,
        synthetic=synthetic,
        form_versions=facts["version"].reset_index(drop=True) if "version" in facts else None,
    )


def _read(
    source: Source, header: Mapping[str, str], numeric: Set[str], text: Set[str | None]
) -> dict[str, pl.Series]:
    """Return those of the columns that the file has, named in upper case."""
    wanted = [name for name in sorted(header) if name in numeric or name in text]
    numbers = {header[name] for name in wanted if name in numeric}
    table = source.read([header[name] for name in wanted], numbers)
    if table.is_empty():
        raise InputError(f"{source.name} has a header but no rows. Download it again.")
    return {name: column.alias(name) for name, column in zip(wanted, table, strict=True)}


def _set_aside(
    unused: Set[str], refused: Set[str], codebook: Codebook, target: str | None
) -> dict[str, str]:
    reasons = {name: set_aside_reason(name) for name in unused - {visits.SYNTHETIC}}
    reasons |= {name: v.reason for name, v in codebook.items() if v.role == "refused"}
    reasons |= dict.fromkeys(refused, REFUSED)
    if target:
        reasons[target] = "the target column"
    return dict(sorted(reasons.items()))


def _header(source: Source) -> dict[str, str]:
    """Return each column as written, by its name in upper case."""
    header: dict[str, str] = {}
    for column in source.columns:
        name = column.upper()
        if header.setdefault(name, column) != column:
            raise InputError(f"{source.name} has two columns named {name}. Remove one.")
    return header


def _person_and_target(
    source: Source, header: Mapping[str, str], table_map: TableMap, unlabelled: bool
) -> tuple[str, str | None]:
    if table_map.person is None and "NACCID" not in header:
        raise InputError(
            f"{source.name} has no NACCID column, so its rows cannot be told apart by person. "
            "Add it to the extract, or name another column with --id."
        )
    person = find_column(table_map.person or "NACCID", list(header), "id column")
    if table_map.target is None:
        if "NACCUDSD" not in header and not unlabelled:
            raise InputError(
                f"{source.name} has no NACCUDSD column, which holds the diagnosis. Add it to the "
                "extract, or use the UDS file, investigator_naccNN.csv."
            )
        return person, None
    if unlabelled and is_absent(table_map.target, header):
        return person, None
    return person, find_column(table_map.target, list(header), "target column")


def _overrides(header: list[str], table_map: TableMap) -> dict[str, ColumnMap]:
    if table_map.missing or table_map.site or table_map.landmarks:
        raise InputError(
            "A NACC file has its own missing codes, site and landmarks. "
            "Keep only the [columns] sections of the map."
        )
    overrides = {}
    for written, known in table_map.columns.items():
        # A map that uses legacy names serves for both layouts.
        new = [name for name in header if _NEW_NAMES.get(name) == written.upper()]
        name = new[0] if new else find_column(written, header, "column in the map")
        legacy = _LEGACY_NAMES.get(name, name)
        if legacy in nacc_codings():
            recode = _NEW_LANGUAGES if name == "NACCLANG" else {}
            known = known.model_copy(update={"nacc": legacy, "recode": {**recode, **known.recode}})
        elif (reason := set_aside_reason(name)) != UNLISTED:
            raise InputError(f"{name} cannot be a variable: {reason}. Take it out of the map.")
        elif known.nacc:
            raise InputError(f"A NACC file's columns cannot be renamed. Take nacc out of {name}.")
        else:
            known = known.model_copy(update={"missing": [*known.missing, -4]})
        overrides[name] = known
    return overrides


def _target_labels(cells: pl.Series, notes: list[Note]) -> pl.Series:
    name = _LEGACY_NAMES.get(cells.name, cells.name)
    if name in nacc_codings():
        return to_labels(pl.Series(decode(cells, _coding(cells.name), notes)).fill_nan(None))
    return unified_labels(recoded(cells, {}, [-4]), notes)


def _coding(name: str) -> Coding:
    coding = nacc_codings()[_LEGACY_NAMES.get(name, name)]
    return replace(coding, recodes=_NEW_LANGUAGES) if name == "NACCLANG" else coding


def _variables(
    cells: dict[str, pl.Series], overrides: Mapping[str, ColumnMap], notes: list[Note]
) -> dict[str, Column]:
    """Decode ``cells`` and empty it, so that the file is never held in memory twice."""
    columns = {}
    for name in sorted(cells):
        if name in overrides:
            columns[name] = read_column(cells.pop(name), overrides[name], notes)
        else:
            coding = _coding(name)
            columns[name] = Column(coding.variable, decode(cells.pop(name), coding, notes))
    return columns


def _harmonised(read: Mapping[str, Column], facts: pd.DataFrame) -> dict[str, Column]:
    """Return variables under legacy names and in codebook order, with version 4's gaps filled."""
    columns = {name: column for name, column in read.items() if name not in _LEGACY_NAMES}
    for legacy in dict.fromkeys(_LEGACY_NAMES.values()):
        if parts := [read[name] for name in read if _LEGACY_NAMES.get(name) == legacy]:
            mean = pd.DataFrame(np.column_stack([part.values for part in parts])).mean(axis=1)
            stand_in = Column(parts[0].variable, mean.to_numpy())
            columns[legacy] = _filled(columns.get(legacy, stand_in), mean.to_numpy())
    if {"RACE", "NACCNIHR"} <= columns.keys() and "version" in facts:
        race = columns["NACCNIHR"].values
        stands_in = (facts["version"] == "4").to_numpy() & np.isin(race, _SINGLE_RACES)
        columns["RACE"] = _filled(columns["RACE"], np.where(stands_in, race, np.nan))
    total = faq_total({name: np.asarray(column.values) for name, column in columns.items()})
    if total is not None:
        columns["FAQTOTAL"] = Column(nacc_codings()["FAQTOTAL"].variable, total)
    order = [name for name in nacc_codings() if name in columns]
    return {name: columns[name] for name in order + sorted(columns.keys() - order)}


def _in_file_order(columns: Mapping[str, Column], rows: pd.Index) -> pd.DataFrame:
    return pd.DataFrame({name: column.values for name, column in columns.items()}, rows, copy=False)


def _reordered(columns: dict[str, Column], rows: pd.Index) -> pd.DataFrame:
    """Take ``rows`` and empty ``columns``, so that each column reuses the last one's memory."""
    places = rows.to_numpy()
    taken = {name: columns.pop(name).values.take(places) for name in list(columns)}
    return pd.DataFrame(taken, rows, copy=False)


def _filled(column: Column, stand_in: Floats) -> Column:
    return replace(column, values=np.where(np.isnan(column.values), stand_in, column.values))

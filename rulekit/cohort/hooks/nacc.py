"""NACC: a clock of days and dates, and a map that may adjust the investigator file's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from rulekit.cohort.cohort import Cohort
from rulekit.cohort.crosswalk import Input, Link
from rulekit.cohort.decoding import decode
from rulekit.cohort.hooks import nacc_visits
from rulekit.cohort.hooks.base import Hook
from rulekit.cohort.infer.columns import find_column, is_absent, read_column
from rulekit.cohort.join import Timeline
from rulekit.cohort.readings import read_days
from rulekit.cohort.recognise import Tables
from rulekit.cohort.records import KeyColumns, Records, Values, read_records
from rulekit.cohort.spec import REFUSED, ColumnMap, TableSpec
from rulekit.cohort.visits import as_text, days_of
from rulekit.cohort.vocabulary import UNLISTED, set_aside_reason, vocabulary
from rulekit.errors import InputError
from rulekit.tables.cells import parse_numbers, to_labels
from rulekit.tables.labels import recoded, unified_labels
from rulekit.tables.notes import Note
from rulekit.tables.source import Source

_NEW_NAMES = {"NACCSEX": "SEX", "NACCHISP": "HISPANIC", "NACCLANG": "PRIMLANG"}
_NEW_LANGUAGES: Mapping[Any, float] = {4: 8, 5: 8, 6: 8}  # 4 is Cantonese only in the legacy layout


class NaccClock(Hook):
    """Reads the investigator file, in either layout or as an extract, and its biomarker files."""

    def read(self, tables: Tables) -> list[Records]:
        main, *others = tables
        if not main.named:
            raise InputError(
                f"{tables[main][0].name} holds NACC's {main.name} measurements, but no visits. "
                "Put the UDS file, investigator_naccNN.csv, in the same folder."
            )
        source, *rivals = tables[main]
        if rivals:
            raise InputError(
                f"{source.name} and {rivals[0].name} both hold NACC's visits. "
                "Name one of them, or keep only one in the folder."
            )
        measured = [self._measurements(table, tables[table]) for table in others]
        return [self._visits(main, source), *measured]

    def place(self, tables: Sequence[Records]) -> Timeline:
        main = tables[0]
        cells, main.keys = main.keys.to_dict(), pl.DataFrame()
        facts = nacc_visits.visit_facts(cells, self._person, self.notes)
        if self.spec.target:
            facts["outcome"] = (
                as_text(self._labels(cells[self._target])) if self._target else np.nan
            )
        del cells
        values = pd.DataFrame(dict(enumerate(main.values.values())), facts.index, copy=False)
        self._facts = facts = nacc_visits.timeline(facts, values, self._person, self.notes)
        visits = facts[["person", "years", "outcome"]].reset_index(drop=True)
        if self._has_days and "date" in facts:
            visits["day"] = days_of(facts["date"].to_numpy())
        rows = {main.table.name: [facts.index.to_numpy()]}
        return Timeline(visits, nacc_visits.people(facts, self.notes), rows)

    def describe(self, cohort: Cohort, values: Mapping[str, Values]) -> Cohort:
        refused = {name: v.reason for name, v in cohort.codebook.items() if v.role == "refused"}
        versions = self._facts.get("version")
        return replace(
            cohort,
            layout=f"NACC investigator file, {'new' if self._is_new else 'legacy'} layout",
            set_aside=dict(sorted({**cohort.set_aside, **refused}.items())),
            target=self._target or self.spec.target,
            records_cause="cause" in self._facts,
            form_versions=None if versions is None else versions.reset_index(drop=True),
        )

    def _visits(self, table: TableSpec, source: Source) -> Records:
        header = [column.upper() for column in source.columns]
        self._is_new = not {*_NEW_NAMES, "VISITDATE"}.isdisjoint(header)
        self._has_days = not {"VISITDAY", "VISITDATE"}.isdisjoint(header)
        self._person, self._target = self._person_and_target(source.name, header)
        overrides = self._overrides(header)
        taken = {self._person, *overrides, *filter(None, [self._target])}
        wanted = {*taken, *nacc_visits.TEXT, *nacc_visits.NUMERIC}

        def keep(cells: Mapping[str, pl.Series]) -> pl.DataFrame:
            self._has_labels = "DROPACT" in cells and not parse_numbers(cells["DROPACT"]).count()
            return pl.DataFrame([cells[name] for name in wanted & cells.keys()])

        keys = KeyColumns({*taken, *nacc_visits.TEXT}, nacc_visits.NUMERIC, keep, taken)
        records = read_records(table, [source], self.walk, keys, self.notes)
        if self._has_labels:
            _mend_gds_labels(records, self.notes)
        for name, known in sorted(overrides.items()):
            if known.role == "refused":
                records.set_aside[name] = REFUSED
            elif name not in (self._person, self._target):
                column = read_column(records.keys[name], known, self.notes)
                variable = column.variable.name
                records.values[Link(variable, table.name, (Input(name),))] = column.values
                records.variables[variable] = column.variable
                del records.set_aside[name]
        if self._target:
            records.set_aside[self._target] = "the target column"
        return records

    def _measurements(self, table: TableSpec, sources: Sequence[Source]) -> Records:
        def keys(cells: Mapping[str, pl.Series]) -> pl.DataFrame:
            person = to_labels(cells["NACCID"]).str.to_uppercase()
            if len(table.date) == 1:
                return pl.DataFrame(
                    {"person": person, "day": read_days(cells[table.date[0]], self.notes)}
                )
            blank = pl.Series([None] * len(person), dtype=pl.String)
            parts = [as_text(to_labels(cells.get(name, blank))) for name in table.date]
            dates = pd.to_datetime(
                parts[0].str.cat(parts[1:], "-"), format="%Y-%m-%d", errors="coerce"
            )
            day = pl.Series(dates.to_numpy(dtype="datetime64[D]")).cast(pl.Int32)
            return pl.DataFrame({"person": person, "day": day})

        columns = KeyColumns({"NACCID", *table.date}, (), keys)
        return read_records(table, sources, self.walk, columns, self.notes)

    def _person_and_target(self, file: str, header: list[str]) -> tuple[str, str | None]:
        spec = self.spec
        if spec.person is None and "NACCID" not in header:
            raise InputError(
                f"{file} has no NACCID column, so its rows cannot be told apart by person. "
                "Add it to the extract, or name another column with `id`."
            )
        person = find_column(spec.person or "NACCID", header, "id column")
        if spec.target is None and "NACCUDSD" not in header and not self.unlabelled:
            raise InputError(
                f"{file} has no NACCUDSD column, which holds the diagnosis. Add it to the "
                "extract, or use the UDS file, investigator_naccNN.csv."
            )
        if spec.target is None or (self.unlabelled and is_absent(spec.target, header)):
            return person, None
        return person, find_column(spec.target, header, "target column")

    def _overrides(self, header: list[str]) -> dict[str, ColumnMap]:
        overrides = {}
        for written, known in self.spec.columns.items():
            # A map that uses legacy names serves for both layouts.
            new = [name for name in header if _NEW_NAMES.get(name) == written.upper()]
            name = new[0] if new else find_column(written, header, "column in the map")
            if (legacy := _NEW_NAMES.get(name, name)) in vocabulary():
                recode = {**(_NEW_LANGUAGES if name == "NACCLANG" else {}), **known.recode}
                known = known.model_copy(update={"nacc": legacy, "recode": recode})
            elif (reason := set_aside_reason(name)) != UNLISTED:
                raise InputError(f"{name} cannot be a variable: {reason}. Take it out of the map.")
            elif known.nacc or known.variable:
                raise InputError(f"A NACC file's columns cannot be renamed. Keep {name}'s name.")
            else:
                known = known.model_copy(update={"missing": [*known.missing, -4]})
            overrides[name] = known
        return overrides

    def _labels(self, cells: pl.Series) -> pl.Series:
        coding = vocabulary().get(_NEW_NAMES.get(cells.name, cells.name))
        if coding is None:
            return unified_labels(recoded(cells, {}, [-4]), self.notes)
        if cells.name == "NACCLANG":
            coding = replace(coding, recodes=_NEW_LANGUAGES)
        return to_labels(pl.Series(decode(cells, coding, self.notes)).fill_nan(None))


def _mend_gds_labels(records: Records, notes: list[Note]) -> None:
    """Freeze 75's dictionary calls 0 "Yes" in every GDS item, which is wrong in ten of them.

    An export that is labelled from it shows by its totals, which NACC made from the codes.
    """
    by_name = {link.variable: np.asarray(values) for link, values in records.values.items()}
    answers = {
        name: variable.levels.get(0.0)
        for name, variable in records.variables.items()
        if variable.group == "gds" and name not in ("NOGDS", "NACCGDS")
    }
    suspect = [name for name, answer in answers.items() if answer == "no"]
    if "NACCGDS" not in by_name or len(answers) < 15:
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

"""Who, when and with what outcome: the columns of a table that a map gives a purpose."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import polars as pl

from rulekit.cohort.codebook import Variable
from rulekit.cohort.decoding import Coding, decode
from rulekit.cohort.spec import PER_YEAR, CohortSpec, DiagnosisMap, OnsetMap, TimeMap, listed_under
from rulekit.cohort.visits import (
    DIAGNOSES,
    as_text,
    by_content,
    count_rows,
    death_years,
    ordered_rows,
    placed_rows,
    quoted_labels,
    years_since_first,
)
from rulekit.errors import InputError
from rulekit.tables.cells import DAYS_PER_YEAR, decimal_years, to_dates, to_numbers
from rulekit.tables.labels import cell_key, recoded, truth_as_numbers, unified_labels
from rulekit.tables.notes import Note

_YES_NO = Coding(Variable("status", "status", "binary", levels={0.0: "no", 1.0: "yes"}))
_SAME_DAY = 0.5 / DAYS_PER_YEAR


def visit_facts(
    cells: dict[str, pl.Series], spec: CohortSpec, n_rows: int, notes: list[Note]
) -> pd.DataFrame:
    """Return ``outcome`` and what else the cells, given by purpose, say of each row."""
    facts = pd.DataFrame({"outcome": pd.Series(np.nan, index=range(n_rows), dtype="str")})
    for purpose, fact in (("id", "person"), ("site", "site"), ("target", "outcome")):
        if purpose in cells:
            facts[fact] = as_text(unified_labels(cells[purpose], notes))
    if spec.diagnosis and "diagnosis" in cells:
        facts["outcome"] = _findings(cells["diagnosis"], spec.diagnosis)
    for purpose, column in cells.items():
        if purpose.endswith("time") and spec.time:
            facts[purpose] = clock_years(column, spec.time, notes)
        elif purpose.endswith("status"):
            facts[purpose] = decode(truth_as_numbers(column), _YES_NO, notes)
    return facts


def timeline(
    facts: pd.DataFrame,
    values: pd.DataFrame,
    row_numbers: np.ndarray,
    used: Mapping[str, str],
    spec: CohortSpec,
    notes: list[Note],
) -> pd.DataFrame:
    """Return the facts of the rows to keep, in order, with ``person`` and ``years``."""
    if "id" not in used:
        order = by_content(values.loc[facts.index], facts)
        facts = facts.assign(row=row_numbers[facts.index]).loc[order]
        width = len(str(len(facts)))
        return facts.assign(person=[f"p{n + 1:0{width}}" for n in range(len(facts))], years=np.nan)
    facts = facts[placed_rows(facts, used["id"], used.get("time"), notes)]
    if "time" not in used:
        order = by_content(facts["person"], values.loc[facts.index], facts)
        return facts.loc[order].assign(years=np.nan)
    facts = facts.loc[ordered_rows(facts, values, ["person", "time"], notes)]
    if spec.onset and {"onset status", "onset time"} <= used.keys():
        facts = _with_onsets(facts, spec.onset, notes)
    return facts.assign(years=years_since_first(facts))


def people(facts: pd.DataFrame, spec: CohortSpec, notes: list[Note]) -> pd.DataFrame:
    """Return what is known of each person, from visits in order."""
    by_person = facts.groupby("person")
    table = by_person[
        facts.columns.intersection(["site", "row", "identifier", "event_years", "event_status"])
    ].first()
    if spec.time is None:
        return table
    entry = by_person["time"].min()
    if spec.time.unit == "dates":
        table["entry_year"] = entry
    if spec.death and "death time" in facts:
        died = facts.get("death status", facts["death time"].notna()) == 1
        facts = facts.assign(death=facts["death time"].where(died))
        death = _of_person(facts, "death", spec.death.time).groupby(facts["person"]).first()
        years, last_visit = (death - entry).round(9), by_person["years"].max()
        if 2 * (last_visit - years > 1).sum() > years.count():
            raise InputError(
                f"Most deaths in {spec.death.time!r} come over a year before the last visit. "
                f"Give them on the same clock as {spec.time.column!r}."
            )
        died = died.groupby(facts["person"]).any()
        table["death_years"] = death_years(years, last_visit, died, spec.death.time, notes)
    return table


def _with_onsets(facts: pd.DataFrame, onset: OnsetMap, notes: list[Note]) -> pd.DataFrame:
    """Return visits with the findings that each person's onset implies, in order.

    An onset or last contact that falls on no visit gets a row of its own, with a new index.
    """
    status = _of_person(facts, "onset status", onset.status)
    end = _of_person(facts, "onset time", onset.time)
    past_end = facts["time"] - end
    if 2 * (past_end.groupby(facts["person"]).min() > _SAME_DAY).sum() > facts["person"].nunique():
        raise InputError(
            f"For most people {onset.time!r} comes before their first visit. "
            "Give it on the same clock as the visits."
        )
    well = np.where(status == 1, past_end < -_SAME_DAY, (status == 0) & (past_end <= _SAME_DAY))
    ill = (status == 1) & (past_end >= -_SAME_DAY)
    findings = facts["outcome"].mask(well, onset.before).mask(ill, onset.event)
    text = "visits have no diagnosis: they follow the last contact, or the onset is not recorded"
    count_rows(notes, onset.time, findings.isna(), text)

    by_person = facts["person"]
    off_visits = past_end.abs().groupby(by_person).transform("min") > _SAME_DAY
    after_first = past_end.groupby(by_person).transform("min") < 0
    after_last = past_end.groupby(by_person).transform("max") < 0
    needs_row = off_visits & np.where(status == 1, after_first, (status == 0) & after_last)
    added = pd.DataFrame(
        {"person": by_person, "time": end, "outcome": status.map({0: onset.before, 1: onset.event})}
    )[needs_row & ~by_person.duplicated()].astype({"outcome": "str"})
    added.index = -1 - np.arange(len(added))
    text = "rows with no measurements were added, for an onset or last contact between visits"
    count_rows(notes, onset.time, added["person"].notna(), text)
    facts = pd.concat([facts.assign(outcome=findings), added])
    return facts.loc[by_content(facts[["person", "time"]])]


def clock_years(cells: pl.Series, time: TimeMap, notes: list[Note]) -> np.ndarray:
    """Return times on the map's clock, in years."""
    if time.unit == "dates":
        return decimal_years(to_dates(cells, notes, format=time.format))
    return to_numbers(cells, notes) / PER_YEAR[time.unit]


def _findings(cells: pl.Series, diagnosis: DiagnosisMap) -> pd.Series:
    meanings = listed_under(diagnosis, (*DIAGNOSES, "missing"))
    cells = recoded(cells, {}, diagnosis.missing)
    labels = cells.drop_nulls().unique().sort().to_list()
    if unlisted := [label for label in labels if cell_key(label) not in meanings]:
        raise InputError(
            f"Column {cells.name!r} has {len(unlisted)} label(s) that the map does not list: "
            f"{quoted_labels(cells.filter(cells.is_in(unlisted)))}. Under [diagnosis], add each to "
            f"{', '.join(DIAGNOSES)} or missing."
        )
    return as_text(cells).map({label: meanings[cell_key(label)] for label in labels}).astype("str")


def _of_person(facts: pd.DataFrame, fact: str, column: str) -> pd.Series:
    """Return a person's one value on each of their rows. It may be written on just one."""
    by_person = facts.groupby("person")[fact]
    if conflicts := int((by_person.nunique() > 1).sum()):
        raise InputError(
            f"Column {column!r} should hold one value for each person, but it differs between "
            f"the rows of {conflicts:,} people. Mend those rows, or name another column in the map."
        )
    return by_person.transform("first")

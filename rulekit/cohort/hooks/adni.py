"""ADNI and TADPOLE: visits known by their codes, in which screening is part of baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from rulekit.cohort.cohort import Cohort
from rulekit.cohort.crosswalk import mapped_variables, tables_to_download
from rulekit.cohort.derivations import DEMENTIA
from rulekit.cohort.hooks.adni_duplicates import drop_duplicates
from rulekit.cohort.hooks.adni_visits import assign_visits, date_visits, drop_rows
from rulekit.cohort.hooks.base import Hook
from rulekit.cohort.join import Timeline
from rulekit.cohort.readings import read_cells, read_days
from rulekit.cohort.recognise import Tables
from rulekit.cohort.records import KeyColumns, Records, Values, read_records
from rulekit.cohort.spec import TableSpec
from rulekit.cohort.visits import as_text, count_rows, years_since_first
from rulekit.cohort.vocabulary import faq_items
from rulekit.errors import InputError
from rulekit.tables.cells import decimal_years
from rulekit.tables.notes import Note

_DATES = ("COGNITIVEASSESSMENTDATE", "VISDATE", "EXAMDATE", "SCANDATE")
_TEXT_KEYS = ("VISCODE", "VISCODE2", "PHASE", "COLPROT", "PTID", "UPDATE_STAMP", *_DATES)
_NUMBER_KEYS = ("RID", "SITE", "SITEID")
_PHASES = {"ADNI1": 1, "ADNIGO": 2, "ADNI2": 3, "ADNI3": 4, "ADNI4": 5}
_MANY_MILD_ANSWERS, _FEWEST_TOTALS = 300, 5
_WITHDRAWN = (pl.col("site") == 381) & pl.col("person").is_between(10_000, 10_999)


class AdniCodes(Hook):
    """Reads a download's tables, ADNIMERGE or a TADPOLE file."""

    def read(self, tables: Tables) -> list[Records]:
        self._names = [table.name for table in tables]
        records = []
        for table, files in tables.items():
            keys = KeyColumns(_TEXT_KEYS, _NUMBER_KEYS, partial(self._keys, table))
            records.append(read_records(table, files, self.walk, keys, self.notes))
        has_diagnosis = any(link.variable == "status" for each in records for link in each.values)
        if not has_diagnosis and not self.unlabelled:
            raise InputError(
                f"No diagnosis is in the ADNI tables found ({', '.join(self._names)}). Put DXSUM, "
                "or ADNIMERGE with its DX column, in the same folder and name the folder."
            )
        for each in records:
            _refuse_scored_faq(each)
        return records

    def place(self, tables: Sequence[Records]) -> Timeline:
        rows, slots = _visits(tables, self.notes)
        self._attended = slots.filter("attended")
        visits = pd.DataFrame({"person": as_text(slots["person"].cast(pl.String))})
        visits["attended"] = slots["attended"].to_numpy()
        visits["day"] = slots["day"].to_numpy()
        visits["time"] = slots["elapsed"].to_numpy()
        visits["elapsed"] = visits["time"].where(slots["has_months"].to_numpy())
        visits["years"] = years_since_first(visits[visits["attended"]])
        places, late = {}, {}
        for table in (each.table for each in tables if each.table.rows != "measurements"):
            mine = rows.filter(pl.col("table") == table.name)
            parts = (mine.filter(~pl.col("screening")), mine.filter("screening"))
            places[table.name] = [_at_visits(part, len(slots)) for part in parts]
            if table.dated:
                after = mine.filter(pl.col("day") > pl.col("visit_day"), pl.col("known") > 0)
                late[table.name] = _at_visits(after, len(slots)) >= 0
        return Timeline(visits, _people(self._attended, rows), places, late)

    def describe(self, cohort: Cohort, values: Mapping[str, Values]) -> Cohort:
        names, people = self._names, cohort.people.copy()
        person = self._attended["person"].rle_id().to_numpy()
        if "entry_group" in values:
            levels = [row for row in self.walk.rows("codings") if row["coding"] == "entry_group"]
            words = {float(row["value"]): row["labels"].upper() for row in levels}
            groups = pd.Series(values["entry_group"]).groupby(person).first()
            people["entry_group"] = groups.map(words).astype("str").array
        if "forecast" in values:
            people["forecast"] = np.bincount(person, values["forecast"] == 1) > 0
        elif names == ["TADPOLE_D3"]:
            people["forecast"] = True
        self._caution(cohort, values)
        is_one_file = names == ["ADNIMERGE"] or names[0].startswith("TADPOLE")
        layout = (
            names[0].replace("_", " ", 1) if is_one_file else f"ADNI tables ({', '.join(names)})"
        )
        return replace(cohort, layout=layout, people=people)

    def _caution(self, cohort: Cohort, values: Mapping[str, Values]) -> None:
        """Note what a reader of the results should know, although nothing was dropped."""
        text = "visits with dementia and no recorded cause were taken as AD"
        count_rows(self.notes, "diagnosis", np.asarray(values.get("status")) == DEMENTIA, text)
        first = self._attended.filter(pl.col("person").is_first_distinct() & pl.col("has_months"))
        text = "people have no baseline here, so their time counts from their first visit"
        count_rows(self.notes, "visits", first["month"].ne_missing(0).to_numpy(), text)
        lacking = sorted(mapped_variables() - cohort.codebook.keys())
        if self._names == ["ADNIMERGE"] and lacking:
            text = (
                "variables that NACC rules may need, such as the CDR boxes and FAQ items, are not "
                f"in ADNIMERGE. Add {', '.join(sorted(tables_to_download(lacking)))} to its folder"
            )
            self.notes.append(Note("ADNIMERGE", len(lacking), text))

    def _keys(self, table: TableSpec, cells: Mapping[str, pl.Series]) -> pl.DataFrame:
        def text(*names: str) -> pl.Expr:
            present = [pl.lit(cells[name]) for name in names if name in cells]
            return pl.coalesce(*present, pl.lit(None, pl.String))

        def number(name: str) -> pl.Expr:
            column = cells[name].cast(pl.Float64, strict=False) if name in cells else None
            return pl.lit(column, pl.Float64).cast(pl.Int64, strict=False)

        person = pl.Series(read_cells(cells["RID"], "", self.walk, self.notes), nan_to_null=True)
        dates = [name for name in table.date or _DATES if name in cells]
        days = [read_days(cells[name], self.notes) for name in dates]
        keys = pl.select(
            person=pl.when(person == person.floor()).then(person).cast(pl.Int64, strict=False),
            code=text("VISCODE").str.to_lowercase(),
            code2=text("VISCODE2").str.to_lowercase(),
            day=pl.coalesce(*days, pl.lit(None, pl.Int32)),
            phase=text("PHASE", "COLPROT")
            .str.to_uppercase()
            .replace_strict(_PHASES, default=None, return_dtype=pl.Int8),
            site=pl.coalesce(number("SITE"), text("PTID").str.head(3).cast(pl.Int64, strict=False)),
            site_id=number("SITEID"),
            stamp=text("UPDATE_STAMP"),
        )
        is_uncoded = {"VISCODE", "VISCODE2"}.isdisjoint(cells)
        if table.rows == "people" or (table.rows == "details" and is_uncoded):
            # What is true for life is known from the start, whenever it was measured.
            nothing = {name: pl.lit(None, keys.schema[name]) for name in ("code", "day", "phase")}
            return keys.with_columns(code2=pl.lit("sc"), **nothing)
        return keys


def _refuse_scored_faq(records: Records) -> None:
    """Scores of 0 to 3 pass for ADNI's codes, but then nobody needs help and totals are too low."""
    by_name = {link.variable: values for link, values in records.values.items()}
    scores = np.array([by_name[name] for name in faq_items() if name in by_name])
    if not scores.size or (scores > 1).any():
        return
    recorded, totals = by_name.get("FAQTOTAL", np.nan), scores.sum(axis=0)
    is_whole = len(scores) == len(faq_items())
    too_low, right = (totals < recorded).sum(), ((totals == recorded) & (totals > 0)).sum()
    contradicted = is_whole and too_low >= max(_FEWEST_TOTALS, right)
    if contradicted or (not right and (scores == 1).sum() >= _MANY_MILD_ANSWERS):
        raise InputError(
            "The FAQ items seem to be scores from 0 to 3, and not ADNI's codes from 0 to 5. "
            "Use the table as it was downloaded, without recoding."
        )


def _visits(tables: Sequence[Records], notes: list[Note]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows that are kept, each with the number of its ``visit``, and those visits."""
    withdrawn = pl.concat(each.keys for each in tables).filter(_WITHDRAWN)["person"].unique()
    if len(withdrawn):
        text = "people whom ADNI has withdrawn (381_S_10###) were left out, as it advises"
        notes.append(Note("PTID", len(withdrawn), text))
    tables = [each for each in tables if each.table.rows != "measurements"]
    if not tables:
        raise InputError("These ADNI tables hold no visits. Put DXSUM in the same folder.")
    rows = pl.concat(_rows(each, rank) for rank, each in enumerate(tables))
    rows = drop_rows(rows, pl.col("person").is_null(), "rows with no RID were left out", notes)
    rows = assign_visits(rows.filter(~pl.col("person").is_in(withdrawn.to_list())), notes)
    rows = pl.concat(
        drop_duplicates(rows.filter(pl.col("rank") == rank), records, notes)
        for rank, records in enumerate(tables)
    )
    visits = date_visits(rows, notes)
    if not visits["attended"].any():
        raise InputError(
            "No one in these ADNI tables has a baseline or later visit. Check that they have rows "
            "with VISCODE2 such as bl or m12, and add DXSUM if it is not among them."
        )
    numbered = visits.with_row_index("visit")
    numbered = numbered.select("person", "slot", "visit", made="attended", visit_day="day")
    rows = rows.join(numbered, on=["person", "slot"], how="left")
    forms = [each.table.name for each in tables if each.table.rows == "visits"]
    empty = pl.col("table").is_in(forms) & (pl.col("known") == 0) & pl.col("made").ne_missing(True)
    rows = drop_rows(rows, empty, "rows of visits with no values were left out", notes)
    return rows.drop_nulls("visit"), visits


def _rows(records: Records, rank: int) -> pl.DataFrame:
    known = np.zeros(len(records.keys), dtype=np.int32)
    for column in records.values.values():
        known += ~np.isnan(column)
    return records.keys.with_row_index("row").with_columns(
        known=known,
        table=pl.lit(records.table.name),
        rank=pl.lit(rank),
        # An empty form shows no visit, but the row may still say when the visit was.
        attended=(known > 0) & (records.table.rows == "visits"),
    )


def _at_visits(rows: pl.DataFrame, n_visits: int) -> NDArray[np.intp]:
    places = np.full(n_visits, -1, dtype=np.intp)
    places[rows["visit"].to_numpy().astype(np.intp)] = rows["row"].to_numpy()
    return places


def _people(visits: pl.DataFrame, rows: pl.DataFrame) -> pd.DataFrame:
    first = visits.unique("person", keep="first", maintain_order=True)
    people = pd.DataFrame(index=pd.Index(as_text(first["person"].cast(pl.String)), name="person"))
    # SITEID numbers the sites differently from PTID and SITE, so the two are never mixed.
    for site in ("site_id", "site"):
        if rows[site].count():
            sites = rows.group_by("person").agg(
                pl.col(site).sort_by("visit", "rank", site).drop_nulls().first().cast(pl.String)
            )
            ordered = first.select("person").join(sites, "person", "left", maintain_order="left")
            people["site"] = as_text(ordered[site]).array
    if first["day"].count():
        people["entry_year"] = decimal_years(first["day"].cast(pl.Int32).cast(pl.Date))
    return people

"""ADNI and TADPOLE: visits known by their codes, in which screening is part of baseline."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from rulekit.cohort.cohort import Cohort
from rulekit.cohort.crosswalk import (
    Crosswalk,
    column_key,
    crosswalk,
    mapped_variables,
    tables_to_download,
)
from rulekit.cohort.derivations import DEMENTIA
from rulekit.cohort.hooks.adni_duplicates import drop_duplicates
from rulekit.cohort.hooks.adni_visits import assign_visits, date_visits, drop_rows
from rulekit.cohort.join import Timeline, assemble
from rulekit.cohort.readings import read_cells, read_days
from rulekit.cohort.recognise import Tables
from rulekit.cohort.records import KeyColumns, Records, Values, read_records
from rulekit.cohort.spec import CohortSpec, TableSpec
from rulekit.cohort.visits import as_text, count_rows, years_since_first
from rulekit.cohort.vocabulary import faq_items
from rulekit.errors import InputError
from rulekit.tables.cells import decimal_years
from rulekit.tables.notes import Note

_DATES = ("COGNITIVEASSESSMENTDATE", "VISDATE", "EXAMDATE", "SCANDATE")
_TEXT = ("VISCODE", "VISCODE2", "PHASE", "COLPROT", "PTID", "UPDATE_STAMP", *_DATES)
_NUMBERS = ("RID", "SITE", "SITEID")
_PHASES = {"ADNI1": 1, "ADNIGO": 2, "ADNI2": 3, "ADNI3": 4, "ADNI4": 5}
_MANY_MILD_ANSWERS, _FEWEST_TOTALS = 300, 5
_WITHDRAWN = (pl.col("site") == 381) & pl.col("person").is_between(10_000, 10_999)


def read_adni(spec: CohortSpec, tables: Tables, unlabelled: bool, notes: list[Note]) -> Cohort:
    """Read a download's tables, ADNIMERGE or a TADPOLE file."""
    walk, names, records = crosswalk(spec.crosswalk), [table.name for table in tables], []
    for table, files in tables.items():
        header = {column_key(name) for each in files for name in each.columns}
        own_dates = [name for name in header if walk.split_stem(name)[0] == "EXAMDATE"]
        keys = KeyColumns([*_TEXT, *own_dates], _NUMBERS, partial(_keys, table, walk, notes))
        records.append(read_records(table, files, walk, keys, notes))
        _refuse_scored_faq(records[-1])
    has_diagnosis = any(link.variable == "status" for each in records for link in each.values)
    if not has_diagnosis and not unlabelled:
        raise InputError(
            f"No diagnosis is in the ADNI tables found ({', '.join(names)}). Put DXSUM, "
            "or ADNIMERGE with its DX column, in the same folder and name the folder."
        )
    rows, slots = _visits(records, notes)
    cohort, values = assemble(spec, records, _timeline(records, rows, slots, walk), notes)
    attended = slots.filter("attended")
    _caution(records, attended, cohort, values, notes)

    people, person = cohort.people.copy(), attended["person"].rle_id().to_numpy()
    if "entry_group" in values:
        levels = [row for row in walk.rows("codings") if row["coding"] == "entry_group"]
        words = {float(row["value"]): row["labels"].upper() for row in levels}
        groups = pd.Series(values["entry_group"]).groupby(person).first()
        people["entry_group"] = groups.map(words).astype("str").array
    if "forecast" in values:
        people["forecast"] = np.bincount(person, values["forecast"] == 1) > 0
    elif names == ["TADPOLE_D3"]:
        people["forecast"] = True
    is_one_file = names == ["ADNIMERGE"] or spec.separate
    layout = names[0].replace("_", " ", 1) if is_one_file else f"ADNI tables ({', '.join(names)})"
    return replace(cohort, layout=layout, people=people)


def _keys(
    table: TableSpec, walk: Crosswalk, notes: list[Note], cells: Mapping[str, pl.Series]
) -> pl.DataFrame:
    def text(*names: str) -> pl.Expr:
        present = [pl.lit(cells[name]) for name in names if name in cells]
        return pl.coalesce(*present, pl.lit(None, pl.String))

    def number(name: str) -> pl.Expr:
        column = cells[name].cast(pl.Float64, strict=False) if name in cells else None
        return pl.lit(column, pl.Float64).cast(pl.Int64, strict=False)

    person = pl.Series(read_cells(cells["RID"], "", walk, notes), nan_to_null=True)
    days = [read_days(cells[name], notes) for name in table.date or _DATES if name in cells]
    phase = text("PHASE", "COLPROT").str.to_uppercase()
    keys = pl.select(
        person=pl.when(person == person.floor()).then(person).cast(pl.Int64, strict=False),
        code=text("VISCODE").str.to_lowercase(),
        code2=text("VISCODE2").str.to_lowercase(),
        day=pl.coalesce(*days, pl.lit(None, pl.Int32)),
        phase=phase.replace_strict(_PHASES, default=None, return_dtype=pl.Int8),
        site=pl.coalesce(number("SITE"), text("PTID").str.head(3).cast(pl.Int64, strict=False)),
        site_id=number("SITEID"),
        stamp=text("UPDATE_STAMP"),
    )
    for name, column in cells.items():
        measure, stem = walk.split_stem(name)
        if stem and measure == "EXAMDATE":
            keys = keys.with_columns(read_days(column, notes).alias(stem["stem"]))
    is_uncoded = {"VISCODE", "VISCODE2"}.isdisjoint(cells)
    if table.rows == "people" or (table.rows == "details" and is_uncoded):
        # What is true for life is known from the start, whenever it was measured.
        nothing = {name: pl.lit(None, keys.schema[name]) for name in ("code", "day", "phase")}
        return keys.with_columns(code2=pl.lit("sc"), **nothing)
    return keys


def _timeline(
    records: Sequence[Records], rows: pl.DataFrame, slots: pl.DataFrame, walk: Crosswalk
) -> Timeline:
    visits = pd.DataFrame({name: slots[name].to_numpy() for name in ("attended", "day", "dated")})
    visits["person"] = as_text(slots["person"].cast(pl.String))
    visits["time"] = slots["elapsed"].to_numpy()
    visits["elapsed"] = visits["time"].where(slots["has_months"].to_numpy())
    visits["years"] = years_since_first(visits[visits["attended"]])
    places, late = {}, []
    for each in (each for each in records if each.table.rows != "measurements"):
        mine = rows.filter(pl.col("table") == each.table.name)
        parts = (mine.filter(~pl.col("screening")), mine.filter("screening"))
        places[each.table.name] = [_at_visits(part, len(slots)) for part in parts]
        for source, day, variables in _own_dates(each, walk):
            after = mine.filter(pl.col(day) > pl.col("visit_day"))
            late.append((source, variables, _at_visits(after, len(slots)) >= 0))
    return Timeline(visits, _people(slots.filter("attended"), rows), places, late)


def _own_dates(records: Records, walk: Crosswalk) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each source of scans or samples that the table dates, its key, and its variables."""
    if records.table.dated:
        yield records.table.name, "day", list(records.variables)
    for stem in walk.rows("stems"):
        if (key := stem["stem"]) in records.keys:
            summaries = stem["summaries"].split()
            yield key, key, [n for n in records.variables if f"_{key}_" in n or n in summaries]


def _caution(
    records: Sequence[Records],
    visits: pl.DataFrame,
    cohort: Cohort,
    values: Mapping[str, Values],
    notes: list[Note],
) -> None:
    """Note what a reader of the results should know, although nothing was dropped."""
    text = "visits with dementia and no recorded cause were taken as AD"
    count_rows(notes, "diagnosis", np.asarray(values.get("status")) == DEMENTIA, text)
    first = visits.filter(pl.col("person").is_first_distinct() & pl.col("has_months"))
    text = "people have no baseline here, so their time counts from their first visit"
    count_rows(notes, "visits", first["month"].ne_missing(0), text)
    for merged in (each for each in records if each.table.summary):
        undated = np.isin([each.group for each in merged.variables.values()], ["csf", "mri", "pet"])
        text = "biomarkers have no date here, and count as measured at their visit"
        count_rows(notes, merged.table.name, undated, text)
        lacking = sorted(mapped_variables() - cohort.codebook.keys())
        if len(records) == 1 and lacking:
            text = (
                "variables that NACC rules may need, such as the CDR boxes and FAQ items, are not "
                f"in ADNIMERGE. Add {', '.join(sorted(tables_to_download(lacking)))} to its folder"
            )
            notes.append(Note(merged.table.name, len(lacking), text))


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
    withdrawn = pl.concat(each.keys.filter(_WITHDRAWN)["person"] for each in tables).unique()
    if len(withdrawn):
        text = "people whom ADNI has withdrawn (381_S_10###) were left out, as it advises"
        notes.append(Note("PTID", len(withdrawn), text))
    tables = [each for each in tables if each.table.rows != "measurements"]
    if not tables:
        raise InputError("These ADNI tables hold no visits. Put DXSUM in the same folder.")
    rows = pl.concat([_rows(each, rank) for rank, each in enumerate(tables)], how="diagonal")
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

"""An ADNI download, ADNIMERGE or a TADPOLE file becomes a Cohort."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort.adni import derivations as status
from rulekit.cohort.adni.column_keys import bare_key
from rulekit.cohort.adni.crosswalk import mapped_variables, tables_to_download
from rulekit.cohort.adni.duplicates import drop_duplicates
from rulekit.cohort.adni.joining import join_values
from rulekit.cohort.adni.records import Records, read_records
from rulekit.cohort.adni.tables import recognise
from rulekit.cohort.adni.timeline import assign_visits, date_visits, drop_rows
from rulekit.cohort.adni.variables import known_codings
from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.map_files import map_rows
from rulekit.cohort.nacc_codebook import LANDMARKS
from rulekit.cohort.visits import as_text, outcome_columns, years_since_first
from rulekit.errors import InputError
from rulekit.tables.cells import decimal_years
from rulekit.tables.notes import Note
from rulekit.tables.source import Source

_FINDINGS = {
    status.NORMAL: "NC",
    status.MCI: "MCI",
    status.DEMENTIA: "AD",
    status.AD_DEMENTIA: "AD",
    status.OTHER_DEMENTIA: "dementia",
}


def read_adni(sources: Sequence[Source], *, unlabelled: bool = False) -> Cohort:
    """Return the cohort in these tables. With ``unlabelled``, none need hold the diagnosis."""
    notes: list[Note] = []
    found = recognise(sources, notes)
    tables = [read_records(table, files, notes) for table, files in found.items()]
    synthetic = _is_synthetic(tables)
    if not unlabelled:
        _require_diagnosis(tables)
    rows, visits = _visits(tables, notes)
    values = join_values(visits, rows, tables, notes)
    if not visits["attended"].all():
        attended = visits["attended"].to_numpy()
        values = {name: column[attended] for name, column in values.items()}
        visits = visits.filter("attended")
    codings = dict(known_codings())
    for records in tables:
        codings |= sorted(records.codings.items())
    codebook = {name: coding.variable for name, coding in codings.items() if name in values}
    names = [table.name for table in found]
    return Cohort(
        name="TADPOLE" if names[0].startswith("TADPOLE") else "ADNI",
        layout=_layout(names),
        visits=_visit_table(visits, values, codebook),
        people=_people(visits, rows, values, everyone_forecast=names == ["TADPOLE_D3"]),
        codebook=codebook,
        set_aside=_set_aside(tables, codebook),
        notes=_merged([*notes, *_cautions(names, visits, values, codebook)]),
        landmarks={mark: name for mark, name in LANDMARKS.items() if name in codebook},
        synthetic=synthetic,
    )


def _layout(names: Sequence[str]) -> str:
    if names == ["ADNIMERGE"] or names[0].startswith("TADPOLE"):
        return names[0].replace("_", " ", 1)
    return f"ADNI tables ({', '.join(names)})"


def _is_synthetic(tables: Sequence[Records]) -> bool:
    marked = {mark: name for records in tables for name, mark in records.synthetic.items()}
    if len(marked) > 1:
        raise InputError(
            f"{marked[True]} is synthetic and {marked[False]} is not. Real and synthetic tables "
            "are never joined: put them in separate folders."
        )
    return True in marked


def _require_diagnosis(tables: Sequence[Records]) -> None:
    if not any(link.variable == "status" for records in tables for link in records.values):
        raise InputError(
            f"No diagnosis is in the ADNI tables found "
            f"({', '.join(records.table.name for records in tables)}). Put DXSUM, or ADNIMERGE "
            "with its DX column, in the same folder and name the folder."
        )


def _visits(tables: Sequence[Records], notes: list[Note]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows that are kept, each with the number of its ``visit``, and those visits."""
    rows = pl.concat(each.keys.with_columns(rank=pl.lit(i)) for i, each in enumerate(tables))
    rows = drop_rows(rows, pl.col("person").is_null(), "rows with no RID were left out", notes)
    # An empty form shows no visit, but the row may still say when the visit was.
    rows = rows.with_columns(attended=pl.col("attended") & (pl.col("known") > 0))
    rows = assign_visits(rows, notes)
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
    numbered = visits.with_row_index("visit").select("person", "slot", "visit", made="attended")
    rows = rows.join(numbered, on=["person", "slot"], how="left")
    forms = [each.table.name for each in tables if each.table.rows in {"visits", "snapshot"}]
    empty = pl.col("table").is_in(forms) & (pl.col("known") == 0) & pl.col("made").ne_missing(True)
    rows = drop_rows(rows, empty, "rows of visits with no values were left out", notes)
    return rows.drop_nulls("visit"), visits


def _visit_table(
    visits: pl.DataFrame, values: Mapping[str, Floats], codebook: Codebook
) -> pd.DataFrame:
    times = pd.DataFrame({"person": _identifiers(visits), "time": visits["elapsed"].to_numpy()})
    findings = pd.Series(values.get("status", np.nan), times.index).map(_FINDINGS).astype("str")
    keys = {
        "person": times["person"],
        "years": years_since_first(times),
        **outcome_columns(findings.to_frame("outcome"), None),
    }
    matrix = np.array([values[name] for name in codebook]).reshape(len(codebook), len(visits))
    variables = pd.DataFrame(matrix.T, columns=list(codebook), copy=False)
    return pd.concat([pd.DataFrame(keys), variables], axis=1)


def _people(
    visits: pl.DataFrame, rows: pl.DataFrame, values: Mapping[str, Floats], everyone_forecast: bool
) -> pd.DataFrame:
    first = visits.unique("person", keep="first", maintain_order=True)
    people = pd.DataFrame(index=pd.Index(_identifiers(first), name="person"))
    # SITEID numbers the sites differently from PTID and SITE, so the two are never mixed.
    for site in ("site_id", "site"):
        if rows[site].count():
            sites = rows.group_by("person").agg(
                pl.col(site).sort_by("visit", "rank", site).drop_nulls().first().cast(pl.String)
            )
            found = first.select("person").join(sites, "person", "left", maintain_order="left")
            people["site"] = as_text(found[site]).array
    if first["day"].count():
        people["entry_year"] = decimal_years(first["day"].cast(pl.Int32).cast(pl.Date))
    person = visits["person"].rle_id().to_numpy()
    if "entry_group" in values:
        levels = [row for row in map_rows("adni_codings") if row["coding"] == "entry_group"]
        words = {float(row["value"]): row["labels"].upper() for row in levels}
        groups = pd.Series(values["entry_group"]).groupby(person).first()
        people["entry_group"] = groups.map(words).astype("str").array
    if "forecast" in values:
        people["forecast"] = np.bincount(person, values["forecast"] == 1) > 0
    elif everyone_forecast:
        people["forecast"] = True
    return people


def _identifiers(visits: pl.DataFrame) -> pd.Series:
    return as_text(visits["person"].cast(pl.String))


def _set_aside(tables: Sequence[Records], codebook: Codebook) -> dict[str, str]:
    """A column that one table of a merged file does not use may be used by another."""
    shown = [link for records in tables for link in records.values if link.variable in codebook]
    used = {bare_key(each.name) for link in shown for each in link.inputs}
    used |= set(map(bare_key, codebook))
    reasons = {name: reason for records in tables for name, reason in records.set_aside.items()}
    return {name: reasons[name] for name in sorted(reasons) if bare_key(name) not in used}


def _cautions(
    names: Sequence[str], visits: pl.DataFrame, values: Mapping[str, Floats], codebook: Codebook
) -> list[Note]:
    """Return what a reader of the results should know, although nothing was dropped."""
    lacking = sorted(mapped_variables() - codebook.keys())
    first = visits.filter(pl.col("person").is_first_distinct() & pl.col("has_months"))
    cautions = [
        Note(
            "diagnosis",
            int(np.sum(values.get("status") == status.DEMENTIA)),
            "visits with dementia and no recorded cause were taken as AD",
        ),
        Note(
            "visits",
            first.filter(pl.col("month").ne_missing(0)).height,
            "people have no baseline here, so their time counts from their first visit",
        ),
    ]
    if names == ["ADNIMERGE"]:
        text = (
            "variables that NACC rules may need, such as the CDR boxes and FAQ items, are not in "
            f"ADNIMERGE. Download {', '.join(sorted(tables_to_download(lacking)))} to its folder"
        )
        cautions.append(Note("ADNIMERGE", len(lacking), text))
    return [note for note in cautions if note.count]


def _merged(notes: Sequence[Note]) -> tuple[Note, ...]:
    """Add up what was said of two files of one table, in an order that no file decides."""
    counts: Counter[tuple[str, str]] = Counter()
    for note in notes:
        counts[note.subject, note.text] += note.count
    return tuple(Note(subject, count, text) for (subject, text), count in sorted(counts.items()))

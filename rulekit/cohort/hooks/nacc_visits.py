"""Who, when and with what diagnosis: the columns of a NACC file that are not predictors."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort.codebook import Level, Variable
from rulekit.cohort.decoding import Coding, decode
from rulekit.cohort.visits import (
    as_text,
    by_content,
    count_rows,
    days_of,
    death_years,
    ordered_rows,
    placed_rows,
    years_since_first,
)
from rulekit.cohort.vocabulary import nacc_labels
from rulekit.errors import InputError
from rulekit.tables.cells import DAYS_PER_YEAR, UNREADABLE, decimal_years, to_dates, to_labels
from rulekit.tables.notes import Note

_CAUSES = {"NACCALZD": [1], "NACCALZP": [1, 2, 3], "NACCETPR": [1]}
"""The codes that name AD as a cause of impairment, from the best column to the last resort."""
_FINDINGS = {1: "NC", 2: "impaired", 3: "MCI", 4: "dementia", 8: "impaired"}
_CODES = {
    "NACCUDSD": list(_FINDINGS),
    "NACCALZD": [0, 1, 8],
    "NACCALZP": [1, 2, 3, 7, 8],
    "NACCDIED": [0, 1],
}
_RANGES = {
    "NACCETPR": (1, 88, 99),
    "FORMVER": (1, 9),
    "NACCVNUM": (1, 99),
    "NACCFDYS": (0, 40_000),
    "VISITYR": (1984, 2100),
    "VISITMO": (1, 12),
    "VISITDAY": (1, 31),
    "NACCYOD": (1970, 2100, 8888, 9999),
    "NACCMOD": (1, 12, 88, 99),
}
"""The lowest and highest valid values, and then the missing codes other than -4."""
NUMERIC = (*_CODES, *_RANGES)
TEXT = ("NACCADC", "PACKET", "VISITDATE")
_MONTH_STARTS = np.arange("1970-01", "2101-02", dtype="M8[M]").astype("M8[D]").astype(float)
_FIRST_PACKETS = ["I", "IT"]  # I4 is a returning person's first version 4 visit


def visit_facts(cells: Mapping[str, pl.Series], person: str, notes: list[Note]) -> pd.DataFrame:
    """Return, in file order, ``person``, ``outcome`` and whatever else is known of each visit."""
    numbers = pd.DataFrame(
        {name: decode(cells[name], _coding(name), notes) for name in NUMERIC if name in cells},
        index=range(len(cells[person])),
        copy=False,
    )
    facts = pd.DataFrame({"person": _as_category(to_labels(cells[person]).str.to_uppercase())})
    cause = next((name for name in _CAUSES if name in numbers and numbers[name].count()), None)
    facts["outcome"] = _findings(numbers, cause, notes)
    if cause:
        facts["cause"] = numbers[cause]
    if "NACCADC" in cells:
        facts["site"] = _as_category(to_labels(cells["NACCADC"])).astype("str")
    if "PACKET" in cells:
        is_first = cells["PACKET"].str.to_uppercase().is_in(_FIRST_PACKETS)
        facts["is_later"] = ~is_first.fill_null(True).to_numpy()
    if "FORMVER" in numbers:
        versions = {version: f"{version:g}" for version in numbers["FORMVER"].dropna().unique()}
        facts["version"] = numbers["FORMVER"].map(versions).astype("str")
    if "NACCVNUM" in numbers:
        facts["number"] = numbers["NACCVNUM"]
    _add_times(facts, cells, numbers, notes)
    return facts


def _add_times(
    facts: pd.DataFrame, cells: Mapping[str, pl.Series], numbers: pd.DataFrame, notes: list[Note]
) -> None:
    if "VISITDATE" in cells and (dates := _written_dates(cells, numbers, notes)) is not None:
        facts["date"], facts["day"] = dates, days_of(dates)
    elif "VISITYR" in numbers:
        facts["date"] = _dates(numbers, "VISITYR", "VISITMO", "VISITDAY", notes)
        # A scan can be shown to precede only a visit whose very day is known.
        parts = numbers.reindex(columns=["VISITYR", "VISITMO", "VISITDAY"])
        facts["day"] = days_from_parts(*parts.to_numpy().T)
    if "NACCFDYS" in numbers:
        facts["since_entry"] = numbers["NACCFDYS"] / DAYS_PER_YEAR
    if "NACCYOD" in numbers:
        facts["death"] = _dates(numbers, "NACCYOD", "NACCMOD", None, notes)
    if "NACCDIED" in numbers:
        facts["died"] = numbers["NACCDIED"]
    if (time := _clock(facts, "VISITDATE" in cells or "VISITMO" in cells)) is not None:
        facts["time"] = time


def timeline(
    facts: pd.DataFrame, values: pd.DataFrame, person: str, notes: list[Note]
) -> pd.DataFrame:
    """Return the facts of the visits to keep, in order, with ``years``.

    With no clock, only a person's first visit has ``years``, so there can be no horizon.
    """
    facts = facts[placed_rows(facts, person, "visit time" if "time" in facts else None, notes)]
    numbered = "number" in facts and facts["number"].notna().all()
    place = "number" if numbered else "time" if "time" in facts else "is_later"
    if place == "is_later":
        facts = _first_visits(facts, notes)
    facts = facts.loc[ordered_rows(facts, values, ["person", place], notes)]
    if "time" in facts:
        facts = facts.loc[by_content(facts[["person", "time"]])]
        years = years_since_first(facts)
    else:
        years = pd.Series(np.where(facts["person"].duplicated(), np.nan, 0), facts.index)
    first = facts.drop_duplicates("person").reindex(columns=["number", "since_entry", "is_later"])
    late = (first["number"] > 1) | (first["since_entry"] > 0) | (first["is_later"] == 1)
    text = "people lack their first NACC visit; their earliest visit here stands for it"
    count_rows(notes, "visits", late, text)
    return facts.assign(years=years)


def people(facts: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Return each person's site, year of entry and time of death, from visits in order."""
    by_person = facts.groupby("person")
    table = by_person[facts.columns.intersection(["site"])].first()
    if "date" in facts:
        entry = (facts["date"] - facts["years"]).groupby(facts["person"]).first()
        table["entry_year"] = entry.round(9)
    died = by_person["died"].max() if "died" in facts else pd.Series(np.nan, table.index)
    death = pd.Series(np.nan, table.index)
    if is_dated := {"date", "death"} <= set(facts):
        death = (by_person["death"].first() - entry).mask(died == 0)
    death = death_years(death, by_person["years"].max(), died == 1, "NACCDIED", notes)
    if is_dated:
        table["death_years"] = death
    return table.set_axis(table.index.astype("str"))


def days_from_parts(year: Floats, month: Floats, day: Floats) -> Floats:
    """Return days since 1970, with NaN where the parts make no date from 1970 to 2100."""
    is_month = (year >= 1970) & (year <= 2100) & (month >= 1) & (month <= 12)
    months = np.where(is_month, 12 * (year - 1970) + month - 1, 0).astype(int)
    days = _MONTH_STARTS[months] + day - 1
    return np.where(is_month & (day >= 1) & (days < _MONTH_STARTS[months + 1]), days, np.nan)


def _as_category(cells: pl.Series) -> pd.Series:
    """Return text as sorted categories, which group and sort quickly and share their strings."""
    distinct = cells.drop_nulls().unique().sort()
    codes = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
    return pd.Series(pd.Categorical.from_codes(codes.to_numpy(), as_text(distinct)))


def _coding(name: str) -> Coding:
    levels: dict[Level, str] = {float(code): str(code) for code in _CODES.get(name, ())}
    low, high, *missing = _RANGES.get(name, (0, 0))
    variable = Variable(name, name, "nominal", levels=levels)
    return Coding(variable, low, high, (*missing, -4), labels=nacc_labels())


def _findings(numbers: pd.DataFrame, column: str | None, notes: list[Note]) -> pd.Series:
    status = numbers.reindex(columns=["NACCUDSD"])["NACCUDSD"]
    findings = status.map(_FINDINGS).astype("str")
    if column is None:
        return findings
    cause, demented = numbers[column], findings == "dementia"
    text = "visits with dementia record no cause, and count as other dementia"
    count_rows(notes, column, demented & cause.isna(), text)
    if column == "NACCETPR":
        text = "visits have dementia with another main cause; add NACCALZD to see if AD contributes"
        count_rows(notes, "NACCETPR", demented & (cause > 1), text)
    return findings.mask(demented & cause.isin(_CAUSES[column]), "AD")


def _written_dates(
    cells: Mapping[str, pl.Series], numbers: pd.DataFrame, notes: list[Note]
) -> np.ndarray | None:
    """Return VISITDATE as decimal years, or None if it is unreadable and the clock is whole."""
    try:
        return decimal_years(to_dates(cells["VISITDATE"], notes))
    except InputError:
        if "NACCFDYS" not in numbers or numbers["NACCFDYS"].hasnans:
            raise
    text = (
        "dates are ambiguous or unreadable and were not used; NACCFDYS times the visits, but "
        "deaths and the year of entry need dates written as YYYY-MM-DD"
    )
    notes.append(Note("VISITDATE", cells["VISITDATE"].count(), text))
    return None


def _dates(
    numbers: pd.DataFrame, year: str, month: str, day: str | None, notes: list[Note]
) -> np.ndarray:
    """Return decimal years. An unknown month is the year's middle, and an unknown day the 15th."""
    years, months, days = numbers.reindex(columns=[year, month, day]).to_numpy().T
    days = np.where(np.isnan(months), 2, np.nan_to_num(days, nan=15))
    days = days_from_parts(years, np.nan_to_num(months, nan=7), days)
    count_rows(notes, day or month, np.isnan(days) & ~np.isnan(years), UNREADABLE)
    return 1970 + days / DAYS_PER_YEAR


def _clock(facts: pd.DataFrame, has_months: bool) -> pd.Series | None:
    """Return NACC's own count of time, with its gaps filled from dates, or else the dates."""
    dated = has_months and "date" in facts and facts["date"].notna().any()
    if "since_entry" not in facts or facts["since_entry"].isna().all():
        return facts["date"] if dated else None
    if not dated:
        return facts["since_entry"]
    by_person = facts["person"]
    entry = (facts["date"] - facts["since_entry"]).groupby(by_person).transform("min")
    uncounted = facts["since_entry"].groupby(by_person).transform("count") == 0
    entry = entry.mask(uncounted, facts["date"].groupby(by_person).transform("min"))
    return facts["since_entry"].fillna(facts["date"] - entry)


def _first_visits(facts: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Return the first visits of an extract that cannot order the later ones."""
    repeated = facts["person"].duplicated(keep=False)
    if "is_later" not in facts:
        if repeated.any():
            raise InputError(
                "Some people have several rows, and nothing says which is the first visit. "
                "Add NACCFDYS, NACCVNUM or the visit date to the extract."
            )
        return facts.assign(is_later=False)
    unordered = repeated & facts["is_later"]
    text = "later visits were left out, since only NACCFDYS or a date can place them"
    count_rows(notes, "PACKET", unordered, text)
    return facts[~unordered]

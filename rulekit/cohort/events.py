"""A table with a row for each person: how long they were followed, and how that ended."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort.infer.columns import Column
from rulekit.cohort.infer.identifiers import words_in
from rulekit.cohort.infer.leaks import age_at_entry
from rulekit.cohort.spec import PER_YEAR, EventMap, listed_under
from rulekit.errors import InputError
from rulekit.tables.cells import parse_numbers
from rulekit.tables.labels import cell_key, truth_as_numbers
from rulekit.tables.notes import Note

ENDINGS = ("censored", "event", "competing")
"""The words for ``event_status`` 0, 1 and 2."""
_LONGEST_YEARS, _LONGEST_LIKELY, _OLDEST = 120, 50, 115
_STRAY_SHARE = 0.03
_COULD_BE_MONTHS, _OLDEST_LONG_FOLLOWED = 12, 105
_UNIT_WORDS = {
    "days": r"dys|tage|.*(?<!birth)days?",
    "weeks": r"wks?|wochen|.*weeks?",
    "months": r"mos?|mths?|mon|monate|mois|meses|.*months?",
    "years": r"yrs?|jahre|.*years?",
}
_UNIT_REMEDY = (
    "Name the column for its unit, as in months or years, or give `unit` under [event] in a `map`."
)


def follow_up(
    cells: Mapping[str, pl.Series], event: EventMap, unlabelled: bool, notes: list[Note]
) -> dict[str, Floats]:
    """Return ``event_years`` and ``event_status``, from the cells given by purpose."""
    if not {"follow-up", "event"} <= cells.keys():
        return {}
    for column in (cells["follow-up"], cells["event"]):
        if column.has_nulls() and not unlabelled:
            raise InputError(
                f"Column {column.name!r} is missing in {column.null_count():,} of {len(column):,} "
                "rows. Everyone needs a time and an event code: fill those rows in, or remove them."
            )
    return {
        "event_years": _years(cells["follow-up"], event, notes),
        "event_status": _status(cells["event"], event, unlabelled),
    }


def require_one_row_each(people: pd.Series, column: str) -> None:
    """Refuse visits or start-stop rows, which would count a person several times."""
    if repeated := people[people.duplicated()].nunique():
        raise InputError(
            f"{repeated:,} people have several rows, to judge by {column!r}. A time-to-event table "
            "has one row for each person, with the predictors as they were at time zero."
        )


def check_unit(
    cells: pl.Series, event: EventMap, years: pd.Series, columns: Mapping[str, Column]
) -> None:
    """Refuse times that were merely taken for years, and are too long for that."""
    if event.unit or _named_unit(cells.name):
        return
    age = age_at_entry(columns)
    reached = years + (np.nan if age is None else age)
    # A study may enrol centenarians, but few of any cohort live to be such over a long follow-up.
    is_unlikely = (reached > _OLDEST_LONG_FOLLOWED) & (years >= _COULD_BE_MONTHS)
    for cause, which in (
        (f"take people past the age of {_OLDEST}", reached > _OLDEST),
        (f"take people past the age of {_OLDEST_LONG_FOLLOWED}", is_unlikely),
        (f"run past {_LONGEST_LIKELY} years", years > _LONGEST_LIKELY),
    ):
        if which.mean() > _STRAY_SHARE:
            raise InputError(f"Read as years, the times in {cells.name!r} {cause}. {_UNIT_REMEDY}")


def _named_unit(name: str) -> str | None:
    """Return the unit in a column's name. The 5yr of os_5yr_time is a horizon, and no unit."""
    words = words_in(re.sub(r"(?<![^\W_])\d+([a-z]+|[A-Z]+[a-z]*)", "", name))
    named = [unit for unit in PER_YEAR if any(re.fullmatch(_UNIT_WORDS[unit], w) for w in words)]
    if len(named) > 1:
        raise InputError(f"{name!r} is named for both {named[0]} and {named[1]}. {_UNIT_REMEDY}")
    return next(iter(named), None)


def _years(cells: pl.Series, event: EventMap, notes: list[Note]) -> Floats:
    times = parse_numbers(cells)
    if unreadable := times.null_count() - cells.null_count():
        raise InputError(
            f"In column {cells.name!r}, {unreadable:,} times are not numbers. Give the time from "
            "entry to the event or the last contact, in years."
        )
    if negative := (times < 0).sum():
        raise InputError(
            f"In column {cells.name!r}, {negative:,} times are negative. Give the time from entry "
            "to the event or the last contact, and leave out people who had the event before entry."
        )
    unit = event.unit or _named_unit(cells.name) or "years"
    if event.unit is None and unit != "years":
        notes.append(Note(cells.name, times.count(), f"times were read as {unit}, by this name"))
    elif not (event.unit or _named_unit(cells.name)) and (times >= _COULD_BE_MONTHS).any():
        text = "times of no stated unit were read as years; if they are months, name the column so"
        notes.append(Note(cells.name, times.count(), text))
    years = times.to_numpy() / PER_YEAR[unit]
    if (years > _LONGEST_YEARS).any():
        raise InputError(
            f"Column {cells.name!r} has times of over {_LONGEST_YEARS} years, read as {unit}. "
            + _UNIT_REMEDY
        )
    return years


def _status(cells: pl.Series, event: EventMap, unlabelled: bool) -> Floats:
    meanings = {key: ENDINGS.index(ending) for key, ending in listed_under(event, ENDINGS).items()}
    is_usual = not event.model_fields_set.intersection(ENDINGS)
    cells = (truth_as_numbers(cells) if is_usual else cells).cast(pl.String)
    codes = {cell: meanings.get(cell_key(cell)) for cell in cells.drop_nulls().unique()}
    if unknown := cells.is_in([cell for cell in codes if codes[cell] is None]).sum():
        raise InputError(
            f"In column {cells.name!r}, {unknown:,} rows have an unknown event code. Use 0 for "
            "censored, 1 for the event and 2 for a competing event, or list your own codes as "
            "censored, event and competing under [event] in a `map`."
        )
    if is_usual and set(codes.values()) == {1, 2} and not unlabelled:
        raise InputError(
            f"Column {cells.name!r} has only the event codes 1 and 2, which R reads as censored "
            "and event. Use 0 for censored, or list the codes under [event] in a `map`."
        )
    return np.array([codes.get(cell) for cell in cells], dtype=float)

"""A table with a row for each person: how long they were followed, and how that ended."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort.infer.columns import Column
from rulekit.cohort.infer.identifiers import words_in
from rulekit.cohort.spec import PER_YEAR, ColumnMap, EventMap
from rulekit.errors import InputError
from rulekit.tables.cells import parse_numbers
from rulekit.tables.labels import cell_key, truth_as_numbers
from rulekit.tables.notes import Note

ENDINGS = ("censored", "event", "competing")
"""The words for ``event_status`` 0, 1 and 2."""
_LONGEST_YEARS = 120
_COPY_CORRELATION, _FEWEST_TO_JUDGE = 0.95, 20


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


def without_copies(
    columns: Mapping[str, Column],
    years: pd.Series,
    known: Mapping[str, ColumnMap],
    notes: list[Note],
) -> dict[str, Column]:
    """Make optional what all but copies the follow-up, as the time of another endpoint does."""
    vetted = dict(columns)
    for name, column in columns.items():
        values = pd.Series(column.values)
        is_stated = name in known and known[name].role
        if is_stated or column.variable.role != "predictor" or values.dtype != float:
            continue
        ranks = pd.concat([values, years], axis=1).dropna().rank()
        if len(ranks) >= _FEWEST_TO_JUDGE and abs(ranks.corr().iloc[0, 1]) >= _COPY_CORRELATION:
            reason = "all but copies the time of follow-up"
            variable = replace(column.variable, role="optional", reason=reason)
            vetted[name] = replace(column, variable=variable)
            text = (
                "rows have a follow-up that this column all but copies; it is used only by `with`"
            )
            notes.append(Note(variable.name, len(ranks), text))
    return vetted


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
    named = [unit for unit in PER_YEAR if words_in(cells.name) & {unit, unit.removesuffix("s")}]
    unit = event.unit or (named[0] if len(named) == 1 else "years")
    if event.unit is None and unit != "years":
        notes.append(Note(cells.name, times.count(), f"times were read as {unit}, by this name"))
    years = times.to_numpy() / PER_YEAR[unit]
    if (years > _LONGEST_YEARS).any():
        raise InputError(
            f"Column {cells.name!r} has times of over {_LONGEST_YEARS} years, read as {unit}. "
            'Convert them to years, or give unit = "days" or "months" under [event] in a `map`.'
        )
    return years


def _status(cells: pl.Series, event: EventMap, unlabelled: bool) -> Floats:
    meanings = {
        cell_key(label): float(code)
        for code, ending in enumerate(ENDINGS)
        for label in getattr(event, ending)
    }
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

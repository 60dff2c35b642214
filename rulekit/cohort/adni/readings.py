"""Cells as ADNI and its R packages write them, turned into numbers."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, lru_cache

import numpy as np
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort.adni.variables import MISSING_CODES, ranged
from rulekit.cohort.codebook import Level, Variable
from rulekit.cohort.decoding import decode
from rulekit.cohort.map_files import map_rows
from rulekit.cohort.visits import count_rows
from rulekit.errors import InputError
from rulekit.tables.cells import UNREADABLE, fold, is_largely, parse_numbers, to_dates
from rulekit.tables.notes import Note

_NUMBER = Variable("", "", "continuous")
_MISSING_TEXT = ["-4", "-1", "-4.0", "-1.0"]
_YEAR_UNKNOWN = 9999
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_SEVERAL_RACES = 6.0


@dataclass(frozen=True)
class _Code:
    code: float | None
    labels: list[str]
    value: float


def needs_text(reading: str, labelled: bool) -> bool:
    """Tell whether such cells hold text even in a file straight from ADNI.

    Numbers are much quicker to read. ``labelled`` says that the table has labels for its codes.
    """
    if _is_range(reading):
        return False
    return labelled or reading.startswith(("<", "race", "alleles", "year", "month"))


def read_cells(cells: pl.Series, reading: str, notes: list[Note]) -> Floats:
    """Return the cells' values under a map's ``reading``, with NaN for missing.

    A reading is a range (``0..15``; by default from zero up), an assay's limits (``<8..>120``),
    ``year`` or ``month`` of a date of birth, or the name of a coding.
    """
    if _is_range(reading):
        return decode(cells, ranged(_NUMBER, reading or "0..inf"), notes)
    if reading.startswith("<"):
        return _within_limits(cells, reading, notes)
    distinct = cells.unique().drop_nulls()
    meanings = {
        cell: _meaning(str(cell), code, reading)
        for cell, code in zip(distinct, parse_numbers(distinct), strict=True)
    }
    if strange := sorted(cell for cell, value in meanings.items() if value is None):
        _report(cells, strange, reading, notes)
    if not meanings:
        return np.full(len(cells), np.nan)
    return cells.replace_strict(meanings, return_dtype=pl.Float64).to_numpy()


def read_days(cells: pl.Series, notes: list[Note]) -> pl.Series:
    """Return dates as days since 1970."""
    dates = to_dates(cells.set(cells.is_in(_MISSING_TEXT), None), notes)
    absurd = (~dates.dt.year().is_between(1990, 2100)).fill_null(False)
    count_rows(notes, cells.name, absurd.to_numpy(), "impossible dates were made missing")
    return dates.cast(pl.Int32).set(absurd, None)


def _is_range(reading: str) -> bool:
    return not reading or (".." in reading and not reading.startswith("<"))


def _within_limits(cells: pl.Series, reading: str, notes: list[Note]) -> Floats:
    """Clip, since blanking ">1700" would drop exactly the most normal amyloid values."""
    low, high = map(float, re.sub("[<>]", "", reading).split(".."))
    values = read_cells(cells.str.strip_chars_start("<>= "), "", notes)
    censored = cells.str.contains("^[<>]").fill_null(False).to_numpy()
    beyond = censored | (values < low) | (values > high)
    count_rows(notes, cells.name, beyond, "values beyond the assay's range were set to its end")
    return values.clip(low, high)


@lru_cache(maxsize=8192)
def _meaning(cell: str, code: float | None, reading: str) -> float | None:
    """Return a cell's value: NaN if it says "not known", None if it cannot be read."""
    if code in MISSING_CODES:
        return np.nan
    if reading in {"year", "month"}:
        return np.nan if code == _YEAR_UNKNOWN else _birth_part(cell, reading)
    if "|" in cell and reading.startswith("race"):
        return _one_race(cell, reading)
    if code is not None:
        return next((known.value for known in _codes(reading) if known.code == code), None)
    # A label may end in its score, as in "Yes(0)", which is not its code.
    words = fold(cell.partition("(")[0])
    for known in _codes(reading):
        if any(fnmatchcase(words, label) for label in known.labels):
            return known.value
    return None


def _one_race(cell: str, reading: str) -> float | None:
    parts = [part.strip() for part in cell.split("|")]
    answers = {_meaning(part, float(part) if part.isdecimal() else None, reading) for part in parts}
    known = {answer for answer in answers if answer is not None and not np.isnan(answer)}
    if None in answers:
        return None
    return _meaning("", _SEVERAL_RACES, reading) if len(known) > 1 else next(iter(known), np.nan)


def _birth_part(cell: str, part: str) -> float | None:
    """Read 04/1931, or what Excel and R make of it: Apr-31, 4/1/1931, 1931-04-01."""
    date = re.split(r"[ T]\d\d?:", cell.removesuffix(".0"))[0].lower()
    numbers = [int(number) for number in re.findall(r"\d+", date)]
    named = [number for name, number in _MONTHS.items() if name in date]
    years = [number for number in numbers if number >= 1900]
    if not years and numbers and (named or len(numbers) == 3):
        years = [1900 + numbers.pop()]  # ADNI enrols from the age of 55
    if len(years) != 1 or years[0] >= 2000:
        return None
    if part == "year":
        return float(years[0])
    others = [number for number in numbers if number < 1900]
    if not named and not others:
        return np.nan
    if date.startswith(str(years[0])):
        others = others[:1]
    months = {number for number in named or others if 1 <= number <= 12}
    months = months - {1} or months  # ADNI gives no day, so one that was added is the 1st
    return float(*months) if len(months) == 1 else None


@cache
def _codes(coding: str) -> list[_Code]:
    return [
        _Code(
            float(row["code"]) if row["code"] else None,
            [fold(label) for label in row["labels"].split("|") if label],
            float(row["value"] or "nan"),
        )
        for row in map_rows("adni_codings")
        if row["coding"] == coding
    ]


def _report(cells: pl.Series, strange: Sequence[Level], reading: str, notes: list[Note]) -> None:
    bad = int(cells.is_in(strange).sum())
    if not is_largely(bad, cells.count()):
        notes.append(Note(cells.name, bad, UNREADABLE))
        return
    problem = "are not dates of birth such as 04/1931"
    if codes := _codes(reading):
        listed = [f"{each.code:g}" if each.code is not None else each.labels[0] for each in codes]
        example = str(strange[0]).removesuffix(".0")[:20]
        problem = f"(such as {example!r}) are not ADNI's {', '.join(listed)}"
    raise InputError(
        f"In column {cells.name!r}, {bad:,} of {cells.count():,} values {problem}. "
        "Use the table as ADNI gives it, without recoding."
    )

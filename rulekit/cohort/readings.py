"""Cells as a cohort and its R packages write them, turned into numbers."""

import calendar
import re
from datetime import date
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort.codebook import Variable
from rulekit.cohort.crosswalk import Crosswalk
from rulekit.cohort.decoding import decode, matches_label
from rulekit.cohort.visits import count_rows, quoted_labels
from rulekit.errors import InputError
from rulekit.tables.cells import UNREADABLE, is_largely, parse_numbers, to_dates
from rulekit.tables.notes import Note

_NUMBER = Variable("", "", "continuous")
_MISSING_TEXT = ["-4", "-1", "-4.0", "-1.0"]
_YEAR_UNKNOWN = 9999
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_SEVERAL_RACES = 6.0


class _Code(NamedTuple):
    code: float | None
    labels: str
    value: float


def needs_text(reading: str, walk: Crosswalk) -> bool:
    """Tell whether such cells may hold words or signs. Numbers are much quicker to read."""
    return reading.startswith("<") or reading in ("year", "month") or bool(_codes(walk, reading))


def read_cells(cells: pl.Series, reading: str, walk: Crosswalk, notes: list[Note]) -> Floats:
    """Return the cells' values under a crosswalk's ``reading``, with NaN for missing.

    A reading is a range (``0..15``; by default from zero up), an assay's limits (``<8..>120``),
    a condition that gives 1 or 0 (``=2`` or ``=1..3``), ``year`` or ``month`` of a date of birth,
    a variable whose codes apply, or the name of a coding.
    """
    if reading in walk.codings:
        return decode(cells, walk.codings[reading], notes)
    if reading.startswith("<"):
        return _within_limits(cells, reading, walk, notes)
    if reading.startswith("="):
        ends = _ends(reading)
        return parse_numbers(cells).is_between(ends[0], ends[-1]).cast(pl.Float64).to_numpy()
    if not reading or ".." in reading:
        return decode(cells, walk.ranged(_NUMBER, *_ends(reading or "0..inf")), notes)
    cells = cells.cast(pl.String)
    places, distinct = pd.factorize(cells.to_numpy())  # -1 where blank
    codes = parse_numbers(pl.Series(cells.name, list(distinct), pl.String))
    meanings = [_meaning(*each, reading, walk) for each in zip(distinct, codes, strict=True)]
    if strange := [cell for cell, value in zip(distinct, meanings, strict=True) if value is None]:
        _report(cells, cells.is_in(strange), _codes(walk, reading), notes)
    return np.array([*meanings, None], dtype=float)[places]


def read_days(cells: pl.Series, notes: list[Note]) -> pl.Series:
    """Return dates as days since 1970."""
    dates = to_dates(cells.set(cells.is_in(_MISSING_TEXT), None), notes)
    absurd = (dates < date(1990, 1, 1)) | (dates > date(2100, 12, 31))
    count_rows(notes, cells.name, absurd, "impossible dates were made missing")
    return dates.cast(pl.Int32).set(absurd.fill_null(False), None)


def _ends(reading: str) -> list[float]:
    return [float(end) for end in re.sub("[<=>]", "", reading).split("..")]


def _within_limits(cells: pl.Series, reading: str, walk: Crosswalk, notes: list[Note]) -> Floats:
    """Clip, since blanking ">1700" would drop exactly the most normal amyloid values."""
    low, high = _ends(reading)
    values = read_cells(cells.str.strip_chars_start("<>= "), "", walk, notes)
    censored = cells.str.contains("^[<>]").fill_null(False).to_numpy()
    beyond = censored | (values < low) | (values > high)
    count_rows(notes, cells.name, beyond, "values beyond the assay's range were set to its end")
    return values.clip(low, high)


@lru_cache(maxsize=8192)
def _meaning(cell: str, code: float | None, reading: str, walk: Crosswalk) -> float | None:
    """Return a cell's value: NaN if it says "not known", None if it cannot be read."""
    if code in walk.missing:
        return np.nan
    if reading in {"year", "month"}:
        return np.nan if code == _YEAR_UNKNOWN else _birth_part(cell, reading)
    if "|" in cell and reading.startswith("race"):
        return _one_race(cell, reading, walk)
    codes = _codes(walk, reading)
    by_code = (known.value for known in codes if code is not None and known.code == code)
    by_label = (known.value for known in codes if matches_label(cell, known.labels))
    return next(chain(by_code, by_label), None)


def _one_race(cell: str, reading: str, walk: Crosswalk) -> float | None:
    parts = [part.strip() for part in cell.split("|")]
    answers = {_meaning(p, float(p) if p.isdecimal() else None, reading, walk) for p in parts}
    known = {answer for answer in answers if answer is not None and not np.isnan(answer)}
    if None in answers:
        return None
    if len(known) > 1:
        return _meaning("", _SEVERAL_RACES, reading, walk)
    return next(iter(known), np.nan)


def _birth_part(cell: str, part: str) -> float | None:
    """Read 04/1931, or what Excel and R make of it: Apr-31, 4/1/1931, 1931-04-01."""
    text = re.split(r"[ T]\d\d?:", cell.removesuffix(".0"))[0].lower()
    numbers = [int(number) for number in re.findall(r"\d+", text)]
    named = [number for name, number in _MONTHS.items() if name in text]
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
    if text.startswith(str(years[0])):
        others = others[:1]
    months = {number for number in named or others if 1 <= number <= 12}
    months = months - {1} or months  # ADNI gives no day, so one that was added is the 1st
    return float(*months) if len(months) == 1 else None


@cache
def _codes(walk: Crosswalk, coding: str) -> list[_Code]:
    return [
        _Code(
            float(row["code"]) if row["code"] else None, row["labels"], float(row["value"] or "nan")
        )
        for row in walk.rows("codings")
        if row["coding"] == coding
    ]


def _report(cells: pl.Series, strange: pl.Series, codes: list[_Code], notes: list[Note]) -> None:
    bad = int(strange.sum())
    if not is_largely(bad, cells.count()):
        notes.append(Note(cells.name, bad, UNREADABLE))
        return
    problem = "are not dates of birth such as 04/1931"
    if codes:
        listed = [c.labels.split("|")[0] if c.code is None else f"{c.code:g}" for c in codes]
        problem = f"({quoted_labels(cells.filter(strange))}) are not among {', '.join(listed)}"
    raise InputError(
        f"In column {cells.name!r}, {bad:,} of {cells.count():,} values {problem}. "
        "Use the table as it was downloaded, without recoding."
    )

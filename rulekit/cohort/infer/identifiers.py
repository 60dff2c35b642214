"""Tell the columns that are no variables: identifiers, row numbers, dates and free text."""

import re

import numpy as np
import polars as pl

from rulekit.tables.cells import EXCEL_DAYS, fold, is_largely, parse_dates, parse_numbers

DATE = "a date"
IDENTIFIER = "an identifier"
FREE_TEXT = "free text or an identifier"
ROW_NUMBERS = "row numbers, or a column with no name"
RUNNING_NUMBERS = "running numbers, as of samples or records"
SERIAL_DATE = "a date, held as a number"
ADULT_AGES = (18, 120)
MOST_ORDINAL_LEVELS = 10
MOST_TEXT_LEVELS = 50
NUMBER_LIKE = r"^[(<>≤≥]?=?\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*([-+)%]| [a-zµ][a-zA-Z/]*)?$"

_EMPTY = "empty"
_R_ROW_NAMES = ("X", "X.1", "V1")
_FEWEST_TO_JUDGE = 8
_FEWEST_FOR_SPREAD = 20
_LEAST_SPREAD = 0.035  # as a share of the largest; skulls, which vary least, vary twice as much
_NEAR = 10
_TELLING_TIES = 8  # where so many are expected, 1 measurement in 3,000 has none
_LEAST_DAYS = 10_000  # 1987 in SAS and Stata, 1997 in R
_PERSON = r"(u?subj(ect)?|participant|pat(ient)?|person|pt|case|record|study|nacc)"
_ID_STEM = r"(proj(ect)?|oasis|adni|adr?c|aibl|sub|part|ind(iv(idual)?)?|client|donor|anon|unique)"
_NUMBER = r"(no|nr|num|number|code)"
# Stems are listed, since lipid, amyloid and Chlorid also end in "id".
_PERSON_ID = re.compile(
    rf"({_PERSON}|{_ID_STEM})?(id{_NUMBER}?|identifier)|({_PERSON}|nhs|chart|medicalrecord){_NUMBER}"
    rf"|id{_PERSON}|[prse]id|mrn"
)
_NAMED_AS_CODE = re.compile(
    r"(sample|specimen|lab|tube|accession|serial|barcode|scan|order|file|)"
    r"(no|nr|num|number|nummer|numero|code|#|)|.*(nr|number|nummer)"
)
_ROW_NUMBER = re.compile(
    r"unnamed:\d+(\.\d+)?|\.\.\.\d+|index|level0|indexlevel\d+|row(names?|id|no|number)?"
)
_IDENTIFIER_WORDS = {"id", "identifier", "uid", "uuid", "ssn", "surname", "zipcode", "postcode"}
_TEXT_WORDS = {"comment", "comments", "note", "notes", "remarks", "name"}


def names_people(cells: pl.Series) -> bool:
    """Tell whether a column is named as a person's identifier is, and is as varied as one."""
    name = re.sub(r"\W", "", fold(cells.name))
    is_varied = cells.n_unique() > min(MOST_ORDINAL_LEVELS, max(2, len(cells) / 4))
    is_named_so = bool(_PERSON_ID.fullmatch(name) or re.fullmatch(f"{_PERSON}|pin", name))
    return is_named_so and is_varied and not _has_fractions(cells)


def why_not_a_variable(cells: pl.Series) -> str | None:
    """Return what a column of text cells is, if it is an identifier, a date or free text."""
    filled, words = cells.drop_nulls(), words_in(cells.name)
    if filled.is_empty():
        return _EMPTY
    if _ROW_NUMBER.fullmatch(fold(cells.name)) and not _has_fractions(filled):
        return ROW_NUMBERS
    if names_people(cells) or _PERSON_ID.fullmatch(fold(cells.name)) or words & _IDENTIFIER_WORDS:
        return IDENTIFIER
    numbers = filled.cast(pl.Float64, strict=False)
    is_item = not numbers.has_nulls() and numbers.is_between(0, MOST_ORDINAL_LEVELS).all()
    if (words & {"date", "dob"} and not is_item) or (
        _is_mostly(numbers.is_null()) and _holds_dates(filled)
    ):
        return DATE
    numbers = parse_numbers(filled)
    if not is_largely(numbers.null_count(), len(filled)):
        return _why_not_a_measurement(filled, numbers.drop_nulls())
    if _is_mostly(filled.str.contains(NUMBER_LIKE)):
        return None
    distinct = filled.n_unique()
    all_differ = distinct == len(filled) >= _FEWEST_TO_JUDGE
    varied = distinct > MOST_TEXT_LEVELS or distinct > max(20, len(filled) / 2)
    return FREE_TEXT if all_differ or varied or words & _TEXT_WORDS else None


def is_guess(cells: pl.Series, reason: str) -> bool:
    """Tell whether a column that was set aside for this reason might yet be a measurement."""
    is_scale = cells.n_unique() <= min(MOST_TEXT_LEVELS, len(cells) / 2)
    is_numbers = cells.cast(pl.Float64, strict=False).count() == cells.count()
    return reason in (RUNNING_NUMBERS, SERIAL_DATE) or (
        reason == IDENTIFIER and is_scale and is_numbers
    )


def could_be_a_variable(cells: pl.Series) -> bool:
    """Tell whether a column may seem empty, serial or free text just for want of more rows."""
    if len(cells) > 2 * MOST_TEXT_LEVELS or cells.n_unique() > MOST_TEXT_LEVELS:
        return not cells.count()
    return why_not_a_variable(cells.drop_nulls().sort().head(1)) in (None, _EMPTY)


def words_in(name: str) -> set[str]:
    """Return the words of a column's name in lower case, as in visitDate or VISIT_DATE."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def is_running(numbers: pl.Series) -> bool:
    """Tell whether whole numbers were given out in turn, as to samples, whatever their order.

    Measurements that lie close together also tie. Numbers that are given out never do.
    """
    distinct, counts = np.unique(numbers.to_numpy(), return_counts=True)
    if len(distinct) < _FEWEST_TO_JUDGE or (distinct % 1).any():
        return False
    if distinct[0] >= ADULT_AGES[0] and distinct[-1] <= ADULT_AGES[1]:
        return False
    counts //= np.gcd.reduce(counts)  # the whole table may have been pasted again
    ties = (counts * (counts - 1)).sum() / 2
    step = np.gcd.reduce(np.diff(distinct).clip(max=2**53).astype(np.int64))
    reach = np.searchsorted(distinct, distinct + _NEAR * step, "right")
    through = np.cumsum(counts)
    # In a measurement, pairs at each small distance are twice as common as ties.
    expected_ties = (counts * (through[reach - 1] - through)).sum() / (2 * _NEAR)
    return bool(expected_ties >= _TELLING_TIES and ties <= expected_ties / 10)


def _why_not_a_measurement(cells: pl.Series, numbers: pl.Series) -> str | None:
    distinct = numbers.unique().sort().to_numpy()
    if distinct[0] >= 19000101 and distinct[-1] < 21000101 and _holds_dates(numbers):
        return DATE
    if len(distinct) < _FEWEST_TO_JUDGE:
        return None
    if _counts_days(distinct):
        return SERIAL_DATE
    if (distinct % 1).any():
        return None
    if len(distinct) == len(numbers):
        # Ages can run without a gap too, but neither from 0 nor for as long.
        is_unbroken = (np.diff(distinct) == 1).all() and (
            distinct[0] in (0, 1) or len(distinct) > 100
        )
        if is_unbroken or numbers.name in _R_ROW_NAMES:
            return ROW_NUMBERS
    is_varied = len(distinct) >= 0.9 * len(numbers)
    is_coded = is_varied and (
        _NAMED_AS_CODE.fullmatch(fold(cells.name).replace(".", "").replace("-", ""))
        or words_in(cells.name) & {"no", "ref"}
        or cells.str.contains(r"^0\d\d").any()
        or (distinct[0] >= 1e7 and cells.str.len_chars().n_unique() == 1)
    )
    is_long = distinct[0] >= (1000 if is_varied else 10_000) and len(distinct) >= _FEWEST_FOR_SPREAD
    is_narrow = is_long and (distinct / distinct[-1]).std() < _LEAST_SPREAD
    return RUNNING_NUMBERS if is_coded or is_narrow or is_running(numbers) else None


def _counts_days(distinct: np.ndarray) -> bool:
    """Tell whether numbers are Excel's recent dates, or any count of days that skips weekends."""
    if distinct[0] >= EXCEL_DAYS[0] and distinct[-1] <= EXCEL_DAYS[1] and (distinct % 5).any():
        return True
    if len(distinct) < 2 * _FEWEST_FOR_SPREAD or distinct[0] < _LEAST_DAYS or (distinct % 1).any():
        return False
    weekdays = np.bincount((distinct % 7).astype(int), minlength=7)
    weekend = (weekdays + np.roll(weekdays, 1)).min()
    return bool(weekend < len(distinct) / 40 < np.median(weekdays))


def _holds_dates(filled: pl.Series) -> bool:
    day_first, month_first = parse_dates(filled.unique())
    return _is_mostly(day_first.is_not_null() | month_first.is_not_null())


def _has_fractions(cells: pl.Series) -> bool:
    return (cells.cast(pl.Float64, strict=False) % 1 > 0).any()


def _is_mostly(which: pl.Series) -> bool:
    return 2 * which.sum() > len(which)

"""Tell the columns that are no variables: identifiers, row numbers, dates and free text."""

import re

import numpy as np
import polars as pl

from rulekit.tables.cells import fold, is_largely, parse_dates, parse_numbers

DATE = "a date"
IDENTIFIER = "an identifier"
FREE_TEXT = "free text or an identifier"
ROW_NUMBERS = "row numbers, or a column with no name"
MOST_ORDINAL_LEVELS = 10
MOST_TEXT_LEVELS = 50
NUMBER_LIKE = r"^[(<>≤≥]?=?\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*([-+)%]| [a-zµ][a-zA-Z/]*)?$"

_EMPTY = "empty"
_R_ROW_NAMES = ("X", "X.1", "V1")
_FEWEST_TO_JUDGE = 8
_PERSON = r"(u?subj(ect)?|participant|pat(ient)?|person|pt|case|record|study|nacc)"
_ID_STEM = r"(proj(ect)?|oasis|adni|adr?c|aibl|sub|part|ind(iv(idual)?)?|client|donor|anon|unique)"
_NUMBER = r"(no|nr|num|number|code)"
# Stems are listed, since lipid, amyloid and Chlorid also end in "id".
_PERSON_ID = re.compile(
    rf"({_PERSON}|{_ID_STEM})?(id{_NUMBER}?|identifier)|({_PERSON}|nhs|chart|medicalrecord){_NUMBER}"
    rf"|id{_PERSON}|[prse]id|mrn"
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
    if words & {"date", "dob"} or (_is_mostly(numbers.is_null()) and _holds_dates(filled)):
        return DATE
    numbers = parse_numbers(filled)
    if not is_largely(numbers.null_count(), len(filled)):
        return _why_not_a_measurement(numbers.drop_nulls())
    if _is_mostly(filled.str.contains(NUMBER_LIKE)):
        return None
    distinct = filled.n_unique()
    all_differ = distinct == len(filled) >= _FEWEST_TO_JUDGE
    varied = distinct > MOST_TEXT_LEVELS or distinct > max(20, len(filled) / 2)
    return FREE_TEXT if all_differ or varied or words & _TEXT_WORDS else None


def could_be_a_variable(cells: pl.Series) -> bool:
    """Tell whether a column may seem empty, serial or free text just for want of more rows."""
    if len(cells) > 2 * MOST_TEXT_LEVELS or cells.n_unique() > MOST_TEXT_LEVELS:
        return not cells.count()
    return why_not_a_variable(cells.drop_nulls().sort().head(1)) in (None, _EMPTY)


def words_in(name: str) -> set[str]:
    """Return the words of a column's name in lower case, as in visitDate or VISIT_DATE."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def _why_not_a_measurement(numbers: pl.Series) -> str | None:
    distinct = numbers.unique().sort().to_numpy()
    if len(distinct) == len(numbers) >= _FEWEST_TO_JUDGE and not (distinct % 1).any():
        # Ages can run without a gap too, but neither from 0 nor for as long.
        is_serial = (np.diff(distinct) == 1).all() and (
            distinct[0] in (0, 1) or len(distinct) > 100
        )
        if is_serial or numbers.name in _R_ROW_NAMES:
            return ROW_NUMBERS
    eight_digits = distinct[0] >= 19000101 and distinct[-1] < 21000101
    return DATE if eight_digits and _holds_dates(numbers) else None


def _holds_dates(filled: pl.Series) -> bool:
    day_first, month_first = parse_dates(filled.unique())
    return _is_mostly(day_first.is_not_null() | month_first.is_not_null())


def _has_fractions(cells: pl.Series) -> bool:
    return (cells.cast(pl.Float64, strict=False) % 1 > 0).any()


def _is_mostly(which: pl.Series) -> bool:
    return 2 * which.sum() > len(which)

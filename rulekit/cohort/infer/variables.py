"""Which of a table's columns are variables, and what is known of each."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort.cohort import Landmark
from rulekit.cohort.decoding import Coding, decode, unexplained_skips
from rulekit.cohort.infer.columns import Column, find_column, is_absent, read_column
from rulekit.cohort.infer.identifiers import (
    ADULT_AGES,
    IDENTIFIER,
    RUNNING_NUMBERS,
    could_be_a_variable,
    is_guess,
    is_running,
    why_not_a_variable,
)
from rulekit.cohort.spec import REFUSED, CohortSpec, ColumnMap
from rulekit.cohort.vocabulary import (
    LANDMARKS,
    UNLISTED,
    faq_total,
    set_aside_reason,
    vocabulary,
)
from rulekit.errors import InputError
from rulekit.tables.cells import fold, parse_numbers
from rulekit.tables.labels import recoded
from rulekit.tables.notes import Note

_MAY_BE_VARIABLES = {"time", "site"}
_BESIDE_CODES = {"label", "group", "role", "is_score", "missing"}
_NACC_FORMS = {"cdr", "npiq", "gds", "faq"}
_EVERYDAY_WORDS = {
    *("MEMORY", "SHOPPING", "GAMES", "EVENTS", "TRAVEL"),
    *("EMPTY", "BORED", "SPIRITS", "AFRAID", "HAPPY", "HELPLESS", "ENERGY", "HOPELESS", "BETTER"),
}
_LANDMARK_NAMES: Mapping[str, Landmark] = {
    "age": "age",
    "sex": "sex",
    "gender": "sex",
    "race": "race",
}


def known_columns(
    cells: Mapping[str, pl.Series], spec: CohortSpec, unlabelled: bool
) -> dict[str, ColumnMap]:
    """Return what is known of columns: from the map, or else from a name and codes of NACC's."""
    known = {
        name: ColumnMap(nacc=name, role="predictor") if spec.target else ColumnMap(nacc=name)
        for name in nacc_namesakes(cells)
    }
    stated = dict.fromkeys(spec.landmarks.values()) | spec.columns
    for written, column in stated.items():
        if not (unlabelled and is_absent(written, cells)):
            name = find_column(written, list(cells), "column in the map")
            known[name] = _completed(column or ColumnMap(), known.get(name))
    return known


def nacc_namesakes(cells: Mapping[str, pl.Series]) -> list[str]:
    """Return the columns with the name and codes of a NACC variable, if the table plainly has some.

    Left as plain numbers, their 8 and 9 for "never did" and "unknown" would read as most severe.
    """
    codings = {name: vocabulary()[name.upper()] for name in cells if name.upper() in vocabulary()}
    fitting = []
    for name, coding in codings.items():
        try:
            decode(cells[name], coding, [])
        except InputError:
            continue
        fitting.append(name)
    telling = list(filter(_is_telling, fitting))
    is_plain = any(_is_naccs_own(cells[name], codings[name]) for name in telling)
    return fitting if len(telling) > 1 and is_plain else []


def read_variables(
    cells: Mapping[str, pl.Series],
    used: Mapping[str, str],
    known: Mapping[str, ColumnMap],
    unlabelled: bool,
    notes: list[Note],
) -> tuple[dict[str, Column], dict[str, str]]:
    """Return the variables by their column's name, and why each other column is not one.

    In a table to predict on, a column that its rows are too few to vouch for is kept as optional,
    since saved rules may need it.
    """
    set_aside = {
        name: f"the {purpose} column"
        for purpose, name in used.items()
        if not (purpose in _MAY_BE_VARIABLES and name in known)
    }
    columns, is_nacc = {}, not {"NACCID", "NACCUDSD"}.isdisjoint(map(str.upper, cells))
    person = cells[used["id"]] if "id" in used else None
    for name in sorted(cells.keys() - set_aside.keys()):
        column, stated = cells[name], known.get(name, ColumnMap())
        if stated.role == "refused":
            set_aside[name] = REFUSED
        elif name in known or not (
            reason := _nacc_reason(name.upper(), is_nacc) or _why_not(column, person)
        ):
            # A time column's unreadable cells are already counted.
            columns[name] = read_column(column, stated, [] if name == used.get("time") else notes)
        elif unlabelled and (doubtful := _doubtful(column, reason, notes)):
            columns[name] = doubtful
        else:
            set_aside[name] = reason
            if not unlabelled and is_guess(column, reason):
                text = f"values were set aside as {reason}; a map can keep them"
                notes.append(Note(name, column.count(), text))
    values = {name: column.values for name, column in columns.items()}
    blank_unexplained_skips(cells, values, known, notes)
    return columns, set_aside


def blank_unexplained_skips(
    cells: Mapping[str, pl.Series],
    values: Mapping[str, Floats | pd.Series],
    known: Mapping[str, ColumnMap],
    notes: list[Note],
) -> None:
    """Blank in place the `unexplained_skips` among the columns that are ``known`` as NACC's."""
    shared = {stated.nacc: name for name, stated in known.items() if stated.nacc and name in values}
    written = {
        variable: recoded(cells[name], known[name].recode, known[name].missing)
        for variable, name in shared.items()
    }
    for variable, skipped in unexplained_skips(written, vocabulary(), notes):
        values[shared[variable]][skipped] = np.nan


def by_variable_name(columns: Mapping[str, Column]) -> dict[str, Column]:
    """Return the variables in order of their own names, with FAQTOTAL if its items are there."""
    by_name: dict[str, Column] = {}
    for column in columns.values():
        if by_name.setdefault(name := column.variable.name, column) is not column:
            raise InputError(
                f"Two columns would both be {name!r}. Rename or refuse one in the map."
            )
    items = {name: np.asarray(c.values) for name, c in by_name.items() if c.variable.group == "faq"}
    if "FAQTOTAL" not in by_name and (total := faq_total(items)) is not None:
        by_name["FAQTOTAL"] = Column(vocabulary()["FAQTOTAL"].variable, total)
    return {name: by_name[name] for name in sorted(by_name, key=lambda name: (fold(name), name))}


def find_landmarks(
    columns: Mapping[str, Column], spec: CohortSpec, unlabelled: bool
) -> dict[Landmark, str]:
    """Return the variables for age, sex and so on: the map's, else NACC's, else by name."""
    landmarks = {
        landmark: column.variable.name
        for name, column in columns.items()
        if (landmark := _LANDMARK_NAMES.get(fold(name))) and _can_be(landmark, column)
    }
    renamed = {c.variable.name for c in columns.values() if c.variable.group != "other"}
    landmarks |= {landmark: name for landmark, name in LANDMARKS.items() if name in renamed}
    for landmark, name in spec.landmarks.items():
        if not (unlabelled and is_absent(name, columns)):
            column = columns[find_column(name, list(columns), f"variable for {landmark}")]
            if landmark in ("age", "severity") and isinstance(column.values, pd.Series):
                raise InputError(f"The landmark {landmark} must be a number, but {name!r} is text.")
            landmarks[landmark] = column.variable.name
    return dict(sorted(landmarks.items()))


def _is_telling(name: str) -> bool:
    name = name.upper()
    return vocabulary()[name].variable.group in _NACC_FORMS or name.startswith("NACC")


def _completed(stated: ColumnMap, namesake: ColumnMap | None) -> ColumnMap:
    """A section keeps NACC's codes unless it has its own, or a label such as "Weight (kg)"."""
    if not (namesake and namesake.nacc) or stated.model_fields_set - _BESIDE_CODES:
        return stated
    if stated.label and not _is_telling(namesake.nacc):
        return stated
    return namesake.model_copy(update=stated.model_dump(exclude_unset=True))


def _is_naccs_own(cells: pl.Series, coding: Coding) -> bool:
    """Anyone may call a column Memory or Happy, and mean another scale or the opposite answer."""
    if cells.name.isupper() or cells.name.upper() not in _EVERYDAY_WORDS:
        return True
    return parse_numbers(cells).is_in(coding.missing).any()


def _nacc_reason(name: str, is_nacc: bool) -> str | None:
    """Keep NACC's allow-list for its own files, and its known leaks out of any other."""
    reason = set_aside_reason(name)
    return reason if is_nacc or (name.startswith("NACC") and reason != UNLISTED) else None


def _why_not(cells: pl.Series, person: pl.Series | None) -> str | None:
    """Judge a column, also with each person's number counted once however many visits repeat it."""
    if (reason := why_not_a_variable(cells)) or person is None:
        return reason
    pairs = pl.DataFrame({"person": person, "number": cells.cast(pl.Float64, strict=False)})
    numbers = pairs.filter(pl.col("number").is_finite()).unique()["number"]
    return RUNNING_NUMBERS if is_running(numbers) else None


def _doubtful(cells: pl.Series, reason: str, notes: list[Note]) -> Column | None:
    if reason != IDENTIFIER and reason == why_not_a_variable(cells) and could_be_a_variable(cells):
        with suppress(InputError):  # it really is free text
            return read_column(cells, ColumnMap(), notes).described(role="optional", reason=reason)
    return None


def _can_be(landmark: Landmark, column: Column) -> bool:
    if landmark != "age":
        return column.variable.kind != "continuous"
    values = pd.Series(column.values).dropna()
    return values.dtype == float and bool(values.between(*ADULT_AGES).all())

"""Make a variable of one column, from what a map says of it and what its values show."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import polars as pl

from rulekit.cohort import cells as decoding
from rulekit.cohort.cells import Coding, Floats, fold, parse_numbers, to_labels
from rulekit.cohort.codebook import Kind, Level, Variable
from rulekit.cohort.cohort import KEY_COLUMNS, Note
from rulekit.cohort.nacc_codebook import nacc_codings
from rulekit.cohort.table_map import Cell, ColumnMap
from rulekit.cohort.visits import as_text, count_rows
from rulekit.errors import InputError, unknown_name

DATE = "a date"
IDENTIFIER = "an identifier"
FREE_TEXT = "free text or an identifier"
ROW_NUMBERS = "row numbers, or a column with no name"

_EMPTY = "empty"
_R_ROW_NAMES = ("X", "X.1", "V1")
_MOST_ORDINAL_LEVELS = 10
_MOST_TEXT_LEVELS = 50
_FEWEST_TO_JUDGE = 8
_SENTINELS = (-9999, -999, -99, -9, 99, 999, 9999)
_NEGATIVE_CODES = (-9999, -999, -888, -99, -98, -88, -77, -9, -8, -7, -4, -1)
_PERSON = r"(u?subj(ect)?|participant|pat(ient)?|person|pt|case|record|study|nacc)"
_ID_STEM = r"(proj(ect)?|oasis|adni|adr?c|aibl|sub|part|ind(iv(idual)?)?|client|donor|anon|unique)"
_NUMBER = r"(no|nr|num|number|code)"
# Stems are listed, since lipid, amyloid and Chlorid also end in "id".
_PERSON_ID = re.compile(
    rf"({_PERSON}|{_ID_STEM})?(id{_NUMBER}?|identifier)|({_PERSON}|nhs|chart|medicalrecord){_NUMBER}"
    rf"|id{_PERSON}|[prse]id|mrn"
)
_ROW_NUMBER = re.compile(r"unnamed:\d+(\.\d+)?|\.\.\.\d+|index|level0|row(names?|id|no|number)?")
_NUMBER_LIKE = r"^[(<>≤≥]?=?\s*[-+]?\d*[.,]?\d+([eE][-+]?\d+)?\s*([-+)%]| [a-zµ][a-zA-Z/]*)?$"
_IDENTIFIER_WORDS = {"id", "identifier", "uid", "uuid", "ssn", "surname", "zipcode", "postcode"}
_TEXT_WORDS = {"comment", "comments", "note", "notes", "remarks", "name"}
_UNORDERED_WORDS = {"race", "ethnicity", "marital", "genotype", "site", "centre", "center"}
_SCORE_WORDS = {"mmse", "moca", "cdr", "cdrsb", "gds", "faq", "adas", "npi", "cesd", "score"}


@dataclass(frozen=True, eq=False)
class Column:
    """A variable and its values: float64, or text if its levels are text."""

    variable: Variable
    values: Floats | pd.Series


def find_column(name: str, columns: Sequence[str], what: str) -> str:
    """Return the column called ``name``, ignoring case and spacing if only one then matches."""
    if name in columns:
        return name
    matches = sorted({column for column in columns if fold(column) == fold(name)})
    if len(matches) > 1:
        raise InputError(f"The {what} {name!r} could be any of {matches}. Give its exact name.")
    if not matches:
        raise unknown_name(what, name, columns)
    return matches[0]


def names_people(cells: pl.Series) -> bool:
    """Tell whether a column is named as a person's identifier is, and is as varied as one."""
    name = re.sub(r"\W", "", fold(cells.name))
    is_varied = cells.n_unique() > min(_MOST_ORDINAL_LEVELS, max(2, len(cells) / 4))
    is_named_so = bool(_PERSON_ID.fullmatch(name) or re.fullmatch(f"{_PERSON}|pin", name))
    return is_named_so and is_varied and not _has_fractions(cells)


def why_not_a_variable(cells: pl.Series) -> str | None:
    """Return what a column of text cells is, if it is an identifier, a date or free text."""
    filled, words = cells.drop_nulls(), _words(cells.name)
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
    if not decoding.is_largely(numbers.null_count(), len(filled)):
        return _why_not_a_measurement(numbers.drop_nulls())
    if _is_mostly(filled.str.contains(_NUMBER_LIKE)):
        return None
    distinct = filled.n_unique()
    all_differ = distinct == len(filled) >= _FEWEST_TO_JUDGE
    varied = distinct > _MOST_TEXT_LEVELS or distinct > max(20, len(filled) / 2)
    return FREE_TEXT if all_differ or varied or words & _TEXT_WORDS else None


def could_be_a_variable(cells: pl.Series) -> bool:
    """Tell whether a column may seem empty, serial or free text just for want of more rows."""
    if len(cells) > 2 * _MOST_TEXT_LEVELS or cells.n_unique() > _MOST_TEXT_LEVELS:
        return not cells.count()
    return why_not_a_variable(cells.drop_nulls().sort().head(1)) in (None, _EMPTY)


def read_column(cells: pl.Series, known: ColumnMap, notes: list[Note]) -> Column:
    """Return the variable in a column, named as NACC names it if the map says which it is."""
    cells = recoded(cells, known.recode, known.missing)
    if known.multiply != 1:
        scaled = decoding.to_numbers(cells, notes) * known.multiply
        codes = nacc_codings()[known.nacc].missing if known.nacc else ()
        written = parse_numbers(cells).to_numpy()
        cells = pl.Series(cells.name, np.where(np.isin(written, codes), written, scaled.round(9)))
        cells = cells.fill_nan(None)
    if known.nacc:
        coding = _overridden(nacc_codings()[known.nacc], known)
    else:
        # A variable cannot share a name with the cohort's own columns.
        name = f"{cells.name} (column)" if cells.name in KEY_COLUMNS else cells.name
        is_score = bool(_words(name) & _SCORE_WORDS)
        coding = _overridden(
            Coding(Variable(name, cells.name, "nominal", is_score=is_score)), known
        )
        if not known.levels:
            return _inferred(cells, coding, known, notes)
        if known.kind is None and len(known.levels) == 2:
            coding = replace(coding, variable=replace(coding.variable, kind="binary"))
    return Column(coding.variable, decoding.decode(cells, coding, notes))


def recoded(cells: pl.Series, recode: Mapping[Cell, Cell], missing: Iterable[Cell]) -> pl.Series:
    """Return text with some cells replaced or blanked, whatever their case or number format."""
    exact = {str(old): str(new) for old, new in recode.items()} | dict.fromkeys(map(str, missing))
    if not exact:
        return cells
    loose = {cell_key(old): new for old, new in exact.items()}
    text = cells.cast(pl.String)
    changes = {
        cell: exact.get(cell, loose[key])
        for cell in text.drop_nulls().unique()
        if (key := cell_key(cell)) in loose
    }
    return text.replace(changes) if changes else text


def cell_key(cell: Cell) -> Cell:
    """Return a value under which 1, "1" and "1.0" are equal, and so are "MCI" and " mci"."""
    try:
        return float(cell)
    except ValueError:
        return fold(str(cell))


def unified_labels(cells: pl.Series, notes: list[Note]) -> pl.Series:
    """Return labels, with those that differ only in case or spacing in their commonest spelling."""
    labels = to_labels(cells)
    counts = labels.drop_nulls().alias("label").value_counts()
    spellings: dict[str, str] = {}
    changes, changed = {}, 0
    for label, count in counts.sort(["count", "label"], descending=[True, False]).iter_rows():
        if (usual := spellings.setdefault(fold(label), label)) != label:
            changes[label] = usual
            changed += count
    if not changes:
        return labels
    text = "values differed from a commoner one only in case or spacing, and were merged with it"
    notes.append(Note(cells.name, changed, text))
    return labels.replace(changes)


def truth_as_numbers(cells: pl.Series) -> pl.Series:
    """Return a column of TRUE and FALSE as 1 and 0, and any other as it is."""
    if cells.dtype != pl.String or not cells.str.contains("(?i)^(true|false)$").all():
        return cells
    return cells.str.to_lowercase().replace({"true": "1", "false": "0"})


def _overridden(coding: Coding, known: ColumnMap) -> Coding:
    stated = known.model_dump(include={"label", "kind", "role", "is_score", "levels"})
    stated["group"] = known.group and known.group.lower()
    if known.role:
        stated["reason"] = "" if known.role == "predictor" else f"the map makes it {known.role}"
    if known.kind == "continuous":
        stated["levels"] = {}
    elif known.levels:
        stated["levels"] = dict(sorted(known.levels.items()))
    variable = replace(coding.variable, **{k: v for k, v in stated.items() if v is not None})
    low, high = known.range or (coding.low, coding.high)
    return replace(coding, variable=variable, low=low, high=high)


def _inferred(cells: pl.Series, coding: Coding, known: ColumnMap, notes: list[Note]) -> Column:
    cells = truth_as_numbers(cells)
    levels: dict[Level, str]
    if known.kind in (None, "nominal") and not known.range and _is_text(cells, known):
        labels = unified_labels(cells, notes)
        levels = {label: label for label in labels.drop_nulls().unique().sort()}
        return Column(replace(coding.variable, levels=levels), as_text(labels))
    if known.range:
        values = decoding.decode(cells, coding, notes)
    else:
        values = decoding.to_numbers(cells, notes)
    distinct = np.unique(values[~np.isnan(values)])
    kind = known.kind or _kind(cells.name, distinct)
    if kind == "binary" and len(distinct) > 2:
        raise InputError(
            f"The map calls {cells.name!r} binary, but it has {len(distinct)} different values. "
            "List its missing codes, or give another kind."
        )
    if not known.range:
        _note_sentinels(cells.name, values, distinct, notes)
    levels = {} if kind == "continuous" else {code: f"{code:.15g}" for code in distinct.tolist()}
    return Column(replace(coding.variable, kind=kind, levels=levels), values)


def _is_text(cells: pl.Series, known: ColumnMap) -> bool:
    unreadable = cells.count() - parse_numbers(cells).count()
    if known.kind == "nominal" or not unreadable:
        return unreadable > 0
    # Levels may be "1", "2" and "3+". Many such cells are a measurement, and are refused.
    number_like = cells.filter(cells.str.contains(_NUMBER_LIKE))
    few_numbers = number_like.n_unique() <= _MOST_ORDINAL_LEVELS
    return few_numbers and decoding.is_largely(unreadable, cells.count())


def _kind(name: str, distinct: Floats) -> Kind:
    if not len(distinct) or (distinct * 2 % 1).any():
        return "continuous"
    if len(distinct) <= 2:
        return "binary"
    is_genotype = fold(name) == "apoe" and distinct[-1] > 2  # 0, 1 and 2 count alleles
    if len(distinct) <= _MOST_TEXT_LEVELS and (_words(name) & _UNORDERED_WORDS or is_genotype):
        return "nominal"
    return "ordinal" if len(distinct) <= _MOST_ORDINAL_LEVELS else "continuous"


def _note_sentinels(name: str, values: Floats, distinct: Floats, notes: list[Note]) -> None:
    """Point out a 999 or the like that lies further from the rest than they span.

    So too a -1 or the like, where nothing else is negative.
    """
    is_sentinel = np.isin(distinct, _SENTINELS + _NEGATIVE_CODES)
    rest = distinct[~is_sentinel]
    for code in distinct[is_sentinel] if len(rest) > 1 else ():
        is_far = code in _SENTINELS and max(rest[0] - code, code - rest[-1]) > rest[-1] - rest[0]
        if is_far or code < 0 <= rest[0]:
            text = f"values of {code:g} were kept; if that means unknown, list it in a map"
            count_rows(notes, name, values == code, text)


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
    day_first, month_first = decoding.parse_dates(filled.unique())
    return _is_mostly(day_first.is_not_null() | month_first.is_not_null())


def _has_fractions(cells: pl.Series) -> bool:
    return (cells.cast(pl.Float64, strict=False) % 1 > 0).any()


def _is_mostly(which: pl.Series) -> bool:
    return 2 * which.sum() > len(which)


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}

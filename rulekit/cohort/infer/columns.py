"""Make a variable of one column, from what a map says of it and what its values show."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort.codebook import Kind, Level, Variable
from rulekit.cohort.cohort import KEY_COLUMNS
from rulekit.cohort.decoding import Coding, decode
from rulekit.cohort.infer.identifiers import (
    ADULT_AGES,
    MOST_ORDINAL_LEVELS,
    MOST_TEXT_LEVELS,
    NUMBER_LIKE,
    words_in,
)
from rulekit.cohort.spec import ColumnMap
from rulekit.cohort.visits import as_text, count_rows
from rulekit.cohort.vocabulary import vocabulary
from rulekit.errors import InputError, unknown_name
from rulekit.tables.cells import at_limits, fold, is_largely, parse_numbers, to_numbers
from rulekit.tables.labels import recoded, truth_as_numbers, unified_labels
from rulekit.tables.notes import Note

_CODES = (
    *(-9999, -999, -888, -99, -98, -88, -77, -9, -8, -7, -4, -1),
    *(88, 95, 96, 97, 98, 99, 777, 888, 888.8, 995, 996, 997, 998, 999, 999.9, 8888, 9999, 99999),
)
_PLAINLY_A_CODE = -10
_FEWEST_TO_SHOW_A_RANGE = 20
_UNORDERED_WORDS = {"race", "ethnicity", "marital", "genotype", "site", "centre", "center"}
_SCORE_WORDS = {"mmse", "moca", "cdr", "cdrsb", "gds", "faq", "adas", "npi", "cesd", "score"}


@dataclass(frozen=True, eq=False)
class Column:
    """A variable and its values: float64, or text if its levels are text."""

    variable: Variable
    values: Floats | pd.Series

    def described(self, **changes: Any) -> "Column":
        """Return the column with these fields of its variable changed."""
        return Column(replace(self.variable, **changes), self.values)


def find_column(name: str, columns: Sequence[str], what: str) -> str:
    """Return the column called ``name``, ignoring case and spacing if only one then matches."""
    if name in columns:
        return name
    matches = sorted({column for column in columns if fold(column) == fold(name)}) or sorted(
        {column for column in columns if name_key(column) == name_key(name)}
    )
    if len(matches) > 1:
        raise InputError(f"The {what} {name!r} could be any of {matches}. Give its exact name.")
    if not matches:
        raise unknown_name(what, name, columns)
    return matches[0]


def is_absent(name: str, columns: Iterable[str]) -> bool:
    """Tell whether no column is called ``name``, whatever the case and spacing."""
    return name_key(name) not in map(name_key, columns)


def name_key(name: str) -> str:
    """Return the spelling by which a map's names are matched. R writes "TMT-A" as "TMT.A".

    A mark after a digit or at the end may carry meaning, and stays.
    """
    return fold(re.sub(r"(?<!\d)[-.](?=\w)", "", name))


def read_column(cells: pl.Series, known: ColumnMap, notes: list[Note]) -> Column:
    """Return the variable in a column, under the map's name for it, or NACC's, or its own."""
    if known.variable in KEY_COLUMNS:
        raise InputError(
            f"A variable cannot be called {known.variable!r}. Choose another in the map."
        )
    column = _decoded(cells, known, notes)
    return column.described(name=known.variable) if known.variable else column


def _decoded(cells: pl.Series, known: ColumnMap, notes: list[Note]) -> Column:
    cells = recoded(cells, known.recode, known.missing)
    if _is_measurement(cells, known):
        cells = at_limits(cells, notes)
    if known.multiply != 1:
        cells = _multiplied(cells, known, notes)
    if known.nacc:
        coding = _overridden(vocabulary()[known.nacc], known)
    else:
        # A variable cannot share a name with the cohort's own columns.
        name = f"{cells.name} (column)" if cells.name in KEY_COLUMNS else cells.name
        is_score = bool(words_in(name) & _SCORE_WORDS)
        coding = _overridden(
            Coding(Variable(name, cells.name, "nominal", is_score=is_score)), known
        )
        if not known.levels:
            return _inferred(cells, coding, known, notes)
        if known.kind is None and len(known.levels) == 2:
            coding = replace(coding, variable=replace(coding.variable, kind="binary"))
    return Column(coding.variable, decode(cells, coding, notes))


def _is_measurement(cells: pl.Series, known: ColumnMap) -> bool:
    """Tell whether a cell such as ">2" would be a number beyond a limit, and not a level's name."""
    if known.levels or known.kind == "nominal":
        return False
    if known.nacc:
        return not vocabulary()[known.nacc].variable.levels
    if known.range or known.kind or known.multiply != 1 or not _is_text(cells, known):
        return True
    numbers = parse_numbers(cells)  # a few rows are too few to show a measurement by its variety
    is_count = (numbers.abs() <= MOST_ORDINAL_LEVELS) & (numbers % 1 == 0)
    return not is_count.all() and parse_numbers(at_limits(cells, [])).count() == cells.count()


def _multiplied(cells: pl.Series, known: ColumnMap, notes: list[Note]) -> pl.Series:
    """Change the unit of all but missing codes, and round off the float's own error."""
    written = to_numbers(cells, notes)
    if not (known.nacc or known.range or known.levels or known.kind == "nominal"):
        written = _without_missing_codes(cells.name, written, notes)
    scaled = written * known.multiply
    largest = np.nanmax(np.abs(scaled), initial=0) or 1
    decimals = max(9, 6 - int(np.log10(largest)))
    codes = vocabulary()[known.nacc].missing if known.nacc else ()
    values = np.where(np.isin(written, codes), written, scaled.round(decimals))
    return pl.Series(cells.name, values, nan_to_null=True)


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
        values = decode(cells, coding, notes)
    elif known.kind == "nominal" or known.multiply != 1:
        values = to_numbers(cells, notes)
    else:
        values = _without_missing_codes(cells.name, to_numbers(cells, notes), notes)
    distinct = np.unique(values[~np.isnan(values)])
    kind = known.kind or _kind(cells.name, distinct)
    if kind == "binary" and len(distinct) > 2:
        raise InputError(
            f"The map calls {cells.name!r} binary, but it has {len(distinct)} different values. "
            "List its missing codes, or give another kind."
        )
    levels = {} if kind == "continuous" else {code: f"{code:.15g}" for code in distinct.tolist()}
    return Column(replace(coding.variable, kind=kind, levels=levels), values)


def _is_text(cells: pl.Series, known: ColumnMap) -> bool:
    unreadable = cells.count() - parse_numbers(cells).count()
    if known.kind == "nominal" or not unreadable:
        return unreadable > 0
    # Levels may be "1", "2" and "3+". Many such cells are a measurement, and are refused.
    number_like = cells.filter(cells.str.contains(NUMBER_LIKE))
    few_numbers = number_like.n_unique() <= MOST_ORDINAL_LEVELS
    return few_numbers and is_largely(unreadable, cells.count())


def _kind(name: str, distinct: Floats) -> Kind:
    if not len(distinct) or (distinct * 2 % 1).any():
        return "continuous"
    if len(distinct) <= 2:
        return "binary"
    is_genotype = fold(name) == "apoe" and distinct[-1] > 2  # 0, 1 and 2 count alleles
    if len(distinct) <= MOST_TEXT_LEVELS and (words_in(name) & _UNORDERED_WORDS or is_genotype):
        return "nominal"
    return "ordinal" if len(distinct) <= MOST_ORDINAL_LEVELS else "continuous"


def _without_missing_codes(name: str, values: Floats, notes: list[Note]) -> Floats:
    """Blank a 999 or the like that lies further from the rest than they span.

    So too a -4 or the like, where nothing else is negative. A -1 beside 0 or 1 may be a level.
    """
    is_code = np.isin(values, _CODES)
    rest = values[~is_code & ~np.isnan(values)]
    if not is_code.any() or not len(rest):
        return values
    low, high = rest.min(), rest.max()
    is_sure = len(rest) >= _FEWEST_TO_SHOW_A_RANGE
    for code in np.unique(values[is_code]):
        is_far = max(low - code, code - high) > high - low
        is_doubtful = is_sure and is_far and _ends_a_tail(code, values, rest)
        if code > 0:
            is_age = code <= ADULT_AGES[1] and high > code / 2
            is_missing = is_sure and is_far and not is_age and not is_doubtful
        elif code < _PLAINLY_A_CODE:
            is_missing = low >= 0 or (is_sure and is_far)
        else:
            is_missing = is_sure and (low > 1 if code == -1 else low >= 0)
        if is_missing:
            text = f"values of {code:g} were made missing; to keep them, give a range in a map"
            count_rows(notes, name, values == code, text)
            values = np.where(values == code, np.nan, values)
        elif is_doubtful or code < 0 <= low:
            text = f"values of {code:g} were kept; if that means unknown, list it in a map"
            count_rows(notes, name, values == code, text)
    return values


def _ends_a_tail(code: float, values: Floats, rest: Floats) -> bool:
    """Tell whether a lone 97 or the like suits a skewed measurement, such as CRP, by its ratios."""
    if not (0 < code < 100 and (values == code).sum() == 1 and rest.min() > 0):
        return False
    is_skewed = (rest * 2 % 1).any() and rest.max() > 3 * np.median(rest)
    return bool(is_skewed and code / rest.max() < rest.max() / rest.min())

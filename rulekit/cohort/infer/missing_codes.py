"""Blank the codes for "not known" that a plain table's own origin vouches for."""

import re
from collections.abc import Collection, Mapping

import polars as pl

from rulekit.cohort.crosswalk import bare_key, column_key, crosswalk
from rulekit.cohort.visits import count_rows
from rulekit.tables.cells import parse_numbers
from rulekit.tables.notes import Note
from rulekit.tables.source import ValueLabels

_ADNI_KEYS = {"rid", "ptid", "viscode", "viscode2"}
_FEWEST_ADNI_COLUMNS = 3
_UNKNOWN = re.compile(
    r"(?i)\W*\d*\W*(unknown|refus(ed|al)|declined|missing|dk|n/?a|no (answer|response|data)"
    r"|(do ?n.?t|does ?n.?t|do not|does not) know|prefers? not to \w+"
    r"|not (known|applicable|available|assessed|asked|answered|done|recorded))"
    r"( to \w+| data| value)?\s*([/,(].*| or .*)?\W*"
)


def without_unknowns(
    cells: Mapping[str, pl.Series],
    value_labels: ValueLabels,
    spared: Collection[str],
    outcome: str | None,
    notes: list[Note],
) -> dict[str, pl.Series]:
    """Return the columns without ADNI's -1 and -4, or codes that SPSS or Stata calls unknown."""
    cleaned = dict(cells)

    def blank(name: str, which: pl.Series, text: str) -> None:
        which = which.fill_null(False)
        count_rows(notes, name, which, text)
        cleaned[name] = cleaned[name].set(which, None)

    for name in _adni_columns(cells, outcome).difference(spared):
        numbers = parse_numbers(cells[name])
        is_code = numbers.is_in(crosswalk("adni").missing)
        if not (numbers.filter(~is_code) < 0).any():  # else it was rescaled, or is a change
            blank(name, is_code, "values of -1 or -4, ADNI's codes for unknown, were made missing")
    for name in (cells.keys() & value_labels.keys()).difference(spared):
        labels = {c: w for c, w in value_labels[name].items() if not isinstance(c, str)}
        unknown = [float(code) for code, words in labels.items() if _UNKNOWN.fullmatch(words)]
        numbers = cleaned[name].cast(pl.Float64, strict=False)
        if len(unknown) == len(labels) or not numbers.is_in(list(map(float, labels))).all():
            text = "values that the file labels as unknown, refused or the like were made missing"
            blank(name, numbers.is_in(unknown), text)
    return cleaned


def _adni_columns(names: Collection[str], outcome: str | None) -> set[str]:
    """Return the columns of ADNI's that are never negative, if the table seems to be ADNI's."""
    unsigned = {
        name
        for name in names
        if bare_key(column_key(name).removesuffix("_BL")) in crosswalk("adni").never_negative
    }
    if _ADNI_KEYS.isdisjoint(map(bare_key, names)):
        if len(unsigned) < _FEWEST_ADNI_COLUMNS:
            return set()
        unsigned -= {outcome}  # anyone's table may have Age, MMSE and a Diagnosis of -1 or 1
    appended = crosswalk("adni").appended(map(column_key, names))
    return unsigned | {name for name in names if column_key(name) in appended}

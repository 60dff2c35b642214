"""Turn a column of cells into a variable's values, by the codes that its source uses."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.cohort.codebook import Variable
from rulekit.tables.cells import fold, parse_numbers, report_failures
from rulekit.tables.labels import label_key
from rulekit.tables.notes import Note

OUTSIDE_CODEBOOK = "values outside the codebook were made missing"
_BLANK_OR_KEEP = np.array([np.nan, 0.0])  # adding these takes a third of the time of np.where


class Label(NamedTuple):
    """The words that an R export writes for a code: of these variables, or if none of any."""

    variables: frozenset[str]
    code: float
    patterns: str


@dataclass(frozen=True)
class Coding:
    """How a variable is written in a file."""

    variable: Variable
    low: float = -np.inf  # the closed range of a variable without levels
    high: float = np.inf
    missing: tuple[float, ...] = ()
    recodes: Mapping[float, float] = field(default_factory=dict)  # before the check of validity
    parent: str = ""  # the question whose "no" skips this one, by the code in ``recodes``
    labels: Sequence[Label] = field(default=(), repr=False)  # besides those of the levels

    def __post_init__(self) -> None:
        low, high = (float(end) if np.isfinite(end) else None for end in (self.low, self.high))
        object.__setattr__(self, "variable", replace(self.variable, low=low, high=high))


def decode(cells: pl.Series, coding: Coding, notes: list[Note]) -> Floats:
    """Return the variable's values, with NaN for missing codes and for anything invalid.

    A cell may hold a level's words, such as "Female", in place of its code.
    """
    levels = coding.variable.levels
    written = _codes(cells, coding)
    values = written.copy() if coding.recodes else written
    for code, meaning in coding.recodes.items():
        values[written == code] = meaning
    missing = _is_among(written, coding.missing)
    if levels:
        valid = _is_among(values, map(float, levels))
        expected = "among " + ", ".join(f"{code:g}" for code in levels)
    else:
        valid = np.isfinite(values) & (values >= coding.low) & (values <= coding.high)
        expected = f"numbers from {coding.low:g} to {coding.high:g}"
    if np.count_nonzero(failed := ~(valid | missing)) > cells.null_count():
        report_failures(cells, pl.Series(failed), expected, OUTSIDE_CODEBOOK, notes)
    return values + _BLANK_OR_KEEP.take((valid & ~missing).view(np.uint8))


def unexplained_skips(
    cells: Mapping[str, pl.Series], codings: Mapping[str, Coding], notes: list[Note]
) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Yield each variable in ``cells`` with the rows that skip it though its parent is not "no".

    NACC also writes the skip code where the parent is unknown, and there it cannot mean "none".
    """
    for name, column in cells.items():
        coding = codings[name]
        if coding.parent not in cells:
            continue
        skipped = _is_among(_codes(column, coding), coding.recodes)
        skipped &= _codes(cells[coding.parent], codings[coding.parent]) != 0
        if skipped.any():
            text = 'details were skipped without a "no" to their question, and were made missing'
            notes.append(Note("skip codes", int(skipped.sum()), text))
            yield name, skipped


def matches_label(cell: str, patterns: str) -> bool:
    """Tell whether a cell has one of the labels in ``a|b*``. A bracketed ending is ignored."""
    words = fold(cell.partition("(")[0])
    return any(fnmatchcase(words, pattern) for pattern in fold(patterns).split("|") if pattern)


def _codes(cells: pl.Series, coding: Coding) -> Floats:
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64).to_numpy()
    numbers = parse_numbers(cells)
    if numbers.null_count() > cells.null_count():
        texts = cells.filter(numbers.is_null()).drop_nulls().unique()
        codes = {text: _code_of(text, coding) for text in texts}
        numbers = numbers.fill_null(
            cells.replace_strict(codes, default=None, return_dtype=pl.Float64)
        )
    return numbers.to_numpy()


def _code_of(text: str, coding: Coding) -> float | None:
    variable = coding.variable
    by_words = {label_key(words): float(code) for code, words in variable.levels.items()}
    if not coding.labels:
        return by_words.get(label_key(text))
    if (words := label_key(text.partition("(")[0])) in by_words:
        return by_words[words]
    usual = {*variable.levels, *coding.missing, *coding.recodes}
    for label in coding.labels:
        applies = variable.name in label.variables if label.variables else label.code in usual
        if applies and matches_label(text, label.patterns):
            return label.code
    return None


def _is_among(values: Floats, codes: Iterable[float]) -> NDArray[np.bool_]:
    among = np.zeros(len(values), dtype=bool)
    for code in codes:
        among |= values == code
    return among

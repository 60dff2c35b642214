"""Turn a column of cells into a variable's values, by the codes that its source uses."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.cohort.codebook import Variable
from rulekit.tables.cells import fold, parse_numbers, report_failures
from rulekit.tables.notes import Note

OUTSIDE_CODEBOOK = "values outside the codebook were made missing"


@dataclass(frozen=True)
class Coding:
    """How a variable is written in a file.

    Attributes:
        low, high: The closed range of a variable without levels.
        missing: Codes that mean "not known".
        recodes: Codes that stand for another value, applied before the check of validity.
    """

    variable: Variable
    low: float = -np.inf
    high: float = np.inf
    missing: tuple[float, ...] = ()
    recodes: Mapping[float, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        low, high = (float(end) if np.isfinite(end) else None for end in (self.low, self.high))
        object.__setattr__(self, "variable", replace(self.variable, low=low, high=high))


def decode(cells: pl.Series, coding: Coding, notes: list[Note]) -> Floats:
    """Return the variable's values, with NaN for missing codes and for anything invalid.

    A cell may hold a level's words, such as "Female", in place of its code.
    """
    levels = coding.variable.levels
    is_text = cells.dtype == pl.String
    written = (_codes(cells, coding.variable) if is_text else cells.cast(pl.Float64)).to_numpy()
    values = written.copy() if coding.recodes else written
    for code, meaning in coding.recodes.items():
        values[written == code] = meaning
    missing = _is_among(written, coding.missing)
    if levels:
        valid = _is_among(values, tuple(map(float, levels)))
        expected = "among " + ", ".join(f"{code:g}" for code in levels)
    else:
        valid = np.isfinite(values) & (values >= coding.low) & (values <= coding.high)
        expected = f"numbers from {coding.low:g} to {coding.high:g}"
    report_failures(cells, pl.Series(~(valid | missing)), expected, OUTSIDE_CODEBOOK, notes)
    return np.where(valid & ~missing, values, np.nan)


def _codes(cells: pl.Series, variable: Variable) -> pl.Series:
    numbers = parse_numbers(cells)
    if numbers.null_count() == cells.null_count():
        return numbers
    by_words = {fold(words): code for code, words in variable.levels.items()}
    codes = {text: by_words.get(fold(text)) for text in cells.drop_nulls().unique()}
    return numbers.fill_null(cells.replace_strict(codes, return_dtype=pl.Float64))


def _is_among(values: Floats, codes: tuple[float, ...]) -> NDArray[np.bool_]:
    found = np.zeros(len(values), dtype=bool)
    for code in codes:
        found |= values == code
    return found

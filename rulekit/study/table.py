"""A table of numbers, which the terminal, the page, the manuscript and CSV files all can write."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from rulekit._text import UNDEFINED, percent
from rulekit.evaluate.estimate import Estimate
from rulekit.study.fields import OMITTED

Prominence = Literal["brief", "main", "detail"]
"""Brief is shown everywhere. Main is open on the page, and detail folded; both need ``full``."""


@dataclass(frozen=True)
class Tally:
    """So many people out of so many, written "63 of 107"."""

    count: int
    of: int


Cell = str | int | float | Estimate | Tally | None
Row = dict[str, Cell]


@dataclass(frozen=True)
class Table:
    """Rows that all have the same keys, which are their column headings.

    None is an undefined figure, and "" an empty cell. Rounding is left to the writer.

    Attributes:
        name: Names its CSV file.
        title: Says whom it describes, and which model.
        shares: The columns that are shown as percentages, to one decimal.
        private: It holds participants' own values, so it is only ever written under ``private/``.
        formats: For a column, how to write its floats and estimates in place of three decimals:
            a format such as ``".2f"``, ``"+.3f"``, ``",.0f"`` or ``".0%"``, or ``"p"``.
        ranked: The first rows matter most, so the terminal may show only those.
    """

    name: str
    title: str
    rows: Sequence[Mapping[str, Cell]]
    shares: Sequence[str] = ()
    notes: Sequence[str] = ()
    private: bool = False
    formats: Mapping[str, str] = field(default_factory=dict, metadata=OMITTED)
    level: Prominence = field(default="main", metadata=OMITTED)
    ranked: bool = field(default=False, metadata=OMITTED)

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []

    def is_words(self, column: str) -> bool:
        """Whether a column holds prose only, and so is set flush left."""
        return all(isinstance(row[column], str) for row in self.rows)

    def texts(self) -> list[list[str]]:
        """Return each row's cells as they are printed."""
        specs = dict.fromkeys(self.shares, ".1%") | dict(self.formats)
        return [
            [written(cell, specs.get(column, ".3f")) for column, cell in row.items()]
            for row in self.rows
        ]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([flattened(row) for row in self.rows])


def flattened(row: Mapping[str, Cell]) -> Row:
    """Give an estimate the further columns ``_low`` and ``_high``, and a tally ``_of``."""
    flat: Row = {}
    for name, cell in row.items():
        if isinstance(cell, Estimate):
            flat |= {name: cell.value, f"{name}_low": cell.low, f"{name}_high": cell.high}
        elif isinstance(cell, Tally):
            flat |= {name: cell.count, f"{name}_of": cell.of}
        else:
            flat[name] = cell
    return flat


def written(cell: Cell, spec: str = ".2f") -> str:
    """Return a cell as text, such as "0.81 (0.78 to 0.84)". ``spec`` is as in ``Table.formats``."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Tally):
        return f"{cell.count:,} of {cell.of:,}"
    if isinstance(cell, Estimate):
        return _with_interval(cell, spec)
    return f"{cell:,}" if isinstance(cell, int) else _number(cell, spec)


def _number(value: float | None, spec: str) -> str:
    if value is None or not math.isfinite(value):
        return UNDEFINED
    if spec == "p":
        return "<0.001" if value < 0.001 else f"{value:.3f}"
    # A difference keeps its sign when it rounds to zero, which shows that an interval crosses it.
    sign, digits = "+" if spec.startswith("+") else "z", int(spec[-2])
    if spec.endswith("%"):
        return f"{value:+.{digits}%}" if sign == "+" else percent(value, digits)
    return f"{value:{sign},.{0 if abs(value) >= 100 else digits}f}"


def _with_interval(estimate: Estimate, spec: str) -> str:
    value = _number(estimate.value, spec)
    if estimate.value is None or estimate.interval is None:
        return value
    low, high = (_number(limit, spec).removesuffix("%") for limit in estimate.interval)
    is_plain = low[0].isdigit() and high[0].isdigit()
    return f"{value} ({low}\N{EN DASH}{high})" if is_plain else f"{value} ({low} to {high})"

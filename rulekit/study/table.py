"""A table of numbers, which the terminal, the page, the manuscript and CSV files all can write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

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
    """

    name: str
    title: str
    rows: Sequence[Mapping[str, Cell]]
    shares: Sequence[str] = ()
    notes: Sequence[str] = ()
    private: bool = False
    formats: Mapping[str, str] = field(default_factory=dict, metadata=OMITTED)
    level: Prominence = field(default="main", metadata=OMITTED)

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([flattened(row) for row in self.rows])


Exhibit = Table


def flattened(row: Mapping[str, Cell]) -> dict[str, Cell]:
    """Give an estimate the further columns ``_low`` and ``_high``, and a tally ``_of``."""
    flat: dict[str, Cell] = {}
    for name, cell in row.items():
        if isinstance(cell, Estimate):
            flat |= {name: cell.value, f"{name}_low": cell.low, f"{name}_high": cell.high}
        elif isinstance(cell, Tally):
            flat |= {name: cell.count, f"{name}_of": cell.of}
        else:
            flat[name] = cell
    return flat

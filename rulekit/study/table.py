"""A table of figures from an optional part of a study. Every output format can show it."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from rulekit.evaluate.estimate import Estimate

Cell = str | int | float | Estimate | None


@dataclass(frozen=True)
class Exhibit:
    """Rows that all have the same keys, which are their column headings. None is undefined.

    Attributes:
        name: Names its CSV file.
        shares: The columns that are shown as percentages.
        private: It holds participants' own values, so it is only ever written under ``private/``.
    """

    name: str
    title: str
    rows: tuple[Mapping[str, Cell], ...]
    shares: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    private: bool = False

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([flattened(row) for row in self.rows])


def flattened(row: Mapping[str, Cell]) -> dict[str, Cell]:
    """Give each estimate three columns: its value, and ``_low`` and ``_high`` for its interval."""
    flat: dict[str, Cell] = {}
    for name, cell in row.items():
        if isinstance(cell, Estimate):
            flat |= {name: cell.value, f"{name}_low": cell.low, f"{name}_high": cell.high}
        else:
            flat[name] = cell
    return flat

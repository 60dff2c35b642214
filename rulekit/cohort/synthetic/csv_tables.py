"""CSV files: the parameters that the generators read, and the marked tables that they write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from rulekit.cohort.visits import SYNTHETIC
from rulekit.cohort.vocabulary import map_rows


@dataclass(frozen=True)
class CsvFile:
    """One CSV file. ``quoted`` puts every field in quotes, as ADNI's downloads do."""

    rows: pl.LazyFrame
    quoted: bool = False
    missing: str = ""

    def write(self, path: Path) -> None:
        """Stream the rows to ``path``, with a last column that marks each as synthetic."""
        marked = self.rows.with_columns(pl.lit(1, pl.Int8).alias(SYNTHETIC))
        marked.sink_csv(
            path, null_value=self.missing, quote_style="always" if self.quoted else "necessary"
        )


def as_series(name: str, values: np.ndarray) -> pl.Series:
    """Return a column in which NaN is blank and whole numbers print without a decimal point."""
    if values.dtype.kind not in "biuf":
        return pl.Series(name, values)
    series = pl.Series(name, values, nan_to_null=True)
    if values.dtype.kind == "f" and (values > np.floor(values)).any():
        return series
    return series.cast(pl.Int32)


def as_frame(columns: Mapping[str, np.ndarray]) -> pl.DataFrame:
    return pl.DataFrame([as_series(name, values) for name, values in columns.items()])


def under_header(rows: pl.DataFrame | pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    """Return exactly these columns, blank where ``rows`` does not have them."""
    present = set(rows.collect_schema())
    return rows.lazy().select(
        name if name in present else pl.lit(None, pl.Int8).alias(name) for name in names
    )


def parameter_rows(table: str) -> tuple[dict[str, str], ...]:
    """Return the rows of ``synthetic/<table>.csv``."""
    return map_rows(f"synthetic/{table}")


def numbers(cell: str) -> np.ndarray:
    """Return the numbers in a cell that lists them with spaces."""
    return np.array(cell.split(), dtype=float)


def header(table: str) -> list[str]:
    """Return the column names of a real file, in order."""
    return next(
        row["columns"].split() for row in parameter_rows("headers") if row["table"] == table
    )

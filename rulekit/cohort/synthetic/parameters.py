"""The generators' parameter tables and header rows, from ``data_maps/synthetic``."""

import numpy as np

from rulekit.cohort.vocabulary import map_rows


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

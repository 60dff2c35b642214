"""The generators' parameter tables and header rows, from ``data_maps/synthetic_*``."""

import numpy as np

from rulekit.cohort.map_files import map_rows


def parameter_rows(table: str) -> tuple[dict[str, str], ...]:
    """Return the rows of ``synthetic_<table>.csv``."""
    return map_rows(f"synthetic_{table}")


def numbers(cell: str) -> np.ndarray:
    """Return the numbers in a cell that lists them with spaces."""
    return np.array(cell.split(), dtype=float)


def header(table: str) -> list[str]:
    """Return the column names of a real file, in order."""
    return next(
        row["columns"].split() for row in parameter_rows("headers") if row["table"] == table
    )

"""The generators' parameter tables and header rows, from ``data_maps/synthetic_*``."""

import csv
from functools import cache
from importlib.resources import files

import numpy as np


@cache
def parameter_rows(table: str) -> tuple[dict[str, str], ...]:
    """Return the rows of ``synthetic_<table>.csv``."""
    text = (files("rulekit.data_maps") / f"synthetic_{table}.csv").read_text(encoding="utf-8")
    return tuple(csv.DictReader(text.splitlines()))


def numbers(cell: str) -> np.ndarray:
    """Return the numbers in a cell that lists them with spaces."""
    return np.array(cell.split(), dtype=float)


def header(table: str) -> list[str]:
    """Return the column names of a real file, in order."""
    return next(
        row["columns"].split() for row in parameter_rows("headers") if row["table"] == table
    )

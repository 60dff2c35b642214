"""The plain CSV files in data_maps that say what comes from where."""

import csv
from functools import cache
from importlib.resources import files


@cache
def map_rows(name: str) -> tuple[dict[str, str], ...]:
    """Return the rows of a map, in its order."""
    text = files("rulekit.data_maps").joinpath(f"{name}.csv").read_text(encoding="utf-8")
    return tuple(csv.DictReader(text.splitlines()))

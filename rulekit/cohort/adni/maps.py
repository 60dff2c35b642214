"""The plain files in data_maps that say what comes from where."""

import csv
from functools import cache
from importlib.resources import files

from rulekit.cohort.cells import fold


@cache
def map_rows(name: str) -> tuple[dict[str, str], ...]:
    """Return the rows of a map, in its order."""
    text = files("rulekit.data_maps").joinpath(f"{name}.csv").read_text(encoding="utf-8")
    return tuple(csv.DictReader(text.splitlines()))


def column_key(name: str) -> str:
    """Return a column's name in upper case with underscores. R writes DX_bl as DX.bl."""
    return "_".join(name.upper().replace(".", " ").split())


def bare_key(name: str) -> str:
    """Return the spelling by which columns are matched, whatever their case and word breaks."""
    return fold(name.replace(".", " "))

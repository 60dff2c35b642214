"""Match, replace and merge cells by what they say, however they are spelled."""

import re
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress

import polars as pl

from rulekit.errors import InputError
from rulekit.tables.cells import fold, parse_numbers, to_labels
from rulekit.tables.notes import Note

Cell = float | str
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")
_GAP_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_]+(?=\d)")


def recoded(cells: pl.Series, recode: Mapping[Cell, Cell], missing: Iterable[Cell]) -> pl.Series:
    """Return text with some cells replaced or blanked, whatever their case or number format."""
    exact = {str(old): str(new) for old, new in recode.items()} | dict.fromkeys(map(str, missing))
    if not exact:
        return cells
    as_numbers = _keys(pl.Series(list(exact), dtype=pl.String), ())
    loose = {key: exact[old] for old, key in as_numbers.items()}
    loose |= {cell_key(old): new for old, new in exact.items()}
    text = cells.cast(pl.String)
    changes = {
        cell: exact.get(cell, loose[key])
        for cell, key in _keys(text.drop_nulls().unique(), loose).items()
        if key in loose
    }
    return text.replace(changes) if changes else text


def label_key(label: str) -> str:
    """Return a label without its case and spacing. A gap between digits stays: 1_11 is not 11_1."""
    return "|".join(map(fold, _GAP_BETWEEN_DIGITS.split(_FULL_STOP.sub("", label))))


def cell_key(cell: Cell) -> Cell:
    """Return a value under which 1, "1" and "1.0" are equal, and so are "MCI" and " mci"."""
    key = label_key(str(cell))
    try:
        return float(key)
    except ValueError:
        return key


def unified_labels(cells: pl.Series, notes: list[Note]) -> pl.Series:
    """Return labels, with those that differ only in case or spacing in their commonest spelling."""
    labels = to_labels(cells)
    counts = labels.drop_nulls().alias("label").value_counts()
    spellings: dict[str, str] = {}
    changes, changed = {}, 0
    for label, count in counts.sort(["count", "label"], descending=[True, False]).iter_rows():
        if (usual := spellings.setdefault(label_key(label), label)) != label:
            changes[label] = usual
            changed += count
    if not changes:
        return labels
    text = "values differed from a commoner one only in case or spacing, and were merged with it"
    notes.append(Note(cells.name, changed, text))
    return labels.replace(changes)


def truth_as_numbers(cells: pl.Series) -> pl.Series:
    """Return a column of TRUE and FALSE as 1 and 0, and any other as it is."""
    if cells.dtype != pl.String or not cells.str.contains("(?i)^(true|false)$").all():
        return cells
    return cells.str.to_lowercase().replace({"true": "1", "false": "0"})


def _keys(distinct: pl.Series, listed: Container[Cell]) -> dict[str, Cell]:
    """Return each cell's key. One that is not listed as written may be so as a number: -99,0."""
    keys = {cell: cell_key(cell) for cell in distinct}
    others = pl.Series([cell for cell in keys if keys[cell] not in listed], dtype=pl.String)
    with suppress(InputError):  # an ambiguous comma is refused where the column is read as numbers
        numbers = zip(others, parse_numbers(others), strict=True)
        keys |= {cell: number for cell, number in numbers if number is not None}
    return keys

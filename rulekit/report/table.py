"""A table of finished text, which the terminal and the HTML page both draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

Value = TypeVar("Value")


@dataclass(frozen=True)
class Table:
    """Cells are plain text and may hold line breaks. ``words`` are the places of prose columns."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    words: Sequence[int] = (0,)


def names_by_value(values: Mapping[str, Value]) -> dict[Value, list[str]]:
    """Gather the names that have the same value, so that they can share a row."""
    names: dict[Value, list[str]] = {}
    for name, value in values.items():
        names.setdefault(value, []).append(name)
    return names

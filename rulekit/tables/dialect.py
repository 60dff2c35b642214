"""How a delimited text file is laid out: its separator, its header and its decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO

from rulekit.errors import InputError
from rulekit.tables.cells import DECIMAL_COMMA
from rulekit.tables.source import SAMPLE_ROWS, not_utf8

_SAMPLE_BYTES = 1 << 20
_SEPARATORS = ",;\t|"
_SPACED_HEADER = re.compile(r'"[^"\n]*"( "[^"\n]*")+\r?\n')  # R's write.table


@dataclass(frozen=True)
class Dialect:
    """One file's layout. ``lines_above`` its first row hold any titles, and the header."""

    separator: str
    lines_above: int
    header: list[str]
    decimal_comma: bool


def header_position(rows: Sequence[Sequence[str | None]]) -> int:
    """Return the first row that is over half as full as the fullest. Titles are emptier."""
    filled = [len([cell for cell in row if cell and not cell.isspace()]) for row in rows]
    return next((row for row, count in enumerate(filled) if 2 * count > max(filled)), 0)


def find_dialect(name: str, stream: IO[bytes]) -> Dialect:
    """Return the dialect under which the file's first rows are most alike in length."""
    sample = stream.read(_SAMPLE_BYTES).decode("utf-8-sig", errors="replace")
    if not sample.strip():
        raise InputError(f"{name} is empty. Download or export it again.")
    if "\0" in sample.partition("\n")[0]:
        raise not_utf8(name)
    if "\r" in sample and "\n" not in sample:
        raise InputError(f"{name} has old Macintosh line endings. Save it as 'CSV UTF-8'.")
    separators = " " if _SPACED_HEADER.match(sample) else _SEPARATORS
    parses = {separator: _first_rows(sample, separator) for separator in separators}
    separator = max(parses, key=lambda candidate: _regularity(parses[candidate][0]))
    rows, ends = parses[separator]
    position = header_position(rows)
    cells = (cell.strip() for row in rows[position + 1 :] for cell in row)
    decimal_comma = separator != "," and any(map(re.compile(DECIMAL_COMMA).match, cells))
    header = rows[position]
    if _has_row_names(sample, rows):
        position, header = 0, ["", *rows[0]]
    return Dialect(separator, sample.count("\n", 0, ends[position] - 1) + 1, header, decimal_comma)


def _has_row_names(sample: str, rows: list[list[str]]) -> bool:
    """Tell whether rows start with a cell that the header lacks, as R writes them.

    R's quotes must be there too, since an unquoted decimal comma also adds a cell to every row.
    """
    body = rows[1:-1] or rows[1:]  # the sample may end within a row
    return (
        all(line.startswith('"') for line in sample.split("\n", 2)[:2])
        and all(len(row) == len(rows[0]) + 1 for row in body)
        and len(rows[0]) > 1
        and len({row[0] for row in body}) == len(body)
        and any(row[-1] for row in body)
    )


def _first_rows(sample: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and where in the sample each ends."""
    text = io.StringIO(sample, newline="")
    rows, ends = [], []
    for row in islice(csv.reader(text, delimiter=separator), SAMPLE_ROWS):
        rows.append(row)
        ends.append(text.tell())
    return rows, ends


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """Return how many rows have the commonest length above one, and that length."""
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, length) for length, count in lengths.items()), default=(0, 0))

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
from rulekit.tables.source import SAMPLE_ROWS

_SAMPLE_LENGTH = 1 << 20
_SEPARATORS = ",;\t|"
_SPACED_HEADER = re.compile(r'"[^"\n]*"( "[^"\n]*")+\n')  # R's write.table
_QUOTED_ROW = re.compile(r'^"((?:[^"]++|"")*+)"$', re.MULTILINE)


@dataclass(frozen=True)
class Dialect:
    """One file's layout. ``lines_above`` its first row hold any titles, and the header."""

    separator: str
    lines_above: int
    header: list[str]
    decimal_comma: bool
    rows_quoted: bool = False


def header_position(rows: Sequence[Sequence[str | None]]) -> int:
    """Return the first row that is over half as full as the fullest. Titles are emptier."""
    filled = [len([cell for cell in row if cell and not cell.isspace()]) for row in rows]
    return next((row for row, count in enumerate(filled) if 2 * count > max(filled)), 0)


def find_dialect(name: str, text: IO[str]) -> Dialect:
    """Return the dialect under which the file's first rows are most alike in length."""
    sample = text.read(_SAMPLE_LENGTH)
    if not sample.strip():
        raise InputError(f"{name} is empty. Download or export it again.")
    if "\0" in sample.partition("\n")[0]:
        raise InputError(f"{name} is not text that can be read. Save it as 'CSV UTF-8'.")
    rows_quoted = _has_quoted_rows(sample)
    sample = unquoted_rows(sample) if rows_quoted else sample
    separator = _separator(sample)
    rows, ends = _first_rows(sample, separator)
    position = header_position(rows)
    cells = (cell.strip() for row in rows[position + 1 :] for cell in row)
    decimal_comma = separator != "," and any(map(re.compile(DECIMAL_COMMA).match, cells))
    header = rows[position]
    if _has_row_names(sample, rows):
        position, header = 0, ["", *rows[0]]
    lines_above = sample.count("\n", 0, ends[position] - 1) + 1
    return Dialect(separator, lines_above, header, decimal_comma, rows_quoted)


def unquoted_rows(text: str) -> str:
    """Return the text with each row that is one quoted cell replaced by what that cell says."""
    return _QUOTED_ROW.sub(lambda row: row[1].replace('""', '"'), text)


def _has_quoted_rows(sample: str) -> bool:
    """Tell whether whole rows were saved as single cells, as by Excel with another separator."""
    if not _QUOTED_ROW.search(sample):
        return False
    as_written, unquoted = (
        _regularity(_first_rows(text, _separator(text))[0])
        for text in (sample, unquoted_rows(sample))
    )
    return unquoted > as_written


def _separator(sample: str) -> str:
    separators = " " if _SPACED_HEADER.match(sample) else _SEPARATORS
    separators = "".join(mark for mark in separators if mark in sample) or ","
    if len(separators) == 1:
        return separators
    return max(separators, key=lambda separator: _regularity(_first_rows(sample, separator)[0]))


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

"""The shape of a delimited text file: its separator, its header line and its row lengths."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO

from rulekit.errors import InputError

SAMPLE_ROWS = 100
_SAMPLE_BYTES = 1 << 20
_LONGEST_ROW_BYTES = 1 << 20
_SEPARATORS = ",;\t|"
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d{4,},\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Dialect:
    """How one file is laid out. ``title_lines`` lie above the header."""

    separator: str
    title_lines: int
    header: list[str]
    decimal_comma: bool


def header_position(rows: Sequence[Sequence[str | None]]) -> int:
    """Return the first row that is over half as full as the fullest. Titles are emptier."""
    filled = [sum(bool(cell and cell.strip()) for cell in row) for row in rows]
    return next((row for row, count in enumerate(filled) if 2 * count > max(filled)), 0)


def not_utf8(where: str) -> InputError:
    """Return the error for text in another encoding, whose letters would be garbled."""
    return InputError(f"{where} is not UTF-8 text. Save the file as 'CSV UTF-8' or as Excel.")


def find_dialect(name: str, stream: IO[bytes]) -> Dialect:
    """Return the dialect under which the file's first rows are most alike in length."""
    sample = stream.read(_SAMPLE_BYTES).decode("utf-8-sig", errors="replace")
    if not sample.strip():
        raise InputError(f"{name} is empty. Download or export it again.")
    if "\0" in sample:
        raise not_utf8(name)
    if "\r" in sample and "\n" not in sample:
        raise InputError(f"{name} has old Macintosh line endings. Save it as 'CSV UTF-8'.")
    parses = {separator: _first_rows(sample, separator) for separator in _SEPARATORS}
    separator = max(parses, key=lambda candidate: _regularity(parses[candidate][0]))
    rows, first_lines = parses[separator]
    position = header_position(rows)
    cells = (cell.strip() for row in rows[position + 1 :] for cell in row)
    decimal_comma = separator != "," and any(map(_DECIMAL_COMMA.fullmatch, cells))
    return Dialect(separator, first_lines[position], rows[position], decimal_comma)


def check_row_lengths(name: str, stream: IO[bytes], dialect: Dialect) -> None:
    """Refuse a row with more or fewer cells than the header, since its values have shifted.

    polars pads short rows, and does not look past the last column that it was asked for.
    """
    for _ in range(dialect.title_lines):
        stream.readline()
    separator = dialect.separator.encode()
    other_bytes = bytes(range(256)).translate(None, separator + b'"')
    row, pending = dialect.title_lines, b""
    for line in stream:
        line = pending + line
        # Only separators and quotes matter here, and two adjacent quotes cancel out.
        if b'"' in line:
            marks = line.translate(None, other_bytes).replace(b'""', b"").split(b'"')
            if len(marks) % 2 == 0 and len(line) < _LONGEST_ROW_BYTES:
                pending = line
                continue
            cells = sum(map(len, marks[::2])) + 1
        else:
            cells = line.count(separator) + 1
        row, pending = row + 1, b""
        if cells != len(dialect.header) and line.strip(separator + b' "\r\n\t\x1a'):
            raise InputError(
                f"Row {row} of {name} has {cells} cells but its header has {len(dialect.header)}. "
                "The file is cut off, or that row is a note or has a stray separator or quote. "
                "Mend the row or download the file again."
            )
    if pending:
        raise InputError(
            f"Row {row + 1} of {name} opens a quote that never closes. The file is cut off or "
            "has a stray quote. Mend the row or download the file again."
        )


def _first_rows(sample: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """Return the first rows, and how many lines precede each."""
    reader = csv.reader(io.StringIO(sample, newline=""), delimiter=separator)
    rows, first_lines = [], [0]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        first_lines.append(reader.line_num)
    return rows, first_lines


def _regularity(rows: list[list[str]]) -> tuple[int, int]:
    """Return how many rows have the commonest length above one, and that length."""
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count, length) for length, count in lengths.items()), default=(0, 0))

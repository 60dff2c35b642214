"""The shape of a delimited text file: its separator, its header line and its row lengths."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO

import numpy as np
from numpy.typing import NDArray

from rulekit.errors import InputError

Counts = NDArray[np.intp]
Words = NDArray[np.uint64]

SAMPLE_ROWS = 100
_SAMPLE_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 19
_MOST_LINES_IN_A_CELL = 10_000
_SEPARATORS = ",;\t|"
_SPACED_HEADER = re.compile(r'"[^"\n]*"( "[^"\n]*")+\r?\n')  # R's write.table
_DECIMAL_COMMA = re.compile(r"[-+]?(0,\d+|\d{4,},\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Dialect:
    """How one file is laid out. ``title_lines`` lie above the header.

    With ``row_names``, rows start with a cell that the header line lacks, as R writes them.
    """

    separator: str
    title_lines: int
    header: list[str]
    decimal_comma: bool
    row_names: bool = False


def header_position(rows: Sequence[Sequence[str | None]]) -> int:
    """Return the first row that is over half as full as the fullest. Titles are emptier."""
    filled = [len([cell for cell in row if cell and not cell.isspace()]) for row in rows]
    return next((row for row, count in enumerate(filled) if 2 * count > max(filled)), 0)


def not_utf8(where: str) -> InputError:
    """Return the error for text in another encoding, whose letters would be garbled."""
    return InputError(
        f"{where} is not UTF-8 text. The file may be in Windows-1252 or UTF-16, as Excel's plain "
        "'CSV' and 'Unicode Text' are. Save it as 'CSV UTF-8' or as an Excel workbook."
    )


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
    rows, first_lines = parses[separator]
    position = header_position(rows)
    cells = (cell.strip() for row in rows[position + 1 :] for cell in row)
    decimal_comma = separator != "," and any(map(_DECIMAL_COMMA.fullmatch, cells))
    if _has_row_names(sample, rows):
        return Dialect(separator, 0, ["", *rows[0]], decimal_comma, row_names=True)
    return Dialect(separator, first_lines[position], rows[position], decimal_comma)


def check_row_lengths(name: str, stream: IO[bytes], dialect: Dialect) -> None:
    """Refuse a row with more or fewer cells than the header, since its values have shifted.

    polars pads short rows, and does not look past the last column that it was asked for.
    """
    rows_before = dialect.title_lines + dialect.row_names
    for _ in range(rows_before):
        stream.readline()
    separator, width = dialect.separator.encode(), len(dialect.header)
    while block := stream.read(_BLOCK_BYTES) + stream.readline():
        starts, cells, unclosed = _row_lengths(block, separator)
        if unclosed:
            block += _rest_of_row(stream)
            starts, cells, unclosed = _row_lengths(block, separator)
        for row in np.flatnonzero(cells != width):
            if block[starts[row] : starts[row + 1]].strip(separator + b' "\r\n\t\x1a'):
                raise InputError(
                    f"Row {rows_before + row + 1} of {name} has {cells[row]} cells but its header "
                    f"has {width}. The file is cut off, or that row is a note or has a stray "
                    "separator or quote, or a column has no heading (in R, set row.names = FALSE). "
                    "Mend the row or download the file again."
                )
        rows_before += len(cells)
        if unclosed:
            raise InputError(
                f"Row {rows_before + 1} of {name} opens a quote that never closes. The file is "
                "cut off or has a stray quote. Mend the row or download the file again."
            )


def _has_row_names(sample: str, rows: list[list[str]]) -> bool:
    """Ask for R's quotes too, since an unquoted decimal comma also adds a cell to every row."""
    body = rows[1:-1] or rows[1:]  # the sample may end within a row
    return (
        all(line.startswith('"') for line in sample.split("\n", 2)[:2])
        and all(len(row) == len(rows[0]) + 1 for row in body)
        and len(rows[0]) > 1
        and len({row[0] for row in body}) == len(body)
        and any(row[-1] for row in body)
    )


def _rest_of_row(stream: IO[bytes]) -> bytes:
    """Return the lines up to the one that closes an open quote."""
    lines = []
    for line in islice(stream, _MOST_LINES_IN_A_CELL):
        lines.append(line)
        if line.count(b'"') % 2:
            break
    return b"".join(lines)


def _row_lengths(block: bytes, separator: bytes) -> tuple[Counts, Counts, bool]:
    """Return where rows start and end, each one's cells, and whether a quote is left open.

    Bytes are handled as bits, 64 at a time, so that quoting every cell costs nothing.
    """
    ended = block if block.endswith(b"\n") else block + b"\n"
    text = np.frombuffer(ended + bytes(-len(ended) % 64), np.uint8)
    quoted = _running_parity(_bits(text == ord('"')))
    line_ends = np.flatnonzero(text == ord("\n"))
    is_open = _from_bit(quoted, line_ends) & 1 == 1
    row_ends = line_ends[~is_open]
    separators = _bits(text == ord(separator)) & ~quoted
    through_word = np.cumsum(np.bitwise_count(separators), dtype=np.intp)[row_ends // 64]
    before_end = through_word - np.bitwise_count(_from_bit(separators, row_ends))
    return np.append(0, row_ends + 1), np.diff(before_end, prepend=0) + 1, bool(is_open[-1])


def _bits(marks: NDArray[np.bool_]) -> Words:
    return np.packbits(marks, bitorder="little").view("<u8")


def _from_bit(words: Words, positions: Counts) -> Words:
    """Return the rest of the word from each position on, with that position as its lowest bit."""
    return words[positions // 64] >> (positions % 64).astype(np.uint64)


def _running_parity(words: Words) -> Words:
    """Set each bit up to which, inclusive, an odd number of bits are set."""
    for shift in (1, 2, 4, 8, 16, 32):
        words = words ^ (words << np.uint64(shift))
    odd = words >> 63
    odd_before = np.bitwise_xor.accumulate(odd) ^ odd
    return words ^ -odd_before  # minus one has every bit set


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

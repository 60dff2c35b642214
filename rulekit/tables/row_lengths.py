"""Find the rows of delimited text, and refuse one whose cells do not fit the header."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

import numpy as np
from numpy.typing import NDArray

from rulekit.errors import InputError
from rulekit.tables.dialect import Dialect

Counts = NDArray[np.intp]
Words = NDArray[np.uint64]

_BLOCK_LENGTH = 1 << 19
_MOST_LINES_IN_A_CELL = 10_000


def checked_blocks(name: str, body: IO[str], dialect: Dialect) -> Iterator[bytes]:
    """Yield the rows under the header, a block of whole rows at a time, in UTF-8.

    A row with more or fewer cells than the header is refused, since its values have shifted.
    polars pads short rows, and does not look past the last column that it was asked for.
    """
    rows_before = dialect.lines_above
    separator, width = dialect.separator.encode(), len(dialect.header)
    while block := (body.read(_BLOCK_LENGTH) + body.readline()).encode():
        starts, cells, breaks = _row_lengths(block, separator)
        if (breaks >= starts[-1]).any():
            block += _rest_of_row(body)
            starts, cells, breaks = _row_lengths(block, separator)
        for row in np.flatnonzero(cells != width):
            if block[starts[row] : starts[row + 1]].strip(separator + b' "\r\n\t\x1a'):
                raise InputError(
                    f"Row {rows_before + row + 1} of {name} has {cells[row]} cells but its header "
                    f"has {width}. The file is cut off, or that row is a note or has a stray "
                    "separator or quote, or a column has no heading (in R, set row.names = FALSE). "
                    "Mend the row or download the file again."
                )
        for row in np.unique(np.searchsorted(starts, breaks, "right") - 1):
            if row == len(cells) or _swallows_rows(block[starts[row] : starts[row + 1]], separator):
                raise InputError(
                    f"Row {rows_before + row + 1} of {name} opens a quote that never closes in "
                    "its cell. The file is cut off or has a stray quote, such as a mark for "
                    "inches. Mend the row or download the file again."
                )
        rows_before += len(cells)
        yield block


def _swallows_rows(row: bytes, separator: bytes) -> bool:
    """Tell whether a row runs over lines outside its quoted cells, as between two stray quotes."""
    quoted_cell = rb'(?<![^%b]) *(?:"[^"]*")+ *(?![^%b\r\n])' % ((re.escape(separator),) * 2)
    return b"\n" in re.sub(quoted_cell, b"", row).rstrip()


def _rest_of_row(stream: IO[str]) -> bytes:
    """Return the lines up to the one that closes an open quote."""
    lines = []
    for line in islice(stream, _MOST_LINES_IN_A_CELL):
        lines.append(line)
        if line.count('"') % 2:
            break
    return "".join(lines).encode()


def _row_lengths(block: bytes, separator: bytes) -> tuple[Counts, Counts, Counts]:
    """Return where rows start and end, each one's cells, and the line breaks within quotes.

    Bytes are handled as bits, 64 at a time, so that quoting every cell costs nothing.
    """
    text = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
    quoted = _running_parity(_bits(text == ord('"')))
    line_ends = np.flatnonzero(text == ord("\n"))
    is_open = _from_bit(quoted, line_ends) & 1 == 1
    row_ends = line_ends[~is_open]
    separators = _bits(text == ord(separator)) & ~quoted
    through_word = np.cumsum(np.bitwise_count(separators), dtype=np.intp)[row_ends // 64]
    before_end = through_word - np.bitwise_count(_from_bit(separators, row_ends))
    return np.append(0, row_ends + 1), np.diff(before_end, prepend=0) + 1, line_ends[is_open]


def _bits(marks: NDArray[np.bool_]) -> Words:
    octets = np.packbits(marks, bitorder="little")
    return np.append(octets, np.zeros(-len(octets) % 8, np.uint8)).view("<u8")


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

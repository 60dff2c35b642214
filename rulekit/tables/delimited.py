"""Read chosen columns of delimited text, a part at a time, so that no file is held whole."""

import gzip
import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, partial
from typing import IO

import numpy as np
import polars as pl
from charset_normalizer import from_bytes

from rulekit.tables.cells import POINT_THOUSANDS, ambiguous_point, points_may_mark_thousands
from rulekit.tables.dialect import Dialect, find_dialect, unquoted_rows
from rulekit.tables.row_lengths import checked_blocks
from rulekit.tables.source import Source, check_size, damage_reported, tidy

_PART_BYTES = 16 << 20
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # the last takes any bytes


class DelimitedSource(Source):
    """A text file, gzipped if its name says so. Its ``size`` in bytes is only a hint."""

    def __init__(self, name: str, open_bytes: Callable[[], IO[bytes]], size: int = 0) -> None:
        super().__init__(name)
        self._open_bytes = open_bytes
        self._size = size

    @contextmanager
    def _open_unpacked(self) -> Iterator[IO[bytes]]:
        with self._open_bytes() as stream:
            zipped = self.name.lower().endswith(".gz")
            yield io.BufferedReader(gzip.GzipFile(fileobj=stream)) if zipped else stream

    @cached_property
    def _encoding(self) -> str:
        with self._open_unpacked() as stream:
            lines = stream.read(_PART_BYTES) + stream.readline(_PART_BYTES)
        lines += bytes(len(lines) % 2)  # in UTF-16 a line ends one byte later
        # Tables look like no language, so these arguments leave validity alone to decide.
        return from_bytes(lines, 1, 1, np.inf, _ENCODINGS, preemptive_behaviour=False)[0].encoding

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        with self._open_unpacked() as stream:
            yield io.TextIOWrapper(stream, self._encoding, errors="replace")

    @cached_property
    def _dialect(self) -> Dialect:
        with damage_reported(self.name), self._open() as stream:
            return find_dialect(self.name, stream)

    def _header(self) -> list[str]:
        return self._dialect.header

    def _cells(self, keys: list[str], numbers: set[str]) -> pl.DataFrame:
        if self._dialect.decimal_comma:
            return self._with_decimal_points(self._parse(keys, set()))
        if self._dialect.separator == ";":
            return self._with_marks_settled(self._without_point_thousands(self._parse(keys, set())))
        try:
            cells = self._parse(keys, numbers)
        except pl.exceptions.ComputeError:  # some cell is not a number: text lets it be counted
            cells = self._parse(keys, set())
        return self._with_marks_settled(cells)

    def _parts(self) -> Iterator[bytes]:
        """Yield the rows under the header, checked, in parts with the positions as header."""
        with self._open() as text:
            body = io.StringIO(unquoted_rows(text.read())) if self._dialect.rows_quoted else text
            for _ in range(self._dialect.lines_above):
                body.readline()
            header = self._dialect.separator.join(map(str, range(len(self.columns))))
            blocks, size = [f"{header}\n".encode()], 0
            for block in checked_blocks(self.name, body, self._dialect):
                blocks.append(block)
                check_size(self.name, size := size + len(block))
                if sum(map(len, blocks)) >= _PART_BYTES:
                    yield b"".join(blocks)
                    del blocks[1:]
            yield b"".join(blocks)

    def _parse(self, keys: list[str], numbers: set[str]) -> pl.DataFrame:
        """Gather numbers in NumPy's memory, which decoding can reuse as it frees each column.

        polars has an allocator of its own, so in its memory a large file would be held twice.
        """
        floats = {key: np.empty(0) for key in keys if key in numbers}
        texts, end = [], 0
        for part in self._parsed_parts(keys, numbers):
            start, end = end, end + part.height
            for key, column in floats.items():
                if not start:  # room for as many rows as the first part suggests, made only once
                    floats[key] = column = np.empty(int(end * (1 + self._size / _PART_BYTES)))
                if len(column) < end:
                    column.resize(end, refcheck=False)
                column[start:end] = part[key].to_numpy()
            texts.append(part.drop(floats))
        gathered = [
            pl.Series(key, column[:end], nan_to_null=True) for key, column in floats.items()
        ]
        return pl.DataFrame([*gathered, *pl.concat(texts)])[keys]

    def _parsed_parts(self, keys: list[str], numbers: set[str]) -> Iterator[pl.DataFrame]:
        every_key = map(str, range(len(self.columns)))
        schema = pl.Schema({key: pl.Float64 if key in numbers else pl.String for key in every_key})
        wanted = [pl.col(key) if key in numbers else tidy(key) for key in keys]
        scan = partial(
            pl.scan_csv,
            separator=self._dialect.separator,
            schema=schema,
            null_values="NA",
            truncate_ragged_lines=True,  # only empty rows can still be ragged
        )
        for part in _one_ahead(self._parts()):
            yield scan(part).select(wanted).collect()

    def _without_point_thousands(self, cells: pl.DataFrame) -> pl.DataFrame:
        for column in filter(points_may_mark_thousands, cells):
            if column.str.contains(r"^[-+]?[1-9]\d\d$").any():
                raise ambiguous_point(self.columns[int(column.name)], "whole numbers like 650")
        return cells

    def _with_decimal_points(self, cells: pl.DataFrame) -> pl.DataFrame:
        for column in cells:
            if column.str.contains(POINT_THOUSANDS).any():
                raise ambiguous_point(self.columns[int(column.name)])
        number = r"^([<>]?\s*[-+]?\d*),(\d+([eE][-+]?\d+)?%?)$"
        return cells.select(pl.all().str.replace(number, "${1}.${2}"))


def _one_ahead(parts: Iterator[bytes]) -> Iterator[bytes]:
    """Yield each part while the next is read and checked on another thread."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, parts, None)
        while (part := coming.result()) is not None:
            coming = reader.submit(next, parts, None)
            yield part

"""One table, whatever holds it, and the checks that its cells pass in any format."""

import csv
import re
import tarfile
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import polars as pl

from rulekit.errors import InputError
from rulekit.tables.cells import (
    COMMA_THOUSANDS,
    DECIMAL_COMMA,
    ambiguous_point,
    points_may_mark_thousands,
)

MAX_BYTES = 16 * 10**9
MAX_COLUMNS = 20_000
SAMPLE_ROWS = 100
_FEWEST_NUMBERS = 5
_DECIMAL_POINT = r"^[-+]?(0\.\d+|\d+\.(\d{1,2}|\d{4,}))$"  # which cannot mark thousands
_LEAST_TELLING_SHARE = 0.25  # of the rows: a few cells such as "1,2" may be lists

ValueLabels = Mapping[str, Mapping[float, str]]

_BLANKS = ["", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "#NULL!"]
_END_OF_FILE = "\x1a"  # which old Windows programs leave as a last line
_UNDECODABLE = "\N{REPLACEMENT CHARACTER}"
_UNSEEN = "\0-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_UNPRINTABLE = rf"\x1b\[[0-?]*[ -/]*[@-~]|[{_UNSEEN}]"  # a terminal's whole sequence, or one code
_WIDE_DIGITS = {chr(0xFF10 + digit): str(digit) for digit in range(10)} | {"\uff0e": "."}
_ODD = f"[{_UNSEEN}{_UNDECODABLE}\uff10-\uff19]"
_DAMAGE = (
    OSError,
    EOFError,
    csv.Error,
    zlib.error,
    zipfile.BadZipFile,
    tarfile.TarError,
    pl.exceptions.PolarsError,
)


class Loaded(NamedTuple):
    """A table that is held whole. Its columns stand in the order of ``header``."""

    header: list[str]
    rows: pl.DataFrame
    value_labels: ValueLabels


class Source(ABC):
    """One table. Nothing is read before it is needed, so a bad file fails only when used."""

    def __init__(self, name: str) -> None:
        self.name = without_controls(name)

    @cached_property
    def columns(self) -> list[str]:
        """The header's names, stripped. A nameless column is "Unnamed: " and its position."""
        header = self._header()
        if len(header) > MAX_COLUMNS:
            raise InputError(
                f"{self.name} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}. "
                "Keep only the columns that you need."
            )
        names = [" ".join(without_controls(name).split()) for name in header]
        names = [name or f"Unnamed: {i}" for i, name in enumerate(names)]
        # polars takes a name like "^a$" for a pattern, even a Series' own.
        return [f"{name} (column)" if name[0] + name[-1] == "^$" else name for name in names]

    @cached_property
    def value_labels(self) -> ValueLabels:
        """The words that an SPSS, Stata or R file gives to each column's codes."""
        return {}

    def read(self, columns: Sequence[str], numbers: Collection[str] = ()) -> pl.DataFrame:
        """Return ``columns`` as stripped text, null where blank or NA, without empty rows.

        Columns also named in ``numbers`` may come as Float64 instead, which is much quicker.
        """
        return self.read_numbered(columns, numbers)[1]

    def read_numbered(
        self, columns: Sequence[str], numbers: Collection[str] = ()
    ) -> tuple[pl.Series, pl.DataFrame]:
        """Return each row's place under the header, counting from 1, and the rows of ``read``."""
        counts = Counter(self.columns)
        for name in columns:
            if counts[name] != 1:
                problem = "no column" if counts[name] == 0 else "more than one column"
                raise InputError(f"{self.name} has {problem} named {name!r}. It needs exactly one.")
        position = {name: i for i, name in enumerate(self.columns)}
        # Positions stand in for names, since those of the columns not read may repeat.
        keys = {str(position[name]): name for name in columns}
        with damage_reported(self.name):
            cells = self._cells(list(keys), {key for key in keys if keys[key] in numbers})
        if _any_cell(cells, _ODD):
            cells = cells.with_columns(self._tidied(c) for c in cells if c.dtype == pl.String)
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        cells = cells if filled.all() else cells.filter(filled)
        if cells.schema.get("0") == pl.String and _ends_with_total(cells["0"]):
            raise InputError(f"The last row of {self.name} holds totals. Remove that row.")
        if _starts_with_units(cells):
            raise InputError(
                f"The row under the header of {self.name} holds units or labels. Remove that row."
            )
        cells.columns = list(keys.values())
        return filled.arg_true() + 1, cells

    def _tidied(self, column: pl.Series) -> pl.Series:
        where = f"Column {self.columns[int(column.name)]!r} of {self.name}"
        if column.str.contains(_UNDECODABLE, literal=True).any():
            raise InputError(f"{where} has garbled letters. Save it as 'CSV UTF-8'.")
        if column.str.contains("\0", literal=True).any():
            raise InputError(f"{where} has NUL bytes. Remove them.")
        cleaned = column.str.replace_all(_UNPRINTABLE, "").str.replace_many(_WIDE_DIGITS)
        return cleaned.to_frame().select(tidy(column.name)).to_series()

    def _with_marks_settled(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Let the other columns say what 1,234 means, and refuse 7.280 beside decimal commas."""
        text = cells.select(pl.col(pl.String))
        if not _any_cell(text, r"\d,\d"):
            return cells
        sample = text.head(SAMPLE_ROWS)
        commas = [column.str.contains(DECIMAL_COMMA).sum() for column in sample]
        if max(commas, default=0) > _LEAST_TELLING_SHARE * len(sample):
            for column in filter(points_may_mark_thousands, text):
                raise ambiguous_point(self.columns[int(column.name)])
        if any(commas) or not _any_cell(sample, _DECIMAL_POINT):
            return cells
        return cells.with_columns(
            column.str.replace_all(",", "").zip_with(is_grouped, column)
            for column in text
            if (is_grouped := column.str.contains(COMMA_THOUSANDS)).any()
            and not column.str.contains(DECIMAL_COMMA).any()
        )

    @abstractmethod
    def _header(self) -> list[str]:
        """Return the names as they are written."""

    @abstractmethod
    def _cells(self, keys: list[str], numbers: set[str]) -> pl.DataFrame:
        """Return the columns whose positions, as text, are ``keys``."""


def tidy(key: str) -> pl.Expr:
    """Return a column as stripped text, null where it is blank or says NA."""
    text = pl.col(key).cast(pl.String).str.strip_chars()
    return pl.when(~text.is_in([*_BLANKS, _END_OF_FILE])).then(text)


def without_controls(text: str) -> str:
    """Return ``text`` without what a terminal would obey, or nobody can see."""
    return re.sub(_UNPRINTABLE, "", text)


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} is over the limit of {MAX_BYTES / 10**9:g} GB. "
            "Keep only the columns that you need."
        )


@contextmanager
def damage_reported(name: str, *also: type[Exception]) -> Iterator[None]:
    """Turn a parser's failure into an InputError."""
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except BaseException as error:
        # A panic in a parser written in Rust is no Exception, and its class cannot be imported.
        if not isinstance(error, damage) and type(error).__name__ != "PanicException":
            raise
        # A parser's own message can quote cells, and so a participant.
        likely = "it is cut off, damaged or in another format"
        cause = getattr(error, "strerror", None) or likely
        raise InputError(f"{name} cannot be read: {cause}. Download or export it again.") from error


def _any_cell(cells: pl.DataFrame, pattern: str) -> bool:
    """Search all the text at once, since a pattern is compiled anew for each column."""
    text = [column for column in cells if column.dtype == pl.String]
    return bool(text) and pl.concat(text, rechunk=True).str.contains(pattern).any()


def _ends_with_total(first_column: pl.Series) -> bool:
    is_total = first_column.str.contains(r"(?i)^(grand )?(totals?|sum):?$")
    return is_total.sum() == 1 and bool(is_total[-1])


def _starts_with_units(cells: pl.DataFrame) -> bool:
    """Tell whether the first row has no number where the next have, but only units."""
    words = set()
    for column in cells.head(SAMPLE_ROWS):
        numbers = column.cast(pl.Float64, strict=False)
        if numbers[1:].count() == column[1:].count() >= _FEWEST_NUMBERS:
            if numbers[0] is not None:
                return False
            words.add(column[0])
    words = {word for word in words if word and not re.search(r"^\W*\d", word)}
    return len(words) > 1 or (len(words) == 1 and set(cells.row(0)) <= {*words, None})

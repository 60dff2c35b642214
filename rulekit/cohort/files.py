"""Find the tables in a file, folder, zip or DataFrame, and read chosen columns of them."""

import csv
import gzip
import io
import logging
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path, PurePath
from typing import IO

import pandas as pd
import polars as pl

from rulekit.cohort import delimited
from rulekit.cohort.cells import POINT_THOUSANDS, ambiguous_point
from rulekit.errors import InputError

MAX_BYTES = 16 * 10**9
MAX_COLUMNS = 20_000

ValueLabels = Mapping[str, Mapping[float, str]]
SheetChooser = Callable[[str, Mapping[str, list[str]]], str | None]
"""Given a workbook's name and each sheet's header, returns the sheet to read, if it can tell."""
_Loaded = tuple[list[str], pl.DataFrame, ValueLabels]

_TEXT = {".csv", ".tsv", ".tab", ".txt", ".gz"}
_EXCEL = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_STATISTICAL = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_TABLES = _TEXT | _EXCEL | _PARQUET | set(_STATISTICAL)
_BLANKS = ["", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "#NULL!"]
_UNDECODABLE = "\N{REPLACEMENT CHARACTER}"
_DAMAGE = (OSError, EOFError, csv.Error, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError)


class Source(ABC):
    """One table. Nothing is read before it is needed, so a bad file fails only when used."""

    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def columns(self) -> list[str]:
        """The header's names, stripped. A nameless column is "Unnamed: " and its position."""
        header = self._header()
        if len(header) > MAX_COLUMNS:
            raise InputError(
                f"{self.name} has {len(header):,} columns; the limit is {MAX_COLUMNS:,}. "
                "Keep only the columns that you need."
            )
        if any(_UNDECODABLE in name for name in header):
            raise delimited.not_utf8(f"The header of {self.name}")
        names = [" ".join(name.split()) or f"Unnamed: {i}" for i, name in enumerate(header)]
        # polars takes a name like "^a$" for a pattern, even a Series' own.
        return [f"{name} (column)" if name[0] + name[-1] == "^$" else name for name in names]

    @property
    def value_labels(self) -> ValueLabels:
        """The words that an SPSS or Stata file gives to each column's codes."""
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
        with _damage_reported(self.name):
            cells = self._cells(list(keys), {key for key in keys if keys[key] in numbers})
        for key, kind in cells.schema.items():
            if kind == pl.String and cells[key].str.contains(_UNDECODABLE, literal=True).any():
                raise delimited.not_utf8(f"Column {keys[key]!r} of {self.name}")
            if kind == pl.String and cells[key].str.contains("\0", literal=True).any():
                raise InputError(f"Column {keys[key]!r} of {self.name} has NUL bytes. Remove them.")
        filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        cells = cells if filled.all() else cells.filter(filled)
        if cells.schema.get("0") == pl.String and _ends_with_total(cells["0"]):
            raise InputError(f"The last row of {self.name} holds totals. Remove that row.")
        cells.columns = list(keys.values())
        return filled.arg_true() + 1, cells

    @abstractmethod
    def _header(self) -> list[str]:
        """Return the names as they are written."""

    @abstractmethod
    def _cells(self, keys: list[str], numbers: set[str]) -> pl.DataFrame:
        """Return the columns whose positions, as text, are ``keys``."""


class _DelimitedSource(Source):
    def __init__(self, name: str, open_bytes: Callable[[], IO[bytes]], path: Path | None) -> None:
        super().__init__(name)
        self._open_bytes = open_bytes
        self._path = path

    @contextmanager
    def _stream(self) -> Iterator[IO[bytes]]:
        with _damage_reported(self.name), self._open_bytes() as stream:
            zipped = self.name.lower().endswith(".gz")
            yield io.BufferedReader(gzip.GzipFile(fileobj=stream)) if zipped else stream

    @cached_property
    def _dialect(self) -> delimited.Dialect:
        with self._stream() as stream:
            return delimited.find_dialect(self.name, stream)

    def _header(self) -> list[str]:
        return self._dialect.header

    def _cells(self, keys: list[str], numbers: set[str]) -> pl.DataFrame:
        content = self._content()
        with self._stream() as stream:
            delimited.check_row_lengths(self.name, stream, self._dialect)
        if self._dialect.decimal_comma:
            return self._with_decimal_points(self._parse(content, keys, set()))
        if self._dialect.separator == ";":
            return self._without_point_thousands(self._parse(content, keys, set()))
        try:
            return self._parse(content, keys, numbers)
        except pl.exceptions.ComputeError:  # some cell is not a number: text lets it be counted
            return self._parse(content, keys, set())

    def _content(self) -> Path | bytes:
        """Return a path that polars can map into memory, or else the unpacked bytes."""
        if self._path and not self.name.lower().endswith(".gz"):
            return self._path
        unpacked = io.BytesIO()
        with self._stream() as stream:
            while chunk := stream.read(1 << 24):
                unpacked.write(chunk)
                _check_size(self.name, unpacked.tell())
        return unpacked.getvalue()

    def _parse(self, content: Path | bytes, keys: list[str], numbers: set[str]) -> pl.DataFrame:
        every_key = [str(position) for position in range(len(self.columns))]
        table = pl.scan_csv(
            content,
            separator=self._dialect.separator,
            skip_lines=self._dialect.title_lines + self._dialect.row_names,
            has_header=not self._dialect.row_names,
            new_columns=every_key,
            schema_overrides=[pl.Float64 if key in numbers else pl.String for key in every_key],
            infer_schema=False,
            null_values="NA",
            encoding="utf8-lossy",  # a stray byte matters only in a column that is read
            truncate_ragged_lines=True,  # only empty rows can still be ragged
            glob=False,
        )
        return table.select(key if key in numbers else _tidy(key) for key in keys).collect()

    def _without_point_thousands(self, cells: pl.DataFrame) -> pl.DataFrame:
        for column in cells:
            pointed = column.filter(column.str.contains(r"^[-+]?\d*\.\d+$"))
            if (
                len(pointed)
                and pointed.str.contains(POINT_THOUSANDS).all()
                and column.str.contains(r"^[-+]?[1-9]\d\d$").any()
            ):
                raise ambiguous_point(self.columns[int(column.name)], "whole numbers like 650")
        return cells

    def _with_decimal_points(self, cells: pl.DataFrame) -> pl.DataFrame:
        for column in cells:
            if column.str.contains(POINT_THOUSANDS).any():
                raise ambiguous_point(self.columns[int(column.name)])
        number = r"^([<>]?\s*[-+]?\d*),(\d+([eE][-+]?\d+)?%?)$"
        return cells.select(pl.all().str.replace(number, "${1}.${2}"))


class _LoadedSource(Source):
    """A table that a library loads whole."""

    def __init__(self, name: str, load: Callable[[], _Loaded]) -> None:
        super().__init__(name)
        self._load = load

    @cached_property
    def _loaded(self) -> _Loaded:
        with _damage_reported(self.name):
            return self._load()

    @property
    def value_labels(self) -> ValueLabels:
        return self._loaded[2]

    def _header(self) -> list[str]:
        return self._loaded[0]

    def _cells(self, keys: list[str], numbers: set[str]) -> pl.DataFrame:
        table = self._loaded[1]
        cells = pl.DataFrame({key: table.to_series(int(key)) for key in keys})
        # A float32 goes through text, which turns 0.699999988 back into 0.7.
        exact = {k for k in numbers if cells[k].dtype == pl.Float64 or cells[k].dtype.is_integer()}
        return cells.select(
            pl.col(key).cast(pl.Float64).fill_nan(None) if key in exact else _tidy(key)
            for key in keys
        )


def find_sources(
    source: str | Path | pd.DataFrame, choose: SheetChooser | None = None
) -> list[Source]:
    """Return the table in a file or DataFrame, or every table in a folder or zip, by name."""
    if isinstance(source, pd.DataFrame):
        return [_LoadedSource("the DataFrame", partial(_load_pandas, source))]
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"There is no file or folder at {path}. Check the path.")
    if not path.is_dir():
        return _in_file(path, path.name, choose)
    found = []
    for file in sorted(path.rglob("*")):
        name = file.relative_to(path)
        if file.is_file() and _is_listed(name, _TABLES | {".zip"}):
            found += _in_file(file, name.as_posix(), choose)
    return found


def _is_listed(name: PurePath, suffixes: set[str]) -> bool:
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts)
    return name.suffix.lower() in suffixes and not hidden


def _in_file(path: Path, name: str, choose: SheetChooser | None) -> list[Source]:
    if path.suffix.lower() != ".zip":
        _check_size(name, path.stat().st_size)
        return [_source(name, lambda: path.open("rb", buffering=1 << 20), path, choose)]
    with _damage_reported(name), zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if _is_listed(PurePath(m.filename), _TABLES)]
    for member in members:
        _check_size(member.filename, member.file_size)
    return [
        _source(f"{name}/{member}", partial(_open_member, path, member), None, choose)
        for member in sorted(member.filename for member in members)
    ]


def _open_member(path: Path, member: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:  # an open member keeps the archive's file open
        try:
            return archive.open(member)
        except RuntimeError as error:  # a password, or a compression that Python lacks
            raise InputError(f"{member} in {path.name} cannot be unpacked. Unzip it.") from error


def _source(
    name: str, open_bytes: Callable[[], IO[bytes]], path: Path | None, choose: SheetChooser | None
) -> Source:
    suffix = PurePath(name).suffix.lower()
    if suffix in _TABLES - _TEXT:
        return _LoadedSource(name, partial(_load_file, name, open_bytes, suffix, choose))
    return _DelimitedSource(name, open_bytes, path)


def _load_file(
    name: str, open_bytes: Callable[[], IO[bytes]], suffix: str, choose: SheetChooser | None
) -> _Loaded:
    with open_bytes() as stream:
        if suffix in _EXCEL:
            return _load_excel(name, stream, choose)
        if suffix in _STATISTICAL:
            return _load_statistical(name, stream, suffix)
        table = pl.read_parquet(stream)
        return table.columns, table, {}


def _load_excel(name: str, stream: IO[bytes], choose: SheetChooser | None) -> _Loaded:
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
    with _damage_reported(name, fastexcel.FastExcelError):
        book = fastexcel.read_excel(stream.read())
        load = partial(book.load_sheet, header_row=None, schema_sample_rows=None)
        tops = [
            load(sheet, skip_rows=0, n_rows=delimited.SAMPLE_ROWS, dtypes="string")
            for sheet in book.sheet_names
        ]
        rows = {top.name: top.to_polars().rows() for top in tops if min(top.height, top.width) > 1}
        starts = {sheet: delimited.header_position(rows[sheet]) for sheet in rows}
        headers = {sheet: [cell or "" for cell in rows[sheet][starts[sheet]]] for sheet in rows}
        chosen = next(iter(rows)) if len(rows) == 1 else choose and choose(name, headers)
        if chosen is None:
            raise InputError(
                f"{name} needs one sheet of data. It has: {', '.join(rows) or 'none'}. Name a "
                "--target that only one sheet holds, or save that sheet as a file of its own."
            )
        # The body is loaded with its own types, since numbers read as text lose decimals.
        body = load(chosen, skip_rows=starts[chosen] + 1).to_polars()
    return headers[chosen], body, {}


def _load_statistical(name: str, stream: IO[bytes], suffix: str) -> _Loaded:
    import pyreadstat

    # A transport file states no row count, but it is made of 80-byte records.
    if suffix == ".xpt" and stream.seek(0, io.SEEK_END) % 80:
        raise InputError(f"{name} is cut off. Download or export it again.")
    stream.seek(0)
    with _damage_reported(name, pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        table, about = getattr(pyreadstat, _STATISTICAL[suffix])(stream, output_format="polars")
    return table.columns, table, about.variable_value_labels


def _load_pandas(frame: pd.DataFrame) -> _Loaded:
    if named := [name for name in frame.index.names if name not in (None, *frame.columns)]:
        frame = frame.reset_index(named)
    columns = {}
    for position, (_, values) in enumerate(frame.items()):
        if values.dtype.kind in "iuf" and not pd.api.types.is_extension_array_dtype(values):
            columns[str(position)] = pl.Series(values.to_numpy())
        else:
            text = values.astype(str).to_numpy(dtype=object, na_value=None)
            columns[str(position)] = pl.Series(text.tolist(), dtype=pl.String)
    return [str(name) for name in frame.columns], pl.DataFrame(columns), {}


def _tidy(key: str) -> pl.Expr:
    text = pl.col(key).cast(pl.String).str.strip_chars()
    return pl.when(~text.is_in(_BLANKS)).then(text)


def _ends_with_total(first_column: pl.Series) -> bool:
    is_total = first_column.str.contains(r"(?i)^(grand )?(totals?|sum):?$")
    return is_total.sum() == 1 and bool(is_total[-1])


def _check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} is over the limit of {MAX_BYTES / 10**9:g} GB. "
            "Keep only the columns that you need."
        )


@contextmanager
def _damage_reported(name: str, *also: type[Exception]) -> Iterator[None]:
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except damage as error:
        # A parser's own message can quote cells, and so a participant.
        likely = "it is cut off, has a stray quote or is in another format"
        cause = getattr(error, "strerror", None) or likely
        raise InputError(f"{name} cannot be read: {cause}. Download or export it again.") from error

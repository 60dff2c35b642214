"""Tables that a library loads whole: workbooks, Parquet, SPSS, Stata, SAS, R and DataFrames."""

import io
import logging
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import IO, TYPE_CHECKING

import pandas as pd
import polars as pl

from rulekit.errors import InputError
from rulekit.tables.dialect import header_position
from rulekit.tables.endings import stata_is_cut, xls_is_cut, xpt_is_cut
from rulekit.tables.r_data import R_SUFFIXES, r_data_frames
from rulekit.tables.source import (
    SAMPLE_ROWS,
    Loaded,
    Source,
    ValueLabels,
    damage_reported,
    tidy,
    without_controls,
)

if TYPE_CHECKING:
    from fastexcel import ExcelSheet

SheetChooser = Callable[[str, Mapping[str, list[str]]], str | None]
"""Given a workbook's name and each sheet's header, returns the sheet to read, if it can tell."""

_EXCEL = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_PARQUET = {".parquet", ".pq"}
_STATISTICAL = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
LOADED_SUFFIXES = _EXCEL | _PARQUET | R_SUFFIXES | set(_STATISTICAL)


class LoadedSource(Source):
    """A table that ``load`` gives: its header, its rows and its value labels."""

    def __init__(self, name: str, load: Callable[[], Loaded]) -> None:
        super().__init__(name)
        self._load = load

    @cached_property
    def _loaded(self) -> Loaded:
        with damage_reported(self.name):
            return self._load()

    @cached_property
    def value_labels(self) -> ValueLabels:
        return {
            without_controls(name): {
                code: without_controls(words) for code, words in labels.items()
            }
            for name, labels in self._loaded.value_labels.items()
        }

    def _header(self) -> list[str]:
        return self._loaded.header

    def _cells(self, keys: list[str], numbers: set[str]) -> pl.DataFrame:
        table = self._loaded.rows
        cells = pl.DataFrame({key: table.to_series(int(key)) for key in keys})
        for key, kind in cells.schema.items():
            if kind.is_nested() or kind in (pl.Duration, pl.Object):
                raise InputError(
                    f"Column {self.columns[int(key)]!r} of {self.name} has the type "
                    f"{kind.base_type()}. Make it plain numbers or text, or remove it."
                )
        cells = self._with_marks_settled(cells)
        # A float32 goes through text, which turns 0.699999988 back into 0.7.
        exact = {k for k in numbers if cells[k].dtype == pl.Float64 or cells[k].dtype.is_integer()}
        return cells.select(
            pl.col(key).cast(pl.Float64).fill_nan(None) if key in exact else tidy(key)
            for key in keys
        )


def load_file(
    name: str, open_bytes: Callable[[], IO[bytes]], suffix: str, choose: SheetChooser | None
) -> Loaded:
    """Load a file whose ``suffix`` is among LOADED_SUFFIXES."""
    with open_bytes() as stream:
        if suffix in _EXCEL:
            return _load_excel(name, stream, choose)
        if suffix in _STATISTICAL:
            return _load_statistical(name, stream, suffix)
        if suffix in R_SUFFIXES:
            frames = r_data_frames(name, stream)
            headers = {key: frame.header for key, frame in frames.items()}
            return frames[_chosen(name, "table", headers, choose)]
        table = pl.read_parquet(stream)
        return Loaded(table.columns, table, {})


def load_pandas(frame: pd.DataFrame) -> Loaded:
    """Load a DataFrame, with any named levels of its index as columns."""
    if named := [name for name in frame.index.names if name not in (None, *frame.columns)]:
        frame = frame.reset_index(named)
    columns = {}
    for position, (_, values) in enumerate(frame.items()):
        if values.dtype.kind in "iuf" and not pd.api.types.is_extension_array_dtype(values):
            columns[str(position)] = pl.Series(values.to_numpy())
        else:
            text = values.astype(str).to_numpy(dtype=object, na_value=None)
            columns[str(position)] = pl.Series(text.tolist(), dtype=pl.String)
    return Loaded([str(name) for name in frame.columns], pl.DataFrame(columns), {})


def _chosen(
    name: str, part: str, headers: Mapping[str, list[str]], choose: SheetChooser | None
) -> str:
    """Return the sheet or data frame to read: the only one, or the one that ``choose`` names."""
    chosen = next(iter(headers)) if len(headers) == 1 else choose and choose(name, headers)
    if chosen is None:
        sheets = without_controls(", ".join(headers)) or "none"
        raise InputError(
            f"{name} needs one {part} of data. It has: {sheets}. Name a "
            f"`target` that only one {part} holds, or save that {part} as a file of its own."
        )
    return chosen


def _load_excel(name: str, stream: IO[bytes], choose: SheetChooser | None) -> Loaded:
    import fastexcel

    logging.getLogger("fastexcel").setLevel(logging.ERROR)  # it warns of every empty column
    if xls_is_cut(content := stream.read()):
        raise _cut_off(name)
    with damage_reported(name, fastexcel.FastExcelError):
        book = fastexcel.read_excel(content)
        load = partial(book.load_sheet, header_row=None, schema_sample_rows=None)
        tops = [
            load(sheet, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string")
            for sheet in book.sheet_names
        ]
        rows = {top.name: top.to_polars().rows() for top in tops if min(top.height, top.width) > 1}
        if not rows and any(top.width > 1 for top in tops):
            raise InputError(f"{name} has a header but no rows under it.")
        starts = {sheet: header_position(rows[sheet]) for sheet in rows}
        headers = {sheet: [cell or "" for cell in rows[sheet][starts[sheet]]] for sheet in rows}
        chosen = _chosen(name, "sheet", headers, choose)
        body = _sheet_body(partial(load, chosen, skip_rows=starts[chosen] + 1))
    return Loaded(headers[chosen], body, {})


def _sheet_body(load: Callable[..., "ExcelSheet"]) -> pl.DataFrame:
    """Return the rows with numbers in full. In a column with any text, they load to 9 decimals."""
    body = load().to_polars()
    rounded = {c.name: c.cast(pl.Float64, strict=False) for c in body if c.dtype == pl.String}
    mixed = [name for name, numbers in rounded.items() if numbers.count()]
    if not mixed:
        return body
    exact = load(dtypes="float").to_polars()
    for name in mixed:
        in_full = pl.when(exact[name] != rounded[name]).then(exact[name].cast(pl.String))
        body = body.with_columns(in_full.otherwise(body[name]))
    return body


def _load_statistical(name: str, stream: IO[bytes], suffix: str) -> Loaded:
    import pyreadstat

    content = stream.read()
    with damage_reported(name, pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        read = getattr(pyreadstat, _STATISTICAL[suffix])
        table, about = read(io.BytesIO(content), output_format="polars")
    row_length = sum(about.variable_storage_width.values()) or 1
    if xpt_is_cut(content, row_length) if suffix == ".xpt" else stata_is_cut(content):
        raise _cut_off(name)
    # Stata's usual type is a float32, which pyreadstat widens: 0.7 would stay 0.699999988.
    narrow = {name for name, kind in about.readstat_variable_types.items() if kind == "float"}
    table = pl.DataFrame(
        [c.cast(pl.Float32) if c.name in narrow and c.dtype.is_float() else c for c in table]
    )
    return Loaded(table.columns, table, about.variable_value_labels)


def _cut_off(name: str) -> InputError:
    return InputError(f"{name} is cut off. Download or export it again.")

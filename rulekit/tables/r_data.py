"""The data frames in R's own files: .rda, .RData and .rds."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import polars as pl

from rulekit.tables.source import Loaded, damage_reported

R_SUFFIXES = {".rda", ".rdata", ".rds"}

_Attributes = Mapping[str, Any]


@dataclass(frozen=True)
class _Labelled:
    """A column of codes with their words, as haven keeps those of SPSS and Stata."""

    codes: pl.Series
    words: dict[Any, str]


def r_data_frames(name: str, stream: IO[bytes]) -> dict[str, Loaded]:
    """Return each data frame under its name in R. A factor gives its labels, not its codes."""
    import rdata

    constructors: Any = {
        "data.frame": _data_frame,
        "factor": _factor,
        "Date": lambda days, _: _series(days).floor().cast(pl.Int32, strict=False).cast(pl.Date),
        "POSIXct": _moments,
        "haven_labelled": _labelled,
    }
    # rdata's parser meets damage with any exception, and warns of each class that it passes over.
    with damage_reported(name, Exception), warnings.catch_warnings(action="ignore"):
        parsed = rdata.parser.parse_data(stream.read())
        content = rdata.conversion.convert(parsed, constructors)
    objects = content if isinstance(content, dict) else {name: content}
    return {str(key): each for key, each in objects.items() if isinstance(each, Loaded)}


def _data_frame(columns: Mapping[str, Any], attributes: _Attributes) -> Loaded:
    # A name that repeats comes once in `columns`. It stays in the header, to be refused if read.
    header = [str(name) for name in attributes.get("names", ())]
    labels = {name: c.words for name in header if isinstance(c := columns[name], _Labelled)}
    rows = pl.DataFrame({str(i): _series(columns[name]) for i, name in enumerate(header)})
    return Loaded(header, rows, labels)


def _series(values: Any) -> pl.Series:
    if isinstance(values, _Labelled):
        return values.codes
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, list):  # a column of lists, to be refused if read
        return pl.Series([[]] * len(values), dtype=pl.List(pl.String))
    return pl.Series(np.ma.asanyarray(values).tolist(), strict=False)


def _factor(codes: Any, attributes: _Attributes) -> pl.Series:
    return _series(attributes["levels"]).gather(_series(codes).cast(pl.Int64) - 1)


def _moments(seconds: Any, attributes: _Attributes) -> pl.Series:
    """Return the time on the clock of the column's own zone, or else in UTC."""
    zone = str(attributes.get("tzone", [""])[0]) or "UTC"
    moments = (_series(seconds) * 1000).cast(pl.Int64, strict=False).cast(pl.Datetime("ms", "UTC"))
    return moments.dt.convert_time_zone(zone).dt.replace_time_zone(None)


def _labelled(codes: Any, attributes: _Attributes) -> _Labelled:
    labels: Any = attributes.get("labels")
    if not hasattr(labels, "coords"):  # rdata keeps the names of numbers, but not those of text
        return _Labelled(_series(codes), {})
    words = map(str, labels.coords[labels.dims[0]].values)
    return _Labelled(_series(codes), dict(zip(labels.values.tolist(), words, strict=True)))

"""Keep one row of a table for each visit."""

import re
from datetime import date

import numpy as np
import polars as pl

from rulekit.cohort.hooks.adni_visits import SCREENING
from rulekit.cohort.records import Records
from rulekit.cohort.visits import count_rows
from rulekit.tables.cells import parse_dates
from rulekit.tables.notes import Note

_NAMED_DATE = re.compile(r"(?<!\d)(\d\d?[A-Za-z]{3}\d{4}|20\d\d[-_]?\d\d[-_]?\d\d)(?!\d)")
_VISIT = ["person", "slot", "screening"]


def drop_duplicates(rows: pl.DataFrame, records: Records, notes: list[Note]) -> pl.DataFrame:
    """Return one of ``rows``, which come from ``records``, for each visit and its screening.

    The row kept is from the newest download. Within that it has the most values, then the latest
    update, then the earliest date and at last the lowest values, so row order never decides.
    """
    rows = rows.with_columns(screening=pl.col("month").eq_missing(SCREENING))
    repeated = rows.select(_VISIT).is_duplicated()
    if not repeated.any():
        return rows
    rivals = rows.filter(repeated)
    places = rivals["row"].to_numpy()
    by_values = np.lexsort([places * 0, *(each[places] for each in records.values.values())][::-1])
    updates = _updates(records)
    kept = (
        rivals[by_values]
        .join(updates, on="row", maintain_order="left")
        .sort(
            ["download", "named", "known", "updated", "day"],
            descending=[True, True, True, True, False],
            nulls_last=True,
            maintain_order=True,
        )
        .unique(_VISIT, keep="first")
        .select(rows.columns)
    )
    what = "person" if records.table.rows == "people" else "person and visit"
    text = f"rows that repeat a {what} were left out"
    notes.append(Note(records.table.name, len(rivals) - len(kept), text))
    text = "of the rows left out held a value that differs from the row kept"
    count_rows(notes, records.table.name, _disagreeing(rivals, kept, records), text)
    return pl.concat([rows.filter(~repeated), kept])


def _disagreeing(rivals: pl.DataFrame, kept: pl.DataFrame, records: Records) -> np.ndarray:
    pairs = rivals.join(kept.select(*_VISIT, winner="row"), on=_VISIT, nulls_equal=True)
    own, winner = pairs["row"].to_numpy(), pairs["winner"].to_numpy()
    differs = np.zeros(len(pairs), dtype=bool)
    for values in records.values.values():
        differs |= ~np.isnan(values[own]) & (values[own] != values[winner])
    return differs


def _updates(records: Records) -> pl.DataFrame:
    """Return the day of each row's last update, and of its file's download.

    The last update in each file dates them, unless one has none: then their names come first.
    """
    named = pl.Series([_date_in(name) for name in records.synthetic], dtype=pl.Date)
    keys = records.keys.with_row_index("row").with_columns(named=named[records.keys["file"]])
    stamps = keys["stamp"].unique().drop_nulls()
    day_first, month_first = parse_dates(stamps)
    days = day_first if day_first.count() > month_first.count() else month_first
    updated = pl.col("stamp").replace_strict(stamps, days, default=None, return_dtype=pl.Date)
    latest = pl.col("updated").max().over("file")
    download = pl.when(latest.is_not_null().all()).then(latest)
    return keys.with_columns(updated=updated).select(
        "row", "updated", "named", download=pl.coalesce(download, "named", latest)
    )


def _date_in(name: str) -> date | None:
    """Return the last date in a path. ADNI names a download as in MMSE_01Jan2025.csv."""
    written = [text.replace("_", "-") for text in _NAMED_DATE.findall(name)]
    return parse_dates(pl.Series(written))[0][-1] if written else None

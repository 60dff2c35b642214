"""Lay the tables that a map lists side by side, as one table of cells."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from rulekit.cohort.hooks.adni_visits import visit_months
from rulekit.cohort.infer.columns import find_column, is_absent
from rulekit.cohort.spec import CohortSpec, TableSpec
from rulekit.cohort.visits import SYNTHETIC, is_synthetic
from rulekit.errors import InputError
from rulekit.tables.cells import fold, to_dates, to_labels
from rulekit.tables.labels import cell_key, label_key
from rulekit.tables.notes import Note
from rulekit.tables.source import Source, ValueLabels

_PERSON, _VISIT = " person", " visit"  # a header's names are stripped, so none is like these


class Cells(NamedTuple):
    """A table as text."""

    columns: dict[str, pl.Series]
    rows: pl.Series  # each row's place under the header, from 1
    value_labels: ValueLabels
    synthetic: dict[str, bool]  # for each file


def text_cells(sources: Sequence[Source]) -> Cells:
    """Return every column of a table's files, one file under the other, in order of name."""
    files = [_file_cells(source) for source in sources]
    if len(files) == 1:
        return files[0]
    table = pl.concat((pl.DataFrame(each.columns) for each in files), how="diagonal")
    return Cells(
        dict(sorted(table.to_dict().items())),
        pl.concat(each.rows for each in files),
        {name: labels for each in files for name, labels in each.value_labels.items()},
        {name: marked for each in files for name, marked in each.synthetic.items()},
    )


def merged(tables: Mapping[TableSpec, Cells], spec: CohortSpec, notes: list[Note]) -> Cells:
    """Return a row for each visit in any table of visits, or for each person if there is none.

    A column that the map gives a purpose takes its first value, in the tables' order. Any other
    that two tables hold is named for its table, as in ``mmse.TOTAL``.
    """
    shared = {fold(name): name for name in (*spec.purposes.values(), spec.visit.key) if name}
    holders = Counter(key for cells in tables.values() for key in set(map(fold, cells.columns)))
    frames = {}
    labels: dict[str, Mapping[float, str]] = {}
    for table, cells in tables.items():
        names = {
            name: shared.get(fold(name))
            or (f"{table.name}.{name}" if holders[fold(name)] > 1 else name)
            for name in cells.columns
        }
        frame = pl.DataFrame({names[name]: column for name, column in cells.columns.items()})
        frames[table] = _one_row_each(_keyed(frame, table, spec, notes), table, notes)
        labels |= {
            names[name]: cells.value_labels[name] for name in names.keys() & cells.value_labels
        }
    first, *others = sorted(frames, key=lambda table: table.rows != "visits")
    whole = frames[first]
    for table in others:
        whole = _joined(whole, frames[table], table, table.rows == first.rows, spec, notes)
    whole = whole.with_columns(pl.col(spec.purposes["id"]).min().over(_PERSON))  # one spelling
    columns = dict(sorted(whole.drop(_PERSON, _VISIT, strict=False).to_dict().items()))
    marks = {name: marked for cells in tables.values() for name, marked in cells.synthetic.items()}
    return Cells(columns, pl.int_range(1, len(whole) + 1, eager=True), labels, marks)


def person_keys(cells: pl.Series) -> pl.Series:
    """Return identifiers without the case, spacing and leading zeros that files differ in."""
    labels = to_labels(cells)
    keys = {label: label_key(label).lstrip("0") for label in labels.drop_nulls().unique()}
    return labels.replace(keys)


def _file_cells(source: Source) -> Cells:
    row_numbers, table = source.read_numbered(sorted(source.columns))
    if table.is_empty():
        raise InputError(f"{source.name} has a header but no rows. Export it again.")
    # Two files that were pasted together leave a header among the rows.
    is_header = pl.DataFrame([(c == c.name).fill_null(False) for c in table]).sum_horizontal()
    if (repeats := (2 * is_header > table.width).arg_true()).len():
        raise InputError(
            f"{source.name} repeats its header {row_numbers[repeats[0]]} rows down. Remove it."
        )
    columns = {c.name: c for c in table if c.count() or not c.name.startswith("Unnamed: ")}
    markers = [columns.pop(name) for name in list(columns) if name.upper() == SYNTHETIC]
    marked = {source.name: any(map(is_synthetic, markers))}
    return Cells(columns, row_numbers.cast(pl.Int64), source.value_labels, marked)


def _keyed(
    frame: pl.DataFrame, table: TableSpec, spec: CohortSpec, notes: list[Note]
) -> pl.DataFrame:
    """Add the keys to join on, and leave out the rows that lack one."""
    person = find_column(spec.person or "", frame.columns, f"person in {table.name}")
    keys = {_PERSON: person_keys(frame[person])}
    time = spec.time
    if time and time.unit == "dates" and time.column in frame:
        # Each file may write its dates in its own way.
        dates = to_dates(frame[time.column], notes, format=time.format)
        frame = frame.with_columns(dates.dt.strftime(time.format or "%Y-%m-%d"))
    key = spec.visit.key or (time.column if time else None)
    if table.rows == "people":  # its date, such as that of a blood test, is no visit's
        frame = frame.drop({key or "", time.column if time else ""}, strict=False)
    elif key:
        if is_absent(key, frame.columns):
            raise InputError(
                f"The table {table.name!r} has no column {key!r} to say which visit a row is. "
                'If it has one row for each person, give it rows = "people" in the map.'
            )
        if spec.visit.placing == "adni_codes":
            months = visit_months(pl.col(key).str.to_lowercase()).clip(0).cast(pl.String)
            frame = frame.with_columns(months.alias(key))
        codes = {code: str(cell_key(code)) for code in frame[key].drop_nulls().unique()}
        keys[_VISIT] = frame[key].replace(codes)
    keyed = frame.with_columns(**keys).drop_nulls(list(keys))
    if lost := len(frame) - len(keyed):
        notes.append(Note(table.name, lost, "rows that name no person or no visit were left out"))
    return keyed


def _one_row_each(frame: pl.DataFrame, table: TableSpec, notes: list[Note]) -> pl.DataFrame:
    """Keep the fullest of the rows that share their keys, then the first in order of content."""
    keys = [key for key in (_PERSON, _VISIT) if key in frame]
    blanks = pl.sum_horizontal(pl.all().is_null())
    kept = frame.sort(blanks, *frame.columns, nulls_last=True).unique(keys, keep="first")
    if _VISIT not in frame and table.rows != "people" and len(kept) < frame.n_unique():
        raise InputError(
            f"People have several rows in the table {table.name!r}. Name the column that tells "
            "their visits apart: the column of [time], or the key of [visit]."
        )
    if surplus := len(frame) - len(kept):
        what = "visit" if _VISIT in frame else "person"
        text = f"rows repeated a {what} and were left out; the fullest row was kept"
        notes.append(Note(table.name, surplus, text))
    return kept


def _joined(
    whole: pl.DataFrame,
    frame: pl.DataFrame,
    table: TableSpec,
    adds_rows: bool,
    spec: CohortSpec,
    notes: list[Note],
) -> pl.DataFrame:
    keys = [key for key in (_PERSON, _VISIT) if key in frame and key in whole]
    if not adds_rows and (lost := len(frame.join(whole, on=keys, how="anti"))):
        notes.append(Note(table.name, lost, "rows that match no visit were left out"))
    joined = whole.join(
        frame, on=keys, how="full" if adds_rows else "left", coalesce=True, suffix=" "
    )
    clock = {spec.person, spec.visit.key, spec.time.column if spec.time else None}
    for name in set(whole.columns).intersection(frame.columns).difference(keys):
        earlier, later = to_labels(joined[name]), to_labels(joined[f"{name} "])
        if name not in clock and (differing := int((earlier != later).sum())):
            text = f"values differ from an earlier table's {name}, which was used"
            notes.append(Note(table.name, differing, text))
        joined = joined.with_columns(pl.coalesce(name, f"{name} ")).drop(f"{name} ")
    return joined

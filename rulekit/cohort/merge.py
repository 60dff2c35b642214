"""Lay the tables that a map lists side by side, as one table of cells."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from rulekit.cohort.hooks.adni_visits import visit_months
from rulekit.cohort.infer.columns import find_column, name_key
from rulekit.cohort.spec import CohortSpec, TableSpec
from rulekit.cohort.visits import SYNTHETIC, count_rows, is_synthetic
from rulekit.cohort.vocabulary import vocabulary
from rulekit.errors import InputError
from rulekit.tables.cells import fold, to_dates, to_labels
from rulekit.tables.labels import cell_key, label_key, recoded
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
    files: list[Cells] = []
    for source in sources:
        earlier = dict.fromkeys(name for each in files for name in each.columns)
        files.append(_respelled(_file_cells(source), earlier))
    if len(files) == 1:
        return files[0]
    table = pl.concat((pl.DataFrame(each.columns) for each in files), how="diagonal")
    return Cells(
        dict(sorted(table.to_dict().items())),
        pl.concat(each.rows for each in files),
        _pooled_labels(files),
        {name: marked for each in files for name, marked in each.synthetic.items()},
    )


def merged(tables: Mapping[TableSpec, Cells], spec: CohortSpec, notes: list[Note]) -> Cells:
    """Return a row for each visit in any table of visits, or for each person if there is none.

    A column that the map gives a purpose, or that is NACC's, takes its first value in the tables'
    order. Any other that two tables hold is named for its table, as in ``mmse.TOTAL``.
    """
    shared = [name for name in (*spec.purposes.values(), spec.visit.key) if name]
    tables = {table: _respelled(cells, shared) for table, cells in tables.items()}
    holders = Counter(key for cells in tables.values() for key in set(map(fold, cells.columns)))
    frames = {}
    labels: dict[str, Mapping[float, str]] = {}
    for table, cells in tables.items():
        alike = [
            name
            for name in cells.columns
            if holders[fold(name)] > 1 and name not in shared and not _is_naccs(name, spec)
        ]
        cells = _renamed(cells, {name: f"{table.name}.{name}" for name in alike})
        frame = _keyed(pl.DataFrame(cells.columns), table, spec, notes)
        frames[table] = _one_row_each(frame, table, spec, notes)
        labels |= cells.value_labels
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


def _is_naccs(name: str, spec: CohortSpec) -> bool:
    """Under its table's name it would lose NACC's codes, unless the map describes it there."""
    is_described = any(fold(column).endswith(f".{fold(name)}") for column in spec.columns)
    return (name in vocabulary() or name.startswith("NACC")) and not is_described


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


def _pooled_labels(files: Sequence[Cells]) -> ValueLabels:
    """Refuse files that exchange the meanings of their codes. Their wording may differ."""
    pooled: dict[str, dict[float, str]] = {}
    for name, labels in (pair for each in files for pair in each.value_labels.items()):
        earlier = {code: fold(words) for code, words in pooled.setdefault(name, {}).items()}
        for code, words in labels.items():
            if code in earlier and fold(words) in set(earlier.values()) - {earlier[code]}:
                raise InputError(f"The files of one table code {name!r} differently. Recode one.")
        pooled[name] |= labels
    return pooled


def _respelled(cells: Cells, wanted: Collection[str]) -> Cells:
    """Give the ``wanted`` names to columns that differ from them only in case or spacing."""
    absent = {name_key(name): name for name in wanted if name not in cells.columns}
    others = [name for name in cells.columns if name not in wanted and name_key(name) in absent]
    matched = {absent[name_key(name)] for name in others}
    return _renamed(cells, {find_column(name, others, "column"): name for name in sorted(matched)})


def _renamed(cells: Cells, names: Mapping[str, str]) -> Cells:
    return cells._replace(
        columns={names.get(n, n): c.alias(names.get(n, n)) for n, c in cells.columns.items()},
        value_labels={names.get(n, n): labels for n, labels in cells.value_labels.items()},
    )


def _keyed(
    frame: pl.DataFrame, table: TableSpec, spec: CohortSpec, notes: list[Note]
) -> pl.DataFrame:
    """Add the keys to join on, and leave out the rows that lack one."""
    person = find_column(spec.person or "", frame.columns, f"person in {table.name}")
    keys = {_PERSON: person_keys(frame[person])}
    if alike := to_labels(frame[person]).n_unique() - keys[_PERSON].n_unique():
        text = "identifiers differ from another only in case, spacing or leading zeros"
        notes.append(Note(table.name, alike, f"{text}, and were taken for the same person"))
    time = spec.time
    key = spec.visit.key or (time.column if time else None)
    if table.rows == "people":  # its date, such as that of a blood test, is no visit's
        frame = frame.drop({key or "", time.column if time else ""}, strict=False)
    elif key:
        if time and time.unit == "dates" and time.column in frame:
            # Each table may write its dates in its own way.
            dates = to_dates(frame[time.column], notes, format=time.format).cast(pl.Datetime)
            frame = frame.with_columns(dates.dt.strftime(time.format or "%Y-%m-%d"))
        if key not in frame:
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


def _one_row_each(
    frame: pl.DataFrame, table: TableSpec, spec: CohortSpec, notes: list[Note]
) -> pl.DataFrame:
    """Keep the fullest of the rows that share their keys, then the first in order of content."""
    keys = [key for key in (_PERSON, _VISIT) if key in frame]
    repeated = frame.select(keys).is_duplicated()
    if not repeated.any():
        return frame
    rivals = frame.filter(repeated)
    blanks = pl.sum_horizontal(_without_listed(column, spec).is_null() for column in rivals)
    kept = rivals.sort(blanks, *frame.columns, nulls_last=True).unique(keys, keep="first")
    if _VISIT not in frame and table.rows != "people" and len(kept) < rivals.n_unique():
        raise InputError(
            f"People have several rows in the table {table.name!r}. Name the column that tells "
            "their visits apart: the column of [time], or the key of [visit]."
        )
    what = "visit" if _VISIT in frame else "person"
    text = f"rows repeated a {what} and were left out; the fullest row was kept"
    notes.append(Note(table.name, len(rivals) - len(kept), text))
    return pl.concat([frame.filter(~repeated), kept])


def _without_listed(cells: pl.Series, spec: CohortSpec) -> pl.Series:
    """Blank what the map lists as missing, so that it never displaces a value."""
    stated = [(name, column.missing) for name, column in spec.columns.items() if column.missing]
    if spec.diagnosis:
        stated.append((spec.diagnosis.column, spec.diagnosis.missing))
    own = [
        code for name, codes in stated if name_key(name) == name_key(cells.name) for code in codes
    ]
    return recoded(cells, {}, [*spec.missing, *own])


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
        earlier, later = joined[name], joined[f"{name} "].alias(name)
        if name not in clock:
            earlier, later = (_without_listed(each, spec) for each in (earlier, later))
            text = f"values differ from an earlier table's {name}, which was used"
            count_rows(notes, table.name, to_labels(earlier) != to_labels(later), text)
        joined = joined.with_columns(earlier.fill_null(later)).drop(f"{name} ")
    return joined

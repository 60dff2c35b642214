"""Read one ADNI table: whose each row is, and what it says in the cohort's own coding."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

import numpy as np
import polars as pl

from rulekit._validation import Floats
from rulekit.cohort.adni.column_keys import bare_key, column_key
from rulekit.cohort.adni.crosswalk import SUMMARIES, Input, Link, links
from rulekit.cohort.adni.derivations import DERIVATIONS
from rulekit.cohort.adni.readings import needs_text, read_cells, read_days
from rulekit.cohort.adni.tables import Table
from rulekit.cohort.adni.variables import appended_codings, known_codings, set_aside_reason
from rulekit.cohort.decoding import Coding, decode
from rulekit.cohort.visits import SYNTHETIC, count_rows, is_synthetic
from rulekit.errors import InputError
from rulekit.tables.cells import parse_dates
from rulekit.tables.notes import Note
from rulekit.tables.source import Source

_DATES = ("COGNITIVEASSESSMENTDATE", "VISDATE", "EXAMDATE", "SCANDATE")
_TEXT_KEYS = ("VISCODE", "VISCODE2", "PHASE", "COLPROT", "PTID", "UPDATE_STAMP", *_DATES)
_NUMBER_KEYS = ("RID", "SITE", "SITEID", SYNTHETIC)
_PHASES = {"ADNI1": 1, "ADNIGO": 2, "ADNI2": 3, "ADNI3": 4, "ADNI4": 5}
_NAMED_DATE = re.compile(r"(?<!\d)(\d\d?[A-Za-z]{3}\d{4}|20\d\d[-_]?\d\d[-_]?\d\d)(?!\d)")
_VISIT_CODES = {"VISCODE", "VISCODE2"}


@dataclass(frozen=True, eq=False)
class Records:
    """A table's rows, from all the files that hold it.

    Attributes:
        keys: A row for each, with what `timeline` needs and ``site``, ``site_id``, ``stamp`` (the
            time of its last update, as written), ``file``, ``named`` (the date in its file's name)
            and ``row`` (its place in ``values``).
        values: What each link gives on each row.
        codings: The variables that this table adds to the known ones.
        synthetic: For each file, whether it is marked as generated.
    """

    table: Table
    keys: pl.DataFrame
    values: Mapping[Link, Floats]
    codings: Mapping[str, Coding]
    set_aside: Mapping[str, str]
    synthetic: Mapping[str, bool]


def read_records(table: Table, sources: Sequence[Source], notes: list[Note]) -> Records:
    """Return the table's rows. Files may differ in layout, and may repeat each other."""
    files = [_read_file(table, source, notes) for source in sources]
    keys = pl.concat(
        each.keys.with_columns(file=pl.lit(i), named=pl.lit(_date_in(sources[i].name), pl.Date))
        for i, each in enumerate(files)
    )
    codings = {name: coding for each in files for name, coding in each.codings.items()}
    set_aside = {name: reason for each in files for name, reason in each.set_aside.items()}
    synthetic = {name: marked for each in files for name, marked in each.synthetic.items()}
    values = files[0].values
    if len(files) > 1:
        values = {
            link: np.concatenate(
                [each.values.get(link, _unknown(len(each.keys))) for each in files]
            )
            for link in _links(table, codings)
            if any(link in each.values for each in files)
        }
    known = np.zeros(len(keys), dtype=np.int32)
    for column in values.values():
        known += ~np.isnan(column)
    keys = keys.with_row_index("row").with_columns(
        known=known, table=pl.lit(table.name), attended=table.rows in {"visits", "snapshot"}
    )
    return Records(table, keys, values, codings, set_aside, synthetic)


def derive(link: Link, read: Callable[[Input], Floats | None], notes: list[Note]) -> Floats:
    """Return what a link gives, made missing where the codebook does not allow it."""
    found = [read(each) for each in link.inputs]
    length = max(len(values) for values in found if values is not None)
    inputs = [_unknown(length) if values is None else values for values in found]
    if not link.derivation:
        return inputs[0]
    values = DERIVATIONS[link.derivation](*inputs)
    if link.variable not in known_codings():
        return values
    if link.table:
        text = f"values could not be worked out from their row of {link.table}"
        count_rows(notes, link.variable, np.isnan(values) & ~np.isnan(inputs[0]), text)
    coding = replace(known_codings()[link.variable], missing=())
    return decode(pl.Series(link.variable, values, nan_to_null=True), coding, notes)


def _read_file(table: Table, source: Source, notes: list[Note]) -> Records:
    mapped = {each.name for link in _links(table, {}) for each in link.inputs}
    names = _names_by_key(source, {*mapped, *_TEXT_KEYS, *_NUMBER_KEYS})
    appended = appended_codings(names.keys() - mapped)
    usable = [link for link in _links(table, appended) if link.applies(names)]
    cells = _read_columns(table, source, names, [each for link in usable for each in link.inputs])
    codings = {**known_codings(), **appended}
    found: list[Note] = []

    @cache
    def read(each: Input) -> Floats | None:
        return read_cells(cells[each.name], each.reading, found) if each.name in cells else None

    values = {}
    for link in usable:
        first = link.inputs[0]
        if link.derivation or first.reading:
            values[link] = derive(link, read, found)
        else:
            values[link] = decode(cells[first.name], codings[link.variable], found)
    notes.extend(dict.fromkeys(found))  # two variables may come from one column
    shown = {each.name for link in usable if link.variable in codings for each in link.inputs}
    set_aside = {names[key]: set_aside_reason(key) for key in names.keys() - {SYNTHETIC} - shown}
    synthetic = {source.name: SYNTHETIC in cells and is_synthetic(cells[SYNTHETIC])}
    return Records(table, _keys(table, cells, notes), values, appended, set_aside, synthetic)


def _date_in(name: str) -> date | None:
    """Return the last date in a path. ADNI names a download as in MMSE_01Jan2025.csv."""
    written = [text.replace("_", "-") for text in _NAMED_DATE.findall(name)]
    return parse_dates(pl.Series(written))[0][-1] if written else None


def _names_by_key(source: Source, known: Iterable[str]) -> dict[str, str]:
    """Return the header's names, each under the maps' spelling of it."""
    spellings = {bare_key(key): key for key in known}
    names: dict[str, str] = {}
    for name in source.columns:
        key = spellings.get(bare_key(name)) or column_key(name)
        if names.setdefault(key, name) != name:
            raise InputError(f"{source.name} has both {names[key]!r} and {name!r}. Keep one.")
    return names


def _read_columns(
    table: Table, source: Source, names: Mapping[str, str], inputs: Sequence[Input]
) -> dict[str, pl.Series]:
    """Return the keys and inputs that the file has, each named as notes should name it."""
    labelled = table.columns_of in SUMMARIES
    text = {*_TEXT_KEYS, *(each.name for each in inputs if needs_text(each.reading, labelled))}
    wanted = sorted(names.keys() & {*text, *_NUMBER_KEYS, *(each.name for each in inputs)})
    numbers = {names[key] for key in wanted if key not in text}
    frame = source.read([names[key] for key in wanted], numbers)
    if frame.is_empty():
        raise InputError(f"{source.name} has a header but no rows. Download it again, or move it.")
    return {
        key: column.alias(f"{table.name}.{key}")
        for key, column in zip(wanted, frame.get_columns(), strict=True)
    }


def _links(table: Table, appended: Mapping[str, Coding]) -> list[Link]:
    listed = [link for link in links() if link.table == table.columns_of]
    return listed + [Link(name, table.columns_of, (Input(name),)) for name in sorted(appended)]


def _keys(table: Table, cells: Mapping[str, pl.Series], notes: list[Note]) -> pl.DataFrame:
    def text(*names: str) -> pl.Expr:
        present = [pl.lit(cells[name]) for name in names if name in cells]
        return pl.coalesce(*present, pl.lit(None, pl.String))

    def number(name: str) -> pl.Expr:
        column = cells[name].cast(pl.Float64, strict=False) if name in cells else None
        return pl.lit(column, pl.Float64).cast(pl.Int64, strict=False)

    person = pl.Series(read_cells(cells["RID"], "", notes), nan_to_null=True)
    days = [read_days(cells[name], notes) for name in _DATES if name in cells]
    keys = pl.select(
        person=pl.when(person == person.floor()).then(person).cast(pl.Int64, strict=False),
        code=text("VISCODE").str.to_lowercase(),
        code2=text("VISCODE2").str.to_lowercase(),
        day=pl.coalesce(*days, pl.lit(None, pl.Int32)),
        phase=text("PHASE", "COLPROT")
        .str.to_uppercase()
        .replace_strict(_PHASES, default=None, return_dtype=pl.Int8),
        site=pl.coalesce(number("SITE"), text("PTID").str.head(3).cast(pl.Int64, strict=False)),
        site_id=number("SITEID"),
        stamp=text("UPDATE_STAMP"),
    )
    if table.rows == "people" or (table.rows == "details" and not _VISIT_CODES & cells.keys()):
        # What is true for life is known from the start, whenever it was measured.
        nothing = {name: pl.lit(None, keys.schema[name]) for name in ("code", "day", "phase")}
        return keys.with_columns(code2=pl.lit("sc"), **nothing)
    return keys


def _unknown(length: int) -> Floats:
    return np.full(length, np.nan)

"""Read one table by its crosswalk: whose each row is, and what it says in the shared coding."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from rulekit._validation import Floats
from rulekit.cohort import derivations
from rulekit.cohort.codebook import Variable
from rulekit.cohort.crosswalk import Crosswalk, Input, Link, bare_key, column_key
from rulekit.cohort.decoding import Coding, decode, unexplained_skips
from rulekit.cohort.readings import needs_text, read_cells
from rulekit.cohort.spec import TableSpec
from rulekit.cohort.visits import SYNTHETIC, count_rows, is_synthetic
from rulekit.errors import InputError
from rulekit.tables.notes import Note
from rulekit.tables.source import Source

Values: TypeAlias = Floats | pd.Series
"""A variable's values: float64, or text if its levels are text."""


@dataclass(eq=False)
class Records:
    """A table's rows, from all the files that hold it."""

    table: TableSpec
    keys: pl.DataFrame  # what a hook needs to place each row, and its ``file`` in ``synthetic``
    values: dict[Link, Values]  # emptied by the join, to spare memory
    variables: dict[str, Variable]  # those that the links give, without the steps towards them
    set_aside: dict[str, str]
    synthetic: dict[str, bool]  # for each file
    used: set[str] = field(default_factory=set)  # the `bare_key` of columns that give a variable

    def frame(self, index: pd.Index) -> pd.DataFrame:
        """Return the values side by side, without a copy."""
        return pd.DataFrame(dict(enumerate(self.values.values())), index, copy=False)


class KeyColumns(NamedTuple):
    """The columns that place a table's rows, and the function that makes ``keys`` of them.

    ``taken`` are those of them that the hook decodes itself, so that no link reads them.
    """

    text: Collection[str]
    numbers: Collection[str]
    read: Callable[[Mapping[str, pl.Series]], pl.DataFrame]
    taken: Collection[str] = ()


def read_records(
    table: TableSpec,
    sources: Sequence[Source],
    walk: Crosswalk,
    keys: KeyColumns,
    notes: list[Note],
) -> Records:
    """Return the table's rows. Files may differ in layout, and may repeat each other."""
    files = [_read_file(table, source, walk, keys, notes) for source in sources]
    for number, each in enumerate(files):
        each.keys = each.keys.with_columns(file=pl.lit(number))
    if len(files) == 1:
        return files[0]
    rank = {link: place for place, link in enumerate(walk.links)}
    links = {link for each in files for link in each.values}
    return Records(
        table,
        pl.concat([each.keys for each in files], how="diagonal"),
        {
            link: np.concatenate([f.values.get(link, np.full(len(f.keys), np.nan)) for f in files])
            for link in sorted(links, key=lambda link: (rank.get(link, len(rank)), link))
        },
        {name: variable for each in files for name, variable in each.variables.items()},
        {name: reason for each in files for name, reason in each.set_aside.items()},
        {name: marked for each in files for name, marked in each.synthetic.items()},
        set().union(*(each.used for each in files)),
    )


def derive(
    link: Link, inputs: Sequence[Floats | None], walk: Crosswalk, notes: list[Note]
) -> Floats:
    """Return what a link makes of its inputs, made missing where the codebook does not allow it."""
    length = max(len(values) for values in inputs if values is not None)
    filled = [np.full(length, np.nan) if values is None else values for values in inputs]
    if not link.derivation:
        return filled[0]
    values: Floats = getattr(derivations, link.derivation)(*filled)
    if link.variable not in walk.codings:
        return values
    if link.table and link.derivation not in derivations.FILTERS:
        text = f"values could not be worked out from their row of {link.table}"
        count_rows(notes, link.variable, np.isnan(values) & ~np.isnan(filled[0]), text)
    coding = replace(walk.codings[link.variable], missing=(), recodes={})
    return decode(pl.Series(link.variable, values, nan_to_null=True), coding, notes)


def taken(values: Values, rows: NDArray[np.intp]) -> Values:
    """Return the values in these rows, and a missing value for the row -1."""
    if isinstance(values, pd.Series):
        return pd.Series(values.array.take(rows, allow_fill=True))
    return np.asarray(pd.api.extensions.take(values, rows, allow_fill=True))


def _read_file(
    table: TableSpec, source: Source, walk: Crosswalk, keys: KeyColumns, notes: list[Note]
) -> Records:
    own = table.columns_of or table.name
    links = [link for link in walk.links if link.table == own]
    mapped = {each.name for link in links for each in link.inputs}
    names = _names_by_key(source, {*mapped, *keys.text, *keys.numbers, SYNTHETIC})
    appended = walk.appended(names.keys() - mapped)
    links += [Link(name, own, (Input(name),)) for name in appended]
    available = names.keys() - keys.taken
    links = [link for link in links if link.applies(available)]
    cells = _read_columns(table, source, names, links, walk, keys)
    codings = {**walk.codings, **appended}
    giving = [link for link in links if link.variable in codings]
    used = {each.name for link in giving for each in link.inputs if not each.is_condition}
    records = Records(
        table,
        keys.read(cells),
        values={},
        variables={link.variable: codings[link.variable].variable for link in giving},
        set_aside={
            key if table.named else names[key]: walk.why_set_aside(key)
            for key in names.keys() - {SYNTHETIC} - used
        },
        synthetic={source.name: SYNTHETIC in cells and is_synthetic(cells[SYNTHETIC])},
        used=set(map(bare_key, used)),
    )
    cells = {key: cells[key] for key in available & cells.keys()}
    records.values = _decoded(cells, links, walk, codings, notes)
    return records


def _decoded(
    cells: dict[str, pl.Series],
    links: Sequence[Link],
    walk: Crosswalk,
    codings: Mapping[str, Coding],
    notes: list[Note],
) -> dict[Link, Values]:
    """Decode ``cells`` and empty it, so that a large file is never held in memory twice."""
    copies = [link for link in links if not link.derivation and not link.inputs[0].reading]
    skips = dict(
        unexplained_skips(
            {link.variable: cells[link.inputs[0].name] for link in copies[::-1]}, codings, notes
        )
    )
    uses = Counter(each.name for link in links for each in link.inputs)
    values: dict[Link, Values] = {}
    problems: list[Note] = []
    for link in links:
        columns = [cells.get(each.name) for each in link.inputs]
        if columns[0] is not None and not link.derivation and not link.inputs[0].reading:
            values[link] = decode(columns[0], codings[link.variable], problems)
        else:
            inputs = [
                None if column is None else read_cells(column, each.reading, walk, problems)
                for each, column in zip(link.inputs, columns, strict=True)
            ]
            values[link] = derive(link, inputs, walk, problems)
        if link.variable in skips:
            values[link][skips.pop(link.variable)] = np.nan
        for each in link.inputs:
            uses[each.name] -= 1
            if not uses[each.name]:
                cells.pop(each.name, None)
    notes.extend(dict.fromkeys(problems))  # two variables may come from one column
    return values


def _names_by_key(source: Source, known: Iterable[str]) -> dict[str, str]:
    """Return the header's names, each under the crosswalk's spelling of it."""
    spellings = {bare_key(key): key for key in sorted(known)}
    names: dict[str, str] = {}
    for name in source.columns:
        key = spellings.get(bare_key(name)) or column_key(name)
        if names.setdefault(key, name) != name:
            raise InputError(f"{source.name} has both {names[key]!r} and {name!r}. Keep one.")
    return names


def _read_columns(
    table: TableSpec,
    source: Source,
    names: Mapping[str, str],
    links: Sequence[Link],
    walk: Crosswalk,
    keys: KeyColumns,
) -> dict[str, pl.Series]:
    """Return the keys and inputs that the file has, each named as notes should name it."""
    inputs = [each for link in links for each in link.inputs]
    text = {*keys.text, *(each.name for each in inputs if needs_text(each.reading, walk))}
    wanted = sorted(names.keys() & {*text, *keys.numbers, SYNTHETIC, *(i.name for i in inputs)})
    numbers = {names[key] for key in wanted if key not in text}
    frame = source.read([names[key] for key in wanted], numbers)
    if frame.is_empty():
        raise InputError(f"{source.name} has a header but no rows. Download it again, or move it.")
    return {
        key: column.alias(key if table.named else f"{table.name}.{key}")
        for key, column in zip(wanted, frame.get_columns(), strict=True)
    }

"""Recognise ADNI's tables by their columns, whatever their files are called."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from rulekit.cohort.adni.column_keys import bare_key
from rulekit.cohort.map_files import map_rows
from rulekit.errors import InputError
from rulekit.tables.notes import Note
from rulekit.tables.source import Source


@dataclass(frozen=True)
class Table:
    """A kind of ADNI table.

    Attributes:
        rows: ``visits`` if a row shows that a visit was made, ``details`` if it only adds to one,
            ``people`` if it holds for life, ``snapshot`` for a TADPOLE file, which stands alone.
        needs: The header has a column from each of these sets.
        lacks: Columns that mark a look-alike.
        columns_of: The table whose links in the crosswalk apply.
    """

    name: str
    rows: str
    needs: tuple[frozenset[str], ...]
    lacks: frozenset[str]
    columns_of: str


def is_adni_table(columns: Sequence[str]) -> bool:
    """Tell whether a header is that of an ADNI or TADPOLE table that can be read."""
    return bool(_tables_in(columns))


def holds(source: Source, name: str) -> bool:
    """Tell whether a file holds the table of this name."""
    return any(table.name == name for table in _tables_in(_header(source)))


def recognise(sources: Sequence[Source], notes: list[Note]) -> dict[Table, list[Source]]:
    """Return the files that hold each table, in the map's order, and note those left out."""
    held = {source: _tables_in(_header(source)) for source in sources}
    for source in sources:
        if not held[source]:
            notes.append(
                Note(source.name, 1, "files with no ADNI table that is read were left out")
            )
    found = {table: [each for each in sources if table in held[each]] for table in _tables()}
    found = {table: files for table, files in found.items() if files}
    if not found:
        raise InputError(
            f"No ADNI table is among the {len(sources)} files found. A table is known by its "
            "columns and needs RID. Download DXSUM and the other tables in docs/adni.md, or "
            "ADNIMERGE; for any other data, name the file itself."
        )
    snapshots = [table for table in found if table.rows == "snapshot"]
    if not snapshots:
        return found
    if len(snapshots) < len(found):
        raise InputError(
            "TADPOLE's files are together with other ADNI tables, whose later visits hold the "
            "answers to its forecast. Name one file, or put the two kinds in separate folders."
        )
    for table in snapshots[1:]:
        text = f"file was left out, to keep it apart from {snapshots[0].name}; name it to read it"
        notes.append(Note(table.name, len(found[table]), text))
    return {snapshots[0]: found[snapshots[0]]}


def _header(source: Source) -> list[str]:
    """A download's manuals and notes need not be tables, but a damaged CSV may be one we need."""
    try:
        return source.columns
    except InputError as error:
        if ".csv" in source.name.lower():
            raise InputError(f"{error} If it is not a table that you need, remove it.") from error
        return []


def _tables_in(columns: Sequence[str]) -> list[Table]:
    """Return every table that the header holds, since a file merged by hand may hold several."""
    keys = set(map(bare_key, columns))
    found = [
        table
        for table in _tables()
        if all(keys & choices for choices in table.needs) and not keys & table.lacks
    ]
    return [table for table in found if table.rows == "snapshot"][:1] or found


@cache
def _tables() -> list[Table]:
    return [
        Table(
            row["table"],
            row["rows"],
            tuple(frozenset(map(bare_key, need.split("|"))) for need in row["needs"].split()),
            frozenset(map(bare_key, row["lacks"].split())),
            row["columns_of"] or row["table"],
        )
        for row in map_rows("adni_tables")
    ]

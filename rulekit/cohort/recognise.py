"""Tell by their columns which cohort some files are, and which table each holds."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath

from rulekit.cohort.crosswalk import bare_key
from rulekit.cohort.spec import CohortSpec, TableSpec, built_in_specs
from rulekit.errors import InputError
from rulekit.tables.notes import Note
from rulekit.tables.r_data import R_SUFFIXES
from rulekit.tables.source import Source

Tables = Mapping[TableSpec, Sequence[Source]]
"""The files that hold each table, in the spec's order."""

_MOST_NAMED = 10
_MOST_R_FILES = 20


def recognise(
    sources: Sequence[Source], given: CohortSpec, place: object, notes: list[Note]
) -> tuple[CohortSpec, Tables]:
    """Return the spec that applies and its tables, and note the files that are left out.

    ``given`` is the user's map. It renames or adjusts a built-in cohort, or else stands alone.
    """
    if not sources:
        only_source(sources, place)
    headers = _headers(sources, given)
    spec, is_lone = given, len(sources) == 1
    if not any((given.tables, given.time, given.diagnosis, given.onset, given.event)):
        spec, headers = _built_in(headers, given, is_lone)
    if spec.tables:
        held = {each: tables_in(headers[each], spec, is_lone=is_lone) for each in headers}
        files = {table: [each for each in held if table in held[each]] for table in spec.tables}
        tables = {table: files[table] for table in files if files[table]}
    elif is_lone or given.model_fields_set - {"person"}:
        tables = {TableSpec(name="table", needs=()): [only_source(sources, place)]}
    else:
        raise InputError(
            f"No NACC or ADNI table is among the {len(sources)} files in {place}. A table is "
            "known by its columns, such as NACCUDSD, or RID with DIAGNOSIS. For any other data, "
            "name the file itself, or list the tables in a `map`."
        )
    _note_left_out(sources, tables, notes)
    if not spec.separate:
        return spec, tables
    first, *others = tables
    text = f"file was left out, to keep it apart from {first.name}; name it to read it"
    notes.extend(Note(table.name, len(tables[table]), text) for table in others)
    return spec, {first: tables[first]}


def tables_in(columns: Iterable[str], spec: CohortSpec, *, is_lone: bool) -> list[TableSpec]:
    """Return every table that a header holds, since a file merged by hand may hold several."""
    keys = set(map(bare_key, columns))
    is_marked = is_lone and keys & set(map(bare_key, spec.marks))
    held = [
        table
        for table in spec.tables
        if (is_marked and table is spec.tables[0])
        or (
            all(keys.intersection(map(bare_key, need.split("|"))) for need in table.needs)
            and keys.isdisjoint(map(bare_key, table.lacks))
        )
    ]
    return held[:1] if spec.separate else held


def cohort_of(columns: Sequence[str], *, is_lone: bool = True) -> CohortSpec | None:
    """Return the built-in cohort that a header belongs to.

    TADPOLE's files would pass for ADNI's, so the cohort with the fewest tables is tried first.
    """
    specs = sorted(built_in_specs().values(), key=lambda spec: len(spec.tables))
    return next((spec for spec in specs if tables_in(columns, spec, is_lone=is_lone)), None)


def only_source(sources: Sequence[Source], place: object) -> Source:
    """Return the one table that was found in ``place``."""
    if not sources:
        raise InputError(f"{place} holds no tables. Name a data file, or a folder of CSV files.")
    if len(sources) > 1:
        raise InputError(
            f"{place} holds {len(sources)} tables, and a `target` or a `map` without [[tables]] "
            "describes one. Name that file; a NACC or ADNI download needs neither."
        )
    return sources[0]


def _headers(sources: Sequence[Source], given: CohortSpec) -> dict[Source, list[str]]:
    """A download's manuals and notes need not be tables, but a damaged CSV may be one we need."""
    if len(sources) == 1:
        return {sources[0]: sources[0].columns}
    headers = {}
    for source in _without_spare_r_files(sources, given):
        try:
            headers[source] = source.columns
        except InputError as error:
            if ".csv" in source.name.lower():
                message = f"{error} If it is not a table that you need, remove it."
                raise InputError(message) from error
    return headers


def _without_spare_r_files(sources: Sequence[Source], given: CohortSpec) -> Sequence[Source]:
    """An R file must be parsed whole to show its header, so a package's are picked by name."""
    paths = {source: PurePath(source.name) for source in sources}
    r_files = {source for source, path in paths.items() if path.suffix.lower() in R_SUFFIXES}
    if len(r_files) <= _MOST_R_FILES:
        return sources
    tables = [table for spec in (given, *built_in_specs().values()) for table in spec.tables]
    names = {bare_key(table.r_name or table.name) for table in tables}
    return [each for each in sources if each not in r_files or bare_key(paths[each].stem) in names]


def _built_in(
    headers: dict[Source, list[str]], given: CohortSpec, is_lone: bool
) -> tuple[CohortSpec, dict[Source, list[str]]]:
    """Return the cohort that lies highest in the folder, adjusted by the map, and its files."""
    cohorts = {source: cohort_of(header, is_lone=is_lone) for source, header in headers.items()}
    known = {source: spec for source, spec in cohorts.items() if spec}
    if not known:
        return given, headers
    top = min(known, key=lambda source: source.name.count("/"))
    spec = known[top]
    for source, other in known.items():
        if other is not spec and source.name.count("/") == top.name.count("/"):
            raise InputError(
                f"{top.name} is {spec.name}'s and {source.name} is {other.name}'s, and cohorts are "
                "never joined. Name one file, or put the two kinds in separate folders."
            )
    changes = {key: getattr(given, key) for key in given.model_fields_set}
    if extra := changes.keys() - {"name", "study", "synthetic", *spec.adjustable}:
        if "columns" in spec.adjustable:
            raise InputError(
                f"A {spec.name} file has its own {' and '.join(sorted(extra))}. "
                "Keep only the [columns] sections of the map."
            )
        return given, headers
    if given.name:  # the layout may be borrowed, as AIBL borrows ADNI's
        changes["study"] = given.study
    if not spec.crosswalk:
        changes.pop("person", None)
    return spec.model_copy(update=changes), {s: headers[s] for s in known if known[s] is spec}


def _note_left_out(sources: Sequence[Source], tables: Tables, notes: list[Note]) -> None:
    read = {source for files in tables.values() for source in files}
    names = [source.name for source in sources if source not in read]
    text = "files with no table that is read here were left out"
    if len(names) > _MOST_NAMED:
        notes.append(Note("files", len(names), text))
    else:
        notes.extend(Note(name, 1, text) for name in names)

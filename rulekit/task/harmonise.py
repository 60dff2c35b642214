"""Fill a retired test's column from the test that replaced it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from importlib import resources
from pathlib import Path

import pandas as pd

from rulekit.cohort.codebook import Substitute, Variable
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.vocabulary import vocabulary
from rulekit.errors import InputError
from rulekit.tables.cells import fold, parse_numbers
from rulekit.tables.find import find_sources
from rulekit.task.columns import with_columns

OBSERVED, CONVERTED = "older tests", "newer tests, converted"
_HEADER = ("new_test", "old_test", "new_score", "old_score")


def load_conversions(file: str | Path | None = None) -> Mapping[str, Substitute]:
    """Return each retired test's substitute, from Monsell et al. (2016) or a user's file."""
    return _built_in() if file is None else _read(Path(file))


def harmonised(cohort: Cohort, substitutes: Mapping[str, Substitute]) -> Cohort:
    """Return the cohort with each older test filled, where empty, from its substitute.

    A score that the table lacks stays missing. Doing this twice changes nothing.
    """
    codebook, columns = dict(cohort.codebook), {}
    for name, substitute in substitutes.items():
        newer = codebook.get(substitute.name)
        if _marker(name) in cohort.visits or not (newer or name in codebook):
            continue
        older = codebook.get(name) or _absent_test(name, cohort)
        codebook[name] = replace(older, substitute=substitute)
        if newer is None:
            continue
        observed = cohort.visits.reindex(columns=[name])[name]
        if not all(map(pd.api.types.is_float_dtype, (observed, cohort.visits[newer.name]))):
            raise InputError(f"{newer.name} cannot be converted to {name}: both must hold numbers.")
        converted = cohort.visits[newer.name].map(substitute.table)
        columns[name] = observed.fillna(converted)
        columns[_marker(name)] = observed.isna() & converted.notna()
        if newer.role == "prognostic" and older.role in {"predictor", "prognostic"}:
            codebook[newer.name] = replace(newer, role="optional", reason=f"it fills {name}")
    return replace(cohort, visits=with_columns(cohort.visits, columns), codebook=codebook)


def converted_cells(rows: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Return where harmonised visits hold a converted score, for those of ``names`` that do."""
    held = {name: rows[_marker(name)] for name in names if _marker(name) in rows}
    return pd.DataFrame({k: v.array for k, v in held.items() if v.any()}, index=rows.index)


def batteries(rows: pd.DataFrame, names: Iterable[str]) -> pd.Series | None:
    """Return which tests each visit used, or None if no score among ``names`` was converted."""
    converted = converted_cells(rows, names)
    if converted.columns.empty:
        return None
    battery = converted.any(axis=1).map({True: CONVERTED, False: OBSERVED})
    return battery.where(rows[converted.columns].notna().any(axis=1))


def _marker(name: str) -> str:
    return f"{name} was converted"


def _absent_test(name: str, cohort: Cohort) -> Variable:
    """Describe an older test that the source lacks. In a user's own table it must be asked for."""
    variable = _described(name)
    if cohort.target or cohort.event:
        return replace(variable, role="optional", reason="is not a column of this table")
    return variable


def _described(name: str) -> Variable:
    known = vocabulary().get(name)
    return known.variable if known else Variable(name, name, "continuous", is_score=True)


@cache
def _built_in() -> Mapping[str, Substitute]:
    with resources.as_file(resources.files("rulekit.data_maps") / "conversions.csv") as file:
        return _read(file)


def _read(file: Path) -> dict[str, Substitute]:
    if file.is_dir():
        raise InputError(f"`conversions` must be one file, and {file} is a folder.")
    source = find_sources(file)[0]
    columns = {fold(column): column for column in source.columns}
    if lacking := [name for name in _HEADER if fold(name) not in columns]:
        raise InputError(f"The conversions in {file.name} lack the column {lacking[0]}. Add it.")
    cells = source.read([columns[fold(name)] for name in _HEADER])
    new, old, new_score, old_score = (cells[columns[fold(name)]] for name in _HEADER)
    rows = pd.DataFrame(
        zip(new, old, parse_numbers(new_score), parse_numbers(old_score), strict=True),
        columns=list(_HEADER),
    ).drop_duplicates()
    if rows.isna().any(axis=None):
        raise InputError(f"Each row of {file.name} needs two tests and two numbers. Mend the gaps.")
    return {str(name): _substitute(table, file) for name, table in rows.groupby("old_test")}


def _substitute(rows: pd.DataFrame, file: Path) -> Substitute:
    table = rows.set_index("new_score")["old_score"].sort_index()
    new, old = rows.iloc[0][["new_test", "old_test"]]
    if rows["new_test"].nunique() > 1 or not table.index.is_unique:
        raise InputError(f"{file.name} converts to {old} in two ways. Keep one for each score.")
    if not table.is_monotonic_increasing:
        raise InputError(f"In {file.name}, {old} falls as {new} rises. Check that conversion.")
    return Substitute(new, _described(new).label, table.to_dict())

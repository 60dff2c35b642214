"""Read any table: with a target column, or with a map that makes it a longitudinal cohort."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd
import polars as pl

from rulekit.cohort import table_visits, visits
from rulekit.cohort.cells import decode, fold, to_labels
from rulekit.cohort.cohort import Cohort, Landmark, Note
from rulekit.cohort.columns import (
    IDENTIFIER,
    Column,
    could_be_a_variable,
    find_column,
    names_people,
    read_column,
    recoded,
    why_not_a_variable,
)
from rulekit.cohort.leaks import copies_outcome
from rulekit.cohort.nacc_codebook import (
    LANDMARKS,
    UNLISTED,
    faq_total,
    is_nacc_table,
    nacc_codings,
    set_aside_reason,
)
from rulekit.cohort.repeats import one_row_each
from rulekit.cohort.source import Source
from rulekit.cohort.table_map import REFUSED, ColumnMap, TableMap
from rulekit.cohort.unknown_codes import without_unknowns
from rulekit.errors import InputError

_ALWAYS_NEEDED = {"id", "time"}
_MAY_BE_VARIABLES = {"time", "site"}
_NACC_FORMS = {"cdr", "npiq", "gds", "faq"}
_LANDMARK_NAMES: Mapping[str, Landmark] = {
    "age": "age",
    "sex": "sex",
    "gender": "sex",
    "race": "race",
}
_ADULT_AGES = (18, 120)


def read_table(source: Source, table_map: TableMap, *, unlabelled: bool = False) -> Cohort:
    """Return the cohort in a table that is neither NACC's nor ADNI's."""
    _require_outcome(source, table_map, unlabelled)
    rows, cells = read_cells(source)
    notes: list[Note] = []
    markers = [cells.pop(name) for name in list(cells) if name.upper() == visits.SYNTHETIC]
    used = _purposes(cells, table_map, unlabelled, notes)
    known = _known_columns(cells, table_map, unlabelled)
    cells = _cleaned(cells, source, used, known, table_map, notes)
    facts = table_visits.visit_facts(_by_purpose(cells, used, known), table_map, len(rows), notes)
    columns, set_aside = _variables(cells, used, known, facts["outcome"], notes)
    if unlabelled:
        columns, set_aside = _with_doubtful(cells, columns, set_aside, used, notes)
    by_name = _by_name(columns)
    values = pd.DataFrame({name: column.values for name, column in by_name.items()}, facts.index)
    if "id" not in used and not unlabelled:
        facts = facts[one_row_each(cells, columns, set_aside, known, facts["outcome"], notes)]
    facts = _timeline(facts, values, rows, used, table_map, notes)
    keys = facts[["person", "years"]].assign(**visits.outcome_columns(facts, table_map.target))
    return Cohort(
        name=table_map.name or PurePath(source.name).name.split(".")[0],
        layout="table of visits" if table_map.time else "table",
        visits=pd.concat([keys, values.reindex(facts.index)], axis=1).reset_index(drop=True),
        people=table_visits.people(facts, table_map, notes),
        codebook={name: column.variable for name, column in by_name.items()},
        set_aside=dict(sorted(set_aside.items())),
        notes=visits.sorted_notes(notes),
        landmarks=_landmarks(columns, table_map, unlabelled),
        target=used.get("target", table_map.target),
        records_cause=_records_cause(table_map),
        synthetic=any(map(visits.is_synthetic, markers)),
        exact_onset=table_map.onset is not None,
    )


def read_cells(source: Source) -> tuple[np.ndarray, dict[str, pl.Series]]:
    """Return each row's number in the file, and every column as text, in order of name."""
    row_numbers, table = source.read_numbered(sorted(source.columns))
    if table.is_empty():
        raise InputError(f"{source.name} has a header but no rows. Export it again.")
    cells = {column.name: column for column in table}
    # Two files that were pasted together leave a header among the rows.
    is_header = pl.DataFrame([(c == c.name).fill_null(False) for c in table]).sum_horizontal()
    if (repeats := (2 * is_header > table.width).arg_true()).len():
        raise InputError(
            f"{source.name} repeats its header {row_numbers[repeats[0]]} rows down. Remove it."
        )
    padding = [name for name in cells if name.startswith("Unnamed: ") and not cells[name].count()]
    return row_numbers.cast(pl.Int64).to_numpy(), {n: cells[n] for n in cells if n not in padding}


def in_words(cells: pl.Series, source: Source) -> pl.Series:
    """Return SPSS or Stata codes as their labels, if the file labels every code in the column."""
    labels = source.value_labels.get(cells.name, {})
    words = {str(code).removesuffix(".0"): label for code, label in labels.items()}
    if words and to_labels(cells).is_in(list(words)).all():
        return to_labels(cells).replace(words)
    return cells


def _require_outcome(source: Source, table_map: TableMap, unlabelled: bool) -> None:
    if not (unlabelled or table_map.target or table_map.diagnosis or table_map.onset):
        raise InputError(
            f"{source.name} is not a NACC or ADNI table. Name its column of classes with --target, "
            "or describe it with --map; `rulekit inspect` can write a starter map."
        )


def _purposes(
    cells: Mapping[str, pl.Series], table_map: TableMap, unlabelled: bool, notes: list[Note]
) -> dict[str, str]:
    """Return the column that serves each purpose."""
    used = {
        purpose: find_column(name, list(cells), f"{purpose} column")
        for purpose, name in table_visits.purposes(table_map).items()
        if purpose in _ALWAYS_NEEDED or not _may_skip(name, cells, unlabelled)
    }
    if "id" in used and used["id"] in (used.get("target"), used.get("diagnosis")):
        raise InputError(f"{used['id']!r} cannot be both the id and the outcome. Name two columns.")
    if "id" not in used and (person := _repeating_identifier(cells, used)):
        repeats = len(cells[person]) - cells[person].n_unique()
        notes.append(Note(person, repeats, "rows repeat a person, so this column was used as --id"))
        used["id"] = person
    return used


def _cleaned(
    cells: Mapping[str, pl.Series],
    source: Source,
    used: Mapping[str, str],
    known: Mapping[str, ColumnMap],
    table_map: TableMap,
    notes: list[Note],
) -> dict[str, pl.Series]:
    """Return the columns without codes for "not known", and in words where the file has them."""
    keys = {used[purpose] for purpose in _ALWAYS_NEEDED & used.keys()}
    coded = {name for name, stated in known.items() if stated.recode or stated.levels}
    cleaned = without_unknowns(cells, source, keys | coded, notes)
    for name in cleaned.keys() - keys:
        column = cleaned[name] if name in known else in_words(cleaned[name], source)
        cleaned[name] = recoded(column, {}, table_map.missing)
    return cleaned


def _by_purpose(
    cells: Mapping[str, pl.Series], used: Mapping[str, str], known: Mapping[str, ColumnMap]
) -> dict[str, pl.Series]:
    stated = {name: known.get(name, ColumnMap()) for name in used.values()}
    return {
        purpose: recoded(cells[name], stated[name].recode, stated[name].missing)
        for purpose, name in used.items()
    }


def _may_skip(name: str, columns: Mapping[str, object], unlabelled: bool) -> bool:
    """Tell whether a mapped column is absent from a table that is only to be predicted on."""
    return unlabelled and fold(name) not in map(fold, columns)


def _repeating_identifier(cells: Mapping[str, pl.Series], used: Mapping[str, str]) -> str | None:
    """Return a person's identifier that repeats, lest a person fall on both sides of a split."""
    repeating = [
        column
        for name, column in cells.items()
        if name not in used.values()
        and names_people(column)
        and column.drop_nulls().is_duplicated().any()
    ]
    if len(repeating) > 1 or any(column.has_nulls() for column in repeating):
        names = " and ".join(repr(column.name) for column in repeating)
        raise InputError(
            f"People have several rows, to judge by {names}. "
            "Name the column that identifies a person with --id."
        )
    return repeating[0].name if repeating else None


def _known_columns(
    cells: Mapping[str, pl.Series], table_map: TableMap, unlabelled: bool
) -> dict[str, ColumnMap]:
    """Return what is known of columns: from the map, or else from a name and codes of NACC's."""
    known = {
        name: ColumnMap(nacc=name, role="predictor") if table_map.target else ColumnMap(nacc=name)
        for name in nacc_namesakes(cells)
    }
    stated = dict.fromkeys(table_map.landmarks.values()) | table_map.columns
    for written, column in stated.items():
        if not _may_skip(written, cells, unlabelled):
            name = find_column(written, list(cells), "column in the map")
            known[name] = column or known.get(name, ColumnMap())
    return known


def nacc_namesakes(cells: Mapping[str, pl.Series]) -> list[str]:
    """Return the columns with the name and codes of a NACC variable, if the table plainly has some.

    Left as plain numbers, their 8 and 9 for "never did" and "unknown" would read as most severe.
    """
    codings = {
        name: nacc_codings()[name.upper()] for name in cells if name.upper() in nacc_codings()
    }
    fitting = []
    for name, coding in codings.items():
        try:
            decode(cells[name], coding, [])
        except InputError:
            continue
        fitting.append(name)
    telling = [
        name
        for name in fitting
        if codings[name].variable.group in _NACC_FORMS or name.upper().startswith("NACC")
    ]
    return fitting if len(telling) > 1 else []


def _variables(
    cells: Mapping[str, pl.Series],
    used: Mapping[str, str],
    known: Mapping[str, ColumnMap],
    outcome: pd.Series,
    notes: list[Note],
) -> tuple[dict[str, Column], dict[str, str]]:
    """Return the variables by their column's name, and why each other column is not one."""
    set_aside = {
        name: f"the {purpose} column"
        for purpose, name in used.items()
        if not (purpose in _MAY_BE_VARIABLES and name in known)
    }
    columns, is_nacc = {}, is_nacc_table(cells)
    for name in cells.keys() - set_aside.keys():
        stated = known.get(name, ColumnMap())
        if stated.role == "refused":
            set_aside[name] = REFUSED
        elif name not in known and (
            reason := _nacc_reason(name.upper(), is_nacc) or why_not_a_variable(cells[name])
        ):
            set_aside[name] = reason
        else:
            # A time column's unreadable cells are already counted.
            column = read_column(cells[name], stated, [] if name == used.get("time") else notes)
            columns[name] = (
                column if stated.role and not stated.nacc else _vetted(column, outcome, notes)
            )
    return dict(sorted(columns.items())), set_aside


def _with_doubtful(
    cells: Mapping[str, pl.Series],
    columns: Mapping[str, Column],
    set_aside: Mapping[str, str],
    used: Mapping[str, str],
    notes: list[Note],
) -> tuple[dict[str, Column], dict[str, str]]:
    """Keep, as optional, what saved rules may need but these rows are too few to vouch for."""
    kept = dict(columns)
    for name, reason in set_aside.items():
        column = cells[name]
        if name in used.values() or reason != why_not_a_variable(column):
            continue
        if reason == IDENTIFIER or not could_be_a_variable(column):
            continue
        with suppress(InputError):  # it really is free text
            read = read_column(column, ColumnMap(), notes)
            variable = replace(read.variable, role="optional", reason=reason)
            kept[name] = replace(read, variable=variable)
    return kept, {name: reason for name, reason in set_aside.items() if name not in kept}


def _nacc_reason(name: str, is_nacc: bool) -> str | None:
    """Keep NACC's allow-list for its own files, and its known leaks out of any other."""
    reason = set_aside_reason(name)
    return reason if is_nacc or (name.startswith("NACC") and reason != UNLISTED) else None


def _vetted(column: Column, outcome: pd.Series, notes: list[Note]) -> Column:
    variable = column.variable
    if variable.role != "predictor":
        return column
    if not copies_outcome(pd.Series(column.values), variable.kind, outcome):
        return column
    text = "rows have an outcome that this column all but copies; it is used only with --with"
    notes.append(Note(variable.name, int(outcome.count()), text))
    optional = replace(variable, role="optional", reason="all but copies the outcome")
    return replace(column, variable=optional)


def _by_name(columns: Mapping[str, Column]) -> dict[str, Column]:
    by_name: dict[str, Column] = {}
    for column in columns.values():
        if by_name.setdefault(name := column.variable.name, column) is not column:
            raise InputError(
                f"Two columns would both be {name!r}. Rename or refuse one in the map."
            )
    items = {name: np.asarray(c.values) for name, c in by_name.items() if c.variable.group == "faq"}
    if "FAQTOTAL" not in by_name and (total := faq_total(items)) is not None:
        by_name["FAQTOTAL"] = Column(nacc_codings()["FAQTOTAL"].variable, total)
    return {name: by_name[name] for name in sorted(by_name, key=lambda name: (fold(name), name))}


def _timeline(
    facts: pd.DataFrame,
    values: pd.DataFrame,
    row_numbers: np.ndarray,
    used: Mapping[str, str],
    table_map: TableMap,
    notes: list[Note],
) -> pd.DataFrame:
    """Return the facts of the rows to keep, in order, with ``person`` and ``years``."""
    if "id" not in used:
        order = visits.by_content(values.loc[facts.index], facts)
        facts = facts.assign(row=row_numbers[facts.index]).loc[order]
        width = len(str(len(facts)))
        return facts.assign(person=[f"p{n + 1:0{width}}" for n in range(len(facts))], years=np.nan)
    facts = facts[visits.placed_rows(facts, used["id"], used.get("time"), notes)]
    if "time" not in used:
        order = visits.by_content(facts["person"], values.loc[facts.index], facts)
        return facts.loc[order].assign(years=np.nan)
    facts = facts.loc[visits.ordered_rows(facts, values, ["person", "time"], notes)]
    if table_map.onset and {"onset status", "onset time"} <= used.keys():
        facts = table_visits.with_onsets(facts, table_map.onset, notes)
    return facts.assign(years=visits.years_since_first(facts))


def _landmarks(
    columns: Mapping[str, Column], table_map: TableMap, unlabelled: bool
) -> dict[Landmark, str]:
    landmarks = {
        landmark: column.variable.name
        for name, column in columns.items()
        if (landmark := _LANDMARK_NAMES.get(fold(name))) and _can_be(landmark, column)
    }
    renamed = {c.variable.name for c in columns.values() if c.variable.group != "other"}
    landmarks |= {landmark: name for landmark, name in LANDMARKS.items() if name in renamed}
    for landmark, name in table_map.landmarks.items():
        if not _may_skip(name, columns, unlabelled):
            column = columns[find_column(name, list(columns), f"variable for {landmark}")]
            if landmark in ("age", "severity") and isinstance(column.values, pd.Series):
                raise InputError(f"The landmark {landmark} must be a number, but {name!r} is text.")
            landmarks[landmark] = column.variable.name
    return dict(sorted(landmarks.items()))


def _can_be(landmark: Landmark, column: Column) -> bool:
    if landmark != "age":
        return column.variable.kind != "continuous"
    values = pd.Series(column.values).dropna()
    return values.dtype == float and bool(values.between(*_ADULT_AGES).all())


def _records_cause(table_map: TableMap) -> bool:
    if table_map.onset:
        return table_map.onset.event == "AD"
    diagnosis = table_map.diagnosis
    return diagnosis is None or bool(diagnosis.AD) or not diagnosis.dementia

"""What ``inspect`` prints."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rulekit._text import plural
from rulekit.cohort.inspection import Inspection
from rulekit.report.blocks import Block, Heading, Text
from rulekit.report.format import first_few, names_by_value
from rulekit.report.sections.people import notes_table
from rulekit.study.overview import counted
from rulekit.study.table import Prominence, Row, Table, written

_MOST_LISTED = 40


def inspection_blocks(cohort: Inspection) -> Iterator[Block | Heading]:
    yield Heading(f"{cohort.name} ({cohort.layout})")
    size = plural(cohort.people, "person", "people")
    if cohort.follow_up_years is not None:
        size += f", {cohort.visits:,} visits"
        size += f", observed for a median of {written(cohort.follow_up_years, '.1f')} years"
    elif cohort.visits != cohort.people:
        size += f" in {cohort.visits:,} rows"
    roles = Counter(variable.role for variable in cohort.variables)
    used = f"{roles['predictor']:,} of {plural(len(cohort.variables), 'variable')}"
    yield Text(f"{size}. By default, {used} are predictors.", "brief")
    groups = Counter(v.group for v in cohort.variables if v.role == "predictor")
    if len(groups) > 1:
        yield Text(f"Predictors by group: {counted(groups)}.", "brief")
    yield _diagnoses(cohort)
    yield replace(notes_table(cohort.name, cohort.notes, "brief"), ranked=False)
    yield _unused(cohort)
    yield _variables(cohort)


def _diagnoses(cohort: Inspection) -> Table:
    rows: list[Row] = []
    for label, n in cohort.diagnoses.items():
        first = cohort.first_diagnoses.get(label, 0)
        if cohort.follow_up_years is None:
            rows.append({"class": label, "rows": n})
        else:
            rows.append({"diagnosis": label, "first visits": first, "all visits": n})
    notes = []
    if not cohort.records_cause:
        notes.append("No cause of dementia is recorded: count all dementia with `dementia='any'`.")
    return Table("", cohort.target or "Diagnoses", rows, notes=notes, level="brief")


def _unused(cohort: Inspection) -> Table:
    unused = {v.name: v.reason for v in cohort.variables if v.role != "predictor" and v.reason}
    reasons = names_by_value(unused | cohort.set_aside)
    rows = [{"why": reason, "columns": first_few(names)} for reason, names in reasons.items()]
    return Table("", "Not used by default", rows, level="brief")


def _variables(cohort: Inspection) -> Table:
    versions = {f"v{version}": version for version in cohort.form_versions}
    rows: list[Row] = []
    for variable in cohort.variables:
        row: Row = {"variable": variable.name, "kind": variable.kind}
        if cohort.target is None:
            row |= {"group": variable.group}
        row |= {"role": variable.role, "missing": variable.missing}
        row |= {column: variable.missing_by_version.get(v) for column, v in versions.items()}
        row["invalid"] = variable.invalid or ""
        if any(each.maps_across for each in cohort.variables):
            del row["kind"]
            row["shared"] = "yes" if variable.maps_across else ""
        rows.append(row)
    notes = ["Invalid values were made missing."]
    if rows and "shared" in rows[0]:
        notes.append("A shared variable is in both NACC and ADNI.")
    if versions:
        notes.append("The v columns give the missing share within each form version.")
    formats = dict.fromkeys(("missing", *versions), ".0%")
    level: Prominence = "brief" if len(rows) <= _MOST_LISTED else "main"
    return Table("", "Variables", rows, notes=notes, formats=formats, level=level, ranked=True)

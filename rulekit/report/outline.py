"""What each command prints, in order."""

from collections.abc import Iterator

from rulekit._text import percent
from rulekit.cohort.inspection import Inspection
from rulekit.report import cohort_tables, rule_tables, score_tables
from rulekit.report.exhibit_tables import exhibit_table
from rulekit.report.rule_tables import by_method
from rulekit.report.table import Table, names_by_value
from rulekit.report.terminal import Block, Heading
from rulekit.report.wording import WEIGHTED, decimal, read_lines
from rulekit.study.results import Result, TaskResult

_RULES_IN_BRIEF = 2
_KEY = (
    "Each cell gives the share of covered people who had the label, and the count; else is that "
    "share where the rule is false. Brackets hold 95% intervals. p is from the test people, "
    "corrected over the method's rules."
)


def study_outline(result: Result) -> Iterator[Block]:
    for cohort in result.cohorts:
        yield from read_lines(cohort)
    if result.command == "run" and len(result.tasks) > 1:
        yield from _whole_study(result)
        return
    (found,) = result.tasks
    yield from _opening(found)
    if found.split:
        yield cohort_tables.flow_table(found.task, found.split, result.data.name)
    if result.command == "select" and found.selection:
        yield cohort_tables.selected_table(found.selection, found.task)
        yield cohort_tables.dropped_table(found.selection)
    if found.scores:
        title = "On the test people"
        yield from score_tables.all_tables(title, found.scores, found.baselines, found.task)
    if result.command in {"rules", "run"}:
        yield from _rules(found)
    yield from map(exhibit_table, found.exhibits)
    if found.cross_validation:
        yield from score_tables.cross_validation_tables(found.cross_validation, found.task)
    yield from _validation(result, found)


def inspection_outline(found: Inspection) -> Iterator[Block]:
    yield f"{found.name} ({found.layout}): {found.people:,} people, {found.visits:,} visits."
    if found.follow_up_years is not None:
        yield f"Median follow-up: {decimal(found.follow_up_years, 1)} years."
    diagnoses = [
        (label, f"{found.first_diagnoses.get(label, 0):,}", f"{n:,}")
        for label, n in found.diagnoses.items()
    ]
    notes = ["No cause of dementia is recorded: use --dementia any."] * (not found.records_cause)
    yield Table(found.target or "Diagnoses", ("", "First visits", "All visits"), diagnoses, notes)
    yield _variables(found)
    unused = {v.name: v.reason for v in found.variables if v.role != "predictor" and v.reason}
    reasons = names_by_value(unused | found.set_aside)
    aside = [(reason, f"{len(names):,}", _first_few(names)) for reason, names in reasons.items()]
    yield Table("Not used by default", ("Why", "Columns", "Names"), aside, words=(0, 2))
    yield cohort_tables.notes_table(found.name, found.notes)


def _variables(found: Inspection) -> Table:
    rows = [
        (
            variable.name,
            variable.group,
            variable.role,
            percent(variable.missing),
            *(percent(variable.missing_by_version.get(version)) for version in found.form_versions),
            f"{variable.invalid:,}" if variable.invalid else "",
            "yes" if variable.maps_across else "",
        )
        for variable in found.variables
    ]
    versions = [f"v{version}" for version in found.form_versions]
    columns = ("Variable", "Group", "Role", "Missing", *versions, "Invalid", "Maps")
    notes = ["Invalid values were made missing. A variable that maps is in both NACC and ADNI."]
    if found.form_versions:
        notes.append("The v columns give the missing share within each form version.")
    return Table("Variables", columns, rows, notes, words=(0, 1, 2))


def _first_few(names: list[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + ", ..." * (len(names) > most)


def _opening(found: TaskResult) -> Iterator[Block]:
    yield Heading(found.task.title)
    yield f"Among {found.task.population}."
    yield from (*found.notes, *cohort_tables.fallback_notes(found.selection))


def _rules(found: TaskResult) -> Iterator[Block]:
    fitted = {result.method: result for result in found.methods}
    for method, findings in by_method(found).items():
        result = fitted.get(method)
        table = rule_tables.rules_table(method, findings, result.search if result else None)
        yield from [table] if findings else [Heading(f"{table.title}: none"), *table.notes]
        if result and result.model and result.model.positive is not None:
            yield rule_tables.card_table(result.model)
    if found.rules:
        yield f"\n{_KEY}"
    yield rule_tables.trial_table(found.rules, found.task)
    if found.methods:
        yield rule_tables.methods_table(found.methods, found.baselines)
    if agreement := found.agreement:
        yield rule_tables.conditions_table(found.rules, found.task)
        yield rule_tables.picks_table(agreement, found.task)
    if common := score_tables.common_table(found):
        yield common


def _validation(result: Result, found: TaskResult) -> Iterator[Block]:
    if found.validation is None or result.external_data is None:
        return
    validation, other = found.validation, result.external_data.name
    home = cohort_tables.home_name(result, found)
    yield Heading(f"External validation on {other}")
    yield from cohort_tables.lost_notes(found, validation, other)
    yield cohort_tables.flow_table(validation.task, None, other)
    if scores := (*validation.scores, *validation.rule_scores):
        yield from score_tables.all_tables(f"On {other}", scores, validation.baselines, found.task)
    yield cohort_tables.shift_table(validation, home, other, found.variables)
    for method, findings in by_method(found).items():
        yield rule_tables.replication_table(method, findings, home, other)


def _whole_study(result: Result) -> Iterator[Block]:
    for found in result.tasks:
        yield from _opening(found)
        yield from map(exhibit_table, found.exhibits)
        if found.cross_validation:
            yield score_tables.cross_validation_tables(found.cross_validation, found.task)[0]
        if not found.rules:
            yield "No rule met the limits."
            continue
        method = found.rules[0].method
        yield rule_tables.rules_table(method, by_method(found)[method][:_RULES_IN_BRIEF], None)
        if found.task.weighted:
            yield WEIGHTED
    yield f"\n{_KEY} The report has every rule."
    yield from map(score_tables.summary_table, result.summaries)
    if result.external_data is None:
        yield "\nNo external cohort was named (--adni or --external), so nothing is validated."
    else:
        notes = [note for t in result.tasks if t.validation for note in t.validation.notes]
        yield from (f"\nValidation: {note}" for note in dict.fromkeys(notes))
    yield from (f"\nSkipped. {reason}" for reason in result.skipped)

"""Who was studied: the flow of participants, and their characteristics."""

from collections.abc import Iterator, Sequence
from functools import partial

from rulekit._text import plural
from rulekit.report.blocks import Blocks, Figure, Section, Text
from rulekit.report.figures.cohort import Stage, flow_size, plot_flow
from rulekit.report.format import other_name
from rulekit.study.overview import CohortOverview, SplitOverview, TaskOverview, counted
from rulekit.study.results import Result, TaskResult
from rulekit.study.score.result import CohortEvidence
from rulekit.study.table import Prominence, Row, Table
from rulekit.study.tables.leading import is_card_alone
from rulekit.study.tables.names import cohort_name
from rulekit.tables.notes import Note
from rulekit.task.flow import FlowStep

_MOST_NOTES = 3
_HELD_OUT = {"person": "Test", "latest": "Test (latest entrants)", "centre": "Test (whole centres)"}


def reading_blocks(cohort: CohortOverview, level: Prominence = "brief") -> Blocks:
    """Say what was read, and what reading it dropped or changed."""
    size = plural(cohort.people, "person", "people")
    if cohort.visits != cohort.people:
        size += f" in {cohort.visits:,} rows"
    yield Text(f"Read {cohort_name(cohort)} ({cohort.layout}): {size}.", level)
    yield notes_table(cohort.name, cohort.notes, level)


def reading_line(cohort: CohortOverview) -> Text | None:
    """Say in a few words what reading a user's own data dropped or changed."""
    if cohort.synthetic or not cohort.notes:
        return None
    notes = [f"{note.subject}: {note.text} ({note.count:,})" for note in cohort.notes[:_MOST_NOTES]]
    if more := len(cohort.notes[_MOST_NOTES:]):
        notes.append(f"and {more:,} more")
    return Text(f"In reading {cohort.name}, {'; '.join(notes)}.", "brief")


def population(task: TaskOverview) -> str:
    """Say whom a task is about, and how many of the cohort that is."""
    return f"Among {task.population}. {included(task)}"


def included(task: TaskOverview) -> str:
    n, everyone = task.at_risk or task.flow[-1].remaining, task.flow[0].remaining
    classes = "" if task.weighted else f" ({counted(task.counts)})"
    return f"{'All' if n == everyone else f'{n:,} of'} {everyone:,} were included{classes}."


def notes_table(name: str, notes: Sequence[Note], level: Prominence) -> Table:
    rows: list[Row] = [
        {"where": note.subject, "count": note.count, "what happened": note.text} for note in notes
    ]
    title = f"Left out or changed in reading {name}"
    return Table("", title, rows, level=level, ranked=True)


def _blocks(result: Result, answer: TaskResult) -> Blocks:
    task, split = answer.task, answer.split
    is_developed = bool(split) or result.command == "score"
    card = answer.card if is_card_alone(answer) else None
    if is_developed:
        yield from _cohort(
            "", task, split, cohort_name(result.data), "main", card.development if card else None
        )
    if split and split.mostly_missing:
        yield Text(f"{_sparse(split)}.", "brief")
    if answer.validation:
        level: Prominence = "detail" if is_developed else "main"
        task, name = answer.validation.task, other_name(result)
        yield from _cohort("-external", task, None, name, level, card.external if card else None)


def _cohort(
    suffix: str,
    task: TaskOverview,
    split: SplitOverview | None,
    name: str,
    level: Prominence,
    scored: CohortEvidence | None,
) -> Blocks:
    stages, caption = _stages(task, split, name), _at_risk(task)
    if scored:  # a card uses everyone included, whether or not their outcome is known
        stages, caption = stages[:2], ""
        if scored.withheld:
            blank = f"Too many of the card's items blank: {scored.withheld:,}"
            stages.append(([blank], [f"Given a risk: {scored.n:,} {scored.unit}"]))
    title, draw = f"Participant flow in {name}", partial(plot_flow, stages)
    yield Figure(f"flow{suffix}", title, caption, draw, flow_size(stages), level)
    yield _flow_table(stages, name)
    yield _characteristics(suffix, task, name, level)


def _stages(task: TaskOverview, split: SplitOverview | None, name: str) -> list[Stage]:
    first, *steps = task.flow
    stages: list[Stage] = [([], [f"In {name}: {first.remaining:,} people"])]
    last = "Included"
    if task.at_risk is not None:
        entry = [step for step in steps if step.remaining >= task.at_risk]
        stages.append((_reasons(entry), [f"Included and at risk: {task.at_risk:,} people"]))
        steps, last = steps[len(entry) :], f"Outcome known at year {task.horizon:g}"
    stage = [f"{last}: {task.flow[-1].remaining:,} people", counted(task.counts)]
    stages.append((_reasons(steps), stage))
    if split:
        stages.append(([_sparse(split)] if split.mostly_missing else [], _sides(split)))
    return stages


def _reasons(steps: Sequence[FlowStep]) -> list[str]:
    return [f"{step.reason}: {step.removed:,}" for step in steps if step.removed]


def _flow_table(stages: Sequence[Stage], name: str) -> Table:
    rows = [{"left out": "; ".join(lost), "leaving": "; ".join(stage)} for lost, stage in stages]
    return Table("", f"Participant flow in {name}, as text", rows, level="detail")


def _sparse(split: SplitOverview) -> str:
    by_class = {label: n for label, n in split.mostly_missing_by_class.items() if n}
    return f"Left out of training, with too many values missing: {counted(by_class)}"


def _sides(split: SplitOverview) -> list[str]:
    return [f"Training: {counted(split.train)}", f"{_HELD_OUT[split.by]}: {counted(split.test)}"]


def _at_risk(task: TaskOverview) -> str:
    if task.at_risk is None:
        return ""
    return (
        f"Risks and incidence curves use all {task.at_risk:,} people at risk, including those "
        f"whose outcome at year {task.horizon:g} is not known. The classes leave those out."
    )


def _fates(task: TaskOverview) -> Iterator[str]:
    if task.forestalled:
        yield f"Stable includes {task.forestalled:,} for whom {task.competing} came first."
    if task.weighted and not task.is_plain:
        yield (
            f"The classes are as of year {task.horizon:g}. An onset between visits on either side "
            "of it is unknown here, while risks and counts of events draw its date at random."
        )


def _characteristics(suffix: str, task: TaskOverview, name: str, level: Prominence) -> Table:
    described, known = task.characteristics, ""
    if task.at_risk not in {None, sum(described.n_by_class)}:
        known = f" whose outcome at year {task.horizon:g} is known"
    everyone = f"Overall (n = {sum(described.n_by_class):,})"
    groups = [
        f"{c} (n = {n:,})" for c, n in zip(described.classes, described.n_by_class, strict=True)
    ]
    rows: list[Row] = [
        {
            "variable": row.label,
            everyone: row.overall.text,
            **{group: cell.text for group, cell in zip(groups, row.by_class, strict=True)},
            "missing": row.overall.missing_share,
        }
        for row in described.rows
    ]
    return Table(
        f"characteristics{suffix}",
        f"Characteristics of the people in {name}{known}",
        rows,
        notes=[
            "Mean (SD), or shares of those with a value. No mean is given for under ten people.",
            *_fates(task),
        ],
        formats={"missing": ".0%"},
        level=level,
    )


SECTION = Section("people", "People", _blocks)

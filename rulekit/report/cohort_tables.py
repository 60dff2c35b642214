"""Tables of who was studied, and of which variables were used."""

from rulekit._text import percent
from rulekit.evaluate.shift import ADVICE
from rulekit.report.table import Table, names_by_value
from rulekit.report.wording import decimal, model_name, note_text
from rulekit.study.overview import SplitOverview, TaskOverview, counted
from rulekit.study.results import Result, TaskResult
from rulekit.study.steps.selection import Selection
from rulekit.study.steps.validation import Validation
from rulekit.tables.notes import Note

SPARSE = "In training, with too many values missing"
_HELD_OUT = {"person": "Test", "latest": "Test (latest entrants)", "centre": "Test (whole centres)"}


def home_name(result: Result, found: TaskResult) -> str:
    """Name the cohort that the rules came from. That of a saved model was not read."""
    return result.data.name if found.split else "Development"


def notes_table(name: str, notes: tuple[Note, ...]) -> Table:
    rows = [(note.subject, note_text(note)) for note in notes]
    return Table(f"Reading {name}", ("Where", "What happened"), rows, words=(0, 1))


def flow_table(task: TaskOverview, split: SplitOverview | None, cohort: str) -> Table:
    rows = [
        (step.reason, f"-{step.removed:,}" if step.removed else "", f"{step.remaining:,}")
        for step in task.flow
    ]
    if split is None:
        notes = [f"Scored: {counted(task.counts)}."]
    else:
        if split.mostly_missing:
            remaining = task.flow[-1].remaining - split.mostly_missing
            rows.append((SPARSE, f"-{split.mostly_missing:,}", f"{remaining:,}"))
        notes = [f"Training: {counted(split.train)}. {_HELD_OUT[split.by]}: {counted(split.test)}."]
    if task.weighted:
        crude = task.counts[task.positive] / sum(task.counts.values())
        notes.append(
            f"Weighted for the lost and the dead, {percent(task.shares[task.positive])} "
            f"{task.positive} ({percent(crude)} unweighted). Rates are weighted; counts are not."
        )
    return Table(f"Participant flow in {cohort}", ("", "Left out", "People"), rows, notes)


def characteristics_table(task: TaskOverview, cohort: str) -> Table:
    found = task.characteristics
    heads = [
        f"{label}\nn = {n:,}" for label, n in zip(found.classes, found.n_by_class, strict=True)
    ]
    rows = [
        (row.label, *(cell.text for cell in row.by_class), percent(row.overall.missing_share))
        for row in found.rows
    ]
    notes = ["At the first visit. Mean (SD), or shares of those with a value."]
    words = range(len(heads) + 1)
    return Table(f"The people in {cohort}", ("", *heads, "Missing"), rows, notes, words)


def selected_table(selection: Selection, task: TaskOverview) -> Table:
    ranked = [row for row in selection.importances if row.variable in selection.selected]
    title = f"Selected: {len(selection.selected)} of {len(task.codebook)} variables"
    if not ranked:
        names = [(name, task.codebook[name].label) for name in selection.selected]
        return Table(title, ("Variable", "Meaning"), names, _eliminated(selection), words=(0, 1))
    rows = [
        (
            row.variable,
            task.codebook[row.variable].label,
            decimal(row.median, 4),
            f"{row.hits} of {row.rounds}",
            row.decision,
        )
        for row in ranked
    ]
    notes = [
        f"The best shuffled variable typically scored {decimal(selection.shadow_threshold, 4)}."
    ]
    columns = ("Variable", "Meaning", "Importance", "Rounds won", "Boruta")
    return Table(title, columns, rows, notes + fallback_notes(selection), words=(0, 1, 4))


def _eliminated(selection: Selection) -> list[str]:
    if (found := selection.elimination) is None:
        return []
    aucs = ", ".join(
        f"{n}: {decimal(auc, 3)}" for n, auc in zip(found.sizes, found.aucs, strict=True)
    )
    by_size = [f"Mean AUC in training folds, by number of variables: {aucs}."] if aucs else []
    return [f"Chosen by recursive elimination, ranked by {found.ranker}.", *by_size]


def fallback_notes(selection: Selection | None) -> list[str]:
    if selection is None or not selection.fell_back:
        return []
    return ["No variable beat chance. The best few were kept only so that the study could go on."]


def dropped_table(selection: Selection) -> Table:
    by_reason = names_by_value(selection.dropped)
    rows = [(", ".join(names), reason) for reason, names in by_reason.items()]
    return Table(f"Dropped: {len(selection.dropped)}", ("Variables", "Why"), rows, words=(0, 1))


def lost_notes(found: TaskResult, validation: Validation, cohort: str) -> list[str]:
    """Say what the external cohort lacks, which rule models that costs, and any caution."""
    notes = [
        f"Of {'all' if features == 'all' else 'the selected'} features, {cohort} lacks "
        + (f"{len(names)}: {', '.join(names)}." if names else "none.")
        for features, names in validation.lost.items()
    ]
    scored = {score.model for score in validation.rule_scores}
    unscored = [model_name(m.method) for m in found.methods if m.score and m.method not in scored]
    if unscored:
        notes.append(f"Not scored as a whole, for lack of a variable: {', '.join(unscored)}.")
    return [*notes, *validation.notes]


def shift_table(validation: Validation, home: str, other: str, names: tuple[str, ...]) -> Table:
    """Show the variables in ``names``, and any other that is flagged."""
    shown = [shift for shift in validation.shift if shift.variable in names or shift.flags]
    rows = [
        (
            shift.label,
            *(
                f"{side.text}"
                + (f"; {percent(side.missing_share)} missing" if side.missing_share else "")
                for side in (shift.development, shift.external)
            ),
            decimal(shift.difference),
            ", ".join(shift.flags),
        )
        for shift in shown
    ]
    flags = dict.fromkeys(flag for shift in shown for flag in shift.flags)
    notes = [
        f"The difference is {other} less {home}, in standard deviations. For unordered categories "
        "it is the largest over them, without sign.",
        *(f"{flag}: {ADVICE[flag]}" for flag in flags),
    ]
    columns = ("Variable", home, other, "Difference", "Flags")
    return Table("How the cohorts differ", columns, rows, notes, words=(0, 1, 2, 4))

"""Numbers and names as text. What is undefined says so, and rounding never claims 0% or 100%."""

from rulekit._text import UNDEFINED, percent
from rulekit.evaluate.baselines import BASELINE_TITLES
from rulekit.evaluate.estimate import Estimate
from rulekit.study.methods import METHOD_TITLES, WRITTEN
from rulekit.study.overview import CohortOverview
from rulekit.tables.notes import Note

WEIGHTED = "Rates are weighted for people who were lost or died, and counts are not."
SYNTHETIC = "Synthetic data: made up to try rulekit on. Nothing here is a finding."


def decimal(value: float | None, digits: int = 2) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.{digits}f}"


def percent_range(estimate: Estimate, digits: int = 0, between: str = " ") -> str:
    """Return "96% (93 to 98)". Rounding never closes an interval up at 0 or 100."""
    text = percent(estimate.value, digits)
    if estimate.value is None or estimate.interval is None:
        return text
    low, high, least = 100 * estimate.interval[0], 100 * estimate.interval[1], 10.0**-digits
    if low < high:
        low, high = min(low, 100 - least), max(high, least)
    return f"{text}{between}({low:.{digits}f}\N{EN DASH}{high:.{digits}f})"


def decimal_range(estimate: Estimate, digits: int = 2, between: str = " ") -> str:
    text = decimal(estimate.value, digits)
    if estimate.value is None or estimate.interval is None:
        return text
    joiner = " to " if min(estimate.interval) < 0 else "\N{EN DASH}"
    return f"{text}{between}({joiner.join(decimal(end, digits) for end in estimate.interval)})"


def difference(estimate: Estimate, scale: float, digits: int, between: str = " ") -> str:
    """Return "+1.2 (-0.3 to +2.7)", with ``scale`` 100 for percentage points."""
    if estimate.value is None:
        return UNDEFINED
    value, *limits = (
        f"{scale * x:+z.{digits}f}" for x in (estimate.value, *(estimate.interval or ()))
    )
    return f"{value}{between}({' to '.join(limits)})" if limits else value


def p_value(p: float | None) -> str:
    return UNDEFINED if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def plural(n: int, noun: str) -> str:
    """Return "1 fold" or "3 folds"."""
    return f"{n:,} {noun}{'s' * (n != 1)}"


def rule_line(conditions: str, label: object) -> str:
    return f"{conditions} \N{RIGHTWARDS ARROW} {label}"


def model_name(model: str) -> str:
    titles = {**BASELINE_TITLES, **METHOD_TITLES, WRITTEN: "Rules written by hand"}
    return titles.get(model, model.upper())


def note_text(note: Note) -> str:
    """A note is worded in the plural, so a count of one follows it."""
    return f"{note.text}: 1" if note.count == 1 else f"{note.count:,} {note.text}"


def read_lines(cohort: CohortOverview) -> list[str]:
    """Say what was read, and what reading it dropped or changed."""
    layout = f"Read as: {cohort.layout}"
    return [
        f"{cohort.name}: {cohort.people:,} people, {cohort.visits:,} visits. {layout}.",
        *(f"  {note.subject}: {note_text(note)}" for note in cohort.notes),
    ]

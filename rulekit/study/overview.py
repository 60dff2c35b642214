"""Who was studied: a cohort and a task, in counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.describe import Description, describe
from rulekit.evaluate.measures import measures_with, scored_rows
from rulekit.evaluate.sample import class_shares
from rulekit.study.fields import OMITTED
from rulekit.tables.notes import Note
from rulekit.task.flow import FlowStep
from rulekit.task.outcome import COMPETING
from rulekit.task.task import Task

UNKNOWN = "outcome unknown"


@dataclass(frozen=True)
class CohortOverview:
    """``digest`` hashes the cleaned data. ``notes`` count what reading dropped or changed."""

    name: str
    layout: str
    digest: str
    synthetic: bool
    people: int
    visits: int
    notes: tuple[Note, ...]

    @classmethod
    def of(cls, cohort: Cohort) -> "CohortOverview":
        sizes = len(cohort.people), len(cohort.visits)
        return cls(
            cohort.name, cohort.layout, cohort.digest, cohort.synthetic, *sizes, cohort.notes
        )


@dataclass(frozen=True)
class TaskOverview:
    """A task in one cohort.

    Attributes:
        shares: Each class's share. With follow-up (``weighted``), from the incidence among all
            ``at_risk``, whereas ``counts`` holds only those whose outcome is known.
        is_risk: False where people are chosen by a future diagnosis, which only compares groups.
        is_plain: The outcome is a column of a table, which has no visits or diagnoses.
        event: With follow-up, the event in words; ``competing`` is what can forestall it.
        forestalled: How many of the stable met the competing event by the horizon.
        circular: The predictors that restate the diagnosis.
    """

    subset: str
    horizon: float
    title: str
    classes: tuple[str, ...]
    positive: str
    population: str
    weighted: bool
    flow: tuple[FlowStep, ...]
    counts: dict[str, int]
    shares: dict[str, float]
    characteristics: Description
    codebook: Codebook = field(metadata=OMITTED, repr=False)
    is_risk: bool = True
    is_plain: bool = False
    at_risk: int | None = None
    event: str | None = None
    competing: str | None = None
    forestalled: int = 0
    circular: tuple[str, ...] = ()

    @classmethod
    def of(cls, task: Task, cohort: Cohort) -> "TaskOverview":
        times = task.follow_up.times if task.follow_up else None
        return cls(
            subset=task.subset,
            horizon=task.horizon,
            title=task.title,
            classes=task.classes,
            positive=task.classes[-1],
            population=task.population,
            weighted=times is not None,
            flow=task.flow,
            counts=task.class_counts(),
            shares=dict(zip(task.classes, task_shares(task), strict=True)),
            characteristics=_landmarks_by_class(task),
            codebook=task.codebook,
            is_risk=task.is_risk,
            is_plain=bool(cohort.target or cohort.event),
            at_risk=len(times.years) if times else None,
            event=times.event if times else None,
            competing=times.competing if times else None,
            forestalled=_forestalled(task),
            circular=circular(task),
        )

    def describing(self, task: Task, variables: Iterable[str]) -> "TaskOverview":
        """Return the overview with those of these variables that the task holds described too."""
        table = self.characteristics
        shown = {row.variable for row in table.rows}
        names = [name for name in variables if name in task.X and name not in shown]
        added = _by_class(task, scored_rows(task)[names], task.codebook)
        return replace(self, characteristics=replace(table, rows=table.rows + added.rows))


def task_shares(task: Task) -> tuple[float, ...]:
    """Return each class's share of a task's people. With follow-up, it is their own incidence."""
    return measures_with(task).shares() or class_shares(task.y, task.classes, weights=task.weights)


def labels_of_all(task: Task) -> pd.Series:
    """Return the class of everyone who is measured, or ``UNKNOWN`` if it was not seen."""
    labels = task.y.astype("str")
    return labels.reindex(task.follow_up.X.index, fill_value=UNKNOWN) if task.follow_up else labels


def circular(task: Task) -> tuple[str, ...]:
    """Return the CDR's variables, if they were scored at the visit of the diagnosis."""
    in_cdr = (name for name, variable in task.codebook.items() if variable.group == "cdr")
    return () if task.horizon else tuple(in_cdr)


def _forestalled(task: Task) -> int:
    if task.follow_up is None:
        return 0
    times = task.follow_up.times
    return int(((times.status == COMPETING) & (times.years <= task.horizon)).sum())


def _landmarks_by_class(task: Task) -> Description:
    """Describe age, sex and the like at time zero. The context holds most levels in words."""
    context, columns = task.follow_up.context if task.follow_up else task.context, {}
    for landmark, variable in task.landmarks.items():
        values = context[landmark]
        if variable.levels and not pd.api.types.is_float_dtype(values):
            codes = {words: code for code, words in variable.levels.items()}
            values = values.map(codes, na_action="ignore")
        columns[variable.name] = values.astype("category") if variable.kind == "nominal" else values
    codebook = {variable.name: variable for variable in task.landmarks.values()}
    return _by_class(task, pd.DataFrame(columns, index=context.index), codebook)


def _by_class(task: Task, X: pd.DataFrame, codebook: Codebook) -> Description:
    """Describe everyone in ``X``. Those at risk whose outcome is unknown form a last group."""
    if len(X) == len(task.y):
        return describe(X, task.y, task.classes, codebook)
    return describe(X, labels_of_all(task), (*task.classes, UNKNOWN), codebook)


@dataclass(frozen=True)
class SplitOverview:
    """People in each class on each side. With ``mostly_missing`` they add up to the task's."""

    by: str
    train: dict[str, int]
    test: dict[str, int]
    mostly_missing: int
    mostly_missing_by_class: dict[str, int]

    @classmethod
    def of(cls, by: str, whole: Task, train: Task, test: Task) -> "SplitOverview":
        is_dropped = ~whole.y.index.isin(train.y.index.append(test.y.index))
        dropped = whole.rows(is_dropped)
        sides = train.class_counts(), test.class_counts()
        return cls(by, *sides, dropped.y.index.nunique(), dropped.class_counts())


def counted(counts: Mapping[str, int]) -> str:
    """Return "1,204 NC, 37 AD", or "246 with 0, 138 with 1"."""
    joint = " with " if any(str(label)[:1].isdigit() for label in counts) else " "
    return ", ".join(f"{n:,}{joint}{label}" for label, n in counts.items()) or "nobody"


def task_notes(task: Task) -> tuple[str, ...]:
    """Return the task's notes and, where people have several rows, one on what is counted."""
    if task.repeated_people is None:
        return task.notes
    mixed = int((task.y.groupby(level=0).nunique() > 1).sum())
    return (
        *task.notes,
        f"{task.y.index.nunique():,} people have {len(task.y):,} rows, and {mixed:,} of them are "
        "in more than one class. The flow counts people. Every other count is of rows, and the "
        "split and the intervals keep each person's rows together.",
    )

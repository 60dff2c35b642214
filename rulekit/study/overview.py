"""Who was studied: a cohort and a task, in counts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rulekit.cohort.codebook import Codebook
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.describe import Description, describe
from rulekit.evaluate.sample import class_shares
from rulekit.study.fields import OMITTED
from rulekit.tables.notes import Note
from rulekit.task.build import index_visits, predictor_table
from rulekit.task.task import FlowStep, Task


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
        counts: The people in each class.
        shares: Each class's share, weighted for censoring if the task is ``weighted``.
        characteristics: Age, sex and the like, by class.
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

    @classmethod
    def of(cls, task: Task, cohort: Cohort) -> "TaskOverview":
        names = list(dict.fromkeys(cohort.landmarks.values()))
        first = index_visits(cohort.visits[["person", "years", "diagnosis", *names]])
        first = first[first.index.isin(task.y.index)]
        if len(first) != len(task.y):  # repeated rows, some of them not in the task
            first = first[first["diagnosis"].isin(task.classes)]
        shares = class_shares(task.y, task.classes, weights=task.weights)
        return cls(
            task.subset,
            task.horizon,
            task.title,
            task.classes,
            task.classes[-1],
            task.population,
            task.follow_up is not None,
            task.flow,
            task.class_counts(),
            dict(zip(task.classes, shares, strict=True)),
            describe(predictor_table(cohort, first, names), task.y, task.classes, cohort.codebook),
            task.codebook,
        )


@dataclass(frozen=True)
class SplitOverview:
    """People in each class on each side. With ``mostly_missing`` they add up to the task's."""

    by: str
    train: dict[str, int]
    test: dict[str, int]
    mostly_missing: int

    @classmethod
    def of(cls, by: str, whole: Task, train: Task, test: Task) -> "SplitOverview":
        everyone, trained, tested = (task.y.index.nunique() for task in (whole, train, test))
        return cls(by, train.class_counts(), test.class_counts(), everyone - trained - tested)


def counted(counts: Mapping[str, int]) -> str:
    """Return "1,204 NC, 37 AD"."""
    return ", ".join(f"{n:,} {label}" for label, n in counts.items()) or "nobody"


def repeat_notes(task: Task) -> tuple[str, ...]:
    """Say what is counted, in a task where people have several rows."""
    if task.repeated_people is None:
        return ()
    mixed = int((task.y.groupby(level=0).nunique() > 1).sum())
    return (
        f"{task.y.index.nunique():,} people have {len(task.y):,} rows, and {mixed:,} of them are "
        "in more than one class. The flow counts people. Every other count is of rows, and the "
        "split and the intervals keep each person's rows together.",
    )

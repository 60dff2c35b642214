"""What the commands return: frozen, and free of any person's own values outside ``private``."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import pandas as pd

from rulekit.evaluate.comparison import ClassifierComparison
from rulekit.evaluate.measures import Score
from rulekit.rules.saved import SavedRules
from rulekit.study import frames
from rulekit.study.fields import INLINE, OMITTED
from rulekit.study.finding import finding
from rulekit.study.overview import CohortOverview, SplitOverview, TaskOverview
from rulekit.study.plot import plot_result
from rulekit.study.score.result import CardResult
from rulekit.study.settings import Settings
from rulekit.study.steps.agreement import Agreement
from rulekit.study.steps.cross_validation import CrossValidation
from rulekit.study.steps.rules import MeasuredRule, MethodResult
from rulekit.study.steps.selection import Selection
from rulekit.study.steps.validation import Validation
from rulekit.study.summaries import SummaryTable
from rulekit.study.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, kw_only=True)
class TaskResult:
    """All that was found for one subset and horizon. A part that was not asked for is empty.

    Attributes:
        headline: Whose figures ``scores``, ``baselines``, ``without_cdr`` and each method's score
            are: the test people's or, where those are few, everyone's by cross-validation.
        without_cdr: Where the CDR restates the diagnosis, a forest on every other candidate.
        comparison: Whether the classifiers on the selected features differ in accuracy.
        saved: The file that was measured, if the rules came from one.
    """

    task: TaskOverview
    split: SplitOverview | None = None
    selection: Selection | None = field(default=None, metadata=INLINE)
    headline: Literal["test", "cross-validation"] = "test"
    scores: tuple[Score, ...] = ()
    baselines: tuple[Score, ...] = ()
    without_cdr: Score | None = None
    comparison: ClassifierComparison | None = None
    card: CardResult | None = field(default=None, metadata=INLINE)
    methods: tuple[MethodResult, ...] = ()
    rules: tuple[MeasuredRule, ...] = ()
    agreement: Agreement | None = None
    validation: Validation | None = None
    cross_validation: CrossValidation | None = None
    exhibits: tuple[Table, ...] = ()
    private: tuple[Table, ...] = field(default=(), metadata=OMITTED, repr=False)
    saved: SavedRules | None = field(default=None, metadata=OMITTED, repr=False)
    notes: tuple[str, ...] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        """The selected variables, or the task's own where nothing was selected."""
        return self.selection.selected if self.selection else tuple(self.task.codebook)


@dataclass(frozen=True, kw_only=True)
class Result:
    """A command's answer, with the data, settings, seed and version that it depends on.

    Attributes
    ----------
    tasks : tuple of TaskResult
        One, except for ``run``. Each holds its ``selection``, ``scores``, ``rules`` and ``card``.
    skipped : tuple of str
        The reason for each task of ``run`` that the data could not answer.
    synthetic : bool
        Whether the data were made up, in which case no figure is a finding.

    Examples
    --------
    >>> cohort = rulekit.synthetic_cohort("nacc", people=400)
    >>> result = rulekit.select(rulekit.load_settings(jobs=1), cohort)
    >>> "MEMORY" in result.tasks[0].selection.selected
    True
    >>> result.to_frame().columns[2]
    'variable'
    """

    command: str
    synthetic: bool
    version: str
    seed: int
    settings: Settings = field(repr=False)
    data: CohortOverview
    external_data: CohortOverview | None = None
    summaries: tuple[SummaryTable, ...] = ()
    skipped: tuple[str, ...] = ()
    tasks: tuple[TaskResult, ...] = field(metadata=OMITTED, repr=False)

    @property
    def cohorts(self) -> list[CohortOverview]:
        """Each cohort that was read, once."""
        read = filter(None, (self.data, self.external_data))
        return list({cohort.digest: cohort for cohort in read}.values())

    @property
    def finding(self) -> tuple[str, ...]:
        """What was found, in a few plain sentences."""
        return finding(self)

    def frames(self) -> dict[str, pd.DataFrame]:
        """Return every table of the result by name, as the CSV files hold them."""
        return frames.result_frames(self)

    def to_frame(self) -> pd.DataFrame:
        """Return the command's main table: its variables, scores, card or rules."""
        name = {"select": "selection", "train": "scores", "score": "card"}.get(
            self.command, "rules"
        )
        return frames.result_frame(self, name)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the command's main figure on ``ax``, or on new axes, and return them.

        That is each variable's importance for ``select``, each rule's likelihood ratio for
        ``rules`` and ``validate``, and otherwise how well each model ranks people.
        """
        return plot_result(self, ax)

    def _repr_html_(self) -> str:
        caption = "<p>Synthetic data: not a finding.</p>" if self.synthetic else ""
        with pd.option_context("display.max_colwidth", None):
            return caption + self.to_frame().to_html(float_format="{:.3f}".format, na_rep="")

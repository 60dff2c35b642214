"""A cohort: cleaned visits, and the codebook that explains them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from rulekit.cohort.codebook import Codebook
from rulekit.tables.notes import Note

if TYPE_CHECKING:
    from rulekit.task.task import Task

Landmark = Literal["age", "sex", "education", "race", "apoe", "severity"]
KEY_COLUMNS = ("person", "years", "diagnosis", "cognitive_status")


@dataclass(frozen=True, eq=False)
class Cohort:
    """People and their visits, whatever files they came from.

    Attributes:
        name: "NACC", "ADNI" or a table's name.
        layout: The format that was recognised, in words.
        visits: A row per visit, sorted by person and time. ``person`` is text. ``years`` counts
            from the person's first visit here, and is NaN in a table with no clock.
            ``diagnosis`` is NC, MCI, AD (dementia with AD as a cause), other or missing, or else
            the label in ``target``. ``cognitive_status`` ignores the cause: NC, impaired, MCI,
            dementia or missing. The variables follow in codebook order, as float64 with NaN for
            missing, or as text where a table's levels are text.
        people: Indexed and sorted by person. Holds those of these columns that are recorded:
            ``site``, ``entry_year`` (decimal), ``death_years`` (on the clock of ``years``; NaN
            if not known to have died) and ``entry_group``. A table with no id column has ``row``:
            the person's place under the header, counting from 1.
        codebook: Each variable in ``visits``.
        set_aside: Columns of the source that can never be predictors, each with the reason.
        landmarks: The variable that stands for age, sex, severity (the CDR sum) and so on.
        target: The outcome column of a table whose labels are not NC, MCI and AD.
        records_cause: Whether AD can be told from other dementias.
        records_mci: Whether MCI is told from normal cognition.
        event: The event column of a time-to-event table. ``people`` then has ``event_years`` and
            ``event_status``: 0 censored, 1 the event, 2 a competing event.
        exact_onset: Whether a diagnosis is dated by its onset, rather than by a scheduled visit.
        form_versions: Beside ``visits``, the version of the forms that each visit used.
    """

    name: str
    layout: str
    visits: pd.DataFrame = field(repr=False)
    people: pd.DataFrame = field(repr=False)
    codebook: Codebook = field(repr=False)
    set_aside: Mapping[str, str] = field(default_factory=dict, repr=False)
    notes: tuple[Note, ...] = field(default=(), repr=False)
    landmarks: Mapping[Landmark, str] = field(default_factory=dict, repr=False)
    target: str | None = None
    records_cause: bool = True
    records_mci: bool = True
    event: str | None = None
    exact_onset: bool = False
    synthetic: bool = False
    form_versions: pd.Series | None = field(default=None, repr=False)

    @property
    def records_death(self) -> bool:
        """Whether any death is dated. If not, the dead count as lost to follow-up."""
        return "death_years" in self.people and bool(self.people["death_years"].notna().any())

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the cleaned data, and so the same for any row or column order."""
        digest = hashlib.sha256(repr(list(self.visits.columns)).encode())
        for frame in (self.visits, self.people.drop(columns="row", errors="ignore")):
            digest.update(pd.util.hash_pandas_object(frame).to_numpy().tobytes())
        return digest.hexdigest()

    def task(
        self,
        subset: str | None = None,
        horizon: float | None = None,
        *,
        with_: Sequence[str] = (),
        without: Sequence[str] = (),
        predictors: Sequence[str] | None = None,
        where: Sequence[str] | str = (),
        dementia: Literal["ad", "any"] | None = None,
        keep_prevalent: bool = False,
        positive: str | None = None,
        late_entry: bool = False,
        harmonise: bool = True,
        conversions: str | Path | None = None,
        known_levels: Codebook | None = None,
    ) -> "Task":
        """Return first-visit predictors and an outcome, now or ``horizon`` years ahead.

        Args:
            subset: ``nc_ad`` by default. A table read with a ``target`` takes none.
            horizon: 0 by default, and 3 for progression.
            with_: Variables or groups to add to the predictors.
            without: Variables or groups to leave out.
            predictors: Variables or groups that replace the default allow-list.
            where: Eligibility at the first visit, such as ``"65 <= age < 85"``.
            dementia: Whether "AD" needs AD as a cause, or is dementia of any cause.
            keep_prevalent: At a horizon, keep people who already have dementia.
            positive: The positive class of a table read with a ``target``.
        """
        from rulekit.task.build import build_task  # which itself imports Cohort

        return build_task(
            self,
            subset,
            horizon,
            with_=with_,
            without=without,
            predictors=predictors,
            where=where,
            dementia=dementia,
            keep_prevalent=keep_prevalent,
            positive=positive,
            late_entry=late_entry,
            harmonise=harmonise,
            conversions=conversions,
            known_levels=known_levels,
        )

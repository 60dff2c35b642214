"""A cohort: cleaned visits, and the codebook that explains them."""

import hashlib
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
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
    """People and their visits, whatever files they came from. `read_cohort` makes one.

    Attributes
    ----------
    name, layout : str
        "NACC", "ADNI" or a table's name, and the format that was recognised, in words.
    visits : DataFrame
        A row per visit, sorted by person and time. ``person`` is text. ``years`` counts from the
        person's first visit here, and is NaN in a table with no clock. ``diagnosis`` is NC, MCI,
        AD (dementia with AD as a cause), other or missing, or else the label in ``target``.
        ``cognitive_status`` ignores the cause: NC, impaired, MCI, dementia or missing. The
        variables follow in codebook order, as float64 with NaN for missing, or as text where a
        table's levels are text. No row holds a measurement that is dated after its visit.
    people : DataFrame
        Indexed and sorted by person. Holds those of these columns that are recorded: ``site``,
        ``entry_year`` (decimal), ``death_years`` (on the clock of ``years``; NaN if not known to
        have died) and ``entry_group``. A table with no id column has ``row``: the person's place
        under the header, counting from 1, and ``identifier`` if one column names its rows.
    codebook : mapping
        Each variable in ``visits``.
    set_aside : mapping
        Columns of the source that can never be predictors, each with the reason.
    notes : tuple
        What was dropped, changed or could not be read, in counts.
    landmarks : mapping
        The variable that stands for age, sex, severity (the CDR sum) and so on.
    study : str or None
        Whose identifiers these are, if that is known. TADPOLE's are ADNI's.
    target : str or None
        The outcome column of a table whose labels are not NC, MCI and AD.
    event : str or None
        The event column of a time-to-event table. ``people`` then has ``event_years`` and
        ``event_status``: 0 censored, 1 the event, 2 a competing event.
    records_cause, records_mci : bool
        Whether AD is told from other dementias, and MCI from normal cognition.
    exact_onset : bool
        Whether a diagnosis is dated by its onset, rather than by a scheduled visit.
    form_versions, source_rows : Series or None
        Beside ``visits``: the version of each visit's forms, and its place under the header of a
        plain table, counting from 1.
    nearest : DataFrame or None
        Beside ``visits``: the scans and samples nearest to each visit, before it or after.
    sources : mapping
        For each variable, the names that ``notes`` may give to the columns that it is read from.

    Examples
    --------
    >>> from rulekit.cohort.synthetic.demo import synthetic_cohort
    >>> cohort = synthetic_cohort("nacc", people=200)
    >>> len(cohort.people), cohort.codebook["NACCMMSE"].high
    (200, 30.0)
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
    source_rows: pd.Series | None = field(default=None, repr=False)
    nearest: pd.DataFrame | None = field(default=None, repr=False)
    study: str | None = None
    sources: Mapping[str, Set[str]] = field(default_factory=dict, repr=False)

    @property
    def records_death(self) -> bool:
        """Whether any death is dated. If not, the dead count as lost to follow-up."""
        return "death_years" in self.people and bool(self.people["death_years"].notna().any())

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the cleaned data, and so the same for any row or column order."""
        digest = hashlib.sha256(repr(list(self.visits.columns)).encode())
        frames = (
            self.visits,
            self.people.drop(columns=["row", "identifier"], errors="ignore"),
            self.nearest,
        )
        for frame in (frame for frame in frames if frame is not None):
            digest.update(pd.util.hash_pandas_object(frame).to_numpy().tobytes())
        return digest.hexdigest()

    def with_nearest_measurements(self) -> "Cohort":
        """Return the cohort with the nearest scans and samples, even those made after a visit.

        They describe the present, as a diagnosis needs. Nothing that looks ahead may use them.
        """
        if self.nearest is None:
            return self
        visits = self.visits.copy(deep=False)
        for name in self.nearest.columns.intersection(visits.columns):
            visits[name] = self.nearest[name]
        return replace(self, visits=visits, nearest=None)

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

        Parameters
        ----------
        subset : str, optional
            ``nc_ad`` by default. A table read with a ``target`` or an ``event`` takes none.
        horizon : float, optional
            0 by default, and 3 for progression.
        with_, without : sequence of str
            Variables or groups to add to the predictors, and to leave out.
        predictors : sequence of str, optional
            Variables or groups that replace the default allow-list.
        where : str or sequence of str
            Eligibility at the first visit, such as ``"65 <= age < 85"``.
        dementia : {"ad", "any"}, optional
            Whether dementia needs AD as a cause. By default a diagnosis does, and progression not.
        keep_prevalent : bool
            At a horizon, keep people who already have dementia.
        positive : str, optional
            The positive class of a table read with a ``target``.
        late_entry : bool
            People who reach the starting diagnosis later enter a progression task at that visit.
        harmonise : bool
            Fill a retired test from the one that replaced it.
        conversions : path, optional
            A CSV file in place of the built-in conversions.
        known_levels : Codebook, optional
            Text levels that are never pooled as rare, since a model already names them.

        Examples
        --------
        >>> from rulekit.cohort.synthetic.demo import synthetic_cohort
        >>> synthetic_cohort("nacc", people=200).task("nc_mci").classes
        ('NC', 'MCI')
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

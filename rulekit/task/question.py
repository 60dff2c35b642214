"""A task in words: its title, its event, and the people whom it is about."""

from collections.abc import Sequence
from dataclasses import dataclass

from rulekit.cohort.cohort import Cohort
from rulekit.task.subsets import FIVE_STAGE, TIME_TO_EVENT, Subset, gives_risk

_STATES = {"NC": "are normal", "MCI": "have MCI", "AD": "have AD"}


@dataclass(frozen=True)
class Question:
    """A subset as it is put to one cohort. Its words claim only what that cohort records."""

    cohort: Cohort
    subset: Subset
    horizon: float
    dementia: str
    where: Sequence[str]
    keep_prevalent: bool
    late_entry: bool
    measured: Sequence[str] = ()

    @property
    def title(self) -> str:
        """A heading such as "NC v AD, 4 years ahead"."""
        subset, years = self.subset, in_years(self.horizon)
        if subset is TIME_TO_EVENT:
            return f"{subset.title} within {years}"
        if subset.is_progression:
            return f"{subset.enter} to {self.event} within {years}"
        return f"{subset.title}, {years} ahead" if self.horizon else subset.title

    @property
    def event(self) -> str:
        if self.subset is TIME_TO_EVENT:
            return "the event"
        dementia = "AD" if self.dementia == "ad" else "dementia"
        counts_mci = "MCI" in self.subset.events and self.cohort.records_mci
        return f"MCI or {dementia}" if counts_mci else dementia

    @property
    def competing(self) -> str | None:
        if self.subset is TIME_TO_EVENT:
            return "another event" if (self.cohort.people["event_status"] == 2).any() else None
        causes = {"death": self.cohort.records_death, "another dementia": self.dementia == "ad"}
        return " or ".join(cause for cause, applies in causes.items() if applies) or None

    @property
    def population(self) -> str:
        """Whom a probability is about, to follow the word "among"."""
        subset = self.subset
        marks = [*self.where, *(f"{group} measured" for group in self.measured)]
        people = f"people with {' and '.join(marks)}" if marks else "people"
        if subset is TIME_TO_EVENT:
            return f"{people} like those in this table"
        if self.cohort.target is not None:
            return f"{people} like those in this table ({' or '.join(subset.classes)})"
        if subset is FIVE_STAGE:
            return f"{people} who met the entry criteria of one of ADNI's five groups"
        if subset.enter == "NC" and not self.cohort.records_mci:
            return f"{people} with no dementia at first"
        if subset.enter is not None:
            when = "at first or at a later visit" if self.late_entry else "at first"
            return f"{people} who {_STATES[subset.enter]} {when}"
        text = f"{people} who {' or '.join(_STATES[label] for label in subset.classes)}"
        if self.horizon:
            text += f" {in_years(self.horizon)} later"
            text += "" if self.keep_prevalent else ", with no dementia at first"
        if not gives_risk(subset.name, self.horizon):
            text += "; this compares two groups, and gives no patient's risk"
        if "AD" not in subset.classes:
            return text
        if self.dementia == "any":
            return f"{text}; AD here stands for dementia of any cause"
        return f"{text}; it does not tell AD from other dementias"


def in_years(horizon: float) -> str:
    return "1 year" if horizon == 1 else f"{horizon:g} years"

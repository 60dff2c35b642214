"""The questions that a cohort can be asked."""

from dataclasses import dataclass

from rulekit.errors import unknown_name

STABLE, PROGRESSED = "stable", "progressed"


@dataclass(frozen=True)
class Subset:
    """The classes to tell apart, from mild to severe.

    A progression subset also has the cognitive status that people ``enter`` with, and the
    statuses that count as its ``events``.
    """

    name: str
    title: str
    classes: tuple[str, ...]
    enter: str | None = None
    events: tuple[str, ...] = ()

    @property
    def is_progression(self) -> bool:
        return self.classes == _PROGRESSION and self.name != TARGET

    @property
    def default_horizon(self) -> float:
        return 3.0 if self.is_progression else 0.0


_PROGRESSION = (STABLE, PROGRESSED)
TARGET = "target"
"""The name of the one question put to a table with a column of classes."""
TIME_TO_EVENT = Subset("time_to_event", "The event", _PROGRESSION)
"""The one question put to a table with a column of times and one of events."""
FIVE_STAGE = Subset("five_stage", "Five entry groups", ("CN", "SMC", "EMCI", "LMCI", "AD"))
SUBSETS = {
    subset.name: subset
    for subset in (
        Subset("nc_ad", "NC v AD", ("NC", "AD")),
        Subset("nc_mci", "NC v MCI", ("NC", "MCI")),
        Subset("mci_ad", "MCI v AD", ("MCI", "AD")),
        Subset("nc_mci_ad", "NC v MCI v AD", ("NC", "MCI", "AD")),
        Subset("mci_progression", "MCI to dementia", _PROGRESSION, "MCI", ("dementia",)),
        Subset("nc_progression", "NC to MCI or dementia", _PROGRESSION, "NC", ("MCI", "dementia")),
        FIVE_STAGE,
    )
}


def find_subset(name: str) -> Subset:
    if name not in SUBSETS:
        raise unknown_name("subset", name, SUBSETS)
    return SUBSETS[name]


def gives_risk(subset: str | None, horizon: float) -> bool:
    """Tell whether a task's probabilities apply to a patient.

    Two diagnoses at a horizon do not: people are chosen by a diagnosis that they do not have yet.
    """
    question = SUBSETS.get(subset or "")
    if question is None or question.is_progression:
        return True
    return not horizon or len(question.classes) > 2

"""What the one pipeline asks of the code that a spec names."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rulekit.cohort.cohort import Cohort
from rulekit.cohort.crosswalk import Crosswalk, crosswalk
from rulekit.cohort.join import Timeline
from rulekit.cohort.recognise import Tables
from rulekit.cohort.records import Records, Values
from rulekit.cohort.spec import BuiltInSpec, CohortSpec
from rulekit.tables.notes import Note

_NO_CROSSWALK = Crosswalk("")


@dataclass
class Hook(ABC):
    """One reading of a cohort. ``unlabelled`` says that the outcome may be absent."""

    spec: CohortSpec
    unlabelled: bool
    notes: list[Note]

    @property
    def walk(self) -> Crosswalk:
        folder = self.spec.crosswalk if isinstance(self.spec, BuiltInSpec) else None
        return crosswalk(folder) if folder else _NO_CROSSWALK

    @abstractmethod
    def read(self, tables: Tables) -> list[Records]:
        """Return the tables' rows, decoded."""

    @abstractmethod
    def place(self, tables: Sequence[Records]) -> Timeline:
        """Return the visits. Without an ``outcome``, the crosswalk's ``status`` gives it."""

    @abstractmethod
    def describe(self, cohort: Cohort, values: Mapping[str, Values]) -> Cohort:
        """Return the cohort with what only this hook knows, such as its layout."""

"""The participant flow: who left a task, and why."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class FlowStep:
    """A line of the participant flow: ``remaining`` is the line before, less ``removed``."""

    reason: str
    removed: int
    remaining: int


class Flow:
    """The index visits still in the task, and the count of people lost at each step."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows
        self.steps = [FlowStep("People in the cohort", 0, rows.index.nunique())]

    def drop(self, reason: str, leaving: pd.Series) -> None:
        self.rows = self.rows[~leaving.to_numpy()]
        remaining = self.rows.index.nunique()
        if removed := self.steps[-1].remaining - remaining:
            self.steps.append(FlowStep(reason, removed, remaining))

    def remark(self, text: str) -> None:
        """Add a line at which nobody leaves."""
        self.steps.append(FlowStep(text, 0, self.steps[-1].remaining))

    def keep_classes(self, outcomes: pd.Series, classes: Sequence[str], when: str) -> pd.Series:
        """Drop people whose outcome is not among ``classes``, and return the others' outcomes."""
        for label in sorted(set(outcomes.dropna()) - set(classes)):
            self.drop(f"{label[0].upper()}{label[1:]} {when}", outcomes == label)
            outcomes = outcomes[outcomes != label]
        return outcomes

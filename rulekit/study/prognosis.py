"""What a rule says about the years ahead, among everyone at risk: the lost and the dead too."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulekit.cohort.task import Task
from rulekit.evaluate.incidence import HALF_YEARS, Incidence, cumulative_incidence
from rulekit.evaluate.planning import TrialPlan, plan_trial
from rulekit.rules.rule import Rule
from rulekit.study.settings import TrialSettings


@dataclass(frozen=True)
class Prognosis:
    """The incidence of dementia, and a trial whose endpoint is the task's own event."""

    covered: Incidence
    not_covered: Incidence
    trial: TrialPlan


def prognosis(rule: Rule, task: Task, trial: TrialSettings) -> Prognosis | None:
    """Return None unless the task is one of progression."""
    follow_up, horizon = task.follow_up, task.horizon
    if follow_up is None:
        return None
    covered = rule.covers(follow_up.X)
    grid = sorted({*HALF_YEARS, horizon})

    def curve(times: pd.DataFrame) -> Incidence:
        return cumulative_incidence(times["years"], times["status"], grid=grid)

    plan = plan_trial(
        curve(follow_up.outcome[covered]).at(horizon),
        curve(follow_up.outcome).at(horizon),
        covered=int(np.count_nonzero(covered)),
        at_risk=len(covered),
        **trial.model_dump(),
    )
    return Prognosis(curve(follow_up.dementia[covered]), curve(follow_up.dementia[~covered]), plan)

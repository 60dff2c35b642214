"""The rule learners by name, set up from the settings."""

from collections.abc import Sequence
from typing import Any

from rulekit.errors import unknown_name
from rulekit.rules.association.classifier import MIN_CONFIDENCE, AssociationRuleClassifier
from rulekit.rules.base import RuleClassifier
from rulekit.rules.furia.classifier import FuriaClassifier
from rulekit.rules.imodels import FigsClassifier, RuleFitClassifier, SkopeClassifier
from rulekit.rules.score.classifier import RuleScoreClassifier
from rulekit.rules.sirus.classifier import SirusClassifier
from rulekit.study.settings import Settings
from rulekit.task.task import Task

METHOD_TITLES = {
    "car": "Association rules",
    "sirus": "SIRUS",
    "score": "Point score",
    "rulefit": "RuleFit",
    "figs": "FIGS",
    "skope": "SkopeRules",
    "furia": "FURIA",
}
DEFAULT_METHODS = ("car", "sirus")
WRITTEN = "written"
"""The method of rules that a researcher wrote by hand."""

_PROGRESSION_LIFT = 1.2
_OTHERS = {"rulefit": RuleFitClassifier, "figs": FigsClassifier, "skope": SkopeClassifier}


def method_names(chosen: Sequence[str]) -> tuple[str, ...]:
    for name in chosen:
        if name not in {*METHOD_TITLES, "all"}:
            raise unknown_name("method", name, [*METHOD_TITLES, "all"])
    return tuple(METHOD_TITLES if "all" in chosen else dict.fromkeys(chosen))


def make_learner(method: str, task: Task, settings: Settings, n_jobs: int) -> RuleClassifier:
    n_rules, seed = settings.n_rules, settings.seed
    if method == "car":
        return _association(task, settings)
    if method == "sirus":
        return SirusClassifier(
            n_rules, **settings.sirus.model_dump(), random_state=seed, n_jobs=n_jobs
        )
    if method == "score":
        return RuleScoreClassifier(n_rules, positive=task.classes[-1], random_state=seed)
    if method == "furia":
        return FuriaClassifier(random_state=seed)
    return _OTHERS[method](n_rules, random_state=seed)


def _association(task: Task, settings: Settings) -> AssociationRuleClassifier:
    limits: dict[str, Any] = {"min_confidence": MIN_CONFIDENCE, "min_lift": 1.0}
    if task.follow_up is not None:  # few rules reach 80% for an event that most people escape
        limits = {"min_confidence": 0.0, "min_lift": _PROGRESSION_LIFT}
    chosen = settings.car.model_dump(exclude_none=True, exclude={"positive_only"})
    label = task.classes[-1] if settings.car.positive_only else None
    return AssociationRuleClassifier(
        settings.n_rules, **(limits | chosen), label=label, random_state=settings.seed
    )

"""The rule learners by name. A learner's code loads only when one is built."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulekit.errors import InputError, unknown_name

if TYPE_CHECKING:
    from rulekit.rules.base import RuleClassifier
    from rulekit.study.settings import Settings
    from rulekit.task.task import Task

DEFAULT_METHODS = ("car", "sirus")
WRITTEN = "written"
"""The method of rules that a researcher wrote by hand."""

_PROGRESSION_LIFT = 1.2


def _count_and_seed(task: Task, settings: Settings, n_jobs: int) -> dict[str, Any]:
    return {"n_rules": settings.n_rules, "random_state": settings.seed}


@dataclass(frozen=True)
class Method:
    """A way of learning rules: the path of its ``learner``, and a sentence to ``describe`` it."""

    name: str
    title: str
    learner: str
    describe: str
    arguments: Callable[[Task, Settings, int], dict[str, Any]] = _count_and_seed


def _association(task: Task, settings: Settings, n_jobs: int) -> dict[str, Any]:
    arguments = _count_and_seed(task, settings, n_jobs)
    if task.follow_up is not None:  # few rules reach 80% for an event that most people escape
        arguments |= {"min_confidence": 0.0, "min_lift": _PROGRESSION_LIFT}
    arguments |= settings.car.model_dump(exclude_none=True, exclude={"positive_only"})
    return arguments | {"label": task.classes[-1] if settings.car.positive_only else None}


def _sirus(task: Task, settings: Settings, n_jobs: int) -> dict[str, Any]:
    own = settings.sirus.model_dump() | {"n_jobs": n_jobs}
    return _count_and_seed(task, settings, n_jobs) | own


def _score(task: Task, settings: Settings, n_jobs: int) -> dict[str, Any]:
    from rulekit.task.task import kept_variables

    if len(task.classes) == 2 and not task.names_ill_class:
        raise InputError(
            f"Points count toward the ill class, and the labels {' and '.join(task.classes)} do "
            "not say which that is. Name it with `positive`."
        )
    limits = {"n_rules": settings.n_rules, "max_variables": settings.items}
    keep = kept_variables(task, settings.keep, settings.items)
    return limits | {"positive": task.classes[-1], "keep": keep}


METHODS = {
    method.name: method
    for method in (
        Method(
            "car",
            "Association rules",
            "association.classifier.AssociationRuleClassifier",
            "Association rules were mined for each class and weighted by penalised logistic "
            "regression.",
            _association,
        ),
        Method(
            "sirus",
            "SIRUS",
            "sirus.classifier.SirusClassifier",
            "SIRUS kept the rules that occurred most often in a forest of depth-two trees.",
            _sirus,
        ),
        Method(
            "score",
            "Point score",
            "score.classifier.ScoreByPerson",
            "The point score cut a smooth curve for each variable into bands with whole points.",
            _score,
        ),
        Method(
            "rulefit",
            "RuleFit",
            "imodels.RuleFitClassifier",
            "RuleFit (imodels) chose among the rules of boosted trees by the lasso.",
        ),
        Method(
            "figs",
            "FIGS",
            "imodels.FigsClassifier",
            "FIGS (imodels) grew a sum of small trees, whose leaves were read as rules.",
        ),
        Method(
            "skope",
            "SkopeRules",
            "imodels.SkopeClassifier",
            "SkopeRules (imodels) kept precise rules for the rarer class from bagged trees.",
        ),
        Method(
            "furia",
            "FURIA",
            "furia.classifier.FuriaClassifier",
            "FURIA learned fuzzy rules for each class, which voted by their certainty.",
            lambda task, settings, n_jobs: {"random_state": settings.seed},
        ),
    )
}


def method_names(chosen: Sequence[str]) -> tuple[str, ...]:
    """Return the chosen methods once each. ``all`` stands for every one."""
    for name in chosen:
        if name not in {*METHODS, "all"}:
            raise unknown_name("method", name, [*METHODS, "all"])
    return tuple(METHODS if "all" in chosen else dict.fromkeys(chosen))


def make_learner(method: str, task: Task, settings: Settings, n_jobs: int) -> RuleClassifier:
    """Return the method's unfitted learner, set up for the task."""
    module, _, name = METHODS[method].learner.rpartition(".")
    learner = getattr(import_module(f"rulekit.rules.{module}"), name)
    return learner(**METHODS[method].arguments(task, settings, n_jobs))

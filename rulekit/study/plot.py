"""The one figure that stands for a result in a notebook."""

from __future__ import annotations

from dataclasses import astuple
from typing import TYPE_CHECKING

from rulekit._plotting import Interval, bars, intervals
from rulekit.errors import InputError
from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.measures import Score
from rulekit.study.tables.names import model_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rulekit.study.results import Result, TaskResult
    from rulekit.study.score.result import CardResult


def plot_result(result: Result, ax: Axes | None) -> Axes:
    task = result.tasks[0]
    if result.command == "select":
        ax = _importances(task, ax)
    elif result.command == "train":
        ax = _models(task, ax)
    elif result.command == "run":
        ax = _tasks(result.tasks, ax)
    else:
        ax = _card(task.card, ax) if task.card else _rules(task, ax)
    about = result.data.name if result.command == "run" else task.task.title
    ax.set_title(f"{about} (synthetic)" if result.synthetic else about, pad=28, parse_math=False)
    return ax


def _importances(task: TaskResult, ax: Axes | None) -> Axes:
    importances = task.selection.importances if task.selection else ()
    if not (kept := [row for row in importances if row.variable in task.variables]):
        raise InputError("Only Boruta gives importances to draw. Use `to_frame()` instead.")
    labels = [task.task.codebook[row.variable].label for row in kept]
    return bars(labels, [row.median for row in kept], "Median importance in Boruta", ax)


def _models(task: TaskResult, ax: Axes | None) -> Axes:
    scores = (*task.scores, *task.baselines)
    labels = [f"{model_name(score.model)} ({score.features})" for score in scores]
    rows = {"AUC": [_auc(score) for score in scores]}
    return intervals(labels, rows, f"AUC ({task.headline})", ax, reference=0.5)


def _tasks(tasks: tuple[TaskResult, ...], ax: Axes | None) -> Axes:
    """Show the first classifier, since the best of several would be flattered by the choice."""
    first = [next(s for s in task.scores if s.features == "selected") for task in tasks]
    rivals = [max(task.baselines, key=lambda score: score.performance.auc or 0) for task in tasks]
    rows = {
        model_name(first[0].model): list(map(_auc, first)),
        "best baseline": list(map(_auc, rivals)),
    }
    return intervals([task.task.title for task in tasks], rows, "AUC", ax, reference=0.5)


def _rules(task: TaskResult, ax: Axes | None) -> Axes:
    groups = {"held out": [rule.held_out for rule in task.rules]}
    if task.validation:
        groups["external"] = [rule.external_evidence for rule in task.rules]
    rows = {
        name: [astuple(evidence.likelihood_ratio if evidence else Estimate()) for evidence in group]
        for name, group in groups.items()
    }
    labels = [f"{rule.rule.label} if {rule.text}" for rule in task.rules]
    return intervals(labels, rows, "Likelihood ratio", ax, reference=1, log=True)


def _card(card: CardResult, ax: Axes | None) -> Axes:
    groups = {
        "cross-validated": [model.internal for model in card.models],
        "external": [model.external for model in card.models],
    }
    rows = {
        name: [astuple(measured.concordance if measured else Estimate()) for measured in group]
        for name, group in groups.items()
        if any(group)
    }
    return intervals([model.title for model in card.models], rows, "Concordance", ax, reference=0.5)


def _auc(score: Score) -> Interval:
    return astuple(score.performance.estimate("auc"))

"""Which model speaks for a task. It is the first that was asked for, never the best-scoring."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rulekit.evaluate.baselines import BASELINE_TITLES
from rulekit.evaluate.estimate import Estimate

if TYPE_CHECKING:
    from rulekit.evaluate.measures import Score
    from rulekit.study.results import Result, TaskResult
    from rulekit.study.score.result import CardResult


@dataclass(frozen=True)
class Headline:
    """A model's AUC, its strongest baseline's, and its gain over the baseline in each cohort."""

    model: str
    auc: Estimate
    baseline: float | None = None
    gain: Estimate | None = None
    external_gain: Estimate | None = None


def lead_task(result: Result) -> TaskResult:
    """Return the task that a study is chiefly about: the first with a card for a future risk."""
    return min(result.tasks, key=lambda t: (t.card is None, not t.task.weighted))


def is_card_alone(answer: TaskResult) -> bool:
    """Whether a task is only about a card, whose own evidence then says all."""
    return answer.card is not None and answer.split is None


def leading_scores(answer: TaskResult) -> list[Score]:
    """Return the rule models that hold a rule, or else the classifiers on selected variables.

    Those that the external cohort can measure come first.
    """
    scores = [method.score for method in answer.methods if method.score and method.n_rules]
    scores = scores or [score for score in answer.scores if score.features == "selected"]
    measured = {score.model for score in _external(answer)}
    return sorted(scores, key=lambda score: score.model not in measured)


def leading_external(answer: TaskResult) -> Score | None:
    """Return the leading model's external score, or else any model's."""
    scores, leading = _external(answer), [score.model for score in leading_scores(answer)[:1]]
    return min(scores, key=lambda score: score.model not in leading, default=None)


def headline(answer: TaskResult) -> Headline | None:
    """Return the card's figures, which are of concordance, or else the leading model's."""
    if answer.card and answer.card.card.items:
        return _of_card(answer.card)
    if not (scores := leading_scores(answer)):
        return None
    lead, external = scores[0], leading_external(answer)
    auc = lead.performance.estimate("auc")
    if lead.gain is None:
        return Headline(lead.model, auc)
    baseline = next(b.performance.auc for b in answer.baselines if b.model == lead.gain.auc_over)
    elsewhere = external.gain if external and external.model == lead.model else None
    return Headline(lead.model, auc, baseline, lead.gain.auc, elsewhere.auc if elsewhere else None)


def _external(answer: TaskResult) -> list[Score]:
    if answer.validation is None:
        return []
    scores = (*answer.validation.rule_scores, *answer.validation.scores)
    return [score for score in scores if score.features == "selected"]


def _of_card(card: CardResult) -> Headline:
    def strongest(place: str) -> tuple[float | None, Estimate | None]:
        assessed = [getattr(each, place) for each in card.models if each.model in BASELINE_TITLES]
        rivals = [
            (a.concordance.value, a.card_gain.concordance) for a in assessed if a and a.card_gain
        ]
        return max(rivals, key=lambda rival: rival[0] or 0, default=(None, None))

    own = internal.concordance if (internal := card.models[0].internal) else Estimate()
    return Headline("card", own, *strongest("internal"), strongest("external")[1])

"""Rules with their evidence: on training people, on test people and under resampling."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from rulekit._progress import track
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError
from rulekit.evaluate.incidence import (
    HALF_YEARS,
    IncidenceCurve,
    TrialPlan,
    cumulative_incidence,
    plan_trial,
)
from rulekit.evaluate.measures import Measures, Score, measures_with
from rulekit.evaluate.rule_evidence import Replication, RuleEvidence, holm
from rulekit.evaluate.stability import Stability
from rulekit.explain.agreement import Consistency
from rulekit.rules.association.classifier import Search
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Counts, Rule
from rulekit.rules.saved import Development
from rulekit.rules.wording import describe
from rulekit.study.fields import OMITTED
from rulekit.study.fitted import Analysis
from rulekit.study.settings import Settings, TrialSettings
from rulekit.study.steps.stability import stabilities
from rulekit.task.task import Task

_EVIDENCE = TypeAdapter(RuleEvidence)
_JSON_KEYS = (
    *("text", "name", "train", "test", "otherwise", "n_otherwise", "points", "held_out"),
    *("p_corrected", "stability", "shap", "lime", "prognosis"),
    *("external", "external_evidence", "verdict", "verdict_reason"),
)


@dataclass(frozen=True)
class Prognosis:
    """The incidence of the task's ``event`` where a rule is true and false, and a trial of it.

    ``competing`` names what forestalls the event, and is None if the cohort records nothing.
    """

    covered: IncidenceCurve
    not_covered: IncidenceCurve
    trial: TrialPlan
    event: str
    competing: str | None


def prognosis(rule: Rule, task: Task, trial: TrialSettings) -> Prognosis | None:
    """Return None unless the task follows people for an event."""
    if task.follow_up is None:
        return None
    times, truth, horizon = task.follow_up.times, rule.truth(task.follow_up.X), task.horizon

    def curve(rows: NDArray[np.bool_]) -> IncidenceCurve:
        grid = sorted({*HALF_YEARS, horizon})
        return cumulative_incidence(times.years[rows], times.status[rows], grid=grid)

    covered = curve(truth == 1)
    everyone = cumulative_incidence(times.years, times.status, grid=[horizon])
    plan = plan_trial(
        covered.at(horizon),
        everyone.at(horizon),
        covered=covered.n,
        at_risk=everyone.n,
        **trial.model_dump(),
    )
    return Prognosis(covered, curve(truth == 0), plan, times.event, times.competing)


@dataclass(frozen=True, kw_only=True)
class MeasuredRule:
    """One rule, and what each group of people says of it. What was not measured is None.

    Attributes:
        number: Its place among its method's rules, from 1.
        otherwise: The label's training rate among the ``n_otherwise`` for whom the rule is false.
        train: Counts alone, since no interval is valid on the people who gave the rule.
        stability: The share of half-samples in which it came back, with selection repeated.
    """

    method: str
    number: int
    rule: Rule
    text: str
    name: str = ""
    points: int | None = None
    otherwise: float | None = None
    n_otherwise: int | None = None
    train: Counts | None = None
    held_out: RuleEvidence | None = None
    replication: Replication | None = None
    stability: float | None = None
    consistency: Consistency | None = None
    prognosis: Prognosis | None = None

    @property
    def test(self) -> Counts | None:
        return self.held_out.counts if self.held_out else None

    @property
    def p_corrected(self) -> float | None:
        return self.held_out.p_corrected if self.held_out else None

    @property
    def shap(self) -> str | None:
        return self.consistency.shap if self.consistency else None

    @property
    def lime(self) -> str | None:
        return self.consistency.lime if self.consistency else None

    @property
    def external_evidence(self) -> RuleEvidence | None:
        return self.replication.evidence if self.replication else None

    @property
    def external(self) -> Counts | None:
        return self.external_evidence.counts if self.external_evidence else None

    @property
    def verdict(self) -> str | None:
        return self.replication.verdict if self.replication else None

    @property
    def verdict_reason(self) -> str | None:
        return self.replication.reason if self.replication else None

    def json_view(self) -> dict[str, Any]:
        """Return the flat keys that other programs read."""
        named = {"method": self.method, "number": self.number, **vars(self.rule)}
        unchecked = {"shap_conditions": (), "lime_conditions": ()}
        checks = vars(self.consistency) if self.consistency else unchecked
        return named | {key: getattr(self, key) for key in _JSON_KEYS} | checks


@dataclass(frozen=True)
class MethodResult:
    """A method's rules taken together as a classifier, or why it ``refused`` the task."""

    method: str
    model: RuleModel | None = field(default=None, metadata=OMITTED)
    n_rules: int = 0
    n_conditions: int = 0
    score: Score | None = None
    stability: Stability | None = None
    search: Search | None = None
    n_trees: int | None = None
    refused: str | None = None


def learn_rules(
    analysis: Analysis, methods: Sequence[str], measures: Measures, *, resample: bool
) -> tuple[tuple[MethodResult, ...], tuple[MeasuredRule, ...]]:
    """Fit and measure each method. One that cannot take the task says so, unless it is alone."""
    refusals = {}
    for method in track(methods, "Learning rules", len(methods)):
        try:
            analysis.learner(method)
        except InputError as refusal:
            if len(methods) == 1 or method == "car":  # the miner refuses settings, not tasks
                raise
            refusals[method] = MethodResult(method, refused=str(refusal))
    fitted = [method for method in methods if method not in refusals]
    stable = stabilities(analysis, fitted) if resample else {}
    results = tuple(
        refusals.get(method) or _measure_method(analysis, method, measures, stable.get(method))
        for method in methods
    )
    return results, tuple(rule for result in results for rule in _rules_of(analysis, result))


def measure_rules(
    method: str, rules: Sequence[Rule], train: Task, test: Task, settings: Settings
) -> list[MeasuredRule]:
    """Count rules on both sides of a split, with intervals and p-values from the test people."""
    trained, tested = measures_with(train), measures_with(test, seed=settings.seed)
    return _corrected(
        [
            replace(
                entry,
                train=trained.counts(entry.rule),
                held_out=tested.rule(entry.rule),
                prognosis=prognosis(entry.rule, test, settings.trial),
            )
            for entry in worded(method, rules, train.codebook)
        ]
    )


def worded(method: str, rules: Sequence[Rule], codebook: Codebook) -> list[MeasuredRule]:
    """Number and word rules, with nothing measured yet."""
    return [
        MeasuredRule(method=method, number=number, rule=rule, text=describe(rule, codebook))
        for number, rule in enumerate(rules, start=1)
    ]


def with_terms(rules: Sequence[MeasuredRule], model: RuleModel) -> list[MeasuredRule]:
    """Add what the model knows of each rule: its points, and the risk where it is false."""
    added = []
    for entry, term in zip(rules, model.terms, strict=True):
        otherwise, n = model.share_and_count(term.when_false, term.rule.label)
        added.append(replace(entry, otherwise=otherwise, n_otherwise=n, points=term.points))
    return added


def rule_variables(methods: Sequence[MethodResult]) -> list[str]:
    """Return each variable that any of the rule models uses."""
    models = [result.model for result in methods if result.model]
    return list(dict.fromkeys(name for model in models for name in model.variables))


def development_record(rule: MeasuredRule) -> Development:
    """Return what a saved model keeps of a rule that was measured on both sides of the split."""
    assert rule.train is not None
    assert rule.held_out is not None
    held_out = _EVIDENCE.dump_python(rule.held_out, mode="json", exclude={"counts"})
    return Development(rule.train, rule.test, held_out)


def with_development(
    rules: Sequence[MeasuredRule], records: Sequence[Development]
) -> list[MeasuredRule]:
    """Add the evidence that a saved model carries, if it carries any."""
    if not records:
        return list(rules)
    restored = []
    for entry, record in zip(rules, records, strict=True):
        saved = {"counts": record.test, **record.held_out} if record.held_out else None
        held_out = _EVIDENCE.validate_python(saved) if saved else None
        restored.append(replace(entry, train=record.train, held_out=held_out))
    return _corrected(restored)


def _corrected(rules: Sequence[MeasuredRule]) -> list[MeasuredRule]:
    adjusted = holm([entry.held_out.p_value if entry.held_out else None for entry in rules])
    return [
        replace(entry, held_out=entry.held_out and replace(entry.held_out, p_corrected=p_value))
        for entry, p_value in zip(rules, adjusted, strict=True)
    ]


def _measure_method(
    analysis: Analysis, method: str, measures: Measures, stability: Stability | None
) -> MethodResult:
    learner = analysis.learner(method)
    return MethodResult(
        method,
        learner.model_,
        n_rules=len(learner.rules_),
        n_conditions=sum(len(rule.conditions) for rule in learner.rules_),
        score=measures.score_model(method, "selected", learner),
        stability=stability,
        search=getattr(learner, "search_", None),
        n_trees=getattr(learner, "n_trees_", None),
    )


def _rules_of(analysis: Analysis, result: MethodResult) -> list[MeasuredRule]:
    if (model := result.model) is None:
        return []
    measured = measure_rules(
        result.method, model.rules, analysis.train, analysis.test, analysis.settings
    )
    shares = result.stability.shares if result.stability else [None] * len(measured)
    return [
        replace(entry, stability=share)
        for entry, share in zip(with_terms(measured, model), shares, strict=True)
    ]

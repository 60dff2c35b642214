"""Rules with their evidence: on training people, on test people and under resampling."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rulekit._progress import track
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError
from rulekit.evaluate.incidence import (
    HALF_YEARS,
    Incidence,
    TrialPlan,
    cumulative_incidence,
    plan_trial,
)
from rulekit.evaluate.rule_evidence import RuleEvidence, holm, rule_evidence
from rulekit.evaluate.stability import Stability, rule_stability
from rulekit.explain.agreement import ConditionAgreement
from rulekit.rules.association.classifier import Search
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Counts, Rule
from rulekit.rules.wording import describe
from rulekit.study.fields import INLINE, OMITTED
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.settings import Settings, TrialSettings
from rulekit.study.steps.scoring import Score, Scorer
from rulekit.task.task import Task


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


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One rule, and all that was measured of it. What a command does not measure is None.

    Attributes:
        number: Its place among its method's rules, from 1.
        text: Its conditions in the codebook's words.
        otherwise: The label's training share where the rule is false.
        held_out: Intervals and the likelihood ratio on the test people.
        p_corrected: The test people's p-value, with Holm's correction over its method's rules.
        stability: The share of resampled fits in which it came back.
        shap: The verdict over ``shap_conditions``, as ``lime`` is over ``lime_conditions``.
    """

    method: str
    number: int
    rule: Rule = field(metadata=INLINE)
    text: str
    name: str = ""
    train: Counts | None = None
    test: Counts | None = None
    otherwise: float | None = None
    n_otherwise: int | None = None
    points: int | None = None
    held_out: RuleEvidence | None = None
    p_corrected: float | None = None
    stability: float | None = None
    shap: str | None = None
    lime: str | None = None
    shap_conditions: tuple[ConditionAgreement, ...] = ()
    lime_conditions: tuple[ConditionAgreement, ...] = ()
    prognosis: Prognosis | None = None
    external: Counts | None = None
    external_evidence: RuleEvidence | None = None
    verdict: str | None = None
    verdict_reason: str | None = None

    @property
    def verdict_caveat(self) -> str:
        """The verdict's reason, if the bare word would mislead or leave a reader asking why."""
        ratio = self.held_out.likelihood_ratio.value if self.held_out else None
        never_held = self.verdict == "replicated" and (ratio is None or ratio <= 1)
        return (self.verdict_reason or "") if never_held or self.external is None else ""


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
    analysis: Analysis, methods: Sequence[str], scorer: Scorer, *, resample: bool
) -> tuple[tuple[MethodResult, ...], tuple[Finding, ...]]:
    """Fit and measure each method. One that cannot take the task says so, unless it is alone."""
    results: list[MethodResult] = []
    findings: list[Finding] = []
    for method in track(methods, "Learning rules", len(methods)):
        try:
            analysis.learner(method)
        except InputError as refusal:
            if len(methods) == 1 or method == "car":  # the miner refuses settings, not tasks
                raise
            results.append(MethodResult(method, refused=str(refusal)))
        else:
            results.append(_measure_method(analysis, method, scorer, resample))
            findings += _findings_of(analysis, results[-1])
    return tuple(results), tuple(findings)


def measure_rules(
    method: str, rules: Sequence[Rule], train: Task, test: Task, settings: Settings
) -> list[Finding]:
    """Count rules on both sides of a split, with intervals and p-values from the test people."""
    held_out = [evidence(rule, test, settings.seed) for rule in rules]
    return [
        replace(
            finding,
            train=finding.rule.count(train.X, train.y, train.weights),
            test=finding.rule.count(test.X, test.y, test.weights),
            held_out=found,
            p_corrected=corrected,
            prognosis=prognosis(finding.rule, test, settings.trial),
        )
        for finding, found, corrected in zip(
            listed(method, rules, train.codebook),
            held_out,
            holm([found.p_value for found in held_out]),
            strict=True,
        )
    ]


def listed(method: str, rules: Sequence[Rule], codebook: Codebook) -> list[Finding]:
    """Number and word rules, with nothing measured yet."""
    return [
        Finding(method=method, number=number, rule=rule, text=describe(rule, codebook))
        for number, rule in enumerate(rules, start=1)
    ]


def with_terms(findings: Sequence[Finding], model: RuleModel) -> list[Finding]:
    """Add what the model knows of each rule: its points, and the risk where it is false."""
    added = []
    for finding, term in zip(findings, model.terms, strict=True):
        otherwise, n = model.share_and_count(term.when_false, term.rule.label)
        added.append(replace(finding, otherwise=otherwise, n_otherwise=n, points=term.points))
    return added


def evidence(rule: Rule, task: Task, seed: int) -> RuleEvidence:
    return rule_evidence(
        rule.covers(task.X),
        task.y == rule.label,
        weights=task.weights,
        people=task.repeated_people,
        seed=seed,
    )


def _measure_method(
    analysis: Analysis, method: str, scorer: Scorer, resample: bool
) -> MethodResult:
    learner, train, settings = analysis.learner(method), analysis.train, analysis.settings
    stability = None
    if resample:
        stability = rule_stability(
            learner,
            train.X[learner.columns_],
            train.y,
            sample_weight=train.weights,
            people=train.repeated_people,
            n_resamples=settings.resamples,
            seed=settings.seed,
            n_jobs=analysis.n_jobs,
        )
    return MethodResult(
        method,
        learner.model_,
        n_rules=len(learner.rules_),
        n_conditions=sum(len(rule.conditions) for rule in learner.rules_),
        score=scorer.score(method, "selected", probabilities(learner, analysis.test)),
        stability=stability,
        search=getattr(learner, "search_", None),
        n_trees=getattr(learner, "n_trees_", None),
    )


def _findings_of(analysis: Analysis, result: MethodResult) -> list[Finding]:
    model = analysis.learner(result.method).model_
    measured = measure_rules(
        result.method, model.rules, analysis.train, analysis.test, analysis.settings
    )
    shares = result.stability.shares if result.stability else [None] * len(measured)
    return [
        replace(finding, stability=share)
        for finding, share in zip(with_terms(measured, model), shares, strict=True)
    ]

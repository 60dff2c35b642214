"""A result as flat tables of numbers, for notebooks and CSV files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.measures import Score
from rulekit.evaluate.metrics import Performance
from rulekit.evaluate.rule_evidence import RuleEvidence
from rulekit.rules.rule import Counts
from rulekit.study.score.result import MEASURES
from rulekit.study.steps.rules import MeasuredRule
from rulekit.study.table import flattened
from rulekit.study.tables.leading import is_card_alone

if TYPE_CHECKING:
    from rulekit.study.results import Result, TaskResult

Row = dict[str, Any]
_RULE_ESTIMATES = ("confidence", "lift", "sensitivity", "specificity", "likelihood_ratio")
_ALWAYS = {
    "rules": ["method", "number", "rule", "formula", "label"],
    "scores": ["people", "model", "features", "n", "accuracy", "auc"],
    "selection": ["variable", "label", "selected", "reason"],
}


def result_frames(result: Result) -> dict[str, pd.DataFrame]:
    frames = {name: result_frame(result, name) for name in _TABLES}
    frames["summaries"] = pd.json_normalize(
        [
            {"table": summary.title, **asdict(row), "synthetic": result.synthetic}
            for summary in result.summaries
            for row in summary.rows
        ],
        sep="_",
    )
    for answer in result.tasks:
        task = {"subset": answer.task.subset, "horizon": answer.task.horizon}
        for exhibit in answer.exhibits:
            frame = exhibit.to_frame().assign(**task, synthetic=result.synthetic)
            frames[exhibit.name] = pd.concat([frames.get(exhibit.name), frame], ignore_index=True)
    return {name: frame for name, frame in frames.items() if len(frame)}


def result_frame(result: Result, name: str) -> pd.DataFrame:
    rows = [
        {"subset": answer.task.subset, "horizon": answer.task.horizon, **row}
        for answer in result.tasks
        for row in _TABLES[name](answer)
    ]
    frame = pd.DataFrame(
        rows, columns=None if rows else ["subset", "horizon", *_ALWAYS.get(name, [])]
    )
    unused = [column for column in frame if column not in _ALWAYS.get(name, []) and rows]
    frame = frame.drop(columns=[column for column in unused if frame[column].isna().all()])
    return frame.assign(synthetic=result.synthetic)


def _flow(answer: TaskResult) -> Iterator[Row]:
    cohorts = {"development": answer.task, "external": answer.validation and answer.validation.task}
    for cohort, task in cohorts.items():
        if task:
            # A card uses everyone at risk, whether or not their outcome is known.
            fewest = (task.at_risk or 0) if is_card_alone(answer) else 0
            yield from ({"cohort": cohort, **asdict(s)} for s in task.flow if s.remaining >= fewest)


def _selection(answer: TaskResult) -> Iterator[Row]:
    if (selection := answer.selection) is None:
        return
    importances = {row.variable: asdict(row) for row in selection.importances}
    for name in (*selection.selected, *selection.dropped):
        yield {
            "variable": name,
            "label": answer.task.codebook[name].label,
            "selected": name not in selection.dropped,
            "reason": selection.dropped.get(name),
            **importances.get(name, {}),
        }


def _scored(answer: TaskResult) -> Iterator[Score]:
    rule_models = [result.score for result in answer.methods if result.score]
    common = answer.agreement and answer.agreement.common_score
    scores = [*answer.scores, *rule_models, common, answer.without_cdr, *answer.baselines]
    if external := answer.validation:
        scores += (*external.scores, *external.rule_scores, *external.baselines)
    if (folds := answer.cross_validation) and answer.headline == "test":
        scores += (*folds.scores, *folds.baselines)
    return (score for score in scores if score)


def _scores(answer: TaskResult) -> Iterator[Row]:
    for score in _scored(answer):
        row = {"people": score.people, "model": score.model, "features": score.features}
        gain, fit = score.gain, score.calibration
        details = flattened({"calibration_slope": fit.slope})
        details |= flattened({"calibration_intercept": fit.intercept})
        if gain:
            details |= {"accuracy_gain_over": gain.accuracy_over, "mcnemar_p": gain.mcnemar_p}
            details |= flattened({"accuracy_gain": gain.accuracy})
            details |= {"auc_gain_over": gain.auc_over, **flattened({"auc_gain": gain.auc})}
        yield row | _performance(score.performance) | details
        if score.changed:
            changed = f"{score.people}, diagnosis changed"
            yield row | {"people": changed} | _performance(score.changed)


def _subgroups(answer: TaskResult) -> Iterator[Row]:
    for score in _scored(answer):
        for group in score.subgroups:
            row = {"people": score.people, "model": score.model, "grouping": group.grouping}
            figures = _performance(group.performance) if group.performance else {}
            yield row | {"level": group.level, "n": group.n} | figures


def _rules(answer: TaskResult) -> Iterator[Row]:
    for rule in answer.rules:
        yield {
            **_named(rule),
            "formula": str(rule.rule),
            "label": rule.rule.label,
            "points": rule.points,
            **_rule_figures("train", rule.train, None),
            **_rule_figures("test", rule.test, rule.held_out),
            "p_corrected": rule.p_corrected,
            "stability": rule.stability,
            "shap": rule.shap,
            "lime": rule.lime,
            "exact_test": rule.consistency.exact_test if rule.consistency else None,
            **_rule_figures("external", rule.external, rule.external_evidence),
            "verdict": rule.verdict,
        }


def _incidence(answer: TaskResult) -> Iterator[Row]:
    for rule in answer.rules:
        if outlook := rule.prognosis:
            for covered, curve in ((True, outlook.covered), (False, outlook.not_covered)):
                for point in curve.points:
                    where = {"covered": covered, "years": point.years, "at_risk": point.at_risk}
                    # The column keeps its name whatever the event, for programs that read it.
                    risk = flattened({"event": outlook.event, "dementia": point.risk})
                    yield _named(rule) | where | risk


def _trials(answer: TaskResult) -> Iterator[Row]:
    for rule in answer.rules:
        if rule.prognosis:
            plan = dict(vars(rule.prognosis.trial))
            for name in ("per_arm_all", "people_to_screen"):
                plan[name] = Estimate(plan[name], *plan.pop(f"{name}_interval") or ())
            yield _named(rule) | flattened(plan)


def _agreement(answer: TaskResult) -> Iterator[Row]:
    picks = answer.agreement.picks.features if answer.agreement else {}
    for name in dict.fromkeys(name for names in picks.values() for name in names):
        yield {"variable": name} | {method: name in names for method, names in picks.items()}


def _shift(answer: TaskResult) -> Iterator[Row]:
    for shift in answer.validation.shift if answer.validation else ():
        yield {
            "variable": shift.variable,
            "label": shift.label,
            "development": shift.development.text,
            "development_missing": shift.development.missing_share,
            "external": shift.external.text,
            "external_missing": shift.external.missing_share,
            "standardised_difference": shift.difference,
            "flags": ", ".join(shift.flags),
        }


def _card(answer: TaskResult) -> Iterator[Row]:
    for item in answer.card.card.items if answer.card else ():
        named = {"variable": item.variable, "label": item.label}
        yield from (named | {"band": band.text, "points": band.points} for band in item.bands)


def _card_models(answer: TaskResult) -> Iterator[Row]:
    for model in answer.card.models if answer.card else ():
        for people in ("internal", "centres", "external"):
            assessed = getattr(model, people)
            for at in assessed.by_time if assessed else ():
                yield flattened(
                    {"model": model.model, "people": people, "n": assessed.n}
                    | {"events": assessed.events, "concordance": assessed.concordance}
                    | {"years": at.years, **{name: getattr(at, name) for name in MEASURES}}
                )


def _named(rule: MeasuredRule) -> Row:
    return {"method": rule.method, "number": rule.number, "rule": rule.text}


def _rule_figures(people: str, counts: Counts | None, evidence: RuleEvidence | None) -> Row:
    row = asdict(counts) if counts else {}
    if evidence:
        row |= flattened({name: getattr(evidence, name) for name in _RULE_ESTIMATES})
    if evidence and evidence.hazard_ratio:
        row |= flattened({"hazard_ratio": evidence.hazard_ratio})
    return {f"{people}_{name}": value for name, value in row.items()}


def _performance(performance: Performance) -> Row:
    figures = {name: performance.estimate(name) for name in performance.intervals}
    return flattened({"n": performance.n, **figures})


_TABLES: dict[str, Callable[[TaskResult], Iterable[Row]]] = {
    "flow": _flow,
    "selection": _selection,
    "scores": _scores,
    "subgroups": _subgroups,
    "rules": _rules,
    "incidence": _incidence,
    "trials": _trials,
    "agreement": _agreement,
    "shift": _shift,
    "card": _card,
    "card_risks": lambda answer: map(vars, answer.card.card.risks) if answer.card else (),
    "card_models": _card_models,
}

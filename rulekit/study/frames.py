"""A result as flat tables of numbers, for notebooks and CSV files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import pandas as pd

from rulekit.evaluate.metrics import Performance
from rulekit.evaluate.rule_evidence import RuleEvidence
from rulekit.rules.rule import Counts
from rulekit.study.steps.rules import Finding
from rulekit.study.steps.scoring import Score
from rulekit.study.table import flattened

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
    for found in result.tasks:
        task = {"subset": found.task.subset, "horizon": found.task.horizon}
        for exhibit in found.exhibits:
            frame = exhibit.to_frame().assign(**task, synthetic=result.synthetic)
            frames[exhibit.name] = pd.concat([frames.get(exhibit.name), frame], ignore_index=True)
    return {name: frame for name, frame in frames.items() if len(frame)}


def result_frame(result: Result, name: str) -> pd.DataFrame:
    rows = [
        {"subset": found.task.subset, "horizon": found.task.horizon, **row}
        for found in result.tasks
        for row in _TABLES[name](found)
    ]
    frame = pd.DataFrame(
        rows, columns=None if rows else ["subset", "horizon", *_ALWAYS.get(name, [])]
    )
    unused = [column for column in frame if column not in _ALWAYS.get(name, []) and rows]
    frame = frame.drop(columns=[column for column in unused if frame[column].isna().all()])
    return frame.assign(synthetic=result.synthetic)


def _flow(found: TaskResult) -> Iterator[Row]:
    cohorts = {"development": found.task, "external": found.validation and found.validation.task}
    for cohort, task in cohorts.items():
        yield from ({"cohort": cohort, **asdict(step)} for step in (task.flow if task else ()))


def _selection(found: TaskResult) -> Iterator[Row]:
    if (selection := found.selection) is None:
        return
    importances = {row.variable: asdict(row) for row in selection.importances}
    for name in (*selection.selected, *selection.dropped):
        yield {
            "variable": name,
            "label": found.task.codebook[name].label,
            "selected": name not in selection.dropped,
            "reason": selection.dropped.get(name),
            **importances.get(name, {}),
        }


def _scored(found: TaskResult) -> Iterator[tuple[str, Score]]:
    rule_models = [result.score for result in found.methods if result.score]
    common = found.agreement and found.agreement.common_score
    groups: dict[str, Iterable[Score]] = {
        "test": (*found.scores, *rule_models, *([common] if common else []), *found.baselines)
    }
    if external := found.validation:
        groups["external"] = (*external.scores, *external.rule_scores, *external.baselines)
    if folds := found.cross_validation:
        groups["cross-validation"] = (*folds.scores, *folds.baselines)
    return ((people, score) for people, scores in groups.items() for score in scores)


def _scores(found: TaskResult) -> Iterator[Row]:
    for people, score in _scored(found):
        row = {"people": people, "model": score.model, "features": score.features}
        gain, fit = score.gain, score.calibration
        details = flattened({"calibration_slope": fit.slope})
        details |= flattened({"calibration_intercept": fit.intercept})
        if gain:
            details |= {"accuracy_gain_over": gain.accuracy_over, "mcnemar_p": gain.mcnemar_p}
            details |= flattened({"accuracy_gain": gain.accuracy})
            details |= {"auc_gain_over": gain.auc_over, **flattened({"auc_gain": gain.auc})}
        yield row | _performance(score.performance) | details
        if score.changed:
            yield row | {"people": f"{people}, diagnosis changed"} | _performance(score.changed)


def _subgroups(found: TaskResult) -> Iterator[Row]:
    for people, score in _scored(found):
        for group in score.subgroups:
            row = {"people": people, "model": score.model, "grouping": group.grouping}
            figures = _performance(group.performance) if group.performance else {}
            yield row | {"level": group.level, "n": group.n} | figures


def _rules(found: TaskResult) -> Iterator[Row]:
    for finding in found.rules:
        yield {
            **_named(finding),
            "formula": str(finding.rule),
            "label": finding.rule.label,
            "points": finding.points,
            **_rule_figures("train", finding.train, None),
            **_rule_figures("test", finding.test, finding.held_out),
            "p_corrected": finding.p_corrected,
            "stability": finding.stability,
            "shap": finding.shap,
            "lime": finding.lime,
            **_rule_figures("external", finding.external, finding.external_evidence),
            "verdict": finding.verdict,
        }


def _incidence(found: TaskResult) -> Iterator[Row]:
    for finding in found.rules:
        if outlook := finding.prognosis:
            for covered, curve in ((True, outlook.covered), (False, outlook.not_covered)):
                for point in curve.points:
                    where = {"covered": covered, "years": point.years, "at_risk": point.at_risk}
                    yield _named(finding) | where | flattened({"dementia": point.risk})


def _trials(found: TaskResult) -> Iterator[Row]:
    for finding in found.rules:
        if finding.prognosis:
            yield _named(finding) | flattened(vars(finding.prognosis.trial))


def _agreement(found: TaskResult) -> Iterator[Row]:
    picks = found.agreement.picks.features if found.agreement else {}
    for name in dict.fromkeys(name for names in picks.values() for name in names):
        yield {"variable": name} | {method: name in names for method, names in picks.items()}


def _shift(found: TaskResult) -> Iterator[Row]:
    for shift in found.validation.shift if found.validation else ():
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


def _named(finding: Finding) -> Row:
    return {"method": finding.method, "number": finding.number, "rule": finding.text}


def _rule_figures(people: str, counts: Counts | None, evidence: RuleEvidence | None) -> Row:
    row = asdict(counts) if counts else {}
    for name in _RULE_ESTIMATES if evidence else ():
        row |= flattened({name: getattr(evidence, name)})
    return {f"{people}_{name}": value for name, value in row.items()}


def _performance(performance: Performance) -> Row:
    row: Row = {"n": performance.n}
    for name in performance.intervals:
        row |= flattened({name: performance.estimate(name)})
    return row


_TABLES: dict[str, Callable[[TaskResult], Iterator[Row]]] = {
    "flow": _flow,
    "selection": _selection,
    "scores": _scores,
    "subgroups": _subgroups,
    "rules": _rules,
    "incidence": _incidence,
    "trials": _trials,
    "agreement": _agreement,
    "shift": _shift,
}

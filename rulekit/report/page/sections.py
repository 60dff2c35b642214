"""What the page shows of one task, in order. A section with nothing to show is left out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from rulekit.models.registry import MODELS
from rulekit.report import cohort_tables, rule_tables, score_tables
from rulekit.report.exhibit_tables import exhibit_table
from rulekit.report.figures import cohort, curves, explanations, rules
from rulekit.report.figures.sketch import Figure
from rulekit.report.page.rule_lists import (
    RuleLists,
    ScoreCard,
    reading_key,
    rule_lists,
    score_cards,
)
from rulekit.report.rule_tables import by_method
from rulekit.report.score_tables import all_tables
from rulekit.report.table import Table
from rulekit.report.wording import model_name
from rulekit.rules.wording import outcome_name
from rulekit.study.overview import SplitOverview, TaskOverview
from rulekit.study.results import Result, TaskResult
from rulekit.study.steps.scoring import Score

_OPENS_WITH = {"select": "variables", "train": "models"}


class Folded(Table):
    """A table of detail, which shows only its title until it is opened."""


Block = str | Table | Figure | RuleLists | ScoreCard
Blocks = Iterator[Block | None]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


def section(name: str, title: str, blocks: Iterable[Block | None]) -> Section:
    kept = [block for block in blocks if block and (not isinstance(block, Table) or block.rows)]
    return Section(name, title, kept)


def task_sections(result: Result, found: TaskResult) -> list[Section]:
    other = result.external_data.name if result.external_data and found.validation else None
    home = cohort_tables.home_name(result, found)
    folds = found.cross_validation
    sections = [
        section("rules", "The rules", _rules(found, other)),
        section("card", "Score card", score_cards(found)),
        section("people", "Who was studied", _people(found, home, other)),
        section("variables", "Variables selected", _variables(found)),
        section("models", "Models and baselines", _models(found, other)),
        section("checks", "A closer look at the rules", _checks(found, home, other)),
        section("explanations", "SHAP and LIME", _explanations(found)),
        section("external", f"Validation on {other}", _external(found, home, other)),
        section(
            "folds",
            "Cross-validation",
            score_tables.cross_validation_tables(folds, found.task) if folds else (),
        ),
        section("further", "Further analyses", map(exhibit_table, found.exhibits)),
    ]
    first = _OPENS_WITH.get(result.command)
    return sorted((s for s in sections if s.blocks), key=lambda s: s.name != first)


def _rules(found: TaskResult, other: str | None) -> Blocks:
    if by_method(found):
        yield rule_lists(found, other)
        yield reading_key(found, other)
    yield from rule_tables.refusal_notes(found.methods)


def _people(found: TaskResult, home: str, other: str | None) -> Blocks:
    if found.split:
        yield from _cohort("flow", found.task, found.split, home)
    if found.validation and other:
        yield from _cohort("flow-external", found.validation.task, None, other)


def _cohort(name: str, task: TaskOverview, split: SplitOverview | None, title: str) -> Blocks:
    yield cohort.flow_figure(name, task, split, title)
    if task.weighted or (split and split.by != "person"):
        yield " ".join(cohort_tables.flow_table(task, split, title).notes)
    yield cohort_tables.characteristics_table(task, title)


def _variables(found: TaskResult) -> Blocks:
    if selection := found.selection:
        yield cohort_tables.selected_table(selection, found.task)
        yield cohort.boruta_figure(selection, found.task.codebook)
        yield cohort.cramers_figure(selection, found.task.codebook)
        yield _folded(cohort_tables.dropped_table(selection))


def _models(found: TaskResult, other: str | None) -> Blocks:
    rule_scores = [result.score for result in found.methods if result.score]
    groups, most = {}, 1 if rule_scores else None  # more curves could not be told apart
    if scores := (*found.scores, *rule_scores):
        groups["Test people"] = _drawn(rule_scores, found.scores, found.baselines, most)
    if other and (there := found.validation) and (there.scores or there.rule_scores):
        groups[other] = _drawn(there.rule_scores, there.scores, there.baselines, most)
    details = []
    if scores:
        main, gain, *details = all_tables("On the test people", scores, found.baselines, found.task)
        yield (
            "A model is worth using only if it beats the baselines: what one would know without "
            "it. Accuracy is the share of people called rightly. AUC runs from 0.5, a coin toss, "
            "to 1, a perfect ranking."
        )
        yield _model_names((*scores, *(found.validation.scores if found.validation else ())))
        yield from (main, gain)
    if groups:
        for draw in (curves.roc_figure, curves.calibration_figure, curves.decision_figure):
            yield draw(groups, outcome_name(found.task.positive))
    yield from map(_folded, details)


def _model_names(scores: Sequence[Score]) -> str:
    names = dict.fromkeys(score.model for score in scores if score.model in MODELS)
    return " ".join(f"{model_name(name)}: {MODELS[name].title}." for name in names)


def _drawn(
    rule_models: Sequence[Score],
    classifiers: Sequence[Score],
    baselines: Sequence[Score],
    most: int | None,
) -> list[Score]:
    """Return the rule models, at ``most`` so many classifiers, and the baselines that vary."""
    selected = [score for score in classifiers if score.features == "selected"]
    varying = [score for score in baselines if len(score.calibration.bins) > 1]
    return [*rule_models, *selected[:most], *varying]


def _checks(found: TaskResult, home: str, other: str | None) -> Blocks:
    findings = {method: listed for method, listed in by_method(found).items() if listed}
    if not findings:
        return
    if found.methods:
        yield rule_tables.methods_table(found.methods, found.baselines)
    yield rules.graph_figure(findings, found.task)
    yield rules.forest_figure(findings, home, other)
    yield rules.incidence_figure(findings, found.task)
    yield _folded(rule_tables.trial_table(found.rules, found.task))


def _explanations(found: TaskResult) -> Blocks:
    if (agreement := found.agreement) is None:
        return
    yield explanations.agreement_figure(agreement, found.task)
    yield score_tables.common_table(found)
    yield explanations.summary_figure(agreement, found.task)
    yield explanations.dependence_figure(agreement, found.task)
    yield _folded(rule_tables.conditions_table(found.rules, found.task))


def _external(found: TaskResult, home: str, other: str | None) -> Blocks:
    if (validation := found.validation) is None or other is None:
        return
    yield from cohort_tables.lost_notes(found, validation, other)
    if scores := (*validation.scores, *validation.rule_scores):
        main, gain, *details = all_tables(f"On {other}", scores, validation.baselines, found.task)
        yield from (main, gain, *map(_folded, details))
    shifts = cohort_tables.shift_table(validation, home, other, found.variables)
    yield shifts if any(shift.flags for shift in validation.shift) else _folded(shifts)
    if found.rules:
        yield (
            "Each rule follows, in both cohorts. Sens is the share of its class that it covers, "
            "spec the share of the others that it does not, and LR its likelihood ratio."
        )
    for method, findings in by_method(found).items():
        yield _folded(rule_tables.replication_table(method, findings, home, other))


def _folded(table: Table) -> Folded:
    return Folded(**vars(table))

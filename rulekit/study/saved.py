"""Rules in files: what ``rules`` saves, and how saved or hand-written rules are measured again."""

from dataclasses import replace

from pydantic import TypeAdapter

from rulekit.cohort.alignment import study_of
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError, unknown_name
from rulekit.evaluate.baselines import baseline_predictions
from rulekit.evaluate.rule_evidence import RuleEvidence, holm
from rulekit.rules.model import RuleModel
from rulekit.rules.saved import Development, SavedRules, check_coding
from rulekit.study.applying import as_learned, with_substitutes
from rulekit.study.fitted import probabilities, split_task
from rulekit.study.methods import WRITTEN
from rulekit.study.overview import SplitOverview, TaskOverview, repeat_notes
from rulekit.study.results import Result, TaskResult
from rulekit.study.settings import Settings
from rulekit.study.steps.rules import Finding, listed, measure_rules, with_terms
from rulekit.study.steps.scoring import Scorer
from rulekit.study.steps.validation import (
    Validation,
    external_notes,
    external_task,
    replicate,
    shift_between,
    task_on,
)
from rulekit.task.task import Task

_QUESTION = ("subset", "horizon", "dementia", "keep_prevalent", "where")
_EVIDENCE = TypeAdapter(RuleEvidence)


def saved_rules(result: Result, found: TaskResult) -> dict[str, SavedRules]:
    """Return each fitted rule model of one task by method, ready to be written."""
    task = found.task
    about = {name: getattr(result.settings, name) for name in _QUESTION} | {
        "subset": None if task.subset == "target" else task.subset,
        "horizon": task.horizon,
        "where": list(result.settings.where),
        "classes": list(task.classes),
        "cohort": result.data.name,
        "digest": result.data.digest,
        "seed": result.seed,
        "version": result.version,
    }
    return {
        fitted.method: SavedRules(
            fitted.model,
            task.codebook,
            task.population,
            result.synthetic,
            about,
            tuple(
                Development(
                    rule.train, rule.test, _EVIDENCE.dump_python(rule.held_out, mode="json")
                )
                for rule in found.rules
                if rule.method == fitted.method and rule.train and rule.held_out
            ),
        )
        for fitted in found.methods
        if fitted.model is not None
    }


def with_saved_question(settings: Settings, saved: SavedRules) -> Settings:
    """Return the settings with the task that the rules were learned for, refusing any other."""
    question = Settings(**{name: saved.about[name] for name in _QUESTION if name in saved.about})
    learned = {name: getattr(question, name) for name in question.model_fields_set}
    for name in sorted(settings.model_fields_set & set(learned)):
        if getattr(settings, name) != learned[name]:
            raise InputError(
                f"These rules were learned with {name} = {learned[name]!r}, and their held-out "
                f"evidence is for that task alone. Leave out --{name.replace('_', '-')}."
            )
    return settings.model_copy(update=learned)


def measure_saved(
    saved: SavedRules, model: RuleModel, cohort: Cohort, settings: Settings
) -> TaskResult:
    """Measure a saved model on another cohort, beside the held-out evidence that it carries."""
    saved = with_substitutes(saved, settings)
    cohort = as_learned(saved, cohort)
    classes = tuple(saved.about.get("classes", model.classes))
    needed = {name: saved.codebook[name] for name in model.variables}
    task = external_task(cohort, needed or cohort.codebook, classes, settings)
    validation = _validation(cohort, task, model.variables)
    if (study := study_of(cohort.name)) and study == study_of(saved.about.get("cohort", "")):
        warning = (
            f"These rules were learned on {study} too, and their file holds no identifiers to "
            "check. If anyone here trained them, this is NOT external validation."
        )
        validation = replace(validation, notes=(warning, *validation.notes[1:]))
    if set(model.variables) <= set(task.X) and min(task.class_counts().values()) > 0:
        scorer = Scorer(task, baseline_predictions(task, task), settings.seed)
        validation = replace(
            validation,
            rule_scores=(scorer.score(model.method, "selected", probabilities(model, task)),),
            baselines=scorer.baselines,
            notes=(
                *validation.notes,
                "The baselines are fitted on these people, which helps them.",
            ),
        )
    findings = replicate(_saved_findings(saved, model), task, settings.seed)
    overview = replace(validation.task, codebook=saved.codebook)
    return TaskResult(task=overview, rules=findings, validation=validation)


def measure_written(
    saved: SavedRules, cohort: Cohort, external: Cohort | None, settings: Settings
) -> TaskResult:
    """Measure hand-written rules exactly as learned ones are, on each side of the split."""
    if mismatches := check_coding(saved, cohort.codebook):
        raise InputError(f"{' '.join(map(str, mismatches))} Mend {settings.rules}.")
    variables = list(dict.fromkeys(name for rule in saved.rules for name in rule.variables))
    task = task_on(cohort, variables, settings)
    rules = [replace(rule, label=str(rule.label)) for rule in saved.rules]
    for rule in rules:
        if rule.label not in task.classes:
            raise unknown_name(f"label for {task.title}:", str(rule.label), task.classes)
    train, test = split_task(task, settings)
    findings = tuple(
        replace(finding, name=", ".join(filter(None, (written.name, written.source))))
        for finding, written in zip(
            measure_rules(WRITTEN, rules, train, test, settings), saved.written, strict=True
        )
    )
    split = SplitOverview.of(settings.split, task, train, test)
    result = TaskResult(
        task=TaskOverview.of(task, cohort), split=split, rules=findings, notes=repeat_notes(task)
    )
    if external is None:
        return result
    other = external_task(external, task.codebook, task.classes, settings)
    shift = shift_between(task, other)
    validation = replace(_validation(external, other, tuple(variables)), shift=shift)
    return replace(result, rules=replicate(findings, other, settings.seed), validation=validation)


def _validation(cohort: Cohort, task: Task, variables: tuple[str, ...]) -> Validation:
    lost = tuple(name for name in variables if name not in task.X)
    notes = external_notes(cohort, task, lost, [name for name in variables if name in task.X])
    return Validation(TaskOverview.of(task, cohort), {"selected": lost}, notes)


def _saved_findings(saved: SavedRules, model: RuleModel) -> list[Finding]:
    findings = with_terms(listed(model.method, model.rules, saved.codebook), model)
    if not saved.development:
        return findings
    held_out = [
        _EVIDENCE.validate_python(record.held_out) if record.held_out else None
        for record in saved.development
    ]
    corrected = holm([found.p_value if found else None for found in held_out])
    return [
        replace(finding, train=record.train, test=record.test, held_out=found, p_corrected=p_value)
        for finding, record, found, p_value in zip(
            findings, saved.development, held_out, corrected, strict=True
        )
    ]

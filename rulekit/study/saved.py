"""Rules in files: what a study saves, and how saved or hand-written rules are measured again."""

from dataclasses import replace
from typing import Any

from rulekit.cohort.codebook import Codebook, Level
from rulekit.cohort.cohort import Cohort
from rulekit.cohort.spec import study_of
from rulekit.errors import InputError, unknown_name
from rulekit.evaluate.measures import measures_for
from rulekit.rules.card import ScoreCard
from rulekit.rules.coding import renamed
from rulekit.rules.model import RuleModel
from rulekit.rules.registry import WRITTEN
from rulekit.rules.saved import SavedRules, check_coding
from rulekit.study import applying
from rulekit.study.fitted import split_task
from rulekit.study.overview import SplitOverview, TaskOverview, task_notes
from rulekit.study.results import Result, TaskResult
from rulekit.study.score.frozen import validate_card
from rulekit.study.score.result import CardResult
from rulekit.study.score.verdict import MISCALIBRATED, warnings_to_keep
from rulekit.study.settings import Settings
from rulekit.study.steps.rules import (
    development_record,
    measure_rules,
    with_development,
    with_terms,
    worded,
)
from rulekit.study.steps.validation import (
    Validation,
    external_notes,
    external_task,
    replicate,
    same_question,
    shift_between,
    task_on,
)
from rulekit.task.subsets import SUBSETS
from rulekit.task.task import Task
from rulekit.task.variables import completed

_QUESTION = ("subset", "horizon", "dementia", "keep_prevalent", "where")
_PREFERENCES = ("late_entry", "harmonise")


def saved_rules(result: Result, study: TaskResult) -> dict[str, SavedRules]:
    """Return each model that one task fitted, by the name of its file."""
    task, about = study.task, _about(result, study.task)
    files = {
        fitted.method: SavedRules(
            fitted.model,
            task.codebook,
            task.population,
            result.synthetic,
            about,
            tuple(development_record(rule) for rule in study.rules if rule.method == fitted.method),
        )
        for fitted in study.methods
        if fitted.model is not None
    }
    if (card := study.card) is None:
        return files
    if study.saved is None:
        internal = card.models[0].internal
        groups = card.development.risk_groups if card.development else ()
        about = about | {
            "concordance": internal and internal.concordance.value,
            "verdict": card.verdict,
            "notes": warnings_to_keep(card),
            "overstatement": card.design.overstatement,
            "risk_groups": [group.low for group in groups],
        }
        files["card"] = SavedRules(
            card.model, card.codebook, task.population, result.synthetic, about
        )
    elif card.recalibration is not None:
        files["card"] = _recalibrated(study.saved, card, about, result.synthetic)
    return files


def _about(result: Result, task: TaskOverview) -> dict[str, Any]:
    settings, subset = result.settings, SUBSETS.get(task.subset)
    return {
        "subset": subset and subset.name,
        "horizon": task.horizon,
        "dementia": subset and (settings.dementia or ("any" if subset.is_progression else "ad")),
        "keep_prevalent": settings.keep_prevalent,
        "where": list(settings.where),
        **{name: getattr(settings, name) for name in _PREFERENCES},
        "classes": list(task.classes),
        "event": task.event,
        "competing": task.competing,
        "cohort": result.data.name,
        "digest": result.data.digest,
        "seed": result.seed,
        "version": result.version,
    }


def _recalibrated(
    saved: SavedRules, card: CardResult, here: dict[str, Any], synthetic: bool
) -> SavedRules:
    """Keep what the card was for, which a clinic's table does not say, with its new risks."""
    about = {**saved.about} | {name: here[name] for name in ("horizon", "digest", "version")}
    if about.pop("written", False):  # its risks are now for this question, whatever it was for
        about = here | {name: about[name] for name in ("name", "source", "notes")}
    about["where"] = list(dict.fromkeys([*saved.about.get("where", ()), *here["where"]]))
    about.pop("overstatement", None)  # its risks are no longer those of the development cohort
    about["recalibrated_on"] = here["cohort"]
    # New risks mend a fault of calibration, and no other.
    notes = [] if about.pop("verdict", None) == MISCALIBRATED else about.get("notes", [])
    about["notes"] = [*notes, *([] if card.verdict == MISCALIBRATED else warnings_to_keep(card))]
    return replace(saved, model=card.model, about=about, development=(), synthetic=synthetic)


def with_saved_question(settings: Settings, saved: SavedRules) -> Settings:
    """Return the settings with the task that the rules were learned for, refusing any other.

    A card may be asked about fewer people or another time, and a typed-in card about anything.
    """
    question, given = _question(saved), settings.model_fields_set
    free = set(_PREFERENCES)
    if saved.about.get("written"):
        free = set(question)
        if "subset" in given or settings.time:
            question = {"where": question.get("where", ())}
    elif isinstance(saved.model, ScoreCard) and not saved.development:
        free |= {"where", "horizon"} if saved.model.times else {"where"}
    for name in sorted(given & question.keys() - free):
        if getattr(settings, name) not in (question[name], None):
            raise InputError(
                f"These rules were learned with {name} = {question[name]!r}, and their evidence "
                f"is for that task alone. Leave out `{name}`."
            )
    update = {k: v for k, v in question.items() if k not in given or getattr(settings, k) is None}
    update["where"] = tuple(dict.fromkeys([*question.get("where", ()), *settings.where]))
    return settings.model_copy(update=update)


def _question(saved: SavedRules) -> dict[str, Any]:
    about = saved.about
    stated = {name: about.get(name) for name in (*_QUESTION, *_PREFERENCES)}
    subset = SUBSETS.get(about.get("subset") or "")
    if about.get("written"):
        if subset is None and about.get("horizon"):
            stated["subset"] = "mci_progression"
    elif subset is None:
        stated["dementia"] = None
    elif subset.is_progression and "late_entry" not in about:
        stated["dementia"] = "any"  # version 1 recorded "ad", but counted any dementia
    checked = Settings(**{name: value for name, value in stated.items() if value is not None})
    return {name: getattr(checked, name) for name in checked.model_fields_set}


def measure_saved(
    saved: SavedRules, model: RuleModel, cohort: Cohort, settings: Settings
) -> TaskResult:
    """Measure a saved model on another cohort, beside the evidence that it carries."""
    is_card = isinstance(model, ScoreCard)
    if settings.recalibrate and not is_card:
        raise InputError("Only a score card can be recalibrated. Leave out `recalibrate`.")
    saved = applying.with_substitutes(saved, settings)
    known, cohort = len(cohort.notes), applying.as_learned(saved, cohort)
    notes = [f"{note.subject}: {note.count:,} {note.text}." for note in cohort.notes[known:]]
    notes += applying.unchecked_notes(saved, cohort)
    settings = _asked_of(cohort, saved, settings)
    if is_card and (settings.recalibrate or not saved.development):
        applying.risk_model(saved)
        applying.require_variables(saved, cohort)
        study = validate_card(saved, cohort, settings)
    else:
        study = _measure_rules(saved, _with_text_labels(model), cohort, settings)
    if (name := cohort.study) and name == study_of(saved.about.get("cohort", "")):
        warning = (
            f"These rules were learned on {name} too, and their file holds no identifiers to "
            "check. If anyone here trained them, this is NOT external validation."
        )
        if validation := study.validation:  # whose first note is on the cohorts' independence
            validation = replace(validation, notes=(warning, *validation.notes[1:]))
            study = replace(study, validation=validation)
        else:
            notes.insert(0, warning)
    return replace(study, saved=saved, notes=(*notes, *study.notes))


def _asked_of(cohort: Cohort, saved: SavedRules, settings: Settings) -> Settings:
    """Return the settings less what this cohort cannot be asked. Its tests are converted."""
    _, unrecorded = applying.checkable(saved, cohort)
    where = tuple(criteria for criteria in settings.where if criteria not in unrecorded)
    update: dict[str, Any] = {"where": where, "harmonise": False, "conversions": None}
    if cohort.target or cohort.event:
        update |= {"subset": None, "dementia": None, "late_entry": False}
    return settings.model_copy(update=update)


def _with_text_labels(model: RuleModel) -> RuleModel:
    """A table's labels are text, and those of a model that was fitted in Python need not be."""
    terms = [replace(x, rule=replace(x.rule, label=str(x.rule.label))) for x in model.terms]
    positive = None if model.positive is None else str(model.positive)
    classes = tuple(map(str, model.classes))
    return replace(model, classes=classes, terms=tuple(terms), positive=positive)


def _measure_rules(
    saved: SavedRules, model: RuleModel, cohort: Cohort, settings: Settings
) -> TaskResult:
    classes = tuple(saved.about.get("classes", model.classes))
    needed = {name: saved.codebook[name] for name in model.variables}
    task = external_task(cohort, needed or cohort.codebook, classes, settings)
    task = applying.in_own_words(task, saved)
    validation = _validation(cohort, task, model.variables)
    measures = measures_for(task, task, settings.seed, "external")
    if lost := list(validation.lost["selected"]):
        note = f"The whole model cannot be measured. {applying.lack_text(saved, lost, cohort.name)}"
    elif score := measures.score_unless_withheld(model):
        note = "The baselines are fitted on these people, which helps them."
        given = measures.among(~model.withheld(measures.X)) if score.withheld else measures
        validation = replace(validation, rule_scores=(score,), baselines=given.baselines)
    else:
        note = (
            f"The whole model cannot be measured: {model.withheld(measures.X).sum():,} of "
            f"{len(measures.X):,} people lack too much to be given a risk, and too few are left."
        )
    validation = replace(validation, notes=(*validation.notes, note))
    rules = with_terms(worded(model.method, model.rules, saved.codebook), model)
    return TaskResult(
        task=replace(validation.task, codebook=saved.codebook),
        rules=replicate(with_development(rules, saved.development), measures),
        validation=validation,
    )


def measure_written(
    saved: SavedRules, cohort: Cohort, external: Cohort | None, settings: Settings
) -> TaskResult:
    """Measure hand-written rules exactly as learned ones are, on each side of the split."""
    variables = list(dict.fromkeys(name for rule in saved.rules for name in rule.variables))
    cohort = completed(cohort, harmonise=settings.harmonise, conversions=settings.conversions)
    cohort = renamed(cohort, variables)
    if mismatches := check_coding(saved, cohort.codebook):
        raise InputError(f"{' '.join(map(str, mismatches))} Mend {settings.rules}.")
    task = task_on(cohort, variables, settings, _named_levels(saved, cohort))
    rules = [replace(rule, label=str(rule.label)) for rule in saved.rules]
    for rule in rules:
        if rule.label not in task.classes:
            raise unknown_name(f"label for {task.title}:", str(rule.label), task.classes)
    train, test = split_task(task, settings)
    measured = tuple(
        replace(rule, name=", ".join(filter(None, (written.name, written.source))))
        for rule, written in zip(
            measure_rules(WRITTEN, rules, train, test, settings), saved.written, strict=True
        )
    )
    result = TaskResult(
        task=TaskOverview.of(task, cohort).describing(task, variables),
        split=SplitOverview.of(settings.split, task, train, test),
        rules=measured,
        notes=task_notes(task),
    )
    if external is None:
        return result
    other = same_question(train, external, settings, task.codebook)
    shift = shift_between(task, other)
    validation = replace(_validation(external, other, tuple(variables)), shift=shift)
    measures = measures_for(train, other, settings.seed, "external")
    return replace(result, rules=replicate(measured, measures), validation=validation)


def _named_levels(saved: SavedRules, cohort: Cohort) -> Codebook:
    """Return the levels that the rules name, which are kept however few people hold them."""
    named: dict[str, dict[Level, str]] = {}
    for part in (part for rule in saved.rules for part in rule.conditions if part.op == "in"):
        named.setdefault(part.variable, {}).update({level: str(level) for level in part.value})
    return {name: replace(cohort.codebook[name], levels=levels) for name, levels in named.items()}


def _validation(cohort: Cohort, task: Task, variables: tuple[str, ...]) -> Validation:
    lost = tuple(name for name in variables if name not in task.X)
    notes = external_notes(cohort, task, lost, [name for name in variables if name in task.X])
    overview = TaskOverview.of(task, cohort).describing(task, variables)
    return Validation(overview, {"selected": lost}, notes)

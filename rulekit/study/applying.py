"""A saved model meets other people: their variables as it learned them, and whom it is about."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from rulekit.cohort.codebook import Substitute
from rulekit.cohort.cohort import Cohort
from rulekit.errors import InputError
from rulekit.rules.card import ScoreCard
from rulekit.rules.coding import conformed, needed_by, numbered, renamed
from rulekit.rules.links import Incidence
from rulekit.rules.model import RuleModel
from rulekit.rules.saved import SavedRules
from rulekit.study.settings import Settings
from rulekit.tables.notes import Note
from rulekit.task.eligibility import meets
from rulekit.task.harmonise import harmonised, load_conversions
from rulekit.task.outcome import TimeToEvent
from rulekit.task.question import in_years
from rulekit.task.subsets import SUBSETS, TIME_TO_EVENT, gives_risk
from rulekit.task.task import Task
from rulekit.task.variables import completed

TOO_MUCH_MISSING = "too much is missing"
ONLY_A_RANGE = "an item is blank, so there is only a range"
HAS_EVENT = "already has the outcome"
OUTSIDE = "outside the model's population, or not known to be in it"
_MOST_YEARS = 50


def risk_model(saved: SavedRules) -> RuleModel:
    """Return the saved model, refusing one whose probabilities apply to no patient."""
    if saved.model is None:
        raise InputError(
            "Rules written by hand give no risk. Measure them as the `rules` of a study, or write "
            "them as a card with points."
        )
    subset, horizon = saved.about.get("subset"), saved.about.get("horizon") or 0
    if not gives_risk(subset, horizon):
        better = "mci_progression" if subset == "mci_ad" else "nc_progression"
        raise InputError(
            f"This model compares two groups chosen by their diagnosis {in_years(horizon)} later, "
            f"so it gives no patient's risk. For a risk, learn one with `subset={better!r}` and "
            f"`horizon={horizon:g}`."
        )
    if (until := _unstated_time(saved)) > _MOST_YEARS:
        raise InputError(
            f"This card was fitted in Python on times that run to {until:g}, which are not years. "
            "Fit it again on times in years."
        )
    return saved.model


def _unstated_time(saved: SavedRules) -> float:
    """Return a card's last time if no study vouches for its unit, or else 0."""
    risk = getattr(saved.model, "risk", None)
    return risk.until if isinstance(risk, Incidence) and "horizon" not in saved.about else 0


def is_about_future(saved: SavedRules) -> bool:
    """Tell a prognosis from a diagnosis. A card that was fitted in Python states no horizon."""
    has_times = isinstance(saved.model, ScoreCard) and saved.model.times
    return bool(saved.about.get("horizon") or has_times)


def with_substitutes(saved: SavedRules, settings: Settings) -> SavedRules:
    """Return the rules with the conversions to apply: the settings', their own, or the usual."""
    usual = load_conversions(settings.conversions)
    is_on = settings.harmonise
    if not {"harmonise", "conversions"} & settings.model_fields_set:
        is_on = saved.about.get("harmonise", True)

    def substitute(name: str, own: Substitute | None) -> Substitute | None:
        return usual.get(name) if settings.conversions or not own else own

    codebook = {
        name: replace(x, substitute=substitute(name, x.substitute) if is_on else None)
        for name, x in saved.codebook.items()
    }
    return replace(saved, codebook=codebook)


def as_learned(saved: SavedRules, cohort: Cohort) -> Cohort:
    """Return the cohort with the rules' variables named, coded and converted as in training.

    Another coding is refused, and what was changed is counted in the cohort's notes.
    """
    assert saved.model is not None
    if unknown := [name for name in saved.model.variables if name not in saved.codebook]:
        raise InputError(
            f'The rules file does not describe {", ".join(unknown)} under "variables", so the '
            "coding of these data cannot be checked. Use the file as rulekit saved it."
        )
    if not is_about_future(saved):
        cohort = cohort.with_nearest_measurements()
    substitutes = {name: x.substitute for name, x in saved.codebook.items() if x.substitute}
    cohort = renamed(cohort, [*saved.codebook, *(other.name for other in substitutes.values())])
    subset = saved.about.get("subset")
    cohort = conformed(cohort, saved.codebook, saved.model.spans, saved.rules, subset=subset)
    cohort = completed(harmonised(cohort, substitutes), harmonise=False)
    return replace(cohort, notes=(*cohort.notes, *_unconverted(cohort, substitutes)))


def require_variables(saved: SavedRules, cohort: Cohort) -> None:
    """Refuse a cohort that lacks one of the model's variables, and say what can still be done."""
    assert saved.model is not None
    if not (absent := [name for name in saved.model.variables if name not in cohort.codebook]):
        return
    if reasons := [f"{x} ({cohort.set_aside[x]})" for x in absent if x in cohort.set_aside]:
        raise InputError(f"The model needs {', '.join(reasons)}. Describe it in a `map` file.")
    raise InputError(lack_text(saved, absent, cohort.name))


def lack_text(saved: SavedRules, absent: list[str], cohort: str) -> str:
    """Name the absent variables, the rules that need them, and the ways forward."""
    model = saved.model
    assert model is not None
    named = []
    for name in absent:
        variable = saved.codebook[name]
        words = [variable.label] if variable.label != name else []
        words += [f"or else {variable.substitute.name}"] if variable.substitute else []
        if not isinstance(model, ScoreCard):
            words.append(numbered(needed_by(name, model.rules)))
        named.append(f"{name} ({'; '.join(words)})" if words else name)
    ways = ["name the column that holds it in a `map` file"]
    if _could_score_without(model, absent):
        ways.append("add it as an empty column, to score people on the rest")
    if not saved.about.get("written"):
        ways.append(f"learn the model again with `without={','.join(absent)!r}`")
    return f"{cohort} does not hold {', '.join(named)}. You can {'; or '.join(ways)}."


def withheld_reasons(saved: SavedRules, cohort: Cohort, rows: pd.DataFrame) -> pd.Series:
    """Return why each row gets no risk, or "" if it gets one.

    ``rows`` are rows of ``visits_of(cohort)``, and the cohort is ``as_learned``.
    """
    assert saved.model is not None
    is_outside = pd.Series(False, index=rows.index)
    for criteria in checkable(saved, cohort)[0]:
        is_outside |= ~meets(cohort, rows, criteria)
    is_outside |= is_too_well(saved, rows["cognitive_status"])
    has_event = pd.Series(False, index=rows.index)
    if is_about_future(saved):
        subset, status = SUBSETS.get(saved.about.get("subset") or ""), rows["cognitive_status"]
        has_event = rows["had_dementia"].copy()
        if subset is not None and subset.enter is not None:
            has_event |= status.isin(subset.events)
            is_outside |= status.notna() & (status != subset.enter)
    reasons = pd.Series("", index=rows.index).mask(saved.model.withheld(rows), TOO_MUCH_MISSING)
    if isinstance(card := saved.model, ScoreCard):
        has_range = card.item_points(rows).isna().sum(axis=1).to_numpy() <= card.most_blank
        reasons = reasons.mask(has_range & card.withheld(rows), ONLY_A_RANGE)
    return reasons.mask(is_outside.to_numpy(), OUTSIDE).mask(has_event.to_numpy(), HAS_EVENT)


def is_too_well(saved: SavedRules, status: pd.Series) -> pd.Series:
    """Mark normal people, if a score was published to tell MCI from dementia."""
    is_for_impaired = saved.about.get("written") and saved.about.get("subset") == "mci_ad"
    return (status == "NC") & bool(is_for_impaired)


def visits_of(cohort: Cohort) -> pd.DataFrame:
    """Return the visits, with what ``withheld_reasons`` reads besides the variables."""
    visits = cohort.visits
    had_dementia = visits["cognitive_status"] == "dementia"
    if visits["years"].notna().any():
        had_dementia = had_dementia.groupby(visits["person"]).cummax()
    added = {"had_dementia": had_dementia, "form_version": cohort.form_versions}
    columns = [values.rename(name) for name, values in added.items() if values is not None]
    return pd.concat([visits, *columns], axis=1)


def checkable(saved: SavedRules, cohort: Cohort) -> tuple[list[str], list[str]]:
    """Return the model's criteria of entry that the cohort can be asked, and those it cannot."""
    can, cannot = [], []
    for criteria in saved.about.get("where") or ():
        try:
            meets(cohort, visits_of(cohort)[:1].set_index("person"), criteria)
            can.append(criteria)
        except InputError:
            cannot.append(criteria)
    return can, cannot


def unchecked_notes(saved: SavedRules, cohort: Cohort) -> Iterator[str]:
    if until := _unstated_time(saved):
        yield f"The card was fitted in Python. Its times, up to {until:g}, are taken to be years."
    for criteria in checkable(saved, cohort)[1]:
        yield (
            f"The model is for people with {criteria}, which {cohort.name} does not record. "
            "Everyone was taken to meet it."
        )


def in_own_words(task: Task, saved: SavedRules) -> Task:
    """Name the event as the model does, where a table of times and codes cannot."""
    event, times = saved.about.get("event"), task.outcome
    if task.subset != TIME_TO_EVENT.name or not isinstance(times, TimeToEvent) or not event:
        return task
    competing = times.competing and (saved.about.get("competing") or times.competing)
    population = task.population
    if saved.about.get("subset"):
        population += f", taken to be {saved.population}"
    title = task.title.replace(TIME_TO_EVENT.title, event[0].upper() + event[1:])
    outcome = replace(times, event=event, competing=competing)
    follow_up = task.follow_up and replace(task.follow_up, times=outcome)
    return replace(task, title=title, population=population, outcome=outcome, follow_up=follow_up)


def _could_score_without(model: RuleModel, absent: list[str]) -> bool:
    if isinstance(model, ScoreCard):
        return model.shares is not None and len(absent) <= model.most_blank
    lost = {number for name in absent for number in needed_by(name, model.rules)}
    return len(lost) <= len(model.rules) / 2


def _unconverted(cohort: Cohort, substitutes: dict[str, Substitute]) -> Iterator[Note]:
    for name, other in substitutes.items():
        if other.name in cohort.codebook:
            unknown = cohort.visits[name].isna() & cohort.visits[other.name].notna()
            if count := int(unknown.sum()):
                yield Note(other.name, count, "values are no score of that test, and were not used")

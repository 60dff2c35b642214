"""The card as a whole, judged and put in plain words."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from rulekit._text import percent, plural
from rulekit.evaluate.baselines import BASELINE_TITLES
from rulekit.evaluate.estimate import CHANCE, Z_95, Estimate
from rulekit.study.score.result import Assessment, CardResult, CohortEvidence
from rulekit.study.table import written
from rulekit.task.question import in_years

NOTHING, INTERNAL_ONLY = "nothing found", "internal only"
TOO_FEW, FAILED, INCONCLUSIVE = "too few", "failed", "inconclusive"
WEAKER, MISCALIBRATED, HELD = "weaker", "needs recalibration", "held"
LARGEST_FALL = 0.05
"""In concordance, between the cohorts."""
SMALLEST_GAIN = 0.01
"""A smaller difference in concordance is not worth a clinician's time, however certain."""
RATIO_TOLERATED, SLOPE_TOLERATED = 0.8, 0.7
"""These, and their inverses, need no recalibration. Sound cards' slopes vary more by chance."""
EVENTS_TO_VALIDATE = 100
_DO_NOT_USE = "Do not use this card: it was not shown to beat chance."
_CLEARLY, _WORTH_SAYING = 0.01, 1.01


def judged(**fields: Any) -> CardResult:
    """Return the result with these fields, and the verdict and cautions that follow from them."""
    result = CardResult(verdict="", **fields)
    result = replace(result, verdict=verdict(result))
    return replace(result, cautions=tuple(_cautions(result)))


def verdict(result: CardResult) -> str:
    card, design = result.models[0], result.design
    if not result.card.items or (card.internal and not card.internal.concordance.is_above(CHANCE)):
        return NOTHING
    if (external := card.external) is None or result.external is None:
        return INTERNAL_ONLY
    value, interval = external.concordance.value, external.concordance.interval
    if not result.external.has_enough or value is None or interval is None:
        return TOO_FEW
    developed = _developed(result)
    if interval[0] <= CHANCE:
        return FAILED if interval[1] < (CHANCE + (developed or CHANCE)) / 2 else INCONCLUSIVE
    if developed and value < developed - LARGEST_FALL:
        return WEAKER if interval[1] < developed else INCONCLUSIVE
    return MISCALIBRATED if _miscalibration(external, design.horizon, _excess(result)) else HELD


def sentences(result: CardResult) -> tuple[str, ...]:
    """Return what was found, what it adds, whether it held elsewhere, and the main caution."""
    if result.verdict == NOTHING:
        return (_nothing(result), *result.cautions[1:2])
    parts = (part(result) for part in (_found, _range, _gains, _elsewhere, _centres, _updated))
    return (*filter(None, parts), *result.cautions[:1])


def warnings_to_keep(result: CardResult) -> list[str]:
    """Return a bad verdict in words that stand alone, for the card's file."""
    if result.verdict == NOTHING:
        return [_DO_NOT_USE]
    if (cohort := result.external) is None:
        return []
    external = result.models[0].external
    where = f"in {cohort.name}, with {measure_name(result)} {_figure(result, external)}"
    fault = _miscalibration(external, result.design.horizon, _excess(result))
    return {
        FAILED: [f"This card failed {where}."],
        INCONCLUSIVE: [f"This card was not shown to hold {where}."],
        WEAKER: [f"This card was weaker {where}."],
        MISCALIBRATED: [f"This card needed recalibrating in {cohort.name}: {fault}."],
    }.get(result.verdict, [])


def outcome_words(result: CardResult) -> str:
    """Return "dementia within 3 years", or a class."""
    design = result.design
    return f"{design.event} within {in_years(design.horizon)}" if design.over_time else design.event


def measure_name(result: CardResult) -> str:
    return "concordance" if result.design.over_time else "AUC"


def concordance_format(result: CardResult) -> str:
    """Return two decimals, or three where two would round the card's up to a perfect 1."""
    card = result.models[0]
    highest = max(each.concordance.value or 0 for each in (card.internal, card.external) if each)
    return ".3f" if highest > 0.98 else ".2f"


def _figure(result: CardResult, assessment: Assessment | None) -> str:
    return written(assessment.concordance if assessment else None, concordance_format(result))


def _developed(result: CardResult) -> float | None:
    internal = result.models[0].internal
    return internal.concordance.value if internal else result.design.developed


def _excess(result: CardResult) -> float:
    """Return a true card's external observed/expected: over 1 if nothing competes only there."""
    is_unrecorded = result.external is not None and not result.external.competing
    return (result.design.overstatement or 1) if is_unrecorded else 1


def _miscalibration(assessment: Assessment | None, horizon: float, excess: float = 1) -> str:
    """Return how the risks were wrong, or "" if they were not shown to be."""
    if not (assessment and (at := assessment.at(horizon))):
        return ""
    ratio = at.observed_expected
    if ratio.is_off(float(np.clip(ratio.value or 1, 1, excess)), RATIO_TOLERATED):
        direction = "low" if ratio.is_above(1) else "high"
        return f"its risks were too {direction}, at observed/expected {written(ratio)}"
    if at.slope.is_off(1, SLOPE_TOLERATED):
        fault = "too close together" if at.slope.is_above(1) else "too extreme"
        return f"its risks were {fault}, at calibration slope {written(at.slope)}"
    return ""


def _nothing(result: CardResult) -> str:
    cohort, event, internal = result.cohorts[0], result.design.event, result.models[0].internal
    opening = f"Nothing was found: among {cohort.n:,} {cohort.unit} in {cohort.name},"
    if not result.card.items:
        return f"{opening} no variable predicted {event}, so the card is empty."
    figure = f"cross-validated {measure_name(result)} {_figure(result, internal)}"
    return f"{opening} the card for {event} did no better than chance ({figure})."


def _found(result: CardResult) -> str:
    cohort, card, name = result.cohorts[0], result.models[0], measure_name(result)
    items = plural(len(result.card.items), "item")
    if card.internal:
        figure = f"a cross-validated {name} of {_figure(result, card.internal)}"
        shared = ", from variables that both cohorts hold," if _is_restricted(result) else ""
        opening = f"A card of {items} for {result.design.event}{shared} has {figure}"
    else:
        figure = _figure(result, card.external)
        opening = f"This card of {items} for {result.design.event} has {name} {figure}"
    return f"{opening} in {cohort.name} ({_size(cohort, result)})."


def _is_restricted(result: CardResult) -> bool:
    reasons, external = result.design.left_out.values(), result.external
    return external is not None and any(why.endswith(f" in {external.name}") for why in reasons)


def _size(cohort: CohortEvidence, result: CardResult) -> str:
    ill = "events" if result.design.over_time else f"with {result.design.event}"
    if cohort.events_by_horizon < cohort.events:
        ill += f", {cohort.events_by_horizon:,} by year {result.design.horizon:g}"
    blank = f"; {cohort.withheld:,} more left too many items blank" if cohort.withheld else ""
    followed, median, longest = "", cohort.median_follow_up, cohort.longest_follow_up
    if median is not None:
        followed = f"; median follow-up {in_years(median)}, longest {longest:g}"
    elif longest is not None:
        followed = f"; followed for up to {in_years(longest)}"
    return f"{cohort.n:,} {cohort.unit}, {cohort.events:,} {ill}{followed}{blank}"


def _range(result: CardResult) -> str:
    """Quote the external cohort if it can be: a card's own people flatter it."""
    design = result.design
    what = f"share with {design.event}"
    if design.over_time:
        what = f"observed {design.horizon:g}-year risk"
    for cohort in reversed(result.cohorts):
        low, high = (cohort.risk_groups[end].observed.value for end in (0, -1))
        if len(cohort.risk_groups) > 1 and low is not None and high is not None:
            where = "the people it was fitted on" if cohort is result.development else cohort.name
            return (
                f"In {where}, the {what} is {percent(low)} in the lowest group of totals and "
                f"{percent(high)} in the highest."
            )
    return ""


def _gains(result: CardResult) -> str:
    """Set the card against the best of what a clinician already knows, in each cohort."""
    known = [model for model in result.models if model.model in BASELINE_TITLES]
    rival, clauses = None, []
    for place, cohort in (("internal", result.development), ("external", result.external)):
        assessed = [(getattr(model, place), model) for model in known if getattr(model, place)]
        if not (cohort and assessed):
            continue
        best, model = max(assessed, key=lambda pair: pair[0].concordance.value or 0)
        if (gain := best.card_gain.concordance).interval is None:
            continue
        whom = "that" if model is rival else BASELINE_TITLES[model.model]
        clauses.append(f"{_against(gain)} {whom} in {cohort.name}: gain {written(gain, '+.3f')}")
        rival = model
    return f"The card {'. It '.join(clauses)}." if clauses else ""


def _against(gain: Estimate) -> str:
    if not (gain.is_above(0) or gain.is_below(0)):
        return "is not shown to beat"
    if abs(gain.value or 0) < SMALLEST_GAIN:
        return "is about level with"
    return "beats" if gain.is_above(0) else "trails"


def _elsewhere(result: CardResult) -> str:
    card, cohort, name = result.models[0], result.external, measure_name(result)
    if card.external is None or cohort is None:
        sentence = "It has not been tried in another cohort"
        if card.centres and (limits := card.centres.spread["concordance"].new_centre.interval):
            sentence += f"; in a new centre, expect {name} {limits[0]:.2f} to {limits[1]:.2f}"
        return f"{sentence}."
    where, horizon = f"in {cohort.name}" if card.internal else "there", result.design.horizon
    if card.internal:
        where += f", with {name} {_figure(result, card.external)}"
    fault, at = _miscalibration(card.external, horizon, _excess(result)), card.external.at(horizon)
    if fault:
        risks = fault if result.recalibration else f"{fault}: it needs recalibrating"
    elif at and at.observed_expected.is_above(1) and _excess(result) >= _WORTH_SAYING:
        risks = (
            f"it had observed/expected {written(at.observed_expected)}, where recording no "
            f"competing event would alone give about {_excess(result):.2f}"
        )
    elif at and (ratio := at.observed_expected).interval:
        lean = "low" if ratio.is_above(1) else "high" if ratio.is_below(1) else ""
        risks = f"its risks ran a little {lean}, at" if lean else "it had"
        risks += f" observed/expected {written(ratio)}"
    else:
        risks = "no risks could be checked"
    held = "held" if _developed(result) else "beat chance"
    fell = f"{where}, down from {written(_developed(result))}"
    unclear = f"It cannot be told from chance {where}."
    if card.external.concordance.is_above(CHANCE):
        unclear = f"It may be weaker {fell}, but that could be chance; {risks}."
    return {
        TOO_FEW: f"There are too few events in {cohort.name} to judge it.",
        FAILED: f"It failed {where}.",
        INCONCLUSIVE: unclear,
        WEAKER: f"It was weaker {fell}; {risks}.",
        MISCALIBRATED: f"Its ranking {held} {where}, but {risks}.",
        HELD: f"It {held} {where}; {risks}.",
    }[result.verdict]


def _centres(result: CardResult) -> str:
    """Speak if observed/expected differs between centres, by Cochran's test and materially."""
    centres = result.models[0].centres
    if not (centres and (limits := centres.spread["observed_expected"].new_centre.interval)):
        return ""
    intervals = (centre.observed_expected.interval for centre in centres.each)
    logs = np.log([each for each in intervals if each and 0 < each[0] < each[1]])
    if (k := len(logs)) < 2 or RATIO_TOLERATED <= limits[0] <= limits[1] <= 1 / RATIO_TOLERATED:
        return ""
    ratios, weights = logs.mean(axis=1), (2 * Z_95 / np.ptp(logs, axis=1)) ** 2
    # A centre is set against the others alone, which stretches its distance from the mean.
    distances = (ratios - np.average(ratios, weights=weights)) * (1 - weights / weights.sum())
    if chdtrc(k - 1, weights @ distances**2) > _CLEARLY:
        return ""
    return (
        "Centres differ: in a new one, expect observed/expected "
        f"{limits[0]:.2f} to {limits[1]:.2f}."
    )


def _updated(result: CardResult) -> str:
    update = result.recalibration
    if not (update and (at := update.after.at(result.design.horizon))):
        return ""
    refitted = "baseline risk and slope" if update.refitted_slope else "baseline risk"
    return (
        f"With its {refitted} refitted, the updated card has a cross-validated observed/expected "
        f"of {written(at.observed_expected)} and calibration slope of {written(at.slope)}."
    )


def _cautions(result: CardResult) -> Iterator[str]:
    """Yield what a user of the card must know, the gravest first."""
    design, size = result.design, result.sample_size
    used = [result.codebook[name] for name in result.model.variables]
    if result.verdict == NOTHING:
        yield _DO_NOT_USE
    yield from result.cautions
    if not design.over_time and (restating := [v.label for v in used if v.group == "cdr"]):
        yield (
            "The CDR is scored at the visit of the diagnosis, and so restates it in "
            f"{plural(len(restating), 'item')} of this card. Leave it out with `without='cdr'`."
        )
    if fault := _miscalibration(result.models[0].internal, design.horizon):
        yield f"Even in its own cohort, cross-validated at the horizon, {fault}."
    if (external := result.external) and external.people_ill_by_horizon < EVENTS_TO_VALIDATE:
        when = f" by year {design.horizon:g}" if design.over_time else ""
        when += ", counting each person once" if external.unit == "rows" else ""
        yield (
            f"A firm validation needs about {EVENTS_TO_VALIDATE} events, and "
            f"{external.name} has {external.people_ill_by_horizon}{when}."
        )
    if size and size.n < size.needed:
        yield (
            f"The sample is small: Riley's criteria ask for {size.needed:,} people for "
            f"{plural(size.parameters, 'candidate parameter')}, and there are {size.n:,}."
        )
    if retired := [v.label for v in used if v.retired and v.substitute is None]:
        yield f"No longer collected, with no test to stand in: {', '.join(retired)}."
    yield from _cohort_cautions(result)


def _cohort_cautions(result: CardResult) -> Iterator[str]:
    design, home = result.design, result.cohorts[0]
    uncontested = [c.name for c in result.cohorts if c.records_death is None and not c.competing]
    if design.over_time and uncontested:
        is_everywhere = len(uncontested) == len(result.cohorts) and not design.overstatement
        yield (
            f"No competing event is recorded in {' or '.join(dict.fromkeys(uncontested))}. "
            "If the event can be forestalled, as by death from another cause, "
            f"{'these risks' if is_everywhere else 'the risks from there'} are too high."
        )
    for cohort in result.cohorts:
        if cohort.records_death is False:
            yield (
                f"No deaths are recorded in {cohort.name}, so the observed risks there are too "
                "high."
            )
        if cohort.withheld > (cohort.n + cohort.withheld) / 20:
            yield (
                f"{percent(cohort.withheld / (cohort.n + cohort.withheld))} in {cohort.name} left "
                "too many items blank to be given a risk."
            )
    if not design.over_time and result.development and result.card.items:
        yield (
            f"The risks hold where {percent(home.events / home.n)} have {design.event}, as in "
            f"{home.name}. Elsewhere, recalibrate."
        )

"""The score card, its risks, and the main evidence for it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from rulekit._text import plural
from rulekit.report.blocks import Blocks, Calculator, Figure, Section, Text
from rulekit.report.figures.card import totals_text
from rulekit.report.figures.curves import INCIDENCE_CAPTION, plot_incidences
from rulekit.report.format import heading
from rulekit.report.points import points_table
from rulekit.report.sections.card_evidence import Place, evidence_blocks, places
from rulekit.report.sections.card_methods import card_methods
from rulekit.study.results import Result, TaskResult
from rulekit.study.score.frozen import FLATTERED
from rulekit.study.score.result import CardResult, CohortEvidence, Tier
from rulekit.study.score.verdict import concordance_format, measure_name, outcome_words, sentences
from rulekit.study.table import Cell, Row, Table, Tally, written
from rulekit.task.question import in_years

_TOTALS_ACROSS = 10
_GAIN = "card's gain"


def _blocks(result: Result, answer: TaskResult) -> Blocks:
    if (card := answer.card) is None:
        return
    title = f"{'Updated score' if card.recalibration else 'Score'} card for {card.design.event}"
    # The finding sums up two tables, so in the terminal they make way for what was asked for.
    extras = bool(card.tiers) + bool(result.settings.compare)
    if card.card.items:
        tables = [points_table(card.model, card.codebook, title), *_risks(card)]
        notes = [*card.cautions, *_extrapolated(card)]
        yield Calculator(title, card.model, card.years, tables, notes)
        yield replace(_observed(card), level="main" if extras else "brief")
    yield replace(_models(card), level="main" if extras > 1 else "brief")
    yield from _compared(card)
    yield from _tiers(card)
    yield from _recalibration(card)
    said = sentences(card)
    yield from (Text(text, "brief", caution=True) for text in card.cautions if text not in said)
    if size := card.sample_size:
        yield Text(
            f"Sample size: for {plural(size.parameters, 'candidate parameter')}, Riley's criteria "
            f"ask for {size.needed:,} people. There were {size.n:,}, with {size.events:,} events."
        )
    for cohort in card.cohorts if card.design.over_time and card.card.items else ():
        yield _incidence(card, cohort)


def _risks(card: CardResult) -> Iterator[Table]:
    """Yield the risks of some totals across the page, and then those of every total."""
    risks = {(each.points, each.years): each.risk for each in card.card.risks}
    totals = sorted({points for points, _ in risks})
    times = {in_years(t) if card.years else "probability": t for _, t in risks}
    if not totals:
        return
    evenly = np.linspace(0, len(totals) - 1, min(len(totals), _TOTALS_ACROSS)).round().astype(int)
    some = {str(totals[place]): totals[place] for place in evenly}
    across: list[Row] = [
        {"total": when} | {text: risks.get((total, years)) for text, total in some.items()}
        for when, years in times.items()
    ]
    what = f"{'Risk' if card.design.over_time else 'Probability'} of {card.design.event}"
    formats = dict.fromkeys([*some, *times], ".0%")
    is_whole = len(some) == len(totals)
    title = f"{what}, by total points" if is_whole else f"{what} at some of the totals"
    notes = _extrapolated(card)
    yield Table("card-risks-in-brief", title, across, notes=notes, formats=formats, level="brief")
    down: list[Row] = [
        {"total": total} | {when: risks.get((total, t)) for when, t in times.items()}
        for total in totals
    ]
    yield Table("card-risks", f"{what} at every total", down, formats=formats, level="detail")


def _extrapolated(card: CardResult) -> list[str]:
    if not (home := card.development) or home.highest_total >= card.model.totals[-1]:
        return []
    return [f"Risks over {home.highest_total} points are extrapolated: under ten scored so high."]


def _observed(card: CardResult) -> Table:
    rows: list[Row] = [{"total": totals_text(g)} for g in card.cohorts[0].risk_groups]
    for cohort, prefix in zip(card.cohorts, ("", "external "), strict=False):
        for row, group in zip(rows, cohort.risk_groups, strict=True):
            row[f"{prefix}{cohort.unit}"] = group.n
            if len(card.cohorts) == 1 and card.card.risks:
                row["predicted"] = "" if group.predicted is None else group.predicted
            row[f"{prefix}observed"] = "too few" if group.events is None else group.observed
    what = "Risk of" if card.design.over_time else "Share with"
    where = " and, externally, ".join(cohort.name for cohort in card.cohorts)
    which = ", by the saved card" if card.recalibration else ""
    formats = dict.fromkeys(("predicted", "observed", "external observed"), ".0%")
    title = f"{what} {outcome_words(card)} in {where}{which}"
    notes, internal = [], card.models[0].internal
    if internal:
        notes.append(f"The card was fitted on {card.cohorts[0].name}, which flatters it there.")
    if internal and not card.external and (at := internal.at(card.design.horizon)):
        notes.append(f"Cross-validated, its calibration slope is {written(at.slope)}; 1 is right.")
    return Table("card-observed", title, rows, notes=notes, formats=formats)


def _models(card: CardResult) -> Table:
    models = [model for model in card.models if not model.is_compared]
    rows: list[Row] = [{"model": model.title} for model in models]
    shown = _main_places(card)
    for place in shown:
        for row, model in zip(rows, models, strict=True):
            assessed = place.of(model)
            row[place.heading] = assessed.concordance if assessed else "not measured"
            if len(shown) == 1 and len(models) > 1:
                gain = assessed and assessed.card_gain
                row[_GAIN] = gain.concordance if gain else ""
    span = " over all follow-up" if card.design.over_time else ""
    title = f"{heading(measure_name(card))} of each model{span} (0.5 is chance, 1 is perfect)"
    formats = {place.heading: concordance_format(card) for place in shown} | {_GAIN: "+.3f"}
    return Table("card-models", title, rows, formats=formats)


def _compared(card: CardResult) -> Iterator[Table | Text]:
    name, models = measure_name(card), [model for model in card.models if model.is_compared]
    rows: list[Row] = []
    for model, place in product(models, _main_places(card)):
        row: Row = {"n": "", name: "not measured", _GAIN: ""}
        if (assessed := place.of(model)) and (gain := assessed.card_gain):
            row = {"n": assessed.n, name: assessed.concordance, _GAIN: gain.concordance}
        rows.append({"score": f"{model.model} in {place.cohort.name}"} | row)
    title = "Other scores, each in its own population and beside the card in the same people"
    notes = [f"{model.model}: {FLATTERED}" for model in models if FLATTERED in model.notes]
    formats = {name: ".2f", _GAIN: "+.3f"}
    yield Table("card-compared", title, rows, notes=notes, formats=formats, level="brief")
    for model in models:
        yield Text(f"{model.model}: {model.title}. {' '.join(model.notes)}", "brief", aside=True)


def _main_places(card: CardResult) -> list[Place]:
    return [place for place in places(card) if place.field != "centres"]


def _tiers(card: CardResult) -> Iterator[Table]:
    if not (card.tiers and card.development):
        return
    name = measure_name(card)
    rows: list[Row] = [
        {
            "tests": f"+ {tier.name}" if step else tier.name,
            "events": Tally(tier.events, tier.n),
            name: "too few" if tier.concordance.value is None else tier.concordance,
            "gain": _tier_gain(tier),
        }
        for step, tier in enumerate(card.tiers)
    ]
    title = f"What each kind of test adds to a card in {card.development.name}, cross-validated"
    note = "A gain is over the card without that test, in the people who had it."
    formats = {name: ".2f", "gain": "+.3f"}
    yield Table("card-tiers", title, rows, notes=[note], formats=formats, level="brief")
    chosen = [{"tests": tier.name, "variables": ", ".join(tier.variables)} for tier in card.tiers]
    yield Table("card-tier-variables", "Each tier's card", chosen, level="detail")


def _tier_gain(tier: Tier) -> Cell:
    if tier.gain is None:
        return ""
    return "never chosen" if tier.gain.concordance.interval == (0, 0) else tier.gain.concordance


def _recalibration(card: CardResult) -> Iterator[Table]:
    if (update := card.recalibration) is None:
        return
    rows: list[Row] = [
        {
            "card": name,
            "observed/expected": at.observed_expected,
            "slope": at.slope,
            "Brier": at.brier.value,
        }
        for name, assessed in (
            ("as saved", update.before),
            ("updated, cross-validated", update.after),
        )
        if (at := assessed.at(card.design.horizon)) and at.brier.value is not None
    ]
    title = f"Calibration for {outcome_words(card)} in {card.cohorts[0].name}"
    formats = {"observed/expected": ".2f", "slope": ".2f"}
    yield Table("card-recalibration", title, rows, formats=formats, level="brief")


def _incidence(card: CardResult, cohort: CohortEvidence) -> Figure:
    event, is_home = card.design.event, cohort is card.development
    curves = {f"{totals_text(g)} points": g.incidence for g in cohort.risk_groups if g.incidence}
    caption = INCIDENCE_CAPTION
    if is_home:
        caption += " The card was fitted on these people, which flatters it a little."
    return Figure(
        f"card-incidence{'' if is_home else '-external'}",
        f"Observed risk of {event} in {cohort.name}, by the card's total",
        caption,
        partial(plot_incidences, curves, event),
    )


SECTIONS = (
    Section("card", "Score card", _blocks, card_methods),
    Section("card-evidence", "Evidence for the card", evidence_blocks),
)

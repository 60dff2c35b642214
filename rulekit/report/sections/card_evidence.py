"""A score card's validation in full: by time, centre, risk group and subgroup."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from rulekit._plotting import rows_size
from rulekit.report.blocks import Blocks, Figure
from rulekit.report.figures.card import (
    centre_labels,
    plot_card_benefit,
    plot_card_calibration,
    plot_centres,
    totals_text,
)
from rulekit.report.format import heading
from rulekit.study.results import Result, TaskResult
from rulekit.study.score.result import Assessment, CardResult, CohortEvidence, ModelEvidence
from rulekit.study.score.verdict import measure_name, outcome_words
from rulekit.study.table import Row, Table, Tally
from rulekit.task.question import in_years

_OE = "observed/expected"
_FORMATS = dict.fromkeys(("AUC", "concordance", _OE, "slope"), ".2f") | {"intercept": "+.2f"}
_KEY_EVIDENCE = ("card-calibration", "card-net-benefit-internal", "card-net-benefit-external")
_FURTHER_EVIDENCE = ("card-validation", "card-centres", "card-centres-concordance", "card-ratios")
_TERMS = (
    "Observed/expected is 1 when the risks are right on the whole, and under 1 when they are too "
    "high. The slope is under 1 when they are too extreme."
)


@dataclass(frozen=True)
class Place:
    """Where models were measured. ``field`` is that of a ``ModelEvidence``."""

    field: str
    heading: str
    cohort: CohortEvidence

    def of(self, model: ModelEvidence) -> Assessment | None:
        return getattr(model, self.field)


def places(card: CardResult) -> list[Place]:
    each = []
    if home := card.development:
        each.append(Place("internal", f"{home.name}, cross-validated", home))
        if card.models[0].centres:
            each.append(Place("centres", f"{home.name}, centres left out", home))
    if card.external:
        each.append(Place("external", card.external.name, card.external))
    return each


def evidence_blocks(result: Result, answer: TaskResult) -> Blocks:
    """Only the key blocks stay open. A whole study's pages hold much else, so there fewer do."""
    key = _KEY_EVIDENCE if result.command == "run" else _KEY_EVIDENCE + _FURTHER_EVIDENCE
    for block in filter(None, _evidence(answer.card) if answer.card else ()):
        yield block if block.name in key else replace(block, level="detail")


def _evidence(card: CardResult) -> Iterator[Figure | Table | None]:
    if card.card.items:
        yield _by_time(card)
        yield _calibration(card)
        yield from _benefit(card)
        yield from _centres(card)
        yield from (_gains(card, place) for place in places(card))
        for cohort in card.cohorts:
            suffix = "" if cohort is card.development else "-external"
            yield _boundaries(card, cohort, suffix)
            yield _unseen(card, cohort, suffix)
            yield _subgroups(card, cohort, suffix)
        yield _ratios(card)
        yield _stability(card)
    for place in places(card):
        yield from _every_measure(card, place)
    rows = [{"variable": name, "reason": why} for name, why in card.design.left_out.items()]
    yield Table("card-left-out", "Variables that the card could not use", rows)


def _at(card: CardResult, name: str, years: float) -> str:
    return f"{name}, {in_years(years)}" if card.design.over_time else name


def _by_time(card: CardResult) -> Table:
    rows: list[Row] = [
        {
            "people": _at(card, place.heading, at.years),
            "AUC": at.auc,
            _OE: at.observed_expected,
            "slope": at.slope,
        }
        for place in places(card)
        if (assessed := place.of(card.models[0]))
        for at in assessed.by_time
    ]
    title = "The card's discrimination and calibration"
    return Table("card-validation", title, rows, notes=[_TERMS], formats=_FORMATS)


def _every_measure(card: CardResult, place: Place) -> Iterator[Table]:
    measured = [
        (_at(card, model.title, at.years), assessed.n, at)
        for model in card.models
        if (assessed := place.of(model))
        for at in assessed.by_time
    ]
    rows: list[Row] = [
        {"model": name, "events": Tally(at.events, n), "AUC": at.auc, "Brier": at.brier}
        for name, n, at in measured
    ]
    note = "The Brier score is the mean squared error of the risks. A score with no risks has none."
    title = f"Accuracy of every model: {place.heading}"
    yield Table(f"card-accuracy-{place.field}", title, rows, notes=[note], formats=_FORMATS)
    rows = [
        {"model": name, _OE: at.observed_expected, "intercept": at.intercept, "slope": at.slope}
        for name, _, at in measured
        if at.brier.value is not None
    ]
    title = f"Calibration of every model: {place.heading}"
    yield Table(f"card-calibration-{place.field}", title, rows, formats=_FORMATS)


def _gains(card: CardResult, place: Place) -> Table:
    name = measure_name(card)
    rows: list[Row] = [
        {
            "compared with": model.title,
            place.cohort.unit: assessed.n,
            name: gain.concordance,
            "AUC": gain.auc,
            "Brier": gain.brier,
        }
        for model in card.models
        if (assessed := place.of(model)) and (gain := assessed.card_gain)
    ]
    title = f"The card less each other model, on the same people: {place.heading}"
    note = f"AUC and Brier score are for {outcome_words(card)}. A lower Brier is better."
    formats = {name: "+.3f", "AUC": "+.3f", "Brier": "+.4f"}
    return Table(f"card-gains-{place.field}", title, rows, notes=[note], formats=formats)


def _calibration(card: CardResult) -> Figure | None:
    assessed = {place.heading: place.of(card.models[0]) for place in places(card)}
    if card.recalibration:
        assessed = {"As saved": card.recalibration.before}
        assessed["Updated, cross-validated"] = card.recalibration.after
    curves = {
        name: at
        for name, each in assessed.items()
        if each and (at := each.at(card.design.horizon)) and at.calibration
    }
    names = " and ".join(cohort.name for cohort in card.cohorts)
    title = f"Calibration of the card for {outcome_words(card)} in {names}"
    caption = "People are grouped by predicted risk. On the diagonal, the risks come true."
    draw = partial(plot_card_calibration, curves)
    return Figure("card-calibration", title, caption, draw) if curves else None


def _benefit(card: CardResult) -> Iterator[Figure]:
    for place in places(card):
        curves = {
            model.title: at
            for model in card.models
            if (assessed := place.of(model)) and assessed.n == place.cohort.n
            if (at := assessed.at(card.design.horizon)) and at.net_benefit
            if model.model != "regression"
        }
        if card.models[0].title not in curves:
            continue
        name = f"card-net-benefit-{place.field}"
        title = f"Net benefit of the card for {outcome_words(card)}: {place.heading}"
        caption = (
            "True positives per person, less false positives weighted by the odds of the risk at "
            "which one would act. The highest line is the best policy at that risk."
        )
        yield Figure(name, title, caption, partial(plot_card_benefit, curves))


def _centres(card: CardResult) -> Iterator[Figure | Table]:
    if not ((centres := card.models[0].centres) and card.development):
        return
    labels = {"concordance": measure_name(card), "observed_expected": _OE}
    where = f"{card.development.name}'s centres, each left out in turn"
    rows: list[Row] = [
        {"measure": labels[name], "pooled": pooled.mean, "in a new centre": pooled.new_centre}
        for name, pooled in centres.spread.items()
    ]
    note = "The last column has 95% prediction intervals, from a random-effects model."
    formats = {"pooled": ".2f", "in a new centre": ".2f"}
    yield Table("card-centres", f"The card in {where}", rows, notes=[note], formats=formats)
    for name in centres.spread:
        yield Figure(
            f"card-centres-{name.replace('_', '-')}",
            f"The card's {labels[name]} in {where}",
            "Centres are numbered by size, and small ones merged. Lines are 95% intervals.",
            partial(plot_centres, centres, name, heading(labels[name])),
            rows_size(centre_labels(centres)),
        )


def _boundaries(card: CardResult, cohort: CohortEvidence, suffix: str) -> Table:
    rows: list[Row] = [
        {
            "total": totals_text(group),
            "events": Tally(group.events, group.n),
            "predicted": group.predicted,
            "observed": group.observed,
            "sensitivity": group.sensitivity or "",
            "specificity": group.specificity or "",
        }
        for group in cohort.risk_groups
        if group.events is not None
    ]
    notes = ["Sensitivity and specificity are for calling this group, and those above, positive."]
    if card.design.over_time:
        notes.append("Observed risks allow for the lost, so they may exceed the counts.")
    if cohort is card.development:
        notes.append("The card was fitted on these people, which flatters it a little.")
    formats = dict.fromkeys(("predicted", "observed", "sensitivity", "specificity"), ".0%")
    title = f"The card's risk groups in {cohort.name}, for {outcome_words(card)}"
    return Table(f"card-groups{suffix}", title, rows, notes=notes, formats=formats)


def _unseen(card: CardResult, cohort: CohortEvidence, suffix: str) -> Table:
    rows: list[Row] = [
        {
            "total": totals_text(group),
            "observed": group.observed.value,
            "if missed before death": group.with_onsets_before_death,
            "if the lost were iller": group.with_iller_dropouts,
        }
        for group in cohort.risk_groups
        if group.with_onsets_before_death or group.with_iller_dropouts
    ]
    title = f"Risk of {outcome_words(card)} in {cohort.name}'s risk groups, had events gone unseen"
    note = (
        "Before death: onsets in the year before a competing event went unseen, and came at the "
        "group's own rate. The lost: they went on to have twice the hazard of those who stayed."
    )
    shares = ["observed", "if missed before death", "if the lost were iller"]
    return Table(f"card-unseen{suffix}", title, rows, shares=shares, notes=[note])


def _subgroups(card: CardResult, cohort: CohortEvidence, suffix: str) -> Table:
    rows: list[Row] = []
    for group in cohort.subgroups:
        name, assessed = f"{group.grouping}: {group.level}", group.assessment
        at = assessed and assessed.at(card.design.horizon)
        figures: Row = {measure_name(card): assessed.concordance if assessed else "too few"}
        figures[_OE] = at.observed_expected if at else ""
        rows.append({"subgroup": name, cohort.unit: group.n, **figures})
    how = ", cross-validated" if cohort is card.development else ""
    title = f"The card in subgroups of {cohort.name}{how}, for {outcome_words(card)}"
    return Table(f"card-subgroups{suffix}", title, rows, formats=_FORMATS)


def _ratios(card: CardResult) -> Table:
    kind = "odds ratio"
    if card.design.over_time:
        kind = "subdistribution hazard ratio" if card.cohorts[0].competing else "hazard ratio"
    rows: list[Row] = [
        {
            "variable": each.label,
            "for": f"{each.level} v {each.reference}" if each.level else f"{each.step:g} more",
            kind: each.for_step,
        }
        for each in card.ratios
    ]
    title = f"Regression on the card's variables in {card.cohorts[0].name}"
    note = (
        "Each is adjusted for the others, with a missing value at the mean. The variables were "
        "chosen on these people, so the ratios lean away from 1."
    )
    return Table("card-ratios", title, rows, notes=[note])


def _stability(card: CardResult) -> Table:
    rows: list[Row] = [
        {"item": item.label, "chosen": item.chosen}
        for item in card.card.items
        if item.chosen is not None
    ]
    title = "How often the cross-validation's cards held each item"
    return Table("card-stability", title, rows, formats={"chosen": ".0%"})

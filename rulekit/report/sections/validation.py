"""The models and the frozen rules in the external cohort."""

from collections.abc import Iterator, Sequence

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._text import in_series, percent
from rulekit.evaluate.describe import Summary
from rulekit.evaluate.rule_evidence import OVERLAP_CAVEAT, RuleEvidence
from rulekit.evaluate.shift import ADVICE
from rulekit.report.blocks import Blocks, Section, Text
from rulekit.report.format import other_name
from rulekit.report.sections.people import included
from rulekit.report.sections.rules import by_method, covered, rule_text
from rulekit.report.sections.scores import Scoreboard
from rulekit.study.finding import is_doubtful
from rulekit.study.results import Result, TaskResult
from rulekit.study.steps.rules import MeasuredRule
from rulekit.study.steps.validation import Validation
from rulekit.study.table import Cell, Prominence, Row, Table, written
from rulekit.study.tables.leading import is_card_alone
from rulekit.study.tables.names import home_name, measured_people, model_name, unit

_KEY = (
    "A ratio says how many times more often a rule is true in its class than outside it; at 1 it "
    "tells nothing. Replicated: at least half of its held-out strength, on a log scale, was kept."
)


def _blocks(result: Result, answer: TaskResult) -> Blocks:
    if (validation := answer.validation) is None:
        return
    home, other = home_name(result, answer), other_name(result)
    level: Prominence = "detail" if answer.card else "brief"
    for method, rules in by_method(answer).items():
        title, sound = f"{model_name(method)} in {other}", [r for r in rules if not is_doubtful(r)]
        yield _verdicts(f"replication-{method}", title, sound, validation, level)
    doubtful = [rule for rule in answer.rules if is_doubtful(rule)]
    title = f"Rules set apart as unstable or contradicted, in {other}"
    yield _verdicts(
        "replication-set-apart", title, doubtful, validation, "detail", with_method=True
    )
    if answer.rules:
        at_risk = validation.task.at_risk
        among = f" People covered are among all {at_risk:,} at risk." if at_risk else ""
        yield Text(_KEY + among, level)
    scores = (*validation.rule_scores, *validation.scores)
    if scores and not is_card_alone(answer):
        most = max((*scores, *validation.baselines), key=lambda score: score.performance.n)
        people = f"{measured_people(most, validation.task)} in {other}"
        board = Scoreboard(scores, validation.baselines, validation.task, people, "-external")
        yield from board.blocks(*(("main", "detail") if answer.card else ("brief", "main")))
    yield from _lost(answer, validation, other, level)
    yield _rates(answer.rules, other)
    yield _shift(validation, home, other, answer.variables)
    if OVERLAP_CAVEAT in validation.notes:
        yield Text(OVERLAP_CAVEAT)


def _verdicts(
    name: str,
    title: str,
    rules: Sequence[MeasuredRule],
    validation: Validation,
    level: Prominence,
    *,
    with_method: bool = False,
) -> Table:
    count = f"{unit(validation.task)} covered"
    rows: list[Row] = [
        {
            "rule": rule_text(rule, with_method=with_method),
            count: covered(rule.external_evidence) if rule.external_evidence else "",
            "held-out ratio": _ratio(rule.held_out),
            "external ratio": _ratio(rule.external_evidence),
            "verdict": rule.verdict or "",
        }
        for rule in sorted(rules, key=lambda rule: rule.external_evidence is None)
    ]
    formats = {"held-out ratio": ".1f", "external ratio": ".1f"}
    return Table(name, title, rows, formats=formats, level=level, ranked=True)


def _ratio(evidence: RuleEvidence | None) -> Cell:
    """With no false alarm the observed ratio is infinite, and only its lower limit means much."""
    if evidence is None:
        return ""
    ratio = evidence.likelihood_ratio
    is_unbounded = evidence.ratio_is_corrected and ratio.low is not None
    return f"at least {written(ratio.low, '.1f')}" if is_unbounded else ratio


def _rates(rules: Sequence[MeasuredRule], other: str) -> Table:
    rows: list[Row] = [
        {
            "rule": rule_text(rule, with_method=True),
            "in class if true": evidence.confidence,
            "sensitivity": evidence.sensitivity,
            "specificity": evidence.specificity,
            "undecided": evidence.counts.undecided,
        }
        for rule in rules
        if (evidence := rule.external_evidence)
    ]
    notes = ["Sensitivity and specificity leave out the undecided, whose answers are missing."]
    formats = dict.fromkeys(("in class if true", "sensitivity", "specificity"), ".0%")
    title = f"Each rule's sensitivity and specificity in {other}"
    return Table("rule-rates-external", title, rows, notes=notes, formats=formats, level="detail")


def _lost(answer: TaskResult, validation: Validation, other: str, level: Prominence) -> Blocks:
    """Say what the external cohort lacks, and which rule models that costs."""
    for features, names in validation.lost.items():
        if names:
            text = f"Of {'all' if features == 'all' else 'the selected'} variables, {other} lacks"
            yield Text(f"{text} {in_series(names)}.", "detail" if features == "all" else level)
    scored = {score.model for score in validation.rule_scores}
    if unscored := [m.method for m in answer.methods if m.score and m.method not in scored]:
        names_text = in_series(map(model_name, unscored))
        yield Text(f"Not measured as a whole in {other}: {names_text}.", level)


def _shift(validation: Validation, home: str, other: str, names: Sequence[str]) -> Table:
    """Show the variables in ``names``, and any other that is flagged."""
    shown = [shift for shift in validation.shift if shift.variable in names or shift.flags]
    rows: list[Row] = [
        {
            "variable": shift.label,
            "development": _described(shift.development),
            "external": _described(shift.external),
            "difference": shift.difference,
            "flags": ", ".join(shift.flags),
        }
        for shift in shown
    ]
    flags = dict.fromkeys(flag for shift in shown for flag in shift.flags)
    notes = [
        f"The difference is {other} less {home}, in standard deviations. For unordered categories "
        "it is the largest over them, without sign.",
        *(f"{flag.capitalize()}: {ADVICE[flag]}" for flag in flags),
    ]
    title, formats = f"How {other} differs from {home}", {"difference": ".2f"}
    return Table("shift", title, rows, notes=notes, formats=formats, level="detail")


def _described(side: Summary) -> str:
    return (
        f"{side.text}; {percent(side.missing_share)} missing" if side.missing_share else side.text
    )


def _methods(result: Result) -> Iterator[str]:
    validated = [answer.validation for answer in result.tasks if answer.validation]
    if result.external_data is None:
        yield "No external validation was done."
        return
    yield f"External validation used {other_name(result)}."
    if len(result.tasks) == len(validated) == 1:
        yield included(validated[0].task)
    if any(validation.scores for validation in validated):
        yield "Classifiers were refitted on training people, with the variables in both cohorts."
    if any(answer.rules for answer in result.tasks):
        yield (
            f"Rules were frozen. One was judged if it covered at least {FEWEST_PEOPLE} people, "
            "and the cohort held as many in its class and as many outside it. It failed if the "
            "95% interval of its likelihood ratio lay below 1, or reached down to 1 and lay below "
            "the square root of the held-out ratio, and was inconclusive if the interval otherwise "
            "reached down to 1. Of the rest, a rule held externally only if its held-out ratio "
            "was unknown or not above 1, replicated if the log of its ratio was at least half the "
            "held-out one, and was otherwise weaker."
        )
    yield from dict.fromkeys(note for validation in validated for note in validation.notes[:1])


SECTION = Section("external", "Validation", _blocks, lambda result: [" ".join(_methods(result))])

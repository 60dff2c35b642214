"""Tables of rules and their evidence."""

from collections.abc import Sequence

from rulekit._text import UNDEFINED, percent
from rulekit.evaluate.rule_evidence import RuleEvidence
from rulekit.report.table import Table
from rulekit.report.wording import (
    decimal,
    decimal_range,
    model_name,
    p_value,
    percent_range,
    plural,
    rule_line,
)
from rulekit.rules.association.classifier import Search
from rulekit.rules.model import RuleModel
from rulekit.rules.rule import Counts
from rulekit.rules.wording import describe, outcome_name
from rulekit.study.overview import TaskOverview
from rulekit.study.results import TaskResult
from rulekit.study.steps.agreement import Agreement
from rulekit.study.steps.rules import Finding, MethodResult
from rulekit.study.steps.scoring import Score


def by_method(found: TaskResult) -> dict[str, list[Finding]]:
    """Return each method's rules. One that was fitted and found none has an empty list."""
    names = [m.method for m in found.methods if not m.refused] or [r.method for r in found.rules]
    return {name: [rule for rule in found.rules if rule.method == name] for name in names}


def refusal_notes(methods: Sequence[MethodResult]) -> list[str]:
    """Say why each method that refused the task did so, naming it once."""
    reasons = {model_name(found.method): found.refused for found in methods if found.refused}
    return [
        reason if name in reason else f"{name} cannot take this task. {reason}"
        for name, reason in reasons.items()
    ]


def rule_text(finding: Finding) -> str:
    text = rule_line(finding.text, finding.rule.label)
    if finding.points is not None:
        text += f" (+{finding.points})"
    return f"{text}\n{finding.name}" if finding.name else text


def rules_table(method: str, findings: Sequence[Finding], search: Search | None) -> Table:
    rows = [
        (
            str(finding.number),
            rule_text(finding),
            _training(finding),
            _tally(finding.test, finding.held_out),
            decimal_range(finding.held_out.lift, 1, "\n") if finding.held_out else "",
            _checks(finding),
        )
        for finding in findings
    ]
    columns = ("#", rule_line("If", "then"), "Training", "Test", "Test lift", "Checks")
    return Table(model_name(method), columns, rows, search_notes(search), words=(1, 5))


def search_notes(search: Search | None) -> list[str]:
    if search is None:
        return []
    confidence = f"confidence at least {search.min_confidence:g}"
    limits = (
        f"Searched {search.considered:,} sets of up to {plural(search.max_length, 'condition')}, "
        f"with support at least {search.min_support:g} ({search.min_people:,} people), "
        f"{confidence if search.min_confidence else 'any confidence,'} and lift at least "
        f"{search.min_lift:g}."
    )
    return [*filter(None, [search.reason]), limits, *search.caps, *search.notes]


def methods_table(methods: Sequence[MethodResult], others: Sequence[Score]) -> Table:
    def figures(score: Score) -> tuple[str, str]:
        accuracy, auc = (score.performance.estimate(name) for name in ("accuracy", "auc"))
        return percent_range(accuracy, 1), decimal_range(auc, 3)

    rows = [
        (
            model_name(found.method),
            *figures(found.score),
            f"{found.n_rules} ({found.n_conditions})",
            decimal(found.stability.dice) if found.stability else "",
        )
        for found in methods
        if found.score
    ]
    rows += [(model_name(score.model), *figures(score), "", "") for score in others]
    notes = ["Stability is the Dice index between fits on random halves of the training people."]
    notes += refusal_notes(methods)
    columns = ("Method", "Accuracy", "AUC", "Rules\n(conditions)", "Stability")
    return Table("The rules as classifiers, on the test people", columns, rows, notes)


def card_table(model: RuleModel) -> Table:
    card = model.card()
    rows = [(str(points), percent(risk)) for points, risk in card.itertuples(index=False)]
    columns = ("Total", f"Risk of {outcome_name(model.positive)}")
    return Table("From points to risk", columns, rows, words=())


def picks_table(agreement: Agreement, task: TaskOverview) -> Table:
    picks = agreement.picks
    names = dict.fromkeys([*picks.common, *(n for names in picks.features.values() for n in names)])
    rows = [
        (
            task.codebook[name].label,
            *(
                "yes" if name in chosen else ""
                for chosen in (*picks.features.values(), picks.common)
            ),
        )
        for name in names
    ]
    notes = [
        f"SHAP and LIME explain {model_name(agreement.model)} for {agreement.n_people:,} training "
        f"people, and each picks its top {picks.n_picked}. Agreement shows consistency with that "
        "model, not truth."
    ]
    methods = [model_name(method).replace(" ", "\n") for method in picks.features]
    columns = ("Variable", *methods, "Common")
    return Table("Which features each method picks", columns, rows, notes)


def conditions_table(findings: Sequence[Finding], task: TaskOverview) -> Table:
    """List each condition that SHAP or LIME does not back."""
    checked = [
        (finding, by_shap, by_lime)
        for finding in findings
        for by_shap, by_lime in zip(finding.shap_conditions, finding.lime_conditions, strict=True)
    ]
    rows = [
        (
            f"{model_name(finding.method)} {finding.number}",
            describe(by_shap.condition, task.codebook),
            *(
                f"{v.verdict}" + f": {v.reason}" * (v.verdict != "agree")
                for v in (by_shap, by_lime)
            ),
        )
        for finding, by_shap, by_lime in checked
        if {by_shap.verdict, by_lime.verdict} != {"agree"}
    ]
    notes = [
        f"SHAP and LIME both agree with {len(checked) - len(rows)} of {len(checked)} conditions."
    ]
    columns = ("Rule", "Condition", "SHAP", "LIME")
    return Table("Conditions in doubt", columns, rows, notes * bool(checked), words=range(4))


def replication_table(method: str, findings: Sequence[Finding], home: str, other: str) -> Table:
    rows = [
        (
            str(finding.number),
            rule_text(finding),
            _accuracy(finding.test, finding.held_out),
            _accuracy(finding.external, finding.external_evidence),
            f"{finding.verdict}\n{finding.verdict_caveat}".strip(),
        )
        for finding in findings
    ]
    measured = (found for f in findings for found in (f.held_out, f.external_evidence) if found)
    notes = ["* Nobody without the label was covered, so the ratio is a finite stand-in."]
    columns = ("#", rule_line("If", "then"), f"{home}, held out", other, "Verdict")
    starred = any(found.ratio_is_corrected for found in measured)
    return Table(model_name(method), columns, rows, notes * starred, words=range(1, 5))


def trial_table(findings: Sequence[Finding], task: TaskOverview) -> Table:
    """Plan a trial that enrols the test people whom a high-risk rule covers."""
    plans = [(f, f.prognosis) for f in findings if f.prognosis and f.rule.label == task.positive]
    rows = [
        (
            f"{model_name(finding.method)} {finding.number}",
            *(
                percent_range(c.at(task.horizon), 0, "\n")
                for c in (found.covered, found.not_covered)
            ),
            percent(found.trial.event_rate.value),
            *(_whole(n) for n in (found.trial.per_arm.value, found.trial.people_to_screen)),
            percent(found.trial.saved),
        )
        for finding, found in plans
    ]
    notes = [
        f"Among all test people at risk, with death competing, by year {task.horizon:g}. The trial "
        f"seeks a {percent(plan.risk_reduction)} cut in progression with {percent(plan.power)} "
        f"power. With no rule, the event rate is {percent(plan.event_rate_all.value)} and it needs "
        f"{_whole(plan.per_arm_all)} an arm."
        for plan in [found.trial for _, found in plans[:1]]
    ]
    dementia = ("Dementia,\ncovered", "Dementia,\nothers")
    columns = ("Rule", *dementia, "Event\nrate", "Per arm", "To screen", "Size\nsaved")
    return Table("Incidence, and enrolling by a rule", columns, rows, notes)


def _training(finding: Finding) -> str:
    text = _tally(finding.train, None)
    return text if finding.otherwise is None else f"{text}\nelse {percent(finding.otherwise)}"


def _tally(counts: Counts | None, evidence: RuleEvidence | None) -> str:
    if counts is None:
        return ""
    share = percent_range(evidence.confidence) if evidence else percent(counts.confidence)
    return f"{share}\n{counts.hits:,}/{counts.covered:,}"


def _checks(finding: Finding) -> str:
    lines = [f"p {p_value(finding.p_corrected)}"]
    if finding.stability is not None:
        lines[0] += f", {percent(finding.stability)} stable"
    if finding.shap == finding.lime == "agree":
        lines.append("SHAP, LIME agree")
    elif finding.shap:
        lines += [f"SHAP {finding.shap}", f"LIME {finding.lime}"]
    return "\n".join([*lines, *filter(None, [finding.verdict, finding.verdict_caveat])])


def _accuracy(counts: Counts | None, found: RuleEvidence | None) -> str:
    if counts is None or found is None:
        return ""
    undecided = f"{counts.undecided:,} undecided\n" if counts.undecided else ""
    return (
        f"{counts.hits:,} of {counts.covered:,}\n{undecided}"
        f"sens {percent_range(found.sensitivity)}\n"
        f"spec {percent_range(found.specificity)}\n"
        f"LR {decimal_range(found.likelihood_ratio, 1)}{'*' * found.ratio_is_corrected}"
    )


def _whole(number: float | None) -> str:
    return UNDEFINED if number is None else f"{number:,.0f}"

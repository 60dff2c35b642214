"""The rules in words, each with its evidence from the test people."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from rulekit._plotting import rows_size
from rulekit._text import percent, plural
from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.rule_evidence import RuleEvidence
from rulekit.explain.trace import class_mix
from rulekit.report.blocks import Blocks, Calculator, Figure, Section, Text
from rulekit.report.figures import rules as plots
from rulekit.report.figures.curves import INCIDENCE_CAPTION
from rulekit.report.format import other_name, rule_line
from rulekit.report.points import points_table
from rulekit.rules.association.classifier import Search
from rulekit.rules.card import ScoreCard
from rulekit.rules.registry import METHODS, WRITTEN
from rulekit.rules.wording import outcome_name
from rulekit.study.finding import LEAST_STABILITY, is_doubtful
from rulekit.study.results import Result, TaskResult
from rulekit.study.steps.rules import MeasuredRule, MethodResult
from rulekit.study.table import Prominence, Row, Table, Tally, written
from rulekit.study.tables.names import home_name, model_name, unit

_MOST_DRAWN = 10
_IF_TRUE, _IF_FALSE = "in class if true", "in class if false"


def by_method(answer: TaskResult) -> dict[str, list[MeasuredRule]]:
    """Return each method's rules. One that was fitted and found none has an empty list."""
    names = [m.method for m in answer.methods if not m.refused] or [r.method for r in answer.rules]
    return {name: [rule for rule in answer.rules if rule.method == name] for name in names}


def rule_text(rule: MeasuredRule, *, with_method: bool = False) -> str:
    text = f"{rule.number}. {rule_line(rule.text, rule.rule.label)}"
    if rule.points is not None:
        text += f" ({rule.points:+} on the score)"
    if rule.name:
        text += f" [{rule.name}]"
    return f"{model_name(rule.method)} {text}" if with_method else text


def covered(evidence: RuleEvidence) -> int:
    """Count the people whom a rule's confidence is about: for a risk, the lost are among them."""
    return evidence.counts.covered if evidence.at_risk is None else evidence.at_risk


def _totals(card: ScoreCard) -> Table:
    risks = card.risk_of(card.totals, card.horizon)[:, 0].tolist()
    rows: list[Row] = [
        {"total": total, "probability": risk}
        for total, risk in zip(card.totals, risks, strict=True)
    ]
    title = f"From the total to the probability of {outcome_name(card.positive)}"
    return Table("card-risks", title, rows, formats={"probability": ".0%"})


def _card_blocks(result: Result, answer: TaskResult) -> Blocks:
    """Show a method's point score, unless the task has a validated card of its own."""
    cards = [each.model for each in answer.methods if isinstance(each.model, ScoreCard)]
    for card in cards if answer.card is None else ():
        title = f"Point score for {answer.task.title}, from {home_name(result, answer)}"
        points = points_table(card, answer.task.codebook, title)
        if not card.terms:
            yield Text("The point score is empty: no variable earned a point.", "brief")
        elif answer.task.is_risk:
            yield Calculator(title, card, card.times, [points, _totals(card)])
        else:
            yield points


def _blocks(result: Result, answer: TaskResult) -> Blocks:
    if answer.card and not any(rule.train or rule.held_out for rule in answer.rules):
        return  # a saved card's steps, which only the validation measures
    home, fitted = home_name(result, answer), {each.method: each for each in answer.methods}
    level: Prominence = "main" if answer.card else "brief"
    if result.command == "validate":  # its own section lists the rules
        level = "detail"
    for method, rules in by_method(answer).items():
        name, own = model_name(method), fitted.get(method, MethodResult(method))
        if own.search and own.search.reason:
            yield Text(f"{name}: {own.search.reason}", level)
        elif not rules:
            yield Text(f"{name}: no rule was found.", level)
        is_folded = isinstance(own.model, ScoreCard)
        title, sound = f"{name}: test people in {home}", [r for r in rules if not is_doubtful(r)]
        yield _evidence(f"rules-{method}", title, sound, answer, "detail" if is_folded else level)
    doubtful = [rule for rule in answer.rules if is_doubtful(rule)]
    title = f"Set apart: under {percent(LEAST_STABILITY)} stable, or contradicted by SHAP and LIME"
    if doubtful:
        numbers = (
            f"{model_name(method)} {', '.join(str(rule.number) for rule in rules)}"
            for method, rules in groupby(doubtful, lambda rule: rule.method)
        )
        yield Text(f"Set apart as unstable or contradicted: {'; '.join(numbers)}.", level)
    yield _evidence("rules-set-apart", title, doubtful, answer, "detail", with_method=True)
    if any(rule.held_out for rule in answer.rules):
        yield Text(" ".join(_key(answer)), level)
    yield from _refusals(answer.methods)
    yield from _details(result, answer, home)


def _evidence(
    name: str,
    title: str,
    rules: Sequence[MeasuredRule],
    answer: TaskResult,
    level: Prominence,
    *,
    with_method: bool = False,
) -> Table:
    rows: list[Row] = []
    for rule in rules:
        if (evidence := rule.held_out) is None:
            continue
        row: Row = {
            "rule": rule_text(rule, with_method=with_method) + _separated(rule, answer),
            f"{unit(answer.task)} covered": covered(evidence),
            _IF_TRUE: evidence.confidence,
            _IF_FALSE: evidence.otherwise,
        }
        if any(each.stability is not None for each in rules):
            row["stability"] = rule.stability
        if any(each.consistency for each in rules):
            row["consistency"] = _consistency(rule)
        rows.append(row)
    formats = dict.fromkeys((_IF_TRUE, _IF_FALSE, "stability"), ".0%")
    return Table(name, title, rows, formats=formats, level=level, ranked=True)


def _consistency(rule: MeasuredRule) -> str:
    """The explainers alone often agree with a condition that is noise, so they never suffice."""
    if (check := rule.consistency) is None:
        return ""
    if check.shap == check.lime == "disagree":
        return "contradicted"
    is_backed = check.shap == check.lime == "agree" and check.exact_test == "passed"
    return "passed" if is_backed else "unclear"


def _separated(rule: MeasuredRule, answer: TaskResult) -> str:
    model = next((each.model for each in answer.methods if each.method == rule.method), None)
    return class_mix(model, rule.number - 1, answer.task.classes) if model else ""


def _key(answer: TaskResult) -> Iterator[str]:
    task = answer.task
    if task.weighted:
        yield (
            f"Shares are the chance of the rule's class at year {task.horizon:g}, allowing for "
            "dropout. People covered include those who dropped out."
        )
    if any(rule.stability is not None for rule in answer.rules):
        yield "Stability is how often a rule came back in refits on random halves."
    if answer.agreement:
        yield "Consistency passes if SHAP, LIME and an exact test all back it, on training people."
    yield "Brackets hold 95% intervals."


def _refusals(methods: Sequence[MethodResult]) -> Blocks:
    for method in methods:
        if reason := method.refused:
            name = model_name(method.method)
            text = reason if name in reason else f"{name} cannot take this task. {reason}"
            yield Text(text, "brief", caution=True)


def _details(result: Result, answer: TaskResult, home: str) -> Blocks:
    yield _counts(answer.rules, home)
    yield _hazard_ratios(result, answer, home)
    yield _sizes(answer.methods, home)
    yield from _figures(result, answer, home)
    yield _trials(answer, home)
    for method in answer.methods:
        name = model_name(method.method)
        if (model := method.model) and model.terms and not isinstance(model, ScoreCard):
            if model.link not in {"softmax", "identity"}:
                yield Text(
                    f"{name} has no calculator: its rules vote. Use rulekit predict.", "detail"
                )
            elif answer.task.is_risk:
                yield Calculator(f"Calculator: {name}, from {home}", model, level="detail")
        if method.search:
            yield Text(" ".join(_search_limits(method.search)), "detail")
            yield from (Text(f"{name}: {cap}", "brief", aside=True) for cap in method.search.caps)


def _counts(rules: Sequence[MeasuredRule], home: str) -> Table:
    rows: list[Row] = [
        {
            "rule": rule_text(rule, with_method=True),
            "right in training": Tally(rule.train.hits, rule.train.covered) if rule.train else "",
            "right in test": Tally(evidence.counts.hits, evidence.counts.covered),
            "undecided": evidence.counts.undecided,
            "lift": evidence.lift,
            "p": evidence.p_corrected,
        }
        for rule in rules
        if (evidence := rule.held_out)
    ]
    notes = [
        "Right: of the people with a known outcome whom the rule covers, those in its class. "
        "Undecided: test people whose missing answers leave it open. Lift: the class's share where "
        "the rule is true, over its share in all test people. p is corrected within each method."
    ]
    title, formats = f"Each rule's counts, lift and p-value in {home}", {"lift": ".1f", "p": "p"}
    return Table("rule-counts", title, rows, notes=notes, formats=formats, level="detail")


def _hazard_ratios(result: Result, answer: TaskResult, home: str) -> Table:
    rows: list[Row] = []
    for rule in answer.rules:
        if rule.held_out and rule.held_out.hazard_ratio:
            rows.append({"rule": rule_text(rule, with_method=True)})
            rows[-1]["test people"] = rule.held_out.hazard_ratio
            if answer.validation:
                there = rule.external_evidence
                rows[-1][other_name(result)] = there.hazard_ratio if there else "not measurable"
    title = f"Hazard ratio of {answer.task.event} for each rule from {home}"
    notes = [
        "Fine and Gray's, up to the horizon: where the rule is true against where it is false."
    ]
    formats = dict.fromkeys(("test people", other_name(result)), ".2f")
    return Table("rule-hazard-ratios", title, rows, notes=notes, formats=formats, level="detail")


def _sizes(methods: Sequence[MethodResult], home: str) -> Table:
    rows: list[Row] = [
        {
            "method": model_name(method.method),
            "rules": method.n_rules,
            "conditions": method.n_conditions,
            "Dice index": method.stability.dice if method.stability else "",
        }
        for method in methods
        if not method.refused
    ]
    notes = [
        "The Dice index is the share of rules that two refits on random halves have in common."
    ]
    title, formats = f"Size and stability of each method in {home}", {"Dice index": ".2f"}
    return Table("rule-methods", title, rows, notes=notes, formats=formats, level="detail")


def _figures(result: Result, answer: TaskResult, home: str) -> Blocks:
    method, rules = next(((m, r) for m, r in by_method(answer).items() if r), ("", []))
    if not rules:
        return
    rules, name, task = rules[:_MOST_DRAWN], model_name(method), answer.task
    yield Figure(
        "rule-forest",
        f"{name}: how strongly each rule points to its class in {home}",
        "How many times more often the rule is true in its class than outside it, on held-out "
        "people, with 95% intervals. At 1 it tells nothing. With no dot, read only the left end.",
        partial(plots.plot_likelihood_ratios, rules, home, other_name(result)),
        rows_size(plots.rule_labels(rules)),
        "detail",
    )
    yield Figure(
        "rule-graph",
        f"{name}: which variables each rule uses in {home}",
        f"Each column is a rule. Orange ones point to {task.positive}.",
        partial(plots.plot_rule_graph, rules, task.codebook, task.positive),
        rows_size([task.codebook[variable].label for variable in plots.used_variables(rules)]),
        "detail",
    )
    for rule in answer.rules:
        prognosis = rule.prognosis
        if prognosis and prognosis.covered.points and rule.rule.label == task.positive:
            competing = f"{prognosis.competing or 'no recorded event'} competing"
            yield Figure(
                "incidence",
                f"Incidence of {prognosis.event} by one rule: test people in {home}",
                f"{rule_text(rule, with_method=True)}. With {competing}. {INCIDENCE_CAPTION}",
                partial(plots.plot_incidence, prognosis),
                level="detail" if answer.card else "main",
            )
            return


def _trials(answer: TaskResult, home: str) -> Table:
    """Plan a trial that enrols the people whom a high-risk rule covers."""
    task = answer.task
    plans = [
        (r, r.prognosis.trial)
        for r in answer.rules
        if r.prognosis and r.rule.label == task.positive
    ]
    rows: list[Row] = [
        {
            "rule": rule_text(rule, with_method=True),
            "risk": plan.event_rate,
            "people per arm": plan.per_arm,
            "people to screen": Estimate(
                plan.people_to_screen, *plan.people_to_screen_interval or ()
            ),
        }
        for rule, plan in plans
    ]
    notes = [
        f"For a {percent(plan.risk_reduction)} cut in {task.event} by year {task.horizon:g}, with "
        f"{percent(plan.power)} power and no allowance for dropout. With no rule the risk is "
        f"{written(plan.event_rate_all, '.0%')}, which needs "
        f"{written(Estimate(plan.per_arm_all, *plan.per_arm_all_interval or ()), ',.0f')} per arm."
        for _, plan in plans[:1]
    ]
    formats = {"risk": ".0%", "people per arm": ",.0f", "people to screen": ",.0f"}
    title = f"A trial that enrols by a rule: test people in {home}"
    return Table("trials", title, rows, notes=notes, formats=formats, level="detail")


def _search_limits(search: Search) -> Iterator[str]:
    confidence = f"confidence at least {search.min_confidence:g}"
    confidence = confidence if search.min_confidence else "any confidence"
    yield (
        f"The search for association rules took in {search.considered:,} sets of up to "
        f"{plural(search.max_length, 'condition')}, with support at least {search.min_support:g} "
        f"({search.min_people:,} people), {confidence} "
        f"and lift at least {search.min_lift:g}."
    )
    yield from search.notes


def _learning(result: Result) -> Iterator[str]:
    settings = result.settings
    fitted = [method for answer in result.tasks for method in answer.methods if not method.refused]
    if any(rule.method == WRITTEN for answer in result.tasks for rule in answer.rules):
        yield "Rules written by hand were counted as they stood, on observed values."
    if not fitted:
        return
    yield "Rules were learned on the selected variables."
    yield from dict.fromkeys(METHODS[method.method].describe for method in fitted)
    if searches := [method.search for method in fitted if method.search]:
        limits = "; or, depending on the question, ".join(
            dict.fromkeys(
                f"support {s.min_support:g}, confidence {s.min_confidence:g}, lift {s.min_lift:g}"
                for s in searches
            )
        )
        length = searches[0].max_length
        yield f"Association rules had up to {length} conditions. Their lower limits were {limits}."
        if any(search.relaxed for search in searches):
            yield "The limits were relaxed for a class with no rule."
    if any(method.method == "sirus" for method in fitted):
        is_logistic = settings.sirus.combine == "logistic"
        how = "penalised logistic regression" if is_logistic else "the mean"
        yield f"The SIRUS rules were combined by {how}."
    yield (
        "Rules were counted on observed values. A rule that missing values left open was "
        "undecided: it covered nobody, and added its training mean to a prediction."
    )
    if any(method.stability for method in fitted):
        yield (
            "For stability, the filters, a shortened selection and learning were repeated on "
            f"{settings.resamples} random halves of the training people."
        )


def _measuring(result: Result) -> Iterator[str]:
    rules = [rule for answer in result.tasks for rule in answer.rules]
    if rules:
        yield (
            "A rule's sensitivity, specificity and likelihood ratio are among the people for whom "
            "it was decided. Its confidence has Wilson's interval, and its p-value is from "
            "Fisher's one-sided test on the test people, with Holm's correction within its method."
        )
    if any(rule.prognosis for rule in rules):
        yield "For progression, confidence is the covered people's own Aalen-Johansen risk."
    if any(rule.held_out and rule.held_out.hazard_ratio for rule in rules):
        yield "A rule's hazard ratio is from Fine and Gray's regression, up to the horizon."


def _methods(result: Result) -> list[str]:
    return [" ".join([*_learning(result), *_measuring(result)])]


POINT_SCORE = Section("card", "Score card", _card_blocks)
SECTION = Section("rules", "Rules", _blocks, _methods)

"""What ``explain`` and ``predict`` print."""

from collections.abc import Iterator

from rulekit._text import percent
from rulekit.report.table import Table
from rulekit.report.terminal import Block, Heading
from rulekit.report.wording import decimal, model_name, read_lines, rule_line
from rulekit.rules.wording import outcome_name
from rulekit.study.overview import counted
from rulekit.study.person import Explanation, RuleTrace
from rulekit.study.predict import Predictions

RESEARCH_ONLY = "This is a research tool, not a diagnostic device."
_MOST_VARIABLES = 12
_STATES = {"true": "fired", "undecided": "undecided"}
_SIDES = {
    "test": "A test person: the models have not seen them.",
    "train": "A training person: the models have seen them, so the risks may look too good.",
    "outside": "This person is not known to be in that population, so the risks may not apply.",
}


def prediction_outline(result: Predictions) -> Iterator[Block]:
    yield from read_lines(result.data)
    yield Heading(f"{model_name(result.method)}, on {result.n:,} rows ({result.visits} visits)")
    yield f"The risks hold among {result.population}."
    yield f"Called: {counted(result.calls)}."
    yield f"Withheld, because most rules are undecided: {result.withheld:,}."
    rows = [
        (str(n), rule_line(r.text, r.label), f"{r.covered:,}", f"{r.undecided:,}")
        for n, r in enumerate(result.rules, start=1)
    ]
    yield Table("Rules", ("#", "Rule", "True", "Undecided"), rows, [RESEARCH_ONLY], words=(1,))


def explanation_outline(found: Explanation) -> Iterator[Block]:
    yield Heading(f"Person {found.person}: {found.task.title}")
    yield f"Among {found.task.population}. {_SIDES[found.side]}"
    recorded = f" The recorded outcome is {found.outcome}." if found.outcome else ""
    yield f"\n{model_name(found.model)} calls {found.prediction} ({_risks(found.risks)}).{recorded}"
    yield from found.sentences
    yield _contributions(found)
    for trace in found.rule_models:
        yield from _trace(trace)
    yield f"\n{RESEARCH_ONLY}"


def _contributions(found: Explanation) -> Table:
    shown, rest = found.contributions[:_MOST_VARIABLES], found.contributions[_MOST_VARIABLES:]
    rows = [
        (
            row.label,
            row.answer,
            f"{row.shap:+z.3f}",
            f"{row.lime:+z.3f}",
            f"{row.lime_seeds.low:+z.3f} to {row.lime_seeds.high:+z.3f}",
        )
        for row in shown
    ]
    if rest:
        shap, lime = sum(row.shap for row in rest), sum(row.lime for row in rest)
        rows.append((f"{len(rest)} others", "", f"{shap:+z.3f}", f"{lime:+z.3f}", ""))
    notes = [
        f"SHAP's values are changes in {found.scale}, from an average of {decimal(found.base, 3)}. "
        f"LIME's are changes in probability, and its line accounts for {percent(found.lime_fit)} "
        "of how the model varies near this person."
    ]
    columns = ("Variable", "Answer", "SHAP", "LIME", "LIME over ten seeds")
    title = f"What pushes toward {outcome_name(found.prediction)}"
    return Table(title, columns, rows, notes, words=(0, 1))


def _trace(trace: RuleTrace) -> Iterator[Block]:
    yield Heading(model_name(trace.method))
    if trace.risks is None:
        yield "No risk is given, because most rules are undecided."
    else:
        yield f"Calls {trace.call} ({_risks(trace.risks)}). {trace.sentence}"
    if trace.points:
        yield f"Points: {' to '.join(map(str, dict.fromkeys(trace.points)))}."
    rows = [
        (str(n), rule_line(rule.text, rule.label), _STATES[rule.state])
        for n, rule in enumerate(trace.rules, start=1)
        if rule.state in _STATES
    ]
    title = f"{len(rows)} of {len(trace.rules)} rules fired or were undecided"
    yield Table(title, ("#", "Rule", "State"), rows, words=(1, 2)) if rows else "No rule fired."
    if trace.method == "furia":
        yield "FURIA also gives a vote to a rule that is nearly met, or met in part."


def _risks(risks: dict[str, float]) -> str:
    return ", ".join(f"{label} {percent(risk)}" for label, risk in risks.items())

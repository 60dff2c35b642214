"""The answer: each method's rules in words, with one row of evidence each."""

from collections.abc import Sequence
from dataclasses import dataclass

from rulekit._text import percent
from rulekit.report.page.calculator import Calculator, calculator
from rulekit.report.rule_tables import by_method, card_table, search_notes
from rulekit.report.table import Table
from rulekit.report.wording import decimal, decimal_range, model_name, p_value, percent_range
from rulekit.study.results import TaskResult
from rulekit.study.steps.rules import Finding, MethodResult
from rulekit.study.steps.scoring import Score

_NO_CALCULATOR = (
    "There is no calculator for this method: its fuzzy rules vote, and do not simply add up. "
    "Apply the saved model with rulekit predict."
)


@dataclass(frozen=True)
class Evidence:
    """A cell: its main word or figure, and small print."""

    heading: str
    main: str
    small: str = ""


@dataclass(frozen=True)
class RuleRow:
    finding: Finding
    then: str
    otherwise: str
    evidence: Sequence[Evidence]


@dataclass(frozen=True)
class RuleList:
    title: str
    rows: Sequence[RuleRow]
    together: str
    notes: Sequence[str]
    calculator: Calculator | None


@dataclass(frozen=True)
class RuleLists:
    lists: Sequence[RuleList]


@dataclass(frozen=True)
class ScoreCard:
    findings: Sequence[Finding]
    risks: Table
    together: str


def rule_lists(found: TaskResult, other: str | None) -> RuleLists:
    """Return a list for each method. ``other`` names the external cohort."""
    fitted = {result.method: result for result in found.methods}
    lists = []
    for method, findings in by_method(found).items():
        result = fitted.get(method, MethodResult(method))
        form = calculator(result.model, found.task) if result.model else None
        notes = search_notes(result.search)
        notes += [_NO_CALCULATOR] * bool(result.model and findings and not form)
        rows = [
            RuleRow(finding, _then(finding), _otherwise(finding), _evidence(finding, other))
            for finding in findings
        ]
        together = _together(result.score, found.baselines) if findings else ""
        lists.append(RuleList(model_name(method), rows, together, notes, form))
    return RuleLists(lists)


def score_cards(found: TaskResult) -> list[ScoreCard]:
    return [
        ScoreCard(
            by_method(found)[result.method],
            card_table(model),
            _together(result.score, found.baselines),
        )
        for result in found.methods
        if (model := result.model) and model.positive is not None and model.terms
    ]


def reading_key(found: TaskResult, other: str | None) -> Table:
    """Explain the columns that these rules have."""
    meanings = {
        "Test people": "People set aside before the rules were found. Of those for whom the rule "
        "is true, this share is in its class (its confidence). Brackets hold a 95% interval.",
        "Lift": "That share, divided by the class's share among all test people. At 1 the rule "
        "tells nothing. The p-value allows for the number of rules in the list.",
        "Stability": "How often the rule came back when the search was repeated on random halves "
        "of the training people. If it is low, similar rules may serve as well.",
        "SHAP, LIME": "Two ways to explain a separate, more complex model. They agree if it uses "
        "each condition as the rule does, and chance could not explain that condition's tie to the "
        "class. That shows consistency, not truth. Unclear means not shown.",
        f"In {other}": "The unchanged rule in the other cohort. Replicated: it still points "
        "clearly to its class. Weaker: clearly, but far less strongly. Failed: not clearly. Too "
        "few, or not measurable: that cohort cannot tell.",
    }
    headings = [cell.heading for rule in found.rules[:1] for cell in _evidence(rule, other)]
    notes = ["A rule is undecided for someone whose missing answers leave it open."]
    rows = [(heading, meanings[heading]) for heading in headings]
    return Table("How to read the evidence", ("Column", "Meaning"), rows, notes, words=(0, 1))


def _then(finding: Finding) -> str:
    if (train := finding.train) is None:
        return ""
    if not train.covered:
        return "True of nobody in training."
    share = f"{percent(train.confidence)} {finding.rule.label}"
    return f"If true, {share}: {train.hits:,} of {train.covered:,} in training."


def _otherwise(finding: Finding) -> str:
    if finding.otherwise is None:
        return ""
    return f"If false, {percent(finding.otherwise)} of {finding.n_otherwise:,}."


def _evidence(finding: Finding, other: str | None) -> list[Evidence]:
    cells = []
    if (test := finding.test) and (found := finding.held_out):
        share, _, limits = percent_range(found.confidence, between="\n").partition("\n")
        cells.append(Evidence("Test people", share, f"{limits}\n{test.hits:,} of {test.covered:,}"))
        lift, _, limits = decimal_range(found.lift, 1, "\n").partition("\n")
        cells.append(Evidence("Lift", lift, f"{limits}\np {p_value(finding.p_corrected)}"))
    if finding.stability is not None:
        cells.append(Evidence("Stability", percent(finding.stability)))
    if finding.shap and finding.shap == finding.lime:
        cells.append(Evidence("SHAP, LIME", finding.shap, "both"))
    elif finding.shap:
        cells.append(Evidence("SHAP, LIME", "mixed", f"SHAP {finding.shap}\nLIME {finding.lime}"))
    if finding.verdict:
        there, small = finding.external, ""
        if there:
            small = f"{percent(there.confidence)}\n" * bool(there.covered)
            small += f"{there.hits:,} of {there.covered:,}\n"
        small = (small + finding.verdict_caveat).strip()
        cells.append(Evidence(f"In {other}", finding.verdict, small))
    return cells


def _together(score: Score | None, baselines: Sequence[Score]) -> str:
    if score is None or score.gain is None:
        return ""
    own, simple = score.performance, {found.model: found.performance for found in baselines}
    by_accuracy, by_auc = score.gain.accuracy_over, score.gain.auc_over
    return (
        f"Together, on {own.n:,} test people, these rules have an accuracy of "
        f"{percent_range(own.estimate('accuracy'), 1)}, against "
        f"{percent(simple[by_accuracy].accuracy, 1)} for {model_name(by_accuracy)}. Their AUC is "
        f"{decimal_range(own.estimate('auc'), 3)}, against "
        f"{decimal(simple[by_auc].auc, 3)} for {model_name(by_auc)}."
    )

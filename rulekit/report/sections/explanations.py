"""The rules against SHAP and LIME: a check of consistency on training people."""

from functools import partial

from rulekit._plotting import rows_size
from rulekit.explain.agreement import CONSISTENCY_METHOD, CONSISTENCY_NOTE
from rulekit.report.blocks import Blocks, Figure, Section
from rulekit.report.figures import explanations as plots
from rulekit.report.sections.rules import rule_text
from rulekit.rules.wording import describe, outcome_name
from rulekit.study.results import Result, TaskResult
from rulekit.study.steps.agreement import Agreement
from rulekit.study.table import Row, Table
from rulekit.study.tables.names import home_name, model_name, model_phrase


def _blocks(result: Result, answer: TaskResult) -> Blocks:
    if (agreement := answer.agreement) is None:
        return
    about = f"{model_name(agreement.model)}, training people in {home_name(result, answer)}"
    yield _consistency(answer, about)
    yield _conditions(answer, about)
    yield _picks(agreement, answer, about)
    yield from _figures(agreement, answer, about)


def _consistency(answer: TaskResult, about: str) -> Table:
    rows: list[Row] = [
        {
            "rule": rule_text(rule, with_method=True),
            "SHAP": check.shap,
            "LIME": check.lime,
            "exact test": check.exact_test,
        }
        for rule in answer.rules
        if (check := rule.consistency)
    ]
    title = f"Consistency check: {about}"
    return Table("consistency", title, rows, notes=[CONSISTENCY_NOTE], level="detail")


def _conditions(answer: TaskResult, about: str) -> Table:
    rows: list[Row] = [
        {
            "condition": f"{model_name(rule.method)} {rule.number}: "
            + describe(shap.condition, answer.task.codebook),
            "SHAP": "agree" if shap.verdict == "agree" else f"{shap.verdict}: {shap.reason}",
            "LIME": "agree" if lime.verdict == "agree" else f"{lime.verdict}: {lime.reason}",
        }
        for rule in answer.rules
        if (check := rule.consistency)
        for shap, lime in zip(check.shap_conditions, check.lime_conditions, strict=True)
        if {shap.verdict, lime.verdict} != {"agree"}
    ]
    title = f"Conditions that an explainer does not back: {about}"
    return Table("conditions", title, rows, level="detail")


def _picks(agreement: Agreement, answer: TaskResult, about: str) -> Table:
    picks = agreement.picks
    columns = {model_name(method): names for method, names in picks.features.items()}
    rows = [
        {"variable": answer.task.codebook[name].label}
        | {column: "yes" if name in names else "" for column, names in columns.items()}
        for name in plots.picked_names(agreement)
    ]
    notes = [
        f"SHAP and LIME each pick their top {picks.n_picked}. Every method picks "
        f"{len(picks.common)}, the agreed variables."
    ]
    return Table("picks", f"Variables by method: {about}", rows, notes=notes, level="detail")


def _figures(agreement: Agreement, answer: TaskResult, about: str) -> Blocks:
    codebook, toward = answer.task.codebook, outcome_name(answer.task.positive)
    figures = (
        (
            "agreement",
            "Which variables each method picks",
            "Orange rows are picked by every method.",
            plots.plot_agreement,
            [codebook[name].label for name in plots.picked_names(agreement)],
        ),
        (
            "shap-summary",
            "What moves the prediction",
            f"The push toward {toward}, for the leading variables. Each dot is the mean of a group "
            "with similar answers, darker for higher ones and sized by its number. Orange is a "
            "category or a missing answer.",
            plots.plot_shap_summary,
            plots.summary_labels(agreement, codebook),
        ),
        (
            "shap-dependence",
            "How each answer moves the prediction",
            f"The push toward {toward}, for the top variables. Dots are medians, and lines the "
            "middle half of the people who gave that answer. Small groups are not drawn.",
            plots.plot_shap_dependence,
            [label for label, _ in plots.dependence_rows(agreement, codebook)],
        ),
    )
    for name, title, caption, plot, labels in figures:
        if labels:
            draw = partial(plot, agreement, codebook)
            yield Figure(name, f"{title}: {about}", caption, draw, rows_size(labels), "detail")


def _methods(result: Result) -> list[str]:
    if not (explained := [answer.agreement for answer in result.tasks if answer.agreement]):
        return []
    packages = ", by the shap and lime packages" if result.settings.explainer == "packages" else ""
    return [
        f"SHAP and LIME values of {model_phrase(explained[0].model)} were computed for up to "
        f"{max(each.n_people for each in explained):,} random training people{packages}, with more "
        f"added for rare rules. {CONSISTENCY_METHOD}"
    ]


SECTION = Section("explanations", "SHAP and LIME", _blocks, _methods)

"""Every question of a study in one table, and the tables that its settings ask for."""

from dataclasses import replace

from rulekit.report.blocks import Blocks, Text
from rulekit.report.format import other_name
from rulekit.study.results import Result, TaskResult
from rulekit.study.summaries import SummaryRow, SummaryTable
from rulekit.study.table import Row, Table, written
from rulekit.study.tables.leading import headline
from rulekit.study.tables.names import cohort_name, model_name

_RATES = ("accuracy", "precision", "recall", "F1")


def summary_blocks(result: Result) -> Blocks:
    yield _questions(result)
    for number, summary in enumerate(result.summaries, start=1):
        is_external = summary.rows[0].people == "external"
        cohort = other_name(result) if is_external else cohort_name(result.data)
        table = _summary_table(f"summary-{number}", summary, cohort)
        yield replace(table, level="main") if result.settings.recipe else table
    yield from (Text(f"Skipped. {reason}", "brief") for reason in result.skipped)


def _questions(result: Result) -> Table:
    rows = [_question(answer, result.external_data is not None) for answer in result.tasks]
    notes = [
        "The baseline is the best AUC from what a clinician already knows, such as age or the CDR "
        "sum. Gains in AUC are over it, with 95% intervals."
    ]
    if any(answer.card and answer.card.years for answer in result.tasks):
        notes.append("For a card, it is the concordance over all follow-up.")
    if any(not answer.task.is_risk for answer in result.tasks):
        notes.append("Questions years ahead compare groups, and give nobody's risk.")
    formats = {"AUC": ".2f", "baseline": ".2f", "gain": "+.2f", "external gain": "+.2f"}
    title = f"Each question, on held-out people in {cohort_name(result.data)}"
    if result.external_data:
        title += f" and in {other_name(result)}"
    return Table("questions", title, rows, notes=notes, formats=formats, level="brief")


def _question(answer: TaskResult, is_validated: bool) -> Row:
    lead = headline(answer)
    row: Row = {
        "question (model)": f"{answer.task.title} ({model_name(lead.model) if lead else 'none'})",
        "AUC": lead.auc if lead else "",
        "baseline": (lead and lead.baseline) or "",
        "gain": (lead and lead.gain) or "",
    }
    if is_validated:
        row["external gain"] = (lead and lead.external_gain) or "not measured"
    return row


def _summary_table(name: str, summary: SummaryTable, cohort: str) -> Table:
    is_quoted = any(row.published for row in summary.rows)
    rows: list[Row] = []
    for previous, row in zip([None, *summary.rows], summary.rows, strict=False):
        if previous is None or previous.task != row.task:
            rows.append(_baseline_row(row))
        rows.append({"model": model_name(row.model), "AUC": row.figures["auc"]})
        rows[-1] |= {rate: row.figures[rate.lower()] for rate in _RATES}
        rows[-1]["the paper"] = ", ".join(
            f"{figure} {written(value, '.1%')}" for figure, value in row.published.items()
        )
    if not is_quoted:
        rows = [{key: cell for key, cell in row.items() if key != "the paper"} for row in rows]
    notes = [
        f"On {summary.features} variables. Each question opens with the best AUC and accuracy of "
        "its baselines. Of two classes, precision, recall and F1 are for the ill one; of more, "
        "they are means.",
        *dict.fromkeys(row.caveat for row in summary.rows if row.caveat),
    ]
    return Table(name, f"{summary.title}: {cohort}", rows, _RATES, notes, level="detail")


def _baseline_row(row: SummaryRow) -> Row:
    cells: Row = {"model": f"{row.task} (n = {row.n:,}): baseline"}
    cells |= {"AUC": row.baseline_auc, **dict.fromkeys((*_RATES, "the paper"), "")}
    return cells | {"accuracy": row.baseline_accuracy}

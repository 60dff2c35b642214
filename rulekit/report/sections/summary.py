"""Every question of a study in one table, and the tables that its settings ask for."""

from dataclasses import replace

from rulekit.report.blocks import Blocks, Text
from rulekit.report.format import other_name
from rulekit.study.finding import leading_external, leading_scores
from rulekit.study.results import Result, TaskResult
from rulekit.study.summaries import Summary, SummaryRow
from rulekit.study.table import Cell, Table, written
from rulekit.study.tables.names import cohort_name, model_name, model_phrase

_RATES = ("accuracy", "precision", "recall", "F1")


def summary_blocks(result: Result) -> Blocks:
    yield _questions(result)
    for number, summary in enumerate(result.summaries, start=1):
        table = _summary_table(f"summary-{number}", summary)
        yield replace(table, level="main") if result.settings.recipe else table
    yield from (Text(f"Skipped. {reason}", "brief") for reason in result.skipped)


def _questions(result: Result) -> Table:
    rows = [_question(result, answer) for answer in result.tasks]
    leading = (scores[0].model for scores in map(leading_scores, result.tasks) if scores)
    models = " or, failing that, ".join(dict.fromkeys(map(model_phrase, leading)))
    notes = [
        f"AUC, from 0.5 (chance) to 1, of {models}. The baseline is the strongest of what a "
        "clinician already knows, such as age or the CDR sum, and gains in AUC are over it."
    ]
    formats = {"AUC": ".2f", "baseline": ".2f", "gain": "+.2f", "external gain": "+.2f"}
    title = f"All questions, on held-out people in {cohort_name(result.data)}"
    if result.external_data:
        title += f" and externally in {other_name(result)}"
    return Table("questions", title, rows, notes=notes, formats=formats, level="brief")


def _question(result: Result, answer: TaskResult) -> dict[str, Cell]:
    row: dict[str, Cell] = {"question": answer.task.title, "AUC": "", "baseline": "", "gain": ""}
    for score in leading_scores(answer)[:1]:
        row["AUC"] = score.performance.estimate("auc")
        if gain := score.gain:
            aucs = {baseline.model: baseline.performance.auc for baseline in answer.baselines}
            row |= {"baseline": aucs[gain.auc_over], "gain": gain.auc}
    if result.external_data:
        external, leading = leading_external(answer), leading_scores(answer)
        is_same = external and leading and external.model == leading[0].model
        row["external gain"] = (
            external.gain.auc if is_same and external and external.gain else "not measured"
        )
    return row


def _summary_table(name: str, summary: Summary) -> Table:
    is_quoted = any(row.published for row in summary.rows)
    rows: list[dict[str, Cell]] = []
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
    return Table(name, summary.title, rows, _RATES, notes, level="detail")


def _baseline_row(row: SummaryRow) -> dict[str, Cell]:
    cells: dict[str, Cell] = {"model": f"{row.task} (n = {row.n:,}): baseline"}
    cells |= {"AUC": row.baseline_auc, **dict.fromkeys((*_RATES, "the paper"), "")}
    return cells | {"accuracy": row.baseline_accuracy}

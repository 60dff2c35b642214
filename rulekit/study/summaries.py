"""Tables across the tasks of a study, with a paper's own figures beside ours on real data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from rulekit.evaluate.measures import Score
from rulekit.study.settings import Metric, SummarySettings

if TYPE_CHECKING:
    from rulekit.study.overview import CohortOverview
    from rulekit.study.results import TaskResult


@dataclass(frozen=True)
class SummaryRow:
    """One model on one task, beside the baselines with the best accuracy and the best AUC."""

    task: str
    model: str
    n: int
    figures: dict[str, float | None]
    baseline: str
    baseline_accuracy: float | None
    published: dict[Metric, float]
    caveat: str
    baseline_by_auc: str
    baseline_auc: float | None
    people: str


@dataclass(frozen=True)
class SummaryTable:
    title: str
    features: str
    rows: tuple[SummaryRow, ...]


def across_tasks(
    wanted: Sequence[SummarySettings],
    results: Sequence[TaskResult],
    data: CohortOverview,
    external: CohortOverview | None,
) -> tuple[SummaryTable, ...]:
    """Return each table that has rows."""
    summaries = []
    for table in wanted:
        scored = external if table.external else data
        comparable = scored is not None and not scored.synthetic and scored.name == table.cohort
        rows = tuple(row for result in results for row in _rows(table, result, comparable))
        summaries.append(SummaryTable(table.title, table.features, rows))
    return tuple(summary for summary in summaries if summary.rows)


def _rows(table: SummarySettings, result: TaskResult, comparable: bool) -> Iterator[SummaryRow]:
    task = result.task
    if table.when not in {"any", "ahead" if task.horizon else "now"}:
        return
    scores, baselines = _scores(table, result)
    quoted = {(row.subset, row.horizon, row.model): row for row in table.published if comparable}
    for score in scores:
        if score.features == table.features:
            best = max(baselines, key=lambda baseline: baseline.performance.accuracy or 0)
            by_auc = max(baselines, key=lambda baseline: baseline.performance.auc or 0)
            paper = quoted.get((task.subset, task.horizon, score.model))
            yield SummaryRow(
                task.title,
                score.model,
                score.performance.n,
                {name: getattr(score.performance, name) for name in get_args(Metric)},
                best.model,
                best.performance.accuracy,
                paper.figures if paper else {},
                table.caveat if paper else "",
                by_auc.model,
                by_auc.performance.auc,
                score.people,
            )


def _scores(table: SummarySettings, result: TaskResult) -> tuple[Sequence[Score], Sequence[Score]]:
    if table.external:
        external = result.validation
        return (external.scores, external.baselines) if external else ((), ())
    common = result.agreement and result.agreement.common_score
    return (*result.scores, *([common] if common else [])), result.baselines

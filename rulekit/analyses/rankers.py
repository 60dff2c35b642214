"""Recursive elimination by a forest, a linear SVM and gradient boosting, side by side."""

from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.measures import Measures
from rulekit.study.fitted import Analysis
from rulekit.study.steps.selection import RANKERS, eliminate
from rulekit.study.table import Row, Table


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings, candidates = analysis.settings, analysis.selection.summary.candidates
    chosen = settings.selection
    any_size = settings.model_copy(
        update={"selection": chosen.model_copy(update={"n_features": None})}
    )
    rows: list[Row] = []
    for ranker in RANKERS:
        selector, path = eliminate(analysis.train, candidates, ranker, any_size, analysis.n_jobs)
        is_asked = (chosen.method, chosen.ranker) == ("rfe", ranker)
        is_used = is_asked and tuple(selector.selected_) == analysis.selection.summary.selected
        rows.append(
            {
                "ranker": shared.in_use(path.ranker, is_used),
                "kept": len(selector.selected_),
                "AUC": max(path.aucs),
                "AUC with all": path.aucs[0],
                "variables": shared.labels_of(analysis, selector.selected_),
            }
        )
    note = (
        f"Each ranker keeps the number of the {len(candidates)} variables at which its own AUC is "
        "highest. Elimination is redone in each fold, but a best of many sizes still flatters."
    )
    return [shared.folds_table("rankers", "Rankers for elimination", rows, analysis, note)]

"""Whether the same variables lead when the model is fitted on other people."""

from collections import Counter

from rulekit.analyses._shared import explained_title, shap_of_sample
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.measures import Measures
from rulekit.explain.attributions import Attributions
from rulekit.study.fitted import Analysis
from rulekit.study.table import Row, Table


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    model, top = analysis.settings.explained_model, analysis.settings.top_features
    columns = analysis.selection.summary.candidates  # selection saw every fold, so it is left out
    choice, folds = analysis.choice(model, columns), analysis.trainer.folds
    ranks = {
        f"fold {number}": _ranks(shap_of_sample(analysis, fold.fit(choice), fold.train, fold.train))
        for number, fold in enumerate(folds, start=1)
    }
    final = analysis.classifier(model, columns)
    ranks["test"] = _ranks(shap_of_sample(analysis, final, measures.task, analysis.train))
    counts = Counter(name for ranked in ranks.values() for name in list(ranked)[:top])
    heading = f"times in top {top}"
    rows: list[Row] = [
        {
            "variable": analysis.train.codebook[name].label,
            heading: n,
            **{side: order.get(name) for side, order in ranks.items()},
        }
        for name, n in counts.most_common()
    ]
    n_always = sum(n == len(ranks) for n in counts.values())
    notes = (
        f"Ranks among {len(columns)} variables by mean absolute SHAP value, for the "
        f"{explained_title(analysis)} refitted in each fold, and for the final one on the "
        f"test people. {n_always} are in the top {top} every time. An unused variable has no rank.",
        "The folds share most of their people, so they agree more than new cohorts would.",
    )
    return [Table("overlap", "Leading variables across folds", rows, notes=notes)]


def _ranks(shap: Attributions) -> dict[str, int]:
    used = [name for name, size in shap.importance().items() if size > 0]
    return {name: rank for rank, name in enumerate(used, start=1)}

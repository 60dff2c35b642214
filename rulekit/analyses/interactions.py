"""The pairs of variables that the explained model uses together."""

from rulekit.analyses._shared import selected_model, shap_of_sample
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.explain.interactions import strongest_pairs
from rulekit.models.registry import find_model
from rulekit.study.fitted import Analysis
from rulekit.study.table import Row, Table


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    kind, train = find_model(analysis.settings.explained_model), analysis.train
    if not kind.exact_shap:
        raise NotEnoughData("Interactions need trees. Set `explained_model` to rf, xgb or tree.")
    model, label = selected_model(analysis), train.classes[-1]
    shap = shap_of_sample(analysis, model, train, train)
    strongest = strongest_pairs(model, shap, label, n_jobs=analysis.n_jobs)
    if not strongest.pairs:
        raise NotEnoughData(f"The {kind.title} uses no two variables together.")
    importance = shap.importance(label)
    rows: list[Row] = [
        {
            "first": train.codebook[pair.first].label,
            "second": train.codebook[pair.second].label,
            "interaction": pair.strength,
            "SHAP of first": importance[pair.first],
            "SHAP of second": importance[pair.second],
        }
        for pair in strongest.pairs
    ]
    notes = (
        f"Mean absolute SHAP values toward {label} ({shap.scale}), for the {kind.title} on "
        f"{len(shap.rows):,} training people: the {len(rows)} strongest pairs among the "
        f"{strongest.n_searched} leading variables.",
        "Two variables that stand in for each other also interact. This describes the model, "
        "not the disease.",
    )
    return [Table("interactions", "Variables that act together", rows, notes=notes)]

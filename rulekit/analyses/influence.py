"""Which values of each variable speak for or against each class, merged over the tree models."""

from collections import defaultdict
from collections.abc import Hashable

from rulekit.analyses._shared import selected_model, shap_of_sample
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.explain.influence import influence_table
from rulekit.models.registry import find_model
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.wording import describe
from rulekit.study.fitted import Analysis
from rulekit.study.table import Row, Table

_RELATIVE = "A push in log-odds is relative: what speaks against one class counts for the others."


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings, train = analysis.settings, analysis.train
    trees = [name for name in settings.models if find_model(name).exact_shap]
    by_model = {
        name: shap_of_sample(analysis, selected_model(analysis, name), train, train)
        for name in dict.fromkeys([settings.explained_model, *trees])
    }
    bands: dict[tuple[tuple[Condition, ...], int], dict[Hashable, str]] = defaultdict(dict)
    for cell in influence_table(by_model):
        bands[cell.conditions, cell.n][cell.label] = cell.merged
    rows: list[Row] = [
        {
            "values": describe(Rule(conditions, None), train.codebook),
            "people": n,
            **{f"on {label}": signs[label] for label in train.classes},
        }
        for (conditions, n), signs in bands.items()
        if set(signs.values()) != {"undefined"}
    ]
    if not rows:
        raise NotEnoughData("No band of any variable has a clear influence on a class.")
    notes = (
        f"From SHAP values of training people, for: "
        f"{', '.join(find_model(name).title for name in by_model)}. A band has + or - if three in "
        "four of its people are pushed that way, by a tenth of the leading variable's push or "
        "more. One model's sign fills another's gap, and opposite signs are undefined.",
        *([_RELATIVE] if any(shap.scale == "log-odds" for shap in by_model.values()) else []),
        f"Bands that are undefined for every class, and not shown: {len(bands) - len(rows)}.",
    )
    return [Table("influence", "Influence on each class", rows, notes=notes)]

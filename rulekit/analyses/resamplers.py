"""Ways to even out the classes, compared on folds whose held-out people are never resampled."""

from dataclasses import replace

from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.models.registry import find_model
from rulekit.models.resampling import RESAMPLERS
from rulekit.study.fitted import Analysis
from rulekit.study.fitting import Choice
from rulekit.study.table import Table


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    model, baselines = analysis.settings.explained_model, shared.fold_baselines(analysis)
    used = Choice.of(model, analysis.selection.summary.candidates, analysis.settings)
    rows, refusals = [], []
    for name, title in RESAMPLERS.items():
        try:
            scores = shared.on_folds(analysis, replace(used, resampler=name))
        except NotEnoughData as refusal:
            refusals.append(f"Left out: {refusal}")
        else:
            rows.append({"resampler": shared.in_use(title, name == used.resampler), **scores})
    notes = (
        f"Each row is the {find_model(model).title}, untuned, on all features. Resampling tends "
        "to trade accuracy and Brier score (lower is better) for balanced accuracy.",
        shared.folds_note(analysis),
        *refusals,
    )
    table = shared.with_baselines(rows, baselines)
    return [Table("resamplers", "Resamplers compared", table, shared.SHARES, notes)]

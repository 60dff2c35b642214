"""Ways to even out the classes, compared on folds whose held-out people are never resampled."""

from dataclasses import replace

from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import Measures
from rulekit.models.resampling import RESAMPLERS
from rulekit.study.fitted import Analysis
from rulekit.study.fitting import Choice
from rulekit.study.table import Table


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings, rows, refusals = analysis.settings, [], []
    used = Choice.of(settings.explained_model, analysis.selection.summary.candidates, settings)
    for name, title in RESAMPLERS.items():
        try:
            scores = shared.on_folds(analysis, replace(used, resampler=name))
            rows.append({"resampler": shared.in_use(title, name == used.resampler), **scores})
        except NotEnoughData as refusal:
            refusals.append(f"Left out: {refusal}")
    note = (
        f"Each row is the {shared.explained_title(analysis)}, untuned, on all features. Resampling "
        "tends to trade accuracy and Brier score (lower is better) for balanced accuracy."
    )
    return [
        shared.folds_table("resamplers", "Resamplers compared", rows, analysis, note, *refusals)
    ]

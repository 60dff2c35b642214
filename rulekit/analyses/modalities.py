"""Which groups of variables are worth collecting: each alone, then added one at a time."""

from collections.abc import Sequence
from typing import cast

from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.measures import Measures
from rulekit.models.registry import find_model
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.fitting import Choice
from rulekit.study.table import Table

Combination = tuple[str, ...]
_WORTH_ADDING = 0.001


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    model = analysis.settings.explained_model
    groups = shared.by_modality(analysis, analysis.selection.summary.candidates)
    scores, chosen = forward_search(analysis, list(groups))
    scores.setdefault(tuple(groups), _score(analysis, tuple(groups)))

    def described(combination: Combination) -> shared.Row:
        name = " + ".join(combination) + (" (chosen)" if combination == chosen else "")
        return {"modalities": name, "variables": len(_columns(analysis, combination))}

    notes = [
        f"Each row is the {find_model(model).title}, untuned, on all of those modalities' "
        f"variables. The best modality is added while the AUC rises by {_WORTH_ADDING} or more.",
        shared.folds_note(analysis),
        "The chosen row won on these folds, which flatters it. The next table is the fair test.",
    ]
    if len(groups) == 1:
        notes.append("These variables are all in one group. Divide them with `modalities`.")
    on_folds = [described(combination) | row for combination, row in scores.items()]
    on_test = [
        described(combination) | _on_test(analysis, measures, combination)
        for combination in dict.fromkeys([chosen, tuple(groups)])
    ]
    return [
        Table(
            "modalities",
            "Modalities compared on training folds",
            shared.with_baselines(on_folds, shared.fold_baselines(analysis)),
            shared.SHARES,
            tuple(notes),
        ),
        Table(
            "modalities_test",
            "The chosen modalities and all modalities, on the test people",
            shared.with_baselines(on_test, shared.held_out_baselines(measures)),
            shared.SHARES,
        ),
    ]


def forward_search(
    analysis: Analysis, groups: Sequence[str]
) -> tuple[dict[Combination, shared.Row], Combination]:
    """Return the scores of every single modality and of each step's best, and where it stopped."""
    shown: dict[Combination, shared.Row] = {}
    chosen: Combination = ()
    while len(chosen) < len(groups):
        wider = [
            tuple(name for name in groups if name in {*chosen, added})
            for added in groups
            if added not in chosen
        ]
        scores = {combination: _score(analysis, combination) for combination in wider}
        ranked = sorted(wider, key=lambda combination: -_auc(scores[combination]))
        best = ranked[0]
        shown |= {
            combination: scores[combination] for combination in ([best] if chosen else ranked)
        }
        if chosen and _auc(shown[best]) < _auc(shown[chosen]) + _WORTH_ADDING:
            break
        chosen = best
    return shown, chosen


def _auc(row: shared.Row) -> float:
    return cast(float, row["AUC"])


def _columns(analysis: Analysis, combination: Combination) -> list[str]:
    candidates = analysis.selection.summary.candidates
    groups = shared.by_modality(analysis, candidates)
    return [name for name in candidates if any(name in groups[group] for group in combination)]


def _choice(analysis: Analysis, combination: Combination) -> Choice:
    settings = analysis.settings
    return Choice.of(settings.explained_model, _columns(analysis, combination), settings)


def _score(analysis: Analysis, combination: Combination) -> shared.Row:
    return shared.on_folds(analysis, _choice(analysis, combination))


def _on_test(analysis: Analysis, measures: Measures, combination: Combination) -> shared.Row:
    model = analysis.trainer.fit(_choice(analysis, combination))
    return shared.on_test(measures.performance(probabilities(model, measures.task)))

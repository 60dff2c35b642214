"""Which groups of variables are worth collecting: each alone, then added one at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any

from rulekit.analyses import _shared as shared
from rulekit.cohort.cohort import Cohort
from rulekit.evaluate.measures import Measures
from rulekit.study.fitted import Analysis, probabilities
from rulekit.study.fitting import Choice
from rulekit.study.table import Row, Table

Combination = tuple[str, ...]
_WORTH_ADDING = 0.001


def exhibits(cohort: Cohort, analysis: Analysis, measures: Measures) -> list[Table]:
    settings, candidates = analysis.settings, analysis.selection.summary.candidates
    groups = shared.by_modality(analysis, candidates)

    def choice(combination: Combination) -> Choice:
        members = {name for group in combination for name in groups[group]}
        return Choice.of(
            settings.explained_model, [x for x in candidates if x in members], settings
        )

    on_folds = cache(lambda combination: shared.on_folds(analysis, choice(combination)))
    tried, chosen = _forward_search(list(groups), lambda combination: on_folds(combination)["AUC"])

    def row(combination: Combination, scores: Row) -> Row:
        name = " + ".join(combination) + (" (chosen)" if combination == chosen else "")
        return {"modalities": name, "variables": len(choice(combination).columns), **scores}

    def on_test(combination: Combination) -> Row:
        proba = probabilities(analysis.trainer.fit(choice(combination)), measures.task)
        return shared.on_test(measures.performance(proba))

    notes = [
        f"Each row is the {shared.explained_title(analysis)}, untuned, on all of those modalities' "
        f"variables. The best modality is added while the AUC rises by {_WORTH_ADDING} or more.",
        "The chosen row won on these folds, which flatters it. The next table is the fair test.",
    ]
    if len(groups) == 1:
        notes.append("These variables are all in one group. Divide them with `modalities`.")
    folds = [row(each, on_folds(each)) for each in dict.fromkeys([*tried, tuple(groups)])]
    test = [row(each, on_test(each)) for each in dict.fromkeys([chosen, tuple(groups)])]
    return [
        shared.folds_table("modalities", "Modalities compared", folds, analysis, *notes),
        shared.held_out_table("modalities_test", "The chosen modalities and all", test, measures),
    ]


def _forward_search(
    groups: list[str], auc: Callable[[Combination], Any]
) -> tuple[list[Combination], Combination]:
    """Return every single modality and each later step's best, and where the search stopped."""
    tried: list[Combination] = sorted(((name,) for name in groups), key=auc, reverse=True)
    chosen = tried[0]
    while others := [name for name in groups if name not in chosen]:
        wider = (tuple(name for name in groups if name in {*chosen, added}) for added in others)
        tried.append(max(wider, key=auc))
        if auc(tried[-1]) < auc(chosen) + _WORTH_ADDING:
            break
        chosen = tried[-1]
    return tried, chosen

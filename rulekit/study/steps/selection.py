"""Filters, then pruning, then Boruta or elimination: what is kept, and why the rest is not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulekit._progress import step
from rulekit.errors import NotEnoughData
from rulekit.models.registry import bare_classifier, find_model
from rulekit.prepare.boruta import BorutaSelector
from rulekit.prepare.cramers import CramersVPruner
from rulekit.prepare.filters import ColumnFilter, sparse_rows
from rulekit.prepare.rfe import RfeSelector
from rulekit.study.fitting import inner_folds
from rulekit.study.settings import SelectionSettings
from rulekit.task.task import Task

RANKERS = {"rf": "rf", "svm": "linear_svm", "gb": "gb"}
"""The model behind each ranker of recursive elimination."""
_MOST_IN_MATRIX = 30


@dataclass(frozen=True)
class Importance:
    """A variable's importance over Boruta's rounds, in ``hits`` of which it beat every shadow."""

    variable: str
    median: float
    lower_quartile: float
    upper_quartile: float
    hits: int
    rounds: int
    decision: str


@dataclass(frozen=True)
class Redundancy:
    """Cramér's V among the most important variables and those pruned."""

    variables: tuple[str, ...]
    values: tuple[tuple[float | None, ...], ...]


@dataclass(frozen=True)
class Elimination:
    """The ``ranker``'s mean AUC in training folds at each size. Empty if the size was set."""

    ranker: str
    sizes: tuple[int, ...]
    aucs: tuple[float, ...]


@dataclass(frozen=True)
class Selection:
    """``candidates`` passed the filters and pruning, and are what "all features" means.

    ``fell_back`` means that nothing beat chance, and the best few were kept all the same.
    """

    selected: tuple[str, ...]
    dropped: dict[str, str]
    candidates: tuple[str, ...]
    cramers_v: Redundancy
    importances: tuple[Importance, ...] = ()
    shadow_threshold: float | None = None
    fell_back: bool = False
    elimination: Elimination | None = None


@dataclass(frozen=True)
class Selected:
    """``usable`` columns passed the filters, and decide which rows are mostly missing."""

    summary: Selection
    usable: list[str]


def select_features(train: Task, settings: SelectionSettings, n_jobs: int) -> Selected:
    prepare = settings.prepare
    with step("Selecting features"):
        columns = ColumnFilter(prepare.max_missing, prepare.min_differing, prepare.max_same)
        kept = columns.fit(train.X).selected_
        if not kept:
            name, reason = next(iter(columns.dropped_.items()))
            raise NotEnoughData(
                f"No predictor is left for {train.title}: each is mostly missing or nearly "
                f"constant ({name}: {reason}). Use more people, or add variables using `with`."
            )
        train = without_sparse(train, kept, prepare.max_missing)
        return Selected(_choose(train, kept, columns.dropped_, settings, n_jobs), kept)


def without_sparse(task: Task, columns: list[str], max_missing: float) -> Task:
    """Return the task without the rows that mostly lack these columns."""
    is_sparse = sparse_rows(task.X[columns], max_missing)
    return task.rows(~is_sparse) if is_sparse.any() else task


def eliminate(
    train: Task, candidates: Sequence[str], ranker: str, settings: SelectionSettings, n_jobs: int
) -> tuple[RfeSelector, Elimination]:
    """Eliminate recursively, down to the size that is set or else that does best in the folds."""
    size = settings.selection.n_features
    held_out = [] if size else [test for _, test in inner_folds(train, settings)]
    masks = [train.y.index.isin(test.y.index) for test in held_out]
    selector = RfeSelector(
        bare_classifier(RANKERS[ranker], random_state=settings.seed),
        size,
        cv=[(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks],
        scoring="roc_auc_ovr",
        n_jobs=n_jobs,
        codebook=train.codebook,
    ).fit(train.X[list(candidates)], train.y, train.weights)
    title, scores = find_model(RANKERS[ranker]).title, selector.scores_
    return selector, Elimination(title, tuple(scores), tuple(scores.values()))


def _choose(
    train: Task, kept: list[str], filtered: dict[str, str], settings: SelectionSettings, n_jobs: int
) -> Selection:
    pruner = CramersVPruner(settings.prepare.cramers_v, settings.prepare.keep, train.codebook)
    candidates = tuple(pruner.fit(train.X[kept], train.y).selected_)
    dropped = filtered | pruner.dropped_
    if settings.selection.method == "boruta":
        return _by_boruta(train, pruner, dropped, settings, n_jobs)
    everything = Selection(candidates, dropped, candidates, _redundancy(pruner, list(candidates)))
    if settings.selection.method == "none":
        return everything
    selector, elimination = eliminate(
        train, candidates, settings.selection.ranker, settings, n_jobs
    )
    return replace(
        everything,
        selected=tuple(selector.selected_),
        dropped=dropped | selector.dropped_,
        cramers_v=_redundancy(pruner, [*selector.selected_, *selector.dropped_]),
        elimination=elimination,
    )


def _by_boruta(
    train: Task,
    pruner: CramersVPruner,
    dropped: dict[str, str],
    settings: SelectionSettings,
    n_jobs: int,
) -> Selection:
    chosen, candidates = settings.selection, tuple(pruner.selected_)
    boruta = BorutaSelector(
        chosen.trees, chosen.rounds, chosen.alpha, chosen.importance, settings.seed, n_jobs
    ).set_params(codebook=train.codebook)
    boruta.fit(train.X[list(candidates)], train.y, train.weights)
    ranked = boruta.importances_
    return Selection(
        selected=tuple(boruta.selected_),
        dropped=dropped | boruta.dropped_,
        candidates=candidates,
        cramers_v=_redundancy(pruner, list(ranked.index)),
        importances=tuple(Importance(name, **row) for name, row in ranked.to_dict("index").items()),
        shadow_threshold=float(boruta.shadow_threshold_),
        fell_back=bool(boruta.fell_back_),
    )


def _redundancy(pruner: CramersVPruner, ranked: list[str]) -> Redundancy:
    matrix: pd.DataFrame = pruner.matrix_
    pruned = list(pruner.dropped_)
    nearest_to_best = matrix.loc[pruned, ranked[:_MOST_IN_MATRIX]].max(axis=1)
    shown = list(nearest_to_best.nlargest(_MOST_IN_MATRIX // 3).index)
    shown += ranked[: _MOST_IN_MATRIX - len(shown)]
    names = [name for name in matrix.index if name in shown]
    rows = matrix.loc[names, names].to_numpy().tolist()
    return Redundancy(
        tuple(names), tuple(tuple(None if np.isnan(v) else v for v in row) for row in rows)
    )

"""The choice of SIRUS's frequency threshold ``p0`` by cross-validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import clone
from sklearn.model_selection import RepeatedStratifiedKFold

from rulekit._validation import Floats
from rulekit.errors import InputError
from rulekit.rules.base import RuleClassifier
from rulekit.rules.combine import ClassWeights, merge_patterns, signed_ridge
from rulekit.rules.matching import RuleKey, mean_dice, rule_key
from rulekit.rules.model import RuleModel

N_FOLDS = 10
_GRID_SIZE = 500
_LOWEST_P0 = 0.001


@dataclass(frozen=True)
class _Fold:
    """One fold's ranked rules, and (0 to all rules, held-out rows, classes) probabilities."""

    held_out: NDArray[np.intp]
    frequencies: Floats
    keys: list[RuleKey]
    probabilities: Floats


def cross_validate_p0(
    longest: RuleClassifier,
    X: pd.DataFrame,
    y: NDArray[Any],
    weights: Floats,
    *,
    highest: float,
    n_repeats: int,
    seed: int,
    n_jobs: int | None,
) -> pd.DataFrame:
    """Return, by falling ``p0``, the mean ``size``, ``stability``, ``error`` and its ``error_se``.

    ``longest`` is an unfitted SIRUS with as many rules as may be kept. The error is one minus the
    AUC of the pooled held-out predictions, each class against the rest.
    """
    if (rarest := pd.Series(y).value_counts().min()) < N_FOLDS:
        raise InputError(
            f"`p0='cv'` makes {N_FOLDS} folds, but the rarest class has {rarest} rows. "
            "Give `p0` as a number, or leave it out."
        )
    splitter = RepeatedStratifiedKFold(n_splits=N_FOLDS, n_repeats=n_repeats, random_state=seed)
    folds = Parallel(n_jobs, prefer="threads")(
        delayed(_fit_fold)(clone(longest), X, y, weights, *rows) for rows in splitter.split(X, y)
    )
    grid, outcome = np.geomspace(highest, _LOWEST_P0, _GRID_SIZE), ClassWeights.of(y, weights)
    repeats = np.array(
        [_measure(folds[at : at + N_FOLDS], grid, outcome) for at in range(0, len(folds), N_FOLDS)]
    )
    results = pd.DataFrame(repeats.mean(axis=0), columns=["size", "stability", "error"])
    results.insert(0, "p0", grid)
    spread = repeats[:, :, -1].std(axis=0, ddof=1) if n_repeats > 1 else 0.0
    return results.assign(error_se=spread / np.sqrt(n_repeats))


def best_p0(results: pd.DataFrame) -> float:
    """Return the largest ``p0`` within two standard errors of the least error, from one rule up."""
    stretch = results.loc[(results["size"] - 1).abs().idxmin() : results["size"].idxmax()]
    best = stretch.loc[stretch["error"].idxmin()]
    return float(stretch["p0"][stretch["error"] <= best["error"] + 2 * best["error_se"]].max())


def _fit_fold(
    estimator: RuleClassifier,
    X: pd.DataFrame,
    y: NDArray[Any],
    weights: Floats,
    train: NDArray[np.intp],
    held_out: NDArray[np.intp],
) -> _Fold:
    model = estimator.fit(X.iloc[train], y[train], weights[train]).model_
    outcome, truths = ClassWeights.of(y[train], weights[train]), model.truths(X)
    return _Fold(
        held_out,
        np.array([term.frequency for term in model.terms]),
        [rule_key(rule, estimator.bins_) for rule in model.rules],
        _by_length(model, outcome, truths[train], truths[held_out]),
    )


def _by_length(model: RuleModel, outcome: ClassWeights, train: Floats, held_out: Floats) -> Floats:
    """Return the held-out probabilities of the model cut to each length, and combined afresh."""
    filled = np.where(np.isnan(held_out), [outcome.true_share(rule) for rule in train.T], held_out)
    lengths = range(1, len(model.terms) + 1)
    probabilities = [np.tile(outcome.base_rate, (len(held_out), 1))]
    if model.link == "identity":
        then = np.array([term.then for term in model.terms])
        otherwise = np.array([term.otherwise for term in model.terms])
        for n in lengths:
            summed = filled[:, :n] @ then[:n] + (1 - filled[:, :n]) @ otherwise[:n]
            probabilities.append(summed * len(lengths) / n)
    else:
        patterns, mass = merge_patterns(outcome.filled(train), outcome.mass)
        signs = outcome.directions(train)
        for n in lengths:
            fitted = signed_ridge(*merge_patterns(patterns[:, :n], mass), signs[:n])
            probabilities.append(softmax(fitted[0] + filled[:, :n] @ fitted[1:], axis=1))
    return np.array(probabilities)


def _measure(folds: list[_Fold], grid: Floats, outcome: ClassWeights) -> Floats:
    """Return (grid, 3) for one repetition: the mean size, the stability and the error."""
    sizes = np.array([(fold.frequencies > grid[:, None]).sum(axis=1) for fold in folds]).T
    distinct, places = np.unique(sizes, axis=0, return_inverse=True)
    pooled, measures = np.empty_like(outcome.mass), []
    for lengths in distinct:
        for fold, length in zip(folds, lengths, strict=True):
            pooled[fold.held_out] = fold.probabilities[length]
        stability = mean_dice([fold.keys[:n] for fold, n in zip(folds, lengths, strict=True)])
        measures.append((lengths.mean(), stability, 1 - _auc(pooled, outcome.mass)))
    return np.array(measures)[places]


def _auc(probabilities: Floats, mass: Floats) -> float:
    """Return the mean AUC of each class against the rest. It runs thousands of times a fit."""
    areas = []
    for risks, own in zip(probabilities.T, mass.T, strict=True):
        _, tied = merge_patterns(risks[:, None], np.c_[own, mass.sum(axis=1) - own])
        cases, others = (tied / tied.sum(axis=0)).T
        areas.append(cases @ (np.cumsum(others) - others / 2))
    return float(np.mean(areas))

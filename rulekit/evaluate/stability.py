"""How often a learner's rules come back when it is fitted again on other people."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from rulekit._validation import checked_frame
from rulekit.errors import InputError
from rulekit.rules.base import RuleClassifier
from rulekit.rules.matching import mean_dice, rule_key


@dataclass(frozen=True)
class Stability:
    """The outcome of ``n_resamples`` fits, each on ``sample_share`` of the people.

    ``shares`` has, for each of ``rules_``, the share of those fits in which it came back. ``dice``
    is the mean Dice index over their pairs, and None if none of them found a rule.
    """

    shares: tuple[float, ...]
    dice: float | None
    n_resamples: int
    sample_share: float


def rule_stability(
    fitted: RuleClassifier,
    X: Any,
    y: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    people: ArrayLike | None = None,
    n_resamples: int = 10,
    sample_share: float = 0.5,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Stability:
    """Refit on samples of the training people, and match the rules found by ``rule_key``.

    Only the learner is refitted, so ``X`` must hold every column that was considered. Columns that
    were chosen with the outcome in view make noise look stable; ``find_rules`` repeats that choice.

    Each sample holds ``sample_share`` of each class, without replacement; 0.9 is comparable with
    ten-fold figures. Rows that share a value of ``people`` stay together. Every refit has its own
    seed, so the learner's randomness counts against it too.
    """
    check_is_fitted(fitted, "model_")
    check_consistent_length(X, y, sample_weight, people)
    if n_resamples < 2 or not 0 < sample_share < 1:
        raise InputError(
            "Stability needs `n_resamples` of 2 or more and a `sample_share` between 0 and 1, "
            f"not {n_resamples} and {sample_share}."
        )
    frame, labels = checked_frame(fitted, X, reset=False), np.asarray(y)
    weights = np.ones(len(frame)) if sample_weight is None else np.asarray(sample_weight, float)
    person = np.arange(len(frame)) if people is None else np.asarray(people)
    rng = np.random.default_rng(seed)
    samples = subsamples(person, labels, weights > 0, sample_share, n_resamples, rng)
    refits = Parallel(n_jobs, prefer="threads")(
        delayed(_reseeded(fitted, rng).fit)(frame.iloc[rows], labels[rows], weights[rows])
        for rows in samples
    )
    return stability_of(fitted, refits, sample_share)


def stability_of(
    fitted: RuleClassifier, refits: Sequence[RuleClassifier | None], sample_share: float
) -> Stability:
    """Match a learner's rules with those of its refits. None is a refit that found nothing."""
    again = [
        {rule_key(rule, refit.bins_, fitted.bins_) for rule in refit.rules_} if refit else set()
        for refit in refits
    ]
    keys = [rule_key(rule, fitted.bins_) for rule in fitted.rules_]
    shares = tuple(sum(key in others for others in again) / len(again) for key in keys)
    # Two refits with no rule have not agreed on any, or noise would look stable.
    pairs = [mean_dice(pair) if any(pair) else 0.0 for pair in combinations(again, 2)]
    return Stability(shares, fmean(pairs) if any(again) else None, len(again), sample_share)


def subsamples(
    person: NDArray[Any],
    labels: NDArray[Any],
    present: NDArray[np.bool_],
    share: float,
    n_samples: int,
    rng: np.random.Generator,
) -> list[NDArray[np.intp]]:
    """Return each sample's rows. A person is drawn under their rarest class, so none is lost."""
    rows = np.flatnonzero(present)
    owners = pd.factorize(person[rows], sort=True, use_na_sentinel=False)[0]
    classes = pd.factorize(labels[rows], sort=True)[0]
    rarity = np.bincount(classes).argsort(kind="stable").argsort()
    strata = pd.Series(rarity[classes]).groupby(owners).min().to_numpy()
    groups = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    samples = []
    for _ in range(n_samples):
        drawn = [rng.permutation(group)[: max(1, int(share * len(group)))] for group in groups]
        samples.append(rows[np.isin(owners, np.concatenate(drawn))])
    return samples


def _reseeded(fitted: RuleClassifier, rng: np.random.Generator) -> RuleClassifier:
    fresh = clone(fitted)
    settings = {"random_state": int(rng.integers(2**31 - 1)), "n_jobs": None}
    return fresh.set_params(
        **{name: settings[name] for name in settings.keys() & fresh.get_params()}
    )

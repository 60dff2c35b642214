"""LIME: a weighted linear fit to the model around each person (Ribeiro et al. 2016).

Tabular LIME draws each variable from its training distribution whoever is explained; only the
weights and the "same bin as this person" indicators are personal. So one neighbourhood, and one
call to the model, serves everyone. Kernel and penalty are the lime package's. Unlike it, we draw
observed values (never half a level, and missing as often as in training), spread them evenly over
each distribution, and leave the person's own row out: with it, a level that no draw shares would
be credited with the fit's error.

The indicators are bits, so the sums over pairs of variables, a fit's main cost, take 64 draws
at once.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from rulekit._compile import kernel
from rulekit._threads import one_blas_thread
from rulekit._validation import Floats, is_nominal
from rulekit.errors import InputError
from rulekit.explain.attributions import Attributions, LocalFit
from rulekit.explain.queries import aligned, classes_of, in_chunks, one_person
from rulekit.forest.binning import MISSING, bin_table, fit_bins
from rulekit.forest.bitsets import popcount

Bins = NDArray[np.uint8]
Words = NDArray[np.uint64]

LIME_SAMPLES = 5000  # as in the lime package
_FEWEST_SAMPLES = 100
_KERNEL_WIDTH = 0.75  # times the square root of the number of variables
_PENALTY = 1.0
_CHUNK = 64
_SEEDS = 10


@dataclass(frozen=True)
class SeedSpread:
    """One variable's LIME value for one person, over several seeds."""

    mean: float
    sd: float
    low: float
    high: float


def lime_values(
    pipeline: Any,
    X: Any,
    background: Any,
    *,
    seed: int = 0,
    n_samples: int = LIME_SAMPLES,
    n_jobs: int | None = None,
) -> Attributions:
    """Return LIME's coefficients by variable, for many people at once.

    A value is the change in probability from any other bin to the person's own, as in the lime
    package. A variable's bins are its levels, or deciles if it has over ten values, and missing
    is a bin too. A level that ``background`` lacks gets 0.

    Parameters
    ----------
    pipeline : fitted classifier or Pipeline
        It must have ``predict_proba``.
    X : DataFrame or array of shape (people, variables)
        The people to explain.
    background : DataFrame or array
        The table that the pipeline was fitted on, which the draws come from.
    seed : int
    n_samples : int
        The number of draws.
    n_jobs : int, optional
        Threads. No value depends on their number, or on who else is explained.

    Returns
    -------
    Attributions

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = pd.DataFrame({"memory": [0, 0, 1, 1], "age": [70, 80, 70, 80]})
    >>> model = DecisionTreeClassifier().fit(X, ["NC", "NC", "AD", "AD"])
    >>> lime_values(model, X, X).to_frame("AD")["memory"].round(2).tolist()
    [-1.0, -1.0, 1.0, 1.0]
    """
    if n_samples < _FEWEST_SAMPLES:
        raise InputError(f"LIME needs `n_samples` of at least {_FEWEST_SAMPLES}, not {n_samples}.")
    classes = classes_of(pipeline)
    people, background = aligned(X, background)
    draws = _neighbourhood(background, n_samples, np.random.default_rng(seed))
    # A model's fixed costs are paid once. Without one type, ordered levels would become objects.
    everyone = pd.concat([draws, people.astype(draws.dtypes)], ignore_index=True)
    answers = np.asarray(pipeline.predict_proba(everyone), dtype=np.float64)
    outputs, probabilities = answers[:n_samples].T.copy(), answers[n_samples:].copy()
    binned = lime_bins(everyone, background)
    drawn_bins, own_bins = binned[:n_samples], binned[n_samples:]

    def fit_chunk(chunk: slice) -> list[tuple[Floats, ...]]:
        return [_local_fit(drawn_bins, own, outputs) for own in own_bins[chunk]]

    with one_blas_thread():
        fits = [fit for part in in_chunks(fit_chunk, len(people), _CHUNK, n_jobs) for fit in part]
    values, base, *local_fit = map(np.array, zip(*fits, strict=True))
    return Attributions(
        "lime", people, classes, values, base, probabilities, fit=LocalFit(values, *local_fit)
    )


def lime_spread(
    pipeline: Any, person: pd.DataFrame, background: Any, label: Hashable, *, seed: int = 0
) -> dict[str, SeedSpread]:
    """Return how one row's LIME values vary over ten seeds, from ``seed`` upward."""
    person = one_person(person)
    runs = pd.concat(
        lime_values(pipeline, person, background, seed=seed + run).to_frame(label)
        for run in range(_SEEDS)
    )
    summary = runs.agg(["mean", "std", "min", "max"])
    return {name: SeedSpread(*figures.tolist()) for name, figures in summary.items()}


def lime_bins(rows: pd.DataFrame, background: pd.DataFrame) -> Bins:
    """Return (rows, variables). A level that ``background`` lacks shares no bin with a gap."""
    bins = bin_table(rows, fit_bins(background)).T.copy()
    bins[(bins == MISSING) & rows.notna().to_numpy()] = MISSING - 1
    return bins


def _neighbourhood(background: pd.DataFrame, n: int, rng: np.random.Generator) -> pd.DataFrame:
    """Draw each variable on its own, at evenly spaced ranks, so that no rare level is missed."""
    drawn = {}
    for name, values in background.items():
        ranks = (np.arange(n) + rng.random()) * len(values) // n
        ordered = values.array.sort_values() if is_nominal(values) else np.sort(values)
        drawn[name] = ordered[rng.permutation(ranks.astype(int))]
    return pd.DataFrame(drawn)


def _local_fit(drawn: Bins, own: Bins, outputs: Floats) -> tuple[Floats, ...]:
    """Fit a weighted ridge of ``outputs`` (classes, draws) on ``drawn == own`` (draws, variables).

    Return the coefficients, the intercepts and LocalFit's other fields.
    """
    weights = np.exp(_differences(drawn, own) / (-2 * _KERNEL_WIDTH**2 * len(own)))
    total = weights.sum()
    base = outputs @ weights / total
    target = outputs - base[:, None]
    gram = _lower_gram(*_packed(drawn, own, weights, np.argsort(weights)))
    shares = gram.diagonal() / total
    gram -= np.outer(total * shares, shares)
    gram[np.diag_indices_from(gram)] += _PENALTY
    moments = _sums_where_same(drawn, own, target * weights).T
    coefficients = cho_solve(cho_factor(gram.T, overwrite_a=True), moments, check_finite=False)
    coefficients[np.isclose(shares, 1, rtol=1e-9)] = 0  # a constant gets only rounding error
    variation = target**2 @ weights
    explained = (coefficients * (moments + _PENALTY * coefficients)).sum(axis=0)
    varies = variation > 1e-20 * total  # a constant model is fitted perfectly
    r2 = np.divide(explained, variation, out=np.ones_like(base), where=varies)
    noise = (1 - r2) * variation * (weights @ weights) / total**3
    centred = coefficients * (1 - shares)[:, None]
    return coefficients, base - shares @ coefficients, centred, r2, noise


@kernel
def _differences(drawn: Bins, own: Bins) -> Floats:
    """Count each draw's variables that lie in another bin than the person's."""
    counts = np.empty(len(drawn))
    for draw in range(len(drawn)):
        count = 0
        for variable in range(len(own)):
            count += drawn[draw, variable] != own[variable]
        counts[draw] = count
    return counts


@kernel
def _sums_where_same(drawn: Bins, own: Bins, amounts: Floats) -> Floats:
    """Return ``amounts @ (drawn == own)``."""
    sums = np.zeros((len(amounts), len(own)))
    for draw in range(len(drawn)):
        for row in range(len(amounts)):
            amount = amounts[row, draw]
            for variable in range(len(own)):
                sums[row, variable] += amount * (drawn[draw, variable] == own[variable])
    return sums


@kernel
def _packed(
    drawn: Bins, own: Bins, weights: Floats, order: NDArray[np.intp]
) -> tuple[Words, Floats]:
    """Return ``drawn == own`` as (words, variables), and the one weight of each word's draws.

    A weight depends only on the number of differences, so in ``order`` they form few runs.
    """
    most_words = len(drawn) // 64 + len(own) + 1
    words, word_weights = np.zeros((most_words, len(own)), np.uint64), np.zeros(most_words)
    word, bit = -1, 64
    for draw in order:
        if bit == 64 or weights[draw] != word_weights[word]:
            word, bit = word + 1, 0
            word_weights[word] = weights[draw]
        for variable in range(len(own)):
            is_same = drawn[draw, variable] == own[variable]
            words[word, variable] |= np.uint64(is_same) << np.uint64(bit)
        bit += 1
    return words[: word + 1], word_weights[: word + 1]


@kernel
def _lower_gram(words: Words, word_weights: Floats) -> Floats:
    """Return the weight of the draws that each two variables share, in the lower triangle."""
    n_variables = words.shape[1]
    gram = np.zeros((n_variables, n_variables))
    for first in range(n_variables):
        for word in range(len(words)):
            bits, weight = words[word, first], word_weights[word]
            for second in range(first + 1):
                gram[first, second] += weight * popcount(bits & words[word, second])
    return gram

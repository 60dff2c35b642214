"""LIME: a weighted linear fit to the model around each person (Ribeiro et al. 2016).

Tabular LIME draws each variable from its training distribution whoever is explained; only the
weights and the "same bin as this person" indicators are personal. So one neighbourhood, and one
call to the model, serves everyone. Kernel and penalty are the lime package's. Unlike it, we draw
observed values (never half a level, and missing as often as in training), spread them evenly over
each distribution, and leave the person's own row out: with it, a level that no draw shares would
be credited with the fit's error.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit.errors import InputError
from rulekit.explain.attributions import Attributions, LocalFit
from rulekit.explain.queries import aligned, assemble, classes_of, in_chunks, one_person
from rulekit.forest.binning import bin_table, fit_bins

N_SAMPLES = 5000
_FEWEST_SAMPLES = 100
_KERNEL_WIDTH = 0.75  # times the square root of the number of variables
_PENALTY = 1.0
_CHUNK = 64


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
    n_samples: int = N_SAMPLES,
    n_jobs: int | None = None,
) -> Attributions:
    """Return LIME's attributions for the people in ``X``, drawing from ``background``.

    A variable's bins are its levels, or deciles if it has over ten values; missing is a bin too.
    A value is the coefficient times the share of draws in another bin. That measures it from the
    average, as SHAP does. A level that ``background`` lacks gets 0.
    """
    if n_samples < _FEWEST_SAMPLES:
        raise InputError(f"LIME needs n_samples of at least {_FEWEST_SAMPLES}, not {n_samples}.")
    classes = classes_of(pipeline)
    people, background = aligned(X, background)
    draws = _neighbourhood(background, n_samples, np.random.default_rng(seed))
    outputs = np.asarray(pipeline.predict_proba(draws), dtype=np.float64)
    bins = fit_bins(background)
    drawn_bins, own_bins = bin_table(draws, bins), bin_table(people, bins).T

    def fit_chunk(chunk: slice) -> list[tuple[NDArray[np.float64], ...]]:
        return [_local_fit(drawn_bins == own[:, None], outputs) for own in own_bins[chunk]]

    fits = [fit for part in in_chunks(fit_chunk, len(people), _CHUNK, n_jobs) for fit in part]
    values, base, *local_fit = map(np.array, zip(*fits, strict=True))
    probabilities = pipeline.predict_proba(people)
    return Attributions(
        "lime", people, classes, values, base, probabilities, fit=LocalFit(*local_fit)
    )


def lime_spread(
    pipeline: Any,
    person: pd.DataFrame,
    background: Any,
    label: Hashable,
    *,
    seed: int = 0,
    n_seeds: int = 10,
) -> dict[str, SeedSpread]:
    """Return how one row's LIME values for ``label`` vary over the seeds from ``seed`` upward."""
    if n_seeds < 2:
        raise InputError(f"A spread needs n_seeds of at least 2, not {n_seeds}.")
    person = one_person(person)
    runs = pd.concat(
        lime_values(pipeline, person, background, seed=seed + run).to_frame(label)
        for run in range(n_seeds)
    )
    summary = runs.agg(["mean", "std", "min", "max"])
    return {name: SeedSpread(*figures.tolist()) for name, figures in summary.items()}


def _neighbourhood(background: pd.DataFrame, n: int, rng: np.random.Generator) -> pd.DataFrame:
    """Draw each variable on its own, at evenly spaced ranks, so that no rare level is missed."""
    donors = []
    for _, values in background.reset_index(drop=True).items():
        ranks = (np.arange(n) + rng.random()) * len(values) // n
        donors.append(values.sort_values().index.to_numpy()[rng.permutation(ranks.astype(int))])
    return assemble(background, np.array(donors).T)


def _local_fit(
    same: NDArray[np.bool_], outputs: NDArray[np.float64]
) -> tuple[NDArray[np.float64], ...]:
    """Fit a weighted ridge on (variables, draws). Return values, base and LocalFit's fields."""
    n_variables = len(same)
    differences = n_variables - same.sum(axis=0, dtype=np.int32)
    weights = np.exp(differences / (-2 * _KERNEL_WIDTH**2 * n_variables))
    total, roots = weights.sum(), np.sqrt(weights)
    base = weights @ outputs / total
    design, target = same * roots, (outputs - base) * roots[:, None]
    shares = design @ roots / total
    gram = design @ design.T - total * np.outer(shares, shares)
    moments = design @ target
    coefficients = np.linalg.solve(gram + _PENALTY * np.eye(n_variables), moments)
    variation = np.einsum("ij,ij->j", target, target)
    explained = (coefficients * (moments + _PENALTY * coefficients)).sum(axis=0)
    varies = variation > 1e-20 * total  # a constant model is fitted perfectly
    r2 = np.divide(explained, variation, out=np.ones_like(base), where=varies)
    noise = (1 - r2) * variation * (weights @ weights) / total**3
    return coefficients * (1 - shares)[:, None], base, coefficients, r2, noise

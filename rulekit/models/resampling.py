"""Training rows evened out between the classes, by imbalanced-learn's samplers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rulekit._validation import Floats, check_choice
from rulekit.errors import NotEnoughData
from rulekit.models.base import studies_module

RESAMPLERS = {
    "none": "no resampling",
    "undersample": "random undersampling",
    "oversample": "random oversampling",
    "smote": "SMOTE",
    "borderline": "borderline SMOTE",
    "adasyn": "ADASYN",
    "smote_tomek": "SMOTE with Tomek links",
}
_NEIGHBOURS = 5
_NEGLIGIBLE = 2.0**-40


class Rows(NamedTuple):
    """What a classifier is fitted on."""

    X: pd.DataFrame
    y: NDArray[Any]
    weights: Floats | None


def resample(
    method: str,
    X: pd.DataFrame,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    sources: Sequence[str] | None = None,
    seed: int = 0,
) -> Rows:
    """Return training rows with about as many in each class. ``X`` is complete and numeric.

    Neighbours are found on standardised columns. Each synthetic value is then moved to the nearest
    one in training, so it is a valid level, and no tree can spot a synthetic row by its decimals.
    A synthetic row's weight is drawn between its two parents' in the same way.

    Args:
        sources: The variable behind each column. Of one variable's indicators, one stays set.
    """
    check_choice("resampler", method, RESAMPLERS)
    labels, sizes = np.asarray(y), None if weights is None else np.asarray(weights, dtype=float)
    if method == "none":
        return Rows(X, labels, sizes)
    codes, classes = pd.factorize(labels, sort=True)
    values = np.column_stack([X, np.ones(len(X)) if sizes is None else sizes])
    factors = 1 / np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
    factors[-1] *= _NEGLIGIBLE  # the weight rides along, and plays no part in any distance
    drawn, codes = _drawn(method, values * factors, codes, seed)
    drawn = _one_level_each(drawn / factors, np.asarray(X.columns if sources is None else sources))
    valid = np.column_stack([_nearest(*pair) for pair in zip(drawn.T, values.T, strict=True)])
    frame = pd.DataFrame(valid[:, :-1], columns=X.columns)
    return Rows(frame, classes[codes], None if sizes is None else valid[:, -1])


def imbalanced_learn() -> Any:
    return studies_module("imblearn", "Resampling")


def _drawn(
    method: str, values: Floats, codes: NDArray[np.intp], seed: int
) -> tuple[Floats, NDArray[np.intp]]:
    sampler = _sampler(method, np.bincount(codes))
    seeds = {name: seed for name in sampler.get_params() if name.endswith("random_state")}
    try:
        return sampler.set_params(**seeds).fit_resample(values, codes)
    except (ValueError, RuntimeError) as refusal:
        raise NotEnoughData(
            f"{RESAMPLERS[method]} cannot resample these classes ({str(refusal).rstrip('.')}). "
            "Choose another `prepare.resampler`, or none."
        ) from None


def _sampler(method: str, counts: NDArray[np.intp]) -> Any:
    imblearn = imbalanced_learn()
    over, neighbours = imblearn.over_sampling, min(_NEIGHBOURS, counts.min() - 1)
    # ADASYN rounds each row's quota, and fails if all are zero, as for a class nearly full.
    far_short = dict.fromkeys(np.flatnonzero(3 * counts < 2 * counts.max()), counts.max())
    return {
        "undersample": imblearn.under_sampling.RandomUnderSampler(),
        "oversample": over.RandomOverSampler(),
        "smote": over.SMOTE(k_neighbors=neighbours),
        "borderline": over.BorderlineSMOTE(k_neighbors=neighbours),
        "adasyn": over.ADASYN(sampling_strategy=far_short, n_neighbors=neighbours),
        "smote_tomek": imblearn.combine.SMOTETomek(smote=over.SMOTE(k_neighbors=neighbours)),
    }[method]


def _one_level_each(values: Floats, sources: NDArray[Any]) -> Floats:
    for source in pd.unique(sources):
        columns = np.flatnonzero(sources == source)
        if len(columns) > 1:
            values[:, columns] = np.eye(len(columns))[values[:, columns].argmax(axis=1)]
    return values


def _nearest(values: Floats, observed: Floats) -> Floats:
    seen = np.unique(observed)
    return seen[np.searchsorted(seen[:-1] / 2 + seen[1:] / 2, values)]

"""Asking a fitted model about real people, and about people put together from their values."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray

from rulekit._validation import as_frame, is_nominal
from rulekit.errors import InputError
from rulekit.prepare.impute import Imputer
from rulekit.prepare.outliers import OutlierHandler

Result = TypeVar("Result")
CELLS_AT_ONCE = 2_000_000


def classes_of(model: Any) -> tuple[Hashable, ...]:
    """Return the labels in ``predict_proba``'s order, refusing a model that cannot be explained."""
    if not (hasattr(model, "predict_proba") and hasattr(model, "classes_")):
        raise InputError(
            "Only a fitted classifier with predict_proba can be explained. "
            "Fit it first, or wrap it in CalibratedClassifierCV."
        )
    return tuple(np.asarray(model.classes_).tolist())


def one_person(X: Any) -> pd.DataFrame:
    """Return ``X`` as a frame, refusing any number of rows but one."""
    if len(X) != 1:
        raise InputError(f"This explains one person, so give it one row, not {len(X)}.")
    return as_frame(X)


def aligned(X: Any, background: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return both tables with the background's columns, and the same levels in each."""
    people, background = as_frame(X), as_frame(background)
    if absent := [name for name in background if name not in people]:
        raise InputError(f"The people to explain lack {absent[0]!r}, which the model needs.")
    people = people[background.columns]
    for name, values in background.items():
        if is_nominal(values):
            known = values.cat.categories.tolist()
            levels = list(dict.fromkeys(known + people[name].dropna().tolist()))
            people[name] = pd.Categorical(people[name].astype(object), levels)
            background[name] = values.cat.set_categories(levels)
        elif is_nominal(people[name]):
            raise InputError(f"{name!r} holds numbers in training but categories here. Recode it.")
    return people, background


def as_seen(pipeline: Any, people: pd.DataFrame) -> pd.DataFrame:
    """Return the values after a pipeline has replaced outliers and filled gaps, before encoding."""
    for _, step in getattr(pipeline, "steps", ()):
        if isinstance(step, OutlierHandler | Imputer):
            people = step.transform(people)
    return people


def assemble(pool: pd.DataFrame, donors: NDArray[np.intp]) -> pd.DataFrame:
    """Return new rows whose cell (i, j) comes from row ``donors[i, j]``; -1 makes it missing."""
    return pd.DataFrame(
        {
            name: values.array.take(rows, allow_fill=True)
            for (name, values), rows in zip(pool.items(), donors.T, strict=True)
        }
    )


def predict_assembled(
    model: Any, pool: pd.DataFrame, donors: NDArray[np.intp]
) -> NDArray[np.float64]:
    """Return the probabilities of ``assemble(pool, donors)``, a few million cells at a time."""
    parts = np.array_split(donors, -(-donors.size // CELLS_AT_ONCE))
    return np.concatenate(
        [model.predict_proba(assemble(pool, part)) for part in parts], dtype=float
    )


def in_chunks(
    work: Callable[[slice], Result], n: int, size: int, n_jobs: int | None
) -> list[Result]:
    """Run ``work`` on fixed slices of ``n`` people, so that no result depends on ``n_jobs``."""
    size = max(size, 1)
    chunks = (slice(start, min(start + size, n)) for start in range(0, n, size))
    return Parallel(n_jobs, require="sharedmem")(delayed(work)(chunk) for chunk in chunks)

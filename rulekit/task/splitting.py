"""Who is held out. The choice is by person, and never depends on a predictor."""

from typing import Literal

import numpy as np
import pandas as pd

from rulekit.errors import InputError

SplitBy = Literal["person", "latest", "centre"]


def held_out_people(roster: pd.DataFrame, by: SplitBy, share: float, seed: int) -> pd.Index:
    """Return the test people of a whole cohort.

    ``roster`` is indexed by person and holds ``stratum``, and ``entry_year`` or ``site`` if the
    split needs it. People for whom that is missing are training people.
    """
    if by == "latest":
        entry = _recorded(roster, "entry_year", "visit dates")
        return entry.index[entry >= entry.quantile(1 - share, interpolation="higher")]
    if by == "centre":
        sites = _recorded(roster, "site", "centres").astype(str)
        sizes = sites.value_counts()
        sizes = sizes.iloc[np.argsort(random_draws(sizes.index, seed))]
        n_sites = 1 + np.argmin(np.abs(sizes.cumsum() - share * len(sites)).to_numpy())
        return sites.index[sites.isin(sizes.index[:n_sites])]
    draws = pd.Series(random_draws(roster.index, seed), index=roster.index).groupby(
        roster["stratum"]
    )
    return roster.index[draws.rank(method="first") <= (share * draws.transform("size")).round()]


def fold_numbers(strata: pd.Series, n_folds: int, seed: int) -> pd.Series:
    """Deal the people of each stratum in turn into folds numbered from 0."""
    order = np.lexsort((random_draws(strata.index, seed), pd.factorize(strata, sort=True)[0]))
    return pd.Series(np.arange(len(strata)) % n_folds, index=strata.index[order])


def random_draws(names: pd.Index, seed: int) -> np.ndarray:
    """Return a random 64-bit number for each name, from the name and the seed alone."""
    return pd.util.hash_array(names.to_numpy(dtype=object), hash_key=f"{seed % 2**64:016x}")


def _recorded(roster: pd.DataFrame, column: str, what: str) -> pd.Series:
    if column not in roster or roster[column].nunique() < 2:
        raise InputError(
            f"This split needs {what} that differ between people. Use `split='person'`."
        )
    return roster[column].dropna()

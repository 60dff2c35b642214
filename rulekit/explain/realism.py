"""Whether a changed person is one that the training data could hold, in the class claimed."""

from collections.abc import Collection, Hashable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.stats import mannwhitneyu
from sklearn.neighbors import NearestNeighbors

from rulekit._validation import Floats, is_nominal
from rulekit.cohort.codebook import Level

_LEVEL = 0.05
_NEIGHBOURS = 5
_MOST_MEMBERS = 2000
_TAIL = 0.005
_AT_ONCE = 1024


class Destination:
    """The training people of one class, as the place that a change is to lead to.

    ``person`` is one row, now predicted to be ``origin``. Only the answers they gave are compared.
    """

    def __init__(
        self,
        X: pd.DataFrame,
        y: ArrayLike,
        origin: Hashable,
        label: Hashable,
        person: pd.DataFrame,
        fixed: Collection[str],
    ) -> None:
        self._X = X.loc[:, person[X.columns].notna().iloc[0] & X.notna().any()]
        labels = np.asarray(y)
        self._members, self._left = self._X[labels == label], self._X[labels == origin]
        self._person, self._fixed = person, list(fixed)

    def is_toward(self, name: str, old: Level, new: Level) -> bool:
        """Tell whether this class clearly differs from the origin in the direction of a change."""
        there, here = self._members[name].dropna(), self._left[name].dropna()
        if there.empty or here.empty:
            return False
        if is_nominal(there):
            there, here = (side[side.isin([old, new])] == new for side in (there, here))
        elif float(new) < float(old):
            there, here = -there, -here
        if there.empty or here.empty:  # one of the two levels belongs to one class alone
            return bool(there.any() or not here.all())
        return bool(
            mannwhitneyu(there * 1.0, here * 1.0, alternative="greater").pvalue < _LEVEL / 2
        )

    def realistic(self, changed: pd.DataFrame) -> Iterator[int]:
        """Yield the index of each row that has members as near as 95% of the members do."""
        if len(self._members) <= _NEIGHBOURS:
            return
        changed = changed[self._in_range(changed)]
        for start in range(0, len(changed), _AT_ONCE):
            rows, (search, limit) = changed.iloc[start : start + _AT_ONCE], self._search
            people = self._person.iloc[np.zeros(len(rows), dtype=int)].set_axis(rows.index)
            people[rows.columns] = rows
            yield from rows.index[search.kneighbors(self._placed(people))[0][:, -1] <= limit]

    def _in_range(self, changed: pd.DataFrame) -> NDArray[np.bool_]:
        """Return the rows whose every changeable answer is within the class's central 99%."""
        within = np.ones(len(changed), dtype=bool)
        for name in changed.columns.intersection(self._X.columns).difference(self._fixed):
            held = self._members[name].dropna()
            if is_nominal(held):
                within &= changed[name].isin(held.unique()).to_numpy()
            elif len(held):
                limits = held.quantile([_TAIL, 1 - _TAIL], interpolation="nearest")
                within &= changed[name].between(*limits).to_numpy()
        return within

    @cached_property
    def _search(self) -> tuple[NearestNeighbors, float]:
        members = self._placed(self._members.iloc[:: -(-len(self._members) // _MOST_MEMBERS)])
        search = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(members)
        return search, float(np.quantile(search.kneighbors()[0][:, -1], 1 - _LEVEL)) + 1e-6

    def _placed(self, people: pd.DataFrame) -> Floats:
        """Return numbers in standard deviations, and levels as indicators. A gap is typical."""
        columns = []
        for name, values in self._X.items():
            if is_nominal(values):
                columns += [(people[name] == level) * 1.0 for level in values.dropna().unique()]
            elif values.std() > 0:
                columns.append(people[name].fillna(self._members[name].median()) / values.std())
        return np.nan_to_num(np.array(columns, dtype=float).T)

"""BorutaPy's test, with each round's shadows and importances coming from our own forest."""

from math import isqrt
from typing import Any

import numpy as np
from boruta import BorutaPy
from joblib import Parallel, delayed
from numpy.typing import NDArray

from rulekit.forest.gains import summed_gains
from rulekit.forest.splits import Table

_MIN_SHADOWS = 5
_BAG_ROWS = 4096  # bounds the cost of a round; fewer began to lose weak and rare items
_MAX_LEAVES = 16  # 32 found no more, on weak items or on interactions
_TREES_PER_JOB = 25


class ShadowTest(BorutaPy):
    """One run of Boruta on a binned table.

    Attributes:
        decisions: For each column, 1 if confirmed, -1 if rejected and 0 if still tentative.
        importances: Each round's importances, NaN for a column that was already rejected.
        thresholds: Each round's best shadow importance.
    """

    def __init__(
        self,
        table: Table,
        n_trees: int,
        max_rounds: int,
        alpha: float,
        out_of_bag: bool,
        random_state: np.random.RandomState,
        n_jobs: int | None,
    ) -> None:
        super().__init__(
            _NoEstimator(), n_trees, alpha=alpha, max_iter=max_rounds + 1, random_state=random_state
        )
        self.table = table
        self.out_of_bag = out_of_bag
        self.n_jobs = n_jobs
        self.decisions = np.zeros(len(table.sizes), dtype=int)
        self.importances: list[NDArray[np.float64]] = []
        self.thresholds: list[float] = []

    def run(self, min_rounds: int) -> None:
        self.fit(self.table.codes, self.table.labels)
        while len(self.thresholds) < min_rounds and (self.decisions >= 0).any():
            self._add_shadows_get_imps(None, None, self.decisions)

    def _do_tests(self, dec_reg: NDArray[np.int_], hit_reg: Any, _iter: int) -> NDArray[np.int_]:
        self.decisions = super()._do_tests(dec_reg, hit_reg, _iter)
        return self.decisions

    def _assign_hits(self, hit_reg: Any, cur_imp: Any, imp_sha_max: float) -> NDArray[np.int_]:
        return super()._assign_hits(hit_reg, cur_imp, max(imp_sha_max, 0.0))

    def _add_shadows_get_imps(
        self, X: Any, y: Any, dec_reg: NDArray[np.int_]
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        active = np.flatnonzero(dec_reg >= 0)
        gains = self._mean_gains(self._with_shadows(active))
        real, shadows = np.full(len(dec_reg), np.nan), gains[len(active) :]
        real[active] = gains[: len(active)]
        self.importances.append(real.copy())
        self.thresholds.append(max(float(shadows.max()), 0.0))
        return real, shadows

    def _with_shadows(self, active: NDArray[np.intp]) -> Table:
        """Append a shadow of every column, rejected or not, so that the bar never drops.

        The shadows share one shuffle of the rows, which keeps their correlations and is quick.
        """
        codes, sizes, nominal = self.table[:3]
        copies = -(-_MIN_SHADOWS // len(sizes))
        shuffles = [self.random_state.permutation(len(codes)) for _ in range(copies)]
        blocks = [codes.take(active, axis=1), *(codes.take(rows, axis=0) for rows in shuffles)]
        sources = np.concatenate([active, np.tile(np.arange(len(sizes)), copies)])
        return self.table._replace(
            codes=np.hstack(blocks), sizes=sizes[sources], nominal=nominal[sources]
        )

    def _mean_gains(self, table: Table) -> NDArray[np.float64]:
        n_rows, n_columns = table.codes.shape
        n_bag = min(-(-n_rows // 2), _BAG_ROWS)
        n_held_out = min(n_rows - n_bag, _BAG_ROWS) if self.out_of_bag else 0
        settings = n_bag, n_held_out, _MAX_LEAVES, isqrt(n_columns)
        seeds = self.random_state.randint(2**31 - 1, size=self.n_estimators, dtype=np.int64)
        gains = Parallel(self.n_jobs, require="sharedmem")(
            delayed(summed_gains)(table, *settings, seeds[first : first + _TREES_PER_JOB])
            for first in range(0, len(seeds), _TREES_PER_JOB)
        )
        return np.sum(gains, axis=0) / len(seeds)


class _NoEstimator:
    """Absorbs the settings that BorutaPy sends to a scikit-learn forest."""

    def set_params(self, **settings: Any) -> None:
        pass

"""Boruta (Kursa and Rudnicki, 2010): keep each variable that does better than shuffled ones."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from math import ceil
from typing import Any, Self

import numpy as np
import pandas as pd
from boruta import BorutaPy
from joblib import cpu_count, effective_n_jobs
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_random_state

from rulekit._validation import check_choice, check_count, checked_frame, checked_labels
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError
from rulekit.forest.sample import distinct_rows
from rulekit.prepare.base import ColumnSelector
from rulekit.prepare.columns import decile_table
from rulekit.prepare.shadows import ShadowForest

_FALLBACK_SIZE = 5


class ShadowTest(BorutaPy):
    """One run of BorutaPy's test, with each round's shadows and importances from our forest.

    Attributes:
        decisions: For each column, 1 if confirmed, -1 if rejected and 0 if still tentative.
        importances: Each round's importances, NaN for a column that was already rejected.
        thresholds: Each round's best shadow importance.
    """

    def __init__(self, forest: ShadowForest, chosen: "BorutaSelector") -> None:
        rounds = chosen.max_rounds + 1  # it stops one short
        super().__init__(_NoEstimator(), chosen.n_trees, alpha=chosen.alpha, max_iter=rounds)
        self.forest, self.out_of_bag = forest, chosen.importance == "oob"
        self.decisions = np.zeros(forest.n_variables, dtype=int)
        self.importances: list[NDArray[np.float64]] = []
        self.thresholds: list[float] = []

    def run(self, min_rounds: int, n_jobs: int | None) -> None:
        n_threads = min(effective_n_jobs(n_jobs), cpu_count())
        # joblib polls for results every 10 ms, which is about as long as a round takes.
        with ThreadPoolExecutor(n_threads) as threads:
            self._map: Any = threads.map if n_threads > 1 else map
            self.fit(np.zeros((2, len(self.decisions))), np.arange(2))  # it reads only the shape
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
        real, how = np.full(len(dec_reg), np.nan), (self.n_estimators, self.out_of_bag, self._map)
        real[active], shadows = self.forest.gains(active, *how)
        self.importances.append(real.copy())
        self.thresholds.append(max(float(shadows.max()), 0.0))
        return real, shadows


class _NoEstimator:
    """Absorbs the settings that BorutaPy sends to a scikit-learn forest."""

    def set_params(self, **settings: Any) -> None:
        pass


class BorutaSelector(ColumnSelector):
    """Keep the variables whose forest importance beats the best shuffled variable, round on round.

    Variables are split on native levels, or deciles if continuous. A nominal one is split one
    level against the rest. Only observed values earn importance, so being missing earns none.

    A variable still undecided after ``max_rounds`` is ``tentative``, and kept, if its median
    importance is over ``shadow_threshold_``, and else ``undecided`` and dropped. Nothing at all is
    confirmed unless the best variable's median also tops all but ``alpha`` of the rounds' best
    shadows. If that leaves nothing, the five best are kept as a ``fallback``.

    Parameters
    ----------
    n_trees : int
        Trees in each round.
    max_rounds : int
        The most rounds.
    alpha : float
        The level of the tests.
    importance : {"oob", "gini"}
        ``oob`` measures Gini gain on rows that the tree did not see. ``gini`` measures it on the
        tree's own rows, which favours variables with many levels.
    random_state : int, RandomState or None
        The seed.
    n_jobs : int, optional
        The number of threads, which never changes the result.
    codebook : mapping of str to Variable, optional
        Gives each column's kind, as ``cohort.codebook`` does. Otherwise it is inferred.

    Attributes
    ----------
    selected_ : list of str
        The kept columns.
    dropped_ : dict
        Why each other column went.
    importances_ : DataFrame
        A row for each variable, best first: its ``median``, ``lower_quartile`` and
        ``upper_quartile`` over the ``rounds`` it took part in, the ``hits`` in which it beat every
        shadow, and the ``decision``.
    shadow_threshold_ : float
        The median over the rounds of the best shadow's importance.
    fell_back_ : bool
        Whether the selection is the fallback, and so no evidence of an association.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["tau", "height", "pulse"])
    >>> y = np.where(X["tau"] > 0, "AD", "NC")
    >>> BorutaSelector(random_state=0).fit(X, y).selected_
    ['tau']
    """

    def __init__(
        self,
        n_trees: int = 100,
        max_rounds: int = 100,
        alpha: float = 0.05,
        importance: str = "oob",
        random_state: Any = None,
        n_jobs: int | None = None,
        codebook: Codebook | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.max_rounds = max_rounds
        self.alpha = alpha
        self.importance = importance
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.codebook = codebook

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._check_settings()
        frame = checked_frame(self, X, reset=True)
        names = sorted(frame.columns)
        test = ShadowTest(self._forest(frame[names], y, sample_weight), self)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # BorutaPy's medians of empty sets
            test.run(min(ceil(1 / self.alpha), self.max_rounds), self.n_jobs)
        self.n_rounds_ = len(test.thresholds)
        self.shadow_threshold_ = float(np.median(test.thresholds))
        self.importances_ = self._decided(_summary(test, names), test)
        self._drop(_reasons(self.importances_))
        return self

    def _check_settings(self) -> None:
        check_count("n_trees", self.n_trees, 1)
        check_count("max_rounds", self.max_rounds, 1)
        check_choice("importance", self.importance, ("oob", "gini"))
        if not 0 < self.alpha < 1:
            raise InputError(
                f"`alpha` is {self.alpha}. Give a level between 0 and 1, such as 0.05."
            )

    def _forest(self, frame: pd.DataFrame, y: Any, sample_weight: Any) -> ShadowForest:
        _, labels, weights = checked_labels(self, frame, y, sample_weight)
        frame, places, weights = distinct_rows(frame, labels, weights)
        if places.min() == places.max():
            raise InputError("The outcome has only one class. Selection needs two or more.")
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        return ShadowForest(*decile_table(frame, self.codebook), places, weights, rng)

    def _decided(self, summary: pd.DataFrame, test: ShadowTest) -> pd.DataFrame:
        median = summary["median"].to_numpy()
        summary["decision"] = np.select(
            [test.decisions > 0, test.decisions < 0, median > self.shadow_threshold_],
            ["confirmed", "rejected", "tentative"],
            "undecided",
        )
        kept = summary["decision"].isin(["confirmed", "tentative"]).to_numpy()
        # The luckiest of many noise variables stays lucky in every round, so Boruta's own test
        # often confirms it. The best shadows show how far such luck goes.
        luck = np.quantile(test.thresholds, 1 - self.alpha, method="higher")
        self.fell_back_ = not (median[kept] > luck).any()
        if self.fell_back_:
            summary.loc[kept, "decision"] = "undecided"
            best = summary["median"].round(12).nlargest(_FALLBACK_SIZE).index
            summary.loc[best, "decision"] = "fallback"
        return summary.sort_values("median", ascending=False, kind="stable")

    def _plotted(self) -> tuple[pd.Series, str, float | None]:
        return self.importances_["median"], "Median importance", self.shadow_threshold_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _summary(test: ShadowTest, names: list[str]) -> pd.DataFrame:
    history = np.array(test.importances)
    lower, median, upper = np.nanquantile(history, [0.25, 0.5, 0.75], axis=0)
    columns = {
        "median": median,
        "lower_quartile": lower,
        "upper_quartile": upper,
        "hits": (history > np.array(test.thresholds)[:, None]).sum(axis=0),
        "rounds": np.isfinite(history).sum(axis=0),
    }
    return pd.DataFrame(columns, index=pd.Index(names, name="variable"))


def _reasons(importances: pd.DataFrame) -> dict[str, str]:
    dropped = importances[importances["decision"].isin(["rejected", "undecided"])]
    return {
        row.Index: f"{row.decision} by Boruta: beat the shuffled variables "
        f"in {row.hits} of {row.rounds} rounds"
        for row in dropped.itertuples()
    }

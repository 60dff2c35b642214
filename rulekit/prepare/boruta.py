"""Boruta (Kursa and Rudnicki, 2010): keep each variable that does better than shuffled ones."""

import warnings
from math import ceil
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_random_state

from rulekit._validation import check_choice, check_count, checked_frame, checked_labels
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError
from rulekit.forest.sample import distinct_rows
from rulekit.forest.splits import Table
from rulekit.prepare.base import ColumnSelector
from rulekit.prepare.columns import decile_table

if TYPE_CHECKING:
    from rulekit.prepare.shadows import ShadowTest

_FALLBACK_SIZE = 5


class BorutaSelector(ColumnSelector):
    """Keep the variables whose forest importance beats the best shuffled variable, round on round.

    Variables are split on native levels, or deciles if continuous. A nominal one is split one
    level against the rest. Only observed values earn importance, so being missing earns none.

    A variable still undecided after ``max_rounds`` is ``tentative``, and kept, if its median
    importance is over ``shadow_threshold_``, and else ``undecided`` and dropped. Nothing at all is
    confirmed unless the best variable's median also tops all but ``alpha`` of the rounds' best
    shadows. If that leaves nothing, the five best are kept as a ``fallback``.

    Args:
        importance: ``oob`` measures Gini gain on rows that the tree did not see. ``gini`` measures
            it on the tree's own rows, which favours variables with many levels.

    Attributes:
        importances_: A row for each variable, best first: its ``median``, ``lower_quartile`` and
            ``upper_quartile`` over the ``rounds`` it took part in, the ``hits`` in which it beat
            every shadow, and the ``decision``.
        shadow_threshold_: The median over the rounds of the best shadow's importance.
        fell_back_: Whether the selection is the fallback, and so no evidence of an association.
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
        from rulekit.prepare.shadows import ShadowTest  # boruta imports scipy.stats

        self._check_settings()
        frame = checked_frame(self, X, reset=True)
        names = sorted(frame.columns)
        test = ShadowTest(
            self._table(frame[names], y, sample_weight),
            self.n_trees,
            self.max_rounds,
            self.alpha,
            self.importance == "oob",
            check_random_state(self.random_state),
            self.n_jobs,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # BorutaPy's medians of empty sets
            test.run(min_rounds=min(ceil(1 / self.alpha), self.max_rounds))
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
            raise InputError(f"alpha is {self.alpha}. Give a level between 0 and 1, such as 0.05.")

    def _table(self, frame: pd.DataFrame, y: Any, sample_weight: Any) -> Table:
        classes, labels, weights = checked_labels(self, frame, y, sample_weight)
        frame, places, weights = distinct_rows(frame, labels, weights)
        if places.min() == places.max():
            raise InputError("The outcome has only one class. Selection needs two or more.")
        codes, bins = decile_table(frame, self.codebook)
        sizes = np.array([column.size for column in bins], dtype=np.int64)
        nominal = np.array([column.levels is not None for column in bins])
        return Table(codes.T.copy(), sizes, nominal, places, weights, len(classes))

    def _decided(self, summary: pd.DataFrame, test: "ShadowTest") -> pd.DataFrame:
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _summary(test: "ShadowTest", names: list[str]) -> pd.DataFrame:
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

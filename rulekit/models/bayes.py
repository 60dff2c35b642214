"""Naive Bayes that is not misled by rare items."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from rulekit._validation import Floats
from rulekit.models.base import NumericClassifier

_MOST_LEVELS = 10
_ROWS_PER_LEVEL = 5


class NaiveBayesClassifier(NumericClassifier):
    """Naive Bayes on complete numeric input: a table of shares for a scale, else a normal curve.

    A normal curve cannot describe an item that nearly everyone in a class answers alike: its
    variance is close to zero, and that one item then decides every prediction. So a column with
    two values, or with up to ten and five rows for each, is counted level by level.

    Attributes:
        class_prior_: The weighted share of each class.
        likelihoods_: The fitted distribution of each column.
    """

    def _fit(self, patterns: Floats, weights: Floats) -> None:
        self.class_prior_ = weights.sum(axis=0) / weights.sum()
        by_class = np.ascontiguousarray(weights.T)
        self.likelihoods_ = [_likelihood(column, by_class) for column in patterns.T.copy()]

    def _probabilities(self, values: Floats) -> Floats:
        log_odds = np.tile(np.log(self.class_prior_), (len(values), 1))
        for likelihood, column in zip(self.likelihoods_, values.T, strict=True):
            log_odds += likelihood.log_density(column)
        return softmax(log_odds, axis=1)


@dataclass(frozen=True)
class _Levels:
    """A value that was never seen counts as the nearest level."""

    midpoints: Floats
    log_shares: Floats

    def log_density(self, column: Floats) -> Floats:
        return self.log_shares[np.searchsorted(self.midpoints, column)]


@dataclass(frozen=True)
class _Normal:
    means: Floats
    variances: Floats

    def log_density(self, column: Floats) -> Floats:
        return -((column[:, None] - self.means) ** 2 / self.variances + np.log(self.variances)) / 2


def _likelihood(column: Floats, weights: Floats) -> _Levels | _Normal:
    """Fit one column, given weights of shape (classes, rows)."""
    levels, sizes = np.unique(column), weights.sum(axis=1)
    if len(levels) <= np.clip(sizes.sum() / _ROWS_PER_LEVEL, 2, _MOST_LEVELS):
        level = np.searchsorted(levels, column)
        counts = np.column_stack([np.bincount(level, of_class) for of_class in weights])
        # Pseudo-counts are shared out by class size, so a rare level favours no small class.
        counts += len(sizes) * sizes / sizes.sum()
        return _Levels((levels[:-1] + levels[1:]) / 2, np.log(counts / counts.sum(axis=0)))
    means = (weights * column).sum(axis=1) / sizes
    squares = (weights * (column - means[:, None]) ** 2).sum(axis=1)
    between = sizes * (means - np.average(means, weights=sizes)) ** 2
    overall = (squares + between).sum() / sizes.sum()
    return _Normal(means, (squares + overall) / (sizes + 1))  # a pseudo-count, so never zero

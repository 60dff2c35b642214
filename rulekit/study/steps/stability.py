"""How often each rule comes back when every step that saw the outcome is repeated."""

import math
from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from rulekit._progress import silenced, track
from rulekit.evaluate.stability import Stability, stability_of, subsamples
from rulekit.rules.base import RuleClassifier
from rulekit.study.fitted import Analysis
from rulekit.study.settings import Settings

_SHARE = 0.5  # halves vary as much as bootstrap samples do, with nobody counted twice
_TREE_ROWS, _FEWEST_TREES = 60_000, 12  # the more rows each tree sees, the fewer Boruta needs


def stabilities(analysis: Analysis, methods: Sequence[str]) -> dict[str, Stability]:
    """Refit on halves of the training people. In each, the methods share one new selection."""
    settings, rng = analysis.settings, np.random.default_rng(analysis.settings.seed)
    train = analysis.train
    labels = train.y if train.follow_up is None else train.outcome.strata()
    people, everyone = labels.index, np.ones(len(labels), dtype=bool)
    samples = subsamples(
        people.to_numpy(), labels.to_numpy(), everyone, _SHARE, settings.resamples, rng
    )
    halved = _for_halves(settings, len((analysis.selecting or train).y))

    def half(rows: np.ndarray) -> Analysis:
        drawn, seed = people[rows], int(rng.integers(2**31 - 1))
        changed = halved.model_copy(update={"seed": seed})
        return analysis.resampled(train.take(drawn), train.take(people.difference(drawn)), changed)

    fitting = Parallel(analysis.n_jobs, prefer="threads", return_as="generator")(
        delayed(_refit)(half(rows), methods) for rows in samples
    )
    refits = list(track(fitting, "Measuring stability", len(samples)))
    return {
        method: stability_of(analysis.learner(method), [each[method] for each in refits], _SHARE)
        for method in methods
    }


def _for_halves(settings: Settings, n_rows: int) -> Settings:
    # An item that passed the filter must be able to pass it again among half the people.
    fewest = math.ceil(settings.prepare.min_differing * _SHARE)
    trees = min(settings.selection.trees, max(_TREE_ROWS // n_rows, _FEWEST_TREES))
    changed = {
        "prepare": settings.prepare.model_copy(update={"min_differing": fewest}),
        "selection": settings.selection.model_copy(update={"trees": trees}),
    }
    return settings.model_copy(update=changed)


def _refit(analysis: Analysis, methods: Sequence[str]) -> dict[str, RuleClassifier | None]:
    with silenced(), threadpool_limits(1):
        return analysis.learners(methods)

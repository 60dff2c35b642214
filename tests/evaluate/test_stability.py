import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from rulekit.errors import InputError
from rulekit.evaluate.stability import Stability, rule_stability
from rulekit.rules.association.classifier import AssociationRuleClassifier
from rulekit.rules.base import RuleClassifier
from rulekit.rules.combine import mean_model
from rulekit.rules.score.classifier import RuleScoreClassifier
from rulekit.rules.sirus.classifier import SirusClassifier


def planted(n=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 12))).add_prefix("v")
    return X, rng.random(n) < np.where(X["v0"] >= 0, 0.9, 0.1)


@pytest.mark.parametrize(
    "learner", [SirusClassifier(n_trees=1000), RuleScoreClassifier(), AssociationRuleClassifier()]
)
def test_a_planted_rule_comes_back_though_its_threshold_moves(learner):
    X, y = planted()
    stability = rule_stability(learner.fit(X, y), X, y, n_resamples=4)
    assert learner.rules_[0].variables == ("v0",)
    assert stability.shares[0] == 1
    assert len(stability.shares) == len(learner.rules_)


def test_rules_from_noise_seldom_come_back():
    X, y = planted(400)
    y = np.random.default_rng(1).permutation(y)
    stability = rule_stability(SirusClassifier(n_trees=1000).fit(X, y), X, y)
    assert np.mean(stability.shares) < 0.35
    assert stability.dice < 0.2


def test_threads_and_the_order_of_people_change_nothing():
    X, y = planted(300)
    fitted = SirusClassifier(n_trees=1000).fit(X, y)
    options = {"people": X.index, "n_resamples": 3}
    reordered = options | {"people": X.index[::-1], "n_jobs": 2}
    assert rule_stability(fitted, X, y, **options) == rule_stability(
        fitted, X[::-1], y[::-1], **reordered
    )


def test_people_stay_whole_with_their_weights_and_no_class_is_lost():
    seen = []

    class Recorder(RuleClassifier):
        def _learn(self, X, y, weights):
            seen.append(X.assign(y=y, weight=weights))
            return mean_model("none", [], X, y)

    person = np.repeat(np.arange(21), 3)
    X, y = pd.DataFrame({"person": person}), np.arange(63) == 62
    fitted = Recorder().fit(X, y)
    stability = rule_stability(fitted, X, y, sample_weight=person + 1, people=person)
    assert stability == Stability((), None, 10, 0.5)
    assert len({tuple(sample["person"]) for sample in seen[1:]}) == 10
    for sample in seen[1:]:
        assert sample["person"].value_counts().tolist() == [3] * 11
        assert (sample["weight"] == sample["person"] + 1).all()
        assert sample["y"].any()


@pytest.mark.parametrize("options", [{"n_resamples": 1}, {"sample_share": 1}])
def test_settings_that_cannot_measure_anything_are_refused(options):
    X, y = planted(50)
    with pytest.raises(InputError, match="Stability needs"):
        rule_stability(SirusClassifier(n_trees=100).fit(X, y), X, y, **options)


def test_a_process_backend_chosen_by_the_user_gives_the_same_answer():
    X, y = planted(200)
    fitted = SirusClassifier(n_trees=500).fit(X, y)
    with parallel_config(backend="loky", n_jobs=2):
        in_processes = rule_stability(fitted, X, y, n_resamples=2)
    assert in_processes == rule_stability(fitted, X, y, n_resamples=2)

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from rulekit.errors import InputError
from rulekit.models.forest import ForestClassifier
from rulekit.prepare.rfe import RfeSelector


def planted(n=500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 6))).add_prefix("noise")
    X["volume"], X["genotype"] = 1e5 * rng.normal(size=n), rng.choice(list("abcd"), n)
    y = np.where(X["volume"] / 1e5 + 2 * X["genotype"].isin(["b", "d"]) > 1, "AD", "CN")
    return X.mask(rng.random(X.shape) < 0.03), y


@pytest.mark.parametrize("seed", range(3))
def test_equals_scikit_learns_rfe_on_plain_numbers(seed):
    X, y = make_classification(200, 12, n_informative=5, n_classes=3, random_state=seed)
    peer = RFE(LogisticRegression(), n_features_to_select=4).fit(scale(X), y)
    ours = RfeSelector(LogisticRegression(), 4, step=0).fit(X, y)
    np.testing.assert_array_equal(ours.get_support(), peer.support_)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(kernel="linear"),
        ForestClassifier(30, random_state=0),
        GradientBoostingClassifier(n_estimators=10, random_state=0),
    ],
)
def test_whole_variables_are_kept_whatever_their_units_and_order(estimator):
    X, y = planted()
    selector = RfeSelector(estimator, 2).fit(X, y)
    pd.testing.assert_frame_equal(
        selector.transform(X).astype(object), X[["volume", "genotype"]].astype(object)
    )
    assert RfeSelector(estimator, 2).fit(X.iloc[:, ::-1], y).dropped_ == selector.dropped_


def test_cross_validation_chooses_the_number():
    selector = RfeSelector(ForestClassifier(30, 8, random_state=0), cv=GroupKFold(3))
    selector.fit(*planted(), groups=np.arange(500) // 2)
    assert selector.selected_ == ["volume", "genotype"]
    assert sorted(selector.scores_) == list(range(1, 9))


def test_inner_scores_are_not_inflated_by_the_selection():
    rng = np.random.default_rng(0)
    selector = RfeSelector(LogisticRegression(), step=0.5)
    selector.fit(rng.normal(size=(100, 200)), np.arange(100) % 2)
    assert np.mean(list(selector.scores_.values())) == pytest.approx(0.5, abs=0.1)


def test_asking_for_more_variables_than_there_are_keeps_all():
    assert RfeSelector(LogisticRegression(), 99).fit(*planted()).dropped_ == {}


def test_a_classifier_that_ranks_nothing_is_refused():
    with pytest.raises(InputError, match="GaussianNB has neither"):
        RfeSelector(GaussianNB(), 2).fit(*planted())

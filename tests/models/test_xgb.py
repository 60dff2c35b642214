import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from rulekit.errors import InputError
from rulekit.explain.shapley import shap_values
from rulekit.models.registry import make_classifier
from rulekit.models.xgb import XgbClassifier

xgboost = pytest.importorskip("xgboost")


@parametrize_with_checks([XgbClassifier(n_estimators=10)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("labels", [["NC", "AD"], [7, 1, 4]])
def test_any_labels_give_xgboosts_own_probabilities_and_shap_values(labels):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(20, size=(300, 3)).astype(float), columns=["a<b", "[c]", "d"])
    y = np.array(labels)[((X["a<b"] + rng.integers(9, size=300)) * len(labels) // 29).astype(int)]
    ours = make_classifier("xgb", outliers="none").fit(X, y)
    theirs = xgboost.XGBClassifier(n_estimators=100, max_depth=3, learning_rate=0.1, n_jobs=1)
    theirs.fit(X.to_numpy(), np.unique(y, return_inverse=True)[1])
    assert list(ours.classes_) == sorted(labels)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X.to_numpy()), abs=1e-4)
    assert ours[-1].feature_importances_.argmax() == 0

    pushes = theirs.get_booster().predict(xgboost.DMatrix(X.to_numpy()), pred_contribs=True)
    last = pushes if len(labels) == 2 else pushes[:, -1] - pushes.mean(axis=1)
    assert shap_values(ours, X, X).values[:, :, -1] == pytest.approx(last[:, :-1], abs=1e-3)


def test_missing_library_is_refused_before_any_fit(monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match=r'pip install "rulekit-ad\[studies\]"'):
        make_classifier("xgb")

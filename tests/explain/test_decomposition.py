import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from rulekit.cohort.codebook import Variable
from rulekit.errors import InputError
from rulekit.explain.decomposition import correlation, decompose
from rulekit.explain.shapley import shap_values
from tests.explain.planted import attributions_of, fitted

CODEBOOK = {name: Variable(name, name, "ordinal", "clinic") for name in ("memory", "apathy")}


def test_each_value_is_the_fall_when_that_part_is_missing(cohort, forest):
    X = cohort[0][:60]
    found = decompose(forest, X, CODEBOOK, n_jobs=2)

    def fall(*names):
        blanked = X.assign(**{name: X[name].where(np.zeros(60, bool)) for name in names})
        return forest.predict_proba(X) - forest.predict_proba(blanked)

    for place, name in enumerate(X):
        np.testing.assert_allclose(found.by_variable.values[:, place], fall(name), atol=1e-12)
    assert found.groups == ("clinic", "other")
    np.testing.assert_allclose(found.by_group[:, 0], fall("memory", "apathy"), atol=1e-12)


def test_top_two_are_the_predicted_class_and_the_runner_up(cohort):
    X, y = cohort
    labels = np.where((y == "NC") & (X.apathy == 1), "MCI", y)
    pipeline = fitted(LogisticRegression(), X, labels, StandardScaler())
    person = X[:1].assign(memory=2.0, apathy=1.0)
    predicted, runner_up = decompose(pipeline, person, CODEBOOK).top_two()
    assert (predicted.label, runner_up.label) == ("AD", "MCI")
    assert next(iter(predicted.variables)) == "memory"
    assert predicted.variables["memory"] > 0 > runner_up.variables["memory"]


def test_a_person_with_no_values_has_nothing_to_decompose(cohort, forest):
    assert not decompose(forest, cohort[0][:0].reindex([0])).by_group.any()


def test_it_follows_shap_for_a_smooth_model(cohort):
    X, y = cohort[0].drop(columns=["site", "apathy", "older", "memory"]), cohort[1]
    pipeline = fitted(LogisticRegression(), X, y, StandardScaler())
    found = correlation(decompose(pipeline, X[:80]).by_variable, shap_values(pipeline, X[:80], X))
    assert min(found.values()) > 0.95


def test_correlation_by_hand():
    rows = pd.DataFrame({"a": [0.0] * 3})
    first, second, flat = (attributions_of(rows, {"a": a}) for a in ([1, 2, 3], [1, 3, 2], [0] * 3))
    assert correlation(first, second) == pytest.approx({"AD": 0.5, "NC": 0.5})
    assert correlation(first, flat) == {"AD": None, "NC": None}
    with pytest.raises(InputError, match="same people"):
        correlation(first, second.head(2))

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

from rulekit.errors import InputError
from rulekit.explain.interactions import strongest_pairs
from rulekit.explain.shapley import shap_values
from rulekit.models.forest import ForestClassifier
from tests.explain.planted import fitted


@pytest.mark.parametrize("n_variables", [3, 40])
def test_strengths_equal_the_shap_library(cohort, n_variables):
    shap = pytest.importorskip("shap")
    X, y = cohort
    pipeline = fitted(RandomForestClassifier(4, max_depth=7, random_state=0), X, y)
    encoded = pipeline[:-1].transform(X[:140])
    halves = shap.TreeExplainer(pipeline[-1]).shap_interaction_values(encoded)[..., 0]
    sources = np.array(pipeline["encoder"].sources_)
    explained = shap_values(pipeline, X[:140], X)
    found = strongest_pairs(pipeline, explained, "AD", n_variables=n_variables)
    assert len(found.pairs) == (3 if n_variables == 3 else 10)
    for pair in found.pairs:
        cells = halves[:, sources == pair.first][:, :, sources == pair.second]
        assert pair.strength == pytest.approx(2 * np.abs(cells.sum(axis=(1, 2))).mean())


def test_a_planted_pair_comes_first():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(600, 4)), columns=list("abcd"))
    pipeline = fitted(ForestClassifier(20, random_state=0), X, X.b != X.d)
    best, second, *_ = strongest_pairs(pipeline, shap_values(pipeline, X, X), True).pairs
    assert {best.first, best.second} == {"b", "d"}
    assert best.strength > 10 * second.strength


def test_a_model_without_trees_is_refused(cohort):
    pipeline = fitted(GaussianNB(), *cohort)
    with pytest.raises(InputError, match="trees"):
        strongest_pairs(pipeline, shap_values(pipeline, cohort[0][:2], cohort[0]), "AD")

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from rulekit.models.knn import KnnClassifier


@pytest.mark.parametrize("k", [1, 5, 40])
@pytest.mark.parametrize("apart", [0, 1e5])  # far clusters leave single precision no digits
def test_equals_scikit_learn_without_ties(k, apart):
    rng = np.random.default_rng(k)
    X = rng.normal(size=(900, 8)) + apart * rng.integers(2, size=(900, 1))
    y = rng.integers(3, size=600)
    expected = KNeighborsClassifier(k, algorithm="kd_tree").fit(X[:600], y).predict_proba(X[600:])
    assert KnnClassifier(k).fit(X[:600], y).predict_proba(X[600:]) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_ties_share_the_last_places_as_in_whole_number_brute_force(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(3, size=(300, 5)), rng.integers(2, size=300)
    weights, queries, k = rng.uniform(1, 2, 300), rng.integers(3, size=(50, 5)), 7
    expected = []
    for query in queries:
        distances = ((X - query) ** 2).sum(axis=1)
        radius = min(d for d in set(distances) if weights[distances <= d].sum() >= k)
        inside, tied = weights * (distances < radius), weights * (distances == radius)
        expected.append((inside + tied * (k - inside.sum()) / tied.sum()) @ y / k)
    model = KnnClassifier(k).fit(X * 0.1 + 0.7, y, weights)  # scaling rounds equal gaps apart
    assert model.predict_proba(queries * 0.1 + 0.7)[:, 1] == pytest.approx(expected)


def test_everyone_votes_when_there_are_fewer_rows_than_places():
    model = KnnClassifier(15).fit([[0], [1], [2], [3]], list("aaab"))
    assert model.predict_proba([[3]]).tolist() == [[0.75, 0.25]]

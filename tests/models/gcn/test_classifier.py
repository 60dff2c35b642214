import numpy as np
import pandas as pd
import pytest
from scipy.sparse import random_array
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rulekit.cohort.codebook import Variable
from rulekit.errors import InputError
from rulekit.models.gcn.classifier import GcnClassifier
from rulekit.models.gcn.graph import PopulationGraph
from rulekit.models.gcn.network import forward, gradients, new_layers
from rulekit.models.registry import make_classifier
from rulekit.prepare.filters import ColumnFilter


def clinic(n, seed=0):
    """Whole-number scores, so that many people tie, with gaps and a text column."""
    rng = np.random.default_rng(seed)
    stage = rng.integers(3, size=n)
    X = pd.DataFrame(rng.normal(-2 * stage[:, None], 1, (n, 5)).round()).add_prefix("test")
    X["sex"] = rng.choice(["f", "m"], n)
    return X.mask(rng.random(X.shape) < 0.1), np.array(["NC", "MCI", "AD"])[stage]


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # the infinite-label check
@parametrize_with_checks([GcnClassifier(epochs=30)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("depth", [1, 3])
def test_gradients_match_finite_differences(depth):
    rng = np.random.default_rng(depth)
    X, targets, graph = (
        rng.normal(size=(12, 3)),
        rng.random((12, 3)),
        random_array((12, 12), density=0.3, rng=rng).tocsr(),
    )
    layers = [
        layer + rng.normal(0, 0.2, layer.shape)
        for layer in new_layers([3, *[4] * (depth + 1), 3], rng)
    ]

    def loss():
        penalty = sum((layer[:-1] ** 2).sum() for layer in layers)
        return -(targets * forward(layers, X, lambda _, h: graph @ h)[0]).sum() + 0.15 * penalty

    for layer, slope in zip(layers, gradients(layers, X, graph, targets, 0.3), strict=True):
        for cell in np.ndindex(layer.shape):
            layer[cell] += 1e-6
            above = loss()
            layer[cell] -= 2e-6
            assert (above - loss()) / 2e-6 == pytest.approx(slope[cell], abs=1e-5)
            layer[cell] += 1e-6


def dense_prediction(model, train, person, silenced=None):
    """Redo it from the definitions, with the person as the last node of one dense graph."""
    nodes = (np.vstack([train, person]) - train.mean(axis=0)) / train.std(axis=0)
    alike = 1 - cdist(nodes, nodes, "cityblock") / np.ptp(nodes[:-1], axis=0).sum()
    np.fill_diagonal(alike, 0)
    alike[:, -1] = 0
    alike[alike < np.sort(alike)[:, [-model.n_neighbors]]] = 0
    if silenced is not None:
        alike[-1, :-1][silenced] = 0
    mean = alike + np.eye(len(nodes))
    mean /= mean.sum(axis=1, keepdims=True)
    first, *middle, last = model.layers_
    state = nodes @ first[:-1] + first[-1]
    for layer in middle:
        state = np.maximum(mean @ state @ layer[:-1] + layer[-1], 0) + state
    return softmax(state[-1] @ last[:-1] + last[-1]), alike[-1, :-1]


def test_predictions_and_neighbour_effects_match_a_dense_graph():
    rng = np.random.default_rng(0)
    train, new = rng.normal(size=(60, 3)), rng.normal(size=(5, 3))
    y = np.digitize(train.sum(axis=1), [-1, 1])
    model = GcnClassifier(n_neighbors=6, alpha=0.1).fit(train, y)
    shares, effects = model.neighbour_effects(new)
    assert np.abs(effects).max() > 0.01
    for place, chances in enumerate(model.predict_proba(new)):
        whole, links = dense_prediction(model, train, new[place])
        assert chances == pytest.approx(whole)
        assert shares[place] == pytest.approx(np.bincount(y, links) / links.sum())
        for label in range(3):
            cut, _ = dense_prediction(model, train, new[place], y == label)
            assert effects[place, label] == pytest.approx(whole - cut, abs=1e-12)


def test_a_prediction_does_not_depend_on_the_batch_even_among_ties():
    X, y = clinic(400)
    model = GcnClassifier().fit(X[:300], y[:300])
    together = model.predict_proba(X[300:])
    alone = np.vstack([model.predict_proba(X[i : i + 1]) for i in range(300, 330)])
    np.testing.assert_allclose(alone, together[:30], atol=1e-12)
    np.testing.assert_allclose(model.predict_proba(X[:299:-1])[::-1], together, atol=1e-12)


def test_labels_play_no_part_in_the_graph_and_noise_is_not_recalled():
    X, y = clinic(900)
    noise = np.random.default_rng(1).permutation(y)
    real, shuffled = GcnClassifier().fit(X, y), GcnClassifier().fit(X, noise)
    np.testing.assert_array_equal(real.graph_.own_links(), shuffled.graph_.own_links())
    assert shuffled.score(X, noise) < 0.45  # a node that saw its own label would be near 1


def test_nobody_is_their_own_neighbour_even_among_equals():
    neighbours, similarities = PopulationGraph(np.repeat([[0.0], [1.0]], 30, axis=0), 4).own_links()
    assert (neighbours != np.arange(60)[:, None]).all()
    assert (similarities == 1).all()


def test_people_with_equal_scores_are_each_linked_to_the_nearest():
    rng = np.random.default_rng(0)
    train, new = (rng.poisson(2, (n, 2)).astype(float) for n in (200, 80))
    graph = PopulationGraph(train, 5)
    neighbours, similarities = graph.attach(new)
    distances = cdist(new, train, "cityblock")
    nearest = np.sort(distances)[:, :5]
    np.testing.assert_array_equal(np.take_along_axis(distances, neighbours, axis=1), nearest)
    np.testing.assert_allclose(similarities, 1 - nearest / graph.reach)


def test_it_learns_a_boundary_that_no_linear_model_can():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    y = X.prod(axis=1) > 0
    assert LogisticRegression().fit(X[:700], y[:700]).score(X[700:], y[700:]) < 0.7
    assert GcnClassifier().fit(X[:700], y[:700]).score(X[700:], y[700:]) > 0.85


def test_gaps_and_text_in_a_tuned_pipeline():
    X, y = clinic(300)
    pipeline = Pipeline([("filter", ColumnFilter()), ("gcn", GcnClassifier(epochs=40))])
    search = GridSearchCV(pipeline, {"gcn__n_neighbors": [3, 10]}, cv=2, error_score="raise")
    assert search.fit(X, y).score(*clinic(200, seed=1)) > 0.9


def test_people_are_linked_by_cognition_unless_told_otherwise():
    X, y = clinic(60)
    codebook = {
        name: Variable(name, name, "continuous", "cognition") for name in ("test1", "test3")
    }
    quick = GcnClassifier(epochs=1, codebook=codebook)
    assert quick.fit(X, y).linked_by_ == ["test1", "test3"]
    assert quick.fit(X[["test0", "sex"]], y).linked_by_ == ["test0", "sex"]
    assert quick.set_params(similarity="test0").fit(X, y).linked_by_ == ["test0"]
    with pytest.raises(InputError, match="Did you mean 'cognition'"):
        quick.set_params(similarity=["cognitive"]).fit(X, y)


def test_a_nominal_variable_still_links_people_once_it_is_encoded():
    X, y = clinic(60)
    chosen = {"similarity": ["test0", "sex"], "epochs": 1}
    model = make_classifier("gcn", {"sex": Variable("sex", "Sex", "nominal")}, parameters=chosen)
    assert model.fit(X, y)[-1].linked_by_ == ["test0", "sex=f", "sex=m"]

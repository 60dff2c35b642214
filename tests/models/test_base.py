import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from rulekit.errors import InputError
from rulekit.models.bayes import NaiveBayesClassifier
from rulekit.models.knn import KnnClassifier
from rulekit.models.svm import SvmClassifier

MODELS = [SvmClassifier(), SvmClassifier(kernel="linear"), KnnClassifier(), NaiveBayesClassifier()]


def items(n):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n)
    return rng.binomial(3, 0.3 + 0.1 * y[:, None], (n, 12)) / 0.7, y


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")  # the infinite-label check
@parametrize_with_checks(MODELS)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("n", [200, 2500])
def test_row_order_and_threads_play_no_part(model, n):
    X, y = items(n)
    with threadpool_limits(1):
        first = clone(model).fit(X, y).predict_proba(X[:300])
    with threadpool_limits(2):
        second = clone(model).fit(X[::-1], y[::-1]).predict_proba(X[:300])
    assert np.array_equal(first, second)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_weights_that_sum_to_one_do_not_flatten_the_fit(model):
    X, y = items(200)
    weighted = clone(model).fit(X, y, np.full(200, 1 / 200)).predict_proba(X)
    assert weighted == pytest.approx(clone(model).fit(X, y).predict_proba(X), abs=0.01)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_constant_columns_give_the_base_rate(model):
    fitted = clone(model).fit(np.ones((100, 2)), [0] * 80 + [1] * 20)
    assert fitted.predict_proba([[1, 1]])[0] == pytest.approx([0.8, 0.2], abs=0.01)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="one class"):
        KnnClassifier().fit([[0], [1]], ["NC", "AD"], sample_weight=[1, 0])

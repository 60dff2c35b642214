import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import make_classification
from sklearn.metrics import pairwise_kernels, roc_auc_score
from sklearn.svm import SVC, LinearSVC

from rulekit.errors import InputError
from rulekit.evaluate.calibration import calibration
from rulekit.models import svm_solvers
from rulekit.models.svm import SvmClassifier


def curved(n, columns=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, columns))
    return X, (rng.random(n) < expit(2 * X[:, 0] + 2 * X[:, 1] * X[:, 2] - 1)).astype(int)


def margins(model, X):
    return model.machines_.margins(X - model.centre_)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_small_table_with_repeated_rows_gives_the_margins_of_libsvm(kernel):
    X, y = curved(300, columns=3)
    X, y = X.round() + np.array([0, 3, 1]), y + (X[:, 2] > 1)
    model = SvmClassifier(C=2, kernel=kernel).fit(X, y)
    gram = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=1 / (3 * X.var()))
    # A squared hinge is a hard margin on a kernel with 1 / C added to its diagonal.
    peer = SVC(C=1e9, kernel="precomputed", decision_function_shape="ovo")
    peer.fit(gram + np.eye(len(X)) / 2, y)
    assert not model.approximate_
    # SVC's pairwise margins favour the first class, and libsvm stops at a tolerance of 1e-3.
    assert margins(model, X) == pytest.approx(-peer.decision_function(gram), abs=0.01)


def test_left_out_margins_are_those_of_a_fit_without_the_row():
    X, y = curved(40, columns=3)
    weights, kernel = np.eye(2)[y], svm_solvers.Kernel(0.3)
    # At so low a cost every row is within its margin, and the formula is exact.
    left_out = svm_solvers.fit_exact(X, weights, kernel, 0.1).margins
    for row in range(5):
        rest = svm_solvers.fit_exact(np.delete(X, row, 0), np.delete(weights, row, 0), kernel, 0.1)
        assert left_out[row] == pytest.approx(rest.machines.margins(X[[row]])[0])


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_class_that_is_nowhere_the_majority_is_still_ranked(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=6000).round(1), rng.integers(2, size=6000)])
    risk = expit(X[:, 0].clip(max=2) + X[:, 1] - 3.8)
    y = rng.random(6000) < risk
    scores = SvmClassifier(random_state=seed).fit(X[:1500], y[:1500]).predict_proba(X[1500:])[:, 1]
    assert roc_auc_score(y[1500:], scores) > roc_auc_score(y[1500:], risk[1500:]) - 0.06


def test_large_linear_table_gives_the_slopes_of_linear_svc():
    X, y = curved(3000)
    weights = np.linspace(1, 3, 3000)
    model = SvmClassifier(C=0.1, kernel="linear").fit(X, y, weights)
    peer = LinearSVC(C=0.05, intercept_scaling=100, tol=1e-8).fit(X, y, weights)
    assert model.solver_ == "primal"
    assert model.coef_ == pytest.approx(peer.coef_, abs=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_approximation_is_as_accurate_as_svc(n_classes):
    X, y = curved(9000)
    y = np.where(X[:, 3] > 1, n_classes - 1, y)
    model, peer = SvmClassifier().fit(X[:3000], y[:3000]), SVC().fit(X[:3000], y[:3000])
    assert model.solver_ == "nystroem"
    assert model.approximate_
    assert not hasattr(model, "coef_")
    assert model.score(X[3000:], y[3000:]) > peer.score(X[3000:], y[3000:]) - 0.003


def test_a_strongly_curved_boundary_among_noise_is_fitted_nearly_as_by_svc(monkeypatch):
    X, y = make_classification(12000, 64, n_informative=12, n_clusters_per_class=4, random_state=0)
    X /= X.std(axis=0)

    def accuracy(model):
        return model.fit(X[:8000], y[:8000]).score(X[8000:], y[8000:])

    exact = accuracy(SVC())
    assert accuracy(SvmClassifier()) > exact - 0.01  # 40 of the 4,000 new rows
    monkeypatch.setattr(svm_solvers, "_STRONG_CURVATURE", np.inf)
    assert accuracy(SvmClassifier()) < exact - 0.015


@pytest.mark.parametrize("slope", [0, 5])
def test_noise_or_a_straight_boundary_pays_for_no_second_fit(slope, monkeypatch):
    monkeypatch.setattr(svm_solvers, "_steered", lambda *_: pytest.fail("steered"))
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 10))
    assert SvmClassifier().fit(X, rng.random(3000) < expit(slope * X[:, 0])).solver_ == "nystroem"


@pytest.mark.parametrize("n", [1000, 3000])
def test_probabilities_are_calibrated_on_new_people(n):
    model, (X, y) = SvmClassifier().fit(*curved(n, columns=20)), curved(5000, columns=20, seed=1)
    found = calibration(y, model.predict_proba(X), [0, 1])
    # About three standard errors of a slope and an intercept fitted to 1,000 people.
    assert found.slope.value == pytest.approx(1, abs=0.2)
    assert found.intercept.value == pytest.approx(0, abs=0.25)


@pytest.mark.parametrize("n", [1000, 2500])
def test_noise_gives_risks_near_the_base_rate(n):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n + 500, 50)), rng.integers(2, size=n)
    assert SvmClassifier().fit(X[:n], y).predict_proba(X[n:])[:, 1].std() < 0.05


def test_few_distinct_rows_give_their_own_risks():
    X, y = [[0], [0], [1], [1]], [0, 1, 0, 1]
    model = SvmClassifier().fit(X, y, [900, 100, 200, 800])
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.1, 0.8], abs=0.01)


@pytest.mark.parametrize("n", [50, 2100])
def test_classes_of_one_person_keep_their_columns(n):
    X, y = curved(n)
    y[:2] = 2, 3
    assert SvmClassifier().fit(X, y).predict_proba(X[:5]).shape == (5, 4)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n", [200, 2500])
def test_large_cost_and_a_repeated_column_do_not_break_the_solver(kernel, n):
    X, _ = curved(n, columns=3)
    y = X[:, 0] > 0
    X = np.column_stack([X + 4 * y[:, None], X[:, 1], X[:, 1]])
    assert SvmClassifier(C=1e5, kernel=kernel).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "setting", [{"C": 0}, {"C": 1e300}, {"gamma": 1e300}, {"gamma": "auto"}, {"kernel": "poly"}]
)
def test_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        SvmClassifier(**setting).fit(*curved(20))

import sys

import numpy as np
import pandas as pd
import pytest

from rulekit.errors import InputError, NotEnoughData
from rulekit.models.resampling import RESAMPLERS, resample

over_sampling = pytest.importorskip("imblearn.over_sampling")
METHODS = [name for name in RESAMPLERS if name != "none"]
SOURCES = ["volume", "score", "site", "site", "site"]


def table(seed=0, n=200):
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(n) < n // 5, "AD", "NC")
    X = pd.DataFrame(np.eye(3)[rng.integers(3, size=n)], columns=["site=a", "site=b", "site=c"])
    X.insert(0, "score", rng.choice([0, 0.5, 1, 3], n))
    X.insert(0, "volume", rng.normal(7000, 900, n) - 900 * (y == "AD"))
    return X, y


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", METHODS)
def test_classes_are_evened_out_with_values_that_were_observed(method, seed):
    X, y = table(seed)
    rows = resample(method, X, y, sources=SOURCES, seed=seed)
    assert np.mean(rows.y == "AD") == pytest.approx(0.5, abs=0.03)  # ADASYN rounds its counts
    assert all(rows.X[name].isin(X[name]).all() for name in X)
    assert (rows.X.filter(like="site").sum(axis=1) == 1).all()
    assert rows.weights is None
    assert rows.X.equals(resample(method, X, y, sources=SOURCES, seed=seed).X)


def test_smote_is_the_librarys_on_standardised_columns_moved_to_observed_values():
    X, y = table()
    X = X[["volume", "score"]]
    drawn, labels = over_sampling.SMOTE(random_state=3).fit_resample(X / X.std(), y)
    rows = resample("smote", X, y, seed=3)
    assert list(rows.y) == list(labels)
    for name, values in (drawn * X.std()).items():
        gaps = np.abs(values.to_numpy()[:, None] - X[name].to_numpy())
        assert np.array_equal(rows.X[name], X[name].to_numpy()[gaps.argmin(axis=1)])


def test_real_rows_keep_their_weights_and_weights_choose_no_neighbours():
    X, y = table()
    weights = np.random.default_rng(1).uniform(1, 2, len(y)) + 5 * (y == "NC")
    rows = resample("smote", X, y, weights, sources=SOURCES)
    assert rows.X.equals(resample("smote", X, y, sources=SOURCES).X)
    assert rows.X.head(len(X)).equals(X)
    assert np.array_equal(rows.weights[: len(y)], weights)
    assert (rows.weights[len(y) :] <= 2).all()


def test_adasyn_leaves_alone_a_class_that_is_nearly_the_largest():
    X, _ = table(n=230)
    counts = np.bincount(resample("adasyn", X, np.repeat([0, 1, 2], [100, 98, 32])).y)
    assert list(counts[:2]) == [100, 98]
    assert counts[2] == pytest.approx(100, abs=15)
    assert len(resample("adasyn", X, np.arange(230) < 114).y) == 230


def test_a_class_of_three_uses_fewer_neighbours_and_a_class_of_one_is_refused():
    X, _ = table(n=30)
    assert len(resample("smote", X, np.arange(30) < 3).y) == 54
    with pytest.raises(NotEnoughData, match="SMOTE cannot resample"):
        resample("smote", X, np.arange(30) < 1)


def test_missing_library_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "imblearn", None)
    with pytest.raises(InputError, match=r'pip install "rulekit-ad\[studies\]"'):
        resample("smote", *table())

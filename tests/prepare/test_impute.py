import numpy as np
import pandas as pd
import pytest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import BayesianRidge
from sklearn.preprocessing import scale

from rulekit.cohort.codebook import Variable
from rulekit.prepare.impute import STRATEGIES, ChainedImputer, Imputer


@pytest.mark.parametrize(("strategy", "age"), [("mean", 70), ("median", 62)])
def test_fills_come_from_training_even_if_the_new_rows_lack_the_level(strategy, age):
    train = pd.DataFrame(
        {"age": [60, 62, 88, None], "cdr": [3, 3, 0.5, 0.5], "race": list("bbac"), "csf": np.nan}
    )
    new = pd.DataFrame({"age": [None, 1], "cdr": [None, 2], "race": [None, "z"], "csf": [None, 9]})
    imputer = Imputer(strategy, {"age": Variable("age", "Age", "continuous")}).fit(train)
    expected = {"age": [age, 1], "cdr": [0.5, 2], "race": ["b", "z"], "csf": [0, 0]}
    assert imputer.transform(new).to_dict("list") == expected


def related_table():
    rng = np.random.default_rng(0)
    cause = rng.normal(size=400)
    columns = {
        "cause": cause,
        "volume": 1e4 * (cause + 0.1 * rng.normal(size=400)),
        "stage": np.digitize(cause, [-0.5, 0.5]) / 2,
        "side": np.where(cause > 0, "right", "left"),
    }
    whole = pd.DataFrame(columns)
    return whole, whole.mask((rng.random(whole.shape) < 0.2) & (whole.columns != "cause"))


@pytest.mark.parametrize("strategy", ["knn", "iterative", "forest"])
def test_models_recover_hidden_values_as_allowed_levels(strategy):
    whole, gappy = related_table()
    filled = Imputer(strategy).fit(gappy[:300]).transform(gappy)
    assert ((filled == whole) | gappy.isna()).all(axis=None)
    assert set(filled["stage"]) == {0, 0.5, 1}
    for name in ("stage", "side"):
        assert (filled[name] == whole[name])[gappy[name].isna()].mean() > 0.8
    errors = (filled["volume"] - whole["volume"])[gappy["volume"].isna()]
    assert errors.abs().mean() < 0.25e4  # the mean would be off by 0.8e4


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_label_is_never_used(strategy):
    whole, gappy = related_table()
    pd.testing.assert_frame_equal(
        Imputer(strategy).fit_transform(gappy, whole["side"]),
        Imputer(strategy).fit_transform(gappy),
    )


def test_in_a_wide_table_a_column_is_predicted_from_its_closest_relatives():
    whole, gappy = related_table()
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(400, 100))).add_prefix("noise")
    filled = Imputer("iterative").fit_transform(gappy.join(noise))
    assert (filled["side"] == whole["side"])[gappy["side"].isna()].mean() > 0.8


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_chains_equal_scikit_learns_except_that_it_cannot_recover_a_nominal_level():
    whole, gappy = related_table()
    numbers = gappy.drop(columns="side")
    peer = IterativeImputer(max_iter=5, skip_complete=True)
    ours = ChainedImputer(BayesianRidge(), list(numbers))
    assert ours.fit_transform(scale(numbers)) == pytest.approx(peer.fit_transform(scale(numbers)))

    indicators = pd.get_dummies(gappy["side"], dtype=float).mask(gappy["side"].isna())
    X, hidden = scale(numbers.join(indicators)), gappy["side"].isna()
    ours = ChainedImputer(BayesianRidge(), [*numbers, "side", "side"])

    def error(imputer):
        truth = scale(np.where(whole["side"] == "right", 1.0, 0.0))
        return np.mean((imputer.fit_transform(X)[:, -1] - truth)[hidden] ** 2)

    assert error(ours) < 0.4 < 0.9 < error(peer)  # the mean would score 1

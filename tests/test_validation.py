import numpy as np
import pandas as pd
import pytest

from rulekit import SirusClassifier
from rulekit._validation import as_frame
from rulekit.errors import InputError

X = np.random.default_rng(0).normal(size=(200, 2))
Y = X[:, 0] > 0


def test_columns_named_by_integers_are_matched_by_name():
    table = pd.DataFrame(X)
    model = SirusClassifier(n_trees=1000).fit(table, Y)
    assert np.array_equal(model.predict_proba(table[[1, 0]]), model.predict_proba(table))


@pytest.mark.parametrize("table", [X, pd.DataFrame(X)], ids=["array", "integer names"])
def test_a_rule_can_be_counted_on_what_it_was_fitted_on(table):
    rule = SirusClassifier(n_trees=1000).fit(table, Y).rules_[0]
    (condition,) = rule.conditions
    assert rule.count(table, Y).covered == (X[:, 0] < condition.value).sum()


@pytest.mark.parametrize("other", [[1, 2], pd.Categorical(["a", "b"]), ["a", "b"]])
def test_whatever_the_other_columns_the_callers_frame_is_safe_and_infinity_is_refused(other):
    X = pd.DataFrame({"tau": [1.5, 2.5], "other": other})
    frame = as_frame(X)
    frame.loc[0, "tau"] = 9.0
    assert X["tau"].tolist() == [1.5, 2.5]
    with pytest.raises(InputError, match="'tau' holds infinity"):
        as_frame(X.assign(tau=[1.5, float("inf")]))

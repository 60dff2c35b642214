import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from rulekit.explain.binned import binned_summary
from rulekit.rules.rule import Condition, Rule
from tests.explain.planted import attributions_of


def summary_of(values):
    rows = pd.DataFrame({"a": values})
    return binned_summary(attributions_of(rows, {"a": np.arange(len(rows))}), "AD")


def test_a_small_bin_joins_its_neighbour_and_few_missing_are_suppressed():
    (found,) = summary_of([0.0] * 13 + [1.0] * 12 + [2.0] * 4 + [np.nan] * 9)
    low, high = found.bins
    assert (low.conditions, low.n, low.q1, low.median) == ((Condition("a", "<", 1),), 13, 3, 6)
    assert (high.conditions, high.n, high.center) == ((Condition("a", ">=", 1),), 16, 1.25)
    assert found.suppressed == 9


def test_rare_levels_are_pooled():
    (found,) = summary_of(pd.Categorical([*"xxxxxyyyzz", *[None] * 5] * 2))
    levels = [part.conditions and part.conditions[0].value for part in found.bins]
    assert levels == [("x",), ("y", "z"), ()]
    assert [part.missing for part in found.bins] == [False, False, True]


def test_under_ten_people_give_nothing():
    assert summary_of([1.0] * 9) == []


@pytest.mark.parametrize("n", [10, 19, 30, 200])
def test_every_bin_holds_ten_people_and_can_be_recounted(cohort, n):
    rows = cohort[0][:n].assign(empty=np.nan, constant=1.0)
    pushes = pd.DataFrame(np.random.default_rng(n).normal(size=rows.shape), columns=rows.columns)
    for summary in binned_summary(attributions_of(rows, pushes), "NC"):
        json.dumps(asdict(summary), allow_nan=False)
        assert sum(part.n for part in summary.bins) + summary.suppressed == n
        for part in summary.bins:
            members = rows[summary.variable].isna() == part.missing
            if part.conditions:
                members = Rule(part.conditions, None).covers(rows)
            assert part.n == members.sum() >= 10
            assert part.mean == pytest.approx(-pushes[summary.variable][members].mean())

import numpy as np
import pytest

from rulekit.prepare.scale import BalancedScaler


def test_a_rare_item_spans_the_same_distance_as_a_common_one():
    rows = np.arange(100)
    table = np.column_stack([rows < 2, rows < 50, rows, np.ones(100)])
    scaled = BalancedScaler().fit_transform(table)
    assert np.ptp(scaled[:, :2], axis=0) == pytest.approx([2, 2])
    assert scaled[:, 2:].std(axis=0) == pytest.approx([1, 0])

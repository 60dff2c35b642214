import numpy as np
import pytest

from rulekit.cohort.synthetic.instruments import global_cdr


@pytest.mark.parametrize(
    ("boxes", "expected"),
    [
        ([0, 0.5, 0, 0, 0, 0], 0),
        ([0, 0.5, 0.5, 0, 0, 0], 0.5),
        ([0.5, 0, 0, 0, 0, 0], 0.5),
        ([0.5, 1, 1, 2, 0, 0], 1),
        ([1, 0, 0, 0, 0, 0], 0.5),  # never 0 once memory is 1
        ([1, 1, 1, 1, 3, 3], 1),
        ([1, 2, 2, 2, 0.5, 0], 1),  # three on one side and two on the other
        ([2, 2, 2, 1, 1, 3], 2),
        ([2, 3, 3, 3, 2, 2], 3),
        ([3, 3, 2, 2, 1, 1], 2),  # a tie goes to the score nearest memory's
    ],
)
def test_global_cdr_follows_the_scoring_rules(boxes, expected):
    assert global_cdr(np.array(boxes, dtype=float)[:, None]) == [expected]

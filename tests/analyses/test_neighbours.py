import numpy as np

from rulekit.analyses.neighbours import effect_ranges


def test_ranges_span_the_nearest_people_with_the_same_prediction():
    points = np.array([[0.0], [1], [3], [0.4], [9]])
    effects = np.array([[0.1], [0.3], [0.8], [5], [0.0]])
    ranges = effect_ranges(effects, points, np.array([0, 0, 0, 1, 0]), 1)
    np.testing.assert_allclose(ranges[:, 0], [0.2, 0.2, 0.5, np.nan, 0.8])


def test_a_person_is_in_their_own_neighbourhood_among_equals():
    ranges = effect_ranges(np.eye(30), np.zeros((30, 1)), np.zeros(30, dtype=int), 2)
    assert (ranges.diagonal() == 1).all()

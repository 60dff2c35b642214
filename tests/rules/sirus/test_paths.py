from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

from rulekit.forest.shallow import LEAF
from rulekit.rules.sirus.paths import Basis, PathCounts, Step

FIRST_SET = np.array([0, 2, 4, 6])
A, B, C = 1, 3, 5


def frequencies(trees, **options):
    ranked = PathCounts.of(np.array(trees), **options).ranked(FIRST_SET)
    return {"".join("abcABC"[step.column + 3 * step.above] for step in p): f for p, f in ranked}


def test_paths_ignore_split_order_and_ties_go_left_first():
    found = frequencies([[A, B, LEAF], [B, A, C], [LEAF] * 3, [A, LEAF, LEAF]])
    assert list(found.items()) == [
        *[(path, 0.5) for path in ("a", "ab", "A")],
        *[(path, 0.25) for path in ("aB", "Ab", "b", "B", "Bc", "BC")],
    ]


def test_siblings_apart_by_chance_tie_and_those_truly_apart_do_not():
    common = [[A, B, LEAF]] * 500
    close = frequencies(common + [[B, A, LEAF]] * 240 + [[B, LEAF, A]] * 260, settle_ties=True)
    assert list(close)[:2] == ["ab", "aB"]
    assert close["ab"] == close["aB"] == 0.75
    apart = frequencies(common + [[B, A, LEAF]] * 100 + [[B, LEAF, A]] * 400, settle_ties=True)
    assert (apart["ab"], apart["aB"]) == (0.6, 0.9)


def test_overlap_of_added_batches_follows_the_published_formula():
    rng = np.random.default_rng(0)
    trees = rng.permuted(np.tile([A, B, C], (400, 1)), axis=1)
    trees[:, 1:][rng.random((400, 2)) < 0.4] = LEAF
    f = np.array(list(frequencies(trees).values()))
    distinct = sorted(Counter([*f, 1.0]))
    overlaps = []
    for threshold in np.convolve(distinct, [0.5, 0.5], "valid"):
        chances = np.r_[1, norm.cdf((f - threshold) / np.sqrt(f * (1 - f) / 400))]
        overlaps.append((chances**2).sum() / chances.sum())
    counts = PathCounts.of(trees[:150]) + PathCounts.of(trees[150:])
    assert counts.overlap() == pytest.approx(np.mean(overlaps))


@pytest.mark.parametrize("seed", range(10))
def test_dependence_equals_matrix_rank_over_the_whole_space(seed):
    rng = np.random.default_rng(seed)
    space = np.array(list(product(range(4), repeat=3)))
    span, kept = Basis(), [np.ones(len(space))]
    for _ in range(60):
        steps = rng.integers([0, 1, 0], [3, 4, 2], size=(rng.integers(1, 3), 3))
        path = tuple(Step(*step) for step in steps.tolist())
        holds = np.all([(space[:, column] >= cut) == above for column, cut, above in path], axis=0)
        is_dependent = np.linalg.matrix_rank([*kept, holds]) == len(kept)
        assert (path in span) == is_dependent
        span.add(path)
        if not is_dependent:
            kept.append(holds)

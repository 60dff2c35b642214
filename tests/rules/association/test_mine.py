import gc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from rulekit._validation import as_frame
from rulekit.errors import InputError
from rulekit.forest.binning import fit_bins
from rulekit.rules.association import exhaustive as mining
from rulekit.rules.association.mine import _checked_table, mine_rules
from rulekit.rules.rule import Condition, Rule

FIGURES = ["antecedent support", "consequent support", "support", "confidence", "lift"]


def mixed_table(seed, n=150):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "scale": rng.choice([0, 0.5, 1, 2], n),
            "flag": rng.integers(0, 2, n).astype(float),
            "count": rng.integers(0, 3, n).astype(float),
            "gene": rng.choice(["e2", "e3", "e4"], n),
        }
    )
    y = np.array(["CN", "MCI", "AD"])[np.digitize(X.scale + rng.random(n), [1, 1.7])]
    return X.mask(rng.random(X.shape) < 0.1), y


def plain_items(X, items):
    for name, values in X.items():
        levels = sorted(values.dropna().unique())
        if items == "levels" or name == "gene":
            yield from (Condition(name, "in", [level]) for level in levels)
        else:
            yield from (Condition(name, op, cut) for op in (">=", "<") for cut in levels[1:])


def brute_force(X, y, support, confidence, length, items, weights):
    masks = {item: item.truth(X) == 1 for item in plain_items(X, items)}
    rules, total = {}, weights.sum()
    for size in range(1, length + 1):
        for chosen in combinations(masks, size):
            if len({(item.variable, item.op) for item in chosen}) < size:
                continue
            covered = np.all([masks[item] for item in chosen], axis=0)
            for label in set(y.tolist()):
                inside, of_label = weights @ covered, weights @ (y == label)
                hits = weights @ (covered & (y == label))
                if hits / total >= support and hits / inside >= confidence:
                    shares = [inside / total, of_label / total, hits / total, hits / inside]
                    rules[frozenset(chosen), label] = [*shares, shares[3] / shares[1]]
    return rules


def as_dict(rules):
    keys = zip(rules.antecedents, (label for (label,) in rules.consequents), strict=True)
    found = dict(zip(keys, rules[FIGURES].to_numpy().tolist(), strict=True))
    assert len(found) == len(rules)
    return found


def assert_same(found, expected):
    assert expected
    assert found.keys() == expected.keys()
    # Weights are held to 30 bits.
    np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), rtol=1e-7)


@pytest.mark.parametrize("items", ["thresholds", "levels"])
@pytest.mark.parametrize(("length", "weighted"), [(1, False), (3, False), (3, True), (5, False)])
def test_equals_brute_force(items, length, weighted):
    X, y = mixed_table(length)
    weights = np.random.default_rng(0).uniform(0.5, 3, len(y)) if weighted else np.ones(len(y))
    rules = mine_rules(X, y, 0.02, 0.5, length, items, sample_weight=weights)
    assert_same(as_dict(rules), brute_force(X, y, 0.02, 0.5, length, items, weights))


def test_equals_mlxtends_default_apriori():
    from mlxtend.frequent_patterns import apriori, association_rules

    X, y = mixed_table(7, n=400)
    items = dict(enumerate(plain_items(X, "levels")))
    baskets = pd.DataFrame({str(key): item.truth(X) == 1 for key, item in items.items()})
    frequent = apriori(baskets.join(pd.get_dummies(y)), 0.02, use_colnames=True, max_len=4)
    theirs = association_rules(frequent, min_threshold=0.613)  # no ratio of counts is this close
    theirs = theirs[[len(labels) == 1 and labels <= set(y) for labels in theirs.consequents]]
    theirs["antecedents"] = [frozenset(items[int(k)] for k in keys) for keys in theirs.antecedents]
    assert_same(as_dict(mine_rules(X, y, 0.02, 0.613, 3, "levels")), as_dict(theirs))


@pytest.mark.parametrize("items", ["thresholds", "levels"])
def test_continuous_rules_recount_and_keep_to_max_length(items):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"]).assign(c=np.arange(300) % 2)
    X, y = X.mask(rng.random(X.shape) < 0.05), X.a > 0.3
    rules = as_dict(mine_rules(X, y, 0.02, 0.99, 2, items))
    assert {len(conditions) for conditions, _ in rules} == {1, 2}
    for (conditions, label), figures in rules.items():
        counts = Rule(tuple(conditions), label).count(X, y)
        assert figures[2:] == pytest.approx([counts.support, counts.confidence, counts.lift])


def test_levels_of_a_continuous_column_are_its_decile_bands():
    X = pd.DataFrame({"a": np.arange(100.0)})
    rules = mine_rules(X, np.zeros(100), 0.01, 0, 2, "levels")
    masks = [Rule(tuple(conditions), 0).covers(X) for conditions in rules.antecedents]
    assert len(masks) == fit_bins(as_frame(X))[0].size == 10
    assert (np.sum(masks, axis=0) == 1).all()


def test_rule_exactly_at_min_support_is_kept():
    flag = np.arange(25) < 7  # 0.28 * 25 rounds above 7
    rules = mine_rules(pd.DataFrame({"a": flag, "b": flag}), flag, min_support=0.28)
    both = frozenset([Condition("a", ">=", 1), Condition("b", ">=", 1)])
    assert as_dict(rules)[both, True][2] == 7 / 25
    assert rules.attrs["min_people"] == 7


def test_rule_exactly_at_min_confidence_and_min_lift_is_kept():
    X, y = pd.DataFrame({"a": [1] * 5 + [0] * 5}), [1, 1, 1, 1, 0, 1, 0, 0, 0, 0]
    assert mine_rules(X, y, 0.1, 0.8, min_lift=1.6).lift.tolist() == [1.6, 1.6]
    assert mine_rules(X, y, 0.1, 0.8, min_lift=1.61).empty


@pytest.mark.parametrize("seed", range(6))
def test_max_rules_are_the_true_best(seed, monkeypatch):
    monkeypatch.setattr(mining, "_CHUNK", 2)  # so that the limits tighten along the way
    X, y = mixed_table(seed)
    confidence = [0, 0.9][seed % 2]
    every = mine_rules(X, y, 0.01, confidence, 4)
    best = mine_rules(X, y, 0.01, confidence, 4, max_rules=20)

    def standings(rules):
        return list(zip(-rules.lift, -rules.support, map(len, rules.antecedents), strict=True))

    assert standings(best) == sorted(standings(every))[:20]
    assert as_dict(best).items() <= as_dict(every).items()
    assert 20 < best.attrs["considered"] <= every.attrs["considered"]


def test_pausing_loses_nothing(monkeypatch):
    X, y = mixed_table(0)
    whole = mine_rules(X, y, 0.01, 0.3)
    monkeypatch.setattr(mining, "_CHUNK", 1)
    pd.testing.assert_frame_equal(mine_rules(X, y, 0.01, 0.3), whole)


@pytest.mark.parametrize("max_rules", [None, 15])
def test_row_and_column_order_do_not_matter(max_rules):
    X, y = mixed_table(1)
    order = np.random.default_rng(0).permutation(len(y))
    pd.testing.assert_frame_equal(
        mine_rules(X.iloc[order, ::-1], y[order], max_rules=max_rules),
        mine_rules(X, y, max_rules=max_rules),
    )


@pytest.mark.parametrize("max_rules", [None, 5])
@pytest.mark.parametrize("column", [[0, 1] * 5, [1] * 10, [np.nan] * 10])
def test_nothing_found_is_an_empty_table_with_its_columns(column, max_rules):
    rules = mine_rules(pd.DataFrame({"a": column}), [0, 0, 1, 1, 0] * 2, max_rules=max_rules)
    assert rules.empty
    assert list(rules.columns) == ["antecedents", "consequents", *FIGURES]


def test_a_class_of_zero_weight_is_absent():
    X, y = mixed_table(2)
    kept = y != "AD"
    weighted = mine_rules(X, y, sample_weight=kept.astype(float))
    assert_same(as_dict(weighted), as_dict(mine_rules(X[kept], y[kept])))


def test_too_many_rules_are_refused(monkeypatch):
    monkeypatch.setattr(mining, "MOST_RULES", 100_000)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 1)) + 0.3 * rng.normal(size=(100, 200))
    with pytest.raises(InputError, match=r"over 100,000 rules.*min_support.*max_rules.*max_length"):
        mine_rules(X, X[:, 0] > 0, min_support=0.01)


def test_the_forecast_is_near_the_true_size_of_a_search():
    X = np.random.default_rng(0).normal(size=(200, 10))
    table, _ = _checked_table(X, X[:, 0] > 0, None, "thresholds")
    search = mining._Search(table, mining.Limits(0.2, 1, 0, 3, "thresholds"), [0, 1])
    list(search)
    # 200 paths leave a sampling error near 10%.
    assert search._forecast(search._start().options[0]) == pytest.approx(search.considered, rel=0.3)


def test_too_long_a_search_is_refused_before_its_budget_is_spent(monkeypatch):
    counted, advance = [], mining.advance
    monkeypatch.setattr(mining, "MOST_WORK", 2 * 10**9)
    monkeypatch.setattr(mining, "advance", lambda *a: counted.append(advance(*a)) or counted[-1])
    X = np.random.default_rng(0).normal(size=(400, 200))
    with pytest.raises(InputError, match=r"too large a search.*min_support.*max_length"):
        mine_rules(X, np.arange(400) % 2, min_confidence=1)
    assert sum(sets for _, sets in counted) * mining._WORK_PER_SET < mining.MOST_WORK / 10


@pytest.mark.parametrize("support", [10, 0, -1, 1.0, np.nan])
def test_min_support_must_be_a_fraction(support):
    with pytest.raises(InputError, match="`min_support` is a fraction"):
        mine_rules(*mixed_table(0), min_support=support)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"min_confidence": 80}, "`min_confidence` is a fraction"),
        ({"min_lift": -1}, "min_lift"),
        ({"max_length": 0}, "max_length"),
        ({"max_rules": 1.5}, "max_rules"),
        ({"items": "level"}, "Did you mean 'levels'"),
    ],
)
def test_bad_settings_are_named(setting, message):
    with pytest.raises(InputError, match=message):
        mine_rules(*mixed_table(0), **setting)


@pytest.mark.parametrize("y", [[0, 1], [0, 1, None]])
def test_every_row_needs_a_label(y):
    with pytest.raises(InputError, match="one label for each of the 3 rows"):
        mine_rules([[0], [1], [2]], y)


def test_the_garbage_collector_is_left_on():
    mine_rules(*mixed_table(0))
    assert gc.isenabled()

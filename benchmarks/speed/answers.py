"""What contenders hand back, in one shape, and the checks that two answers agree.

A check takes our answer and a peer's, and returns whether it passed and what it found.
"""

import hashlib
from statistics import correlation

N_COMPARED = 10


def visits(people, ages):
    return {"value": [len(people), len(set(people)), float(ages.sum())]}


def rule_set(rules):
    """Take pairs of a label and its conditions, which are written like ``v3=1``."""
    lines = sorted(f"{label} {sorted(conditions)}" for label, conditions in rules)
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    return {"value": digest, "summary": f"{len(lines):,} rules"}


def selection(kept, n_informative, rounds):
    true = sum(column < n_informative for column in kept)
    summary = f"{true} of {n_informative} true columns, {len(kept) - true} false, {rounds} rounds"
    return {"chosen": [int(column) for column in kept], "summary": summary}


def rule_list(variables, accuracy):
    """Take each rule's variables. Cut points are left out, since ties may move them a level."""
    return {"chosen": [" ".join(sorted(names)) for names in variables], "accuracy": accuracy}


def attributions(values, accuracy):
    """Take people by variables."""
    return {"values": values[:N_COMPARED].ravel().tolist(), "accuracy": accuracy}


def ranking(table, scores):
    """Take the test people's scores, and count Harrell's pairs one event at a time."""
    time, event = table.y_test.to_numpy().T
    right = pairs = 0
    for row in (event == 1).nonzero()[0]:
        later = scores[(time > time[row]) | ((time == time[row]) & (event == 0))]
        right += (later < scores[row]).sum() + (later == scores[row]).sum() / 2
        pairs += len(later)
    return {"summary": f"concordance {right / pairs:.3f}"}


def discrimination(auc):
    return {"auc": auc, "summary": f"AUC {auc:.3f}"}


def coefficients(values):
    return {"values": values.tolist(), "summary": f"first coefficient {values[0]:.5f}"}


def identical(ours, theirs):
    same = ours["value"] == theirs["value"]
    return same, "identical" if same else "different"


def mostly_shared(ours, theirs):
    first, second = set(ours["chosen"]), set(theirs["chosen"])
    dice = 2 * len(first & second) / (len(first) + len(second))
    return dice >= 0.7, f"Dice {dice:.2f}"


def as_accurate(ours, theirs):
    points = 100 * (ours["accuracy"] - theirs["accuracy"])
    return points >= -0.3, f"{points:+.2f} points"


def as_discriminating(ours, theirs):
    gain = ours["auc"] - theirs["auc"]
    return gain >= -0.003, f"AUC {gain:+.3f}"


def same_coefficients(ours, theirs):
    gap = max(abs(a - b) for a, b in zip(ours["values"], theirs["values"], strict=True))
    return gap <= 1e-4, f"at most {gap:.0e} apart"


def correlated(ours, theirs):
    r = correlation(ours["values"], theirs["values"])
    return r >= 0.9, f"r {r:.3f}"


def alike_in_every_subset(ours, theirs):
    """The two studies hold out different people, so they differ by sampling error."""
    gap = max(abs(ours["accuracies"][name] - value) for name, value in theirs["accuracies"].items())
    return gap <= 0.02, f"at most {100 * gap:.1f} points apart"

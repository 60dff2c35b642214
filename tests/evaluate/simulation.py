"""A population with known truths, sampled plainly, under censoring weights or in clusters."""

import numpy as np
from scipy.special import expit, logit

from rulekit.evaluate.rule_evidence import rule_evidence

CLASSES = ("stable", "progressed")
DESIGNS = ("plain", "weighted", "clustered")


def study(seed, n, design="plain", share=0.3, gap=1.5):
    """Return labels, true probabilities, and the keywords that describe the design."""
    rng = np.random.default_rng(seed)
    is_case, noise, keywords = rng.random(n) < share, rng.normal(size=n), {}
    if design == "clustered":
        people = np.repeat(np.arange(n), rng.integers(1, 6, n))
        is_case, keywords = is_case[people], {"people": people}
        noise = 0.9 * noise[people] + np.sqrt(1 - 0.9**2) * rng.normal(size=len(people))
    marker = noise + gap * is_case
    if design == "weighted":
        chance_seen = np.where(is_case, 0.9, np.where(marker > 0.5, 0.3, 0.6))
        seen = rng.random(n) < chance_seen
        is_case, marker, keywords = is_case[seen], marker[seen], {"weights": 1 / chance_seen[seen]}
    risk = expit(logit(share) + gap * (marker - gap / 2))
    return np.array(CLASSES)[is_case.astype(int)], two_columns(risk), keywords


def two_columns(risk):
    return np.column_stack([1 - np.asarray(risk), risk])


def three_classes(seed, n):
    """Return labels out of alphabetical order, and probabilities with many ties."""
    rng = np.random.default_rng(seed)
    proba = rng.multinomial(7, rng.dirichlet(np.ones(3), n)) / 7
    codes = rng.multinomial(1, 0.8 * proba + 0.2 / 3).argmax(axis=1)
    return np.array(["NC", "MCI", "AD"])[codes], proba, ("NC", "MCI", "AD")


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in filter(None, intervals)])


def is_about_95(share):
    """Over 400 studies a true 95% has a standard error of 1.1 points; allow three."""
    return 0.917 <= share <= 0.983


def evidence_of(hits, false_alarms, misses, rejections):
    cell = np.repeat(np.arange(4), [hits, false_alarms, misses, rejections])
    return rule_evidence(cell < 2, cell % 2 == 0)

"""A small cohort with known causes, and pipelines fitted on it."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.pipeline import make_pipeline

from rulekit.explain.attributions import Attributions
from rulekit.prepare.encode import Encoder
from rulekit.prepare.impute import Imputer


def planted(n, seed=0, n_noise=6):
    """Return X and y. Memory is strong, apathy weak, and nine people in ten have ``older``."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "memory": rng.choice([0, 0.5, 1, 2], n, p=[0.45, 0.25, 0.2, 0.1]),
            "age": rng.normal(74, 8, n).round(1),
            "apathy": (rng.random(n) < 0.3) * 1.0,
            "older": (rng.random(n) < 0.9) * 1.0,
            "site": pd.Categorical(rng.choice([1.0, 2.0, 5.0], n)),
        }
    )
    for j in range(n_noise):
        kinds = [rng.normal(size=n), rng.random(n) < rng.uniform(0.1, 0.9), rng.integers(4, size=n)]
        X[f"noise{j}"] = kinds[j % 3] * 1.0
    score = 3 * (X.memory >= 1) + 0.08 * (X.age - 74) + 0.7 * X.apathy + 1.5 * X.older
    score += 1.2 * (X.site == 2) - 3.2
    y = np.where(rng.random(n) < expit(score), "AD", "NC")
    for name in ("age", "site"):
        X.loc[rng.random(n) < 0.05, name] = np.nan
    return X, y


def fitted(classifier, X, y, *transformers):
    return make_pipeline(Imputer(), Encoder(), *transformers, classifier).fit(X, y)


class Formula:
    """A classifier whose probability of "AD" is a given function of the raw table."""

    classes_ = ("AD", "NC")

    def __init__(self, risk):
        self.risk = risk
        self.rows_seen = 0

    def predict_proba(self, X):
        self.rows_seen += len(X)
        risk = np.asarray(self.risk(X), dtype=float)
        return np.column_stack([risk, 1 - risk])


def attributions_of(rows, pushes, risk=0.5):
    """Wrap given pushes toward "AD", by variable, as a method would return them."""
    toward = pd.DataFrame(pushes)[rows.columns].to_numpy(dtype=float)
    probabilities = np.tile([risk, 1 - risk], (len(rows), 1))
    values = np.stack([toward, -toward], axis=2)
    return Attributions("tree shap", rows, ("AD", "NC"), values, probabilities, probabilities)

"""Compile what the cross-check of rules will need, for a command that is compiling the rest.

numba compiles on one thread, so this runs as a process of its own, and shares only numba's cache.
"""

import numpy as np
import pandas as pd

from rulekit.evaluate.metrics import measure
from rulekit.explain.local import lime_values
from rulekit.explain.shapley import shap_values
from rulekit.models.forest import ForestClassifier


def warm_up() -> None:
    """Call each step on a toy table, in the order in which a study needs them."""
    X = pd.DataFrame(np.random.default_rng(0).integers(4, size=(60, 3)), columns=list("abc"))
    y = X["a"] // 2
    measure(y, np.eye(2)[y], (0, 1))
    forest = ForestClassifier(n_trees=2, random_state=0).fit(X, y)
    shap_values(forest, X, X)
    lime_values(forest, X, X)


if __name__ == "__main__":
    warm_up()

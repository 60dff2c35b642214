"""scikit-learn's logistic regression, whose penalty is ``C`` until 1.9 and ``alpha`` after."""

from typing import Any

from sklearn.linear_model import LogisticRegression

_TAKES_ALPHA = "alpha" in LogisticRegression().get_params()


def logistic_regression(C: float, **options: Any) -> LogisticRegression:
    """Return it unfitted. ``C`` is the inverse of the ridge's strength, and may be infinite."""
    penalty = {name: values[0] for name, values in penalty_grid(C).items()}
    return LogisticRegression(**penalty, **options)


def penalty_grid(*costs: float) -> dict[str, list[float]]:
    """Return values of ``C`` under the name, and on the scale, that this scikit-learn takes."""
    return {"alpha": [1 / C for C in costs]} if _TAKES_ALPHA else {"C": list(costs)}

"""The one shape in which every method says what moved a prediction."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rulekit._validation import is_nominal
from rulekit.errors import unknown_name

Scale = Literal["probability", "log-odds", "score"]
"""A score is a probability from a comparison of groups, which is nobody's risk."""


@dataclass(frozen=True, eq=False)
class LocalFit:
    """LIME's linear model around each person.

    Attributes:
        coefficients: (people, variables, classes). The change in probability from any other bin
            to the person's own. These are LIME's values.
        centred: The same change, measured from the average draw, as SHAP measures its own.
        r2: (people, classes). The share of the model's variance that the fit accounts for.
        noise: (people, classes). The unexplained variance, divided by the effective number of
            draws. It tells how large a value the seed alone could produce.
    """

    coefficients: NDArray[np.float64]
    centred: NDArray[np.float64]
    r2: NDArray[np.float64]
    noise: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Attributions:
    """How far each variable moves each person's prediction. These are participants' own values.

    Attributes
    ----------
    method : {"tree shap", "sampling shap", "kernel shap", "lime", "decomposition"}
    rows : DataFrame
        The people explained, with their raw values.
    classes : tuple
        In the order of the model's ``predict_proba``. Ask for a class by its label.
    values : ndarray of shape (people, variables, classes)
        On ``scale``.
    base : ndarray of shape (people, classes)
        With the sum of ``values`` it gives the model's output for SHAP, and the local fit's for
        LIME. In a decomposition it is what the values leave over.
    probabilities : ndarray of shape (people, classes)
        As the model predicts them.
    scale : {"probability", "log-odds"}
    fit : LocalFit or None
        LIME's linear models.

    Examples
    --------
    >>> import pandas as pd, rulekit
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = pd.DataFrame({"memory": [0, 0, 1, 1], "age": [70, 80, 70, 80]})
    >>> model = DecisionTreeClassifier().fit(X, ["NC", "NC", "AD", "AD"])
    >>> rulekit.shap_values(model, X, X).to_shap("AD").shape
    (4, 2)
    """

    method: str
    rows: pd.DataFrame
    classes: tuple[Hashable, ...]
    values: NDArray[np.float64]
    base: NDArray[np.float64]
    probabilities: NDArray[np.float64]
    scale: Scale = "probability"
    fit: LocalFit | None = None

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.rows.columns)

    def place_of(self, label: Hashable) -> int:
        """Return where a class lies on the last axis of the arrays."""
        if label not in self.classes:
            raise unknown_name("class", str(label), map(str, self.classes))
        return self.classes.index(label)

    def to_frame(self, label: Hashable) -> pd.DataFrame:
        """Return people by variables for one class. A positive value pushes toward it."""
        values = self.values[:, :, self.place_of(label)]
        return pd.DataFrame(values, index=self.rows.index, columns=self.rows.columns)

    def to_shap(self, label: Hashable | None = None) -> Any:
        """Return a ``shap.Explanation`` for shap's own plots, of one class or of all.

        A nominal variable's ``data`` are its levels' numbers, and its ``display_data`` the levels.
        """
        import shap

        place = slice(None) if label is None else self.place_of(label)
        numbers = self.rows.apply(lambda v: v.cat.codes.where(v.notna()) if is_nominal(v) else v)
        return shap.Explanation(
            self.values[:, :, place],
            self.base[:, place],
            numbers.to_numpy(dtype=float),
            display_data=self.rows.to_numpy(dtype=object),
            feature_names=list(self.variables),
            output_names=list(map(str, self.classes)) if label is None else None,
        )

    def importance(self, label: Hashable | None = None) -> dict[str, float]:
        """Return each variable's mean absolute value, largest first, for one class or over all."""
        values = self.values if label is None else self.values[:, :, [self.place_of(label)]]
        means = zip(self.variables, np.abs(values).mean(axis=(0, 2)).tolist(), strict=True)
        return dict(sorted(means, key=lambda item: (-item[1], item[0])))

    def head(self, n: int) -> Self:
        """Return the first ``n`` people alone."""
        fit = self.fit and LocalFit(*(array[:n] for array in vars(self.fit).values()))
        return replace(
            self,
            rows=self.rows.iloc[:n],
            values=self.values[:n],
            base=self.base[:n],
            probabilities=self.probabilities[:n],
            fit=fit,
        )

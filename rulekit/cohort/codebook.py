"""What the rest of the package may know about a variable."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Level = float | str
Kind = Literal["binary", "ordinal", "nominal", "continuous"]
Role = Literal["predictor", "prognostic", "optional", "refused"]


@dataclass(frozen=True)
class Substitute:
    """A newer test whose converted score fills an older test's column where that is empty.

    ``table`` gives the older test's score for each of the newer one's, and never falls.
    """

    name: str
    label: str
    table: Mapping[float, float]


@dataclass(frozen=True)
class Variable:
    """One column of a cohort's visits.

    Attributes
    ----------
    label : str
        A short phrase that can open a condition, such as "Paying bills".
    group : str
        Its form or modality in lower case. The settings ``with`` and ``without`` take groups.
    role : str
        A ``predictor`` is used by default, a ``prognostic`` variable by default in the progression
        tasks only, an ``optional`` one when asked for, a ``refused`` one never.
    levels : mapping
        The words for each code, in the scale's order. Empty if continuous.
    is_score : bool
        A clinical score, whose extremes are findings and never outliers.
    reason : str
        Why a variable that is not a predictor is set aside.
    low, high : float or None
        The closed range of valid values, if the source documents one.
    retired : bool
        The cohort no longer collects it.
    substitute : Substitute or None
        In a task, the test that stands in for it.

    Examples
    --------
    >>> Variable("SEX", "Sex", "binary", levels={1: "male", 2: "female"}).levels[2]
    'female'
    """

    name: str
    label: str
    kind: Kind
    group: str = "other"
    role: Role = "predictor"
    levels: Mapping[Level, str] = field(default_factory=dict)
    is_score: bool = False
    reason: str = ""
    low: float | None = None
    high: float | None = None
    retired: bool = False
    substitute: Substitute | None = None


Codebook = Mapping[str, Variable]
"""Variables by name, in an order that does not depend on a file's column order."""

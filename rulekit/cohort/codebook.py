"""What the rest of the package may know about a variable."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Level = float | str
Kind = Literal["binary", "ordinal", "nominal", "continuous"]
Role = Literal["predictor", "prognostic", "optional", "refused"]


@dataclass(frozen=True)
class Variable:
    """One column of a cohort's visits.

    Attributes:
        label: A short phrase that can open a condition, such as "Paying bills".
        group: Its form or modality in lower case. ``--with`` and ``--without`` take groups.
        role: A ``predictor`` is used by default, a ``prognostic`` variable by default in the
            progression tasks only, an ``optional`` one when asked for, a ``refused`` one never.
        levels: The words for each code, in the scale's order. Empty if continuous.
        is_score: A clinical score, whose extremes are findings and never outliers.
        reason: Why a variable that is not a predictor is set aside.
    """

    name: str
    label: str
    kind: Kind
    group: str = "other"
    role: Role = "predictor"
    levels: Mapping[Level, str] = field(default_factory=dict)
    is_score: bool = False
    reason: str = ""


Codebook = Mapping[str, Variable]
"""Variables by name, in an order that does not depend on a file's column order."""

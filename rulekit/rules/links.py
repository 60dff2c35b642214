"""From a score card's total to a risk."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._validation import Floats
from rulekit.errors import InputError

_FEWEST_GRID_STEPS = 100


@dataclass(frozen=True)
class Logistic:
    """Two classes: the log odds of the positive one are ``intercept + slope * total``."""

    intercept: float
    slope: float
    kind: Literal["logistic"] = "logistic"

    def at(self, totals: Floats, times: Floats) -> Floats:
        """Return (totals, times). The risk is the same at every time."""
        return np.repeat(expit(self.intercept + self.slope * totals)[:, None], len(times), axis=1)


@dataclass(frozen=True)
class Incidence:
    """Over time: ``1 - (1 - baseline(t)) ** exp(slope * total)``.

    ``baseline`` is the cumulative incidence at a total of zero, and runs in straight lines
    between ``times``, which start at zero.
    """

    times: tuple[float, ...]
    baseline: tuple[float, ...]
    slope: float
    kind: Literal["incidence"] = "incidence"

    @classmethod
    def of(
        cls,
        times: ArrayLike,
        baseline: ArrayLike,
        slope: float,
        until: float | None = None,
        events: ArrayLike = 1,
    ) -> Self:
        """Read a step function on a round grid, so that nobody's own time is kept.

        ``baseline`` holds from each of the sorted ``times`` to the next. The grid reaches
        ``until``, by default the last of them. A time with ten ``events`` or more, such as day
        365, joins the grid, which would otherwise smear its step.
        """
        times = np.asarray(times, dtype=float)
        until = float(times[-1] if until is None else until)
        digits = -int(np.floor(np.log10(until / _FEWEST_GRID_STEPS)))
        unit = 10.0**-digits
        step = max(size for size in (1, 2, 5) if size == 1 or until / (size * unit) >= 100) * unit
        grid = np.round(np.arange(np.ceil(until / step - 1e-9) + 1) * step, digits)
        is_shared = (np.asarray(events) >= FEWEST_PEOPLE) & (times < grid[-1])
        grid = np.union1d(grid, times[is_shared])
        values = np.r_[0.0, baseline][np.searchsorted(times, grid, side="right")]
        return cls(tuple(grid.tolist()), tuple(values.tolist()), float(slope))

    @property
    def until(self) -> float:
        return self.times[-1]

    def at(self, totals: Floats, times: Floats) -> Floats:
        """Return (totals, times). A time beyond the follow-up is refused."""
        if (outside := ~((times >= 0) & (times <= self.until))).any():
            raise InputError(
                f"This card gives risks at times from 0 to {self.until:g}, as far as follow-up "
                f"reached, and not at {times[outside][0]:g}. Use a `horizon` in that range."
            )
        baseline = np.minimum(np.interp(times, self.times, self.baseline), 1 - 1e-16)
        return -np.expm1(np.exp(self.slope * totals)[:, None] * np.log1p(-baseline)) + 0.0


@dataclass(frozen=True)
class RiskRow:
    """The risk within ``years`` (None for a diagnosis) at totals from ``low`` to ``high``."""

    low: int
    high: int
    years: float | None
    risk: float


@dataclass(frozen=True)
class RiskTable:
    """Risks as a paper prints them. Nothing is interpolated between its times."""

    rows: tuple[RiskRow, ...]
    kind: Literal["table"] = "table"

    @property
    def times(self) -> tuple[float, ...]:
        return tuple(sorted({row.years for row in self.rows if row.years is not None}))

    def at(self, totals: Floats, times: Floats) -> Floats:
        """Return (totals, times), with NaN for a total that no row holds."""
        if self.times and (absent := set(times.tolist()) - set(self.times)):
            listed = ", ".join(f"{years:g}" for years in self.times)
            raise InputError(
                f"This card's table gives risks at {listed} years, and not at {min(absent):g}. "
                "Use one of those as the `horizon`."
            )
        risks = np.full((len(totals), len(times)), np.nan)
        for row in self.rows:
            columns = np.full(len(times), True) if row.years is None else times == row.years
            risks[np.ix_((row.low <= totals) & (totals <= row.high), columns)] = row.risk
        return risks


Link = Logistic | Incidence | RiskTable

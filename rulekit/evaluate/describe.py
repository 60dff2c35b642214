"""The characteristics of a group of people, by class: a paper's "table 1"."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rulekit._privacy import FEWEST_PEOPLE
from rulekit._text import percent
from rulekit._validation import as_numbers, is_nominal, sorted_levels
from rulekit.cohort.codebook import Codebook, Kind, Level, Variable
from rulekit.evaluate.sample import class_codes

_MOST_ORDINAL_LEVELS = 6


@dataclass(frozen=True)
class LevelCount:
    """The rows at one level, and their share of the rows with a value."""

    label: str
    n: int
    share: float | None

    @property
    def text(self) -> str:
        label = f"{self.label}:" if self.label[-1:].isdigit() else self.label
        return f"{label} {percent(self.share)}"


@dataclass(frozen=True)
class Summary:
    """The ``n`` values of one variable in one group, unweighted. Under ten are only counted.

    It holds no extreme, which would be someone's value. A long scale has no ``levels``.
    """

    n: int
    missing_share: float | None
    mean: float | None
    sd: float | None
    quartiles: tuple[float, ...] | None
    levels: tuple[LevelCount, ...]

    @property
    def text(self) -> str:
        """The summary as one cell: "72.4 (7.7)", or "No 40%, Yes 60%"."""
        if self.n and self.levels:
            return ", ".join(level.text for level in self.levels if level.n)
        if self.mean is None or self.sd is None:
            return "too few" if self.n else "no values"
        return f"{_figure(self.mean)} ({_figure(self.sd)})"


@dataclass(frozen=True)
class Characteristic:
    """A variable among everyone, and in each class."""

    variable: str
    label: str
    kind: Kind
    overall: Summary
    by_class: tuple[Summary, ...]


@dataclass(frozen=True)
class Description:
    """``n_by_class`` and each row's ``by_class`` are in the order of ``classes``."""

    classes: tuple[Hashable, ...]
    n_by_class: tuple[int, ...]
    rows: tuple[Characteristic, ...]


def describe(
    X: pd.DataFrame, y: ArrayLike, classes: Sequence[Hashable], codebook: Codebook
) -> Description:
    """Summarise each column of ``X`` among everyone and by class, in the codebook's words."""
    codes = class_codes(y, classes)
    rows = []
    for name in X.columns:
        variable, values = codebook[name], X[name]
        levels = shown_levels(variable, values)
        by_class = tuple(summarise(values[codes == k], levels) for k in range(len(classes)))
        overall = counted(values) if has_small_class(values, codes) else summarise(values, levels)
        rows.append(Characteristic(name, variable.label, variable.kind, overall, by_class))
    n_by_class = tuple(np.bincount(codes, minlength=len(classes)).tolist())
    return Description(tuple(classes), n_by_class, tuple(rows))


def shown_levels(variable: Variable, *columns: pd.Series) -> dict[Level, str]:
    """Return the words for the codebook's levels and any others seen; none for a long scale."""
    if variable.kind == "continuous":
        return {}
    seen = {level for values in columns for level in values.dropna().unique().tolist()}
    others = sorted_levels(seen - set(variable.levels))
    levels = {**variable.levels, **{level: str(level).removesuffix(".0") for level in others}}
    return {} if variable.kind == "ordinal" and len(levels) > _MOST_ORDINAL_LEVELS else levels


def summarise(values: pd.Series, levels: dict[Level, str]) -> Summary:
    """Summarise a column that is indexed by person, counting it at each of ``levels``."""
    present = values.dropna()
    n = len(present)
    if 0 < present.index.nunique() < FEWEST_PEOPLE:
        return counted(values)
    counts = present.value_counts().to_dict() if levels else {}
    numbers = np.empty(0) if is_nominal(values) else as_numbers(present)
    return replace(
        counted(values),
        mean=float(numbers.mean()) if len(numbers) else None,
        sd=float(numbers.std(ddof=1)) if len(numbers) else None,
        quartiles=tuple(np.quantile(numbers, [0.25, 0.5, 0.75]).tolist()) if len(numbers) else None,
        levels=tuple(
            LevelCount(label, counts.get(level, 0), counts.get(level, 0) / n if n else None)
            for level, label in levels.items()
        ),
    )


def has_small_class(values: pd.Series, codes: NDArray[np.intp]) -> bool:
    """Tell whether the whole, less the other classes, would give away a class that is withheld."""
    present = values.notna().to_numpy()
    sizes = (values.index[present & (codes == code)].nunique() for code in np.unique(codes))
    return any(0 < size < FEWEST_PEOPLE for size in sizes)


def counted(values: pd.Series) -> Summary:
    """Return a summary that holds only how many values there are."""
    n = int(values.count())
    missing_share = 1 - n / len(values) if len(values) else None
    return Summary(n, missing_share, mean=None, sd=None, quartiles=None, levels=())


def _figure(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:#.3g}".removesuffix(".")

"""A score card: a row for each variable, whole points for its bands, and a risk for the total."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rulekit._plotting import bars
from rulekit._text import percent, plural
from rulekit._validation import Floats, named_frame
from rulekit.cohort.codebook import Codebook
from rulekit.errors import InputError
from rulekit.rules.bands import Item
from rulekit.rules.combine import ClassWeights
from rulekit.rules.links import Incidence, Link, Logistic, RiskTable
from rulekit.rules.model import RuleModel, Side, Term, truth_table
from rulekit.rules.rule import Rule
from rulekit.rules.spans import spans_of
from rulekit.rules.wording import band_text, variable_named
from rulekit.task.outcome import PROGRESSED, STABLE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

USUAL_YEARS = (1.0, 3.0, 5.0)


@dataclass(frozen=True, repr=False)
class ScoreCard(RuleModel):
    """A rule model whose rules are steps on one variable each, worth whole points.

    Steps on the same variable add up, and ``items`` reads them as bands. A blank item adds its
    mean points in training.

    Attributes
    ----------
    risk : Logistic, Incidence, RiskTable or None
        From the total to the risk of ``positive``. A card without it only ranks people.
    shares : tuple of float, or None
        How often each step held in training. None for a card that was typed in.
    horizon : float or None
        The time at which ``predict_proba`` gives the risk, if the risk grows with time.

    Examples
    --------
    >>> from rulekit.rules.rule import Condition
    >>> def from_age(years):
    ...     return Rule((Condition("age", ">=", years),), "progressed")
    >>> card = ScoreCard.of({from_age(70): 1, from_age(80): 2}, Logistic(-2.0, 0.5))
    >>> [band.points for band in card.items[0].bands]
    [0, 1, 3]
    >>> card.points(pd.DataFrame({"age": [69, 85]})).tolist()
    [0.0, 3.0]
    """

    link: Literal["softmax", "points"]  # type: ignore[assignment]
    risk: Link | None = None
    shares: tuple[float, ...] | None = None
    horizon: float | None = None

    @classmethod
    def of(
        cls,
        steps: Mapping[Rule, int],
        risk: Link | None,
        X: pd.DataFrame | None = None,
        y: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        *,
        counts: Floats | None = None,
        classes: tuple[Hashable, ...] = (STABLE, PROGRESSED),
        positive: Hashable | None = None,
        horizon: float | None = None,
    ) -> Self:
        """Return the card of these steps. ``X`` holds the training people, and ``y`` their classes.

        ``counts`` may stand for ``y`` and ``weights``: for each step, where it is true and where
        false, the head count and then the weight of each of the ``classes``, or of all together.
        """
        if X is not None and counts is None:
            outcome = ClassWeights.of(np.zeros(len(X)) if y is None else y, weights)
            classes = classes if y is None else outcome.classes
            truths = truth_table(list(steps), X).T
            counts = np.stack([truths == 1, truths == 0], 1) @ np.c_[np.ones(len(X)), outcome.mass]
        sides: list[tuple[Side | None, Side | None]] = [(None, None)] * len(steps)
        shares = None
        if counts is not None:
            true, false = counts[:, :, 1:].sum(axis=2).T
            shares = tuple((true / np.maximum(true + false, np.finfo(float).tiny)).tolist())
            if counts.shape[2] > 2:
                sides = [(Side.of(a[0], a[1:]), Side.of(b[0], b[1:])) for a, b in counts]
        terms = tuple(
            Term(rule, (), (), (), *pair, points=int(worth))
            for (rule, worth), pair in zip(steps.items(), sides, strict=True)
        )
        positive = classes[-1] if positive is None else positive
        card = cls("score", classes, terms, (), "points", positive, None, shares, horizon)
        spans = () if X is None else spans_of(X, card.variables)
        return replace(card, spans=spans).with_risk(risk)

    def with_risk(self, risk: Link | None) -> Self:
        """Return the same points with another link from the total to the risk."""
        # A logistic card's terms are log odds, as in any other rule model. Otherwise, points.
        is_logistic = isinstance(risk, Logistic)
        intercept, slope = (risk.intercept, risk.slope) if isinstance(risk, Logistic) else (0, 1)

        def toward_positive(score: float) -> tuple[float, ...]:
            return tuple(float(score) if x == self.positive else 0.0 for x in self.classes)

        shares = self.shares or (0.0,) * len(self.terms)
        terms = tuple(
            replace(
                term,
                then=toward_positive(slope * worth),
                otherwise=toward_positive(0),
                undecided=toward_positive(slope * worth * share),
            )
            for term, worth, share in zip(self.terms, self._points(), shares, strict=True)
        )
        link: Any = "softmax" if is_logistic else "points"
        return replace(
            self, terms=terms, intercept=toward_positive(intercept), link=link, risk=risk
        )

    @cached_property
    def items(self) -> tuple[Item, ...]:
        """Each variable with its bands and their points."""
        steps: dict[str, dict[Rule, int]] = {name: {} for name in self.variables}
        for rule, worth in zip(self.rules, self._points(), strict=True):
            steps[rule.variables[0]][rule] = worth
        spacing = {span.variable: span.step for span in self.spans}
        return tuple(Item.of(name, rules, spacing.get(name)) for name, rules in steps.items())

    @property
    def totals(self) -> list[int]:
        """Every total that someone with no blank item can reach."""
        totals = {0}
        for item in self.items:
            totals = {total + band.points for total in totals for band in item.bands}
        return sorted(totals)

    @property
    def times(self) -> tuple[float, ...]:
        """The times to quote: 1, 3 and 5 as far as follow-up reached, and the horizon."""
        if isinstance(self.risk, Incidence):
            usual = [years for years in USUAL_YEARS if years <= self.risk.until]
            return tuple(sorted({*usual, *filter(None, [self.horizon])})) or (self.risk.until,)
        return self.risk.times if isinstance(self.risk, RiskTable) else ()

    def truths(self, X: Any) -> Floats:
        """As for any rule model, but a level known to be new is undecided, like a blank."""
        frame = named_frame(X)
        truths = super().truths(frame)
        for span in self.spans:
            steps = [span.variable in rule.variables for rule in self.rules]
            if span.is_complete and any(steps):
                truths[np.ix_(~frame[span.variable].isin(span.levels), steps)] = np.nan
        return truths

    def knowing(self, codebook: Codebook) -> Self:
        """Return the card on which documented levels score as printed, though nobody held them."""
        spans = tuple(
            replace(span, is_complete=False)
            if codebook[span.variable].levels.keys() - set(span.levels)
            else span
            for span in self.spans
        )
        return replace(self, spans=spans)

    def points(self, X: Any) -> Floats:
        """Return each person's total. A blank item adds its training mean; if typed in, NaN."""
        truths = self.truths(X)
        if self.shares is not None:
            truths = np.where(np.isnan(truths), self.shares, truths)
        return truths @ np.array(self._points(), dtype=float)

    def item_points(self, X: Any) -> pd.DataFrame:
        """Return (people, items): the points of each answer, and NaN for a blank."""
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self._item_points(X), index=index, columns=list(self.variables))

    def point_range(self, X: Any) -> NDArray[np.int64]:
        """Return (people, 2): the lowest and highest total, whatever the blank items hold."""
        points = self._item_points(X)
        limits = [item.low for item in self.items], [item.high for item in self.items]
        totals = [np.where(np.isnan(points), limit, points).sum(axis=1) for limit in limits]
        return np.column_stack(totals).astype(np.int64)

    @property
    def most_blank(self) -> int:
        """How many items may be blank before even the range of risk is withheld."""
        return len(self.variables) // 2

    def withheld(self, X: Any) -> NDArray[np.bool_]:
        """Return who gets no single risk: over half is blank or, on a typed-in card, anything."""
        blank = np.isnan(self._item_points(X)).sum(axis=1)
        return blank > (0 if self.shares is None else self.most_blank)

    def risk_of(self, totals: ArrayLike, times: ArrayLike | None = None) -> Floats:
        """Return (totals, times). Without ``times``: the card's own, or one column if none."""
        if self.risk is None:
            raise InputError("This card has points but no risks. Give it some with `recalibrate`.")
        asked = np.atleast_1d(np.asarray((self.times or 0) if times is None else times, float))
        return self.risk.at(np.atleast_1d(np.asarray(totals, dtype=float)), asked)

    def predict_risk(self, X: Any, times: ArrayLike | None = None) -> Floats:
        """Return (people, times), however much is blank. See also ``withheld``."""
        return self.risk_of(self.points(X), times)

    def predict_proba(self, X: Any) -> Floats:
        """Return (people, classes), at ``horizon`` if the risk grows with time."""
        if self.horizon is None and len(self.times) > 1:
            raise InputError("This card's risk depends on the time. Use predict_risk(X, times).")
        risk = self.predict_risk(X, self.horizon)
        return np.where([label == self.positive for label in self.classes], risk, 1 - risk)

    def card(self, times: ArrayLike | None = None) -> pd.DataFrame:
        """Return the ``risk`` of each total of ``points``, and by ``years`` if it grows."""
        totals = self.totals
        if not self.times:
            return pd.DataFrame({"points": totals, "risk": self.risk_of(totals)[:, 0]})
        years = np.atleast_1d(np.asarray(self.times if times is None else times, dtype=float))
        rows = pd.MultiIndex.from_product([totals, years], names=["points", "years"])
        return pd.DataFrame({"risk": self.risk_of(totals, years).ravel()}, rows).reset_index()

    @property
    def feature_importances_(self) -> pd.Series:
        """Each variable's share of the card's range of points."""
        widths = pd.Series(
            {item.variable: item.high - item.low for item in self.items}, dtype=float
        )
        return widths / (widths.sum() or 1)

    def bands(self, codebook: Codebook | None = None) -> pd.DataFrame:
        """Return a row per band: its ``variable``, the ``band`` in words, and its ``points``."""
        known = {span.variable: span.as_variable() for span in self.spans} | dict(codebook or {})
        rows = [
            (variable.label, band_text(band, variable, item), band.points)
            for item in self.items
            for variable in [variable_named(item.variable, known)]
            for band in item.bands
        ]
        return pd.DataFrame(rows, columns=["variable", "band", "points"])

    def plot(self, ax: "Axes | None" = None, codebook: Codebook | None = None) -> "Axes":
        """Draw the points of each band that earns any, and return the Axes."""
        bands = self.bands(codebook).query("points != 0")
        labels = (bands["variable"] + ": " + bands["band"]).tolist()
        ax = bars(labels, bands["points"].tolist(), "Points", ax)
        ax.locator_params(axis="x", integer=True)
        return ax

    def __repr__(self) -> str:
        totals = self.totals
        lines = [
            f"Score card with {plural(len(self.items), 'item')}, "
            f"for {totals[0]} to {totals[-1]} points"
        ]
        width = max(map(len, self.variables), default=0)
        for name, rows in self.bands().groupby("variable", sort=False):
            bands = " | ".join(f"{band}: {points}" for _, band, points in rows.to_numpy())
            lines.append(f"  {name:{width}}  {bands}")
        if self.risk is not None:
            ends = self.risk_of([totals[0], totals[-1]]).T
            times = [f" by time {time:g}" for time in self.times] or [f" of {self.positive}"]
            lines += [
                f"Risk{time}: {percent(low)} to {percent(high)}"
                for time, (low, high) in zip(times, ends, strict=True)
            ]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        html = self.bands().set_index(["variable", "band"]).to_html()
        if self.risk is None:
            return html
        table = self.card()
        risks = table.set_index(list(table.columns[:-1]))
        return html + (risks.unstack() if self.times else risks).to_html(float_format=percent)

    def _item_points(self, X: Any) -> Floats:
        earned = self.truths(X) * self._points()
        points = np.zeros((len(earned), len(self.variables)))
        for rule, column in zip(self.rules, earned.T, strict=True):
            points[:, self.variables.index(rule.variables[0])] += column
        return points

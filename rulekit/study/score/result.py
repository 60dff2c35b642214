"""All that is known of a score card: its points, its risks and how well it does."""

from dataclasses import dataclass, field

from rulekit.cohort.codebook import Codebook
from rulekit.evaluate.calibration import RiskBin
from rulekit.evaluate.estimate import Estimate
from rulekit.evaluate.incidence import IncidenceCurve
from rulekit.evaluate.survival.pooling import Pooled
from rulekit.evaluate.survival.sample_size import SampleSize
from rulekit.rules.card import ScoreCard
from rulekit.rules.rule import Condition
from rulekit.study.fields import OMITTED

MEASURES = ("auc", "brier", "observed_expected", "intercept", "slope")


@dataclass(frozen=True)
class PrintedBand:
    """The values that meet all the ``conditions``; with none, every other level."""

    text: str
    points: int
    conditions: tuple[Condition, ...]


@dataclass(frozen=True)
class PrintedItem:
    """``chosen`` is the share of the cross-validation's cards that hold this variable too."""

    variable: str
    label: str
    bands: tuple[PrintedBand, ...]
    chosen: float | None


@dataclass(frozen=True)
class TotalRisk:
    points: int
    years: float
    risk: float


@dataclass(frozen=True)
class PrintedCard:
    """For two classes, the only time in ``years`` is 0."""

    items: tuple[PrintedItem, ...]
    years: tuple[float, ...]
    risks: tuple[TotalRisk, ...]


@dataclass(frozen=True)
class Benefit:
    """The net benefit of acting at a risk of ``threshold`` or more, and of acting on everyone."""

    threshold: float
    model: Estimate
    everyone: float


@dataclass(frozen=True)
class AtTime:
    """The measures at one time. A model that gives no risk then has only an ``auc``."""

    years: float
    events: int
    auc: Estimate
    brier: Estimate
    observed_expected: Estimate
    intercept: Estimate
    slope: Estimate
    calibration: tuple[RiskBin, ...] = ()
    net_benefit: tuple[Benefit, ...] = ()


@dataclass(frozen=True)
class Gain:
    """One model's measure less another's, on the same people. The last two are at the horizon."""

    concordance: Estimate
    auc: Estimate
    brier: Estimate


@dataclass(frozen=True)
class Assessment:
    """One model in one group of people. For two classes the concordance is the AUC.

    ``card_gain`` is the card less this model.
    """

    n: int
    events: int
    concordance: Estimate
    by_time: tuple[AtTime, ...]
    card_gain: Gain | None = None

    def at(self, years: float) -> AtTime | None:
        return next((each for each in self.by_time if each.years == years), None)


@dataclass(frozen=True)
class Centre:
    """One centre, or ``merged`` small ones, measured with models that never saw it."""

    merged: int
    n: int
    events: int
    concordance: Estimate
    observed_expected: Estimate


@dataclass(frozen=True, kw_only=True)
class BetweenCentres(Assessment):
    """The centres' pooled measures. ``spread`` has each main measure's prediction interval."""

    each: tuple[Centre, ...]
    spread: dict[str, Pooled]


@dataclass(frozen=True)
class ModelEvidence:
    """``is_compared`` marks a published or typed-in score, measured in its own population."""

    model: str
    title: str
    internal: Assessment | None = None
    centres: BetweenCentres | None = None
    external: Assessment | None = None
    is_compared: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class RiskGroup:
    """The people with totals from ``low`` to ``high``. Figures are at the horizon.

    Attributes:
        sensitivity, specificity: Of calling this group and those above it positive.
        with_onsets_before_death, with_iller_dropouts: The observed risk, had events gone unseen.
    """

    name: str
    low: int
    high: int
    n: int
    events: int | None = None
    predicted: float | None = None
    observed: Estimate = field(default_factory=Estimate)
    sensitivity: Estimate | None = None
    specificity: Estimate | None = None
    with_onsets_before_death: float | None = None
    with_iller_dropouts: float | None = None
    incidence: IncidenceCurve | None = None


@dataclass(frozen=True)
class CardSubgroup:
    """``assessment`` is None where there are too few people or events."""

    grouping: str
    level: str
    n: int
    assessment: Assessment | None


@dataclass(frozen=True)
class CohortEvidence:
    """The card's people in one cohort. Those ``withheld`` left too many items blank for a risk.

    Counts are of ``unit``: "people", or "rows" where some people have several. ``records_death``
    is None unless the task is a cohort's progression. Under ten scored over ``highest_total``.
    ``has_enough`` and ``people_ill_by_horizon`` go by people, whatever the unit.
    """

    name: str
    unit: str
    n: int
    events: int
    events_by_horizon: int
    competing: int
    records_death: bool | None
    withheld: int
    median_follow_up: float | None
    longest_follow_up: float | None
    highest_total: int
    risk_groups: tuple[RiskGroup, ...]
    subgroups: tuple[CardSubgroup, ...]
    has_enough: bool = field(metadata=OMITTED)
    people_ill_by_horizon: int = field(metadata=OMITTED)


@dataclass(frozen=True)
class Ratio:
    """A hazard or odds ratio: for one unit more, or for a ``level`` against the ``reference``.

    ``step`` is the power of ten for which it is printed, where one unit is too much or too little.
    """

    variable: str
    label: str
    level: str | None
    reference: str | None
    ratio: Estimate
    step: float
    for_step: Estimate


@dataclass(frozen=True)
class Tier:
    """A card with one more kind of test, against the card without it on the same people."""

    name: str
    n: int
    events: int
    variables: tuple[str, ...]
    concordance: Estimate
    gain: Gain | None


@dataclass(frozen=True)
class Recalibration:
    """The saved card on new people, and the updated one by cross-validation."""

    refitted_slope: bool
    before: Assessment
    after: Assessment


@dataclass(frozen=True)
class CardDesign:
    """The question, and how it was answered.

    Attributes:
        over_time: Whether the outcome is a time to an event, rather than one of two classes.
        candidates: The variables that the card could choose from.
        left_out: The other variables, each with the reason.
        developed: For a saved card, the cross-validated concordance that its file records.
        overstatement: The factor by which the development cohort's risk at the horizon would
            rise if its competing events counted as losses. None if it has none.
    """

    event: str
    competing: str | None
    over_time: bool
    horizon: float
    n_folds: int
    n_repeats: int
    candidates: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)
    developed: float | None = None
    overstatement: float | None = None


@dataclass(frozen=True, kw_only=True)
class CardResult:
    """A score card with its evidence. A saved card that is validated has no ``development``.

    Attributes:
        models: The card first, then what it is compared with.
        cautions: What must be said wherever the card is shown.
        model: The card itself, ready to ``predict_risk`` or ``save``.
    """

    card: PrintedCard
    verdict: str
    models: tuple[ModelEvidence, ...]
    design: CardDesign
    development: CohortEvidence | None = None
    external: CohortEvidence | None = None
    sample_size: SampleSize | None = None
    ratios: tuple[Ratio, ...] = ()
    tiers: tuple[Tier, ...] = ()
    recalibration: Recalibration | None = None
    cautions: tuple[str, ...] = ()
    model: ScoreCard = field(metadata=OMITTED, repr=False)
    codebook: Codebook = field(metadata=OMITTED, repr=False)

    @property
    def years(self) -> tuple[float, ...]:
        """The times at which risks are given; none for two classes."""
        return self.card.years if self.design.over_time else ()

    @property
    def cohorts(self) -> list[CohortEvidence]:
        return [cohort for cohort in (self.development, self.external) if cohort]

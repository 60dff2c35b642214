"""Everything that can be set, with its default. A recipe and a user's file share this shape."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _listed(value: Any) -> Any:
    """Accept "a,b" and ["a,b"] for ["a", "b"], as the command line gives them."""
    parts = [value] if isinstance(value, str) else value
    if isinstance(parts, list | tuple) and all(isinstance(part, str) for part in parts):
        return [name.strip() for part in parts for name in part.split(",") if name.strip()]
    return value


Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Criteria = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Years = Annotated[float, Field(ge=0, le=100)]


class SettingsGroup(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)


class GraphSettings(SettingsGroup):
    """Those left unset are ``GcnClassifier``'s defaults."""

    similarity: Names | None = None
    n_neighbors: Annotated[int, Field(ge=1, le=1_000)] | None = None
    n_layers: Annotated[int, Field(ge=1, le=20)] | None = None
    width: Annotated[int, Field(ge=1, le=1_024)] | None = None
    epochs: Count | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    alpha: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None


class ForecastSettings(SettingsGroup):
    """``docs/settings.md`` explains each field."""

    model: str = "rf"
    predictors: Names | None = None
    history: bool = False
    max_variables: Count = 100
    max_pairs: Annotated[int, Field(ge=100)] = 10_000
    mixed_score: Names = ("severity",)
    svm_predictors: Names = ("age", "apoe", "severity")
    ablations: tuple[Names, ...] | None = None
    top: Count = 25
    start: Annotated[str, Field(pattern=r"^[0-9]{4}-(0[1-9]|1[0-2])$")] | None = None
    months: Annotated[int, Field(ge=1, le=240)] = 60


Metric = Literal["accuracy", "precision", "recall", "f1", "auc"]


class Preparation(SettingsGroup):
    max_missing: Share = 0.5
    min_differing: Count = 10
    max_same: Share | None = None
    imputer: Literal["mean", "median", "knn", "iterative", "forest"] = "mean"
    resampler: Literal[
        "none", "undersample", "oversample", "smote", "borderline", "adasyn", "smote_tomek"
    ] = "none"
    rare_share: Share = 0.03
    cramers_v: Share = 0.7
    keep: Literal["outcome", "first"] = "outcome"


class FeatureSelection(SettingsGroup):
    method: Literal["boruta", "rfe", "none"] = "boruta"
    ranker: Literal["rf", "svm", "gb"] = "rf"
    n_features: Count | None = None
    trees: Annotated[int, Field(ge=1, le=10_000)] = 100
    rounds: Annotated[int, Field(ge=10, le=1_000)] = 100
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    importance: Literal["oob", "gini"] = "oob"
    reuse_baseline: bool = False


class ForestSettings(SettingsGroup):
    n_trees: Annotated[int, Field(ge=1, le=10_000)] | None = None
    max_leaves: Annotated[int, Field(ge=2)] | Literal["unbounded"] | None = None


class SvmSettings(SettingsGroup):
    C: Annotated[float, Field(gt=0)] | None = None
    gamma: Annotated[float, Field(gt=0)] | Literal["scale"] | None = None
    kernel: Literal["rbf", "linear"] | None = None


class NeighbourSettings(SettingsGroup):
    n_neighbors: Count | None = None


class XgbSettings(SettingsGroup):
    n_estimators: Annotated[int, Field(ge=1, le=10_000)] | None = None
    max_depth: Annotated[int, Field(ge=1, le=30)] | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None


class AssociationSettings(SettingsGroup):
    """Unless they are set, a diagnosis is mined by confidence and progression by lift."""

    min_support: Annotated[float, Field(gt=0, lt=1)] = 0.05
    min_confidence: Share | None = None
    min_lift: Annotated[float, Field(ge=1)] | None = None
    max_length: Count = 3
    items: Literal["thresholds", "levels"] = "thresholds"
    ranking: Literal["diverse", "lift"] = "diverse"
    positive_only: bool = False


class SirusSettings(SettingsGroup):
    n_trees: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    p0: Annotated[float, Field(gt=0, lt=1)] | Literal["cv"] | None = None
    combine: Literal["logistic", "mean"] = "logistic"


class TrialSettings(SettingsGroup):
    risk_reduction: Annotated[float, Field(gt=0, lt=1)] = 0.25
    power: Annotated[float, Field(ge=0.5, lt=1)] = 0.8


class Published(SettingsGroup):
    """Figures that a paper quotes for one model on one task."""

    subset: str
    horizon: Years = 0
    model: str
    figures: dict[Metric, Share]


class SummarySettings(SettingsGroup):
    """A table across the tasks of ``run``. ``published`` is shown on real ``cohort`` data only."""

    title: str
    when: Literal["now", "ahead", "any"] = "any"
    features: Literal["all", "selected", "common"] = "selected"
    external: bool = False
    cohort: str | None = None
    published: tuple[Published, ...] = ()
    caveat: str = ""


class TaskSettings(SettingsGroup):
    """What is asked of a cohort."""

    subset: str | None = None
    horizon: Years | None = None
    subsets: Names = ("nc_ad", "nc_mci", "mci_ad", "nc_mci_ad", "mci_progression", "nc_progression")
    predictors: Names | None = None
    with_: Names = Field(default=(), alias="with")
    without: Names = ()
    where: Criteria = ()
    dementia: Literal["ad", "any"] | None = None
    keep_prevalent: bool = False
    late_entry: bool = False
    positive: str | None = None
    harmonise: bool = True
    conversions: Path | None = None

    def task_options(self) -> dict[str, Any]:
        """Return the arguments of ``Cohort.task``."""
        return {
            name: getattr(self, name) for name in TaskSettings.model_fields if name != "subsets"
        }


class SelectionSettings(SettingsGroup):
    """All that the filters and feature selection may read."""

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    inner_folds: Annotated[int, Field(ge=2, le=10)] = 3
    prepare: Preparation = Preparation()
    selection: FeatureSelection = FeatureSelection()


class FitSettings(SelectionSettings):
    """All that fitting a classifier may read."""

    outliers: Literal["pool", "mode", "none"] = "pool"
    rf: ForestSettings = ForestSettings()
    svm: SvmSettings = SvmSettings()
    knn: NeighbourSettings = NeighbourSettings()
    xgb: XgbSettings = XgbSettings()
    gcn: GraphSettings = GraphSettings()

    def parameters(self, model: str) -> dict[str, Any]:
        """Return the hyperparameters that were set for a classifier."""
        section = getattr(self, model, None)
        chosen = section.model_dump(exclude_none=True) if section else {}
        return {key: None if value == "unbounded" else value for key, value in chosen.items()}


class Settings(FitSettings, TaskSettings):
    """Everything that can be set for one study. The manual's page of settings explains each field.

    `load_settings` makes one from a file or a recipe too, and words its errors plainly.

    Examples
    --------
    >>> Settings(subset="mci_progression", keep=["age"]).items
    8
    """

    data: Path | None = None
    map: Path | None = None
    target: str | None = None
    id: str | None = None
    time: str | None = None
    event: str | None = None
    adni: Path | None = None
    external: str | None = None
    external_map: Path | None = None
    builtin: Literal["nacc", "adni", "adnimerge", "tadpole"] = "nacc"
    people: Annotated[int, Field(ge=1, le=200_000)] | None = None

    horizons: tuple[Years, ...] = (0, 4)

    split: Literal["person", "latest", "centre"] = "person"
    test_share: Annotated[float, Field(ge=0.05, le=0.5)] = 0.2
    cv: Annotated[int, Field(ge=2, le=100)] | None = None
    small_sample: Annotated[int, Field(ge=0)] = 50
    tune: bool = False

    models: Annotated[Names, Field(min_length=1)] = ("rf", "svm", "knn", "nb")

    methods: Annotated[Names, Field(min_length=1)] | None = None
    n_rules: Annotated[int, Field(ge=1, le=100)] = 10
    car: AssociationSettings = AssociationSettings()
    sirus: SirusSettings = SirusSettings()
    rules: Path | None = None
    resamples: Annotated[int, Field(ge=2, le=1_000)] = 10
    explained_model: str = "rf"
    explained_people: Annotated[int, Field(ge=20, le=10_000)] = 300
    explainer: Literal["own", "packages"] = "own"
    trial: TrialSettings = TrialSettings()

    items: Annotated[int, Field(ge=1, le=20)] = 8
    keep: Names = ()
    compare: Names = ()
    tiers: bool = False
    recalibrate: bool = False
    repeats: Annotated[int, Field(ge=1, le=100)] | None = None

    parts: Names = ()
    modalities: dict[str, Names] = {}
    top_features: Count = 6
    forecast: ForecastSettings = ForecastSettings()

    recipe: str | None = None
    summaries: tuple[SummarySettings, ...] = (
        SummarySettings(title="Models on the test people"),
        SummarySettings(title="Models on the external cohort", external=True),
    )
    figures: Annotated[tuple[Literal["svg", "png", "pdf"], ...], BeforeValidator(_listed)] = ()
    jobs: Count | None = None
    out: Path = Path("reports")

    def recorded(self) -> dict[str, Any]:
        """Return the settings that can change a result. Data are recorded by hash, not by path."""
        left_out = {*PATHS, "external", "jobs", "summaries", "figures"}
        return self.model_dump(mode="json", by_alias=True, exclude=left_out)


PATHS = ("data", "map", "adni", "external_map", "conversions", "rules", "out")

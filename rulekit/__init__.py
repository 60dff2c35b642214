"""Short, readable rules from Alzheimer's cohort data, with the evidence that they hold."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that ``rulekit --help`` does not wait for scikit-learn.
_MODULES = {
    "errors": ("InputError",),
    "cohort.cohort": ("Cohort",),
    "cohort.inspection": ("inspect_cohort",),
    "cohort.read": ("read_cohort",),
    "cohort.synthetic.demo": ("synthetic_cohort",),
    "task.task": ("Task",),
    "prepare.boruta": ("BorutaSelector",),
    "prepare.cramers": ("CramersVPruner",),
    "prepare.encode": ("Encoder",),
    "prepare.filters": ("ColumnFilter",),
    "prepare.impute": ("Imputer",),
    "prepare.outliers": ("OutlierHandler",),
    "prepare.rfe": ("RfeSelector",),
    "rules.association.classifier": ("AssociationRuleClassifier",),
    "rules.furia.classifier": ("FuriaClassifier",),
    "rules.association.mine": ("mine_rules",),
    "rules.rule": ("Condition", "Rule"),
    "rules.saved": ("load_rules",),
    "rules.score.classifier": ("RuleScoreClassifier",),
    "rules.sirus.classifier": ("SirusClassifier",),
    "models.gcn.classifier": ("GcnClassifier",),
    "models.registry": ("make_classifier",),
    "study.api": ("find_rules", "run", "select", "train", "validate"),
    "study.config": ("load_settings",),
    "forecasting.api": ("forecast",),
    "study.person": ("explain_person",),
    "study.predict": ("predict",),
    "report.files": ("save_result",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]

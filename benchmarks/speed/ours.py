"""rulekit through its Python API."""

from contextlib import nullcontext
from functools import wraps

import numpy as np

import rulekit
from benchmarks.speed import answers
from benchmarks.speed.commands import NACC_FILE
from benchmarks.speed.inputs import N_INFORMATIVE, load, load_follow_up
from benchmarks.speed.peers import stock_forest
from rulekit.evaluate.metrics import measure
from rulekit.evaluate.stability import rule_stability
from rulekit.explain.local import lime_values
from rulekit.explain.shapley import shap_values
from rulekit.models.forest import ForestClassifier
from rulekit.models.gcn.classifier import GcnClassifier
from rulekit.models.svm import SvmClassifier
from rulekit.prepare.boruta import BorutaSelector
from rulekit.rules.association.classifier import AssociationRuleClassifier
from rulekit.rules.association.mine import mine_rules
from rulekit.rules.furia.classifier import FuriaClassifier
from rulekit.rules.score.classifier import RuleScoreClassifier
from rulekit.rules.score.regression import fit_fine_gray
from rulekit.rules.score.survival import RuleScoreSurvival
from rulekit.rules.sirus.classifier import SirusClassifier

_WARM_UP_ROWS = 200
_LEARNERS = {"car": AssociationRuleClassifier, "furia": FuriaClassifier, "gcn": GcnClassifier}


def warm(step):
    """Hand ``step`` the table, after an untimed call on a few rows has loaded its kernels."""

    @wraps(step)
    def warmed(folder, watch, **options):
        table = load(folder)
        step(table.head(_WARM_UP_ROWS), nullcontext(), **options)
        return step(table, watch, **options)

    return warmed


def read(folder, watch):
    with watch:
        visits = rulekit.read_cohort(folder / NACC_FILE).visits
    return answers.visits(visits["person"], visits["NACCAGE"])


def read_biomarkers(folder, watch):
    with watch:
        cohort = rulekit.read_cohort(folder)
    return {"summary": f"{cohort.visits['CENTILOIDS'].count():,} visits with PET"}


def read_adni(folder, watch):
    with watch:
        cohort = rulekit.read_cohort(folder / "adni")
    return {"summary": f"{len(cohort.visits):,} visits"}


@warm
def boruta(table, watch, informative=N_INFORMATIVE):
    with watch:
        selector = BorutaSelector(max_rounds=99, random_state=0, n_jobs=-1).fit(table.X, table.y)
    kept = table.X.columns.get_indexer(selector.selected_)
    return answers.selection(kept, informative, selector.n_rounds_)


@warm
def class_rules(table, watch, support, confidence):
    with watch:
        rules = mine_rules(table.X, table.y, support, confidence, 3, "levels")
    return answers.rule_set(
        (label, [f"{each.variable}={each.value[0]:g}" for each in conditions])
        for conditions, (label,) in zip(rules["antecedents"], rules["consequents"], strict=True)
    )


@warm
def sirus(table, watch):
    with watch:
        model = SirusClassifier(n_trees=10_000, random_state=0, n_jobs=-1).fit(table.X, table.y)
    variables = [{each.variable for each in rule.conditions} for rule in model.rules_]
    return answers.rule_list(variables, table.accuracy(model))


def card(folder, watch):
    table = load(folder)
    model = watch.quickest(lambda: RuleScoreClassifier().fit(table.X, table.y))
    return answers.discrimination(table.auc(model))


def card_over_time(folder, watch):
    table = load_follow_up(folder)
    model = watch.quickest(lambda: RuleScoreSurvival().fit(table.X, table.y))
    return answers.ranking(table, model.predict(table.X_test))


def hazards(folder, watch):
    X, y = load_follow_up(folder)[:2]
    fitted = watch.quickest(lambda: fit_fine_gray(X, y["time"], y["event"]))
    return answers.coefficients(fitted.coefficients)


@warm
def forest(table, watch):
    with watch:
        models = [ForestClassifier(random_state=s, n_jobs=-1).fit(*table[:2]) for s in range(5)]
    return {"accuracy": float(np.mean([table.accuracy(model) for model in models]))}


@warm
def svm(table, watch):
    table = table.standardised()
    with watch:
        model = SvmClassifier().fit(table.X, table.y)
    return {"accuracy": table.accuracy(model)}


@warm
def shap(table, watch, people):
    forest = ForestClassifier(random_state=0, n_jobs=-1).fit(table.X, table.y)
    with watch:
        explained = shap_values(forest, table.X_test[:people], table.X, n_jobs=-1)
    return answers.attributions(explained.values[:, :, 1], table.accuracy(forest))


@warm
def lime(table, watch, people):
    forest = stock_forest(table)
    with watch:
        explained = lime_values(forest, table.X_test[:people], table.X, n_jobs=-1)
    return answers.attributions(explained.fit.coefficients[:, :, 1], table.accuracy(forest))


@warm
def fit(table, watch, learner):
    with watch:
        model = _LEARNERS[learner]().fit(table.X, table.y)
    return {"accuracy": table.accuracy(model)}


@warm
def bootstrap(table, watch):
    risks = table.X.mean(axis=1).rank(pct=True)
    with watch:
        scores = measure(table.y, np.column_stack([1 - risks, risks]), (0, 1))
    return {"summary": "AUC {:.3f} to {:.3f}".format(*scores.intervals["auc"])}


@warm
def stability(table, watch):
    model = SirusClassifier(random_state=0).fit(table.X, table.y)
    with watch:
        refits = rule_stability(model, table.X, table.y, n_jobs=-1)
    return {"summary": f"Dice {refits.dice:.2f}"}


def predict(folder, watch):
    table = load(folder)
    model = SirusClassifier(random_state=0).fit(table.X_test, table.y_test)
    with watch:
        predicted = model.predict(table.X)
    return {"accuracy": float(np.mean(predicted == table.y))}


def score(folder, watch):
    cohorts = rulekit.read_cohort(folder / NACC_FILE), rulekit.read_cohort(folder / "adni")
    with watch:
        card = rulekit.score(rulekit.Settings(), *cohorts).tasks[0].card
    return {"summary": f"concordance {card.models[0].internal.concordance.value:.3f}"}


def report(folder, watch, figures=()):
    settings = rulekit.Settings(data=folder / NACC_FILE, external="none", figures=figures)
    result = rulekit.score(settings)
    with watch:
        paths = rulekit.save_result(result, folder / f"report{len(figures)}")
    return {"summary": f"{len(paths)} files"}

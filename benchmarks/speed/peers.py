"""The stock packages and the fastest peers. They share no environment, so import on use."""

from importlib import import_module

import numpy as np
import pandas as pd

from benchmarks.speed import answers
from benchmarks.speed.commands import NACC_FILE
from benchmarks.speed.inputs import N_INFORMATIVE, load, load_follow_up

_LABELS = {"y=0": 0, "y=1": 1}


def read_pandas(folder, watch):
    with watch:
        visits = pd.read_csv(folder / NACC_FILE)
    return answers.visits(visits["NACCID"], visits["NACCAGE"])


def read_polars(folder, watch):
    import polars as pl

    path = folder / NACC_FILE
    columns = list({*pd.read_csv(path, nrows=0).columns[:199], "NACCAGE"})
    with watch:
        visits = pl.read_csv(path, columns=columns, infer_schema_length=1000)
    return answers.visits(visits["NACCID"], visits["NACCAGE"])


def fit_boruta_py(X, y, watch, trees, rounds):
    """Return the fitted selector. Only the growing of trees is cut short and scaled up."""
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier

    class Forest(RandomForestClassifier):
        def fit(self, X, y):
            with watch.scaled_up():
                return super().fit(X, y)

    forest = Forest(max_depth=5, n_jobs=-1)
    selector = BorutaPy(forest, n_estimators=watch.part_of(trees), max_iter=rounds, random_state=0)
    return selector.fit(X.to_numpy(), y)


def boruta_py(folder, watch, informative=N_INFORMATIVE):
    import_module("boruta"), import_module("sklearn.ensemble")  # so that importing is not timed
    table = load(folder)
    with watch:
        selector = fit_boruta_py(table.X, table.y, watch, trees=100, rounds=100)
    rounds = len(selector.importance_history_) - 1
    return answers.selection(_kept(selector), informative, rounds)


def bankai(folder, watch):
    from bankai_boruta import BankaiBoruta
    from bankai_random_forest import BankaiRandomForestClassifier

    table = load(folder)
    forest = BankaiRandomForestClassifier(
        extra_trees=True, extra_trees_backend="exact", max_depth=6, n_jobs=-1
    )
    selector = BankaiBoruta(forest, n_estimators=100, max_iter=100, random_state=0)
    with watch:
        selector.fit(table.X.astype("float32"), table.y)
    return answers.selection(_kept(selector), N_INFORMATIVE, selector.n_iter_)


def mlxtend(folder, watch, support, confidence):
    from mlxtend.frequent_patterns import apriori

    items = _items(folder)
    with watch:
        frequent = apriori(items, support, use_colnames=True, max_len=4, low_memory=True)
        rules = _class_rules(frequent["itemsets"], frequent["support"], confidence)
    return answers.rule_set(rules)


def pyfim(folder, watch, support, confidence):
    import fim

    items = _items(folder)
    names = items.columns.tolist()
    baskets = [np.flatnonzero(row).tolist() for row in items.to_numpy()]
    sides = {None: "a"} | {names.index(label): "c" for label in _LABELS}
    limits = {"supp": 100 * support, "conf": 100 * confidence, "zmin": 2, "zmax": 4}
    with watch:
        rules = fim.fpgrowth(baskets, target="r", report="", mode="o", appear=sides, **limits)
    return answers.rule_set(
        (_LABELS[names[label]], [names[item] for item in body]) for label, body in rules
    )


def rusket(folder, watch, support, confidence):
    """Only the item sets are timed."""
    from rusket import eclat

    items = _items(folder)
    with watch:
        frequent = eclat(items, support, use_colnames=True, max_len=4)
    return answers.rule_set(_class_rules(frequent["itemsets"], frequent["support"], confidence))


def sirus(folder, watch):
    from sirus import SirusClassifier

    table = load(folder)
    model = SirusClassifier(num_trees=watch.part_of(10_000), n_jobs=-1, random_state=0)
    with watch, watch.scaled_up():
        model.fit(table.X, table.y)
    variables = [{each.name for each in rule.conditions} for rule in model.rules_]
    return answers.rule_list(variables, table.accuracy(model))


def risk_score(folder, watch):
    from imodels import FastRiskScoreClassifier

    table = load(folder)
    model = watch.quickest(lambda: FastRiskScoreClassifier(k=10).fit(table.X, table.y))
    return answers.discrimination(table.auc(model))


def survival_forest(folder, watch):
    """It is spared the survival curves, which ranking people does not need."""
    from sksurv.ensemble import RandomSurvivalForest

    table = load_follow_up(folder)
    options = {"min_samples_leaf": 15, "low_memory": True, "n_jobs": -1, "random_state": 0}
    with watch:
        forest = RandomSurvivalForest(100, **options).fit(table.X, _structured(table.y))
    return answers.ranking(table, forest.predict(table.X_test))


def comprisk(folder, watch, model):
    X, y = load_follow_up(folder)[:2]
    learner, outcome = getattr(import_module("comprisk"), model), dict(y.items())
    fitted = watch.quickest(lambda: learner().fit(X.to_numpy(), **outcome))
    return answers.coefficients(fitted.coef_)


def cox(folder, watch):
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    X, y = load_follow_up(folder)[:2]
    fitted = watch.quickest(lambda: CoxPHSurvivalAnalysis().fit(X, _structured(y)))
    return answers.coefficients(fitted.coef_)


def forest(folder, watch):
    import sklearn.ensemble  # noqa: F401  (so that loading it is not timed)

    table = load(folder)
    with watch:
        models = [stock_forest(table, seed) for seed in range(5)]
    return {"accuracy": float(np.mean([table.accuracy(model) for model in models]))}


def svc(folder, watch, package):
    table, model = load(folder).standardised(), import_module(f"{package}.svm").SVC()
    with watch:
        model.fit(table.X, table.y)
    return {"accuracy": table.accuracy(model)}


def tree_shap(folder, watch, people, package, leaves=None):
    from sklearn.ensemble import RandomForestClassifier

    table, explainers = load(folder), import_module(package)
    forest = RandomForestClassifier(max_leaf_nodes=leaves, n_jobs=-1, random_state=0)
    forest.fit(table.X, table.y)
    with watch:
        explainer = explainers.TreeExplainer(forest)
        with watch.scaled_up():
            values = explainer.shap_values(table.X_test[: watch.part_of(people)])
    positive = values[:, :, 1] if package == "shap" else values[1]
    return answers.attributions(positive, table.accuracy(forest))


def stock_forest(table, seed=0):
    """Return a forest with as many leaves as ours. Both sides' LIME explains this one."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(max_leaf_nodes=256, n_jobs=-1, random_state=seed)
    return forest.fit(table.X, table.y)


def lime(folder, watch, people):
    from lime.lime_tabular import LimeTabularExplainer

    table = load(folder)
    forest, width = stock_forest(table), table.X.shape[1]
    levelled = np.flatnonzero(table.X.nunique() <= 10).tolist()
    with watch:
        explainer = LimeTabularExplainer(
            table.X.to_numpy(), categorical_features=levelled, discretizer="decile", random_state=0
        )
        with watch.scaled_up():
            explained = [
                explainer.explain_instance(row, forest.predict_proba, num_features=width)
                for row in table.X_test.to_numpy()[: watch.part_of(people)]
            ]
    values = np.array([[weight for _, weight in sorted(each.as_map()[1])] for each in explained])
    return answers.attributions(values, table.accuracy(forest))


def _structured(y):
    return np.rec.fromarrays([y["event"] == 1, y["time"]])


def _kept(selector):
    """Like rulekit, keep the confirmed columns and the better of the undecided ones."""
    return np.flatnonzero(selector.support_ | selector.support_weak_)


def _items(folder):
    table = load(folder)
    return pd.get_dummies(table.X.assign(y=table.y).astype(int).astype("category"), prefix_sep="=")


def _class_rules(item_sets, supports, confidence):
    support = dict(zip(map(frozenset, item_sets), supports, strict=True))
    return [
        (label, items - {item})
        for items, share in support.items()
        for item, label in _LABELS.items()
        if item in items and len(items) > 1 and share >= confidence * support[items - {item}]
    ]

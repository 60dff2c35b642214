"""The study of Alatrany et al. (2024) at baseline, as a plain script on the stock packages.

Its settings and predictors are those of the recipe. It computes no intervals and no report.
"""

import tomllib
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from lime.lime_tabular import LimeTabularExplainer
from mlxtend.frequent_patterns import fpgrowth
from scipy.stats.contingency import association, crosstab
from shap import TreeExplainer
from sirus import SirusClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.speed.commands import NACC_FILE
from benchmarks.speed.peers import fit_boruta_py

MAPS = Path(__file__).parents[2] / "data_maps"
RECIPE = tomllib.loads((MAPS / "recipes" / "alatrany.toml").read_text())
SUBSETS = {"nc_ad": [1, 4], "nc_mci": [1, 3], "mci_ad": [3, 4], "nc_mci_ad": [1, 3, 4]}
N_EXPLAINED = 300


def study(folder, watch):
    with watch:
        X, y = first_visits(folder / NACC_FILE)
        accuracies = {
            name: one_subset(X[y.isin(codes)], y[y.isin(codes)], watch)
            for name, codes in SUBSETS.items()
        }
    return {"accuracies": accuracies, "accuracy": np.mean(list(accuracies.values()))}


def first_visits(path):
    codebook, named = pd.read_csv(MAPS / "vocabulary.csv", dtype=str), RECIPE["predictors"]
    in_group = codebook["group"].isin(named) & (codebook["role"] == "predictor")
    missing = codebook[codebook["name"].isin(named) | in_group].set_index("name")["missing"]
    visits = pd.read_csv(path, usecols=[*missing.index, "NACCVNUM", "NACCUDSD"])
    visits = visits[visits["NACCVNUM"] == 1]
    codes = {name: [float(code) for code in text.split(";")] for name, text in missing.items()}
    X = visits[missing.index]
    return X.mask(X.isin(codes)), visits["NACCUDSD"]


def one_subset(X, y, watch):
    """Return the forest's accuracy on all features."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, stratify=y, random_state=0)
    X, X_test = prepared(X, X_test)
    accuracy = classify(X, y, X_test, y_test, watch)[1]["rf"]
    trees, rounds = RECIPE["selection"]["trees"], RECIPE["selection"]["rounds"]
    kept = X.columns[fit_boruta_py(X, y, watch, trees, rounds).ranking_ == 1]
    X, X_test = X[kept], X_test[kept]
    forest = classify(X, y, X_test, y_test, watch)[0]
    top_rules(X, y == y.max())
    if y.nunique() == 2:  # the package takes no more
        sirus = SirusClassifier(p0=RECIPE["sirus"]["p0"], num_trees=watch.part_of(1000), n_jobs=-1)
        with watch.scaled_up():
            sirus.fit(X, y)
    explain(forest, X, X_test[: watch.part_of(N_EXPLAINED)], watch)
    return accuracy


def prepared(X, X_test):
    """Drop empty and near-constant columns, fill gaps, replace outliers, and drop near-copies."""
    commonest = X.apply(lambda column: column.value_counts(normalize=True).max())
    X = X.loc[:, (X.isna().mean() <= 0.5) & (commonest < RECIPE["prepare"]["max_same"])]
    both = pd.concat([X, X_test[X.columns]])
    for name, column in X.items():
        if column.nunique() > 10:
            low, high = column.quantile([0.25, 0.75])
            fences = low - 1.5 * (high - low), high + 1.5 * (high - low)
            both[name] = both[name].fillna(column.mean()).clip(*fences)
        else:
            shares = column.value_counts(normalize=True)
            both[name] = both[name].where(both[name].map(shares) >= 0.03, shares.idxmax())
    both = both.loc[:, both.nunique() > 1]
    levels, copies = binned(both[: len(X)]), set()
    for first, second in combinations(levels, 2):
        if first not in copies and association(crosstab(levels[first], levels[second]).count) > 0.7:
            copies.add(second)
    both = both.drop(columns=list(copies))
    return both[: len(X)], both[len(X) :]


def binned(X):
    return X.apply(lambda c: pd.qcut(c, 10, False, duplicates="drop") if c.nunique() > 10 else c)


def classify(X, y, X_test, y_test, watch):
    """Return the forest, and each classifier's accuracy."""
    models = {
        "rf": RandomForestClassifier(n_jobs=-1, random_state=0),
        "knn": make_pipeline(StandardScaler(), KNeighborsClassifier(n_jobs=-1)),
        "nb": GaussianNB(),
    }
    accuracies = {name: model.fit(X, y).score(X_test, y_test) for name, model in models.items()}
    share = watch.fraction**0.5  # both the fit and the prediction compare rows in pairs
    n, n_test = round(share * len(X)), round(share * len(X_test))
    with watch.scaled_up():
        svm = make_pipeline(StandardScaler(), SVC()).fit(X[:n], y[:n])
        accuracies["svm"] = svm.score(X_test[:n_test], y_test[:n_test])
    return models["rf"], accuracies


def top_rules(X, positive):
    """Mine the positive class alone, without which mlxtend would not finish."""
    limits, items = RECIPE["car"], pd.get_dummies(binned(X).astype("category"))
    support = limits["min_support"] / positive.mean()
    rules = fpgrowth(items[positive], support, max_len=limits["max_length"])
    cells = np.asfortranarray(items)
    covered = np.array([cells[:, list(each)].all(axis=1).sum() for each in rules["itemsets"]])
    rules["confidence"] = rules["support"] * positive.sum() / covered
    return rules[rules["confidence"] >= limits["min_confidence"]].nlargest(10, "confidence")


def explain(forest, X, people, watch):
    shap, lime = TreeExplainer(forest), LimeTabularExplainer(X.to_numpy(), random_state=0)
    with watch.scaled_up():
        shap.shap_values(people)
        for row in people.to_numpy():
            lime.explain_instance(row, forest.predict_proba)

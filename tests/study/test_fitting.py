import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV

from rulekit.cohort.synthetic.demo import synthetic_cohort
from rulekit.errors import NotEnoughData
from rulekit.evaluate.measures import measures_for
from rulekit.models.registry import MODELS, make_classifier
from rulekit.prepare.impute import Imputer
from rulekit.study import api
from rulekit.study.fitted import probabilities
from rulekit.study.fitting import Choice, inner_folds
from rulekit.study.steps.scoring import score_classifiers
from tests.study.planted import analysis_of, planted_cohort, with_other_test_people

COLUMNS = ["memory", "echo", "volume", "noise", "site"]


def test_classifiers_on_many_threads_impute_each_table_once(monkeypatch):
    fits, fit = [], Imputer.fit
    monkeypatch.setattr(Imputer, "fit", lambda *given: fits.append(1) or fit(*given))
    analysis = analysis_of(planted_cohort(), models="knn,nb,tree,logistic", tune=True, jobs=8)
    sets = {"all": tuple(COLUMNS), "selected": tuple(COLUMNS[:3])}
    score_classifiers(analysis, measures_for(analysis.train, analysis.test, 0), sets)
    assert len(fits) == len(sets) * (1 + analysis.settings.inner_folds)


def test_tuning_matches_scikit_learns_grid_search_on_the_same_folds():
    analysis = analysis_of(planted_cohort(), tune=True, prepare={"imputer": "knn"})
    train, trainer = analysis.train, analysis.trainer
    masks = [train.y.index.isin(fold.held_out.y.index) for fold in trainer.folds]
    search = GridSearchCV(
        make_classifier("tree", train.codebook, imputer="knn"),
        {"classifier__max_depth": MODELS["tree"].grid["max_depth"]},
        scoring="roc_auc",
        cv=[(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in masks],
    ).fit(train.X[COLUMNS], train.y)
    assert analysis.tuned("tree", COLUMNS) == {"max_depth": search.best_estimator_[-1].max_depth}
    assert trainer.auc(analysis.choice("tree", COLUMNS)) == pytest.approx(search.best_score_)
    ours = probabilities(analysis.classifier("tree", COLUMNS), analysis.test)
    assert np.array_equal(ours, probabilities(search.best_estimator_, analysis.test))


def test_a_parameter_that_is_set_is_not_tuned():
    analysis = analysis_of(planted_cohort(), tune=True, knn={"n_neighbors": 7})
    assert analysis.tuned("knn", COLUMNS) == {}
    assert analysis.classifier("knn", COLUMNS)[-1].n_neighbors == 7


def test_test_people_change_nothing_that_is_selected_tuned_or_fitted():
    pytest.importorskip("imblearn")
    options = {"imputer": "knn", "resampler": "smote"}
    first = analysis_of(planted_cohort(), tune=True, prepare=options, selection={"method": "rfe"})
    second = with_other_test_people(first)
    assert first.selection.summary == second.selection.summary
    found = [probabilities(side.classifier("rf", COLUMNS), first.test) for side in (first, second)]
    assert np.array_equal(*found)


def test_resampling_cannot_make_noise_look_predictable():
    pytest.importorskip("imblearn")
    analysis = analysis_of(planted_cohort(n=900), prepare={"resampler": "oversample"})
    choice = Choice.of("rf", ["noise", "site"], analysis.settings)
    assert analysis.trainer.auc(choice) == pytest.approx(0.5, abs=0.07)  # copies across folds: 0.9
    assert analysis.fitted_shares("rf", ["noise"]) == (0.5, 0.5)
    assert "not risks" in analysis.resampling_notes()[0]


def test_external_risks_are_corrected_from_the_resampled_shares():
    pytest.importorskip("imblearn")
    home, other = planted_cohort(n=1500), planted_cohort(n=3000, seed=1)
    chosen = {"models": ["logistic"], "methods": ["car"], "prepare": {"resampler": "oversample"}}
    (found,) = api.validate(analysis_of(home, **chosen).settings, home, other).tasks
    score = found.validation.scores[0]
    assert score.calibration.intercept.value < -0.5  # the log-odds of 31% ill are -0.8
    assert score.recalibrated.intercept.value == pytest.approx(0, abs=0.25)


def test_folds_are_scored_with_censoring_weights():
    cohort = synthetic_cohort("adnimerge", people=500)
    analysis = analysis_of(cohort, subset="mci_progression", dementia="any", positive=None)
    fold = analysis.trainer.folds[0]
    proba, task = fold.predict(Choice.of("logistic", ["NACCAGE"], analysis.settings)), fold.held_out
    weighted = roc_auc_score(task.y == "progressed", proba[:, 1], sample_weight=task.weights)
    assert fold.auc(proba) == pytest.approx(weighted)
    assert weighted != pytest.approx(roc_auc_score(task.y == "progressed", proba[:, 1]))


def test_a_fold_without_a_class_is_refused():
    analysis = analysis_of(planted_cohort())
    train = analysis.train
    rare = train.rows(((train.y == "well") | ((train.y == "ill").cumsum() <= 2)).to_numpy())
    with pytest.raises(NotEnoughData, match="2 ill in training are too few for 3 folds"):
        inner_folds(rare, analysis.settings)


@pytest.mark.parametrize("ranker", ["rf", "svm", "gb"])
def test_elimination_keeps_the_planted_variables(ranker):
    chosen = {"method": "rfe", "ranker": ranker, "n_features": 3}
    found = analysis_of(planted_cohort(), selection=chosen).selection.summary
    assert {"memory", "volume"} < set(found.selected)
    assert len(found.selected) == 3
    assert set(found.dropped) == set(COLUMNS) - set(found.selected)

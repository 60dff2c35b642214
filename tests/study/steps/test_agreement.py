import pytest

from rulekit.study.api import find_rules
from tests.study.planted import analysis_of, planted_cohort


def test_the_packages_reach_the_verdicts_of_our_own_explainers():
    cohort = planted_cohort()
    quick = {"methods": ["sirus"], "n_rules": 2, "explained_people": 30, "resamples": 2}
    own, packages = (
        find_rules(
            analysis_of(cohort, explainer=name, small_sample=0, **quick).settings, cohort
        ).tasks[0]
        for name in ("own", "packages")
    )
    assert packages.agreement.explainer == "packages"
    assert packages.agreement.picks == own.agreement.picks
    assert packages.agreement.lime_importance == pytest.approx(
        own.agreement.lime_importance, abs=0.02
    )
    for result in (own, packages):
        check = result.rules[0].consistency
        assert (check.shap, check.lime, check.exact_test) == ("agree", "agree", "passed")

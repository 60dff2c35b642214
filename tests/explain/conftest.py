import pytest

from rulekit.models.forest import ForestClassifier
from tests.explain.planted import fitted, planted


@pytest.fixture(scope="session")
def cohort():
    return planted(1500, n_noise=3)


@pytest.fixture(scope="session")
def forest(cohort):
    return fitted(ForestClassifier(n_trees=30, max_leaves=48, random_state=0), *cohort)

import pytest

from rulekit.cohort.synthetic.demo import synthetic_cohort


@pytest.fixture(scope="session")
def nacc():
    return synthetic_cohort("nacc", people=1200)


@pytest.fixture(scope="session")
def adni():
    return synthetic_cohort("adni", people=1200)

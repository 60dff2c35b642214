import os
from pathlib import Path

import pytest

from rulekit.cohort.synthetic.demo import synthetic_cohort


@pytest.fixture(scope="session")
def open_data():
    if "RULEKIT_OPEN_DATA" not in os.environ:
        pytest.skip("set RULEKIT_OPEN_DATA to the folder of open tables")
    return Path(os.environ["RULEKIT_OPEN_DATA"])


@pytest.fixture(scope="session")
def nacc():
    return synthetic_cohort("nacc", people=1200)


@pytest.fixture(scope="session")
def adni():
    return synthetic_cohort("adni", people=1200)

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def open_data():
    if "RULEKIT_OPEN_DATA" not in os.environ:
        pytest.skip("set RULEKIT_OPEN_DATA to the folder of open tables")
    return Path(os.environ["RULEKIT_OPEN_DATA"])

import pytest

from rulekit.report.files import save_result
from tests.report.page_studies import card_study, cohort_study, odd_study


def _saved(result, factory):
    out = factory.mktemp("report")
    return {path.relative_to(out).as_posix(): path for path in save_result(result, out)}


@pytest.fixture(scope="session")
def run_files(tmp_path_factory):
    return _saved(cohort_study(), tmp_path_factory)


@pytest.fixture(scope="session")
def card_files(tmp_path_factory):
    return _saved(card_study(), tmp_path_factory)


@pytest.fixture(scope="session")
def odd_files(tmp_path_factory):
    return _saved(odd_study(), tmp_path_factory)

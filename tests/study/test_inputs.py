import pytest

from rulekit.errors import InputError
from rulekit.study.inputs import development_cohort, external_cohort, named_external
from rulekit.study.settings import Settings
from tests.study.test_predict import clinic


def test_two_cohorts_of_one_name_are_told_apart(tmp_path):
    for seed in (0, 1):
        (tmp_path / str(seed)).mkdir()
        clinic(seed=seed).to_csv(tmp_path / f"{seed}/export.csv", index=False)
    data, external = tmp_path / "0/export.csv", tmp_path / "1/export.csv"
    settings = Settings(data=data, external=str(external), target="Class")
    ours = development_cohort(settings)
    theirs = external_cohort(settings, ours, None)
    assert (ours.name, theirs.name) == ("export", "export (external)")


def test_a_fault_in_the_external_table_names_that_cohort_and_its_own_map(tmp_path):
    clinic().to_csv(tmp_path / "other.csv", index=False)
    with pytest.raises(InputError, match=r"In the external cohort: .* an `external_map`"):
        named_external(Settings(external=str(tmp_path / "other.csv")), None)

import subprocess
import sys

import pytest

import rulekit
from rulekit.errors import InputError
from rulekit.rules.base import RuleClassifier
from rulekit.rules.registry import METHODS, make_learner
from rulekit.study.settings import Settings
from tests.study.test_predict import clinic


def task(ill, well):
    people = clinic(60).replace({"AD": ill, "Control": well})
    return rulekit.read_cohort(people, target="Class").task()


@pytest.mark.parametrize("name", METHODS)
def test_every_method_builds_its_learner(name):
    assert isinstance(make_learner(name, task("AD", "NC"), Settings(), 1), RuleClassifier)


def test_the_score_counts_toward_the_ill_class_or_asks_which_it_is():
    assert (
        make_learner("score", task("Alzheimer", "Healthy"), Settings(), 1).positive == "Alzheimer"
    )
    with pytest.raises(InputError, match="`positive`"):
        make_learner("score", task("Group A", "Group B"), Settings(), 1)


def test_the_registry_loads_no_learner():
    code = "import sys, rulekit.rules.registry; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

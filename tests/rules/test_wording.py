import numpy as np
import pytest

from rulekit.cohort.codebook import Substitute, Variable
from rulekit.rules.bands import Band
from rulekit.rules.rule import Condition, Rule, exact_text
from rulekit.rules.wording import band_text, describe

CDR = {0: "none", 0.5: "questionable", 1: "mild", 2: "moderate", 3: "severe"}
FAQ = {0: "normal", 1: "with difficulty", 2: "needs help", 3: "dependent"}
PACKS = {0: "none", 1: "under 1", 2: "1 to 2", 3: "over 2"}
CODEBOOK = {
    variable.name: variable
    for variable in [
        Variable("memory", "CDR memory", "ordinal", levels=CDR),
        Variable("bills", "Paying bills", "ordinal", levels=FAQ),
        Variable("packs", "Packs a day", "ordinal", levels=PACKS),
        Variable("visits", "Visits", "ordinal", levels={0.0: "0", 1.0: "1", 2.0: "2"}),
        Variable("sex", "Sex", "binary", levels={1: "male", 2: "female"}),
        Variable("home", "Home", "nominal", levels={1: "own", 2: "shared", 4: "nursing"}),
        Variable("age", "Age", "continuous"),
    ]
}


def rule(*conditions):
    return Rule(tuple(Condition(*condition) for condition in conditions), "AD")


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        ([("memory", ">=", 1)], "CDR memory: mild to severe"),
        ([("memory", ">", 0.7)], "CDR memory: mild to severe"),
        ([("memory", "<", 1)], "CDR memory: none or questionable"),
        ([("memory", ">=", 0.5), ("memory", "<", 1)], "CDR memory: questionable"),
        ([("memory", "in", [0, 1, 3])], "CDR memory: none, mild or severe"),
        ([("memory", ">", 3)], "CDR memory is over 3"),
        ([("packs", "<", 3)], "Packs a day: none, under 1 or 1 to 2"),
        ([("visits", ">=", 1)], "Visits is at least 1"),
        ([("sex", ">=", 2)], "Sex: female"),
        ([("home", "in", [4, 7])], "Home: nursing or 7"),
        ([("age", "<", 80), ("age", ">=", 70.5)], "Age is at least 70.5 but under 80"),
        ([("Aβ42/40", "<=", 0.061)], "Aβ42/40 is at most 0.061"),
        ([("apoe", "in", ["E4E4", "E3E4"])], "apoe is E3E4 or E4E4"),
        (
            [("memory", ">=", 1), ("bills", ">=", 2)],
            "Paying bills: needs help or dependent, and CDR memory: mild to severe",
        ),
        (
            [("home", "in", [1, 2, 4]), ("sex", "<", 2)],
            "Home: own, shared or nursing; and Sex: male",
        ),
    ],
)
def test_words(conditions, words):
    assert describe(rule(*conditions), CODEBOOK) == words


def test_a_condition_is_described_without_a_codebook():
    assert describe(Condition("memory", ">=", 1)) == "memory is at least 1"


def test_a_numpy_number_is_printed_as_a_number():
    assert [exact_text(level) for level in np.array([0.5, 2.0])] == ["0.5", "2"]


def test_formula():
    conditions = ("a", ">=", 1), ("b", "in", [2.0]), ("c", "in", ["y", "x"])
    assert str(rule(*conditions)) == "a >= 1 and b in {2} and c in {x, y}"


def test_the_number_printed_is_the_number_applied():
    rng = np.random.default_rng(0)
    for number in (rng.normal(size=200) * 10.0 ** rng.integers(-20, 20, 200)).tolist():
        assert float(exact_text(number)) == number


NEWER = Substitute(
    "new", "New (0-5)", {0.0: 1.0, 1.0: 4.0, 2.0: 4.0, 3.0: 7.0, 4.0: 9.0, 5.0: 10.0}
)
OLDER = Variable("old", "Old (0-10)", "continuous", low=0, high=10, substitute=NEWER)


@pytest.mark.parametrize(
    ("bounds", "sentence", "band"),
    [
        ([("<", 7)], "Old 6 or less, or New 2 or less", "6 or less (New 2 or less)"),
        ([(">", 7.5)], "Old 8 or more, or New 4 or more", "8 or more (New 4 or more)"),
        ([(">=", 4), ("<", 9)], "Old 4 to 8, or New 1 to 3", "4 to 8 (New 1 to 3)"),
        ([(">=", 5), ("<", 7)], "Old 5 to 6", "5 to 6"),
    ],
)
def test_a_test_and_its_substitute_are_both_stated_exactly(bounds, sentence, band):
    conditions = tuple(Condition("old", *bound) for bound in bounds)
    assert describe(Rule(conditions, "AD"), {"old": OLDER}) == sentence
    assert band_text(Band(conditions, 1), OLDER) == band

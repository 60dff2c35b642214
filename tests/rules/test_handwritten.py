import pandas as pd
import pytest

from rulekit.cohort.codebook import Variable
from rulekit.errors import InputError
from rulekit.rules.handwritten import WrittenRule
from rulekit.rules.rule import Condition, Rule
from rulekit.rules.saved import check_coding, load_rules


@pytest.fixture
def load(tmp_path):
    def load_text(text):
        (tmp_path / "rules.toml").write_text(text, encoding="utf-8")
        return load_rules(tmp_path / "rules.toml")

    return load_text


def one_rule(*conditions):
    return f'[[rule]]\nlabel = "AD"\nconditions = [{", ".join(conditions)}]\n'


def test_both_ways_of_writing_a_condition(load):
    conditions = (
        '"p-tau (pg/mL)>2e1"',
        '"apoe in {e4, 2}"',
        '{variable="<b>", op="in", value=["1"]}',
    )
    saved = load(one_rule(*conditions) + 'name = "Markers"\nsource = "Ours"')
    expected = (
        Condition("p-tau (pg/mL)", ">", 20),
        Condition("apoe", "in", ["e4", 2]),
        Condition("<b>", "in", ["1"]),
    )
    assert saved.written == (WrittenRule(Rule(expected, "AD"), "Markers", "Ours"),)
    assert saved.model is None
    with pytest.raises(InputError, match="no model"):
        saved.to_json()


def test_a_printed_condition_reads_back_as_itself(load):
    conditions = Condition("a", "<=", -1e-7), Condition("a", ">=", -1e-7), Condition("b", "in", [1])
    saved = load(one_rule(*(f'"{condition}"' for condition in conditions)))
    assert saved.rules == (Rule(conditions, "AD"),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "rule: Field required"),
        ("[[rule]\n", "line 1"),
        (one_rule('"a > 1"').replace("rule", "rules"), "rules: unknown key"),
        (one_rule('"a > 1"') + one_rule('"a > 1"').replace("label", "lable"), "rule 2 lable"),
        (one_rule(), "conditions"),
        (one_rule('"a => 1"'), "as one condition"),
        (one_rule('"a > 1 and b > 2"'), "as one condition"),
        (one_rule('"a > one"'), "as one condition"),
        (one_rule('"a in {}"'), "list of levels"),
        (one_rule('{variable="a", op="in", value="e4"}'), "list of levels"),
        (one_rule('{variable="a", op=">", value=nan}'), "needs a number"),
        (one_rule('{variable="a", op="==", value=1}'), "op"),
        (one_rule('"a > 2"', '"a <= 2"'), "never all hold"),
        (one_rule('"a in {1}"', '"a in {2}"'), "never all hold"),
    ],
)
def test_typos_are_refused(load, text, message):
    with pytest.raises(InputError, match=rf"rules\.toml .*{message}"):
        load(text)


def test_a_mistyped_variable_or_level_is_caught_against_a_cohort(load):
    saved = load(one_rule('"apoe in {E4}"', '"agee >= 80"'))
    codebook = {"apoe": Variable("apoe", "APOE", "nominal", levels={"e3": "e3", "e4": "e4"})}
    assert list(map(str, check_coding(saved, codebook))) == [
        "agee (rule 1) is not in these data.",
        "apoe (rule 1) has no level E4 here, only e3, e4.",
    ]


CARD = """
[[item]]
variable = "pressure"
cuts = [120, "> 140"]
points = [1, 0, 2]

[[item]]
variable = "smoker"
levels = [["past"], ["daily", "weekly"]]
points = [1, 3]

[[risk]]
points = [0, 2]
years = 5
risk = 0.1

[[risk]]
points = [3, 5]
years = 5
risk = 0.4
"""


def test_a_typed_card_gives_the_points_and_risks_of_its_table(tmp_path):
    (path := tmp_path / "card.toml").write_text(CARD)
    card = load_rules(path).model
    X = pd.DataFrame(
        {"pressure": [119.5, 120, 140, 140.5], "smoker": ["never", "past", "daily", "weekly"]}
    )
    assert card.points(X).tolist() == [1, 1, 3, 5]
    assert card.predict_risk(X, [5]).ravel().tolist() == [0.1, 0.1, 0.4, 0.4]
    assert card.bands()["band"][:3].tolist() == ["under 120", "120 to 140", "over 140"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[1, 0, 2]", "[1, 0]", "item 1: it has 3 bands"),
        ("[1, 0, 2]", "[1, 0, 2.5]", "integer"),
        ("[120,", "[150,", "cuts must rise"),
        ('"> 140"', '"< 140"', "number that starts a band"),
        ('["past"]', '["daily"]', "two bands"),
        ('"smoker"', '"pressure"', "two items"),
        ("[3, 5]", "[4, 5]", "total of 3 has 0 risks at 5 years"),
        ("[3, 5]", "[2, 5]", "total of 2 has 2 risks"),
        ("0.4", "40", "less than or equal to 1"),
        ("cuts", "cut", "cut: unknown key"),
    ],
)
def test_a_slip_in_a_typed_card_is_named(old, new, message, tmp_path):
    (path := tmp_path / "card.toml").write_text(CARD.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_rules(path)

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

"""What a table must be before it may stand as the external cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.errors import InputError
from rulekit.report.sections.validation import SECTION
from tests.study.test_promises import settings

QUICK = settings(models="nb", methods="car")


def clinic(seed, n=400):
    rng = np.random.default_rng(seed)
    smoker, carrier = rng.random((2, n)) < 0.4
    return pd.DataFrame(
        {
            "smoker": np.where(smoker, "Yes", "No"),
            "carrier": carrier.astype(int),
            "tau": rng.normal(size=n),
            "y": np.where(rng.random(n) < 0.1 + 0.75 * smoker, "Ill", "Well"),
        }
    )


def validated(external, chosen=QUICK, **options):
    cohorts = (rulekit.read_cohort(table, target="y", **options) for table in (clinic(0), external))
    return rulekit.validate(chosen, *cohorts).tasks[0]


def test_another_case_of_levels_and_classes_gives_the_same_result():
    lower = clinic(1).assign(
        smoker=lambda t: t["smoker"].str.lower(), y=lambda t: t["y"].str.upper()
    )
    assert validated(lower).rules == validated(clinic(1)).rules
    assert validated(lower).rules[0].verdict == "replicated"


@pytest.mark.parametrize(
    "change",
    [
        {"smoker": lambda table: table["smoker"].str[0]},
        {"smoker": lambda table: (table["smoker"] == "Yes").astype(int)},
        {"carrier": lambda table: table["carrier"] + 1},
    ],
)
def test_another_coding_is_refused_and_never_read_as_false(change):
    with pytest.raises(InputError, match=f"{next(iter(change))} .*`external_map`"):
        validated(clinic(1).assign(**change))


def test_a_table_that_holds_the_development_people_is_refused():
    with pytest.raises(InputError, match="holds 390 of the development cohort's own people"):
        validated(pd.concat([clinic(0)[10:], clinic(1, 50)]))


def test_a_verdict_needs_ten_people_however_many_rows_they_have():
    home = rulekit.read_cohort(clinic(0), target="y")
    few = clinic(1, 72).sort_values("y").assign(id=np.arange(72) // 6)
    found = rulekit.validate(QUICK, home, rulekit.read_cohort(few, target="y", id="id")).tasks[0]
    assert {rule.verdict for rule in found.rules} == {"too few"}
    assert any("12 people have 72 rows" in note for note in found.validation.notes)


def test_entrants_who_could_not_yet_be_stable_are_not_scored(nacc):
    late = nacc.task("nc_mci_ad").split(by="latest")[1].y.index
    visits = nacc.visits[~(nacc.visits["person"].isin(late) & (nacc.visits["years"] > 2))]
    with pytest.raises(InputError, match="shorter `horizon`"):
        rulekit.train(
            settings(subset="mci_progression", split="latest"), replace(nacc, visits=visits)
        )


def test_a_baseline_fitted_on_one_scale_is_not_applied_to_another(nacc, adni):
    other = replace(adni, landmarks={**adni.landmarks, "severity": "NACCMMSE"})
    baselines = rulekit.validate(QUICK, nacc, other).tasks[0].validation.baselines
    assert [score.model for score in baselines] == ["majority", "age"]
    assert rulekit.train(QUICK, other).tasks[0].baselines[-1].model == "scale"


def test_saved_rules_measured_on_their_own_study_say_so(nacc, tmp_path):
    rulekit.save_result(rulekit.find_rules(QUICK, nacc), tmp_path)
    saved = settings(rules=tmp_path / "synthetic-rules-nc_ad" / "car.json")
    newer = replace(nacc, visits=nacc.visits[:-1])
    assert "NOT external" in rulekit.validate(saved, newer).tasks[0].validation.notes[0]
    with pytest.raises(InputError, match="own people"):
        rulekit.validate(saved, nacc, newer)


def marked(seed, n=400):
    rng = np.random.default_rng(seed)
    tau, other = rng.normal(300, 60, (2, n)).round()
    is_ill = tau + rng.normal(0, 40, n) > 320
    return pd.DataFrame({"tau": tau, "other": other, "y": np.where(is_ill, "Ill", "Well")})


def validated_on(external):
    cohorts = (rulekit.read_cohort(table, target="y") for table in (marked(0), external))
    return rulekit.validate(QUICK, *cohorts).tasks[0]


def test_other_units_are_refused_and_not_blamed_on_the_rule():
    with pytest.raises(InputError, match=r"tau .*`external_map`"):
        validated_on(marked(1).assign(tau=lambda table: table["tau"] / 1000))


def test_a_rule_model_is_measured_on_those_it_would_score():
    external = marked(1)
    external.loc[:149, "tau"] = np.nan
    task = validated_on(external)
    (score,) = task.validation.rule_scores
    assert (score.performance.n, score.withheld) == (250, 150)
    assert task.rules[0].external.undecided == 150
    external.loc[:389, "tau"] = np.nan
    validation = validated_on(external).validation
    assert validation.rule_scores == ()
    assert "too few people" in validation.notes[-1]


def test_figures_beside_a_model_that_leaves_people_out_are_of_the_right_people():
    home, away = (marked(seed).assign(sex=["F", "M"] * 200) for seed in (0, 1))
    rng = np.random.default_rng(0)
    for table in (home, away):
        table["age"] = (70 + 5 * (table["y"] == "Ill") + rng.normal(0, 8, 400)).round()
    away.loc[(away["age"] > 75) != (away["y"] == "Ill"), ["tau", "other"]] = np.nan
    cohorts = (rulekit.read_cohort(table, target="y") for table in (home, away))
    result = rulekit.validate(settings(models="nb", methods="car", without="age"), *cohorts)
    # Among those who are left, age alone is never wrong.
    assert "worse than age alone (1.00)" in " ".join(result.finding)
    blocks = SECTION.blocks(result, result.tasks[0])
    table = next(b for b in blocks if getattr(b, "name", "") == "subgroups-external")
    assert [row["people"] for row in table.rows if row["group"].startswith("sex")] == [200, 200]

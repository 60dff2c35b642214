"""A saved or typed-in card, validated and recalibrated on new people."""

import numpy as np
import pytest

import rulekit
from rulekit.errors import InputError
from rulekit.evaluate.incidence import cumulative_incidence
from rulekit.study.saved import saved_rules

TYPED = """
[[item]]
variable = "frail"
cuts = [1]
points = [0, 3]

[[item]]
variable = "carrier"
cuts = [1]
points = [0, 2]
"""


@pytest.fixture(scope="module")
def saved(developed, tmp_path_factory):
    path = tmp_path_factory.mktemp("card") / "card.json"
    path.write_text(saved_rules(developed, developed.tasks[0])["card"].to_json())
    return path


def validate(path, cohort, **settings):
    settings = rulekit.Settings(rules=path, repeats=1, jobs=1, **settings)
    return rulekit.validate(settings, external=cohort).tasks[0].card


def test_a_saved_card_measures_as_it_did_when_developed(developed, saved, illness):
    before, again = developed.tasks[0].card, validate(saved, illness.cohort(3000, 1))
    assert again.models[0].external == before.models[0].external
    assert again.external.risk_groups == before.external.risk_groups
    assert again.verdict == "held"


def test_a_small_cohort_allows_for_the_ill_leaving_sooner(saved, illness):
    # Two in three of the frail leave at once. Of the rest, half have the event, and nobody else.
    table = illness.table(360, 1).assign(frail=np.arange(360) % 2, carrier=0, time=4.0, event=0)
    table.loc[table["frail"] == 1, "time"] = [0.5, 0.5, 0.5, 0.5, 1, 4] * 30
    table.loc[table["time"] == 1, "event"] = 1
    ratio = validate(saved, illness.read(table)).models[0].external.at(3).observed_expected
    expected = rulekit.load_rules(saved).model.predict_risk(table, [3]).mean()
    assert ratio.value * expected == pytest.approx(0.25)


def test_a_saved_cards_steps_and_risk_are_measured_as_any_models_are(saved, illness):
    table, settings = illness.table(1500, 1), rulekit.Settings(rules=saved, repeats=1, jobs=1)
    answer = rulekit.validate(settings, external=illness.read(table)).tasks[0]
    assert [each.rule for each in answer.rules] == list(answer.card.model.rules)
    step = next(each for each in answer.rules if each.rule.variables == ("frail",))
    frail = table[table["frail"] == 1]
    risk = cumulative_incidence(frail["time"], frail["event"], grid=[3]).at(3).value
    assert step.external_evidence.confidence.value == pytest.approx(risk)
    (whole,) = answer.validation.rule_scores
    # The two weigh the lost by different models.
    auc = answer.card.models[0].external.at(3).auc.value
    assert whole.performance.auc == pytest.approx(auc, abs=0.01)


@pytest.mark.parametrize(("n", "refits_slope"), [(2500, True), (400, False)])
def test_recalibration_mends_risks_that_were_too_high(saved, illness, n, refits_slope):
    card = validate(saved, illness.cohort(n, 2, base=0.02), recalibrate=True)
    update = card.recalibration
    assert update.refitted_slope == refits_slope
    assert update.before.at(3).observed_expected.high < 0.75
    assert update.after.at(3).observed_expected.value == pytest.approx(1, abs=0.1)
    assert card.model.items == rulekit.load_rules(saved).model.items
    assert update.after.at(3).brier.value < update.before.at(3).brier.value


def test_recalibration_on_yearly_visits_gives_the_observed_risk(saved, illness):
    table = illness.table(2500, 2, base=0.2)
    card = validate(
        saved, illness.read(table.assign(time=np.ceil(table["time"]))), recalibrate=True
    )
    assert card.recalibration.after.at(1).observed_expected.value == pytest.approx(1, abs=0.03)


def test_a_clearly_wrong_slope_is_refitted_even_from_few_events(saved, illness):
    card = validate(saved, illness.cohort(300, 2, effect=2.2, base=0.008), recalibrate=True)
    assert card.external.events < 100
    assert card.model.risk.slope > 1.4 * rulekit.load_rules(saved).model.risk.slope
    assert card.recalibration.refitted_slope


def test_a_typed_card_has_no_risks_until_it_is_recalibrated(illness, tmp_path):
    (path := tmp_path / "typed.toml").write_text(TYPED)
    cohort, people = illness.cohort(4000, 0), illness.table(300, 9)
    measured = validate(path, cohort).models[0].external
    assert measured.concordance.low > 0.6
    assert measured.at(3).observed_expected.value is None
    updated = validate(path, cohort, recalibrate=True).model
    assert np.abs(updated.predict_risk(people, [3])[:, 0] - illness.risk(people, 3)).mean() < 0.02


def test_a_horizon_beyond_the_cards_follow_up_is_refused(saved, illness):
    table = illness.table(1500, 2)
    with pytest.raises(InputError, match="as far as follow-up reached"):
        validate(saved, illness.read(table.assign(time=2 * table["time"])), horizon=12)


def test_a_table_of_codes_takes_the_cards_words_for_the_event(saved, illness, tmp_path):
    (path := tmp_path / "card.json").write_text(saved.read_text().replace("the event", "dementia"))
    settings = rulekit.Settings(rules=path, repeats=1, jobs=1)
    answer = rulekit.validate(settings, external=illness.cohort(400, 2)).tasks[0]
    assert answer.card.design.event == answer.task.event == "dementia"


def test_a_card_that_points_the_wrong_way_is_not_recalibrated(saved, illness):
    with pytest.raises(InputError, match="More points do not mean more risk"):
        validate(saved, illness.cohort(1500, 2, effect=-1, base=0.2), recalibrate=True)


def test_a_card_that_found_nothing_says_so_in_its_file(illness, score, saved):
    result = score(illness.cohort(600, 0, effect=0), keep=["noise"])
    (note,) = saved_rules(result, result.tasks[0])["card"].about["notes"]
    assert note.startswith("Do not use this card")
    assert not rulekit.load_rules(saved).about["notes"]


def test_recalibration_clears_the_note_that_asked_for_it(illness, score, tmp_path):
    away = illness.cohort(2000, 3, base=0.025)
    result = score(illness.cohort(1500, 0), away)
    (path := tmp_path / "card.json").write_text(
        saved_rules(result, result.tasks[0])["card"].to_json()
    )
    assert "risks were too high" in rulekit.load_rules(path).about["notes"][0]
    settings = rulekit.Settings(rules=path, repeats=1, jobs=1, recalibrate=True)
    result = rulekit.validate(settings, external=away)
    assert not saved_rules(result, result.tasks[0])["card"].about["notes"]

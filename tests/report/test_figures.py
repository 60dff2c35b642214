from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure as Canvas

from rulekit.report.blocks import Figure
from rulekit.report.figures.curves import plot_net_benefit
from rulekit.report.figures.render import rendered
from rulekit.report.figures.rules import plot_incidence, plot_likelihood_ratios
from tests.report.page_studies import cohort_study


@pytest.fixture
def ax():
    return Canvas().add_subplot()


def test_harm_is_drawn_as_harm(ax):
    score = cohort_study().tasks[0].scores[0]
    curve = replace(
        score.net_benefit, thresholds=(0.1, 0.5), model=(0.2, -0.07), treat_all=(0.2, -0.5)
    )
    plot_net_benefit([replace(score, net_benefit=curve)], ax)
    assert list(ax.lines[0].get_ydata()) == [0.2, -0.07]
    assert ax.get_ylim()[0] < -0.07


def test_a_rules_curve_passes_through_the_risk_in_its_row(ax):
    answer = cohort_study().tasks[1]
    rule = max(answer.rules, key=lambda rule: rule.held_out.at_risk)
    plot_incidence(rule.prognosis, ax)
    curve = dict(ax.lines[0].get_xydata())
    share = rule.held_out.confidence.value
    risk = share if rule.rule.label == "progressed" else 1 - share
    assert curve[answer.task.horizon] == pytest.approx(risk)
    assert f"n = {rule.held_out.at_risk:,}" in ax.lines[0].get_label()
    at_risk = {point.years: point.at_risk for point in rule.prognosis.covered.points}
    assert min(at_risk.values()) < 10 <= min(at_risk[years] for years in curve)


def test_the_forest_plot_holds_each_cohorts_own_ratio(ax):
    rules = [rule for rule in cohort_study().tasks[0].rules if rule.external_evidence][:3]
    plot_likelihood_ratios(rules, "here", "there", ax)
    here, there = (list(line.get_xdata()) for line in ax.lines[:2])
    assert here == [rule.held_out.likelihood_ratio.value for rule in rules]
    assert there == [rule.external_evidence.likelihood_ratio.value for rule in rules]


def test_dollars_and_letters_that_the_font_lacks_stay_text_with_no_warning(recwarn):
    label = "$a_{$ 年齢"
    figure = Figure("f", "Title", "", lambda ax: ax.set_xlabel(label))
    assert label in rendered(figure, ["svg"], synthetic=False)["svg"].decode()
    assert not recwarn


def test_a_ratio_with_no_false_alarm_is_drawn_without_its_made_up_value(ax):
    rule = cohort_study().tasks[0].rules[0]
    unbounded = replace(rule.held_out, ratio_is_corrected=True)
    plot_likelihood_ratios([replace(rule, held_out=unbounded)], "here", "there", ax)
    assert np.isnan(ax.lines[0].get_xdata()).all()
    assert ax.collections[0].get_segments()[0][0, 0] == unbounded.likelihood_ratio.low

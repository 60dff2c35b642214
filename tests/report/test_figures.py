import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from rulekit.report.figures.axes import Axis
from rulekit.report.figures.sketch import BLUE, ORANGE, Sketch, fitted, text_width, wrapped
from rulekit.report.page.document import task_view

from rulekit.evaluate.estimate import Estimate
from rulekit.report.figures import raster
from rulekit.report.figures.cohort import flow_figure
from rulekit.report.figures.curves import above_zero
from rulekit.report.figures.rules import forest_figure, graph_figure
from rulekit.report.figures.waterfalls import waterfall_figure
from rulekit.study import api
from tests.report.page_studies import cohort_study, odd_cohort, odd_study, odd_table, settings


def marks(figure, tag):
    root = ElementTree.fromstring(figure.sketch.svg(figure.title, synthetic=False))
    return root.findall(f"{{*}}{tag}")


def test_axes_hold_every_value_with_distinct_ticks():
    rng = np.random.default_rng(0)
    drawn = [rng.normal(rng.normal() * 5, 1, 3) * 10.0 ** rng.integers(-5, 6) for _ in range(200)]
    for values in [*drawn, [0], [3, 3], [0, 1]]:
        axis = Axis.over("", values)
        assert all(-1e-6 <= axis.share(value) <= 1 + 1e-6 for value in values)
        assert 2 <= len(axis.ticks) <= 7
        for label, value in axis.ticks.items():
            assert float(label.replace(",", "")) == pytest.approx(value)


def test_a_curve_meets_zero_where_it_crosses():
    assert above_zero([(0, 3), (4, -1), (6, 1)]) == [(0, 3), (3, 0), (4, 0), (5, 0), (6, 1)]


def test_long_text_is_cut_in_the_middle_or_wrapped():
    words = "A very long name of a variable, left side"
    assert fitted("short", 100) == "short"
    assert text_width(fitted(words, 120)) <= 120
    assert re.fullmatch(r"A very.*….*side", fitted(words, 120))
    assert " ".join(wrapped(words, 120)) == words


def test_text_is_never_markup():
    sketch = Sketch(40)
    sketch.text(0, 9, "<b>$x$</b> &\x00")
    root = ElementTree.fromstring(sketch.svg("</title>", synthetic=False))
    assert [node.text for node in root if node.text] == ["</title>", "<b>$x$</b> & "]


def test_the_png_shows_the_marks_and_the_text_whatever_the_jobs():
    sketch = Sketch(40, 100)
    sketch.box(0, 0, 20, 20, BLUE)
    sketch.text(40, 20, "words")
    svgs = [sketch.svg("", synthetic=False)] * 40
    drawn = raster.pngs(svgs, 1)
    pixels = np.asarray(Image.open(io.BytesIO(drawn[0])).convert("RGB"))
    assert pixels.shape == (80, 200, 3)
    assert tuple(pixels[10, 10]) == (0x00, 0x72, 0xB2)
    assert pixels[:, 80:].min() < 100
    assert raster.pngs(svgs, 2) == drawn


def test_a_waterfall_adds_up_even_when_small_steps_are_pooled():
    steps = [(f"v{k}", 0.01) for k in range(20)] + [("big", -0.3)]
    texts = [node.text for node in marks(waterfall_figure(steps, 0.5, "log-odds", "Title"), "text")]
    assert texts.index("big") < texts.index("v0")
    assert {"8 others", "+0.080", "-0.300", "0.500"} <= set(texts)
    assert texts[-1] == "0.400"
    assert {"Average log-odds", "This person's log-odds"} <= set(texts)


def test_the_forest_plot_puts_a_ratio_at_its_tick():
    rule = odd_study().tasks[0].rules[0]

    def at(ratio):
        estimate = Estimate(ratio, ratio / 2, ratio * 2)
        return replace(rule.held_out, likelihood_ratio=estimate, ratio_is_corrected=False)

    shown = replace(rule, held_out=at(10), external_evidence=at(3))
    figure = forest_figure({"car": [shown]}, "Here", "There")
    ticks = {node.text: node.get("x") for node in marks(figure, "text")}
    dots = {node.get("fill"): node.get("cx") for node in marks(figure, "circle")}
    assert dots == {BLUE: ticks["10"], ORANGE: ticks["3"]}


@pytest.mark.parametrize(("low", "high", "arrows"), [(2, 8, 0), (2, 80, 1), (0.1, 80, 2)])
def test_an_interval_that_the_forest_plot_cuts_short_ends_in_an_arrow(low, high, arrows):
    rule = odd_study().tasks[0].rules[0]
    evidence = replace(rule.held_out, likelihood_ratio=Estimate(4, low, high))
    figure = forest_figure({"car": [replace(rule, held_out=evidence)]}, "Here", None)
    assert [node.get("fill") for node in marks(figure, "path")].count(BLUE) == arrows


def test_a_rule_with_no_lift_cannot_be_taken_for_one_with_a_lift_of_one():
    found = odd_study().tasks[0]
    rules = [replace(found.rules[0], test=replace(found.rules[0].test, lift=x)) for x in (1, None)]
    edges = [
        node.get("stroke") for node in marks(graph_figure({"car": rules}, found.task), "circle")
    ]
    assert edges[0] != ORANGE == edges[-1]


def test_the_flow_never_adds_up_classes_that_share_people():
    def boxes(found):
        figure = flow_figure("flow", found.task, found.split, "Here")
        return {node.text for node in marks(figure, "text")}

    assert "Test: 100" in boxes(odd_study().tasks[0])
    twice = odd_table().assign(who=[f"WHO{k // 2:05}" for k in range(500)])
    found = api.select(settings(), odd_cohort(twice)).tasks[0]
    assert sum(found.task.counts.values()) > 250
    assert {"Included: 250 people", "Training", "Test"} <= boxes(found)


@pytest.mark.parametrize("study", [odd_study, cohort_study])
def test_no_mark_or_label_leaves_its_figure(study):
    result = study()
    for figure in (f for found in result.tasks for f in task_view(result, found, "t").figures):
        width, height = figure.sketch.width + 1, figure.sketch.height + 1
        for node in marks(figure, "path"):
            points = np.array(node.get("d")[1:].split(), dtype=float).reshape(-1, 2)
            assert ((points >= 0) & (points <= (width, height))).all(), figure.name
        for node in marks(figure, "text"):
            if node.text and not node.get("transform"):
                length = text_width(node.text, float(node.get("font-size", 11)))
                before = {"middle": 0.5, "end": 1}.get(node.get("text-anchor"), 0)
                left = float(node.get("x")) - before * length
                assert -1 <= left <= width - length, (figure.name, node.text)

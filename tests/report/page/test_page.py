"""What is on the page, read without a browser."""

import json
import warnings
from dataclasses import replace

import lxml.html
import numpy as np
import pytest
from hypothesis import given, settings

import voc_eval
from tests import scenes
from tests.analysis import planted
from tests.effort import rounds
from voc_eval import html_report
from voc_eval.analysis.diagnose.confusion import Confusion
from voc_eval.report.page.panels import heat_map


def parsed(result, *more, **options):
    return lxml.html.fromstring(html_report(result, *more, **options).html)


def rows(page, table):
    found = page.xpath(f"{table}/tbody/tr")
    return [[cell.text_content().strip() for cell in row] for row in found]


def test_the_page_refers_to_nothing_outside_itself(poor, good):
    page = parsed(poor, good)
    assert all(link.startswith(("#", "data:")) for _, _, link, _ in page.iterlinks())
    (policy,) = page.xpath("//meta[@http-equiv='Content-Security-Policy']/@content")
    assert policy.startswith("default-src 'none'; img-src data:;")


def test_the_same_input_gives_the_same_bytes(poor, good):
    assert html_report(poor, good).html == html_report(poor, good).html


def test_the_tables_hold_the_librarys_values(poor):
    page = parsed(poor)
    assert [row[:4] for row in rows(page, "//table[@id='class-table']")] == [
        [name, f"{100 * row.ap:.2f}", str(row.objects), str(row.detections)]
        for name, row in poor.classes.items()
    ]
    matrix = [[int(cell or 0) for cell in row[1:]] for row in rows(page, "//table[@class='heat']")]
    assert matrix == voc_eval.diagnose(poor).confusion.matrix.tolist()
    assert {row[0]: row[2] for row in rows(page, "(//*[@id='evaluators']//table)[1]")} == {
        name: f"{100 * mean:.3f}" for name, mean in voc_eval.explain(poor).evaluators.items()
    }


def test_cocos_summary_is_in_the_headline(poor):
    result = voc_eval.evaluate(poor.truth, poor.detections, "coco")
    page = parsed(result)
    shown = {tile[0].text: tile[1].text for tile in page.get_element_by_id("means")}
    assert shown == {name: f"{100 * value:.2f}" for name, value in result.summary.items()}
    lead, stricter = page.find_class("lead")[0].text.split(" The stricter IoU thresholds ")
    assert stricter == "cost another 30.49 points."
    assert lead.endswith(f"(at IoU 0.5, where the mAP is {100 * result.summary['AP50']:.2f}).")


def test_without_the_gallery_no_image_is_in_the_page(poor):
    assert parsed(poor).xpath("//img")
    assert "base64" not in html_report(poor, gallery=False).html


def test_each_warning_is_given_once(poor, good, tmp_path):
    odd = voc_eval.Notice("odd", "Something is odd")
    truth = replace(poor.truth, image_folder=tmp_path)
    a = voc_eval.evaluate(truth, replace(poor.detections, warnings=(odd,)))
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        report = html_report(a, voc_eval.evaluate(truth, good.detections))
    assert [notice.kind for notice in report.warnings] == ["odd", "missing-picture"]
    assert [str(warning.message) for warning in raised] == [str(report.warnings[1])]
    listed = lxml.html.fromstring(report.html).xpath("//*[@id='warnings']//li/text()")
    assert listed == ["Model A: Something is odd", str(report.warnings[1])]


def test_a_warning_about_one_of_two_models_says_which():
    right = planted.perfect()
    a = planted.result_of([row for row in right if row[1] != planted.DOG])
    (notice,) = html_report(a, planted.result_of(right)).warnings
    assert (notice.message[:9], notice.examples) == ("Model A: ", ("dog",))


def test_characters_that_hide_or_reorder_text_are_spelt_out():
    result = planted.result_of(planted.perfect(), classes=["a\u202eb", "\udcff", "x\0"])
    names = [row[0] for row in rows(parsed(result), "//table[@id='class-table']")]
    assert names == ["a\\u202eb", "\\udcff", "x\\x00"]


def test_results_that_cannot_be_compared_are_refused(poor):
    with pytest.raises(voc_eval.InputError, match="different rules"):
        html_report(poor, voc_eval.evaluate(poor.truth, poor.detections, "coco"))


def panels_of(result):
    return json.loads(parsed(result).get_element_by_id("panels").text)


def test_a_long_curve_is_thinned_to_points_of_its_own():
    scores = np.random.default_rng(0).uniform(0, 0.8, 5000)
    noise = [(0, planted.CAT, planted.EMPTY_PLACE, score) for score in scores]
    result = planted.result_of(planted.perfect() + noise)
    curve = panels_of(result)[1]["curve"]
    assert 50 < len(curve["score"]) < 400
    assert (curve["tp"][-1], curve["fp"][-1]) == (60, 5000)
    best = voc_eval.choose_thresholds(result).classes["cat"].threshold
    assert curve["score"][curve["best"]] == best
    for point in range(0, len(curve["score"]), 9):
        counts = voc_eval.counts_at(result, curve["score"][point]).classes["cat"]
        assert (counts.tp, counts.fp) == (curve["tp"][point], curve["fp"][point])


@settings(max_examples=rounds(15))
@given(scenes.objects, scenes.detections)
def test_any_scene_gives_curves_that_end_at_the_totals(objects, detections):
    result = voc_eval.evaluate(*scenes.build(objects, detections))
    for panel, row in zip(panels_of(result)[1:], result.classes.values(), strict=True):
        assert [[0, *panel["curve"][key]][-1] for key in ("tp", "fp")] == [row.tp, row.fp]


def test_a_large_matrix_keeps_the_most_confused_and_every_count():
    matrix = np.diag([5] * 1200 + [0])
    matrix[700, 900], matrix[-1, 1100], matrix[1150, -1] = 40, 3, 2
    cells = np.column_stack([*matrix.nonzero(), matrix[matrix > 0]])
    heat = heat_map(Confusion(tuple(map(str, range(1200))), cells))
    assert heat.names[-2:] == ["1,176 others", "background"]
    assert heat.counts[heat.names.index("700")][heat.names.index("900")] == 40
    assert (heat.counts[-1][-2], heat.counts[-2][-1], np.sum(heat.counts)) == (3, 2, matrix.sum())

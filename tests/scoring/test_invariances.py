import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import scenes
from tests.effort import some
from tests.scenes import GENERAL
from voc_eval import Protocol, evaluate, set_threads

presets = st.sampled_from(list(GENERAL))


def figures(objects, detections, preset, **tables):
    sides = scenes.build(objects, detections, **tables)
    return list(evaluate(*sides, preset, accept="no-image-labels").ap.values())


def same(first, second):
    return np.array_equal(first, second, equal_nan=True)


@given(scenes.objects, scenes.detections, presets, st.randoms())
def test_the_order_of_distinct_scores_in_the_file_is_irrelevant(objects, found, preset, rng):
    found = [(*row[:3], row[3] + position / 1024) for position, row in enumerate(found)]
    shuffled = rng.sample(found, len(found))
    assert same(figures(objects, found, preset), figures(objects, shuffled, preset))


@given(scenes.objects, scenes.detections, presets)
def test_only_the_order_of_scores_matters(objects, found, preset):
    rescaled = [(*row[:3], 8 * row[3] - 3) for row in found]
    preset = Protocol.named(preset, min_score="none")
    assert same(figures(objects, found, preset), figures(objects, rescaled, preset))


@given(scenes.objects, scenes.detections, presets)
def test_moving_and_transposing_every_box_changes_nothing(objects, found, preset):
    def moved(rows):
        return [(i, k, (y1 + 7, x1 + 90, y2 + 7, x2 + 90), v) for i, k, (x1, y1, x2, y2), v in rows]

    assert same(figures(objects, found, preset), figures(moved(objects), moved(found), preset))


@given(scenes.objects, scenes.detections, presets)
def test_class_codes_and_empty_images_are_irrelevant(objects, found, preset):
    def swapped(rows):
        return [(image, 1 - label, *rest) for image, label, *rest in rows]

    other = figures(swapped(objects), swapped(found), preset, images=[*scenes.IMAGES, "4"])
    assert same(figures(objects, found, preset), other[::-1])


@given(scenes.objects, scenes.detections, st.sampled_from(["voc2007", "voc2012", "coco"]))
def test_a_false_positive_at_the_bottom_changes_nothing(objects, found, preset):
    longer = [*found, (0, 0, (500, 500, 510, 510), -9.0)]
    assert same(figures(objects, found, preset), figures(objects, longer, preset))


@given(scenes.objects, scenes.detections, st.sampled_from(["voc2007", "voc2012", "coco"]))
def test_width_height_boxes_score_like_the_voc_corners_they_stand_for(objects, found, preset):
    def sized(rows):
        return [(i, k, (a - 1, b - 1, c - a + 1, d - b + 1), v) for i, k, (a, b, c, d), v in rows]

    truth, _ = scenes.build(objects, [])
    _, mixed = scenes.build([], sized(found), frame="xywh")
    wanted = figures(objects, found, preset)
    assert same(wanted, figures(sized(objects), sized(found), preset, frame="xywh"))
    assert same(wanted, list(evaluate(truth, mixed, preset).ap.values()))


@given(
    scenes.objects, scenes.detections, st.sampled_from(["voc2007", "maskrcnn-benchmark", "coco"])
)
def test_no_pixel_is_added_to_normalised_boxes(objects, found, preset):
    def scaled(rows, by):
        return [(i, k, [(side + 1) * by for side in box], v) for i, k, box, v in rows]

    pixels = figures(
        scaled(objects, 1),
        scaled(found, 1),
        preset,
        frame="xywh",
    )
    unit = figures(scaled(objects, 1 / 32), scaled(found, 1 / 32), preset, frame="unit")
    assert same(pixels, unit)


@pytest.mark.parametrize("preset", some(GENERAL))
def test_threads_never_change_a_result(demo, preset, monkeypatch):
    monkeypatch.setattr("voc_eval.scoring.ranking._BLOCK_DETECTIONS", 60)
    reports = []
    for threads in (1, 5):
        set_threads(threads)
        result = evaluate(demo / "dataset", demo / "poor", preset, accept="no-image-labels")
        reports.append(result.to_dict())
    set_threads(None)
    assert reports[0] == reports[1]


def test_several_thresholds_equal_one_run_each(demo):
    paths = demo / "dataset", demo / "good"
    together = evaluate(*paths, iou="0.5,0.7,0.9")
    alone = {threshold: evaluate(*paths, iou=threshold).map for threshold in (0.5, 0.7, 0.9)}
    assert together.map_by_iou == alone
    assert together.map == pytest.approx(sum(alone.values()) / 3, abs=1e-15)

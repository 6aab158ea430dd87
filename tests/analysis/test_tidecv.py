"""Kinds and costs beside TIDE's own. docs/explanation/validation.md lists where they differ."""

import importlib
import os

import numpy as np
import pytest

from scripts.speed.simulation import detect, draw_world
from voc_eval import Detections, GroundTruth, Protocol, Result, diagnose

TIDE_NAMES = {
    "Cls": "class",
    "Loc": "location",
    "Both": "both",
    "Dupe": "duplicate",
    "Bkg": "background",
    "Miss": "missed",
}


@pytest.fixture(scope="module")
def tidecv():
    if os.environ.get("VOC_EVAL_TEST_EXTRAS") == "1":
        return importlib.import_module("tidecv")
    return pytest.importorskip("tidecv")


def theirs(tidecv, truth, detections):
    """Return TIDE's count and cost of each kind."""
    objects, found = tidecv.Data("objects"), tidecv.Data("found")
    for image, name in enumerate(truth.image_ids):
        objects.add_image(image, name)
    for image, label, box, crowd in zip(
        truth.image, truth.label, truth.boxes.tolist(), truth.difficult, strict=True
    ):
        (objects.add_ignore_region if crowd else objects.add_ground_truth)(image, label, box)
    for row in zip(
        detections.image, detections.label, detections.score, detections.boxes.tolist(), strict=True
    ):
        found.add_detection(*row)
    run = tidecv.quantify.TIDERun(objects, found, 0.5, 0.1, tidecv.TIDE.BOX, max_dets=100)
    counts, costs = run.count_errors(), run.fix_main_errors()
    return {TIDE_NAMES[kind.short_name]: (counts[kind], costs[kind] / 100) for kind in counts}


def ours(truth, detections, **rules):
    errors = diagnose(Result(truth, detections, Protocol.named("coco", iou=0.5, **rules))).errors
    return {kind: (error.count, error.cost) for kind, error in errors.items()}


def simulated(seed, crowds):
    random = np.random.default_rng(seed)
    world = draw_world(random, 300, 5)
    flags = world.truth.difficult & crowds
    return GroundTruth(**{**vars(world.truth), "difficult": flags}), detect(random, world)


@pytest.mark.parametrize("seed", range(3))
def test_equal_on_tides_recall_grid(tidecv, seed):
    pair = simulated(seed, crowds=False)
    expected = theirs(tidecv, *pair)
    assert all(count > 10 and cost > 1e-4 for count, cost in expected.values())
    for kind, figures in ours(*pair, recall_grid="exact").items():
        assert figures == pytest.approx(expected[kind], abs=1e-12), kind


@pytest.mark.parametrize("seed", range(3))
def test_close_under_coco_itself_with_crowds(tidecv, seed):
    pair = simulated(seed, crowds=True)
    expected = theirs(tidecv, *pair)
    for kind, (_, cost) in ours(*pair).items():
        assert cost == pytest.approx(expected[kind][1], abs=0.002), kind


def one_image(objects, detections):
    tables = {"image_ids": ["1"], "class_names": ["cat", "dog"], "frame": "xywh"}
    label, boxes, difficult = zip(*objects, strict=True)
    truth = GroundTruth(
        **tables, image=[0] * len(label), label=label, boxes=boxes, difficult=difficult
    )
    label, boxes, score = zip(*detections, strict=True)
    return truth, Detections(
        **tables, image=[0] * len(label), label=label, boxes=boxes, score=score
    )


HERE, THERE, NOWHERE = (0, 0, 10, 10), (50, 50, 10, 10), (90, 90, 5, 5)


def test_a_box_on_a_crowd_is_an_error_only_for_tide(tidecv):
    pair = one_image([(0, HERE, False), (0, THERE, True)], [(0, HERE, 0.9), (0, THERE, 0.8)])
    assert (theirs(tidecv, *pair)["background"][0], ours(*pair)["background"][0]) == (1, 0)


def test_a_class_missed_altogether_costs_nothing_for_tide(tidecv):
    pair = one_image([(0, HERE, False), (1, THERE, False)], [(0, HERE, 0.9), (1, NOWHERE, 0.8)])
    assert theirs(tidecv, *pair)["missed"] == (1, 0)
    assert ours(*pair)["missed"] == pytest.approx((1, 0.5))


def test_a_duplicate_at_exactly_the_threshold_is_a_loose_box_for_tide(tidecv):
    pair = one_image([(0, HERE, False)], [(0, HERE, 0.9), (0, (0, 0, 10, 5), 0.8)])
    assert theirs(tidecv, *pair)["location"][0] == ours(*pair)["duplicate"][0] == 1


def test_a_class_without_objects_costs_something_only_for_tide(tidecv):
    pair = one_image([(0, HERE, False)], [(0, HERE, 0.9), (1, NOWHERE, 0.8)])
    assert (theirs(tidecv, *pair)["background"], ours(*pair)["background"]) == ((1, 0.5), (1, 0))

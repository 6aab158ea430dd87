import json
import math

import numpy as np
import pytest

import voc_eval
from tests import scenes
from tests.analysis import planted
from tests.analysis.planted import BIRD, CAT, OBJECTS, perfect, result_of
from tests.effort import some
from tests.scenes import GENERAL
from voc_eval import (
    PRESETS,
    InputError,
    InputWarning,
    Notice,
    Result,
    compare,
    confidence_intervals,
)
from voc_eval.analysis import bootstrap
from voc_eval.analysis.compare import _beyond_chance


def finding(share, seed):
    """A model that finds each object with this chance."""
    random = np.random.default_rng(seed)
    return [row for row in perfect() if random.random() < share]


@pytest.mark.parametrize("protocol", some(GENERAL))
def test_a_model_that_loses_half_of_one_class_is_worse_there_only(protocol):
    worse = [row for row in perfect() if row[1] != CAT or row[0] % 2]
    a, b = result_of(worse, protocol), result_of(perfect(), protocol)
    found = compare(a, b, resamples=200)
    assert found.difference.map == b.map - a.map
    assert 0 < found.difference.low < found.difference.map < found.difference.high
    assert [row.winner for row in found.classes.values()] == ["B", None, None]
    assert found.verdict.startswith("B beats A")
    assert found.verdict.endswith("After correcting for the 3 classes tested, B is better on cat.")

    swapped = compare(b, a, resamples=200)
    assert swapped.difference.low == pytest.approx(-found.difference.high)
    assert swapped.verdict.startswith("A beats B")


def test_resamples_are_paired():
    result = result_of(finding(0.5, 1))
    found = compare(result, result)
    assert (found.difference.low, found.difference.high, found.difference.winner) == (0, 0, None)
    assert "do not show that either model is better" in found.verdict


@pytest.mark.parametrize("protocol", ["voc2007", "voc2012", "coco"])
@pytest.mark.parametrize("lost", some([1, 2]))
def test_a_box_or_two_name_no_winner(protocol, lost):
    # Many resamples do not draw these images. Under 11-point AP, one box can be worth 9 points.
    for seed in range(6):
        rows = finding(0.8, seed)
        found = compare(result_of(rows[lost:], protocol), result_of(rows, protocol), resamples=200)
        for row in (found.difference, *found.classes.values()):
            assert row.winner is None
            assert row.low <= 0 <= row.map <= row.high


def test_the_interval_is_that_of_a_binomial_share():
    # Without false positives AP is recall, here 30 of 60 with a standard error of 6.45 points.
    half = result_of([row for row in perfect() if row[0] % 2])
    interval = confidence_intervals(half, resamples=4000).classes["cat"]
    assert (interval.low, interval.high) == pytest.approx((0.373, 0.627), abs=0.012)


def test_the_seed_alone_decides_the_intervals():
    a, b = result_of(finding(0.7, 1)), result_of(finding(0.7, 2))
    reports = []
    try:
        for threads, seed in ((1, 5), (3, 5), (3, 6)):
            voc_eval.set_threads(threads)
            reports.append(compare(a, b, resamples=333, seed=seed).classes)
    finally:
        voc_eval.set_threads(None)
    assert reports[0] == reports[1] != reports[2]


def test_a_resample_draws_as_many_images_as_there_are():
    copies = bootstrap.draw(1000, 0, range(20))
    assert (copies.sum(axis=1) == 1000).all()
    assert (copies == 0).mean() == pytest.approx(1 / math.e, abs=0.01)


def test_many_classes_raise_the_bar():
    drawn = np.random.default_rng(0).normal(size=(2000, 80))
    images = np.full(80, 1000.0)
    assert _beyond_chance(np.array([2.5]), drawn[:, :1], images[:1]).all()
    difference = np.array([2.5, -4.0, *[0] * 78])
    assert np.flatnonzero(_beyond_chance(difference, drawn, images)).tolist() == [1]


def test_few_images_raise_the_bar():
    # With 20 images, Student's 2.093 times the square root of 20/19 makes 2.147 of 1.96.
    drawn = np.random.default_rng(0).normal(size=(100_000, 1))
    clear = [_beyond_chance(np.array([z]), drawn, np.array([20.0]))[0] for z in (2.11, 2.17)]
    assert clear == [False, True]


def test_a_rare_class_gets_no_winner():
    objects = [row for row in OBJECTS if row[1] != BIRD or row[0] < 2]
    a = result_of([row for row in perfect() if row[1] != BIRD], objects=objects)
    b = result_of([(*row[:3], 0.5) for row in objects], objects=objects)
    with pytest.warns(InputWarning, match="fewer than 20 images.*bird"):
        bird = compare(a, b).classes["bird"]
    assert (bird.map, bird.low, bird.winner) == (1, 1, None)


@pytest.mark.parametrize(("birds", "doubted"), [(2, True), (15, False)])
def test_a_map_that_rests_on_a_rare_class_is_doubted(birds, doubted):
    objects = [row for row in OBJECTS if row[1] != BIRD or row[0] < birds]
    a, b = result_of([], objects=objects), result_of(perfect(), objects=objects)
    found = compare(a, b)
    assert found.verdict.startswith("B beats A")
    assert ("do not trust a small difference" in found.verdict) == doubted
    for warnings in (found.warnings, confidence_intervals(b).warnings):
        (notice,) = warnings
        assert ("so is the interval of the mAP" in notice.message) == doubted


def test_a_few_images_name_no_winner():
    objects = OBJECTS[:6]
    found = compare(result_of([], objects=objects), result_of(perfect()[:6], objects=objects))
    assert found.difference.winner is None
    assert found.verdict.startswith("There are too few images")


def test_classes_that_only_one_model_has():
    extra = [*perfect(), (0, 3, planted.EMPTY_PLACE, 0.9)]
    a, b = (result_of(extra, classes=[*planted.CLASSES, name]) for name in ("fox", "owl"))
    report = json.loads(json.dumps(compare(a, b).to_dict(), allow_nan=False))
    assert list(report["classes"]) == ["cat", "dog", "bird", "fox", "owl"]
    assert set(report["classes"]["owl"].values()) == {None}
    assert report["difference"] == {"a": 1, "b": 1, "map": 0, "low": 0, "high": 0, "winner": None}


def test_warnings_say_whose_they_are():
    a, b = result_of(perfect()), result_of(perfect())
    a.warnings = (Notice("shared", "Both are odd."),)
    b.warnings = (*a.warnings, Notice("own", "One is odd."))
    assert list(map(str, compare(a, b).warnings)) == ["Both are odd.", "Model B: One is odd."]


def test_resamples_without_a_figure_are_reported():
    objects = [row for row in OBJECTS if row[1] != BIRD or row[0] == 0]
    found = confidence_intervals(result_of(perfect(), objects=objects, no_gt="natural"))
    (notice,) = [notice for notice in found.warnings if notice.kind == "undefined-resamples"]
    assert notice.count == pytest.approx(1000 / math.e, abs=50)
    assert found.map.low < found.map.high


@pytest.mark.parametrize("images", [[], ["1"]])
def test_nothing_to_compare(images):
    empty = Result(*scenes.build([], [], images), PRESETS["coco"])
    assert "mAP is undefined" in compare(empty, empty).verdict


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        ({"iou": 0.75}, {}, r"different rules \(iou\)"),
        ({"objects": OBJECTS[1:]}, {}, "different images or objects"),
        ({"objects": [(0, 0, (1, 1, 5, 5), False), *OBJECTS[1:]]}, {}, "different images or"),
        ({"classes": ["dog", "cat", "bird"]}, {}, "different images or objects"),
        ({}, {"resamples": 99}, "resamples is 99"),
        ({}, {"seed": -1}, "seed is -1"),
    ],
)
def test_refusals(other, options, message):
    with pytest.raises(InputError, match=message):
        compare(result_of(perfect()), result_of(perfect(), **other), **options)


def test_other_checked_classes_are_another_ground_truth():
    box = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9]}

    def scored(checked):
        truth = {
            "images": [{"id": n, "neg_category_ids": checked * (n - 1)} for n in (1, 2)],
            "categories": [{"id": 1, "name": "cat", "frequency": "f"}],
            "annotations": [box | {"id": 1}],
        }
        return voc_eval.evaluate(truth, [box | {"image_id": n, "score": n} for n in (1, 2)], "lvis")

    with pytest.raises(InputError, match="different images or objects"):
        compare(scored([]), scored([1]))

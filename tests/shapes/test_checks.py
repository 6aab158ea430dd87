"""Shapes that disagree with the numbers beside them, and uploads that would cheat or stall."""

import functools
import json
import math
import threading
from dataclasses import replace

import numpy as np
import pytest
from pycocotools import mask as rle

from tests.effort import some
from tests.shapes import scenes
from tests.shapes.test_everywhere import batches, bitmap
from voc_eval import (
    Detections,
    GroundTruth,
    InputError,
    MeanAveragePrecision,
    Protocol,
    Result,
    evaluate,
    load_detections,
    load_ground_truth,
    rank,
)
from voc_eval.dataset.keypoints import Keypoints
from voc_eval.dataset.masks import Masks
from voc_eval.dataset.raw_shapes import RawShapes
from voc_eval.dataset.rotated import RotatedBoxes, corners_of
from voc_eval.io import limits
from voc_eval.kernels import threads
from voc_eval.lazy import cached_property
from voc_eval.scoring.pairs import find_pairs


def rotated(seed):
    truth, found = scenes.poses(seed)
    for record in (*truth["annotations"], *found):
        x, y, width, height = record["bbox"]
        record["rbox"] = [x + width / 2, y + height / 2, width, height, 0.3]
        del record["keypoints"]
    return truth, found


SCENES = {"segm": scenes.masks, "keypoints": scenes.poses, "obb": rotated}


def refusal(*sides, **options):
    with pytest.raises(InputError) as caught:
        evaluate(*sides, **options)
    return caught.value


def kinds(result):
    return {notice.kind for notice in result.warnings}


@pytest.mark.parametrize("seed", some(range(6)))
@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints", "obb", "probiou"])
def test_no_overlap_leaves_zero_to_one(iou_type, seed):
    rng, count = np.random.default_rng(seed), 150
    # On a coarse grid, so that sides cross, touch and cancel; then nudged, and of every size.
    points = rng.integers(-2, 3, (count, 8)) + rng.choice([0, 0, 1e-9, 1e-3], (count, 8))
    points *= rng.choice([1e-6, 1, 10, 10, 1e4, 1e7], (count, 1))
    shapes = RotatedBoxes.of(points)
    if iou_type == "segm":
        shapes = Masks.of(RawShapes.of(points[:, None].tolist()), np.full((count, 2), 25))
    elif iou_type == "keypoints":
        shapes = Keypoints(np.dstack([points.reshape(-1, 4, 2), rng.integers(0, 2, (count, 4))]))
    side = {"image_ids": ["a"], "class_names": ["c"], "image": [0] * count, "label": [0] * count}
    side |= {"boxes": points[:, :4], "shapes": shapes, "area": points[:, 4]}
    truth = GroundTruth(**side, crowd=rng.random(count) < 0.3)
    found = Detections(**side, score=rng.random(count))
    sigmas = [0.1] * 4 if iou_type == "keypoints" else None
    protocol = Protocol.named("coco", iou_type=iou_type, sigmas=sigmas)
    if iou_type == "bbox":  # they keep the rounding of the evaluators
        overlaps = Result(truth, found, protocol).matches().overlap.round(6)
    else:
        overlaps = np.concatenate(find_pairs(truth, found, protocol)[2:])
    assert overlaps.min() >= 0 and 0.99 < overlaps.max() <= 1


@pytest.mark.parametrize("iou_type", SCENES)
@pytest.mark.parametrize(
    ("size", "rows"),
    [
        ([2e5, 2e5], np.s_[2:3]),
        ([-9, 50], np.s_[2:3]),
        ([9e4, 9e4], np.s_[2::5]),
        ([0, 0], np.s_[2:]),
    ],
)
def test_a_false_box_is_refused_where_it_would_count(iou_type, size, rows, tmp_path, both_readers):
    truth, found = SCENES[iou_type](3)
    honest = {"protocol": "voc2012", "iou_type": iou_type}
    wanted = evaluate(truth, found, **honest).map
    for record in found[rows]:
        record["bbox"][2:] = size
    files = scenes.saved(tmp_path, truth, found)
    error = refusal(*files, iou_type=iou_type)
    assert error.kind == "false-size" and "det.json, annotation " in str(error)
    result = evaluate(*files, **honest)
    assert result.map == wanted and "false-size" not in kinds(result)
    assert "false-size" not in kinds(evaluate(*files, iou_type=iou_type, accept="false-size"))


def test_the_remedy_for_false_boxes_gives_the_true_numbers():
    truth, found = scenes.masks(3)
    empty = [record | {"bbox": [0, 0, 0, 0]} for record in found]  # as Mask2Former writes them
    assert "det-area mask" in refusal(truth, empty, iou_type="segm").remedy
    wanted = scenes.oracle(*scenes.masks(3, boxes=False), "segm").stats
    assert scenes.stats(truth, empty, iou_type="segm", det_area="mask") == list(wanted)
    board = rank(truth, {"honest": found, "also": found, "false": empty}, iou_type="segm")
    assert {model.name for model in board.models} == {"honest", "also"}


def test_a_weak_pose_model_may_fill_the_image_with_its_boxes():
    truth, found = scenes.poses(3)
    for image in truth["images"]:
        image |= {"width": 4000, "height": 3000}
    found = [record | {"bbox": [0, 0, 4000, 3000]} for record in found]
    assert scenes.stats(truth, found, iou_type="keypoints") == pytest.approx(
        list(scenes.oracle(truth, found, "keypoints").stats), abs=1e-12
    )


def test_one_far_keypoint_cannot_excuse_a_false_positive():
    truth, found = scenes.poses(3, boxes=False)
    found[2]["keypoints"][:2] = 1e6, 1e6
    assert refusal(truth, found).kind == "false-size"


@pytest.mark.parametrize("iou_type", SCENES)
def test_a_false_area_is_not_read_from_files_and_is_refused_in_loaded_data(iou_type):
    truth, found = SCENES[iou_type](3)
    false = [record | {"area": 1e11} for record in found]
    wanted = scenes.stats(truth, found, iou_type=iou_type)
    assert scenes.stats(truth, false, iou_type=iou_type) == wanted
    truth = load_ground_truth(truth, iou_type=iou_type)
    false = replace(load_detections(found, truth), area=np.full(len(found), 1e11))
    assert refusal(truth, false, iou_type=iou_type).kind == "false-size"


@pytest.mark.parametrize("area", [0, 1, -5, 0.3, 1e6])
def test_a_placeholder_area_of_a_pose_is_refused(area, tmp_path, both_readers):
    truth, found = scenes.poses(3)
    loaded = load_ground_truth(truth, iou_type="keypoints")
    for annotation in truth["annotations"]:
        annotation["area"] = area
    files = scenes.saved(tmp_path, truth, found)
    error = refusal(*files, iou_type="keypoints")
    assert error.kind == "false-area" and "gt.json: annotation" in str(error)
    loaded = replace(loaded, area=np.full(len(loaded), area))
    assert refusal(loaded, found, iou_type="keypoints").kind == "false-area"
    assert evaluate(*files, iou_type="bbox", areas="none").map > 0


def by_rows(record):
    pixels = rle.decode(record["segmentation"])
    counts = rle.encode(np.asfortranarray(pixels.T))["counts"].decode()
    return record | {"segmentation": {"size": list(pixels.shape), "counts": counts}}


def test_run_lengths_by_rows_are_refused_and_the_metric_warns(tmp_path, both_readers):
    truth, found = scenes.masks(3)
    found = list(map(by_rows, found))
    error = refusal(*scenes.saved(tmp_path, truth, found), iou_type="segm", protocol="voc2012")
    assert error.kind == "misplaced-masks" and "row by row" in error.cause
    metric = MeanAveragePrecision("coco", iou_type="segm", box_format="xywh")
    for batch in batches(truth, found, "masks", bitmap):
        metric.update(*batch)
    assert "misplaced-masks" in kinds(metric.result())


def test_the_metric_warns_of_false_boxes():
    truth, found = scenes.masks(3)
    found[2]["bbox"] = [0, 0, 2e5, 2e5]
    metric = MeanAveragePrecision("coco", iou_type="segm", box_format="xywh")
    for batch in batches(truth, found, "masks", bitmap):
        metric.update(*batch)
    assert "false-size" in kinds(metric.result())


@pytest.mark.parametrize("boxes", [True, False])
def test_degrees_are_refused(boxes, tmp_path, both_readers):
    truth, found = rotated(3)
    for record in found:
        record["rbox"][4] += 4 * math.pi
        record["bbox"] = record["bbox"] if boxes else None
    files = scenes.saved(tmp_path, truth, found)
    error = refusal(*files, iou_type="obb" if boxes else None)
    assert error.kind == "angle-unit" and "det.json: annotation 1" in str(error)
    options = {"protocol": "voc2012", "iou_type": "obb"}
    wanted = evaluate(*rotated(3), **options).map
    assert evaluate(*files, **options, accept="angle-unit").map == pytest.approx(wanted)
    if boxes:  # the angle plays no part
        assert evaluate(*files, iou_type="bbox").map > 0


def test_degrees_in_the_metric_raise_only_for_targets():
    def side(angle):
        return [{"boxes": [[50, 50, 40, 10, angle]], "labels": [0], "scores": [1]}]

    metric = MeanAveragePrecision("dota", iou_type="obb")
    metric.update(side(45), side(0.8))
    assert "angle-unit" in kinds(metric.result())
    with pytest.raises(InputError, match="degrees"):
        metric.update(side(0.8), side(45))


def test_a_bbox_of_five_has_a_remedy_that_works(tmp_path, both_readers):
    truth, found = rotated(3)
    wanted = evaluate(truth, found, "voc2012", iou_type="obb").map
    for record in found:
        record["bbox"] = record.pop("rbox")
    remedy = refusal(*scenes.saved(tmp_path, truth, found), iou_type="obb").remedy
    assert "rbox" in remedy and "skip" not in remedy
    for record in found:
        record["rbox"] = record.pop("bbox")
    assert evaluate(truth, found, "voc2012", iou_type="obb").map == wanted


@pytest.mark.parametrize("iou_type", ["segm", "bbox"])
def test_polygons_may_be_lists_of_points(iou_type, tmp_path, both_readers):
    truth, found = scenes.masks(3)
    drawn = [one for one in truth["annotations"] if isinstance(one["segmentation"], list)]
    del drawn[0]["bbox"]
    wanted = scenes.stats(truth, found, iou_type=iou_type)
    for n, one in enumerate(drawn):
        parts = [np.reshape(part, (-1, 2)).tolist() for part in one["segmentation"]]
        one["segmentation"] = parts[0] if len(parts) == 1 and n % 2 else parts
    assert scenes.stats(*scenes.saved(tmp_path, truth, found), iou_type=iou_type) == wanted


@pytest.mark.parametrize("zero", ["-0.0", "-0", "0e0", "0.00", "1e-999"])
def test_every_spelling_of_the_id_zero(zero, tmp_path, both_readers):
    truth, found = scenes.masks(3)
    files = scenes.saved(tmp_path, truth, found)
    truth["annotations"][1]["id"] = "zero"
    files[0].write_text(json.dumps(truth).replace('"zero"', zero))
    assert "id-zero" in kinds(evaluate(*files, iou_type="bbox"))


@pytest.mark.parametrize("iou_type", SCENES)
def test_rows_of_two_dimensions_never_reach_a_kernel(iou_type):
    shapes = load_ground_truth(SCENES[iou_type](3)[0], iou_type=iou_type).shapes
    for rows in (np.argwhere(np.ones(len(shapes))), 0, None):
        with pytest.raises(InputError, match="one dimension"):
            shapes.take(rows)
    assert len(shapes.take(np.arange(len(shapes)) < 2)) == 2


def test_masks_that_were_written_to_are_checked_again():
    truth, found = scenes.masks(3)
    truth = load_ground_truth(truth, iou_type="segm")
    found = load_detections(found, truth)
    found.shapes.strings.span.flags.writeable = True
    found.shapes.strings.span[0] = 1 << 40
    assert "shape" in refusal(truth, found, iou_type="segm").cause


def test_the_filling_of_a_whole_file_is_limited(monkeypatch):
    truth, _ = scenes.masks(3)
    found = [a | {"score": 1} for a in truth["annotations"] if type(a["segmentation"]) is list]
    wanted = evaluate(truth, found, iou_type="segm").map
    monkeypatch.setattr(limits, "FREE_EDGES", 0)
    monkeypatch.setattr(limits, "EDGES_PER_IMAGE", 100)
    assert refusal(truth, found, iou_type="segm").kind == "too-much-work"
    assert evaluate(truth, found, iou_type="segm", accept="too-much-work").map == wanted


def test_the_pairs_of_a_whole_file_are_limited_except_in_training(monkeypatch):
    boxes = np.random.default_rng(0).random((600, 5)) + np.array([50, 50, 20, 20, 0])
    ids = {"image_id": 1, "category_id": 1}
    records = [ids | {"poly": corners} for corners in corners_of(boxes).tolist()]
    truth = {"images": [{"id": 1}], "categories": [{"id": 1, "name": "a"}]}
    truth["annotations"], found = records[:90], [one | {"score": 0.5} for one in records]
    wanted = evaluate(truth, found, "dota").map
    monkeypatch.setattr(limits, "FREE_PAIRS", 0)
    assert refusal(truth, found, protocol="dota").kind == "too-much-work"
    assert evaluate(truth, found, "dota", accept="too-much-work").map == wanted
    metric, labels = MeanAveragePrecision("dota", iou_type="obb"), np.zeros(600, int)
    predicted = {"boxes": boxes, "labels": labels, "scores": labels + 0.5}
    metric.update([predicted], [{"boxes": boxes[:90], "labels": labels[:90]}])
    assert metric.result().map == wanted


def test_shares_by_cost_cover_all_and_stay_small():
    rng = np.random.default_rng(0)
    for _ in range(200):
        costs = rng.choice([0, 1, 3, 50], rng.integers(1, 30))
        shares = threads.shares_by_cost(costs, 10)
        assert [n for share in shares for n in range(len(costs))[share]] == [*range(len(costs))]
        assert all(costs[share][:-1].sum() <= 10 for share in shares)


def test_a_cached_property_holds_no_lock_that_a_fork_could_inherit():
    entered, leave = threading.Event(), threading.Event()

    class Slow:
        def __init__(self, work):
            self.work = work

        @cached_property
        def value(self):
            return self.work()

    first = Slow(lambda: entered.set() or leave.wait(20))
    thread = threading.Thread(target=functools.partial(getattr, first, "value"))
    thread.start()
    entered.wait()
    assert Slow(lambda: 1).value == 1
    leave.set()
    thread.join()
    assert first.value is True  # it did not have to give up waiting

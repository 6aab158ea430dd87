"""Every analysis and the training metric go by the shape's own overlap."""

import pickle

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

import voc_eval
from tests.report.page.conftest import show  # noqa: F401
from tests.shapes import scenes
from voc_eval import InputError, MeanAveragePrecision, evaluate

# Each pair has one box. The shapes of the first agree, and those of the second barely meet.
ALONG, ACROSS = [10, 14, 14, 10, 90, 86, 86, 90], [86, 10, 90, 14, 14, 90, 10, 86]
FIELDS = {
    "segm": lambda points: {"segmentation": [points]},
    "obb": lambda points: {"poly": points},
    "probiou": lambda points: {"poly": points},
    "keypoints": lambda points: {"keypoints": np.insert(points, [2, 4, 6, 8], 2).tolist()},
}


def scored(iou_type, second=ACROSS, **options):
    def record(image, points):
        return {"image_id": image, "category_id": 1, "bbox": [10, 10, 80, 80]} | FIELDS[iou_type](
            points
        )

    truth = {
        "images": [{"id": n, "file_name": f"{n}.png", "width": 99, "height": 99} for n in (1, 2)],
        "categories": [{"id": 1, "name": "rod"}],
        "annotations": [record(image, ALONG) | {"area": 600} for image in (1, 2)],
    }
    found = [record(1, ALONG) | {"score": 0.9}, record(2, second) | {"score": 0.8}]
    sigmas = [0.05] * 4 if iou_type == "keypoints" else None
    return evaluate(truth, found, "coco", iou_type=iou_type, sigmas=sigmas, **options)


@pytest.mark.parametrize("iou_type", FIELDS)
def test_the_analyses(iou_type):
    result = scored(iou_type)
    assert result.map == pytest.approx(51 / 101)
    assert voc_eval.choose_thresholds(result).shared.threshold == 0.9
    counts = {kind: error.count for kind, error in voc_eval.diagnose(result).errors.items()}
    assert (counts["background"], counts["missed"], counts["location"]) == (1, 1, 0)
    (suspect,) = voc_eval.diagnose(result).suspects()  # by its box, it would be a hit
    assert (suspect["image"], suspect["kind"]) == ("2", "missing")
    assert voc_eval.compare(result, scored(iou_type, ALONG)).difference.map == pytest.approx(
        50 / 101
    )


@pytest.mark.parametrize("iou_type", FIELDS)
@pytest.mark.parametrize("target", [None, pytest.param("0.987654", marks=pytest.mark.slow)])
def test_explain_tries_only_what_suits_the_shape(iou_type, target):
    explanation = voc_eval.explain(scored(iou_type), target)
    assert all(0.4 < ap < 0.8 for ap in explanation.evaluators.values())
    assert ("dota" in explanation.evaluators) == (iou_type in ("obb", "probiou"))
    assert not {"pad", "class_agnostic"} & {effect.rule for effect in explanation.rules}


@pytest.mark.parametrize("iou_type", ["segm", "obb", "keypoints"])
def test_the_gallery_draws_the_shapes(iou_type, tmp_path, show):  # noqa: F811
    for name in "12":
        Image.new("RGB", (99, 99), "grey").save(tmp_path / f"{name}.png")
    page = show(voc_eval.html_report(scored(iou_type, images=tmp_path)))
    drawn = page.locator("#false-positives path.detection")
    box = drawn.evaluate("path => { const b = path.getBBox(); return [b.x, b.width] }")
    assert np.multiply(box, 99 / 240) == pytest.approx([10, 80], abs=2.5)
    assert page.locator("#misses path.object").count() == 1
    assert page.locator("#suspects path.detection").count() == 1
    assert page.locator("#mistakes rect").count() == 0


def batches(truth, found, field, convert):
    def entry(image, records, *keys):
        own = [record for record in records if record["image_id"] == image["id"]]
        columns = {name: [r[key] for r in own] for name, key in keys if all(key in r for r in own)}
        return columns | {"image_id": image["id"], field: [convert(r, image) for r in own]}

    both = ("labels", "category_id"), ("boxes", "bbox")
    for image in truth["images"]:
        target = entry(image, truth["annotations"], *both, ("iscrowd", "iscrowd"), ("area", "area"))
        yield [entry(image, found, *both, ("scores", "score"))], [target]


def bitmap(record, image):
    given, size = record["segmentation"], (image["height"], image["width"])
    if isinstance(given, list) or isinstance(given["counts"], list):
        given = rle.frPyObjects(given, *size)
    return rle.decode(rle.merge(given) if isinstance(given, list) else given) > 0


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("boxes", [False, True])
@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
def test_the_metric_equals_the_files_also_after_pickling(iou_type, boxes, loaded):
    truth, found = (scenes.masks if iou_type == "segm" else scenes.poses)(5, boxes=boxes)
    field = ("masks", bitmap) if iou_type == "segm" else ("keypoints", lambda r, _: r["keypoints"])
    for annotation in truth["annotations"]:
        annotation.pop("num_keypoints", None)
    metric = MeanAveragePrecision(
        "coco", iou_type=iou_type, box_format="xywh", truth=truth if loaded else None
    )
    for batch in batches(truth, found, *field):
        metric.update(*batch)
        metric = pickle.loads(pickle.dumps(metric))
    wanted = evaluate(truth, found, "coco", iou_type=iou_type).summary
    assert metric.result().summary == pytest.approx(wanted, abs=1e-15, nan_ok=True)
    assert wanted["AP"] > 0


def test_the_metric_keeps_masks_as_run_lengths_and_refuses_soft_ones():
    masks = np.zeros((2, 1, 900, 900), np.float32)
    masks[:, :, 100:200, 300:500] = 1
    metric = MeanAveragePrecision("coco", iou_type="segm")
    entry = {"masks": masks, "labels": [0, 1], "scores": [0.5, 0.5]}
    metric.update([entry], [entry])
    assert metric.compute()["map"] == pytest.approx(1)
    assert len(pickle.dumps(metric)) < 5000
    with pytest.raises(InputError, match=r"masks > 0.5"):
        metric.update([entry | {"masks": masks / 2}], [entry])
    metric.update([entry | {"masks": masks[:, :, :50]}], [entry])
    with pytest.raises(InputError, match="differ in size"):
        metric.compute()


def test_the_metric_says_when_it_scores_masks_by_their_boxes(options_as_keywords):
    metric = MeanAveragePrecision("coco")
    entry = {
        "boxes": [[0, 0, 2, 2]],
        "masks": np.ones((1, 2, 2), bool),
        "labels": [0],
        "scores": [1],
    }
    metric.update([entry], [entry])
    assert "iou_type='segm'" in str(metric.result().warnings[0])


@pytest.mark.parametrize("boxes", [False, True])
@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
def test_a_submission_keeps_the_shapes(iou_type, boxes, tmp_path):
    files = (scenes.masks if iou_type == "segm" else scenes.poses)(5, boxes=boxes)
    (truth, found), archive = scenes.saved(tmp_path, *files), tmp_path / "a.zip"
    voc_eval.write_submission(found, archive, image_set=truth, iou_type=iou_type)
    assert not voc_eval.check_submission(archive, image_set=truth).refusals
    assert scenes.stats(truth, archive, iou_type=iou_type) == scenes.stats(
        *files, iou_type=iou_type
    )
    unasked = voc_eval.write_submission(found, tmp_path / "b.zip", image_set=truth)
    assert not any("contains only bounding boxes" in str(notice) for notice in unasked.warnings)
    assert scenes.stats(truth, tmp_path / "b.zip", iou_type=iou_type) == scenes.stats(
        *files, iou_type=iou_type
    )


def test_the_metric_takes_rotated_boxes_in_either_form():
    metric = MeanAveragePrecision("dota", on_nan="miss")
    boxes = [[50, 50, 107.5, 5.7, np.pi / 4], [np.nan] * 5]
    target = {"boxes": np.reshape([ALONG, ACROSS], (2, 4, 2)), "labels": [0, 0]}
    metric.update([{"boxes": boxes, "labels": [0, 0], "scores": [0.9, 0.8]}], [target])
    assert metric.result().matches().found.tolist() == [True, False]

"""The COCO protocol against pycocotools, on the whole precision and recall arrays, bit for bit."""

import copy
import json
import math

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.effort import some
from voc_eval import evaluate

SIDES = [4, 8, 16, 31, 32, 33, 48, 64, 96, 97, 128]  # 32 and 96 give the boundary areas


def random_files(seed):
    rng = np.random.default_rng(seed)
    images = rng.choice(500, rng.integers(2, 9), replace=False).tolist()
    categories = (1 + rng.choice(90, 4, replace=False)).tolist()
    fine = seed % 3 == 0  # fractions that binary cannot hold

    def random_box():
        side = rng.choice(SIDES)
        box = np.array([*rng.integers(0, 6, 2) * 8, side, rng.choice([side, rng.choice(SIDES)])])
        return (box + fine * rng.random(4).round(2)).tolist()

    objects, found = [], []
    for number in range(rng.integers(1, 40)):
        box = random_box()
        objects.append({
            "id": number + 1,
            "image_id": int(rng.choice(images[1:])),  # the first image stays empty
            "category_id": int(rng.choice(categories[:3])),
            "bbox": objects[-1]["bbox"] if objects and rng.random() < 0.15 else box,
            "area": float(rng.choice([box[2] * box[3]] * 3 + [1024, 9216, 500.5])),
            "iscrowd": int(rng.random() < 0.15),
        })  # fmt: skip
    for _ in range(rng.choice([5, 60, 400])):
        source = objects[rng.integers(len(objects))]
        near = np.add(source["bbox"], rng.choice([0, 0, 0, 1, 2, 4, 8], 4)).tolist()
        stray = rng.random() < 0.3
        found.append({
            "image_id": int(rng.choice(images)) if stray else source["image_id"],
            "category_id": int(rng.choice(categories)) if stray else source["category_id"],
            "bbox": random_box() if rng.random() < 0.3 else near,
            "score": round(rng.random(), 1 if seed % 2 else 5),
        })  # fmt: skip
    truth = {
        "info": {},
        "images": [{"id": image, "width": 640, "height": 640} for image in images],
        "categories": [{"id": category, "name": f"c{category}"} for category in categories],
        "annotations": objects,
    }
    return truth, found


def as_objects(truth, found):
    coco = COCO()
    coco.dataset = copy.deepcopy(truth)
    coco.createIndex()
    return coco, coco.loadRes(copy.deepcopy(found))


def oracle(truth, found, **parameters):
    evaluation = COCOeval(*as_objects(truth, found), "bbox")
    vars(evaluation.params).update(parameters)
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


def ours(folder, truth, found, **rules):
    (folder / "gt.json").write_text(json.dumps(truth))
    (folder / "det.json").write_text(json.dumps(found))
    return evaluate(folder / "gt.json", folder / "det.json", "coco", **rules)


def assert_same_arrays(result, evaluation):
    for a, (area, _, _) in enumerate(result.protocol.areas):
        for m, cap in enumerate(result.protocol.max_dets):
            for name in ("precision", "recall"):
                got = np.nan_to_num(getattr(result, name)(area, cap), nan=-1)
                np.testing.assert_array_equal(got, evaluation.eval[name][..., a, m])


@pytest.mark.parametrize("seed", some(range(40)))
def test_arrays_and_summary_are_identical(tmp_path, seed):
    files = random_files(seed)
    result, evaluation = ours(tmp_path, *files), oracle(*files)
    assert_same_arrays(result, evaluation)
    evaluation.summarize()
    assert " ".join(result.summary) == "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl"
    assert np.nan_to_num(list(result.summary.values()), nan=-1).tolist() == list(evaluation.stats)
    per_class = [evaluation.eval["precision"][:, :, k, 0, -1].ravel().mean() for k in range(4)]
    assert np.nan_to_num(list(result.ap.values()), nan=-1).tolist() == per_class


@pytest.mark.parametrize("seed", some(range(40, 52)))
def test_custom_thresholds_caps_and_areas_give_no_sentinel(tmp_path, seed):
    files = random_files(seed)
    areas = {"tiny": (0, 256), "rest": (256, 1e10)}
    result = ours(tmp_path, *files, iou="0.1,0.6,1", max_dets=(2, 7), areas=areas)
    evaluation = oracle(
        *files,
        iouThrs=np.array([0.1, 0.6, 1.0]),
        maxDets=[2, 7],
        areaRng=[[0, 1e10], *map(list, areas.values())],
        areaRngLbl=["all", *areas],
    )
    assert_same_arrays(result, evaluation)
    precision = evaluation.eval["precision"][..., 0, -1]
    assert result.summary["AP"] == result.map == precision[precision > -1].mean()
    assert {"AP_tiny", "AR_rest", "AR2", "AR7"} < result.summary.keys()
    assert math.isnan(result.summary["AP50"])
    assert not any(figure < 0 for figure in result.summary.values())


def test_pycocotools_objects_are_accepted_and_left_unchanged(tmp_path):
    files = random_files(1)
    truth, found = as_objects(*files)
    before = copy.deepcopy((truth.dataset, found.dataset))
    np.testing.assert_equal(evaluate(truth, found, "coco").summary, ours(tmp_path, *files).summary)
    assert (truth.dataset, found.dataset) == before


def test_an_object_with_id_0_can_be_matched(tmp_path):
    where = {"image_id": 1, "category_id": 1, "bbox": [5, 5, 40, 40]}
    truth = {
        "info": {},
        "images": [{"id": 1}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"id": 0, "area": 1600, "iscrowd": 0, **where}],
    }
    found = [{"score": 0.9, **where}]
    assert oracle(truth, found).eval["recall"].max() == 0
    assert ours(tmp_path, truth, found).map == pytest.approx(1)

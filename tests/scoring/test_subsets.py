"""Scoring some classes, pooled classes, and LVIS's checked classes, against pycocotools."""

import numpy as np
import pytest

from tests.effort import some
from tests.scoring.test_against_pycocotools import assert_same_arrays, oracle, random_files
from voc_eval import (
    Detections,
    GroundTruth,
    InputError,
    MeanAveragePrecision,
    diagnose,
    evaluate,
    explain,
)


@pytest.mark.parametrize("seed", some(range(8)))
@pytest.mark.parametrize(("only", "pooled"), [(True, False), (False, True), (True, True)])
def test_they_equal_cat_ids_and_use_cats(seed, only, pooled):
    truth, found = random_files(seed)
    ids = [category["id"] for category in truth["categories"]][: 2 if only else None]
    names = [f"c{k}" for k in ids] if seed % 2 else ids
    result = evaluate(
        truth, found, "coco", only_classes=names if only else None, class_agnostic=pooled
    )
    assert_same_arrays(result, oracle(truth, found, catIds=sorted(ids), useCats=int(not pooled)))
    assert explain(result).evaluators["coco"] == pytest.approx(result.map, nan_ok=True)
    assert list(diagnose(result).classes) == list(result.ap)


def test_a_detector_of_one_class_is_scored_on_it_without_a_warning(demo, tmp_path):
    (tmp_path / "det").mkdir()
    (tmp_path / "list.txt").write_text("star\n")
    name = "comp4_det_test_star.txt"
    (tmp_path / "det" / name).write_bytes((demo / "good" / name).read_bytes())
    whole = evaluate(demo / "dataset", tmp_path / "det")
    assert "--only-classes" in str(whole.warnings[0])
    for given in ("star", ["star"], tmp_path / "list.txt", str(tmp_path / "list.txt")):
        result = evaluate(demo / "dataset", tmp_path / "det", only_classes=given)
        assert (result.map, result.warnings) == (whole.ap["star"], ())
    with pytest.raises(InputError, match=r"'Stars'.*'star'"):
        evaluate(demo / "dataset", tmp_path / "det", only_classes="Stars")


@pytest.mark.parametrize(
    ("rules", "wanted"), [({}, 0.5), ({"only_classes": [1, 7]}, 1), ({"class_agnostic": True}, 1)]
)
def test_in_the_metric(rules, wanted):
    metric, boxes = MeanAveragePrecision("voc2012", **rules), [[0, 0, 9, 9], [20, 20, 30, 30]]
    metric.update(
        [{"boxes": boxes, "labels": [1, 1], "scores": [0.9, 0.1]}],
        [{"boxes": boxes, "labels": [1, 2]}],
    )
    assert metric.compute()["map"] == wanted


@pytest.mark.parametrize("seed", some(range(8)))
def test_lvis_is_coco_on_the_detections_that_it_keeps(seed):
    (truth, found), rng = random_files(seed), np.random.default_rng(seed)
    ids = [category["id"] for category in truth["categories"]]
    for category, frequency in zip(truth["categories"], "rcfr", strict=True):
        category["frequency"] = frequency
    kept = []
    for image in truth["images"]:
        image["neg_category_ids"] = [k for k in ids if rng.random() < 0.4]
        present = [a["category_id"] for a in truth["annotations"] if a["image_id"] == image["id"]]
        own = sorted((d for d in found if d["image_id"] == image["id"]), key=lambda d: -d["score"])
        kept += [d for d in own[:30] if d["category_id"] in present + image["neg_category_ids"]]
    result = evaluate(truth, found, "lvis", max_dets_per_image=30)
    for annotation in truth["annotations"]:
        annotation["iscrowd"] = 0
    precision = oracle(truth, kept).eval["precision"][..., 0, -1]
    np.testing.assert_array_equal(np.nan_to_num(result.precision(), nan=-1), precision)
    common = precision[..., sorted(ids).index(ids[1])].ravel().mean()
    assert np.nan_to_num(result.summary["APc"], nan=-1) == common
    assert sum(row.detections for row in result.classes.values()) == len(found)
    assert any("--protocol lvis" in str(n) for n in evaluate(truth, found, "coco").warnings)


def test_lvis_excuses_what_is_incomplete_or_marked_and_fixed_ap_frees_the_places():
    def box(x, **more):
        return {"image_id": 1, "category_id": 1, "bbox": [x, 0, 9, 9]} | more

    truth = {
        "images": [{"id": 1, "neg_category_ids": [], "not_exhaustive_category_ids": [1]}],
        "categories": [{"id": 1, "name": "a", "frequency": "f"}],
        "annotations": [box(0), box(20, ignore=1), box(40, area=0)],
    }
    found = [box(60, score=0.9), box(20, score=0.8), box(0, score=0.7)]
    result = evaluate(truth, found, "lvis")
    assert (result.classes["a"].objects, result.classes["a"].ignored) == (1, 2)
    assert "deleted-object" in [notice.kind for notice in result.warnings]
    assert evaluate(truth, found, "lvis", max_dets_per_image=2).map == 0
    fixed = evaluate(truth, found, "lvis", max_dets_per_image=2, fixed_ap=True)
    assert fixed.map == result.map == pytest.approx(1)


CAT_AND_DOG = {
    "image_ids": ["a"],
    "image": [0, 0],
    "label": [0, 1],
    "boxes": [[0, 0, 10, 10], [20, 20, 220, 220]],
}


@pytest.mark.parametrize("no_gt", ["skip", "zero", "natural"])
def test_a_class_without_objects_of_a_size_stays_out_of_that_mean(no_gt):
    sides = CAT_AND_DOG | {"class_names": ["cat", "dog"]}
    result = evaluate(GroundTruth(**sides), Detections(**sides, score=[1, 1]), "coco", no_gt=no_gt)
    by_size = [result.summary[name] for name in ("APs", "APm", "APl")]
    assert by_size == pytest.approx([1, np.nan, 1], nan_ok=True)


def test_ids_outlast_a_class_of_the_detections_and_names_go_first():
    truth = GroundTruth(**CAT_AND_DOG, class_names=["0", "1"], category_ids=[1, 2])
    found = Detections(**CAT_AND_DOG, class_names=["0", "bird"], score=[0.9, 0.8])
    for given, doubted in ((2, False), (1, True)):
        result = evaluate(truth, found, only_classes=[given])
        kinds = [notice.kind for notice in result.warnings]
        assert (list(result.ap), "name-or-id" in kinds) == (["1"], doubted)


@pytest.mark.parametrize("base", ["voc2012", "coco"])
def test_explain_pools_tied_classes_in_each_presets_own_order(base):
    tables = {"image_ids": ["a"], "class_names": ["cat", "dog"]}
    truth = GroundTruth(**tables, image=[0], label=[0], boxes=[[0, 0, 10, 10]])
    found = Detections(**CAT_AND_DOG | tables | {"label": [1, 0]}, score=[0.5, 0.5])
    rules = {"iou": 0.5, "class_agnostic": True}
    figures = explain(evaluate(truth, found, base, **rules)).evaluators
    assert (figures["voc2012"], figures["coco"]) == pytest.approx((1, 0.5))
    assert figures == pytest.approx({n: evaluate(truth, found, n, **rules).map for n in figures})

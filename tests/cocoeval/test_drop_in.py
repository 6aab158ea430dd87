"""`COCOeval` beside the original, used as the frameworks use it."""

import copy
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval as Original

import voc_eval
from tests.effort import some
from tests.scoring.test_against_pycocotools import as_objects, random_files
from tests.shapes import scenes
from tests.training.support import needs
from voc_eval.cocoeval import COCOeval, CocoEvaluator

FILES = {"bbox": random_files, "segm": scenes.masks, "keypoints": scenes.poses}


def run(evaluation, **params):
    vars(evaluation.params).update(copy.deepcopy(params))
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation


def seen(evaluation):
    arrays = {key: evaluation.eval[key] for key in ("precision", "recall", "scores", "counts")}
    return arrays, evaluation.stats, vars(evaluation.params), vars(evaluation._paramsEval)


@pytest.fixture
def both(capsys):
    """Run a use on each class, and hold all that it leaves and prints to be equal."""

    def both(use, fast=True):
        done, printed = [], []
        capsys.readouterr()
        for base in (Original, COCOeval):
            done.append(use(base))
            printed.append(re.sub(r"t=[\d.]+s", "", capsys.readouterr().out))
        np.testing.assert_equal(seen(done[1]), seen(done[0]))
        assert printed[0] == printed[1]
        assert ("evalImgs" not in vars(done[1])) == fast
        return done

    return both


@pytest.mark.parametrize("seed", some(range(6)))
@pytest.mark.parametrize("iou_type", FILES)
def test_everything_is_identical(iou_type, seed, both):
    truth, found = FILES[iou_type](seed)
    for annotation in truth["annotations"]:
        annotation["id"] -= seed % 2
    theirs, ours = both(lambda base: run(base(*as_objects(truth, found), iou_type)))
    assert np.nan_to_num(ours.result.map, nan=-1) == ours.stats[0]
    assert voc_eval.diagnose(ours.result).classes.keys() == {c["name"] for c in truth["categories"]}
    for name in ("ious", "evalImgs"):
        np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("seed", some([1, 5, 8]))
@pytest.mark.parametrize(
    ("params", "fast"),
    [
        ({"maxDets": [1000, 100, 300]}, True),
        ({"maxDets": [2, 2, 7]}, True),
        ({"useCats": 0}, True),
        ({"iouThrs": np.array([0.75, 0.1, 1.0, 0.5, 0.5])}, True),
        ({"recThrs": np.linspace(0, 1, 101, dtype=np.float32).astype(float)}, True),
        ({"recThrs": np.array([-1, 0.3, 0.3, 1.5])}, True),
        ({"areaRng": [[100, 5000], [0, 64], [64, 1e9]], "areaRngLbl": ["x", "all", "small"]}, True),
        ({"iouThrs": np.array([0.0, 0.5])}, False),
        ({"recThrs": np.array([1, 0.5, 0])}, False),
        ({"maxDets": [0, 10, 100]}, False),
        ({"useSegm": 0}, False),
    ],
    ids=str,
)
def test_any_params(params, fast, seed, both):
    both(lambda base: run(base(*as_objects(*random_files(seed)), "bbox"), **params), fast)


@pytest.mark.parametrize("use_cats", [0, 1])
def test_some_images_and_categories_in_any_order(use_cats, both):
    truth, found = random_files(7)
    images, categories = ([row["id"] for row in truth[key]] for key in ("images", "categories"))
    params = {"imgIds": [*images[1:], 999, images[1]], "catIds": [*categories[2::-1], 999]}
    both(lambda base: run(base(*as_objects(truth, found), "bbox"), **params, useCats=use_cats))


def indexed(dataset):
    coco = COCO()
    coco.dataset = copy.deepcopy(dataset)
    coco.createIndex()
    return coco


@pytest.mark.parametrize(
    ("change", "fast"),
    [
        (lambda record: record.update(image_id=str(record["image_id"])), True),
        (lambda record: record.update(id=record["id"] // 2 + 1), False),
        (lambda record: record.update(id=record["id"] - 1), False),
        (lambda record: record.update(bbox=[*record["bbox"][:2], -3, 5]), True),
        (lambda record: record.update(area=np.nan), False),
    ],
)
def test_odd_data(change, fast, both):
    truth, found = random_files(5)
    found = as_objects(truth, found)[1].dataset
    for record in truth["annotations"] + found["annotations"]:
        change(record)
    truth["images"] = [{"id": record["image_id"]} for record in truth["annotations"]]
    both(lambda base: run(base(indexed(truth), indexed(found), "bbox")), fast)


def test_the_originals_error_for_bad_data():
    truth, found = random_files(1)
    del truth["annotations"][0]["area"]
    with pytest.raises(KeyError, match="area"):
        run(COCOeval(*as_objects(truth, found), "bbox"))


def detr_evaluate(self):
    p = self.params
    p.imgIds, p.catIds = list(np.unique(p.imgIds)), list(np.unique(p.catIds))
    self._prepare()
    self.ious = {(i, k): self.computeIoU(i, k) for i in p.imgIds for k in p.catIds}
    cells = [(i, k, ends) for k in p.catIds for ends in p.areaRng for i in p.imgIds]
    self._paramsEval = copy.deepcopy(p)
    return [self.evaluateImg(*cell, p.maxDets[-1]) for cell in cells]


@pytest.mark.parametrize("per_batch", [detr_evaluate, lambda e: e.evaluate() or e.evalImgs])
def test_batches_whose_records_are_joined_and_assigned(per_batch, both):
    """As torchvision's reference and DETR do."""
    truth, found = scenes.masks(2)

    def use(base):
        evaluation, parts = base(coco := indexed(truth), iouType="segm"), []
        images = np.array(sorted(coco.getImgIds()))
        for image in images:
            own = copy.deepcopy([record for record in found if record["image_id"] == image])
            evaluation.cocoDt = COCO.loadRes(coco, own) if own and image != images[0] else COCO()
            evaluation.params.imgIds = [image]
            parts.append(
                pickle.loads(pickle.dumps(np.asarray(per_batch(evaluation)).reshape(3, 4, 1)))
            )
        evaluation.evalImgs = list(np.concatenate(parts, 2).flatten())
        evaluation.params.imgIds = list(images)
        evaluation._paramsEval = copy.deepcopy(evaluation.params)
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation

    with pytest.raises(voc_eval.InputError, match="no Result is available"):
        both(use, fast=False)[1].result  # noqa: B018


def halved(self, image, category):
    return np.multiply(Original.computeIoU(self, image, category), 0.8)


def own_summary(self):
    self.stats = self.eval["precision"][:, :, :, 0, -1].mean(axis=(0, 1))


def own_evaluate(self):
    self.evalImgs = detr_evaluate(self)
    assert all({"id", "area", "ignore"} <= g.keys() for own in self._gts.values() for g in own)


@pytest.mark.parametrize(
    ("overrides", "fast"),
    [
        ({"computeIoU": halved}, False),
        ({"summarize": own_summary}, True),
        ({"evaluate": own_evaluate}, False),
    ],
)
def test_subclasses(overrides, fast, both):
    """As detectron2's for rotated boxes and for other limits, and MMDetection's `COCOevalMP`."""
    files = random_files(5)
    both(lambda base: run(type("Own", (base,), overrides)(*as_objects(*files), "bbox")), fast)


def test_a_subclass_of_coco_without_segmentations_and_a_pickled_evaluator(both):
    """As MMDetection and YOLOX have them."""

    class Aliased(COCO):
        def createIndex(self):
            super().createIndex()
            self.img_ann_map = self.imgToAnns

    def use(base):
        truth, found = as_objects(*random_files(5))
        coco = Aliased()
        coco.dataset = {key: truth.dataset[key] for key in ("images", "annotations", "categories")}
        coco.createIndex()
        evaluation = base(coco, found, "bbox")
        evaluation.evaluate()
        evaluation = base(truth, found, "bbox")
        evaluation.evaluate()
        evaluation = pickle.loads(pickle.dumps(evaluation))
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation

    both(use)


def test_one_evaluator_for_class_after_class_with_areas_rewritten(both):
    """As torchmetrics does."""

    def use(base):
        evaluation = run(base(*as_objects(*scenes.masks(4)), "segm"))
        for record in evaluation.cocoDt.dataset["annotations"]:
            record["area"] *= 9
        for category in (1, 2, 5):
            run(evaluation, catIds=[category])
        return evaluation

    both(use)


def test_what_a_caller_changes_before_accumulate_is_used(both):
    def use(base, change):
        evaluation = base(*as_objects(*random_files(5)), "bbox")
        evaluation.evaluate()
        change(evaluation)
        evaluation.accumulate()
        evaluation.summarize()
        return evaluation

    def forget_matches(evaluation):
        for record in filter(None, evaluation.evalImgs):
            record["dtMatches"][5:] = 0

    for change in (forget_matches, lambda evaluation: evaluation.params.imgIds.pop()):
        both(lambda base, change=change: use(base, change), fast=False)


def test_it_takes_the_place_of_the_original_for_later_imports():
    program = """
import voc_eval
voc_eval.init_as_pycocotools()
voc_eval.init_as_pycocotools()
from pycocotools.cocoeval import COCOeval
from pycocotools.coco import COCO
import pickle
truth = COCO("fixtures/files/coco-crowd/gt.json")
evaluation = COCOeval(truth, truth.loadRes("fixtures/files/coco-crowd/det.json"), "bbox")
evaluation.evaluate()
print([base.__module__ for base in type(pickle.loads(pickle.dumps(evaluation))).__mro__])
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.endswith("['voc_eval.cocoeval', 'pycocotools.cocoeval', 'builtins']\n")


@pytest.mark.parametrize(
    "module", ["detectron2.evaluation.fast_eval_api", "yolox.layers.fast_coco_eval_api"]
)
def test_the_accelerated_subclasses_run_our_code_and_keep_the_rest(module, both):
    def in_cpp(self, *arguments):
        raise NotImplementedError

    def use(base, module=module):
        body = {"__module__": module, "summarize": own_summary}
        if base is COCOeval:
            body |= dict.fromkeys(["__init__", "evaluate", "accumulate"], in_cpp)
        return run(type("COCOeval_opt", (base,), body)(*as_objects(*random_files(5)), "bbox"))

    both(use)
    with pytest.raises(NotImplementedError):
        use(COCOeval, "another.project")


@pytest.mark.parametrize(
    ("before", "message"),
    [
        ("sys.modules['pycocotools'] = None", "pip install pycocotools"),
        ("import faster_coco_eval as f; f.init_as_pycocotools()", "has replaced it"),
    ],
)
def test_without_the_real_pycocotools(before, message):
    if "faster" in before:
        needs("faster_coco_eval")
    program = f"import sys; {before}; from voc_eval.cocoeval import CocoEvaluator"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert message in done.stderr.splitlines()[-1]


def test_in_place_of_rt_detrs_evaluator_for_several_epochs():
    torch, faster = needs("torch"), needs("faster_coco_eval")
    original = needs("faster_coco_eval.utils.pytorch").FasterCocoEvaluator
    truth, found = random_files(5)
    ours, theirs = (
        kind(coco_gt=faster.COCO(copy.deepcopy(truth)), iou_types=["bbox"])
        for kind in (CocoEvaluator, original)
    )
    seen = set()
    for epoch in (found[::2], found):
        for evaluator in (ours, theirs):
            evaluator.cleanup()
            for image in (image["id"] for image in truth["images"]):
                own = [record for record in epoch if record["image_id"] == image]
                boxes = torch.tensor([record["bbox"] for record in own]).reshape(-1, 4)
                output = {
                    "boxes": torch.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]),
                    "scores": torch.tensor([record["score"] for record in own]),
                    "labels": torch.tensor([record["category_id"] for record in own]),
                }
                evaluator.update({image: output})
            evaluator.synchronize_between_processes()
            evaluator.accumulate()
            evaluator.summarize()
        stats = ours.coco_eval["bbox"].stats.tolist()
        assert stats == pytest.approx(theirs.coco_eval["bbox"].stats.tolist(), abs=1e-12)
        assert ours.coco_eval["bbox"].result.map == stats[0]  # so pycocotools' code did not run
        seen.add(stats[0])
    assert len(seen) == 2


def test_nothing_stale_is_handed_out():
    def evaluated(**params):
        return run(COCOeval(*as_objects(*random_files(1)), "bbox"), **params)

    assert "recall-levels" in [n.kind for n in evaluated(recThrs=np.array([0.5])).result.warnings]
    evaluation = evaluated()
    assert evaluation.evalImgs and evaluation.result.map == evaluation.stats[0]
    evaluation.evalImgs = evaluation.evalImgs[::-1]
    with pytest.raises(voc_eval.InputError, match="state was assigned"):
        _ = evaluation.result
    evaluation = evaluated()
    evaluation.cocoDt.anns[1]["score"] += 1
    with pytest.raises(voc_eval.InputError, match="changed since"):
        _ = evaluation.evalImgs


def test_torchvisions_evaluator_pools_classes_twice_and_can_miss_a_nan():
    truth = indexed(random_files(1)[0])
    one = next(record for record in truth.anns.values() if not record["iscrowd"])
    x, y, width, height = one["bbox"]
    boxes = [[x, y, x + width, y + height], [np.nan] * 4]
    evaluator, figures = CocoEvaluator(truth, ["bbox"], on_nan="miss"), []
    evaluator.coco_eval["bbox"].params.useCats = 0
    output = {"boxes": boxes, "scores": [1, 1], "labels": [one["category_id"]] * 2}
    evaluator.update({one["image_id"]: output})
    for _ in range(2):
        evaluator.accumulate()
        evaluator.summarize()
        figures.append(evaluator.coco_eval["bbox"].stats[0])
    assert figures[0] == figures[1] > 0


@pytest.mark.parametrize("iou_type", FILES)
def test_torchvisions_evaluator_scores_the_images_that_it_saw(iou_type, capsys):
    truth, found = FILES[iou_type](3, **{"boxes": False} if iou_type != "bbox" else {})
    images, outputs = sorted(image["id"] for image in truth["images"])[1:], {}
    for image in images:
        own = [record for record in found if record["image_id"] == image]
        outputs[image] = {
            "scores": [r["score"] for r in own],
            "labels": [r["category_id"] for r in own],
        }
        if iou_type == "bbox":
            boxes = np.float32([r["bbox"] for r in own]).reshape(-1, 4)
            outputs[image]["boxes"] = corners = np.hstack(
                [boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]
            )
            for record, box in zip(own, corners, strict=True):
                record["bbox"] = [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()]
        elif iou_type == "segm":
            outputs[image]["masks"] = [0.4 + 0.2 * rle.decode(r["segmentation"])[None] for r in own]
        else:
            outputs[image]["keypoints"] = np.reshape([r["keypoints"] for r in own], (-1, 17, 3))
    evaluator = CocoEvaluator(indexed(truth), [iou_type])
    for image in [*images, images[0]]:
        evaluator.update({image: outputs[image]})
    capsys.readouterr()
    evaluator.synchronize_between_processes()
    evaluator.accumulate()
    evaluator.summarize()
    assert f"IoU metric: {iou_type}\n Average Precision" in capsys.readouterr().out
    wanted = run(Original(*as_objects(truth, found), iou_type), imgIds=images)
    assert list(evaluator.coco_eval[iou_type].stats) == list(wanted.stats)
    assert wanted.stats[0] > 0
    with pytest.raises(voc_eval.InputError, match="image 1000 is not"):
        evaluator.update({1000: {}})

import numpy as np
import pytest

from tests.effort import some
from tests.formats.samples import joined, write
from tests.scoring.test_against_pycocotools import assert_same_arrays
from tests.shapes import scenes
from voc_eval import InputError, evaluate

OKS = {"iou_type": "keypoints"}


@pytest.mark.parametrize("seed", some(range(10)))
def test_arrays_and_summary_are_identical(seed, tmp_path, both_readers):
    files = scenes.poses(seed, boxes=seed % 2)
    result = evaluate(*scenes.saved(tmp_path, *files), "coco", **OKS)
    assert_same_arrays(result, evaluation := scenes.oracle(*files, "keypoints"))
    assert " ".join(result.summary) == "AP AP50 AP75 APm APl AR AR50 AR75 ARm ARl"
    assert scenes.stats(*files, **OKS) == list(evaluation.stats)
    assert set(result._pairs.overlap) >= {
        oks for table in evaluation.ious.values() for oks in np.ravel(table) if oks
    }


def test_another_skeleton_needs_its_sigmas():
    files, sigmas = scenes.poses(1, count=5), [0.03, 0.05, 0.05, 0.1, 0.1]
    for given in (None, sigmas[1:]):
        with pytest.raises(InputError, match="Give --sigmas with 5 numbers"):
            evaluate(*files, **OKS, sigmas=given)
    wanted = scenes.oracle(*files, "keypoints", kpt_oks_sigmas=np.array(sigmas)).stats
    assert scenes.stats(*files, **OKS, sigmas=sigmas) == list(wanted)


@pytest.mark.parametrize("side", [0, 1])
def test_a_wrong_number_of_keypoints_is_refused_by_record(side, tmp_path, both_readers):
    truth, found = scenes.poses(1)
    del (truth["annotations"], found)[side][0]["keypoints"][-3:]
    with pytest.raises(InputError, match=r"json: annotation 1: keypoints has 48 numbers"):
        evaluate(*scenes.saved(tmp_path, truth, found), **OKS)


def test_results_may_lack_the_flags():
    truth, found = scenes.poses(1)
    bare = [r | {"keypoints": np.delete(r["keypoints"], np.s_[2::3]).tolist()} for r in found]
    assert scenes.stats(truth, bare, **OKS) == scenes.stats(truth, found, **OKS)


def test_results_without_keypoints_are_refused():
    with pytest.raises(InputError, match="there are no keypoints"):
        evaluate(scenes.poses(1)[0], scenes.masks(1)[1], **OKS)


@pytest.mark.parametrize("flags", [True, False])
def test_yolo_poses_equal_the_same_in_coco_json(flags, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth, found = scenes.poses(2, count=6)
    size, files = np.array([256, 512]), {}
    for annotation in truth["annotations"]:
        annotation |= {"iscrowd": 0, "area": 0.53 * annotation["bbox"][2] ** 2}
        annotation["num_keypoints"] = sum(flag > 0 for flag in annotation["keypoints"][2::3])
    for side, records in (("gt", truth["annotations"]), ("det", found)):
        for record in records:
            box, points = (
                np.reshape(record["bbox"], (2, 2)),
                np.reshape(record["keypoints"], (6, 3)),
            )
            points[:, :2] = np.where(flags or points[:, 2:] > 0, points[:, :2] / size, -1)
            numbers = [*(box[0] + box[1] / 2) / size, *box[1] / size, *points[:, : 2 + flags].flat]
            line = joined(record["category_id"], *numbers, *[record.get("score")] * (side == "det"))
            name = f"{side}/{record['image_id']}.txt"
            files[name] = files.get(name, "") + line
    write(files)
    if not flags:
        with pytest.raises(InputError, match="could be 6 keypoints, or 4 with flags"):
            evaluate("gt", "det", image_size=size, **OKS)
        write({"gt/data.yaml": "kpt_shape: [6, 2]\n"})
    rules = OKS | {"sigmas": [0.05] * 6}
    wanted = evaluate(truth, found, "coco", **rules).map
    assert 0 < wanted == pytest.approx(evaluate("gt", "det", "coco", image_size=size, **rules).map)


@pytest.mark.parametrize("count", [17, 12])
def test_results_without_flags_or_boxes_have_the_same_size(count):
    truth, found = scenes.poses(2, count=count, boxes=False)
    bare = [one | {"keypoints": np.delete(one["keypoints"], np.s_[2::3]).tolist()} for one in found]
    flagged, plain = (
        evaluate(truth, side, "coco", **OKS, sigmas=[0.05] * count) for side in (found, bare)
    )
    np.testing.assert_equal(plain.detections.boxes, flagged.detections.boxes)
    np.testing.assert_equal(plain.summary, flagged.summary)

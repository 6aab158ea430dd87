import pickle
from pathlib import Path

import numpy as np
import pytest

from tests.training.support import CLASSES, assert_same, batch, fed, figures, kinds, without
from voc_eval import InputError, InputWarning, MeanAveragePrecision

IMAGES = range(20)
NAN, INF = float("nan"), float("inf")
BOX = [10, 10, 50, 50]
GAPS = {0: "cat", 1: "dog", 2: "bird", 5: "cow"}


def two_boxes():
    preds, target = batch([30, 31])
    preds[1] = {"boxes": [BOX, BOX], "scores": [0.9, 0.8], "labels": [0, 1]}
    target[1] = {"boxes": [BOX, BOX], "labels": [0, 1], "image_id": "x.jpg"}
    return {"preds": preds, "target": target}


@pytest.mark.parametrize(
    ("side", "field", "value", "cause"),
    [
        ("preds", "boxes", None, "is missing"),
        ("preds", "scores", None, "is missing"),
        ("preds", "boxes", [[*BOX, 0.9]] * 2, r"has shape \(2, 5\)"),
        ("preds", "boxes", [[BOX, BOX]], r"has shape \(1, 2, 4\)"),
        ("preds", "boxes", [BOX, BOX[:3]], "is not an array"),
        ("preds", "boxes", [["1"] * 4] * 2, "contains values of type"),
        ("preds", "boxes", [BOX, [1, 2, INF, 4]], r"contains \[1.0, 2.0, inf, 4.0\] in row 1"),
        ("preds", "scores", [0.9], r"has shape \(1,\), and there are 2 boxes"),
        ("preds", "scores", [[0.9, 0.1]], r"has shape \(1, 2\)"),
        ("preds", "scores", [0.9, NAN], "contains nan in row 1.*on_nan='miss'"),
        ("preds", "scores", [0.9, None], "contains values of type object"),
        ("preds", "labels", [0, 0.8], "contains 0.8"),
        ("preds", "labels", [0, NAN], "contains NaN or infinity in row 1"),
        ("preds", "labels", [0, 3], "contains 3 in row 1.*from 0 to 2"),
        ("preds", "labels", [2**32, 0], "contains 4294967296 in row 0"),
        ("preds", "labels", ["cat", "Dog"], "contains 'Dog'"),
        ("target", "labels", None, "is missing"),
        ("target", "labels", [-1, 0], "contains -1 in row 0"),
        ("target", "boxes", [BOX, [NAN] * 4], "contains .*nan.* in row 1"),
        ("target", "boxes", [BOX, [40, 40, 20, 20]], "contains .* in row 1.*box_format"),
        ("target", "difficult", [True], r"has shape \(1,\)"),
        ("target", "difficult", ["0", "1"], "contains '0'"),
        ("target", "iscrowd", [0, 2], "contains 2"),
        ("target", "area", [1, 2, 3], r"has shape \(3,\)"),
        ("target", "area", [1, -1], "contains -1.0 in row 1"),
        ("target", "area", [INF, 1], "contains inf in row 0"),
    ],
)
def test_a_bad_field_is_named_and_nothing_is_kept(side, field, value, cause):
    metric, arguments = fed(*batch(IMAGES)), two_boxes()
    before = pickle.dumps(metric)
    arguments[side][1][field] = value
    with pytest.raises(InputError, match=rf"{side}\[1\]\['{field}'\] \(image 'x.jpg'\) {cause}"):
        metric.update(**arguments)
    assert pickle.dumps(metric) == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda p, t: (p, t[:1]), "preds has 2 images and target has 1"),
        (lambda p, t: (p[0], t[0]), "preds is of type dict"),
        (lambda p, t: (p, None), "target is missing"),
        (lambda p, t: (p, [1, 2]), r"target\[0\] is of type int"),
        (lambda p, t: (t, p), r"preds\[0\]\['scores'\].* is missing"),
        (
            lambda p, t: (p, [t[0], *without(t[1:], "image_id")]),
            r"target\[1\]\['image_id'\] is miss",
        ),
        (lambda p, t: (p, without(t, "image_id")), "some images have an image_id and others"),
        (lambda p, t: (p, [t[0], {**t[1], "image_id": 2.0}]), "one integer or one string"),
        (lambda p, t: (p, [t[0], {**t[1], "image_id": [1, 2]}]), "one integer or one string"),
        (lambda p, t: ([{**p[0], "image_id": 31}, p[1]], t), "is not the target's, which is '30'"),
    ],
)
def test_a_bad_batch_is_refused_whole(spoil, message):
    metric = fed(*batch(IMAGES))
    before = pickle.dumps(metric)
    with pytest.raises(InputError, match=message):
        metric.update(*spoil(*batch([30, 31])))
    assert pickle.dumps(metric) == before


@pytest.mark.parametrize(("class_names", "label"), [(None, -1), (GAPS, 4), (GAPS, 6)])
def test_labels_outside_a_table_with_gaps_or_without_one(class_names, label):
    arguments = two_boxes()
    arguments["preds"][1]["labels"] = [0, label]
    with pytest.raises(InputError, match=f"contains {label} in row 1"):
        MeanAveragePrecision(class_names=class_names).update(**arguments)


@pytest.mark.parametrize(
    "options",
    [
        {"box_format": "yxyx"},
        {"on_nan": "ignore"},
        {"protocol": "voc"},
        {"class_names": "cat"},
        {"class_names": {"cat", "dog"}},
        {"class_names": {"cat": 0}},
        {"class_names": []},
        {"class_names": 20},
    ],
)
def test_bad_settings_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        MeanAveragePrecision(**options)


@pytest.mark.parametrize(
    "convert",
    [
        lambda array: array.tolist(),
        lambda array: list(array),
        lambda array: array.astype(np.float16),
        lambda array: array.astype(">f4"),
        lambda array: np.asfortranarray(array),
        lambda array: array.repeat(2, axis=0)[::2],
        lambda array: array[:, None] if array.ndim == 1 else array,
    ],
)
def test_any_form_of_the_same_numbers(convert):
    preds, target = batch(IMAGES)
    assert any(not len(found["boxes"]) for found in preds)
    for entry in [*preds, *target]:
        entry.update({key: convert(value) for key, value in entry.items() if key != "image_id"})
    assert_same(fed(preds, target).compute(), figures(IMAGES))


@pytest.mark.parametrize(
    "convert",
    [str, np.int32, np.array, lambda n: [n], lambda n: np.array([n]), lambda n: Path(str(n))],
)
def test_any_form_of_an_id_names_the_same_image(convert):
    metric, (preds, target) = fed(*batch(IMAGES)), batch(IMAGES)
    metric.update(preds, [{**one, "image_id": convert(one["image_id"])} for one in target])
    assert metric.result().truth.image_ids == tuple(map(str, IMAGES))


def test_labels_may_be_names():
    preds, target = batch(IMAGES)
    for entry in [*preds, *target]:
        entry["labels"] = [CLASSES[label] for label in entry["labels"]]
    assert_same(fed(preds, target).compute(), figures(IMAGES))


def test_input_is_copied_and_left_alone():
    preds, target = batch(IMAGES)
    metric = fed(preds, target)
    metric.compute()
    assert_same((preds, target), batch(IMAGES))
    for entry in [*preds, *without(target, "image_id")]:
        for array in entry.values():
            array[...] = 0
    assert_same(metric.compute(), figures(IMAGES))


@pytest.mark.parametrize("field", ["boxes", "scores", "labels"])
@pytest.mark.parametrize("value", [NAN, INF])
def test_diverged_detections_can_count_as_misses(field, value):
    image = {"boxes": [BOX, [60, 60, 90, 90]], "scores": [0.9, 0.8], "labels": [0, 0]}
    diverged = {**image, field: np.array(image[field], float)}
    diverged[field][0] = value
    metric = fed([diverged, image], [image, image], "voc2012", on_nan="miss")
    with pytest.warns(InputWarning, match="NaN or infinity were skipped.*1 on image 0"):
        assert metric.compute()["map"] == 3 / 4
    assert metric.result().to_dict()["inputs"]["skipped"] == {"not-finite": 1}


def test_nan_in_a_target_is_always_refused():
    arguments = two_boxes()
    arguments["target"][1]["boxes"] = [BOX, [NAN] * 4]
    with pytest.raises(InputError, match=r"target\[1\]\['boxes'\]"):
        MeanAveragePrecision(on_nan="miss").update(**arguments)


@pytest.mark.parametrize("protocol", ["voc2012", "coco"])
def test_an_inverted_detection_is_a_false_positive_with_a_warning(protocol):
    found = {"boxes": [[50, 50, 10, 10], BOX], "scores": [0.9, 0.8], "labels": [0, 0]}
    metric = fed([found], [{"boxes": [BOX], "labels": [0]}], protocol)
    assert metric.compute()["map"] == pytest.approx(0.5)
    assert "inside-out" in kinds(metric)
    assert ("negative-area" in kinds(metric)) == (protocol == "coco")


@pytest.mark.parametrize(
    "empty",
    [
        {"boxes": []},
        {"boxes": np.zeros((0, 4)), "scores": None, "labels": None},
        {"boxes": [[]], "scores": [[]], "labels": [[]]},
        {"boxes": (), "labels": np.array([], str), "difficult": [], "iscrowd": [], "area": []},
    ],
)
def test_an_image_without_boxes_on_either_side(empty):
    image = {"boxes": [BOX], "scores": [0.5], "labels": [0]}
    metric = fed(
        [image, empty, {**image, "scores": [0.9]}, empty], [image, image, empty, empty], "voc2012"
    )
    assert metric.compute()["map"] == 1 / 4


@pytest.mark.parametrize("box_format", ["xyxy", "xywh", "cxcywh", "voc"])
def test_rows_of_zeros_that_pad_a_target_are_refused(box_format):
    image = {"boxes": [BOX], "scores": [0.9], "labels": [0]}
    padded = {"boxes": [BOX, [0] * 4], "labels": [0, 0]}
    assert kinds(fed([image], [image], box_format=box_format)) == []
    with pytest.raises(InputError, match=r"image '0' is empty.*--accept padded-targets"):
        fed([image], [padded], box_format=box_format).compute()
    accepted = fed([image], [padded], "voc2012", box_format=box_format, accept="padded-targets")
    assert accepted.compute()["map"] == 0.5


def test_an_area_of_zero_is_reported_where_sizes_count():
    image = {"boxes": [BOX], "scores": [0.9], "labels": [0], "area": [0]}
    assert kinds(fed([image], [image])) == ["zero-area"]
    assert kinds(fed([image], [image], "voc2012")) == []


@pytest.mark.parametrize("box_format", ["xywh", "cxcywh"])
def test_corners_given_as_another_layout_are_reported(box_format):
    preds, target = batch(range(30))
    assert "box-layout" in kinds(fed(preds, target, box_format=box_format))
    for entry in [*preds, *target]:
        entry["boxes"][:, 2:] -= entry["boxes"][:, :2]
    assert "box-layout" not in kinds(fed(preds, target, box_format=box_format))


@pytest.mark.parametrize(
    ("keys", "refused"),
    [
        (["is_crowd"], True),
        (["crowd", "difficult"], True),
        (["Difficult", "iscrowd"], True),
        (["gt_ignore_flags"], True),
        (["ignore", "iscrowd"], False),
        (["is_crowd", "iscrowd", "masks"], False),
    ],
)
def test_other_spellings_of_a_flag_are_refused(keys, refused):
    image = {"boxes": [BOX], "scores": [0.9], "labels": [0]}
    target = [{**image, **{key: [0] for key in keys}}]
    if refused:
        with pytest.raises(InputError, match=rf"\({keys[0]}\).*--accept unread-key"):
            fed([image], target).compute()
    metric = fed([image], target, "voc2012", accept="unread-key" if refused else None)
    assert (metric.compute()["map"], kinds(metric)) == (1, [])


def test_a_key_that_only_may_be_a_flag_is_warned_of():
    image = {"boxes": [BOX], "scores": [0.9], "labels": [0]}
    assert kinds(fed([image], [{**image, "crowd_density": [3]}])) == ["unread-key"]

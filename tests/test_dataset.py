import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest

from voc_eval import Detections, GroundTruth, InputError, InputWarning, evaluate

ONE_BOX = {
    "image_ids": ["a", "b"],
    "class_names": ["cat"],
    "image": [0],
    "label": [0],
    "boxes": [[11, 21, 50, 60]],
}


def test_columns_are_read_only_copies():
    boxes = np.array(ONE_BOX["boxes"], float)
    truth = GroundTruth(**{**ONE_BOX, "boxes": boxes})
    boxes[0, 0] = 99
    assert truth.boxes[0, 0] == 11
    with pytest.raises(ValueError, match="read-only"):
        truth.image[0] = 7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image": [2]}, "not an index"),
        ({"image": [2**32]}, "not an index"),
        ({"label": [-1]}, "not an index"),
        ({"label": [0.5]}, "not an index"),
        ({"score": [0.1, 0.2]}, "shape"),
        ({"score": [np.nan]}, r"score\[0\] is nan"),
        ({"score": ["high"]}, "numbers"),
        ({"boxes": [[1, 2, 3]]}, "shape"),
        ({"boxes": [[1, 2, 3, np.inf]]}, "inf"),
        ({"image_ids": [1, "1"]}, "twice"),
        ({"frame": "cxcywh"}, "frame"),
    ],
)
def test_bad_columns_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        Detections(**{**ONE_BOX, "score": [0.5], **change})


def test_tables_are_joined_by_name():
    tables = {"image_ids": ["z", "a"], "class_names": ["dog", "cat"]}
    found = Detections(
        **tables, image=[1, 1], label=[1, 0], boxes=ONE_BOX["boxes"] * 2, score=[0.5, 0.9]
    )
    with pytest.warns(InputWarning, match="dog"):
        result = evaluate(GroundTruth(**ONE_BOX), found)
    assert result.ap == pytest.approx({"cat": 1, "dog": np.nan}, nan_ok=True)


def test_a_detection_on_an_unlisted_image_is_refused():
    found = Detections(**{**ONE_BOX, "image_ids": ["z"]}, score=[0.5])
    with pytest.raises(InputError, match="'z'"):
        evaluate(GroundTruth(**ONE_BOX), found)


def test_normalised_boxes_take_their_sizes_from_either_side():
    unit = {**ONE_BOX, "boxes": [[0.1, 0.1, 0.4, 0.2]], "frame": "unit"}
    sizes = {"image_sizes": [[100, 200], [np.nan, np.nan]]}
    for truth, found in [(unit, {**ONE_BOX, **sizes}), ({**ONE_BOX, **sizes}, unit)]:
        result = evaluate(GroundTruth(**truth), Detections(**found, score=[1]))
        assert result.matches().overlap.tolist() == [1]
    with pytest.raises(InputError, match="--image-size"):
        evaluate(GroundTruth(**unit), Detections(**ONE_BOX, score=[1]))


def test_without_sizes_the_figures_by_area_are_undefined():
    unit = {**ONE_BOX, "boxes": [[0.1, 0.1, 0.4, 0.2]], "frame": "unit"}
    with pytest.warns(InputWarning, match="--image-size"):
        summary = evaluate(GroundTruth(**unit), Detections(**unit, score=[1]), "coco").summary
    assert summary["AR100"] == 1
    assert np.isnan([summary[name] for name in ("APs", "APm", "APl", "ARs")]).all()


def test_results_and_errors_cross_process_boundaries():
    result = evaluate(GroundTruth(**ONE_BOX), Detections(**ONE_BOX, score=[1]))
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    error = InputError("it is empty", remedy="Fill it.", file="a.txt", line=3)
    assert str(pickle.loads(pickle.dumps(error))) == "a.txt, line 3: it is empty. Fill it."


def test_codes_cannot_change_through_a_read_only_view():
    image = np.zeros(1, np.int32)
    view = image.view()
    view.flags.writeable = False
    truth = GroundTruth(**{**ONE_BOX, "image": view})
    image[0] = 10**9
    assert truth.image.tolist() == [0]


def test_flags_given_as_text_are_refused():
    with pytest.raises(InputError, match="difficult"):
        GroundTruth(**ONE_BOX, difficult=["0"])


@pytest.mark.parametrize(
    ("rules", "fp", "kinds"),
    [
        ({}, 1, ["inside-out"]),
        ({"areas": "big=0:1e9"}, 1, ["inside-out"]),
        ({"protocol": "coco"}, 0, ["inside-out", "negative-area"]),
    ],
)
def test_an_inside_out_box_from_arrays_is_reported(rules, fp, kinds):
    two = {
        **ONE_BOX,
        "image": [0, 0],
        "label": [0, 0],
        "boxes": [[50, 21, 11, 60], [11, 21, 50, 60]],
    }
    result = evaluate(GroundTruth(**ONE_BOX), Detections(**two, score=[0.9, 0.1]), **rules)
    assert (result.classes["cat"].fp, [notice.kind for notice in result.warnings]) == (fp, kinds)


def test_mixed_frames_from_arrays_are_reported():
    found = Detections(**{**ONE_BOX, "boxes": [[10, 20, 40, 40]]}, frame="xywh", score=[0.1])
    with pytest.warns(InputWarning, match="--width-height"):
        assert evaluate(GroundTruth(**ONE_BOX), found).matches().overlap.tolist() == [1]


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, replace, lambda one: pickle.loads(pickle.dumps(one))]
)
def test_a_copy_cannot_lead_a_kernel_astray(duplicate):
    found = duplicate(Detections(**ONE_BOX, score=[1]))
    with pytest.raises(ValueError, match="read-only"):
        found.image[:] += 10**7
    found.image.setflags(write=True)
    found.image[:] += 10**7
    with pytest.raises(InputError, match="not an index"):
        evaluate(GroundTruth(**ONE_BOX), found)


@pytest.mark.parametrize("codes", ["image", "label"])
def test_nor_can_a_column_that_was_changed_and_locked_again(codes):
    column = getattr(found := Detections(**ONE_BOX, score=[1]), codes)
    column.setflags(write=True)
    column[0] = 10**8
    column.setflags(write=False)
    with pytest.raises(InputError, match="not an index"):
        evaluate(GroundTruth(**ONE_BOX), found)


def test_a_reused_buffer_does_not_reach_a_result():
    buffer = np.array(ONE_BOX["boxes"], float)
    view = buffer.view()
    view.flags.writeable = False
    result = evaluate(GroundTruth(**ONE_BOX), Detections(**ONE_BOX | {"boxes": view}, score=[1]))
    buffer += 500
    assert result.classes["cat"].tp == result.matches().found.sum() == 1


@pytest.mark.parametrize("flag", ["difficult", "crowd"])
def test_nan_is_no_flag(flag):
    with pytest.raises(InputError, match=f"{flag} contains"):
        GroundTruth(**ONE_BOX, **{flag: [np.nan]})

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageColor

import voc_eval
from tests import scenes
from tests.report.page.test_gallery import STORED, oriented
from tests.shapes.test_everywhere import scored
from voc_eval import InputError, show
from voc_eval.report.show import marks

SIZE = 600, 500
OBJECTS = [
    (0, 0, (20, 50, 120, 150), False),
    (0, 0, (220, 50, 320, 150), False),
    (0, 1, (420, 50, 520, 150), True),
]
FOUND = [
    (0, 0, (20, 50, 120, 160), 0.9),
    (0, 1, (20, 300, 120, 400), 0.8),
    (0, 1, (420, 50, 520, 160), 0.7),
    (0, 0, (220, 50, 320, 160), 0.2),
]


@pytest.fixture
def sides(tmp_path):
    Image.new("RGB", SIZE).save(tmp_path / "a.png")
    truth, found = scenes.build(OBJECTS, FOUND, ["a"], frame="xyxy")
    return replace(truth, image_folder=tmp_path), found


def where(image, colour, within=4):
    """Return the mask of the pixels of a colour. Texts are translucent, and so are not in it."""
    return abs(np.asarray(image, int) - ImageColor.getrgb(colour)).max(axis=2) <= within


def bounds(mask):
    rows, columns = np.nonzero(mask)
    return pytest.approx((columns.min(), rows.min(), columns.max(), rows.max()), abs=2)


def test_each_outcome_has_its_words_and_its_colour(sides):
    result = voc_eval.evaluate(*sides)
    assert [
        (mark.text, mark.dashed)
        for mark in marks.of_result(result, 0, result.detections.score >= 0.5)
    ] == [
        ("FP dog 0.8", False),
        ("missed cat", True),
        ("", True),
        ("TP cat 0.9", False),
        ("ignored dog", True),
        ("ignored dog 0.7", False),
    ]
    drawn = show(result, "a", score_threshold=0.5)
    assert (drawn.size, drawn.mode) == (SIZE, "RGB")
    assert bounds(where(drawn, marks.TP)) == FOUND[0][2]
    assert bounds(where(drawn, marks.FP)) == FOUND[1][2]
    assert bounds(where(drawn, marks.MISSED)) == OBJECTS[1][2]
    assert where(drawn, marks.IGNORED)[160, 430:510].all()
    assert np.asarray(drawn)[286:297, 22:60].any()  # the text above the false positive


def test_the_default_score_is_that_of_diagnose(sides):
    result = voc_eval.evaluate(*sides)
    assert voc_eval.diagnose(result).score_threshold == 0.2
    assert show(result, "a") == show(result, "a", score_threshold=0.2)
    assert not where(show(result, "a"), marks.MISSED).any()


def test_labels_alone(sides):
    truth, _ = sides
    assert [mark.text for mark in marks.of_labels(truth, 0)] == ["cat", "cat", "dog (difficult)"]
    assert bounds(where(show(truth, "a.png"), marks.TP)) == (20, 50, 320, 150)
    with pytest.raises(InputError, match="needs detections"):
        show(truth, "a", score_threshold=0.5)


@pytest.mark.parametrize("iou_type", ["segm", "obb", "keypoints"])
def test_shapes_are_drawn_as_such(tmp_path, iou_type):
    for name in "12":
        Image.new("RGB", (99, 99)).save(tmp_path / f"{name}.png")
    drawn = show(scored(iou_type, images=tmp_path), 2, score_threshold=0)
    assert drawn.size == (495, 495)
    false, missed = (where(drawn, colour, 30) for colour in (marks.FP, marks.MISSED))
    # A point of each that is not on the box, which both share.
    if iou_type == "keypoints":
        assert np.asarray(drawn)[70, 450].any()
        assert missed[64:77, 44:57].any()
    else:
        assert false[135:145, 330:350].any()
        assert missed[130:150, 150:170].any()
        assert not (false | missed)[200:300, 45:55].any()


@pytest.mark.parametrize("row", ["0 .2 .2 .6 .2 .6 .8 .2 .8 .2 .5", "0 .4 .5 .4 .6"])
def test_normalised_labels_lie_on_their_pixels(tmp_path, row):
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    Image.new("RGB", SIZE).save(tmp_path / "images/a.png")
    (tmp_path / "labels/a.txt").write_text(row)
    shape = "segm" if len(row) > 20 else None
    truth = voc_eval.load_ground_truth(tmp_path / "labels", gt_format="yolo", iou_type=shape)
    assert bounds(where(show(truth, "a"), marks.TP, 12)) == (120, 100, 360, 400)


def test_a_photo_is_upright_and_loses_its_metadata(sides, tmp_path):
    Image.new("RGB", SIZE).transpose(STORED[6]).save(tmp_path / "a.png", exif=oriented(6))
    drawn = show(sides[0], "a")
    assert (drawn.size, dict(drawn.getexif())) == (SIZE, {})


def test_an_id_is_not_taken_for_a_file_name(tmp_path):
    for name, colour in ("13.png", "red"), ("10.png", "lime"):
        Image.new("RGB", SIZE, colour).save(tmp_path / name)
    truth, _ = scenes.build([], [], ["10", "13"])
    truth = replace(truth, file_names=["13.png", "10.png"], image_folder=tmp_path)
    for name, colour in (10, "red"), ("13.png", "red"), ("13", "lime"), ("10.png", "lime"):
        assert where(show(truth, name), colour).all()


def test_odd_boxes_names_and_sizes_are_drawn(tmp_path):
    Image.new("RGB", (2001, 1333)).save(tmp_path / "a.png")
    boxes = [(5, 5, 5, 5), (-1e15, 90, 1e15, 200), (3000, 3000, 3050, 3050)]
    objects = [(0, label, box, True) for label, box in enumerate(boxes)]
    truth, _ = scenes.build(objects, [], ["a"], [r"$\frac$", "a\nb", "W" * 5000], "xyxy")
    drawn = show(replace(truth, image_folder=tmp_path), "a")
    assert drawn.size == (2001, 1333)
    assert np.asarray(drawn)[200, 1000:1020].any()


def test_what_cannot_be_drawn_is_refused(sides, tmp_path):
    truth, _ = sides
    with pytest.raises(TypeError, match="load_ground_truth"):
        show(tmp_path, "a")
    (tmp_path / "a.png").write_bytes(b"damaged")
    for subject, image, kind in [
        (truth, "b", "unknown-image"),
        (truth, "a", "bad-picture"),
        (replace(truth, image_folder=None), "a", "missing-picture"),
        (replace(truth, image_ids=["a", "b"]), "b", "missing-picture"),
    ]:
        with pytest.raises(InputError) as refusal:
            show(subject, image)
        assert refusal.value.kind == kind

"""COCO JSON, Ultralytics' predictions.json and LabelMe."""

import copy
import json

import numpy as np
import pytest

from tests.formats.samples import (
    FOUND,
    NAMES,
    OBJECTS,
    SIZES,
    assert_reads_the_scene,
    coco_document,
    pictures,
    refusal,
    write,
    yolo,
)
from voc_eval import load_ground_truth
from voc_eval.loading.load import load_pair

pytestmark = pytest.mark.usefixtures("scratch")


TRUTH, RESULTS = coco_document(OBJECTS), coco_document(FOUND)["annotations"]


def changed(**fields):
    return [{**record, **{key: f(record) for key, f in fields.items()}} for record in RESULTS]


def test_parsed_json_and_pycocotools_objects_are_read_and_left_unchanged():
    from pycocotools.coco import COCO

    before = copy.deepcopy((TRUTH, RESULTS))
    assert_reads_the_scene(TRUTH, RESULTS)
    assert before == (TRUTH, RESULTS)
    write({"gt.json": TRUTH | {"info": {}}})
    truth = COCO("gt.json")
    assert_reads_the_scene(truth, truth.loadRes(copy.deepcopy(RESULTS)))


@pytest.mark.parametrize(
    "results",
    [
        changed(image_id=lambda r: str(r["image_id"]), score=lambda r: str(r["score"])),
        changed(
            image_id=lambda r: float(r["image_id"]),
            category_id=lambda r: np.int64(r["category_id"]),
        ),
        changed(
            bbox=lambda r: np.array(r["bbox"], np.float32), score=lambda r: np.array(r["score"])
        ),
        changed(category_id=lambda r: NAMES[r["category_id"] - 1]),
        changed(
            image_id=lambda r: 4 - r["image_id"], file_name=lambda r: f"img{r['image_id']}.jpg"
        ),
        [{key.upper(): value for key, value in record.items()} for record in RESULTS],
        {"annotations": RESULTS},
    ],
)
def test_the_forms_of_results(results):
    assert_reads_the_scene(TRUTH, results)


def test_one_record_on_each_line():
    write({"det.json": "\n".join(map(json.dumps, RESULTS))})
    assert_reads_the_scene(TRUTH, "det.json")


def test_the_tables_of_the_ground_truth():
    truth = load_ground_truth(coco_document(OBJECTS, category_ids=(10, 9)))
    assert (truth.class_names, truth.category_ids) == (("cat", "dog"), (9, 10))
    assert (truth.image_ids, truth.area.tolist()) == (("1", "2", "3"), [5] * 4)
    assert truth.image_sizes.tolist() == list(map(list, SIZES.values()))


def test_numbered_pictures_are_not_taken_for_ids():
    document = copy.deepcopy(TRUTH)
    for image, name in zip(document["images"], ("003", "001", "002"), strict=True):
        image["file_name"] = f"{name}.jpg"
    write({"det/003.txt": "cat 0.9 50 60 200 220"})
    for results in ("det", [{**RESULTS[0], "image_id": "003"}], RESULTS[:1]):
        assert load_pair(document, results)[1].image.tolist() == [0]
    assert load_ground_truth(document, image_set=["003"]).image_ids == ("1",)


def test_ultralytics_predictions_against_yolo_labels():
    write(yolo(OBJECTS, "labels"))
    pictures("images")
    results = changed(image_id=lambda r: f"img{r['image_id']}")
    assert "--category-offset 1" in refusal("labels", results).remedy
    assert_reads_the_scene("labels", results, category_offset=1)


def test_shifted_ids_are_refused_even_when_all_are_valid():
    document = coco_document(OBJECTS)
    document["categories"].append({"id": 0, "name": "animals"})  # as Roboflow writes it
    results = changed(category_id=lambda r: r["category_id"] - 1)
    assert "--category-offset -1" in refusal(document, results).remedy
    assert_reads_the_scene(document, results, category_offset=-1)


def test_yolo_numbers_are_not_assumed_to_be_category_ids():
    write(yolo(FOUND, "det", listed=False))
    assert refusal(TRUTH).kind == "class-list"
    assert_reads_the_scene(TRUTH, category_offset=-1)


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"bbox": [1, 2, 3]}, "bad-number"),
        ({"bbox": [1, 2, None, 4]}, "bad-number"),
        ({"bbox": [1, 2, 3, 4, 0.3]}, "rotated-box"),
        ({"bbox": []}, "no-box"),
        ({"bbox": [1, 2, 3, 10**400]}, "not-finite"),
        ({"score": float("nan")}, "not-finite"),
        ({"image_id": [1]}, "bad-record"),
    ],
)
def test_a_bad_record_is_refused_by_number_or_skipped(change, kind):
    write({"det.json": [*RESULTS, RESULTS[0] | change]})
    error = refusal(TRUTH, "det.json")
    assert (error.kind, "annotation 6" in error.cause) == (kind, True)
    assert_reads_the_scene(TRUTH, "det.json", bad_boxes="skip")


def test_faults_in_the_tables():
    assert refusal(TRUTH | {"images": TRUTH["images"][1:]}, []).kind == "unknown-image"
    assert refusal(TRUTH | {"images": [*TRUTH["images"], {"id": 1}]}, []).kind == "bad-record"
    twins = load_ground_truth(TRUTH | {"categories": [{"id": n, "name": "pet"} for n in (1, 2)]})
    assert twins.class_names == ("pet (1)", "pet (2)")


def test_damaged_json_is_refused_by_line():
    write({"det.json": '[\n{"image_id": 1},\n{"image_id": '})
    assert refusal(TRUTH, "det.json").line == 3


def test_labelme_shapes():
    def shape(kind, points, **more):
        return {"label": "a", "shape_type": kind, "points": points, **more}

    shapes = [
        shape("circle", [[10, 10], [13, 14]], flags={"difficult": True}),
        shape("polygon", [[1, 1], [4, 1], [2, 3]], group_id=0),
        shape("polygon", [[7, 7], [9, 7], [8, 9]], group_id=0),
        shape("rectangle", [[1, 2], [5, 2], [5, 6], [1, 6]]),
    ]
    write({"gt/x.json": {"shapes": shapes}})
    truth = load_ground_truth("gt")
    assert truth.boxes.tolist() == [[5, 5, 15, 15], [1, 1, 9, 9], [1, 2, 5, 6]]
    assert truth.difficult.tolist() == [True, False, False]
    turned = shape("rotation", [[2, 0], [4, 2], [2, 4], [0, 2]])
    for bad, kind in ((shape("line", [[1, 1], [2, 2]]), "no-box"), (turned, "rotated-box")):
        write({"gt/x.json": {"shapes": [bad]}})
        assert refusal(det=[], iou_type="bbox").kind == kind
    assert load_ground_truth("gt").shapes.area.tolist() == [8]


def test_a_list_of_classes_does_not_override_ids_that_only_fit_the_ground_truth():
    assert_reads_the_scene(TRUTH, RESULTS, classes=NAMES)


def test_a_crowd_in_hugging_face_metadata():
    objects = {"bbox": [[1, 1, 9, 9]] * 3, "category": [0, 1, 2], "iscrowd": [0, 1, True]}
    write({"metadata.jsonl": {"file_name": "a.jpg", "objects": objects}})
    truth = load_ground_truth("metadata.jsonl")
    assert (truth.crowd.tolist(), truth.difficult.any()) == ([False, True, True], False)


def test_a_group_is_difficult_if_any_piece_is():
    piece = {
        "label": "cat",
        "group_id": 1,
        "shape_type": "polygon",
        "points": [[1, 1], [9, 1], [9, 9]],
    }
    write({"gt/a.json": {"shapes": [piece, piece | {"flags": {"difficult": True}}]}})
    assert load_ground_truth("gt").difficult.tolist() == [True]

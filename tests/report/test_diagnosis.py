import csv
import io
from dataclasses import replace

import pytest

from tests import scenes
from tests.analysis.planted import BIRD, CAT, DOG, EMPTY_PLACE, loosened, perfect, result_of
from voc_eval import diagnose, evaluate
from voc_eval.report import diagnosis as report
from voc_eval.report import evaluation
from voc_eval.report.render import as_text

BOX = (10, 10, 50, 50)


def text_of(result):
    return as_text(report.blocks(result, diagnose(result)))


def test_a_row_for_each_detection_and_miss():
    objects = [
        (0, CAT, BOX, False),
        (1, CAT, BOX, False),
        (2, DOG, BOX, True),
        (3, BIRD, BOX, False),
    ]
    detections = [
        (0, CAT, BOX, 0.9),
        (0, CAT, loosened(BOX), 0.8),
        (0, CAT, BOX, 0.1),
        (1, DOG, BOX, 0.7),
        (2, DOG, BOX, 0.6),
        (2, CAT, EMPTY_PLACE, 0.5),
    ]
    result = result_of(detections, objects=objects, classes=["cat", "=dog", "bird"], max_dets=2)
    rows = list(csv.DictReader(io.StringIO(report.boxes_csv(result, diagnose(result)))))
    columns = ("image", "class", "outcome", "kind", "score", "object_class", "object_ymax")
    assert [tuple(row[column] for column in columns) for row in rows] == [
        ("1", "cat", "tp", "", "0.9", "cat", "50.0"),
        ("1", "cat", "fp", "location", "0.8", "cat", "50.0"),
        ("1", "cat", "capped", "", "0.1", "", ""),
        ("2", "'=dog", "fp", "class", "0.7", "cat", "50.0"),
        ("3", "'=dog", "ignored", "", "0.6", "'=dog", "50.0"),
        ("3", "cat", "fp", "background", "0.5", "", ""),
        ("2", "cat", "miss", "class", "", "cat", "50.0"),
        ("4", "bird", "miss", "missed", "", "bird", "50.0"),
    ]
    assert (rows[1]["ymax"], float(rows[1]["iou"])) == ("130.0", 41 / 121)


def test_a_matrix_too_wide_gives_way_to_its_largest_cells():
    rows = [(i, DOG if c == CAT and i < 15 else c, box, score) for i, c, box, score in perfect()]
    result = result_of(rows, classes=["cat", "dog", *(f"class {k}" for k in range(30))])
    text = text_of(result)
    assert ["cat", "dog", "15", "25.0"] in [line.split() for line in text.splitlines()]
    assert max(map(len, text.splitlines())) <= 80


def test_each_class_shows_its_counts():
    rows = [(i, DOG if c == CAT and i < 15 else c, box, score) for i, c, box, score in perfect()]
    result = result_of([*rows[:-1], (0, BIRD, EMPTY_PLACE, 0.9)])
    lines = [line.split() for line in text_of(result).splitlines()]
    assert ["dog", "15", "0", "0", "0", "0", "0"] in lines
    assert ["bird", "0", "0", "0", "0", "1", "1"] in lines


def test_a_perfect_detector_has_no_costliest_error():
    assert report.headline(diagnose(result_of(perfect()))) == "mAP 100.00 at IoU 0.5."


def test_an_image_is_named_by_its_file_too():
    objects, detections = [(0, 0, BOX, False), (1, 0, BOX, False)], [(0, 0, EMPTY_PLACE, 0.9)]
    truth, found = scenes.build(objects, detections, ["10", "13"])
    result = evaluate(replace(truth, file_names=["=13.jpg", "val/13.jpg"]), found)
    diagnosis = diagnose(result)
    assert [row[0] for row in report.images_table(diagnosis).rows] == ["=13.jpg (id 10)", "13"]
    assert diagnosis.to_dict()["worst_images"][0]["file"] == "=13.jpg"
    boxes = csv.DictReader(io.StringIO(report.boxes_csv(result, diagnosis)))
    assert [row["file"] for row in boxes] == ["'=13.jpg", "'=13.jpg", "val/13.jpg"]
    (suspect,) = csv.DictReader(io.StringIO(report.suspects_csv(diagnosis)))
    assert (suspect["image"], suspect["file"]) == ("10", "'=13.jpg")
    assert float(suspect["xmin"]) == EMPTY_PLACE[0]


@pytest.mark.parametrize(
    ("protocol", "limit", "lifted"),
    [
        ("coco", "100 detections per image and class", {"max_dets": "none"}),
        ("voc2012", "100 detections per image", {"max_dets_per_image": "none"}),
    ],
)
def test_objects_found_beyond_the_limit_are_not_blamed_on_the_model(protocol, limit, lifted):
    sides = scenes.crowded(130)
    rules = {} if protocol == "coco" else {"max_dets_per_image": 100}
    result, free = evaluate(*sides, protocol, **rules), evaluate(*sides, protocol, **lifted)
    diagnosis = diagnose(result)
    assert diagnosis.errors["missed"].count == 30
    assert diagnosis.to_dict()["beyond_limit"] == {
        "objects": 30,
        "cost": pytest.approx(free.map - result.map),
    }
    assert f"The largest cost is the limit of {limit}:" in report.headline(diagnosis)
    assert "The misses include 30 objects that the model found" in text_of(result)
    assert f"beyond the limit of {limit}" in evaluation.remarks(result).lines[-1]
    (warning,) = (notice for notice in result.warnings if notice.kind == "detection-limit")
    assert f"{limit}. Objects that are found only beyond that limit count as missed" in str(warning)
    assert f"--{next(iter(lifted)).replace('_', '-')} none" in str(warning)
    assert "detection-limit" not in [notice.kind for notice in free.warnings]
    assert diagnose(free).beyond_limit.objects == 0


def test_a_limit_that_only_drops_false_positives_is_not_blamed():
    truth, found = scenes.crowded(130)
    result = evaluate(truth._take(range(100)), found, "coco")
    assert diagnose(result).beyond_limit.objects == 0
    assert "limit" not in text_of(result)
    assert "detection-limit" not in [notice.kind for notice in result.warnings]


def test_a_detector_that_stops_at_the_limit_has_its_own_misses():
    truth, found = scenes.crowded(130)
    result = evaluate(truth, found._take(range(100)), "coco")
    assert "Missed objects cost the most" in report.headline(diagnose(result))
    assert "detection-limit" not in [notice.kind for notice in result.warnings]

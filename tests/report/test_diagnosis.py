import csv
import io

from tests.analysis.planted import BIRD, CAT, DOG, EMPTY_PLACE, loosened, perfect, result_of
from voc_eval import diagnose
from voc_eval.report import diagnosis as report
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

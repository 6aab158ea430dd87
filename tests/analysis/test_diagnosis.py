import json
import math

import numpy as np
import pytest
from hypothesis import given, settings

from tests import scenes
from tests.analysis.planted import (
    BIRD,
    CAT,
    DOG,
    EMPTY_PLACE,
    OBJECTS,
    loosened,
    perfect,
    result_of,
)
from tests.effort import rounds, some
from tests.scenes import GENERAL
from voc_eval import PRESETS, InputError, InputWarning, Protocol, Result, diagnose, evaluate
from voc_eval.analysis.diagnose.confusion import ImageErrors
from voc_eval.analysis.diagnose.mistakes import KINDS

every_preset = pytest.mark.parametrize("protocol", GENERAL)


def cats_called_dog():
    return [
        (image, DOG if label == CAT and image % 3 == 0 else label, box, score)
        for image, label, box, score in perfect()
    ]


def assert_only_fault(detections, protocol, kind, count, classes):
    """The one kind must explain all that separates each class from the perfect detector."""
    found = diagnose(result_of(detections, protocol))
    best = result_of(perfect(), protocol).ap_by_iou[0.5]
    assert {k: e.count for k, e in found.errors.items() if e.count} == {kind: count}
    for name, row in found.classes.items():
        gap = best[name] - row.ap
        assert gap > 0.05 if name in classes else gap == pytest.approx(0)
        costs = {k: error.cost for k, error in row.errors.items()}
        assert costs == pytest.approx({**dict.fromkeys(KINDS, 0), kind: gap})
    assert found.map + found.errors[kind].cost == pytest.approx(np.mean(list(best.values())))
    return found


@every_preset
def test_loose_boxes_in_one_class(protocol):
    rows = [(i, c, loosened(b) if c == BIRD and i % 2 else b, s) for i, c, b, s in perfect()]
    assert_only_fault(rows, protocol, "location", 30, ["bird"])


@every_preset
def test_a_third_of_cats_called_dog_costs_both(protocol):
    found = assert_only_fault(cats_called_dog(), protocol, "class", 20, ["cat", "dog"])
    assert [row.confused_with for row in found.classes.values()] == ["dog", "cat", None]
    cat, dog = (found.classes[name].errors["class"] for name in ("cat", "dog"))
    assert (cat.count, cat.misses, dog.count, dog.misses) == (0, 20, 20, 0)


@every_preset
def test_confident_background_boxes(protocol):
    rows = [*perfect(), *((image, DOG, EMPTY_PLACE, 0.99) for image in range(15))]
    assert_only_fault(rows, protocol, "background", 15, ["dog"])


@every_preset
def test_duplicates(protocol):
    rows = [*perfect(), *((i, c, b, s - 0.01) for i, c, b, s in perfect() if c == CAT)]
    assert_only_fault(rows, protocol, "duplicate", 60, ["cat"])


@every_preset
def test_loose_boxes_with_the_wrong_name(protocol):
    rows = [*perfect(), *((i, BIRD, loosened(b), 0.99) for i, c, b, _ in perfect() if c == CAT)]
    assert_only_fault(rows, protocol, "both", 60, ["bird"])


@every_preset
@pytest.mark.parametrize("lost", [20, 60])
def test_missed_objects_even_a_whole_class(protocol, lost):
    rows = [row for row in perfect() if row[1] != DOG or row[0] >= lost]
    assert_only_fault(rows, protocol, "missed", lost, ["dog"])


@pytest.mark.parametrize(
    "protocol", some([Protocol.named("coco", max_dets=2), *GENERAL.values()]), ids=lambda p: p.name
)
@settings(max_examples=rounds(30))
@given(scenes.objects, scenes.detections)
def test_every_error_is_counted_once(protocol, objects, detections):
    result = Result(*scenes.build(objects, detections), protocol)
    found = diagnose(result, score_threshold=-2)
    json.dumps(found.to_dict(), allow_nan=False)
    matrix = found.confusion.matrix
    for label, (name, row) in enumerate(result.classes.items()):
        errors = found.classes[name].errors
        assert sum(errors[kind].count for kind in KINDS[:-1]) == row.fp
        assert sum(error.misses for error in errors.values()) == row.objects - row.tp
        assert found.classes[name].ap == pytest.approx(result.ap_by_iou[0.5][name], nan_ok=True)
        assert matrix[label, label] == row.tp
        assert (matrix[label].sum(), matrix[:, label].sum()) == (row.objects, row.tp + row.fp)
        for error in errors.values():
            assert math.isnan(error.cost) == math.isnan(row.ap)
            assert not error.cost < -1e-12 or protocol.ap == "trapezoid-sloped"


def kinds(objects, detections, protocol="voc2012", **rules):
    errors = diagnose(result_of(detections, protocol, objects, **rules)).errors
    return {kind: error.count for kind, error in errors.items() if error.count}


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, {"class": 1}),  # 10 by 5 pixels of 10 by 10: exactly the threshold
        ({"compare": ">"}, {"both": 1, "missed": 1}),
        ({"pad": 0}, {"both": 1, "missed": 1}),
        ({"iou": "0.75,0.9"}, {"both": 1, "missed": 1}),
    ],
)
def test_other_classes_are_measured_by_the_protocol(rules, expected):
    cat, half = (0, CAT, (1, 1, 10, 10), False), (0, DOG, (1, 1, 10, 5), 0.9)
    assert kinds([cat], [half], **rules) == expected


@pytest.mark.parametrize(
    ("difficult", "expected"),
    [
        ("ignore", {"class": 1, "location": 1}),
        ("count", {"class": 1, "location": 1}),
        ("drop", {"background": 2}),
        ("crowd", {"background": 2}),
    ],
)
def test_errors_on_a_difficult_object(difficult, expected):
    box = (1, 1, 10, 10)
    rows = [(0, DOG, box, 0.9), (0, CAT, loosened(box), 0.8)]
    assert kinds([(0, CAT, box, True)], rows, difficult=difficult) == expected


def test_a_detection_beyond_the_cap_is_no_error_and_finds_nothing():
    rows = [(0, CAT, EMPTY_PLACE, 0.9), (*OBJECTS[0][:3], 0.8)]
    assert kinds(OBJECTS[:1], rows, "coco", max_dets=1) == {"background": 1, "missed": 1}


def test_the_most_confident_error_is_blamed_for_a_miss():
    box = OBJECTS[0][2]
    rows = [(0, CAT, loosened(box), 0.6), (0, DOG, box, 0.7), (0, BIRD, box, 0.5)]
    errors = diagnose(result_of(rows, objects=OBJECTS[:1])).classes["cat"].errors
    assert (errors["class"].misses, errors["class"].cost) == (1, 1)
    assert (errors["location"].misses, errors["location"].cost) == (0, 0)


def test_another_threshold_than_the_lowest():
    rows = [(i, c, (*b[:3], b[3] + (b[3] - b[1]) // 2), s) for i, c, b, s in perfect()]
    result = result_of(rows, "coco")
    assert diagnose(result).map == pytest.approx(1)
    strict = diagnose(result, iou=0.75)
    assert (strict.map, strict.errors["location"].cost) == pytest.approx((0, 1))


def test_unconfident_guesses_do_not_decide_the_most_confused_class():
    guesses = [(image, BIRD, box, 0.01) for image, label, box, _ in OBJECTS if label == CAT]
    classes = diagnose(result_of([*cats_called_dog(), *guesses])).classes
    assert classes["dog"].confused_with == classes["bird"].confused_with == "cat"
    assert classes["cat"].confused_with == "dog"
    assert vars(classes["cat"].confused) == {
        "true_class": "cat",
        "detected_as": "dog",
        "objects": 20,
    }
    assert classes["bird"].confused.objects == 0


@pytest.mark.parametrize("score", [None, 0.1, 0.7])
def test_the_most_confused_class_is_the_matrixs(demo, score):
    result = evaluate(demo / "dataset", demo / "poor")
    report = diagnose(result, score_threshold=score).to_dict()
    names, matrix = (
        report["confusion"]["classes"],
        np.array(report["confusion"]["matrix"])[:-1, :-1],
    )
    np.fill_diagonal(matrix, 0)
    for k, (name, row) in enumerate(report["classes"].items()):
        largest = max(*matrix[k], *matrix[:, k])
        if row["confused"] is None:
            assert (largest, row["confused_with"]) == (0, None)
            continue
        true, called, count = row["confused"].values()
        assert {true, called} == {name, row["confused_with"]}
        assert count == matrix[names.index(true), names.index(called)] == largest


def test_confusion_matrix_and_worst_images():
    rows = [row for row in cats_called_dog() if row[:2] != (3, BIRD)]
    rows += [(3, CAT, EMPTY_PLACE, 0.95), (7, BIRD, EMPTY_PLACE, 0.4), (8, DOG, EMPTY_PLACE, 0.3)]
    found = diagnose(result_of(rows), score_threshold=0.4, worst=2)
    expected = [[40, 20, 0, 0], [0, 60, 0, 0], [0, 0, 59, 1], [1, 0, 1, 0]]
    assert found.confusion.matrix.tolist() == expected
    assert found.worst_images == [ImageErrors("4", 3, 2, 2), ImageErrors("1", 3, 1, 1)]


def test_the_default_score_gives_the_best_f1_on_any_scale():
    rows = [(*row[:3], 100 * row[3] - 200) for row in perfect()]
    found = diagnose(result_of([*rows, (0, CAT, EMPTY_PLACE, -190)]))
    assert found.score_threshold == min(row[3] for row in rows)
    assert found.worst_images == []


def test_a_score_that_nothing_reaches():
    with pytest.warns(InputWarning, match="No detection reaches the score 50"):
        assert (
            diagnose(result_of(perfect()), score_threshold=50).confusion.matrix[:, -1].sum() == 180
        )


@every_preset
def test_sizes(protocol):
    found = diagnose(result_of([row for row in perfect() if row[1] != BIRD], protocol))
    sizes = {name: (round(size.map), size.objects) for name, size in found.sizes.items()}
    assert sizes == {"small": (0, 60), "medium": (1, 60), "large": (1, 60)}


@given(scenes.objects, scenes.detections)
def test_sizes_are_those_of_the_summary(objects, detections):
    protocol = Protocol.named("coco", areas="tiny=0:9,rest=9:100")
    result = Result(*scenes.build(objects, detections), protocol)
    sizes = {f"AP_{name}": size.map for name, size in diagnose(result).sizes.items()}
    assert sizes == pytest.approx({k: result.summary[k] for k in sizes}, nan_ok=True)
    assert len(sizes) == 2


def test_normalised_boxes_have_no_sizes():
    box = (0.1, 0.1, 0.5, 0.5)
    pair = scenes.build([(0, CAT, box, False)], [(0, DOG, box, 1)], frame="unit")
    with pytest.warns(InputWarning, match="no AP by object size"):
        found = diagnose(Result(*pair, PRESETS["voc2012"]))
    assert (found.sizes, found.errors["class"].count) == ({}, 1)


@every_preset
def test_a_group_scores_as_its_images_alone(protocol):
    groups = {str(image + 1): ["night" if image < 10 else "day", "all"] for image in range(60)}
    rows = [row for row in cats_called_dog() if row[0] >= 10 or row[1] != BIRD]
    result = result_of(rows, protocol)
    found = diagnose(result, groups=groups).groups
    night = result_of([row for row in rows if row[0] < 10], protocol, OBJECTS[:30])
    assert found["night"].ap == pytest.approx(night.ap)
    assert (found["night"].objects, found["day"].objects) == (30, 150)
    assert found["all"].map == pytest.approx(result.map)


def test_a_class_that_a_group_lacks_stays_out_of_its_mean():
    result = result_of(perfect(), "py-faster-rcnn", OBJECTS[1:])
    group = diagnose(result, groups={"1": "first"}).groups["first"]
    assert math.isnan(group.ap["cat"])
    assert group.map == pytest.approx(1)


def test_no_images_and_no_classes():
    assert math.isnan(diagnose(Result(*scenes.build([], [], [], []), PRESETS["voc2012"])).map)


@pytest.mark.parametrize("options", [{"score_threshold": math.nan}, {"worst": -1}, {"iou": 50}])
def test_refusals(options):
    with pytest.raises(InputError):
        diagnose(result_of(perfect()), **options)

"""Faults planted in the labels, and the tables that a diagnosis gives."""

import doctest
import io
import subprocess
import sys

import numpy as np
import pandas
import pytest
from hypothesis import given, settings

import voc_eval
from scripts import planted_faults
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
from tests.effort import rounds
from voc_eval import InputError, diagnose
from voc_eval.analysis import diagnose as diagnosis
from voc_eval.report import page
from voc_eval.report.diagnosis import boxes_csv, suspects_csv

CAT_BOX = OBJECTS[0][2]


def damaged(difficult=False):
    """The cats of images 1 to 3 are not labelled, labelled as a dog, and labelled loosely."""
    rest = [row for row in OBJECTS if row[0] > 2 or row[1] != CAT]
    return [*rest, (1, DOG, CAT_BOX, difficult), (2, CAT, loosened(CAT_BOX), difficult)]


def listed(rows, protocol="voc2012", objects=OBJECTS):
    found = diagnose(result_of(rows, protocol, objects)).suspects()
    return [(row["image"], row["kind"], row["class"], row["object_class"]) for row in found]


@pytest.mark.parametrize("protocol", ["voc2007", "coco"])
def test_each_fault_is_named(protocol):
    assert listed(perfect(), protocol) == []
    assert sorted(listed(perfect(), protocol, damaged())) == [
        ("1", "missing", "cat", None),
        ("2", "wrong-class", "cat", "dog"),
        ("3", "loose", "cat", "cat"),
    ]


def test_a_difficult_object_is_not_in_doubt():
    assert listed(perfect(), objects=damaged(difficult=True)) == [("1", "missing", "cat", None)]


def test_second_guesses_at_a_found_object_are_no_suspects():
    assert listed([*perfect(), (0, CAT, CAT_BOX, 0.4), (0, BIRD, CAT_BOX, 0.4)]) == []


def test_an_object_is_listed_once_under_its_best_detection():
    rows = listed([*perfect(), (1, BIRD, CAT_BOX, 0.3)], objects=damaged())
    assert [row for row in rows if row[0] == "2"] == [("2", "wrong-class", "cat", "dog")]


def test_a_hit_on_the_object_speaks_for_its_label():
    others = [row for row in perfect() if row[0] > 1 or row[1] != CAT]
    rows = [(0, DOG, CAT_BOX, 0.99), (0, CAT, CAT_BOX, 0.1), (1, DOG, CAT_BOX, 0.95)]
    assert [row[0] for row in listed(others + rows)] == ["2", "1"]


def test_a_class_that_is_often_wrong_is_trusted_less():
    ghosts = [(image, BIRD, EMPTY_PLACE, 0.99) for image in range(20)]
    assert listed([*perfect(), *ghosts, (30, DOG, EMPTY_PLACE, 0.89)])[0][0] == "31"


def test_only_the_order_of_scores_matters():
    logits = [(*row[:3], 40 * row[3] - 50) for row in perfect()]
    a, b = (diagnose(result_of(rows, objects=damaged())).suspects() for rows in (perfect(), logits))
    assert [row["score"] for row in a] == [row["score"] for row in b]


@settings(max_examples=rounds(40))
@given(scenes.objects, scenes.detections)
def test_any_scene_gives_ranked_false_positives(objects, detections):
    found = diagnose(result := voc_eval.evaluate(*scenes.build(objects, detections)))
    scores = [row["score"] for row in found.suspects()]
    assert scores == sorted(scores, reverse=True)
    assert all(0 < score < 1 for score in scores)
    false = result.matches().outcome == voc_eval.Outcome.FALSE_POSITIVE
    assert false[found._suspects.detection].all()


def test_the_measurement_finds_every_fault_under_a_perfect_model():
    assert planted_faults.trial(result_of(perfect()), planted_faults.KINDS, 9, 9, 0) == (9, 9, 9)


def test_names_stay_text_in_a_spreadsheet():
    result = result_of(perfect(), objects=damaged(), classes=["=cat()", "@dog", "bird"])
    assert "2,wrong-class,'=cat()," in (text := suspects_csv(diagnose(result)))
    assert ",'@dog," in text


def test_data_frames_hold_the_figures_and_the_csv_files():
    found = diagnose(result := result_of(perfect(), objects=damaged()))
    classes = found.to_pandas()
    assert list(classes.index) == list(found.classes)
    dog = found.classes["dog"]
    columns = ["ap", "confused_with", "class_count", "class_misses", "class_cost"]
    assert list(classes.loc["dog", columns]) == [dog.ap, "cat", 0, 1, dog.errors["class"].cost]
    for table, text in ("boxes", boxes_csv(result, found)), ("suspects", suspects_csv(found)):
        written = pandas.read_csv(io.StringIO(text), dtype={"image": str})
        pandas.testing.assert_frame_equal(
            *(f.fillna(np.nan).drop(columns="file") for f in (found.to_pandas(table), written))
        )


def test_empty_columns_are_still_numbers():
    found = diagnose(result_of([]))
    assert (
        found.to_pandas("boxes")["score"].dtype
        == found.to_pandas("suspects")["score"].dtype
        == float
    )


def test_wrong_arguments_are_refused():
    found = diagnose(result_of(perfect()))
    with pytest.raises(InputError, match="no table 'box'"):
        found.to_pandas("box")
    with pytest.raises(InputError, match="-1"):
        found.suspects(-1)


def test_pandas_is_imported_on_use():
    code = "import sys, voc_eval; voc_eval.diagnose; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("module", [diagnosis, page])
def test_the_docstrings_examples(module):
    failed, tried = doctest.testmod(module)
    assert (failed, tried > 0) == (0, True)


def test_an_object_that_the_protocol_leaves_out_is_not_missing():
    for rules, difficult in (({"difficult": "drop"}, True), ({"only_classes": ["cat"]}, False)):
        protocol = voc_eval.Protocol.named("voc2012", **rules)
        found = listed(perfect(), protocol, damaged(difficult))
        assert [row[0] for row in found if row[1] == "missing" and row[0] != "3"] == ["1"]

"""What is refused or doubted in every format, and the flags that settle it."""

import json
from pathlib import Path

import pytest

from tests.formats.samples import (
    FOUND,
    OBJECTS,
    SIZES,
    assert_reads_the_scene,
    coco,
    coco_document,
    csv,
    notices,
    per_image,
    read,
    refusal,
    voc_results,
    voc_xml,
    write,
    xywh,
)
from voc_eval import InputWarning, evaluate

pytestmark = pytest.mark.usefixtures("scratch")


def scene(found=FOUND, objects=OBJECTS, writer=per_image):
    write(voc_xml(objects, "gt") | writer(found, "det"))


def test_unknown_images_are_refused_skipped_or_background():
    scene([*FOUND, ("img9", "cat", (1, 2, 30, 40), 0.99)], writer=voc_results)
    assert refusal().kind == "unknown-image"
    assert_reads_the_scene(unknown_images="skip")
    assert evaluate("gt", "det", unknown_images="skip").detections.skipped == {"unknown-image": 1}
    assert evaluate("gt", "det", unknown_images="background").ap["cat"] == pytest.approx(2 / 3)


def test_an_id_without_its_zeros_must_fit_one_image():
    write(
        {f"gt/{name}.txt": "cat 1 2 30 40" for name in ("07", "007")}
        | {"det/7.txt": "cat .5 1 2 30 40"}
    )
    assert refusal().kind == "ambiguous-image"


@pytest.mark.parametrize("name", ["Cat", "c_at", "\uff43\uff41\uff54"])
def test_similar_class_names(name):
    scene([(image, name if label == "cat" else label, *rest) for image, label, *rest in FOUND])
    assert refusal().kind == "similar-classes"
    assert_reads_the_scene(similar_classes="merge")
    assert_reads_the_scene(rename={name: "cat"})
    assert evaluate("gt", "det", similar_classes="keep").ap["cat"] == 0


def test_renaming_merges_classes_that_results_give_by_id():
    results = coco_document(FOUND)["annotations"]
    result = evaluate(coco_document(OBJECTS), results, "voc2012", rename=["cat=pet", "dog=pet"])
    assert (list(result.ap), result.classes["pet"].tp) == (["pet"], 4)
    exchanged = evaluate(coco_document(OBJECTS), results, "voc2012", rename=["cat=dog", "dog=cat"])
    assert exchanged.ap["dog"] == 1


def test_classes_that_the_ground_truth_lacks_can_be_skipped():
    scene([*FOUND, ("img1", "cow", (1, 2, 30, 40), 0.9)])
    assert_reads_the_scene(unknown_classes="skip")


def test_a_few_inside_out_detections_are_kept_with_a_warning():
    scene([("img1", "cat", (30, 2, 10, 40), 0.9)], writer=voc_results)
    assert notices()["inside-out"].examples == (f"{Path('det/comp4_det_test_cat.txt')}, line 1",)
    assert read()[1][0][2] == (30, 2, 10, 40)
    assert read(bad_boxes="repair")[1][0][2] == (10, 2, 30, 40)


@pytest.mark.parametrize("writer", [voc_results, per_image, csv])
def test_widths_and_heights_in_place_of_corners(writer):
    scene([(image, name, xywh(box), score) for image, name, box, score in FOUND], writer=writer)
    assert "--det-box xywh" in refusal().remedy
    assert_reads_the_scene(det_box="xywh")
    with pytest.warns(InputWarning, match="--width-height"):
        evaluate("gt", "det", det_box="xywh")


def fractions(table):
    return [(i, n, [v / SIZES[i][k % 2] for k, v in enumerate(b)], *s) for i, n, b, *s in table]


@pytest.mark.parametrize("writer", [voc_results, per_image, csv, coco])
def test_normalised_detections_against_pixels(writer):
    scene(fractions(FOUND), writer=writer)
    assert "--det-units normalised" in refusal().remedy
    assert_reads_the_scene(det_units="normalised")


def test_normalised_ground_truth_against_pixels():
    scene(objects=fractions(OBJECTS))
    assert "--gt-units normalised" in refusal().remedy
    assert_reads_the_scene(gt_units="normalised")


def test_no_pixel_is_added_when_both_sides_are_normalised():
    write(csv(fractions(OBJECTS), "gt") | csv(fractions(FOUND), "det"))
    assert evaluate("gt", "det").ap == {"cat": 1, "dog": pytest.approx(2 / 3)}


def test_repeats_are_counted_exactly():
    near = ("img1", "cat", (53, 62, 205, 218), 0.95)
    scene([*FOUND, near, FOUND[0], FOUND[0], FOUND[4]], [*OBJECTS, OBJECTS[1]])
    assert {kind: n.count for kind, n in notices().items()} == {
        "repeated-detection": 3,
        "repeated-object": 1,
    }


def test_sizes_that_do_not_fit():
    scene(objects=[*OBJECTS, ("img3", "cat", (300, 10, 590, 390))], writer=coco)
    assert notices()["object-outside-image"].count == 1
    document = json.loads(Path("det/boxes.json").read_text())
    document["images"][0]["width"] = 1280
    error = refusal(det=document)
    assert (error.kind, "'img1' is 1280x480 here" in error.cause) == ("size-mismatch", True)
    assert read(det=document, accept="size-mismatch") == read()


def test_two_runs_in_one_folder_of_per_image_files_are_refused():
    scene()
    write(per_image(FOUND, "det/old"))
    assert refusal().kind == "ambiguous-image"


def test_an_id_that_became_a_number_is_matched_with_a_warning():
    write({"gt/2007_000027.txt": "cat 1 2 30 40"})
    result = {"image_id": 2007000027, "category_id": "cat", "bbox": [1, 2, 29, 38], "score": 1}
    assert notices(det=[result])["loose-image-id"].examples == ("2007000027 as 2007_000027",)

"""Every format against every other, however it is saved."""

import json
import re
import shutil

import pytest

from tests.formats.samples import (
    DETECTION_WRITERS,
    FOUND,
    OBJECTS,
    SIZES,
    TRUTH_WRITERS,
    assert_reads_the_scene,
    coco,
    csv,
    cvat,
    labelme,
    notices,
    per_image,
    pictures,
    refusal,
    voc_results,
    voc_xml,
    write,
    yolo,
)
from voc_eval import GroundTruth, evaluate, load_detections
from voc_eval.loading.load import load_pair

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.mark.parametrize("det", DETECTION_WRITERS)
@pytest.mark.parametrize("gt", TRUTH_WRITERS)
def test_any_pairing_reads_the_same_boxes(gt, det):
    write(gt(OBJECTS, "gt") | det(FOUND, "det"))
    pictures("images")
    assert_reads_the_scene(images="images")
    assert notices(images="images").keys() <= {"mixed-frames"}


SAVES = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-without-mark": lambda text: text.encode("utf-16-be"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank-lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
}


@pytest.mark.parametrize("save", SAVES.values(), ids=SAVES)
@pytest.mark.parametrize("writer", DETECTION_WRITERS)
def test_encodings_line_ends_and_the_case_of_extensions_change_nothing(writer, save):
    files = (voc_xml if writer is voc_results else writer)(OBJECTS, "gt") | writer(FOUND, "det")
    for name, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content, indent=1)
        write({name[: name.rindex(".")] + name[name.rindex(".") :].upper(): save(text)})
    pictures("images")
    assert_reads_the_scene(images="images")


@pytest.mark.parametrize("writer", DETECTION_WRITERS)
def test_stray_files_change_nothing(writer):
    write((voc_xml if writer is voc_results else writer)(OBJECTS, "gt") | writer(FOUND, "det"))
    for side in ("gt", "det"):
        strays = {
            "README.roboflow.txt": "Exported on May 3, 2024 at 10 GMT\nIt includes 3 images.\n",
            "val.txt": "img1\nimg2\n",
            "todo.txt": "label the rest\n",
            "notes.json": {"categories": [{"id": 0, "name": "dog"}]},
            "._img1.xml": b"\0\5\26\7",
            "__MACOSX/img1.txt": b"\0\5\26\7",
            "Thumbs.db": b"\xd0\xcf",
            "results.csv": "epoch,loss\n1,0.5\n",
        }
        write({f"{side}/{name}": content for name, content in strays.items()})
    pictures("images")
    assert_reads_the_scene(images="images")


@pytest.mark.parametrize("writer", [voc_results, voc_xml, per_image, coco, csv, cvat, labelme])
def test_names_may_hold_spaces_dots_digits_and_other_scripts(writer):
    new = {
        "img1": "my photo 1.v2",
        "img2": "写真_2",
        "cat": "speed limit 30",
        "dog": "chién_de.garde",
    }
    files = (voc_xml if writer is voc_results else writer)(OBJECTS, "gt") | writer(FOUND, "det")

    def renamed(text):
        return re.sub(r"\b(img[12]|cat|dog)\b|(?<=_)(cat|dog)\b", lambda m: new[m[0]], text)

    write(
        {renamed(k): renamed(v if isinstance(v, str) else json.dumps(v)) for k, v in files.items()}
    )
    truth, detections = load_pair("gt", "det")
    assert sorted(truth.class_names) == sorted([new["cat"], new["dog"]])
    result = evaluate(truth, detections, "voc2012")
    assert result.ap == {new["cat"]: 1, new["dog"]: pytest.approx(2 / 3)}


def test_detections_keep_file_order_and_new_classes_come_last():
    write(voc_xml(OBJECTS, "gt") | csv([("img2", "ant", (1, 1, 9, 9), 0.1), *FOUND[::-1]], "det"))
    truth, detections = load_pair("gt", "det")
    assert (truth.class_names, detections.class_names) == (("cat", "dog"), ("cat", "dog", "ant"))
    assert detections.score.tolist() == [0.1, *(row[3] for row in FOUND[::-1])]


@pytest.mark.parametrize("writer", DETECTION_WRITERS)
def test_detections_load_against_a_bare_list_of_images(writer):
    write(writer(FOUND, "det"))
    truth = GroundTruth(image_ids=list(SIZES), class_names=[], image=[], label=[], boxes=[])
    pictures("images")
    detections = load_detections("det", truth, images="images")
    assert (len(detections), sorted(detections.class_names)) == (5, ["cat", "dog"])


def test_loaded_data_passes_through_and_takes_no_reading_option():
    write(voc_xml(OBJECTS, "gt") | voc_results(FOUND, "det"))
    loaded = load_pair("gt", "det")
    for again, side in zip(load_pair(*loaded), loaded, strict=True):
        assert again.boxes is side.boxes and again.source == side.source
    assert refusal(*loaded, rename=["cat=dog"]).kind == "bad-option"


@pytest.mark.parametrize(
    "option",
    [
        {"gt_box": "yxyx"},
        {"image_size": "640"},
        {"rename": ["cat"]},
        {"encoding": "klingon"},
        {"default_score": float("nan")},
        {"det_columns": "class,a,b,c,d"},
    ],
)
def test_bad_options_are_named(option):
    write(voc_xml(OBJECTS, "gt") | per_image(FOUND, "det"))
    error = refusal(**option)
    assert error.kind == "bad-option"
    assert next(iter(option)) in str(error).replace("-", "_")


def test_what_is_not_there_or_not_boxes_is_refused():
    write(voc_xml(OBJECTS, "gt") | {"det/weights.pt": b"PK\3\4", "boxes.xlsx": b"PK\3\4"})
    assert refusal(det="missing").kind == "unreadable"
    assert "1 .pt" in str(refusal())
    assert "CSV" in str(refusal(det="boxes.xlsx"))
    assert refusal(det=42).kind == "unknown-format"


def test_sides_named_in_the_wrong_order_are_refused():
    for writer in (per_image, yolo, coco, csv):
        shutil.rmtree("gt", ignore_errors=True), shutil.rmtree("det", ignore_errors=True)
        write(writer(FOUND, "gt") | writer(OBJECTS, "det"))
        error = refusal()
        if writer in (coco, csv):  # these name their scores
            assert (error.kind, "ground truth first" in error.remedy) == (
                "detections-as-truth",
                True,
            )
        else:
            assert "ground truth" in error.remedy

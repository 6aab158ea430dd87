"""Files that look a little like another format, and files that merely lie beside the boxes."""

import json
import shutil
from pathlib import Path

import pytest

from tests.formats.samples import (
    FOUND,
    NAMES,
    OBJECTS,
    assert_reads_the_scene,
    coco_document,
    csv,
    csv_text,
    cvat,
    notices,
    per_image,
    pictures,
    refusal,
    voc_xml,
    write,
    yolo,
)
from voc_eval import evaluate

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.mark.parametrize(
    "extra",
    [{"data": {}}, {"shapes": []}, {"bbox": "xywh"}, {"info": {"text": "x" * 2_000_000}}],
    ids=lambda extra: next(iter(extra)),
)
def test_a_whole_coco_file_is_coco_whatever_else_it_holds(extra):
    also = {"name": "cat", "confidence": 1, "box": {"x1": 0}}
    results = [record | also for record in coco_document(FOUND)["annotations"]]
    write({"gt.json": json.dumps(extra | coco_document(OBJECTS)), "det.json": json.dumps(results)})
    assert_reads_the_scene("gt.json", "det.json")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("results.csv", "epoch,loss,p,r,map,map2\n1,0.1,0.2,0.3,0.4,0.5\n"),
        ("results.csv", "1,0.1,0.2,0.3,0.4,0.5\n"),
        ("via.json", '{"_via_settings": {}, "_via_img_metadata": {}}'),
    ],
)
def test_a_file_that_merely_fits_gives_way_and_is_named(name, text):
    write(csv(OBJECTS, "gt"))
    write(csv(FOUND, "det"))
    write({f"gt/{name}": text})
    assert_reads_the_scene()
    assert "unread-file" in notices()


def test_a_table_may_be_called_like_a_note():
    write(voc_xml(OBJECTS, "gt"))
    write({"det/log.csv": csv_text(FOUND)})
    assert_reads_the_scene()


def test_wrapped_results_may_be_empty():
    write(voc_xml(OBJECTS, "gt"))
    write({"det.json": '{"predictions": []}'})
    assert "no-detections" in notices(det="det.json")


def test_cvat_is_known_by_its_root():
    write(cvat(OBJECTS, "gt"))
    write(per_image(FOUND, "det"))
    (path,) = Path("gt").iterdir()
    path.write_text(path.read_text().replace("<image ", "<meta><annotation/></meta><image ", 1))
    assert_reads_the_scene()


@pytest.mark.parametrize("source", ["det", "det/seqA"])
def test_detections_that_all_lie_in_one_folder_are_not_of_another(source):
    box = "cat 1 1 9 9"
    write({"gt/seqA/1.txt": box, "gt/seqB/2.txt": box, "det/seqA/2.txt": "cat 0.9 1 1 9 9"})
    assert "'seqA/2' is not in the ground truth" in str(refusal(det=source))


def test_a_folder_called_train_within_a_split_is_no_split():
    box = "cat 1 1 9 9"
    write({"gt/val/train/a.txt": box, "gt/val/bus/b.txt": box, "gt/train/bus/c.txt": box})
    write({f"det/{image}.txt": "cat 0.9 1 1 9 9" for image in "ab"})
    assert evaluate("gt", "det").map == 1


def test_a_folder_with_a_data_yaml_is_scored_on_the_images_that_ultralytics_would_score():
    write(yolo(OBJECTS, "gt/labels", listed=False))
    write(yolo(FOUND, "det"))
    pictures("gt/images")
    write({"gt/data.yaml": f"names: {NAMES}\nval: val.txt", "gt/labels/lost.txt": ""})
    result = evaluate("gt", "det")
    assert (result.truth.image_ids, result.warnings) == (("img1", "img2", "img3"), ())
    assert "without the labels that have no image file" in result.truth.source
    write({"det/lost.txt": "0 .5 .5 .2 .2 .1\n"})
    assert notices()["label-without-picture"].examples == ("lost",)

    write({"gt/val.txt": "./images/img1.png\n./images/img2.png\n"})
    write(yolo([row for row in FOUND if row[0] == "img1"], "part"))
    result, by_yaml = evaluate("gt", "part"), evaluate("gt/data.yaml", "part")
    assert (result.truth.image_ids, "image set val" in result.truth.source) == (
        ("img1", "img2"),
        True,
    )
    assert (result.protocol, result.map) == (by_yaml.protocol, by_yaml.map)


def test_a_data_yaml_names_the_folder_that_it_took_and_its_rival():
    for root in ("", "set/"):
        write(yolo(OBJECTS, f"{root}val/labels", listed=False))
        pictures(f"{root}val/images")
    write({"set/data.yaml": f"names: {NAMES}\nval: ../val/images"})
    write(yolo(FOUND, "det"))
    assert "several-places" in notices("set/data.yaml")
    assert "set/val" not in evaluate("set/data.yaml", "det").truth.source


def test_pictures_in_an_archive_give_the_sizes_that_the_detections_need():
    write(per_image(OBJECTS, "gt"))
    pictures("gt")
    write(yolo(FOUND, "det"))
    assert evaluate(shutil.make_archive("gt", "zip", "gt"), "det").map == evaluate("gt", "det").map


@pytest.mark.parametrize("column", ["patient", "split", "folder", "video_name"])
def test_a_column_that_says_where_a_picture_is_from_is_part_of_its_name(column):
    header = f"{column},image,class,x1,y1,x2,y2"
    write({"gt.csv": f"{header}\nA,1.png,cat,1,1,9,9\nB,1.png,cat,21,21,29,29\n"})
    write({"det.csv": f"{header},score\nB,1.png,cat,1,1,9,9,0.9\n"})
    assert evaluate("gt.csv", "det.csv").map == 0


def test_positions_leave_out_roboflows_root():
    document = coco_document(OBJECTS)
    categories = [entry | {"supercategory": "pets"} for entry in document["categories"]]
    document["categories"] = [{"id": 0, "name": "pets", "supercategory": "none"}, *categories]
    write({"gt.json": json.dumps(document)})
    write(yolo(FOUND, "det", listed=False))
    by_list = evaluate("gt.json", "det", classes=NAMES).map
    assert evaluate("gt.json", "det", class_numbers="positions").map == by_list > 0


def test_a_task_that_was_skipped_is_named():
    tasks = [{"data": {"image": "a.jpg"}, "annotations": [{"was_cancelled": True}]}]
    write({"gt.json": json.dumps(tasks), "det/a.txt": "cat 0.9 1 1 9 9"})
    assert "unannotated-image" in notices("gt.json")

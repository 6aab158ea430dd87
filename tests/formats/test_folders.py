"""VOC folders, image sets, splits, and the pictures beside the labels."""

import shutil
from pathlib import Path

import pytest

from tests.formats.samples import (
    FOUND,
    OBJECTS,
    SIZES,
    assert_reads_the_scene,
    coco,
    coco_document,
    notices,
    per_image,
    pictures,
    refusal,
    rows,
    voc_results,
    voc_xml,
    write,
    yolo,
)
from voc_eval import load_ground_truth
from voc_eval.loading.load import load_pair

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.fixture
def devkit():
    write(voc_xml(OBJECTS, "kit/VOC2007/Annotations") | voc_results(FOUND, "det"))
    write({"kit/VOC2007/Annotations/other.xml": "<annotation/>"})
    write(
        {
            "kit/VOC2007/ImageSets/Main/test.txt": "img3\nimg1\nimg2\n",
            "kit/VOC2007/ImageSets/Main/val.txt": "other\n",
        }
    )
    pictures("kit/VOC2007/JPEGImages")


@pytest.mark.parametrize("path", ["kit", "kit/VOC2007", "kit/VOC2007/Annotations"])
def test_the_results_files_name_the_set(devkit, path):
    truth, _ = load_pair(path, "det")
    assert (truth.image_ids, truth.year) == (("img3", "img1", "img2"), 2007)
    assert truth.image_folder.resolve() == Path("kit/VOC2007/JPEGImages").resolve()
    assert "image set test, named by the results files" in truth.source


def test_a_zipped_voc_folder_keeps_its_sets_and_year(devkit):
    truth, _ = load_pair(shutil.make_archive("data", "zip", "kit"), "det")
    assert (len(truth.image_ids), truth.year) == (3, 2007)


def test_without_a_set_every_annotation_is_read(devkit):
    assert "every annotation (4 images)" in load_ground_truth("kit").source
    assert load_ground_truth("kit", image_set="val").image_ids == ("other",)
    assert load_ground_truth("kit", image_set=["img2.jpg"]).image_ids == ("img2",)
    assert "test, val" in refusal("kit", image_set="tset").remedy


def test_several_years_are_refused(devkit):
    write(voc_xml(OBJECTS, "kit/VOC2012/Annotations"))
    assert "VOC2007/, VOC2012/" in str(refusal("kit"))


@pytest.mark.parametrize(
    "listed",
    [
        "img1\nimg3",
        "image_id\nimg1\nimg3\n",
        "img1 -1\nimg3  1\n",
        "D:\\data\\img1.JPG\n./x/img3.png",
        "JPEGImages/img1.jpg Annotations/img1.xml\nJPEGImages/img3.jpg Annotations/img3.xml",
        '# val\n"img1",\n"img3"',
    ],
)
@pytest.mark.parametrize("writer", [voc_xml, coco])
def test_image_sets_as_people_write_them(writer, listed):
    write(writer(OBJECTS, "gt") | {"set.txt": listed})
    assert rows(load_ground_truth("gt", image_set="set.txt")) == [
        r for r in sorted(OBJECTS) if r[0] != "img2"
    ]


def test_a_listed_image_without_annotation_needs_a_flag():
    write(voc_xml(OBJECTS, "gt"))
    listed = [*SIZES, "img4"]
    assert refusal(det=[], image_set=listed).kind == "unannotated-image"
    assert len(load_ground_truth("gt", image_set=listed, unknown_images="skip").image_ids) == 3
    assert (
        len(load_ground_truth("gt", image_set=listed, unknown_images="background").image_ids) == 4
    )


def test_nested_files_of_one_name_are_told_apart_by_folder():
    write(voc_xml(OBJECTS, "gt/day") | voc_xml(OBJECTS, "gt/night"))
    write(
        voc_results([(f"data/night/{row[0]}.jpg", *row[1:]) for row in FOUND], "det")
        | per_image(FOUND, "flat")
    )
    truth, detections = load_pair("gt", "det")
    assert {truth.image_ids[n] for n in detections.image} == {f"night/{name}" for name in SIZES}
    assert refusal(det="flat").kind == "ambiguous-image"


def test_two_pictures_of_one_name_do_not_share_an_annotation():
    write(
        voc_xml(OBJECTS, "gt")
        | voc_results([(f"{side}/img1", *FOUND[0][1:]) for side in "ab"], "det")
    )
    assert refusal().kind == "ambiguous-image"


@pytest.fixture(params=["{kind}/{split}", "{split}/{kind}"])
def ultralytics(request):
    def folder(kind, split):
        return request.param.format(kind=kind, split=split)

    write(
        yolo(OBJECTS, f"data/{folder('labels', 'val')}", listed=False)
        | yolo(FOUND, "det", listed=False)
    )
    write({f"data/{folder('labels', 'train')}/t.txt": "0 .5 .5 .2 .2\n"})
    pictures(f"data/{folder('images', 'val')}", SIZES | {"empty": (9, 9)})
    pictures(f"data/{folder('images', 'train')}", {"t": (9, 9)})
    write(
        {
            "data/data.yaml": f"path: /content/data\nval: ../{folder('images', 'val')}\n"
            "names: [dog, cat]"
        }
    )
    return f"data/{folder('labels', 'val')}"


def test_an_ultralytics_data_set_needs_no_flag(ultralytics):
    for source in (ultralytics, "data/data.yaml", "data"):
        assert_reads_the_scene(source)
        assert load_pair(source, "det")[0].image_ids == (*SIZES, "empty")


def test_a_zipped_data_set_brings_its_pictures(ultralytics):
    source = shutil.make_archive("set", "zip", "data")
    assert_reads_the_scene(source)
    assert load_ground_truth(source, image_set="val").image_ids == (*SIZES, "empty")


def test_several_splits_are_reported(ultralytics):
    assert load_ground_truth("data").warnings[0].examples == ("train", "val")
    assert load_ground_truth("data", image_set="train").image_ids == ("t",)


def test_a_roboflow_coco_export_needs_its_split_named():
    write(
        {
            f"gt/{split}/_annotations.coco.json": coco_document(table)
            for split, table in (("valid", OBJECTS), ("train", OBJECTS[:1]))
        }
    )
    write(per_image(FOUND, "det"))
    pictures("gt/valid")
    assert refusal().kind == "several-sets"
    assert_reads_the_scene(image_set="val")


def test_a_photo_stored_on_its_side_is_measured_upright():
    from PIL import Image

    write(yolo(OBJECTS, "gt") | per_image(FOUND, "det"))
    pictures("images", {name: SIZES[name] for name in ("img2", "img3")})
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (480, 640)).save("images/img1.JPG", exif=exif)
    assert_reads_the_scene(images="images")
    assert refusal().kind == "unknown-size"


def test_a_link_back_to_a_parent_folder_is_not_followed():
    write(voc_xml(OBJECTS, "gt") | voc_results(FOUND, "det"))
    Path("gt/again").symlink_to(Path("gt").resolve())
    assert_reads_the_scene()


def test_a_copy_in_a_subfolder_is_reported():
    files = voc_xml(OBJECTS, "gt")
    write(files | {"gt/old/img1.xml": files["gt/img1.xml"]})
    assert notices(det=[])["same-name"].examples == ("img1.xml", "old/img1.xml")


def test_the_name_of_an_image_is_no_split():
    found = [{"name": "cat", "confidence": 0.5, "box": {"x1": 1, "y1": 1, "x2": 9, "y2": 9}}]
    for image in ("crash_test", "b"):
        write({f"gt/Annotations/{image}.xml": "<annotation/>", f"det/{image}.json": found})
    write({"gt/ImageSets/Main/test.txt": "crash_test\nb\n"})
    assert len(load_pair("gt", "det", image_set="test")[1]) == 2


def test_detections_outside_the_split_are_named_unless_they_are_of_another():
    write(voc_xml(OBJECTS, "gt/Annotations") | {"gt/ImageSets/Main/test.txt": "img1\nimg2\nimg3"})
    for path in ("test_run/img1", "rest/img2", "train/img3"):
        write({f"det/{path}.txt": "cat 0.5 1 1 9 9"})
    (unread,) = notices(image_set="test")["unread-file"].examples
    assert Path(unread) == Path("det/rest/img2.txt")


@pytest.mark.parametrize("header", ["", "image\n", "Image (id)\n"])
def test_a_numbered_picture_is_no_header_of_an_image_set(header):
    images = ("image (1)", "image (2)")
    write({f"gt/{image}.xml": "<annotation/>" for image in images})
    write({"set.txt": header + "\n".join(images)})
    assert load_ground_truth("gt", image_set="set.txt").image_ids == images


def test_a_folder_called_calib_may_hold_labels():
    write({"gt/calib/a.txt": "cat 1 1 9 9", "gt/rest/b.txt": "cat 1 1 9 9"})
    assert len(load_ground_truth("gt")) == 2

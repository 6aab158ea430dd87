"""Converted files score the same, and the tools of their format open them."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests import scenes
from tests.effort import rounds
from tests.shapes import scenes as shaped
from tests.test_defaults import run, write
from tests.training.support import needs
from voc_eval import GroundTruth, InputError, convert, evaluate, load_ground_truth, write_submission

pytestmark = pytest.mark.filterwarnings("ignore::voc_eval.InputWarning")
PATHS = {"coco": "{}.json", "csv": "{}.csv", "voc-xml": "{}", "yolo": "{}", "voc-results": "{}"}
# No overlap of these small whole boxes lies on it, as YOLO's last bit would decide that.
IOU = 0.5003


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refused(*arguments, **options):
    before = sorted(Path().rglob("*"))
    with pytest.raises(InputError) as caught:
        convert(*arguments, **options)
    assert sorted(Path().rglob("*")) == before
    return caught.value


@settings(max_examples=rounds(150))
@given(
    scenes.objects,
    scenes.detections,
    st.sampled_from(["voc", "xywh"]),
    st.sampled_from(["coco", "csv", "voc-xml", "yolo"]),
    st.sampled_from(list(PATHS)),
)
def test_converted_files_score_the_same(objects, detections, frame, truth_as, found_as):
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    objects = {
        row[:3]: row[3] and truth_as != "yolo" for row in [*objects, (0, 0, (2, 2, 9, 9), False)]
    }
    detections = [(*row[:3], (n + 1) / 64) for n, row in enumerate(detections)]
    sides = scenes.build([(*row, flag) for row, flag in objects.items()], detections, frame=frame)
    truth, found = (replace(side, image_sizes=[(30, 20)] * 3) for side in sides)
    paths = PATHS[truth_as].format("gt"), PATHS[found_as].format("det")
    convert(truth, truth_as, paths[0], accept="box-layout")
    convert(found, found_as, paths[1], truth=truth, accept="box-layout")
    for protocol in ("voc2007", "voc2012", "coco"):
        options = {"iou": IOU, "accept": "box-layout"}
        expected = evaluate(truth, found, protocol, **options).map
        for pair in (paths, (paths[0], found), (truth, paths[1])):
            columns = "class,cx,cy,w,h,score" if pair[1] == "det" and found_as == "yolo" else None
            ours = evaluate(*pair, protocol, image_size="30x20", det_columns=columns, **options).map
            assert ours == pytest.approx(expected, abs=1e-12)


def by_pycocotools(iou_type="bbox"):
    truth = COCO("gt.json")
    theirs = COCOeval(truth, truth.loadRes("det.json"), iou_type)
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    return theirs.stats.tolist()


def summary(result):
    return np.nan_to_num(list(result.summary.values()), nan=-1).tolist()


def test_pycocotools_gives_our_number_for_converted_voc_files(demo):
    assert (
        "232 boxes in 60 images"
        in run("convert", demo / "dataset", "--to", "coco", "-o", "gt.json").stdout
    )
    run("convert", demo / "good", "--truth", demo / "dataset", "--to", "coco", "-o", "det.json")
    original = evaluate(demo / "dataset", demo / "good", "coco")
    assert by_pycocotools() == pytest.approx(summary(original), abs=1e-12)
    assert evaluate(demo / "dataset", "det.json", "coco").map == original.map


@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
def test_shapes_go_into_coco_unasked_and_into_nothing_else(iou_type):
    truth, found = (shaped.masks if iou_type == "segm" else shaped.poses)(3)
    write("a.json", truth)
    write("b.json", found)
    convert("a.json", "coco", "gt.json")
    convert("b.json", "coco", "det.json", truth="a.json")
    original = evaluate("a.json", "b.json", iou_type=iou_type)
    assert by_pycocotools(iou_type) == pytest.approx(summary(original), abs=1e-12)
    assert refused("a.json", "voc-xml", "xml").kind == "lossy"
    convert("a.json", "voc-xml", "xml", accept="lossy")
    assert len(load_ground_truth("xml", bad_boxes="repair")) == len(original.truth)


@pytest.mark.parametrize("to", ["coco", "csv", "yolo"])
def test_rotated_boxes_stay_rotated(to):
    write("gt/a.txt", "50 10 90 50 50 90 10 50 cat 0\n20 30 30 20 80 70 70 80 cat 0")
    write("det/Task1_cat.txt", "a 0.9 70 20 80 30 30 80 20 70\na 0.8 50 12 90 50 50 90 10 50")
    paths = PATHS[to].format("new"), PATHS[to].format("found")
    convert("gt", to, paths[0], image_size="100x100")
    convert("det", to, paths[1], truth="gt", image_size="100x100")
    assert evaluate(*paths, "voc2012", iou_type="obb", image_size="100x100").map == 0.25


def test_the_loader_of_ultralytics_opens_the_output(demo, offline):
    data = needs("ultralytics.data")
    assert "difficult flags" in refused(demo / "dataset", "yolo", "set").cause
    convert(demo / "dataset", "yolo", "set", accept="lossy")
    found = needs("ultralytics.data.utils").check_det_dataset(
        str(Path("set/data.yaml").resolve()), False
    )
    labels = data.YOLODataset(img_path=found["val"], data=found, augment=False).labels
    assert (len(labels), sum(len(image["cls"]) for image in labels)) == (60, 232)


def one_box(image="a", name="cat"):
    columns = {"image": [0], "label": [0], "boxes": [[1, 1, 9, 9]], "image_sizes": [(20, 20)] * 2}
    return GroundTruth(
        image_ids=[image, f"b/{image.rpartition('/')[2]}"], class_names=[name], **columns
    )


@pytest.mark.parametrize(
    ("to", "names"),
    [
        ("voc-xml", {"image": "../a"}),
        ("voc-xml", {"image": "/tmp/a"}),
        ("yolo", {"image": "x/../../../../a"}),
        ("voc-xml", {"name": "c\x01t"}),
        ("csv", {"name": "=1+1"}),
    ],
)
def test_a_name_that_would_escape_or_change_is_refused(to, names):
    assert refused(one_box(**names), to, "out").kind == "unwritable-id"


def test_nothing_is_replaced_but_a_file_that_is_no_input(demo):
    write("full/notes.txt", "")
    assert refused(one_box(), "voc-xml", "full").kind == "unwritable"
    convert(one_box(), "coco", "a.json")
    assert refused("a.json", "coco", "a.json").kind == "bad-option"
    convert(one_box(name="dog"), "coco", "a.json")
    assert json.loads(Path("a.json").read_text())["categories"][0]["name"] == "dog"


def test_what_is_missing_is_asked_for(demo):
    write("yolo/a.txt", "0 0.5 0.5 0.2 0.2")
    assert "--image-size" in refused("yolo", "coco", "a.json").remedy
    assert "--truth" in str(refused(demo / "good", "coco", "a.json"))
    kitti = demo.with_name("benchmarks") / "kitti/label_2"
    assert "levels" in refused(kitti, "coco", "a.json").cause


def with_both_shapes():
    boxes = [[20, 30, 60, 40], [100, 50, 50, 70]]
    records = [
        {"image_id": 1, "category_id": 1, "bbox": [x, y, w, h]}
        | {"segmentation": [[x, y, x + w, y, x + 5, y + 5, x, y + h]]}
        | {"keypoints": [v for n in range(17) for v in (x + n, y + n, 2)]}
        for x, y, w, h in boxes
    ]
    objects = [own | {"id": n, "area": 300, "iscrowd": 0} for n, own in enumerate(records, 1)]
    tables = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 160}],
        "categories": [{"id": 1, "name": "cat"}],
    }
    write("a.json", tables | {"annotations": objects})
    write("b.json", [own | {"score": 0.9} for own in records])


@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
def test_detections_keep_every_shape_even_masks_of_four_corners(iou_type):
    with_both_shapes()
    convert("b.json", "coco", "det.json", truth="a.json")
    assert evaluate("a.json", "det.json", iou_type=iou_type).map == pytest.approx(1)


def as_load_res_outlines(record):
    x, y, w, h = record["bbox"]
    return [[x, y, x, y + h, x + w, y + h, x + w, y]]


@pytest.mark.parametrize("extra_records", [0, 2000], ids=["parsed", "scanned"])
@pytest.mark.parametrize("first", [as_load_res_outlines, lambda _: [], lambda _: None])
def test_masks_are_kept_whatever_the_first_detection_has(first, extra_records):
    with_both_shapes()
    records = json.loads(Path("b.json").read_text())
    for record in records:
        del record["keypoints"]
    plain = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 5, 5], "score": 0.1}
    plain |= {} if first(plain) is None else {"segmentation": first(plain)}
    lead = [plain | {"score": n / 1e4} for n in range(1 + extra_records)]
    write("b.json", [*lead, *records])
    convert("b.json", "coco", "det.json", truth="a.json")
    assert evaluate("a.json", "det.json", iou_type="segm").map == pytest.approx(1)
    assert "masks" in refused("b.json", "csv", "det.csv", truth="a.json").cause
    with ZipFile(write_submission("b.json", "out.zip", image_set="a.json").path) as archive:
        submitted = json.loads(archive.read(archive.namelist()[0]))
    assert evaluate("a.json", submitted, iou_type="segm").map == pytest.approx(1)


def test_outlines_that_only_repeat_the_boxes_are_no_loss():
    with_both_shapes()
    records = json.loads(Path("b.json").read_text())
    write(
        "b.json", [r | {"keypoints": [], "segmentation": as_load_res_outlines(r)} for r in records]
    )
    convert("b.json", "csv", "det.csv", truth="a.json")
    assert evaluate("a.json", "det.csv").map == pytest.approx(1)


@pytest.mark.parametrize("is_truth", [True, False])
def test_a_rotated_box_beside_a_later_bounding_box_is_kept(is_truth):
    tables = {"images": [{"id": 1, "file_name": "a.jpg", "width": 99, "height": 99}]}
    tables["categories"] = [{"id": 1, "name": "cat"}]
    upright = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9]}
    records = [upright, upright | {"bbox": [20, 20, 60, 60], "obb": [50, 50, 80, 4, 0.8]}]
    write("a.json", tables | {"annotations": [r | {"id": n} for n, r in enumerate(records, 1)]})
    write("b.json", [record | {"score": 0.9} for record in records])
    if is_truth:
        convert("a.json", "coco", "out.json")
    else:
        convert("b.json", "coco", "out.json", truth="a.json")
    sides = ("out.json", "b.json") if is_truth else ("a.json", "out.json")
    assert evaluate(*sides, iou_type="obb").map == pytest.approx(1)


def changed(path, change):
    document = json.loads(Path(path).read_text())
    for n, record in enumerate(document if isinstance(document, list) else document["annotations"]):
        change(n, record)
    write(path, document)


def test_one_rotated_box_costs_the_others_no_masks():
    with_both_shapes()
    changed("a.json", lambda n, record: record.update(attributes={"rotation": 30 * n}))
    convert("a.json", "coco", "gt.json", bad_boxes="repair")
    assert evaluate("gt.json", "b.json", iou_type="segm").map == pytest.approx(1)


def test_corners_are_kept_although_they_equal_the_polygon():
    with_both_shapes()
    for path in ("a.json", "b.json"):
        changed(path, lambda _, record: record.update(poly=record["segmentation"][0]))
    convert("b.json", "coco", "det.json", truth="a.json")
    for iou_type in ("obb", "segm", "keypoints"):
        assert evaluate("a.json", "det.json", iou_type=iou_type).map == pytest.approx(1)


def test_records_of_corners_alone_are_rotated_boxes():
    def corners_alone(_, record):
        record["poly"] = record.pop("segmentation")[0]
        del record["bbox"], record["keypoints"]

    with_both_shapes()
    changed("a.json", corners_alone)
    changed("b.json", corners_alone)
    result = evaluate("a.json", "b.json")
    assert (result.protocol.iou_type, result.map) == ("obb", pytest.approx(1))


def test_a_box_that_its_rotated_box_does_not_give_back_is_a_loss():
    def rotated_beside(_, record):
        del record["segmentation"], record["keypoints"]
        record["obb"] = [50, 50, 80, 4, 0.8]

    with_both_shapes()
    changed("a.json", rotated_beside)
    assert "beside the rotated" in refused("a.json", "csv", "gt.csv").cause
    convert("a.json", "csv", "gt.csv", iou_type="bbox")
    assert load_ground_truth("gt.csv").boxes.tolist() == [[20, 30, 60, 40], [100, 50, 50, 70]]


@pytest.mark.parametrize("without", [[], ["bbox"]])
def test_the_detections_shapes_need_none_in_the_ground_truth(without):
    with_both_shapes()
    changed("b.json", lambda _, record: [record.pop(key) for key in without])
    shutil.copy("a.json", "boxes.json")
    changed("boxes.json", lambda _, record: [record.pop(k) for k in ("segmentation", "keypoints")])
    convert("b.json", "coco", "det.json", truth="boxes.json")
    for iou_type in ("segm", "keypoints"):
        assert evaluate("a.json", "det.json", iou_type=iou_type).map == pytest.approx(1)


def test_shapes_of_different_rows_are_never_written_together():
    with_both_shapes()
    changed("b.json", lambda n, record: record.update({("keypoints", "segmentation")[n]: [1, 2]}))
    error = refused("b.json", "coco", "det.json", truth="a.json", bad_boxes="skip")
    assert "skipped" in error.cause


@pytest.mark.skipif(os.name == "nt", reason="a pipe has no path there")
@pytest.mark.parametrize(("piped", "more"), [("a.json", []), ("b.json", ["--truth", "a.json"])])
def test_a_pipe_is_converted_with_its_shapes(piped, more):
    with_both_shapes()
    command = [sys.executable, "-m", "voc_eval", "convert", "/dev/stdin", "--to", "coco", *more]
    subprocess.run([*command, "-o", "out.json"], input=Path(piped).read_bytes(), check=True)
    sides = ("a.json", "out.json") if more else ("out.json", "b.json")
    assert evaluate(*sides, iou_type="segm").map == pytest.approx(1)


def test_a_label_file_is_not_replaced():
    write("set/labels/a.txt", "0 0.5 0.5 0.2 0.2")
    write("elsewhere.txt", "0 0.5 0.5 0.2 0.2")
    write("set/labels/notes.csv", "")
    for path in ("set/labels/a.txt", "elsewhere.txt", "set/labels/notes.csv"):
        error = refused("set/labels", "csv", path, gt_format="yolo", image_size="20x20")
        assert "may be an input" in error.cause


@pytest.mark.parametrize("to", ["voc-xml", "yolo"])
def test_no_file_is_hidden(to):
    assert refused(one_box(".a"), to, "out").kind == "unwritable-id"


@pytest.mark.parametrize("to", ["csv", "voc-xml", "yolo", "voc-results"])
def test_detections_do_not_move_to_an_image_of_a_similar_name(to):
    names = enumerate(["a.jpg", "a.jpg.png"], 1)
    images = [{"id": n, "file_name": name, "width": 20, "height": 20} for n, name in names]
    box = {"image_id": 2, "category_id": 1, "bbox": [1, 1, 9, 9]}
    categories = [{"id": 1, "name": "cat"}]
    write("a.json", {"images": images, "categories": categories, "annotations": [box | {"id": 1}]})
    write("b.json", [box | {"score": 0.9}])
    assert refused("b.json", to, PATHS[to].format("out"), truth="a.json").kind == "unwritable-id"


def test_an_ultralytics_set_keeps_its_split_and_its_pixels(demo):
    convert(demo / "dataset", "yolo", "set", image_set="test", accept="lossy")
    options = {"truth": "set/data.yaml", "image_set": "test"}
    assert len(load_ground_truth("set/data.yaml", image_set="test")) == 232
    assert refused(demo / "good", "voc-results", "out", **options).kind == "lossy"

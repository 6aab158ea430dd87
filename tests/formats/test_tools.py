"""What annotation tools and detectors write, by the writers themselves where they install."""

import json
import math
import zipfile

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle

import voc_eval
from tests.formats.samples import joined, pictures, refusal, rows, write
from tests.training.support import needs
from voc_eval import InputError, evaluate, load_ground_truth

pytestmark = [
    pytest.mark.usefixtures("scratch"),
    pytest.mark.filterwarnings("ignore::voc_eval.InputWarning"),
]
# Half of its box, so that the box would miss at an IoU of 0.75.
TRIANGLE, BOX = [20, 10, 80, 10, 20, 70], [20, 10, 80, 70]
POINTS = [[25, 15], [70, 20], [30, 60]]
SIGMAS = {"sigmas": [0.05] * 3}


def coco_truth(**fields):
    annotation = {"id": 1, "image_id": 1, "category_id": 0, "bbox": [20, 10, 60, 60], "area": 1800}
    annotation |= {"segmentation": [TRIANGLE], "keypoints": [v for p in POINTS for v in (*p, 2)]}
    image = {"id": 1, "file_name": "a.png", "width": 200, "height": 100}
    tables = {"images": [image], "categories": [{"id": 0, "name": "cat"}]}
    write({"gt.json": tables | {"annotations": [annotation]} | fields})
    return "gt.json"


def run_lengths():
    mask = rle.frPyObjects([TRIANGLE], 100, 200)[0]
    return mask | {"counts": mask["counts"].decode()}


def by_shape(truth, found, iou_type):
    more = SIGMAS if iou_type == "keypoints" else {}
    return evaluate(truth, found, "voc2012", iou=0.75, iou_type=iou_type, **more).map


@pytest.fixture
def ultralytics_result(offline):
    torch, kind = needs("torch"), needs("ultralytics.engine.results").Results

    def make(iou_type):
        arrays = {"boxes": [[*BOX, 0.9, 0]]}
        if iou_type == "segm":
            arrays["masks"] = rle.decode(rle.frPyObjects([TRIANGLE], 100, 200)).transpose(2, 0, 1)
        else:
            arrays["keypoints"] = [[[*point, 0.8] for point in POINTS]]
        tensors = {k: torch.tensor(np.array(v), dtype=torch.float32) for k, v in arrays.items()}
        return kind(np.zeros((100, 200, 3), np.uint8), "a.png", {0: "cat"}, **tensors)

    return make


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
def test_the_json_of_ultralytics_has_its_shapes(ultralytics_result, iou_type, normalize):
    write({"det/a.json": ultralytics_result(iou_type).summary(normalize=normalize)})
    assert by_shape(coco_truth(), "det", iou_type) == 1
    assert f"--iou-type {iou_type}" in str(evaluate("gt.json", "det").warnings[0])


@pytest.mark.parametrize("iou_type", [None, "keypoints"])
def test_the_confidence_of_a_keypoint_is_never_the_score(ultralytics_result, iou_type):
    pictures("images/val", {"a": (200, 100)})
    pose = [value for x, y in POINTS for value in (x / 200, y / 100, 2)]
    write({"labels/val/a.txt": joined(0, 0.25, 0.4, 0.3, 0.6, *pose)})
    write({"data.yaml": "val: images/val\nnames: [cat]\nkpt_shape: [3, 3]"})
    ultralytics_result("keypoints").save_txt("scored/a.txt", save_conf=True)
    ultralytics_result("keypoints").save_txt("unscored/a.txt")
    assert evaluate("data.yaml", "scored", iou_type=iou_type or "bbox").map > 0.99
    assert refusal("data.yaml", "unscored", iou_type=iou_type).kind == "no-score"


@pytest.mark.parametrize("form", ["coco", "yolo", "pascal_voc"])
def test_the_masks_of_a_data_set_that_supervision_saves(form):
    sv = needs("supervision")
    Image.new("RGB", (200, 100)).save("a.png")
    mask = (
        rle.decode(rle.frPyObjects([TRIANGLE], 100, 200)).transpose(2, 0, 1).astype(bool, order="C")
    )
    objects = sv.Detections(np.array([BOX], float), mask, class_id=np.array([0]))
    data = sv.DetectionDataset(["cat"], ["a.png"], {"a.png": objects})
    where = {"coco": "gt/a.json", "yolo": "gt/labels", "pascal_voc": "gt/Annotations"}[form]
    getattr(data, f"as_{form}")("gt/images", where, *["gt/data.yaml"] * (form == "yolo"))
    found = {"labels": [0], "scores": [0.9], "bboxes": [BOX], "masks": [run_lengths()]}
    write({"det/a.json": found, "det/classes.txt": "cat"})
    assert by_shape(where, "det", "segm") == 1


ROBOFLOW = {"x": 50, "y": 40, "width": 60, "height": 60, "confidence": 0.9, "class": "cat"}
KEYPOINTS = [{"x": x, "y": y, "class_id": n} for n, (x, y) in enumerate(POINTS)]


@pytest.mark.parametrize(
    ("iou_type", "fields"),
    [
        ("segm", {"points": [{"x": x, "y": y} for x, y in np.reshape(TRIANGLE, (3, 2)).tolist()]}),
        ("segm", {"rle": run_lengths()}),
        ("keypoints", {"keypoints": KEYPOINTS}),
        ("bbox", {}),
    ],
)
def test_the_predictions_of_roboflow_with_or_without_their_wrapper(iou_type, fields):
    listed = [ROBOFLOW | fields | {"detection_id": "0f"}]
    for content in ({"predictions": listed}, [{"predictions": listed}], listed):
        write({"det/a.json": content})
        assert by_shape(coco_truth(), "det", iou_type) == 1


def test_keypoints_that_roboflow_left_out_are_asked_for():
    write({"det/a.json": {"predictions": [ROBOFLOW | {"keypoints": KEYPOINTS[1:]}]}})
    assert "keypoint_confidence" in refusal(coco_truth(), "det", iou_type="keypoints").remedy


@pytest.mark.parametrize("speck", ["0 0.95", "0 0.5 0.5 0.95", "0 0.5 0.5 0.6 0.6 0.95"])
def test_a_mask_without_an_outline_is_a_false_positive(speck):
    write({"det/a.txt": f"{speck}\n" + joined(0, *np.divide(TRIANGLE, [200, 100] * 3), 0.9)})
    assert by_shape(coco_truth(), "det", "segm") == 0.5


def test_a_short_line_among_boxes_is_no_mask():
    write({"det/a.txt": "0 0.25 0.4 0.3 0.6 0.9\n0 0.95"})
    assert (refusal(coco_truth(), "det").kind, refusal("gt.json", "det").line) == ("bad-line", 2)


def test_the_labels_of_mmdetection_follow_the_order_of_the_categories():
    categories = [{"id": 1, "name": "dog"}, {"id": 0, "name": "cat"}]
    write({"det/a.json": {"labels": [1], "scores": [0.9], "bboxes": [BOX]}})
    assert evaluate(coco_truth(categories=categories), "det", "voc2012").ap["cat"] == 1


@pytest.mark.parametrize("key", ["category", "label", "category_id"])
@pytest.mark.parametrize("by_columns", [True, False])
def test_hugging_face_rows_keep_their_ids_and_masks(key, by_columns):
    one = {"bbox": [20, 10, 60, 60], key: "cat", "segmentation": [TRIANGLE]}
    objects = {name: [value] for name, value in one.items()} if by_columns else [one]
    size = {"width": 200, "height": 100}
    records = [
        {"file_name": "1.png", "image_id": 2, "objects": objects, **size},
        {
            "file_name": "2.png",
            "image_id": 1,
            "objects": {"bbox": []} if by_columns else [],
            **size,
        },
    ]
    write({"metadata.jsonl": "\n".join(map(json.dumps, records))})
    found = [{"image_id": 2, "category_name": "cat", "segmentation": run_lengths(), "score": 1}]
    assert by_shape("metadata.jsonl", found, "segm") == 1


def boxes_of(files):
    write(files)
    return [row[1:] for row in rows(load_ground_truth("gt"))]


def test_a_mask_of_labelme_ends_on_its_last_pixel_and_void_is_no_class():
    mask = {"label": "cat", "shape_type": "mask", "points": [[10, 10], [15, 15]]}
    void = {"label": "__ignore__", "points": [[1, 1], [9, 1], [9, 9]]}
    assert boxes_of({"gt/a.json": {"shapes": [mask, void]}}) == [("cat", (10, 10, 16, 16))]


@pytest.mark.parametrize(
    ("degrees", "box"), [(90, (30, 40, 50, 80)), (180, (10, 20, 50, 40)), (-90, (50, 0, 70, 40))]
)
def test_label_studio_turns_about_a_corner_and_may_choose_the_class(degrees, box):
    value = {"x": 50, "y": 40, "width": 40, "height": 20, "rotation": degrees}
    region = {"id": "r", "original_width": 100, "original_height": 100, "value": value}
    choice = region | {"type": "choices", "value": value | {"choices": ["cat"]}}
    right = {"result": [region | {"type": "rectangle"}, choice], "ground_truth": True}
    task = {"data": {"image": "a.jpg"}, "annotations": [{"result": []}, right]}
    assert boxes_of({"gt/a.json": [task]}) == [("cat", box)]


@pytest.mark.parametrize(
    ("attributes", "child", "box"),
    [("", "Rotation", (10, 20, 50, 40)), ('rotation="90"', "label", (20, 10, 40, 50))],
)
def test_a_users_attribute_in_cvat_is_not_the_shapes_own(attributes, child, box):
    shape = f'<box frame="0" xtl="10" ytl="20" xbr="50" ybr="40" {attributes}>'
    shape += f'<attribute name="{child}">45</attribute></box>'
    text = f'<annotations><track label="cat">{shape}</track></annotations>'
    assert boxes_of({"gt/a.xml": text}) == [("cat", box)]


def via(name, theta):
    shape = {"name": "ellipse", "cx": 50, "cy": 40, "rx": 20, "ry": 10, "theta": round(theta, 3)}
    regions = [{"shape_attributes": shape, "region_attributes": {"kind": "cat"}}]
    return {name: {"filename": name, "size": 1, "regions": regions}}


def test_via_may_have_a_file_for_each_image_and_ellipses_turned_upright():
    files = {"gt/1.json": via("a.jpg", math.pi), "gt/2.json": via("b.jpg", -math.pi / 2)}
    assert boxes_of(files) == [("cat", (30, 30, 70, 50)), ("cat", (40, 20, 60, 60))]
    write({"gt/3.json": via("c.jpg", 0) | via("d.jpg", 0)})
    with pytest.raises(InputError, match="whole data set"):
        load_ground_truth("gt")


def test_the_validator_of_ultralytics_joins_folders_to_the_name():
    for folder in ("north", "south"):
        pictures(f"images/val/{folder}", {"a": (200, 100)})
        write({f"labels/val/{folder}/a.txt": "0 0.5 0.5 0.2 0.2"})
    write({"data.yaml": "val: images/val\nnames: [cat]", "det/south_a.txt": "0 .5 .5 .2 .2 .9"})
    result = evaluate("data.yaml", "det", "voc2012")
    assert (result.map, result.truth.image_ids[result.detections.image[0]]) == (0.5, "south/a")


DIAMOND = "50 10 90 50 50 90 10 50"
CORNERS = "x1,y1,x2,y2,x3,y3,x4,y4"


@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("cat.txt", f"a 0.9 {DIAMOND}", None),
        ("b.csv", f"image,class,score,{CORNERS}\na,cat,0.9,{DIAMOND.replace(' ', ',')}", None),
        ("a.txt", f"cat {DIAMOND} 0.9", f"class,{CORNERS},score"),
        ("a.txt", f"{DIAMOND} cat 0.9", f"{CORNERS},class,score"),
    ],
)
def test_four_corners_are_read_or_their_columns_are_advised(name, text, columns):
    corners = "".join(
        f"<{'xy'[n % 2]}{n // 2}>{v}</{'xy'[n % 2]}{n // 2}>" for n, v in enumerate(DIAMOND.split())
    )
    xml = f"<annotation><object><name>cat</name><bndbox>{corners}</bndbox></object></annotation>"
    write({"xml/a.xml": xml, "dota/a.txt": f"{DIAMOND} cat 0", f"det/{name}": text})
    for truth in ("xml", "dota"):
        if columns:
            assert f"--det-columns {columns}" in refusal(truth).remedy
        result = evaluate(truth, "det", det_columns=columns)
        assert (result.protocol.iou_type, result.map) == ("obb", pytest.approx(1))


def test_the_second_task_of_dota_is_scored_on_upright_boxes():
    write({"gt/a.txt": f"{DIAMOND} cat 0", "det/Task2_cat.txt": "a 0.9 10 10 90 90"})
    assert "--iou-type bbox and --bad-boxes repair" in refusal(iou_type="obb").remedy
    assert evaluate("gt", "det", iou_type="bbox", bad_boxes="repair").map == pytest.approx(1)


KITTI = "Car 0 0 0 {} 1.7 1.8 4.1 10.6 2.1 36.4 1.5"


def test_the_curves_of_kittis_evaluator_are_no_results():
    line = KITTI.format("10 10 90 90")
    write({"gt/a.txt": line, "det/data/a.txt": f"{line} 0.9"})
    write(
        dict.fromkeys(
            ("det/stats_car_detection.txt", "det/plot/car_orientation.txt"),
            "1.0 0.9 0.8 0.7 0.6 0.5\n",
        )
    )
    result = evaluate("gt", "det", "voc2012")
    assert (result.map, result.warnings[0].count) == (1, 2)


@pytest.mark.parametrize(
    ("side", "name", "text", "words"),
    [
        ("gt", "a.txt", KITTI.format("0 0 0 0"), "have no 2D boxes"),
        ("gt", "a.csv", "filename,region_shape_attributes\na.jpg,{}", "from VIA as JSON"),
        ("gt", "a.json", [{"image": "a", "label": [{"rectanglelabels": []}]}], "Label Studio"),
        ("det", "a.json", [{"keypoints": [], "keypoint_scores": [], "bbox_score": 1}], "MMPose"),
        ("det", "cat.txt", " 0.79 81 296 155 410", "but no image id"),
        ("det", "v.txt", "1,-1,4,6,10,12,0.8,4,-1,-1\n" * 2, "score,class,-,-"),
    ],
)
def test_a_refusal_names_the_true_cause(side, name, text, words):
    write({"a.txt": "cat 1 1 9 9", f"{side}/{name}": text})
    assert words in str(refusal(**{"gt": "a.txt", "det": "a.txt", side: side}))


def test_masks_in_a_table_are_not_replaced_by_their_boxes():
    write({"d.csv": "image,class,score,x1,y1,x2,y2,segmentation\na,cat,1,20,10,80,70,[]"})
    assert "COCO JSON" in refusal(coco_truth(), "d.csv", iou_type="segm").remedy


def test_a_workbook_is_called_one_wherever_it_is_given(demo):
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("xl/workbook.xml", "".join(map(str, range(999))))
    result = evaluate(demo / "dataset", demo / "good")
    for call in (
        lambda: evaluate(demo / "dataset", demo / "good", image_set="a.xlsx"),
        lambda: voc_eval.explain(result, "a.xlsx"),
        lambda: voc_eval.diagnose(result, groups="a.xlsx"),
    ):
        with pytest.raises(InputError, match="spreadsheets"):
            call()


def test_flags_of_cvat_and_hugging_face(tmp_path):
    box = '<box label="cat" xtl="1" ytl="1" xbr="{}" ybr="9">'
    box += '<attribute name="{}">true</attribute></box>'
    boxes = "".join(box.format(*own) for own in enumerate(["iscrowd", "is_crowd", "difficult"], 5))
    (tmp_path / "a.xml").write_text(f'<annotations><image name="a">{boxes}</image></annotations>')
    objects = {"bbox": [[1, 1, n, 9] for n in (5, 6, 7)], "category": ["cat"] * 3}
    objects |= {"iscrowd": [1, True, None], "difficult": [0, None, 1]}
    (tmp_path / "metadata.jsonl").write_text(json.dumps({"file_name": "a.jpg", "objects": objects}))
    for name in ("a.xml", "metadata.jsonl"):
        truth = load_ground_truth(tmp_path / name)
        assert truth.crowd.tolist() == [True, True, False]
        assert truth.difficult.tolist() == [False, False, True]

"""An archive scores as its source does, in each case that docs/how-to/submit.md promises."""

import json
from functools import partial

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.effort import some
from tests.scenes import GENERAL
from tests.submission.archives import read_zip, write_folder
from voc_eval import PRESETS, evaluate, load_detections, load_ground_truth, write_submission

SIZE = 640, 480
NAMES = ["cat", "hard hat", "never found"]
IDS = [f"{n:06}" for n in range(1, 13)]
PADDED = [name for name, p in GENERAL.items() if p.pad == 1 and p.width_height == "continuous"]
CORNERS, SIZED = ["voc-results", "text", "csv"], ["coco", "xywh", "yolo"]


def grouped(lines):
    files = {}
    for name, line in lines:
        files[name] = files.get(name, "") + line + "\n"
    return files


def joined(*values, by=" "):
    return by.join(str(value) for value in values)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Small boxes, on which a pixel matters, and coarse scores in no order, which tie."""
    random, root = np.random.default_rng(5), tmp_path_factory.mktemp("data")
    objects = [
        (IDS[n % 12], n // 12 % 3, *random.integers(9, 400, 2).tolist(), *size.tolist())
        for n, size in enumerate(random.integers(6, 20, (108, 2)))
    ]
    found = [
        (
            image,
            label,
            *(box + random.normal(0, 1.3, 4)).round(2).tolist(),
            random.integers(1, 9) / 8,
        )
        for image, label, *box in (objects[n] for n in random.integers(0, 108, 400))
        if label < 2
    ]
    voc = "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax>"
    voc += "<ymax>{}</ymax></bndbox></object>"
    xml = grouped(
        (f"xml/{i}.xml", voc.format(NAMES[k], x + 1, y + 1, x + w, y + h))
        for i, k, x, y, w, h in objects
    )
    files = {name: f"<annotation>{text}</annotation>" for name, text in xml.items()}
    images = [{"id": int(i), "file_name": f"{i}.jpg", "width": 640, "height": 480} for i in IDS]
    annotations = [
        {
            "id": n,
            "image_id": int(i),
            "category_id": k,
            "bbox": b,
            "area": b[2] * b[3],
            "iscrowd": 0,
        }
        for n, (i, k, *b) in enumerate(objects, 1)
    ]
    categories = [{"id": k, "name": name} for k, name in enumerate(NAMES)]
    files["truth.json"] = json.dumps(
        {"info": {}, "images": images, "categories": categories, "annotations": annotations}
    )
    files["coco/results.json"] = json.dumps(
        [{"image_id": int(i), "category_id": k, "bbox": b, "score": s} for i, k, *b, s in found]
    )
    lines = [("csv/results.csv", "image,class,score,xmin,ymin,xmax,ymax")]
    for i, k, x, y, w, h, s in found:
        corners, centre = (x, y, x + w, y + h), (x + w / 2, y + h / 2, w, h)
        lines += [
            (f"voc-results/comp4_det_test_{NAMES[k]}.txt", joined(i, s, *corners)),
            (f"text/{i}.txt", joined(NAMES[k], s, *corners)),
            ("csv/results.csv", joined(f"{i}.jpg", NAMES[k], s, *corners, by=",")),
            (f"xywh/{i}.txt", joined(NAMES[k], s, x, y, w, h)),
            (f"yolo/{i}.txt", joined(k, *np.divide(centre, SIZE * 2).tolist(), s)),
        ]
    return write_folder(root, files | grouped(lines))


def differing(data, form, suffix, truth, protocols, **rule):
    """Return the protocols under which the archive and its source disagree in any figure."""
    options = {"classes": NAMES, "image_size": SIZE, "det_box": "xywh" if form == "xywh" else None}
    archive = data / f"{form}{suffix}"
    write_submission(data / form, archive, image_set=IDS, accept="category-ids", **options, **rule)
    truth = load_ground_truth(data / truth)
    source = load_detections(data / form, truth, **options)
    packed = load_detections(archive, truth, classes=NAMES)
    different = []
    for protocol in (name for name in protocols if PRESETS[name].iou_type == "bbox"):
        one, other = (
            evaluate(truth, side, protocol, accept="no-image-labels", **rule).to_dict()
            for side in (source, packed)
        )
        assert 0 < one["map"] < 1
        if any(str(one.get(key)) != str(other.get(key)) for key in ("map", "classes", "summary")):
            different.append(protocol)
    return different


@pytest.mark.parametrize("truth", some(["xml", "truth.json"]))
@pytest.mark.parametrize(
    ("form", "suffix"), [("voc-results", ".tar.gz"), *((form, ".zip") for form in SIZED)]
)
def test_without_a_conversion_every_protocol_agrees(data, form, suffix, truth):
    assert differing(data, form, suffix, truth, GENERAL) == []


@pytest.mark.parametrize("truth", some(["truth.json", "xml"]))
@pytest.mark.parametrize("form", CORNERS + SIZED)
def test_the_voc_archive_agrees_under_the_voc_protocols(data, form, truth):
    assert {"voc2007", "voc2012", "py-faster-rcnn", "mmdet"} < set(PADDED)
    assert differing(data, form, ".tar.gz", truth, PADDED) == []


@pytest.mark.parametrize("form", CORNERS + SIZED)
def test_coco_results_agree_under_coco(data, form):
    assert differing(data, form, ".zip", "truth.json", ["coco"]) == []


@pytest.mark.parametrize("form", some(SIZED))
def test_corner_difference_on_both_sides_agrees_whatever_the_pad(data, form):
    protocols = [name for name in GENERAL if name != "coco" and "ultralytics" not in name]
    assert differing(data, form, ".tar.gz", "xml", protocols) != []
    assert (
        differing(data, form, ".tar.gz", "xml", protocols, width_height="corner-difference") == []
    )


@pytest.mark.parametrize("protocol", GENERAL)
def test_empty_files_count_only_where_classes_without_objects_do(tmp_path, protocol):
    write_folder(tmp_path, {"gt/a.txt": "cat 10 10 50 50", "det/a.txt": "cat .5 10 10 50 50"})
    truth, archive = tmp_path / "gt", tmp_path / "out.tgz"
    scored = partial(evaluate, truth, protocol=protocol, accept="no-image-labels")
    source = scored(tmp_path / "det")
    write_submission(tmp_path / "det", archive, image_set=["a"])
    same = scored(archive).map == source.map
    assert same == (PRESETS[protocol].no_gt == "skip")
    assert scored(archive, unknown_classes="skip").ap == source.ap
    write_submission(tmp_path / "det", archive, image_set=["a"], classes=["cat"])
    assert scored(archive).ap == source.ap


@pytest.mark.parametrize("form", CORNERS + SIZED)
def test_pycocotools_scores_the_zip_as_we_score_its_source(data, form):
    options = {"classes": NAMES, "det_box": "xywh" if form == "xywh" else None}
    write_submission(data / form, data / "coco.zip", image_set=data / "truth.json", **options)
    truth = COCO(data / "truth.json")
    theirs = COCOeval(truth, truth.loadRes(read_zip(data / "coco.zip")), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    assert evaluate(data / "truth.json", data / form, "coco", **options).map == theirs.stats[0]

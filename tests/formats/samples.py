"""One small scene, and the ways to write it down."""

import json
from pathlib import Path

import pytest

from voc_eval import InputError
from voc_eval.dataset.boxes import to_corners
from voc_eval.dataset.pairing import pair
from voc_eval.loading.load import load_pair

SIZES = {"img1": (640, 480), "img2": (500, 400), "img3": (400, 600)}
NAMES = ["dog", "cat"]  # by class number
OBJECTS = [
    ("img1", "cat", (50, 60, 200, 220)),
    ("img1", "dog", (300, 200, 520, 420)),
    ("img2", "cat", (220, 90, 400, 300)),
    ("img3", "dog", (60, 300, 300, 560)),
]
FOUND = [
    ("img1", "cat", (53, 62, 204, 218), 0.95),
    ("img1", "dog", (305, 196, 524, 415), 0.85),
    ("img2", "cat", (224, 94, 397, 305), 0.74),
    ("img2", "dog", (410, 20, 490, 110), 0.91),
    ("img3", "dog", (64, 295, 296, 556), 0.67),
]


def write(files):
    """Write {path: text, bytes or JSON} under the current folder."""
    for name, content in files.items():
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def rows(side):
    """Return a side in the form of OBJECTS or FOUND, sorted."""
    stems = [Path(name).stem for name in getattr(side, "file_names", None) or side.image_ids]
    corners = to_corners(side.boxes, side.frame).round(6).tolist()
    extra = [(score,) for score in side.score] if hasattr(side, "score") else [()] * len(side)
    return sorted(
        (stems[image], side.class_names[label], tuple(box), *more)
        for image, label, box, more in zip(side.image, side.label, corners, extra, strict=True)
    )


def read(gt="gt", det="det", **options):
    """Return the rows of both sides, in pixels."""
    truth, detections = pair(*load_pair(gt, det, **options))
    stems = dict(zip(truth.image_ids, truth.file_names or truth.image_ids, strict=True))
    found = [(Path(stems[row[0]]).stem, *row[1:]) for row in rows(detections)]
    return rows(truth), sorted(found)


def assert_reads_the_scene(gt="gt", det="det", **options):
    assert read(gt, det, **options) == (sorted(OBJECTS), sorted(FOUND))


def refusal(gt="gt", det="det", **options):
    with pytest.raises(InputError) as caught:
        pair(*load_pair(gt, det, **options))
    return caught.value


def notices(gt="gt", det="det", **options):
    truth, detections = load_pair(gt, det, **options)
    return {notice.kind: notice for notice in (*truth.warnings, *detections.warnings)}


def xywh(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def centred(image, box):
    (left, top, width, height), (across, down) = xywh(box), SIZES[image]
    return (left + width / 2) / across, (top + height / 2) / down, width / across, height / down


def joined(*cells, by=" "):
    return by.join(map(str, cells)) + "\n"


def xml_object(name, box, more=""):
    keys = ("xmin", "ymin", "xmax", "ymax")
    corners = "".join(f"<{key}>{value}</{key}>" for key, value in zip(keys, box, strict=True))
    return f"<object><name>{name}</name>{more}<bndbox>{corners}</bndbox></object>\n"


def voc_xml(table, folder):
    return {
        f"{folder}/{image}.xml": f"<annotation>\n<filename>{image}.jpg</filename>\n"
        f"<size><width>{width}</width><height>{height}</height></size>\n"
        + "".join(
            xml_object(name, box, "".join(f"<score>{s}</score>" for s in score))
            for at, name, box, *score in table
            if at == image
        )
        + "</annotation>\n"
        for image, (width, height) in SIZES.items()
    }


def voc_results(table, folder, name="comp4_det_test_{}.txt"):
    return {
        f"{folder}/{name.format(wanted)}": "".join(
            joined(image, score, *box) for image, label, box, score in table if label == wanted
        )
        for wanted in {row[1] for row in table}
    }


def per_image(table, folder, line=lambda image, name, box, *score: joined(name, *score, *box)):
    return {
        f"{folder}/{image}.txt": "".join(line(*row) for row in table if row[0] == image)
        for image in SIZES
    }


def yolo(table, folder, listed=True):
    def line(image, name, box, *score):
        return joined(NAMES.index(name), *centred(image, box), *score)

    return per_image(table, folder, line) | (
        {f"{folder}/obj.names": "dog\ncat\n"} if listed else {}
    )


def coco_document(table, image_ids=(1, 2, 3), category_ids=(1, 2)):
    images, categories = (
        dict(zip(SIZES, image_ids, strict=True)),
        dict(zip(NAMES, category_ids, strict=True)),
    )
    return {
        "images": [
            {"id": images[name], "file_name": f"{name}.jpg", "width": width, "height": height}
            for name, (width, height) in SIZES.items()
        ],
        "categories": [{"id": number, "name": name} for name, number in categories.items()],
        "annotations": [
            {"id": n, "image_id": images[image], "category_id": categories[name], "bbox": xywh(box)}
            | ({"score": score[0]} if score else {"iscrowd": 0, "area": 5.0})
            for n, (image, name, box, *score) in enumerate(table, 1)
        ],
    }


def coco(table, folder):
    ids = ((3, 1, 2), (7, 0)) if len(table[0]) == 4 else ()
    return {f"{folder}/boxes.json": coco_document(table, *ids)}


def csv_text(table):
    header = "filename,class,xmin,ymin,xmax,ymax" + ",score" * (len(table[0]) - 3)
    lines = (
        joined(f"{image}.jpg", name, *box, *score, by=",") for image, name, box, *score in table
    )
    return f"{header}\n{''.join(lines)}"


def csv(table, folder):
    return {f"{folder}/boxes.csv": csv_text(table)}


def cvat(table, folder):
    images = (
        f'<image id="0" name="a/{image}.jpg" width="{width}" height="{height}">\n'
        + "".join(
            '<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}">'.format(name, *box)
            + "".join(f'<attribute name="score">{s}</attribute>' for s in score)
            + "</box>\n"
            for at, name, box, *score in table
            if at == image
        )
        + "</image>\n"
        for image, (width, height) in SIZES.items()
    )
    return {f"{folder}/annotations.xml": f"<annotations>\n{''.join(images)}</annotations>"}


def labelme(table, folder):
    return {
        f"{folder}/{image}.json": {
            "shapes": [  # dragged from the bottom right
                {"label": name, "points": [box[2:], box[:2]], "shape_type": "rectangle"}
                | ({"score": score[0]} if score else {})
                for at, name, box, *score in table
                if at == image
            ],
            "imagePath": f"..\\{image}.jpg",
            "imageWidth": width,
            "imageHeight": height,
        }
        for image, (width, height) in SIZES.items()
    }


def pictures(folder, sizes=SIZES):
    from PIL import Image

    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, size in sizes.items():
        Image.new("1", size).save(f"{folder}/{name}.png")


TRUTH_WRITERS = [voc_xml, per_image, yolo, coco, csv, cvat, labelme]
DETECTION_WRITERS = [voc_results, *TRUTH_WRITERS]

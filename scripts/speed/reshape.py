"""Write a COCO workload's boxes in an awkward shape: `reshape.py SHAPE SOURCE TARGET`."""

import json
import sys
from pathlib import Path


def one_class(truth, detections):
    """Keep 5,000 objects and 100,000 detections, each on its own image."""
    del truth["annotations"][5_000:], truth["categories"][1:], detections[100_000:]
    for box in truth["annotations"] + detections:
        box["category_id"] = truth["categories"][0]["id"]


def one_image(truth, detections):
    """Put those on one image, like a mosaic or an aerial photograph: 32 pictures to a row."""
    one_class(truth, detections)
    image = truth["images"][0]
    for box in truth["annotations"] + detections:
        row, column = divmod(box["image_id"] - image["id"], 32)
        box["bbox"][0] += column * image["width"]
        box["bbox"][1] += row * image["height"]
        box["image_id"] = image["id"]
    truth["images"] = [{**image, "width": 32 * image["width"], "height": 32 * image["height"]}]


def equal_scores(truth, detections):
    for box in detections:
        box["score"] = 0.5


SHAPES = {
    "one-class": one_class,
    "one-image": one_image,
    "equal-scores": equal_scores,
}

if __name__ == "__main__":
    source, target = map(Path, sys.argv[2:])
    files = {name: json.loads((source / name).read_bytes()) for name in ("gt.json", "det.json")}
    SHAPES[sys.argv[1]](*files.values())
    target.mkdir(exist_ok=True)
    for name, content in files.items():
        (target / name).write_text(json.dumps(content))

"""Each evaluator as a row of the rules in which it differs from the devkit of 2010 to 2012."""

from typing import Any

_FASTER_RCNN = {"ap": "11-point", "compare": ">", "ties": "quick", "no_gt": "natural"}
_CHAINER = {"ap": "11-point", "ties": "quick-2-rev", "arithmetic": "chainer"}
_ULTRALYTICS = {
    "iou": "0.5:0.95",
    "pad": 0,
    "difficult": "drop",
    "ties": "quick-all",
    "arithmetic": "ultralytics",
}
_LARGER = {"medium": (32**2, 96**2), "large": (96**2, 1e10)}
_COCO = {
    "iou": "0.5:0.95",
    "ap": "101-point",
    "pad": 0,
    "match": "free",
    "iou_tie": "last",
    "ties": "image-id",
    "arithmetic": "coco",
    "width_height": "inclusive",
    "areas": {"small": (0, 32**2), **_LARGER},
}
_TENSORFLOW = {
    "pad": 0,
    "ties": "quick-2-rev",
    "max_dets": 10_000,
    "min_score": -10,
    "flat_dets": "drop",
}

ROWS: dict[str, dict[str, Any]] = {
    "voc2007": {"ap": "11-point"},
    "voc2012": {},
    "coco": {**_COCO, "difficult": "crowd", "max_dets": (1, 10, 100)},
    "py-faster-rcnn": _FASTER_RCNN,
    "detectron2": _FASTER_RCNN,
    "ssd.pytorch": {**_FASTER_RCNN, "pad": 0, "gt_offset": -1},
    "mmdet": {
        "ap": "11-point",
        "iou_tie": "normal-first",
        "ties": "quick-2",
        "arithmetic": "mmdet",
    },
    "chainercv": _CHAINER,
    "gluoncv": _CHAINER,
    "maskrcnn-benchmark": {**_CHAINER, "pad": 2},
    "cartucho": {"ties": "image"},
    "padilla": {
        "difficult": "count",
        "ties": "image",
        "arithmetic": "padilla",
        "width_height": "corner-difference",
    },
    "ultralytics": {**_ULTRALYTICS, "ap": "trapezoid", "match": "free"},
    "ultralytics-8.3": {**_ULTRALYTICS, "ap": "trapezoid-sloped", "iou_tie": "last"},
    "tensorflow": _TENSORFLOW,
    "darknet": {
        "pad": 0,
        "compare": ">",
        "difficult": "drop",
        "ties": "image",
        "no_gt": "zero",
        "min_score": 0.005,
    },
    "paddle": {
        "ap": "11-point",
        "recall_grid": "exact",
        "compare": ">",
        "ties": "image",
        "clip_gt": "last-pixel",
        "arithmetic": "paddle",
    },
    "keras-retinanet": {
        "pad": 0,
        "difficult": "count",
        "ties": "quick-2",
        "min_score": 0.05,
        "max_dets_per_image": 100,
    },
    "lvis": {
        **_COCO,
        "difficult": "marked",
        "max_dets_per_image": 300,
        "unverified": "drop",
        "no_area": "drop",
    },
    "open-images": {**_TENSORFLOW, "difficult": "group", "unverified": "drop"},
    "dota": {**_FASTER_RCNN, "iou_type": "obb"},
    "kitti": {
        "ap": "kitti",
        "pad": 0,
        "compare": ">",
        "match": "by-object",
        "levels": ("moderate", "easy", "hard"),
    },
    "visdrone": {
        "iou": "0.5:0.95",
        "pad": 0,
        "match": "free",
        "iou_tie": "last",
        "ties": "image",
        "arithmetic": "coco",
        "difficult": "missed-crowd",
        "first_dets": (1, 10, 100, 500),
        "by_images": True,
    },
    "wider-face": {
        "width_height": "corner-difference",
        "levels": ("hard", "easy", "medium"),
        "score_steps": 1000,
    },
    "crowdhuman": {
        "ap": "raw-trapezoid",
        "pad": 0,
        "compare": ">",
        "match": "free",
        "difficult": "crowd",
        "ties": "truth-order",
        "clip_gt": "both",
        "arithmetic": "crowddet",
    },
}
ALIASES = {"voc2010": "voc2012"}

# The presets whose originals score more than upright boxes, and the rules that change with that.
# Any other preset takes any shape too, but `explain` does not list it there.
SHAPE_ROWS: dict[tuple[str, str], dict[str, Any]] = {
    ("voc2007", "segm"): {},
    ("voc2012", "segm"): {},
    ("coco", "segm"): {},
    ("lvis", "segm"): {},
    ("coco", "keypoints"): {"max_dets": 20, "areas": _LARGER},
    ("dota", "obb"): {},
    ("ultralytics", "keypoints"): {},
    ("ultralytics", "probiou"): {},
    ("ultralytics-8.3", "probiou"): {},
}

"""Two `COCO` objects and their `params` as data sets and a protocol, as pycocotools reads them.

Nothing is guessed or mended. Whatever is unusual raises, and is then left to the original.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress, repeat
from operator import is_, itemgetter
from typing import Any

import numpy as np
from pycocotools.coco import COCO

from ..dataset import ID_ZERO, IGNORE, Detections, GroundTruth, frozen
from ..dataset.boxes import to_xywh
from ..dataset.keypoints import SIGMAS, Keypoints
from ..dataset.masks import Masks
from ..formats.coco_shapes import shapes_in
from ..kernels.arrays import Floats, Floats2D, Indices
from ..kernels.shapes.polygons import POINTS
from ..protocol import Protocol
from ..scoring.classes import POOLED

Records = Sequence[dict[str, Any]]


class Unusual(ValueError):
    pass


def require(condition: object, what: str) -> None:
    if not condition:
        raise Unusual(what)


def read_pair(truth: COCO, found: COCO, params: Any) -> tuple[GroundTruth, Detections, Protocol]:
    images, categories = (np.asarray(ids).tolist() for ids in (params.imgIds, params.catIds))
    require(images and 0 < len(categories) == len(set(categories)), "imgIds or catIds")
    require(
        params.useCats == 1 or (params.useCats == 0 and params.iouType != "keypoints"), "useCats"
    )
    tables: dict[str, Any] = {"image_ids": images, "frame": "xywh", "source": "a COCO object"}
    tables["class_names"] = _class_names(truth, categories) if params.useCats else [POOLED]

    objects, columns = _columns(truth, images, categories, params)
    crowd, zero = _numbers(objects, "iscrowd"), _numbers(objects, "id") == 0
    require(np.isin(crowd, (0, 1)).all(), "iscrowd")
    marks = zero * np.int8(ID_ZERO)
    if params.iouType == "keypoints":
        marks |= (_numbers(objects, "num_keypoints") == 0) * np.int8(IGNORE)
    names = [str(truth.imgs.get(image, {}).get("file_name", "")) for image in images]
    annotated = GroundTruth(**tables, **columns, crowd=crowd == 1, file_names=names, _marks=marks)

    results, columns = _columns(found, images, categories, params)
    require((_numbers(results, "id") > 0).all(), "a detection's id is 0 or negative")
    detections = Detections(**tables, **columns, score=_numbers(results, "score"))

    sigmas = params.kpt_oks_sigmas if params.iouType == "keypoints" else SIGMAS
    require(np.asarray(sigmas).dtype == np.float64, "kpt_oks_sigmas")
    labels = list(params.areaRngLbl[1:])
    if len({"all", *labels}) != len(params.areaRng):
        labels = [f"range {a}" for a in range(1, len(params.areaRng))]
    protocol = Protocol.named(
        "coco",
        iou_type=params.iouType,
        iou=np.minimum(params.iouThrs, 1),
        max_dets=params.maxDets,
        areas=dict(zip(["all", *labels], params.areaRng, strict=True)),
        sigmas=None if np.array_equal(sigmas, SIGMAS) else sigmas,
        ties=None if isinstance(images[0], int) else "file",  # the rows are in the images' order
        id_zero="unmatched" if zero.any() else None,
        class_agnostic=not params.useCats,
    )
    return annotated, detections, protocol


def _class_names(truth: COCO, categories: list[Any]) -> list[str]:
    names = [str(truth.cats.get(key, {}).get("name", key)) for key in categories]
    counts = Counter(names)
    pairs = zip(names, categories, strict=True)
    return [f"{name} ({key})" if counts[name] > 1 else name for name, key in pairs]


def _columns(
    coco: COCO, images: list[Any], categories: list[Any], params: Any
) -> tuple[Records, dict[str, Any]]:
    """Return the records that `_prepare` would take, by image, and the columns of both sides."""
    for method in ("getAnnIds", "loadAnns", "annToRLE"):
        require(getattr(getattr(coco, method), "__func__", 0) is getattr(COCO, method), method)
    lists = [coco.imgToAnns.get(image, ()) for image in images]
    records: Records = list(chain.from_iterable(lists))
    image = np.arange(len(images), dtype=np.int32).repeat(list(map(len, lists)))
    code = {key: position for position, key in enumerate(categories)}
    keys = map(itemgetter("category_id"), records)
    label: Indices = np.fromiter(map(code.get, keys, repeat(-1)), np.int32, len(records))
    if (label < 0).any():
        records, image, label = (
            list(compress(records, label >= 0)),
            image[label >= 0],
            label[label >= 0],
        )
    indexed = map(coco.anns.__getitem__, map(itemgetter("id"), records))
    require(all(map(is_, records, indexed)), "annotations share an id")
    if not params.useCats:
        order = np.lexsort((label, image))
        records, image, label = [records[n] for n in order.tolist()], image[order], 0 * label

    columns: dict[str, Any] = {"image": image, "label": label, "area": _numbers(records, "area")}
    require(not np.isnan(columns["area"]).any(), "an area is NaN")
    if params.iouType == "segm":
        columns["shapes"] = masks = _masks(coco, records)
        return records, columns | {"boxes": to_xywh(masks.corners, "xyxy")}
    if params.iouType == "keypoints":
        count = len(params.kpt_oks_sigmas)
        require(all(type(r["keypoints"][0]) in (int, float) for r in records), "keypoints' type")
        columns["shapes"] = Keypoints(_table(records, "keypoints", 3 * count).reshape(-1, count, 3))
    return records, columns | {"boxes": frozen(_table(records, "bbox", 4))}


def _numbers(records: Records, key: str) -> Floats:
    return frozen(np.fromiter(map(itemgetter(key), records), np.float64, len(records)))


def _table(records: Records, key: str, width: int) -> Floats2D:
    rows = list(map(itemgetter(key), records))
    require(set(map(len, rows)) <= {width}, f"the length of {key}")
    values = np.fromiter(chain.from_iterable(rows), np.float64, width * len(rows))
    require(np.isfinite(values).all(), f"{key} is not finite")
    return values.reshape(-1, width)


def _masks(coco: COCO, records: Records) -> Masks:
    shapes = shapes_in(records, "segmentation")
    size = shapes.size.copy()
    for row in np.flatnonzero(shapes.form == POINTS).tolist():
        require(len(records[row]["segmentation"][0]) > 4, "a polygon is too short")
        size[row] = itemgetter("height", "width")(coco.imgs[records[row]["image_id"]])
    require(not shapes.absurd.any(), "a polygon is not finite")
    masks = Masks.of(shapes, size)
    require((masks.pixels >= 0).all(), "a mask is damaged")
    return masks

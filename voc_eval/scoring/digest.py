"""A fingerprint of the scored objects, by which a stored report knows its ground truth again.

Reports hold it, so what goes into it must stay. Another recipe needs another `VERSION`.
"""

import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dataset import IGNORE, GroundTruth
from ..dataset.boxes import to_corners
from ..dataset.pairing import positions_in
from ..protocol import Protocol

VERSION = "1:"
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def digest(truth: GroundTruth, protocol: Protocol) -> str:
    """It does not depend on paths, on any order, or on classes and images without objects.

    Detections can add those. It guards against mistakes, and not against forgery.
    """
    corners = to_corners(truth.boxes, truth.frame) + 0.0  # so that -0.0 is 0.0
    columns = [
        _of_texts(truth.image_ids)[truth.image],
        _of_texts(truth.class_names)[truth.label],
        *corners.T.view(np.uint64),
        truth.difficult + 2 * truth.crowd + 4 * truth._marked(IGNORE),
    ]
    if protocol.iou_type != "bbox" and (shapes := truth.shapes) is not None:
        # A mask is known by its box and its number of pixels: hashing its runs would be slow.
        pixels = shapes.area if protocol.iou_type == "segm" else None
        columns.append(_of_bytes(shapes.records()) if pixels is None else pixels)
    if protocol.iou_type == "keypoints" and truth.area is not None:  # OKS is scaled by it
        columns.append(np.nan_to_num(truth.area).view(np.uint64))
    if protocol.levels:
        columns.append(np.zeros(len(truth), np.int8) if truth._marks is None else truth._marks)
    total = _of_rows(columns)
    if protocol.has_own_rules and (regions := truth._origin.declared.regions):
        kept = positions_in(truth.image_ids, regions.images)[regions.image] >= 0
        images = _of_texts(regions.images)[regions.image[kept]]
        total += _of_rows([images, *(regions.boxes[kept] + 0.0).T.view(np.uint64)])
    if protocol.unverified == "drop" and (labels := truth._labels):
        for kind, pairs in enumerate((labels.checked, labels.incomplete)):
            total += _of_rows([_of_texts(map("\0".join, pairs)), np.full(len(pairs), kind)])
    return f"{VERSION}{total % 2**64:016x}"


def _of_texts(texts: Iterable[str]) -> NDArray[np.uint64]:
    return _of_bytes(text.encode("utf-8", "surrogatepass") for text in texts)


def _of_bytes(records: Iterable[bytes]) -> NDArray[np.uint64]:
    return np.fromiter(map(zlib.crc32, records), np.uint64)


def _of_rows(columns: Sequence[NDArray[Any]]) -> int:
    """Hash each row, and add them up."""
    rows = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        rows ^= column.astype(np.uint64)
        for _ in range(2):
            rows ^= rows >> np.uint64(32)
            rows *= _MIXER
    return int((rows ^ rows >> np.uint64(32)).sum())

"""Boxes as a protocol sees them: its pixel frame, its padding and its float width."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dataset import Detections, GroundTruth, Rows
from ..dataset.boxes import Boxes, to_corners, to_xywh
from ..dataset.pairing import known_sizes
from ..kernels.arrays import Floats
from ..kernels.overlaps import Geometry
from ..protocol import Protocol
from ..protocol.rules import ARITHMETICS


def is_single(protocol: Protocol) -> bool:
    """Whether boxes, scores and overlaps are float32."""
    return ARITHMETICS[protocol.arithmetic].single


def thresholds_by_class(names: Sequence[str], protocol: Protocol, iou: float = 0.5) -> Floats:
    return np.array([0.7 if protocol.is_kitti and name == "Car" else iou for name in names])


def uses_stated_sizes(detections: Detections, protocol: Protocol) -> bool:
    """Whether shapes fall into area ranges by the box or area beside them, and not by their own."""
    if not protocol.areas or protocol.iou_type == "bbox" or not detections.shapes:
        return False
    return detections.shapes.area is None or not _by_own_area(protocol)


def _by_own_area(protocol: Protocol) -> bool:
    return protocol.det_area == "mask" or protocol.fixed_ap


class Measure:
    """Turns stored boxes into the corners and areas that the matcher compares."""

    def __init__(self, truth: GroundTruth, detections: Detections, protocol: Protocol) -> None:
        self._truth, self._detections, self._protocol = truth, detections, protocol
        self.in_pixels = truth.frame != "unit"
        # Rules that speak of pixels mean nothing for fractions of an image, or for other shapes.
        of_boxes = self.in_pixels and protocol.iou_type == "bbox"
        self._sums = sums = ARITHMETICS[protocol.arithmetic if self.in_pixels else "plain"]
        self._pad = protocol.pad if of_boxes else 0
        self._offset = protocol.gt_offset if of_boxes else 0
        self.clips = of_boxes and protocol.clip_gt == "last-pixel"
        self.clips_both = of_boxes and protocol.clip_gt == "both"
        self.image_sizes = np.full((len(truth.image_ids), 2), np.nan)
        if self.clips_both:
            self.image_sizes = known_sizes(truth, detections)
        self._added = self._pad if protocol.width_height != "corner-difference" else 0
        self._sized = ARITHMETICS[protocol.arithmetic].by_sizes and self._pad == 0
        # Corners on the other side of a VOC file are taken to be in that file's frame.
        is_voc = "voc" in (truth.frame, detections.frame)
        self._inclusive = is_voc and protocol.width_height == "inclusive"
        self._early_pad = min(self._pad, sums.early_pad)
        pad = self._pad - self._early_pad
        reach = -pad if sums.reach is None else sums.reach
        self.geometry = Geometry(pad, reach, sums.union_epsilon, sums.single)

    def thresholds(self, protocol: Protocol) -> Floats:
        """Return the least overlap that passes each of the protocol's thresholds."""
        single = self._sums.single and protocol.iou_type in ("bbox", "probiou")
        least: NDArray[Any] = np.array(protocol.iou, np.float32 if single else np.float64)
        least[:] = np.minimum(least, ARITHMETICS[protocol.arithmetic].highest_iou)
        if protocol.compare == ">":
            least = np.nextafter(least, least + 1)
        return np.asarray(least, np.float64)

    def objects(self, rows: Rows) -> tuple[Boxes, Floats]:
        return self._measure(self._truth, rows)

    def detections(self, rows: Rows) -> tuple[Boxes, Floats]:
        return self._measure(self._detections, rows)

    def sizes(self, side: GroundTruth | Detections, rows: Rows, box_area: Floats) -> Floats:
        """Return the areas that sort by size: as given, else an object's shape's, or the box's."""
        protocol, size = self._protocol, box_area
        own = side.shapes.area if side.shapes and protocol.iou_type != "bbox" else None
        if own is not None and isinstance(side, GroundTruth):
            size = own[rows]
        elif own is not None and _by_own_area(protocol):
            return np.asarray(own[rows])
        if side.area is None:
            return size
        return np.where(np.isnan(given := side.area[rows]), size, given)

    def _measure(self, side: GroundTruth | Detections, rows: Rows) -> tuple[Boxes, Floats]:
        boxes, frame, is_truth = side.boxes.take(rows, axis=0), side.frame, side is self._truth
        offset = self._offset * is_truth
        with np.errstate(over="ignore", invalid="ignore"):  # such a box overlaps nothing
            if self._inclusive:
                boxes, frame = to_xywh(boxes, frame, inclusive=True), "xywh"
            if self._sized and not (self.clips and is_truth):
                boxes = to_xywh(boxes, frame)
                box_area = boxes[:, 2] * boxes[:, 3]
                for axis in (0, 1):  # in place, as these boxes are a copy
                    boxes[:, axis + 2] += boxes[:, axis]
                return boxes + offset if offset else boxes, box_area
            edges: NDArray[Any] = to_corners(boxes, frame, self._added)
            if frame == "unit" and side._rounding is not None:
                edges[:, 2:] += side._rounding[rows]
            if offset:
                edges = edges + offset
            if self.clips and is_truth:
                edges[:, :2] = np.maximum(edges[:, :2], 0)
                if side.image_sizes is not None:
                    edges[:, 2:] = np.fmin(edges[:, 2:], side.image_sizes[side.image[rows]] - 1)
            if self.clips_both:
                size = np.tile(self.image_sizes[side.image[rows]], 2)
                edges = np.fmin(np.maximum(edges, 0), size - [1, 1, 0, 0])
            if self._sums.single:
                edges = (edges + self._sums.shift).astype(np.float32)
                edges[:, 2:] += self._early_pad
            pad = self.geometry.pad
            area = ((edges[:, 2] - edges[:, 0]) + pad) * ((edges[:, 3] - edges[:, 1]) + pad)
        return edges.astype(np.float64, copy=False), area.astype(np.float64, copy=False)

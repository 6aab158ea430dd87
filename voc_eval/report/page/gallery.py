"""Which mistakes and suspects the page shows, and the boxes to draw on each."""

import base64
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from ...analysis.diagnose import Diagnosis
from ...analysis.diagnose.mistakes import KINDS, NO_ERROR, Mistakes
from ...analysis.diagnose.suspects import FAULTS
from ...dataset import Detections, GroundTruth
from ...dataset.boxes import Boxes, to_corners
from ...findings import InputError, Notice
from ...io.files import File
from ...kernels.arrays import Floats, Floats2D, Longs
from ...kernels.matching import NO_MATCH
from ...loading.folders import list_images
from ...loading.image_index import Index
from ...progress import track
from ...scoring.result import Result
from .crops import HEIGHT, WIDTH, Crop, crop

OVERALL, PER_CLASS = 12, 6  # of false positives, and again of misses and of suspects
_SHELVES = FALSE_POSITIVES, MISSES, SUSPECTS = "false-positives", "misses", "suspects"
_LEAST_SUSPICION = 0.05  # below it, an image would show the model's fault and not the labels'
MOST_BYTES = 6_500_000  # of all images together, as they are written into the page
_MOST_TILES = 600
_MOST_BYSTANDERS = 12

Rectangle = list[float]  # left, top, width and height, in the pixels of a crop
Drawing = Rectangle | str  # the second: an SVG path


@dataclass(frozen=True)
class Pick:
    """A false positive, a miss or a suspect that is worth showing."""

    shelf: str
    rank: int  # on that shelf
    turn: int  # earlier turns are cropped first, until the page is full; 0 is for the worst overall
    image: int
    label: int
    kind: str
    detection: int  # rows, or NO_MATCH
    object: int


@dataclass(frozen=True)
class Tile:
    pick: Pick
    source: str  # a data URL
    size: tuple[int, int]
    detection: Drawing | None
    object: Drawing | None
    bystanders: list[Drawing]  # the image's other objects, from the middle outwards
    overlap: float | None  # of the two


@dataclass(frozen=True)
class Gallery:
    false_positives: list[Tile]  # the most confident first
    misses: list[Tile]  # the largest first
    suspects: list[Tile]  # the likeliest first
    has_images: bool
    is_full: bool  # there was no room for every class's share
    warnings: tuple[Notice, ...]


def make_gallery(result: Result, diagnosis: Diagnosis) -> Gallery:
    truth, mistakes = result.truth, diagnosis._mistakes
    files, notices = _find_images(truth)
    picks = [*_picks(result, diagnosis, list(files))] if files else []
    picks.sort(key=lambda pick: (pick.turn, pick.rank))
    tiles, room = [], MOST_BYTES
    problems: dict[str, dict[str, None]] = {"bad-picture": {}, "resized-picture": {}}
    for pick in track(picks[:_MOST_TILES], "Cropping images", min(len(picks), _MOST_TILES)):
        file = files[pick.image]
        boxes = [_corners(result.detections, [pick.detection]), _corners(truth, [pick.object])]
        cut = crop(file, np.vstack(boxes), _size(result, pick.image), truth.frame == "unit")
        if cut is None or cut.resized:
            problems["resized-picture" if cut else "bad-picture"][file.label] = None
        if cut is not None:
            tile = _tile(result, mistakes, pick, cut)
            drawings = [tile.detection, tile.object] * 2 + tile.bystanders  # two have halos
            if (room := room - len(tile.source) - sum(len(d or ()) for d in drawings)) < 0:
                break
            tiles.append(tile)
    notices += [Notice.about(kind, _WARNINGS[kind], at) for kind, at in problems.items() if at]
    tiles.sort(key=lambda tile: tile.pick.rank)
    false, missed, suspects = ([t for t in tiles if t.pick.shelf == shelf] for shelf in _SHELVES)
    is_full = room < 0 or len(picks) > _MOST_TILES
    return Gallery(false, missed, suspects, bool(files), is_full, tuple(notices))


_WARNINGS = {
    "missing-picture": "Images have no file, or several, so the gallery leaves them out",
    "bad-picture": "Images cannot be read, so the gallery leaves them out",
    "resized-picture": "Images do not have their annotated size, so the gallery scales the boxes",
}


def _find_images(truth: GroundTruth) -> tuple[dict[int, File], list[Notice]]:
    """Look in the folder's listing, so that a name in an annotation cannot lead out of it."""
    if truth.image_folder is None:
        return {}, []
    try:
        listed = list_images(truth.image_folder)
    except InputError as error:
        return {}, [Notice("missing-picture", f"There is no gallery. {error}")]
    ids = truth.image_ids
    names = [name or image for name, image in zip(truth.file_names or ids, ids, strict=True)]
    found = Index([file.path for file in listed]).find_all(names)
    files = {image: listed[at] for image, at in enumerate(found.positions) if at >= 0}
    if missing := [names[image] for image in found.missing]:
        return files, [Notice.about("missing-picture", _WARNINGS["missing-picture"], missing)]
    return files, []


def _picks(result: Result, diagnosis: Diagnosis, images: list[int]) -> Iterator[Pick]:
    truth, detections, mistakes = result.truth, result.detections, diagnosis._mistakes
    false = np.flatnonzero((mistakes.kind != NO_ERROR) & np.isin(detections.image, images))
    for pick, row in _worst(detections, false, detections.score[false]):
        kind, target = KINDS[mistakes.kind[row]], int(mistakes.object[row])
        yield replace(pick, shelf=FALSE_POSITIVES, kind=kind, detection=row, object=target)

    lost = np.flatnonzero((mistakes.object_kind != NO_ERROR) & np.isin(truth.image, images))
    corners = to_corners(truth.boxes[lost], truth.frame)
    for pick, row in _worst(truth, lost, (corners[:, 2:] - corners[:, :2]).prod(axis=1)):
        kind, nearly = KINDS[mistakes.object_kind[row]], int(mistakes.rescuer[row])
        yield replace(pick, shelf=MISSES, kind=kind, detection=nearly, object=row)

    suspects = diagnosis._suspects
    likely = suspects.score >= _LEAST_SUSPICION
    shown = np.flatnonzero(likely & np.isin(detections.image[suspects.detection], images))
    for pick, row in _worst(detections, suspects.detection[shown], suspects.score[shown]):
        at = shown[pick.rank]  # they were in order already
        kind, target = FAULTS[suspects.kind[at]], int(suspects.object[at])
        yield replace(pick, shelf=SUSPECTS, kind=kind, detection=row, object=target)


def _worst(
    side: GroundTruth | Detections, rows: Longs, badness: Floats
) -> Iterator[tuple[Pick, int]]:
    """Yield the worst rows of all, and the worst of each class."""
    ranked = rows[np.argsort(-badness, kind="stable")]
    seen: Counter[int] = Counter()
    for rank, label in enumerate(side.label[ranked].tolist()):
        seen[label] += 1
        if rank < OVERALL or seen[label] <= PER_CLASS:
            row, turn = int(ranked[rank]), 0 if rank < OVERALL else seen[label]
            yield Pick("", rank, turn, int(side.image[row]), label, "", NO_MATCH, NO_MATCH), row


def _corners(side: GroundTruth | Detections, rows: list[int]) -> Boxes:
    """Return the boxes' outer edges, counted from 0."""
    corners = to_corners(side.boxes[[row for row in rows if row != NO_MATCH]], side.frame)
    return corners - np.array([1, 1, 0, 0]) if side.frame == "voc" else corners


def _size(result: Result, image: int) -> Floats | None:
    for sizes in (result.truth.image_sizes, result.detections.image_sizes):
        if sizes is not None and (sizes[image] > 0).all():
            return np.asarray(sizes[image])
    return None


def _path(lines: list[Floats2D], cut: Crop) -> str:
    """Whole pixels will do, which also drops most of an outline's points."""
    parts = []
    for line in lines:
        points = (line * cut.scale + cut.shift).clip(-10 * WIDTH, 10 * WIDTH).round().astype(int)
        steps = groupby(filter(any, map(tuple, np.diff(points, axis=0).tolist())))
        runs = (np.multiply(step, len([*same])) for step, same in steps)
        moves = " ".join(f"{x} {y}" for x, y in runs)
        x, y = points[0]
        parts.append(f"M{x} {y}l{moves}" if moves else f"M{x - 2} {y}a2 2 0 1 1 0 .1z")
    return "".join(parts) or "M0 0"


def _tile(result: Result, mistakes: Mistakes, pick: Pick, cut: Crop) -> Tile:
    def drawn(side: GroundTruth | Detections, rows: list[int]) -> list[Drawing]:
        if side.shapes is None or result.protocol.iou_type == "bbox":
            return [*rectangles(side, rows)]
        return [_path(side.shapes.lines(row), cut) for row in rows if row != NO_MATCH]

    def rectangles(side: GroundTruth | Detections, rows: list[int]) -> list[Rectangle]:
        limits = np.array([WIDTH, HEIGHT] * 2)
        edges = cut.place(_corners(side, rows)).clip(-limits, 2 * limits)
        sides = np.maximum(edges[:, 2:] - edges[:, :2], 1)  # a box without area still shows
        return list(np.hstack([edges[:, :2], sides]).round(1).tolist())

    truth, (width, height) = result.truth, cut.size
    others = [
        row for row in np.flatnonzero(truth.image == pick.image).tolist() if row != pick.object
    ]
    in_view = [
        (abs(2 * x + w - width) + abs(2 * y + h - height), row)
        for row, (x, y, w, h) in zip(others, rectangles(truth, others), strict=True)
        if -w < x < width and -h < y < height
    ]
    # With none drawn, a detection in a crowd would seem to lie on an object without a label.
    central = [row for _, row in sorted(in_view)[:_MOST_BYSTANDERS]]
    # A misnamed object need not be the one that the detection's error is about.
    is_known = (
        NO_MATCH not in (pick.detection, pick.object)
        and mistakes.object[pick.detection] == pick.object
    )
    return Tile(
        pick,
        f"data:image/jpeg;base64,{base64.b64encode(cut.jpeg).decode()}",
        cut.size,
        detection=next(iter(drawn(result.detections, [pick.detection])), None),
        object=next(iter(drawn(truth, [pick.object])), None),
        bystanders=drawn(truth, central),
        overlap=float(mistakes.overlap[pick.detection]) if is_known else None,
    )

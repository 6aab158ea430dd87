"""Which mistakes and suspects the page shows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...analysis.diagnose import Diagnosis
from ...analysis.diagnose.mistakes import KINDS, NO_ERROR
from ...analysis.diagnose.suspects import FAULTS
from ...dataset import Detections, GroundTruth
from ...dataset.boxes import to_corners
from ...findings import InputError, Notice
from ...kernels.arrays import Floats, Longs
from ...kernels.matching import NO_MATCH
from ...progress import track
from ...scoring.result import Result
from ..images import find_files
from .tiles import Pick, Tile, crop, make_tile

OVERALL, PER_CLASS = 12, 6  # of false positives, and again of misses and of suspects
_SHELVES = FALSE_POSITIVES, MISSES, SUSPECTS = "false-positives", "misses", "suspects"
_LEAST_SUSPICION = 0.05  # below it, an image would show the model's fault and not the labels'
MOST_BYTES = 6_500_000  # of all images together, as they are written into the page
_MOST_TILES = 600


@dataclass(frozen=True)
class Gallery:
    false_positives: list[Tile]  # the most confident first
    misses: list[Tile]  # the largest first
    suspects: list[Tile]  # the likeliest first
    has_images: bool
    is_full: bool  # there was no room for every class's share
    warnings: tuple[Notice, ...]


def make_gallery(result: Result, diagnosis: Diagnosis) -> Gallery:
    try:
        files, missing = find_files(result.truth)
    except InputError as error:
        notice = Notice("missing-picture", f"There is no gallery. {error}")
        return Gallery([], [], [], has_images=False, is_full=False, warnings=(notice,))
    picks = [*_picks(result, diagnosis, list(files))] if files else []
    picks.sort(key=lambda pick: (pick.turn, pick.rank))
    tiles, room = [], MOST_BYTES
    problems: dict[str, dict[str, None]] = {kind: {} for kind in _WARNINGS}
    for pick in track(picks[:_MOST_TILES], "Cropping images", min(len(picks), _MOST_TILES)):
        file = files[pick.image]
        cut = crop(result, pick, file)
        if cut is None or cut.resized:
            problems["resized-picture" if cut else "bad-picture"][file.label] = None
        if cut is not None:
            tile = make_tile(result, diagnosis._mistakes, pick, file, cut)
            drawings = [tile.detection, tile.object] * 2 + tile.bystanders  # two have halos
            if (room := room - len(tile.source) - sum(len(d or ()) for d in drawings)) < 0:
                break
            tiles.append(tile)
    problems["missing-picture"] = dict.fromkeys(missing)
    notices = [Notice.about(kind, _WARNINGS[kind], at) for kind, at in problems.items() if at]
    tiles.sort(key=lambda tile: tile.pick.rank)
    false, missed, suspects = ([t for t in tiles if t.pick.shelf == shelf] for shelf in _SHELVES)
    is_full = room < 0 or len(picks) > _MOST_TILES
    return Gallery(false, missed, suspects, bool(files), is_full, tuple(notices))


_WARNINGS = {
    "missing-picture": "The gallery skips images that match no file or several files",
    "bad-picture": "The gallery skips images that cannot be read",
    "resized-picture": (
        "Some images do not have their annotated size, so the gallery scales their boxes"
    ),
}


def _picks(result: Result, diagnosis: Diagnosis, images: list[int]) -> Iterator[Pick]:
    truth, detections, mistakes = result.truth, result.detections, diagnosis._mistakes
    false = np.flatnonzero((mistakes.kind != NO_ERROR) & np.isin(detections.image, images))
    for pick, row in _worst(detections, false, detections.score[false]):
        kind, target = KINDS[mistakes.kind[row]], int(mistakes.object[row])
        yield replace(pick, shelf=FALSE_POSITIVES, kind=kind, detection=row, object=target)

    lost = np.flatnonzero((mistakes.object_kind != NO_ERROR) & np.isin(truth.image, images))
    for pick, row in _worst(truth, lost, _areas(result)[lost]):
        kind, nearly = KINDS[mistakes.object_kind[row]], int(mistakes.rescuer[row])
        if diagnosis._found_beyond[row] != NO_MATCH:
            kind, nearly = "beyond-limit", int(diagnosis._found_beyond[row])
        yield replace(pick, shelf=MISSES, kind=kind, detection=nearly, object=row)

    suspects = diagnosis._suspects
    likely = suspects.score >= _LEAST_SUSPICION
    shown = np.flatnonzero(likely & np.isin(detections.image[suspects.detection], images))
    for pick, row in _worst(detections, suspects.detection[shown], suspects.score[shown]):
        at = shown[pick.rank]  # they were in order already
        kind, target = FAULTS[suspects.kind[at]], int(suspects.object[at])
        yield replace(pick, shelf=SUSPECTS, kind=kind, detection=row, object=target)


def _areas(result: Result) -> Floats:
    """Return the area of each object's scored shape. Keypoints have none, and go by their box."""
    truth = result.truth
    if truth.shapes and result.protocol.iou_type != "bbox" and truth.shapes.area is not None:
        return truth.shapes.area
    corners = to_corners(truth.boxes, truth.frame)
    return np.asarray((corners[:, 2:] - corners[:, :2]).prod(axis=1))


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

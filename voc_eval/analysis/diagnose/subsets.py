"""AP over a part of the data: the objects of one size, or a group of images that a user names."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...dataset import GroundTruth
from ...findings import Findings, Notice, Place, shown
from ...formats.column_map import IMAGE_NAMES
from ...formats.options import PathLike
from ...io.delimited import read_table
from ...io.table import simple
from ...io.text import clean
from ...kernels.arrays import Floats, Longs
from ...kernels.threads import run_all
from ...loading.image_index import AMBIGUOUS, UNKNOWN, find_images
from ...protocol import PRESETS
from ...scoring.ap import mean_of_defined
from ...scoring.metrics import accumulate, class_weights
from ...scoring.result import Result
from ..samples import SampleScorer

_BATCH = 25  # groups that one thread scores at a time


@dataclass(frozen=True)
class Subset:
    """AP over all of the protocol's thresholds. A class with no object here has none."""

    map: float
    objects: int
    ap: dict[str, float]


def by_size(result: Result) -> dict[str, Subset]:
    """Score each of the protocol's area ranges, or COCO's. Empty without pixels, or with levels."""
    if result.truth.frame == "unit" or result.protocol.levels:
        return {}
    metrics = result._metrics
    if not result.protocol.areas[1:]:
        metrics = accumulate(result._matcher(areas=PRESETS["coco"].areas))
    return {
        name: _subset(result, metrics.ap[area].mean(axis=0), metrics.objects[area], metrics.weights)
        for area, (name, _, _) in enumerate(metrics.protocol.areas)
        if area
    }


def by_group(result: Result, groups: Mapping[str, Longs]) -> dict[str, Subset]:
    """Score each group, given as indices of images, as if it were the whole data set."""
    if not groups:
        return {}
    scorer, names = SampleScorer(result), list(groups)

    def score(first: int) -> list[Subset]:
        batch = names[first : first + _BATCH]
        copies = np.zeros((len(batch), len(result.truth.image_ids)), np.int64)
        for row, name in enumerate(batch):
            copies[row, groups[name]] = 1
        weights = class_weights(result.truth, result.protocol, copies)
        rows = zip(
            *scorer.score(copies), repeat(None) if weights is None else weights, strict=False
        )
        return [_subset(result, *row) for row in rows]

    batches = run_all(score, range(0, len(names), _BATCH))
    return dict(zip(names, (subset for batch in batches for subset in batch), strict=True))


def _subset(result: Result, ap: Floats, objects: Floats, weights: Floats | None) -> Subset:
    # Under any protocol: that a class does not occur in a part says nothing about the model.
    ap = np.where(objects > 0, ap, np.nan)
    by_class = dict(zip(result.truth.class_names, ap.tolist(), strict=True))
    return Subset(mean_of_defined(ap, weights), int(objects.sum()), by_class)


GroupSource = PathLike | Mapping[Any, Any]

_IMAGE_COLUMNS = (*IMAGE_NAMES, "id")
_REMEDY = "Give a table with the columns image and group, and a row for each image."


class _Entry(NamedTuple):
    place: Place
    image: str
    groups: list[str]


def load_groups(
    source: GroupSource, truth: GroundTruth, encoding: str | None = None
) -> tuple[dict[str, NDArray[np.int64]], tuple[Notice, ...]]:
    """Return each group's images, as indices into the ground truth's, and any warnings.

    An image may be in any number of groups. Groups come in the order of their first mention.
    """
    findings = Findings()
    if isinstance(source, Mapping):
        whole = Place("the given groups")
        entries = [_Entry(whole, str(image), _names(value)) for image, value in source.items()]
    else:
        whole, entries = Place(str(source)), _read(source, truth, encoding, findings)
    if not any(entry.groups for entry in entries):
        raise whole.error("no-groups", "no image has a group", _REMEDY)

    members: dict[str, list[int]] = {}
    for entry, position in zip(entries, _positions(entries, truth, findings), strict=True):
        if position != UNKNOWN:
            for name in entry.groups:
                members.setdefault(name, []).append(position)
    grouped = {position for positions in members.values() for position in positions}
    if rest := [name for position, name in enumerate(truth.image_ids) if position not in grouped]:
        findings.warn("ungrouped-image", "Some images are not in any group", rest, len(rest))
    _note_similar(members, findings)
    return {name: np.unique(positions) for name, positions in members.items()}, findings.notices


def _note_similar(names: Iterable[str], findings: Findings) -> None:
    spellings: dict[str, list[str]] = {}
    for name in names:
        plain = "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        spellings.setdefault(plain, []).append(shown(name))
    if alike := [" and ".join(forms) for forms in spellings.values() if len(forms) > 1]:
        message = "Groups with nearly the same name are scored separately"
        findings.warn("similar-groups", message, alike, len(alike))


def _names(value: Any) -> list[str]:
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    given = (item for item in values if item is not None and item == item)  # pandas gives NaN
    return [name for item in given if (name := clean(str(item)))]


def _read(
    path: PathLike, truth: GroundTruth, encoding: str | None, findings: Findings
) -> list[_Entry]:
    def is_header(cells: Sequence[str]) -> bool:
        # A group may be called "photo", so a row that starts with an image is never the header.
        named = any(simple(cell) in _IMAGE_COLUMNS for cell in cells)
        return named and _look_up([cells[0].strip()], truth)[0] == UNKNOWN

    table = read_table(path, is_header, encoding=encoding, findings=findings)
    if table.header:
        image = table.find(*_IMAGE_COLUMNS) or 0
        # An unnamed column is a data frame's index.
        keys = ("", "unnamed0", *_IMAGE_COLUMNS)
        columns = [n for n, name in enumerate(table.header) if simple(name) not in keys]
    elif table.rows and len(table.rows[0]) != 2:
        cause = (
            "the table has no header that names an image column, so it must have exactly two "
            "columns"
        )
        raise table.place(0).error("no-groups", cause, _REMEDY)
    else:
        image, columns = 0, [1]
    entries = []
    for column in columns:
        prefix = f"{table.header[column]}=" if len(columns) > 1 else ""
        for row, cells in enumerate(table.rows):
            groups = [prefix + name for name in _names(cells[column])]
            entries.append(_Entry(table.place(row), clean(cells[image]), groups))
    return entries


def _look_up(names: Sequence[str], truth: GroundTruth) -> list[int]:
    return find_images(names, truth.image_ids, truth.file_names, are_ids=True).positions


def _positions(entries: list[_Entry], truth: GroundTruth, findings: Findings) -> list[int]:
    positions = _look_up([entry.image for entry in entries], truth)
    if AMBIGUOUS in positions:
        place, image, _ = entries[positions.index(AMBIGUOUS)]
        cause = f"the image name {shown(image)} matches several images"
        raise place.error("ambiguous-image", cause, "Use the ground truth's ids.")
    unknown = [entry for entry, at in zip(entries, positions, strict=True) if at == UNKNOWN]
    if len(unknown) == len(entries):
        cause = (
            f"none of the listed images, such as {shown(unknown[0].image)}, is in the ground truth"
        )
        like = f", such as {shown(truth.image_ids[0])}" if truth.image_ids else ""
        raise unknown[0].place.error("unknown-image", cause, f"Start each row with an id{like}.")
    if unknown:  # one table may well describe a whole data set, of which a part is scored
        examples = dict.fromkeys(f"{entry.place}: {shown(entry.image)}" for entry in unknown)
        message = "The table of groups lists images that are not scored"
        findings.warn("unknown-group-image", message, examples, len(examples))
    return positions

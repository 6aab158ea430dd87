"""Scoring some classes alone, or all of them as one."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from ..dataset import Detections, GroundTruth, Side, frozen
from ..dataset.pairing import pair, positions_in
from ..findings import InputError, Notice
from ..io.files import File
from ..loading.class_lists import read_class_list
from ..loading.pair_checks import UNDETECTED, undetected_classes
from ..progress import announce
from ..protocol import RULES, Protocol

POOLED = "object"


def listed_classes(given: Any, encoding: str | None = None) -> Any:
    """Return the names in a file, and anything else as it is."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and os.path.isfile(given)):  # noqa: PTH113 (Path raises on a long text)
        names = list(read_class_list(File.at(given), encoding).values())
        # It may be a class's name too.
        announce(f"Only the classes listed in the file {given} are scored.")
        return names
    return given


def narrowed(
    truth: GroundTruth, detections: Detections, protocol: Protocol
) -> tuple[GroundTruth, Detections]:
    """Pair the sides on the classes that the protocol scores. Doing so again changes nothing."""
    ids = truth.category_ids if len(truth.category_ids or ()) == len(truth.class_names) else None
    truth, detections = pair(truth, detections)
    if protocol.class_agnostic and truth.class_names == (POOLED,):
        return truth, detections
    notices = [notice for notice in detections.warnings if notice.kind != UNDETECTED]
    if protocol.has_own_rules:
        from .benchmarks import prepared, scored_classes

        before, (truth, detections) = truth.class_names, prepared(truth, detections, protocol)
        names = scored_classes(truth.class_names, protocol)
        ids = ids if tuple(names[: len(ids or ())]) == before[: len(ids or ())] else None
        if len(names) < len(truth.class_names):
            truth = of_classes(truth, names, category_ids=None)
            detections = of_classes(detections, names)
    if protocol.only_classes:
        # The classes that only the detections have come last, and have no id.
        ids = ids and [*ids, *truth.class_names[len(ids) :]]
        wanted = [n.capitalize() if protocol.is_kitti else n for n in protocol.only_classes]
        chosen = labels_of(wanted, truth.class_names, ids or ())
        if len(chosen) < len(truth.class_names):
            notices += _subset_warnings(protocol, truth.class_names, ids or (), detections)
            names = [truth.class_names[k] for k in chosen]
            truth = of_classes(truth, names, category_ids=ids and [ids[k] for k in chosen])
            detections = of_classes(detections, names)
    if protocol.class_agnostic:
        truth, detections = (
            _pooled(truth, protocol, category_ids=None),
            _pooled(detections, protocol),
        )
    notices += undetected_classes(truth, detections)
    return truth, replace(detections, warnings=tuple(notices))


def _subset_warnings(
    protocol: Protocol, names: Sequence[str], ids: Sequence[Any], detections: Detections
) -> Iterator[Notice]:
    of_others = {str(key) for key, name in zip(ids, names, strict=False) if str(key) != name}
    if both := [name for name in protocol.only_classes if name in of_others and name in names]:
        message = (
            "These values are both the name of one class and the id of another, and are read as "
            "names"
        )
        yield Notice.about("name-or-id", message, both)
    most = np.bincount(detections.image).max(initial=0)
    if most > protocol.max_dets_per_image and not protocol.fixed_ap:
        yield Notice(
            "limit-after-subset",
            "The other classes were removed before the limit on detections per image was applied, "
            "so these classes may score higher than in a full evaluation",
        )


def chosen_classes(given: Any, encoding: str | None) -> tuple[str, ...]:
    """Read `only_classes` for a task that has no `Protocol`."""
    if given is None:
        return ()
    return tuple(RULES["only_classes"].read("only_classes", listed_classes(given, encoding)))


def labels_of(chosen: Sequence[str], names: Sequence[str], ids: Sequence[Any] = ()) -> list[int]:
    """Return the positions of classes that are given by name or by id."""
    keys = list(map(str, ids)) if len(ids) == len(names) else []
    return sorted({_label_of(name, names, keys) for name in chosen})


def _label_of(name: str, names: Sequence[str], ids: Sequence[str]) -> int:
    for table in (names, ids):
        if name in table:
            return table.index(name)
    near = get_close_matches(name.lower(), names, 5, 0.5) or names[:5]
    raise InputError(
        f"only_classes contains {name!r}, which is neither a known class nor a file",
        remedy=f"The classes include {', '.join(map(repr, near))}.",
        kind="unknown-class",
    )


def of_classes(side: Side, names: list[str], **changes: Any) -> Side:
    label = positions_in(names, side.class_names)[side.label]
    rows = np.flatnonzero(label >= 0)
    return side._take(rows, class_names=names, label=frozen(label[rows]), **changes)


def pools_by_class(protocol: Protocol) -> bool:
    """pycocotools goes through an image's records category by category, and that breaks ties."""
    return protocol.class_agnostic and protocol.ties == "image-id"


def _pooled(side: Side, protocol: Protocol, **changes: Any) -> Side:
    by_class = pools_by_class(protocol)
    rows = np.argsort(side.label, kind="stable") if by_class else np.arange(len(side))
    return side._take(rows, class_names=[POOLED], label=np.zeros(len(side), np.int32), **changes)

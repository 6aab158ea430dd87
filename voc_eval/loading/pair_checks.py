"""Whether the two sides belong together, and are the right way round."""

from collections.abc import Mapping

import numpy as np

from ..dataset import Detections, GroundTruth
from ..dataset.pairing import pair
from ..findings import InputError, Notice, Option, Phrase, Place, Words
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..io.text import whole_number
from .class_numbers import other_numberings
from .nearest import class_pairs

UNDETECTED = "class-without-detections"
_WRONG_WAY = "Give the ground truth first and the detections second."

# The other options say what to do if need be, and a script may well give them in any case.
_IDLE_BECAUSE = {
    "classes": Phrase(
        "no class number needs a name (to score only some classes, give {only_classes})"
    ),
    "gt_columns": "the format has no columns",
    "image_size": "the files give every image size",
    "det_columns": "the format has no columns",
    "category_offset": "the detections have class names",
    "class_numbers": "the classes are not numbered in that way",
}


def check_unscored(raw: RawAnnotations, name: str, context: ReadContext) -> None:
    """Some tools write one score for every object, or keep those of a few that a model drew."""
    scores = np.zeros(0) if raw.score is None else raw.score
    if raw.declared.is_results or (np.isfinite(scores).all() and (scores != scores[:1]).any()):
        cause = "the ground truth has confidence scores, so it looks like detections"
        context.findings.refuse(Place(name).error("detections-as-truth", cause, _WRONG_WAY))


def check_pair(
    truth: GroundTruth, detections: Detections, numbers: Mapping[str, str], context: ReadContext
) -> None:
    """`numbers` has the number that each detected class was given as, if they were numbers."""
    findings, options, origin = context.findings, context.options, detections._origin
    # A folder may hold both sides, in two formats. With a default score it is done on purpose.
    if (
        truth._origin.path == (origin.path or None)
        and not origin.declared.is_data_set
        and np.array_equal(detections.boxes, truth.boxes)
        and options.default_score is None
    ):
        cause = "it is given as both the ground truth and the detections"
        findings.refuse(Place(origin.name).error("detections-as-truth", cause, _WRONG_WAY))
    if not len(detections):
        if not findings.errors:
            findings.warn("no-detections", f"There are no detections in {origin.name}")
        return
    findings.add(absent := undetected_classes(truth, detections))
    _note_idle_options(context)
    stated = options.category_offset is not None or options.class_numbers
    if numbers and absent and not stated and (fault := _misnumbering(truth, detections, numbers)):
        findings.refuse(Place(origin.name).error("shifted-classes", *fault))
    elif context.pending:
        findings.refuse(context.pending)


def undetected_classes(truth: GroundTruth, detections: Detections) -> list[Notice]:
    count = len(truth.class_names)
    annotated, detected = (
        np.bincount(side.label, minlength=count)[:count] > 0 for side in (truth, detections)
    )
    if not len(detections) or not (absent := np.flatnonzero(annotated & ~detected).tolist()):
        return []
    message = "Some annotated classes have no detections, so their AP is 0"
    advice = Phrase("To leave them out, list the other classes in {only_classes}.")
    names = (truth.class_names[k] for k in absent)
    return [Notice.about(UNDETECTED, message, names, len(absent), advice)]


def _note_idle_options(context: ReadContext) -> None:
    options, used = context.options, context.used
    idle = [
        Phrase("{}, because {}", Option(name), reason)
        for name, reason in _IDLE_BECAUSE.items()
        if name not in used and getattr(options, name) is not None
        if name != "category_offset" or options.category_offset  # 0 only says what is the case
    ]
    unmatched = (old for old in options.new_names() if f"rename {old}" not in used)
    idle += [Phrase("{rename} of {}, because no class has that name", old) for old in unmatched]
    if idle:
        context.findings.warn("unused-option", "Some options have no effect", idle, len(idle))


def _misnumbering(
    truth: GroundTruth, detections: Detections, given: Mapping[str, str]
) -> tuple[Words, Words] | None:
    """Return a cause and a remedy if the detections' classes fit only when numbered otherwise.

    Wrong numbers may all be valid ones, where some classes were never detected.
    """
    numberings = other_numberings(truth)
    try:
        truth, detections = pair(truth, detections)
    except InputError:  # normalised boxes without sizes; scoring will say so
        return None
    pairs, names = class_pairs(truth, detections, 300), truth.class_names
    fitting = {
        way: sum(table.get(given.get(names[a], "")) == names[b] for a, b in pairs)
        for way, table in numberings.items()
    }
    numbers = [whole_number(given.get(name, name)) for name in names]
    ranks = range(len(names)) if None in numbers else [number or 0 for number in numbers]
    for step in (1, -1):
        fitting["", step] = sum(ranks[a] - ranks[b] == step for a, b in pairs)
    way = max(fitting, key=fitting.__getitem__)
    # Two classes that are mixed up agree in half of the cases, and a wrong numbering in nearly all.
    if fitting[way] < max(4, 0.85 * len(pairs), 2 + sum(a == b for a, b in pairs)):
        return None
    looks = {
        "positions": f"like positions among the {len(numberings.get(way, ()))} classes",
        "coco-ids": "like COCO's ids",
        "": "shifted",
    }
    cause = (
        f"the class numbers (category_id) look {looks[way[0]]}: as they were read, nearly all "
        "detections"
    )
    options = zip(("class_numbers", "category_offset"), way, strict=True)
    template = " ".join(f"{{{name}:{value}}}" for name, value in options if value)
    other_order = " If the model uses another class order, give {classes:FILE}." if way[0] else ""
    remedy = Phrase(f"Give {template}.{other_order}")
    return f"{cause} lie on objects of another class", remedy

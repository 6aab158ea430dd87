"""The rules that turn boxes into AP. The options, their help and `explain` are made from them."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..findings import Phrase
from . import rules as kinds
from .presets import ALIASES, ROWS, SHAPE_ROWS
from .rules import ARITHMETICS, AreaRange, Rule, bad_rule, of_one_benchmark, switch

FIXED_AP_CAP = 10_000  # detections of a class
LEVELS = ("easy", "moderate", "medium", "hard")


def _field(default: Any, rule: Rule) -> Any:
    return dataclasses.field(default=default, metadata={"rule": rule})


def _switch(default: Any, help: str, words: Mapping[Any, str], rare: bool = False) -> Any:
    return _field(default, switch(help, words, rare))


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """A complete set of scoring rules. The defaults are those of the VOC devkit since 2010.

    Use `Protocol.named` to start from a preset. Every rule that has a command-line option is also a
    keyword of `evaluate`.

    Examples:
        >>> Protocol.named("voc2007", pad=0).departures
        {'pad': 0}
    """

    name: str = "voc2012"  # the preset that the rules start from

    # What is scored.
    iou_type: str = _switch(
        "bbox",
        "What is compared: bounding boxes (bbox), masks (segm), keypoints, or rotated boxes by "
        "their area (obb) or as Gaussians (probiou).",
        {
            "bbox": "axis-aligned boxes",
            "segm": "masks",
            "keypoints": "keypoints by OKS",
            "obb": "rotated boxes",
            "probiou": "rotated boxes by probiou",
        },
    )
    sigmas: tuple[float, ...] = _field(
        (),
        Rule(
            "The OKS sigma of each keypoint, such as 0.026,0.025. Default: those in the "
            "data.yaml, otherwise COCO's 17.",
            kinds.SIGMAS,
            metavar="S,S,...",
        ),
    )
    only_classes: tuple[str, ...] = _field(
        (),
        Rule(
            "Score only these classes. Give names or category ids, or a file with one per line.",
            kinds.NAMES,
            metavar="A,B|FILE",
        ),
    )
    class_agnostic: bool = _switch(
        False,
        "Treat all classes as one, like useCats = 0 in pycocotools.",
        {False: "each class is scored separately", True: "all classes are treated as one"},
    )

    # From matches to AP.
    iou: tuple[float, ...] = _field(
        (0.5,),
        Rule(
            "The IoU thresholds: one (0.5), a list (0.5,0.75) or a range (0.5:0.95).",
            kinds.THRESHOLDS,
            metavar="T",
        ),
    )
    ap: str = _switch(
        "all-point",
        "How AP is computed from the precision-recall curve.",
        {
            "11-point": "11-point AP",
            "all-point": "all-point AP",
            "101-point": "101-point AP",
            "trapezoid": "trapezoid AP",
            "trapezoid-sloped": "trapezoid AP, extended to full recall",
            "uninterpolated": "uninterpolated AP",
            "raw-trapezoid": "uninterpolated trapezoid AP",
            "kitti": "40-point AP",
        },
    )
    recall_grid: str = _switch(
        "step",
        "How the recall levels are rounded: as in NumPy and Octave (step), as in MATLAB "
        "(two-ended), or as k/10 (exact).",
        {
            "step": "recall levels are multiples of the step, as in NumPy",
            "two-ended": "recall levels count from both ends, as in MATLAB",
            "exact": "recall levels are exact fractions",
        },
        rare=True,
    )
    no_gt: str = _switch(
        "skip",
        "How a class without ground-truth objects affects the mAP: it is left out (skip), counts "
        "as 0 (zero), or counts as 0 or NaN as in py-faster-rcnn (natural).",
        {
            "skip": "a class without objects stays out of the mean",
            "natural": "a class without objects counts as 0 or NaN",
            "zero": "a class without objects counts as 0",
        },
    )
    areas: tuple[AreaRange, ...] = _field(  # with any, the result has a summary; "all" is first
        (),
        Rule(
            "The area ranges for metrics by object size, such as tiny=0:256,rest=256:1e10, or "
            "none.",
            kinds.AREAS,
            metavar="RANGES",
        ),
    )
    det_area: str = _switch(
        "box",
        "Whether the size of a detection that has both is the area of its bounding box or of its "
        "mask. detectron2 and MMDetection use the mask.",
        {
            "box": "a detection's size is the area of its box",
            "mask": "a detection's size is the area of its mask",
        },
    )

    # Which objects count.
    difficult: str = _switch(
        "ignore",
        "How difficult objects and crowds are treated: ignored as in VOC (ignore), counted, "
        "deleted (drop), matched last and then ignored (fallback), or as in COCO (crowd), Open "
        "Images (group) or LVIS (marked).",
        {
            "ignore": "difficult objects are ignored",
            "count": "difficult objects count like the others",
            "drop": "difficult objects are deleted",
            "fallback": "difficult objects are matched last, then ignored",
            "crowd": "difficult objects are crowds",
            "group": "a crowd counts as one object",
            "marked": "only objects marked `ignore` are ignored",
            "missed-crowd": "objects with flag 0 are crowds, and count as missed",
        },
    )
    id_zero: str = _switch(
        "ordinary",
        "How the object with annotation id 0 is treated. pycocotools does not count a match with "
        "it (unmatched).",
        {
            "ordinary": "the object with id 0 is like the others",
            "unmatched": "a match with the object with id 0 does not count",
        },
        rare=True,
    )
    clip_gt: str = _switch(
        "none",
        "Whether ground-truth boxes are clipped to the image.",
        {
            "none": "objects are not clipped",
            "last-pixel": "objects are clipped to the image's last pixel",
            "both": "objects and detections are clipped to their image",
        },
        rare=True,
    )
    no_area: str = _switch(
        "keep",
        "Whether to keep objects and detections with an area of 0 or less.",
        {"keep": "boxes without area are kept", "drop": "boxes without area are deleted"},
        rare=True,
    )
    unverified: str = _switch(
        "count",
        "Whether a detection counts if the annotators did not check its image for its class.",
        {
            "count": "every class counts as checked in every image",
            "drop": "a detection counts only if its class was checked in its image",
        },
        rare=True,
    )

    # Which detections count.
    min_score: float = _field(
        -math.inf,
        Rule(
            "Keep only detections with a confidence score above S. Give none to keep all.",
            kinds.FLOOR,
            [-math.inf, 0.005, 0.05],
            "S",
        ),
    )
    max_dets: tuple[int, ...] = _field(  # AP takes the largest, and recall each
        (),
        Rule(
            "The maximum number of detections per image and class, such as 100 or 1,10,100, or "
            "none.",
            kinds.CAPS,
            [(), (100,)],
            "N",
        ),
    )
    max_dets_per_image: float = _field(
        math.inf,
        Rule(
            "The maximum number of detections per image over all classes, or none.",
            kinds.CAP,
            [math.inf, 100, 300],
            "N",
        ),
    )
    fixed_ap: bool = _switch(
        False,
        f"Use LVIS's fixed AP: keep {FIXED_AP_CAP:,} detections per class, with no limit per "
        "image.",
        {
            False: "a class has no limit on detections",
            True: f"at most {FIXED_AP_CAP:,} detections per class, instead of a limit per image",
        },
    )
    flat_dets: str = _switch(
        "keep",
        "Whether to keep detections that have no width or no height.",
        {
            "keep": "detections without width or height are kept",
            "drop": "detections without width or height are deleted",
        },
        rare=True,
    )

    # How boxes are measured.
    pad: int = _switch(
        1,
        "The number of pixels added to each width and height. VOC adds 1.",
        {
            1: "widths and heights include the extra pixel",
            0: "no pixel is added to widths and heights",
            2: "two pixels are added to widths and heights",
        },
    )
    gt_offset: int = _switch(
        0,
        "The number added to the ground truth's coordinates.",
        {
            0: "the ground truth is not shifted",
            -1: "the ground truth is shifted one pixel up and left",
        },
        rare=True,
    )
    width_height: str = _switch(
        "continuous",
        "How corners are converted to widths and heights, and back.",
        {
            "continuous": "corners and widths are used as given",
            "corner-difference": "a given width is xmax - xmin, and is then padded",
            "inclusive": "VOC corners are converted to widths and heights that include the extra "
            "pixel",
        },
        rare=True,
    )
    arithmetic: str = _switch(
        "plain",
        "Which evaluator's floating-point precision and order of operations to use.",
        {name: row.words for name, row in ARITHMETICS.items()},
        rare=True,
    )

    # How they are matched.
    match: str = _switch(
        "any",
        "Whether a detection is matched to the best of all objects, as in VOC (any), or to the "
        "best unmatched object, as in COCO (free).",
        {
            "any": "a detection is matched to its best object, even if that is already matched",
            "free": "a detection is matched to the best unmatched object",
            "by-object": "each object is matched to a detection, separately at each score "
            "threshold",
        },
    )
    compare: str = _switch(
        ">=",
        "How the IoU is compared with its threshold. Put the value in quotes.",
        {
            ">=": "an overlap equal to the threshold passes",
            ">": "an overlap must exceed the threshold",
        },
        rare=True,
    )
    iou_tie: str = _switch(
        "first",
        "Which object is matched if several have the same IoU.",
        {
            "first": "on equal overlap the first object wins",
            "last": "on equal overlap the last object wins",
            "normal-first": "on equal overlap a non-difficult object wins",
        },
        rare=True,
    )
    ties: str = _switch(
        "file",
        "How detections with equal confidence scores are ordered.",
        {
            "file": "equal scores keep file order",
            "image": "equal scores are ordered by the image's file name",
            "image-id": "equal scores are ordered by image id",
            "truth-order": "equal scores follow the ground truth's order of images",
            "quick": "equal scores are ordered by NumPy's scalar sort",
            "quick-2": "equal scores are ordered by NumPy's sort, per image and then overall",
            "quick-2-rev": "equal scores are ordered by NumPy's sort, twice and reversed",
            "quick-all": "equal scores are ordered by NumPy's sort of all classes at once",
        },
        rare=True,
    )

    # The rules of a single benchmark. Like area ranges, each level says which objects count.
    levels: tuple[str, ...] = _field(  # the first gives the mAP
        (),
        of_one_benchmark(tuple, lambda own: f"mAP at the level {own[0]}" if own else "no levels"),
    )
    first_dets: tuple[int, ...] = _field(  # VisDrone's: with them, regions delete boxes first
        (), of_one_benchmark(kinds.CAPS.parse, lambda caps: f"an image's first {caps} lines count")
    )
    by_images: bool = _field(
        False, of_one_benchmark(bool, lambda _: "each class is weighted by its number of images")
    )
    score_steps: int = _field(  # WIDER FACE's: with them, images without objects are skipped
        0, of_one_benchmark(int, "the curve has {:,} score steps".format)
    )

    def __post_init__(self) -> None:
        own = vars(self)
        for name, rule in RULES.items():
            if name != "iou":
                own[name] = rule.read(name, own[name])
        own["iou"] = RULES["iou"].read("iou", self.iou, ARITHMETICS[self.arithmetic].linspace)
        if self.class_agnostic and self.unverified == "drop":
            remedy = Phrase("Each class is verified separately, so also give {unverified:count}.")
            raise bad_rule("class_agnostic", True, remedy)
        if self.score_steps and (self.iou[1:] or self.ap != "all-point"):
            name = "iou" if self.iou[1:] else "ap"
            raise bad_rule(
                name, own[name], f"{self.name} supports only one IoU threshold and all-point AP."
            )
        if self.levels and self.areas:
            raise bad_rule(
                "areas", self.areas, f"{self.name} uses difficulty levels instead of area ranges."
            )

    @property
    def is_kitti(self) -> bool:
        return self.match == "by-object"

    @property
    def has_own_rules(self) -> bool:
        """Whether the protocol is that of KITTI, VisDrone, WIDER FACE or CrowdHuman."""
        return bool(self.levels or self.first_dets) or self.ap == "raw-trapezoid"

    @property
    def _overlap(self) -> str:
        """What the overlap of two shapes is called."""
        return {"keypoints": "OKS", "probiou": "probiou"}.get(self.iou_type, "IoU")

    @property
    def _shape(self) -> str:
        return {"segm": "mask", "keypoints": "pose"}.get(self.iou_type, "box")

    def iou_in_words(self, iou: float) -> str:
        if self.is_kitti:
            return "IoU 0.7 for cars and 0.5 for the others"
        return f"{self._overlap} {iou:g}"

    @staticmethod
    def named(protocol: "str | Protocol", **rules: Any) -> "Protocol":
        """Return a protocol with some of its rules changed.

        Args:
            protocol: The name of a preset, such as "coco", or a `Protocol`.
            **rules: The rules to change, such as `iou=0.75`. A value of None changes nothing.

        Returns:
            A new `Protocol`.
        """
        if not isinstance(protocol, Protocol):
            name = str(protocol).lower()
            if ALIASES.get(name, name) not in PRESETS:
                raise bad_rule("protocol", protocol, f"Use one of: {', '.join(PRESETS)}.")
            protocol = PRESETS[ALIASES.get(name, name)]
        if unknown := sorted(rules.keys() - RULES):
            raise TypeError(f"no rule is called {unknown[0]!r}; the rules are {', '.join(RULES)}")
        changes = {rule: value for rule, value in rules.items() if value is not None}
        if row := SHAPE_ROWS.get((protocol.name, str(changes.get("iou_type")))):
            changes = {rule: row[rule] for rule in row.keys() - protocol.departures} | changes
        changed = dataclasses.replace(protocol, **changes)
        other = {*differing_rules(protocol, changed), *(changes.keys() & {"iou"})} - {
            "only_classes"
        }
        if protocol.is_kitti and other:  # its `iou` of 0.5 is not that of cars
            remedy = Phrase(
                "KITTI's rules cannot be changed one by one. To change a rule, give another "
                "{protocol}."
            )
            raise bad_rule(min(other), changes[min(other)], remedy)
        return changed

    @property
    def departures(self) -> dict[str, Any]:
        """The rules that differ from the preset that this protocol is named after."""
        preset = PRESETS.get(self.name, PRESETS["voc2012"])
        if row := SHAPE_ROWS.get((self.name, self.iou_type)):
            preset = dataclasses.replace(preset, **row)
        return {rule: getattr(self, rule) for rule in differing_rules(self, preset)}

    def describe(self) -> str:
        """Describe the protocol in one line, including every rule that differs from its preset."""
        departures = self.departures
        main = ["ap", "iou", "levels" if self.levels else "difficult"]
        main += ["by_images"] if self.by_images else []
        if self.iou_type != "bbox" or "iou_type" in departures:
            main.insert(0, "iou_type")
        if (self.name, self.iou_type) in SHAPE_ROWS:
            departures.pop("iou_type", None)
        rules = dict.fromkeys([*main, *departures])
        parts = {rule: rule_in_words(rule, getattr(self, rule)) for rule in rules}
        own = self.iou_in_words(0) if self.is_kitti else parts["iou"].replace("IoU", self._overlap)
        words = ", ".join((parts | {"iou": own}).values())
        changed = ", ".join(rule.replace("_", "-") for rule in departures if rule != "sigmas")
        return f"{self.name}, changed ({changed}): {words}" if changed else f"{self.name}: {words}"

    def to_dict(self) -> dict[str, Any]:
        """Return the rules and the `departures`. A limit that is not set is None."""

        def plain(rules: Mapping[str, Any]) -> dict[str, Any]:
            return {r: None if v in (math.inf, -math.inf) else v for r, v in rules.items()}

        return {**plain(dataclasses.asdict(self)), "departures": plain(self.departures)}


RULES: Mapping[str, Rule] = {f.name: f.metadata["rule"] for f in dataclasses.fields(Protocol)[1:]}
OFFERED: Mapping[str, Rule] = {name: rule for name, rule in RULES.items() if rule.offered}
# These say what is scored, and the others how.
SUBJECT = ("iou_type", "sigmas", "only_classes", "class_agnostic")
# The rules with a fixed set of values, apart from those.
SWITCHES = {n: rule.values for n, rule in OFFERED.items() if not rule.metavar and n not in SUBJECT}
PRESETS: Mapping[str, Protocol] = {name: Protocol(name=name, **row) for name, row in ROWS.items()}


def default_protocol(year: int | None) -> str:
    return "voc2007" if year is not None and 2007 <= year <= 2009 else "voc2012"


def rule_in_words(rule: str, value: Any) -> str:
    return RULES[rule].kind.words(value)


def differing_rules(one: Protocol, other: Protocol) -> list[str]:
    return [rule for rule in RULES if getattr(one, rule) != getattr(other, rule)]

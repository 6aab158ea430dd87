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
    """A complete set of scoring rules. The defaults are those of the VOC devkit from 2010 on.

    Each field but `name` is a keyword of `evaluate`, whose type is in keywords.py.

    >>> Protocol.named("voc2007", pad=0).departures
    {'pad': 0}
    """

    name: str = "voc2012"  # the preset that the rules start from

    # What is scored.
    iou_type: str = _switch(
        "bbox",
        "What is overlapped: boxes, masks, keypoints, or rotated boxes by area or as Gaussians.",
        {
            "bbox": "upright boxes",
            "segm": "masks",
            "keypoints": "keypoints by OKS",
            "obb": "rotated boxes",
            "probiou": "rotated boxes by probiou",
        },
    )
    sigmas: tuple[float, ...] = _field(
        (),
        Rule(
            "One for each keypoint, as in 0.026,0.025. Default: the data.yaml's, or COCO's 17.",
            kinds.SIGMAS,
            metavar="S,S,...",
        ),
    )
    only_classes: tuple[str, ...] = _field(
        (),
        Rule(
            "Score these classes alone: names or category ids, or a file with one on each line.",
            kinds.NAMES,
            metavar="A,B|FILE",
        ),
    )
    class_agnostic: bool = _switch(
        False,
        "Pool all classes, as pycocotools' useCats = 0 does.",
        {False: "each class is scored apart", True: "all classes are one"},
    )

    # From matches to AP.
    iou: tuple[float, ...] = _field(
        (0.5,),
        Rule(
            "IoU thresholds: 0.5, or 0.5,0.75, or 0.5:0.95.",
            kinds.THRESHOLDS,
            metavar="T",
        ),
    )
    ap: str = _switch(
        "all-point",
        "How a curve becomes AP.",
        {
            "11-point": "11-point AP",
            "all-point": "all-point AP",
            "101-point": "101-point AP",
            "trapezoid": "trapezoid AP",
            "trapezoid-sloped": "trapezoid AP that slopes on to full recall",
            "uninterpolated": "uninterpolated AP",
            "raw-trapezoid": "trapezoid AP without an envelope",
            "kitti": "AP on 40 points",
        },
    )
    recall_grid: str = _switch(
        "step",
        "The last bit of the recall levels: as NumPy and Octave, as MATLAB, or k/10.",
        {
            "step": "recall levels are multiples of the step, as in NumPy",
            "two-ended": "recall levels count from both ends, as in MATLAB",
            "exact": "recall levels are exact fractions",
        },
        rare=True,
    )
    no_gt: str = _switch(
        "skip",
        "How a class without objects enters the mean.",
        {
            "skip": "a class without objects stays out of the mean",
            "natural": "a class without objects counts as 0, or as 0/0",
            "zero": "a class without objects counts as 0",
        },
    )
    areas: tuple[AreaRange, ...] = _field(  # with any, the result has a summary; "all" is first
        (),
        Rule(
            "Object areas: tiny=0:256,rest=256:1e10, or none.",
            kinds.AREAS,
            metavar="RANGES",
        ),
    )
    det_area: str = _switch(
        "box",
        "Which area a mask with a bounding box has. detectron2 and MMDetection take the mask's.",
        {"box": "a detection's size is its box's", "mask": "a detection's size is its mask's"},
    )

    # Which objects count.
    difficult: str = _switch(
        "ignore",
        "What becomes of difficult objects and crowds.",
        {
            "ignore": "difficult objects are ignored",
            "count": "difficult objects count like the others",
            "drop": "difficult objects are deleted",
            "fallback": "difficult objects are tried last, then ignored",
            "crowd": "difficult objects are crowds",
            "group": "a crowd counts as one object",
            "marked": "only objects marked `ignore` are ignored",
            "missed-crowd": "objects of flag 0 are crowds, and count as missed",
        },
    )
    id_zero: str = _switch(
        "ordinary",
        "The object whose annotation id is 0. pycocotools counts a match with it as none.",
        {
            "ordinary": "the object with id 0 is like the others",
            "unmatched": "a match with the object of id 0 counts as none",
        },
        rare=True,
    )
    clip_gt: str = _switch(
        "none",
        "Whether objects are clipped to their image.",
        {
            "none": "objects are not clipped",
            "last-pixel": "objects are clipped to 0 and the image's size less 1",
            "both": "objects and detections are clipped to their image",
        },
        rare=True,
    )
    no_area: str = _switch(
        "keep",
        "What becomes of objects and detections whose area is not above 0.",
        {"keep": "what has no area counts", "drop": "what has no area is deleted"},
        rare=True,
    )
    unverified: str = _switch(
        "count",
        "What becomes of a detection whose class nobody looked for in its image.",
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
            "Keep only the scores above this, or all with none.",
            kinds.FLOOR,
            [-math.inf, 0.005, 0.05],
            "S",
        ),
    )
    max_dets: tuple[int, ...] = _field(  # AP takes the largest, and recall each
        (),
        Rule(
            "Detections kept per image and class: 1,10,100, or none.",
            kinds.CAPS,
            [(), (100,)],
            "N",
        ),
    )
    max_dets_per_image: float = _field(
        math.inf,
        Rule(
            "Detections kept per image, over all classes together, or none.",
            kinds.CAP,
            [math.inf, 100, 300],
            "N",
        ),
    )
    fixed_ap: bool = _switch(
        False,
        f"LVIS's fixed AP: keep {FIXED_AP_CAP:,} detections per class, with no limit per image.",
        {
            False: "a class has no limit on detections",
            True: f"at most {FIXED_AP_CAP:,} detections per class, in place of a limit per image",
        },
    )
    flat_dets: str = _switch(
        "keep",
        "What becomes of detections without width or height.",
        {"keep": "flat detections count", "drop": "flat detections are deleted"},
        rare=True,
    )

    # How boxes are measured.
    pad: int = _switch(
        1,
        "Pixels added to each width and height.",
        {
            1: "widths and heights include the extra pixel",
            0: "no pixel is added to widths and heights",
            2: "two pixels are added to widths and heights",
        },
    )
    gt_offset: int = _switch(
        0,
        "Added to the ground truth's coordinates.",
        {0: "the ground truth stays in place", -1: "the ground truth moves a pixel up and left"},
        rare=True,
    )
    width_height: str = _switch(
        "continuous",
        "How corners and widths are turned into each other.",
        {
            "continuous": "corners are taken as written, and given widths keep their size",
            "corner-difference": "a given width is xmax - xmin, and is then padded",
            "inclusive": "VOC corners become the widths and heights of their inclusive pixels",
        },
        rare=True,
    )
    arithmetic: str = _switch(
        "plain",
        "Whose float width and order of operations to follow.",
        {name: row.words for name, row in ARITHMETICS.items()},
        rare=True,
    )

    # How they are matched.
    match: str = _switch(
        "any",
        "Take the best of all objects, or of the unclaimed ones.",
        {
            "any": "a detection takes its best object, claimed or not",
            "free": "a detection takes the best unclaimed object",
            "by-object": "each object takes a detection, anew at each score cut-off",
        },
    )
    compare: str = _switch(
        ">=",
        "How an overlap is compared with its threshold.",
        {
            ">=": "an overlap equal to the threshold passes",
            ">": "an overlap must exceed the threshold",
        },
        rare=True,
    )
    iou_tie: str = _switch(
        "first",
        "Which object wins on equal overlap.",
        {
            "first": "on equal overlap the first object wins",
            "last": "on equal overlap the last object wins",
            "normal-first": "on equal overlap a non-difficult object wins",
        },
        rare=True,
    )
    ties: str = _switch(
        "file",
        "The order of equal scores.",
        {
            "file": "equal scores keep file order",
            "image": "equal scores go by the image's file name",
            "image-id": "equal scores go by image id",
            "truth-order": "equal scores go by the ground truth's order of images",
            "quick": "equal scores go by NumPy's scalar sort",
            "quick-2": "equal scores go by NumPy's sort, per image and again",
            "quick-2-rev": "equal scores go by NumPy's sort, twice and reversed",
            "quick-all": "equal scores go by NumPy's sort of all classes at once",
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
        False, of_one_benchmark(bool, lambda _: "a class weighs as much as it has images")
    )
    score_steps: int = _field(  # WIDER FACE's: with them, images without objects are skipped
        0, of_one_benchmark(int, "the curve has {:,} steps of the score".format)
    )

    def __post_init__(self) -> None:
        own = vars(self)
        for name, rule in RULES.items():
            if name != "iou":
                own[name] = rule.read(name, own[name])
        own["iou"] = RULES["iou"].read("iou", self.iou, ARITHMETICS[self.arithmetic].linspace)
        if self.class_agnostic and self.unverified == "drop":
            remedy = Phrase("Classes are verified one by one, so also give {unverified:count}.")
            raise bad_rule("class_agnostic", True, remedy)
        if self.score_steps and (self.iou[1:] or self.ap != "all-point"):
            name = "iou" if self.iou[1:] else "ap"
            raise bad_rule(name, own[name], f"{self.name} has one threshold, and all-point AP.")
        if self.levels and self.areas:
            raise bad_rule("areas", self.areas, f"{self.name} has levels in their place.")

    @property
    def is_kitti(self) -> bool:
        return self.match == "by-object"

    @property
    def has_own_rules(self) -> bool:
        """Whether it is one of the benchmarks that have a summary, and rules, of their own."""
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
        """Return a preset, or the given protocol, with some rules changed. None changes nothing."""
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
            remedy = Phrase("KITTI's rules go together. To change one, give another {protocol}.")
            raise bad_rule(min(other), changes[min(other)], remedy)
        return changed

    @property
    def departures(self) -> dict[str, Any]:
        """The rules that differ from those of the preset it is named after."""
        preset = PRESETS.get(self.name, PRESETS["voc2012"])
        if row := SHAPE_ROWS.get((self.name, self.iou_type)):
            preset = dataclasses.replace(preset, **row)
        return {rule: getattr(self, rule) for rule in differing_rules(self, preset)}

    def describe(self) -> str:
        """Name the protocol in words, with every departure from its preset."""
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

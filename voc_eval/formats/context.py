"""What a reader is given: the options of its side, and where to report."""

from dataclasses import dataclass, field
from typing import Any, cast

from ..dataset.boxes import Layout
from ..findings import Findings, InputError, Option, Phrase, Place, Words, shown
from ..io.text import truth_value
from .options import ReadOptions, Units, accepted_kinds
from .registry import Side


@dataclass(eq=False, repr=False)
class ReadContext:
    side: Side
    options: ReadOptions
    findings: Findings
    truth_is: str = "the ground truth"  # in messages about the detections
    poses: bool | None = None  # whether YOLO's long rows are poses, where a data.yaml says so
    pose_width: int = 0  # the numbers that each keypoint has, likewise
    pose_numbers: int = 0  # those of all keypoints in a row of the ground truth
    used: set[str] = field(default_factory=set)  # the options that have had an effect
    # It is raised last, as the boxes' overlaps may lead to a refusal with a surer remedy.
    pending: InputError | None = None

    def __post_init__(self) -> None:
        self.findings.accepted |= accepted_kinds(self.options.accept)

    @property
    def is_detections(self) -> bool:
        return self.side == "det"

    @property
    def iou_type(self) -> str:
        return self.options.iou_type or "bbox"

    @property
    def format(self) -> str | None:
        return cast(str | None, self._own("format"))

    @property
    def layout(self) -> Layout | None:
        return cast(Layout | None, self._own("box"))

    @property
    def units(self) -> Units | None:
        return cast(Units | None, self._own("units"))

    @property
    def column_order(self) -> list[str] | None:
        given = self._own("columns")
        if isinstance(given, str):
            return given.split(",") if "," in given else given.split()
        return None if given is None else list(given)

    def _own(self, name: str) -> Any:
        return getattr(self.options, self.option(name).name)

    def option(self, name: str) -> Option:
        """Return this side's option, such as det_box for "box"."""
        return Option(f"{self.side}_{name}")

    def bad_box(
        self, place: Place, kind: str, cause: str, repair: str = "", instead: Words = ""
    ) -> bool:
        """Refuse or skip a box, or return True for the caller to `repair` it."""
        if self.options.bad_boxes == "skip":
            self.findings.skip(kind, f"bad boxes ({kind})", [place], advice=instead)
        elif repair and self.options.bad_boxes == "repair":
            self.findings.warn(
                f"repaired-{kind}", f"Repaired bad boxes ({kind})", [place], advice=instead
            )
            return True
        else:
            self.findings.refuse(place.error(kind, cause, bad_box_remedy(repair, instead)))
        return False

    def rotated_box(self, place: Place, repair: str = "") -> bool:
        """`bad_box` for one that is not scored as what it is."""
        instead = Phrase(
            "To score rotated boxes, give {iou_type:obb}, or probiou to match Ultralytics."
        )
        return self.bad_box(place, "rotated-box", "the box is rotated", repair, instead)

    def missing_score(self, place: Place) -> float:
        """Return the score of a detection that has none."""
        if self.options.default_score is None:
            remedy = Phrase(
                "Save the confidence scores too (save_conf=True in Ultralytics), and check that "
                "the ground truth is given first. To rank in file order, give {default_score:1}."
            )
            cause = "the detection has no score, so it cannot be ranked"
            self.findings.refuse(place.error("no-score", cause, remedy))
            return 0.0
        message = (
            "Detections without a score were given the default score, so AP depends on their order"
        )
        self.findings.warn("default-score", message, [place])
        return float(self.options.default_score)

    def is_set(self, name: str, text: str, place: Place) -> bool:
        """Read a flag such as `difficult`."""
        value = truth_value(text)
        if value is None:
            self.findings.refuse(place.error("bad-flag", f"{name} is {shown(text)}", "Use 0 or 1."))
        return bool(value)


def bad_box_remedy(repair: str = "", instead: Words = "") -> Phrase:
    start = Phrase("{} Or", instead) if instead else "Correct it, or"
    repairing = Phrase(", or {bad_boxes:repair} to {}", repair) if repair else ""
    return Phrase("{} give {bad_boxes:skip} to skip it{}.", start, repairing)

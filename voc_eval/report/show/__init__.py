"""`show`: a whole image, with its objects and detections."""

import math

import numpy as np
from PIL import Image

from ...analysis.detection_curves import Threshold, kept_at
from ...analysis.diagnose.confusion import balanced_score, image_errors
from ...dataset import Detections, GroundTruth
from ...dataset.pairing import pair, positions_in
from ...findings import Findings, InputError, Phrase, shown, warn
from ...io.images import is_image_file
from ...kernels.arrays import Floats
from ...loading.image_index import AMBIGUOUS, find_images
from ...scoring.result import Result
from ..images import find_files, read_view
from ..plots.style import without_font
from . import marks
from .drawing import draw

_SMALLEST = 480  # pixels. An image with a shorter long side is enlarged, to have room for text
_GIVE_IMAGES = Phrase("Give the folder of images with {images:DIR}.")


class Painter:
    """Draws any number of the images of a result, or of ground truth alone."""

    def __init__(self, subject: Result | GroundTruth, score_threshold: Threshold | None) -> None:
        if not isinstance(subject, Result | GroundTruth):
            raise TypeError(
                f"expected a Result or a GroundTruth, not {type(subject).__name__}: pass what"
                " voc_eval.evaluate or voc_eval.load_ground_truth returns"
            )
        self.result = subject if isinstance(subject, Result) else None
        self.truth = subject.truth if isinstance(subject, Result) else _in_pixels(subject)
        finite = not isinstance(score_threshold, float) or math.isfinite(score_threshold)
        if score_threshold is not None and not (self.result and finite):
            cause = Phrase("{score_threshold} needs detections, and must be a finite number")
            raise InputError(cause, kind="bad-option")
        if score_threshold is None and self.result:
            score_threshold = balanced_score(self.result, self.result.matches())
        self.score_threshold: float | dict[str, float] = 0.0
        if self.result:
            self.score_threshold, self._kept = kept_at(self.result, score_threshold or 0.0)
        self.files, self.missing = find_files(self.truth)
        if not self.files:
            raise InputError("no image was found", remedy=_GIVE_IMAGES, kind="missing-picture")
        self.findings = Findings()

    def find(self, name: str) -> int:
        """Return the image with this id, or else with this file. 13.jpg need not have the id 13."""
        ids, files = self.truth.image_ids, self.truth.file_names
        if name in ids:
            image = ids.index(name)
        else:
            (image,) = find_images([name], ids, files, not is_image_file(name)).positions
        if image == AMBIGUOUS:
            cause = f"several images are called {shown(name)}"
            raise InputError(
                cause, remedy="Give its id, or include its folder.", kind="ambiguous-image"
            )
        if image < 0:
            remedy = (
                f"Give the id or the file name of an image that is scored, such as {shown(ids[0])}."
            )
            raise InputError(
                f"there is no image {shown(name)}", remedy=remedy, kind="unknown-image"
            )
        if image not in self.files:
            cause = (
                "no file, or more than one, matches the image "
                f"{shown(self.truth._image_name(image))}"
            )
            raise InputError(cause, remedy=_GIVE_IMAGES, kind="missing-picture")
        return image

    def worst(self, most: int) -> list[int]:
        """Return the images with the most errors, or without detections the most objects."""
        ids = self.truth.image_ids
        if self.result:
            rows = image_errors(self.result, self.result.matches(), self._kept)
            wrong = [row.image for row in rows if row.false_positives or row.misses]
            order = positions_in(ids, wrong).tolist()
        else:
            objects = np.bincount(self.truth.image, minlength=len(ids))
            order = np.argsort(-objects, kind="stable").tolist()
        if self.missing:
            message = "Skipped images that match no file or several files"
            self.findings.warn("missing-picture", message, self.missing, len(self.missing))
        return [image for image in order if image in self.files][:most]

    def unreadable(self, image: int) -> InputError:
        cause, remedy = "the image cannot be read", "Replace it, or choose another."
        return InputError(cause, remedy=remedy, file=self.files[image].label, kind="bad-picture")

    def paint(self, image: int) -> Image.Image | None:
        file = self.files[image]
        sides = (self.truth, self.result.detections) if self.result else (self.truth,)
        if (view := read_view(file, image, sides, _whole)) is None:
            message = "Skipped images that cannot be read"
            self.findings.warn("bad-picture", message, [file.label])
            return None
        if view.resized:
            message = "Some images do not have their annotated size, so their boxes are scaled"
            self.findings.warn("resized-picture", message, [file.label])
        if self.result:
            drawn = marks.of_result(self.result, image, self._kept)
        else:
            drawn = [*marks.of_labels(self.truth, image)]
        if unreadable := without_font(mark.text for mark in drawn):
            message = (
                "No installed font has the characters of some names. Install a font such as Noto "
                "Sans"
            )
            self.findings.warn("missing-font", message, unreadable[:1])
        return draw(view, drawn)


def _in_pixels(truth: GroundTruth) -> GroundTruth:
    """Shapes are in pixels even where their boxes are normalised. Pairing converts the boxes."""
    rows = np.zeros(0, np.int32)
    nothing = Detections(
        image_ids=truth.image_ids,
        class_names=truth.class_names,
        image=rows,
        label=rows,
        boxes=np.zeros((0, 4)),
        score=np.zeros(0),
    )
    return pair(truth, nothing)[0]


def _whole(size: Floats, to_pixels: Floats) -> tuple[Floats, Floats, float]:
    return np.zeros(2), size, math.ceil(_SMALLEST / size.max())


def show(
    result: Result | GroundTruth, image: str | int, *, score_threshold: Threshold | None = None
) -> Image.Image:
    """Draw an image with its ground truth and detections, marked TP, FP, missed or ignored.

    Args:
        result: The result of `evaluate`. To draw only the ground truth, give a `GroundTruth`.
        image: The image's id or file name. A number is treated as an id, not as a position.
        score_threshold: The lowest confidence score that is drawn, in any form that `counts_at`
            takes. By default the threshold with the highest F1.

    Returns:
        A Pillow image. A notebook displays it, and its `save(path)` writes it to a file.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/poor")
        >>> voc_eval.show(result, "000002").size
        (640, 480)
    """
    painter = Painter(result, score_threshold)
    if (drawn := painter.paint(at := painter.find(str(image)))) is None:
        raise painter.unreadable(at)
    warn(painter.findings.notices)
    return drawn

"""CVAT's own XML: all images, or all tracks of a video, in one file."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..findings import Place, shown
from ..io import limits
from ..io.files import File
from ..io.text import number, whole_number
from ..io.xml_tree import Element, Parser, attributes, children, fields, line, tag
from .builder import Builder, Geometry
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample
from .shapes import Outline, bitmap, ellipse, turned

_MOST_FRAMES = 1_000_000  # that a video's header is believed to have
_NUMBERS = {
    "box": ("xtl", "ytl", "xbr", "ybr"),
    "ellipse": ("cx", "cy", "rx", "ry"),
    "mask": ("left", "top", "width", "height"),
}


def accept(sample: Sample) -> Claim:
    text = sample.text.lower()
    if not re.search(r"<(\w+:)?annotations[\s>]", text) or "bndbox" in text:
        return Claim.NO
    return Claim.DECLARED if re.search(r"<(\w+:)?(image|track|meta|version)\b", text) else Claim.NO


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    (file,) = files.values()
    root = Parser(context.options.encoding).parse(file)
    parts, builder, subsets = children(root), Builder(context), []
    images = [(image, attributes(image)) for image in parts.get("image", ())]
    counts = Counter(facts.get("name") for _, facts in images)
    for image, facts in images:
        name, subset = facts.get("name") or facts.get("id", ""), facts.get("subset", "")
        if subset and counts[facts.get("name")] > 1:  # as in the folders of CVAT's export
            name = f"{subset}/{name}"
        with context.findings.attempt():
            builder.add_image(name, Place(file.label, line(image)), name, *_size(facts))
            subsets.append(subset)
            for shape in image:
                _add_shape(shape, "", file, builder)
    if "track" in parts:
        _add_tracks(root, parts["track"], file, builder)
    raw = builder.finish("CVAT XML")
    if not context.is_detections:
        raw = raw.with_short_ids()
        raw = raw.declaring(splits=dict(zip(raw.images, subsets, strict=False)))
    return raw


def _size(facts: dict[str, str]) -> tuple[float | None, float | None]:
    return number(facts.get("width", "")), number(facts.get("height", ""))


def _add_tracks(root: Element, tracks: list[Element], file: File, builder: Builder) -> None:
    """Frames are named as CVAT names them when it exports images."""
    if len(videos := {attributes(track).get("task_id") for track in tracks}) > 1:
        cause = "the file contains tracks from several videos"
        raise Place(file.label).error("several-sets", cause, "Export it as CVAT for images.")
    parts = children(root).get("meta", [])
    tasks = (e for part in parts for e in part.iter() if tag(e) == "task")  # a project has several
    own = [task for task in tasks if fields(task).get("id", "") in videos]
    meta = {tag(e): e for part in own or parts for e in part.iter()}
    size = _size(fields(meta["original_size"])) if "original_size" in meta else (None, None)
    frames: dict[int, list[tuple[Element, dict[str, str]]]] = {}
    for track in tracks:
        for shape in track:
            facts = attributes(shape)
            if (frame := whole_number(facts.get("frame", ""))) is None:
                place = Place(file.label, line(shape))
                builder.context.bad_box(place, "bad-number", "it has no frame number")
            elif facts.get("outside") != "1":
                frames.setdefault(frame, []).append((shape, attributes(track)))
    for frame in sorted({*_shown_frames(meta), *frames}):
        builder.add_image(f"frame_{frame:06}", Place(file.label), "", *size)
        for shape, of_track in frames.get(frame, ()):
            _add_shape(shape, of_track.get("label", ""), file, builder, of_track.get("group_id"))


def _shown_frames(meta: dict[str, Element]) -> range:
    """With a step, the annotator saw only every so many frames."""
    first, last, rule = (
        (meta[key].text or "").strip() if key in meta else ""
        for key in ("start_frame", "stop_frame", "frame_filter")
    )
    step = re.fullmatch(r"step\s*=\s*([1-9]\d{0,8})", rule)
    start, stop = whole_number(first) or 0, whole_number(last)
    if not stop or stop - start >= _MOST_FRAMES:
        return range(0)
    return range(start, stop + 1, int(step[1]) if step else 1)


def _add_shape(
    shape: Element, label: str, file: File, builder: Builder, group: str | None = None
) -> None:
    if tag(shape) == "tag":  # a label of the whole image
        return
    facts, place, context = attributes(shape), Place(file.label, line(shape)), builder.context
    # A user's attribute may have any name, such as rotation or label.
    own = (child for child in shape if tag(child) == "attribute")
    extra = {attributes(child).get("name", "").lower(): child.text or "" for child in own}
    if geometry := _geometry(tag(shape), facts, place, context):
        difficult = context.is_set("difficult", (extra | facts).get("difficult", ""), place)
        crowd = context.is_set("iscrowd", extra.get("iscrowd", extra.get("is_crowd", "")), place)
        group = facts.get("group_id", group)
        group = None if group in ("", "0") else group  # CVAT's "no group"
        score = builder.score_in(extra | facts)
        label = facts.get("label", label)
        builder.add_object(label, geometry, place, score, difficult, group, crowd=crowd)


def _geometry(
    kind: str, facts: dict[str, str], place: Place, context: ReadContext
) -> Geometry | None:
    if kind == "polygon":
        texts = facts.get("points", "").replace(";", ",").split(",")
    elif kind in _NUMBERS:
        texts = [facts.get(key, "") for key in _NUMBERS[kind]]
    else:
        context.bad_box(place, "no-box", f"a <{kind}> is not a bounding box")
        return None
    values = [value for value in map(number, texts) if value is not None]
    if len(values) < len(texts) or len(values) % 2:
        context.bad_box(place, "bad-number", f"its coordinates are {shown(' '.join(texts))}")
        return None
    if kind == "polygon":
        return Outline([values])
    a, b, c, d = values
    degrees = number(facts.get("rotation", "")) or 0
    if kind == "box":
        return turned(values, degrees)
    if kind == "ellipse":
        return ellipse(a, b, c, d, math.radians(degrees), context)
    return bitmap([a, b, a + c, b + d], partial(_pixels, facts.get("rle", ""), c, d), context)


def _pixels(text: str, width: float, height: float) -> NDArray[np.bool_]:
    """CVAT's runs go along the rows, background first."""
    runs = [int(run) for run in text.split(",")]
    if min(runs) < 0 or not sum(runs) == width * height <= limits.IMAGE_FILE_BYTES:
        raise ValueError(text)
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(int(height), int(width))

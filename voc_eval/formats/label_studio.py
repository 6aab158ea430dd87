"""Label Studio's own JSON: a list of tasks, whose regions are in percent of the image."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, field

from ..findings import Place
from ..io.files import File
from ..io.images import is_image_file
from ..io.json_text import read_as
from .builder import Builder, Geometry
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample
from .shapes import Outline, ellipse, rotated_box

_SHAPES = ("rectangle", "polygon", "ellipse")
_OTHER_REGIONS = ("brush", "keypoint", "bitmask", "vector", "videorectangle")


class Value(Struct):
    x: float = math.nan
    y: float = math.nan
    width: float = math.nan
    height: float = math.nan
    rotation: float = 0
    rx: float = field(name="radiusX", default=math.nan)
    ry: float = field(name="radiusY", default=math.nan)
    points: list[tuple[float, float]] = []
    rectanglelabels: list[str] = []
    polygonlabels: list[str] = []
    ellipselabels: list[str] = []
    labels: list[str] = []
    choices: list[str | list[str]] = []  # a nested one is the path to it


class Result(Struct):
    type: str
    id: str | int | None = None
    value: Value = field(default_factory=Value)
    original_width: float = math.nan
    original_height: float = math.nan


class Annotation(Struct):
    result: list[Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class Task(Struct):
    data: dict[str, Any]
    annotations: list[Annotation] = []
    completions: list[Annotation] = []  # as they were called before version 1


def accept(sample: Sample) -> Claim:
    done = sample.keys & {"annotations", "completions"}
    return Claim.when(done and ("data" in sample.keys or "completedby" in sample.inner_keys))


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    (file,), builder = files.values(), Builder(context)
    for position, task in enumerate(read_as(file, Task, context.options.encoding), 1):
        place = Place(file.label, None, f"task {position}")
        with context.findings.attempt():
            _add_task(task, place, builder)
    return builder.finish("Label Studio JSON", layout="xywh").with_short_ids()


def _add_task(task: Task, place: Place, builder: Builder) -> None:
    done = [one for one in (*task.annotations, *task.completions) if not one.was_cancelled]
    done = [one for one in done if one.ground_truth] or done
    results = done[0].result if done else []
    sized = next((one for one in results if one.original_width > 0), Result(""))
    name = _image_name(task.data, place)
    builder.add_image(name, place, name, sized.original_width, sized.original_height)
    if not done:
        message = "Tasks that were skipped or never annotated count as images without objects"
        builder.context.findings.warn("unannotated-image", message, [place])
    if len(done) > 1:
        cause = f"it has {len(done)} annotations, and any of them could be the ground truth"
        raise place.error(
            "several-sets",
            cause,
            "Keep one annotation for each task, or mark one as the ground truth.",
        )
    # A plain <Rectangle> has its class in a second result with the same id.
    # Without one, a single choice for the region is its class.
    choices = defaultdict[str | int | None, list[str]](list)
    for one in results:
        choices[one.id] += [
            own if isinstance(own, str) else "/".join(own) for own in one.value.choices
        ]
    apart = {region: own for region, own in choices.items() if len(own) == 1}
    apart |= {one.id: one.value.labels for one in results if one.type == "labels"}
    drawn = {one.id for one in results if one.type.removesuffix("labels") in _SHAPES}
    for result in results:
        value, kind = result.value, result.type.removesuffix("labels")
        names = value.rectanglelabels or value.polygonlabels or value.ellipselabels
        if kind in _SHAPES:
            for label in names or apart.get(result.id) or [""]:
                builder.add_object(label, _in_pixels(kind, result, builder.context), place)
        elif kind in _OTHER_REGIONS or (value.width > 0 and result.id not in drawn):
            builder.context.bad_box(
                place, "no-box", f"a region of type {result.type} is not a bounding box"
            )


def _image_name(data: dict[str, Any], place: Place) -> str:
    urls = [data["image"]] if "image" in data else data.values()
    paths = [unquote(str(url).rpartition("?d=")[2].partition("?")[0]) for url in urls]
    if len(paths := paths if "image" in data else list(filter(is_image_file, paths))) != 1:
        raise place.error(
            "bad-record",
            "its data does not identify a single image",
            "Name the image's field `image`.",
        )
    return paths[0]


def _in_pixels(kind: str, result: Result, context: ReadContext) -> Geometry:
    value, across, down = result.value, result.original_width, result.original_height
    if kind == "polygon":
        points = [v for x, y in value.points for v in (x * across / 100, y * down / 100)]
        return Outline([points or [math.nan] * 2])
    x, y, angle = value.x * across / 100, value.y * down / 100, math.radians(value.rotation % 360)
    if kind == "ellipse":
        return ellipse(x, y, value.rx * across / 100, value.ry * down / 100, angle, context)
    w, h = value.width * across / 100, value.height * down / 100
    if not value.rotation % 90:
        turns = [x, y, w, h], [x - h, y, h, w], [x - w, y - h, w, h], [x, y - w, h, w]
        return turns[int(value.rotation // 90) % 4]
    cos, sin = math.cos(angle), math.sin(angle)  # it is turned about its top left corner
    return rotated_box(x + (w * cos - h * sin) / 2, y + (w * sin + h * cos) / 2, w, h, angle)

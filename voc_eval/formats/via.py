"""VGG Image Annotator, versions 1 and 2: an export of annotations, or a project."""

import math
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from ..findings import Place, shown
from ..io.files import File
from ..io.json_text import parse_json, records_of
from .builder import Builder, Geometry, set_among_others
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample
from .shapes import Outline, ellipse


class RegionShape(Struct):
    name: str
    x: float = math.nan
    y: float = math.nan
    width: float = math.nan
    height: float = math.nan
    cx: float = math.nan
    cy: float = math.nan
    r: float = math.nan
    rx: float = math.nan
    ry: float = math.nan
    theta: float = 0
    all_points_x: list[float] = []
    all_points_y: list[float] = []


class Region(Struct):
    shape_attributes: RegionShape
    region_attributes: dict[str, Any] = {}


class ImageRecord(Struct):
    filename: str
    regions: list[Region] | dict[str, Region]


def accept(sample: Sample) -> Claim:
    project = sample.keys & {"viasettings", "viaimgmetadata"}
    export = {"filename", "size", "regions"} <= sample.inner_keys and "images" not in sample.keys
    # A project's settings may fill the sample.
    return Claim.when(
        export or (project and "regions" in sample.inner_keys), project and sample.is_cut
    )


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    builder = Builder(context)
    records = [one for file in files.values() for one in _records(file, len(files) > 1, context)]
    filled = (region.region_attributes for *_, regions in records for region in regions)
    keys = sorted({key for given in filled for key, value in given.items() if _labels(value)})
    if len(keys) > 1:
        cause = f"any of the attributes {shown(', '.join(keys))} could be the class"
        raise Place(records[0][0].label).error(
            "columns", cause, "Delete the other attributes in VIA, and export the file again."
        )
    for file, name, regions in records:
        builder.add_image(name, Place(file.label), name)
        for position, region in enumerate(regions, 1):
            place = Place(file.label, None, f"region {position} of {shown(name)}")
            labels = _labels(region.region_attributes.get(keys[0])) if keys else ["object"]
            if not (geometry := _geometry(region.shape_attributes, context)):
                context.bad_box(
                    place, "no-box", f"its {region.shape_attributes.name} is not a bounding box"
                )
            if geometry:
                for label in labels or [""]:
                    builder.add_object(label, geometry, place)
    raw = builder.finish("VIA JSON", layout="xywh", classes_are="names" if keys else "none")
    return raw.with_short_ids()


def _records(
    file: File, has_siblings: bool, context: ReadContext
) -> list[tuple[File, str, list[Region]]]:
    document = parse_json(file.read(), file.label, context.options.encoding)
    if isinstance(document, dict):
        entries = document.get("_via_img_metadata", document)
        document = list(entries.values()) if isinstance(entries, dict) else entries
    records = records_of(document, ImageRecord, file.label)
    if has_siblings and len(records) > 1:
        raise set_among_others(file)
    return [
        (
            file,
            one.filename,
            [*one.regions.values()] if isinstance(one.regions, dict) else one.regions,
        )
        for one in records
    ]


def _labels(value: Any) -> list[str]:
    """A group of checkboxes is an object, with the ticked ones set."""
    ticked = [key for key in value if value[key]] if isinstance(value, dict) else [value]
    return [str(label) for label in ticked if label is not None and str(label).strip()]


def _geometry(shape: RegionShape, context: ReadContext) -> Geometry:
    xs, ys = shape.all_points_x, shape.all_points_y
    if shape.name == "rect":
        return [shape.x, shape.y, shape.width, shape.height]
    if shape.name == "circle":
        return ellipse(shape.cx, shape.cy, shape.r, shape.r, 0, context)
    if shape.name == "ellipse":
        return ellipse(shape.cx, shape.cy, shape.rx, shape.ry, shape.theta, context)
    if shape.name in ("polygon", "polyline") and len(xs) == len(ys) > 2:
        return Outline([[value for point in zip(xs, ys, strict=True) for value in point]])
    return []

"""PASCAL VOC annotations: one XML file for each image, whose id is the file's name."""

import math
import re
from collections.abc import Mapping

from ..findings import Place, shown
from ..io import limits
from ..io.files import File
from ..io.images import image_file_name
from ..io.table import Table
from ..io.text import number
from ..io.xml_tree import Element, Parser, children, fields, line, tag
from .builder import Builder, Geometry
from .context import ReadContext
from .raw import RawAnnotations
from .sample import Claim, Sample
from .shapes import MOST_RADIANS, Outline, degrees_error, rotated_box, turned

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def accept(sample: Sample) -> Claim:
    def has(tags: str) -> bool:
        return bool(re.search(rf"(?i)<(\w+:)?({tags})[\s>/]", sample.text))

    if re.match(r"(<\?.*?\?>\s*)?<annotation[\s>]", sample.text):
        return Claim.DECLARED
    return Claim.when(has("annotation|bndbox"), has("object|size|filename"))


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    builder, parser = Builder(context), Parser(context.options.encoding)

    def read_file(image: str, file: File) -> None:
        root = parser.parse(file, limits.IMAGE_FILE_BYTES)
        _read_annotation(root, image, file, builder, context)

    builder.each_file(files, read_file)
    return builder.finish("VOC XML", one_based=True)


def _read_annotation(
    root: Element, image: str, file: File, builder: Builder, context: ReadContext
) -> None:
    parts = children(root)
    objects = parts.get("object", [])
    if not objects or "objects" in parts:  # some tools wrap them in <objects>
        objects = [element for element in root.iter() if tag(element) == "object"]
    if not objects and tag(root) != "annotation" and not parts.keys() & {"size", "filename"}:
        if not context.format:
            context.findings.unread(file.label)
            return
        cause = f"<{tag(root)}> is not a VOC annotation"
        raise Place(file.label).error("bad-xml", cause, "Move the file elsewhere.")
    size = fields(parts["size"][0]) if "size" in parts else {}
    file_name = image_file_name(
        image, (parts["filename"][0].text or "") if "filename" in parts else ""
    )
    width, height = number(size.get("width", "")), number(size.get("height", ""))
    builder.add_image(image, Place(file.label), file_name, width, height)
    for element in objects:
        _read_object(element, Place(file.label, line(element)), builder, context)


def _read_object(element: Element, place: Place, builder: Builder, context: ReadContext) -> None:
    parts, texts = children(element), fields(element)
    if len(names := parts.get("name", ())) > 1 and len({name.text for name in names}) > 1:
        context.bad_box(place, "multiple-boxes", "the object has several names")
        return
    if "object" in parts:
        context.bad_box(place, "multiple-boxes", "the object contains another <object>")
        return
    difficult = context.is_set("difficult", texts.get("difficult", ""), place)
    score = builder.score_in(texts)
    for box in _boxes(parts, texts, place, context):
        builder.add_object(texts.get("name", ""), box, place, score, difficult)


def _boxes(
    parts: dict[str, list[Element]], texts: dict[str, str], place: Place, context: ReadContext
) -> list[Geometry]:
    outline = _polygon(parts["polygon"][0]) if "polygon" in parts else None
    if outline and context.iou_type == "segm":  # Roboflow writes it beside the box
        return [outline]
    if upright := parts.get("bndbox"):
        if (
            len(upright[0]) == 8
            and "xmin" not in fields(upright[0])
            and (corners := _polygon(upright[0]))
        ):
            return [corners._replace(rotated=True)]
        cause = f"the object has {len(upright)} bounding boxes"
        repair = "make one object for each box"
        if len(upright) > 1 and not context.bad_box(place, "multiple-boxes", cause, repair):
            return []
        boxes = [_numbers(box, _CORNERS, place, context) for box in upright]
        return [turned(box, _rotation(parts, texts)) for box in boxes if box]
    if "robndbox" in parts:
        box = _numbers(parts["robndbox"][0], ("cx", "cy", "w", "h", "angle"), place, context)
        if not box:
            return []
        x, y, w, h, angle = box  # roLabelImg keeps this form for a box that was never rotated
        if abs(angle) > MOST_RADIANS:
            context.findings.refuse(degrees_error(angle, place))
        return [rotated_box(*box) if angle else [x - w / 2, y - h / 2, x + w / 2, y + h / 2]]
    if texts.get("deleted", "").strip() == "1":  # LabelMe keeps what was deleted
        return []
    if outline:
        return [outline]
    context.bad_box(place, "no-box", "the object has no <bndbox>")
    return []


def _rotation(parts: dict[str, list[Element]], texts: dict[str, str]) -> float:
    """Return the degrees by which a <bndbox> is turned. CVAT writes them as an attribute."""
    text = texts.get("rotation", "")
    for attribute in parts.get("attributes", [()])[0]:
        if (entry := fields(attribute)).get("name") == "rotation":
            text = entry.get("value", "")
    if len(box := parts["bndbox"][0]) > 4:
        text = (extra := fields(box)).get("angle") or extra.get("rotation") or text
    return (number(text) or 0.0) % 180 if text else 0.0


def _numbers(
    box: Element, keys: tuple[str, ...], place: Place, context: ReadContext
) -> list[float]:
    texts, values = fields(box), []
    if len(box) > len(texts):
        context.bad_box(place, "multiple-boxes", f"<{tag(box)}> has a coordinate twice")
        return []
    for key in keys:
        if (value := number(texts.get(key, ""))) is None:
            cause = f"<{key}> is {shown(texts[key])}" if key in texts else f"<{key}> is missing"
            context.bad_box(place._replace(line=line(box)), "bad-number", cause)
            return []
        if "," in texts[key] and _all_texts(box).is_grouped(texts[key]):
            cause = f"<{key}> is {shown(texts[key])}, and the comma could be a thousands separator"
            context.bad_box(place._replace(line=line(box)), "bad-number", cause)
            return []
        values.append(value)
    return values


def _all_texts(element: Element) -> Table:
    """The other numbers of the file may show that its commas are decimal."""
    return Table("", [], [[str(text) for text in element.getroottree().getroot().itertext()]], [])


def _polygon(polygon: Element) -> Outline | None:
    """Read <x1>, <y1>, <x2>... as Roboflow writes them, or <pt><x>, <y> as LabelMe does."""
    axes: dict[str, list[float]] = {"x": [], "y": []}
    for element in polygon.iter():
        if match := re.fullmatch(r"([xy])\d*", tag(element)):
            value = number(element.text or "")
            axes[match[1]].append(math.nan if value is None else value)
    if not len(axes["x"]) == len(axes["y"]) > 1:
        return None
    return Outline([[value for point in zip(axes["x"], axes["y"], strict=True) for value in point]])

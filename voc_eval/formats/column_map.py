"""The usual names of the columns of a table of boxes."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..dataset.boxes import Layout
from ..findings import InputError, Phrase
from ..io.table import simple
from ..io.text import count_numbers
from .context import ReadContext

# Within each role, a name that comes earlier is preferred.
_NAMES = {
    "image": "filename file imagename imagepath imagefile imagefilename filepath path imgname "
    "imgpath image img imageid imgid fname picture photo filenames images imageids",
    "frame": "frame frameid framenumber framenum frameno frameindex frameidx",
    "video": "video clip sequence seq camera folder",
    "class": "classname categoryname labelname class label category tagname tag objectclass "
    "objectname name cls object classid categoryid labelid classindex clsid type labels classes "
    "prediction predicted pred",
    "score": "score confidence conf confidencescore probability prob detectionscore scores "
    "confidences predscore predconf predictedscore",
    "xmin": "xmin x1 left xtl minx bboxxmin bboxx1 bboxleft topleftx",
    "ymin": "ymin y1 top ytl miny bboxymin bboxy1 bboxtop toplefty",
    "xmax": "xmax x2 right xbr maxx bboxxmax bboxx2 bboxright bottomrightx",
    "ymax": "ymax y2 bottom ybr maxy bboxymax bboxy2 bboxbottom bottomrighty",
    "cx": "cx xc xcenter xcentre centerx centrex xmid",
    "cy": "cy yc ycenter ycentre centery centrey ymid",
    "x": "x bboxx boxx",
    "y": "y bboxy boxy",
    "w": "bboxwidth boxwidth bboxw boxw w",
    "h": "bboxheight boxheight bboxh boxh h",
    "width": "width",
    "height": "height",
    "image_width": "imagewidth imgwidth imgw imagew",
    "image_height": "imageheight imgheight imgh imageh",
    "x0": "x0",
    "y0": "y0",
    "box": "bbox box boundingbox",
    "difficult": "difficult isdifficult",
    "crowd": "iscrowd crowd isgroupof",
    "angle": "angle rotation theta",
    **{name: name for name in ("x3", "y3", "x4", "y4")},
    "mask": "segmentation segments mask rle polygon",
    "track": "track trackid trackerid",
    "id": "id",  # the image in VOC results, and often a row's number elsewhere
}
ROLES = {role: names.split() for role, names in _NAMES.items()}
IMAGE_NAMES = [*ROLES["image"], *ROLES["frame"]]
FOUR_CORNERS = ("x1", "y1", "x2", "y2", "x3", "y3", "x4", "y4")
KNOWN = frozenset(name for names in ROLES.values() for name in names)
# Words that say whose column it is, in a table that has predictions beside the truth.
_PREDICTED = ("pred", "predicted", "prediction", "det", "detected", "detection")
_TRUE = ("gt", "true", "truth", "groundtruth", "actual")


@functools.cache
def _marked() -> dict[str, tuple[str, bool]]:
    """Thousands of names, which only a table with a header needs."""
    return {
        name: (base, mark in _PREDICTED)
        for mark in (*_PREDICTED, *_TRUE)
        for role, bases in ROLES.items()
        for base in bases
        if role not in ("id", "image", "frame", "video", "track")
        and base not in (*_PREDICTED, "type", "object")
        for name in (mark + base, base + mark)
    }


def own_names(header: Sequence[str], is_detections: bool) -> list[str]:
    """Return the simple names of one side's columns, and "" for the others.

    For detections `pred_label` is a label, and hides both `true_label` and a bare `class`.
    """
    # pandas calls a second `class` `class.1`.
    firsts = (re.sub(r"\.\d+$", "", name) for name in header)
    names = [
        simple(first if first in header else n) for first, n in zip(firsts, header, strict=True)
    ]
    marked = [_marked().get(name, (name, None)) for name in names]
    own = {base for base, predicted in marked if predicted == is_detections}
    hidden = {name for usual in ROLES.values() if own & {*usual} for name in usual}
    return [
        base if predicted == is_detections or (predicted is None and base not in hidden) else ""
        for base, predicted in marked
    ]


@dataclass(eq=False, repr=False)
class ColumnMap:
    """Which column holds what."""

    at: dict[str, int]  # by role
    box: list[int]  # four columns, or one that holds all four numbers
    layout: Layout
    width: int
    image: list[int]  # the columns that make up an image's id, if there are any
    optional: int = 0  # so many of the last columns may be missing, even if they are read
    more: Sequence[int] = ()  # further corners, which are added to each row of the box


def map_columns(header: Sequence[str], is_detections: bool) -> ColumnMap | None:
    """Find the columns by their names. None means that they hold no box."""
    names = own_names(header, is_detections)
    at = {}
    for role, usual in ROLES.items():
        if (name := next((name for name in usual if name in names), None)) is not None:
            at[role] = names.index(name)
    if {"x0", "y0"} <= at.keys():
        if "xmin" in at and "ymin" in at and "xmax" not in at:  # x0, y0, x1, y1
            at["xmax"], at["ymax"] = at["xmin"], at["ymin"]
        at["xmin"], at["ymin"] = at["x0"], at["y0"]
    corners = {"xmax", "ymax"} <= at.keys()
    for short, long in (("w", "width"), ("h", "height")):
        if long in at:  # the image's, if the box has no need of it
            boxed = corners or short in at or "box" in at
            at.setdefault(f"image_{long}" if boxed else short, at[long])
    choices: list[tuple[Layout, list[str]]] = [
        ("xyxy", ["xmin", "ymin", "xmax", "ymax"]),
        ("xyxy", ["x", "y", "xmax", "ymax"]),
        ("cxcywh", ["cx", "cy", "w", "h"]),
        ("xywh", ["xmin", "ymin", "w", "h"]),
        ("xywh", ["x", "y", "w", "h"]),
        ("xywh", ["box"]),
    ]
    for layout, roles in choices:
        if all(role in at for role in roles):
            image = [at[role] for role in ("image", "frame") if role in at][:1]
            box, more = [at[role] for role in roles], []
            if {*FOUR_CORNERS} <= {*names} and names[box[0]] == "x1":
                box, more = (
                    [*map(names.index, part)] for part in (FOUR_CORNERS[:4], FOUR_CORNERS[4:])
                )
            return ColumnMap(at, box, layout, len(header), image, more=more)
    return None


def names_a_box(cells: Sequence[str], is_detections: bool) -> bool:
    """Say whether the row is a header."""
    return (
        len(cells) > 1
        and count_numbers(cells) < 4
        and map_columns(cells, is_detections) is not None
    )


def given_columns(context: ReadContext) -> ColumnMap | None:
    """Return the order of columns that a flag gives."""
    if (order := context.column_order) is None:
        return None
    context.used.add(f"{context.side}_columns")
    strange = [name for name in order if simple(name) and simple(name) not in {*KNOWN, *_marked()}]
    if strange or (columns := map_columns(order, context.is_detections)) is None:
        fault = (
            f"has the unknown name {strange[0]!r}"
            if strange
            else "does not name all four coordinates of a bounding box"
        )
        raise InputError(
            Phrase("{} {}", context.option("columns"), fault),
            remedy="Use image, class, score, difficult, - for a column to skip, and one of "
            "xmin,ymin,xmax,ymax or x,y,w,h or cx,cy,w,h or x1,y1,x2,y2,x3,y3,x4,y4.",
            kind="bad-option",
        )
    names = [simple(name) for name in order]
    parts = [n for n, name in enumerate(names) for first in columns.image if name == names[first]]
    return replace(columns, image=parts)  # a name that is repeated makes an id of several columns


def columns_remedy(
    context: ReadContext, example: str = "image,xmin,ymin,xmax,ymax,class"
) -> Phrase:
    example += ",score" if context.is_detections else ""
    return Phrase(
        "Name the columns in order, for example {:{}}.", context.option("columns"), example
    )

"""One side as the files of each format. A writer yields each file's path and content."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import yaml
from lxml import etree
from lxml.builder import E

from ..dataset import IGNORE, Detections, GroundTruth, Shapes
from ..dataset.boxes import Boxes, has_corners, to_corners, to_layout, to_xywh
from ..dataset.keypoints import BOX_FILL, Keypoints
from ..dataset.rotated import RotatedBoxes
from ..formats.column_map import FOUR_CORNERS
from ..io.files import File
from ..io.text import whole_number
from ..kernels.arrays import Floats2D
from ..report.data_files import as_csv

Files = Iterator[tuple[str, str | File]]  # a `File` is copied


@dataclass(frozen=True)
class Boxed:
    """What is written: the ground truth, or detections on its images and classes."""

    side: GroundTruth | Detections
    truth: GroundTruth
    names: Sequence[str]  # per image: the path that its files get, without an extension
    sizes: Floats2D
    image_files: Mapping[int, File]
    shapes: Sequence[Shapes]
    split: str
    is_voc: bool  # the corners count pixels from 1

    @property
    def xywh(self) -> Boxes:
        return to_xywh(self.side.boxes, self.side.frame, inclusive=self.is_voc)

    @property
    def voc_corners(self) -> Boxes:
        return to_corners(self.side.boxes, self.side.frame, pad=1)

    @property
    def rotated(self) -> Floats2D | None:
        own = (s.corners.reshape(-1, 8) for s in self.shapes if isinstance(s, RotatedBoxes))
        return next(own, None)

    def file_name(self, image: int) -> str:
        if image in self.image_files:
            return self.names[image] + self.image_files[image].suffix
        return self.truth._file_or_id(image)

    def rows_by_image(self) -> Iterator[tuple[int, list[int]]]:
        order = np.argsort(self.side.image, kind="stable")
        ends = np.bincount(self.side.image, minlength=len(self.names)).cumsum().tolist()
        for image, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            yield image, order[start:end].tolist()


def coco(data: Boxed) -> Files:
    side, truth, boxes = data.side, data.truth, data.xywh
    images, has_own_images = _numbers(truth.image_ids)
    given = [str(number) for number in truth.category_ids or ()]
    categories, has_own_categories = _numbers(given or truth.class_names)
    last = max(categories, default=0)  # classes that only the detections have come after it
    categories += range(last + 1, last + 1 + len(side.class_names) - len(categories))
    columns: dict[str, Any] = {
        "image_id": np.take(images, side.image).tolist(),
        "category_id": np.take(categories, side.label).tolist(),
        "bbox": _plain(boxes),
    }
    columns |= {key: list(own) for key, own in filter(None, (s.as_coco() for s in data.shapes))}
    if data.rotated is not None:
        columns["poly"] = data.rotated.tolist()
    document: Any
    if isinstance(side, Detections):
        columns["score"] = side.score.tolist()
        if (
            side.area is not None and "segmentation" in columns
        ):  # or else its size would be the box's
            del columns["bbox"]
        # With these, the results also fit the ground truth as it was.
        if not has_own_images:
            columns["file_name"] = list(map(data.file_name, side.image.tolist()))
        if not has_own_categories or len(side.class_names) > len(truth.class_names):
            columns["category_name"] = [side.class_names[n] for n in side.label.tolist()]
        document = _records(columns)
    else:
        columns = {"id": range(1, len(side) + 1), **columns, **_coco_fields(side, data)}
        sizes = _plain(data.sizes)
        document = {
            "info": {},
            "images": [
                {"id": number, "file_name": data.file_name(n)}
                | ({"width": sizes[n][0], "height": sizes[n][1]} if sizes[n][0] > 0 else {})
                for n, number in enumerate(images)
            ],
            "categories": _records({"id": categories, "name": side.class_names}),
            "annotations": _records(columns),
        }
    yield "", msgspec.json.encode(document).decode()


def _coco_fields(truth: GroundTruth, data: Boxed) -> dict[str, Any]:
    area = data.xywh[:, 2:].prod(axis=1)
    # A crowd is what COCO has for an object that counts neither way.
    fields: dict[str, Any] = {"iscrowd": (truth.crowd | truth.difficult).astype(int).tolist()}
    for shapes in data.shapes:
        if isinstance(shapes, Keypoints):
            labelled = (shapes.points[..., 2] > 0).sum(axis=1) * ~truth._marked(IGNORE)
            fields["num_keypoints"], area = labelled.tolist(), area * BOX_FILL
        else:
            area = shapes.area
    if truth.area is not None:
        area = np.where(np.isnan(truth.area), area, truth.area)
    if truth.difficult.any():
        fields["difficult"] = truth.difficult.astype(int).tolist()
    return fields | {"area": area.tolist()}


def _numbers(names: Sequence[str]) -> tuple[list[int], bool]:
    """Return whole-number ids, and whether the names were those. New ones sort as the names do."""
    numbers = [number for name in names if (number := whole_number(name)) is not None]
    if len({*numbers}) == len(names):
        return numbers, list(map(str, numbers)) == list(names)
    rank = {name: n for n, name in enumerate(sorted(names), 1)}
    return [rank[name] for name in names], False


def _records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _plain(table: Floats2D) -> list[list[Any]]:
    """Many readers of VOC's files take nothing but 48 for 48.0."""
    return [[int(v) if v.is_integer() else v for v in row] for row in table.tolist()]


def voc_xml(data: Boxed) -> Files:
    side, corners, sizes = data.side, _plain(data.voc_corners), _plain(data.sizes)

    def fields(keys: str, values: Sequence[Any]) -> list[Any]:
        return [E(key, str(value)) for key, value in zip(keys.split(), values, strict=True)]

    for image, rows in data.rows_by_image():
        root = E.annotation(E.filename(data.file_name(image).rpartition("/")[2]))
        if sizes[image][0] > 0:
            root.append(E.size(*fields("width height", sizes[image])))
        for row in rows:
            if isinstance(side, Detections):
                extra = E.score(repr(float(side.score[row])))
            else:
                extra = E.difficult(str(int(side.difficult[row] or side.crowd[row])))
            box = E.bndbox(*fields("xmin ymin xmax ymax", corners[row]))
            root.append(E.object(E.name(side.class_names[side.label[row]]), extra, box))
        yield f"{data.names[image]}.xml", etree.tostring(root, encoding=str, pretty_print=True)


def yolo(data: Boxed) -> Files:
    side, table = data.side, yolo_numbers(data)
    folder = ""
    if isinstance(side, Detections):
        table = np.column_stack([table, side.score])
        yield "classes.txt", "".join(f"{name}\n" for name in side.class_names)
    else:
        folder, names = f"labels/{data.split}/", dict(enumerate(side.class_names))
        splits = {split: f"images/{split}" for split in ("train", "val", data.split)}
        yield "data.yaml", yaml.safe_dump(splits | {"names": names}, allow_unicode=True)
        for image, file in data.image_files.items():
            yield f"images/{data.split}/{data.file_name(image)}", file
    for image, rows in data.rows_by_image():
        lines = (_line(side.label[row], *table[row].tolist()) for row in rows)
        yield f"{folder}{data.names[image]}.txt", "".join(lines)


def yolo_numbers(data: Boxed) -> Floats2D:
    centred = to_layout(to_corners(data.xywh, "xywh"), "cxcywh")
    table = centred if data.rotated is None else data.rotated
    if data.side.frame == "unit":
        return table
    return np.asarray(table / np.tile(data.sizes[data.side.image], table.shape[1] // 2))


def _line(*cells: object) -> str:
    return " ".join(map(str, cells)) + "\n"


def csv(data: Boxed) -> Files:
    side, header = data.side, ["image", "class"]
    if data.rotated is not None:
        header, table = [*header, *FOUR_CORNERS], data.rotated
    elif has_corners(side.frame) and not data.is_voc:
        header, table = [*header, "xmin", "ymin", "xmax", "ymax"], side.boxes
    else:  # corners would not say that they count from 1
        header, table = [*header, "x", "y", "w", "h"], data.xywh
    more: dict[str, Any] = {}
    if isinstance(side, Detections):
        more["score"] = side.score
    else:
        flags = {"difficult": side.difficult, "iscrowd": side.crowd}
        more |= {name: own for name, own in flags.items() if own.any()}
        if not np.isnan(sizes := data.sizes[side.image]).all():
            more |= {"image_width": sizes[:, 0], "image_height": sizes[:, 1]}
    numbers = _plain(np.column_stack([table, *more.values()]))
    rows = [
        [data.names[image], side.class_names[label], *own]
        for image, label, own in zip(side.image.tolist(), side.label.tolist(), numbers, strict=True)
    ]
    if isinstance(side, GroundTruth):
        blank = [""] * (len(header) + len(more) - 1)
        rows += [[data.names[image], *blank] for image, own in data.rows_by_image() if not own]
    yield "", as_csv([*header, *more], rows)


def voc_results(data: Boxed) -> Files:
    side, corners = data.side, _plain(data.voc_corners)
    assert isinstance(side, Detections)
    for label, name in enumerate(side.class_names):
        rows = np.flatnonzero(side.label == label).tolist()
        lines = (_line(data.names[side.image[n]], float(side.score[n]), *corners[n]) for n in rows)
        yield f"comp4_det_{data.split}_{name}.txt", "".join(lines)


WRITERS: dict[str, Callable[[Boxed], Files]] = {
    "coco": coco,
    "voc-xml": voc_xml,
    "yolo": yolo,
    "csv": csv,
    "voc-results": voc_results,
}

"""The formats. The command's help is made from this list, so it imports no NumPy."""

from typing import Literal, NamedTuple

Side = Literal["gt", "det"]


class Format(NamedTuple):
    name: str  # a value of gt_format and det_format; with _ for -, also its reader's module
    suffixes: tuple[str, ...]
    sides: tuple[Side, ...]
    # What one file holds. A "part" is one image or the whole set, and its reader tells which.
    holds: Literal["image", "class", "set", "part"]
    fast: bool = False  # it also has a scanner, in MODULE_scanner.py

    @property
    def module(self) -> str:
        return self.name.replace("-", "_")


XML, TEXT, TABLE = (".xml",), (".txt",), (".csv", ".tsv")
JSON, MAT = (".json", ".jsonl", ".ndjson", ".odgt"), (".mat",)
_BOTH: tuple[Side, ...] = ("gt", "det")

FORMATS = {
    row.name: row
    for row in (
        Format("voc-xml", XML, _BOTH, "image", fast=True),
        Format("voc-results", TEXT, ("det",), "class"),
        Format("dota-results", TEXT, ("det",), "class"),
        Format("wider-results", TEXT, ("det",), "image"),
        Format("wider-face", MAT, ("gt",), "part"),
        Format("dota", TEXT, ("gt",), "image"),
        Format("coco", JSON, _BOTH, "set", fast=True),
        Format("yolo", TEXT, _BOTH, "image"),
        Format("text", TEXT, _BOTH, "image"),
        Format("csv", TABLE + TEXT, _BOTH, "set"),
        Format("cvat", XML, _BOTH, "set"),
        Format("labelme", JSON, _BOTH, "image"),
        Format("kitti", TEXT, _BOTH, "image"),
        Format("visdrone", TEXT, _BOTH, "image"),
        Format("crowdhuman", JSON, _BOTH, "set"),
        Format("label-studio", JSON, ("gt",), "set"),
        Format("huggingface", JSON, ("gt",), "set"),
        Format("createml", JSON, _BOTH, "part"),
        Format("via", JSON, ("gt",), "part"),
        Format("json-rows", JSON, _BOTH, "part"),
        Format("csv-per-image", TABLE, _BOTH, "image"),
        Format("ultralytics-json", JSON, ("det",), "image"),
        Format("roboflow", JSON, ("det",), "image"),
        Format("mmdet", JSON, ("det",), "image"),
        Format("darknet-json", JSON, ("det",), "set"),
    )
}
SUFFIXES = frozenset(suffix for row in FORMATS.values() for suffix in row.suffixes)


def names_for(side: Side) -> tuple[str, ...]:
    return tuple(row.name for row in FORMATS.values() if side in row.sides)

"""What is public about a benchmark: its images and its classes, without any labels."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...dataset import GroundTruth
from ...findings import Findings, Place
from ...formats.options import ReadOptions
from ...io.files import File
from ...io.images import short_ids
from ...io.json_text import id_text, parse_json
from ...io.text import peek
from ...loading.class_lists import VOC_CLASSES, read_class_list
from ...loading.image_sets import read_image_set
from ...loading.load import truth_from

Id = int | str  # as COCO JSON spells one


@dataclass(frozen=True)
class Benchmark:
    images: GroundTruth  # without objects: what detections are read against
    voc_ids: Sequence[str]  # per image
    coco_ids: Sequence[Id]  # per image
    categories: Mapping[str, Id]  # by class name; empty if nobody listed the classes
    official: bool  # the categories are an image-info file's, and not those of `classes`

    def expecting(self, classes: Sequence[str]) -> GroundTruth:
        """Return the images, with these classes unless the benchmark's own file has some."""
        if self.official:
            return self.images
        return replace(self.images, class_names=classes, category_ids=None)

    def voc_classes(self, found: Sequence[str]) -> Sequence[str] | None:
        """Return the classes that need a results file, or None if there is no telling.

        A model's list may hold a background or COCO's classes besides the 20.
        """
        if self.categories:
            holds_voc = not self.official and self.categories.keys() >= set(VOC_CLASSES)
            return VOC_CLASSES if holds_voc else list(self.categories)
        known = set(VOC_CLASSES).intersection(found)
        mostly_voc = 2 * len(known) > len(found) or len(known) in (len(found), len(VOC_CLASSES))
        return VOC_CLASSES if mostly_voc else None


def read_benchmark(image_set: Any, options: ReadOptions, findings: Findings) -> Benchmark:
    """Read a list of images or a COCO image-info file, and the list of classes if there is one."""
    source = File.at(image_set) if isinstance(image_set, str | os.PathLike) else image_set
    if isinstance(source, File) and (source.suffix == ".json" or peek(source).lstrip()[:1] == "{"):
        images, coco_ids = _image_info(source, options, findings)
        names = images.file_names or ()
        voc_ids = short_ids(names if names and all(names) else images.image_ids)
    else:
        listed = read_image_set(source, encoding=options.encoding, findings=findings)
        images = unlabelled(listed.ids, ())
        voc_ids = short_ids(listed.ids)
        coco_ids = _as_numbers(voc_ids)
    categories = dict(zip(images.class_names, images.category_ids or (), strict=False))
    if official := bool(categories):
        return Benchmark(images, voc_ids, coco_ids, categories, official)
    if options.classes is not None:
        new_names = options.new_names()
        for number, name in read_class_list(options.classes, options.encoding).items():
            categories.setdefault(new_names.get(name, name), number)
    return Benchmark(images, voc_ids, coco_ids, categories, official)


def unlabelled(ids: Sequence[str], classes: Sequence[str]) -> GroundTruth:
    none = np.zeros(0, np.int32)
    return GroundTruth(
        image_ids=ids, class_names=classes, image=none, label=none, boxes=np.zeros((0, 4))
    )


def _image_info(
    file: File, options: ReadOptions, findings: Findings
) -> tuple[GroundTruth, list[Id]]:
    document = parse_json(file.read(), file.label, options.encoding)
    entries = document.get("images") if isinstance(document, dict) else None
    if not entries:
        remedy = "Give a list with one image on each line, or a COCO image-info file."
        raise Place(file.label).error("image-set", "the JSON has no table of images", remedy)
    tables = {"images": entries, "categories": document.get("categories"), "annotations": []}
    # The server's class names are not ours to rename.
    images = truth_from(tables, ReadOptions(similar_classes="keep"), findings)
    given = (entry.get("id") for entry in entries if isinstance(entry, dict))
    strings = {id_text(value): value for value in given if isinstance(value, str)}
    return images, [strings.get(key) or _as_numbers([key])[0] for key in images.image_ids]


def _as_numbers(ids: Sequence[str]) -> list[Id]:
    """COCO's image 000000000139.jpg has the id 139."""
    if all(re.fullmatch("-?[0-9]{1,40}", name) for name in ids):
        numbers: list[Id] = list(map(int, ids))
        if len(set(numbers)) == len(ids):
            return numbers
    return list(ids)

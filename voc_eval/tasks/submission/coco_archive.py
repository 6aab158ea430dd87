"""Checking zipped COCO results: the one file, and each record as pycocotools reads it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ...findings import Findings, Phrase, Place, shown
from ...formats.options import ReadOptions
from ...io.files import File, Source
from ...io.limits import screen_json
from ...io.text import whole_number
from ...output import counted
from .benchmark import Benchmark
from .checks import REWRITE, check_boxes, gave_up, note_strays
from .layout import COCO_NAME

_KEYS = ("image_id", "category_id", "bbox", "score")
_NUMBERS = {int, float}


def check_coco(source: Source, benchmark: Benchmark, findings: Findings) -> list[str]:
    """Report the problems, and return what was read, in words."""
    file = _results_file(source, findings)
    screen_json(data := file.read(), file.label)
    try:
        records = msgspec.json.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        cause = f"it is not plain JSON in UTF-8 ({error})"
        raise Place(file.label).error("bad-json", cause, REWRITE) from None
    if not isinstance(records, list) or not records:
        cause = "it is not a list of results" if records != [] else "the list of results is empty"
        raise Place(file.label).error("no-results", cause, REWRITE)
    known = {"image_id": set(benchmark.coco_ids), "category_id": set(benchmark.categories.values())}
    if not benchmark.categories:
        message = "Category ids were not checked"
        advice = Phrase("Give the image-info JSON as {image_set}.")
        findings.warn("unchecked-classes", message, advice=advice)
    bad = 0
    for number, record in enumerate(records, 1):
        if faults := list(_faults(record, known)):
            place = Place(file.label, None, f"result {number}")
            for kind, cause in faults:
                findings.refuse(place.error(kind, cause, REWRITE))
            bad += any(kind.startswith("bad-") for kind, _ in faults)
            if gave_up(bad, place, findings):
                break
    count = len(records)
    del records
    if not findings.errors:
        ids, results = list(map(str, benchmark.coco_ids)), Source(file.label, [file], single=True)
        options = ReadOptions(det_format="coco")
        check_boxes(results, ids, (), options, findings)
    images = counted(len(benchmark.coco_ids), "image")
    return [f"COCO results in {source.name}: {count:,} for {images}"]


def _results_file(source: Source, findings: Findings) -> File:
    file, *others = source.having(".json")
    if others:
        cause = f"it contains {len(others) + 1:,} JSON files, and only {file.path} was read"
        findings.refuse(Place(source.name).error("layout", cause, "Pack one file."))
    if file.folder:
        cause = "it is in a folder instead of at the top level of the archive"
        findings.refuse(
            Place(file.label).error("layout", cause, "Pack the file without its folder.")
        )
    if not COCO_NAME.fullmatch(file.name):
        message = "COCO recommends a name such as detections_test-dev2017_model_results.json"
        findings.warn("file-name", message, [file.name])
    note_strays([other.path for other in source.files if other.suffix != ".json"], findings)
    return file


def _faults(record: Any, known: dict[str, set[Any]]) -> Iterator[tuple[str, str]]:
    """Yield kind and cause. A foreign id joins `known`, so that it is reported once."""
    if type(record) is dict and not record.keys().isdisjoint(("segmentation", "keypoints")):
        record = {"bbox": [0] * 4} | record  # the server makes a box from the shape
    if missing := [key for key in _KEYS if type(record) is not dict or key not in record]:
        yield "bad-record", f"it has no {missing[0]}"
        return
    for key, kind in (("image_id", "unknown-image"), ("category_id", "unknown-class")):
        if type(value := record[key]) not in (int, float, str):
            yield "bad-record", f"{key} is {shown(value)}"
        elif known[key] and value not in known[key]:
            spelt = any(other in known[key] for other in _other_spellings(value))
            fault = "mixes up numbers and strings" if spelt else "is not in the benchmark"
            yield kind, f"{key} {shown(value)} {fault}"
            known[key].add(value)
    box = record["bbox"]
    if type(box) is not list or len(box) != 4 or not _NUMBERS.issuperset(map(type, box)):
        yield "bad-number", f"bbox is {shown(box)}, not four numbers"
    if type(record["score"]) not in _NUMBERS:
        yield "bad-number", f"score is {shown(record['score'])}, not a number"


def _other_spellings(value: float | str) -> list[int | str]:
    """pycocotools tells 42 from "42"."""
    if isinstance(value, str):
        return [number] if (number := whole_number(value)) is not None else []
    return [str(value)]

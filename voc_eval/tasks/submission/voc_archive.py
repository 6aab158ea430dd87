"""Checking the VOC archive: its layout, its names, and each line as the devkit reads it."""

import io
import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...findings import Findings, InputError, Phrase, Place, shown
from ...formats.options import ReadOptions
from ...io import limits
from ...io.files import File, Source
from ...output import counted
from .benchmark import Benchmark
from .checks import REWRITE, SPACED_ID, check_boxes, gave_up, note_strays
from .layout import FOLDER, NAME, TASKS, years_and_sets
from .masks import MaskRules, check_masks, meant_as_masks

_FIELDS = {"det": "id score xmin ymin xmax ymax", "cls": "id score"}
_OTHER_TASKS = re.compile(r"results/VOC\d{4}/(Action|Layout)/")


def check_voc(
    source: Source, benchmark: Benchmark, rules: MaskRules, findings: Findings
) -> list[str]:
    """Report the problems, and return what was read, in words."""
    read, lines = [], _Lines(benchmark.voc_ids, findings)
    masks = meant_as_masks(source, benchmark.voc_ids)
    others = sorted(set(source.files).difference(masks), key=lambda file: file.path)
    competitions = _by_competition(replace(source, files=others), findings)
    _check_one_entry(source, findings)
    if not competitions and not any(file.suffix == ".png" for file in masks):
        cause = "it contains no file such as results/VOC2012/Main/comp4_det_test_car.txt"
        cause += ", and no mask in results/VOC2012/Segmentation/comp6_test_cls"
        findings.refuse(Place(source.name).error("no-results", cause, REWRITE))
    for competition, files in competitions.items():
        task = TASKS[competition]
        counts = {name: lines.check(file, task) for name, file in files.items()}
        _check_classes(source.name, competition, files, benchmark, findings)
        if empty := [files[name].name for name, count in counts.items() if not count]:
            findings.warn("empty-file", "Some results files are empty", empty, len(empty))
        if task == "det" and not findings.errors:
            results = Source(source.name, list(files.values()))
            options = ReadOptions(det_format="voc-results", similar_classes="keep")
            check_boxes(results, benchmark.voc_ids, list(files), options, findings)
        read.append(
            f"{competition} in {source.name}: {counted(sum(counts.values()), 'result')} for "
            f"{counted(len(files), 'class')} and {counted(len(lines.ids), 'image')}"
        )
    return read + check_masks(source, masks, benchmark.voc_ids, rules, findings)


def _by_competition(source: Source, findings: Findings) -> dict[str, dict[str, File]]:
    """Return the results files by competition and class, misplaced ones too."""
    competitions: dict[str, dict[str, File]] = defaultdict(dict)
    for file in source.files:
        place = Place(file.label)
        name, folder = NAME.fullmatch(file.name), FOLDER.fullmatch(file.folder)
        if _OTHER_TASKS.match(file.path):
            message = "Results of other tasks were not checked"
            findings.warn("unread-file", message, [file.path])
            continue
        if not (name or folder or re.search(r"(?i)(det|cls)_", file.name)):
            note_strays([file.path], findings)
            continue
        if not folder and source.folder is None:
            remedy = "Pack the results folder itself: tar czf results.tar.gz results"
            findings.refuse(place.error("layout", "it is not in results/VOC<year>/Main/", remedy))
        if not name or TASKS[name["competition"]] != name["task"]:
            cause = (
                "the name is not like comp4_det_SET_CLASS.txt (comp3 or comp4) or "
                "comp2_cls_SET_CLASS.txt (comp1 or comp2)"
            )
            findings.refuse(place.error("file-name", cause, REWRITE))
            continue
        first = competitions[name["competition"]].setdefault(name["name"], file)
        if first is not file:
            cause = f"this file and {first.path} both contain the class {shown(name['name'])}"
            findings.refuse(place.error("repeated-class", cause, "Keep one of them."))
    return competitions


def _check_one_entry(source: Source, findings: Findings) -> None:
    years, sets = years_and_sets(source.files)
    for what, found in (("years", [f"VOC{year}" for year in years]), ("image sets", sets)):
        if len(found) > 1:
            cause = f"it contains results for several {what}: {', '.join(found[:10])}"
            remedy = "Make one archive for each."
            findings.refuse(Place(source.name).error("several-sets", cause, remedy))


def _check_classes(
    archive: str,
    competition: str,
    files: Mapping[str, File],
    benchmark: Benchmark,
    findings: Findings,
) -> None:
    if (classes := benchmark.voc_classes(list(files))) is None:
        message = "The classes are not VOC's"
        advice = Phrase("To check that none is missing, give {classes:FILE}.")
        findings.warn("not-voc-classes", message, files, len(files), advice)
        return
    otherwise = Phrase("If the benchmark has other classes, list them with {classes:FILE}.")
    for name in classes:
        if name not in files:
            cause = f"{competition} has no file for the class {shown(name)}"
            remedy = Phrase(
                "Add it{}. {}",
                ", even if it is empty" if TASKS[competition] == "det" else "",
                otherwise,
            )
            findings.refuse(Place(archive).error("missing-class", cause, remedy))
    for name, file in files.items():
        if name not in classes:
            cause = f"the benchmark has no class {shown(name)}"
            remedy = Phrase("Rename or remove the file. {}", otherwise)
            findings.refuse(Place(file.label).error("unknown-class", cause, remedy))


class _Lines:
    """Holds lines against the image set. A foreign id is reported once for the whole archive."""

    def __init__(self, ids: Sequence[str], findings: Findings) -> None:
        self.ids = {name.encode(errors="replace") for name in ids}
        self._example = ids[0]
        self._foreign: set[bytes] = set()
        self._findings = findings

    def check(self, file: File, task: str) -> int:
        """Return how many results the file holds."""
        data, width, count, bad = file.read(), _FIELDS[task].count(" "), 0, 0
        if json.detect_encoding(data) != "utf-8":
            cause = "the file is UTF-16, or starts with a byte order mark"
            self._findings.refuse(Place(file.label, 1).error("encoding", cause, REWRITE))
            return len(data)
        seen: set[bytes] = set()
        for number, line in enumerate(io.BytesIO(data), 1):
            if line.isspace():
                if number - count > max(limits.FREE_ITEMS, limits.LINES_PER_BOX * count):
                    cause = "the file has over a million blank lines"
                    self._findings.refuse(Place(file.label).error("limit", cause, REWRITE))
                    break
                continue
            count += 1
            fields = line.split() if len(line) <= limits.LINE_CHARACTERS else []
            image, numbers = b" ".join(fields[:-width]), fields[-width:]
            if task == "cls":
                seen.add(image)
            is_known = image in self.ids or image in self._foreign
            if len(fields) == width + 1 and is_known and _are_numbers(numbers, task):
                continue
            if error := self._fault(Place(file.label, number), image, numbers, task):
                self._findings.refuse(error)
                bad += error.kind != "unknown-image"
                if gave_up(bad, Place(file.label, number), self._findings):
                    break
        if task == "cls" and count and not bad:
            self._check_scores(file, count, seen)
        return count

    def _check_scores(self, file: File, count: int, images: set[bytes]) -> None:
        if len(images) < count:
            message = "Some files have several scores for an image, and only the last one counts"
            self._findings.warn("repeated-score", message, [file.name])
        if not self.ids <= images:
            message = "Some images have no score in a file, so they are ranked last"
            self._findings.warn("unscored-image", message, [file.name])

    def _fault(
        self, place: Place, image: bytes, numbers: list[bytes], task: str
    ) -> InputError | None:
        if not image or (b" " in image and image not in self.ids):
            cause = f"the line is not `{_FIELDS[task]}`, with spaces between the fields"
            return place.error("bad-line", cause, REWRITE)
        if bad := [text for text in numbers if not _are_numbers([text], task)]:
            return place.error("bad-number", f"{_shown(bad[0])} is not a finite number", REWRITE)
        if image in self.ids:
            self._findings.warn("spaced-id", SPACED_ID, [place])
        elif image not in self._foreign:
            self._foreign.add(image)
            cause = f"the image {_shown(image)} is not in the set, whose ids look like "
            remedy = Phrase(
                "Check {image_set}. voc-eval submit {unknown_images:skip} skips such images."
            )
            return place.error("unknown-image", cause + shown(self._example), remedy)
        return None


def _are_numbers(fields: Sequence[bytes], task: str) -> bool:
    """A classifier's infinite score can be ranked. `float` alone would take 1_000."""
    try:
        total = sum(map(float, fields))
    except ValueError:
        return False
    usable = math.isfinite(total) or (task == "cls" and math.isinf(total))
    return usable and b"_" not in b"".join(fields)


def _shown(text: bytes) -> str:
    return shown(text.decode(errors="replace"))

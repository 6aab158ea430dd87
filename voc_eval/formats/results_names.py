"""What the usual names of VOC results files say: the task, the image set and the class."""

import re
from collections.abc import Sequence

from ..io.files import File

# py-faster-rcnn puts a random word after comp4, and ssd.pytorch leaves comp4 out.
DEVKIT_NAME = re.compile(r"(?:.*?[_-])??det_(?P<set>[^_]+)_(?P<name>.+)", re.IGNORECASE)
CLASSIFIER_NAME = re.compile(DEVKIT_NAME.pattern.replace("det_", "cls_"), re.IGNORECASE)
DOTA_NAME = re.compile(r"task1_(?P<name>.+)", re.IGNORECASE)
PREDICTIONS = "predictions.json"  # as Ultralytics calls its results
SET_NAME = re.compile(r"(train|val|trainval|test)\d*", re.IGNORECASE)
_CLASSIFICATION = re.compile(r"comp\d.*_(cls|action)_[^_]+_.+", re.IGNORECASE)


def is_results_name(file: File) -> bool:
    match = DEVKIT_NAME.fullmatch(file.stem)
    usual = match and (file.stem.lower().startswith("comp") or SET_NAME.fullmatch(match["set"]))
    return bool(usual)


def is_classification(file: File) -> bool:
    return file.suffix == ".txt" and bool(_CLASSIFICATION.fullmatch(file.stem))


def named_set(files: Sequence[File], name: re.Pattern[str] = DEVKIT_NAME) -> str | None:
    """Return the image set that all results files name, if there is just one."""
    texts = (file for file in files if file.suffix in (".txt", ".csv", ".tsv"))
    sets = {match["set"] for file in texts if (match := name.fullmatch(file.stem))}
    return sets.pop() if len(sets) == 1 else None

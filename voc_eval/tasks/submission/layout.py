"""What the files in an archive are called."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...formats.options import bad_option
from ...io.files import File

# Odd numbers are for models trained on VOC trainval alone.
TASKS = {
    "comp1": "cls",
    "comp2": "cls",
    "comp3": "det",
    "comp4": "det",
    "comp5": "seg",
    "comp6": "seg",
}
FOLDER = re.compile(r"results/VOC(?P<year>\d{4})/Main")
NAME = re.compile(r"(?P<competition>comp[1-4])_(?P<task>cls|det)_(?P<set>[^_]+)_(?P<name>.+)\.txt")
MASK_FOLDER = re.compile(r"results/VOC(?P<year>\d{4})/Segmentation/comp[56]_(?P<set>[^_/]+)_cls")
COCO_NAME = re.compile(r"(detections|person_keypoints)_[^_]+_.+_results\.json")
_UNFIT = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|\ud800-\udfff]')  # in a file name, on some system
_LONGEST_NAME = 255  # bytes


@dataclass(frozen=True)
class Entry:
    """What is entered: the competition of one year, on one image set."""

    year: int
    competition: str
    set_name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[1-9]\d{3}", str(self.year)):
            raise bad_option("year", self.year, "Give four digits, such as 2012.")
        if self.competition not in TASKS:
            raise bad_option("competition", self.competition, f"Use one of: {', '.join(TASKS)}.")
        if not re.fullmatch(r"[A-Za-z0-9-]{1,40}", self.set_name):
            raise bad_option(
                "set_name", self.set_name, "Use only letters, digits and -, for example test."
            )

    @property
    def task(self) -> str:
        return TASKS[self.competition]

    def file_name(self, class_name: str) -> str:
        return f"{self.competition}_{self.task}_{self.set_name}_{class_name}.txt"

    def voc_path(self, class_name: str) -> str:
        return f"results/VOC{self.year}/Main/{self.file_name(class_name)}"

    def can_name(self, class_name: str) -> bool:
        return is_file_name(self.file_name(class_name))

    def mask_path(self, image: str) -> str:
        folder = f"{self.competition}_{self.set_name}_cls"
        return f"results/VOC{self.year}/Segmentation/{folder}/{image}.png"

    def coco_path(self, archive: str, keypoints: bool) -> str:
        """COCO asks that the zip and its file have one name, so a fitting stem is taken over."""
        task = "person_keypoints" if keypoints else "detections"
        own = f"{archive}.json"
        usual = f"{task}_{self.set_name}{self.year}_model_results.json"
        return own if COCO_NAME.fullmatch(own) else usual


def is_file_name(name: str) -> bool:
    return not _UNFIT.search(name) and len(name.encode()) <= _LONGEST_NAME


def years_and_sets(files: Sequence[File]) -> tuple[list[str], list[str]]:
    """Return the years and the image sets that the paths in a VOC archive name."""
    folders = {file.folder for file in files}
    masks = list(filter(None, map(MASK_FOLDER.fullmatch, folders)))
    years = {match["year"] for match in (*map(FOLDER.fullmatch, folders), *masks) if match}
    names = (NAME.fullmatch(file.name) for file in files)
    return sorted(years), sorted({match["set"] for match in (*names, *masks) if match})

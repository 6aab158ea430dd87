"""What text files of detections are named after.

`cat.txt` with `a 0.9 1 1 9 9` and `a.txt` with `cat 0.9 1 1 9 9` have one grammar. Only the names
in the ground truth tell a file for each class from a file for each image.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from ..findings import Place
from ..formats.column_map import given_columns
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..formats.results_names import DEVKIT_NAME, DOTA_NAME, SET_NAME
from ..formats.sample import Sample
from ..io.files import File
from ..io.text import clean, count_numbers, number, whole_number
from .image_index import UNKNOWN, find_images


def other_format(files: Sequence[File], truth: RawAnnotations, context: ReadContext) -> str | None:
    """Return the format of files that read as per-image text, if their names say that it is not."""

    def are_images(names: Collection[str]) -> list[bool]:
        found = find_images(list(names), truth.images, truth.file_names, are_ids=False)
        return [position != UNKNOWN for position in found.positions]

    classes = {*truth.classes, *context.options.new_names()}
    numbered = {*classes, *map(str, range(len(truth.classes) + 1))}
    stems = [clean(file.stem) for file in files]
    stem_names_class = any(s in numbered or _frames(s, classes) for s in stems[:100])
    if columns := given_columns(context):
        by_class = columns.image and "class" not in columns.at
        if not by_class and (not (columns.image or "id" in columns.at) or any(are_images(stems))):
            return None
        return "csv" if by_class and len(files) == 1 and not stem_names_class else "voc-results"
    rows = [row for file in files[:20] for row in Sample(file, context, False).box_rows]
    if rows and stem_names_class and not any(are_images(stems)):
        if {*map(count_numbers, rows)} == {*map(len, rows)} == {5} and all(
            0 < (number(row[0]) or 0) < 1 for row in rows
        ):
            cause = "the lines have a score and a bounding box, but no image id"
            remedy = "Write each image's id at the start of its lines."
            raise Place(files[0].label, 1).error("bad-line", cause, remedy)
        if {*map(len, rows)} == {10} and all(count_numbers(row[1:]) == 9 for row in rows):
            return "dota-results"
    heads = {" ".join(row[:-5]) for row in rows if len(row) > 5}
    # YOLO's classes 0, 1, 2 may be image ids by chance, but they are few.
    numbers = all(whole_number(head) is not None for head in heads)
    few = len(heads) <= len(truth.classes) + 1 and not any(h[:1] == "0" != h for h in heads)
    heads_are_classes = heads <= classes or (numbers and few)
    if any(named := are_images(stems)):
        only_classes = numbered.issuperset(stems) or not (numbers or all(named))
        by_class = only_classes and not heads_are_classes and all(are_images(heads))
        return "voc-results" if by_class else None
    listed = are_images(heads)
    if not classes.isdisjoint(stems) or (any(listed) and stem_names_class):
        return "voc-results"
    if any(listed) and not heads_are_classes and not (numbers and _are_fractions(rows)):
        return "voc-results"
    firsts = {row[0] for row in rows}
    is_table = any(are_images(firsts - numbered)) or (
        all(are_images(firsts)) and {len(row) for row in rows} == {7}
    )
    return "csv" if len(files) == 1 and is_table else None


def _are_fractions(rows: Sequence[Sequence[str]]) -> bool:
    return all(
        cell.startswith(("0", "1", ".", "-0")) and "." in cell for r in rows for cell in r[1:5]
    )


def classes_in(files: Sequence[File], classes: Sequence[str]) -> list[str]:
    """Return the class of each results file. An unusual name is searched for one of `classes`."""
    stems = [clean(file.stem) for file in files]
    frames = Counter(frame for stem in stems for frame in _frames(stem, classes))
    return [_class_in(stem, frames) for stem in stems]


def _frames(stem: str, classes: Collection[str]) -> list[tuple[str, str]]:
    """Return the text before and after each class name that stands in the stem as a word."""
    frames = []
    for name in classes:
        if (start := stem.lower().rfind(name.lower())) >= 0:
            before, after = stem[:start], stem[start + len(name) :]
            if not before[-1:].isalnum() and not after[:1].isalnum():
                frames.append((before, after))
    return frames


def _class_in(stem: str, frames: Counter[tuple[str, str]]) -> str:
    if dota := DOTA_NAME.fullmatch(stem):
        return dota["name"]
    devkit = DEVKIT_NAME.fullmatch(stem)
    if devkit and SET_NAME.fullmatch(devkit["set"]):
        # Unless every file goes on in the same way, as with the set "val_small".
        longer = [frame for frame in frames if len("".join(frame)) > devkit.start("name")]
        usual = frames[stem[: devkit.start("name")], ""]
        if usual or max((frames[frame] for frame in longer), default=0) < 2:
            return devkit["name"]
    # The frame that most files share; of two, the one that leaves the longer name.
    for before, after in sorted(frames, key=lambda frame: (-frames[frame], len("".join(frame)))):
        if stem.startswith(before) and stem.endswith(after) and len(stem) > len(before + after):
            return stem[len(before) : len(stem) - len(after)]
    return devkit["name"] if devkit else stem

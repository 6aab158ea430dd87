"""A data.yaml, read as Ultralytics' loader reads it.

Each image has its labels at its own path, with the last `images` changed to `labels` and the
extension to .txt. Without that file it has no objects.
"""

import os
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from ..findings import Findings, InputError, Phrase, Place, Words, shown
from ..formats.context import ReadContext
from ..io.files import File, Source, exists, from_here, is_file, list_folder
from ..io.images import as_path, bare
from ..io.text import clean, number, read_lines
from .class_lists import LIST_NAMES, pose_width, read_yaml
from .folders import open_source
from .image_sets import spellings, split_of

_IMAGE_SUFFIXES = (
    *(".avif", ".bmp", ".dng", ".heic", ".heif", ".jp2", ".jpeg", ".jpg", ".mpo", ".pfm"),
    *(".png", ".tif", ".tiff", ".webp"),
)
_SPLIT_KEYS = ("train", "val", "validation", "test", "minival")


@dataclass
class Split:
    name: str
    named: bool  # by `image_set`, which otherwise narrows `val`
    has_names: bool
    poses: bool
    pose_width: int
    facts: dict[str, Any]
    labels: Source = field(default_factory=lambda: Source(""))
    # With `image_files`, `labels` has one file for each. Without, it is a folder like any other.
    image_files: list[File] = field(default_factory=list)
    image_folder: Path | None = None
    left_out: list[str] = field(default_factory=list)  # images whose file is missing
    unlabelled: list[str] = field(default_factory=list)
    listed: Path | None = None  # a list whose paths lead nowhere, and so can only be ids


def open_split(file: File, context: ReadContext) -> Split:
    document = read_yaml(file, context.options.encoding)
    document = document if isinstance(document, dict) else {}
    wanted = given if isinstance(given := context.options.image_set, str) else ""
    named = next((key for key in (wanted, *spellings(wanted)) if key in document), None)
    name = named or ("validation" if "validation" in document and "val" not in document else "val")
    poses, facts = "kpt_shape" in document, facts_in(document, file)
    split = Split(name, bool(named), "names" in document, poses, pose_width(document), facts)
    entries = entry if isinstance(entry := document.get(name), list) else [entry]
    targets = [_locate(entry, document, name, file, context) for entry in entries or [None]]
    # The loader follows links first. Where that finds no labels, they lie beside the links.
    ways: list[Callable[[Path], str]] = [os.path.realpath, os.path.abspath]
    if all(_same_labels(target) for target in targets):
        del ways[0]  # so that no message shows where a link leads
    for spell in ways:
        if _pair_up([Path(spell(target)) for target in targets], split, context):
            return split
    return _labels_alone(targets, file, split)


def facts_in(document: dict[str, Any], file: File) -> dict[str, Any]:
    """Return what the file adds to the `Declared` of its labels."""
    given = document.get("kpt_oks_sigmas") or []
    sigmas = [number(text) if isinstance(text, str) else None for text in given]
    if not all(sigma and sigma > 0 for sigma in sigmas):
        cause = "kpt_oks_sigmas is not a list of positive numbers"
        raise Place(file.label).error("sigmas", cause, "Give one for each keypoint.")
    return {"benchmark": "ultralytics", "repeats_count_once": True, "sigmas": sigmas}


def lists_in(document: dict[str, Any], file: File, context: ReadContext) -> dict[str, File]:
    """Return the images of each split that its folder's name does not show."""
    lists, trial = {}, replace(context, findings=Findings())
    for key in _SPLIT_KEYS:
        if isinstance(entry := document.get(key), str) and not split_of(as_path(entry)):
            with suppress(InputError):  # the labels can be read without it
                paths = _listed_images(_locate(entry, document, key, file, trial), trial)
                lists[key] = File(key, file.label, "\n".join(paths).encode())
    return lists


def _locate(
    entry: Any, document: dict[str, Any], name: str, file: File, context: ReadContext
) -> Path:
    if not isinstance(entry, str) or not entry:
        splits = ", ".join(key for key in _SPLIT_KEYS if document.get(key))
        remedy: Words = (
            Phrase("Choose one of these with {image_set}: {}.", splits)
            if splits
            else "Add the path of its images."
        )
        raise Place(file.label).error("unreadable", f"it has no `{name}` entry", remedy)
    entry, root, beside = entry.replace("\\", "/"), document.get("path"), Path(file.label).parent
    roots = [beside]
    if isinstance(root, str) and root:  # from the working folder; then where data sets usually are
        roots = [Path(root), beside / root, Path("datasets", root)]
    paths = (Path(start, end) for start in roots for end in (entry, entry.removeprefix("../")))
    if found := list(filter(exists, paths)):
        for other in {path.resolve() for path in found} - {found[0].resolve()}:
            message = (
                "A path in the data.yaml matches several folders, so the one that Ultralytics "
                "would choose was used"
            )
            context.findings.warn(
                "several-places", message, [f"{found[0]}, not {from_here(other)}"]
            )
        return found[0]
    # The paths are those of another machine, and the data set has moved with its data.yaml.
    parts = [part for part in entry.split("/") if part not in ("", ".", "..")]
    for path in (beside.joinpath(*parts[n:]) for n in range(max(len(parts) - 1, 1))):
        if exists(path):
            context.findings.remark(f"{entry} does not exist, so {path} was used")
            return path
    cause = f"its `{name}` entry {shown(entry)} does not exist"
    remedy = Phrase(
        "Correct its paths, or give the folder of labels instead and pass this file as {classes}."
    )
    raise Place(file.label).error("unreadable", cause, remedy)


def _pair_up(targets: list[Path], split: Split, context: ReadContext) -> bool:
    """Find the images and their labels. Returns whether any image has them."""
    listed = [image for target in targets for image in _listed_images(target, context)]
    image_files = sorted({image for image in listed if is_file(image)})
    labels = {
        clean(Path(file.label).as_posix()[: -len(".txt")]): file.label
        for target in targets
        if target.is_dir() and exists(folder := _labels_for(f"{target.as_posix()}/"))
        for file in list_folder(folder)
        if file.suffix == ".txt"
    }
    stems = {image: _labels_for(bare(image)) for image in image_files}
    labels |= {
        stem: f"{stem}.txt" for stem in {*stems.values()} - {*labels} if exists(f"{stem}.txt")
    }
    if labels.keys().isdisjoint(stems.values()):
        return False
    folder = posixpath.commonpath({posixpath.dirname(image) for image in image_files})
    near_folder = cache(from_here)

    def near(path: str) -> str:
        return posixpath.join(near_folder(posixpath.dirname(path)), posixpath.basename(path))

    sharing, files = Counter(map(bare, image_files)), []
    for image in sorted(image_files, key=lambda image: stems[image] not in labels):
        path = image[len(folder) :].lstrip("/")
        split.image_files.append(File(path, near(image)))
        path = path if sharing[bare(image)] > 1 else bare(path)  # a.jpg and a.png are two images
        label = labels.get(stems[image])
        files.append(File(f"{path}.txt", near(label or image), None if label else b""))
    split.labels, split.image_folder = (
        Source(near(_labels_for(f"{folder}/")[:-1]), files),
        Path(folder),
    )

    bare_images = {near(image) for image in image_files if stems[image] not in labels}
    split.unlabelled = [file.path for file in split.image_files if file.label in bare_images]
    used = set(stems.values())
    orphans = [label for stem, label in labels.items() if stem not in used]
    split.left_out = [Path(path).stem for path in (*orphans, *({*listed} - {*image_files}))]
    for kind, message, names in (
        (
            "label-without-picture",
            "Skipped labels that have no image, as Ultralytics does",
            [label for label in orphans if Path(label).stem.lower() not in LIST_NAMES],
        ),
        (
            "missing-picture",
            "Skipped listed images that do not exist, as Ultralytics does",
            sorted({*listed} - {*image_files}),
        ),
        (
            "repeated-image",
            "The split lists some images more than once, and each counts once",
            [image for image, count in Counter(listed).items() if count > 1],
        ),
    ):
        if names:
            context.findings.warn(kind, message, map(from_here, names), len(names))
    return True


def _listed_images(target: Path, context: ReadContext) -> Iterator[str]:
    """In a list, `./` is the list's own folder, and any other path is as it is written."""
    if target.is_dir():
        paths = [file.label for file in list_folder(str(target))]
    else:
        lines = map(clean, read_lines(File.at(target), context.options.encoding))
        paths = [
            str(target.parent / as_path(line)) if line.startswith(("./", ".\\")) else as_path(line)
            for line in lines
        ]
    for path in paths:
        if path.lower().endswith(_IMAGE_SUFFIXES):
            yield Path(os.path.abspath(path)).as_posix()  # noqa: PTH100 (links stay as they are)


def _same_labels(target: Path) -> bool:
    beside, followed = (
        _labels_for(f"{p.as_posix()}/") for p in (target.absolute(), target.resolve())
    )
    return os.path.realpath(beside) == os.path.realpath(followed)


def _labels_for(path: str) -> str:
    return "/labels/".join(path.rsplit("/images/", 1))


def _labels_alone(targets: list[Path], yaml: File, split: Split) -> Split:
    """The images were not copied, or have moved: all the labels of the split are its images."""
    target = targets[0]
    if target.is_dir():
        folders = [Path(_labels_for(f"{target.absolute().as_posix()}/")), target]
        split.image_folder = target
    else:
        folders = [target.parent / "labels", target.parent]
        split.listed = target
    if len(targets) > 1:
        cause = f"no image of its `{split.name}` entry has labels"
        raise Place(yaml.label).error(
            "unreadable", cause, Phrase("Give a folder of labels instead, together with {classes}.")
        )
    split.labels = open_source(from_here(next(folder for folder in folders if folder.is_dir())))
    return split

"""From the ground truth that a user names to its rows: recognise, pick the files and read."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..dataset import GroundTruth
from ..findings import InputError, Option, Phrase, within_memory
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..formats.registry import Format
from ..formats.results_names import (
    PREDICTIONS,
)
from ..io.files import IMAGE_SUFFIXES, File, Source
from ..io.images import by_image, own_folders
from . import image_sets
from .class_lists import class_list_near, files_around, pose_width, read_class_list, yaml_with
from .folders import folder_with, image_folder, list_images, opened, stated_year, voc_folder
from .image_index import AMBIGUOUS, Index
from .image_sets import Selection, choose_images, in_split, split_of
from .recognise import recognise
from .selection import Side, paired_with_files, selected
from .sources import read_files, read_object

# How file managers name a duplicate. A number alone is also how they rename a batch of images.
_COPY = re.compile(
    r"(?P<name>.+?)((?P<word> (- )?\(?copy\)?)( \(?\d+\)?)?| ?\(\d+\))", re.IGNORECASE
)


def read_truth(given: Any, context: ReadContext, named: str | None) -> Side:
    """Read the images of the option, or of the set that the results are `named` after, or all."""
    with within_memory(given):
        if not isinstance(source := opened(given, context.findings), Source):
            return _truth_in_memory(source, named, context)
        if source.single and source.files[0].suffix in (".yaml", ".yml"):
            return _read_data_yaml(source.files[0], context)
        if yaml := _yaml_beside_runs(source, context):
            return _read_data_yaml(yaml, context)
        return _truth_in_files(source, named, context)


def _truth_in_memory(given: Any, named: str | None, context: ReadContext) -> Side:
    options, side = context.options, read_object(given, "the given data", context)
    if isinstance(given, GroundTruth):
        for name in ("image_labels", "hierarchy"):
            if getattr(options, name) is not None:
                cause = Phrase("{} cannot change loaded data", Option(name))
                raise InputError(cause, remedy="Pass it to load_ground_truth().", kind="bad-option")
        packed = given._origin.packed_images
        side = replace(
            side, image_folder=given.image_folder, image_files=lambda: packed, year=given.year
        )
    if options.images is not None:  # loaded data has measured the images of its own folder
        folder = Path(options.images)
        side = replace(side, image_folder=folder, image_files=partial(list_images, folder))
    selection = choose_images(side.raw.declared.image_sets.get, named, options, context.findings)
    return _selected(side, selection, context)


def _truth_in_files(whole: Source, named: str | None, context: ReadContext) -> Side:
    voc = voc_folder(whole) if context.format in (None, "voc-xml") else None
    root, source = (voc.root, voc.source) if voc else ("", whole)
    if len(source.files) < len(whole.files):
        for file in sorted({*whole.having(".xml")} - {*source.files}, key=lambda file: file.path):
            context.findings.unread(file.label)
    form, files = recognise(source, context)
    facts = (
        _heed_data_yaml(source, context) if form.name == "yolo" and context.poses is None else {}
    )
    side = _read_annotations(source, root, form, files, named, context)
    year = (voc and voc.year) or (stated_year(side.files) if form.name == "voc-xml" else None)
    side = replace(side, raw=side.raw.declaring(**facts), year=year)
    return _with_images(side, whole, root, context)


def _read_annotations(
    source: Source,
    root: str,
    form: Format,
    found: list[File],
    named: str | None,
    context: ReadContext,
) -> Side:
    """Files outside the selection are not even opened. `root` leads to the folder of ImageSets."""
    main = f"{root}ImageSets/Main"

    def list_called(name: str) -> File | None:
        others = () if context.options.image_set is None else (f"{root}ImageSets/", root)
        lists = (image_sets.near(source, f"{folder}{name}.txt") for folder in (f"{main}/", *others))
        return next(filter(None, lists), None)

    selection, files = choose_images(list_called, named, context.options, context.findings), found
    sets = _image_sets(source, main)
    if selection.split and (files := in_split(found, selection.split, form.holds == "image")):
        selection = selection._replace(split=None)
    elif selection.split and form.holds == "image":
        known = [*sets, *(split_of(file.folder) for file in found)]
        raise image_sets.no_such_set(source.name, selection.split, known)
    files = files or found
    left_out = [f"{f.folder}/{f.stem}".lstrip("/") for f in {*found} - {*files}]
    if form.holds != "image":
        raw = read_files(source, form, {file.label: file for file in files}, context)
    else:
        keyed = by_image(files)
        if selection.listed:
            names = list(keyed)
            if AMBIGUOUS not in (wanted := Index(names).find_all(selection.listed.ids).positions):
                keyed = {names[n]: keyed[names[n]] for n in wanted if n >= 0}
                left_out += [name for name in names if name not in keyed]
        raw = read_files(source, form, keyed, context)
        if not selection.listed and (copies := _stray_copies(keyed, context)):
            raw = raw.declaring(spare={"same-name": [*filter(copies.__contains__, raw.images)]})
        for error in raw.unread.values():
            context.findings.unread(str(error.file))
        if len(folders := own_folders(files)) > 1:
            raw = _with_folders(raw, keyed, folders)
    by_path = context.options.image_set is not None and selection.split is None
    raw = raw.declaring(image_sets=sets, splits={} if by_path else raw.declared.splits)
    own_list = partial(class_list_near, source, context)
    side = Side(raw, source.name, None, files, own_list, selection.words, left_out)
    return _selected(side, selection, context)


def _image_sets(source: Source, folder: str) -> dict[str, File]:
    """Read the lists that results can be named after, as loaded data may outlive its files."""
    lists = {}
    for name, file in image_sets.lists_in(source, folder).items():
        with suppress(InputError):
            if "_" not in name:
                lists[name] = File(file.path, file.label, file.read())
    return lists


def _stray_copies(files: Mapping[str, File], context: ReadContext) -> set[str]:
    def same(one: File, other: File) -> bool:
        return one.head(1 << 20) == other.head(1 << 20) != b""

    if any("/" in image for image in files):
        counts = Counter(file.stem for file in files.values())
        twins = sorted((file.stem, file.path) for file in files.values() if counts[file.stem] > 1)
        if paths := [path for _, path in twins]:
            message = "Annotations in several folders have the same name, and are different images"
            context.findings.warn("same-name", message, paths, len(paths))
    return {
        image
        for image, file in files.items()
        if (" " in image or "(" in image)
        and (match := _COPY.fullmatch(image))
        and match["name"] in files
        and (match["word"] or same(file, files[match["name"]]))
    }


def _with_folders(
    raw: RawAnnotations, files: Mapping[str, File], own: Mapping[str, str]
) -> RawAnnotations:
    """An id may be a bare name, but seqA/2.jpg must still not be found in seqB."""
    folders = {image: own[files[image].folder] for image in raw.images}
    names = zip(raw.images, raw.file_names or raw.images, strict=True)
    paths = [folders[image] + (name or image).rpartition("/")[2] for image, name in names]
    marks = {image: split_of(folder) for image, folder in folders.items()}
    return replace(raw, file_names=paths).declaring(splits=marks)


def _selected(side: Side, selection: Selection, context: ReadContext) -> Side:
    if (options := context.options).image_labels is not None or options.hierarchy is not None:
        from .open_images import with_labels

        # An image that only has labels is annotated too. Of a split, only a list can name it.
        add = bool(selection.listed) or options.image_set is None
        side = replace(side, raw=with_labels(side.raw, add, context))
    side = selected(side, selection, context)
    # A list names the images without objects too.
    return (
        replace(side, raw=side.raw.declaring(lists_empty_images=True, named_set=selection.named))
        if selection.listed
        else side
    )


def _with_images(side: Side, source: Source, root: str, context: ReadContext) -> Side:
    """Find the image files. Those without a label file are images without objects."""
    raw, given, wanted = side.raw, context.options.images, context.options.image_set
    if given is not None:
        folder: Path | None = Path(given)
    elif source.single and raw.file_names:
        folder = folder_with(source.files[0], raw.file_names[0])
    else:
        folder = image_folder(source, side.files, root)
    if folder:
        side = replace(side, image_folder=folder, image_files=cache(partial(list_images, folder)))
    elif source.folder is None:
        packed = source.having(*IMAGE_SUFFIXES)
        if side.selection == f"split {wanted}":
            packed = in_split(packed, wanted, per_image=True)
        side = replace(side, image_files=lambda: packed)
    # The images beside one file may be those of other splits too.
    if raw.declared.lists_empty_images or (source.single and not given):
        return side
    return paired_with_files(side)


def _yaml_beside_runs(source: Source, context: ReadContext) -> File | None:
    """Ultralytics' runs have labels too. Only the data.yaml tells which are the annotations."""
    yamls = [file for file in source.having(".yaml", ".yml") if not file.folder]
    yamls = [file for file in yamls if yaml_with("val", file, context.options.encoding)]
    if len(yamls) != 1 or not source.folder or context.format not in (None, "yolo"):
        return None
    has_run = any(f.path.startswith("runs/") or f.path.endswith(PREDICTIONS) for f in source.files)
    return yamls[0] if has_run else None


def _heed_data_yaml(source: Source, context: ReadContext) -> dict[str, Any]:
    """One near the labels says what their rows are. Returns what one in the folder declares."""
    around = [file for file in files_around(source, context) if file.suffix in (".yaml", ".yml")]
    encoding = context.options.encoding
    yamls = (yaml_with("names", f, encoding) or yaml_with("kpt_shape", f, encoding) for f in around)
    found = {file: yaml for file, yaml in zip(around, yamls, strict=True) if yaml}
    context.poses = (bool(found) and all("kpt_shape" in yaml for yaml in found.values())) or None
    if len(widths := {pose_width(yaml) for yaml in found.values()}) == 1:
        context.pose_width = widths.pop()
    if not (inside := [file for file in found if file in source.files and "val" in found[file]]):
        return {}
    from .data_yaml import facts_in, lists_in

    yaml = found[inside[0]]
    return facts_in(yaml, inside[0]) | {"image_sets": lists_in(yaml, inside[0], context)}


def _read_data_yaml(file: File, context: ReadContext) -> Side:
    from .data_yaml import open_split

    split, options = open_split(file, context), context.options
    listed = (None if split.named else options.image_set) or split.listed
    options = replace(options, image_set=listed, images=options.images or split.image_folder)
    own = replace(context, options=options, poses=split.poses, pose_width=split.pose_width)
    if not split.image_files:
        side = read_truth(split.labels, own, None)
    else:
        form = recognise(split.labels, own)[0]
        side = _read_annotations(split.labels, "", form, split.labels.files, None, own)
        given = context.options.images
        side = replace(
            side,
            left_out=[*side.left_out, *split.left_out],
            unlabelled=split.unlabelled,
            image_folder=Path(options.images),
            image_files=partial(list_images, given) if given else split.image_files.copy,
        )
    if options.classes is not None:
        side = replace(side, class_list=lambda: None)
    elif split.has_names:
        side = replace(side, class_list=partial(read_class_list, file, options.encoding))
    raw = side.raw.declaring(splits={}, image_sets={}, **split.facts)
    return replace(side, raw=raw, selection=f"split {split.name} of {file.label}")

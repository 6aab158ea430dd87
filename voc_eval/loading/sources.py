"""From what a user names to its annotations: open, recognise, select and read."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..findings import InputError, Place
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..formats.registry import FORMATS, Format
from ..formats.results_names import DOTA_NAME, is_classification, is_results_name
from ..formats.sample import Sample
from ..io.files import IMAGE_SUFFIXES, File, Source
from ..io.image_names import as_path, by_image, own_folders, shared_folder
from ..io.text import check_first_line, is_prose
from ..progress import reading
from . import folders as image_folders
from . import image_sets as splits
from .class_lists import class_list_near, files_around, pose_width, read_class_list, yaml_with
from .class_numbers import OwnList
from .folders import list_images, opened, voc_folder
from .image_index import AMBIGUOUS, Index
from .recognise import recognise
from .selection import select_images, unlabelled_pictures, with_background
from .text_files import TruthNames, other_format

# How file managers name a duplicate. A number alone is also how they rename a batch of pictures.
_COPY = re.compile(
    r"(?P<name>.+?)((?P<word> (- )?\(?copy\)?)( \(?\d+\)?)?| ?\(\d+\))", re.IGNORECASE
)


@dataclass(eq=False, repr=False)
class LoadedSource:
    """One side's annotations, and what lies around them."""

    raw: RawAnnotations
    name: str
    files: Sequence[File] = ()
    class_list: OwnList = lambda: None
    selection: str = "every annotation"
    left_out: list[str] = field(default_factory=list)  # annotated images outside the selection
    unlabelled: Sequence[str] = ()  # pictures that were added as images without objects
    pictures: Callable[[], Sequence[File]] = tuple
    image_folder: Path | None = None
    year: int | None = None
    by_data_yaml: bool = False

    def narrow(self, narrowed: RawAnnotations) -> None:
        """Take fewer images, and remember the others."""
        kept = set(narrowed.images)
        for image, name in zip(
            self.raw.images, self.raw.file_names or self.raw.images, strict=True
        ):
            self.left_out += {image, name} if image not in kept else ()
        self.raw = narrowed

    def take_split(self, name: str) -> bool:
        marks = [self.raw.declared.splits.get(image, "").lower() for image in self.raw.images]
        wanted = splits.spellings(name)
        if chosen := [n for n, split in enumerate(marks) if split in wanted]:
            self.narrow(self.raw.on_images(chosen))
            self.selection = f"split {name}"
        return bool(chosen)


def read_truth(given: Any, context: ReadContext, suggested_set: str | None) -> LoadedSource:
    if not isinstance(source := opened(given, context.findings), Source):
        loaded = _read_object(source, "the given data", context)
        source = Source(loaded.name)
        if context.options.images is not None:
            loaded.image_folder = Path(context.options.images)
            loaded.pictures = partial(list_images, loaded.image_folder)
        return _selected(loaded, source, splits.select(source, [], "", None, context), context)
    if source.single and source.files[0].suffix in (".yaml", ".yml"):
        return _read_data_yaml(source.files[0], context)
    voc = voc_folder(source) if context.format in (None, "voc-xml") else None
    root, whole, source = voc.root if voc else "", source, voc.source if voc else source
    if voc and len(source.files) < len(whole.files):
        for file in sorted({*whole.having(".xml")} - {*source.files}, key=lambda file: file.path):
            context.findings.unread(file.label)
    form, files = recognise(source, context)
    if form.name == "yolo" and context.poses is None:
        _heed_data_yaml(source, context)
    selection = splits.select(source, files, root, suggested_set, context, form.holds == "image")
    loaded = _read_annotations(source, form, files, selection, context)
    loaded.year = voc.year if voc else None
    _find_pictures(loaded, whole, root, selection, context)
    return loaded


def _heed_data_yaml(source: Source, context: ReadContext) -> None:
    """One that lies beside the labels says what their rows are, and not which are scored."""
    around, encoding = files_around(source, context), context.options.encoding
    yamls = (yaml_with("names", f, encoding) or yaml_with("kpt_shape", f, encoding) for f in around)
    found = {file: yaml for file, yaml in zip(around, yamls, strict=True) if yaml}
    context.poses = (bool(found) and all("kpt_shape" in yaml for yaml in found.values())) or None
    if len(widths := {pose_width(yaml) for yaml in found.values()}) == 1:
        context.pose_width = widths.pop()
    for file, yaml in found.items() if context.options.image_set is None else ():
        if file in source.files and isinstance(val := yaml.get("val"), str) and val[-4:] == ".txt":
            message = "A data.yaml lists the images of `val`. To score just those, name that file"
            context.findings.warn("several-splits", message, [file.label])


def read_detections(given: Any, truth: TruthNames, context: ReadContext) -> LoadedSource:
    if not isinstance(source := opened(given, context.findings), Source):
        return _read_object(source, "the given results", context)
    form, files = recognise(source, context)
    if form.name in ("text", "yolo") and not context.format:
        form = FORMATS[other_format(files, truth, context) or form.name]
    if form.name == "dota-results":  # those of task 2 may lie beside them
        own = [file for file in files if DOTA_NAME.fullmatch(file.stem)] or files
        for file in (file for file in files if file not in own):
            context.findings.unread(file.label)
        files = own
    elif form.holds == "class":
        files = _results_files(source, files, context)
    elif isinstance(split := context.options.image_set, str):
        files = _of_split(files, split, form.holds == "image", context)
    keyed = {file.label: file for file in files}
    if form.holds == "image":
        above = _folders_in_truth(source, files, truth)
        keyed = {above + image: file for image, file in by_image(files, with_folders=True).items()}
    raw = _read(source, form, keyed, context)
    return LoadedSource(raw, source.name, files, partial(class_list_near, source, context))


def _of_split(files: list[File], split: str, per_image: bool, context: ReadContext) -> list[File]:
    """Files of another split are plainly not meant. Any others that are left out are named."""
    chosen = splits.in_split(files, split, per_image) or files
    for file in sorted({*files} - {*chosen}, key=lambda file: file.path):
        if not splits.names_a_split(file, per_image):
            context.findings.unread(file.label)
    return chosen


def _folders_in_truth(source: Source, files: Sequence[File], truth: TruthNames) -> str:
    """Files that all lie in seqA are not of seqB. A run may be called val, whatever it saw."""
    paths = (as_path(name) for name in truth.file_names or truth.images if "/" in name)
    known = {part for path in paths for part in path.split("/")[:-1]} - {*splits.SPLITS}
    parts = [
        source.folder.absolute().name if source.folder else "",
        *shared_folder(files).split("/"),
    ]
    return "".join(f"{part}/" for part in parts if part and part in known)


def _read(
    source: Source, form: Format, files: Mapping[str, File], context: ReadContext
) -> RawAnnotations:
    if form.holds == "set" and len(files) > 1:
        paths = ", ".join(file.path for file in list(files.values())[:6])
        cause = f"it holds several files that could be meant: {paths}"
        remedy = "Name one of them, or its split with --image-set."
        raise Place(source.name).error("several-sets", cause, remedy)
    reading(file.label for file in files.values() if file.data is None)
    raw: RawAnnotations | None = None
    if form.fast:
        raw = import_module(f"..formats.{form.module}_scanner", __package__).read(files, context)
    if raw is None:
        raw = import_module(f"..formats.{form.module}", __package__).read(files, context)
    return raw


def _read_object(given: Any, name: str, context: ReadContext) -> LoadedSource:
    """Read Ultralytics' Results, parsed COCO JSON, or a COCO object, which has it as `dataset`."""
    from ..formats import coco, ultralytics_results

    given = first = [given] if ultralytics_results.is_results(given) else given
    if isinstance(given, Iterator):  # as with stream=True
        given = chain(first := list(islice(given, 1)), given)
    if (
        context.is_detections
        and isinstance(first, list | tuple)
        and any(map(ultralytics_results.is_results, first[:1]))
    ):
        return LoadedSource(ultralytics_results.read(given, context), name)
    given = list(given) if isinstance(given, Iterator) else given
    document = getattr(given, "dataset", given)
    if not isinstance(document, Mapping | list | tuple):
        side = "detections" if context.is_detections else "ground truth"
        raise InputError(
            f"{side} cannot be a {type(given).__name__}",
            remedy="Give a path, a DataFrame, parsed COCO JSON, or a pycocotools.COCO.",
            kind="unknown-format",
        )
    return LoadedSource(coco.read_document(document, name, context), name)


def _read_annotations(
    source: Source,
    form: Format,
    files: list[File],
    selection: splits.Selection,
    context: ReadContext,
) -> LoadedSource:
    left_out = [f"{f.folder}/{f.stem}".lstrip("/") for f in {*files} - {*selection.files}]
    if selection.subset and form.name != "cvat":
        known = {splits.split_of(file.folder) for file in files}
        raise splits.no_such_set(source, selection.subset, known)
    if form.holds != "image":
        raw = _read(source, form, {file.label: file for file in selection.files}, context)
    else:
        keyed = by_image(selection.files)
        if selection.listed:  # the other files are not even opened
            names = list(keyed)
            if AMBIGUOUS not in (wanted := Index(names).find_all(selection.listed.ids).positions):
                keyed = {names[n]: keyed[names[n]] for n in wanted if n >= 0}
                left_out += [name for name in names if name not in keyed]
        else:
            _note_same_names(keyed, context)
        raw = _read(source, form, keyed, context)
        for error in raw.unread.values():
            context.findings.unread(str(error.file))
        if len(folders := own_folders(selection.files)) > 1:
            raw = _with_folders(raw, keyed, folders)
    own_list = partial(class_list_near, source, context)
    loaded = LoadedSource(raw, source.name, selection.files, own_list, left_out=left_out)
    return _selected(loaded, source, selection, context)


def _with_folders(
    raw: RawAnnotations, files: Mapping[str, File], own: Mapping[str, str]
) -> RawAnnotations:
    """An id may be a bare name, but seqA/2.jpg must still not be found in seqB."""
    folders = {image: own[files[image].folder] for image in raw.images}
    names = zip(raw.images, raw.file_names or raw.images, strict=True)
    paths = [folders[image] + (name or image).rpartition("/")[2] for image, name in names]
    marks = {image: splits.split_of(folder) for image, folder in folders.items()}
    return replace(raw, file_names=paths).declaring(splits=marks)


def _selected(
    loaded: LoadedSource, source: Source, selection: splits.Selection, context: ReadContext
) -> LoadedSource:
    if (options := context.options).image_labels is not None or options.hierarchy is not None:
        from .open_images import with_labels

        # An image that only has labels is annotated too. Of a split, only a list can name it.
        add = bool(selection.listed) or options.image_set is None
        loaded.raw = with_labels(loaded.raw, add, context)
    if selection.listed:
        loaded.narrow(select_images(loaded.raw, selection.listed, context))
    elif selection.subset and not loaded.take_split(selection.subset):
        raise splits.no_such_set(source, selection.subset, loaded.raw.declared.splits.values())
    if selection.listed or context.options.image_set is not None:
        loaded.raw = loaded.raw.declaring(splits={})  # the choice is made
    loaded.selection = selection.words
    return loaded


def _find_pictures(
    loaded: LoadedSource,
    source: Source,
    root: str,
    selection: splits.Selection,
    context: ReadContext,
) -> None:
    raw, given = loaded.raw, context.options.images
    if given is not None:
        loaded.image_folder = Path(given)
    elif source.single and raw.file_names:
        loaded.image_folder = image_folders.folder_with(source.files[0], raw.file_names[0])
    else:
        loaded.image_folder = image_folders.image_folder(source, selection.files, root)
    if loaded.image_folder:
        loaded.pictures = cache(partial(list_images, loaded.image_folder))
    elif source.folder is None:
        packed = source.having(*IMAGE_SUFFIXES)
        if isinstance(wanted := context.options.image_set, str) and not selection.listed:
            packed = splits.in_split(packed, wanted, per_image=True)
        loaded.pictures = lambda: packed
    # The pictures beside one file may be those of other splits too.
    if (
        not raw.declared.lists_empty_images
        and not selection.listed
        and (given or not source.single)
    ):
        loaded.unlabelled = unlabelled_pictures(raw, loaded.pictures(), context)
        loaded.raw = with_background(raw, loaded.unlabelled)


def _read_data_yaml(file: File, context: ReadContext) -> LoadedSource:
    from .data_yaml import open_split

    split, options = open_split(file, context), context.options
    options = replace(
        options, image_set=(None if split.named else options.image_set) or split.listed
    )
    context = replace(context, poses=split.poses, pose_width=split.pose_width)
    if not split.pictures:
        options = replace(options, images=options.images or split.image_folder)
        loaded = read_truth(split.labels, replace(context, options=options), None)
    else:
        context = replace(context, options=options)
        form, files = recognise(split.labels, context)[0], split.labels.files
        selection = splits.select(split.labels, files, "", None, context, per_image=True)
        loaded = _read_annotations(split.labels, form, files, selection, context)
        loaded.left_out += split.left_out
        loaded.image_folder = Path(options.images or split.image_folder or "")
        loaded.pictures = (
            partial(list_images, options.images) if options.images else split.pictures.copy
        )
    loaded.raw, loaded.by_data_yaml = loaded.raw.declaring(splits={}), True
    loaded.selection = f"split {split.name} of {file.label}"
    if split.has_names or options.classes is not None:
        own = partial(read_class_list, file, options.encoding)
        loaded.class_list = own if options.classes is None else lambda: None
    return loaded


def _results_files(source: Source, files: list[File], context: ReadContext) -> list[File]:
    """Leave out the other tasks, other image sets and summaries that lie among VOC results."""
    chosen = [file for file in files if not is_classification(file)]
    usual = any(map(is_results_name, chosen))

    def has_boxes(file: File) -> bool:
        sample = Sample(file, context, False)
        return any(len(row) > 5 for row in sample.box_rows) if usual else not is_prose(sample.rows)

    chosen = [file for file in chosen if is_results_name(file) or has_boxes(file)]
    if isinstance(wanted := context.options.image_set, str):
        chosen = [file for file in chosen if f"det_{wanted}_" in file.stem] or chosen
    if not chosen:
        cause = "it holds classification results, and no detections"
        raise Place(source.name).error("unknown-format", cause, "Use voc-eval classify.")
    for file in files:
        check_first_line(file) if file in chosen else context.findings.unread(file.label)
    return chosen


def _note_same_names(files: Mapping[str, File], context: ReadContext) -> None:
    def same(one: File, other: File) -> bool:
        return one.head(1 << 20) == other.head(1 << 20) != b""

    if any("/" in image for image in files):
        counts = Counter(file.stem for file in files.values())
        twins = sorted((file.stem, file.path) for file in files.values() if counts[file.stem] > 1)
        paths = [path for _, path in twins]
        message = "Annotations in different folders share a name, and count as different images"
    else:
        paths = [
            file.path
            for image, file in files.items()
            if (" " in image or "(" in image)
            and (match := _COPY.fullmatch(image))
            and match["name"] in files
            and (match["word"] or same(file, files[match["name"]]))
        ]
        message = "Annotations look like stray copies of others, and count as images of their own"
    if paths:
        context.findings.warn("same-name", message, paths, len(paths))

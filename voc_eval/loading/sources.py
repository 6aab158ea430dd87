"""From what a user names to its annotations: open, recognise, select the files and read."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..dataset import Detections, GroundTruth
from ..findings import InputError, Option, Phrase, Place, within_memory
from ..formats.context import ReadContext
from ..formats.raw import RawAnnotations
from ..formats.registry import FORMATS, Format
from ..formats.results_names import (
    DOTA_NAME,
    PREDICTIONS,
    is_classification,
    is_results_name,
    named_set,
)
from ..formats.sample import Sample
from ..io.files import IMAGE_SUFFIXES, File, Source
from ..io.images import as_path, by_image, own_folders, shared_folder
from ..io.text import check_first_line, is_prose
from ..progress import reading
from . import image_sets
from .class_lists import class_list_near, files_around, pose_width, read_class_list, yaml_with
from .data_sets import as_raw
from .folders import folder_with, image_folder, list_images, opened, stated_year, voc_folder
from .image_index import AMBIGUOUS, Index
from .image_sets import Selection, choose_images, in_split, split_of
from .recognise import recognise
from .selection import Side, paired_with_files, selected
from .text_files import other_format

# How file managers name a duplicate. A number alone is also how they rename a batch of images.
_COPY = re.compile(
    r"(?P<name>.+?)((?P<word> (- )?\(?copy\)?)( \(?\d+\)?)?| ?\(\d+\))", re.IGNORECASE
)


def named_set_of(detections: Any) -> str | None:
    """Return the image set that opened detections are named after."""
    return named_set(detections.files) if isinstance(detections, Source) else None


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


def _yaml_beside_runs(source: Source, context: ReadContext) -> File | None:
    """Ultralytics' runs have labels too. Only the data.yaml tells which are the annotations."""
    yamls = [file for file in source.having(".yaml", ".yml") if not file.folder]
    yamls = [file for file in yamls if yaml_with("val", file, context.options.encoding)]
    if len(yamls) != 1 or not source.folder or context.format not in (None, "yolo"):
        return None
    has_run = any(f.path.startswith("runs/") or f.path.endswith(PREDICTIONS) for f in source.files)
    return yamls[0] if has_run else None


def _truth_in_memory(given: Any, named: str | None, context: ReadContext) -> Side:
    options, side = context.options, _read_object(given, "the given data", context)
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


def _heed_data_yaml(source: Source, context: ReadContext) -> dict[str, Any]:
    """One near the labels says what their rows are. Returns what one in the folder declares."""
    around, encoding = files_around(source, context), context.options.encoding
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


def read_detections(given: Any, truth: RawAnnotations, context: ReadContext) -> Side:
    return begin_detections(given, context)(truth)


def begin_detections(given: Any, context: ReadContext) -> Callable[[RawAnnotations], Side]:
    """Read as much as needs no ground truth. What is returned does the rest, or raises."""

    def finish(truth: RawAnnotations) -> Side:
        with within_memory(given):
            if isinstance(done, InputError):
                raise done
            if not isinstance(source, Source):
                return _read_object(source, "the given results", context)
            return done or _with_truth(source, form, files, truth, context)

    done: Side | InputError | None = None
    try:
        with within_memory(given):
            if isinstance(source := opened(given, context.findings), Source):
                source = (context.format in (None, "coco") and _predictions_in(source)) or source
                form, files = recognise(source, context)
                if form.holds != "image":
                    done = _read_detections(source, form, files, context)
    except InputError as error:
        done = error
    return finish


def _with_truth(
    source: Source, form: Format, files: list[File], truth: RawAnnotations, context: ReadContext
) -> Side:
    """The ground truth's names and its keypoints tell how a file for each image is to be read."""
    context.poses = bool(truth.declared.pose_width) or None
    context.pose_numbers = truth.declared.pose_numbers
    if form.name in ("text", "yolo") and not context.format:
        form = FORMATS[other_format(files, truth, context) or form.name]
    return _read_detections(source, form, files, context, truth)


def _read_detections(
    source: Source,
    form: Format,
    files: list[File],
    context: ReadContext,
    truth: RawAnnotations | None = None,
) -> Side:
    if form.name == "dota-results":  # those of task 2 may lie beside them
        own = [file for file in files if DOTA_NAME.fullmatch(file.stem)] or files
        for file in sorted({*files} - {*own}, key=lambda file: file.path):
            context.findings.unread(file.label)
        files = own
    elif form.holds == "class":
        if context.iou_type in ("obb", "probiou") and files[0].stem.lower().startswith("task2_"):
            cause = "DOTA's task 2 has upright boxes, which are not scored against rotated ones"
            remedy = Phrase(
                "Give {iou_type:bbox} and {bad_boxes:repair}, for the boxes around those."
            )
            raise Place(files[0].label).error("rotated-box", cause, remedy)
        files = _results_files(source, files, context)
    elif isinstance(split := context.options.image_set, str):
        files = _of_split(files, split, form.holds == "image", context)
    keyed = {file.label: file for file in files}
    if form.holds == "image" and truth is not None:
        above = _folders_in_truth(source, files, truth)
        keyed = {above + image: file for image, file in by_image(files, with_folders=True).items()}
    raw = _read(source, form, keyed, context)
    return Side(raw, source.name, None, files, partial(class_list_near, source, context))


def _predictions_in(run: Source) -> Source | None:
    """The labels in the folder of an Ultralytics run are rounded, and may have no scores."""
    file = next((file for file in run.files if file.path == PREDICTIONS), None)
    others = {one.folder for one in run.having(".json", ".txt", ".xml") if one is not file}
    return Source(file.label, [file], run.folder, True) if file and others <= {"labels"} else None


def _of_split(files: list[File], split: str, per_image: bool, context: ReadContext) -> list[File]:
    """Files of another split are plainly not meant. Any others that are left out are named."""
    chosen = in_split(files, split, per_image) or files
    for file in sorted({*files} - {*chosen}, key=lambda file: file.path):
        if not image_sets.names_a_split(file, per_image):
            context.findings.unread(file.label)
    return chosen


def _folders_in_truth(source: Source, files: Sequence[File], truth: RawAnnotations) -> str:
    """Files that all lie in seqA are not of seqB. A run may be called val, whatever it saw."""
    paths = (as_path(name) for name in truth.file_names or truth.images if "/" in name)
    known = {part for path in paths for part in path.split("/")[:-1]} - {*image_sets.SPLITS}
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
        remedy = Phrase("Name one of them, or its split with {image_set}.")
        raise Place(source.name).error("several-sets", cause, remedy)
    reading(file.label for file in files.values() if file.data is None)
    raw: RawAnnotations | None = None
    if form.fast:
        raw = import_module(f"..formats.{form.module}_scanner", __package__).read(files, context)
    if raw is None:
        raw = import_module(f"..formats.{form.module}", __package__).read(files, context)
    return raw


def _read_object(given: Any, name: str, context: ReadContext) -> Side:
    """Read a data set, Ultralytics' Results, or parsed COCO JSON, which a COCO object holds too."""
    if isinstance(given, Detections if context.is_detections else GroundTruth):
        data = given._checked()
        name, selection, left_out = data._origin.name, data._origin.selection, data._origin.left_out
        return Side(as_raw(data, context), name, data, selection=selection, left_out=left_out)
    from ..formats import coco, ultralytics_results

    given = first = [given] if ultralytics_results.is_results(given) else given
    if isinstance(given, Iterator):  # as with stream=True
        given = chain(first := list(islice(given, 1)), given)
    if (
        context.is_detections
        and isinstance(first, list | tuple)
        and any(map(ultralytics_results.is_results, first[:1]))
    ):
        return Side(ultralytics_results.read(given, context), name)
    given = list(given) if isinstance(given, Iterator) else given
    document = getattr(given, "dataset", given)
    if isinstance(document, list | tuple) and any(
        isinstance(one, Mapping) and one.keys() & {"boxes", "masks"} for one in document[:1]
    ):
        remedy = "Give those to voc_eval.MeanAveragePrecision().update(preds, target)."
        cause = "this is a list with the arrays of each image"
        raise InputError(cause, remedy=remedy, kind="unknown-format")
    if not isinstance(document, Mapping | list | tuple):
        side = "detections" if context.is_detections else "ground truth"
        raise InputError(
            f"{side} cannot be a {type(given).__name__}",
            remedy="Give a path, a DataFrame, parsed COCO JSON, or a pycocotools.COCO.",
            kind="unknown-format",
        )
    return Side(coco.read_document(document, name, context), name)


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
        raw = _read(source, form, {file.label: file for file in files}, context)
    else:
        keyed = by_image(files)
        if selection.listed:
            names = list(keyed)
            if AMBIGUOUS not in (wanted := Index(names).find_all(selection.listed.ids).positions):
                keyed = {names[n]: keyed[names[n]] for n in wanted if n >= 0}
                left_out += [name for name in names if name not in keyed]
        raw = _read(source, form, keyed, context)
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


def _stray_copies(files: Mapping[str, File], context: ReadContext) -> set[str]:
    def same(one: File, other: File) -> bool:
        return one.head(1 << 20) == other.head(1 << 20) != b""

    if any("/" in image for image in files):
        counts = Counter(file.stem for file in files.values())
        twins = sorted((file.stem, file.path) for file in files.values() if counts[file.stem] > 1)
        if paths := [path for _, path in twins]:
            message = "Annotations in different folders share a name, and count as different images"
            context.findings.warn("same-name", message, paths, len(paths))
    return {
        image
        for image, file in files.items()
        if (" " in image or "(" in image)
        and (match := _COPY.fullmatch(image))
        and match["name"] in files
        and (match["word"] or same(file, files[match["name"]]))
    }

"""The labels of the VOC classification task, and their pairing with results."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...findings import Findings, InputError, Notice, Phrase, Place, shown
from ...formats.options import PathLike, ReadOptions
from ...formats.results_names import CLASSIFIER_NAME, named_set
from ...io.files import File, Source
from ...io.text import clean
from ...loading.folders import open_source, year_in
from ...loading.image_index import Index
from ...loading.image_sets import SPLITS, read_image_set
from ...loading.load import truth_from
from ...scoring.classes import labels_of
from .scores import files_by_class, read_scores, read_values

Entry = TypeVar("Entry")


class ClassLabels(NamedTuple):
    """One class. The order of the images breaks ties."""

    images: Sequence[str]
    label: NDArray[np.int8]  # 1 present, -1 absent, 0 only difficult objects


@dataclass(frozen=True)
class ClassificationData:
    labels: dict[str, NDArray[np.int8]]
    scores: dict[str, NDArray[np.float64]]  # of the same images, for the classes that have results
    year: int | None
    inputs: dict[str, str]
    warnings: tuple[Notice, ...]


def load_classification(
    truth: PathLike, results: PathLike, options: ReadOptions, only: Sequence[str] = ()
) -> ClassificationData:
    findings = Findings()
    given, found = open_source(truth, findings), open_source(results, findings)
    wanted = str(options.image_set or "")  # a set's name, or a file that lists the images
    listed = Path(wanted) if os.path.isfile(wanted) else None  # noqa: PTH113 (it never raises)
    image_set = listed.stem if listed else wanted or named_set(found.files, CLASSIFIER_NAME)

    files, image_set = _label_files(given, image_set, insist=bool(wanted and not listed))
    if files:
        labels = {name: _read_labels(file, options, findings) for name, file in files.items()}
        labels = _renamed(_narrowed(labels, listed, options) if listed else labels, options)
        source = given.name + (f", image set {listed or image_set}" if listed or image_set else "")
        year = _year(given, next(iter(files.values())).folder)
    elif named_set(given.files, CLASSIFIER_NAME) and not named_set(found.files, CLASSIFIER_NAME):
        remedy = "Give the ground truth first and the results second."
        raise Place(given.name).error("swapped", "it contains results, not labels", remedy)
    else:
        labels, source, year = _from_boxes(truth, options, image_set, findings)

    named = files_by_class(found, [*labels, *options.new_names()], image_set, findings)
    named = _renamed(named, options)
    if found.single and len(labels) == 1 and not CLASSIFIER_NAME.fullmatch(found.files[0].stem):
        named = dict.fromkeys(labels, found.files[0])  # two files, whatever they are called
    elif found.single and given.single and len(labels) == 1 and image_set is None:
        labels = dict.fromkeys(named, *labels.values())
    elif given.single and files and labels.keys() <= named.keys():
        named = {name: named[name] for name in labels}  # one label file asks for one class
    if only:
        names = list(labels)
        labels = {names[k]: labels[names[k]] for k in labels_of(only, names)}
        named = {name: file for name, file in named.items() if name in labels}
    scores = {
        name: read_scores(file, labels[name].images, options, findings)
        for name, file in _known(named, labels, options, findings).items()
    }
    if absent := [name for name in labels if name not in scores]:
        message = "Some labelled classes have no results file, so their AP is 0"
        if found.single:
            labels = {name: labels[name] for name in scores}
            message = "Only one results file was given, so the mAP is the AP of that class"
        findings.warn("class-without-results", message, absent, len(absent))
    columns = {name: entry.label for name, entry in labels.items()}
    inputs = {"ground_truth": source, "detections": found.name}
    return ClassificationData(columns, scores, year, inputs, findings.notices)


def _label_files(
    source: Source, wanted: str | None, insist: bool
) -> tuple[dict[str, File], str | None]:
    """Return the files CLASS_SET.txt of one set by class, and the set."""
    if source.single:
        if (file := source.files[0]).suffix in (".json", ".xml"):
            return {}, wanted
        endings = [name for name in (wanted, *SPLITS) if name and file.stem.endswith(f"_{name}")]
        name = file.stem.removesuffix(f"_{endings[0]}") if endings else file.stem
        return {clean(name): file}, endings[0] if endings else None
    texts = source.having(".txt")
    in_main = [file for file in texts if f"/{file.folder}".lower().endswith("/imagesets/main")]
    texts = [
        file
        for file in in_main or texts
        if "_" in file.stem and not CLASSIFIER_NAME.fullmatch(file.stem)
    ]
    sets = sorted({file.stem.rpartition("_")[2] for file in texts} & {*SPLITS})
    if not (wanted and any(file.stem.endswith(f"_{wanted}") for file in texts)):
        if not sets or insist or (wanted in SPLITS and source.having(".xml")):
            return {}, wanted
        if len(sets) > 1 or wanted in SPLITS:
            cause = f"it has labels for {', '.join(sets)}" + (f", not {wanted}" if wanted else "")
            raise Place(source.name).error(
                "several-sets", cause, Phrase("Choose one with {image_set}.")
            )
        wanted = sets[0]
    texts = [file for file in texts if file.stem.endswith(f"_{wanted}")]
    if len(folders := sorted({file.folder or "." for file in texts})) > 1:
        cause = f"it has labels in several folders: {', '.join(folders)}"
        raise Place(source.name).error("several-sets", cause, "Give the path of one of them.")
    return {clean(file.stem.removesuffix(f"_{wanted}")): file for file in texts}, wanted


def _year(source: Source, folder: str) -> int | None:
    """Return the year of the VOC folder that the label files are in."""
    parts = [
        *(source.folder.resolve().parts if source.folder else ()),
        *filter(None, folder.split("/")),
    ]
    return year_in(next((p for p in parts[::-1] if p.lower() not in ("imagesets", "main")), ""))


def _read_labels(file: File, options: ReadOptions, findings: Findings) -> ClassLabels:
    given = read_values(file, "label", options.encoding, findings)
    label, first = given.table.numbers(given.column), dict[str, int]()
    if not len(label):
        raise Place(file.label).error("empty", "the file has no labels", "List `id label` lines.")
    if not (known := np.isin(label, (-1, 0, 1))).all():
        raise given.table.place(int(known.argmin())).error(
            "bad-label",
            f"the label is {label[known.argmin()]:g}",
            "Use 1, -1, or 0 for difficult. Give the labels first and the results second.",
        )
    for n, image in enumerate(given.images):
        if first.setdefault(image, n) != n:
            cause = f"the image {shown(image)} is also on line {given.table.lines[first[image]]}"
            raise given.table.place(n).error("repeated-image", cause, "List each image once.")
    if (label == 0).any() and not (label == -1).any():
        message = (
            "The labels contain 0 but no -1. In VOC, 0 means difficult and is ignored, and -1 "
            "means absent"
        )
        findings.warn("no-negatives", message, [file.label])
    return ClassLabels(given.images, label.astype(np.int8))


def _narrowed(
    labels: dict[str, ClassLabels], path: Path, options: ReadOptions
) -> dict[str, ClassLabels]:
    listed, narrowed = read_image_set(path, encoding=options.encoding), {}
    for name, (images, label) in labels.items():
        found = Index(images).find_all(listed.ids)
        for n in found.missing:
            cause = f"the image {shown(listed.ids[n])} has no label for {shown(name)}"
            raise listed.place(n).error("unannotated-image", cause, "Correct the list.")
        kept = sorted(set(found.positions))
        narrowed[name] = ClassLabels([images[n] for n in kept], label[kept])
    return narrowed


def _from_boxes(
    path: PathLike, options: ReadOptions, image_set: str | None, findings: Findings
) -> tuple[dict[str, ClassLabels], str, int | None]:
    """Label the images by their annotations, as the makers of VOC's label files did."""
    truth = truth_from(path, options, findings, image_set)
    label = np.full((len(truth.class_names), len(truth.image_ids)), -1, np.int8)
    np.maximum.at(label, (truth.label, truth.image), ~truth.difficult)
    labels = {
        name: ClassLabels(truth.image_ids, label[n]) for n, name in enumerate(truth.class_names)
    }
    return labels, f"from the {truth.source}", truth.year


def _renamed(classes: Mapping[str, Entry], options: ReadOptions) -> dict[str, Entry]:
    new_names, renamed = options.new_names(), {}
    for old, entry in classes.items():
        if (name := new_names.get(old, old)) in renamed:
            cause = (
                f"two classes would be renamed to {shown(name)}, but their files cannot be merged"
            )
            raise InputError(
                cause,
                remedy=Phrase("Give them different names in {rename}."),
                kind="repeated-class",
            )
        renamed[name] = entry
    return renamed


def _known(
    files: dict[str, File], labels: dict[str, ClassLabels], options: ReadOptions, findings: Findings
) -> dict[str, File]:
    """Return the results files whose classes have labels."""
    known = {name: file for name, file in files.items() if name in labels}
    for name, file in files.items():
        if name in known:
            continue
        if options.unknown_classes != "skip" or not known:
            cause = f"there are no labels for {shown(name)}, only for {shown(', '.join(labels))}"
            remedy = Phrase("Give {rename:OLD=NEW}, or {unknown_classes:skip}.")
            raise Place(file.label).error("unknown-class", cause, remedy)
        findings.skip("unknown-class", "results of classes without labels", [file.label])
    return known

"""Comparing a scanner with the general reader, by what a user can see of the loaded data.

Two private things are known here: the name of the kernel `scan_lines`, and that a scanner's module
has a function `read`, which returns None to leave the files to the general reader.
"""

import json
import sys
import tempfile
import warnings
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from unittest import mock

import numpy as np
from click.testing import CliRunner

from tests.effort import rounds
from voc_eval import Detections, InputError, evaluate, load_detections, load_ground_truth
from voc_eval.cli import commands
from voc_eval.kernels.scan.text import NOT_PLAIN

ROUNDS = rounds(1000)
STRAYS = [
    bytes([byte]) for byte in b"\0\1\t\n\r\x0b\x1a\x1c !\"#&'+,-./019:;<=>Ee[\\]_a{|}\x7f\xff"
]
STRAYS += [char.encode() for char in "\u00e9\u0301\u00a0\u0085\u2028\ufeff\uffff\u212a"]

# What loads most of a faulty input, so that there are columns to compare.
LENIENT = {"unknown_images": "skip", "unknown_classes": "skip"}


def some_number(rng):
    value = rng.choice(
        [rng.uniform(0, 640), rng.random(), rng.uniform(-9, 9), 10 ** rng.uniform(-9, 5)]
    )
    return rng.choice(["{!r}", "{:.2f}", "{:.0f}", "{:e}", "{:.18e}", "{:.3E}"]).format(value)


def damaged(rng, data, strays=()):
    """Return the data as it is, or with a few bytes added, replaced, dropped or repeated."""
    for _ in range(rng.choice([0, 0, 1, 1, 1, 2])):
        at, size = rng.randint(0, len(data)), rng.choice([1, 1, 1, 2, 9, 40])
        stray = rng.choice(strays if strays and rng.random() < 0.4 else STRAYS)
        before, after = data[:at], data[at:]
        changes = [stray + after, stray + after[1:], after[size:], after[:size] + after]
        data = before + rng.choice([*changes, *changes, b"", after + stray])
    return data


def coco_truth(images, classes):
    """Return a ground truth without objects, on whose images and classes detections can load."""
    return {
        "images": [
            {"id": n, "file_name": name, "width": 640, "height": 480}
            for n, name in enumerate(images, 1)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes)],
        "annotations": [],
    }


@contextmanager
def saved(files, truth=None):
    """Write the files to a folder. Yield the arguments of `check`: any ground truth, and that."""
    with tempfile.TemporaryDirectory() as root:
        folder, truth_file = Path(root, "given"), Path(root, "truth.json")
        folder.mkdir()
        for name, data in files.items():
            (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        if truth is None:
            yield [folder]
        else:
            truth_file.write_text(json.dumps(truth))
            yield [truth_file, folder]


def checked(paths, **options):
    """Return the JSON of `voc-eval check`, which has the findings with their places."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    arguments = ["check", *map(str, paths), *flags, "--json", "-"]
    return json.loads(CliRunner().invoke(commands, arguments, catch_exceptions=False).stdout)


def loaded(paths, **options):
    """Return what the last path loads as: with bad boxes repaired, or else with them skipped."""
    refusals = []
    for bad_boxes in ("repair", "skip"):
        lenient = {**LENIENT, "bad_boxes": bad_boxes, **options}
        try:
            if len(paths) == 1:
                truth = load_ground_truth(paths[0], **lenient)
                return {**columns(truth), "marks": effect_of_marks(truth), "refusals": refusals}
            # As parsed JSON, the ground truth passes through no scanner.
            document = json.loads(paths[0].read_text())
            truth = load_ground_truth(document, iou_type=options.get("iou_type"))
            return {**columns(load_detections(paths[1], truth, **lenient)), "refusals": refusals}
        except InputError as error:
            refusals.append((error.kind, str(error)))
    return {"refusals": refusals}


def columns(data):
    """Return every public field. Arrays become text, in which NaN equals NaN and -0 is not 0."""
    seen = {}
    for name in (field.name for field in fields(data) if not field.name.startswith("_")):
        value = getattr(data, name)
        if isinstance(value, np.ndarray):
            value = repr(value.tolist())
        elif name == "shapes" and value is not None:
            value = value.records()
        elif name == "warnings":
            value = [notice.to_dict() for notice in value]
        seen[name] = value
    return seen


def effect_of_marks(truth):
    """Score the objects against themselves: `ignore` and an id of 0 show only in the matches."""
    if not len(truth):
        return None
    names = ("image_ids", "class_names", "image", "label", "boxes", "frame", "shapes")
    copies = Detections(**{name: getattr(truth, name) for name in names}, score=np.ones(len(truth)))
    rules = {"iou": 0.5, "difficult": "marked"}
    if truth.shapes is not None:
        rules["iou_type"] = truth.shapes.iou_types[0]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return repr(evaluate(truth, copies, "coco", **rules).matches().outcome.tolist())
    except InputError as error:
        return str(error)


def outcome(paths, **options):
    """Return all that a user can see of reading the last path."""
    return {"checked": checked(paths, **options), **loaded(paths, **options)}


@contextmanager
def without_scanner():
    """Leave every piece of delimited text to the general reader."""

    def give_up(text, ends, fields, rows, lines, counts):
        counts[:] = NOT_PLAIN
        return 0

    import_module("voc_eval.formats.voc_results")  # and with it whatever calls the kernel
    users = [
        module
        for name, module in sys.modules.items()
        if name.startswith("voc_eval.") and ".kernels" not in name and "scan_lines" in vars(module)
    ]
    assert users
    with ExitStack() as stack:
        for module in users:
            stack.enter_context(mock.patch.object(module, "scan_lines", give_up))
        yield


def is_taken(scanner, files, truth=None, **options):
    """Say whether the scanner takes the files. If it does, nothing may show that it did.

    The files are detections if there is a `truth`, which is a COCO document.
    """
    read, declined = scanner.read, []

    def spy(*arguments, **keywords):
        declined.append(False)  # a refusal is the scanner's own too
        raw = read(*arguments, **keywords)
        declined[-1] = raw is None
        return raw

    with saved(files, truth) as paths:
        with mock.patch.object(scanner, "read", spy):
            seen = loaded(paths, **options)
        if all(declined):
            return False
        seen["checked"] = checked(paths, **options)
        with mock.patch.object(scanner, "read", return_value=None):
            assert seen == outcome(paths, **options), files
    return True

"""The flags that say how to read the files. Each is the `ReadOptions` field of the same name."""

from typing import Any

import click

from ..formats.options import CHOICES, flag_of
from .rules import Command
from .sections import InputOption

_FLAGS: dict[str, dict[str, Any]] = {
    "--image-set": {
        "metavar": "FILE|NAME",
        "help": "The images to score: a list, or a name such as val. Default: the set that the "
        "results files name, else every annotation.",
    },
    "--classes": {
        "metavar": "FILE",
        "help": "Names for class numbers: one on each line, or a data.yaml.",
    },
    "--images": {"metavar": "DIR", "help": "The pictures: for their sizes, and for `report`."},
    "--image-size": {"metavar": "WxH", "help": "The size of images whose size no file gives."},
    "--gt-format": {
        "metavar": "NAME",
        "help": f"Force the format of the ground truth: {', '.join(CHOICES['gt_format'])}.",
    },
    "--det-format": {
        "metavar": "NAME",
        "help": f"Force the format of the detections: {', '.join(CHOICES['det_format'])}.",
    },
    "--gt-box": {"help": "What the ground truth's four numbers are."},
    "--det-box": {"help": "What the detections' four numbers are."},
    "--gt-units": {"help": "The unit of the ground truth's boxes."},
    "--det-units": {"help": "The unit of the detections' boxes."},
    "--gt-columns": {
        "metavar": "LIST",
        "help": "The ground truth's columns in text or CSV, as in image,x,y,w,h,class.",
    },
    "--det-columns": {
        "metavar": "LIST",
        "help": "The detections' columns, as in class,cx,cy,w,h,score; - passes one over.",
    },
    "--encoding": {"metavar": "NAME", "help": "For text that is not Unicode, such as cp1252."},
    "--category-offset": {
        "type": int,
        "metavar": "N",
        "help": "Subtract N from the detections' class numbers.",
    },
    "--class-numbers": {
        "help": "What the detections' class numbers are: positions in the ground truth's list of "
        "classes, or COCO's ids where that list has its 80 classes.",
    },
    "--rename": {
        "metavar": "OLD=NEW",
        "multiple": True,
        "callback": lambda _context, _parameter, value: value or None,
        "help": "Rename a class, on both sides. Can be repeated, and can merge classes.",
    },
    "--similar-classes": {
        "help": "For names that differ only in case or spacing.",
    },
    "--unknown-images": {
        "help": "For images without an annotation: leave them out, or take them as empty.",
    },
    "--unknown-classes": {
        "help": "Leave out boxes of classes that the ground truth lacks.",
    },
    "--bad-boxes": {
        "help": "For boxes that are inside out, rotated or unreadable.",
    },
    "--default-score": {
        "type": float,
        "metavar": "SCORE",
        "help": "The score of detections that have none.",
    },
    "--image-labels": {
        "metavar": "FILE",
        "help": "Open Images' table of the classes that were verified in each image.",
    },
    "--hierarchy": {
        "metavar": "FILE",
        "help": "Open Images' hierarchy of classes, by which boxes and labels are expanded.",
    },
}
for _name, _choices in CHOICES.items():
    _FLAGS[flag_of(_name)]["type"] = click.Choice(_choices)


def input_options(command: Command) -> Command:
    for flag, settings in reversed(_FLAGS.items()):
        command = click.option(flag, cls=InputOption, **settings)(command)
    return command


def detection_options(command: Command) -> Command:
    """Add the flags that mean the same when there is no ground truth."""
    for flag, settings in reversed(_FLAGS.items()):
        if not flag.startswith(
            ("--gt-", "--unknown-", "--image-set", "--image-labels", "--hierarchy")
        ):
            command = click.option(flag, cls=InputOption, **settings)(command)
    return command


def unlisted_images_option(command: Command) -> Command:
    """Add --unknown-images where an image set decides, so that none can be taken as empty."""
    words = "Leave out results on images that are not in the set."
    return click.option("--unknown-images", type=click.Choice(["skip"]), help=words)(command)

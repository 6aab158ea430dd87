"""WIDER FACE's results: for each image its name, the number of boxes, and `x y w h score`."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..findings import Place
from ..io import limits
from ..io.files import File
from ..io.text import count_numbers, line_feeds, read_text
from .context import ReadContext
from .lines import LineReader, columns_named
from .raw import RawAnnotations
from .sample import Claim, Sample

_HEAD = re.compile(r"\s*(?P<name>\S[^\n]*)\n\s*(?P<count>\d{1,9})[ \t\r]*(?=\n|$)")


def accept(sample: Sample) -> Claim:
    head = _HEAD.match(line_feeds(sample.text))
    if not head or count_numbers(head["name"].split()) >= 4 or sample.context.column_order:
        return Claim.NO
    is_named = sample.file.stem in head["name"] or not sample.alone
    return (
        Claim.DECLARED if is_named and all(len(r) == 5 for r in sample.box_rows[:1]) else Claim.NO
    )


def read(files: Mapping[str, File], context: ReadContext) -> RawAnnotations:
    bodies, heads = [], {}
    for n, file in enumerate(files.values()):
        bodies.append(File(file.path, file.label, b""))
        with context.findings.attempt():
            text = read_text(file, context.options.encoding, limits.IMAGE_FILE_BYTES)
            if head := _HEAD.match(text):
                heads[n] = int(head["count"]), head[0].count("\n")
                # Blank lines take its place, so that the others keep their numbers.
                bodies[n].data = ("\n" * heads[n][1] + text[head.end() :]).encode()
            elif text.strip():
                cause, remedy = "the number of boxes is missing", "Write it below the image's name."
                raise Place(file.label, 2).error("bad-line", cause, remedy)
    utf8 = replace(context, options=replace(context.options, encoding=None))
    reader = LineReader(bodies, columns_named("x y w h score", context), utf8)
    table = reader.read()
    found = np.bincount(table.file, minlength=len(bodies)).tolist()
    for n, (stated, line) in heads.items():
        if stated != found[n] and stated != (count := _lines_in(bodies[n])):
            cause = f"the count is {stated:,} boxes, but {count:,} follow"
            remedy = (
                "Correct the count. The official MATLAB tool uses it, and the Python port ignores "
                "it."
            )
            context.findings.refuse(
                Place(bodies[n].label, line + 1).error("bad-line", cause, remedy)
            )
    raw = reader.per_image(table, list(files), "WIDER FACE results")
    return replace(raw, classes=["face"] * len(raw.classes)).declaring(classes_are="names")


def _lines_in(file: File) -> int:
    return sum(bool(line.strip()) for line in file.read().splitlines())

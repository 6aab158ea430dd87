"""Holding a fast reader against its general twin."""

import re
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from unittest import mock

import numpy as np

from tests.effort import rounds
from voc_eval.findings import Findings
from voc_eval.formats.context import ReadContext
from voc_eval.formats.options import ReadOptions
from voc_eval.io import scanning
from voc_eval.kernels.scan.rows import NOT_PLAIN

ROUNDS = rounds(1000)
STRAYS = [
    bytes([byte]) for byte in b"\0\1\t\n\r\x0b\x1a\x1c !\"#&'+,-./019:;<=>Ee[\\]_a{|}\x7f\xff"
]
STRAYS += [char.encode() for char in "\u00e9\u0301\u00a0\u0085\u2028\ufeff\uffff\u212a"]


def words_of(*modules):
    """Every name that a general reader quotes: one that it learns is then fuzzed too."""
    source = "".join(Path(module.__file__).read_text() for module in modules)
    return sorted(set(re.findall(r'"([a-z_]+)"', source)))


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


def outcome(read, files, side, **options):
    """Return all that later stages can see of a reading, or None if the reader declined."""
    findings = Findings(keep_going=True)
    seen = {}
    with findings.attempt():
        if (columns := read(files, ReadContext(side, ReadOptions(**options), findings))) is None:
            return None
        absent = {"area": np.nan, "crowd": False, "difficult": False}
        for name in (field.name for field in fields(columns)):
            value = getattr(columns, name)
            if name == "place":
                value = [value(row) for row in range(len(columns))]
            elif name == "written" and value is not None:
                value = [
                    value.form.tolist(),
                    value.size.tolist(),
                    *map(value.content, range(len(value))),
                ]
            elif name == "unread":
                value = {key: str(error) for key, error in value.items()}
            elif name == "doubtful_classes":
                value = {key: (short, str(error)) for key, (short, error) in value.items()}
            elif name in (absent if side == "det" else ["score"]):
                continue  # this side has no use for it
            elif name in absent and value is None:
                value = np.full(len(columns), absent[name])
            seen[name] = repr(value.tolist() if isinstance(value, np.ndarray) else value)
    errors = {kind: list(map(str, found)) for kind, found in findings.errors.items()}
    return {**seen, "errors": errors, "notices": findings.notices}


@contextmanager
def without_scanner():
    """Leave every piece of delimited text to the general reader."""

    def give_up(text, ends, fields, rows, lines, counts):
        counts[:] = NOT_PLAIN
        return 0

    with mock.patch.object(scanning, "scan_lines", give_up):
        yield


def is_taken(fast, general, files, side, **options):
    """Say whether the fast reader takes the input. If it does, nothing may show that it did."""
    seen = outcome(fast.read, files, side, **options)
    if seen is not None:
        shown = [file.data for file in files.values()]
        assert seen == outcome(general.read, files, side, **options), shown
    return seen is not None

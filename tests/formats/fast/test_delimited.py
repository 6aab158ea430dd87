"""Every reader of delimited text, with the scanner and without it."""

import random
from unittest import mock

import pytest

from tests.formats.fast.twins import (
    ROUNDS,
    checked,
    coco_truth,
    damaged,
    outcome,
    saved,
    some_number,
    without_scanner,
)
from voc_eval.formats import csv
from voc_eval.io import scanning

IDS = ["000001", "000002", "1", "2007_000027", "a/b.jpg", "caf\u00e9", "cafe\u0301", "x#1", "1e5"]
STRAYS = [b"\n\n", b"\n```", b"\n#", b"\n//", b"\r\n", b"nan", b" 1", b"\nid score x y w h\n"]
LINE = b"000001 0.9 1 2 30 40\n"
HEADER = "image,class,score,xmin,ymin,xmax,ymax"
CLASSES = ["cat", "dog", "hot dog", "caf\u00e9", "Car", "a", "b", "c"]
TRUTH = coco_truth(["a", "b", "c", *IDS[:2], *IDS[3:6], *IDS[7:]], CLASSES)


@pytest.fixture(autouse=True)
def short_heads(monkeypatch):
    monkeypatch.setattr(scanning, "_PROBE_BYTES", 100)
    monkeypatch.setattr(csv, "_HEAD_LINES", 42)


def left_over(form, *contents, side="det"):
    """Return the number of rows that were not scanned. Nothing else may show which those are."""
    files = {f"{name}.txt": data for name, data in zip("abc", contents, strict=False)}
    options = {f"{side}_format": form}
    if form in ("voc-results", "text", "kitti", "csv"):
        options[f"{side}_box"] = "xyxy"  # or most random boxes would be refused for their layout
    with saved(files, TRUTH if side == "det" else None) as paths:
        seen = outcome(paths, **options)
        with without_scanner():
            assert seen == outcome(paths, **options), contents
        with mock.patch.object(scanning, "from_rows", wraps=scanning.from_rows) as spy:
            checked(paths, **options)
    return sum(len(call.args[0].rows) for call in spy.call_args_list)


def numbers(rng, count):
    return [some_number(rng) for _ in range(count)]


def fractions(rng):
    """A normalised box and a score, which fit the image only with the score last."""
    ranges = [(0.3, 0.7), (0.3, 0.7), (0, 0.2), (0, 0.2), (0.7, 1)]
    return [f"{rng.uniform(*ends):.6f}" for ends in ranges]


ROWS = {
    "voc-results": lambda rng: [rng.choice(IDS), *numbers(rng, 5)],
    "text": lambda rng: [rng.choice(["cat", "7", "caf\u00e9"]), *numbers(rng, 5)],
    "yolo": lambda rng: [rng.choice("012"), *fractions(rng)],
    "kitti": lambda rng: [rng.choice(["Car", "DontCare"]), *numbers(rng, 15)],
    "visdrone": lambda rng: [*numbers(rng, 5), rng.choice("014"), "-1", "-1"],
}


def some_file(rng, row):
    gap, end = rng.choice([" ", " ", "\t", "   ", ","]), rng.choice(["\n", "\n", "\r\n", " \n"])
    lines = [gap.join(row(rng)) for _ in range(rng.randint(0, 9))]
    return (end.join(lines) + rng.choice(["", end, end, 3 * end])).encode()


@pytest.mark.parametrize("form", ROWS)
def test_fuzz(both_builds, form):
    rng, rounds = random.Random(1), ROUNDS // 4
    files = ([some_file(rng, ROWS[form]) for _ in range(2)] for _ in range(rounds))
    whole = sum(not left_over(form, first, damaged(rng, last, STRAYS)) for first, last in files)
    assert 0.2 * rounds < whole < 0.95 * rounds


def some_table(rng):
    gap, end = rng.choice([",", ",", ";", "\t", ", ", "|"]), rng.choice(["\n", "\r\n"])

    def row():
        name = rng.choice(["cat", '"cat"', "hot dog", " dog "])
        return [rng.choice(IDS), *([""] * 6 if rng.random() < 0.05 else [name, *numbers(rng, 5)])]

    lines = [gap.join(cells) + end for cells in (HEADER.split(","), *(row() for _ in range(70)))]
    return "".join(lines[:45]).encode(), "".join(lines[45:]).encode()


@pytest.mark.parametrize("side", ["gt", "det"])
def test_fuzz_tables(both_builds, side):
    rng, rounds, scanned = random.Random(side), ROUNDS // 5, 0
    for head, rest in (some_table(rng) for _ in range(rounds)):
        data = head + damaged(rng, rest, [*STRAYS, b'"', b'"0,5"'])
        left_over("csv", data, side=side)
        with (
            saved({"a.csv": data}, TRUTH if side == "det" else None) as paths,
            mock.patch.object(csv, "whole_set", wraps=csv.whole_set) as general,
        ):
            checked(paths, **{f"{side}_format": "csv"})
        scanned += not general.called
    assert 0.5 * rounds < scanned < rounds


@pytest.mark.parametrize(
    "data",
    [
        b"",
        LINE.strip(),
        LINE.replace(b"\n", b"\r\n") * 20 + b"\r\n",
        b"  000001\t-1.5e-03   1.0 2.0 30.0 40.0  \n" * 20,
        b"a 1 1 1 1 1\n" * 50,
    ],
)
def test_the_usual_forms_are_scanned(both_builds, data):
    assert left_over("voc-results", LINE, data) == 0


def test_a_blank_line_never_shifts_a_line_number(small_pieces):
    assert not any(left_over("voc-results", LINE * n + b"\n" + LINE * 9) for n in range(20))


def test_an_odd_line_costs_only_its_piece_and_an_odd_file_only_itself(small_pieces):
    assert 0 < left_over("voc-results", LINE * 100 + LINE.replace(b"0.9", b"nan") + LINE * 100) < 10
    plain = b"0 0.5 0.5 0.2 0.2 0.9\n" * 3
    assert left_over("yolo", plain, plain.replace(b"0.9", b".9"), plain) == 3


@pytest.mark.parametrize("data", [LINE.replace(b" ", b" " * 2**20, 1), LINE + b" " * 2**21])
def test_a_line_beyond_the_limit_is_refused(small_pieces, data):
    with saved({"det_test_cat.txt": data}, TRUTH) as paths:
        errors = checked(paths, det_format="voc-results")["errors"]
    assert [error["kind"] for error in errors] == ["limit"]

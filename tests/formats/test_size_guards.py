"""Large junk is refused before it becomes objects, and large files of real forms are not."""

import json
import tracemalloc

import pytest

from tests.effort import some
from tests.formats.samples import write
from voc_eval import (
    InputError,
    check_submission,
    load_detections,
    load_ground_truth,
    write_submission,
)
from voc_eval.io import limits

pytestmark = pytest.mark.usefixtures("scratch")
SIZE = 12 << 20
RESULTS, LINE = "comp4_det_test_cat.txt", "a 0.5 1 1 9 9\n"
RECORD = '{"image_id":"a","category_id":"cat","bbox":[1,1,8,8],"score":0.5}'
HEADER = "image,class,score,xmin,ymin,xmax,ymax\n"
JUNK = {
    "blank lines": (RESULTS, LINE, "\n", ""),
    "lines of blanks": (RESULTS, LINE, "   \r", ""),
    "words": (RESULTS, LINE * 5000, "abc\n", ""),
    "six words": (RESULTS, LINE, "a b c d e f\n", ""),
    "comments": (RESULTS, LINE, "# a\n", ""),
    "a long line after short ones": (RESULTS, LINE * 5000, "1 ", ""),
    "words for an image": ("a.txt", "cat 0.5 1 1 9 9\n", "ab c\n", ""),
    "words in a table": ("det.csv", HEADER, "abc\n", ""),
    "empty lists": ("det.json", f"[{RECORD},", "[],", "[]]"),
    "short lists": ("det.json", f"[{RECORD},", "[1,2,3],", "[]]"),
    "small objects": ("det.json", f"[{RECORD},", '{"a":1},', "{}]"),
    "numbers": ("det.json", f"[{RECORD},", "1.5,", "1]"),
    "empty tags": ("a.xml", "<annotation>", "<a/>", "</annotation>"),
}


@pytest.fixture
def truth():
    write({"gt/a.txt": "cat 1 1 9 9\n"})
    return load_ground_truth("gt")


def write_junk(name, start, unit, end):
    write({name: (start + unit * (SIZE // len(unit)) + end).encode()})
    return name


@pytest.mark.parametrize("kind", some(JUNK))
def test_junk_is_refused_in_a_few_times_its_size(truth, kind):
    name = write_junk(*JUNK[kind])
    with pytest.raises(InputError):
        load_detections(name, truth)  # loads the kernels, which are not to be measured
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as caught:
            load_detections(name, truth)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert caught.value.kind == "limit"
    assert peak < 10 * SIZE


@pytest.mark.parametrize("kind", ["blank lines", "empty lists", "small objects", "numbers"])
def test_checking_a_submission_has_the_same_limits(kind):
    found = check_submission(write_junk(*JUNK[kind]), image_set=["a"])
    assert "limit" in [refusal.kind for refusal in found.refusals]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (RESULTS, LINE.replace("\n", "\r\r\n") * 300),
        (RESULTS, "a;0,5;1;1;9;9\n" * 300),
        ("a.txt", "cat .5 1 1 9 9\n" * 300),
        ("det.csv", HEADER + ("a,cat,0.5,1,1,9,9\n" + "a,,,,,,\n" * 20) * 300),
        ("det.json", json.dumps([{**json.loads(RECORD), "area": float("nan")}] * 300)),
    ],
    ids=["doubled line ends", "decimal commas", "per image", "mostly empty images", "NaN"],
)
def test_real_forms_pass_whatever_their_size(truth, monkeypatch, name, text):
    monkeypatch.setattr(limits, "FREE_BYTES", 1000)
    write({name: text.encode()})
    assert len(load_detections(name, truth)) == 300


def test_junk_among_classification_results_is_refused():
    name = write_junk("comp1_cls_test_cat.txt", "a 0.5\n", "abc\n", "")
    with pytest.raises(InputError) as caught:
        write_submission(name, "out.tgz", image_set=["a"], competition="comp1")
    assert caught.value.kind == "limit"

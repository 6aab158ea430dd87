import json
import os
import shutil

import numpy as np
import pytest

from tests.formats.samples import joined, write, xml_object
from tests.scoring.test_rule_cases import CASES, named
from voc_eval import InputError, InputWarning, compat, evaluate, parse_rec, voc_ap, voc_eval


def paths(case):
    return (
        f"{case}/results/comp4_det_test_{{:s}}.txt",
        f"{case}/Annotations/{{}}.xml",
        case / "test.txt",
    )


@pytest.fixture
def copied(demo, tmp_path):
    shutil.copytree(demo / "dataset/Annotations", tmp_path / "Annotations")
    shutil.copytree(demo / "good", tmp_path / "results")
    shutil.copy(demo / "dataset/ImageSets/Main/test.txt", tmp_path)
    return tmp_path


@pytest.mark.parametrize("case", [c for c in CASES if c != named("23")], ids=lambda c: c.name)
def test_the_numbers_are_the_originals_to_the_last_bit(case):
    expected = json.loads((case / "expected.json").read_text())["expected"]
    for rule in ("11", "all"):
        for name, wanted in expected["py-faster-rcnn"][rule].items():
            if name != "__mean__":
                crashed = str(wanted).startswith("error")
                wanted = float(expected["detectron2"][rule][name] if crashed else wanted)
                np.testing.assert_equal(voc_eval(*paths(case), name, 0.5, rule == "11")[2], wanted)


def test_both_signatures_work_and_no_cache_is_written(copied):
    before = set(copied.rglob("*"))
    wanted = evaluate(copied, copied / "results", "py-faster-rcnn", iou=0.7).ap["star"]
    calls = [
        ((copied / "cache", 0.7, True), {}),
        ((str(copied / "cache"),), {"ovthresh": 0.7, "use_07_metric": True}),
        ((None, 0.7), {"use_07_metric": True}),
        ((np.float64(0.7), True), {}),
        ((np.array(0.7), True), {}),
        (("0.7", True), {}),
        ((), {"cachedir": copied, "ovthresh": 0.7, "use_07_metric": True}),
    ]
    assert {voc_eval(*paths(copied), "star", *rest, **keys)[2] for rest, keys in calls} == {wanted}
    assert set(copied.rglob("*")) == before
    with pytest.raises(InputError, match="one threshold"):
        voc_eval(*paths(copied), "star", [0.5, 0.7])
    with pytest.raises(TypeError):
        voc_eval(*paths(copied), "star", 0.7, ovthresh=0.5)


def test_the_curve_has_a_point_for_each_detection_ignored_ones_too():
    recall, precision, ap = voc_eval(*paths(named("13")), "cat")
    assert (recall.tolist(), precision.tolist(), ap) == ([0, 1], [0, 1], 1)


def test_annotations_are_parsed_once_and_never_stale(copied, monkeypatch):
    parses, read = [], compat.voc_xml.read
    monkeypatch.setattr(compat.voc_xml, "read", lambda *given: parses.append(1) or read(*given))
    first = [voc_eval(*paths(copied), name)[2] for name in ("ring", "star", "circle")]
    assert len(parses) == 1

    file = copied / "Annotations/000002.xml"
    status = file.stat()
    file.write_bytes(file.read_bytes().replace(b"star", b"ring"))  # the same size
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert voc_eval(*paths(copied), "ring")[2] < first[0]


def test_mistakes_are_not_silent(copied):
    with pytest.raises(InputError, match=r"cat\.txt, line \d: the image '000009'"):
        voc_eval(*paths(named("23")), "cat")
    with pytest.raises(InputError, match="zebra"):
        voc_eval(*paths(copied), "zebra")
    (copied / "results/comp4_det_test_Zebra.txt").write_text("000001 0.5 90 9 20 20\n")
    with pytest.warns(InputWarning) as heard:
        voc_eval(*paths(copied), "Zebra")
    assert ["Inverted detections" in str(w.message) for w in heard] == [True, False]
    with pytest.raises(InputError, match="equal length"):
        voc_ap([0.5], [1, 1])


def one_image(folder, objects, results):
    """Write the objects of the image `a`, and each class's lines of results."""
    annotation = "".join(xml_object(name, box) for name, box in objects.items())
    files = {"Annotations/a.xml": f"<annotation>{annotation}</annotation>", "test.txt": "a\n"}
    files |= {f"results/comp4_det_test_{name}.txt": text for name, text in results.items()}
    write({folder / name: text for name, text in files.items()})
    return paths(folder)


@pytest.mark.parametrize("names", [["01"], ["1.0"], ["01", "1.0"], ["01", "1.0", "1"]], ids=str)
def test_classes_that_look_like_numbers_are_taken_as_written(names, tmp_path):
    boxes = {name: (100 * n + 1, 1, 100 * n + 50, 50) for n, name in enumerate(names)}
    results = {
        name: joined("a", 0.9, 1, 301, 50, 350) + joined("a", 0.8, *box)
        for name, box in boxes.items()
    }
    given = one_image(tmp_path, boxes, results)
    for name in names:
        recall, precision, ap = voc_eval(*given, name)
        assert (recall.tolist(), precision.tolist(), ap) == ([0, 1], [0, 0.5], 0.5)


# With the added pixel the detection is 1.3 by 1.2, so its IoU with one pixel is 0.64.
@pytest.mark.parametrize(("box", "hit"), [((10, 10, 50, 50), 0), ((1, 1, 1, 1), 1)])
def test_a_tiny_box_is_in_pixels_like_any_other(box, hit, tmp_path):
    given = one_image(tmp_path, {"cat": box}, {"cat": "a 0.9 1.0 1.0 1.3 1.2\n"})
    recall, precision, ap = voc_eval(*given, "cat")
    assert (recall.tolist(), precision.tolist(), ap) == ([hit], [hit], hit)
    assert voc_eval(*given, "cat", 0.65)[2] == 0


def test_parse_rec_reads_objects_and_not_their_parts(tmp_path):
    box = "<bndbox><xmin>1</xmin><ymin>2.5</ymin><xmax>30</xmax><ymax>40</ymax></bndbox>"
    part = f"<part><name>head</name>{box.replace('30', '9')}</part>"
    person = (
        f"<object>{part}<name>person</name><pose>Left</pose><difficult>1</difficult>{box}</object>"
    )
    (tmp_path / "a.xml").write_text(f"<annotation>{person}</annotation>")
    records = parse_rec(tmp_path / "a.xml")
    flags = {"truncated": 0, "difficult": 1}
    assert records == [{"name": "person", "pose": "Left", **flags, "bbox": [1, 2.5, 30, 40]}]
    assert type(records[0]["bbox"][0]) is int

    (tmp_path / "a.xml").write_text("<annotation>\n<object><name>cat</name></object></annotation>")
    with pytest.raises(InputError, match=r"a\.xml, line 2"):
        parse_rec(tmp_path / "a.xml")


def test_detectron2s_order_with_the_default_threshold(copied):
    assert voc_eval(*paths(copied), "star", None, True)[2] == pytest.approx(0.8149350649)

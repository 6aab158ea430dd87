"""The fast readers as `evaluate` uses them, on files large enough to be scanned."""

import json
import random
import shutil
import subprocess
import sys

import pytest

from tests.formats.fast.twins import coco_truth, without_scanner
from voc_eval import InputError, evaluate, load_detections, load_ground_truth
from voc_eval.formats import coco, lines, voc_xml
from voc_eval.formats.registry import FORMATS
from voc_eval.io import pieces

IMAGES = range(1, 251)
SIDES = ("xmin", "ymin", "xmax", "ymax")
PAIRS = [("Annotations", "results"), ("gt.json", "det.json")]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rng, folder = random.Random(1), tmp_path_factory.mktemp("data")
    (folder / "Annotations").mkdir()
    (folder / "results").mkdir()
    objects, results, lines = [], [], []
    for image in IMAGES:
        elements = ""
        for _ in range(14):
            x, y, w, h = (rng.randint(20, 200) for _ in range(4))
            sides = "".join(map("<{0}>{1}</{0}>".format, SIDES, (x, y, x + w, y + h)))
            elements += f"<object><name>cat</name><bndbox>{sides}</bndbox></object>\n"
            record = {"image_id": image, "category_id": 1}
            objects.append({**record, "bbox": [x, y, w, h], "area": w * h, "iscrowd": 0})
            x, y, score = x + 30 * rng.random(), y + 30 * rng.random(), rng.random()
            results.append({**record, "bbox": [x, y, w, h], "score": score})
            lines.append(f"{image} {score} {x} {y} {x + w} {y + h}\n")
        (folder / "Annotations" / f"{image}.xml").write_text(f"<annotation>{elements}</annotation>")
    tables = {"images": [{"id": n} for n in IMAGES], "categories": [{"id": 1, "name": "cat"}]}
    (folder / "gt.json").write_text(json.dumps({**tables, "annotations": objects}))
    (folder / "det.json").write_text(json.dumps(results))
    (folder / "results" / "comp4_det_test_cat.txt").write_text("".join(lines))
    return folder


def without_fast_readers(work):
    with pytest.MonkeyPatch.context() as patch, without_scanner():
        for row in (row for row in FORMATS.values() if row.fast):
            patch.setitem(FORMATS, row.name, row._replace(fast=False))
        return work()


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize(("threads", "zipped"), [("1", False), ("5", False), ("2", True)])
def test_the_report_is_the_general_readers(data, tmp_path, monkeypatch, pair, threads, zipped):
    paths = [data / name for name in pair]
    if zipped:
        paths = [shutil.make_archive(tmp_path / name, "zip", data, name) for name in pair]
    expected = without_fast_readers(lambda: evaluate(*paths).to_dict())
    monkeypatch.setenv("VOC_EVAL_THREADS", threads)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 20_000)
    for general, name in ((coco, "read"), (voc_xml, "read"), (lines, "split_text")):
        monkeypatch.delattr(general, name)
    assert evaluate(*paths).to_dict() == expected
    assert 0.1 < expected["map"] < 0.9


@pytest.mark.parametrize(
    ("pair", "file", "old", "new"),
    [
        (PAIRS[0], "results/comp4_det_test_cat.txt", "\n200 ", "\n999 "),
        (PAIRS[0], "results/comp4_det_test_cat.txt", "\n200 ", "\n200 x"),
        (PAIRS[0], "Annotations/77.xml", "</xmin>", "000</xmin>"),
        (PAIRS[1], "det.json", '"image_id": 200', '"image_id": 999'),
        (PAIRS[1], "gt.json", '"image_id": 200,', '"image_id": 200'),
    ],
)
def test_the_error_is_the_general_readers(data, tmp_path, monkeypatch, pair, file, old, new):
    folder = shutil.copytree(data, tmp_path / "data")
    (folder / file).write_text((folder / file).read_text().replace(old, new, 1))
    monkeypatch.setattr(pieces, "PIECE_BYTES", 20_000)

    def message():
        with pytest.raises(InputError, match=file.rpartition("/")[2]) as caught:
            evaluate(*(folder / name for name in pair))
        return str(caught.value)

    assert message() == without_fast_readers(message)


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "voc_eval", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_help_imports_no_numba():
    imported = imported_by("--help")
    assert "click" in imported
    assert not imported & {"numba", "llvmlite", "matplotlib", "numpy"}


@pytest.mark.parametrize("pair", PAIRS)
def test_a_run_imports_no_numba(data, pair):
    paths = [data / name for name in pair]
    imported = imported_by("evaluate", *paths)
    assert "numpy" in imported
    assert not imported & {"numba", "llvmlite", "matplotlib", "rich", "lxml", "yaml", "PIL"}


def test_the_columns_grow_if_later_records_are_shorter(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 20_000)
    record = {"image_id": 1, "category_id": 1}
    records = [
        record | {"bbox": [n, 1, 5, 5], "score": n / 1e4, "note": "x" * 2000 * (n < 30)}
        for n in range(9000)
    ]
    (path := tmp_path / "det.json").write_text(json.dumps(records))
    truth = load_ground_truth(coco_truth(["a.jpg"], ["cat", "dog"]))
    found = load_detections(path, truth, accept="misplaced-boxes")
    assert found.boxes.tolist() == [own["bbox"] for own in records]
    assert found.score.tolist() == [own["score"] for own in records]
    assert {*found.label.tolist()} == {1}

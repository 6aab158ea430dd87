import csv
import json

import pytest
from click.testing import CliRunner

import voc_eval
from voc_eval.cli import commands


@pytest.fixture
def run(demo):
    start = ["diagnose", demo / "dataset", demo / "poor"]
    return lambda *more: CliRunner().invoke(commands, list(map(str, [*start, *more])))


def test_the_table_finds_the_confusion_in_the_demo(run):
    lines = run().stdout.splitlines()
    assert ["circle", "ring", "(10", "out)"] in [line.split()[:4] for line in lines]
    assert ["ring", "circle", "(10", "in)"] in [line.split()[:4] for line in lines]
    assert "cost the most: 19.78 points of mAP, and 39.23 points of AP for circle" in " ".join(
        lines
    )


def test_json_is_the_librarys(run, demo):
    report = json.loads(
        run("--protocol", "coco", "--score-threshold", 0.3, "--worst", 2, "--json", "-").stdout
    )
    result = voc_eval.evaluate(demo / "dataset", demo / "poor", "coco")
    assert report == voc_eval.diagnose(result, score_threshold=0.3, worst=2).to_dict()
    assert (report["schema"], report["map"]) == (1, result.summary["AP50"])
    assert report["errors"]["class"].keys() == {"count", "misses", "cost"}
    assert report["classes"]["ring"]["errors"].keys() == report["errors"].keys()


def test_files(run, tmp_path):
    (tmp_path / "groups.csv").write_text("image,light\n000001,day\n000002.jpg,night\n")
    flags = [f"--{name}={tmp_path / name}.csv" for name in ("groups", "csv", "confusion")]
    done = run(*flags, "--json", "-")
    report = json.loads(done.stdout)
    assert list(report["groups"]) == ["day", "night"]
    assert "warning: Some images are not in any group (58 in all" in done.stderr
    _, *matrix = csv.reader((tmp_path / "confusion.csv").read_text().splitlines())
    assert [list(map(int, row[1:])) for row in matrix] == report["confusion"]["matrix"]
    boxes = list(csv.DictReader((tmp_path / "csv.csv").read_text().splitlines()))
    misses = sum(error["misses"] for error in report["errors"].values())
    assert sum(row["outcome"] == "miss" for row in boxes) == misses


def test_suspects_are_the_librarys(run, demo):
    rows = list(csv.DictReader(run("--suspects", "-").stdout.splitlines()))
    listed = voc_eval.diagnose(voc_eval.evaluate(demo / "dataset", demo / "poor")).suspects()
    assert rows == [{k: "" if v is None else str(v) for k, v in row.items()} for row in listed]
    assert {row["kind"] for row in rows} == {"missing", "wrong-class", "loose"}


def test_a_missing_group_file_is_bad_input(run, tmp_path):
    done = run("--groups", tmp_path / "absent.csv")
    assert done.exit_code == 1
    assert "absent.csv: no such file" in done.stderr

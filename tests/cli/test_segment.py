import csv
import json

import pytest

from tests.cli.test_submit import run


@pytest.fixture
def case(demo):
    return demo.with_name("segmentation")


def test_the_table_and_the_reports(case):
    def segment(*more):
        return run("segment", case, case / "results", *more)

    done = segment()
    assert ["cat", "8", "5", "3", "1", "2", "50.00"] in map(str.split, done.stdout.splitlines())
    assert (
        done.stdout.endswith("mIoU 45.54\n")
        and "warning: Classes that are in neither" in done.stderr
    )
    report = json.loads(segment("--json", "-").stdout)
    assert (report["schema"], report["miou"]) == (1, pytest.approx(51 / 112))
    assert [report["classes"][name]["iou"] for name in ("dog", "bus")] == [0, None]
    assert [notice["kind"] for notice in report["warnings"]] == ["absent-class"]
    rows = {r["class"]: r["iou"] for r in csv.DictReader(segment("--csv", "-").stdout.splitlines())}
    assert (rows["person"], rows["bus"], float(rows[""])) == ("0.75", "", report["miou"])
    assert "| person | 15 | 3 | 3 | 1 | 0 | 75.00 |" in segment("--markdown", "-").stdout


def test_class_names_stay_text(case, tmp_path):
    (tmp_path / "names.txt").write_text("0 =1+1\n8 a|b\n12 \x1b[31m\n15 person\n")
    words = "segment", case, case / "results", "--classes", tmp_path / "names.txt"
    assert "'=1+1," in run(*words, "--csv", "-").stdout
    assert r"| a\|b |" in run(*words, "--markdown", "-").stdout
    assert r"\x1b[31m" in run(*words).stdout


def test_submit_check_and_segment(case, tmp_path):
    archive = tmp_path / "results.tar.gz"
    listed = "--image-set", case / "ImageSets/Segmentation/val.txt"
    entry = "--competition", "comp5", "--set", "val"
    done = run("submit", case / "results", *listed, *entry, "-o", archive)
    assert (done.exit_code, done.stderr) == (0, "")
    assert run("check", archive, *listed).stdout.endswith("No problems found.\n")
    assert run("check", archive, *listed, "--images", case / "SegmentationClass").exit_code == 0
    assert run("segment", case, archive).stdout.endswith("mIoU 45.54\n")
    assert run("segment", case, archive, "--image-set", "test").exit_code == 1


def test_only_some_classes(case, demo):
    done = run("segment", case, case / "results", "--only-classes", "person,8")
    assert done.stdout.endswith("mIoU 62.50\n") and not done.stderr
    whole, some = (
        json.loads(run("classify", demo / "dataset", demo / "classifier", "--json=-", *more).stdout)
        for more in ([], ["--only-classes", "star"])
    )
    assert some["map"] == whole["classes"]["star"]["ap"] != whole["map"]
    twice = run("segment", case, case / "results", "--only-classes=cat", "--only-classes=dog")
    assert "--only-classes cat,dog" in twice.stderr

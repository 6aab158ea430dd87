"""The submit command, and check on what it writes."""

import json

import pytest
from click.testing import CliRunner

from tests.submission.archives import write_tar
from voc_eval.cli import commands


def run(*words):
    return CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def listed(demo):
    return "--image-set", demo / "dataset/ImageSets/Main/test.txt"


def test_submit_check_and_evaluate(demo, listed, tmp_path):
    archive = tmp_path / "results.tar.gz"
    done = run("submit", demo / "good", *listed, "-o", archive, "--year", 2007, "--json", "-")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["schema"], report["images"]) == (0, 1, 60)
    assert "results/VOC2007/Main/comp4_det_test_star.txt" in report["files"]
    assert [notice["kind"] for notice in report["warnings"]] == ["not-voc-classes"]
    assert "warning: The classes are not VOC's" in done.stderr

    checked = run("check", archive, *listed, "--json", "-")
    assert (checked.exit_code, json.loads(checked.stdout)["ok"]) == (0, True)
    source, packed = (
        json.loads(run("evaluate", demo / "dataset", side, "--json", "-").stdout)
        for side in (demo / "good", archive)
    )
    assert (packed["map"], packed["classes"]) == (source["map"], source["classes"])


def test_classification(demo, listed, tmp_path):
    archive = tmp_path / "results.tgz"
    done = run("submit", demo / "classifier", *listed, "-o", archive, "--competition", "comp2")
    assert (done.exit_code, "comp2_cls_test_circle.txt" in done.stdout) == (0, True)
    assert "Read comp2" in run("check", archive, *listed).stdout


def test_a_refusal_leaves_an_older_archive_alone(demo, tmp_path):
    archive, listed = tmp_path / "results.tar.gz", tmp_path / "test.txt"
    archive.write_text("older")
    listed.write_text("000001\n")
    done = run("submit", demo / "good", "--image-set", listed, "-o", archive)
    assert (done.exit_code, "--unknown-images skip" in done.stderr) == (1, True)
    assert archive.read_text() == "older"


def test_a_faulty_archive_fails_the_check(listed, tmp_path):
    archive = write_tar(tmp_path / "up.tar.gz", {"comp4_det_test_car.txt": "nobody 1 1 1 9 9\n"})
    done = run("check", archive, *listed)
    assert done.exit_code == 1
    for heading in ("layout (1)", "unknown-image (1)", "missing-class (19)"):
        assert f"error: {heading}" in done.stdout
    assert run("check", archive).exit_code == 2
    assert run("check", archive, *listed, "--bad-boxes", "skip").exit_code == 2


def test_packed_ground_truth_is_still_checked_as_such(demo, listed, tmp_path):
    files = {path.name: path.read_bytes() for path in (demo / "dataset/Annotations").iterdir()}
    done = run("check", write_tar(tmp_path / "truth.tar.gz", files), *listed)
    assert (done.exit_code, "VOC XML" in done.stdout) == (0, True)


@pytest.mark.parametrize("target", ["test.txt", "./out.tgz"])
def test_the_report_replaces_neither_the_list_nor_the_archive(demo, listed, tmp_path, target):
    copy = tmp_path / "test.txt"
    copy.write_bytes(before := listed[1].read_bytes())
    outputs = "-o", tmp_path / "out.tgz", "--json", f"{tmp_path}/{target}"
    done = run("submit", demo / "good", "--image-set", copy, *outputs)
    assert (done.exit_code, copy.read_bytes()) == (2, before)


def test_running_out_of_memory_at_any_stage_is_a_refusal(demo, listed, tmp_path, monkeypatch):
    monkeypatch.setattr("voc_eval.tasks.submission.packing.tar_gz", lambda files: bytes(1 << 60))
    done = run("submit", demo / "good", *listed, "-o", tmp_path / "out.tgz")
    assert (done.exit_code, "too large for the available memory" in done.stderr) == (1, True)

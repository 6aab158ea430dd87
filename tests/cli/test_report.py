"""voc-eval report"""

import json
import shutil

import pytest
from click.testing import CliRunner

import voc_eval
from voc_eval.cli import commands


@pytest.fixture
def run(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*more, command="report", truth=demo / "dataset"):
        return CliRunner().invoke(commands, list(map(str, [command, truth, demo / "poor", *more])))

    return run


def test_the_page_is_the_librarys(run, demo, tmp_path):
    done = run("--protocol", "coco")
    result = voc_eval.evaluate(demo / "dataset", demo / "poor", "coco")
    assert (tmp_path / "report.html").read_text() == voc_eval.html_report(result).html
    assert f"{100 * result.map:.2f}" in done.stdout
    assert "Wrote report.html" in done.stderr


def test_the_json_holds_that_of_each_command(run, demo):
    second = [demo / "good", "--bootstrap", 200, "--seed", 3]
    report = json.loads(run(*second, "--json", "-").stdout)
    parts = {"thresholds": "thresholds", "diagnosis": "diagnose", "explanation": "explain"}
    for key, command in parts.items():
        assert report.pop(key) == json.loads(run("--json", "-", command=command).stdout)
    compared = run(*second, "--json", "-", command="compare")
    assert report.pop("comparison") == json.loads(compared.stdout)
    assert report == json.loads(run("--json", "-", command="evaluate").stdout)


def test_the_page_can_go_to_standard_output_and_without_images(run, tmp_path):
    page = run("-o", "-", "--no-gallery").stdout
    assert page.startswith("<!DOCTYPE html>")
    assert "<img" not in page
    assert not list(tmp_path.iterdir())


def test_images_can_be_elsewhere(run, demo, tmp_path):
    bare = shutil.copytree(demo / "dataset", tmp_path / "bare", ignore=lambda *_: ["JPEGImages"])
    assert "No images were found" in run("-o", "-", truth=bare).stdout
    assert "<img" in run("-o", "-", "--images", demo / "dataset/JPEGImages", truth=bare).stdout


def test_a_page_that_cannot_be_written_is_an_error(run):
    done = run("-o", "nowhere/report.html")
    assert done.exit_code == 1
    assert "cannot write" in done.stderr
    assert "Wrote" not in done.stderr

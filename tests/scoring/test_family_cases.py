"""One tiny input for each rule of the evaluators that descend from VOC, with their outputs."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from voc_eval import evaluate
from voc_eval.cli import commands

FIXTURES = Path(__file__).parents[2] / "fixtures"
CASES = json.loads((FIXTURES / "family/expected.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda c: " ".join([c["folder"], *c["args"][2:]]))
def test_the_original_gives_the_same(case, monkeypatch):
    monkeypatch.chdir(FIXTURES / case["folder"])
    words = ["evaluate", *case["args"], "--json", "-"]
    done = CliRunner().invoke(commands, words)
    if case.get("outcome") == "error":
        assert done.exit_code == 1
        assert all(text in done.stderr for text in case["mentions"])
        return
    if kind := case.get("accept"):  # the original scores what is refused here
        assert (done.exit_code, f"--accept {kind}" in " ".join(done.stderr.split())) == (1, True)
        done = CliRunner().invoke(commands, [*words, "--accept", kind])
    report = json.loads(done.stdout)
    figures = {name: report["classes"].get(name, {}).get("ap") for name in case.get("ap", {})}
    assert figures == pytest.approx(case.get("ap", {}), abs=case["tolerance"])
    assert report["map"] == pytest.approx(case["map"], abs=case["tolerance"])


def test_an_image_set_keeps_the_images_that_only_have_labels(monkeypatch):
    monkeypatch.chdir(FIXTURES / "family/oi-07-image-with-labels-only")
    images = ["0a1b2c3d4e5f6a7b", "1b2c3d4e5f6a7b8c"]
    options = {"image_labels": "labels.csv", "image_set": images, "unknown_images": "skip"}
    result = evaluate("boxes.csv", "predictions.csv", "open-images", **options)
    assert (result.map, result.truth.image_ids) == (0.5, tuple(images))
    assert "unlabelled-image" in [notice.kind for notice in result.warnings]

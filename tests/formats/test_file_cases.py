"""Files as people really save them. Each folder's expect.json gives its reason and outcome."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from voc_eval.cli import commands

CASES = sorted((Path(__file__).parents[2] / "fixtures" / "files").glob("*/expect.json"))


def test_the_cases_are_there():
    assert len(CASES) >= 42


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.parent.name)
def test_case(case, monkeypatch):
    expected = json.loads(case.read_text(encoding="utf-8"))
    monkeypatch.chdir(case.parent)
    words = [*(next(Path().glob(f"{side}*")).name for side in ("gt", "det")), *expected["args"]]
    protocol = ["--protocol", expected["protocol"]] if "protocol" in expected else []
    run, check = (
        CliRunner().invoke(commands, [*command, *words, "--json", "-"], catch_exceptions=False)
        for command in (["evaluate", *protocol], ["check"])
    )
    assert run.exit_code == check.exit_code == (expected["outcome"] == "error")
    assert all(text in run.stderr for text in expected["mentions"])
    if not run.exit_code:
        report = json.loads(run.stdout)
        assert report["map"] == pytest.approx(expected["map"])
        assert {name: row["ap"] for name, row in report["classes"].items()} == pytest.approx(
            expected["ap"]
        )
        doubts = {notice["kind"] for notice in report["warnings"]} - {"mixed-frames"}
        assert doubts or expected["outcome"] == "ok"

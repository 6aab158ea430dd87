"""The table of kinds, and the wording of options. `conftest.py` checks the kind of each finding."""

import ast
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import voc_eval
from scripts import list_findings
from voc_eval.cli import commands
from voc_eval.kinds import KINDS

PACKAGE = Path(voc_eval.__file__).parent


def texts_in(path):
    """Return the string constants of a module, without its docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in docstrings)
    return {text for text in constants if isinstance(text, str)}


@pytest.fixture(scope="module")
def texts():
    return {path.relative_to(PACKAGE): texts_in(path) for path in PACKAGE.rglob("*.py")}


def test_the_manual_lists_the_table():
    assert list_findings.PAGE.read_text("utf-8") == list_findings.page()


def test_every_declared_kind_is_in_use(texts):
    used = set().union(*(own for path, own in texts.items() if path.name != "kinds.py"))
    assert {kind.rstrip("*") for kinds in KINDS.values() for kind in kinds} - used == set()


def test_only_the_command_line_spells_flags(texts):
    library = {path: own for path, own in texts.items() if path.parts[0] not in ("cli", "report")}
    del library[Path("protocol/keywords.py")]  # it holds the help of the flags
    flags = {text for own in library.values() for text in own if re.search(r"(^| )--[a-z]", text)}
    # A whole command is right in any language.
    assert {text for text in flags if "voc-eval " not in text} == set()


def test_a_remedy_is_a_flag_for_the_command_and_a_keyword_for_python(
    demo, tmp_path, options_as_keywords
):
    (tmp_path / "000001.txt").write_text("star 10 10 50 50\n")
    sides = [str(demo / "dataset"), str(tmp_path)]
    with pytest.raises(voc_eval.InputError, match=r"give default_score=1\.$") as refused:
        voc_eval.evaluate(*sides)
    assert refused.value.kind == "no-score"
    assert "--default-score 1" in CliRunner().invoke(commands, ["evaluate", *sides]).output

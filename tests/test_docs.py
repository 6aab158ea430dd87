"""The manual's links, options and examples. The curves and training pages run their own."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import voc_eval
from tests.effort import some
from voc_eval.cli import commands
from voc_eval.dataset import pair
from voc_eval.dataset.boxes import to_corners
from voc_eval.formats.registry import FORMATS
from voc_eval.loading.load import load_pair

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def command_lines(page):
    """Yield the arguments of each command that needs nothing but the fixtures."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("voc-eval") and "fixtures/" in line:
                yield shlex.split(line, comments=True)[1:]


def programs(page):
    return [] if page.stem in ("curves", "training") else blocks(page, "python")


def run(arguments, folder):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, (arguments, done.stderr)
    return done.stdout


@pytest.mark.parametrize(
    "page", some(p for p in PAGES if any(command_lines(p)) or programs(p)), ids=lambda p: p.name
)
def test_examples_run(page, demo, tmp_path, monkeypatch):
    for name in ("demo", "segmentation", "family", "files", "benchmarks"):
        shutil.copytree(demo.with_name(name), tmp_path / "fixtures" / name)
    monkeypatch.chdir(tmp_path)
    for arguments in command_lines(page):
        done = CliRunner().invoke(commands, arguments, catch_exceptions=False)
        assert done.exit_code == 0, (arguments, done.output)
    for program in programs(page):
        run(["-c", program], tmp_path)


def test_the_readme_shows_what_the_demo_prints():
    words = blocks(PAGES[0], "sh")[0].split("voc-eval ")[-1].split()
    assert run(["-m", "voc_eval", *words], ROOT) == blocks(PAGES[0], "text")[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.is_file(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"wider-face"}))  # which is binary
def test_each_format_has_a_sample_that_reads(name, tmp_path):
    page = (ROOT / "docs/formats.md").read_text("utf-8")
    side, file, text = re.search(rf'title="{name} (\w+) (\S+)"\n(.*?)```', page, re.S).groups()
    (tmp_path / file).write_text(text)
    own = {"wider-results": "face", "crowdhuman": "person"}.get(name, "cat")
    (tmp_path / "other.csv").write_text(f"image,class,score,x1,y1,x2,y2\na,{own},1,20,10,60,50\n")
    sides = [tmp_path / file, tmp_path / "other.csv"][:: 1 if side == "gt" else -1]
    options = {"classes": {0: "cat", 1: "cat"}, "image_size": "200x100"}
    for loaded in pair(*load_pair(*sides, **options)):
        assert to_corners(loaded.boxes, loaded.frame).round(9).tolist() == [[20, 10, 60, 50]]
        assert loaded.class_names == (own,)


def test_the_manual_names_every_option():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    options = {
        option
        for name in commands.list_commands(None)
        for parameter in commands.get_command(None, name).params
        for option in parameter.opts[:1]
        if option.startswith("--")
    }
    assert {option for option in options if not re.search(rf"{option}(?![\w-])", manual)} == set()


def test_the_manual_names_everything_that_is_exported():
    page = (ROOT / "docs/evaluating.md").read_text("utf-8")
    assert [name for name in voc_eval.__all__ if not re.search(rf"\b{name}\b", page)] == []

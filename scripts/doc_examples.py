"""Find the examples on a page of the manual, and run its commands.

A `console` block is one command and all that it prints. An `sh` block runs if it uses the fixtures.
A block whose title is a file's name is saved under that name first.
"""

import os
import re
import shlex
import shutil
import textwrap
from pathlib import Path
from string import Template

from click.testing import CliRunner

from voc_eval.cli import commands

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(
    r'^```(?P<language>\w+)(?: title="(?P<title>.*?)")?\n(?P<text>.*?)^```', re.S | re.M
)


def blocks(page: Path, language: str) -> list[str]:
    found = BLOCK.finditer(page.read_text("utf-8"))
    return [block["text"] for block in found if block["language"] == language]


def save_files(page: Path, folder: Path) -> None:
    """Put the page's own files into the folder, and the fixtures that it names."""
    text = page.read_text("utf-8")
    for block in BLOCK.finditer(text):
        if re.fullmatch(r"[\w.-]+", block["title"] or ""):
            (folder / block["title"]).write_text(block["text"], "utf-8")
    for name in set(re.findall(r"fixtures/(?:(?:files|family)/)?[\w.-]+", text)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        copy(ROOT / name, folder / name)


def wrapped(message: re.Match[str]) -> str:
    """A message is one line, which a terminal would wrap."""
    return textwrap.fill(message[0], 80, break_on_hyphens=False, break_long_words=False)


def run_commands(page: Path) -> str:
    """Run the commands in the working folder, and return the page with what they print now."""
    text = page.read_text("utf-8")
    variables = dict(re.findall(r"^([A-Z]+)=(\S+)$", text, re.M))

    def run(line):
        words = shlex.split(Template(line).safe_substitute(variables), comments=True)
        return CliRunner(env={"COLUMNS": "80"}).invoke(commands, words[1:], catch_exceptions=False)

    def refreshed(block):
        if block["language"] == "console":
            command = block["text"].splitlines()[0]
            printed = run(command.removeprefix("$ ")).output.replace(os.sep, "/")
            printed = re.sub(r"^(error|warning): .*", wrapped, printed, flags=re.M)
            return f"```console\n{command}\n{printed}```"
        script = Template(block["text"]).safe_substitute(variables).replace("\\\n", " ")
        if block["language"] == "sh" and "fixtures/" in script:
            for line in re.findall(r"^voc-eval .*", script, re.M):
                if (done := run(line)).exit_code:
                    raise RuntimeError(f"{page.name}: {line}\n{done.output}")
        return block[0]

    return BLOCK.sub(refreshed, text)

"""Where a command's figures go: the terminal, files, or standard output."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from ..findings import Notice
from ..output import encoded, jsonable, write_text
from .console import complain, show
from .destinations import OutputOption
from .options import Command

Output = tuple[str | None, Callable[[], str]]  # where it was asked for, and how to make it
_LONG_JSON = 200_000


def output_option(name: str, what: str) -> Callable[[Command], Command]:
    """Add `--NAME FILE`, which arrives as `NAME_file`."""
    return click.option(
        f"--{name}",
        f"{name.replace('-', '_')}_file",
        cls=OutputOption,
        metavar="FILE|-",
        help=f"Write {what}; with -, to standard output in place of the text.",
    )


def json_option(command: Command) -> Command:
    return output_option("json", "everything as JSON")(command)


def as_json(report: Any) -> str:
    import json

    try:
        text = json.dumps(report, allow_nan=False)
    except (TypeError, ValueError):  # it holds arrays or NaN
        text = json.dumps(report := jsonable(report))
    if len(text) < _LONG_JSON or "\\ud" in text:  # msgspec refuses a lone surrogate
        return json.dumps(report, indent=2) + "\n"
    import msgspec  # Python indents ten times as slowly

    return msgspec.json.format(text, indent=2) + "\n"


def deliver(text: Callable[[], str], warnings: Iterable[Notice], *outputs: Output) -> None:
    """Print the text unless an output takes its place, then the warnings, then write the files."""
    asked = [(target, make) for target, make in outputs if target is not None]
    piped = [make for target, make in asked if target == "-"]
    content = encoded(piped[0]()) if piped else f"{text()}\n"
    try:
        show(content)
    finally:
        for notice in warnings:
            complain("warning", str(notice))
        for target, make in asked:
            if target != "-":
                write_text(target, make())

"""Where a command's figures go: the terminal, files, or standard output."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import click

from ..errors import Notice
from ..output import jsonable, write_text
from .console import complain
from .rules import Command

Output = tuple[str | None, Callable[[], str]]  # where it was asked for, and how to make it
_LONG_JSON = 200_000
_OPTIONS_THAT_READ = (
    "image_set",
    "classes",
    "target",
    "groups",
    "only_classes",
    "image_labels",
    "hierarchy",
    "baseline",
)


def output_option(name: str, what: str) -> Callable[[Command], Command]:
    """Add `--NAME FILE`, which arrives as `NAME_file`."""
    return click.option(
        f"--{name}",
        f"{name.replace('-', '_')}_file",
        metavar="FILE|-",
        help=f"Write {what}; with -, to standard output in place of the table.",
    )


def json_option(command: Command) -> Command:
    return output_option("json", "the figures as JSON")(command)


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
    _refuse_overwriting([target for target, _ in asked])
    piped = [make for target, make in asked if target == "-"]
    click.echo(piped[0]() if piped else text(), nl=not piped)
    for notice in warnings:
        complain("warning", str(notice))
    for target, make in asked:
        if target != "-":
            write_text(target, make())


def _refuse_overwriting(targets: list[str]) -> None:
    context = click.get_current_context()
    targets = [*targets, *(plot.file for plot in context.params.get("plots", ()))]
    places = list(map(os.path.realpath, targets))
    if len(set(places)) < len(places):
        raise click.UsageError("Two outputs go to the same place. Give each a file of its own.")
    for parameter in context.command.params:
        given = context.params.get(parameter.name or "")
        is_input = isinstance(parameter, click.Argument) or parameter.name in _OPTIONS_THAT_READ
        for path in given.values() if isinstance(given, dict) else [given]:
            if is_input and path and os.path.realpath(path) in places:
                raise click.UsageError(f"An output would overwrite the input {path!r}.")

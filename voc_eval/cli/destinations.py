"""The files that a command is asked to write."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from ..output import file_to_replace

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


def destinations() -> dict[str, str]:
    """Return where each output of the running command was asked to go, by its option's name."""
    found: dict[str, str] = click.get_current_context().meta.setdefault("destinations", {})
    return found


def note_destination(_: click.Context, option: click.Parameter, place: str | None) -> str | None:
    """Record an output. This is the callback of every option that names a file to write."""
    if place is not None:
        destinations()[str(option.name)] = place
    return place


def check_outputs(context: click.Context) -> list[str]:
    """Refuse at once outputs that clash or cannot be written. Return the files to be replaced."""
    targets = [*destinations().values(), *(plot.file for plot in context.params.get("plots", ()))]
    redirected = "/dev/stdout" if Path("/dev/stdout").is_file() else "-"
    places = [os.path.realpath(redirected if target == "-" else target) for target in targets]
    if len(set(places)) < len(places):
        raise click.UsageError("Two outputs go to the same place. Give each a file of its own.")
    for parameter in context.command.params:
        if isinstance(parameter, click.Argument) or parameter.name in _OPTIONS_THAT_READ:
            given = context.params.get(str(parameter.name))
            paths = given.values() if isinstance(given, dict) else [given]
            refuse_to_overwrite(filter(None, paths), places)
    files = [file_to_replace(target) for target in targets if target != "-"]
    return [str(file) for file in files if file and file.exists()]


def refuse_to_overwrite(inputs: Iterable[str], places: Sequence[str]) -> None:
    for path in inputs:
        if os.path.realpath(path) in places:
            raise click.UsageError(f"An output would overwrite the input {path!r}.")

"""The files that a command is asked to write."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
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
    "score_threshold",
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
        raise click.UsageError("Two outputs go to the same place. Give each one its own file.")
    for parameter in context.command.params:
        if isinstance(parameter, click.Argument) or parameter.name in _OPTIONS_THAT_READ:
            given = context.params.get(str(parameter.name))
            paths = given.values() if isinstance(given, dict) else [given]
            refuse_to_overwrite((path for path in paths if isinstance(path, str)), places)
    files = {target: file_to_replace(target) for target in targets if target != "-"}
    replaced = {target: file for target, file in files.items() if file and file.exists()}
    unnamed = context.get_parameter_source("output") == click.core.ParameterSource.DEFAULT
    for target, file in replaced.items():
        _refuse_foreign(target, file, unnamed and target == context.params["output"])
    return list(map(str, replaced.values()))


def _refuse_foreign(target: str, file: Path, unnamed: bool) -> None:
    """Refuse to overwrite an image, or a default output file that voc-eval did not write."""
    with suppress(OSError), file.open("rb") as stream:
        head = stream.read(4096)
        if head.startswith((b"\x89PNG", b"\xff\xd8\xff")) and b"Matplotlib" not in head:
            raise click.UsageError(
                f"{target!r} is an existing image that is not a plot. Choose another file name."
            )
        if unnamed and head and b'name="generator" content="voc-eval' not in head:
            message = f"voc-eval did not write {target!r}. To replace it, give -o {target}."
            raise click.UsageError(message)


def refuse_to_overwrite(inputs: Iterable[str], places: Sequence[str]) -> None:
    for path in inputs:
        if os.path.realpath(path) in places:
            raise click.UsageError(f"An output would overwrite the input {path!r}.")

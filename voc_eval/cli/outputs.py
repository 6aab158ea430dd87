"""A command's report and plots: the options that ask for each form, and their delivery."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from ..findings import Notice
from ..formats.options import accepted_kinds
from ..output import encoded, write_text
from ..report.blocks import Block, warning_notes
from ..report.data_files import as_json
from ..report.render import as_markdown, as_text
from .console import complain, show, width
from .destinations import destinations, note_destination, refuse_to_overwrite
from .gates import gates_markdown, with_gates
from .options import PATH, Decorator, together

if TYPE_CHECKING:
    from ..analysis.gates import Gates


def output_options(**contents: str) -> Decorator:
    """Add `--json FILE`, and `--NAME FILE` for each keyword. `deliver` writes those files."""
    return together(
        click.option(
            f"--{name.replace('_', '-')}",
            type=PATH,
            metavar="FILE|-",
            callback=note_destination,
            expose_value=False,
            help=f"Write {what}. With -, print it instead of the usual text.",
        )
        for name, what in {"json": "the full report as JSON", **contents}.items()
    )


def unaccepted(warnings: Iterable[Notice]) -> tuple[Notice, ...]:
    accepted = accepted_kinds(click.get_current_context().params.get("accept"))
    return tuple(notice for notice in warnings if notice.kind not in accepted)


def deliver(
    blocks: Iterable[Block],
    warnings: Sequence[Notice],
    *,
    json: Callable[[], dict[str, Any]],
    gates: "Gates | None" = None,
    **others: Callable[[], str],
) -> None:
    """Print the report unless an output takes its place, then the warnings, then write the files.

    Each keyword makes the content for the option of its name, and is called only if that is given.
    """
    places, warnings = destinations(), unaccepted(warnings)
    if "markdown" in places:
        blocks = list(blocks)  # they are rendered twice
    makers = {
        "json": lambda: as_json(with_gates(json(), gates)),
        "markdown": lambda: as_markdown([*blocks, warning_notes(warnings)]) + gates_markdown(gates),
        **others,
    }
    asked = {places[name]: make for name, make in makers.items() if name in places}
    piped = asked.pop("-", None)
    content = encoded(piped()) if piped else f"{as_text(blocks, width())}\n"
    try:
        show(content)
    finally:
        for notice in warnings:
            complain("warning", f"{notice} [{notice.kind}]")
        for place, make in asked.items():
            write_text(place, make())


class Plot(NamedTuple):
    kind: str
    file: str


def plot_option(**kinds: str) -> Decorator:
    """Add `--plot [KIND=]FILE`, which arrives as `plots`. The first kind is the default."""

    def parse(context: click.Context, option: click.Parameter, given: Sequence[str]) -> list[Plot]:
        plots = []
        for text in given:
            kind, equals, file = text.partition("=")
            if not (equals and kind.isalnum()):
                kind, file = next(iter(kinds)), text
            if kind not in kinds:
                raise click.BadParameter(
                    f"There is no plot {kind!r}. Use one of: {', '.join(kinds)}."
                )
            if Path(file).suffix.lower() not in (".png", ".svg", ".pdf"):
                raise click.BadParameter(f"{file!r} must end in .png, .svg or .pdf.")
            plots.append(Plot(kind, file))
        return plots

    listed = ", ".join(f"{kind} ({what})" for kind, what in kinds.items())
    return click.option(
        "--plot",
        "plots",
        type=PATH,
        metavar="[KIND=]FILE",
        multiple=True,
        callback=parse,
        help="Save a plot as PNG, SVG or PDF. Can be repeated. KIND is one of these, by default "
        f"the first: {listed}.",
    )


def write_plots(plots: Sequence[Plot], subject: Any, **settings: Any) -> tuple[Notice, ...]:
    """Draw the plots, and return the warnings about them."""
    if not plots:
        return ()
    places = [os.path.realpath(plot.file) for plot in plots if Path(plot.file).exists()]
    if (
        places
        and (truth := getattr(getattr(subject, "_result", subject), "truth", None)) is not None
        and truth.image_folder
    ):
        from ..loading.folders import list_images

        scored = {Path(name).stem for name in truth.file_names or ()} | {*truth.image_ids}
        images = (file.label for file in list_images(truth.image_folder) if file.stem in scored)
        refuse_to_overwrite(images, places)
    # Notebooks name their own backend here, and matplotlib will not load if it is not installed.
    os.environ.pop("MPLBACKEND", None)
    from ..report.plots.figures import save

    notices = {notice.kind: notice for plot in plots for notice in save(subject, *plot, **settings)}
    return tuple(notices.values())

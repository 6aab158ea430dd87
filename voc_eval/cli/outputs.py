"""A command's report: the options that ask for it in each form, and its delivery."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

from ..findings import Notice
from ..output import encoded, write_text
from ..report.blocks import Block, warning_notes
from ..report.data_files import as_json
from ..report.render import as_markdown, as_text
from .console import complain, show, width
from .destinations import destinations, note_destination
from .gates import gates_markdown, with_gates
from .options import Decorator, together

if TYPE_CHECKING:
    from ..analysis.gates import Gates


def output_options(**contents: str) -> Decorator:
    """Add `--json FILE`, and `--NAME FILE` for each keyword. `deliver` writes those files."""
    return together(
        click.option(
            f"--{name}",
            metavar="FILE|-",
            callback=note_destination,
            expose_value=False,
            help=f"Write {what}; with -, to standard output in place of the text.",
        )
        for name, what in {"json": "everything as JSON", **contents}.items()
    )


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
    places = destinations()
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
            complain("warning", str(notice))
        for place, make in asked.items():
            write_text(place, make())

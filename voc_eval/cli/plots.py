"""The --plot option."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from ..findings import Notice
from .options import Decorator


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
                raise click.BadParameter(f"There is no plot {kind!r}. Use {', '.join(kinds)}.")
            if Path(file).suffix.lower() not in (".png", ".svg", ".pdf"):
                raise click.BadParameter(f"{file!r} must end in .png, .svg or .pdf.")
            plots.append(Plot(kind, file))
        return plots

    listed = "; ".join(f"{kind}, {what}" for kind, what in kinds.items())
    return click.option(
        "--plot",
        "plots",
        metavar="[KIND=]FILE",
        multiple=True,
        callback=parse,
        help=f"Draw a PNG, SVG or PDF; may be repeated. The kinds, the default first: {listed}.",
    )


def write_plots(plots: Sequence[Plot], subject: Any, **settings: Any) -> tuple[Notice, ...]:
    """Draw the plots, and return the warnings about them."""
    if not plots:
        return ()
    # Notebooks name their own backend here, and matplotlib will not load if it is not installed.
    os.environ.pop("MPLBACKEND", None)
    from ..report.plots.figures import save

    notices = {notice.kind: notice for plot in plots for notice in save(subject, *plot, **settings)}
    return tuple(notices.values())

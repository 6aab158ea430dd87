"""The options of the bootstrap."""

from collections.abc import Callable

import click

from .options import Command


def bootstrap_options(help: str, default: int | None = None) -> Callable[[Command], Command]:
    """Add --bootstrap and --seed."""
    count = click.option(
        "--bootstrap", type=click.IntRange(100, 1_000_000), default=default, metavar="N", help=help
    )
    seed = click.option(
        "--seed",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="The seed of the resamples. Default: 0.",
    )
    return lambda command: count(seed(command))

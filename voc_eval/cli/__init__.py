"""The `voc-eval` command. Each subcommand is a module here that holds one `command`."""

import gc
import os
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from .. import __version__
from ..findings import InputError, InputWarning
from ..kinds import KINDS
from ..progress import listening
from .console import Terminal, complain, discard, prepare_streams

# In the order that --help lists them. Only the one that runs is imported.
_COMMANDS = [
    "evaluate",
    "explain",
    "check",
    "thresholds",
    "curve",
    "classify",
    "segment",
    "diagnose",
    "show",
    "compare",
    "rank",
    "report",
    "submit",
    "convert",
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f".{cmd_name}", __name__).command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings(), listening(ctx.ensure_object(Terminal)):
            warnings.simplefilter("ignore", InputWarning)  # each command prints its own
            try:
                return super().invoke(ctx)
            except InputError as error:
                complain("error", f"{error} [{error.kind}]")
                ctx.exit(2 if error.kind in KINDS["usage"] else 1)
            except MemoryError:
                pass  # leaving this block frees what the command held
        complain("error", "the input is too large for the available memory. Is it the right file?")
        ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="voc-eval %(version)s")
def commands() -> None:
    """Score object detectors with the rules of PASCAL VOC, COCO and related benchmarks.

    GT is the ground truth and DET is the detections. Each can be a folder, a file or an archive. To
    start, run: voc-eval evaluate GT DET

    The exit status is 0 on success, 1 for bad input or a failed check, 2 for wrong usage, and 3 if
    a quality gate such as --fail-under fails.
    """


def main() -> None:
    prepare_streams()
    # This process is ours alone, and short. BLAS would start threads that spin and get no work,
    # and the collector would search for cycles again and again, the last time on the way out.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    sys.setswitchinterval(1e-4)  # a thread between two kernels would wait 5 ms for its turn
    # After a block of this size is freed, glibc reuses smaller ones, with no page faults.
    bytes(30 << 20)
    try:
        commands(prog_name="voc-eval")
    except (ImportError, OSError) as error:  # a broken install, or click cannot print the help
        discard(sys.stdout)
        complain("error", str(error))
        sys.exit(1)
    finally:
        gc.freeze()

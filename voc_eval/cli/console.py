"""Standard output and standard error: reports, warnings, errors and progress."""

import os
import shlex
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import click

from ..findings import InputError
from ..progress import Item, Listener
from ..report.render import WIDTH, printable, wrapped
from .destinations import refuse_to_overwrite

_BAR_DELAY = 0.5  # seconds of work before a progress bar appears
_COLOURS = {"warning": "yellow", "passed": "green"}


def prepare_streams() -> None:
    # Python has None for a stream that was closed. Writing to this one fails as it should.
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that its encoding lacks


def discard(stream: TextIO) -> None:
    """Drop what a failed stream has buffered. Otherwise Python would write it again on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def show(content: str | bytes) -> None:
    """Write to standard output. A reader that stops early, as `head` does, is not an error."""
    try:
        click.echo(content, nl=False)
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            cause = f"cannot write to standard output: {error.strerror}"
            raise InputError(
                cause, remedy="Redirect it to another file.", kind="unwritable"
            ) from error


def _tell(line: str) -> None:
    try:
        click.echo(line, err=True)
    except OSError:  # there is nowhere left to say so
        discard(sys.stderr)


def width() -> int:
    """Return the columns to fill. Piped output does not depend on the terminal that started it."""
    return max(_columns(), 40) if sys.stdout.isatty() else WIDTH


def _columns() -> int:
    import shutil  # it imports three compression modules

    return shutil.get_terminal_size().columns


def complain(level: str, text: str) -> None:
    """Print an error, a warning or how a gate went: wrapped for a person, on one line for a log."""
    indent = len(level) + 2
    text = wrapped(text, _columns(), indent) if sys.stderr.isatty() else printable(text)
    label = click.style(f"{level}:", fg=_COLOURS.get(level, "red"), bold=True)
    _tell(f"{label} {text}")


def flag_of(keyword: str) -> str:
    return "--set" if keyword == "set_name" else "--" + keyword.replace("_", "-")


class Terminal(Listener):
    def __init__(self) -> None:
        self._said: set[str] = set()
        self._drawing = threading.Lock()
        self.outputs: list[str] = []  # the files that the command will replace

    def reading(self, paths: Iterable[str]) -> None:
        """Only the readers know which of a folder's files are inputs."""
        if names := tuple(Path(output).name for output in self.outputs):
            refuse_to_overwrite((path for path in paths if path.endswith(names)), self.outputs)

    def spell_option(self, name: str, value: str) -> str:
        return f"{flag_of(name)} {shlex.quote(value)}" if value else flag_of(name)

    def announce(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            _tell(printable(text))

    def track(self, items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
        return self._with_bar(iter(items), label, total) if sys.stderr.isatty() else items

    def _with_bar(self, items: Iterator[Item], label: str, total: int) -> Iterator[Item]:
        started, taken = time.monotonic(), 0
        for item in items:
            yield item
            taken += 1
            if time.monotonic() - started > _BAR_DELAY and self._drawing.acquire(blocking=False):
                break
        else:
            return
        try:
            from rich.console import Console
            from rich.markup import escape
            from rich.progress import Progress

            with Progress(console=Console(stderr=True), transient=True) as bar:
                bar.console.show_cursor()  # a signal would leave it hidden
                task = bar.add_task(escape(printable(label)), total=total, completed=taken)
                for item in items:
                    yield item
                    bar.advance(task)
        finally:
            self._drawing.release()

"""Lets long work say how far it is, and what it reads.

The library prints nothing: the command line listens.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


class Listener:
    """Hears nothing. A subclass shows what it hears; it may be called from any thread."""

    def announce(self, text: str) -> None:
        """Explain a wait in one line."""

    def track(self, items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
        """Pass the items through, showing how many have been taken."""
        return items

    def reading(self, paths: Iterable[str]) -> None:
        """These files are about to be read. A subclass may object, by raising."""


_listener = Listener()


def announce(text: str) -> None:
    _listener.announce(text)


def track(items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
    return _listener.track(items, label, total)


def reading(paths: Iterable[str]) -> None:
    _listener.reading(paths)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    global _listener
    previous, _listener = _listener, listener
    try:
        yield
    finally:
        _listener = previous

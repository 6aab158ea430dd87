"""What the library tells its caller: progress, the files that it reads, and options to give.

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

    def spell_option(self, name: str, value: str) -> str:
        """Write an option as this caller would give it. Capitals stand for any value."""
        if not value:
            return f"`{name}`"
        if value.isupper() and value.isalpha():
            return f"{name}=..."
        return f"{name}={value if value.lstrip('-').replace('.', '').isdigit() else repr(value)}"


_listener = Listener()


def announce(text: str) -> None:
    _listener.announce(text)


def track(items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
    return _listener.track(items, label, total)


def reading(paths: Iterable[str]) -> None:
    _listener.reading(paths)


def spell_option(name: str, value: str) -> str:
    return _listener.spell_option(name, value)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    global _listener
    previous, _listener = _listener, listener
    try:
        yield
    finally:
        _listener = previous

"""Telling models apart: short names from their paths, and whose each warning is."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...findings import InputError, Notice

_SUFFIX = re.compile(
    r"(?<=.)(\.(jsonl?|ndjson|xml|csv|tsv|txt|zip|tar|tgz|gz|bz2|xz))+$", re.IGNORECASE
)


def named(sources: Sequence[Any], given: Sequence[str | None] = ()) -> dict[str, Any]:
    """Return each source by its name: the one `given` for it, or else one made from its path."""
    if twice := [name for name, count in Counter(filter(None, given)).items() if count > 1]:
        cause = f"two models are called {twice[0]!r}"
        raise InputError(cause, remedy="Give each model a different name.", kind="bad-option")
    # Links are not followed: their own names are the ones that somebody chose.
    paths = [
        Path(os.path.abspath(source)).parts[1:] if isinstance(source, str | os.PathLike) else ()  # noqa: PTH100
        for source in sources
    ]
    short = _differing([*dict.fromkeys(filter(None, paths))])
    models: dict[str, Any] = {}
    for n, (source, path) in enumerate(zip(sources, paths, strict=True)):
        if not (name := given[n] if given else None):
            name = stem = short.get(path, f"model {n + 1}")
            copy = 1
            while name in models or name in given:
                name = f"{stem} ({(copy := copy + 1)})"
        models[name] = source
    return models


def attributed(warnings: Mapping[str, Sequence[Notice]]) -> Iterator[Notice]:
    """Give once what holds for every model, and say whose the rest is."""
    counts = Counter(notice for own in warnings.values() for notice in dict.fromkeys(own))
    yield from (notice for notice, count in counts.items() if count == len(warnings))
    for name, own in warnings.items():
        for notice in own:
            if counts[notice] < len(warnings):
                yield replace(notice, message=f"Model {name}: {notice.message}")


def _differing(paths: list[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    levels = [level for level in zip(*paths, strict=False) if len(set(level)) > 1]
    if len(paths) < 2:
        names = [path[-1] for path in paths]
    elif len({len(path) for path in paths}) == 1 and len(levels) <= 2:
        names = ["/".join(parts) for parts in zip(*levels, strict=True)]
    else:  # the paths have little in common, so take what no other path has
        uses = Counter(part for path in paths for part in set(path))
        shared = len(Path(os.path.commonpath([Path(*path) for path in paths])).parts)
        own = ["/".join(part for part in path if uses[part] == 1) for path in paths]
        names = [
            path[-1] if uses[path[-1]] == 1 else name or "/".join(path[shared:]) or path[-1]
            for path, name in zip(paths, own, strict=True)
        ]
    stems = [_SUFFIX.sub("", name) for name in names]
    uses = Counter(stems)
    return {
        path: stem if uses[stem] == 1 else name
        for path, stem, name in zip(paths, stems, names, strict=True)
    }

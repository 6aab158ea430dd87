"""Which year, competition and image set a submission enters: as given, or as its inputs say."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...findings import Findings, Option
from ...io.files import Source
from .checks import named_by, note_other_entry
from .layout import Entry

_COCO_SET = re.compile(r"(?<![a-z])(?P<set>test-dev|test|val|train)(?P<year>20\d\d)")
_RESULTS = re.compile(r"(?:^|[/_-])(?:det_|cls_|comp[56]_)(?P<set>(?:train|val|trainval|test)\d*)_")
_COMPETITION = re.compile(r"(?:^|/)(comp[12](?=_cls)|comp[34](?=_(?:.*_)?det)|comp[56](?=_))")


def entry_for(
    coco: bool,
    results: Any,
    image_set: Any,
    year: int | None,
    competition: str | None,
    set_name: str | None,
    findings: Findings,
) -> Entry:
    """Warn where a name among the inputs speaks against what is entered."""
    if coco:
        path = Path(image_set).name if isinstance(image_set, str | os.PathLike) else ""
        named = found.groupdict() if (found := _COCO_SET.search(path)) else {}
        year = int(named.get("year", 2017)) if year is None else year
        return Entry(year, "comp4", set_name or named.get("set", "test-dev"))
    files = results.files if isinstance(results, Source) else []
    paths = {file.label.replace("\\", "/") for file in files}
    list_year, list_set, listed = named_by(image_set)
    own_year = _only(re.findall(r"results/VOC(\d{4})/", path) for path in paths)
    own_set = _only(_RESULTS.findall(path) for path in paths)
    own_competition = _only(_COMPETITION.findall(path) for path in paths)
    entry = Entry(
        int(list_year or own_year or 2012) if year is None else year,
        competition or own_competition or "comp4",
        set_name or list_set or own_set or "test",
    )
    signs = [
        (Option("set_name"), entry.set_name, own_set, "the results files"),
        (Option("competition"), entry.competition, own_competition, "the results files"),
        (Option("year"), str(entry.year), own_year, "the results files"),
        (Option("year"), str(entry.year), list_year, listed),
        (Option("set_name"), entry.set_name, list_set, listed),
    ]
    note_other_entry(signs, findings)
    return entry


def _only(matches: Iterable[list[str]]) -> str | None:
    """Return what the paths agree on. In each, the last match is the nearest to the file."""
    names = {found[-1] for found in matches if found}
    return names.pop() if len(names) == 1 else None

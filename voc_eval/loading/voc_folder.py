"""A VOC folder: Annotations, ImageSets and JPEGImages, under the name of a year."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..findings import Place
from ..io.files import Source

_YEAR = re.compile(r"VOC[_-]?(20\d\d)(?!\d)", re.IGNORECASE)


class VocFolder(NamedTuple):
    source: Source
    root: str  # the path from the source to the folder that holds Annotations, ending in "/"
    year: int | None


def voc_folder(source: Source) -> VocFolder | None:
    """Narrow a source to its one Annotations folder, if it is laid out like VOC."""
    own = source.folder.resolve() if source.folder and not source.single else None
    if own and own.name.lower() == "annotations":
        return VocFolder(source, "../", year_in(own.parent.name))
    matches = (
        re.match(r"(.*?/)??annotations/", folder + "/", re.IGNORECASE)
        for folder in {file.folder for file in source.having(".xml")}
    )
    roots = {match[1] or "": match[0] for match in matches if match}
    if len(roots) > 1 and all(year_in(root) for root in roots):
        cause = f"it holds several VOC folders: {', '.join(sorted(roots))}"
        raise Place(source.name).error("several-sets", cause, "Name one of them.")
    if len(roots) != 1:
        return None
    ((root, annotations),) = roots.items()
    year = year_in(root.rstrip("/").rpartition("/")[2] or (own or Path(source.name)).name)
    kept = [f for f in source.files if f.path.startswith((annotations, f"{root}ImageSets/"))]
    kept += [f for f in source.files if f.suffix != ".xml" and f.folder == root.rstrip("/")]
    return VocFolder(replace(source, files=kept), root, year)


def year_in(name: str) -> int | None:
    return int(match[1]) if (match := _YEAR.search(name)) else None

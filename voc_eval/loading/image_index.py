"""Finding images by any of the names that people give them, in time linear in their number."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from urllib.parse import unquote

from ..io import limits
from ..io.files import File
from ..io.images import as_path, bare, is_image_file, last_part
from ..io.text import clean, whole_number
from ..lazy import cached_property

UNKNOWN, AMBIGUOUS = -1, -2
_KINDS_OF_FILE = frozenset({"", ".", "..", "images", "labels", "annotations", "jpegimages"})
_ROBOFLOW = re.compile(r"(.*?)(?:_[a-zA-Z]{3,4})?\.rf\.[0-9a-f]{32}")
_LABEL_STUDIO = re.compile(r"[0-9a-f]{8}-(.+)")

Spelling = Callable[[str], str]


@dataclass(eq=False, repr=False)
class Lookup:
    table: Sequence[str]
    positions: list[int]  # per name: an index into the table, UNKNOWN or AMBIGUOUS
    loose: list[int] = field(default_factory=list)  # names that differ in zeros or in case
    moved: list[int] = field(default_factory=list)  # names in another folder than their image
    contested: list[int] = field(default_factory=list)  # they only came before an ambiguous one
    renamed: bool = False  # all were matched by what they were called before an export

    @property
    def missing(self) -> list[int]:
        if min(self.positions, default=0) >= 0:
            return []
        return [n for n, position in enumerate(self.positions) if position < 0]


class Index:
    """A table of image names. Each looser way to match is built only when a name needs it."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = _unique(zip(names, range(len(names)), strict=True))
        self._tables: dict[Spelling, _Paths] = {}

    def find_all(self, names: Sequence[str]) -> Lookup:
        found = Lookup(self._names, [self._exact.get(name, UNKNOWN) for name in names])
        paths = {n: _path(names[n]) for n in found.missing}
        for n, path in paths.items():
            found.positions[n] = self._by_path(path)
            if found.positions[n] == UNKNOWN:
                found.positions[n] = self._spelt(_loose).find(_loose(path))
                if found.positions[n] >= 0:
                    found.loose.append(n)
        if lost := [
            n for n, path in paths.items() if found.positions[n] == UNKNOWN and "/" in path
        ]:
            self._find_moved(names, lost, found)
        if paths:
            _keep_apart(names, paths, found)
        return found

    def _spelt(self, spell: Spelling) -> "_Paths":
        if spell not in self._tables:
            self._tables[spell] = _Paths(map(spell, self._paths))
        return self._tables[spell]

    @cached_property
    def _paths(self) -> list[str]:
        return [_path(name) for name in self._names]

    def _by_path(self, path: str) -> int:
        """Either name may have the image's extension, and fern.webp may be fern.webp.jpg."""
        for spell in (str, bare):
            for key in (path, bare(path)) if is_image_file(path) else (path,):
                if (position := self._spelt(spell).find(key)) != UNKNOWN:
                    return position
        return UNKNOWN

    def _find_moved(self, names: Sequence[str], lost: list[int], found: Lookup) -> None:
        """A folder may have two names, unless either side shows that they are two folders."""
        ours = _Paths({_folder(path) for path in self._paths})
        pairs = zip(names, found.positions, strict=True)
        taken = {_folder(self._paths[at]) for name, at in pairs if at >= 0 and "/" in _path(name)}
        for n in lost:
            if ours.find(_folder(path := _path(names[n]))) != UNKNOWN:
                continue
            for spell in (last_part, _stem, _loose_stem):
                if (position := self._spelt(spell).find(spell(path))) != UNKNOWN:
                    break
            if position < 0 or _folder(self._paths[position]) not in taken:
                found.positions[n] = position
                if position >= 0:
                    found.moved.append(n)


class _Paths:
    """Two paths fit if one is the end of the other."""

    def __init__(self, paths: Iterable[str]) -> None:
        numbered = [(path, position) for position, path in enumerate(paths)]
        self._whole = _unique(numbered)
        self._ends = _unique((end, n) for path, n in numbered if "/" in path for end in _ends(path))

    def find(self, path: str) -> int:
        if (position := self._whole.get(path)) is not None:
            return position
        longer = self._ends.get(path, UNKNOWN)
        shorter = next((self._whole[end] for end in _ends(path) if end in self._whole), UNKNOWN)
        return shorter if longer == UNKNOWN else longer if shorter == UNKNOWN else AMBIGUOUS


def _keep_apart(names: Sequence[str], inexact: dict[int, str], found: Lookup) -> None:
    """left/1.jpg and right/1.jpg are two images, and so are 1.jpg and 1.png: one is not `1`."""
    claims: dict[int, list[int]] = {}
    for n, position in enumerate(found.positions):
        claims.setdefault(position, []).append(n)
    for rivals in (rivals for at, rivals in claims.items() if at >= 0 and len(rivals) > 1):
        paths = [_path(names[n]) for n in rivals]
        longest = max(map(_folder, paths), key=len)
        one_folder = all(f"/{longest}".endswith(f"/{_folder(path)}") for path in paths)
        extensions = {path.rpartition(".")[2].lower() for path in paths if is_image_file(path)}
        if not one_folder or len(extensions) > 1:
            first, *others = sorted(rivals, key=inexact.__contains__)
            if first in inexact:
                found.contested.append(first)
            for n in others:
                found.positions[n] = AMBIGUOUS


def files_named(names: Sequence[str], files: Sequence[File]) -> dict[int, File]:
    """Return the file of each name that fits exactly one, by the name's position."""
    positions = Index([file.path for file in files]).find_all(names).positions
    return {n: files[at] for n, at in enumerate(positions) if at >= 0}


def find_images(
    names: Sequence[str],
    ids: Sequence[str],
    file_names: Sequence[str] | None,
    are_ids: bool,
    former_names: Mapping[str, str] | None = None,
) -> Lookup:
    """Look all names up in one table: the ids, the file names, or what those were before an export.

    A mixture would be chance. The first table that has them all is taken, else the closest.
    """
    tried = []
    for found in _attempts(names, ids, file_names, are_ids, former_names):
        tried.append(found)
        if not found.missing and not found.loose:
            break
    return min(
        tried,
        key=lambda found: (len(found.missing), found.positions.count(UNKNOWN), len(found.loose)),
    )


def _attempts(
    names: Sequence[str],
    ids: Sequence[str],
    file_names: Sequence[str] | None,
    are_ids: bool,
    former_names: Mapping[str, str] | None,
) -> Iterator[Lookup]:
    files = file_names or ()
    if own_ids := not all(map(_is_named_by, ids, files)):
        if are_ids:
            yield Index(ids).find_all(names)
    elif re.search(r"[/\\]", "".join(files)):
        files = [name or image for image, name in zip(ids, files, strict=True)]
    else:
        files = ids
    yield (found := Index(files).find_all(names))
    if none_fits := set(found.positions) == {UNKNOWN}:
        former = [former_names.get(image, "") for image in ids] if former_names else None
        yield from _by_former_names(names, files, former)
    if any("/" in name for name in files):  # Ultralytics' validator saves a/1.jpg as a_1.txt
        paths = [bare(name).split("/") for name in files]
        shared = sum(1 for _ in takewhile(lambda own: len({*own}) == 1, zip(*paths, strict=False)))
        flat = Index(["_".join(parts[shared:]) for parts in paths])
        yield replace(flat.find_all(names), table=files)
    # An image called 5.jpg is not the image with the id 5, if others are found by their names.
    images = any(is_image_file(name) or "/" in name for name in names[:1])
    in_folders = images and "/" in _path(names[0]) and any("/" in _path(f) for f in files[:1])
    if own_ids and not are_ids and (not images or (none_fits and not in_folders)):
        yield Index(ids).find_all(names)


def _is_named_by(image: str, file_name: str) -> bool:
    if image in (file_name.rpartition(".")[0], file_name) or not file_name:
        return True
    return any(f"/{path}".endswith(f"/{image}") for path in (bare(file_name), as_path(file_name)))


def _by_former_names(
    names: Sequence[str], table: Sequence[str], former_names: Sequence[str] | None
) -> Iterator[Lookup]:
    if former_names or any(_before_export(name) != _stem(name) for name in (*names, *table)):
        former = [old or name for old, name in zip(former_names or table, table, strict=True)]
        # Both tools also replace the marks in a name.
        ours, theirs = (
            [re.sub(r"[\W_]+", "-", _before_export(name)) for name in side]
            for side in (names, former)
        )
        positions = _unique(zip(theirs, range(len(theirs)), strict=True))
        own = _unique(zip(ours, range(len(ours)), strict=True))
        found = [positions.get(name, UNKNOWN) for name in ours]
        pairs = zip(ours, found, strict=True)
        found = [AMBIGUOUS if at >= 0 and own[name] < 0 else at for name, at in pairs]
        if set(found) != {UNKNOWN}:
            yield Lookup(table, found, renamed=True)


def _before_export(name: str) -> str:
    stem = clean(unquote(_stem(name)))
    for pattern in (_ROBOFLOW, _LABEL_STUDIO):
        stem = match[1] if (match := pattern.fullmatch(stem)) else stem
    return stem


def _path(name: str) -> str:
    """Leave out the folders that only say what kind of file is in them."""
    if "/" not in (path := as_path(name)):
        return path
    *folders, last = path.split("/")[-limits.NESTING :]
    return "/".join([*(part for part in folders if part.lower() not in _KINDS_OF_FILE), last])


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _stem(path: str) -> str:
    return last_part(bare(path))


def _loose_stem(path: str) -> str:
    value = whole_number(_stem(path).replace("_", ""))  # converters make 2007_000027 a number
    return _stem(path).casefold() if value is None else str(value)


def _loose(path: str) -> str:
    return f"{_folder(path).casefold()}/{_loose_stem(path)}".lstrip("/")


def _ends(path: str) -> Iterator[str]:
    """Yield the shorter paths that end it, the longest first."""
    while "/" in path:
        yield (path := path.partition("/")[2])


def _unique(entries: Iterable[tuple[str, int]]) -> dict[str, int]:
    index: dict[str, int] = {}
    for key, position in entries:
        index[key] = AMBIGUOUS if key in index else position
    index.pop("", None)
    return index

"""Lists that give class numbers their names: a names file, data.yaml, a label map, or JSON."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..findings import Phrase, Place, shown
from ..formats.context import ReadContext
from ..formats.options import PathLike
from ..io.files import File, Source, from_here
from ..io.text import all_numbers, clean, decode, peek, read_lines, whole_number

ClassList = Mapping[int, str]
LIST_NAMES = frozenset({"classes", "class_names", "classnames", "names", "labels", "label_list"})
_NAME_HEADINGS = (
    *("classname", "categoryname", "labelname", "displayname", "name", "names"),
    *("class", "classes", "label", "labels", "category"),
)
_ID_HEADINGS = ("classid", "categoryid", "labelid", "id", "index", "idx")
_SMALL = 4 << 20
_PROTOBUF = re.compile(
    ""
    "#.*|(?P<brace>[{}])|\\b(?P<field>\\w+)\\s*:\\s*(?:([\"'])(?P<text>.*?)(?<!\\\\)\\3|(?P<word>[-\\w]+))"
)


def read_class_list(
    source: File | PathLike | Sequence[str] | Mapping[int, str], encoding: str | None = None
) -> ClassList:
    if not isinstance(source, File | str | os.PathLike):
        return _numbered(source, "classes")
    file = source if isinstance(source, File) else File.at(source)
    if file.suffix in (".yaml", ".yml"):
        document = read_yaml(file, encoding)
        return _numbered(
            document.get("names") if isinstance(document, dict) else document, file.label
        )
    if file.suffix == ".json":
        return _numbered(_in_json(file, encoding), file.label)
    lines = [clean(line) for line in read_lines(file, encoding)]
    if file.suffix == ".pbtxt":
        return _numbered(_label_map("\n".join(lines)), file.label)
    names = [line for line in lines if line and not line.startswith("# ")]
    if names and _is_heading(re.split(r"[,;\t]", names[0]), file):
        return _in_table(file, encoding)
    for pattern in (
        r"(?P<id>\d+)\s*[\s:,;]\s*(?P<name>.+)",
        r"(?P<name>.+?)\s*[\t:,;]\s*(?P<id>\d+)",
    ):
        matches = [match for name in names if (match := re.fullmatch(pattern, name))]
        ids = {match["id"]: match["name"].strip("\"'") for match in matches}
        # "10 km" and "20 km" are names: a numbered list starts at 0 or 1.
        if len(ids) == len(names) > 0 and not ids.keys().isdisjoint(("0", "1")):
            return _numbered(ids, file.label)
    filled = [position for position, line in enumerate(lines) if line]
    steps = np.diff(filled)
    if len(set(steps)) > 1:  # a blank after every name is only a doubled line end
        place = Place(file.label, filled[int(steps.argmax())] + 2)
        cause = "a blank line makes the numbers of the following classes unclear"
        raise place.error("class-list", cause, "Delete the line, or write a name on it.")
    return _numbered(names, file.label)


def _is_heading(cells: Sequence[str], file: File) -> bool:
    """In a plain list, `name` or `label` may well be a class."""
    words = {re.sub(r"[\W_]", "", cell.casefold()) for cell in cells}
    is_table = file.suffix in (".csv", ".tsv") or not words.isdisjoint(_ID_HEADINGS)
    return not words.isdisjoint(_NAME_HEADINGS if is_table else _NAME_HEADINGS[:3])


def _in_table(file: File, encoding: str | None) -> ClassList:
    from ..io.delimited import read_table

    table = read_table(file, _NAME_HEADINGS, encoding=encoding)
    names, column = table.texts(table.find(*_NAME_HEADINGS) or 0), table.find(*_ID_HEADINGS)
    if column is None:  # the numbers may be under any other heading, or none
        column = next((n for n in range(len(table.header)) if all_numbers(table.texts(n))), None)
    if column is None or table.texts(column) == names:
        return _numbered(names, file.label)
    if len(by_id := dict(zip(table.texts(column), names, strict=True))) < len(names):
        raise Place(file.label).error("class-list", "a number is used twice", "Correct the list.")
    return _numbered(by_id, file.label)


def class_list_near(source: Source, context: ReadContext) -> ClassList | None:
    """Return the list of classes in the source, or in the data set that its labels/ is part of."""
    lists = {
        file.label: read_class_list(file, context.options.encoding)
        for file in files_around(source, context)
        if _is_list(file, context.options.encoding)
    }
    if any(names != next(iter(lists.values())) for names in lists.values()):
        cause = f"these class lists disagree: {', '.join(lists)}"
        raise Place(source.name).error(
            "class-list", cause, Phrase("Choose one with {classes:FILE}.")
        )
    return next(iter(lists.values()), None)


def files_around(source: Source, context: ReadContext) -> list[File]:
    files = [] if source.single else list(source.files)
    above = source.folder.resolve() if source.folder and not context.is_detections else None
    if above and not source.single and {"labels", "obj_train_data"} & {*above.parts[-2:]}:
        for folder in above.parents[: 1 + ("labels" in above.parts[-2:])]:
            files += [File.at(from_here(path)) for path in sorted(folder.glob("[!.]*.*"))]
    return files


def yaml_with(key: str, file: File, encoding: str | None) -> dict[str, Any]:
    """Return YAML that has the key, or else nothing. Other YAML is not even parsed."""
    if file.suffix not in (".yaml", ".yml") or key not in peek(file, 1 << 20):
        return {}
    document = read_yaml(file, encoding)
    return document if isinstance(document, dict) and key in document else {}


def pose_width(yaml: Mapping[str, Any]) -> int:
    """Return the numbers that a keypoint has according to `kpt_shape`, or 0."""
    shape = yaml.get("kpt_shape")
    return int(shape[-1]) if isinstance(shape, list) and shape[-1:] in (["2"], ["3"]) else 0


def _is_list(file: File, encoding: str | None) -> bool:
    if file.suffix == ".txt":
        return file.stem.lower().strip("_") in LIST_NAMES
    is_yaml = bool(yaml_with("names", file, encoding))
    return is_yaml or file.suffix in (".names", ".labels", ".pbtxt")


def read_yaml(file: File, encoding: str | None = None) -> Any:
    """Parse YAML with every scalar left as text: a class may be called `no`, `on` or `010`."""
    import yaml

    try:
        text = decode(file.read(_SMALL), file.label, encoding)
        return yaml.load(text, Loader=yaml.BaseLoader)
    except RecursionError:
        cause = "the YAML is nested too deeply"
        raise Place(file.label).error("limit", cause, "Is it the right file?") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"the YAML is damaged ({getattr(error, 'problem', 'it has control characters')})"
        place = Place(file.label, mark.line + 1 if mark else None)
        raise place.error("class-list", cause, "Correct the file.") from None


def _in_json(file: File, encoding: str | None) -> Any:
    from ..io.json_text import parse_json

    names = parse_json(file.read(), file.label, encoding)
    if isinstance(names, dict):
        names = next((names[k] for k in ("categories", "id2label", "names") if k in names), names)
    if isinstance(names, list) and all(isinstance(entry, dict) for entry in names):
        return {str(entry.get("id")): entry.get("name") for entry in names}
    if isinstance(names, dict) and all(type(value) is int for value in names.values()):
        return {value: name for name, value in names.items()}
    return names


def _label_map(text: str) -> dict[str, str]:
    """Read the `item { id: 1 name: "cat" }` of TensorFlow's Object Detection API."""
    items: list[dict[str, str]] = []
    depth = 0
    for token in _PROTOBUF.finditer(text):
        if token["brace"]:
            depth += 1 if token["brace"] == "{" else -1
            items += [{}] if (token["brace"], depth) == ("{", 1) else []
        elif token["field"] and depth == 1 and items:  # deeper ones are those of keypoints
            items[-1][token["field"]] = token["text"] or token["word"] or ""
    return {
        i["id"]: name
        for i in items
        if "id" in i and (name := i.get("display_name") or i.get("name"))
    }


def _numbered(names: Any, file: str) -> ClassList:
    names = names.tolist() if hasattr(names, "tolist") else names
    if not isinstance(names, Mapping | list | tuple) or not names:
        remedy = "Give a file with one name on each line, or a data.yaml with `names`."
        raise Place(file).error("class-list", "no class names were found", remedy)
    numbered = {}
    for key, name in names.items() if isinstance(names, Mapping) else enumerate(names):
        value = whole_number(str(key))
        if value is None or not isinstance(name, str | int) or not str(name).strip():
            cause = f"the entry {shown(key)} is not a class number with a name"
            raise Place(file).error("class-list", cause, "Correct the list.")
        numbered[value] = clean(str(name))
    return dict(sorted(numbered.items()))


# The headings that papers give the VOC classes.
SHORT_NAMES = {
    "aeroplane": "aero",
    "bicycle": "bike",
    "diningtable": "table",
    "motorbike": "mbike",
    "pottedplant": "plant",
    "tvmonitor": "tv",
}

# In the devkit's order.
VOC_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa"),
    *("train", "tvmonitor"),
)

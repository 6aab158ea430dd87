"""The tables of KITTI, VisDrone, WIDER FACE and CrowdHuman, as their papers print them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..protocol import LEVELS, Protocol
from .blocks import Table, percent


class Column(NamedTuple):
    title: str
    key: str  # in the summary
    # What the bootstrap calls this value: a class, "" for the mAP, or None if it has no interval.
    interval: str | None = None


def paper_columns(
    protocol: Protocol, summary: Iterable[str], classes: Iterable[str]
) -> list[Column]:
    if not protocol.levels:
        return [Column(key, key, "" if key == "AP" else None) for key in summary]
    levels, main = [level for level in LEVELS if level in protocol.levels], protocol.levels[0]
    return [
        Column(f"{name} {level}".strip(), f"{name}_AP_{level}".lstrip("_"), name if own else None)
        for name in (classes if protocol.is_kitti else [""])
        for level in levels
        for own in [level == main]
    ]


def paper_tables(
    protocol: Protocol, summary: Mapping[str, float], classes: list[str]
) -> list[Table]:
    if not protocol.is_kitti:
        columns = paper_columns(protocol, summary, classes)
        row = [percent(summary[column.key]) for column in columns]
        return [Table([column.title for column in columns], [row], text_columns=0)]
    levels = [level for level in LEVELS if level in protocol.levels]
    prefixes = {name: f"{name}_" for name in classes} | ({"mean": ""} if classes[1:] else {})
    return [
        Table(
            [title, *levels],
            [
                [name, *(percent(summary[f"{prefix}{rule}_{level}"]) for level in levels)]
                for name, prefix in prefixes.items()
            ],
        )
        for rule, title in (("AP", "AP on 40 points"), ("AP11", "AP on 11 points"))
    ]

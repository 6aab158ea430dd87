"""A stored report as a baseline: reading it, and making sure that it measured the same thing."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from ..findings import InputError
from ..io.files import unreadable
from ..output import SCHEMA, jsonable
from ..protocol import RULES, Protocol
from ..scoring.digest import VERSION
from ..scoring.result import Result

Stored = str | os.PathLike[str] | Mapping[str, Any] | Result
_REWRITE = "Write it again with voc-eval evaluate --json."


class _Inputs(msgspec.Struct):
    images: int
    ground_truth_digest: str = ""  # the first release wrote none


class _Class(msgspec.Struct):
    objects: int
    ap: float | None = None


class _Warning(msgspec.Struct):
    kind: str
    count: int


class Baseline(msgspec.Struct):
    """What a gate needs of the JSON report of `evaluate`."""

    schema: int
    protocol: dict[str, Any]
    inputs: _Inputs
    map: Annotated[float, msgspec.Meta(ge=0, le=1.000001)] | None
    classes: dict[str, _Class]
    warnings: list[_Warning]
    file: str | None = None

    @property
    def has_digest(self) -> bool:
        return self.inputs.ground_truth_digest.startswith(VERSION)

    @property
    def averaged(self) -> set[str]:
        """Some protocols count a class without objects, and so one that a model has made up."""
        return {name for name, row in self.classes.items() if row.ap is not None}

    @property
    def own_images(self) -> int:
        """Those that the detections added as background are no part of the ground truth."""
        added = sum(notice.count for notice in self.warnings if notice.kind == "background-image")
        return self.inputs.images - added


def read_baseline(given: Stored) -> Baseline:
    file = os.fspath(given) if isinstance(given, str | os.PathLike) else None

    def refusal(cause: str, remedy: str = _REWRITE) -> InputError:
        return InputError(f"the baseline {cause}", remedy=remedy, file=file, kind="bad-baseline")

    if file == "":
        raise refusal("has an empty path", "Name the file that voc-eval evaluate --json wrote.")
    report = given.to_dict() if isinstance(given, Result) else given
    try:
        report = report if file is None else json.loads(Path(file).read_bytes())
        if isinstance(report, Mapping) and report.get("schema", SCHEMA) != SCHEMA:
            cause = f"has the format version {report['schema']!r}, and this release reads {SCHEMA}"
            raise refusal(cause)
        baseline = msgspec.convert(report, Baseline)
    except InputError:
        raise
    except OSError as error:
        raise unreadable(str(file), error) from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise refusal(f"is no JSON report of evaluate ({error})") from None
    baseline.file = file
    return baseline


def require_comparable(baseline: Baseline, result: Result) -> None:
    """Refuse a baseline of another protocol or ground truth, or without a figure."""
    now = read_baseline(result)
    if rules := list(_other_rules(baseline.protocol, now.protocol)):
        old, new = baseline.protocol.get("name"), result.protocol.name
        names = f"{old}, and this run under {new}" if old != new else "other rules"
        cause = f"was scored under {names} ({'; '.join(rules[:3])}{'; ...' * (len(rules) > 3)})"
        remedy = "Give the same protocol and rules, or write a new baseline."
    elif change := next(_other_truth(baseline, now), None):
        cause = f"was scored on another ground truth ({change})"
        remedy = "Give the same labels and --image-set, or score the old model on the new ones."
    elif baseline.map is None:
        cause, remedy = "has an undefined mAP", "Use the report of a run that has one."
    elif now.map is not None and (odd := sorted(baseline.averaged ^ now.averaged)):
        cause = f"has a mean over other classes (only one of the two counts {odd[0]!r})"
        remedy = "Score both runs with --no-gt skip, or with the same --only-classes."
    else:
        return
    raise InputError(
        f"the baseline {cause}", remedy=remedy, file=baseline.file, kind="not-comparable"
    )


def _other_rules(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    # A release from before a rule behaved as the rule's default does.
    old, new = jsonable(Protocol().to_dict() | dict(old)), jsonable(new)
    for rule in RULES:
        was, now = old[rule], new[rule]
        if rule == "only_classes" and isinstance(was, list):
            was, now = sorted(map(str, was)), sorted(now)
        if was != now:
            words = f" was {was}, and is {now}"
            yield rule.replace("_", "-") + (words if len(words) < 60 else " differs")
    if isinstance(old["departures"], dict):
        yield from (f"{rule} is unknown here" for rule in old["departures"] if rule not in RULES)


def _other_truth(old: Baseline, new: Baseline) -> Iterator[str]:
    if old.own_images != new.own_images:
        yield f"it had {old.own_images:,} images, and this one has {new.own_images:,}"
    for name in old.classes | new.classes:
        was, now = (side.classes.get(name, _Class(0)).objects for side in (old, new))
        if was != now:
            yield f"it had {was:,} objects of {name!r}, and this one has {now:,}"
    if old.has_digest and old.inputs.ground_truth_digest != new.inputs.ground_truth_digest:
        yield "it has as many images and objects, but not the same ones"

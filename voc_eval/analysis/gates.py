"""`check_gates`: whether a result is good enough to pass a build, by a limit or a baseline."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from ..findings import InputError, Notice, Phrase, Words, joined
from ..formats.options import bad_option
from ..io.files import unreadable
from ..output import SCHEMA, Tabular, counted, jsonable
from ..protocol import PRESETS, RULES, Protocol
from ..scoring.digest import VERSION
from ..scoring.result import Result, takes_results

Stored = str | os.PathLike[str] | Mapping[str, Any] | Result
_REWRITE = "Write it again with voc-eval evaluate --json."
_SLACK = 1e-9  # points; 100 * 0.29 is below 29


class Gate(NamedTuple):
    name: str  # fail-under, max-drop or strict
    passed: bool
    message: str


@dataclass(frozen=True, repr=False)
class Gates(Tabular):
    """The result of `check_gates`. It is true if every quality gate passed.

    Attributes:
        checks: For each requested gate, its `name`, whether it `passed`, and a `message`.
    """

    checks: tuple[Gate, ...]

    def __repr__(self) -> str:
        return f"<Gates: {sum(gate.passed for gate in self.checks)} of {len(self.checks)} passed>"

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(gate.passed for gate in self.checks)

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        """Return the `gates` part of the JSON report."""
        return {"passed": self.passed, "checks": [gate._asdict() for gate in self.checks]}


@takes_results
def check_gates(
    result: Result,
    *,
    fail_under: float | None = None,
    baseline: Stored | None = None,
    max_drop: float | None = None,
    strict: bool = False,
) -> Gates:
    """Check a result against quality gates, for example to fail a CI build.

    The limits are in percent, as on the command line. Values are compared without rounding, and an
    undefined mAP fails every gate.

    Args:
        result: The result of `evaluate`.
        fail_under: The lowest mAP that passes, in percent.
        baseline: An earlier run: the path of its JSON report, the report as a dict, or its
            `Result`.
        max_drop: How many points the mAP may drop below the baseline's. By default 0.
        strict: Whether to fail if the result has any warning.

    Returns:
        An object that is true if every gate passed. Its `checks` give the details.

    Raises:
        InputError: If the baseline cannot be read, or has another protocol or ground truth.

    Examples:
        >>> from voc_eval import Detections, GroundTruth, evaluate
        >>> tables = dict(image_ids=["a"], class_names=["cat"], image=[0, 0], label=[0, 0])
        >>> truth = GroundTruth(**tables, boxes=[[10, 10, 50, 50], [60, 60, 90, 90]])
        >>> found = Detections(**tables, boxes=[[12, 9, 51, 48], [1, 7, 9, 80]], score=[0.9, 0.1])
        >>> gates = check_gates(evaluate(truth, found, "voc2012"), fail_under=60)
        >>> gates.passed, gates.checks[0].message
        (False, 'mAP 50.00 is under 60')
    """
    check_limits(fail_under, max_drop)
    before, remark = None, ""
    if baseline is not None:
        require_comparable(stored := read_baseline(baseline), result)
        before = stored.map
        if not stored.has_digest:
            remark = (
                ". The baseline has no digest, so only the counts of its ground truth were compared"
            )
    elif max_drop is not None:
        cause = Phrase("{max_drop} needs a baseline to compare with")
        raise InputError(cause, remedy=Phrase("Give {baseline:REPORT.json}."), kind="bad-option")
    return judge(result.map, result.warnings, fail_under, before, max_drop, strict, remark)


def check_limits(fail_under: float | None, max_drop: float | None) -> None:
    for name, value in (("fail_under", fail_under), ("max_drop", max_drop)):
        if value is not None and not (isinstance(value, Real) and 0 <= float(value) <= 100):
            raise bad_option(name, value, "Give points of mAP, from 0 to 100.")
    if fail_under is not None and 0 < fail_under < 1:
        remedy = Phrase(
            "The limit is in percent, so give {fail_under:{}}.", f"{100 * fail_under:g}"
        )
        raise bad_option("fail_under", fail_under, remedy)


def judge(
    mean_ap: float,
    warnings: Iterable[Notice],
    fail_under: float | None = None,
    before: float | None = None,
    max_drop: float | None = None,
    strict: bool = False,
    remark: str = "",
) -> Gates:
    """Hold an mAP to the limits. `before` is the baseline's, and `remark` is about that."""
    checks = []
    if fail_under is not None:
        checks.append(_floor(100 * mean_ap, fail_under))
    if before is not None:
        gate = _drop(100 * mean_ap, 100 * before, max_drop or 0)
        checks.append(gate._replace(message=gate.message + remark))
    if strict:
        checks.append(_no_warnings(list(warnings)))
    if math.isnan(mean_ap):
        checks = [Gate(gate.name, False, "the mAP is undefined") for gate in checks]
    return Gates(tuple(checks))


def _no_warnings(warnings: Sequence[Notice]) -> Gate:
    kinds = ", ".join(dict.fromkeys(notice.kind for notice in warnings))
    message = f"{counted(len(warnings), 'warning')} ({kinds})" if warnings else "no warnings"
    return Gate("strict", not warnings, message)


def _floor(points: float, least: float) -> Gate:
    passed = points >= least - _SLACK
    verb = "reaches" if passed else "is under"
    return Gate("fail-under", passed, f"mAP {_beside(points, least)} {verb} {least:.12g}")


def _drop(points: float, before: float, most: float) -> Gate:
    if math.isnan(before):
        return Gate("max-drop", False, "the baseline's mAP is undefined")
    drop = before - points
    change = f"mAP went from {before:.2f} to {points:.2f}"
    if drop <= _SLACK:
        return Gate("max-drop", True, f"{change}, so it did not drop")
    message = f"{change}, a drop of {_beside(drop, most)} points; the limit is {most:.12g}"
    return Gate("max-drop", drop <= most + _SLACK, message)


def _beside(value: float, limit: float) -> str:
    """Show two decimals, or as many as it takes to stay on the same side of the limit."""
    digits = 2
    while abs(value - limit) > _SLACK and (round(value, digits) - limit) * (value - limit) <= 0:
        digits += 1
    return f"{value:.{digits}f}"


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
        raise refusal(f"is not a JSON report from evaluate ({error})") from None
    baseline.file = file
    return baseline


def require_comparable(baseline: Baseline, result: Result) -> None:
    """Refuse a baseline of another protocol or ground truth, or without a value."""
    now = read_baseline(result)
    if rules := list(_other_rules(baseline.protocol, now.protocol)):
        old, new = baseline.protocol.get("name"), result.protocol.name
        names = f"{old}, and this run under {new}" if old != new else "other rules"
        cause = f"was scored under {names} ({'; '.join(rules[:3])}{'; ...' if rules[3:] else ''})"
        remedy: Words = "Give the same protocol and rules, or write a new baseline."
        if old in PRESETS:
            shape = baseline.protocol.get("iou_type", "bbox")
            flags = [Phrase("{protocol:{}}", old)]
            flags += [Phrase("{iou_type:{}}", shape)] if shape != result.protocol.iou_type else []
            if old != new or flags[1:]:
                remedy = Phrase(
                    "To compare with it, give {}. Otherwise write a new baseline.", joined(flags)
                )
    elif change := next(_other_truth(baseline, now), None):
        cause = f"was scored on different ground truth ({change})"
        remedy = Phrase(
            "Use the same ground truth and {image_set}, or score the old model on the new ground "
            "truth."
        )
    elif baseline.map is None:
        cause, remedy = "has an undefined mAP", "Use the report of a run whose mAP is defined."
    elif now.map is not None and (odd := sorted(baseline.averaged ^ now.averaged)):
        cause = f"averages over different classes (only one of the two runs counts {odd[0]!r})"
        remedy = Phrase("Score both runs with {no_gt:skip}, or with the same {only_classes}.")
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
        yield "it has the same numbers of images and objects, but they differ"

"""The report of an `Explanation`."""

import math
import shlex
from collections.abc import Mapping
from typing import Any

from ..analysis.explain import Explanation
from ..analysis.explain.search import Search
from ..protocol import PRESETS, rule_in_words
from .blocks import Blocks, Facts, Table, percent
from .evaluation import facts

_DIGITS = 4
_VISIBLE = 0.5 * 10.0 ** -(_DIGITS + 2)  # the least change that shows at those digits
_MOST_MATCHES = 10


def flags(rules: Mapping[str, Any]) -> str:
    """Spell rules as the command-line options that select them."""

    def spelled(rule: str, value: Any) -> str:
        flag = f"--{rule.replace('_', '-')}"
        if isinstance(value, bool):
            return flag if value else f"(without {flag})"
        if value in ((), math.inf, -math.inf):
            return f"{flag} none"
        if value == PRESETS["ultralytics"].iou:
            return f"{flag} 0.5:0.95"
        text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
        return f"{flag} {shlex.quote(text)}"

    return " ".join(spelled(*item) for item in rules.items())


def blocks(explanation: Explanation) -> Blocks:
    result = explanation.result
    yield Facts(facts(result) | {"mAP": percent(result.map, _DIGITS)})
    yield f"The mAP of each evaluator at {rule_in_words('iou', result.protocol.iou)}"
    yield _evaluators(explanation)
    yield from _rules(explanation)
    yield tie_remark(explanation)
    if search := explanation.search:
        yield from _matches(search) if search.identified else _nearest(search)


def _cells(mean: float, change: float) -> list[str]:
    shown = "" if abs(change) < _VISIBLE else percent(change, _DIGITS, signed=True)
    return [percent(mean, _DIGITS), shown]


def _evaluators(explanation: Explanation) -> Table:
    rows = [
        [name, PRESETS[name].ap, *_cells(mean, mean - explanation.result.map)]
        for name, mean in explanation.evaluators.items()
    ]
    return Table(["preset", "AP rule", "mAP", "change"], rows, text_columns=2)


def _rules(explanation: Explanation) -> Blocks:
    rows = [
        [flags({effect.rule: effect.value}), effect.words, *_cells(effect.map, effect.change)]
        for effect in explanation.rules
        if abs(effect.change) >= _VISIBLE or math.isnan(effect.change)
    ]
    yield "The effect of changing one rule"
    yield Table(["option", "if", "mAP", "change"], rows, text_columns=2)
    yield (
        f"{len(explanation.rules) - len(rows)} other changes each affect the mAP by less than "
        "0.0001."
    )


def tie_remark(explanation: Explanation) -> str:
    ties = explanation.tie_range
    if not ties.tied:
        return (
            "No two detections of a class have the same score, so the order of ties does not "
            "matter."
        )
    tied = f"{ties.tied:,} detections have the same score as another detection of their class."
    if ties.exact and ties.high - ties.low < _VISIBLE:
        return f"{tied} Their order affects the mAP by less than 0.0001."
    return (
        f"{tied} Their order can give"
        f" an mAP from {'' if ties.exact else 'about '}{percent(ties.low, _DIGITS)}"
        f" to {percent(ties.high, _DIGITS)}."
    )


def _nearest(search: Search) -> Blocks:
    scope = f"Tried {search.tried:,} protocols: every preset and single change"
    if search.complete_up_to > 1:
        scope += f", and every combination of up to {search.complete_up_to} changes"
    if search.matches:
        yield (
            f"The rules behind {search.target.words} cannot be identified. No known evaluator "
            f"gives it. A mixture of rules does, but that is also true for {search.chance:.0%} of "
            "arbitrary targets with as many digits. More digits, or per-class APs, could decide "
            "it. The nearest evaluators are:"
        )
    else:
        yield (
            f"Nothing gives {search.target.words}. {scope}, and then the most likely larger "
            "combinations. The source may have used different detections, rounding or images. "
            "The nearest results are:"
        )
    rows = [
        [flags(each.rules) or "(no change)", percent(each.map, _DIGITS), _gap(each.distance)]
        for each in search.nearest
    ]
    distance = "worst class off by" if search.target.classes else "off by"
    yield Table(["options", "mAP", distance], rows)


def _matches(search: Search) -> Blocks:
    target, found, best = search.target, len(search.matches), search.matches[0].rules
    why = "; ".join(
        f"the rules of {value}" if rule == "protocol" else rule_in_words(rule, value)
        for rule, value in best.items()
    )
    verdict = f"{flags(best)} gives {target.words}: {why}."
    if "protocol" in best:
        verdict += " Use it instead of any other protocol options."
    if not best:
        verdict = f"The current protocol already gives {target.words}."
    if search.chance >= 0.005:
        verdict += f" Equally simple rules match {search.chance:.0%} of arbitrary targets."
    if found == 1:
        yield verdict
        return
    verdict += f" It is the simplest of {found} matches, and the target cannot tell them apart."
    yield verdict if target.classes else f"{verdict} More digits, or per-class APs, might help."
    rows = [[flags(m.rules) or "(no change)", percent(m.map, _DIGITS)] for m in search.matches]
    if found > _MOST_MATCHES:
        rows[_MOST_MATCHES:] = [[f"and {found - _MOST_MATCHES} more, listed by --json", ""]]
    yield Table(["options", "mAP"], rows)


def _gap(distance: float) -> str:
    return f"{100 * distance:.2g}" if distance < 10 * _VISIBLE else percent(distance, _DIGITS)

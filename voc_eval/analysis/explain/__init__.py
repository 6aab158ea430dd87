"""Why evaluators disagree on one set of detections."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...findings import InputError, Notice, Phrase, warn
from ...output import SCHEMA, Tabular, jsonable
from ...protocol import Protocol, rule_in_words
from ...scoring.result import Result, takes_results
from ...scoring.warnings.protocol import grid_notice
from .search import Search, search_rules
from .targets import read_target
from .ties import TieRange, tie_range
from .variants import Changes, Variants, protocol_of


@dataclass(frozen=True)
class RuleEffect:
    """The mAP with one rule changed, and nothing else."""

    rule: str
    value: Any
    map: float
    change: float

    @property
    def words(self) -> str:
        return rule_in_words(self.rule, self.value)


@dataclass(frozen=True, repr=False)
class Explanation(Tabular):
    """The result of `explain`. Metrics are fractions, and an undefined metric is NaN.

    Attributes:
        result: The result that is explained.
        evaluators: The mAP under each preset, at the result's IoU thresholds.
        rules: The effect of changing each rule on its own, the largest first.
        tie_range: The `low` and `high` mAP that reordering equal scores can give.
        search: The details of the search for the target, or None if no target was given.
        warnings: The warnings of the result, then those of the explanation.
    """

    result: Result
    evaluators: dict[str, float]
    rules: list[RuleEffect]
    tie_range: TieRange
    search: Search | None
    warnings: tuple[Notice, ...]

    def __repr__(self) -> str:
        return f"<Explanation: mAP {self.result.map:.4f}, and {len(self.evaluators)} evaluators>"

    @property
    def matches(self) -> list[dict[str, Any]]:
        """The rules that reproduce the target, simplest first, as keywords for `evaluate`.

        An entry with a `protocol` is complete. The other entries are changes to the result's
        protocol. The list is empty if only mixtures of rules match, and they could match by
        `chance`.
        """
        found = self.search.matches if self.search and self.search.identified else []
        return [dict(each.rules) for each in found]

    @property
    def chance(self) -> float:
        """The share of arbitrary targets with as many digits that equally simple rules match."""
        return self.search.chance if self.search else math.nan

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON report."""
        report = {
            "schema": SCHEMA,
            "protocol": self.result.protocol.to_dict(),
            "map": self.result.map,
            "evaluators": self.evaluators,
            "rules": [{**vars(effect), "words": effect.words} for effect in self.rules],
            "tie_range": [self.tie_range.low, self.tie_range.high],
            "tie_range_exact": self.tie_range.exact,
        }
        if self.search:
            report["matches"] = self.matches
            report["chance"] = self.chance
            report["nearest"] = [vars(each) for each in self.search.nearest]
            report["search"] = {
                "tried": self.search.tried,
                "complete_up_to": self.search.complete_up_to,
            }
        return {**jsonable(report), "warnings": [notice.to_dict() for notice in self.warnings]}


@takes_results
def explain(
    result: Result,
    target: float | str | os.PathLike[str] | Mapping[str, float] | None = None,
    *,
    encoding: str | None = None,
) -> Explanation:
    """Show why evaluators disagree: score the same inputs under every preset and changed rule.

    Args:
        result: The result of `evaluate`.
        target: A result to reproduce: an mAP as printed in a paper ("72.1", "0.7214"), or per-class
            APs in a dict, a JSON file or a CSV file. Each value is compared to as many digits as it
            has.
        encoding: The encoding of the target file, if it is not UTF-8.

    Returns:
        The mAP under each preset, the effect of each rule and of equal scores, and the rules that
        reproduce the target.

    Examples:
        >>> import voc_eval
        >>> result = voc_eval.evaluate("fixtures/demo/dataset", "fixtures/demo/good")
        >>> round(voc_eval.explain(result).evaluators["voc2012"], 4)
        0.826
    """
    if result.protocol.has_own_rules:
        cause = (
            f"{result.protocol.name} has one official evaluator, so there are no variants to "
            "compare"
        )
        remedy = Phrase("To compare other evaluators on these files, give {protocol:voc2012}.")
        raise InputError(cause, remedy=remedy, kind="bad-option")
    base, variants = result.protocol, Variants(result)
    scored = [name for name, row in result.classes.items() if row.detections and row.objects]
    wanted = None if target is None else read_target(target, scored, encoding)

    changes = Changes(result.truth, base)
    presets = {name: protocol_of(rules, base) for name, rules in changes.presets().items()}
    changed = {change: Protocol.named(base, **dict([change])) for change in changes.of(base)}
    variants.score_all([base, *changed.values(), *presets.values()])
    effects = [
        RuleEffect(rule, value, variants.map(protocol), variants.map(protocol) - variants.map(base))
        for (rule, value), protocol in changed.items()
    ]
    effects.sort(key=lambda effect: 1 if math.isnan(effect.change) else -abs(effect.change))

    notices = wanted.warnings if wanted else ()
    if wanted and (coarsest := max(wanted.tolerances)) > 0.01:
        message = f"The target has so few digits that anything within {100 * coarsest:.0f} points"
        notices += (Notice("coarse-target", f"{message} matches. Include any trailing zeros."),)
    if (base.ap, base.recall_grid, base.ties) == ("11-point", "step", "file"):
        other = variants.ap(Protocol.named(base, recall_grid="two-ended")).tolist()
        both = zip(result.ap.items(), other, strict=True)
        notices += tuple(grid_notice({name: (ap, own) for (name, own), ap in both}))
    notices = result._unaccepted(notices)
    warn(notices)
    return Explanation(
        result,
        {name: variants.map(protocol) for name, protocol in presets.items()},
        effects,
        tie_range(result),
        search_rules(result, variants, wanted) if wanted else None,
        (*result.warnings, *notices),
    )

"""Searching presets and combinations of rules for those that give a published result.

There are millions of combinations, so the search goes by the number of changes and stops at the
first that has a match. Where even that is too many to score, it takes the likeliest first: the
effects of rules roughly add up.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...kernels.arrays import Floats
from ...protocol import PRESETS, RULES, SUBJECT, Protocol
from ...scoring.result import Result
from .targets import Target
from .variants import Changes, Rules, Variants, protocol_of

_NEAREST = 5
_MOST_CHANCE = 0.05
_AROUND = 0.01  # the arbitrary targets of `chance` lie this near the real one
_USUAL_THRESHOLDS = ((0.5,), (0.75,), PRESETS["ultralytics"].iou)
# What the rounds of two, three and four changes may cost, in detections scored. These are counts
# and not times, so that a search gives the same answer on every machine.
_BUDGETS = (30_000_000, 20_000_000, 6_000_000)


@dataclass(frozen=True)
class Candidate:
    rules: Rules
    map: float
    distance: float  # from the target; for per-class values, the largest


@dataclass(frozen=True)
class Search:
    target: Target
    matches: list[Candidate]  # simplest first
    nearest: list[Candidate]  # unless it is identified; only presets, if `chance` is high
    tried: int
    complete_up_to: int  # every combination of this many changes was tried
    chance: float  # the share of nearby targets of as many digits that something as simple matches

    @property
    def identified(self) -> bool:
        """A real evaluator that matches is worth naming, however many mixtures do."""
        real = any(_is_evaluator(each.rules) for each in self.matches)
        return real or (bool(self.matches) and self.chance <= _MOST_CHANCE)


def _is_evaluator(rules: Rules) -> bool:
    return rules.keys() <= {"protocol", "iou", *SUBJECT}


def search_rules(result: Result, variants: Variants, target: Target) -> Search:
    return _Searcher(result, variants, target).run()


class _Searcher:
    def __init__(self, result: Result, variants: Variants, target: Target) -> None:
        self.base, self.variants, self.target = result.protocol, variants, target
        self.labels = [result.truth.class_names.index(name) for name in target.classes]
        truth, detections = result.truth, result.detections
        self.changes = Changes(truth, self.base)
        self.untried: list[Floats] = []  # the errors that they would likely have
        pairs = len(detections) * len(truth) / max(len(truth.image_ids) * len(truth.class_names), 1)
        # Each class also costs some Python, and each pair of boxes in an image an overlap.
        self.cost = len(detections) + 4000 * (len(truth.class_names) + 1) + pairs / 20

    def run(self) -> Search:
        changes = [*self.changes.of(self.base), *self._other_thresholds(self.base)]
        presets = list(self.changes.presets().values())
        presets += [
            p for p in self.changes.presets(own_thresholds=True).values() if p not in presets
        ]
        rounds: list[Rules] = [{}, *({rule: value} for rule, value in changes), *presets]
        tried = latest = self._try(rounds)
        complete = 1
        for depth, budget in enumerate(_BUDGETS, 2):
            if any(map(self._is_match, latest)):
                break
            chosen, everything = self._likeliest(latest, tried, budget)
            complete += everything and complete == depth - 1
            latest = self._try(chosen)
            tried = [*tried, *latest]
        tried.sort(key=self._complexity)
        matches = list(filter(self._is_match, tried))
        if matches and not matches[0].rules:  # one that only adds an idle rule says nothing new
            matches = [each for each in matches if not each.rules or "protocol" in each.rules]
        search = Search(self.target, matches, [], len(tried), complete, self._chance(tried))
        if search.identified:
            return search
        if search.chance > _MOST_CHANCE:  # some mixture is near any such target
            near = [c for c in tried if "protocol" in c.rules and _is_evaluator(c.rules)]
        else:  # of those that are about equally near, the simplest stands for all
            near = list({f"{each.distance:.1e}": each for each in reversed(tried)}.values())
        return replace(search, nearest=sorted(near, key=lambda each: each.distance)[:_NEAREST])

    def _chance(self, tried: list[Candidate]) -> float:
        """Count the targets around this one that a combination gives, as it would be printed.

        Those that a round could not afford count where adding up their rules puts them.
        """
        step = 2 * np.array(self.target.tolerances)
        reach = np.maximum(np.rint(_AROUND / step), 10)
        errors = [self._errors(protocol_of(each.rules, self.base)) for each in tried]
        cells = np.rint(np.array([*errors, *self.untried]) / step)
        near = cells[(abs(cells) <= reach).all(axis=1)]
        return math.exp(-np.log(2 * reach + 1).sum()) * len({*map(tuple, near.tolist())})

    def _try(self, all_rules: list[Rules]) -> list[Candidate]:
        protocols = [protocol_of(rules, self.base) for rules in all_rules]
        self.variants.score_all(protocols)
        return [
            Candidate(rules, self.variants.map(protocol), _largest(self._errors(protocol)))
            for rules, protocol in zip(all_rules, protocols, strict=True)
        ]

    def _errors(self, protocol: Protocol) -> Floats:
        values = self.variants.ap(protocol)[self.labels] if self.labels else None
        return np.subtract(
            self.variants.map(protocol) if values is None else values, self.target.values
        )

    def _is_match(self, candidate: Candidate) -> bool:
        if candidate.distance > max(self.target.tolerances):
            return False
        errors = self._errors(protocol_of(candidate.rules, self.base))
        return bool((abs(errors) <= self.target.tolerances).all())

    def _complexity(self, candidate: Candidate) -> tuple[int, int]:
        """Fewer words first; then a single rule before a preset that changes several."""
        protocol = protocol_of(candidate.rules, self.base)
        differing = [r for r in RULES if getattr(protocol, r) != getattr(self.base, r)]
        words = sum(rule not in ("iou", *SUBJECT) or rule in differing for rule in candidate.rules)
        return words, len(differing)

    def _other_thresholds(self, protocol: Protocol) -> list[tuple[str, Any]]:
        own = tuple(round(iou, 12) for iou in protocol.iou)
        return [("iou", usual) for usual in _USUAL_THRESHOLDS if usual != own]

    def _likeliest(
        self, parents: list[Candidate], tried: list[Candidate], budget: int
    ) -> tuple[list[Rules], bool]:
        """Return as many extensions of the parents as a round affords, and whether that is all."""
        seen = {protocol_of(each.rules, self.base) for each in tried}
        known = set(map(self.variants.essence, seen))
        chosen: list[Rules] = []
        work = 0.0
        extensions = sorted(self._extensions(parents), key=lambda item: item[0])
        for n, (_, rules, _) in enumerate(extensions):
            protocol = self.variants.essence(protocol_of(rules, self.base))
            if protocol not in known:
                if work > budget:
                    self.untried += (errors for _, _, errors in extensions[n:])
                    return chosen, False
                known.add(protocol)
                chosen.append(rules)
                work += self.cost * (0.85 + len(protocol.iou) / 4)
        return chosen, True

    def _extensions(self, parents: list[Candidate]) -> Iterator[tuple[float, Rules, Floats]]:
        """Yield each parent with one more change, how unlikely it is to match, and by how much."""
        alone: dict[tuple[str, Any], Floats] = {}

        def errors_with(rule: str, value: Any) -> Floats:
            if (rule, value) not in alone:
                alone[rule, value] = self._errors(Protocol.named(self.base, **{rule: value}))
            return alone[rule, value]

        for parent in parents:
            protocol = protocol_of(parent.rules, self.base)
            errors = self._errors(protocol)
            for rule, value in [*self.changes.of(protocol), *self._other_thresholds(protocol)]:
                if rule not in parent.rules:
                    effect = errors_with(rule, value) - errors_with(rule, getattr(protocol, rule))
                    # The larger an effect, the further it may be from adding up.
                    spread = math.sqrt(1e-4 * _largest(effect)) + 1e-5 + max(self.target.tolerances)
                    miss = _largest(errors + effect)
                    odds = miss / spread if miss < math.inf else miss
                    yield odds, {**parent.rules, rule: value}, errors + effect


def _largest(errors: Floats) -> float:
    largest = float(abs(errors).max())
    return math.inf if math.isnan(largest) else largest

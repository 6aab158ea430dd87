"""Images that the metric got more than once: by a sampler's padding, or by a mistake."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ..findings import InputError, Notice
from .state import FLOAT, Image, State

_FEWEST = 3  # different targets; a fixed camera may see one or two again and again


def from_ranks(shares: Sequence[State]) -> State:
    """Put the ranks' images together. Those that only even out the ranks count once."""
    whole = State()
    for share in shares:
        whole.absorb(share)
    ranks = [list(share.unnamed) for share in shares]
    if not ranks[0] or len(set(map(len, ranks))) > 1 or _has_second_epoch(whole.unnamed):
        return whole
    # A sampler pads the ends of the ranks with the images that it began with.
    half, uses = (len(ranks[0]) + 1) // 2, Counter(image.target for image in whole.unnamed)
    early = defaultdict(list)
    for rank, images in enumerate(ranks):
        for position, image in enumerate(images[:half]):
            early[image.target].append(((position, rank), image))
    for rank, images in enumerate(ranks):
        for _ in range(half):
            last, place = images[-1], (len(images) - 1, rank)
            unique = last.object_labels and uses[last.target] == 2
            if not any(at < place and (unique or _alike(last, i)) for at, i in early[last.target]):
                break
            images.pop()
    return replace(whole, unnamed=list(chain.from_iterable(ranks)))


def _alike(one: Image, other: Image) -> bool:
    """In another batch, the same image may give slightly different predictions."""
    ours, theirs = (np.frombuffer(image.boxes + image.scores, FLOAT) for image in (one, other))
    return ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=1e-3)


def about_repeats(state: State, ranks: int) -> Iterator[Notice | InputError]:
    if state.clashes:
        cause = f"the image_id {min(state.clashes)!r} came with different targets"
        remedy = "Give each image an id of its own, over all batches and ranks."
        error = InputError(cause, remedy=remedy, kind="conflicting-image")
        error.count = len(state.clashes)
        yield error
    again = len(state.conflicts)
    if (again >= ranks and 2 * again > len(state.named)) or _has_second_epoch(state.unnamed):
        cause = "most images came more than once, with different predictions"
        remedy = "Call reset() after each epoch, and give each image an image_id of its own."
        yield InputError(cause, remedy=remedy, kind="missing-reset")
    elif again >= ranks:  # a sampler repeats fewer
        message = "An image_id came with different predictions, and one version of them counts"
        advice = "Check that each image has an id of its own."
        yield Notice.about("conflicting-image", message, sorted(state.conflicts), advice=advice)


def _has_second_epoch(images: Sequence[Image]) -> bool:
    """Without ids, an image is known by its objects."""
    versions = defaultdict(set)
    for image in images:
        if image.object_labels:
            versions[image.object_boxes].add((image.boxes[:64], image.scores[:64]))
    again = sum(len(predictions) > 1 for predictions in versions.values())
    return again >= max(_FEWEST, 0.75 * len(versions))

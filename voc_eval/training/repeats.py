"""Images that the metric got more than once: by a sampler's padding, or by a mistake."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby

from ..findings import InputError, Notice
from .state import Image, State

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
            if not any(at < place and (unique or last.is_like(i)) for at, i in early[last.target]):
                break
            images.pop()
    return replace(whole, unnamed=list(chain.from_iterable(ranks)))


def about_repeats(state: State, ranks: int) -> Iterator[Notice | InputError]:
    if state.clashes:
        cause = f"the image_id {min(state.clashes)!r} came with different targets"
        remedy = "Give each image an id of its own, over all batches and ranks."
        error = InputError(cause, remedy=remedy, kind="conflicting-image")
        error.count = len(state.clashes)
        yield error
    again = len(state.conflicts)
    most = again >= ranks and 2 * again > len(state.named)
    if most or state.restarted or _has_second_epoch(state.unnamed):
        cause = "images came more than once, with different predictions"
        remedy = (
            "Call reset() after each epoch and after a sanity check, and give each image an "
            "image_id of its own."
        )
        yield InputError(cause, remedy=remedy, kind="missing-reset")
    elif again >= ranks:  # a sampler repeats fewer
        message = "An image_id was passed with different predictions, and only one version counts"
        advice = "Check that each image has an id of its own."
        yield Notice.about("conflicting-image", message, sorted(state.conflicts), advice=advice)


def _has_second_epoch(images: Sequence[Image]) -> bool:
    """Without ids, an image is known by its objects. A video's next frame may have the same."""
    annotated = (image for image in images if image.object_labels)
    firsts = [next(frames) for _, frames in groupby(annotated, lambda image: image.object_boxes)]
    targets, versions = [image.object_boxes for image in firsts], defaultdict(set)
    for image in firsts:
        versions[image.object_boxes].add((image.boxes[:64], image.scores[:64]))
    again = {target for target, predictions in versions.items() if len(predictions) > 1}
    if len(again) >= max(_FEWEST, 0.75 * len(versions)):
        return True
    # After a sanity check, the loader begins again and goes further.
    seen = targets.index(targets[0], 1) if again and targets[0] in again else len(targets)
    start, rest = targets[:seen], targets[2 * seen :]
    return bool(rest) and start == targets[seen : 2 * seen] and {*start}.isdisjoint(rest)

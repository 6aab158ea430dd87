"""Running kernels side by side. The number of threads never changes a result."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar, copy_context
from itertools import pairwise, starmap
from typing import TypeVar

import numpy as np

from ..findings import InputError
from .arrays import Longs

Task = TypeVar("Task")
Done = TypeVar("Done")

_MOST_BY_DEFAULT = 16  # beyond this the Python between kernel calls is the limit
_PAIRS = 1 << 21  # of a detection and an object, in one call: a small part of a second
_chosen: int | None = None
_spare: ContextVar[threading.Semaphore] = ContextVar("threads that a call may still start")
_interrupts: ContextVar[list[BaseException]] = ContextVar("what stopped a call, such as Ctrl-C")


def set_threads(count: int | None) -> None:
    """Set how many threads voc-eval uses. The number never changes a result.

    Args:
        count: From 1. None restores the default: `VOC_EVAL_THREADS`, or else the CPUs that the
            process may use, up to 16.

    Examples:
        >>> import voc_eval
        >>> voc_eval.set_threads(2)
        >>> voc_eval.set_threads(None)
    """
    global _chosen
    if count is not None and not (hasattr(count, "__index__") and count >= 1):
        remedy = "Use a whole number, 1 or more."
        raise InputError(f"the number of threads is {count!r}", remedy=remedy)
    _chosen = count


def thread_count() -> int:
    if _chosen:
        return _chosen
    if setting := os.environ.get("VOC_EVAL_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise InputError(f"VOC_EVAL_THREADS is {setting!r}", remedy="Use 1 or more.")
        return int(setting)
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_BY_DEFAULT)


def shares(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def at_a_time(objects: int) -> int:
    """Return how many detections to give a kernel, as nothing interrupts one that is running."""
    return _PAIRS // max(int(objects), 1) + 1


def shares_by_cost(costs: Longs, size: int) -> list[slice]:
    """Return shares that each cost no more than `size` and one item."""
    if (total := int(costs.sum())) <= size:
        return [slice(0, len(costs))]
    ends = costs.cumsum().searchsorted(np.arange(size, total, size)) + 1
    return list(starmap(slice, pairwise(dict.fromkeys([0, *ends.tolist(), len(costs)]))))


def paced(detections: int, objects: int) -> Iterator[slice]:
    """Yield shares of detections that each meet so many objects, until the call is interrupted."""
    return until_interrupted(shares(detections, at_a_time(objects)))


def until_interrupted(tasks: Sequence[Task]) -> Iterator[Task]:
    for task in tasks:
        if interrupts := _interrupts.get(None):
            raise interrupts[0]
        yield task


def run_all(work: Callable[[Task], Done], tasks: Sequence[Task]) -> list[Done]:
    """Return `[work(task) for task in tasks]`, raising what that would raise.

    Threads live for one call only, so a fork never inherits a dead pool. The caller works too.
    A call from within a task draws on the threads of the call around it.
    """
    if len(tasks) == 1:
        return [work(tasks[0])]
    waiting = list(enumerate(tasks))[::-1]
    done: dict[int, Done] = {}
    failed: dict[int, Exception] = {}
    helpers: list[threading.Thread] = []
    spare = _spare.get(None) or threading.Semaphore(thread_count() - 1)
    interrupts = _interrupts.get([])  # only the main thread gets a signal

    def drain(before_each: Callable[[], None]) -> None:
        _spare.set(spare)
        _interrupts.set(interrupts)
        while not (failed or interrupts):
            try:
                position, task = waiting.pop()
            except IndexError:
                return
            try:
                before_each()
                done[position] = work(task)
            except Exception as error:
                failed[position] = error
            except BaseException as interrupt:
                interrupts.append(interrupt)

    def help_out() -> None:
        drain(lambda: None)
        spare.release()

    def start_workers() -> None:
        while waiting and len(helpers) + 1 < len(tasks) and spare.acquire(blocking=False):
            # The caller's context holds NumPy's error state.
            helper = threading.Thread(target=copy_context().run, args=[help_out], daemon=True)
            try:
                helper.start()
            except RuntimeError:  # the system has no more, or the interpreter is exiting
                return
            helpers.append(helper)

    try:
        copy_context().run(drain, start_workers)  # called again and again, as threads come free
        for helper in helpers:
            helper.join()
    except BaseException as interrupt:
        interrupts.append(interrupt)
    if interrupts or failed:
        raise interrupts[0] if interrupts else failed[min(failed)]
    return [done[position] for position in range(len(tasks))]


def run_in_order(
    work: Callable[[Task], Done], tasks: Sequence[Task], use: Callable[[Done], object]
) -> None:
    """Work side by side, and use each result as soon as those before it have been used."""
    ready: dict[int, Done] = {}
    lock, used = threading.Lock(), 0

    def run(position: int) -> None:
        nonlocal used
        ready[position] = work(tasks[position])
        with lock:
            while used in ready:
                use(ready.pop(used))
                used += 1

    run_all(run, range(len(tasks)))

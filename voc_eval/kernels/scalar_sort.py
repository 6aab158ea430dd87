"""The order in which NumPy's scalar argsort leaves equal keys.

Published results depend on it in their last digits. Today's NumPy picks a sort by CPU, so calling
it would not reproduce them. This is an introsort: very uneven splits go to heapsort, which keeps
the time at n log n on any input.
"""

from .arrays import Floats, Indices, Longs2D
from .runtime import kernel

SHORT = 16  # a range of at most this many items is sorted stably
STACK_DEPTH = 64  # the longer side always waits, so no more than log2(n) ranges do


@kernel
def scalar_sort(key: Floats, items: Indices, start: Indices, stack: Longs2D) -> None:
    """Sort each run `items[start[k]:start[k + 1]]` by ascending `key[item]`."""
    for run in range(len(start) - 1):
        splits_left, size = 0, start[run + 1] - start[run]
        while size > 1:
            splits_left, size = splits_left + 2, size // 2
        stack[0, 0], stack[0, 1], stack[0, 2] = start[run], start[run + 1] - 1, splits_left
        waiting = 1
        while waiting:
            waiting -= 1
            low, high, splits_left = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
            if splits_left < 0:
                heapsort(key, items[low : high + 1])
                continue
            while high - low >= SHORT:
                middle = partition(key, items, low, high)
                splits_left -= 1
                if middle - low < high - middle:
                    stack[waiting, 0], stack[waiting, 1], high = middle + 1, high, middle - 1
                else:
                    stack[waiting, 0], stack[waiting, 1], low = low, middle - 1, middle + 1
                stack[waiting, 2] = splits_left
                waiting += 1
            insertion_sort(key, items[low : high + 1])


def partition(key: Floats, items: Indices, low: int, high: int) -> int:
    """Split around the median of the first, middle and last key, and return where it ends up."""
    middle = low + (high - low) // 2
    for first, second in ((low, middle), (middle, high), (low, middle)):
        if key[items[second]] < key[items[first]]:
            items[first], items[second] = items[second], items[first]
    pivot = key[items[middle]]
    items[middle], items[high - 1] = items[high - 1], items[middle]
    up, down = low, high - 1
    while True:
        up, down = up + 1, down - 1
        while key[items[up]] < pivot:
            up += 1
        while key[items[down]] > pivot:
            down -= 1
        if up >= down:
            break
        items[up], items[down] = items[down], items[up]
    items[up], items[high - 1] = items[high - 1], items[up]
    return up


def insertion_sort(key: Floats, items: Indices) -> None:
    for position in range(1, len(items)):
        item, hole = items[position], position
        while hole > 0 and key[item] < key[items[hole - 1]]:
            items[hole] = items[hole - 1]
            hole -= 1
        items[hole] = item


def heapsort(key: Floats, items: Indices) -> None:
    for root in range(len(items) // 2 - 1, -1, -1):
        sift_down(key, items, root)
    for end in range(len(items) - 1, 0, -1):
        items[0], items[end] = items[end], items[0]
        sift_down(key, items[:end], 0)


def sift_down(key: Floats, heap: Indices, root: int) -> None:
    item, child = heap[root], 2 * root + 1
    while child < len(heap):
        if child + 1 < len(heap) and key[heap[child]] < key[heap[child + 1]]:
            child += 1
        if not key[item] < key[heap[child]]:
            break
        heap[root] = heap[child]
        root, child = child, 2 * child + 1
    heap[root] = item

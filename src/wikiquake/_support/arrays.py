"""NumPy idioms for rows that are grouped by a key."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def group_order(keys: Keys) -> Ints:
    """The order that brings equal hashes together and keeps each group's rows as they came."""
    # Sorting hashes with the row number in their low bits is several times faster than a stable argsort.
    bits = np.uint64(max(len(keys), 1).bit_length())
    packed = keys >> bits << bits | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    order = (packed & ((np.uint64(1) << bits) - np.uint64(1))).view(np.int64)
    grouped = keys[order]
    if (grouped[1:] < grouped[:-1]).any():  # Two hashes differ in their low bits alone.
        return order[np.argsort(grouped, kind="stable")]
    return order


def group_starts(grouped: Keys | Ints) -> Mask:
    """True at the first row of each run of equal values."""
    starts = np.ones(len(grouped), dtype=np.bool_)
    np.not_equal(grouped[1:], grouped[:-1], out=starts[1:])
    return starts


def previous_equal(keys: Keys) -> Ints:
    """For each row, the latest earlier row with the same hash, or -1."""
    order = group_order(keys)
    previous = np.empty(len(keys), dtype=np.int64)
    previous[order] = np.where(group_starts(keys[order]), -1, np.roll(order, 1))
    return previous


def mix(first: Keys, second: Keys) -> Keys:
    """One hash for each pair of hashes."""
    return first * np.uint64(0x9E3779B97F4A7C15) + second * np.uint64(0xC2B2AE3D27D4EB4F)


def expand(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every position in each range [start, stop), and the number of the range that it is in."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners], owners

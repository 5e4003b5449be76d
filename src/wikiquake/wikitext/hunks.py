"""Where two texts differ, found by comparing memory rather than lines.

Texts are cut only before a line break or a `[[`. No link, word or tag reaches across such a cut, so the text outside
the hunks holds the same links and words on both sides, however well or badly the two were aligned.
"""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

Hunk = tuple[int, int, int, int]
"""Start and end in the old text, then start and end in the new one."""

_CUT = re.compile(rb"\n|\[\[")
# Reading a hunk shorter than this costs less than dividing it.
_MIN_DIVIDED_BYTES = 1024
# Long enough to be unique in an article, even when it starts with a much-used link.
_ANCHOR_BYTES = 64
# Every level may compare the whole text again, so the limit keeps the time linear.
_MAX_DEPTH = 6


def find_hunks(old: bytes, new: bytes) -> list[Hunk]:
    """The parts that differ, in order."""
    if not old or not new:
        return [(0, len(old), 0, len(new))]
    old_bytes, new_bytes = np.frombuffer(old, np.uint8), np.frombuffer(new, np.uint8)
    hunks = []
    pending = [(0, len(old), 0, len(new), 0, True, True)]
    while pending:
        old_start, old_end, start, end, depth, trim_start, trim_end = pending.pop()
        if trim_start:
            size = min(old_end - old_start, end - start)
            same = (old_bytes[old_start : old_start + size] != new_bytes[start : start + size]).tobytes().find(1)
            limit = start + (size if same < 0 else same)
            line = max(new.rfind(b"\n", start, limit), start)
            cut = max(new.rfind(b"[[", line, limit), line)
            old_start, start = old_start + cut - start, cut
        if trim_end:
            size = min(old_end - old_start, end - start)
            last = (old_bytes[old_end - size : old_end] != new_bytes[end - size : end]).tobytes().rfind(1)
            if found := _CUT.search(new, end - size + last + 1, end):
                old_end, end = old_end - end + found.start(), found.start()
        if min(old_end - old_start, end - start) >= _MIN_DIVIDED_BYTES and depth < _MAX_DEPTH:
            old_cut, cut = _anchor(old, new, (old_start, old_end, start, end))
            if old_cut >= 0:
                pending.append((old_cut, old_end, cut, end, depth + 1, True, False))
                pending.append((old_start, old_cut, start, cut, depth + 1, False, True))
                continue
        if old_start < old_end or start < end:
            hunks.append((old_start, old_end, start, end))
    return hunks


def cut_out(old: bytes, new: bytes, hunks: list[Hunk]) -> tuple[bytes, bytes]:
    """The text of the hunks on each side, with a line break between hunks."""
    if len(hunks) == 1:
        old_start, old_end, start, end = hunks[0]
        return old[old_start:old_end], new[start:end]
    removed = b"\n".join([old[start:end] for start, end, _, _ in hunks])
    return removed, b"\n".join([new[start:end] for _, _, start, end in hunks])


def drop_shared_pieces(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Both texts, cut wherever they can be, without the pieces that they share in any order."""
    spare = Counter(_pieces(old))
    added = []
    for piece in _pieces(new):
        if count := spare.get(piece):
            spare[piece] = count - 1
        else:
            added.append(piece)
    removed = [piece for piece, count in spare.items() if count for _ in range(count)]
    # Sorted, what a revert adds is the very text that the edit removed, and a cache can know it.
    return b"\n".join(sorted(removed)), b"\n".join(sorted(added))


def _pieces(text: bytes) -> Iterator[bytes]:
    return filter(None, text.replace(b"[[", b"\n[[").split(b"\n"))


def _anchor(old: bytes, new: bytes, hunk: Hunk) -> tuple[int, int]:
    """A cut inside a hunk after which both texts go on alike: its place in each, or -1."""
    old_start, old_end, start, end = hunk
    reach = abs(old_end - old_start - end + start) + _MIN_DIVIDED_BYTES
    for eighths in (4, 1, 7):
        if found := _CUT.search(new, start + (end - start) * eighths // 8, end - _ANCHOR_BYTES):
            cut = found.start()
            expected = old_start + cut - start
            anchor = new[cut : cut + _ANCHOR_BYTES]
            old_cut = old.find(anchor, max(old_start, expected - reach), min(old_end, expected + reach))
            if old_cut >= 0:
                return old_cut, cut
    return -1, -1

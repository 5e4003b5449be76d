"""Where two texts differ, found by comparing memory rather than lines.

Texts are cut only before a line break or a `[[`. No link, word or tag reaches across such a cut, so the text outside
the hunks holds the same links and words on both sides, however well or badly the two were aligned.
"""

import re
from collections import Counter
from collections.abc import Iterator

Hunk = tuple[int, int, int, int]
"""Start and end in the old text, then start and end in the new one."""

_CUT = re.compile(rb"\n|\[\[")
# Reading a hunk shorter than this costs less than dividing it.
_MIN_DIVIDED_BYTES = 1024
# Long enough to be unique in an article, even when it starts with a much-used link.
_ANCHOR_BYTES = 64
# Every level may compare the whole text again, so the limit keeps the time linear.
_MAX_DEPTH = 6
# Two stretches this short are compared as numbers, which tells where they differ.
_NUMBER_BYTES = 256
_SENTENCE_BYTES = 300


def find_hunks(old: bytes, new: bytes) -> list[Hunk]:
    """The parts that differ, in order."""
    if not old or not new:
        return [(0, len(old), 0, len(new))]
    view = memoryview(new)
    hunks = []
    pending = [(0, len(old), 0, len(new), 0, True, True)]
    while pending:
        old_start, old_end, start, end, depth, trim_start, trim_end = pending.pop()
        if trim_start:
            limit = start + _same_after(old, old_start, view, start, min(old_end - old_start, end - start))
            line = max(new.rfind(b"\n", start, limit), start)
            cut = max(new.rfind(b"[[", line, limit), line)
            old_start, start = old_start + cut - start, cut
        if trim_end:
            same = _same_before(old, old_end, view, end, min(old_end - old_start, end - start))
            if found := _CUT.search(new, end - same, end):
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


def with_sentence(old: bytes, new: bytes, hunk: Hunk) -> Hunk:
    """A link cuts a sentence in two, and its date may stand in the other part."""
    old_start, old_end, start, end = hunk
    if old_end - old_start > _SENTENCE_BYTES and end - start > _SENTENCE_BYTES:
        return hunk
    head = old[max(old_start - _SENTENCE_BYTES, 0) : old_start + 1].rpartition(b"\n")[2].rpartition(b". ")[2]
    tail = old[max(old_end - 1, 0) : old_end + _SENTENCE_BYTES].partition(b"\n")[0].partition(b". ")[0]
    back, on = min(len(head), old_start, start), min(len(tail), len(old) - old_end, len(new) - end)
    return old_start - back, old_end + on, start - back, end + on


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
    return b"\n".join(removed), b"\n".join(added)


def _pieces(text: bytes) -> Iterator[bytes]:
    return filter(None, text.replace(b"[[", b"\n[[").split(b"\n"))


def _same_after(old: bytes, old_start: int, new: memoryview, start: int, most: int) -> int:
    """How many bytes are alike from these two places on, found by bisection."""
    same = 0
    while most - same > _NUMBER_BYTES:
        half = (same + most) // 2
        if old.startswith(new[start + same : start + half], old_start + same):
            same = half
        else:
            most = half
    unlike = int.from_bytes(old[old_start + same : old_start + most]) ^ int.from_bytes(new[start + same : start + most])
    return most - (unlike.bit_length() + 7) // 8


def _same_before(old: bytes, old_end: int, new: memoryview, end: int, most: int) -> int:
    """The same, going backwards."""
    same = 0
    while most - same > _NUMBER_BYTES:
        half = (same + most) // 2
        if old.startswith(new[end - half : end - same], old_end - half):
            same = half
        else:
            most = half
    ours, theirs = old[old_end - most : old_end - same], new[end - most : end - same]
    return most - ((int.from_bytes(ours, "little") ^ int.from_bytes(theirs, "little")).bit_length() + 7) // 8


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

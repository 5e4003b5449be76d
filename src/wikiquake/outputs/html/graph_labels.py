"""Labels that tell a graph's pages apart, and where they fit."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import NamedTuple

from wikiquake.model.events import Page
from wikiquake.model.wikis import language

_LENGTHS = (14, 22, 34)
# So many letters must show of where two titles differ.
_TELLING = 4
# In pixels.
_LETTER, _LINE, _GAP = 6.8, 14, 3

_Box = tuple[float, float, float, float]


class Circle(NamedTuple):
    x: float
    y: float
    radius: int


class Label(NamedTuple):
    """Its offsets are from the node's centre to its anchor on the baseline."""

    text: str
    dx: int
    dy: int
    anchor: str


def short_names(pages: Sequence[Page], letters: int) -> list[str]:
    """Each page's fullest label of up to so many letters, or else its shortest."""
    return [
        max((name for name in names if len(name) <= letters), key=len, default=names[0]) for names in names_of(pages)
    ]


def names_of(pages: Sequence[Page]) -> list[list[str]]:
    """Each page's possible labels, shortest first. No two pages share one."""
    on_wiki = Counter(page.wiki for page in pages)
    choices = []
    for page in pages:
        others = [other.title for other in pages if other.wiki == page.wiki and other is not page]
        names = [_shortened(page.title, others, letters) for letters in _LENGTHS]
        if page.wiki != pages[0].wiki:
            code = page.wiki.removesuffix("wiki") if language(page.wiki) else page.wiki
            names = [code] * (on_wiki[page.wiki] == 1) + [f"{code}: {name}" for name in names]
        choices.append(list(dict.fromkeys(names)))
    uses = Counter(name for names in choices for name in names)
    return [
        [name for name in names if uses[name] == 1] or [page.title] for page, names in zip(pages, choices, strict=True)
    ]


def _shortened(title: str, others: list[str], letters: int) -> str:
    """Cut at the end, unless that would cut what sets the title apart."""
    if len(title) <= letters:
        return title
    shared = max((len(commonprefix([title, other])) for other in others), default=0)  # noqa: RUF071
    if letters - _TELLING <= shared < len(title):
        word = title.rfind(" ", 0, shared) + 1
        rest = title[word if shared - word < letters - _TELLING else shared :]
        head = title[: max(letters - len(rest) - 1, 0)].rpartition(" ")[0]
        title = f"{head}…{rest}"
    return title if len(title) <= letters else title[: letters - 1].rstrip() + "…"


def place_labels(names: list[list[str]], circles: list[Circle], width: int) -> list[Label | None]:
    """The lead always has one. The others first all get their shortest, and then grow while there is room."""
    nodes = [(x - radius, y - radius, x + radius, y + radius) for x, y, radius in circles]
    placed: dict[int, tuple[Label, _Box]] = {}

    def place(node: int, texts: Sequence[str]) -> None:
        taken = nodes + [box for other, (_, box) in placed.items() if other != node]
        for label, box in (spot for text in texts for spot in _spots(text, circles[node], width)):
            if not any(_overlap(box, other) for other in taken):
                placed[node] = label, box
                return

    if names:
        place(0, names[0][::-1])
        placed.setdefault(0, next(_spots(names[0][-1], circles[0], width)))
    for node in range(1, len(names)):
        place(node, names[node][:1])
    for node in range(1, len(names)):
        place(node, names[node][:0:-1])
    return [placed[node][0] if node in placed else None for node in range(len(names))]


def _spots(text: str, circle: Circle, width: int) -> Iterator[tuple[Label, _Box]]:
    """Under or over the node, moved in from the drawing's sides, and then beside it."""
    x, y, radius = circle
    length = _LETTER * sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)
    half, side = length / 2, radius + _GAP
    shifts = (round(max(half - x, min(shift, width - x - half))) for shift in (0, half - radius, radius - half))
    labels = [Label(text, dx, dy, "middle") for dx in shifts for dy in (radius + _LINE, -side - 2)]
    labels += [Label(text, side, 4, "start")] * (x + side + length <= width)
    labels += [Label(text, -side, 4, "end")] * (x - side >= length)
    for label in labels:
        left = x + label.dx - {"start": 0, "middle": half, "end": length}[label.anchor]
        yield label, (left, y + label.dy - _LINE + _GAP, left + length, y + label.dy + _GAP)


def _overlap(a: _Box, b: _Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

"""A day of the portal is a nested list: the outer bullets name stories, and the inner ones tell what happened."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from typing import NamedTuple

import msgspec

from wikiquake.model.edits import DEFAULT_WIKI
from wikiquake.titles import TitleRules

# Not the calendar module's names, which follow the locale.
MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
# Every item below a story repeats these, so without limits a page could grow to its square.
MAX_TOPICS, MAX_STORY_CHARACTERS = 50, 500
_RULES = TitleRules.for_wiki(DEFAULT_WIKI)


class Item(msgspec.Struct, frozen=True, kw_only=True):
    """`story` is the nearest bullet above the item, and `topics` are the links of all the bullets above it."""

    day: date
    category: str | None
    story: str | None
    text: str
    pages: tuple[str, ...]
    topics: tuple[str, ...]


class Line(NamedTuple):
    """A bullet, or at depth 0 a category's heading."""

    depth: int
    text: str
    pages: tuple[str, ...] = ()
    cited: bool = False


class _Story(NamedTuple):
    depth: int
    name: str | None
    topics: tuple[str, ...]


def articles(targets: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(_RULES.article, targets))))


def items_of(day: date, lines: Sequence[Line]) -> Iterator[Item]:
    # MediaWiki fills a skipped level with an empty bullet.
    lines = [line for line in lines if line.text.strip()]
    category = None
    above = [_Story(-1, None, ())]
    for position, line in enumerate(lines, 1):
        while above[-1].depth >= line.depth:
            above.pop()
        story, text = above[-1], " ".join(line.text.split())
        if not line.depth:
            category = text
        elif position < len(lines) and lines[position].depth > line.depth and not line.cited:
            # By its links, since the words that show a link change from day to day.
            name = (", ".join(line.pages) or text)[:MAX_STORY_CHARACTERS]
            above.append(_Story(line.depth, name, tuple(dict.fromkeys(story.topics + line.pages))[:MAX_TOPICS]))
        else:
            yield Item(day=day, category=category, story=story.name, text=text, pages=line.pages, topics=story.topics)

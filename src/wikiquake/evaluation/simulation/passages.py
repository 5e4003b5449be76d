"""The links and words that edits write: the script's where it has some, and otherwise drawn by popularity."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints, Mask, expand, group_starts
from wikiquake.evaluation.simulation.names import VOCABULARY_SIZE
from wikiquake.evaluation.simulation.script import Script

_BYTES_A_WORD = 8
_MOST_WORDS = 60
# With these, about a quarter of the edits add a link.
_LINKS_A_WORD = 0.06
_OLD_LINKS_AN_EDIT = 0.12
# The best-known pages, one in so many, have redirects, which take a share of their links.
_PAGES_A_REDIRECT = 50
_REDIRECT_SHARE = 0.1
# In a story, the shares of words and links that come from its theme, and of edits that mention a sister page.
_THEME_SHARE = 0.55
_SISTER_SHARE = 0.1


@dataclass(frozen=True)
class Items:
    """Links or words, each with the edit or page that has it."""

    owners: Ints
    values: Ints

    @classmethod
    def of(cls, owners: Ints, lists: Sequence[Sequence[int]]) -> "Items":
        lengths = np.fromiter(map(len, lists), np.int64)
        return cls(np.repeat(owners, lengths), np.fromiter(chain.from_iterable(lists), np.int64))

    def __add__(self, other: "Items") -> "Items":
        return Items(np.append(self.owners, other.owners), np.append(self.values, other.values))

    def where(self, wanted: Mask) -> "Items":
        return Items(self.owners[wanted], self.values[wanted])

    def distinct(self) -> "Items":
        """Each once, in order of owner."""
        keys = self.owners << 32 | self.values
        keys.sort()
        keys = keys[group_starts(keys)]
        return Items(keys >> 32, keys & (2**32 - 1))

    def moved(self, sources: Ints, owners: Ints) -> "Items":
        """The items of each source, under the corresponding owner."""
        items = self.where(np.isin(self.owners, sources)).distinct()
        positions, source = expand(*np.searchsorted(items.owners, [sources, sources + 1]))
        return Items(owners[source], items.values[positions])


def draw_passages(script: Script, draft: pl.DataFrame, writing: Mask) -> tuple[Items, Items, Items]:
    """By the row of each edit that is `writing`: links, links that the page had before the period, and words."""
    world, rng = script.world, script.world.rng
    scripted = np.flatnonzero(draft["line"].is_not_null().to_numpy() & writing)
    texts = [script.texts[line] for line in draft["line"].gather(scripted)]
    exact_words = Items.of(scripted, [text.words for text in texts])
    drawing = writing.copy()
    drawing[exact_words.owners] = False
    rows = np.flatnonzero(drawing)

    # Even a removal rewords something.
    lengths = np.clip(draft["delta"].to_numpy()[rows] // _BYTES_A_WORD + 1, 1, _MOST_WORDS)
    words = Items(np.repeat(rows, lengths), world.zipf(int(lengths.sum()), VOCABULARY_SIZE, plateau=2))
    links, old = (
        _links(script, np.repeat(rows, rng.poisson(rate, len(rows))))
        for rate in (lengths * _LINKS_A_WORD, _OLD_LINKS_AN_EDIT)
    )
    topics = draft["topic"].to_numpy().astype(np.int64)
    if script.themes:
        links += _follow_themes(script, topics, rows, links, words)
    links += Items.of(scripted, [text.links for text in texts])
    links, old = (items.where(items.values != topics[items.owners]) for items in (links, old))
    return links, old, words + exact_words


def _links(script: Script, rows: Ints) -> Items:
    world = script.world
    targets = world.targets(len(rows))
    through = (targets < world.pages // _PAGES_A_REDIRECT) & world.chance(_REDIRECT_SHARE, len(rows))
    known, positions = np.unique(targets[through], return_inverse=True)
    redirects = world.new_topics(len(known))
    script.redirects.update(zip(redirects.tolist(), known.tolist(), strict=True))
    targets[through] = redirects[positions]
    return Items(rows, targets)


def _follow_themes(script: Script, topics: Ints, rows: Ints, links: Items, words: Items) -> Items:
    """Turn a share of the stories' links and words into their themes', in place. Returns links to sister pages."""
    world = script.world
    leads, sizes, themes = zip(*script.themes, strict=True)
    firsts, counts = np.array(leads), np.array(sizes)
    story = np.searchsorted(firsts, topics, side="right") - 1
    in_story = (story >= 0) & (topics < (firsts + counts)[story])
    for items, pools in ((links, [theme.links for theme in themes]), (words, [theme.words for theme in themes])):
        themed = np.flatnonzero(in_story[items.owners])
        themed = themed[world.chance(_THEME_SHARE, len(themed))]
        choices = world.zipf(len(themed), len(pools[0]), plateau=3)
        items.values[themed] = np.array(pools)[story[items.owners[themed]], choices]
    rows = rows[in_story[rows]]
    rows = rows[world.chance(_SISTER_SHARE, len(rows))]
    lead = firsts[story[rows]]
    return Items(rows, np.where(topics[rows] == lead, lead + world.rng.integers(1, counts[story[rows]]), lead))

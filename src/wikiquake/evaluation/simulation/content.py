"""What each edit does to its page's text: `links`, `links_touched`, `words` and `sha1`.

An edit adds a passage, blanks the page, or undoes the edit before it. A link that the page has is only touched.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints, Mask, expand, group_starts
from wikiquake.evaluation.simulation.names import vocabulary
from wikiquake.evaluation.simulation.passages import Items, draw_passages
from wikiquake.evaluation.simulation.script import Script
from wikiquake.evaluation.simulation.styles import STYLE_NUMBERS
from wikiquake.evaluation.simulation.table import article_titles, titles
from wikiquake.evaluation.simulation.taxonomy import type_facts
from wikiquake.evaluation.simulation.world import World

_TEXTS = pl.List(pl.String())
BASE_SCHEMA = pl.Schema(
    {"wiki": pl.String(), "page_id": pl.Int64(), "sha1": pl.String(), "links": _TEXTS, "words": _TEXTS}
)
_DIGITS = np.frombuffer(b"0123456789abcdefghijklmnopqrstuvwxyz", dtype=np.uint8)
_EMPTY_SHA1 = "phoiac9h4m842xq45sp7s6u21eteeq1"


class Content(NamedTuple):
    edits: pl.DataFrame
    bases: pl.DataFrame
    redirects: pl.DataFrame
    types: pl.DataFrame


def add_content(script: Script, draft: pl.DataFrame, edits: pl.DataFrame) -> Content:
    """`draft` has the rows of `edits`, as numbers."""
    world = script.world
    draft = draft.with_row_index("place").sort("wiki", "page_id", "place")
    rows, topics = np.arange(draft.height), draft["topic"].to_numpy().astype(np.int64)
    first = group_starts(draft["page_id"].to_numpy() * len(world.wikis) + draft["wiki"].to_numpy())
    firsts, page = np.flatnonzero(first), np.cumsum(first) - 1
    undoing, blanking = (draft["style"].to_numpy() == STYLE_NUMBERS[style] for style in ("revert", "blanking"))
    # A run of reverts removes and restores the disputed edit in turn.
    disputed = np.maximum.accumulate(np.where(undoing, 0, rows))
    in_force = (rows - disputed) % 2 == 0
    survives = np.zeros_like(first)
    last_of_run = ~np.roll(undoing, -1)
    survives[disputed[last_of_run]] = in_force[last_of_run]

    links, old, words = draw_passages(script, draft, ~undoing & ~blanking)
    scripted = np.flatnonzero(np.isin(topics[firsts], list(script.bases)))
    texts = [script.bases[topic] for topic in topics[firsts[scripted]].tolist()]
    links = (links + old).distinct()
    old = old.where(~draft["new"].to_numpy()[firsts][page[old.owners]])
    base_links = Items(page[old.owners], old.values) + Items.of(scripted, [text.links for text in texts])
    base_words = Items.of(scripted, [text.words for text in texts])
    # Undoing a blanking writes the whole page anew. The blanking stands in for it here.
    blanks = np.flatnonzero(blanking)
    added = _lacked_by_parent(links, base_links, page, survives)
    restored = _whole_text(blanks, links, base_links, firsts, page, survives)
    words += _whole_text(blanks, words, base_words, firsts, page, survives)
    wikis = draft["wiki"].to_numpy().astype(np.int64)

    def link_lists(items: Items, homes: Ints) -> pl.Series:
        items = items.distinct()
        return _lists(items.owners, article_titles(world, items.values, homes[items.owners]), len(homes))

    def word_lists(items: Items, count: int) -> pl.Series:
        items = items.distinct()
        return _lists(items.owners, vocabulary().gather(items.values), count)

    # A revert's own row is empty.
    source = np.where(in_force != blanking[disputed], disputed, np.where(undoing, rows, rows + 1))
    hashes = _hashes(world, draft.height + len(firsts)).scatter(blanks, _EMPTY_SHA1)
    states = _states(disputed, in_force, survives, firsts, page)
    places = np.argsort(draft["place"].to_numpy())
    source = source[places]
    edits = edits.with_columns(
        links=link_lists(added + restored, wikis).gather(source),
        links_touched=link_lists(links + restored, wikis).gather(source),
        words=word_lists(words, draft.height).gather(source),
        sha1=hashes.gather(states[places]),
    )
    bases = pl.DataFrame(
        {
            "wiki": pl.Series(world.wikis).gather(wikis[firsts]),
            "page_id": draft["page_id"].gather(firsts),
            "sha1": hashes[draft.height :],
            "links": link_lists(base_links, wikis[firsts]),
            "words": word_lists(base_words, len(firsts)),
        }
    ).filter(~draft["new"].gather(firsts))
    links += restored
    return Content(edits, bases, _redirects(script, links, wikis), _types(script, draft, links))


def _lacked_by_parent(links: Items, base_links: Items, page: Ints, survives: Mask) -> Items:
    """The links that neither the base nor an earlier surviving edit has."""
    keys = ("page", "target")
    written = pl.DataFrame({"row": links.owners, "page": page[links.owners], "target": links.values})
    based = pl.DataFrame({"page": base_links.owners, "target": base_links.values}).with_columns(
        row=pl.lit(-1, pl.Int64)
    )
    lasting = pl.concat([written.filter(survives[links.owners]), based], how="diagonal")
    since = written.join(lasting.group_by(keys).agg(since=pl.min("row")), on=keys, how="left", maintain_order="left")
    return links.where((since["row"] <= since["since"]).fill_null(True).to_numpy())


def _whole_text(blanks: Ints, items: Items, base: Items, firsts: Ints, page: Ints, survives: Mask) -> Items:
    """What each blanked page held, by the row of its blanking."""
    rows, blank = expand(firsts[page[blanks]], blanks)
    kept = survives[rows]
    return items.moved(rows[kept], blanks[blank[kept]]) + base.moved(page[blanks], blanks)


def _states(disputed: Ints, in_force: Mask, survives: Mask, firsts: Ints, page: Ints) -> Ints:
    """The row that first had each row's text. Bases are numbered after the rows."""
    latest = np.maximum.accumulate(np.where(survives, np.arange(len(page)), -1))
    before = np.append(-1, latest)[disputed]
    return np.where(in_force, disputed, np.where(before >= firsts[page], before, len(page) + page))


def _hashes(world: World, count: int) -> pl.Series:
    digits = world.rng.integers(0, len(_DIGITS), (count, len(_EMPTY_SHA1)), dtype=np.uint8)
    # A SHA-1 is below "t" followed by thirty zeros.
    digits[:, 0] %= 29
    return pl.Series(_DIGITS[digits].view(f"S{len(_EMPTY_SHA1)}").ravel()).cast(pl.String)


def _lists(owners: Ints, texts: pl.Series, count: int) -> pl.Series:
    """A list for each of `count` owners, which come in order."""
    lists = pl.DataFrame({"owner": pl.Series(owners).set_sorted(), "texts": texts})
    lists = lists.group_by("owner", maintain_order=True).agg("texts")
    positions = np.full(count, lists.height)
    positions[lists["owner"].to_numpy()] = np.arange(lists.height)
    return lists["texts"].append(pl.Series([[]], dtype=_TEXTS)).rechunk().gather(positions)


def _redirects(script: Script, links: Items, wikis: Ints) -> pl.DataFrame:
    """Those that some edit links to."""
    through = np.isin(links.values, list(script.redirects))
    used = Items(wikis[links.owners[through]], links.values[through]).distinct()
    homes, redirects = used.owners, used.values
    targets = np.array([script.redirects[redirect] for redirect in redirects.tolist()], dtype=np.int64)
    return pl.DataFrame(
        {
            "wiki": pl.Series(script.world.wikis).gather(homes),
            "title": article_titles(script.world, redirects, homes),
            "target": article_titles(script.world, targets, homes),
        }
    )


def _types(script: Script, draft: pl.DataFrame, links: Items) -> pl.DataFrame:
    """For every article that is edited or linked."""
    edited = draft.filter(namespace=0)["topic"].cast(pl.Int64)
    topics = pl.concat([edited, pl.Series(links.values).replace(script.redirects)]).unique().sort().to_numpy()
    return type_facts(titles(script.world, topics), topics, script.kinds)

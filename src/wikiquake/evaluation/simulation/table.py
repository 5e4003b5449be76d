"""From draft edits to the edit table: page histories that add up, and names in place of numbers."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wikiquake._support.arrays import Ints, group_order, group_starts
from wikiquake.evaluation.simulation.background import NAMESPACES
from wikiquake.evaluation.simulation.names import Editor, topic_titles, user_names
from wikiquake.evaluation.simulation.styles import COMMENTS_PER_STYLE, STYLE_NUMBERS, STYLES, comment_pool
from wikiquake.evaluation.simulation.world import World
from wikiquake.model.edits import TIME, conform

# Revisions from before the start have the id of their page.
_FIRST_REVISION = 10**10
_UNCHANGED_SIZE_SHARE = 0.07
_MEDIAN_PAGE_BYTES = 9000
_MEDIAN_NEW_PAGE_BYTES = 1500
_REVERT = STYLE_NUMBERS["revert"]
_UNDO_SUMMARY = "Undid revision {} by [[Special:Contributions/{}|{}]] ([[User talk:{}|talk]])"


class Heads:
    """Each page's latest revision and size, from which the next stretch goes on."""

    def __init__(self) -> None:
        self.pages, self.revisions, self.sizes = np.empty((3, 0), dtype=np.int64)

    def find(self, pages: Ints) -> tuple[Ints, Ints]:
        """The positions of the known pages among `pages`, and here."""
        places = np.searchsorted(self.pages, pages)
        known = np.flatnonzero(np.append(self.pages, -1)[places] == pages)
        return known, places[known]

    def update(self, pages: Ints, revisions: Ints, sizes: Ints) -> None:
        """`pages` are in ascending order."""
        known, places = self.find(pages)
        self.revisions[places], self.sizes[places] = revisions[known], sizes[known]
        fresh = np.delete(np.arange(len(pages)), known)
        gaps = np.searchsorted(self.pages, pages[fresh])
        self.pages = np.insert(self.pages, gaps, pages[fresh])
        self.revisions = np.insert(self.revisions, gaps, revisions[fresh])
        self.sizes = np.insert(self.sizes, gaps, sizes[fresh])


def as_histories(world: World, draft: pl.DataFrame, heads: Heads) -> pl.DataFrame:
    """The draft in order of time, with page ids, parents and sizes. Brings `heads` up to date."""
    draft = draft[group_order(draft["second"].to_numpy().astype(np.uint64) << np.uint64(32))]
    slot = pl.col("namespace").replace_strict(list(NAMESPACES), range(len(NAMESPACES)), return_dtype=pl.Int64)
    draft = draft.with_columns(page_id=pl.col("topic").cast(pl.Int64) * len(NAMESPACES) + slot + 1)
    return _with_histories(world, draft, heads)


def edit_table(world: World, draft: pl.DataFrame) -> pl.DataFrame:
    """The edit table for the result of `as_histories`, row for row."""
    styles = draft["style"].to_numpy()
    users = _named(draft["editor"], user_names)
    multilingual = len(world.wikis) > 1
    return conform(
        draft.with_columns(
            timestamp=(pl.col("second").cast(pl.Int64) * 10**6 + int(world.start.timestamp()) * 10**6).cast(TIME),
            wiki=pl.Series(world.wikis).gather(draft["wiki"]),
            title=_page_titles(world, draft),
            user=users,
            bot=pl.col("editor") % len(Editor) == Editor.BOT,
            minor=pl.Series(world.chance(np.array([style.minor for style in STYLES.values()])[styles], draft.height))
            & (pl.col("editor") % len(Editor)).is_in([Editor.ACCOUNT, Editor.BOT])
            & ~pl.col("new"),
            comment=_comments(world, draft, users),
            rev_id=pl.int_range(pl.len()) + _first_revision(world),
            item=pl.when(pl.col("namespace") == 0).then(_named(draft["topic"], _items)) if multilingual else None,
        )
    )


def titles(world: World, topics: Ints) -> pl.Series:
    """The topics' titles in the first wiki."""
    special = pl.Series(topics).replace_strict(world.titles, default=None, return_dtype=pl.String)
    return special.fill_null(topic_titles(topics))


def article_titles(world: World, topics: Ints, wikis: Ints) -> pl.Series:
    """Each topic's title in the corresponding wiki."""
    return _page_titles(world, pl.DataFrame({"topic": topics, "wiki": wikis, "page_id": topics * len(NAMESPACES) + 1}))


def _first_revision(world: World) -> int:
    return _FIRST_REVISION + world.earlier_edits


def _items(topics: Ints) -> pl.Series:
    # Far above the ids that Wikidata has given out.
    return "Q" + pl.Series(topics + 10**10).cast(pl.String)


def _named(numbers: pl.Series, name: Callable[[Ints], pl.Series]) -> pl.Series:
    """Name each distinct number once. The rows then share the names' bytes."""
    values = numbers.to_numpy()
    present = np.zeros(int(values.max(initial=0)) + 1, dtype=np.bool_)
    present[values] = True
    return name(np.flatnonzero(present)).gather(np.cumsum(present, dtype=np.uint32)[values] - 1)


def _page_titles(world: World, draft: pl.DataFrame) -> pl.Series:
    def name(page_ids: Ints) -> pl.Series:
        topics, slots = np.divmod(page_ids - 1, len(NAMESPACES))
        return pl.Series(list(NAMESPACES.values())).gather(slots) + titles(world, topics)

    names = _named(draft["page_id"], name)
    # A story's titles differ between wikis, as translations do, so only `item` joins them.
    foreign = ((draft["wiki"] > 0) & draft["topic"].is_in(list(world.titles))).arg_true()
    if foreign.is_empty():
        return names
    wikis = pl.Series(world.wikis).gather(draft["wiki"].gather(foreign))
    return names.scatter(foreign, names.gather(foreign) + " (" + wikis.str.strip_suffix("wiki") + ")")


def _with_histories(world: World, draft: pl.DataFrame, heads: Heads) -> pl.DataFrame:
    """Add what depends on a page's previous edit: `parent_id`, `new`, `size`, and a revert's `delta`."""
    pages = (draft["page_id"].to_numpy() * len(world.wikis) + draft["wiki"].to_numpy()).view(np.uint64)
    order = group_order(pages << np.uint64(64 - int(pages.max()).bit_length()))
    first = group_starts(pages[order])
    firsts = np.flatnonzero(first)
    pages = pages[order[firsts]].view(np.int64)
    known, places = heads.find(pages)
    created = draft["topic"].gather(order[firsts]).is_in(world.created).to_numpy()
    new = np.zeros_like(first)
    new[firsts[created]] = True

    # A revert needs someone else's change to undo.
    styles = draft["style"].to_numpy()[order]
    idle = first | np.roll(new, 1) | ~group_starts(draft["editor"].to_numpy()[order].astype(np.int64))
    styles[(styles == _REVERT) & idle] = STYLE_NUMBERS["routine"]
    deltas = _deltas(world, styles)

    sizes = np.cumsum(deltas)
    lengths = np.diff(firsts, append=len(order))
    before = sizes[firsts] - deltas[firsts]
    typical = world.rng.lognormal(np.log(np.where(created, _MEDIAN_NEW_PAGE_BYTES, _MEDIAN_PAGE_BYTES)), 1)
    # Each page starts large enough to survive its removals.
    least = 1 - np.minimum(np.minimum.reduceat(sizes, firsts), before)
    shifts = least + typical.astype(np.int64)
    shifts[known] = np.maximum(heads.sizes[places] - before[known], least[known])
    sizes += np.repeat(shifts, lengths)
    deltas[firsts[known]] = sizes[firsts[known]] - heads.sizes[places]
    deltas[new] = sizes[new]
    # The next edit always undoes a blanking.
    blanks = np.flatnonzero(styles == STYLE_NUMBERS["blanking"])
    deltas[blanks], deltas[blanks + 1], sizes[blanks] = -sizes[blanks + 1], sizes[blanks + 1], 0
    parents = np.roll(order, 1) + _first_revision(world)
    parents[firsts] = np.where(created, 0, draft["page_id"].to_numpy()[order[firsts]])
    parents[firsts[known]] = heads.revisions[places]
    lasts = firsts + lengths - 1
    heads.update(pages, order[lasts] + _first_revision(world), sizes[lasts])

    rows = np.empty_like(order)
    rows[order] = np.arange(len(order))
    columns = {"style": styles, "new": new, "delta": deltas, "size": sizes, "parent_id": parents}
    return draft.with_columns(pl.Series(name, values[rows]) for name, values in columns.items())


def _deltas(world: World, styles: NDArray[np.uint8]) -> Ints:
    """Bytes changed by edits in page order. Each revert cancels the edit before it."""
    count = len(styles)
    medians = np.array([style.median_bytes for style in STYLES.values()], dtype=np.float32)[styles]
    deltas: Ints = np.ceil(medians * np.exp(1.95 * world.rng.standard_normal(count, dtype=np.float32))).astype(np.int64)
    deltas[world.chance(np.array([style.removes for style in STYLES.values()])[styles], count)] *= -1
    deltas[world.chance(_UNCHANGED_SIZE_SHARE, count)] = 0
    reverts = np.flatnonzero(styles == _REVERT)
    disputed = np.maximum.accumulate(np.where(np.diff(reverts, prepend=-1) > 1, reverts - 1, 0))
    deltas[reverts] = deltas[disputed] * (-1) ** (reverts - disputed)
    return deltas


def _comments(world: World, draft: pl.DataFrame, users: pl.Series) -> pl.Series:
    choices = world.rng.integers(0, COMMENTS_PER_STYLE, draft.height, dtype=np.uint32)
    pool = comment_pool(int(world.rng.integers(2**32)))
    comments = pool.gather(draft["style"].cast(pl.UInt32) * COMMENTS_PER_STYLE + pl.Series(choices))
    undos = ((draft["style"] == _REVERT) & comments.is_null()).arg_true()
    if undos.is_empty():
        return comments
    parents = draft["parent_id"].gather(undos)
    undone = pl.DataFrame({"revision": parents, "user": users.gather(parents - _first_revision(world))})
    summaries = undone.select(pl.format(_UNDO_SUMMARY, "revision", "user", "user", "user")).to_series()
    return comments.scatter(undos, summaries)

"""The edits of a few pages, from inputs of any size."""

import difflib
from collections.abc import Collection, Iterable, Sequence

import polars as pl

from wikiquake._support.progress import Progress
from wikiquake.errors import InputError
from wikiquake.model.edits import ARTICLE_NAMESPACE, no_edits
from wikiquake.model.history import History
from wikiquake.sources.inputs import Source
from wikiquake.sources.load import LoadedEdits
from wikiquake.sources.merge import merge_placed, merge_redirects
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.reader import Reader, require_edits

# As far as `detect` follows them.
_REDIRECT_HOPS = 2
_TITLES_SAMPLED = 1000


def load_pages(
    sources: Source | Iterable[Source], titles: Sequence[str], options: ReadOptions, progress: Progress
) -> LoadedEdits:
    """The articles with these titles, or all if there is none, on `options.wiki` or else on any wiki.

    A title that proves to be a redirect has the inputs read again, for its target.
    """
    reader = Reader(sources, options)
    sample: set[str] = set()
    loaded = _load(reader, titles, sample, progress)
    targets = {title: title for title in titles}
    for _ in range(_REDIRECT_HOPS):
        redirects = loaded.redirects.filter(pl.col("title").is_in(_spellings(targets.values())))
        leads_to = dict(redirects.select("title", "target").iter_rows())
        if not leads_to:
            break
        targets = {title: leads_to.get(now) or leads_to.get(_capital(now), now) for title, now in targets.items()}
        loaded = _load(reader, list(targets.values()), sample, progress)
    found = set(loaded.edits["title"].unique())
    for title, target in targets.items():
        if found.isdisjoint(_spellings([target])):
            name = repr(title) if target == title else f"{target!r}, to which {title!r} redirects"
            like = difflib.get_close_matches(target, sorted(sample), 1)
            advice = f"Did you mean {like[0]!r}?" if like else "Check its spelling, --wiki and the period."
            raise InputError(f"the input has no edit of the article {name}. {advice}")
    return loaded


def _load(reader: Reader, titles: Sequence[str], sample: set[str], progress: Progress) -> LoadedEdits:
    on_wiki = pl.col("wiki") == reader.options.wiki if reader.options.wiki else pl.lit(True)
    is_named = pl.col("title").is_in(_spellings(titles)) if titles else pl.lit(True)
    histories: list[History] = []

    def chosen(edits: pl.DataFrame) -> pl.DataFrame:
        articles = edits.filter(on_wiki, pl.col("namespace") == ARTICLE_NAMESPACE)
        if len(sample) < _TITLES_SAMPLED:
            sample.update(articles["title"].unique(maintain_order=True).head(_TITLES_SAMPLED))
        return articles.filter(is_named)

    def keep(batch: History) -> None:
        histories.append(History(chosen(batch.edits), redirects=batch.redirects.filter(on_wiki, is_named)))

    def retract(batches: int) -> None:
        del histories[len(histories) - batches :]

    tables = [chosen(edits) for edits in reader.batches(progress)]
    histories += [History(no_edits(), redirects=each.filter(on_wiki, is_named)) for each in reader.folder_redirects()]
    from_folders = len(histories)
    reader.read_dumps(keep, retract, progress)
    require_edits(reader.summaries)
    edits = merge_placed([*tables, *(each.edits for each in histories[from_folders:])])
    return LoadedEdits(edits, reader.summaries, redirects=merge_redirects([each.redirects for each in histories]))


def _spellings(titles: Collection[str]) -> list[str]:
    """Most wikis capitalise the first letter."""
    return [*titles, *map(_capital, titles)]


def _capital(title: str) -> str:
    return title[:1].upper() + title[1:]

"""The news that edits tell in wikitext: stories' reports, lone death notices and hoaxes.

It is laid over a finished edit table, with random numbers of its own, so it moves no other edit.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import asdict

from wikiquake.evaluation.simulation.names import TOPIC_ENDINGS, Editor
from wikiquake.evaluation.simulation.plots import HOAX, OBITUARY
from wikiquake.evaluation.simulation.styles import STYLE_NUMBERS
from wikiquake.evaluation.simulation.world import World
from wikiquake.model.edits import SCHEMA
from wikiquake.wikitext.claims import ClaimReader

TEXT_SCHEMA = pl.Schema({"rev_id": pl.Int64(), "removed": pl.String(), "added": pl.String()})
_STORIES_A_HOAX = _STORIES_A_LONE_NOTICE = 10
_HOAXERS = 4
# Among a page's lasting edits, those that bring the next wording. News slows down.
_REPORTING_EDITS = (0, 2, 5, 10)
_MONTHS = "January February March April May June July August September October November December"
_SOURCES = ("news.example.com", "wire.example.net", "daily.example.org")

_Row = dict[str, Any]


class Reported(NamedTuple):
    edits: pl.DataFrame
    texts: pl.DataFrame


def add_reports(world: World, draft: pl.DataFrame, edits: pl.DataFrame, bases: pl.DataFrame, stories: int) -> Reported:
    """`draft` has the rows of `edits`, as numbers. The claims are whatever the claim reader finds in the text."""
    rng = world.rng.spawn(1)[0]
    draft = draft.select("wiki", "namespace", "topic", "editor", "style", "second").with_row_index("row")

    def histories(topics: Sequence[int], wanted: pl.Expr) -> list[list[_Row]]:
        rows = draft.filter(pl.col("topic").is_in(topics)).filter(wiki=0, namespace=0).filter(wanted)
        shown = edits.select("timestamp", "title", "new", "delta", "size", "page_id", "rev_id", "parent_id", "words")
        pages: dict[int, list[_Row]] = {}
        for row in rows.hstack(shown[rows["row"]]).iter_rows(named=True):
            pages.setdefault(row["topic"], []).append(row)
        return list(pages.values())

    # A report is never the edit that a stray revert undoes.
    reverts = pl.col("style") == STYLE_NUMBERS["revert"]
    lasting = ~reverts & ~reverts.shift(-1, fill_value=False).over("topic")
    told: list[_Row] = []
    for rows in histories(list(world.reports), lasting & (lasting.cum_sum().over("topic") <= _REPORTING_EDITS[-1] + 1)):
        place, wordings = world.reports[rows[0]["topic"]]
        told += _tell([rows[at] for at in _REPORTING_EDITS if at < len(rows)], wordings, place, rng)

    is_person = pl.col("topic") % len(TOPIC_ENDINGS) < TOPIC_ENDINGS.count("")
    notices = round(stories / _STORIES_A_LONE_NOTICE)
    drawn = draft["topic"].gather(rng.integers(0, draft.height, 100 * notices))
    by_account = (pl.col("style") == STYLE_NUMBERS["routine"]) & (pl.col("editor") % len(Editor) == Editor.ACCOUNT)
    alone = is_person & by_account & (pl.len().over("topic") == 1)
    for rows in _spaced(histories(drawn.filter(drawn < world.pages).to_list(), alone), notices):
        told += _tell(rows, OBITUARY, "", rng)

    # A hoax takes the place of an edit war, but not of one that came round from the period's end to its start.
    wars = {label.topic: at for at, label in enumerate(world.labels) if label.why == "Edit war"}
    fits = (pl.len() > _HOAXERS) & (pl.col("second").diff().max() < world.seconds / 2)
    quarrels = histories(list(wars), is_person & fits.over("topic"))
    hashes = dict(bases.filter(wiki=world.wikis[0]).select("page_id", "sha1").iter_rows())
    forged: list[_Row] = []
    for rows in _spaced(quarrels, round(stories / _STORIES_A_HOAX)):
        at = wars[rows[0]["topic"]]
        world.labels[at] = world.labels[at]._replace(why="Hoax")
        forged += _hoax(rows, hashes.get(rows[0]["page_id"]), rng)
        told += _tell([rows[0], rows[-1]], HOAX, "", rng)

    reader = ClaimReader(world.wikis[0])
    for row in told:
        said = reader.read_lines(row["title"], row["removed"], row["added"], row["timestamp"].date(), new=row["new"])
        row.update(claims=[asdict(claim) for claim in said.claims], withdrawn=said.withdrawn)
    content = () if bases.is_empty() else ("sha1", "links", "links_touched", "words")
    edits = _patched(edits, forged, ("user", "comment", "minor", "delta", "size", *content))
    return Reported(_patched(edits, told, ("claims", "withdrawn")), pl.DataFrame(told, schema=TEXT_SCHEMA))


def _spaced(pages: list[list[_Row]], count: int) -> list[list[_Row]]:
    """Evenly through the period, from the first on."""
    count = min(count, len(pages))
    return [pages[number * len(pages) // count] for number in range(count)]


def _tell(rows: list[_Row], wordings: Sequence[str], place: str, rng: np.random.Generator) -> Iterator[_Row]:
    """The page opens with the first wording, and each row puts the next in its place."""
    title, day, size = rows[0]["title"], rows[0]["timestamp"].date(), int(rng.integers(2, 12))
    born, today = _spelled(date(day.year - 60 - 3 * size, 1, size)), _spelled(day)

    def worded(step: int, wording: str) -> str:
        url = f"https://{_SOURCES[step % len(_SOURCES)]}/{day:%Y/%m/%d}/{rows[0]['rev_id']}"
        source = f"<ref>{{{{cite news |url={url} |title={title} |date={today}}}}}</ref>"
        return wording.format(title=title, place=place, born=born, day=today, toll=size * step**2, source=source)

    versions = pairwise(worded(*each) for each in enumerate(wordings))
    return (row | {"removed": old, "added": new} for row, (old, new) in zip(rows, versions, strict=False))


def _spelled(day: date) -> str:
    return f"{day.day} {_MONTHS.split()[day.month - 1]} {day.year}"


def _hoax(rows: list[_Row], base_sha1: str | None, rng: np.random.Generator) -> Iterator[_Row]:
    """Temporary accounts make every edit but the last, in which a patroller restores the page."""
    first, (*faked, last) = rows[0], rows
    size = before = first["size"] - first["delta"]
    plain: _Row = {"minor": False, "links": [], "links_touched": []}
    for step, row in enumerate(faked):
        delta = int(rng.integers(10, 90))
        size += delta
        user = f"~{first['timestamp'].year}-{first['topic']}-{step % _HOAXERS + 10}"
        comment = ("died today", None, "RIP", "past tense")[step % 4]
        content = {"sha1": f"{row['rev_id']:031}", "words": first["words"]}
        yield row | plain | content | {"user": user, "comment": comment, "delta": delta, "size": size}
    restoring = {"user": "Patroller", "comment": f"Restored revision {first['parent_id']}: a hoax, with no source"}
    yield last | plain | restoring | {"delta": before - size, "size": before, "sha1": base_sha1, "words": []}


def _patched(edits: pl.DataFrame, rows: list[_Row], columns: Sequence[str]) -> pl.DataFrame:
    if not rows:
        return edits
    patch = pl.DataFrame(rows, schema={name: SCHEMA[name] for name in columns})
    changed = [row["row"] for row in rows]
    places = pl.repeat(None, edits.height, dtype=pl.UInt32, eager=True).scatter(changed, range(len(rows)))

    def patched(old: pl.Series, new: pl.Series) -> pl.Series:
        if not old.dtype.is_nested():
            return old.clone().scatter(changed, new)
        return new.gather(places).zip_with(places.is_not_null(), old) if old.count() else new.gather(places)

    return edits.with_columns(patched(edits[new.name], new) for new in patch)

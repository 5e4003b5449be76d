"""When claims are made and when they fall. A notice counts from the moment that it was known."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from wikiquake.methods.fused.scoring.context import WINDOW
from wikiquake.model.claims import MAX_TEXT_DELAY, Assertion
from wikiquake.model.edits import ARTICLE_NAMESPACE, second_of
from wikiquake.model.events import moment
from wikiquake.model.wikis import WIKIDATA
from wikiquake.signals.editors import IS_ESTABLISHED, IS_HUMAN
from wikiquake.signals.marks import page_key
from wikiquake.signals.names import without_names
from wikiquake.signals.reports import may_report, reported
from wikiquake.signals.reverts import NEVER
from wikiquake.signals.windows import rows_of
from wikiquake.wikitext.cues import standing_list_regex

_READ = (
    *("at", "timestamp", "wiki", "namespace", "title", "page", "page_id", "item", "rev_id", "editor", "kind"),
    *("newcomer", "new", "delta", "comment", "links", "revert", "reverted_at", "claims", "withdrawn", "claims_at"),
)
_PAGE = {"wiki": pl.String, "title": pl.String, "page": pl.UInt64, "page_id": pl.Int64, "item": pl.String}


class Author(NamedTuple):
    """The edit that a notice is about."""

    editor: int
    made_at: int
    rev_id: int | None
    established: bool
    revert: bool


class Notice(NamedTuple):
    """What an edit claims from now on, in place of anything that it claimed before, and what it took away."""

    author: Author
    claims: tuple[Assertion, ...] = ()
    withdrawn: tuple[str, ...] = ()
    # The edit was reverted.
    undone: bool = False


def notices_between(
    recent: pl.DataFrame, first_new: int, since: int | None, now: int
) -> tuple[pl.DataFrame, list[Notice]]:
    """Those after the second `since`, in order, and for each a row with its time and its page."""
    rows, notices = list[tuple[Any, ...]](), list[Notice]()
    for edit in _candidates(recent, first_new, since, now).iter_rows(named=True):
        for at, subject, notice in _notices_of(edit):
            if (since is None or at > since) and at <= now:
                page = (subject, None, None, None) if subject else tuple(edit[name] for name in list(_PAGE)[1:])
                rows.append((at, len(notices), edit["wiki"], *page))
                notices.append(notice)
    pages = pl.DataFrame(rows, {"at": pl.Int64, "notice": pl.Int64, **_PAGE}, orient="row")
    return _with_subjects_found(pages.sort("at", "notice"), recent), notices


def _candidates(recent: pl.DataFrame, first_new: int, since: int | None, now: int) -> pl.DataFrame:
    """The edits that may claim something, of those that are new, newly undone or newly read."""
    rows = np.arange(first_new, recent.height)
    if since is not None and first_new:
        undone, read_at = recent["reverted_at"][:first_new], recent["claims_at"][:first_new]
        changed = (undone > since) & (undone != NEVER)
        if read_at.count():
            changed |= ((read_at > moment(since)) & (read_at <= moment(now))).fill_null(False)
        rows = np.concatenate([changed.arg_true().to_numpy(), rows])
    edits = rows_of(recent, ("title", "comment", "new", "claims", "withdrawn"), rows)
    has_claims = ((edits["claims"].list.len() > 0) | (edits["withdrawn"].list.len() > 0)).fill_null(False)
    edits = rows_of(recent, _READ, rows[(may_report(edits) | has_claims).to_numpy()])
    return edits.filter(pl.col("namespace") == ARTICLE_NAMESPACE).with_columns(
        comment=pl.when(pl.col("wiki") == WIKIDATA).then("comment").otherwise(without_names(pl.col("comment"))),
        read_at=pl.max_horizontal("at", second_of(pl.col("claims_at"))),
        person=IS_HUMAN,
        established=IS_ESTABLISHED,
    )


def _notices_of(edit: dict[str, Any]) -> Iterator[tuple[int, str | None, Notice]]:
    """Each with its time, and its subject if that is another page. Text overrules a summary once it has come."""
    at, read_at, undone_at = edit["at"], edit["read_at"], edit["reverted_at"]
    has_text = edit["claims"] is not None and read_at <= at + MAX_TEXT_DELAY
    stages: list[tuple[int, list[Assertion], list[str]]] = []
    if edit["person"] and not edit["revert"] and (not has_text or read_at > at):
        told = edit["comment"], edit["new"], edit["delta"], edit["links"] or ()
        stages.append((at, reported(edit["wiki"], edit["title"], edit["timestamp"].date(), *told), []))
    if has_text:
        # A bot reports nothing, but what it takes away is gone.
        claims = msgspec.convert(edit["claims"], list[Assertion]) if edit["person"] or edit["revert"] else []
        stages.append((read_at, claims, edit["withdrawn"] or []))
    author = Author(
        edit["editor"], int(edit["timestamp"].timestamp()), edit["rev_id"], edit["established"], edit["revert"]
    )
    is_hub = standing_list_regex().search(edit["title"])
    subjects: dict[str | None, None] = {}
    for time, claims, withdrawn in stages:
        if time >= undone_at and time > at:
            break
        subjects |= dict.fromkeys([claim.subject for claim in claims] + [None] * bool(withdrawn))
        if is_hub:
            subjects.pop(None, None)
        for subject in subjects:
            own = tuple(claim for claim in claims if claim.subject == subject)
            yield time, subject, Notice(author, own, () if subject else tuple(withdrawn))
    if undone_at != NEVER:
        yield from ((undone_at, subject, Notice(author, undone=True)) for subject in subjects)


def _with_subjects_found(pages: pl.DataFrame, recent: pl.DataFrame) -> pl.DataFrame:
    """A page that is known only by its title is the one that was last edited under that title, if any."""
    if not pages["page"].null_count():
        return pages
    titles = pages["title"].filter(pages["page"].is_null())
    rows = recent["title"].is_in(titles.implode()).arg_true().to_numpy()
    edited = rows_of(recent, ("at", "namespace", *_PAGE), rows).filter(namespace=ARTICLE_NAMESPACE).drop("namespace")
    found = pages.join_asof(edited, on="at", by=["wiki", "title"], tolerance=WINDOW - 1, check_sortedness=False)
    known = (
        pl.when(pl.col("page").is_null()).then(f"{name}_right").otherwise(name).alias(name)
        for name in ("page", "page_id", "item")
    )
    found = found.with_columns(known).select(pages.columns)
    return found.with_columns(page=pl.coalesce("page", page_key(found)))

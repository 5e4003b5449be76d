"""The last few hours of some wikis, from their APIs, with page facts and as many claims as a minute allows."""

import time
import warnings
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta

import polars as pl

from wikiquake._support.credentials import Credentials
from wikiquake._support.phrases import counted
from wikiquake._support.progress import Progress
from wikiquake.action_api import ANONYMOUS_REQUESTS_A_MINUTE, ApiError
from wikiquake.methods.fused.scoring.context import CROWD
from wikiquake.model.detection import InputSummary
from wikiquake.model.edits import ARTICLE_NAMESPACE, DEFAULT_WIKI, no_edits
from wikiquake.model.page_facts import PAGE_FACT_SCHEMA
from wikiquake.signals.page_facts import apply_to_edits
from wikiquake.sources import LoadedEdits
from wikiquake.sources.api import Site, read_period
from wikiquake.sources.api.page_facts import BATCH_TITLES, PageFacts, ask_about, ask_languages
from wikiquake.sources.api.texts import ClaimFetcher, Unread, unread
from wikiquake.sources.api.triage import Priority, priorities
from wikiquake.sources.merge import merge
from wikiquake.sources.tables.claims import with_said
from wikiquake.wikitext.claims import Said

TEXT_SECONDS = 60.0
"""After this long, over all the wikis, no more text is asked for."""
_MOST_ASKED_ABOUT = 2 * BATCH_TITLES


def load_latest(
    span: timedelta,
    wikis: Sequence[str],
    api_url: str | None,
    contact: str | None,
    progress: Progress,
    *,
    claims: bool,
    credentials: Credentials | None = None,
) -> LoadedEdits:
    end = datetime.now(UTC)
    tables, inputs = [no_edits()], []
    names: Sequence[str | None] = [*wikis] or [None if api_url else DEFAULT_WIKI]
    for wiki in names:
        with closing(Site.open(wiki, api_url, contact, credentials)) as site:
            edits = pl.concat([no_edits(), *read_period(site, end - span, end, progress)])
            if claims:
                edits = _with_facts(site, _with_claims(site, edits, TEXT_SECONDS / len(names), progress), wikis)
            tables.append(edits)
            inputs.append(InputSummary(name=site.api.url, format="api", edits=edits.height, api=site.api.url))
    return LoadedEdits(merge(tables), tuple(inputs))


def _with_facts(site: Site, edits: pl.DataFrame, wikis: Sequence[str]) -> pl.DataFrame:
    """For the pages that are likeliest to be in a story."""
    is_article = pl.col("namespace") == ARTICLE_NAMESPACE
    pages = edits.filter(is_article).group_by("title", maintain_order=True)
    counts = pages.agg(editors=pl.n_unique("user"), claims=(pl.col("claims").list.len() > 0).any())
    likely = counts.filter(pl.col("claims") | (pl.col("editors") >= CROWD))
    ranked = likely.sort(pl.col("editors") + CROWD * pl.col("claims"), descending=True, maintain_order=True)
    titles = ranked["title"].head(_MOST_ASKED_ABOUT).to_list()
    answers: list[PageFacts] = []
    try:
        answers += ask_about(site.api, titles, titles)
        if other_wikis := {*wikis} - {site.wiki}:
            answers += ask_languages(site.api, answers, other_wikis)
    except ApiError as error:
        warnings.warn(f"{site.wiki}: some pages were grouped without their links and categories. {error}", stacklevel=1)
    facts = pl.DataFrame([row for answer in answers for row in answer.rows(site.wiki)], PAGE_FACT_SCHEMA)
    own = facts.filter(pl.col("redirect").is_null()).unique("title", keep="last")
    described = edits.select(pl.when(is_article).then("title")).join(own, "title", "left", maintain_order="left")
    return apply_to_edits(edits, facts).with_columns(
        page_description=described["description"], page_categories=described["categories"]
    )


def _with_claims(site: Site, edits: pl.DataFrame, seconds: float, progress: Progress) -> pl.DataFrame:
    # Within a priority, pages go whole and the latest first, since one edit's text is the next one's parent.
    ranked = edits.with_columns(priorities(edits), latest=pl.max("timestamp").over("title"))
    ranked = ranked.filter(pl.col("priority") > Priority.NEVER.value)
    ranked = ranked.sort("priority", "latest", "title", "rev_id", descending=[True, True, False, False])
    likely = set(ranked.filter(pl.col("priority") > Priority.SPARE.value)["rev_id"])
    said: dict[int, Said | None] = {}
    cause = "The time for it ran out. Give a shorter --last"
    if site.api.interval >= 60 / ANONYMOUS_REQUESTS_A_MINUTE:
        cause += ", or --contact, which allows more requests"
    cause += "; `wikiquake fetch --text` reads every edit."
    try:
        _read_best_first(site, unread(ranked), said, time.monotonic() + seconds, progress)
    except ApiError as error:
        cause = str(error)
    if missed := len(likely - said.keys()):
        warnings.warn(
            f"{site.wiki}: the text of {missed:,} of {counted(len(likely), 'edit')} worth reading was not read, "
            f"so some tips and headlines may be missing. {cause}",
            stacklevel=1,
        )
    return with_said(edits, [said.get(rev_id) for rev_id in edits["rev_id"]])


def _read_best_first(
    site: Site, edits: Sequence[Unread], said: dict[int, Said | None], deadline: float, progress: Progress
) -> None:
    """Once a page has a claim, its other edits go first, as any of them may correct or withdraw it."""
    fetcher, waiting = ClaimFetcher(site), deque(edits)
    of_page: dict[str, list[Unread]] = defaultdict(list)
    for edit in edits:
        of_page[edit.title].append(edit)
    while time.monotonic() < deadline:
        while waiting and waiting[0].rev_id in said:
            waiting.popleft()
        if not (batch := fetcher.one_request(edit for edit in waiting if edit.rev_id not in said)):
            return
        progress(f"Reading what the edits of {site.wiki} say", len(said), len(edits))
        for edit, its in fetcher.read(batch):
            said[edit.rev_id] = its
            if its and its.claims:
                waiting.extendleft(of_page.pop(edit.title, []))

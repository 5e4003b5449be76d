"""A wiki's API, Wikidata, the dump server and a webhook.

The first two make five requests in all, which at Wikimedia's anonymous pace take 24 seconds.
"""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import polars as pl

from wikiquake._support.phrases import counted
from wikiquake.action_api import ActionApi, Params
from wikiquake.doctor.checks import REPORT_IT, Check, Result, judge_clock
from wikiquake.fetching.downloads.catalogue import Dataset
from wikiquake.fetching.downloads.local import LocalCopy
from wikiquake.fetching.downloads.server import DownloadError, RetryableError, Server
from wikiquake.knowledge.cache import Cache
from wikiquake.knowledge.wikidata import Wikidata
from wikiquake.model.alerts import Alert
from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.events import Event, Page, moment
from wikiquake.model.period import parse_period
from wikiquake.outputs.alerts import DeliveryError, webhook
from wikiquake.sources.api import Site, listing
from wikiquake.sources.api.page_facts import ask_about
from wikiquake.sources.api.revisions import read_revisions
from wikiquake.sources.records.api_replies import api_edit

# A page that is sure to have an item and a type.
KNOWN_WIKI, KNOWN_TITLE = "enwiki", "Earth"
_LATEST_EDITS: Params = {"rcdir": "older", "rclimit": 10, "rcnamespace": ARTICLE_NAMESPACE, "rctype": "edit|new"}
_TEXTS_READ = 3
# Enough for the first block of bzip2.
_START_BYTES = 1 << 20
_NEEDED_COLUMNS = ("user", "delta", "page_id", "rev_id", "parent_id", "sha1")
_TEST_TITLE = "A test from wikiquake doctor, not news"
_Result = TypeVar("_Result")


def check_api(check: Check, open_site: Callable[[], Site], *, has_credentials: bool = False) -> Iterator[Result]:
    with open_site() as site:
        check.api = site.api
        reply = site.api.get({"action": "query", **listing.WITH_LOG, **_LATEST_EDITS})
        ahead = listing.clock_of(site, reply) - int(time.time())
        edits = listing.edit_table(site, [row for row in map(api_edit, listing.changes_in(site, reply)) if row])
        if site.diff_url(1) is None:
            yield "FAIL", f"{site.api.url} gives no web address for its pages. Set $wgServer on the wiki."
        yield "pass", f"{site.api.url} listed {counted(edits.height, 'recent edit')} of {site.wiki}."
        if site.api.logs_in:
            yield "pass", "It accepted the login."
        elif has_credentials:
            yield "skip", "The credentials were not sent, since --login-host names another host."
        yield judge_clock(ahead)
        if edits.is_empty():
            yield "skip", "With no recent edit of an article, lookups and claims are untested."
        elif absent := [name for name in _NEEDED_COLUMNS if edits[name].null_count() == edits.height]:
            yield "FAIL", f"No edit has {', '.join(absent)}. {REPORT_IT}"
        else:
            yield _lookups(site, edits["title"].unique().to_list())
            yield _texts(site, edits["rev_id"].drop_nulls().head(_TEXTS_READ).to_list())


def _lookups(site: Site, titles: list[str]) -> Result:
    items = sum(page.item is not None for page in ask_about(site.api, titles))
    text = f"It looked up {counted(len(titles), 'page')}, and gave a Wikidata item for {items}."
    return ("pass", text) if items else ("skip", f"{text} That is usual for new pages, and outside Wikimedia.")


def _texts(site: Site, rev_ids: list[int]) -> Result:
    if any(revision and revision.wikitext is not None for revision in read_revisions(site, rev_ids, text=True)):
        return "pass", "It gave the text of a revision, which claims need."
    return "FAIL", "It gave no revision's wikitext, so alerts would have no quotes. Let anyone read the wiki's pages."


def check_wikidata(check: Check, url: str, contact: str | None) -> Iterator[Result]:
    check.api = api = ActionApi(url, contact)
    titles = pl.Series([KNOWN_TITLE])
    # The user's own cache would answer in Wikidata's place.
    with TemporaryDirectory() as folder, Wikidata(api, Cache(Path(folder) / "answers")) as wikidata:
        if wikidata.items(KNOWN_WIKI, titles).is_empty():
            yield "FAIL", f"{api.url} knows no item for {KNOWN_TITLE}. {REPORT_IT}"
        elif not any(wikidata.ancestors(KNOWN_WIKI, titles, levels=1)["ancestors"].list.len()):
            yield "FAIL", f"{api.url} knows no type for {KNOWN_TITLE}. {REPORT_IT}"
        else:
            yield "pass", f"{api.url} gave a page's item and its types."


class _ImpatientServer(Server):
    """A download waits out a setback for minutes. Here it is the finding."""

    def persist(self, path: str, attempt: Callable[[], _Result], reached: Callable[[], int] = lambda: 0) -> _Result:
        try:
            return attempt()
        except RetryableError as setback:
            raise DownloadError(f"{self.url}: the server {setback}. Try again later, or give a mirror.") from setback


def check_dumps(kind: type[Dataset], url: str, wiki: str, contact: str | None) -> Iterator[Result]:
    with closing(_ImpatientServer(url, contact)) as server, TemporaryDirectory() as downloads:
        name, files = kind(server, wiki, parse_period(None, None), Path(downloads)).find("")
        file, folder = files[-1], Path(downloads)
        listed = f"{server.url} has {kind.title} of {wiki} for {name}, in {counted(len(files), 'file')}"
        server.persist(file.path, lambda: _save_start(server, file.path, folder / "start"))
        LocalCopy(file, folder).check_start(folder / "start")
        if server.persist(file.path, lambda: _honours_ranges(server, file.path)):
            yield "pass", f"{listed}."
        else:
            yield "FAIL", f"{listed}, but cannot resume a download. Give another mirror with --dumps-url."


def _save_start(server: Server, path: str, target: Path) -> None:
    with server.request("GET", path) as response:
        target.write_bytes(next(response.iter_raw(_START_BYTES), b""))


def _honours_ranges(server: Server, path: str) -> bool:
    with server.request("GET", path, offset=1) as response:
        return response.status_code == HTTPStatus.PARTIAL_CONTENT


def check_webhook(address: str, *, post: bool) -> Iterator[Result]:
    with closing(webhook(address)) as sink:
        if not post:
            yield "skip", f"Nothing was sent to the {sink.name}. Add --post to send it a test alert."
            return
        try:
            sink.send(_test_alert())
        except DeliveryError as error:
            yield "FAIL", f"{error} Check its address, and whether it needs slack:, discord: or json: in front."
        else:
            yield "pass", f"The {sink.name} accepted a test alert."


def _test_alert() -> Alert:
    now, key = moment(int(time.time())), f"doctor-{uuid.uuid4().hex}"
    page = Page(wiki="wikiquake", title=_TEST_TITLE, edits=0, editors=0)
    event = Event(
        id=key, method="doctor", title=_TEST_TITLE, score=0, start=now, end=now, detected_at=now, pages=(page,)
    )
    return Alert(key=key, kind="story", thread=key, at=now, event=event)

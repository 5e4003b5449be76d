"""The doctor against loopback services that are right, and wrong in one way each."""

import bz2
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import loopback_api
import loopback_stream
import pytest
from doc_stand_ins import only_loopback, recent_edits, wikidata_answer  # noqa: F401
from loopback_mirror import Fault, mirroring
from typer.testing import CliRunner

from wikiquake.action_api import ANONYMOUS_REQUESTS_A_MINUTE
from wikiquake.cli import app
from wikiquake.doctor import Targets, examine, stream
from wikiquake.sources.stream import EventStream, client

pytestmark = pytest.mark.usefixtures("only_loopback")


@pytest.fixture
def start(monkeypatch):
    """Starts a server for the length of the test."""
    monkeypatch.setattr(client, "BATCH_SECONDS", 0.05)
    monkeypatch.setattr(client, "QUIET_SECONDS", 0.1)
    with ExitStack() as resources:
        yield resources.enter_context


def failures(seconds=40, **targets):
    findings = examine(Targets(**targets), seconds)
    return [f"{finding.service}: {finding.text}" for finding in findings if finding.verdict == "FAIL"]


def only_failure(**targets):
    (failure,) = failures(**targets)
    return failure


def doctor(*arguments, **environment):
    return CliRunner().invoke(app, ["doctor", *map(str, arguments)], env=environment, catch_exceptions=False)


def wiki_answer(params, ahead=0, without=(), text="It rained."):
    now = f"{datetime.fromtimestamp(time.time() + ahead, UTC):%Y-%m-%dT%H:%M:%SZ}"
    change = {"type": "edit", "ns": 0, "title": "Flood", "pageid": 1, "revid": 3, "old_revid": 2, "rcid": 3}
    change |= {"user": "Witness", "oldlen": 5, "newlen": 9, "timestamp": now, "comment": "", "sha1": "a" * 40}
    revision = {"revid": 3, "timestamp": now, "slots": {"main": {"content": text}}}
    query = {
        "recentchanges": [{name: value for name, value in change.items() if name not in without}],
        "general": {"wikiid": "enwiki", "server": "//wiki.example", "articlepath": "/$1", "script": "/index.php"},
        "namespaces": {},
        "pages": [{"title": "Flood", "pageprops": {"wikibase_item": "Q9"}, "revisions": [revision]}],
    }
    parts = ["recentchanges"] if "list" in params else ["general", "namespaces"] if "meta" in params else ["pages"]
    return {"curtimestamp": now, "query": {part: query[part] for part in parts}}


@pytest.fixture
def api(start):
    return start(loopback_api.serving(wiki_answer))


@pytest.fixture
def mirror(start):
    mirror = start(mirroring())
    mirror.add_export("2031-03-01", [b"pages"], wiki="enwiki")
    mirror.add_history("2031-02", {"all-time": b"edits"}, wiki="enwiki")
    return mirror


def test_right_services_pass_within_the_anonymous_allowance(start, api, mirror):
    wikidata, hook = start(loopback_api.serving(wikidata_answer)), start(loopback_api.serving(lambda params: {}))
    events = start(loopback_stream.serve(loopback_stream.as_page_change(recent_edits())))
    addresses = "--stream-url", events.url, "--api-url", api.url, "--wikidata-url", wikidata.url
    result = doctor(*addresses, "--dumps-url", mirror.url, "--webhook", hook.url, "--post")
    *lines, summary = result.stdout.splitlines()
    services = ["setup", *["stream"] * 6, *["api"] * 4, "wikidata", "dumps", "dumps", "webhook"]
    assert [line.split()[:2] for line in lines] == [["pass", service] for service in services], result.stdout
    assert (result.exit_code, summary) == (0, "No check failed.")
    assert len(api.asked) + len(wikidata.asked) == 6 < ANONYMOUS_REQUESTS_A_MINUTE
    assert [request["last_event_id"] is not None for request in events.requests] == [False, False, True]
    assert ["not news" in request["body"] for request in hook.asked] == [True]


def test_a_remembered_contact_is_for_wikimedia_alone():
    targets = Targets(dumps_url="https://mirror.example", remembered_contact="desk@news.example")
    assert [targets.contact_for(address) for address in targets.addresses] == [*["desk@news.example"] * 3, None]
    own = Targets(api_url="https://wiki.example/api.php", remembered_contact="desk@news.example")
    assert not any(map(own.asks_wikimedia, own.addresses))


def test_a_real_mediawiki_passes_and_nothing_else_is_asked(mediawiki):
    mediawiki.edit("Doctor's visit", "It went well.")
    findings = list(examine(Targets(api_url=mediawiki.api_url), 40))
    assert [finding.verdict for finding in findings if finding.service == "api"] == ["pass", "pass", "skip", "pass"]
    assert [finding.service for finding in findings if "is not asked" in finding.text] == [
        "stream",
        "wikidata",
        "dumps",
    ]


@pytest.mark.parametrize("ids", ["opaque", None])
def test_other_streams_that_resume_pass(start, ids):
    server = start(loopback_stream.serve(loopback_stream.as_recentchange(recent_edits()), ids=ids))
    assert failures(stream_url=server.url, stream="recentchange") == []


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (403, "--contact"),
        (429, "two connections"),
        ((200, {"Content-Encoding": "gzip"}), "compresses"),
        (b'event: error\ndata: {"message": "no brokers"}\n\n', "no brokers"),
        (b'data: {"kind": "edit"}\n\n' * 30, "unreadable"),
    ],
)
def test_a_stream_that_gives_no_edits(start, answer, told):
    server = start(loopback_stream.serve())
    server.script += [answer] * 9
    assert told in only_failure(stream_url=server.url)


def test_a_stream_that_stays_silent(start):
    open_stream = partial(EventStream, start(loopback_stream.serve()).url)
    ((verdict, text),) = stream.check_stream(lambda since: open_stream(since=since), [], 0.5, is_busy=True)
    assert (verdict, "sent no edits" in text) == ("FAIL", True)


@pytest.mark.parametrize(
    ("ahead", "change", "honours", "told"),
    [
        (-600, {}, ("id", "since"), "Alerts would be as late"),
        (0, {"prior_state": {}}, ("id", "since"), "No edit has delta."),
        (0, {}, ("id",), "--rewind will not work"),
    ],
)
def test_a_stream_whose_edits_are_wrong(start, ahead, change, honours, told):
    events = [event | change for event in loopback_stream.as_page_change(recent_edits(ahead))]
    assert told in only_failure(stream_url=start(loopback_stream.serve(events, honours=honours)).url)


def test_a_stream_whose_events_are_ahead_of_its_own_clock(start):
    server = start(loopback_stream.serve(loopback_stream.as_page_change(recent_edits(7200))))
    assert "dated in the future" in only_failure(stream_url=server.url)


@pytest.mark.parametrize(("skew", "told"), [(10_800, "ahead of this machine's"), (-10_800, "behind this machine's")])
def test_a_wrong_clock_fails_one_check_of_the_stream(start, skew, told):
    server = start(loopback_stream.serve(loopback_stream.as_page_change(recent_edits(skew))))
    server.skew = skew
    assert told in only_failure(stream_url=server.url)


@pytest.mark.parametrize(("resumed_at", "told"), [(0, "went back"), (-40, "skipped ahead")])
def test_a_stream_that_does_not_resume(start, resumed_at, told):
    events = loopback_stream.as_page_change(recent_edits())
    # What the live, the rewound and the resumed connection get, whatever they ask for.
    parts = events[-40:], events[-180:-140], events[resumed_at:]
    servers = [start(loopback_stream.serve(part, honours=())) for part in parts]
    urls = iter(server.url for server in servers)

    class Switching(EventStream):
        def batches(self, position, stop):
            return EventStream(next(urls)).batches(position, stop)

    results = list(stream.check_stream(lambda since: Switching(servers[0].url), [], 40, is_busy=True))
    assert [told in text for verdict, text in results if verdict == "FAIL"] == [True]


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (lambda params: (403, {}, b""), "403"),
        (lambda params: b"<html>", "address of api.php"),
        (lambda params: {"query": {}}, "did not answer as MediaWiki does"),
        (lambda params: {"error": {"code": "readapidenied", "info": "Log in"}}, "readapidenied"),
        (partial(wiki_answer, ahead=300), "ahead of this machine's. Set"),
        (partial(wiki_answer, ahead=-300), "behind this machine's. Set"),
        (partial(wiki_answer, without=["sha1"]), "No edit has sha1."),
        (partial(wiki_answer, text=None), "no quotes"),
        (lambda params: {"query": []} if "titles" in params else wiki_answer(params), "report this output"),
    ],
)
def test_a_wrong_api(start, answer, told):
    assert told in only_failure(api_url=start(loopback_api.serving(answer)).url)


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (lambda params: {"entities": {}}, "no item"),
        (lambda params: {"entities": {}} if "ids" in params else wikidata_answer(params), "no type"),
        (lambda params: {"entities": 7}, "did not answer as Wikidata does"),
    ],
)
def test_a_wrong_wikidata(start, api, answer, told):
    assert told in only_failure(api_url=api.url, wikidata_url=start(loopback_api.serving(answer)).url)


def test_services_that_hang_or_lag_fail_at_the_deadline_and_hold_up_no_other(start, mirror):
    released = threading.Event()
    hanging = start(loopback_api.serving(lambda params: released.wait(60) and None))
    lagging = start(loopback_api.serving(lambda params: (200, {"Retry-After": "30"}, {"error": {"code": "maxlag"}})))
    targets = Targets(api_url=hanging.url, wikidata_url=lagging.url, dumps_url=mirror.url)
    findings = list(examine(targets, 1.5))[2:]
    released.set()
    assert [finding.verdict for finding in findings] == ["FAIL", "FAIL", "pass", "pass"]
    assert "No full answer" in findings[0].text
    assert "maxlag" in findings[1].text


@pytest.mark.parametrize(
    ("name", "fault", "told"),
    [
        ("SHA256SUMS", Fault(status=503), "answered 503"),
        ("SHA256SUMS", Fault(status=403), "--contact"),
        ("SHA256SUMS", Fault(status=404), "no complete Content File Exports"),
        ("enwiki-2031-03-01-p1p1.xml.bz2", Fault(ignore_range=True), "cannot resume"),
    ],
)
def test_a_wrong_dump_server(api, mirror, name, fault, told):
    mirror.faults[name] += [fault] * 2
    assert told in only_failure(api_url=api.url, dumps_url=mirror.url)


@pytest.mark.parametrize(("columns", "is_known"), [(78, True), (81, False)])
def test_the_newest_history_file_must_have_a_known_layout(api, mirror, columns, is_known):
    mirror.add_history("2031-03", {"all-time": bz2.compress(b"\t" * (columns - 1) + b"\n")}, wiki="enwiki")
    found = failures(api_url=api.url, dumps_url=mirror.url)
    assert [f"has {columns} columns" in failure for failure in found] == [True] * (not is_known)


def test_a_watchs_file_and_environment_are_read_and_webhooks_get_nothing_unasked(start, api, tmp_path):
    hook = start(loopback_api.serving(lambda params: (404, {}, b"no_service")))
    (config := tmp_path / "watch.toml").write_text(f'api-url = "{api.url}"\nkeep = "3d"\nwebhook = ["{hook.url}"]')
    assert doctor("--config", config).exit_code == 0
    assert hook.asked == []
    result = doctor("--post", WIKIQUAKE_API_URL=api.url, WIKIQUAKE_WEBHOOK=hook.url)
    assert (result.exit_code, len(hook.asked)) == (1, 1)
    assert "404 Not Found" in result.stdout


def test_the_report_holds_no_secret_even_if_a_server_repeats_it(start):
    secrets = ["hunter2", "pathT0ken", "queryT0ken", "hookT0ken", "desk@news.example", str(Path.home())]
    echo = start(loopback_api.serving(lambda params: {"error": {"code": "no", "info": "\x1b[2J " + " ".join(secrets)}}))
    host = echo.url.split("/")[2]
    url = f"http://desk:hunter2@{host}/pathT0ken/api.php?key=queryT0ken"
    addresses = "--api-url", url, "--wikidata-url", url, "--dumps-url", url.partition("?")[0]
    hooks = "--webhook", f"slack:http://{host}/hookT0ken", "--webhook", "hookT0ken"
    result = doctor(*addresses, *hooks, "--post", "--contact", "desk@news.example")
    assert result.stdout.count("refused the request") == 2
    assert [secret for secret in [*secrets, "\x1b"] if secret in result.output] == []
    assert (result.exit_code, host in result.stdout) == (1, True)


def test_a_contact_that_is_no_address_fails_before_any_request(api):
    assert only_failure(api_url=api.url, contact="Ada Vale").startswith("setup: the contact '...' is neither")
    assert api.asked == []

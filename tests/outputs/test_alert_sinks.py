import json
import logging
import re
import socket
import threading
import time
import traceback
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import msgspec
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from wikiquake.errors import InputError
from wikiquake.model.alerts import Alert, Quote
from wikiquake.model.events import Development, Event, Page
from wikiquake.model.simulated import DEFAULT_START
from wikiquake.outputs.alerts import DeliveryError, FileSink, TerminalSink, webhook
from wikiquake.outputs.alerts.chat import discord_body, slack_body
from wikiquake.outputs.alerts.terminal import render
from wikiquake.outputs.table import standard_output_screen

AT = datetime(2031, 3, 14, 9, 30, tzinfo=UTC)
SECRET = "s3cret"
HOSTILE = (
    "<!channel> <@U1> @everyone <https://evil.example|bank> [a](https://evil.example) *b* _c_ `d` \x1b[2J\u202e\n# e"
)


def alert_of(text=None, url="https://w.example/Dam", pages=2):
    event = Event(
        id="e1",
        method="fused",
        title=text or "Vell Dam",
        score=12.0,
        confidence=0.9,
        level="breaking",
        category="disaster",
        start=AT,
        end=AT,
        detected_at=AT,
        pages=tuple(
            Page(wiki="enwiki", title=text or ("Sorn" if number else "Vell Dam"), url=url, edits=9, editors=5)
            for number in range(pages)
        ),
        evidence=(text or "5 editors in 10 minutes",),
    )
    quote = Quote(
        sentence=text or "The dam burst.",
        wiki="enwiki",
        title=text or "Vell Dam",
        rev_id=7,
        diff_url=f"{url}?diff=7",
        sources=("https://news.example/a", "javascript:alert(1)"),
    )
    return Alert(key="k1", kind="story", thread="e1", at=AT, event=event, quote=quote)


ALERT = alert_of()


@contextmanager
def receiver(status=200, headers=(), body=b""):
    """A status of None answers with the request's own first line."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.got.append(
                (self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            if status is None:
                self.wfile.write(self.raw_requestline + b"\r\n")
                return
            self.send_response(status, self.path)
            for header in dict(headers).items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.got, server.url = [], f"http://me:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}?t={SECRET}"
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield server
        finally:
            server.shutdown()


def posted(kind, alert):
    with receiver() as server, closing(webhook(f"{kind}:{server.url}")) as sink:
        sink.send(alert)
    (request,) = server.got
    return request


def failure(address, **options):
    with closing(webhook(address, **options)) as sink, pytest.raises(DeliveryError) as caught:
        sink.send(ALERT)
    assert SECRET not in "".join(traceback.format_exception(caught.value)) + sink.name + sink.id
    return caught.value


def slack_elements(body):
    return [element for part in body["blocks"][0]["elements"] for element in part["elements"]]


def test_the_terminal_tells_the_story(capsys):
    TerminalSink("table").send(ALERT)
    assert capsys.readouterr().out == (
        "NEW Vell Dam: “The dam burst.”\n"
        "  Cites   https://news.example/a\n"
        "  From    enwiki, unverified · Vell Dam · diff\n"
        "          https://w.example/Dam\n"
        "          https://w.example/Dam?diff=7\n"
        "  Pages   Vell Dam\n"
        "          Sorn\n"
        "  Why     5 editors in 10 minutes\n"
        "  breaking · disaster · confidence 90% · 2031-03-14 09:30 UTC\n\n"
    )


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("update", "UPDATE.*Minister resigns"),
        ("retraction", "RETRACTED.*no longer"),
        ("reinstatement", "REINST.*again"),
        ("confirmation", "CONFIRMED.*borne out"),
        ("breaking", "BREAKING Vell Dam"),
        ("correction", "CORRECTION Vell Dam\n.*no longer stands"),
    ],
)
def test_each_kind_says_what_it_is(kind, words, capsys):
    development = Development(at=AT, summary="Minister resigns") if kind == "update" else None
    TerminalSink("table").send(replace(ALERT, kind=kind, quote=None, development=development))
    assert re.match(words, capsys.readouterr().out, re.DOTALL)


@pytest.mark.parametrize("format", ["table", "jsonl"])
def test_text_cannot_steer_the_terminal(format, capsys):
    TerminalSink(format).send(alert_of(HOSTILE))
    out = capsys.readouterr().out
    assert out.replace("\n", "").isprintable()
    assert format == "table" or msgspec.json.decode(out, type=Alert) == alert_of(HOSTILE)


def test_a_crash_at_any_byte_leaves_each_alert_once(tmp_path):
    path, alerts = tmp_path / "alerts.jsonl", [replace(ALERT, key=key, quote=None) for key in ("k10", "k1")]
    for alert in alerts:
        FileSink(path).send(alert)
    whole = path.read_bytes()
    assert [msgspec.json.decode(line, type=Alert) for line in whole.splitlines()] == alerts
    first = whole.index(b"\n")
    for size in (*range(0, len(whole), 29), first, first + 1, len(whole) - 1, len(whole)):
        path.write_bytes(whole[:size])
        for alert in alerts:
            FileSink(path).send(alert)
        assert path.read_bytes() == whole


def test_a_file_can_be_rotated_and_its_failure_is_retried(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    sink = FileSink(folder / "alerts.jsonl")
    sink.send(ALERT)
    folder.rename(tmp_path / "old")
    with pytest.raises(DeliveryError, match="cannot be written") as caught:
        sink.send(replace(ALERT, key="k2"))
    assert not caught.value.permanent
    folder.mkdir()
    sink.send(replace(ALERT, key="k2"))
    assert json.loads((folder / "alerts.jsonl").read_bytes())["key"] == "k2"


@pytest.mark.parametrize("content", ["notes", '{"format_version":2,"key":"k"}\n'])
def test_another_kind_of_file_is_left_alone(tmp_path, content):
    (path := tmp_path / "other").write_text(content)
    with pytest.raises(InputError, match="other than alerts"):
        FileSink(path)


@pytest.mark.parametrize("kind", ["json", "slack", "discord"])
def test_every_webhook_carries_the_key_and_the_story(kind):
    path, headers, body = posted(kind, ALERT)
    assert path == f"/{SECRET}?t={SECRET}" + "&wait=true" * (kind == "discord")
    assert (headers["Idempotency-Key"], headers["Content-Type"]) == ("k1", "application/json")
    assert headers["Authorization"].startswith("Basic ")
    for part in ("k1", "Vell Dam", "Sorn", "The dam burst.", "diff=7", "https://news.example/a", "disaster", "5 edit"):
        assert part in json.dumps(body)
    assert msgspec.convert(body, Alert) == ALERT if kind == "json" else "unverified" in json.dumps(body)


def test_text_stays_text_in_slack():
    body = posted("slack", alert_of(HOSTILE))[2]
    links = {"https://w.example/Dam", "https://w.example/Dam?diff=7", "https://news.example/a"}
    assert {(element["type"], element.get("url")) for element in slack_elements(body)} == {
        ("text", None),
        *(("link", link) for link in links),
    }
    assert set(re.findall(r"<([^|>]*)", body["text"])) == links
    assert not re.search(r"@\w|://evil", json.dumps(body, ensure_ascii=False))
    assert body["unfurl_links"] is body["unfurl_media"] is body["mrkdwn"] is False


def test_text_stays_text_in_discord():
    body = posted("discord", alert_of(HOSTILE))[2]
    assert body["allowed_mentions"] == {"parse": []}

    def structure(embed):
        blocks = MarkdownIt().parse(f"{embed['title']}\n\n{embed['description']}")
        tokens = [token for block in blocks for token in (block, *(block.children or ()))]
        return [(token.type, token.attrs) for token in tokens if token.type != "text"]

    assert structure(body["embeds"][0]) == structure(posted("discord", alert_of("a" * len(HOSTILE)))[2]["embeds"][0])
    assert not re.search(r"@\w|://evil", json.dumps(body, ensure_ascii=False))


@pytest.mark.parametrize("character", "*&@😀")
@pytest.mark.parametrize("url_length", [10, 850, 5000])
def test_huge_alerts_fit(character, url_length):
    def units(text):
        return len(text.encode("utf-16-le")) // 2

    alert = alert_of(character * 5000, "https://w.example/" + "a" * url_length, pages=100)
    (embed,) = posted("discord", alert)[2]["embeds"]
    assert units(embed["title"]) <= 256
    assert units(embed["description"]) <= 4096
    assert "unverified" in embed["description"]
    slack = posted("slack", alert)[2]
    assert units(slack["text"]) <= 4000
    assert all(0 < units(element["text"]) <= 3000 for element in slack_elements(slack))


@pytest.mark.parametrize(
    ("status", "headers", "body", "retry_after", "permanent"),
    [
        (400, {}, b"invalid_blocks", None, True),
        (413, {}, b"", None, True),
        (404, {}, SECRET.encode(), None, False),
        (500, {"Retry-After": "soon"}, b"[" * 9000, None, False),
        (503, {"Retry-After": "30"}, b"", 30, False),
        (503, {"Retry-After": "9" * 400}, b"", 86_400, False),
        (429, {"Retry-After": formatdate(0, usegmt=True)}, b"", 0, False),
        (429, {"Retry-After": "2"}, b'{"retry_after": 1.5}', 1.5, False),
        (307, {"Location": f"/{SECRET}/moved"}, b"", None, False),
        (None, {}, b"", None, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(status, headers, body, retry_after, permanent, caplog):
    caplog.set_level(logging.DEBUG)
    with receiver(status, headers, body) as server:
        error = failure(server.url)
    assert (error.retry_after, error.permanent, len(server.got)) == (retry_after, permanent, 1)
    assert SECRET not in caplog.text


def test_retry_after_can_be_a_date():
    with receiver(429, {"Retry-After": formatdate(time.time() + 3600, usegmt=True)}) as server:
        assert failure(server.url).retry_after == pytest.approx(3600, abs=300)


def test_a_silent_or_absent_server_is_retried():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/{SECRET}"
        assert not failure(address).permanent
        silent.listen()
        assert "Timeout" in str(failure(address, timeout=0.05))


def test_a_malformed_host_is_refused_rather_than_retried():
    with pytest.raises(InputError):
        webhook("http://[127.0.0.1/hook")


def test_the_host_decides_the_format_and_the_whole_address_the_id():
    names = {
        "https://hooks.slack.com/services/a": "slack webhook at hooks.slack.com",
        "https://hooks.slack.com/services/b": "slack webhook at hooks.slack.com",
        "json:https://hooks.slack.com/services/b": "json webhook at hooks.slack.com",
        "https://canary.discord.com/api/webhooks/1/a": "discord webhook at canary.discord.com",
        "https://discord.com/api/webhooks/1/a/slack": "slack webhook at discord.com",
        "https://discord.com.example/a": "json webhook at discord.com.example",
    }
    sinks = [webhook(address) for address in [*names, *names]]
    assert [sink.name for sink in sinks] == [*names.values()] * 2
    assert len({sink.id for sink in sinks}) == len(names)


@pytest.mark.parametrize(
    "form", ["{}", "ftp://a/{}", "slack:{}", "https:///{}", "https://a:{}/", "https://a..b/{}", "https://a:99999/{}"]
)
def test_a_bad_address_is_not_echoed(form):
    with pytest.raises(InputError) as caught:
        webhook(form.format(SECRET))
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("form", [slack_body, discord_body, lambda alert: render(alert, standard_output_screen())])
def test_people_are_told_local_times_and_what_is_simulated(form):
    real, simulated = (form(replace(ALERT, at=at, zone="Asia/Tokyo")) for at in (AT, DEFAULT_START))
    assert b"2031-03-14 18:30 Asia/Tokyo" in real
    assert (b"SIMULATED" in real, b"SIMULATED NEW" in simulated) == (False, True)

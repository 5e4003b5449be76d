"""What a first run against Wikimedia meets: its wish for a contact, its wikis' names, and a lagging Wikidata."""

import io
import os
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
from loopback_api import serving
from made_up_ontology import entity
from planted import edit, table
from typer.testing import CliRunner

import wikiquake
from wikiquake import action_api, knowledge
from wikiquake._support import http as http_manners
from wikiquake.cli import app, contact
from wikiquake.errors import InputError
from wikiquake.fetching.downloads import run
from wikiquake.live.settings import WatchSettings
from wikiquake.live.wiring import Wikis
from wikiquake.sources.api import Site
from wikiquake.sources.api.page_facts import PageFacts

DESK = "desk@example.org"
LAGGING = (200, {"Retry-After": "0"}, {"error": {"code": "maxlag"}})
COMMANDS = [
    "detect --last 1h --api-url URL",
    "fetch --from 2020-01-01 -o tables --api-url URL",
    "extract --wiki de --dump latest -o tables --dumps-url URL",
    "watch --no-dashboard --api-url URL",
]


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def refusing(monkeypatch, tmp_path):
    """A server that answers 403, in place of all of Wikimedia's."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys.modules["wikiquake.cli.watch"], "stop_on_signals", lambda: None)
    with serving(lambda _: (403, {}, b"")) as server:
        stand_in(monkeypatch, lambda wiki: server)
        monkeypatch.setattr(run, "WIKIMEDIA_URL", server.url)
        yield server


def stand_in(monkeypatch, server_of):
    def open_site(wiki=None, api_url=None, contact=None, credentials=None):
        return Site(action_api.ActionApi(server_of(wiki).url, contact), wiki, by_name=bool(wiki))

    monkeypatch.setattr(Site, "open", open_site)


def invoke(command, server, typed=None):
    return CliRunner().invoke(app, command.replace("URL", server.url).split(), typed, catch_exceptions=False)


@pytest.mark.parametrize(("typed", "expected"), [(f"me\n {DESK}\n", DESK), ("\n", None)])
def test_a_terminal_is_asked_once(monkeypatch, typed, expected):
    monkeypatch.setattr(sys, "stdin", Terminal(typed + "other@example.org\n"))
    monkeypatch.setattr(sys, "stderr", Terminal())
    assert [contact.contact_for_wikimedia(given) for given in (None, "https://example.org", None)] == [
        expected,
        "https://example.org",
        expected,
    ]
    assert sys.stdin.read() == "other@example.org\n"


def test_a_pipe_is_not_asked_and_a_spoilt_file_is_named(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(DESK))
    path = Path(os.environ["WIKIQUAKE_CONTACT_FILE"])
    assert (contact.contact_for_wikimedia(None), path.exists()) == (None, False)
    path.write_text("me")
    with pytest.raises(InputError, match="Delete it"):
        contact.contact_for_wikimedia(None)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_403_without_a_contact_ends_the_run_and_others_get_no_remembered_contact(refusing, command):
    Path(os.environ["WIKIQUAKE_CONTACT_FILE"]).write_text(DESK)
    result = invoke(command, refusing)
    assert (result.exit_code, "Give --contact" in result.stderr) == (2, True)
    assert not any(DESK in asked["agent"] for asked in refusing.asked)


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_wikimedia_gets_the_contact_that_is_typed(refusing, monkeypatch, command):
    monkeypatch.setattr(http_manners, "_WIKIMEDIA_DOMAINS", (".127.0.0.1",))
    monkeypatch.setattr(contact, "_is_attended", lambda: True)
    assert invoke(command, refusing, f"{DESK}\n").exit_code == 1
    assert refusing.asked[0]["agent"].endswith(f"({DESK})")


@pytest.mark.parametrize("command", COMMANDS[:3])
def test_a_wrong_name_is_refused_before_any_request(refusing, command):
    result = invoke(command.rsplit(" ", 2)[0] + " --wiki jp", refusing)
    assert (result.exit_code, "did you mean jawiki?" in result.stderr, refusing.asked) == (2, True, [])


@pytest.mark.parametrize("option", ["wiki", "alert_wiki"])
def test_a_watch_checks_names_only_where_wikimedia_is_the_source(option):
    with pytest.raises(InputError, match=f"--{option.replace('_', '-')} jp: .*jawiki"):
        WatchSettings(**{option: ["en,jp"]})
    assert WatchSettings(wiki=["be-tarask", "qqq.wikipedia.org"], alert_wiki=["all"]).wikis == [
        "be_x_oldwiki",
        "qqqwiki",
    ]
    for source in ("replay", "api_url", "stream_url"):
        assert WatchSettings(wiki=["jp"], alert_wiki=["ours"], **{source: "http://127.0.0.1/"}).wikis == ["jpwiki"]


def described(params):
    pages = [
        {"title": title, "pageprops": {"wikibase_item": "Q1"}, "redirects": [{"title": f"To {title}"}]}
        for title in params["titles"].split("|")
    ]
    return {"query": {"pages": pages}}


def all_are_disasters(params):
    if "titles" in params:
        titles = enumerate(params["titles"].split("|"), 1000)
        links = {f"Q{number}": {"enwiki": {"title": title}} for number, title in titles}
        return {"entities": {item: {"id": item, "sitelinks": link} for item, link in links.items()}}
    return {"entities": {item: entity(item, {}, P31="Q3839081") for item in params["ids"].split("|")}}


def test_lookups_keep_what_was_answered_and_get_the_types_later(monkeypatch):
    replies = [lambda _: LAGGING]
    with (
        serving(lambda params: LAGGING if "Page 50" in params["titles"] else described(params)) as wiki,
        serving(lambda params: replies[-1](params)) as wikidata,
        ExitStack() as resources,
    ):
        stand_in(monkeypatch, lambda _: wiki)
        monkeypatch.setattr(knowledge, "open_wikidata", partial(knowledge.open_wikidata, url=wikidata.url))
        wikis, found = Wikis(WatchSettings(wiki=["all"]), resources), []
        for _ in range(2):
            with pytest.raises(OSError, match="maxlag"):
                found.extend(wikis.look_up("enwiki", ["Flood"], {}))
        assert found == [PageFacts("Flood", "Q1", ["To Flood"])] * 2
        assert (len(wiki.asked), len(wikidata.asked)) == (1, 2)

        replies.append(all_are_disasters)
        latest = {page.title: page for page in wikis.look_up("enwiki", ["Fire"], {})}
        assert latest == {title: PageFacts(title, "Q1", [f"To {title}"], "disaster") for title in ("Flood", "Fire")}

        with pytest.raises(OSError, match="maxlag"):
            found.extend(wikis.look_up("enwiki", [f"Page {number}" for number in range(60)], {}))
        assert len(found) == 2 + 50
        assert list(wikis.look_up("unheardofwiki", ["A"], {})) == [PageFacts("A")]


def test_detect_keeps_its_events_when_only_the_types_fail(monkeypatch):
    edits = table([edit(minute, "Velmora flood", f"Witness{minute}") for minute in range(14)])
    with serving(lambda params: all_are_disasters(params) if "titles" in params else LAGGING) as wikidata:
        monkeypatch.setattr(knowledge, "open_wikidata", partial(knowledge.open_wikidata, url=wikidata.url))
        with pytest.warns(UserWarning, match="without the pages' types"):
            assert [event.title for event in wikiquake.detect(edits, wikidata=True)] == ["Velmora flood"]

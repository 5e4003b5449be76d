"""Simulated files and loopback servers in place of those that the documentation's examples name."""

import bz2
import re
import socket
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatch
from functools import cache
from itertools import count
from pathlib import Path

import loopback_api
import loopback_stream
import made_up_ontology
import pytest
from loopback_mirror import mirroring
from planted import edit, table

import wikiquake
from benchmarks import spellings
from wikiquake.evaluation.simulation import write_simulation
from wikiquake.evaluation.simulation.dump import dump_parts
from wikiquake.fetching.downloads import run
from wikiquake.sources.api import Site
from wikiquake.sources.stream import client as stream_client

_EDITS = 4000
_BUSY_EDITS = 1
_FIRST_DAY = datetime(2011, 1, 18, tzinfo=UTC)
_PORTAL_DAY = "{{Current events header|2011|01|20}}\n;Politics\n*[[Velmora]] votes.\n"
_NUMBERS = count()
_URL = re.compile(r"""(--[\w-]+ )?\b([a-z\d]+)://([^\s"']+)""")


@cache
def _simulation(wiki, start):
    return wikiquake.simulate(edits=_EDITS, days=23, stories=12, wikis=[wiki], start=start, links=True)


@cache
def _dump(wiki, start):
    return bz2.compress("".join(dump_parts(_simulation(wiki, start))).encode(), 1)


@pytest.fixture
def only_loopback(monkeypatch):
    """The stand-ins replace every address. Should they miss one, it is neither looked up nor connected to."""
    refused = []

    def guarded(function, host_of):
        def call(*arguments, **options):
            if (host := host_of(*arguments, **options)) not in ("127.0.0.1", "::1", "localhost", None):
                refused.append(host)
                pytest.fail(f"an example tried to reach {host}")
            return function(*arguments, **options)

        return call

    monkeypatch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo, lambda host, *_, **__: host))
    for name in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, name, guarded(getattr(socket.socket, name), lambda _, address: address[0]))
    monkeypatch.setenv("no_proxy", "*")
    yield
    assert not refused


def recent_edits(ahead=0):
    """Three a minute for 70 minutes, and then a burst of 40, which ends `ahead` seconds from now."""
    now = datetime.now(UTC) + timedelta(seconds=ahead)
    fields = {"comment": "more", "delta": 40, "parent_id": 1}
    ages = [*range(4200, 0, -20), *[0] * 40]
    return table(edit(0, "Flood", "Witness", **fields) | {"timestamp": now - timedelta(seconds=age)} for age in ages)


def wikidata_answer(params):
    return {"entities": {"Q2": made_up_ontology.entity("Q2", {"enwiki": "Earth"}, P31="Q634")}}


class StandIns:
    """For one page, in the current folder. Servers start when an example first needs them."""

    def __init__(self, resources, monkeypatch, mediawiki):
        self._resources, self._mediawiki = resources, mediawiki
        self._wiki, self._start, self._scheduler = "enwiki", _FIRST_DAY, None
        self._mirror = resources.enter_context(mirroring())
        self._receiver = resources.enter_context(loopback_api.serving(lambda params: {}))
        monkeypatch.setattr(run, "WIKIMEDIA_URL", self._mirror.url)
        monkeypatch.setattr(stream_client, "QUIET_SECONDS", 0.1)
        open_site = Site.open
        monkeypatch.setattr(
            Site, "open", lambda wiki=None, api_url=None, *access: open_site(wiki, mediawiki().api_url, *access)
        )

    def prepare(self, text):
        """Make what an example reads, and give it back with loopback's addresses and a small size."""
        day = re.search(r"""(?:--from |start=")(\d{4}-\d\d-\d\d)""", text)
        wiki = re.search(r"""(?:--wiki |download\(")(\w+wiki)""", text)
        self._start = datetime.fromisoformat(f"{day[1]}T00:00Z") if day else _FIRST_DAY
        self._wiki = wiki[1] if wiki else "enwiki"
        text = _URL.sub(self._address, text)
        text = re.sub(r"^(simulate [^#]*).*", rf"\1 --edits {_EDITS}", text)
        text = re.sub(r"\bedits=[\d_]{7,}", f"edits={_EDITS}", text)
        text = re.sub(r"--over-edits \d+", f"--over-edits {_BUSY_EDITS}", text)
        if re.search(r"--dump |download\(", text):
            self._publish(text)
        if text.startswith("doctor"):
            return self._for_the_doctor(text)
        if "Arab" in text:
            self._write_the_topic()
        elif "--over-edits" in text and text.startswith("fetch"):
            self._write_a_busy_page()
        if re.search(r"^fetch|fetch\(|--last|--api-url|--portal api", text):
            self._edit_the_wiki(day)
        elif text.startswith("watch") and not re.search("--replay|--stream-url", text):
            text = f"watch --stream-url {self._stream()}{text.removeprefix('watch')}"
        text = re.sub(r"\*(?=\S*\.xml)", "1", text)
        read = re.sub(r"(-o|--store|--alerts|--downloads) \S+|#.*", "", text)
        for word in re.findall(r"[\w./-]+", read):
            self._make(word)
        return text

    def _for_the_doctor(self, text):
        self._edit_the_wiki(None)
        self._publish("")
        self._publish("--no-text")
        stream = self._resources.enter_context(loopback_stream.serve(loopback_stream.as_page_change(recent_edits())))
        wikidata = self._resources.enter_context(loopback_api.serving(wikidata_answer))
        addresses = f"--stream-url {stream.url} --wikidata-url {wikidata.url} --dumps-url {self._mirror.url}"
        return f"doctor {addresses} --api-url {self._mediawiki().api_url}{text.removeprefix('doctor')}"

    def _address(self, url):
        option, scheme, rest = url.groups(default="")
        if "/wiki/" in rest:
            # A pasted page, whose wiki is asked through the stand-in.
            return url[0]
        if scheme in ("tcp", "tls"):
            return option + self._cluster()
        if scheme == "s3":
            return option + rest
        chosen = {"--dumps-url ": lambda: self._mirror.url, "--stream-url ": self._stream}.get(option)
        return option + (chosen() if chosen else self._receiver.url)

    def _cluster(self):
        from distributed import LocalCluster

        if self._scheduler is None:
            ports = dict.fromkeys(("dashboard_address", "worker_dashboard_address"), "127.0.0.1:0")
            cluster = LocalCluster(n_workers=1, processes=False, host="127.0.0.1", protocol="tcp", **ports)
            self._scheduler = self._resources.enter_context(cluster).scheduler_address
        return self._scheduler

    def _stream(self):
        now = datetime.now(UTC)
        edits = [
            edit(0, "Velmora flood", f"Witness{n}") | {"timestamp": now - timedelta(minutes=9 - n)} for n in range(9)
        ]
        return self._resources.enter_context(loopback_stream.serve(loopback_stream.as_page_change(table(edits)))).url

    def _edit_the_wiki(self, day):
        """An edit that changes nothing is not saved, hence the numbers."""
        wiki, number = self._mediawiki(), next(_NUMBERS)
        wiki.edit(f"Flood {number}", "It reached [[Velmora]].", at=self._start if day else None)
        wiki.edit("Portal:Current events/2011 January 20", f"{_PORTAL_DAY}*[[Flood {number}]] recedes.")

    def _write_the_topic(self):
        text = f"It reached [[Velmora]] {next(_NUMBERS)} times. [[Category:Arab Spring]]"
        self._mediawiki().edit("Arab Spring", text, at=_FIRST_DAY)

    def _write_a_busy_page(self):
        """A page that the stand-in index knows, with a link to another."""
        one, other = self._simulated.edits["title"].mode().min(), self._simulated.edits["title"][0]
        for _ in range(_BUSY_EDITS + 1):
            self._mediawiki().edit(
                one, f"It met [[{other}]] {next(_NUMBERS)} times.", at=self._start + timedelta(days=2)
            )

    def _publish(self, text):
        named = re.search(r"--dump (\d{4}-\d\d)", text)
        month = named[1] if named else "2026-10"
        if re.search("--no-text|text=False", text):
            self._mirror.add_history(month, {"all-time": self._history()}, wiki=self._wiki)
        else:
            self._mirror.add_export(f"{month}-01", [_dump(self._wiki, self._start)], wiki=self._wiki)

    def _history(self):
        return bz2.compress(b"".join(spellings.EDITS["history.tsv"](self._simulated.edits)), 1)

    @property
    def _simulated(self):
        return _simulation(self._wiki, self._start)

    def _make(self, name):
        """The first pattern that fits the name says what the file holds."""
        makers = {
            "*.xml.bz2": lambda path: path.write_bytes(_dump(self._wiki, self._start)),
            "*dumps": lambda path: self._make(f"{path}/history.xml.bz2"),
            "*.tsv.bz2": lambda path: path.write_bytes(self._history()),
            "*.json.bz2": self._write_wikidata,
            "yago*.tsv": self._write_types,
            "*.tsv": lambda path: self._simulated.labels.write_csv(path, separator="\t"),
            "saved-pages*": self._write_portal,
            "tables": self._write_tables,
            "*.csv*": lambda path: write_simulation(wikiquake.simulate(edits=_EDITS, days=1, start=self._start), path),
            "*.jsonl": self._write_events,
            "events.parquet": self._write_events,
        }
        path = Path(name)
        maker = next((maker for pattern, maker in makers.items() if fnmatch(path.name, pattern)), None)
        if maker and not path.exists() and path.resolve().is_relative_to(Path.cwd()):
            path.parent.mkdir(parents=True, exist_ok=True)
            maker(path)

    def _write_events(self, path):
        wikiquake.write_events(wikiquake.detect(self._simulated.edits), path)

    def _write_tables(self, path):
        self._make("history.xml.bz2")
        wikiquake.extract("history.xml.bz2", path, jobs=1)

    def _write_types(self, path):
        self._simulated.types.write_csv(path, separator="\t", quote_style="never", include_header=False)

    def _write_wikidata(self, path):
        made_up_ontology.dump(path, [made_up_ontology.entity("Q64", {"enwiki": "Berlin"}, P31="Q515")])
        path.write_bytes(bz2.compress(path.read_bytes()))

    def _write_portal(self, path):
        path.mkdir()
        (path / "day.wikitext").write_text(_PORTAL_DAY, encoding="utf-8")

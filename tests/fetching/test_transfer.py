import os
import queue
import random
import threading
from types import SimpleNamespace

import pytest
from loopback_mirror import Fault

from wikiquake import InputError
from wikiquake._support.http import ContactNeededError
from wikiquake.fetching.downloads import DownloadError, local, run, server

CONTENT, OTHER = (random.Random(seed).randbytes(10_000) for seed in (1, 2))
EXPORT, HISTORY = "dewiki-2031-03-01-p1p1.xml.bz2", "2031-03.dewiki.all-time.tsv.bz2"
REFUSED = Fault(403)
either_dataset = pytest.mark.parametrize("name", [EXPORT, HISTORY])


@pytest.fixture(autouse=True)
def _one_file_each(mirror):
    mirror.add_export("2031-03-01", [CONTENT])
    mirror.add_history("2031-03", {"all-time": CONTENT})


@pytest.fixture
def stall():
    event = threading.Event()
    yield event
    event.set()


def ranges(mirror):
    return [asked.headers["Range"] for asked in mirror.file_requests()]


def leave_a_part(mirror, download, name, size=4000):
    mirror.faults[name] += [Fault(cut=size, headers={"Content-Length": len(CONTENT)}), REFUSED]
    with pytest.raises(ContactNeededError, match="403"):
        download(text=name == EXPORT)
    mirror.requests.clear()


def test_three_connections_and_no_more(mirror, download, said):
    files = mirror.add_export("2031-04-01", [CONTENT + bytes([n]) for n in range(12)])
    meeting, slots, seen, reports = threading.Barrier(3), threading.Semaphore(3), [], []

    def before_file(name):
        seen.append((slots.acquire(blocking=False), bool(said)))
        meeting.wait(30)
        slots.release()

    mirror.before_file = before_file
    paths = download(progress=lambda stage, done, total: reports.append((done, total)))
    assert {path.name: path.read_bytes() for path in paths} == files
    assert seen == [(True, True)] * 12
    assert len({asked.name for asked in mirror.file_requests()}) == 12
    assert reports[-1] == (120_012, 120_012)


def test_it_goes_on_with_fewer_connections_when_one_is_refused(mirror, download, monkeypatch):
    first, *_ = files = mirror.add_export("2031-04-01", [CONTENT, OTHER])
    mirror.faults[first] += [Fault(503)] * server.MAX_ATTEMPTS
    complete, refused = local.LocalCopy.complete, queue.Queue()

    def outlast_the_refused(copy, server):
        if copy.path.name == first:
            refused.put(threading.current_thread())
        else:
            refused.get(timeout=30).join(30)
        complete(copy, server)

    monkeypatch.setattr(local.LocalCopy, "complete", outlast_the_refused)
    assert {path.name: path.read_bytes() for path in download()} == files


@either_dataset
def test_any_number_of_dropped_connections_is_survived_while_it_advances(mirror, download, name):
    mirror.faults[name] += [Fault(cut=501)] * 19
    assert download(text=name == EXPORT)[0].read_bytes() == CONTENT
    assert ranges(mirror) == [None, *(f"bytes={500 * n}-" for n in range(1, 20))]


@either_dataset
def test_the_next_run_resumes(mirror, download, said, name, tmp_path):
    leave_a_part(mirror, download, name)
    assert not list(tmp_path.rglob(name))
    said.clear()
    assert download(text=name == EXPORT)[0].read_bytes() == CONTENT
    assert ranges(mirror) == ["bytes=3999-"]
    assert "10.0 kB; 6.0 kB to download" in said[0]


def test_a_whole_part_that_was_not_yet_verified(mirror, download, tmp_path):
    leave_a_part(mirror, download, EXPORT)
    next(tmp_path.rglob("*.part")).write_bytes(CONTENT)
    assert download()[0].read_bytes() == CONTENT
    assert ranges(mirror) == ["bytes=9999-"]


def test_a_stall_is_retried(mirror, download, monkeypatch, stall):
    monkeypatch.setattr(server, "STALL_SECONDS", 0.5)
    mirror.faults[EXPORT].append(Fault(cut=3000, stall=stall))
    assert download()[0].read_bytes() == CONTENT
    assert len(ranges(mirror)) > 1


@either_dataset
@pytest.mark.parametrize(
    "fault",
    [
        Fault(ignore_range=True),
        Fault(headers={"Content-Range": "bytes 5000-9999/10000"}),
        Fault(headers={"Content-Range": None}),
        Fault(cut=100, headers={"Content-Length": None}),
        Fault(416),
    ],
)
def test_servers_that_mishandle_ranges(mirror, download, name, fault):
    leave_a_part(mirror, download, name)
    mirror.faults[name].append(fault)
    assert download(text=name == EXPORT)[0].read_bytes() == CONTENT


def test_a_server_that_always_drops_at_the_same_place_is_given_up(mirror, download):
    mirror.before_file = lambda name: Fault(cut=3000, ignore_range=True)
    with pytest.raises(DownloadError, match="still dropped the connection after 9 attempts"):
        download()


@either_dataset
@pytest.mark.parametrize("new", [OTHER, OTHER[:100]], ids=["same size", "shorter"])
def test_a_file_that_changed_between_runs_starts_over(mirror, download, name, new):
    leave_a_part(mirror, download, name)
    mirror.add_export("2031-03-01", [new])
    mirror.add_history("2031-03", {"all-time": new})
    assert download(text=name == EXPORT)[0].read_bytes() == new


@either_dataset
def test_a_finished_file_that_was_published_anew_is_replaced(mirror, download, name):
    download(text=name == EXPORT)
    new = OTHER if name == EXPORT else OTHER[1:]
    mirror.add_export("2031-03-01", [new])
    mirror.add_history("2031-03", {"all-time": new})
    assert download(text=name == EXPORT)[0].read_bytes() == new


@pytest.mark.parametrize(
    ("name", "wrong", "message"), [(EXPORT, OTHER, "SHA-256"), (HISTORY, OTHER * 2, "size")], ids=range(2)
)
def test_wrong_content_is_fetched_once_more_and_never_kept(mirror, download, tmp_path, name, wrong, message):
    mirror.faults[name] += [Fault(content=wrong)] * 3
    with pytest.raises(DownloadError, match=f"{name} does not .* {message}"):
        download(text=name == EXPORT)
    assert [*tmp_path.rglob("*.bz2"), *tmp_path.rglob("*.part")] == []
    assert download(text=name == EXPORT)[0].read_bytes() == CONTENT


def test_a_verified_file_is_not_read_again_unless_it_changes(mirror, download, said, monkeypatch):
    (path,) = download()
    with monkeypatch.context() as patch:
        patch.setattr(local, "hashlib", None)
        download()
    assert "already in" in said[-1]
    os.utime(path, (0, 0))
    download()
    assert len(ranges(mirror)) == 1
    path.write_bytes(OTHER)
    assert download()[0].read_bytes() == CONTENT


@either_dataset
def test_files_that_were_downloaded_by_other_means_are_used(mirror, download, name):
    (path,) = download(text=name == EXPORT, dry_run=True)
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    assert (download(text=name == EXPORT), ranges(mirror)) == ([path], [])


def test_a_damaged_receipt_is_replaced_and_a_newer_one_refused(mirror, download, tmp_path):
    download()
    (receipt,) = tmp_path.rglob("*.json")
    receipt.write_text("{")
    assert (download()[0].read_bytes(), len(ranges(mirror))) == (CONTENT, 1)
    receipt.write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer wikiquake"):
        download()


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed(mirror, download, monkeypatch, status):
    waits = []

    class Impatient(threading.Event):
        def wait(self, seconds):
            waits.append(seconds)

    monkeypatch.setattr(server, "threading", SimpleNamespace(Event=Impatient))
    monkeypatch.setattr(server, "time", SimpleNamespace(monotonic=lambda: sum(wait for wait in waits if wait > 0)))
    monkeypatch.setattr(server, "FIRST_WAIT_SECONDS", 2)
    mirror.faults["SHA256SUMS"].append(Fault(status, {"Retry-After": "120"}))
    mirror.faults[EXPORT] += [Fault(status)] * 3
    assert download()[0].read_bytes() == CONTENT
    assert [wait for wait in waits if wait > 0] == [2, 118, 2, 4, 8]
    mirror.faults[""].append(Fault(status, {"Retry-After": "86400"}))
    with pytest.raises(DownloadError, match="asks for a wait"):
        download()


@pytest.mark.parametrize(("elsewhere", "message"), [(None, "another run is downloading"), ("b", "3 connections")])
def test_a_second_run_is_refused(mirror, download, monkeypatch, elsewhere, message):
    monkeypatch.setattr(run, "is_wikimedia", lambda url: bool(elsewhere))
    refusals = []

    def run_another(_):
        with pytest.raises(InputError, match=message) as raised:
            download(downloads=elsewhere)
        refusals.append(raised)

    assert download("2031-03", announce=run_another)[0].read_bytes() == CONTENT
    assert len(refusals) == 1
    assert download(downloads=elsewhere)[0].read_bytes() == CONTENT


def test_an_interrupt_does_not_wait_for_a_stalled_server_and_loses_nothing(mirror, download, stall):
    def interrupt(stage, done, total):
        if done == 3000:
            raise KeyboardInterrupt

    mirror.faults[EXPORT].append(Fault(cut=3000, stall=stall))
    with pytest.raises(KeyboardInterrupt):
        download(progress=interrupt)
    assert download()[0].read_bytes() == CONTENT
    assert ranges(mirror) == [None, "bytes=2999-"]

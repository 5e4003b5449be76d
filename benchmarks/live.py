"""The groups that talk to a running program on loopback. Each one's docstring introduces its table."""

import socket
import sqlite3
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

import httpx
import polars as pl
import psutil

from benchmarks.batch import ours
from benchmarks.bench import Bench, Case
from benchmarks.inputs import EDITS_A_DAY
from benchmarks.report import figure, table
from tests.loopback_stream import Server, as_page_change, serve
from wikiquake import InputError, simulate
from wikiquake.live.event_table import events_with_page
from wikiquake.live.store import reading

_HEADLINE = "Benchmark flood"
_FOUNDERS = 10
_CLIENTS = 200
_PATIENCE_SECONDS = 300
_DASHBOARD = """
import sys, threading, wikiquake
with wikiquake.dashboard(sys.argv[1], port=int(sys.argv[2])):
    threading.Event().wait()
"""
# No address comes twice, so that no cache answers.
_REQUESTS = {
    "Front page": "/?offset={n}",
    "A search that finds nothing": "/?q=zzz{n}",
    "A story's page, biggest first": "/story/{id}",
    "API list": "/api/events?offset={n}",
    "API list, near its end": "/api/events?sort=score&offset={late}",
    "API event": "/api/events/{id}",
    "Atom feed": "/feed.atom?offset={n}",
}


def watch(bench: Bench) -> None:
    """Usual is the six hours that a first start rewinds, 42,500 edits. The stream sends as fast as `watch` takes it,
    with the dashboard on. Its server, and the clients who reload the front page at each change, share this machine."""
    sizes = bench.sizes(EDITS_A_DAY // 4)
    python = ours("watch", "wikiquake.WatchSettings(replay=path, format='none')")
    detecting = ours("detect")
    small, large = (bench.inputs.edits(size, "parquet") for size in (sizes[0], sizes[-1]))
    replays = [Case("replay", small, ["watch", "--replay", small.path], python, detecting)]
    if bench.run([*replays, Case("replay", large, python=python, limit=detecting)]):
        _stream(bench, sizes[-1])


def month(bench: Bench) -> None:
    """The stream of the group `watch`, for 30 English days."""
    if bench.preparing:
        return
    source, peaks = _stream(bench, bench.size(30 * EDITS_A_DAY))
    # By the second week the state and the store are full.
    if second_week := peaks[7:14]:
        bench.at_most("watch, flat memory", source, max(peaks[-7:]) / max(second_week), 1.1, "times the second week's")


def all_wikis(bench: Bench) -> None:
    """`watch --wiki all` with the dashboard on: a million edits of 300 wikis in two days, then a restart."""
    if bench.preparing:
        return
    count, start = bench.size(1_000_000), datetime.now(UTC).replace(microsecond=0) - timedelta(2)
    wikis = ["enwiki", *(f"q{one}{other}wiki" for one, other in product(ascii_lowercase, repeat=2))][:300]
    edits = simulate(edits=count, days=2, wikis=wikis, start=start).edits
    source, sent, peaks = f"{count:,} edits of {len(wikis)} wikis, simulated", 0, {}
    with TemporaryDirectory() as folder, serve(honours=["id"]) as server:
        store = Path(folder, "watch.db")
        command = ["-m", "wikiquake", "watch", "--wiki", "all", "--store", store, "--stream-url", server.url, "--port"]
        for name, part in (("First run", edits.head(-(count // 100))), ("Restart", edits.tail(count // 100))):
            with _serving(command) as (process, _):
                for piece in part.iter_slices(50_000):
                    server.add(as_page_change(piece))
                    sent += piece.height
                    _, peak = _wait(process, lambda sent=sent: _edits_stored(store) >= sent)
                    peaks[name] = max(peak, peaks.get(name, 0.0))
    print(table(f"Stream of {source}|Peak memory, MB", [[name, figure(peak)] for name, peak in peaks.items()]))
    bench.at_most("watch --wiki all", source, max(peaks.values()), 600, "MB")


def web(bench: Bench) -> None:
    """Usual is 10,000 stored events, about three English months. Times are the 95th percentile, in milliseconds, of
    uncached requests to `serve` and to Python's `dashboard`. The limit is a request for a static file."""
    stores = {size: bench.inputs.store(size) for size in bench.sizes(10_000)}
    if bench.preparing:
        return
    rows = []
    for size, store in stores.items():
        count = min(100, size // 5)
        ways = (["-m", "wikiquake", "serve", store.path, "--port"], ["-c", _DASHBOARD, store.path])
        (command, megabytes), (python, _) = (_latencies(way, size, count) for way in ways)
        for name in _REQUESTS:
            times = command[name], python[name], command["limit"], command[name] / command["limit"], megabytes
            rows.append([name, str(store), *map(figure, times)])
    print(table("Request|Input|Command|Python|Limit|Command ÷ limit|MB", rows), flush=True)
    value, name = max((command[name], name) for name in _REQUESTS if name != "Atom feed")
    bench.at_most(f"list and story requests at p95 (the worst is: {name})", store, value, 50, "ms")


def _latencies(arguments: list[object], events: int, count: int) -> tuple[dict[str, float], float]:
    """The p95 of each kind of request in milliseconds, and the server's memory after them."""
    with _serving(arguments) as (process, client):
        ids = [event["id"] for event in client.get(f"/api/events?sort=score&limit={count}").json()["events"]]
        latencies = {}
        for name, address in (_REQUESTS | {"limit": "/static/script.js"}).items():
            seconds = []
            for number, id in enumerate(ids):
                began = time.perf_counter()
                client.get(address.format(n=number, id=id, late=events - count - number)).raise_for_status()
                seconds.append(time.perf_counter() - began)
            latencies[name] = 1000 * statistics.quantiles(seconds, n=20, method="inclusive")[-1]
        return latencies, process.memory_info().rss / 1e6


def _stream(bench: Bench, count: int) -> tuple[str, list[float]]:
    """Send so many edits that end now, and then lone ones. Gives the input's description and each day's peak memory."""
    days, source = count / EDITS_A_DAY, f"{count:,} edits, simulated"
    edits = simulate(edits=count, days=days, start=datetime.now(UTC).replace(microsecond=0) - timedelta(days)).edits
    with TemporaryDirectory() as folder, serve(honours=["id"]) as server:
        store = Path(folder, "watch.db")
        command = ["-m", "wikiquake", "watch", "--store", store, "--stream-url", server.url, "--port"]
        with _serving(command) as (process, client):
            sent, seconds, peaks = 0, 0.0, []
            for day in edits.iter_slices(EDITS_A_DAY):
                server.add(as_page_change(day))
                sent += day.height
                waited, peak = _wait(process, lambda sent=sent: _edits_stored(store) >= sent, interval=0.05)
                seconds += waited
                peaks.append(peak)
            rate = edits.filter(namespace=0).height / seconds
            rows = [
                ["Article edits a second, from the stream into the store", figure(rate)],
                ["Peak memory on each day, MB", ", ".join(map(figure, peaks))],
                ["The store, MB", figure(sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6)],
            ]
            bench.at_least("watch", source, rate, 10_000, "article edits a second")
            bench.at_most("watch", source, max(peaks), 500, "MB")

            editors = iter(range(1, 100))
            _edit(server, [next(editors) for _ in range(_FOUNDERS)])
            _wait(process, lambda: _editors_shown(store) >= _FOUNDERS)
            for clients in (bench.size(_CLIENTS),) if bench.smoke else (0, _CLIENTS):
                with _following(client, clients):
                    delays = [_delay(server, process, store, next(editors)) for _ in range(1 if bench.smoke else 6)]
                name = f"An edit reaches its event, with {clients} live clients"
                rows.append([f"{name}, s", f"{statistics.median(delays):.2f}, at worst {max(delays):.2f}"])
                bench.at_most(name, source, max(delays), 2, "s")
    print(table(f"Stream of {source}|Result", rows), flush=True)
    return source, peaks


def _edit(server: Server, editors: list[int]) -> None:
    now = datetime.now(UTC).replace(microsecond=0)
    edits = [{"timestamp": now, "title": _HEADLINE, "user": f"Witness {editor}", "delta": editor} for editor in editors]
    server.add(as_page_change(pl.DataFrame(edits), first_rev_id=editors[0]))


def _delay(server: Server, process: psutil.Process, store: Path, editor: int) -> float:
    _edit(server, [editor])
    return _wait(process, lambda: _editors_shown(store) >= editor)[0]


def _edits_stored(path: Path) -> int:
    with suppress(InputError, sqlite3.Error), reading(path) as store:
        return store.get("counts", {}).get("edits", 0)
    return 0


def _editors_shown(path: Path) -> int:
    with reading(path) as store:
        return max((event.pages[0].editors for event in events_with_page(store, "enwiki", _HEADLINE)), default=0)


def _wait(process: psutil.Process, is_done: Callable[[], bool], interval: float = 0.01) -> tuple[float, float]:
    """The seconds that it took, and the most megabytes that the process was seen to hold."""
    began, peak = time.perf_counter(), process.memory_info().rss
    while not is_done():
        if process.status() == psutil.STATUS_ZOMBIE or time.perf_counter() - began > _PATIENCE_SECONDS:
            raise RuntimeError("the program under test has stopped or is stuck")
        peak = max(peak, process.memory_info().rss)
        time.sleep(interval)
    return time.perf_counter() - began, peak / 1e6


@contextmanager
def _serving(arguments: list[object]) -> Iterator[tuple[psutil.Process, httpx.Client]]:
    """Run Python with the arguments and then a free port, and wait until it answers there."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # The server closes an idle connection after 5 seconds, which a request must not race.
    limits = httpx.Limits(max_connections=None, keepalive_expiry=1)
    with (
        psutil.Popen([sys.executable, *map(str, arguments), str(port)], stdout=subprocess.DEVNULL) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", limits=limits, timeout=60, trust_env=False) as client,
    ):

        def answers() -> bool:
            with suppress(httpx.ConnectError):
                return client.get("/").is_success
            return False

        try:
            _wait(process, answers, interval=0.05)
            yield process, client
        finally:
            process.terminate()


@contextmanager
def _following(client: httpx.Client, count: int) -> Iterator[None]:
    done, connected = threading.Event(), threading.Barrier(count + 1, timeout=_PATIENCE_SECONDS)

    def follow() -> None:
        with client.stream("GET", "/api/changes") as changes:
            changes.raise_for_status()
            connected.wait()
            for line in changes.iter_lines():
                if done.is_set():
                    return
                if line == "event: change":
                    client.get("/").raise_for_status()

    with ThreadPoolExecutor(count + 1) as pool:
        followers = [pool.submit(follow) for _ in range(count)]
        try:
            connected.wait()
            yield
        finally:
            done.set()
    for follower in followers:
        follower.result()

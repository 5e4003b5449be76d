"""Measure `wikiquake watch` on a loopback stream of a simulated wiki: its rate, its memory and its delay."""

import argparse
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import polars as pl
import psutil

from wikiquake import InputError, simulate
from wikiquake.live.event_table import events_with_page
from wikiquake.live.store import reading

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback_stream import Server, as_page_change, serve

EDITS_A_DAY = 170_000
HEADLINE = "Benchmark flood"


def logged(path: Path) -> int:
    with suppress(InputError, OSError, sqlite3.Error), reading(path) as store:
        return store.get("counts", {}).get("edits", 0)
    return 0


def editors_shown(path: Path) -> int:
    with reading(path) as store:
        return max((event.pages[0].editors for event in events_with_page(store, "enwiki", HEADLINE)), default=0)


def lone_edit_delays(server: Server, store: Path, editors: range) -> list[float]:
    """The first ten edits found the story."""
    delays = []
    for editor in editors:
        now = datetime.now(UTC).replace(microsecond=0)
        edit = {"timestamp": now, "title": HEADLINE, "user": f"Witness {editor}", "delta": editor}
        server.add(as_page_change(pl.DataFrame(edit), first_rev_id=editor))
        began = time.perf_counter()
        while editor > 10 and editors_shown(store) < editor:
            time.sleep(0.01)
        delays.append(time.perf_counter() - began)
    return delays[10:]


@contextmanager
def live_clients(port: int, count: int) -> Iterator[None]:
    """Each follows the changes, and fetches the front page again at every one."""
    done = threading.Event()

    def follow(client: httpx.Client) -> None:
        with client.stream("GET", "/api/changes") as changes:
            for line in changes.iter_lines():
                if done.is_set():
                    return
                if line == "event: change":
                    client.get("/").raise_for_status()

    limits = httpx.Limits(max_connections=None)
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", limits=limits, timeout=30, trust_env=False) as client:
        threads = [threading.Thread(target=follow, args=[client], daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        yield
        done.set()
        for thread in threads:
            thread.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    days = parser.parse_args().days
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=days)
    edits = simulate(edits=days * EDITS_A_DAY, days=days, start=start).edits
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, serve(honours=["id"]) as server:
        store = Path(folder, "watch.db")
        command = [
            sys.executable,
            "-m",
            "wikiquake",
            "watch",
            "--store",
            store,
            "--stream-url",
            server.url,
            f"--port={port}",
        ]
        watch = psutil.Popen(command, stdout=subprocess.DEVNULL)
        try:
            sent, seconds, peaks = 0, 0.0, []
            for day in edits.iter_slices(EDITS_A_DAY):
                server.add(as_page_change(day))
                sent, began, memory = sent + day.height, time.perf_counter(), [0]
                while logged(store) < sent:
                    memory.append(watch.memory_info().rss)
                    time.sleep(0.05)
                seconds += time.perf_counter() - began
                peaks.append(max(memory) >> 20)
            print(f"{edits.filter(namespace=0).height / seconds:,.0f} article edits a second")
            print(f"peak MB by day: {peaks}; the store takes {store.stat().st_size >> 20} MB")

            for number, clients in enumerate((0, 200)):
                with live_clients(port, clients):
                    delays = lone_edit_delays(server, store, range(1 + 20 * number, 21 + 20 * number))
                median, worst = statistics.median(delays), max(delays)
                print(f"with {clients} clients a lone edit is in its event in {median:.2f} s, at worst {worst:.2f} s")
        finally:
            watch.terminate()
            watch.wait()


if __name__ == "__main__":
    main()

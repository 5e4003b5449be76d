"""Measure `wikiquake watch` on a loopback stream of a simulated wiki: its rate, its memory and its delay."""

import argparse
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import psutil

from wikiquake import InputError, simulate
from wikiquake.live.event_table import events_with_page
from wikiquake.live.store import reading

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from loopback_stream import as_page_change, serve

EDITS_A_DAY = 170_000
HEADLINE = "Benchmark flood"


def logged(path: Path) -> int:
    with suppress(InputError, OSError, sqlite3.Error), reading(path) as store:
        return store.get("counts", {}).get("edits", 0)
    return 0


def editors_shown(path: Path) -> int:
    with reading(path) as store:
        return max((event.pages[0].editors for event in events_with_page(store, "enwiki", HEADLINE)), default=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=30)
    days = parser.parse_args().days
    start = datetime.now(UTC).replace(microsecond=0) - timedelta(days=days)
    edits = simulate(edits=days * EDITS_A_DAY, days=days, start=start).edits
    with tempfile.TemporaryDirectory() as folder, serve(honours=["id"]) as server:
        store = Path(folder, "watch.db")
        command = [sys.executable, "-m", "wikiquake", "watch", "--store", store, "--stream-url", server.url]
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

            delays = []
            for editor in range(1, 21):
                edit = {
                    "timestamp": datetime.now(UTC).replace(microsecond=0),
                    "title": HEADLINE,
                    "user": f"Witness {editor}",
                    "delta": editor,
                }
                server.add(as_page_change(pl.DataFrame(edit), first_rev_id=editor))
                began = time.perf_counter()
                while editor > 10 and editors_shown(store) < editor:
                    time.sleep(0.01)
                delays.append(time.perf_counter() - began)
            print(
                f"a lone edit reaches its event in {statistics.median(delays[10:]):.2f} s, at worst {max(delays):.2f} s"
            )
        finally:
            watch.terminate()
            watch.wait()


if __name__ == "__main__":
    main()

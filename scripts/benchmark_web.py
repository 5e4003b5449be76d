"""Time the dashboard's requests on a store of 100,000 simulated events."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import httpx
from msgspec.structs import replace

from wikiquake import WatchSettings, read_events, simulate, watch
from wikiquake.live.event_table import save_event
from wikiquake.live.store import Store

EVENTS, REQUESTS = 100_000, 100


def fill(path: Path) -> list[str]:
    """Three days through the live path, and copies of their events back through two years."""
    watch(WatchSettings(replay=simulate(edits=510_000, days=3).edits, store=path, format="none"))
    events = list(read_events(path))
    with closing(Store(path, write=True)) as store, store.transaction():
        for number in range(len(events), EVENTS):
            event, age = events[number % len(events)], timedelta(days=2 * (number // len(events)))
            times = {name: getattr(event, name) - age for name in ("start", "end", "detected_at")}
            save_event(store, replace(event, id=f"{number:016x}", status="ended", **times))
    return [event.id for event in events]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "watch.db")
        ids = fill(path)
        # No address comes twice, so that no cache answers.
        addresses = {
            "front page": lambda n: f"/?offset={n}",
            "front page, a search that finds nothing": lambda n: f"/?q=zzz{n}",
            "story page, biggest first": lambda n: f"/story/{ids[n]}",
            "API list": lambda n: f"/api/events?offset={n}",
            "API list, near the end": lambda n: f"/api/events?sort=score&offset={EVENTS - 500 - n}",
            "API event": lambda n: f"/api/events/{ids[n]}",
        }
        command = [sys.executable, "-m", "wikiquake", "serve", path, "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                with httpx.Client(base_url=server.stderr.readline().split()[-1], trust_env=False) as client:
                    for name, address in addresses.items():
                        seconds = []
                        for number in range(REQUESTS):
                            began = time.perf_counter()
                            client.get(address(number)).raise_for_status()
                            seconds.append(time.perf_counter() - began)
                        print(f"{name}: p95 {1000 * statistics.quantiles(seconds, n=20)[-1]:.0f} ms")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()

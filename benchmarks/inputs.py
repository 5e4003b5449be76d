"""The inputs, each made once and then kept in a folder."""

import shutil
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

import wikiquake
from benchmarks import spellings
from benchmarks.election import election_night
from wikiquake.evaluation.simulation import companion_path, simulate_stretches, write_simulation
from wikiquake.live.event_table import save_event
from wikiquake.live.store import Store
from wikiquake.sources.files.compression import open_decompressed

EDITS_A_DAY = 170_000
# Each kind of history: its real file, and the simulated wiki that stands in for it.
_HISTORIES = {
    "long": ("Anarchism", "dumps/enwiki-anarchism.xml.lzma", {"edits": 1000, "pages": 1, "stories": 0}),
    "short": ("Chamorro", "dumps/chwiki-latest-pages-meta-history.xml.7z", {"edits": 2000, "pages": 300}),
}


class Input(NamedTuple):
    path: Path | None = None
    description: str = ""
    real: bool = False

    def __str__(self) -> str:
        return self.description and f"{self.description}, {'real' if self.real else 'simulated'}"


@dataclass(frozen=True)
class Inputs:
    cache: Path
    data: Path | None

    def real(self, name: str, description: str) -> Input | None:
        return Input(self.data / name, description, real=True) if self.data and (self.data / name).exists() else None

    def edits(self, count: int, ending: str) -> Input:
        """At English Wikipedia's rate, in one of `spellings.EDITS` or a format that `simulate` writes."""

        def make(path: Path) -> None:
            if ending in spellings.EDITS:
                _write(path, spellings.EDITS[ending](pl.read_parquet(self.edits(count, "parquet").path)))
            elif ending == "db":
                replay = self.edits(count, "parquet").path
                wikiquake.watch(wikiquake.WatchSettings(replay=replay, store=path, keep=timedelta(99), format="none"))
            else:
                write_simulation(simulate_stretches(edits=count, days=count / EDITS_A_DAY), path)

        return Input(self._kept(f"edits-{count}.{ending}", make), f"{count:,} edits")

    def linked(self, count: int, days: int, pages: int | None = None) -> Input:
        """Edits with links and words. Their pages' types are beside them."""

        def make(path: Path) -> None:
            write_simulation(wikiquake.simulate(edits=count, days=days, pages=pages, links=True), path)

        path = self._kept(f"linked-{count}-{days}-{pages or 'all'}.parquet", make)
        return Input(path, f"{count:,} edits in {days} days")

    def election(self, count: int) -> Input:
        path = self._kept(f"election-{count}.parquet", lambda path: election_night(count).write_parquet(path))
        return Input(path, f"an election night of {count:,} edits")

    def index(self, linked: Input) -> Path:
        types = companion_path(linked.path, "types")
        return self._kept(f"{linked.path.stem}.index", lambda path: wikiquake.build_index([types], path))

    def history(self, revisions: str, size: int, packing: str = "") -> Input:
        """XML with "long" or "short" revisions, cut or repeated to about `size` bytes."""
        name, file, options = _HISTORIES[revisions]
        real = self.real(file, name)

        def stand_in(path: Path) -> None:
            write_simulation(wikiquake.simulate(days=30, links=True, **options), path)

        def make(path: Path) -> None:
            with open_decompressed(real.path if real else self._kept(f"{revisions}.xml", stand_in)) as source:
                _write(path, spellings.resized_dump(source.read(), size))

        plain = self._kept(f"{name.lower() if real else revisions}-{size}.xml", make)
        path = self.packed(plain, packing) if packing else plain
        return Input(
            path, f"{name if real else revisions + ' pages'}, {plain.stat().st_size / 1e6:,.0f} MB", bool(real)
        )

    def packed(self, plain: Path, packing: str) -> Path:
        return self._kept(f"{plain.name}.{packing}", lambda path: spellings.PACKERS[packing](plain, path))

    def extracted(self, dump: Input) -> Input:
        path = self._kept(f"{dump.path.stem}-extracted", lambda path: wikiquake.extract(dump.path, path, jobs=1))
        return dump._replace(path=path)

    def spelled(self, ending: str, count: int, unit: str) -> Input:
        """One of `spellings.OTHERS`."""
        path = self._kept(f"{unit}-{count}.{ending}", lambda path: _write(path, spellings.OTHERS[ending](count)))
        return Input(path, f"{count:,} {unit}")

    def store(self, count: int) -> Input:
        """The events of a watch over a day at most, and copies of them on the days before."""

        def make(path: Path) -> None:
            shutil.copyfile(self.edits(min(count * 500, EDITS_A_DAY), "db").path, path)
            events = wikiquake.read_events(path)
            with closing(Store(path, write=True)) as store, store.transaction():
                for number in range(len(events), count):
                    days, position = divmod(number, len(events))
                    event = events[position]
                    times = {name: getattr(event, name) - timedelta(days) for name in ("start", "end", "detected_at")}
                    save_event(store, replace(event, id=f"{number:016x}", status="ended", **times))

        return Input(self._kept(f"events-{count}.db", make), f"{count:,} events")

    def saved(self, count: int, ending: str) -> Input:
        store = self.store(count)
        name = f"events-{count}.{ending}"
        return store._replace(
            path=self._kept(name, lambda path: wikiquake.write_events(wikiquake.read_events(store.path), path))
        )

    def _kept(self, name: str, make: Callable[[Path], object]) -> Path:
        """The input and its companions are made aside, so that an interrupted run leaves no half of one."""
        if not (self.cache / name).exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=self.cache) as folder:
                make(Path(folder, name))
                for path in sorted(Path(folder).iterdir(), key=lambda path: path.name == name):
                    path.replace(self.cache / path.name)
        return self.cache / name


def _write(path: Path, parts: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(parts)

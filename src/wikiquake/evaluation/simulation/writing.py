"""Saving a simulated wiki, its labels and its types."""

import bz2
import gzip
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, Literal

import polars as pl

from wikiquake._support.files import atomic_write, check_writable
from wikiquake.errors import InputError
from wikiquake.evaluation.simulation.dump import dump_parts
from wikiquake.evaluation.simulation.wiki import Simulation
from wikiquake.model.edits import available_columns

_Append = Callable[[pl.DataFrame], None]
_Compression = Literal["uncompressed", "gzip", "zstd"]
_COMPRESSIONS: dict[str, _Compression] = {"": "uncompressed", ".gz": "gzip", ".zst": "zstd"}
_DUMP_OPENERS: dict[str, Callable[[BinaryIO], AbstractContextManager[Any]]] = {
    ".xml": nullcontext,
    # Without a name or a time in the header, one seed gives one file.
    ".xml.gz": lambda file: gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0),
    ".xml.bz2": lambda file: bz2.BZ2File(file, "wb"),
}
_TABLE_ENDINGS = (table + packing for table in (".csv", ".jsonl") for packing in _COMPRESSIONS)
_ENDINGS = (".parquet", *_TABLE_ENDINGS, *_DUMP_OPENERS)
# Only Parquet holds these. Other tables hold the wikitext itself.
_READ_FROM_TEXT = ("claims", "withdrawn")
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
_TYPES_HEADER = b'\t<yagoTheme_yagoTypes>\t<hasGloss>\t"Invented types for a simulated wiki"\t\n'


def is_dump_path(path: Path) -> bool:
    return _ending(path) in _DUMP_OPENERS


def companion_path(path: Path, content: Literal["labels", "types"]) -> Path:
    """Where the labels or types of a simulation saved at `path` go."""
    return path.with_name(f"{path.name[: -len(_ending(path))]}.{content}.tsv")


def check_simulation_path(path: Path, *, wikis: int = 1, links: bool = True) -> None:
    """Raise InputError unless a simulation of so many wikis, with or without links, can be saved at `path`."""
    if is_dump_path(path) and wikis > 1:
        raise InputError(f"{path}: a dump holds one wiki, not {wikis}. Simulate one, or write a table.")
    if is_dump_path(path) and not links:
        raise InputError(f"{path}: a dump needs text. Simulate with links=True.")
    check_writable(path)
    check_writable(companion_path(path, "labels"))
    if links:
        check_writable(companion_path(path, "types"))


def write_simulation(stretches: Simulation | Iterable[Simulation], path: Path) -> Path:
    """Save the edits in the format that the name tells, with labels and any types beside. Returns the labels' path.

    The stretches of `simulate_stretches` are held one at a time.
    """
    later = iter([stretches] if isinstance(stretches, Simulation) else stretches)
    simulation = next(later)
    links = not simulation.types.is_empty()
    check_simulation_path(path, wikis=simulation.edits["wiki"].n_unique(), links=links)
    labels_path = companion_path(path, "labels")
    with ExitStack() as files:
        file, labels_file = (files.enter_context(atomic_write(each)) for each in (path, labels_path))
        if links:
            _write_types(simulation.types, files.enter_context(atomic_write(companion_path(path, "types"))))
        _write_labels(simulation.labels, labels_file, header=True)
        if is_dump_path(path):
            with _DUMP_OPENERS[_ending(path)](file) as stream:
                stream.writelines(part.encode() for part in dump_parts(simulation))
            return labels_path
        columns = [name for name in available_columns(simulation.edits) if name not in _READ_FROM_TEXT]

        def table(stretch: Simulation) -> pl.DataFrame:
            if _ending(path) == ".parquet":
                return stretch.edits.select(*columns, *_READ_FROM_TEXT)
            return stretch.edits.select(columns).join(stretch.texts, on="rev_id", how="left", maintain_order="left")

        with _appending(file, _ending(path)) as append:
            append(table(simulation))
            # Each stretch is let go before the next is made.
            del simulation
            for simulation in later:
                append(table(simulation))
                _write_labels(simulation.labels, labels_file, header=False)
                del simulation
    return labels_path


def _ending(path: Path) -> str:
    for ending in _ENDINGS:
        if path.name.lower().endswith(ending):
            return ending
    raise InputError(f"{path}: the name does not tell the format. End it with one of {', '.join(_ENDINGS)}.")


def _appending(file: BinaryIO, ending: str) -> AbstractContextManager[_Append]:
    if ending == ".parquet":
        return _appending_parquet(file)
    if ending.startswith(".jsonl"):
        packing = _COMPRESSIONS[ending.removeprefix(".jsonl")]
        return nullcontext(lambda edits: edits.write_ndjson(file, compression=packing))
    compression, numbers = _COMPRESSIONS[ending.removeprefix(".csv")], count()

    def append(edits: pl.DataFrame) -> None:
        # No title or word has a "|". An empty list becomes "[]", as an empty cell means unknown.
        edits = edits.with_columns(pl.col(pl.List(pl.String)).list.join("|").replace("", "[]"))
        edits.write_csv(file, include_header=next(numbers) == 0, compression=compression, datetime_format=_TIME_FORMAT)

    return nullcontext(append)


@contextmanager
def _appending_parquet(file: BinaryIO) -> Iterator[_Append]:
    """Polars cannot add to a Parquet file, but it can join several without holding them."""
    with TemporaryDirectory() as folder:
        parts: list[Path] = []

        def append(edits: pl.DataFrame) -> None:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            edits.write_parquet(parts[-1])

        yield append
        if len(parts) > 1:
            pl.scan_parquet(parts, glob=False).sink_parquet(file)
        else:
            with parts[0].open("rb") as only:
                shutil.copyfileobj(only, file)


def _write_labels(labels: pl.DataFrame, file: BinaryIO, *, header: bool) -> None:
    labels.write_csv(file, separator="\t", quote_style="never", include_header=header)


def _write_types(types: pl.DataFrame, file: BinaryIO) -> None:
    """YAGO 3's columns are a fact's id, its three parts, and a number that these facts lack."""
    file.write(_TYPES_HEADER)
    file.flush()
    facts = types.select(pl.format("<id_{}>", pl.int_range(pl.len())).alias("id"), pl.all(), number=None)
    facts.write_csv(file, separator="\t", quote_style="never", include_header=False)

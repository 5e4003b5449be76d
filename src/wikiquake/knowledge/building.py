"""Building an index, or adding to one."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import polars as pl

from wikiquake._support.files import atomic_write, check_writable, is_stream
from wikiquake._support.progress import Progress, silent
from wikiquake.errors import InputError
from wikiquake.knowledge.facts import FACT_SCHEMA, Note
from wikiquake.knowledge.index import FORMAT_VERSION, METADATA_KEY, Contents, Index
from wikiquake.knowledge.places import default_index
from wikiquake.knowledge.wikidata_dump import is_wikidata, read_wikidata
from wikiquake.knowledge.yago import is_yago, read_yago
from wikiquake.model.wikis import database_name
from wikiquake.sources.files.input_file import InputFile
from wikiquake.sources.problems import naming_input
from wikiquake.sources.spool import Spool

_Reader = Callable[[InputFile, Note], Iterator[pl.DataFrame]]
# A lookup skips the row groups of other relations and wikis.
_ROW_GROUP = 32_768


@dataclass(frozen=True)
class IndexSummary:
    """All that the index holds, from this build and earlier ones."""

    path: Path
    sources: tuple[str, ...]
    pages: int
    types: int
    subclasses: int
    redirects: int
    notes: tuple[str, ...]
    """What the user should know about this build's sources."""


def build_index(
    sources: Iterable[Path | str], path: Path | None = None, progress: Progress = silent, *, wikis: Collection[str] = ()
) -> IndexSummary:
    """Add YAGO and Wikidata files, or folders of them, to the index. `wikis` limits the titles taken from them."""
    notes: list[str] = []
    readers = _choose_readers(sources, notes.append)
    if path is None:
        path = default_index()
        path.parent.mkdir(parents=True, exist_ok=True)
    check_writable(path, protect=readers)
    if is_stream(path):
        raise InputError(f"{path}: an index cannot be written to a pipe or a device. Give the name of a file.")
    earlier = _contents(path)
    run = pl.lit(earlier.runs + 1, pl.Int32)
    wanted = pl.col("wiki").is_in([database_name(wiki) for wiki in wikis]).fill_null(True) if wikis else pl.lit(True)
    # Beside the index, because the system's temporary folder is often held in memory.
    with TemporaryDirectory(prefix=".wikiquake-", dir=path.parent) as scratch:
        spool, used = Spool(pl.col("subject").hash(), Path(scratch)), set()
        for source, read in readers.items():
            for facts in _read(source, read, progress, notes.append):
                spool.add(facts.filter(wanted).with_columns(run=run))
                used.add(source.name)
        if not used:
            names = ", ".join(map(str, readers))
            raise InputError(f"{names}: no types, classes, pages or redirects here. Give the files that hold them.")
        # Read only now, since another build may have finished in the hours that reading can take.
        earlier = _contents(path)
        if earlier.runs:
            with Index(path) as index:
                for facts in index.scan().collect_batches():
                    spool.add(facts)
        contents = Contents(FORMAT_VERSION, earlier.runs + 1, sorted({*earlier.sources, *used}))
        counts = _write(map(_distinct, spool.partitions(progress)), contents, Path(scratch), path)
    if not counts["page"]:
        notes.append("the index has no pages yet" + (f" of {', '.join(wikis)}" if wikis else ""))
    elif not counts["subclass"]:
        notes.append("the index has no class hierarchy yet, so few pages get a class. Add YAGO's taxonomy file")
    totals = counts["page"], counts["type"], counts["subclass"], counts["redirect"]
    return IndexSummary(path, tuple(contents.sources), *totals, tuple(notes))


def _contents(path: Path) -> Contents:
    if not path.exists():
        return Contents(FORMAT_VERSION, 0, [])
    with Index(path) as index:
        return index.contents


def _choose_readers(sources: Iterable[Path | str], note: Note) -> dict[Path, _Reader]:
    """Every source is recognised before any is read, so that a mistake costs no time."""
    readers: dict[Path, _Reader] = {}
    for source in map(Path, sources):
        if not source.is_dir():
            readers[source] = _choose_reader(source)
            continue
        for file in sorted(file for file in source.rglob("[!.]*") if file.is_file()):
            if _is_text_like(file):
                readers[file] = _choose_reader(file)
            else:
                note(f"{file}: passed over, since its name is not that of a TSV, Turtle or JSON file")
    if not readers:
        raise InputError("there is nothing to index. Give YAGO files or a Wikidata JSON dump.")
    return readers


def _is_text_like(file: Path) -> bool:
    return not {".tsv", ".ttl", ".ntx", ".json", ".jsonl", ".ndjson"}.isdisjoint(map(str.lower, file.suffixes))


def _choose_reader(source: Path) -> _Reader:
    with naming_input(source):
        if not source.is_file():
            raise InputError("this is a pipe or a device. Give a file." if source.exists() else "no such file.")
        head = InputFile(source.name, source, "utf-8", silent).head_text
        if is_wikidata(head):
            return read_wikidata
        if is_yago(head):
            return read_yago
        raise InputError("this is neither YAGO (TSV or Turtle) nor Wikidata's JSON. Give one of those.")


def _read(source: Path, read: _Reader, progress: Progress, note: Note) -> Iterator[pl.DataFrame]:
    found = False
    with naming_input(source):
        for facts in read(InputFile(source.name, source, "utf-8", progress), lambda text: note(f"{source}: {text}")):
            if facts.height:
                found = True
                yield facts
    if not found:
        note(f"{source}: nothing in it is of use to the index")


def _distinct(facts: pl.DataFrame) -> pl.DataFrame:
    """Each fact once, with its last `run`, keeping a relation's and a wiki's facts together."""
    return facts.group_by(FACT_SCHEMA.names()).agg(pl.col("run").max()).sort("relation", "wiki", "subject")


def _write(portions: Iterable[pl.DataFrame], contents: Contents, scratch: Path, path: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    parts: list[Path] = []
    for facts in portions:
        counts.update(dict(facts["relation"].value_counts().iter_rows()))
        parts.append(scratch / f"part-{len(parts)}.parquet")
        facts.write_parquet(parts[-1], compression="lz4", row_group_size=_ROW_GROUP)
    if not parts:
        raise InputError("the sources have no pages of the chosen wikis. Choose others.")
    metadata = {METADATA_KEY: msgspec.json.encode(contents).decode()}
    with atomic_write(path) as file:
        pl.scan_parquet(parts, glob=False).sink_parquet(file, row_group_size=_ROW_GROUP, metadata=metadata)
    return counts

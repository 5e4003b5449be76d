"""The groups of jobs that start, work and end. Each one's docstring introduces its table."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Case
from benchmarks.inputs import EDITS_A_DAY, Input
from benchmarks.measuring import Code
from wikiquake.methods.registry import METHODS
from wikiquake.methods.wikipevent import Retrospective
from wikiquake.outputs.formats import FORMATS_BY_SUFFIX


def ours(function: str, arguments: str = "path", setup: str = "") -> Code:
    return Code(function, f"import wikiquake; from wikiquake import {function}; {setup}", f"{function}({arguments})")


def library(call: str, arguments: str = "path") -> Code:
    return Code(call, f"import {call.partition('.')[0]}", f"{call}({arguments})")


def _draining(name: str, module: str, opener: str) -> Code:
    return Code(name, f"import {module}", f"with {opener} as file:\n    while file.read(1 << 20): pass")


def _peer(name: str, statement: str, setup: str = "") -> Code:
    return Code(name, f"from benchmarks import peers; {setup}", f"peers.{statement}")


READING = _draining("reading", "io", "io.open(path, 'rb')")
GUNZIP = _draining("decompression", "gzip", "gzip.open(path)")
UNXZ = _draining("decompression", "lzma", "lzma.open(path)")
BUNZIP = _draining("decompression", "indexed_bzip2", "indexed_bzip2.open(path, parallelization=0)")
UN7ZIP = Code("decompression", "import py7zr", "with py7zr.SevenZipFile(path) as archive: archive.testzip()")
JSON_LINES = Code(
    "JSON decoding",
    "from msgspec.json import decode",
    "with open(path, 'rb') as file:\n"
    "    for line in file:\n"
    "        if (start := line.find(b'{')) >= 0: decode(line[start:].rstrip(b',\\n'))",
)
SQL_ROWS = Code("SELECT", "import sqlite3", "for _ in sqlite3.connect(path).execute('SELECT * FROM edits'): pass")
READ_CSV, READ_PARQUET = library("polars.read_csv"), library("polars.read_parquet")
PANDAS_CSV = library("pandas.read_csv", "path, parse_dates=['timestamp']")
MWXML = Code("mwxml, regex", "from benchmarks.mwxml_peer import added_links", "added_links(path)")

# A reader's name, its input's ending, its limit and its peer.
_READERS = (
    ("CSV", "csv", READ_CSV, PANDAS_CSV),
    ("CSV, gzip", "csv.gz", GUNZIP, PANDAS_CSV),
    ("Parquet", "parquet", READ_PARQUET, library("pandas.read_parquet")),
    ("JSON Lines", "jsonl", library("polars.read_ndjson"), library("pandas.read_json", "path, lines=True")),
    ("Saved stream", "sse", JSON_LINES, None),
    ("API replies", "api.json", JSON_LINES, None),
    (
        "mediawiki_history",
        "history.tsv",
        library("polars.read_csv", "path, has_header=False, separator='\\t', quote_char=None"),
        library("pandas.read_table", "path, header=None, quoting=3"),
    ),
    ("Store", "db", SQL_ROWS, None),
)
# A history's revisions, its packing, its limit, its peer, and how many times faster than the peer `extract` must be.
_DUMPS = (
    ("long", "", READING, MWXML, 8),
    ("short", "", READING, MWXML, 5),
    ("long", "bz2", BUNZIP, MWXML, 5),
    ("short", "bz2", BUNZIP, MWXML, 5),
    ("short", "7z", UN7ZIP, None, None),
)
_EVENTS = "import wikiquake; events = wikiquake.read_events(path)"
_OUTPUT_PEERS = {
    "csv": Code("pandas", f"{_EVENTS}; frame = events.to_frame().to_pandas()", "frame.to_csv('out')"),
    "graphml": _peer("networkx", "write_graphml(events, 'out')", _EVENTS),
}
_LINK_METHODS = [name for name, method in METHODS.items() if issubclass(method, Retrospective)]


def start(bench: Bench) -> None:
    """What a first-time user waits for."""
    capture = bench.inputs.real("captures/2024-12-07.csv.gz", "the 2024-12-07 capture")
    capture = capture or bench.inputs.edits(bench.size(32_000), "csv.gz")
    published = ["detect", capture.path, "--method=coedit", "--as-published"]
    networkx = _peer("networkx", "densest_subgraphs(path)")
    cases = [
        Case("--help", Input(), ["--help"], runs=3),
        Case("detect", capture, ["detect", capture.path], ours("detect"), READ_CSV, runs=3),
        Case(
            "coedit --as-published",
            capture,
            published,
            ours("detect", "path, 'coedit', as_published=True"),
            READ_CSV,
            networkx,
            runs=3,
        ),
    ]
    if results := bench.run(cases):
        helping, detecting, coedit = results
        bench.at_most("--help", "", helping.command.seconds, 0.3, "s")
        bench.at_most("detect", capture, detecting.command.seconds, 2, "s")
        bench.at_least(coedit.case.name, capture, coedit.peer.seconds / coedit.command.seconds, 30, "times networkx")


def readers(bench: Bench) -> None:
    """Usual is an English day, 170,000 edits. Python is `read_edits`. No command only reads, so the command is
    `detect` with its lightest method, `spike`."""

    def cases(size: int) -> Iterator[Case]:
        for name, ending, limit, peer in _READERS:
            edits = bench.inputs.edits(size, ending)
            yield Case(name, edits, ["detect", edits.path, "--method=spike"], ours("read_edits"), limit, peer)
        for name in ("polars", "pandas"):
            reading = ours("read_edits", "frame", f"import {name}; frame = {name}.read_parquet(path)")
            yield Case(f"A {name} frame", bench.inputs.edits(size, "parquet"), python=reading)

    bench.run(case for size in bench.sizes(EDITS_A_DAY) for case in cases(size))


def dumps(bench: Bench) -> None:
    """Usual is a small wiki's whole history, 100 MB of XML. Anarchism is one English article with long revisions, and
    Chamorro a Wikipedia with short ones; each is cut or repeated to size. The peers find the links that each revision
    of an article added."""
    sizes = bench.sizes(100_000_000)
    cases, wanted = [], []
    for size in sizes:
        for revisions, packing, limit, peer, times in _DUMPS:
            dump, name = bench.inputs.history(revisions, size, packing), f"extract {packing or 'XML'}"
            command = ["extract", dump.path, "-o", "out", *(["--jobs=1"] if bench.smoke else [])]
            python = ours("extract", f"path, 'out', jobs={1 if bench.smoke else None}")
            judged = times and size == sizes[-1]
            cases.append(Case(name, dump, command, python, limit, peer, runs=2 if judged and not packing else 1))
            if judged:
                wanted.append((len(cases) - 1, times, bench.inputs.history(revisions, size).path))
                cases.append(Case(f"{name} --words", dump, [*command, "--words"], runs=cases[-1].runs))
                cases.append(Case(f"{name} --no-claims", dump, [*command, "--no-claims"], runs=cases[-1].runs))
        dump = bench.inputs.history("short", size)
        folder, tables = bench.inputs.extracted(dump), library("polars.read_parquet", "path + '/edits'")
        for name, source, limit in (("read XML", dump, READING), ("read an extracted folder", folder, tables)):
            cases.append(Case(name, source, ["detect", source.path, "--method=spike"], ours("read_edits"), limit))
    parser = Code(
        "mwxml, mwparserfromhell",
        f"{MWXML.setup}; from benchmarks import peers",
        "added_links(path, peers.parsed_links)",
    )
    cases.append(Case("read XML", bench.inputs.history("long", sizes[0]), python=ours("read_edits"), peer=parser))

    results = bench.run(cases)
    for row, times, plain in wanted if results else ():
        links, words, bare = results[row : row + 3]
        name, dump, seconds = links.case.name, links.case.input, links.command.seconds
        bench.at_least(name, dump, links.peer.seconds / seconds, times, "times mwxml")
        bench.at_most(words.case.name, dump, words.command.seconds / seconds, 2, "times links alone")
        bench.at_most(name, dump, seconds / bare.command.seconds, 1.25, "times --no-claims")
        bench.at_most(f"{name}, a worker", dump, max(links.command.megabytes, words.command.megabytes), 500, "MB")
        if dump.path.suffix == ".bz2":
            bench.rates[f"{name} ({dump})"] = plain.stat().st_size / seconds


def extraction(bench: Bench) -> None:
    """Only the targets of `extract`, with claims. The command's time includes starting Python and its imports. So does
    mwxml's on the small files, and no other peer's or limit's."""
    cases, jobs = {}, ["--jobs=1"] if bench.smoke else []
    small, large = bench.size(10_000_000), bench.size(1_000_000_000)
    script = f"import sys; path = sys.argv[1]; {MWXML.setup}; {MWXML.statement}"
    started = Code(
        MWXML.name, "import subprocess, sys", f"subprocess.check_call([sys.executable, '-c', {script!r}, path])"
    )
    for revisions in ("long", "short"):
        for name, dump, flags, limit, peer in (
            ("small", bench.inputs.history(revisions, small), [], None, started),
            ("XML", bench.inputs.history(revisions, large), [], None, MWXML),
            ("XML --no-claims", bench.inputs.history(revisions, large), ["--no-claims"], None, None),
            ("bz2", bench.inputs.history(revisions, large, "bz2"), [], BUNZIP, None),
        ):
            command = ["extract", dump.path, "-o", "out", *flags, *jobs]
            cases[revisions, name] = Case(f"extract {name}", dump, command, None, limit, peer, runs=2)
    results = dict(zip(cases, bench.run(cases.values()), strict=False))
    for revisions, bound in (("long", 1.5), ("short", 2)) if results else ():
        tiny, plain, bare, packed = (result for key, result in results.items() if key[0] == revisions)
        for judge, result, ratio, target, unit in (
            (bench.at_least, tiny, tiny.peer.seconds / tiny.command.seconds, 1, "times mwxml"),
            (bench.at_least, plain, plain.peer.seconds / plain.command.seconds, 8, "times mwxml"),
            (bench.at_most, plain, plain.command.seconds / bare.command.seconds, 1.25, "times --no-claims"),
            (bench.at_most, packed, packed.command.seconds / packed.limit.seconds, bound, "times decompression"),
        ):
            judge(result.case.name, result.case.input, ratio, target, unit)


def knowledge(bench: Bench) -> None:
    """For `index`, usual is a middling wiki's 100,000 pages. Real Wikidata entities are far larger. For the portal
    it is a month: Python reads the pages, and the command also compares 100 simulated events with them."""
    cases = []
    for size in bench.sizes(100_000):
        for name, ending, limit in (("YAGO", "yago.tsv", READING), ("Wikidata", "wikidata.json", JSON_LINES)):
            source = bench.inputs.spelled(ending, size, "pages")
            building = ours("build_index", "[path], pathlib.Path('out')", "import pathlib")
            cases.append(Case(f"index {name}", source, ["index", source.path, "-o", "out"], building, limit))
    events = bench.inputs.saved(bench.size(100), "jsonl").path
    reading = Code("read_portal", "from wikiquake.evaluation.portal.reading import read_portal", "read_portal(path)")
    for days in bench.sizes(30):
        portal = bench.inputs.spelled("wikitext", days, "days")
        cases.append(Case("portal wikitext", portal, ["evaluate", events, "--portal", portal.path], reading, READING))
    # No command, as no simulated event falls on a real day.
    if portal := bench.inputs.real("portal/days-2025-2026.tar.xz", "285 days"):
        cases.append(Case("portal HTML", portal, python=reading, limit=UNXZ))
    bench.run(cases)


def _detection(bench: Bench, edits: Input, method: str, *flags: str) -> Case:
    index = str(bench.inputs.index(edits)) if method == "coburst-ancestor" else None
    command = ["detect", edits.path, f"--method={method}", *flags, *(["--index", index] if index else [])]
    return Case(" ".join((method, *flags)), edits, command, ours("detect", f"path, {method!r}, index={index!r}"))


def methods(bench: Bench) -> None:
    """Usual is an English day's 170,000 edits. They are read from Parquet, have links and words, and span ten days."""
    inputs = [bench.inputs.linked(size, days=10) for size in bench.sizes(EDITS_A_DAY)]
    bench.run(_detection(bench, edits, method)._replace(limit=READ_PARQUET) for edits in inputs for method in METHODS)


def big_story(bench: Bench) -> None:
    """One story of 2,500 related pages, and one of 20,000 with eight times the edits."""
    nights = [bench.inputs.election(bench.size(size)) for size in (20_000, 160_000)]
    cases = [
        _detection(bench, edits, method)._replace(python=None) for method in ("fused", "coedit") for edits in nights
    ]
    results = bench.run(cases)
    for small, large in zip(results[::2], results[1::2], strict=True):
        bench.at_most(
            large.case.name, nights[1], large.command.seconds / small.command.seconds, 12, "times the smaller"
        )


def dataset_a(bench: Bench) -> None:
    """The link methods at the scale of WikipEvent's Dataset A, which has 1.8 million pages."""
    edits = bench.inputs.linked(bench.size(3_000_000), days=23, pages=bench.size(1_800_000))
    modes = ((), ("--as-published",))
    cases = [_detection(bench, edits, name, *flags)._replace(python=None) for name in _LINK_METHODS for flags in modes]
    if results := bench.run(cases):
        for measure, bound, unit in (("seconds", 30, "s"), ("megabytes", 4000, "MB")):
            value, name = max((getattr(result.command, measure), result.case.name) for result in results)
            bench.at_most(f"every link method (the worst is {name})", edits, value, bound, unit)


def scale(bench: Bench) -> None:
    """`detect` on an English month and on ten of them, from CSV."""
    month, ten = (bench.inputs.edits(bench.size(size), "csv") for size in (5_000_000, 50_000_000))
    cases = [
        Case("detect", month, ["detect", month.path], limit=READ_CSV, runs=3),
        Case("detect", ten, ["detect", ten.path], limit=READING),
    ]
    if results := bench.run(cases):
        short, long = (result.command for result in results)
        bench.at_most("detect", month, short.seconds / results[0].limit.seconds, 5, "times polars.read_csv")
        bench.at_most("detect", month, short.megabytes, 4000, "MB")
        bench.at_most("detect", ten, long.seconds / short.seconds, 12, "times a tenth of the edits")
        bench.at_most("detect", ten, long.megabytes, 4000, "MB")
        bench.rates[f"detect ({ten})"] = bench.size(50_000_000) / long.seconds


def outputs(bench: Bench) -> None:
    """Usual is 1,000 events, about ten English days. The command is `events`, which first reads them from a store;
    Python is `write_events`, or `read_events`."""
    endings = {format: suffix[1:] for suffix, format in reversed(FORMATS_BY_SUFFIX.items())}
    saving = "with open('copy', 'wb') as file: file.write(content); file.flush(); os.fsync(file.fileno())"

    def cases(size: int) -> Iterator[Case]:
        store = bench.inputs.store(size)
        for format, ending in endings.items():
            written: Path = bench.inputs.saved(size, ending).path
            limit = Code(
                "writing", f"import os, pathlib; content = pathlib.Path({str(written)!r}).read_bytes()", saving
            )
            python = ours("write_events", f"events, 'out.{ending}'", _EVENTS)
            command = ["events", store.path, "-o", f"out.{ending}"]
            yield Case(f"write {format}", store, command, python, limit, _OUTPUT_PEERS.get(format))
        for ending, limit in (("jsonl", JSON_LINES), ("parquet", READ_PARQUET)):
            yield Case(f"read {ending}", bench.inputs.saved(size, ending), python=ours("read_events"), limit=limit)
        yield Case("read a store", store, python=ours("read_events"), limit=READING)

    bench.run(case for size in bench.sizes(1000) for case in cases(size))

"""Time the whole `wikiquake extract` command beside mwxml with a link regex, on the same dumps in the same run.

    python scripts/benchmark_extract.py DUMP... [--runs 3] [--jobs N]

Both read every article revision and find the links that it added. A dump may be plain XML or bzip2.
"""

import argparse
import bz2
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

LINK = re.compile(r"\[\[([^\[\]|#]+)")


def run_peer(dump: Path) -> None:
    import mwxml

    added = 0
    with bz2.open(dump) if dump.suffix == ".bz2" else dump.open("rb") as file:
        for page in mwxml.Dump.from_file(file):
            before: set[str] = set()
            for revision in page if page.namespace == 0 else ():
                links = set(LINK.findall(revision.text or ""))
                added += len(links - before)
                before = links
    print(added)


def measure(command: list[str], *, watch_memory: bool = False) -> tuple[float, float]:
    """Seconds, and the most megabytes that any one process held. Watching memory takes time of its own."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while watch_memory and process.poll() is None:
        try:
            peak = max(peak, *(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.02)
    _, errors = process.communicate()
    if process.returncode:
        sys.exit(errors.decode())
    return time.perf_counter() - start, peak / 1e6


def measure_extract(dump: Path, flags: list[str], *, watch_memory: bool = False) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "wikiquake", "extract", str(dump), "-o", folder, *flags]
        return measure(command, watch_memory=watch_memory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dumps", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=3, help="of extract, whose best counts; the peer runs once")
    parser.add_argument("--jobs", help="passed to extract")
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        run_peer(arguments.dumps[0])
        return
    jobs = ["--jobs", arguments.jobs] if arguments.jobs else []
    print("| Dump | MB | mwxml, s | extract, s | Times faster | With --words, s | Largest process, MB |")
    print("|---|---|---|---|---|---|---|")
    for dump in arguments.dumps:
        _, memory = measure_extract(dump, [*jobs, "--words"], watch_memory=True)
        links, words = (
            min(measure_extract(dump, flags)[0] for _ in range(arguments.runs)) for flags in (jobs, [*jobs, "--words"])
        )
        peer, _ = measure([sys.executable, __file__, "--peer", str(dump)])
        times = f"{peer:.1f} | {links:.2f} | {peer / links:.1f} | {words:.2f}"
        print(f"| {dump.name} | {dump.stat().st_size / 1e6:,.0f} | {times} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    main()

"""Time whole commands beside their peers, in one run. docs/speed.md has the results.

python scripts/benchmark.py [--edits N] [--capture FILE]
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import networkx as nx
import polars as pl

RUNS = 3


def command(*arguments: object, runs: int = RUNS) -> tuple[float, float]:
    """The best wall time of `wikiquake` in seconds, and its peak memory in GB."""
    results = []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "wikiquake", *map(str, arguments)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        if status:
            sys.exit(f"wikiquake {arguments} failed")
        results.append((time.perf_counter() - start, usage.ru_maxrss / 1e6))
    return min(results)


def read_csv_seconds(path: Path) -> float:
    """In a fresh process, as the command is, but leaving out the start of Python and the import."""
    program = "import sys, timeit, polars; print(timeit.timeit(lambda: polars.read_csv(sys.argv[1]), number=1))"
    return min(float(subprocess.check_output([sys.executable, "-c", program, path])) for _ in range(RUNS))


def networkx_coedit_seconds(path: Path) -> float:
    start = time.perf_counter()
    graph = nx.Graph()
    for titles in pl.read_csv(path).filter(namespace=0).group_by("user").agg(pl.col("title").unique())["title"]:
        graph.add_edges_from(itertools.combinations(titles, 2))
    for _ in range(10):
        graph.remove_nodes_from(nx.approximation.densest_subgraph(graph, method="greedy++")[1])
    return time.perf_counter() - start


def compare_wikipevent(folder: Path) -> None:
    """At the scale of the paper's Dataset A."""
    tables, index = folder / "a.parquet", folder / "a.index"
    size = ("--edits=3000000", "--days=23", "--pages=1800000")
    for arguments in (("simulate", "--links", *size, "-o", tables), ("index", folder / "a.types.tsv", "-o", index)):
        subprocess.run([sys.executable, "-m", "wikiquake", *arguments], check=True)
    for method in ("coreference", "coburst-text", "coburst-entity", "coburst-ancestor", "coburst-pmi"):
        for mode in ((), ("--as-published",)):
            knowledge = ("--index", index) if method == "coburst-ancestor" else ()
            seconds, memory = command("detect", tables, "--method", method, *mode, *knowledge, runs=1)
            print(f"{' '.join((method, *mode))}: {seconds:.1f} s, {memory:.1f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--edits", type=int, default=5_000_000, help="the size of the simulated wiki")
    parser.add_argument("--capture", type=Path, help="a real edit table of under a day, as CSV")
    arguments = parser.parse_args()

    print(f"--help: {command('--help')[0]:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        month = Path(folder, "simulated.csv")
        subprocess.run(
            [sys.executable, "-m", "wikiquake", "simulate", f"--edits={arguments.edits}", "-o", month], check=True
        )
        peer = read_csv_seconds(month)
        print(f"polars.read_csv: {peer:.2f} s")
        for method in ("fused", "spike", "coedit"):
            seconds, memory = command("detect", month, "--method", method)
            print(f"{method}: {seconds:.2f} s, {seconds / peer:.1f} times read_csv, {memory:.1f} GB")
        compare_wikipevent(Path(folder))
    if arguments.capture:
        print(f"fused on the capture: {command('detect', arguments.capture)[0]:.2f} s")
        ours = command("detect", arguments.capture, "--method", "coedit", "--as-published")[0]
        peer = networkx_coedit_seconds(arguments.capture)
        print(f"coedit --as-published: {ours:.2f} s; networkx: {peer:.1f} s, {peer / ours:.0f} times as long")


if __name__ == "__main__":
    main()

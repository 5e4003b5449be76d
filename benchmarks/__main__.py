"""Time all of wikiquake beside its peers and its limits, and print the results as Markdown."""

import argparse
import compileall
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

import wikiquake
from benchmarks import batch, live, report, texts
from benchmarks.bench import Bench
from benchmarks.inputs import Inputs

ROOT = Path(__file__).resolve().parents[1]
DEFAULT_GROUPS = (
    batch.start,
    batch.readers,
    batch.dumps,
    batch.knowledge,
    batch.methods,
    batch.big_story,
    batch.dataset_a,
    batch.scale,
    batch.outputs,
    live.watch,
    live.web,
)
GROUPS = {
    group.__name__: group for group in (*DEFAULT_GROUPS, batch.extraction, live.month, live.all_wikis, texts.texts)
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}; default: not the last four"
    )
    parser.add_argument("--data", type=Path, help="a folder of real files; default: ../shared/data, if it exists")
    parser.add_argument("--cache", type=Path, default=ROOT / ".bench_cache", help="keeps some 17 GB of inputs")
    parser.add_argument("--prepare", action="store_true", help="only fill the cache")
    parser.add_argument("--smoke", action="store_true", help="only check that all runs, on tiny simulated inputs")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.groups if name not in GROUPS]:
        parser.error(f"there is no group {unknown[0]!r}. Choose from {', '.join(GROUPS)}.")
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder.")
    return arguments


def main() -> None:
    arguments, began, failed = parse_arguments(), time.perf_counter(), []
    data = None if arguments.smoke else (arguments.data or ROOT.parent / "shared" / "data").resolve()
    bench = Bench(Inputs(arguments.cache.resolve(), data), smoke=arguments.smoke, preparing=arguments.prepare)
    if not arguments.smoke:
        # As after an install.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        compileall.compile_dir(Path(wikiquake.__file__).parent, quiet=1)
    print(report.heading(smoke=arguments.smoke))
    with tempfile.TemporaryDirectory() as empty:
        os.environ.update(WIKIQUAKE_INDEX=str(Path(empty, "index")), WIKIQUAKE_CACHE=empty, PYTHONPATH=str(ROOT))
        for group in [GROUPS[name] for name in arguments.groups] or DEFAULT_GROUPS:
            print(f"\n## {group.__name__}\n\n{' '.join(group.__doc__.split())}", flush=True)
            try:
                group(bench)
            except Exception:  # The other groups' results are still worth having.
                traceback.print_exc()
                failed.append(group.__name__)
    print(report.targets(bench.targets), report.projection(bench.rates), sep="")
    print(f"The run took {(time.perf_counter() - began) / 60:.1f} minutes.")
    if failed:
        sys.exit(f"These groups failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()

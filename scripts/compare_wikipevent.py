"""Run WikipEvent's five methods on a simulated full-text dump, and print the table in docs/quality-and-speed.md."""

import argparse
import tempfile
from pathlib import Path

from wikiquake import detect, simulate
from wikiquake.evaluation.labels import read_labels, score
from wikiquake.evaluation.simulation import write_simulation
from wikiquake.extraction import extract
from wikiquake.knowledge import build_index
from wikiquake.methods.registry import METHODS
from wikiquake.methods.wikipevent import Retrospective


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=int, default=300_000)
    parser.add_argument("--seed", type=int, default=7)
    arguments = parser.parse_args()
    wiki = simulate(edits=arguments.edits, days=23, links=True, seed=arguments.seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        labels = read_labels(write_simulation(wiki, folder / "wiki.xml"))
        extract([folder / "wiki.xml"], folder / "tables", start=wiki.edits["timestamp"][0].date(), words=True)
        build_index([folder / "wiki.types.tsv"], folder / "index")
        print(f"{len({label.story for label in labels.values() if label.story})} planted stories")
        for method in (name for name, kind in METHODS.items() if issubclass(kind, Retrospective)):
            cells = [f"`{method}`"]
            for as_published in (True, False):
                events = detect(folder / "tables", method, as_published=as_published, index=folder / "index")
                figures = score([(events, labels)])
                cells += [str(figures.events), f"{figures.precision:.2f}", f"{figures.recall:.2f}"]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

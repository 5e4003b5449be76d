"""`wikiquake simulate` and `wikiquake demo`."""

import sys
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Option

from wikiquake._support.phrases import counted
from wikiquake.cli.options import FormatOption, OutputOption, SeedOption
from wikiquake.cli.reporting import say
from wikiquake.cli.serve import LOOPBACK, PortOption, announced_dashboard, stop_on_signals, wait_for
from wikiquake.model.wikis import database_name

if TYPE_CHECKING:
    import polars as pl

# About what English Wikipedia has.
_EDITS_A_DAY = 170_000
# With the default seed, so many stories put one of each sort before the head start ends.
_DEMO_EDITS, _DEMO_STORIES = 40_000, 27
# The second half of the day passes in six minutes.
_DEMO_HEAD_START, _DEMO_SPEED = timedelta(hours=12), 120


def simulate(
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", help="A .csv, .jsonl, .parquet or .xml file; labels go beside it."),
    ],
    edits: Annotated[int, Option(help="How many edits.")] = _EDITS_A_DAY,
    days: Annotated[float | None, Option(help="Over how many days. Default: at English Wikipedia's rate.")] = None,
    stories: Annotated[int | None, Option(help="How many to plant. Default: in proportion to the edits.")] = None,
    pages: Annotated[int | None, Option(help="How many articles exist. Default: in proportion to the rate.")] = None,
    wiki: Annotated[list[str] | None, Option(metavar="NAME", help="Repeat for several languages.")] = None,
    links: Annotated[
        bool, Option("--links", help="Add links, words, page types and traps. An .xml output always has them.")
    ] = False,
    seed: SeedOption = 0,
) -> None:
    """Write a simulated wiki's edits, with planted stories and their labels."""
    from wikiquake.evaluation import simulation
    from wikiquake.model.edits import DEFAULT_WIKI

    links = links or simulation.is_dump_path(output)
    wikis = [database_name(name) for name in wiki or [DEFAULT_WIKI]]
    simulation.check_simulation_path(output, wikis=len(wikis), links=links)
    stretches = simulation.simulate_stretches(
        edits=edits,
        days=max(edits / _EDITS_A_DAY, 1) if days is None else days,
        stories=stories,
        pages=pages,
        wikis=wikis,
        links=links,
        seed=seed,
    )
    labels = simulation.write_simulation(stretches, output)
    say(f"wrote {counted(edits, 'simulated edit')} to {output}, and their labels to {labels}")
    if links:
        say(f"wrote the pages' types to {simulation.companion_path(output, 'types')}")


def demo(
    format: FormatOption = None, output: OutputOption = None, seed: SeedOption = 0, port: PortOption = None
) -> None:
    """Play a simulated wiki in the dashboard, offline. Without a terminal, or with --format, print its stories."""
    import msgspec

    from wikiquake.batch.api import detect
    from wikiquake.evaluation import simulation
    from wikiquake.outputs import check_output, write_events

    chosen = check_output(output, format, ())
    # A name that is no Wikipedia's, so that invented pages get no links.
    wiki = simulation.simulate(edits=_DEMO_EDITS, days=1, stories=_DEMO_STORIES, wikis=["simulated"], seed=seed)
    if port is not None or (format is None and output is None and sys.stdout.isatty()):
        _play(wiki.edits, port)
        return
    detection = detect(wiki.edits, level="tip")
    write_events(
        replace(detection, manifest=msgspec.structs.replace(detection.manifest, simulated=True)), output, chosen
    )
    if output is not None or chosen not in ("table", "markdown"):
        say("these events are from a simulated wiki")


def _play(edits: "pl.DataFrame", port: int | None) -> None:
    from wikiquake.live.running import watch
    from wikiquake.live.settings import WatchSettings
    from wikiquake.live.store import Store

    stop = stop_on_signals()
    with TemporaryDirectory() as folder:
        store = Path(folder, "demo.db")
        with closing(Store(store, write=True)) as created:
            created.set(simulated=True)
        with announced_dashboard(store, host=LOOPBACK, port=port, allowed_hosts=(), token=None, judging=False):
            say(f"playing a simulated wiki at {_DEMO_SPEED} times life's speed; Ctrl-C ends it")
            settings = WatchSettings(
                replay=edits, store=store, speed=_DEMO_SPEED, head_start=_DEMO_HEAD_START, format="none"
            )
            watch(settings, stop=stop, say=say)
            wait_for(stop)

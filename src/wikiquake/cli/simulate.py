"""`wikiquake simulate` and `wikiquake demo`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from wikiquake.cli.options import FormatOption, OutputOption, SeedOption
from wikiquake.cli.reporting import say
from wikiquake.phrases import counted
from wikiquake.wikis import database_name

# About what English Wikipedia has.
_EDITS_A_DAY = 170_000
_DEMO_EDITS, _DEMO_STORIES = 40_000, 12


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
    from wikiquake.edits import DEFAULT_WIKI
    from wikiquake.evaluation import simulation

    links = links or simulation.is_dump_path(output)
    wikis = [database_name(name) for name in wiki or [DEFAULT_WIKI]]
    simulation.check_simulation_path(output, wikis=len(wikis), links=links)
    simulated = simulation.simulate(
        edits=edits,
        days=max(edits / _EDITS_A_DAY, 1) if days is None else days,
        stories=stories,
        pages=pages,
        wikis=wikis,
        links=links,
        seed=seed,
    )
    labels = simulation.write_simulation(simulated, output)
    say(f"wrote {counted(edits, 'simulated edit')} to {output}, and their labels to {labels}")
    if links:
        say(f"wrote the pages' types to {simulation.companion_path(output, 'types')}")


def demo(format: FormatOption = None, output: OutputOption = None, seed: SeedOption = 0) -> None:
    """Find the stories in a day of a simulated wiki, offline."""
    import msgspec

    from wikiquake.api import detect
    from wikiquake.evaluation import simulation
    from wikiquake.outputs import check_output, write_events

    chosen = check_output(output, format, ())
    # A name that is no Wikipedia's, so that invented pages get no links.
    wiki = simulation.simulate(edits=_DEMO_EDITS, days=1, stories=_DEMO_STORIES, wikis=["simulated"], seed=seed)
    detection = detect(wiki.edits)
    write_events(
        replace(detection, manifest=msgspec.structs.replace(detection.manifest, simulated=True)), output, chosen
    )
    if output is not None or chosen not in ("table", "markdown"):
        say("these events are from a simulated wiki")

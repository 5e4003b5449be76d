"""The simulated wiki as a whole: planted stories in a background, and their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints
from wikiquake.errors import InputError
from wikiquake.evaluation.simulation.background import background
from wikiquake.evaluation.simulation.content import BASE_SCHEMA, add_content
from wikiquake.evaluation.simulation.reports import TEXT_SCHEMA, add_reports
from wikiquake.evaluation.simulation.script import Script
from wikiquake.evaluation.simulation.stories import FEWEST_EDITS_PER_STORY, plant_stories, standing_lists
from wikiquake.evaluation.simulation.story_links import link_stories, spare_planted_links
from wikiquake.evaluation.simulation.table import Heads, as_histories, edit_table, titles
from wikiquake.evaluation.simulation.taxonomy import TYPE_SCHEMA
from wikiquake.evaluation.simulation.traps import plant_traps
from wikiquake.evaluation.simulation.world import DAY, PlantedLabel, World
from wikiquake.model.edits import DEFAULT_WIKI
from wikiquake.model.history import REDIRECT_SCHEMA
from wikiquake.model.simulated import DEFAULT_START

# English Wikipedia has about 170,000 edits and 100 stories a day, and 7 million articles.
EDITS_PER_STORY = 1700
PAGES_PER_DAILY_EDIT = 40
# A story with links, and its trap, still leave much of this to the background.
_FEWEST_EDITS_PER_LINKED_STORY = 250
_MOST_PAGES = 50_000_000
_MOST_DAYS = 36_500
STRETCH_EDITS = 5_000_000


@dataclass(frozen=True)
class Simulation:
    """An edit table in order of time, and labels (title, label, story, category, why, news) for the first wiki.

    `texts` has the wikitext (rev_id, removed, added) of the edits that report news. The others' `claims` are null.
    The other tables are empty without links. `types` has YAGO facts (subject, predicate, object), and `bases` what
    each page held before the period (wiki, page_id, sha1, links, words).
    """

    edits: pl.DataFrame
    labels: pl.DataFrame
    redirects: pl.DataFrame = field(default_factory=REDIRECT_SCHEMA.to_frame)
    types: pl.DataFrame = field(default_factory=TYPE_SCHEMA.to_frame)
    bases: pl.DataFrame = field(default_factory=BASE_SCHEMA.to_frame)
    texts: pl.DataFrame = field(default_factory=TEXT_SCHEMA.to_frame)


def simulate(
    *,
    edits: int,
    days: float,
    seed: int = 0,
    stories: int | None = None,
    wikis: Sequence[str] = (DEFAULT_WIKI,),
    start: datetime = DEFAULT_START,
    pages: int | None = None,
    links: bool = False,
) -> Simulation:
    """Simulate exactly `edits` edits over `days` days. The same arguments give the same tables.

    `stories` and `pages`, the articles that the background chooses from, default to English Wikipedia's
    proportions. With several `wikis`, the larger stories span them. A `start` without a time zone is in UTC.
    With `links`, edits have links, words and hashes, stories link up, and there is a trap for each story.
    """
    first, *later = simulate_stretches(
        edits=edits, days=days, seed=seed, stories=stories, wikis=wikis, start=start, pages=pages, links=links
    )
    if not later:
        return first
    parts = (first, *later)
    return Simulation(
        pl.concat(part.edits for part in parts),
        pl.concat(part.labels for part in parts),
        texts=pl.concat(part.texts for part in parts),
    )


def simulate_stretches(
    *,
    edits: int,
    days: float,
    seed: int = 0,
    stories: int | None = None,
    wikis: Sequence[str] = (DEFAULT_WIKI,),
    start: datetime = DEFAULT_START,
    pages: int | None = None,
    links: bool = False,
) -> Iterator[Simulation]:
    """What `simulate` gives, in consecutive stretches of at most STRETCH_EDITS. With `links` there is only one."""
    _require(edits >= 1, f"edits must be at least 1, not {edits}")
    _require(1 <= days * DAY <= _MOST_DAYS * DAY, f"days must be between a second and {_MOST_DAYS:,}, not {days}")
    _require(seed >= 0, f"seed must not be negative, and is {seed}")
    _require(0 < len(set(wikis)) == len(wikis) and not isinstance(wikis, str), "wikis must list distinct names")
    if stories is None:
        stories = round(edits / EDITS_PER_STORY)
    most_stories = edits // (_FEWEST_EDITS_PER_LINKED_STORY if links else FEWEST_EDITS_PER_STORY)
    _require(
        0 <= stories <= most_stories, f"{edits:,} edits have room for 0 to {most_stories:,} stories, not {stories}"
    )
    if pages is None:
        pages = min(max(1000, round(edits / days * PAGES_PER_DAILY_EDIT)), _MOST_PAGES)
    _require(1 <= pages <= _MOST_PAGES, f"pages must be between 1 and {_MOST_PAGES:,}, not {pages}")
    seconds, count = int(days * DAY), 1 if links else -(-edits // STRETCH_EDITS)
    _require(seconds >= count, f"{edits:,} edits need at least {count:,} seconds, not {seconds:,}")

    def share(total: int, stretch: int) -> int:
        return total * (stretch + 1) // count - total * stretch // count

    start = start.astimezone(UTC) if start.tzinfo else start.replace(tzinfo=UTC)
    world = World(np.random.default_rng(seed), start, share(seconds, 0), share(edits, 0), list(wikis), pages)
    lists, heads = standing_lists(world), Heads()
    for stretch in range(count):
        yield _stretch(world, heads, lists, share(stories, stretch), links)
        world.advance(share(seconds, stretch + 1), share(edits, stretch + 1))


def _stretch(world: World, heads: Heads, lists: Ints, stories: int, links: bool) -> Simulation:
    planted = plant_stories(world, stories, lists, fewest_pages=2 if links else 1)
    script = Script(world) if links else None
    if script:
        link_stories(script, planted)
        plant_traps(script, stories)
        planted = spare_planted_links(pl.concat([planted, script.draft()], how="diagonal"))
    draft = pl.concat([planted, background(world, world.edits - planted.height, lists)], how="diagonal", rechunk=True)
    draft = as_histories(world, draft, heads)
    wiki = Simulation(edit_table(world, draft), pl.DataFrame())
    if script:
        wiki = replace(wiki, **add_content(script, draft, wiki.edits)._asdict())
    table, texts = add_reports(world, draft, wiki.edits, wiki.bases, stories)
    return replace(wiki, edits=table, texts=texts, labels=_labels(world, draft))


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise InputError(f"Cannot simulate: {problem}.")


def _labels(world: World, draft: pl.DataFrame) -> pl.DataFrame:
    schema = dict.fromkeys(PlantedLabel._fields, pl.String()) | {"topic": pl.Int64()}
    edited = draft.filter(pl.col("wiki") == 0, pl.col("topic") >= world.pages).select(pl.col("topic").cast(pl.Int64))
    labels = pl.DataFrame(world.labels, schema=schema, orient="row").join(edited, on="topic", how="semi").sort("topic")
    return labels.select(titles(world, labels["topic"].to_numpy()).alias("title"), pl.exclude("topic"))

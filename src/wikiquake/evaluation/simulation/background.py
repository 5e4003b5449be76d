"""The editing that follows no news. Shares and shapes are fitted to real captures: see docs/quality-and-speed.md."""

from collections.abc import Callable

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints
from wikiquake.evaluation.simulation.names import Editor
from wikiquake.evaluation.simulation.styles import STYLE_NUMBERS
from wikiquake.evaluation.simulation.world import HOUR, PlantedLabel, World

NAMESPACES = {0: "", 1: "Talk:", 2: "User:", 3: "User talk:", 118: "Draft:"}
_NAMESPACE_SHARES_OUTSIDE_ARTICLES = (0, 0.27, 0.47, 0.17, 0.09)
# The sizes of the standing groups, in editors for each edit that the wiki gets in a day.
REGULARS = 0.025
PATROLLERS = 0.003
BOTS = 0.0006


def background(world: World, edits: int, lists: Ints) -> pl.DataFrame:
    """Exactly `edits` edits."""
    shares: list[tuple[Callable[[World, int], pl.DataFrame], float]] = [
        (_bots, 0.112),
        (_sweeps, 0.135),
        (_vandalism, 0.06),
        (_edit_wars, 0.003),
        (_new_pages, 0.008),
        (lambda world, count: _list_upkeep(world, count, lists), 0.001),
    ]
    drafts = [_exactly(world, int(edits * share), activity) for activity, share in shares]
    return pl.concat([*drafts, _exactly(world, edits - sum(draft.height for draft in drafts), _routine)])


def _exactly(world: World, edits: int, activity: Callable[[World, int], pl.DataFrame]) -> pl.DataFrame:
    """Repeat an activity, which makes about as many edits as it is asked for, until there are enough."""
    drafts = [activity(world, edits)]
    while (missing := edits - sum(draft.height for draft in drafts)) > 0:
        drafts.append(activity(world, missing))
    return pl.concat(drafts).head(edits)


def _namespaces(world: World, outside_articles: float, count: int) -> Ints:
    others = world.rng.choice(list(NAMESPACES), count, p=_NAMESPACE_SHARES_OUTSIDE_ARTICLES)
    return np.where(world.chance(outside_articles, count), others, 0)


def _routine(world: World, edits: int) -> pl.DataFrame:
    """People sit down, visit a page or several, and save each a few times."""
    sittings = edits // 4 + 1
    visits = world.heavy_tail(sittings, scale=0.9, shape=1.15, most=70)
    regular = world.chance(np.minimum(visits / 8, 0.9), sittings)
    editors = np.where(regular, world.members(sittings, REGULARS), world.visitors(sittings, anonymous=0.38))
    arrivals, sitting, _ = world.runs(world.times(sittings), visits, median_gap=300)
    count = len(arrivals)
    namespaces = _namespaces(world, 0.25, count) * (editors[sitting] % len(Editor) == Editor.ACCOUNT)
    seconds, visit, _ = world.runs(arrivals, world.heavy_tail(count, scale=1.2, shape=2.3, most=60), median_gap=100)
    owner = sitting[visit]
    topics = world.topics(count)[visit]
    return world.draft(seconds, world.homes(sittings)[owner], topics, editors[owner], "routine", namespaces[visit])


def _long_runs(world: World, editors: Ints, style: str, outside_articles: float) -> pl.DataFrame:
    """Each editor makes one change to many pages."""
    lengths = 19 + world.heavy_tail(len(editors), scale=70, shape=1.8, most=max(20, world.daily_edits / 100))
    seconds, run, _ = world.runs(world.times(len(editors)), lengths, median_gap=15)
    topics = world.rng.integers(0, world.pages, len(run))
    namespaces = _namespaces(world, outside_articles, len(run))
    return world.draft(seconds, world.homes(len(editors))[run], topics, editors[run], style, namespaces)


def _bots(world: World, edits: int) -> pl.DataFrame:
    return _long_runs(world, world.members(edits // 80 + 1, BOTS, Editor.BOT), "bot", 0.43)


def _sweeps(world: World, edits: int) -> pl.DataFrame:
    return _long_runs(world, world.members(edits // 80 + 1, PATROLLERS / 4), "sweep", 0.03)


def _vandalism(world: World, edits: int) -> pl.DataFrame:
    """Visitors damage a page, now and then one after another, and patrollers undo each attempt."""
    pages = edits // 2 + 1
    attempts = world.heavy_tail(pages, scale=1, shape=3.6, most=10)
    seconds, page, step = world.runs(world.times(pages), 2 * attempts, median_gap=150)
    undoing = step % 2 == 1
    vandals = np.where(world.chance(0.75, len(page)), world.visitors(pages, 0.7)[page], world.visitors(len(page), 0.7))
    editors = np.where(undoing, world.members(len(page), PATROLLERS), vandals)
    styles = np.where(undoing, STYLE_NUMBERS["revert"], STYLE_NUMBERS["vandalism"])
    topics = world.topics(pages)
    repeated = attempts > 1
    topics[repeated] = labelled_topics(world, int(repeated.sum()), "Vandalism and reverts")
    return world.draft(seconds, world.homes(pages)[page], topics[page], editors, styles)


def _edit_wars(world: World, edits: int) -> pl.DataFrame:
    """Two sides of one or two editors undo each other."""
    wars = edits // 8 + 1
    seconds, war, step = world.runs(world.times(wars), world.rng.integers(4, 14, wars), median_gap=HOUR / 6)
    fighters = world.visitors(4 * wars, anonymous=0.3)
    editors = fighters[4 * war + step % 2 + 2 * world.chance(0.25, len(war))]
    styles = np.where(step > 0, STYLE_NUMBERS["revert"], STYLE_NUMBERS["routine"])
    return world.draft(seconds, world.homes(wars)[war], labelled_topics(world, wars, "Edit war")[war], editors, styles)


def _new_pages(world: World, edits: int) -> pl.DataFrame:
    """An author starts a page, and patrollers tag and sort it."""
    pages = edits // 4 + 1
    seconds, page, step = world.runs(world.times(pages), world.rng.integers(2, 8, pages), median_gap=HOUR / 6)
    patrolling = (step > 0) & world.chance(0.35, len(page))
    editors = np.where(patrolling, world.members(len(page), PATROLLERS), world.visitors(pages, anonymous=0)[page])
    styles = np.where(patrolling, STYLE_NUMBERS["patrol"], STYLE_NUMBERS["routine"])
    topics = labelled_topics(world, pages, "New-page patrol")
    world.created += topics.tolist()
    return world.draft(seconds, world.homes(pages)[page], topics[page], editors, styles)


def _list_upkeep(world: World, edits: int, lists: Ints) -> pl.DataFrame:
    """Standing lists draw many editors all day, the first list most."""
    topics = lists[world.heavy_tail(edits, scale=2, shape=1, most=len(lists)) - 1]
    editors = np.where(world.chance(0.5, edits), world.members(edits, PATROLLERS / 20), world.visitors(edits, 0.4))
    return world.draft(world.times(edits), world.homes(edits), topics, editors, "list")


def labelled_topics(world: World, count: int, why: str) -> Ints:
    topics = world.new_topics(count)
    world.labels += [PlantedLabel(topic, "no", None, None, why) for topic in topics.tolist()]
    return topics

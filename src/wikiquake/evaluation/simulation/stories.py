"""Planted stories: a crowd arrives at a few related pages, then drifts away."""

from datetime import timedelta

import numpy as np
import polars as pl

from wikiquake._support.arrays import Floats, Ints, expand
from wikiquake.evaluation.simulation.background import REGULARS
from wikiquake.evaluation.simulation.names import full_names, word
from wikiquake.evaluation.simulation.plots import PLOTS, STANDING_LISTS, Plot
from wikiquake.evaluation.simulation.styles import STYLE_NUMBERS
from wikiquake.evaluation.simulation.world import HOUR, PlantedLabel, World

_FEWEST_EDITORS = 4
_MOST_EDITORS = 600
# With its visits and saves, an editor makes about 2.6 edits; this leaves at least half of a wiki to the background.
_EDITS_PER_STORY_EDITOR = 8
FEWEST_EDITS_PER_STORY = _FEWEST_EDITORS * _EDITS_PER_STORY_EDITOR
_EDITORS_TO_SPAN_WIKIS = 10
# Stories start early enough to be seen.
_LATEST_START = 0.92


def standing_lists(world: World) -> Ints:
    """The lists' topics, in the order of STANDING_LISTS."""
    topics = world.new_topics(len(STANDING_LISTS))
    for topic, title in zip(topics.tolist(), STANDING_LISTS.values(), strict=True):
        world.titles[topic] = title.format(year=world.start.year)
        world.labels.append(PlantedLabel(topic, "hub", None, None, "Standing list"))
    return topics


def plant_stories(world: World, count: int, lists: Ints, fewest_pages: int) -> pl.DataFrame:
    rng = world.rng
    crowds = _crowd_sizes(world, count)
    # Evenly spaced quantiles, so that even a few dozen stories cover every category.
    shares = np.cumsum([plot.share for plot in PLOTS])
    plots = [PLOTS[number] for number in np.searchsorted(shares, _spread(world, count))]
    starts = (world.times(count) * _LATEST_START).astype(np.int64)
    page_counts = np.maximum(1 + rng.binomial(np.sqrt(crowds).astype(np.int64), 0.6), fewest_pages)
    leads = _name_pages(world, plots, page_counts, starts)

    # Half of a crowd comes within the story's half-life; the rest trail off for much longer.
    member, story = expand(np.zeros_like(crowds), crowds)
    half_lives = HOUR * rng.lognormal(0, 0.6, count) * (crowds / _FEWEST_EDITORS) ** 0.3
    delays = half_lives[story] * rng.pareto(2, len(story)) / (np.sqrt(2) - 1)
    # The founders arrive before the period ends; others who come too late are dropped below.
    founding = member < _FEWEST_EDITORS
    delays = np.where(founding, delays % (world.seconds - starts[story]), delays) * (member > 0)
    arrivals = starts[story] + delays.astype(np.int64)
    size = len(story)
    editors = np.where(world.chance(0.2, size), world.members(size, REGULARS), world.visitors(size, anonymous=0.4))
    homes = np.where(founding | (crowds[story] < _EDITORS_TO_SPAN_WIKIS), 0, world.homes(size))

    # Most begin at the lead page and some go on to the others, which is what ties the pages together.
    arrivals, editor, step = world.runs(arrivals, world.heavy_tail(size, scale=2, shape=2.2, most=6), median_gap=400)
    story = story[editor]
    at_lead = (step == 0) & (founding[editor] | world.chance(0.65, len(editor)))
    elsewhere = (rng.random(len(editor)) ** 1.5 * (page_counts[story] - 1)).astype(np.int64) + 1
    topics = leads[story] + np.where(at_lead, 0, elsewhere % page_counts[story])
    categories = list(STANDING_LISTS)
    own_lists = lists[[categories.index(plot.category) for plot in plots]]
    listing = (step > 0) & world.chance(0.06, len(editor))
    topics = np.where(listing, own_lists[story], topics)
    styles = np.array([STYLE_NUMBERS[plot.category] for plot in plots], dtype=np.int64)[story]
    # Only one person has died.
    styles[(styles == STYLE_NUMBERS["biography"]) & (topics != leads[story])] = STYLE_NUMBERS["tribute"]
    styles = np.where(listing, STYLE_NUMBERS["list"], styles)

    saves = world.heavy_tail(len(editor), scale=1.2, shape=2.3, most=8)
    seconds, visit, save = world.runs(arrivals, saves, median_gap=100)
    undoing = (save == 0) & ~founding[editor[visit]] & world.chance(0.04, len(visit))
    styles = np.where(undoing, STYLE_NUMBERS["revert"], styles[visit])
    draft = world.draft(seconds, homes[editor[visit]], topics[visit], editors[editor[visit]], styles)
    return draft.filter(pl.Series(seconds < world.seconds)).head(world.edits)


def _spread(world: World, count: int) -> Floats:
    return (world.rng.permutation(count) + 0.5) / max(count, 1)


def _crowd_sizes(world: World, count: int) -> Ints:
    """Each story's editors: a power law, from a handful to hundreds."""
    extra = np.minimum(_FEWEST_EDITORS / _spread(world, count) ** 0.85, _MOST_EDITORS) - _FEWEST_EDITORS
    room = world.edits / _EDITS_PER_STORY_EDITOR - count * _FEWEST_EDITORS
    sizes: Ints = _FEWEST_EDITORS + (extra * min(1, room / max(extra.sum(), 1))).astype(np.int64)
    return sizes


def _name_pages(world: World, plots: list[Plot], page_counts: Ints, starts: Ints) -> Ints:
    """Give each story consecutive topics, with titles and labels, and return the first of each."""
    topics = world.new_topics(int(page_counts.sum()))
    names = dict(zip(topics.tolist(), full_names(topics), strict=True))
    leads: Ints = topics[np.cumsum(page_counts) - page_counts]
    first_place = world.places_taken + int(world.rng.integers(1000))
    world.places_taken = first_place + len(plots)
    stories = zip(plots, leads.tolist(), page_counts.tolist(), starts.tolist(), strict=True)
    for number, (plot, lead, pages, start) in enumerate(stories):
        began = world.start + timedelta(seconds=start)
        place, titles = word(first_place + number), plot.titles.split("|")
        story, why = f"{place.lower()}-{plot.category}", f"Simulated story planted at {began:%Y-%m-%dT%H:%M:%SZ}"
        for topic in range(lead, lead + pages):
            title = titles[min(topic - lead, len(titles) - 1)]
            world.titles[topic] = title.format(year=began.year, place=place, hero=names[lead], name=names[topic])
            world.labels.append(PlantedLabel(topic, "event", story, plot.category, why, plot.news))
        if plot.wordings:
            world.reports[lead] = place, plot.wordings
        if plot.new_lead:
            world.created.append(lead)
    return leads

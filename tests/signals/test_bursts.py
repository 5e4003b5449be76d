import itertools
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikiquake.signals.bursts import burst_states, bursting_days


def path_cost(path, counts, totals, scaling, cost):
    """The model as Kleinberg states it."""
    base, price = sum(counts) / sum(totals), 0.0
    for before, state, hits, trials in zip((0, *path), path, counts, totals, strict=False):
        rate = base * scaling ** int(state)
        if rate >= 1:
            return math.inf
        price += max(state - before, 0) * cost * math.log(len(counts) + 1)
        price -= math.log(math.comb(trials, hits)) + hits * math.log(rate) + (trials - hits) * math.log(1 - rate)
    return price


bins = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 200)), min_size=2, max_size=5)
models = st.fixed_dictionaries(
    {"scaling": st.sampled_from([1.5, 2.0, 4.0]), "cost": st.sampled_from([0.2, 1.0]), "states": st.integers(1, 3)}
)


@given(bins, models)
def test_the_path_is_as_cheap_as_any_found_by_exhaustive_search(bins, model):
    counts, totals = [hits for hits, _ in bins] + [1], [hits + misses for hits, misses in bins] + [9]
    (path,) = burst_states(np.array([counts]), np.array(totals), **model).tolist()
    every = itertools.product(range(model["states"] + 1), repeat=len(counts))
    best = min(path_cost(other, counts, totals, model["scaling"], model["cost"]) for other in every)
    assert path_cost(path, counts, totals, model["scaling"], model["cost"]) == pytest.approx(best)


@given(st.integers(0, 1000), models)
def test_skipping_quiet_pages_changes_no_burst(seed, model):
    counts = np.random.default_rng(seed).negative_binomial(0.2, 0.15, (40, 12))
    totals = counts.sum(axis=0)
    page, day = counts.nonzero()
    volumes = pl.DataFrame({"page": page, "day": day, "edits": counts[page, day]})
    expected = np.argwhere(burst_states(counts, totals, **model)).tolist()
    assert bursting_days(volumes, totals, **model).rows() == list(map(tuple, expected))


def test_a_planted_burst_is_found_and_a_busy_day_for_the_whole_wiki_is_not():
    totals = np.array([1000] * 5 + [5000] + [1000] * 4)
    planted, proportional = [1, 1, 30, 20, 1, 5, 1, 1, 1, 1], totals // 100
    states = burst_states(np.array([planted, proportional, totals]), totals, scaling=1.5, cost=1.0, states=3)
    assert np.argwhere(states).tolist() == [[0, 2], [0, 3]]

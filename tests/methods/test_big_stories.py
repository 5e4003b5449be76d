import numpy as np
import pytest
from watching import play, queued, stored

from benchmarks.election import election_night
from wikiquake import read_edits
from wikiquake.methods import causal
from wikiquake.methods.coedit import densest
from wikiquake.methods.coedit.graph import CoeditGraph
from wikiquake.methods.fused import Fused
from wikiquake.sources.feed import Batch


@pytest.mark.parametrize("by_focus", [False, True])
def test_both_ways_of_peeling_find_the_same_subgraph(monkeypatch, by_focus):
    for seed in range(100):
        chance = np.random.default_rng(seed)
        pages, editors = chance.integers(5, 60, size=2)
        entries = np.unique(chance.integers([pages, editors], size=(3 * editors, 2)), axis=0)
        page, editor = chance.permutation(entries).T
        graph = CoeditGraph.of(page, editor, 1 / np.maximum((np.bincount(editor) - 1) * by_focus, 1))
        found = []
        for cost in (0, 10**9):
            monkeypatch.setattr(densest, "_ENTRIES_AN_EDGE", cost)
            subgraph = densest.densest_subgraph(graph)
            found.append((subgraph.pages.tolist(), subgraph.density))
        assert found[0] == found[1]


def test_a_watched_election_night_is_announced_at_most_three_times(tmp_path):
    path, edits = tmp_path / "watch.db", read_edits(election_night(1600))
    play(path, [Batch(edits=part) for part in edits.iter_slices(80)])
    assert max(len(event.pages) for event in stored(path)) > 100
    assert 1 <= sum(alert["kind"] == "story" for alert in queued(path)) <= 3


def test_a_big_story_is_not_told_anew_for_each_page_that_joins():
    _, changes = causal.step(causal.State(Fused().tracker()), read_edits(election_night(2400)))
    assert len(changes) < len(changes[-1].pages) / 3

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikiquake.methods.coedit.densest import densest_subgraph
from wikiquake.methods.coedit.graph import CoeditGraph

# Each editor is a set of pages and a weight.
small_graphs = st.lists(
    st.tuples(st.sets(st.integers(0, 8), min_size=2, max_size=5), st.sampled_from([0.1, 1 / 3, 0.5, 1.0, 2.0])),
    min_size=1,
    max_size=12,
)


def incidence(editors):
    entries = np.array([(page, editor) for editor, (pages, _) in enumerate(editors) for page in sorted(pages)])
    return CoeditGraph.of(entries[:, 0], entries[:, 1], np.array([float(weight) for _, weight in editors]))


def cliques(editors):
    graph = nx.Graph()
    for pages, weight in editors:
        for pair in combinations(pages, 2):
            graph.add_edge(*pair, weight=weight + graph.edges.get(pair, {"weight": 0})["weight"])
    return graph


def density(editors, chosen):
    shared = [(len(set(pages) & set(chosen)), weight) for pages, weight in editors]
    return sum(weight * pages * (pages - 1) / 2 for pages, weight in shared) / len(chosen)


def optimum(editors):
    pages = set().union(*(pages for pages, _ in editors))
    return max(density(editors, chosen) for size in range(len(pages)) for chosen in combinations(pages, size + 1))


@given(small_graphs)
def test_the_incidence_is_the_graph_of_cliques(editors):
    graph, explicit = incidence(editors), cliques(editors)
    pages = sorted(explicit)
    assert graph.pages.tolist() == pages
    assert graph.degrees.tolist() == pytest.approx([explicit.degree(page, "weight") for page in pages])
    weights = graph.weights_among(np.arange(len(graph)))
    assert np.triu(weights, 1) == pytest.approx(np.triu(nx.to_numpy_array(explicit, pages), 1))
    parts = sorted(sorted(part) for part in nx.connected_components(explicit))
    assert [part.pages.tolist() for part in graph.components()] == parts


@settings(max_examples=150)
@given(small_graphs)
def test_one_pass_reaches_half_the_optimum_and_many_reach_it(editors):
    graph, best = incidence(editors), optimum(editors)
    greedy, refined = densest_subgraph(graph), densest_subgraph(graph, passes=100)
    assert greedy.density == pytest.approx(density(editors, greedy.pages.tolist()))
    assert greedy.density >= best / 2
    assert density(editors, refined.pages.tolist()) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(20))
def test_skipping_steps_loses_nothing_against_peeling_page_by_page(seed):
    rng = np.random.default_rng(seed)
    editors = [(rng.choice(60, rng.integers(2, 7), replace=False).tolist(), rng.random()) for _ in range(40)]
    explicit, plain = cliques(editors), 0
    while explicit:
        plain = max(plain, explicit.size("weight") / len(explicit))
        explicit.remove_node(min(explicit.degree(weight="weight"), key=lambda pair: pair[1])[0])
    assert densest_subgraph(incidence(editors)).density >= plain - 1e-9


def test_more_passes_find_what_greedy_peeling_misses():
    # Boob et al.'s hard case: the bipartite part is densest, but its many light pages are peeled first.
    bipartite = [({hub, leaf}, 1) for hub in range(3) for leaf in range(3, 33)]
    decoys = [(range(first, first + 5), 1) for first in range(33, 83, 5)]
    graph = incidence(bipartite + decoys)
    assert densest_subgraph(graph).density < 90 / 33
    assert densest_subgraph(graph, passes=10).pages.tolist() == list(range(33))


def test_a_heavy_pair_beats_a_larger_light_clique():
    assert densest_subgraph(incidence([(range(6), 1), ({6, 7}, 6)])).pages.tolist() == [6, 7]


def test_a_sweep_of_five_billion_edges_is_never_spelled_out():
    densest = densest_subgraph(incidence([(range(100_000), 1), (range(99_990, 100_010), 1)]))
    assert densest.pages.tolist() == list(range(100_000))


def test_a_graph_without_edges_has_no_densest_subgraph():
    densest = densest_subgraph(incidence([({0}, 1), ({1}, 1)]))
    assert (len(densest), densest.density) == (0, 0)

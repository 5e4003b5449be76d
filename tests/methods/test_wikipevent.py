import itertools
import math
from datetime import date

import networkx as nx
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import at, edit, table

from wikiquake import InputError
from wikiquake.methods.wikipevent import CoburstAncestor, CoburstEntity, CoburstPmi, CoburstText, Coreference
from wikiquake.methods.wikipevent.cliques import maximal_cliques
from wikiquake.methods.wikipevent.similarity import jaccard_pairs, pmi_pairs
from wikiquake.model.history import PAGE_DAY_SCHEMA, History

DAY = 24 * 60
PUBLISHED = Coreference(as_published=True)


def on(day, title, user="Ann", minute=0, **columns):
    return edit(day * DAY + 60 + minute, title, user, **{"links": [], "words": [], **columns})


def link(day, title, *targets, **columns):
    return on(day, title, links=list(targets), **columns)


def crowd(day, title, editors=12, **columns):
    return [on(day, title, f"{title} {day} {n}", 5 + n, **columns) for n in range(editors)]


BACKGROUND = [on(day, f"Quiet {day} {n}", f"Gnome{n}") for day in range(23) for n in range(20)]


def found(method, rows, ontology=None, **tables):
    return method.detect(History(table([*BACKGROUND, *rows]), **tables), ontology)


def groups(method, rows, ontology=None, **tables):
    return sorted("".join(sorted(page.title for page in e.pages)) for e in found(method, rows, ontology, **tables))


def test_a_mutual_link_is_an_event_for_the_days_of_its_edits():
    (event,) = found(PUBLISHED, [link(3, "A", "B"), link(5, "B", "A", "C"), on(4, "B", "Bo"), on(4, "C")])
    assert (event.start, event.end.date(), event.detected_at) == (at(3 * DAY), date(2031, 3, 9), at(6 * DAY))
    assert [(page.title, page.edits, page.editors) for page in event.pages] == [("B", 2, 2), ("A", 1, 1)]
    assert ([(edge.source, edge.target, edge.kind) for edge in event.edges], event.confidence) == (
        [(0, 1, "link")],
        None,
    )


@pytest.mark.parametrize(("lag", "expected"), [(0, ["AB"]), (7, ["AB"]), (8, [])])
def test_delta_applies_once(lag, expected):
    assert groups(PUBLISHED, [link(3, "A", "B"), link(3 + lag, "B", "A")]) == expected


def test_a_chain_is_two_cliques():
    assert groups(PUBLISHED, [link(3, "A", "B"), link(3, "B", "A", "C"), link(3, "C", "B")]) == ["AB", "BC"]


def by_the_paper(graphs, clusters_of, merges):
    """Algorithm 1 as the prose gives it, on networkx graphs. A cluster is its pages and its edges."""
    events, running = [], []
    for graph in graphs:
        fresh = [(set(pages), set(map(frozenset, graph.subgraph(pages).edges))) for pages in clusters_of(graph)]
        both = running + fresh
        joined = nx.empty_graph(len(both))
        joined.add_edges_from(
            (a, b) for a in range(len(running)) for b in range(len(running), len(both)) if merges(both[a], both[b])
        )
        alive = []
        for group in nx.connected_components(joined):
            pages = set().union(*(both[n][0] for n in group))
            edges = set().union(*(both[n][1] for n in group if n >= len(running)))
            (alive if edges else events).append((pages, edges))
        running = alive
    return {"".join(sorted(pages)) for pages, _ in events + running}


letters = st.sampled_from("ABCDEF")


@given(
    st.lists(st.tuples(st.integers(0, 22), letters, st.sets(letters)), max_size=40),
    st.integers(0, 7),
    st.sampled_from([0.5, 0.8]),
)
def test_coreference_agrees_with_the_definitions(links, delta, gamma):
    def graph(first):
        arcs = [
            (page, target)
            for day, page, targets in links
            if first <= day <= first + delta
            for target in targets - {page}
        ]
        return nx.Graph(arc for arc in arcs if arc[::-1] in arcs)

    expected = by_the_paper(
        map(graph, range(23)), nx.find_cliques, lambda a, b: len(a[0] & b[0]) / len(a[0] | b[0]) >= gamma
    )
    method = Coreference(as_published=True, delta_days=delta, gamma=gamma)
    assert set(groups(method, [link(day, page, *sorted(targets)) for day, page, targets in links])) == expected


@given(st.dictionaries(st.tuples(st.integers(0, 22), letters), st.sampled_from("xy"), max_size=25), st.integers(0, 7))
def test_coburst_agrees_with_the_definitions(bursts, delta):
    bursts = {key: word for key, word in bursts.items() if sum(page == key[1] for _, page in bursts) <= 5}

    def graph(first):
        pairs = itertools.combinations([key for key in bursts if first <= key[0] <= first + delta], 2)
        return nx.Graph((a[1], b[1]) for a, b in pairs if a[0] == b[0] and bursts[a] == bursts[b])

    expected = by_the_paper(map(graph, range(23)), nx.connected_components, lambda a, b: a[1] & b[1])
    rows = [row for (day, page), word in bursts.items() for row in crowd(day, page, 40, words=[word])]
    steady = [on(day, "Steady", minute=n % 600) for day in range(23) for n in range(600)]
    assert set(groups(CoburstText(as_published=True, delta_days=delta), rows + steady)) == expected


@given(
    st.dictionaries(st.tuples(st.integers(0, 8), st.integers(0, 1)), st.sets(letters, min_size=1)),
    st.sampled_from([0.1, 1 / 3, 0.6, 1.0]),
)
def test_jaccard_pairs_are_those_of_comparing_all(bags, theta):
    rows = [(page, day, token) for (page, day), tokens in bags.items() for token in tokens]
    frame = pl.DataFrame(rows, {"page": pl.UInt32, "day": pl.Int32, "token": pl.String}, orient="row")
    every = (
        (a, b, len(bags[a] & bags[b]) / len(bags[a] | bags[b])) for a, b in itertools.combinations(sorted(bags), 2)
    )
    expected = {(a[1], a[0], b[0], index) for a, b, index in every if a[1] == b[1] and index >= theta}
    assert set(jaccard_pairs(frame, theta).rows()) == expected


def test_pmi_matches_a_count_by_hand():
    arcs = [(1, 8), (1, 9), (2, 8), (2, 9), (3, 8), *((4, n) for n in range(10, 25))]
    links = pl.DataFrame(arcs, ["page", "target"], orient="row").with_columns(day=0)
    bursts = pl.DataFrame({"page": [8, 9, 10]}).with_columns(day=0)
    assert pmi_pairs(links, bursts, 1.0, 1).rows() == [(0, 8, 9, pytest.approx(math.log((2 / 20) / (3 / 20 * 2 / 20))))]


@pytest.mark.parametrize("gaps", [False, True])
def test_a_navigation_list_of_hundreds_is_one_clique(gaps):
    # Without a perfect matching, the graph has 2**150 maximal cliques.
    pairs = [(a, b) for a, b in itertools.combinations(range(300), 2) if not (gaps and a % 2 == 0 and b == a + 1)]
    edges = pl.DataFrame([*pairs, (0, 900), (901, 902)], ["one", "other"], orient="row")
    assert set(maximal_cliques(edges)) == {frozenset(range(300)), frozenset({0, 900}), frozenset({901, 902})}


@pytest.mark.parametrize("density", [0.05, 0.3, 0.6, 0.95])
def test_maximal_cliques_are_those_of_networkx(density):
    for seed in range(25):
        graph = nx.Graph(nx.gnp_random_graph(18, density, seed).edges)
        edges = pl.DataFrame(list(graph.edges), ["one", "other"], orient="row")
        assert sorted(map(sorted, maximal_cliques(edges))) == sorted(map(sorted, nx.find_cliques(graph)))


def test_thousands_of_identical_bags_stay_one_component_with_few_edges():
    bags = pl.DataFrame({"page": pl.int_range(5000, eager=True, dtype=pl.UInt32)}).with_columns(
        day=0, token=pl.lit("x")
    )
    graph = nx.Graph(jaccard_pairs(bags, 1.0).select("one", "other").rows())
    assert (len(graph), nx.is_connected(graph), graph.size() < 6000) == (5000, True, True)


STORY = [*crowd(9, "A"), *crowd(9, "B", 4)]
MUTUAL = [link(9, "A", "B"), link(10, "B", "A")]


@pytest.mark.parametrize(
    "trap",
    [
        pytest.param(MUTUAL, id="quiet pages"),
        pytest.param(
            [*MUTUAL, *(row for day in range(23) for page in "AB" for row in crowd(day, page))], id="always busy"
        ),
        pytest.param([*STORY, MUTUAL[0], link(10, "B", "A", user="LinkBot")], id="bot"),
        pytest.param(
            [*STORY, MUTUAL[0], on(2, "B", sha1="1"), on(4, "B", "Vandal", sha1="0"), link(8, "B", "A", sha1="1")],
            id="blanked and restored",
        ),
        pytest.param(
            [*STORY, MUTUAL[0], on(8, "B", "Vandal", delta=-900, size=0), link(8, "B", "A", minute=1, delta=1200)],
            id="blanked and rewritten",
        ),
        pytest.param(
            [*STORY, MUTUAL[0], link(10, "B", "A", delta=9), on(10, "B", "Bo", 1, delta=-9)], id="spam reverted"
        ),
    ],
)
def test_the_corrections_see_through_what_fools_the_paper(trap):
    assert (groups(PUBLISHED, trap), groups(Coreference(), trap)) == (["AB"], [])


@pytest.mark.parametrize(("editors", "expected"), [(3, []), (6, ["ABCDE"])])
def test_one_editors_many_links_are_a_navigation_list_unless_every_page_is_crowded(editors, expected):
    rows = [row for page in "ABCDE" for row in (*crowd(9, page, editors), link(9, page, *"ABCDE"))]
    assert (groups(Coreference(max_editor_pairs=0), rows), groups(Coreference(), rows)) == (["ABCDE"], expected)


def test_a_link_stands_through_blankings_and_a_removal_that_was_undone():
    hashes = [(1, "a"), (2, "blank"), (3, "a"), (11, "a"), (12, "b"), (15, "blank"), (16, "b")]
    rows = [*STORY, MUTUAL[0], link(10, "B", "A", sha1="b"), *(on(day, "B", sha1=sha1) for day, sha1 in hashes)]
    assert groups(Coreference(), rows) == ["AB"]


def test_a_page_that_was_merged_later_keeps_its_event():
    assert groups(
        Coreference(), STORY + MUTUAL, redirects=pl.DataFrame({"wiki": "enwiki", "title": "B", "target": "C"})
    ) == ["AB"]


def test_a_big_storys_words_are_no_boilerplate():
    rows = [row for page in range(40) for row in crowd(9, f"Page {page}", words=["toll"])]
    rows += [on(day, "Steady", minute=n) for day in range(23) for n in range(600)]
    assert [len(event.pages) for event in found(CoburstText(), rows)] == [40]


def test_the_default_finds_a_story_also_through_a_redirect():
    rows = [*STORY, link(9, "A", "Bee"), MUTUAL[1]]
    redirects = pl.DataFrame({"wiki": "enwiki", "title": "Bee", "target": "B"})
    assert (groups(PUBLISHED, rows, redirects=redirects), groups(Coreference(), rows, redirects=redirects)) == (
        [],
        ["AB"],
    )


def test_a_growing_clique_is_one_event_by_default():
    rows = [*STORY, *crowd(10, "C"), link(9, "A", "B"), link(9, "B", "A"), *(link(10, page, *"ABC") for page in "ABC")]
    assert (groups(PUBLISHED, rows), groups(Coreference(), rows)) == (["AB", "ABC"], ["ABC"])


def test_as_published_an_edit_is_the_days_net_difference():
    def days(*touched):
        rows = [("enwiki", page, None, at(day * DAY).date(), [], links, None) for day, page, links in touched]
        return pl.DataFrame(rows, PAGE_DAY_SCHEMA, orient="row")

    assert groups(PUBLISHED, MUTUAL, page_days=days((9, "A", []), (10, "B", ["A"]))) == []
    assert groups(PUBLISHED, [on(9, "A"), on(10, "B")], page_days=days((9, "A", ["B"]), (10, "B", ["A"]))) == ["AB"]


class Types:
    def classes(self, wiki, titles):
        return pl.DataFrame({"title": ["A", "B", "C"], "entity_class": ["person", "group", None]})

    def ancestors(self, wiki, titles, levels=3):
        return pl.DataFrame({"title": ["X", "Y", "Z"], "ancestors": [["singer"], ["singer"], ["river"]]})


def test_the_papers_datasets_are_filters():
    rows = [*(link(9, page, *"ABC") for page in "ABC"), *crowd(2, "A", 50), *crowd(2, "B", 49), *crowd(2, "C", 50)]
    assert groups(Coreference(as_published=True, entities_only=True), rows, Types()) == ["AB"]
    assert groups(Coreference(as_published=True, over_edits=50), rows) == ["AC"]


@pytest.mark.parametrize("as_published", [False, True])
def test_each_similarity_joins_its_own_pair(as_published):
    added = {"A": (["X"], ["toll"]), "B": (["X"], ["vote"]), "C": (["Y"], ["toll"]), "D": (["Z"], []), "E": ([], [])}
    rows = [row for page, (links, words) in added.items() for row in crowd(9, page, 15, links=links, words=words)]
    rows += [link(9, "Hub", "D", "E"), link(9, "Portal", "D", "E"), *(link(9, f"Other {n}", "W") for n in range(9))]
    rows += [on(day, "Steady", minute=n) for day in range(23) for n in range(300)]
    methods = (CoburstText, CoburstEntity, CoburstAncestor, CoburstPmi)
    assert [groups(method(as_published=as_published), rows, Types()) for method in methods] == [
        ["AC"],
        ["AB"],
        ["ABC"],
        ["DE"],
    ]


@pytest.mark.parametrize(
    ("method", "message"),
    [(Coreference(), "`links`.*XML"), (CoburstText(), "`words`.*--words"), (CoburstAncestor(), "wikiquake index")],
)
def test_a_method_names_what_it_lacks_and_where_to_get_it(method, message):
    with pytest.raises(InputError, match=message):
        method.detect(History(table([edit(0, "A", "Ann")])))


@pytest.mark.parametrize("method", [Coreference, CoburstText, CoburstEntity, CoburstAncestor, CoburstPmi])
def test_one_edit_or_none_is_no_event(method):
    assert method().detect(History(table([on(0, "A")])), Types()) == method().detect(History(table([])), Types()) == []

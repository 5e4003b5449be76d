from contextlib import closing
from xml.sax.saxutils import escape

import polars as pl
import pytest
from planted import table
from watching import burst, bytes_on_disk, play, stored

from wikiquake import detect, read_edits
from wikiquake.batch import descriptions
from wikiquake.live.lookups import Lookups
from wikiquake.live.moves import MovesAndDeletions
from wikiquake.live.store import Store
from wikiquake.methods.fused import Fused
from wikiquake.sources.api.page_facts import PageFacts, ask_about, ask_languages
from wikiquake.sources.feed import Batch, Move, Suppression
from wikiquake.titles import TitleRules
from wikiquake.wikitext.page_facts import FactReader


def in_order(*bursts):
    return table([row for rows in bursts for row in rows]).sort("timestamp")


def answer(path, *answers):
    with closing(Store(path, write=True)) as store:
        lookups = Lookups(store)
        for facts in answers:
            lookups._answers.put(("enwiki", facts))
        lookups.collect()


def test_facts_are_read_from_the_text():
    text = """{{Short description|Flood & landslide}}
The [[river_Vell|river]] rose.<!-- [[Hidden]] --> [[File:A.jpg|thumb]]
== More ==
[[Elsewhere]] [[:Category:Mentioned]] [[:fr:Cited]] [[doi:10.1/2]] [[CSI: Velmora]]
[[Kategorie:floods in Velmora|*]] <!-- [[Category:Old]] -->
[[en:Velmora flood]] [[it:Velmora#Storia]]"""
    facts = FactReader("dewiki", TitleRules.for_wiki("dewiki")).read(escape(text).encode())
    assert facts == ("Flood & landslide", ["Floods in Velmora"], ["River Vell"], ["enwiki:Velmora flood"])


def test_answers_are_gathered_over_continuations():
    class Api:
        def query(self, params):
            if params["prop"] == "langlinks":
                assert params["titles"] == ["Flood"]
                links = [{"lang": "de", "title": "Flut"}, {"lang": "fr", "title": "Crue"}]
                return [{"query": {"pages": [{"title": "Flood", "langlinks": links}]}}]
            assert params["pltitles"] == ["Lead", "Flood", "Dam"]
            parts = [
                {"title": "Flood", "description": "A flood", "categories": [{"title": "Category:A: B"}]},
                {"title": "Flood", "categories": [{"title": "Category:C"}], "links": [{"title": "Lead"}]},
                {"title": "Dam", "pageprops": {"wikibase_item": "Q1"}},
            ]
            return [{"query": {"pages": [part]}} for part in parts]

    pages = list(ask_about(Api(), ["Flood", "Dam"], ["Lead"]))
    assert pages[0] == PageFacts("Flood", description="A flood", categories=["A: B", "C"], links=["Lead"])
    assert [page.languages for page in ask_languages(Api(), pages, {"dewiki"})] == [["dewiki:Flut"]]


@pytest.mark.parametrize(("links", "sizes"), [(None, [1, 1]), (["enwiki:Velmora"], [2]), (["frwiki:Velmora"], [1, 1])])
def test_a_language_link_ties_pages_that_have_no_item(links, sizes):
    other = burst("Wellmohr", 14, who="Other", wiki="dewiki", page_languages=links)
    assert [len(event.pages) for event in detect(in_order(burst("Velmora", 14), other))] == sizes


def test_links_that_pages_already_had_help_to_join_them():
    def sizes(**links):
        one = burst("Velmora", 14, page_links=links.get("one"))
        other = burst("Tessaly Bridge", 14, who="Other", page_links=links.get("other"))
        shared = [row | {"title": "Tessaly Bridge", "page_links": None} for row in burst("Velmora", 1)]
        return [len(event.pages) for event in detect(in_order(one, other, shared))]

    assert sizes() == [1, 1]
    assert sizes(one=["Tessaly Bridge"], other=["Velmora"]) == [2]


def test_the_log_has_the_answers_and_a_suppression_erases_them(tmp_path):
    path, libel = tmp_path / "watch.db", "Jane Roe is a thief"
    play(path, [Batch(edits=table(burst("Velmora", 10, 100, who="Early")))], ends=False)
    names = {"links": [libel, "Dam"], "languages": ["dewiki:Wellmohr"], "categories": [libel, "Floods in Peru"]}
    answer(path, PageFacts("Velmora", description=f"Where {libel}", **names))
    play(path, [Batch(edits=table(burst("Velmora", 10)))])
    edits = read_edits(path)
    assert edits["page_links"].to_list() == [None] * 10 + [[libel, "Dam"]] * 10
    _, facts = descriptions.run(Fused().tracker(), [edits])
    assert facts["description", "categories"].rows() == [(f"Where {libel}", names["categories"])]
    assert list(detect(path)) == stored(path)

    play(path, [Batch(news=[Suppression(wiki="enwiki", title=libel, rev_id=None, after=0)])], ends=False)
    assert read_edits(path)["page_links"][-1].to_list() == ["Dam"]
    assert b"thief" not in bytes_on_disk(path)


def test_the_pages_of_stories_are_asked_about_first_and_only_so_many(tmp_path):
    with closing(Store(tmp_path / "watch.db", write=True)) as store:
        lookups = Lookups(store)
        lookups.ask([("enwiki", f"Page {number}") for number in range(500)], [("enwiki", "Page 400")])
        assert lookups._questions.qsize() == 100
        assert lookups._questions.get() == ("enwiki", "Page 400")


def test_the_move_of_a_running_story_outlasts_pruning(tmp_path):
    path = tmp_path / "watch.db"
    edits = in_order(burst("Velmora", 10), burst("Quiet", 1, who="Other")).with_columns(page_id=pl.lit(None, pl.Int64))
    moves = [Move(wiki="enwiki", title=title, new_title=f"New {title}", after=11) for title in ("Velmora", "Quiet")]
    play(path, [Batch(edits=edits, news=moves)], ends=False)
    with closing(Store(path, write=True)) as store:
        MovesAndDeletions(store).prune(2**40, [("enwiki", "Velmora")])
        assert store.sql.execute("SELECT shown FROM fates").fetchall() == [("New Velmora",)]

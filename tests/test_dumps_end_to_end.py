import json

import pytest
from planted import edit, table

from wikiquake import detect, simulate
from wikiquake.evaluation.labels import read_labels, score
from wikiquake.evaluation.simulation import write_simulation
from wikiquake.extraction import extract
from wikiquake.knowledge import build_index

WIKIPEVENT = ["coreference", "coburst-text", "coburst-entity", "coburst-ancestor", "coburst-pmi"]


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wiki")
    write_simulation(simulate(edits=24_000, days=23, stories=30, links=True, seed=11), folder / "wiki.xml")
    extract([folder / "wiki.xml"], folder / "tables", words=True, jobs=1)
    build_index([folder / "wiki.types.tsv"], folder / "index")
    return folder


PERIOD = {"start": "2040-03-05", "end": "2040-03-27"}


@pytest.mark.parametrize(
    ("method", "as_published"), [("coreference", True), *((method, False) for method in WIKIPEVENT)]
)
def test_xml_and_parquet_give_the_same_events(wiki, method, as_published):
    options = {"as_published": as_published, "index": wiki / "index", **PERIOD}
    assert list(detect(wiki / "wiki.xml", method, **options)) == list(detect(wiki / "tables", method, **options)) != []


def test_the_corrections_find_the_planted_stories_and_not_the_traps(wiki):
    labels = read_labels(wiki / "wiki.labels.tsv")
    published, corrected = (
        score([(detect(wiki / "tables", "coreference", as_published=as_published, **PERIOD), labels)])
        for as_published in (True, False)
    )
    assert published.precision < 0.7
    assert corrected.precision >= 0.9
    assert corrected.recall >= 0.9


def test_fused_ties_pages_by_a_dumps_links(wiki):
    assert "link" in {edge.kind for event in detect(wiki / "tables") for edge in event.edges}


def test_an_index_joins_languages_and_gives_categories(tmp_path):
    pages = {"enwiki": "Orla Venn", "dewiki": "Orla Wenn"}
    sports_competition = {"snaktype": "value", "datavalue": {"value": {"numeric-id": 13406554}}}
    item = {
        "type": "item",
        "id": "Q7",
        "claims": {"P31": [{"mainsnak": sports_competition, "rank": "normal"}]},
        "sitelinks": {wiki: {"site": wiki, "title": title} for wiki, title in pages.items()},
    }
    (tmp_path / "items.json").write_text(f"[\n{json.dumps(item)}\n]\n")
    build_index([tmp_path / "items.json"], tmp_path / "index")
    edits = table(
        edit(n, title, f"{wiki}{n}", wiki=wiki, delta=50 + n) for wiki, title in pages.items() for n in range(8)
    )
    assert [event.category for event in detect(edits)] == [None, None]
    detection = detect(edits, index=tmp_path / "index")
    assert [(event.category, len(event.pages)) for event in detection] == [("sport", 2)]
    assert detection.manifest.knowledge is not None


def test_encyclopedia_building_on_a_real_wiki_is_rarely_an_event(real_data):
    dump = real_data / "dumps" / "chwiki-latest-pages-meta-history.xml.7z"
    assert 5 * len(detect(dump, "coreference")) <= len(detect(dump, "coreference", as_published=True)) > 20

import bz2
import gzip
import itertools
import json
import lzma
import random

import networkx as nx
import polars as pl
import pytest
from made_up_ontology import CLASSES, TITLES, WORLD, dump, entity
from typer.testing import CliRunner

from wikiquake.cli import app
from wikiquake.errors import InputError
from wikiquake.knowledge import build_index, building, open_index
from wikiquake.sources import spool
from wikiquake.sources.files import input_file as files

YAGO3 = [
    ("<Ada_Vale>", "rdf:type", "<wikicat_Norland_footballers>"),
    ("<Ada_Vale>", "owl:sameAs", "<http://www.wikidata.org/entity/Q9001>"),
    ("<Ada_Vale>", "<redirectedFrom>", '"A. \\"Ace\\" Vale"@eng'),
    ("<Ada_Vale>", "rdfs:label", '"rdf:type <Nothing>"@eng'),
    ("<AB/CD_\\u0022Live\\u0022>", "rdf:type", "<wordnet_album_106591815>"),
    ("<Tor,_Norland>", "rdf:type", "<wordnet_location_100027167>"),
    ("<Tor,_Norland>", "<hasWikipediaUrl>", "<http://fr.wikipedia.org/wiki/Tor_(cit%C3%A9)>"),
    ("<de/Überort>", "rdf:type", "<wordnet_location_100027167>"),
    ("<wikicat_Norland_footballers>", "rdfs:subClassOf", "<wordnet_athlete_109820263>"),
    ("<wordnet_athlete_109820263>", "rdfs:subClassOf", "<wordnet_person_100007846>"),
]
YAGO45 = """@prefix yago: <http://yago-knowledge.org/resource/> .
yago:Cy_Reed_Jr\trdf:type\tyago:Minister\t.
yago:Cy_Reed_Jr\towl:sameAs\twd:Q9100\t.
yago:Cy_Reed_Jr\tschema:url\t"https://en.wikipedia.org/wiki/Cy_Reed,_Jr."^^xsd:anyURI\t.
yago:Cy_Reed_Jr\tschema:url\t"https://reed.example/"^^xsd:anyURI\t.
yago:Cy_Reed_Jr\tschema:mainEntityOfPage\t<https://zh-min-nan.wikipedia.org/wiki/C%C3%BD>\t.
yago:Minister\trdfs:subClassOf\tyago:Renamed\t.
yago:Renamed
\t\trdfs:subClassOf schema:Person ;
\t\tys:fromClass wd:Q1, wd:Q82955 .
"""


def tsv(path, facts=YAGO3):
    path.write_text("".join(f"<id_{n}>\t{s}\t{p}\t{o}\t\n" for n, (s, p, o) in enumerate(facts)), encoding="utf-8")
    return path


def turtle(path, facts=YAGO3):
    path.write_text("".join(f"#@ <id_{n}>\n{s}\t{p}\t{o} .\n" for n, (s, p, o) in enumerate(facts)), encoding="utf-8")
    return path


def ask(lookup, *titles, wiki="enwiki", path=None, **options):
    with open_index(path) as index:
        return getattr(index, lookup)(wiki, pl.Series(titles), **options).rows()


@pytest.fixture
def world(tmp_path):
    return dump(tmp_path / "world.json", WORLD)


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress])
def test_a_wikidata_dump(world, compress):
    world.write_bytes(compress(world.read_bytes()))
    assert build_index([world]).notes == ()
    assert ask("classes", *TITLES) == CLASSES
    assert ask("items", "Ada Vale (Fußballerin)", "Loop", wiki="dewiki") == [("Ada Vale (Fußballerin)", "Q9001")]
    assert ask("ancestors", "Loop", "Untyped", levels=10**9) == [("Loop", ["Q8005", "Q8006"]), ("Untyped", [])]
    assert [ask(lookup) for lookup in ("items", "classes", "ancestors", "redirects")] == [[]] * 4


@pytest.mark.parametrize("write", [tsv, turtle])
def test_yago_3(tmp_path, write):
    assert build_index([write(tmp_path / "yago")]).notes == ()
    assert ask("classes", "Ada Vale", 'AB/CD "Live"', "wordnet athlete 109820263") == [
        ('AB/CD "Live"', None, "entertainment"),
        ("Ada Vale", "person", "sport"),
    ]
    assert ask("items", "Ada Vale", "Tor, Norland") == [("Ada Vale", "Q9001"), ("Tor, Norland", "yago:Tor,_Norland")]
    assert ask("items", "Tor (cité)", wiki="frwiki") == [("Tor (cité)", "yago:Tor,_Norland")]
    assert ask("classes", "Überort", wiki="dewiki") == [("Überort", "location", None)]
    assert ask("redirects", 'A. "Ace" Vale', "Ada Vale") == [('A. "Ace" Vale', "Ada Vale")]


def test_a_byte_order_mark_windows_lines_and_any_fact_id(tmp_path):
    (tmp_path / "yago").write_bytes(b"\xef\xbb\xbf\t<A>\trdf:type\t<b>\t\r\n 7 \t<A>\trdf:type\t<c>\r\n")
    build_index([tmp_path / "yago"])
    assert ask("ancestors", "A") == [("A", ["yago:b", "yago:c"])]


def test_yago_4_5(tmp_path):
    (tmp_path / "yago.ttl").write_text(YAGO45)
    assert build_index([tmp_path]).pages == 2
    assert ask("classes", "Cy Reed, Jr.") == [("Cy Reed, Jr.", "person", "politics")]
    assert ask("items", "Cý", wiki="zh_min_nanwiki") == [("Cý", "Q9100")]


def test_ancestors_agree_with_networkx_when_everything_spills(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_RUN_ROWS", 100)
    monkeypatch.setattr(spool, "_PIECE_ROWS", 7)
    monkeypatch.setattr(files, "_BLOCK_BYTES", 4000)
    chance = random.Random(0)
    facts = [(f"<c{chance.randrange(60)}>", "rdfs:subClassOf", f"<c{chance.randrange(60)}>") for _ in range(100)]
    facts += [(f"<P{page}>", "rdf:type", f"<c{chance.randrange(60)}>") for page in range(100) for _ in range(2)]
    summary = build_index([tsv(tmp_path / "facts", facts * 2)])
    assert summary.types + summary.subclasses == len(set(facts))
    graph = nx.DiGraph((below[1:-1], f"yago:{above[1:-1]}") for below, _, above in facts)
    graph = nx.relabel_nodes(graph, lambda node: f"yago:{node}" if node.startswith("c") else node)
    titles = sorted(f"P{page}" for page in range(100))
    for levels in (1, 3, 50):
        expected = [(t, sorted(nx.single_source_shortest_path_length(graph, t, levels).keys() - {t})) for t in titles]
        assert ask("ancestors", *titles, levels=levels) == expected


def test_sources_combine_in_any_order_over_any_runs(tmp_path):
    links = dump(tmp_path / "links", [entity("Q9001", {"dewiki": "Ada"}), entity("Q7", {"enwiki": "Tor, Norland"})])
    sources = [tsv(tmp_path / "types", YAGO3[:-2]), turtle(tmp_path / "taxonomy", YAGO3[-2:]), links]
    for number, order in enumerate(itertools.permutations(sources)):
        path = tmp_path / f"index[{number}]"
        build_index(order[:1], path)
        summary = build_index(order[number % 2 :], path)
        assert (summary.types, summary.sources) == (4, ("links", "taxonomy", "types"))
        assert ask("classes", "Ada", wiki="dewiki", path=path) == [("Ada", "person", "sport")]
        assert ask("items", "Tor, Norland", path=path) == [("Tor, Norland", "Q7")]
        assert ask("classes", "Tor, Norland", path=path) == [("Tor, Norland", "location", None)]


def test_a_later_run_says_whose_a_title_is_but_not_to_an_open_index(world, tmp_path):
    build_index([world])
    with open_index() as before:
        build_index([dump(tmp_path / "newer", [entity("Q9999", {"enwiki": "Loop"}, P31="Q5")])])
        assert before.items("enwiki", pl.Series(["Loop"]))["item"].item() == "Q9006"
    assert ask("ancestors", "Loop") == [("Loop", ["Q5"])]


def test_the_command_keeps_the_chosen_wikis(world):
    assert open_index() is None
    result = CliRunner().invoke(app, ["index", str(world), "--wiki", "de"])
    assert (result.exit_code, "holds 1 page," in result.output) == (0, True)
    assert ask("items", "Loop") == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "neither YAGO"),
        (b"title,user\nA,B\n", "neither YAGO"),
        (b'[\n{"id":"Q1"},\n{"id":"Q2","cla', "line 3 "),
        (gzip.compress(YAGO45.encode())[:-9], "truncated"),
        (b"<A>\trdf:type\t<b> .\n<B>\trdf:type\t<wordn", "middle of line 2"),
        (b"<A>\trdf:type\t<b> .\n<B>\trd", "middle of line 2"),
        (b"yago:A\trdf:type\tyago:Sing", "middle of line 1"),
        ("<Ü>\trdf:type\t<b> .\n".encode("latin-1"), "UTF-8"),
    ],
    ids=range(8),
)
def test_a_bad_source_leaves_the_index_as_it_was(world, tmp_path, content, message):
    path = build_index([world]).path
    before = path.read_bytes()
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(InputError, match=f"bad: .*{message}"):
        build_index([tsv(tmp_path / "good"), tmp_path / "bad"])
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_what_is_missing_is_said(world, tmp_path):
    world.write_text(world.read_text().removesuffix("]\n"))
    notes = build_index([world, tsv(tmp_path / "yago", [*YAGO3, ("<A>", "rdf:type", "<b")])]).notes
    assert "closing ]" in notes[0]
    assert "1 unreadable statement, the first on line 11" in notes[1]


def test_only_a_known_index_is_read_or_replaced(world, tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(building, "FORMAT_VERSION", 99)
        newer = build_index([world], tmp_path / "newer").path
    for path, message in [(newer, "a newer"), (tsv(tmp_path / "other"), "not an index")]:
        with pytest.raises(InputError, match=message):
            open_index(path)
        with pytest.raises(InputError, match=message):
            build_index([world], path)
    with pytest.raises(InputError, match="no index"):
        open_index(tmp_path / "absent")


def test_real_samples(real_data):
    folder = real_data / "ontology"
    sample = folder / "wikidata/dump-lines-modern.json.xz"
    build_index([folder / "yago2s-3", folder / "yago-4.5", sample])
    entities = [json.loads(line.rstrip(b",")) for line in lzma.decompress(sample.read_bytes()).splitlines()[1:]]
    german = sorted((each["sitelinks"]["dewiki"]["title"], each["id"]) for each in entities)
    assert ask("items", *dict(german), wiki="dewiki") == german
    assert ask("classes", "Angela Merkel", "Berlin", "Priscilla Presley") == [
        ("Angela Merkel", "person", "politics"),
        ("Berlin", "location", None),
        ("Priscilla Presley", "person", None),
    ]

"""Each format is read back by someone else's parser."""

import csv
import json
import unicodedata

import msgspec
import networkx as nx
import polars as pl
import pytest
from markdown_it import MarkdownIt
from planted import at

from wikiquake.model.claims import Claim
from wikiquake.model.events import Development, Event, Page
from wikiquake.outputs import write_events

CONTROLS = "a\x1b[2J\x9b31m\u202e\u2066\x00\x07\r\n\u2028\ufffeb"
MARKUP = [
    "<script>alert(1)</script>",
    "[red]x[/red] [a](https://evil.example) ![b](c)",
    "*a* __b__ `c` ~~d~~ &amp; e | f \\",
    "]]> <https://evil.example> #",
    "- item",
    "1. item",
    "---",
    "> quote",
]


@pytest.fixture
def written(tmp_path, detection):
    def write(suffix, *events):
        path = tmp_path / f"events.{suffix}"
        write_events(detection(*events), path)
        return path

    return write


@pytest.fixture
def everywhere(event):
    """Makes an event with one text in every place that a wiki can fill."""

    def make(text):
        development = Development(at=at(50), summary=text, diff_url=f"https://wiki.example/{text}", sources=(text,))
        return event(text, others=[text], evidence=(text,), developments=(development,))

    return make


@pytest.mark.parametrize("suffix", ["txt", "md", "jsonl", "csv", "graphml"])
def test_no_text_format_passes_on_a_control_character(written, everywhere, suffix):
    text = written(suffix, everywhere(CONTROLS)).read_bytes().decode()
    assert {char for char in text if unicodedata.category(char) in ("Cc", "Cf", "Zl")} == {"\n"}


def test_json_lines_lose_nothing(written, event, everywhere):
    events = [event(), everywhere(CONTROLS)]
    lines = written("jsonl", *events).read_text(encoding="utf-8").splitlines()
    assert [msgspec.json.decode(line, type=Event) for line in lines] == events
    assert json.loads(lines[0])["detected_at"] == "2031-03-04T00:41:00Z"


def test_parquet_loses_nothing_and_tells_its_version(written, event, everywhere):
    events = [event(), everywhere(CONTROLS)]
    path = written("parquet", *events)
    assert msgspec.convert(pl.read_parquet(path).to_dicts(), list[Event]) == events
    metadata = pl.read_parquet_metadata(path)
    assert metadata["wikiquake.format_version"] == "1"
    assert json.loads(metadata["wikiquake.manifest"])["method"] == "fused"


def claiming(event, sentence, source="https://news.example/a"):
    diff = "https://wiki.example/d7"
    said = Claim(
        at=at(40), sentence=sentence, wiki="enwiki", title="Velmora", diff_url=diff, sources=(source,), basis="date"
    )
    return event(headline=sentence, kind="attack", claims=(said,), flags=("new_editors_only",), tipped_at=at(40))


@pytest.mark.parametrize("suffix", ["txt", "md", "csv", "graphml", "html", "jsonl"])
def test_every_format_gives_the_headline_with_its_kind_source_and_edit(written, event, suffix):
    text = written(suffix, claiming(event, "The town fell today.")).read_text(encoding="utf-8")
    flag = "only new or logged-out editors" if suffix in ("txt", "md", "html") else "new_editors_only"
    wanted = "The town fell today.", "attack", "https://news.example/a", "https://wiki.example/d7", flag
    assert [part for part in wanted if part not in text] == []


@pytest.mark.parametrize("suffix", ["txt", "md", "csv", "graphml", "html"])
def test_a_claims_controls_are_dropped(written, event, suffix):
    text = written(suffix, claiming(event, CONTROLS, f"https://news.example/{CONTROLS}")).read_bytes().decode()
    assert {char for char in text if unicodedata.category(char) in ("Cc", "Cf", "Zl")} == {"\n"}


def test_a_claims_markup_stays_text(written, event):
    hostile = claiming(event, "=" + " ".join(MARKUP), "javascript:alert(1)")
    page, tokens = written("html", hostile).read_text(encoding="utf-8"), markdown_tokens(written("md", hostile))
    assert ("<script>alert" in page, 'href="javascript' in page) == (False, False)
    assert f"“{hostile.headline}”" in "".join(token.content for token in tokens if token.type == "text")
    assert read_csv(written("csv", hostile))[0]["headline"] == f"'{hostile.headline}"


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_has_a_row_an_event(written, event):
    first, second = read_csv(written("csv", event('Velmora, "the quake"'), event(confidence=None, score=-1.5)))
    assert first["pages"] == 'Velmora, "the quake" | Velmora | Velmora Fault'
    assert (first["start"], first["edits"], first["page_count"]) == ("2031-03-04T00:14:00Z", "111", "3")
    assert (second["confidence"], second["score"]) == ("", "-1.5")


@pytest.mark.parametrize("formula", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\t=1+1", "\x00=1+1", "＝1+1"])
def test_csv_holds_no_formula(written, everywhere, formula):
    [row] = read_csv(written("csv", everywhere(formula)))
    assert [row[column][0] for column in ("title", "pages", "evidence")] == ["'"] * 3


def test_graphml_keeps_events_apart_and_values_typed(written, event):
    graph = nx.read_graphml(written("graphml", event(), event("Velmora", others=["Ormund"], id="b2", confidence=None)))
    stories = [{graph.nodes[node]["label"] for node in part} for part in nx.connected_components(graph)]
    assert stories == [{"Velmora earthquake", "Velmora", "Velmora Fault"}, {"Velmora", "Ormund"}]
    leads = [page for page in graph.nodes.values() if page["lead"]]
    assert [(page["editors"], page.get("event_confidence")) for page in leads] == [(20, 0.98), (20, None)]
    assert [(edge["kind"], edge["weight"]) for edge in graph.edges.values()] == [("coedit", 2.5)] * 3


@pytest.mark.parametrize(("text", "read"), [*zip(MARKUP, MARKUP, strict=True), (CONTROLS, "a[2J31m b")])
def test_graphml_is_valid_whatever_the_titles(written, everywhere, text, read):
    graph = nx.read_graphml(written("graphml", everywhere(text)))
    assert [page["label"] for page in graph.nodes.values()] == [read, read]


def markdown_tokens(path):
    blocks = MarkdownIt().enable(["table", "strikethrough"]).parse(path.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block.children or [block])]


@pytest.mark.parametrize("text", MARKUP)
def test_markup_stays_text_in_markdown(written, everywhere, text):
    innocent = markdown_tokens(written("md", everywhere("Velmora")))
    tokens = markdown_tokens(written("md", everywhere(text)))
    assert [token.type for token in tokens] == [token.type for token in innocent]
    assert [token.content for token in tokens] == [token.content.replace("Velmora", text) for token in innocent]


def test_markdown_links_only_to_the_web(written, event):
    urls = ["https://wiki.example/A_(b)", "javascript:alert(1)", None]
    pages = tuple(Page(wiki="ownwiki", title="A", url=url, edits=1, editors=1) for url in urls)
    tokens = markdown_tokens(written("md", event(pages=pages, developments=())))
    assert [token.attrs["href"] for token in tokens if token.type == "link_open"] == ["https://wiki.example/A_%28b%29"]


def test_no_events_make_valid_files(written):
    assert written("jsonl").read_bytes() == b""
    assert written("csv").read_text().startswith("id,method,title,")
    assert pl.read_parquet(written("parquet")).shape == (0, len(Event.__struct_fields__))
    assert len(nx.read_graphml(written("graphml"))) == 0
    assert "No events found" in written("md").read_text(encoding="utf-8")

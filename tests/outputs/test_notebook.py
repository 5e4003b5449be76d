"""What a researcher does in a notebook: show, draw, filter, line up, write and serve events."""

import json
import os
import subprocess
import sys
from base64 import b64decode
from dataclasses import replace as replace_field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import nbformat
import pytest
from lxml import etree, html
from msgspec.structs import replace

import wikiquake
from wikiquake import Detection, Event, InputError, Page
from wikiquake.evaluation.report import as_text
from wikiquake.model.story_details import StoryDetails

NOTEBOOK = Path(__file__).parents[2] / "examples" / "from-edits-to-a-figure.ipynb"
NOON, HOUR = datetime(2021, 3, 4, 12, tzinfo=UTC), timedelta(hours=1)
SVG = "{http://www.w3.org/2000/svg}"


def story(*titles, hours=0, wiki="enwiki", method="fused", **fields):
    start = NOON + hours * HOUR
    pages = tuple(Page(wiki=wiki, title=title, edits=5, editors=5) for title in titles)
    times = {"start": start, "end": start + 2 * HOUR, "detected_at": start + HOUR}
    name = f"{method}-{titles[0]}-{hours}"
    return Event(id=name, method=method, title=titles[0], score=1, pages=pages, **times, **fields)


EVENTS = [
    story("Flood", "Ash River", category="disaster", kind="disaster", countries=("FR",), level="breaking"),
    story("Cup", "Café United", hours=24, category="sport"),
    story("Wahl", hours=48, wiki="dewiki", category="politics", kind="election", level="tip"),
]


def test_the_example_notebook_runs_and_shows_its_results(tmp_path):
    notebook = nbformat.read(NOTEBOOK, 4)
    nbformat.validate(notebook)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    # IPython takes over the interpreter that it runs in.
    runner = """import json, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
results = [shell.run_cell(source) for source in json.load(sys.stdin)]
print(json.dumps([sorted(shell.display_formatter.format(each.raise_error() or each.result)[0]) for each in results]))"""
    sources = json.dumps([cell.source for cell in cells]).encode()
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", runner], input=sources, cwd=tmp_path, env=environment, capture_output=True
    )
    assert done.returncode == 0, done
    shown = json.loads(done.stdout.splitlines()[-1])
    assert shown == [["text/html", "text/plain"]] * 4 + [["image/svg+xml", "text/plain"]]
    chart, graph = (etree.parse(tmp_path / name) for name in ("chart.svg", "graph.svg"))
    assert len(graph.findall(f".//{SVG}circle")) == len(chart.findall(f".//{SVG}line")) > 1
    assert "(simulated)" in "".join(chart.getroot().itertext())


def test_untrusted_text_stays_text_and_an_event_finds_its_chart(tmp_path):
    title = '"><script>x</script>&\x00'
    event = story(title, "Other", headline=title, evidence=(title,))
    event = replace(event, pages=(replace(event.pages[0], url="javascript:x"), event.pages[1]))
    activity = [[(int(NOON.timestamp()), 5)]] * 2
    plain = Detection.of([event])
    assert len(html.fromstring(event._repr_html_()).findall(".//img")) == 1
    with pytest.raises(InputError, match="needs the event's edits"):
        plain.chart()
    detection = replace_field(plain, stories=lambda events: [StoryDetails(event=e, activity=activity) for e in events])
    for shown, figures in ((event, 2), (detection, 3)):
        page = html.fromstring(shown._repr_html_())
        assert title[:-1] in page.text_content()
        assert not page.xpath("//script | //style | //a")
        assert len(page.findall(".//img")) == figures
        for image in page.iter("img"):
            drawn = etree.fromstring(b64decode(image.get("src").removeprefix("data:image/svg+xml;base64,")))
            assert drawn.find(f".//{SVG}script") is None
    assert etree.fromstring(detection.graph().svg).findtext(f"{SVG}title") == title[:-1]
    with pytest.raises(InputError, match="figures are SVG"):
        detection.graph().save(tmp_path / "graph.png")
    assert "No events found" in detection[:0]._repr_html_()


@pytest.mark.parametrize(
    ("filters", "titles"),
    [
        ({}, "Flood Cup Wahl"),
        ({"category": ["sport", "Politics"]}, "Cup Wahl"),
        ({"kind": "none"}, "Cup"),
        ({"country": "France"}, "Flood"),
        ({"level": "notable"}, "Flood Cup"),
        ({"wiki": "de"}, "Wahl"),
        ({"pages": ["ash_river", "Ash"]}, "Flood"),
        ({"text": "united cafe"}, "Cup"),
        ({"text": "united river"}, ""),
        ({"start": "2021-03-05", "end": "2021-03-05"}, "Cup"),
        ({"start": NOON + HOUR, "end": NOON + 24 * HOUR}, "Flood"),
        ({"category": "sport", "level": "breaking"}, ""),
    ],
)
def test_filters(filters, titles):
    assert [event.title for event in Detection.of(EVENTS).filter(**filters)] == titles.split()


@pytest.mark.parametrize("filters", [{"category": "golf"}, {"level": "big"}, {"country": "Oz"}, {"pages": "a|b"}])
def test_a_bad_filter_is_refused_before_the_input_is_read(filters):
    with pytest.raises(InputError, match=r"there is no|can match nothing"):
        wikiquake.detect("absent.csv", **filters)


def test_the_command_filters_after_detection(tmp_path):
    edits = wikiquake.simulate(edits=5_000, days=1).edits
    edits.write_parquet(tmp_path / "edits.parquet")
    whole = wikiquake.detect(edits)
    top = whole[0]
    options = ["--page", top.title, "--text", top.title, "--category", top.category or "none"]
    arguments = ["detect", str(tmp_path / "edits.parquet"), *options, "-o", str(tmp_path / "some.jsonl")]
    subprocess.run([sys.executable, "-m", "wikiquake", *arguments], check=True)
    assert len(whole) > 1
    assert list(wikiquake.read_events(tmp_path / "some.jsonl")) == [top]


def test_compare_lines_stories_up_without_chaining_them():
    spikes = [
        story(title, hours=hours, method="spike")
        for title, hours in (("Ash River", -0.5), ("Flood", 1), ("Flood", 99), ("Cup", 26))
    ]
    sweep = [story("Elsewhere", "Ash River", method="coedit")]
    rows = wikiquake.compare(EVENTS[:2], spikes, sweep)
    assert rows.select("story", "found_by", "lead", "spike_delay").rows() == [
        ("Flood", ["spike", "fused"], HOUR / 2, timedelta()),
        ("Cup", ["fused", "spike"], 2 * HOUR, 2 * HOUR),
        ("Flood", ["spike"], None, timedelta()),
        ("Elsewhere", ["coedit"], None, None),
    ]
    assert rows["spike_ids"][0].to_list() == [spikes[0].id, spikes[1].id]


def test_compare_allows_an_hour_between_events_whenever_they_run():
    for hours in range(7 * 24):
        spikes = [story("Flood", hours=hours + gap, method="spike") for gap in (-3.1, -3, 3, 3.1)]
        rows = wikiquake.compare([story("Flood", hours=hours)], spikes)
        assert rows["spike_ids"][0].to_list() == [spikes[1].id, spikes[2].id]


def test_the_text_filter_takes_a_list_of_words():
    assert list(Detection.of(EVENTS).filter(text=["river", "flood"])) == EVENTS[:1]
    assert list(Detection.of(EVENTS).filter(text=["river", "cup"])) == []


def test_edits_of_takes_the_filters_that_detect_was_given():
    edits = wikiquake.simulate(edits=5_000, days=1).edits
    keywords = {"level": "tip", "wiki": "enwiki", "pages": "pattern: .", "include_merged": False}
    found = wikiquake.detect(edits, **keywords)
    assert wikiquake.edits_of(found[0], edits, **keywords).height == sum(page.edits for page in found[0].pages)
    with pytest.raises(InputError, match="a Detection is not an event"):
        wikiquake.edits_of(found, edits)


def test_a_list_is_written_and_served(tmp_path):
    for suffix in ("txt", "md", "csv", "parquet", "graphml", "html", "jsonl"):
        wikiquake.write_events(iter(EVENTS), tmp_path / f"events.{suffix}")
    assert list(wikiquake.read_events(tmp_path / "events.jsonl")) == EVENTS
    with pytest.raises(InputError, match="a str is not an event"):
        wikiquake.write_events(["Flood"], None)
    for source in (EVENTS, Detection.of(EVENTS)):
        with wikiquake.dashboard(source, port=0) as url:
            assert "Ash River" in httpx.get(f"{url}story/{EVENTS[0].id}", trust_env=False).text


def test_the_papers_tables_count_only_true_events_in_the_portal(tmp_path):
    labels, portal = tmp_path / "labels.csv", tmp_path / "portal.jsonl"
    labels.write_text("title,label,category\nFlood,event,disaster\nCup,no,\n")
    portal.write_text(
        '{"date": "2021-03-04", "story": "Flood", "pages": ["Flood"]}\n'
        '{"date": "2021-03-05", "story": "Cup", "pages": ["Cup", "Café United"]}',
        encoding="utf-8",
    )
    judged = wikiquake.evaluate_labels(EVENTS[:2], labels)
    columns = "method", "true_events", "false_events", "precision", "true_disaster", "purity"
    assert judged.to_frame().select(columns).rows() == [("fused", 1, 1, 0.5, 1, None)]
    overlaps = wikiquake.evaluate_portal(EVENTS[:2], portal, labels=labels)
    assert overlaps.to_frame().select("among", "side", "green", "yellow", "red").rows() == [
        ("all", "events", 1, 1, 0),
        ("all", "stories", 2, 0, 0),
        ("true", "events", 0, 1, 0),
        ("true", "stories", 1, 0, 1),
    ]
    text = as_text(judged, overlaps, markdown=True)
    assert "| true positives | 1 |\n| false positives | 1 |\n| share true | 50% |" in text
    assert "| yellow: some | 1 (100%) |" in text.partition("True events in the portal")[2]

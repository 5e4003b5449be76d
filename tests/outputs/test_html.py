import re
from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from itertools import combinations, pairwise
from zoneinfo import ZoneInfo

import lxml.html
import pytest
from planted import at

from wikiquake.model.events import Development, Edge, Page
from wikiquake.model.story_details import Remark, StoryDetails
from wikiquake.outputs import write_events
from wikiquake.outputs.html import render

HOSTILE = '</title></script><img src=x onerror="alert(1)">\'{{ 7 * 7 }}'


def parsed(detection, **story):
    if story:
        detection = replace(detection, stories=lambda events: [StoryDetails(event=event, **story) for event in events])
    return lxml.html.fromstring(render(detection).decode())


def texts(page, path):
    return [" ".join(element.text_content().split()) for element in page.xpath(path)]


def bins(*edits_by_minute):
    return [(int(at(minute).timestamp()), edits) for minute, edits in edits_by_minute]


def test_the_suffix_gives_a_report_whose_links_lead_to_its_stories(tmp_path, detection, event):
    write_events(detection(event(), event("Tarn election", id="b2")), tmp_path / "events.html")
    page = lxml.html.fromstring((tmp_path / "events.html").read_bytes())
    assert texts(page, "//article[contains(@class, 'card')]/h2") == ["Velmora earthquake", "Tarn election"]
    assert {link[1:] for link in page.xpath("//a/@href[starts-with(., '#')]")} <= set(page.xpath("//@id"))
    assert "17 of them focused on this story" in texts(page, "//*[@id='story-b2']//li")
    assert page.xpath("//a[@href='https://wiki.example/?diff=7']")


def test_it_loads_nothing_and_its_policy_allows_only_its_own_style_and_script(detection, event):
    page = parsed(detection(event()))
    (policy,) = page.xpath("//meta[@http-equiv='Content-Security-Policy']/@content")
    digests = [b64encode(sha256(part.text.encode()).digest()).decode() for part in page.xpath("//style | //script")]
    assert re.findall(r"'sha256-(.*?)'", policy) == digests
    assert policy.startswith("default-src 'none'")
    assert {address[:5] for address in page.xpath("//@src | //link/@href")} == {"data:"}
    assert not page.xpath("//@style")


def test_untrusted_text_stays_text(detection, event):
    def report(text, url):
        pages = (
            Page(wiki=text, title=text, url=url, edits=3, editors=2),
            Page(wiki="w", title="B", edits=1, editors=1),
        )
        developments = (Development(at=at(50), summary=f"“{text}”", diff_url=url, sources=(url or "",)),)
        fields = {"pages": pages, "developments": developments, "edges": (Edge(0, 1, text, 1),), "evidence": (text,)}
        found = detection(event(text, id=text, method=text, **fields))
        return parsed(
            found, activity=[bins((20, 3))], sections=[(text, 2)], remarks=[Remark(text=text, page=0, at=0, rev_id=1)]
        )

    def structure(page):
        return [(element.tag, element.keys()) for element in page.iter()]

    hostile = report(HOSTILE + "\u202e\x1b", "javascript:alert(1)")
    assert structure(hostile) == structure(report("Harmless", None))
    assert texts(hostile, "//article//h1") == [HOSTILE]
    assert not re.search("[\u202e\x1b]", hostile.text_content())


@pytest.mark.parametrize(
    "url", ["https://news.example/a?b", "https://bank.example@news.example", "http://news.example#"]
)
def test_a_source_is_named_by_its_real_host(detection, event, url):
    page = parsed(detection(event(developments=(Development(at=at(50), summary="Toll", sources=(url,)),))))
    assert texts(page, f"//a[@href='{url}']") == ["news.example"]


def test_the_chart_draws_the_edits_on_one_scale_and_marks_the_detection(detection, event):
    # With the two hours before it, the story spans 20 bins from minute 0.
    story = event(start=at(120), end=at(195), detected_at=at(150))
    page = parsed(detection(story), activity=[bins((120, 8), (190, 4)), bins((150, 2)), []])

    def bars(path):
        corners = [tuple(map(float, corner.split())) for corner in re.split("[ML]", path)[1:]]
        return [(left, right, 100 - y) for (left, y), (right, _) in pairwise(corners) if left < right and y < 100]

    drawn = [bars(path) for path in page.xpath("//ol[contains(@class, 'pages')]//path/@d")]
    assert drawn == [[(60, 65, 100), (95, 100, 50)], [(75, 80, 25)], []]
    assert set(page.xpath("//*[@class='curve']/line/@x1")) == {"75.0"}
    assert texts(page, "//*[@class='axis']/span") == ["00:00", "01:40", "03:20"]


def test_a_page_joins_the_graph_with_its_first_edit_and_times_are_local(detection, event):
    found = detection(event(start=at(120), end=at(155), detected_at=at(130))).in_zone(ZoneInfo("Asia/Tokyo"))
    page = parsed(found, activity=[bins((120, 1), (150, 9)), bins((30, 5), (140, 2)), []])
    growth = [[int(radius) for radius in radii.split()] for radii in page.xpath("//@data-growth")]
    assert page.xpath("//@data-times") == ["11:10|11:20|11:30|11:35"]
    assert [radii.count(0) for radii in growth] == [0, 2, 3]
    assert growth[0][0] < growth[0][-1] > growth[1][-1] > growth[2][-1]


def test_the_graph_keeps_tied_pages_together_and_is_the_same_every_time(detection, event):
    groups = (range(4), range(4, 8))
    ties = [*(pair for group in groups for pair in combinations(group, 2)), (3, 4)]
    found = detection(event(others="BCDEFGH", edges=tuple(Edge(a, b, "link", 1) for a, b in ties)))
    places = [complex(float(node.get("cx")[:-1]), float(node.get("cy")[:-1])) for node in parsed(found).iter("circle")]
    centres = [sum(places[node] for node in group) / 4 for group in groups]
    assert [abs(place - centres[0]) > abs(place - centres[1]) for place in places] == [False] * 4 + [True] * 4
    assert render(found) == render(found)


def test_a_huge_event_without_activity_or_confidence_says_what_is_left_out(detection, event):
    page = parsed(detection(event(others=[f"Page {number}" for number in range(499)], confidence=None)))
    (story,) = texts(page, "//*[@class='reported']")
    assert len(page.xpath("//circle")) == 30
    assert all(phrase in story for phrase in ("500 pages", "first 30 pages", "470 more pages", "not charted"))
    assert "confidence" not in story
    assert not page.xpath("//input")


def test_thousands_of_events_stay_a_sane_size(detection, event):
    content = render(detection(*(event(f"StoryDetails {number}", id=str(number)) for number in range(6000))))
    page = lxml.html.fromstring(content)
    assert (len(page.xpath("//*[@class='reported']")), len(page.xpath("//tbody/tr"))) == (100, 4900)
    assert b"The rest are left out" in content
    assert len(content) < 3_000_000


def test_a_merged_event_points_to_its_survivor(detection, event):
    page = parsed(detection(event(id="a1"), event("Velmora quake", id="b2", status="merged", merged_into="a1")))
    assert page.xpath("//*[@id='story-b2']//*[@class='notice']/a/@href") == ["#story-a1"]


@pytest.mark.parametrize("simulated", [False, True])
def test_an_empty_report_says_so_and_whether_it_is_simulated(detection, simulated):
    page = parsed(detection(simulated=simulated))
    assert texts(page, "//h2") == ["No events found"]
    assert ("Simulated wiki" in page.body.text_content()) == simulated

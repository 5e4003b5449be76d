"""The dashboard and the report in a real Chromium. Every test also fails on a console error or an outside request."""

import re
import shutil
import time
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from msgspec.structs import replace
from planted import at, table
from playwright.sync_api import expect
from watching import DAY, QUAKE, burst, play, stored

from wikiquake import dashboard, detect, write_events
from wikiquake.live.store import Store
from wikiquake.model.detection import Detection
from wikiquake.model.events import Development
from wikiquake.sources.feed import Batch

TOWN, PERSON, HEBREW = "Velmora", "Orla Venn", "אורלה טרנהולד"
MARKUP = """"'></script></title><img src=x onerror=alert(1)><b>"""
EDITS = table(
    [
        *burst(QUAKE, 30, gap=10),
        *burst(TOWN, 12, 280, gap=10, comment=f"see [[{QUAKE}]]"),
        *burst(HEBREW, 7, 500, who="B", wiki="hewiki"),
        *burst(PERSON, 8, DAY + 100, who="C", comment="/* Death */ she died this morning, per her family"),
        *burst("Gravel", 1, DAY + 300),
    ]
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("browser") / "watch.db"
    play(path, [Batch(edits=EDITS)], ends=False)
    return path


@pytest.fixture
def store(original, tmp_path):
    return shutil.copy(original, tmp_path / "watch.db")


def headlines(page):
    return page.get_by_role("article").get_by_role("heading")


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def open_story(page, address, title):
    page.goto(address)
    follow(page, title)
    expect(page.get_by_role("heading", level=1)).to_have_text(title)


def open_report(page, detection, path, title):
    write_events(detection, path)
    page.context.set_offline(True)
    open_story(page, path.as_uri(), title)


def give_verdict(page, judge, button="True event"):
    page.get_by_label("Your name").fill(judge)
    page.get_by_role("button", name=button).click()


def assert_usable(page):
    """On a phone in the dark, then on a desk in the light."""
    for scheme, width in (("dark", 375), ("light", 1280)):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        grave = [
            found for found in Axe().run(page).response["violations"] if found["impact"] in ("serious", "critical")
        ]
        assert [(scheme, found["id"], node["html"]) for found in grave for node in found["nodes"]] == []


def assert_slider_shows_growth(page):
    graph, slider = page.get_by_role("img", name="A graph of 2 pages"), page.get_by_role("slider")
    shown = graph.locator("circle").filter(visible=True)
    expect(shown).to_have_count(2)
    slider.press("Home")
    expect(shown).to_have_count(1)
    expect(slider).to_have_attribute("aria-valuetext", re.compile("02:10"))
    slider.press("End")
    expect(shown).to_have_count(2)


def assert_stays_text(page, *texts):
    for text in texts:
        expect(page.get_by_role("main")).to_contain_text(text, use_inner_text=True)
    assert page.locator("[onerror], main script, main b").count() == 0
    assert set(page.evaluate("[...document.links].map(link => link.protocol)")) <= {"http:", "https:", "file:"}


def test_a_new_story_appears_without_a_reload(page, serve, store):
    with page.expect_response("**/api/changes"):
        page.goto(serve(store))
    expect(headlines(page)).to_have_text([PERSON, HEBREW, QUAKE])
    page.get_by_role("searchbox").fill("half a thou")
    play(store, [Batch(edits=table(burst(MARKUP, 12, DAY + 400, who="E")))], ends=False)
    expect(headlines(page)).to_have_text([MARKUP, PERSON, HEBREW, QUAKE])
    expect(page.get_by_role("searchbox")).to_have_value("half a thou")
    expect(page.get_by_role("searchbox")).to_be_focused()
    assert_stays_text(page, MARKUP)


def test_filters_search_and_the_timeline_live_in_the_url(page, serve, store):
    page.goto(serve(store))
    assert_usable(page)
    page.get_by_role("navigation", name="Stored days").get_by_role("link", name="4 Mar").click()
    expect(headlines(page)).to_have_text([QUAKE, HEBREW])
    page.get_by_text("Filters").click()
    page.get_by_role("combobox", name="Category").select_option("disaster")
    page.get_by_role("searchbox").fill("velmora")
    page.get_by_role("searchbox").press("Enter")
    expect(headlines(page)).to_have_text([QUAKE])
    assert parse_qs(urlsplit(page.url).query) == {"q": ["velmora"], "category": ["disaster"], "day": ["2031-03-04"]}
    page.goto(page.url)
    expect(page.get_by_role("searchbox")).to_have_value("velmora")
    page.get_by_role("navigation", name="Stored days").get_by_role("link", name="5 Mar").click()
    expect(page.get_by_role("heading", name="No stories match")).to_be_visible()
    follow(page, "Clear")
    expect(headlines(page)).to_have_count(3)


def test_a_phone_shows_whole_controls_and_back_resets_them(page, serve, store):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(serve(store))
    page.get_by_text("Filters").click()
    category = page.get_by_role("combobox", name="Category", include_hidden=True)
    category.select_option("entertainment")
    for control in page.locator("form :is(input, select, button)").all():
        box = control.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 360
    needed = category.evaluate("select => (select.style.width = 'max-content', select.offsetWidth)")
    assert needed <= category.evaluate("select => select.parentElement.offsetWidth")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_text("Filters: entertainment")).to_be_visible()
    page.go_back()
    expect(headlines(page)).to_have_count(3)
    expect(category).to_have_value("")


def test_pause_counts_what_waits_and_a_replays_end_is_no_lost_connection(page, store):
    def set_replay(**more):
        with closing(Store(store, write=True)) as opened:
            opened.set(replay=True, **more)

    page.clock.install()
    set_replay(heartbeat=time.time())
    with dashboard(store, port=0) as address:
        with page.expect_response("**/api/changes"):
            page.goto(address)
        page.get_by_role("button", name="Pause").click()
        expect(page.get_by_role("status")).to_have_text("Paused")
        play(store, [Batch(edits=table(burst("Tam Kessler", 12, DAY + 400, who="E")))], ends=False)
        page.clock.fast_forward(2000)
        expect(page.get_by_role("status")).to_have_text("Paused 1 new story waits")
        expect(headlines(page)).to_have_count(3)
        page.get_by_role("button", name="Resume").click()
        page.clock.fast_forward(2000)
        expect(headlines(page)).to_have_count(4)
        set_replay(heartbeat=None)
    expect(page.get_by_text("The replay has ended")).to_be_visible()
    expect(page.get_by_role("status")).to_have_text("Replay ended")
    expect(page.get_by_role("alert").get_by_text("connection")).to_be_hidden()
    expect(page.locator("time").filter(has_text=re.compile("ago|just now"))).to_have_count(0)


def test_a_story_shows_its_growth_and_names_no_editor(page, serve, store):
    open_story(page, serve(store), QUAKE)
    expect(page.get_by_role("link", name=TOWN, exact=True)).to_have_attribute(
        "href", "https://en.wikipedia.org/wiki/Velmora"
    )
    expect(page.get_by_text(stored(store)[0].evidence[0])).to_be_visible()
    assert "Witness" not in page.content()
    assert_slider_shows_growth(page)
    assert_usable(page)


def test_two_judges_disagree(page, serve, store):
    open_story(page, serve(store), PERSON)
    expect(page.get_by_text("she died this morning, per her family").first).to_be_visible()
    page.get_by_role("combobox", name="Category").select_option("science")
    give_verdict(page, "Ann")
    expect(page.get_by_text("Ann: true event, science")).to_be_visible()
    give_verdict(page, MARKUP, "Not an event")
    assert_stays_text(page, f"{MARKUP}: not an event")
    follow(page, "Judging")
    expect(page.get_by_role("row", name="Ann")).to_contain_text("100%")
    assert_stays_text(page, MARKUP, "1 tie left out")
    assert_usable(page)


def test_judging_asks_for_the_token(page, serve, store, excused):
    excused.append("401")
    open_story(page, serve(store, token="sesame"), PERSON)
    page.get_by_label("Token").fill("guess")
    give_verdict(page, "Ann")
    expect(page.get_by_text("The token is missing or wrong")).to_be_visible()
    page.get_by_label("Token").fill("sesame")
    give_verdict(page, "Bo")
    expect(page.get_by_text("Bo: true event")).to_be_visible()
    assert (page.get_by_text("Ann:").count(), "sesame" in page.url) == (0, False)


def test_a_lost_connection_is_shown_until_it_is_back(page, store, excused):
    excused.append("net::ERR_")
    warning = page.get_by_role("alert").get_by_text("connection")
    page.clock.install()
    with dashboard(store, port=0) as address:
        with page.expect_response("**/api/changes"):
            page.goto(address)
        expect(warning).to_be_hidden()
    expect(warning).to_be_visible()
    play(store, [Batch(edits=table(burst("Tam Kessler", 12, DAY + 400, who="E")))], ends=False)
    with dashboard(store, port=urlsplit(address).port):
        page.clock.fast_forward(3000)
        expect(headlines(page).first).to_have_text("Tam Kessler")
        expect(warning).to_be_hidden()


def test_an_error_page_names_the_cause(page, serve, store, excused):
    excused.append("404")
    page.goto(f"{serve(store)}story/<b>nothing")
    assert_stays_text(page, "There is no story '<b>nothing'")
    assert_usable(page)


def test_the_report_opens_offline(page, tmp_path):
    open_report(page, detect(EDITS), tmp_path / "report.html", QUAKE)
    assert_slider_shows_growth(page)
    assert_usable(page)
    page.get_by_role("link", name="All stories").click()
    expect(headlines(page)).to_have_text([QUAKE, PERSON, HEBREW])
    assert_usable(page)


def test_the_report_of_another_method(page, tmp_path):
    detection = detect(EDITS, method="spike")
    open_report(page, detection, tmp_path / "report.html", detection[0].title)
    expect(page.get_by_role("article").get_by_text("spike method")).to_be_visible()


@pytest.mark.parametrize("name", ["events.jsonl", "report.html"])
def test_markup_in_an_event_stays_text(page, serve, tmp_path, name):
    detection, script = detect(EDITS), "javascript:alert(1)"
    quote = Development(at=at(300), summary=f"“Quote {MARKUP}”", diff_url=script, sources=(script, f" {script}"))
    pages = tuple(replace(each, title=f"Page {MARKUP}", url=script) for each in detection[0].pages)
    event = replace(detection[0], title=MARKUP, pages=pages, developments=(quote,), evidence=(f"Why {MARKUP}",))
    hostile, path = Detection([event], detection.manifest), tmp_path / name
    if path.suffix == ".html":
        open_report(page, hostile, path, MARKUP)
    else:
        write_events(hostile, path)
        open_story(page, serve(path), MARKUP)
    assert_stays_text(page, f"Quote {MARKUP}", f"Page {MARKUP}", f"Why {MARKUP}")


def test_markup_in_a_comment_stays_text(page, serve, tmp_path):
    tag = "<img src=x onerror=alert(1)>"
    edits = table([*burst(PERSON, comment=f"/* Death {tag} */ she died today {tag}"), *burst("Gravel", 1, 300)])
    play(tmp_path / "watch.db", [Batch(edits=edits)])
    open_story(page, serve(tmp_path / "watch.db"), PERSON)
    assert_stays_text(page, f"Death {tag}", "she died today")

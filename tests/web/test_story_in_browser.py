"""What only a browser shows of a story's page, the report and judging."""

from contextlib import closing

import httpx
import pytest
from planted import table
from playwright.sync_api import expect
from watching import QUAKE, burst, play, stored

from wikiquake import dashboard, detect, write_events
from wikiquake.live.mutes import is_muted
from wikiquake.live.store import Store
from wikiquake.sources.feed import Batch

PERSON = "Orla Venn"
EDITS = table(
    [
        *burst(QUAKE, 30, gap=10),
        *burst("Velmora", 12, 280, gap=10, comment=f"see [[{QUAKE}]]"),
        *burst(PERSON, 12, 500, who="B"),
    ]
)


@pytest.fixture
def store(tmp_path):
    play(tmp_path / "watch.db", [Batch(edits=EDITS)], ends=False)
    return tmp_path / "watch.db"


def give_verdict(page, judge, button="True event"):
    page.get_by_label("Your name").fill(judge)
    page.get_by_role("button", name=button).click()


def test_the_middle_label_and_the_slider_keep_their_places_and_paper_has_every_story(page, tmp_path):
    write_events(detection := detect(EDITS), tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    graphs, stories = page.locator(".graph svg").filter(visible=True), page.locator(".reported").filter(visible=True)
    assert (graphs.count(), stories.count()) == (0, 0)
    page.emulate_media(media="print")
    assert (graphs.count(), stories.count()) == (1, len(detection))
    page.emulate_media(media="screen")
    page.get_by_role("link", name=QUAKE, exact=True).first.click()
    slider = page.get_by_role("slider")
    before = slider.bounding_box()
    # As in a story that crosses midnight, where only some times have a date.
    stories.locator(".moment, .axis :first-child").evaluate_all(
        "all => all.forEach(each => each.prepend('2031-03-04 '))"
    )
    label, curve = stories.locator(".axis span").nth(1).bounding_box(), stories.locator(".curve").first.bounding_box()
    assert label["x"] + label["width"] / 2 == pytest.approx(curve["x"] + curve["width"] / 2, abs=1)
    assert slider.bounding_box() == before


def test_a_judge_on_a_phone_keeps_their_category_mutes_and_is_told_what_went_wrong(page, store, excused):
    excused.extend(["401", "net::ERR_"])
    with closing(Store(store, write=True)) as opened:
        opened.set(replay=False)
    id_ = next(event.id for event in stored(store) if event.title == PERSON)
    page.set_viewport_size({"width": 360, "height": 740})
    with dashboard(store, port=0, token="пароль") as address:
        page.goto(f"{address}story/{id_}")
        give_verdict(page, "  ")
        expect(page.get_by_text("Give your name")).to_be_visible()
        page.get_by_label("Token").fill("ключ")
        give_verdict(page, "Ann")
        expect(page.get_by_text("The token is missing or wrong")).to_be_visible()
        page.get_by_label("Token").fill("пароль")
        page.get_by_role("combobox", name="Category").select_option("science")
        give_verdict(page, "Ann")
        expect(page.get_by_text("Ann: true event, science")).to_be_visible()
        page.reload()
        give_verdict(page, "ann", "Not an event")
        expect(page.get_by_text("Ann: not an event, science")).to_be_visible()
        page.get_by_role("button", name="Mute").click()
        expect(page.get_by_role("button", name="Unmute")).to_be_visible()
        assert is_muted(store, id_)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    give_verdict(page, "Ann")
    expect(page.get_by_text("The server does not answer")).to_be_visible()


def test_judging_shows_another_judges_verdict_without_a_reload(page, serve, store):
    page.clock.install()
    page.goto(f"{(address := serve(store))}judging")
    expect(page.get_by_text("Nothing is judged yet")).to_be_visible()
    page.wait_for_load_state("load")
    verdict = {"judge": "Bo", "true": True}
    httpx.put(f"{address}api/events/{stored(store)[0].id}/judgement", json=verdict, trust_env=False)
    page.clock.fast_forward(3000)
    expect(page.get_by_role("row", name="Bo")).to_be_visible()
    page.get_by_role("link", name="Judge the next story").click()
    expect(page.get_by_text("Nobody has judged it yet")).to_be_visible()

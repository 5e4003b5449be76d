import json
from zoneinfo import ZoneInfo

import pytest
from planted import at

from wikiquake.live.briefing import whats_new
from wikiquake.model.addresses import linked_beside
from wikiquake.model.alerts import Alert, Briefing
from wikiquake.model.claims import Claim
from wikiquake.model.events import Development
from wikiquake.outputs.alerts.chat import discord_body, slack_body
from wikiquake.outputs.alerts.record import json_line
from wikiquake.outputs.alerts.terminal import render
from wikiquake.outputs.briefing import write_briefing
from wikiquake.outputs.table import Screen

SINCE = at(600)
SAID, SOURCE, DIFF = "Nine were hurt.", "https://paper.example/a", "https://en.wikipedia.org/w/index.php?diff=77"
FORMS = {"terminal": lambda alert: render(alert, Screen()), "slack": slack_body, "discord": discord_body}


@pytest.fixture
def night(event):
    def story(title, kind, score, minute, **fields):
        return event(title, (), id=title, kind=kind, category=None, score=score, detected_at=at(minute), **fields)

    claim = Claim(
        at=at(650),
        sentence=SAID,
        wiki="enwiki",
        title="Raid",
        basis="date",
        sources=(SOURCE,),
        diff_url=DIFF,
        rev_id=77,
    )
    toll = Development(at=at(660), summary="The toll rose", diff_url="https://wiki.example/?diff=8")
    return [
        story("Campaign", "election", 99, 40),
        story("Flood", "disaster", 50, 40, developments=(Development(at=at(90), summary="Old rain"), toll)),
        story("Final", "sport", 30, 610),
        story("Heat", "sport", 20, 620),
        story("Hoax", "attack", 9, 630, status="retracted"),
        story("Twin", "attack", 9, 630, status="merged"),
        story("Raid", "attack", 1, 650, headline=SAID, claims=(claim,)),
    ]


@pytest.mark.parametrize(
    ("top", "titles"), [(None, "Raid Final Heat Flood"), (3, "Raid Final Flood"), (2, "Raid Flood"), (1, "Raid")]
)
def test_sudden_news_keeps_its_place_and_the_unchanged_is_left_out(night, top, titles):
    for events in (night, night[::-1]):
        assert [event.title for event in whats_new(events, SINCE, top)] == titles.split()


def assert_in_order(text, *parts):
    places = [text.index(part) for part in parts]
    assert places == sorted(places)
    assert "score" not in text
    assert "Old rain" not in text


@pytest.mark.parametrize("format", ["table", "markdown"])
def test_a_briefing_tells_only_what_changed_in_local_time(night, detection, tmp_path, format):
    zone = ZoneInfo("Asia/Tokyo")
    news = detection(*whats_new(night, SINCE)).in_zone(zone)
    write_briefing(news, SINCE.astimezone(zone), 4, tmp_path / "out", format)
    text = (tmp_path / "out").read_text(encoding="utf-8")
    assert_in_order(text, "19:00", SAID, SOURCE, DIFF, "19:50", "Final", "Flood", "20:00 The toll rose")


def digest(events):
    briefing = Briefing(since=SINCE, ids=tuple(event.id for event in events), events=tuple(events), zone="Asia/Tokyo")
    return Alert(key="k", kind="digest", thread="t", at=at(720), event=events[0], briefing=briefing)


@pytest.mark.parametrize("form", FORMS)
def test_a_digest_tells_the_same(night, form):
    text = FORMS[form](digest(whats_new(night, SINCE))).decode()
    assert_in_order(text, "DIGEST", "19:00", SAID, "paper.example", "19:50", "Final", "The toll rose", "Asia/Tokyo")
    assert SOURCE in text
    assert DIFF in text


def test_a_digest_has_every_field_of_an_alert(night):
    story = Alert(key="k", kind="story", thread="t", at=at(720), event=night[-1])
    assert json.loads(json_line(digest(night))).keys() == {*json.loads(json_line(story)), "briefing"}


@pytest.mark.parametrize("form", FORMS)
def test_an_alert_from_ones_own_wiki_leads_with_the_news_and_never_names_wikipedia(night, form):
    own = linked_beside(night[-1], "https://ann:secret@wiki.example/w/api.php?key=secret")
    text = FORMS[form](Alert(key="k", kind="story", thread="t", at=at(720), event=own)).decode()
    assert_in_order(text, SAID, SOURCE, "https://wiki.example/w/index.php?diff=77", "20 editors", "confidence")
    assert "wikipedia" not in text.lower()
    assert "secret" not in text
    real = Alert(key="k", kind="story", thread="t", at=at(720), event=night[-1])
    assert "Wikipedia (en), unverified" in FORMS[form](real).decode()

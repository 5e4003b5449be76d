import re
import sys
import unicodedata
from datetime import date

import pytest
from planted import at

from wikiquake.model.events import Development
from wikiquake.outputs import write_events
from wikiquake.outputs.table import Screen, render

ESCAPES = re.compile(r"\x1b\[[\d;]+m|\x1b]8;;[^\x1b]*\x1b\\")


def test_a_story_shows_all_that_a_desk_needs(detection, event):
    assert render(detection(event()), Screen(80)).decode().splitlines() == [
        "1 event, 1 breaking · fused method · 1,200 edits on enwiki · 2031-03-04",
        "times in UTC",
        "",
        "1. BREAKING Velmora earthquake",
        "   disaster · contested · already running · confidence 98% · score 15.4",
        "   When    2031-03-04 00:14 to 11:40 · detected 00:41",
        "   Pages   20 editors  61 edits  Velmora earthquake",
        "           10 editors  30 edits  Velmora",
        "            6 editors  20 edits  Velmora Fault",
        "   Updates 02:10  Aftershock",
        "   Why     20 editors in 11 hours",
        "           17 of them focused on this story",
    ]


def test_a_long_story_shows_its_first_pages_and_latest_developments(detection, event):
    developments = tuple(Development(at=at(1000 * step), summary=f"Step {step}") for step in range(1, 6))
    story = event(others=[f"Town {number}" for number in range(1, 12)], developments=developments, end=at(5000))
    text = render(detection(story)).decode()
    assert re.findall(r"(?:Town|Step) (\d+)", text) == ["1", "2", "3", "4", "3", "4", "5"]
    assert "and 7 more pages" in text
    assert "2031-03-04 00:14 to 2031-03-07 11:20" in text


@pytest.mark.parametrize("width", [50, 80, 160])
@pytest.mark.parametrize("title", ["地震" * 60, "زلزال المدينة " * 15, "long words " * 20, "[bold]:smile:" * 19])
def test_any_script_wraps_within_the_screen_and_loses_nothing(detection, event, title, width):
    text = render(detection(event(title, evidence=(title, "short"))), Screen(width)).decode()
    widths = [sum(1 + (unicodedata.east_asian_width(char) == "W") for char in line) for line in text.splitlines()]
    assert max(widths) <= width
    assert "".join(text.split()).count("".join(title.split())) == 3


def test_styles_and_links_add_only_their_own_escapes(detection, event):
    development = Development(at=at(50), summary="a\x1b[2Jb", diff_url="https://wiki.example/\x1b\\\x07\x1b[2J")
    found = detection(event("c\x1b]0;d\x07", developments=(development,)), simulated=True)
    styled = render(found, Screen(80, styled=True)).decode()
    assert "\x1b]8;;https://en.wikipedia.org/wiki/Velmora\x1b\\" in styled
    assert ESCAPES.sub("", styled) == render(found, Screen(80)).decode()


@pytest.mark.parametrize(("no_color", "styled"), [("", True), ("1", False)])
def test_a_terminal_gets_its_own_width_and_colour(capsys, monkeypatch, detection, event, no_color, styled):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for name, value in {"COLUMNS": "60", "TERM": "xterm", "NO_COLOR": no_color}.items():
        monkeypatch.setenv(name, value)
    write_events(detection(event()), None)
    text = capsys.readouterr().out
    assert ("\x1b" in text) == styled
    assert max(map(len, ESCAPES.sub("", text).splitlines())) <= 60


def test_no_events_is_said_in_one_line(detection):
    assert render(detection()).decode() == "No events found · fused method · 1,200 edits on enwiki · 2031-03-04\n"


@pytest.mark.parametrize("format", ["table", "markdown"])
@pytest.mark.parametrize("simulated", [True, False])
def test_a_simulation_is_called_simulated(capsys, detection, event, format, simulated):
    write_events(detection(event(), simulated=simulated), None, format)
    assert ("Simulated" in capsys.readouterr().out) == simulated


def test_pages_name_their_wiki_when_there_are_several(detection, event):
    edits = {wiki: {date(2031, 3, 4): 5} for wiki in ("enwiki", "dewiki")}
    assert "enwiki: Velmora Fault" in render(detection(event(), edits=edits)).decode()


def test_a_story_that_no_longer_stands_says_so(detection, event):
    text = render(detection(event(status="retracted"), event(status="merged", merged_into="b2"))).decode()
    assert "retracted" in text
    assert "merged into b2" in text

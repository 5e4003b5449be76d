"""Which planted pages make one story, and which stay apart."""

import random
from itertools import groupby, pairwise

import pytest
from planted import at, edit, table

from wikiquake import detect
from wikiquake.methods import causal
from wikiquake.methods.fused import Fused
from wikiquake.methods.fused.grouping import ties

DAY = 24 * 60
QUAKE, ELECTION = "2031 Velmora earthquake", "2031 Velmoran general election"


def crowd(title, start=120, editors=8, who=None, gap=3, **columns):
    return [edit(start + n * gap, title, f"{who or title} {n}", delta=200 + 17 * n, **columns) for n in range(editors)]


def edits(*crowds):
    return table([edit(0, "Gravel", "Early"), *(row for rows in crowds for row in rows)])


def stories(*crowds):
    return sorted(sorted(page.title for page in event.pages) for event in detect(edits(*crowds)))


def said(sentence=None, sources=()):
    return [{"key": "k", "basis": "source", "sentence": sentence, "sources": list(sources)}]


def place(number):
    return "".join("bcdfghklmn"[int(digit)] + "a" for digit in f"{number:04}").title()


@pytest.mark.parametrize("shared", [0, 4])
@pytest.mark.parametrize(
    "titles",
    [
        ("2030–31 Port Sable Rangers season", "2030–31 Port Sable Comets season"),
        ("2031 Velmoran floods", "2031 Velmorian floods"),
        ("Velmora Air Flight 12", "Northwind Airways Flight 340"),
        ("Velmora Air Flight 12", "2031 Tarn helicopter crash"),
        ("Big House (Velmoran TV series) season 8", "Big House (Tarnish TV series) season 8"),
        ("2031 Tarn Open", "2032 Tarn Open"),
        ("2031 Velmoran Grand Prix", "2031 World Wrestling Championships"),
        ("2031 Tarn Championship", "2031 Sable Open (snooker)"),
    ],
)
def test_two_happenings_stay_apart_whatever_regulars_they_share(titles, shared):
    regulars = (crowd(title, 160 + n, shared, "Regular") for n, title in enumerate(titles))
    assert stories(*map(crowd, titles), *regulars) == [[title] for title in sorted(titles)]


def test_single_editors_bridge_nothing():
    titles = ["Orla Venn", "Tam Kessler", "Port Sable", "Ferrand Dam", "Ilse Marrow", "Quill Harbour"]
    bridges = [
        [edit(150 + n, one, f"Bridge {n}", delta=90), edit(151 + n, other, f"Bridge {n}", delta=70)]
        for n, (one, other) in enumerate(pairwise(titles))
    ]
    assert stories(*map(crowd, titles), *bridges) == [[title] for title in sorted(titles)]


def test_a_storm_joins_its_season_and_leads_it():
    season, storm = "2031 Tarn hurricane season", "Hurricane Vell"
    (event,) = detect(edits(crowd(season, comment=f"/* {storm} */"), crowd(storm, 130), crowd(storm, 170, 2, season)))
    assert [page.title for page in event.pages] == [storm, season]


@pytest.mark.parametrize("wiki", ["enwiki", "dewiki"])
def test_a_shared_fresh_source_joins_pages(wiki):
    def cite(address):
        return stories(
            crowd(QUAKE),
            crowd("Port Sable", wiki=wiki),
            [edit(150, QUAKE, "Ann", claims=said(sources=["https://news.example/a"]))],
            [edit(155, "Port Sable", "Bo", wiki=wiki, claims=said(sources=[address]))],
        )

    assert (len(cite("https://news.example/a")), len(cite("https://news.example/b"))) == (1, 2)


def test_a_round_up_that_many_pages_cite_gathers_only_a_few():
    cites = said(sources=["https://news.example/honours"])
    others = [edit(150 + n, place(n * 1111), f"Fan {n}", claims=cites) for n in range(10)]
    (story,) = stories(crowd(QUAKE), [edit(149, QUAKE, "Ann", claims=cites)], others)
    assert len(story) <= 4


def test_a_page_leaves_when_its_evidence_is_reverted():
    told = edit(150, QUAKE, "Ann", delta=333, claims=said("The coast was hit.", ["https://news.example/a"]))
    cited = edit(155, "Port Sable", "Bo", delta=444, claims=said(sources=["https://news.example/a"]))
    rows = crowd(QUAKE), crowd("Port Sable", 152, 4, gap=0.5), [told, cited]
    undone = [edit(156, "Port Sable", "Patroller", delta=-444, comment="Reverted")]
    assert (stories(*rows), stories(*rows, undone)) == ([[QUAKE, "Port Sable"]], [[QUAKE]])


def test_the_lead_changes_only_for_a_clearly_better_page():
    titles = [f"{ELECTION} in Tarn", f"{ELECTION} in Sable"]
    turns = [crowd(titles[n % 2], 120 + 30 * n, 8 if n < 2 else 2, f"Turn {n}") for n in range(14)]
    state, leads = causal.State(Fused().tracker()), []
    for row in edits(*turns, crowd(ELECTION, 600, 60, gap=1)).iter_slices(2):
        state, changes = causal.step(state, row)
        leads += [event.title for event in changes]
    assert [title for title, _ in groupby(leads)] == [titles[0], ELECTION]


def election_night(pages):
    chance = random.Random(pages)
    parts = [f"{ELECTION} in {place(n)}" for n in range(pages)]
    rows = [
        edit(
            120 + chance.uniform(0, 300), title, f"Voter {chance.randrange(3 * pages)}", delta=chance.randrange(50, 900)
        )
        for title in (*parts * 6, *[ELECTION] * 3 * pages)
    ]
    return edits(rows)


def test_a_big_night_is_one_story_at_a_cost_that_grows_with_its_edits(monkeypatch):
    weighed, weigh = [], ties.weigh
    monkeypatch.setattr(
        ties, "weigh", lambda page, story, near, model: weighed.append(len(near)) or weigh(page, story, near, model)
    )
    work = []
    for pages in (150, 1200):
        weighed.clear()
        events = detect(election_night(pages), include_merged=True)
        (event,) = (event for event in events if not event.merged_into)
        assert (event.title, len(event.pages), len(events) <= 3) == (ELECTION, min(pages + 1, 1000), True)
        work.append(sum(weighed))
    assert "1,201 pages, of which the first 1,000 are listed" in event.evidence
    assert work[1] < 12 * work[0]


def test_a_story_that_runs_for_weeks_is_one_story():
    days = [crowd(f"{ELECTION} in {place(day)}", 120 + day * DAY, 12) for day in range(40)]
    background = [edit(60 * hour, f"Page {hour}-{n}", f"Regular {hour}") for hour in range(40 * 24) for n in range(2)]
    (event,) = detect(edits(*days, background))
    assert (len(event.pages), event.end > at(39 * DAY)) == (40, True)

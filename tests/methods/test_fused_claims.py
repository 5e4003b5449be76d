"""Tips, their confirmation, headlines and breaking news, on planted claims."""

from datetime import timedelta
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import at, edit, table

from wikiquake import detect, simulate
from wikiquake.methods import causal
from wikiquake.methods.fused import Fused

DAY = 24 * 60
PERSON, DAM, SOURCE = "Orla Venn", "Ferrand Dam", "https://news.example/2031/03/04/a"
DIED = "Venn died on 4 March 2031."
ADDRESS, OTHER_ADDRESS = "198.51.100.7", "198.51.100.8"


def claim(key="death", basis="death", kind="death", **fields):
    return {"key": key, "basis": basis, "kind": kind, "sources": [], **fields}


def notice(minutes=60, user="Ann", title=PERSON, **columns):
    said = [claim(sentence=DIED, sources=[SOURCE])]
    return edit(minutes, title, user, **{"claims": said, "delta": 300, "rev_id": 1, **columns})


def toll(minutes, user, dead, replaces=None, **columns):
    said = claim(str(dead), "date", "disaster", sentence=f"The dam failed today, killing {dead}.", replaces=replaces)
    return edit(minutes, DAM, user, claims=[said], delta=100 + dead, rev_id=dead, **columns)


def follow(minutes, user, title=PERSON, **columns):
    return edit(minutes, title, user, **{"delta": 20 + int(minutes) % 1000, **columns})


def undo(minutes, title, delta):
    return edit(minutes, title, "Patroller", delta=-delta, comment="Reverted edits")


def found(*rows, level="tip", **options):
    return list(detect(table([edit(0, "Gravel", "Early"), *rows]), level=level, **options))


def test_one_claim_is_a_tip_only_for_those_who_ask():
    (tip,) = found(notice())
    assert (tip.level, tip.kind, tip.category, tip.headline) == ("tip", "death", "biography", DIED)
    assert (tip.tipped_at, tip.detected_at, tip.breaking_at) == (at(60), at(60), None)
    assert [(c.sentence, c.sources, c.diff_url[-7:]) for c in tip.claims] == [(DIED, (SOURCE,), "?diff=1")]
    assert found(notice(), level="notable") == []


def test_a_story_keeps_its_id_as_it_rises():
    (tip,), (story,) = found(notice()), found(notice(), follow(62, "Bo"), follow(65, "Cy"))
    assert (story.id, story.level) == (tip.id, "breaking")
    assert (story.tipped_at, story.detected_at, story.breaking_at) == (at(60), at(62), at(65))


@pytest.mark.parametrize(
    ("rows", "level"),
    [
        ([notice(), follow(62, "Ann")], "tip"),
        ([notice(), follow(62, "Bo", comment="typo")], "tip"),
        ([notice(), follow(62, "TidyBot")], "tip"),
        ([follow(50, "Bo"), notice()], "tip"),
        ([notice(user=ADDRESS), follow(62, OTHER_ADDRESS)], "tip"),
        ([notice(user=ADDRESS), follow(62, "Bo", newcomer=True)], "tip"),
        ([notice(user=ADDRESS), follow(62, "Bo")], "notable"),
    ],
)
def test_only_an_independent_editor_confirms(rows, level):
    assert [event.level for event in found(*rows)] == [level]


@pytest.mark.parametrize("first", [50, 70])
def test_another_wiki_or_wikidata_confirms(first):
    summary = "/* wbsetclaim-create:2||1 */ [[Property:P570]]: 4 March 2031"
    for other in (
        notice(first, "Bo", wiki="dewiki", item="Q1", rev_id=2),
        edit(first, "Q1", "Bo", wiki="wikidatawiki", item="Q1", comment=summary),
    ):
        events = causal.run(Fused().tracker(), [table([notice(item="Q1"), other])])
        (event,) = (event for event in events if not event.merged_into)
        assert (event.level, event.title, event.detected_at) == ("notable", PERSON, at(max(first, 60)))


def test_a_crowd_of_new_editors_is_flagged_and_never_breaks():
    crowd = [follow(61 + n, f"~2031-100-{n}" if n % 2 else f"Sock{n}", newcomer=True) for n in range(20)]
    (event,) = found(notice(user=ADDRESS), *crowd)
    assert (event.level, event.flags) == ("notable", ("new_editors_only",))


def test_a_person_counts_once_a_story():
    titles = ["2031 Velmora earthquake", "Aftermath of the 2031 Velmora earthquake", "Velmora"]
    rows = [follow(60 + 9 * n + k, f"Editor{n}", title) for n in range(3) for k, title in enumerate(titles)]
    busy = simulate(edits=12_000, days=0.1, stories=0, start=at(0)).edits
    events = detect(pl.concat([busy, table(rows)]).sort("timestamp"))
    assert [(len(event.pages) > 1, event.level) for event in events if event.title in titles] == [(True, "notable")]


def test_editors_who_merely_add_up_never_break():
    rows = [follow(60 + 400 * n, f"Editor{n}", "2031 Velmora earthquake") for n in range(30)]
    assert {event.level for event in found(*rows)} == {"notable"}


def test_a_fixture_never_breaks():
    rows = [follow(60 + n, f"Fan{n}", "2031 Velmora Cup final") for n in range(60)]
    assert [(event.level, event.kind) for event in found(*rows)] == [("notable", "sport")]


@pytest.mark.parametrize("fall", [undo(61, PERSON, 300), follow(61, "Bo", claims=[], withdrawn=["death"])])
def test_a_fallen_claim_withdraws_its_tip(fall):
    (tip,) = found(notice(), fall)
    assert (tip.status, tip.claims, tip.headline) == ("retracted", (), None)


def test_a_restored_claim_stands_again():
    restored = notice(70, "Bo", comment="Undid revision 2", rev_id=3)
    (event,) = found(notice(), undo(61, PERSON, 300), restored)
    assert (event.status, event.headline) == ("active", DIED)


def test_a_revert_makes_no_claim_of_its_own():
    assert found(notice(comment="Reverted edits")) == []


def test_a_newer_toll_replaces_an_older_one_until_it_is_reverted():
    rows = [toll(60, "Ann", 12), toll(70, "Bo", 35, "12"), toll(80, ADDRESS, 900, "35"), undo(81, DAM, 1000)]
    headlines = [[claim.sentence for claim in found(*rows[:count])[0].claims] for count in (1, 2, 3, 4)]
    assert headlines == [[f"The dam failed today, killing {dead}."] for dead in (12, 35, 900, 35)]


def test_rewording_what_the_page_had_is_no_tip():
    assert found(toll(60, "Ann", 35, "12")) == []


def test_text_counts_from_its_arrival_and_overrules_a_summary():
    (late,) = found(notice(claims_at=at(75)))
    assert late.tipped_at == at(75)
    (guess,) = found(notice(comment="he has died", claims=[], claims_at=at(75)))
    assert (guess.tipped_at, guess.status) == (at(60), "retracted")


@pytest.mark.parametrize(
    ("row", "headline"),
    [
        (follow(60, "Ann", comment="/* top */ passed away today"), f"{PERSON}: reported dead"),
        (follow(60, "Ann", comment="she resigned"), f"{PERSON}: change of office reported"),
        (follow(60, "Ann", "Deaths in 2031", comment=f"/* 4 */ +[[{PERSON}]]", delta=200), f"{PERSON}: reported dead"),
        (follow(60, "Ann", "2031 Tarn rail crash", new=True, delta=900), "2031 Tarn rail crash"),
        (follow(60, "Ann", "2031 Tarn rail crash", new=True, delta=40), None),
        (follow(60, "Ann", "Tarn Air Flight 1931", new=True, delta=900), "Tarn Air Flight 1931"),
        (follow(60, "Ann", "1931 Tarn rail crash", new=True, delta=900), None),
        (follow(60, "Ann", "Tarn crash (film)", new=True, delta=900), None),
        (follow(60, "Ann", comment="resigned in 1998"), None),
        (follow(60, "Ann", comment="dead link"), None),
        (follow(60, "Ann", comment="/* Death */"), None),
    ],
)
def test_what_stands_in_for_text(row, headline):
    assert [event.headline for event in found(row)] == ([headline] if headline else [])


def test_a_list_of_deaths_and_the_page_are_one_story():
    listed = follow(50, "Bo", "Deaths in 2031", comment=f"[[{PERSON}]]", delta=200, page_id=1)
    (event,) = found(listed, notice(page_id=2))
    assert (event.level, event.tipped_at, [page.title for page in event.pages]) == ("notable", at(50), [PERSON])


def test_a_chosen_page_is_judged_by_its_own_past():
    usual = [follow(day * DAY + 100 * n, f"Regular{day}-{n}") for day in range(3, 40) for n in range(min(day, 6))]
    rush = [follow(30 * DAY + 700 + 3 * n, f"Witness{n}") for n in range(40)]
    days = [[(event.detected_at - at(0)).days for event in found(*rows)] for rows in (usual, usual + rush)]
    assert days == [[], [30]]


def test_one_sweep_does_not_make_a_wiki_of_chosen_pages():
    crash = "Velmora Air Flight 12"
    usual = [follow(day * DAY + 100 * n, f"Reader{day}-{n}", crash) for day in range(3, 20, 2) for n in range(3)]
    sweep = [follow(25 * DAY + n, f"Sweeper{n % 3}", f"Chosen {n}") for n in range(12)]
    anniversary = [follow(25 * DAY + 60 + 20 * n, f"Visitor{n}", crash) for n in range(4)]
    assert found(*usual, *sweep, *anniversary) == []


@pytest.mark.parametrize(("regulars", "events"), [(20, 1), (2000, 0)])
def test_a_quiet_wiki_needs_a_smaller_crowd(regulars, events):
    usual = [
        follow(3 * DAY * n / regulars, f"Regular{n}", f"Page {n - (n % 5 == 1)}-{k}")
        for n in range(regulars)
        for k in range(2)
    ]
    assert len(found(*usual, *(follow(3 * DAY + 10 * n, f"Witness{n}") for n in range(4)))) == events


def test_edits_outside_articles_change_nothing():
    edits = simulate(edits=20_000, days=2).edits
    articles = edits.filter(namespace=0)
    assert articles.height < edits.height
    assert list(detect(edits, level="tip")) == list(detect(articles, level="tip"))


@settings(max_examples=8)
@given(st.randoms(use_true_random=True))
def test_late_text_gives_the_same_events_however_it_is_chunked(chance):
    rows = []
    for number in range(1, 40):
        minute, user = chance.uniform(1, 3 * DAY) // 1, chance.choice(["Ann", "Bo", "Cy", "Di", ADDRESS])
        read = {"claims_at": chance.choice([None, at(minute) + timedelta(seconds=chance.choice([5, 4000]))])}
        rows.append(
            chance.choice(
                [
                    notice(minute, user, rev_id=100 + number, **read),
                    toll(minute, user, number, chance.choice([None, str(number - 1)]), **read),
                    follow(minute, user, claims=[], withdrawn=["death"], comment="obit", **read),
                    follow(minute, user, "Deaths in 2031", comment=f"[[{PERSON}]]", delta=300),
                    undo(minute, chance.choice([PERSON, "Deaths in 2031"]), 300),
                ]
            )
        )
    edits = table(rows)
    cuts = [0, *sorted(chance.sample(range(1, edits.height), 12)), edits.height]
    whole = causal.run(Fused().tracker(), [edits])
    assert whole
    assert causal.run(Fused().tracker(), [edits[start:stop] for start, stop in pairwise(cuts)]) == whole


def test_a_retracted_story_ends_with_its_last_edits_however_it_is_chunked():
    edits = table([notice(), undo(61, PERSON, 300), follow(70, "Bo"), follow(5 * DAY, "Cy", DAM)])
    for chunks in ([edits], edits.iter_slices(1)):
        (event,) = causal.run(Fused().tracker(), chunks)
        assert (event.status, event.end) == ("retracted", at(70))

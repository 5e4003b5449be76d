import pickle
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
QUAKE = "2031 Velmora earthquake"


def burst(title, editors=8, start=120, gap=5, who="Witness", **columns):
    return [edit(start + n * gap, title, f"{who}{n}", delta=200 + 17 * n, **columns) for n in range(editors)]


def events(*bursts, **options):
    opening = [edit(0, "Gravel", "Early")]
    return list(detect(table(row for rows in (opening, *bursts) for row in rows), **options))


def titles(event):
    return {page.title for page in event.pages}


@pytest.mark.parametrize("title", [QUAKE, "Orla Venn", "Ոչինչ"])
def test_a_crowd_whose_edits_stand_is_an_event_without_comments_or_cues(title):
    (event,) = events(burst(title))
    assert (event.title, event.start, event.end, event.flags) == (title, at(120), at(155), ())
    assert (event.pages[0].edits, event.pages[0].editors) == (8, 8)
    assert at(130) <= event.detected_at <= at(145)
    assert event.evidence[0].startswith("8 editors made 8 edits in 35 minutes")


def test_a_story_gathers_its_pages_and_leaves_out_its_sibling():
    (quake, other) = events(
        burst(QUAKE, 12),
        burst("Port Sable", 4, start=131),
        burst("2031 Tarnhold earthquake", 6, gap=400, who="Other"),
    )
    assert (quake.title, titles(quake), titles(other)) == (QUAKE, {QUAKE, "Port Sable"}, {"2031 Tarnhold earthquake"})
    assert (quake.category, quake.level, other.level) == ("disaster", "breaking", "notable")
    assert [(edge.source, edge.target, edge.kind) for edge in quake.edges] == [(0, 1, "coedit")]


def test_mutual_links_group_pages_that_share_nothing_else():
    def stories(there, back):
        return events(burst(QUAKE, links=there), burst("Port Sable", who="Other", links=back))

    assert len(stories([], [])) == len(stories(["Port Sable"], ["Gravel"])) == 2
    (event,) = stories(["Port Sable"], [QUAKE])
    assert [edge.kind for edge in event.edges] == ["link"]


def test_mutual_links_confirm_pages_that_are_too_quiet_alone():
    def pair(there, back):
        return burst("Orla Venn", 4, links=there), burst("Port Sable", 5, start=200, who="Other", links=back)

    assert events(*pair([], [])) == []
    assert [titles(event) for event in events(*pair(["Port Sable"], ["Orla Venn"]))] == [{"Orla Venn", "Port Sable"}]


def test_stories_merge_into_the_earlier_one():
    apart = burst(QUAKE), burst("Port Sable", start=200, who="Other")
    first, second = sorted(events(*apart), key=lambda event: event.detected_at)
    together = events(*apart, burst(QUAKE, 6, start=240, who="Other"), include_merged=True)
    assert {event.id: event.merged_into for event in together} == {first.id: None, second.id: first.id}
    assert [titles(event) for event in together if event.status != "merged"] == [{QUAKE, "Port Sable"}]


@pytest.mark.parametrize(
    ("english", "german", "expected"),
    [
        ({"title": QUAKE, "item": "Q5"}, {"title": "Beben von Welmora", "item": "Q5"}, 1),
        ({"title": "Orla Venn"}, {"title": "Orla Venn"}, 1),
        ({"title": "Orla Venn", "item": "Q5"}, {"title": "Orla Venn"}, 1),
        ({"title": "Orla Venn", "item": "Q5"}, {"title": "Orla Venn", "item": "Q6"}, 2),
    ],
)
def test_languages_join_by_item_else_by_title(english, german, expected):
    assert len(events(burst(**english), burst(**german, wiki="dewiki", who="Zeuge"))) == expected


@pytest.mark.parametrize(("title", "languages"), [(QUAKE, 5), ("Orla Venn", 15), ("Orla Venn", 300)])
def test_a_few_editors_in_each_of_many_languages_are_one_story(title, languages):
    wikis = [f"wiki{n}" for n in range(languages)]
    (event,) = events(*(burst(f"{title} {w}", 2, 120 + n, 20, f"{w} ", wiki=w, item="Q5") for n, w in enumerate(wikis)))
    assert {page.wiki for page in event.pages} == set(wikis)


@pytest.mark.parametrize("reverter", ["Patroller", "GuardBot"])
@pytest.mark.parametrize("comment", [None, "Reverted edits"])
def test_vandalism_is_no_event(reverter, comment):
    attacks = burst(QUAKE, 20, who="192.0.2.")
    reverts = [
        edit(121 + 5 * n, QUAKE, reverter, delta=-row["delta"], comment=comment) for n, row in enumerate(attacks)
    ]
    assert events(attacks, reverts) == []


def test_an_edit_war_is_no_event():
    assert events([edit(120 + n, QUAKE, f"Warrior{n % 7}", delta=(300 + n) * (-1) ** n) for n in range(40)]) == []


def test_bots_and_one_network_are_no_crowd():
    assert events(burst(QUAKE, bot=True), burst("2031 Cup final", who="2001:DB8:0:1:0:0:0:")) == []


@pytest.mark.parametrize(("lag", "comment"), [(0.1, None), (1, "fix link"), (5, None)])
def test_sweeps_that_meet_on_the_same_pages_are_no_event(lag, comment):
    pages = [f"2031 District {n} election" for n in range(150)]
    sweeps = [
        [
            edit(120 + n / 3 + lag * sweeper, title, f"Sweeper{sweeper}", delta=11 + sweeper, comment=comment)
            for n, title in enumerate(pages)
        ]
        for sweeper in range(5)
    ]
    assert events(*sweeps) == []


def test_new_page_patrol_is_no_event():
    rows = []
    for n in range(30):
        rows.append(edit(120 + 10 * n, f"Hamlet {n}", f"Author{n}", delta=2000, new=True))
        rows += [edit(121 + 10 * n + turn, f"Hamlet {n}", f"Reviewer{turn}", delta=30 + turn) for turn in range(3)]
    assert events(rows) == []


@pytest.mark.parametrize("standing_list", ["Deaths in 2031", "2031 in film", "Nekrolog 2031", "2031"])
def test_a_standing_list_is_no_story_and_glues_none(standing_list):
    found = events(
        *(burst(title, who=title) for title in ("Orla Venn", "Tam Kessler")),
        *(burst(standing_list, start=121, who=title) for title in ("Orla Venn", "Tam Kessler")),
    )
    assert sorted(map(titles, found), key=sorted) == [{"Orla Venn"}, {"Tam Kessler"}]


@pytest.mark.parametrize("reverter", ["Admin", "GuardBot"])
def test_a_hoax_is_retracted_once_it_is_rolled_back(reverter):
    hoax = burst("Orla Venn", comment="she died today")
    (believed,) = events(hoax)
    rollback = edit(170, "Orla Venn", reverter, delta=-sum(row["delta"] for row in hoax), comment="Reverted hoax")
    (event,) = events(hoax, [rollback])
    assert (believed.status, believed.category) == ("active", "biography")
    assert (event.id, event.status) == (believed.id, "retracted")


def test_a_scandal_that_opens_with_vandalism_is_found_and_flagged():
    attacks = burst("Orla Venn", 6, start=60, who="192.0.2.")
    reverts = [edit(61 + 5 * n, "Orla Venn", "Admin", delta=-row["delta"]) for n, row in enumerate(attacks)]
    (event,) = events(attacks, reverts, burst("Orla Venn"))
    assert (event.status, event.flags) == ("active", ("contested",))


def test_a_fresh_burst_is_a_development_and_silence_ends_the_story():
    later = burst(QUAKE, start=14 * 60, who="Late", comment="/* Aftershock */")
    (event,) = events(burst(QUAKE), later, [edit(3 * DAY, "Gravel", "Early")])
    (development,) = event.developments
    assert event.status == "ended"
    assert (development.at, development.summary) == (at(855), f"4 editors in an hour on {QUAKE}, at “Aftershock”")


def test_a_story_at_the_start_of_the_input_was_already_running():
    assert events(burst(QUAKE, start=5))[0].flags == ("already_running",)


@pytest.mark.parametrize("daily", [7, 48])
def test_a_page_that_is_always_busy_stops_being_news_until_it_is_busier(daily):
    usual = [burst("Orla Venn", daily, start=day * DAY + 120, gap=DAY / daily, who=f"Day{day}-") for day in range(30)]
    assert [event for event in events(*usual) if event.end > at(20 * DAY)] == []
    (news,) = [
        e for e in events(*usual, burst("Orla Venn", 5 * daily, start=25 * DAY, gap=10 / daily)) if e.end > at(20 * DAY)
    ]
    assert at(25 * DAY) < news.detected_at < at(25 * DAY + 60)


def test_a_moved_page_stays_in_its_story():
    (event,) = events(burst("Velmora tremor", page_id=7), burst(QUAKE, start=200, who="Late", page_id=7))
    assert [(page.title, page.editors) for page in event.pages] == [(QUAKE, 16)]


def test_late_edits_never_backdate_an_event():
    (event,) = events(burst(QUAKE, known_at=at(500)))
    assert (event.start, event.detected_at) == (at(120), at(500))


@pytest.fixture(scope="module")
def week():
    edits = simulate(edits=12_000, days=7, stories=30, wikis=["enwiki", "dewiki"], seed=3).edits
    # Coarse times make ties for chunks to cut through.
    edits = edits.with_columns(pl.col("timestamp").dt.truncate("5m"))
    found = causal.run(Fused().tracker(), [edits])
    assert len(found) > 20
    return edits, found


@settings(max_examples=12)
@given(cuts=st.lists(st.integers(0, 12_000), max_size=25))
def test_any_chunking_gives_the_same_events(week, cuts):
    edits, whole = week
    bounds = [0, *sorted(cuts), edits.height]
    assert causal.run(Fused().tracker(), (edits[a:b] for a, b in pairwise(bounds))) == whole


@settings(max_examples=12)
@given(data=st.data())
def test_cutting_the_input_changes_nothing_before_the_cut(week, data):
    edits, whole = week
    cut = data.draw(st.sampled_from(whole)).detected_at + timedelta(seconds=data.draw(st.integers(0, 1)))
    partial = causal.run(Fused().tracker(), [edits.filter(pl.col("timestamp") < cut)])

    def turns(events):
        times = ((e.id, e.tipped_at, e.level != "tip" and e.detected_at) for e in events)
        return {(id_, time) for id_, *both in times for time in both if time and time < cut}

    assert turns(partial) == turns(whole)
    assert all(event.detected_at <= cut for event in partial)


def test_the_state_stops_growing():
    state, sizes = causal.State(Fused().tracker()), []
    for chunk in simulate(edits=60_000, days=60, stories=200, seed=1).edits.iter_slices(5_000):
        state, _ = causal.step(state, chunk)
        sizes.append(len(pickle.dumps(state)))
    assert max(sizes[8:]) < 1.3 * max(sizes[2:5])


def test_a_trickle_of_edits_does_not_splinter_the_state(week):
    state = causal.State(Fused().tracker())
    for chunk in week[0].head(900).iter_slices(8):
        state, _ = causal.step(state, chunk)
    frames = state.window.recent, state.tracker._scorer._observer._context
    assert max(count for frame in frames for count in frame.n_chunks("all")) < 25


def test_edits_out_of_order_are_refused():
    state, _ = causal.step(causal.State(Fused().tracker()), table(burst(QUAKE)))
    with pytest.raises(ValueError, match="in order of time"):
        causal.step(state, table(burst(QUAKE)))


@pytest.mark.parametrize(
    ("title", "category"),
    [
        (QUAKE, "disaster"),
        ("Port Sable bridge collapse", "disaster"),
        ("2031 Tarnhold attack", "politics"),
        ("Orla Venn (footballer, born 1990)", "biography"),
    ],
)
def test_a_death_toll_makes_no_biography(title, category):
    assert events(burst(title, 12, comment="update the deaths"))[0].category == category


@pytest.mark.parametrize(
    "title", ["Orla Venn", "Émile van Sorn", "Orla O'Venn (footballer)", "Sinking of the Velmora 2"]
)
def test_words_of_an_accident_make_no_disaster_of_a_person(title):
    (event,) = events(burst(title, 12, comment="car crash, accident"))
    assert (event.kind == "disaster") == (event.category == "disaster") == title.startswith("Sinking")


def test_editions_of_a_show_that_differ_only_in_brackets_stay_apart():
    shows = "Velmora Kessler (Tarnish season 9)", "Velmora Kessler (Sablese season 9)"
    found = events(burst(shows[0], 10), burst(shows[1], 10, start=131, who="Other"))
    assert sorted(len(event.pages) for event in found) == [1, 1]


def test_a_race_is_not_named_after_a_team():
    race, team = "2031 Velmora Grand Prix", "Kessler Racing"
    (event,) = events(burst(team, 10), burst(race, 10, start=131))
    assert (event.title, titles(event)) == (race, {race, team})


def test_news_is_not_lost_in_a_retracted_story():
    hoax = burst("Velmora", 40, gap=1, links=[QUAKE])
    rollback = edit(170, "Velmora", "Admin", delta=-sum(row["delta"] for row in hoax), comment="Reverted hoax")
    news = burst(QUAKE, start=900, who="Late", links=["Velmora"])
    found = events(hoax, [rollback], news, burst("Velmora", 3, start=921, who="Late", links=[QUAKE]))
    assert {event.title: event.status for event in found} == {"Velmora": "retracted", QUAKE: "active"}

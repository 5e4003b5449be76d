import pickle
import random
import sqlite3
import zlib
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from planted import at, edit, table
from watching import QUAKE, burst, bytes_on_disk, play, queued, save_quote, stored

from wikiquake import InputError, detect, read_edits, simulate
from wikiquake.live.health import read_status
from wikiquake.live.outbox import AlertFilter
from wikiquake.live.store import Store, reading, sole_writer
from wikiquake.methods.fused import Fused
from wikiquake.methods.spike import Spike
from wikiquake.model.alerts import Quote
from wikiquake.model.filters.topics import Topics
from wikiquake.model.filters.watchlists import Watchlist
from wikiquake.sources.feed import Batch, Deletion, Gap, LinksAdded, Move, Suppression


@pytest.fixture
def path(tmp_path):
    return tmp_path / "watch.db"


def batch(*rows, **fields):
    return Batch(edits=table(row for several in rows for row in several), **fields)


def news(kind, title, after=0, **fields):
    return kind(after=after, wiki="enwiki", title=title, **fields)


def kinds(path):
    return [alert["kind"] for alert in queued(path)]


@pytest.fixture(scope="module")
def fortnight():
    return simulate(edits=14_000, days=14, stories=50, seed=5).edits


def test_restarts_and_pruning_change_no_event_and_no_alert(path, tmp_path, fortnight):
    play(tmp_path / "whole.db", [Batch(edits=fortnight)])
    for number, chunk in enumerate(fortnight.iter_slices(1400), 1):
        play(path, [Batch(edits=part) for part in chunk.iter_slices(500)], keep_days=1, ends=number == 10)
    assert stored(path) == stored(tmp_path / "whole.db") == list(detect(fortnight, include_merged=True))
    assert queued(path) == queued(tmp_path / "whole.db") != []
    assert read_edits(path).height < fortnight.height / 3


def test_with_late_and_repeated_edits_live_equals_detect_on_the_log(path, fortnight):
    edits, chance = fortnight.head(4000), random.Random(1)
    order = sorted([*range(4000), *range(0, 4000, 9)], key=lambda row: row + chance.expovariate(1 / 20))
    play(
        path,
        [
            Batch(edits=chunk, until=int(chunk["timestamp"].max().timestamp()))
            for chunk in edits[order].iter_slices(300)
        ],
    )
    log = read_edits(path)
    assert sorted(log["rev_id"]) == sorted(edits["rev_id"])
    assert (log["known_at"] > log["timestamp"]).sum() > 1000
    assert stored(path) == list(detect(path, include_merged=True)) != []


def test_edits_without_ids_are_counted_once(path):
    play(path, [batch(burst(QUAKE)), batch(burst(QUAKE))])
    assert [page.edits for page in stored(path)[0].pages] == [10]


def test_no_editor_is_named_in_the_store(path):
    rows = [
        edit(1, "Dam", "Marigold", comment="as [[User:Thistle|Thistle]] and 203.0.113.9 said"),
        edit(1, "Dam", "Marigold", comment="Marigold moved page [[A]] to [[Dam]]: [[Benutzer:Thistle]], {{u|Thistle}}"),
        edit(1, "Dam", "Bo", comment="Marigold was wrong", tags=["mw-undo"]),
        edit(2, "Dam", "2001:DB8:0:1:0:0:0:7", comment="Reverted vandalism by Marigold to last version by Thistle"),
        edit(3, "User talk:203.0.113.9", "Thistle", namespace=3, comment="Warning 203.0.113.9"),
    ]
    play(path, [batch(rows, burst(QUAKE))])
    content = bytes_on_disk(path)
    assert QUAKE.encode() in content
    assert [name for name in (b"Marigold", b"Thistle", b"203.0.113", b"2001:DB8", b"Witness") if name in content] == []


def test_one_alert_a_story_then_an_update_and_a_retraction(path):
    first, later = burst("Orla Venn", 12), burst("Orla Venn", start=16 * 60, who="Late", comment="/* Resignation */")
    rollback = edit(
        18 * 60, "Orla Venn", "Admin", delta=-sum(row["delta"] for row in first + later), comment="Reverted"
    )
    play(path, [batch([row]) for row in (*first, *later, rollback)])
    story, update, retraction = queued(path)
    assert kinds(path) == ["story", "update", "retraction"]
    assert "Resignation" in update["development"]["summary"]
    assert story["thread"] == update["thread"] == retraction["thread"] == stored(path)[0].id


def test_a_story_is_not_told_again_after_a_merge(path):
    told, quiet = burst(QUAKE, 12, start=300), burst("Port Sable", 7, gap=20, who="Other")
    play(path, [batch(quiet, told, burst(QUAKE, 5, start=400, who="Other"))])
    assert sorted(event.status for event in stored(path)) == ["active", "merged"]
    assert kinds(path) == ["story"]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (AlertFilter(), [QUAKE, "Tarnhold"]),
        (AlertFilter(level="notable"), [QUAKE, "Orla Venn", "Tarnhold"]),
        (AlertFilter(wikis=["dewiki"]), ["Tarnhold"]),
        (AlertFilter(topics=Topics(["disaster"])), [QUAKE]),
        (AlertFilter(level="notable", watchlist=Watchlist(["orla venn"])), ["Orla Venn"]),
    ],
)
def test_filters(path, wanted, expected):
    stories = burst(QUAKE), burst("Orla Venn", 7, 300, who="B"), burst("Tarnhold", 12, 500, who="C", wiki="dewiki")
    play(path, [batch(*stories)], wanted=wanted)
    assert [alert["event"]["title"] for alert in queued(path) if alert["kind"] == "story"] == expected


def test_the_backlog_is_silent_until_a_story_develops(path):
    play(path, [batch(burst(QUAKE))], backlog=(at(0), at(360)), ends=False)
    assert (len(stored(path)), queued(path)) == (1, [])
    play(path, [batch(burst(QUAKE, start=900, who="Late"))])
    assert kinds(path) == ["story"]


@pytest.mark.parametrize("page_id", [7, None])
def test_a_move_is_followed(path, page_id):
    play(path, [batch(burst("Velmora tremor", page_id=page_id), until=int(at(170).timestamp()))], ends=False)
    play(path, [Batch(news=[news(Move, "Velmora tremor", new_title=QUAKE)])], ends=False)
    assert [event.title for event in stored(path)] == [QUAKE]
    play(path, [batch(burst(QUAKE, start=200, who="Late", page_id=page_id))], ends=False)
    assert [(page.title, page.editors) for event in stored(path) for page in event.pages] == [(QUAKE, 19)]
    play(path, [Batch(news=[news(Move, QUAKE, new_title="Quake"), news(Deletion, "Quake")])])
    assert [event.status for event in stored(path)] == ["retracted"]


def test_a_backlog_story_is_told_once_it_has_doubled(path):
    play(path, [batch([row]) for row in burst(QUAKE, 25)], backlog=(at(0), at(168)))
    assert [(alert["kind"], alert["event"]["pages"][0]["editors"]) for alert in queued(path)] == [
        ("briefing", 10),
        ("story", 20),
    ]


def test_two_methods_tell_a_story_once(path):
    play(path, [batch([row]) for row in burst(QUAKE)], methods=(Fused(), Spike()))
    assert (len(stored(path)), kinds(path)) == (2, ["story"])


def test_a_restored_page_reinstates_its_story(path):
    deleted, restored = (Batch(news=[news(Deletion, QUAKE, restored=restored)]) for restored in (False, True))
    play(path, [batch(burst(QUAKE, page_id=7)), deleted, restored])
    assert kinds(path) == ["story", "retraction", "reinstatement"]


def test_a_page_suppressed_after_a_move_is_erased(path):
    rows = burst("Tremor", page_id=7, comment="/* Xylophagous */")
    play(
        path,
        [
            batch(rows),
            Batch(news=[news(Move, "Tremor", new_title=QUAKE), news(Deletion, QUAKE), news(Suppression, QUAKE)]),
        ],
    )
    assert b"Xylophagous" not in bytes_on_disk(path)


def test_a_deleted_page_leaves_its_story_and_the_last_one_retracts_it(path):
    play(
        path, [batch(burst(QUAKE, 12), burst("Port Sable", 4, 131), news=[news(Deletion, QUAKE, after=16)])], ends=False
    )
    assert [(event.title, event.status, event.edges) for event in stored(path)] == [("Port Sable", "active", ())]
    play(path, [Batch(news=[news(Deletion, "Port Sable")])])
    assert ([event.status for event in stored(path)], kinds(path)[-1]) == (["retracted"], "retraction")


def test_what_the_wiki_suppresses_is_erased_everywhere(path):
    secret = "/* Xylophagous libel */"
    rows = burst(QUAKE, first_id=1) + burst(QUAKE, 5, 900, who="Late", first_id=21, comment=secret)
    play(path, [batch(rows, [edit(999, "Gravel", "Ann")])], ends=False)
    with closing(Store(path, write=True)) as store:
        save_quote(
            store, stored(path)[0].id, 5, Quote(sentence="Xylophagous claim.", wiki="enwiki", title=QUAKE, rev_id=22)
        )
    assert bytes_on_disk(path).count(b"Xylophagous") > 8
    hidden = [news(Suppression, QUAKE, rev_id=rev_id) for rev_id in range(21, 26)]
    play(path, [Batch(news=hidden), batch(burst(QUAKE, 2, 1000, who="Last"))])
    assert b"Xylophagous" not in bytes_on_disk(path)
    assert len(stored(path)[0].developments) == 1


@pytest.mark.parametrize(
    ("lag", "extra", "stories"), [(2, [], 1), (3000, [], 2), (2, [f"Long title {n}" * 3 for n in range(20)], 2)]
)
def test_typed_links_tie_pages_and_a_templates_do_not(path, lag, extra, stories):
    one, other = burst(QUAKE, first_id=1), burst("Port Sable", who="Other", first_id=101)
    when = int(at(120).timestamp()) + lag
    links = [
        news(LinksAdded, title, after=2, rev_id=rev_id, at=when, links=[target, *extra])
        for title, rev_id, target in ((QUAKE, 1, "Port Sable"), ("Port Sable", 101, QUAKE))
    ]
    play(path, [batch(one, other, news=links)])
    assert len(stored(path, include_merged=False)) == stories
    assert stored(path) == list(detect(path, include_merged=True))


def test_links_and_suppressions_may_come_before_their_edits(path):
    link = news(LinksAdded, QUAKE, rev_id=6, at=int(at(145).timestamp()), links=["Port Sable"])
    play(
        path, [Batch(news=[link, news(Suppression, QUAKE, rev_id=1)]), batch(burst(QUAKE, first_id=1, comment="toll"))]
    )
    log = read_edits(path)
    assert (log["links"][5].to_list(), log["links"].count(), log["comment"].to_list()[:2]) == (
        ["Port Sable"],
        1,
        [None, "toll"],
    )


def test_trouble_and_gaps_are_said_once_and_shown(path):
    gap = Gap(int(at(0).timestamp()), int(at(60).timestamp()), "the history has expired")
    said = play(
        path, [Batch(trouble="no network"), Batch(trouble="no network"), Batch(gaps=[gap]), Batch(trouble="stalled")]
    )
    missing = "edits are missing from 2031-03-04 00:00 to 2031-03-04 01:00 UTC: the history has expired"
    assert said == ["edits: no network", "edits: working again", missing, "edits: stalled"]
    with reading(path) as store:
        assert read_status(store).lines() == ["watch is in trouble, 0 edits", "edits: stalled", missing]


def test_after_a_change_of_methods_a_running_story_keeps_its_id_and_is_not_told_again(path):
    play(path, [batch(burst("Orla Venn", 12))], ends=False)
    (before,) = stored(path)
    play(
        path,
        [batch(burst("Orla Venn", 3, 200, who="Late"))],
        methods=(Fused(min_confidence=0.5), Spike(min_editors=99)),
    )
    assert [(event.id, event.detected_at, event.pages[0].editors) for event in stored(path)] == [
        (before.id, before.detected_at, 15)
    ]
    assert kinds(path) == ["story"]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_cannot_run_code(path, tmp_path):
    play(path, [batch(burst(QUAKE))], ends=False)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE checkpoint SET state = ?", (zlib.compress(pickle.dumps(Trap(tmp_path / "sprung"))),))
    play(path, [batch(burst(QUAKE, 2, 200, who="Late"))])
    assert not (tmp_path / "sprung").exists()
    assert [event.pages[0].editors for event in stored(path)] == [12]


def test_a_briefing_selects(path):
    play(path, [batch(burst(QUAKE, 12), burst("Orla Venn", 10, 900, who="B"), burst("Tam Kessler", 9, 1000, who="C"))])

    def titles(**options):
        return [event.title for event in stored(path, **options)]

    assert titles(since=timedelta(hours=8)) == titles(since=at(600)) == ["Orla Venn", "Tam Kessler"]
    assert titles(top=1) == titles(topics=Topics(["disaster"])) == [QUAKE]


def test_a_second_writer_is_refused(path):
    with sole_writer(path), pytest.raises(InputError, match="another `wikiquake watch`"), sole_writer(path):
        pass


@pytest.mark.parametrize(
    ("statement", "message"),
    [("PRAGMA user_version = 99", "newer than this program"), ("PRAGMA application_id = 1", "not a store")],
)
def test_a_foreign_or_newer_file_is_refused_untouched(path, statement, message):
    play(path, [])
    with closing(sqlite3.connect(path)) as connection:
        connection.execute(statement)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Store(path, write=True)
    assert path.read_bytes() == before


def test_the_log_keeps_every_column(path):
    row = edit(
        0, "Dam", None, minor=True, delta=-3, tags=["a b", "c"], links=[], rev_id=2**40, item="Q5", known_at=at(0)
    )
    play(path, [batch([row])])
    assert read_edits(path).equals(table([row]))

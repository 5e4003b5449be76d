"""Alerts as a tip is confirmed, breaks, is updated or falls, and who sees tips."""

import pytest
from planted import at, edit, table
from watching import play, queued, stored

from wikiquake import simulate
from wikiquake.live.outbox import AlertFilter
from wikiquake.live.store import reading
from wikiquake.sources.feed import Batch

DAM = "Ferrand Dam"


def toll(minutes, user, dead, replaces=None, title=DAM, **columns):
    sentence = f"The dam failed today, killing {dead}."
    said = {"key": str(dead), "basis": "date", "kind": "disaster", "sentence": sentence, "replaces": replaces}
    return edit(minutes, title, user, claims=[said | {"sources": []}], delta=100 + dead, rev_id=dead, **columns)


def crowd(count, start=62, title=DAM, **columns):
    return [edit(start + 2 * n, title, f"Witness{n}", delta=20 + n, **columns) for n in range(count)]


def undo(minutes, dead):
    return edit(minutes, DAM, "Patroller", delta=-100 - dead, comment="Reverted edits")


@pytest.fixture
def told(tmp_path):
    """The alerts, which are the same in one batch as with a restart after every edit."""

    def told(level, *rows):
        rows, wanted = [edit(0, "Gravel", "Early"), *rows], AlertFilter(level=level)
        play(tmp_path / "whole.db", [Batch(edits=table(rows))], wanted=wanted)
        for row in rows:
            play(tmp_path / "parts.db", [Batch(edits=table([row]))], wanted=wanted, ends=row is rows[-1])
        assert queued(tmp_path / "parts.db") == queued(tmp_path / "whole.db")
        return queued(tmp_path / "whole.db")

    return told


def kinds(alerts):
    return [alert["kind"] for alert in alerts]


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        ("tip", [("story", "tip"), ("confirmation", "notable"), ("breaking", "breaking")]),
        ("notable", [("story", "notable"), ("breaking", "breaking")]),
        ("breaking", [("story", "breaking")]),
    ],
)
def test_each_rise_is_told_once(told, level, expected):
    alerts = told(level, toll(60, "Ann", 3), *crowd(4))
    assert [(alert["kind"], alert["event"]["level"]) for alert in alerts] == expected
    assert len({alert["thread"] for alert in alerts}) == 1
    assert {alert["quote"]["sentence"] for alert in alerts} == {"The dam failed today, killing 3."}


def test_a_reverted_tip_is_withdrawn(told):
    assert kinds(told("tip", toll(60, "Ann", 3), undo(61, 3))) == ["story", "retraction"]


def test_a_newer_toll_is_an_update_and_its_revert_a_correction(told):
    alerts = told("breaking", toll(60, "Ann", 3), *crowd(4), toll(75, "Bo", 900, "3"), undo(76, 900))
    assert kinds(alerts) == ["story", "update", "correction"]
    assert [alert["quote"]["rev_id"] for alert in alerts] == [3, 900, 3]
    assert [(item["alert"], item["diff_url"][-9:]) for item in alerts[2]["withdrawn"]] == [
        (alerts[1]["key"], "?diff=900")
    ]


def test_a_removed_sentence_is_corrected_once_while_the_crowd_stays(told):
    removal = edit(90, DAM, "Checker", delta=-50, claims=[], withdrawn=["3"])
    alerts = told("notable", toll(60, "Ann", 3), *crowd(8), removal, edit(95, DAM, "Late", delta=9))
    assert kinds(alerts) == ["story", "breaking", "correction"]
    assert (alerts[2]["quote"], [item["alert"] for item in alerts[2]["withdrawn"]]) == (None, [alerts[0]["key"]])


def test_tips_that_merge_are_each_confirmed_and_break_once(told):
    abroad = toll(61, "Bo", 4, wiki="dewiki", item="Q1")
    alerts = told("tip", toll(60, "Ann", 3, item="Q1"), abroad, *crowd(4, item="Q1"))
    tips = [alert["thread"] for alert in alerts if alert["event"]["level"] == "tip" and alert["kind"] == "story"]
    assert sorted(alert["thread"] for alert in alerts if alert["kind"] == "confirmation") == sorted(tips) != []
    assert [kinds(alerts).count(kind) for kind in ("story", "breaking", "correction")] == [len(tips), 1, 0]


@pytest.mark.parametrize("wanted", [AlertFilter(level="tip"), AlertFilter(level="notable", wikis=["dewiki"])])
def test_batches_change_no_alert_on_a_simulated_wiki(tmp_path, wanted):
    edits = simulate(edits=3000, days=2, stories=15, seed=2, wikis=["enwiki", "dewiki"]).edits
    play(tmp_path / "whole.db", [Batch(edits=edits)], wanted=wanted)
    play(tmp_path / "parts.db", [Batch(edits=part) for part in edits.iter_slices(170)], wanted=wanted)
    assert queued(tmp_path / "parts.db") == queued(tmp_path / "whole.db") != []


def test_a_tip_is_counted_only_once_confirmed_and_on_that_day(tmp_path):
    path, midnight = tmp_path / "watch.db", 24 * 60

    def days():
        with reading(path) as store:
            return store.sql.execute("SELECT day * 86400, events FROM event_days WHERE events").fetchall()

    play(path, [Batch(edits=table([toll(midnight - 5, "Ann", 3), edit(midnight - 1, "Gravel", "Bo")]))], ends=False)
    assert (days(), stored(path), len(stored(path, level="tip"))) == ([], [], 1)
    play(path, [Batch(edits=table(crowd(4, midnight + 5)))])
    assert days() == [(at(midnight).timestamp(), 1)]

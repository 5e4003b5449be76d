import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from planted import at
from scipy.stats import binomtest

from wikiquake import Event, InputError, Page
from wikiquake.evaluation.judging import Judgement, Judgements
from wikiquake.evaluation.labels import read_labels, score
from wikiquake.evaluation.statistics import agreement, wilson

TITLES = ['"Heroes"', "=1+1", '"=2+2"', "Ash, Vale", "'Til then", "زلزال", "@home"]


def event(number, title="A", wiki="enwiki"):
    pages = (Page(wiki=wiki, title=title, edits=1, editors=1),)
    times = dict.fromkeys(("start", "end", "detected_at"), at(0))
    return Event(id=f"{number}e5", method="fused", title=title, score=number, pages=pages, **times)


@pytest.fixture
def judgements(tmp_path):
    return Judgements(tmp_path / "judgements.db")


def test_reading_creates_nothing(judgements):
    assert (judgements.of("1"), judgements.summary().precision, judgements.labels_tsv().count("\n")) == ([], None, 1)
    assert not judgements.path.exists()


def test_later_verdicts_replace_and_ties_are_undecided(judgements):
    for number, judge, true in [
        (1, "Ann", False),
        (1, "Ann ", True),
        (1, "Bo", True),
        (2, "Ann", True),
        (2, "Bo", False),
    ]:
        judgements.record(event(number), judge, true, None)
    assert judgements.of("1e5") == [Judgement("Ann", True, None), Judgement("Bo", True, None)]
    summary = judgements.summary()
    assert (summary.events, summary.undecided, summary.precision, summary.agreement) == (1, 1, 1.0, 0.5)
    assert [(each.judged, each.precision) for each in summary.judges] == [(2, 1.0), (2, 0.5)]


def test_threads_lose_nothing(judgements):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: judgements.record(event(number), "Ann", True, "sport"), range(24)))
    assert judgements.summary().events == 24


def test_exported_labels_give_the_same_precision(judgements, tmp_path):
    chance = random.Random(1)
    events = [event(number, TITLES[number % 7], chance.choice(["enwiki", "fawiki"])) for number in range(30)]
    for each in events[:24]:
        for judge in ("Ann", "Bo", "Cy")[: chance.randint(1, 3)]:
            judgements.record(each, judge, chance.random() < 0.6, "sport")
    summary, path = judgements.summary(), tmp_path / "labels.tsv"
    for judge, precision in [(None, summary.precision), *((each.judge, each.precision) for each in summary.judges)]:
        path.write_text(judgements.labels_tsv(judge), encoding="utf-8")
        assert score([(events, read_labels(path))]).precision == round(precision, 3)
    path.write_text(text := judgements.labels_tsv(), encoding="utf-8")
    assert {key.rpartition("|")[2] for key in read_labels(path)} == set(TITLES)
    assert not any(line.startswith(("=", "@", '"=')) for line in text.splitlines())


@pytest.mark.parametrize(("change", "cause"), [("user_version = 2", "newer"), ("application_id = 1", "not a file of")])
def test_other_files_are_left_alone(judgements, change, cause):
    judgements.record(event(1), "Ann", True, None)
    with closing(sqlite3.connect(judgements.path)) as sql:
        sql.execute(f"PRAGMA {change}")
    before = judgements.path.read_bytes()
    with pytest.raises(InputError, match=cause):
        judgements.record(event(2), "Ann", True, None)
    assert judgements.path.read_bytes() == before


@pytest.mark.parametrize(("true", "of"), [(0, 5), (5, 5), (24, 25), (130, 186)])
def test_intervals_match_scipy(true, of):
    assert wilson(true, of) == pytest.approx(tuple(binomtest(true, of).proportion_ci(method="wilson")), abs=5e-4)


def test_kappa_matches_the_textbook_table_for_two_judges():
    # With equal margins, Fleiss' kappa is Cohen's: (0.8 - 0.58) / (1 - 0.58).
    assert agreement([(2, 0)] * 60 + [(1, 1)] * 20 + [(0, 2)] * 20 + [(1, 0)]) == pytest.approx((0.8, 0.22 / 0.42))

import random
from contextlib import closing

import msgspec
import polars as pl
from planted import at, edit, table
from watching import QUAKE, burst, play, stored

from wikiquake import detect, read_edits
from wikiquake.live.store import Store
from wikiquake.model.page_facts import PAGE_FACT_SCHEMA
from wikiquake.signals.page_facts import apply_to_edits
from wikiquake.sources.api.page_facts import PageFacts
from wikiquake.sources.feed import Batch


def test_each_edit_gets_the_latest_facts_known_at_its_time_however_it_is_chunked():
    chance, titles, wikis = random.Random(1), "ABCDEF", ("enwiki", "dewiki")
    rows = [
        {
            "wiki": chance.choice(wikis),
            "title": chance.choice(titles),
            "known_at": chance.choice([None, *map(at, range(0, 50, 5))]),
            "item": chance.choice([None, f"Q{number}"]),
            "redirect": chance.choice([None, None, chance.choice(titles)]),
        }
        for number in range(40)
    ]
    edits = table(
        [
            edit(
                minute // 4,
                chance.choice(titles),
                "Ann",
                wiki=chance.choice(wikis),
                namespace=chance.choice([0, 0, 1]),
                item=chance.choice([None, None, "Q999"]),
                links=chance.choice([None, [], chance.sample(titles, 3)]),
            )
            for minute in range(200)
        ]
    )

    def known(row, title, column):
        stating = [fact for fact in rows if (fact["wiki"], fact["title"]) == (row["wiki"], title) and fact[column]]
        timed = [fact for fact in stating if fact["known_at"] and fact["known_at"] <= row["timestamp"]]
        ordered = [fact for fact in stating if not fact["known_at"]] + sorted(timed, key=lambda fact: fact["known_at"])
        return ordered[-1][column] if ordered else None

    expected = edits.to_dicts()
    for row in expected:
        if row["namespace"] == 0:
            row["item"] = row["item"] or known(row, row["title"], "item")
        for _ in range(2):
            row["links"] = row["links"] and [known(row, link, "redirect") or link for link in row["links"]]
    facts = pl.DataFrame(rows, PAGE_FACT_SCHEMA)
    assert expected != edits.to_dicts()
    for size in (3, 200):
        assert pl.concat(apply_to_edits(chunk, facts) for chunk in edits.iter_slices(size)).to_dicts() == expected


def test_what_a_watch_applied_is_in_its_log_from_the_answer_on(tmp_path):
    path = tmp_path / "watch.db"
    play(path, [Batch(edits=table(burst("Velmora", 4, 100, who="Early", links=["The quake"])))], ends=False)
    with closing(Store(path, write=True)) as store:
        for answer in (PageFacts("Velmora", "Q1", category="science"), PageFacts(QUAKE, redirects=["The quake"])):
            row = answer.title, msgspec.json.encode(answer)
            store.sql.execute("INSERT INTO lookups VALUES ('enwiki', ?, 4e9, ?)", row)
    play(path, [Batch(edits=table(burst("Velmora", 10, links=["The quake"])))])
    assert read_edits(path)["item", "links"].rows() == [(None, ["The quake"])] * 4 + [("Q1", [QUAKE])] * 10
    (watched,), (repeated,) = stored(path), detect(path)
    assert (watched.category, watched.pages[0].item) == ("science", "Q1")
    assert msgspec.structs.replace(repeated, category="science", kind="science") == watched

"""The dashboard and the report tell each story alike."""

from contextlib import closing

from planted import edit, table
from watching import DAY, QUAKE, burst, play

from wikiquake import detect, read_edits
from wikiquake.live.store import Store
from wikiquake.sources.feed import Batch
from wikiquake.web.catalogue import Catalogue
from wikiquake.web.query import Query


def told_alike(edits, path):
    play(path, [Batch(edits=edits)])
    detection = detect(edits)
    reported = detection.stories(detection.events)
    with closing(Catalogue(path)) as catalogue:
        assert [catalogue.story(event.id) for event in detection] == reported
    return reported


def test_silent_and_late_reverts_and_every_page_count_alike(tmp_path):
    towns = [f"Town {letter}" for letter in "ABCDEFG"]
    rows = [
        *burst(QUAKE, 30, gap=2, links=towns, comment="/* Damage */"),
        *(
            row
            for number, town in enumerate(towns)
            for row in burst(town, 8, 125 + number, links=[QUAKE], comment="/* Relief */")
        ),
        edit(150.2, QUAKE, "Vandal", delta=5000, comment="/* Hoax */ the whole thing was staged by the mayor"),
        edit(150.4, QUAKE, "Patroller", delta=-5000),
        edit(177, QUAKE, "Templater", delta=31, comment="the dam gave way at noon, see {{section link|Damage}}"),
        edit(179, QUAKE, "Prankster", delta=777, comment="/* Aliens */"),
        edit(179 + DAY / 4, QUAKE, "CleanBot", delta=-777, bot=True, comment="Reverting possible vandalism"),
    ]
    (story,) = told_alike(table(rows), tmp_path / "watch.db")
    assert len(story.event.pages) == 8
    assert (story.sections, story.remarks) == ([("Relief", 56), ("Damage", 30)], [])


def test_activity_outlasts_the_edits_and_is_what_the_lists_show(tmp_path):
    path = tmp_path / "watch.db"
    (story,) = told_alike(table(burst(QUAKE, 20)), path)
    with closing(Store(path, write=True)) as store:
        store.sql.execute("DELETE FROM edits")
        store.set(pruned_before=int(story.event.end.timestamp()) + 1)
    with closing(Catalogue(path)) as catalogue:
        (listed,) = catalogue.stories(Query()).stories
        assert listed.activity == catalogue.story(story.event.id).activity == story.activity
    assert sum(edits for _, edits in story.activity[0]) == 20


def test_every_story_of_a_real_capture_is_told_alike(real_data, tmp_path):
    stories = told_alike(read_edits(real_data / "captures" / "2024-12-07.csv.gz"), tmp_path / "watch.db")
    assert sum(bool(story.sections) for story in stories) > 10

import random
import re
from datetime import timedelta
from itertools import pairwise

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sources.made_up_dumps import (
    HIDDEN,
    START,
    assert_same_tables,
    chain,
    dump,
    page,
    random_dump,
    random_texts,
    revision,
)

from wikiquake.errors import InputError
from wikiquake.model.period import Period
from wikiquake.sources import ReadOptions, load_edits


def test_a_revision_fills_its_row(load):
    loaded = load(dump(page(chain(["[[river]]", "[[river]] ü [[Lake]] [[Bild:x]] [[Werkstatt:y]]"]))), words=True)
    assert loaded.edits.select("wiki", "title", "user", "comment", "page_id").unique().rows() == [
        ("dewiki", "Dam", "O'Ann", "a <b> & c", 1)
    ]
    assert loaded.edits.select("timestamp", "rev_id", "parent_id", "new", "size", "delta", "links").rows() == [
        (START, 1, 0, True, 9, 9, ["River"]),
        (START + timedelta(hours=1), 2, 1, False, 48, 39, ["Lake"]),
    ]
    assert "lake" in loaded.edits["words"][1]
    assert (loaded.inputs[0].format, loaded.inputs[0].edits) == ("xml", 2)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_links_sizes_and_days_match_brute_force(load, seed, old):
    texts = random_texts(seed, 150)
    texts[0] = "[[Topic 0]]"
    loaded = load(dump(page(chain(texts, hours=5, old=old)), schema=4 if old else 11))

    def added(before, after):
        return (
            None
            if before is None
            else sorted(set(re.findall(r"Topic \d+|Ann's", after)) - set(re.findall(r"Topic \d+|Ann's", before)))
        )

    links, days, visible = [], {}, None if old else ""
    for n, text in enumerate(texts):
        day = days.setdefault((START + timedelta(hours=5 * n)).date(), [visible, None])
        links.append(None if text is HIDDEN else added(visible, text))
        if text is not HIDDEN:
            visible = day[1] = text
    sizes = [None if text is HIDDEN else len(text.encode()) for text in texts]
    assert loaded.edits["links"].to_list() == links
    assert loaded.edits["size"].to_list() == sizes
    assert loaded.edits["delta"].to_list()[1:] == [None if None in (a, b) else b - a for a, b in pairwise(sizes)]
    assert loaded.page_days.select("day", "links").rows() == [(day, added(*t)) for day, t in days.items() if t[1]]


def test_only_the_hash_tells_blanking_from_lost_text(load):
    texts = ["[[A]]", "[[A]] ", "", "[[A]]"]
    assert load(dump(page(chain(texts)))).edits.select("delta", "links").rows()[2:] == [(-6, []), (5, ["A"])]
    old = load(dump(page(chain(texts, old=True)), schema=4))
    assert old.edits.select("delta", "links").rows()[2:] == [(None, None), (None, [])]


def test_a_stub_has_sizes_and_no_links(load):
    stub = re.sub(r'xml:space="preserve">[^<]*</text>', 'id="9" />', dump(page(chain(["[[A]]", "", "abc"]))))
    loaded = load(stub)
    assert loaded.edits.select("delta", "links").rows() == [(5, None), (-5, None), (3, None)]
    assert loaded.page_days.is_empty()


def test_an_absent_parent_is_not_an_empty_page(load):
    edits = load(dump(page([revision(5, 0, "[[A]]", parent=4), revision(9, 1, "[[A]][[B]]", parent=8)]))).edits
    assert edits.select("new", "delta", "links").rows() == [(False, None, None)] * 2


def test_imported_revisions_are_compared_with_their_own_parents(load):
    revisions = [
        revision(1, 100, "[[A]]"),
        revision(2, 0, "[[Old]]"),
        revision(3, 1, "[[Old]][[Older]]", parent=2),
        revision(4, 101, "[[A]][[B]]", parent=1),
    ]
    loaded = load(dump(page(revisions)))
    assert loaded.edits.select("rev_id", "links").rows() == [(2, ["Old"]), (3, ["Older"]), (1, ["A"]), (4, ["B"])]
    assert loaded.page_days["links"].to_list() == [["Old", "Older"], ["A", "B"]]


def test_only_wikitext_has_links(load):
    edits = load(dump(page(chain(["a[[0]]"], model="javascript")))).edits
    assert edits.select("size", "links").rows() == [(6, None)]


def test_old_schemas_tell_namespaces_and_redirects_by_their_text(load):
    talk = page(chain(["x"], old=True), "Diskussion:Dam", namespace=None)
    moved = page(chain(["x", "#REDIRECT [[r&D]]"], first=5, old=True), "Main: Weir", number=2, namespace=None)
    loaded = load(dump(talk, moved, schema=3))
    assert loaded.edits["namespace"].to_list() == [1, 0, 0]
    assert loaded.redirects.rows() == [("dewiki", "Main: Weir", "R&D")]


@pytest.mark.parametrize(
    ("siteinfo", "wiki"),
    [
        ("<siteinfo><dbname>frwiki</dbname><base>https://es.wikipedia.org/wiki/A</base></siteinfo>", "frwiki"),
        ("<siteinfo><base>https://es.wikipedia.org/wiki/A</base></siteinfo>", "eswiki"),
        ("<siteinfo><base>http://localhost/A</base></siteinfo>", "itwiki"),
        ("", "itwiki"),
    ],
)
def test_the_wiki_is_the_one_the_dump_names(load, siteinfo, wiki):
    assert load(dump(page(chain(["a"])), siteinfo=siteinfo), wiki="it").edits["wiki"].to_list() == [wiki]


def test_options_only_leave_things_out(load):
    whole = load(random_dump())
    period = Period(START + timedelta(days=1), START + timedelta(days=3))
    part = load(random_dump(), period=period, namespaces=[0])
    wanted = pl.col("timestamp").is_between(period.start, period.end, "left") & (pl.col("namespace") == 0)
    assert_frame_equal(part.edits, whole.edits.filter(wanted))
    assert_frame_equal(
        part.page_days, whole.page_days.filter(pl.col("day").is_between(period.start.date(), period.end.date(), "left"))
    )
    assert part.redirects.rows() == [("dewiki", "River", "Dam")]
    bare = load(random_dump(), links=False)
    read = "links", "links_touched", "claims", "withdrawn"
    assert_frame_equal(bare.edits.drop(read), whole.edits.drop(read))
    assert (bare.edits["links"].count(), bare.page_days.height) == (0, 0)
    with pytest.raises(InputError, match="no edits in the period"):
        load(random_dump(), period=Period(end=START))


@pytest.mark.parametrize("seed", range(25))
def test_files_cut_anywhere_give_the_tables_of_the_whole(load, tmp_path, seed):
    rng = random.Random(seed)
    period = Period(START + timedelta(hours=rng.randrange(60)), START + timedelta(hours=rng.randrange(70, 99)))
    options = {"words": True, "period": period if seed % 2 else Period()}
    paths = []
    for start, stop in pairwise([0, *sorted(rng.sample(range(1, 80), rng.choice([1, 5, 40]))), 80]):
        paths.append(tmp_path / f"{start}.xml")
        paths[-1].write_text(random_dump(seed, start, stop), encoding="utf-8")
    rng.shuffle(paths)
    assert_same_tables(load_edits(paths, ReadOptions(**options)), load(random_dump(seed), **options))


def test_a_folder_of_dumps_is_read_and_overlaps_count_once(load, tmp_path):
    (tmp_path / "all").mkdir()
    for name in ("a.xml", "history1.xml-p1p4"):
        (tmp_path / "all" / name).write_text(random_dump(), encoding="utf-8")
    loaded = load_edits(tmp_path / "all")
    assert len(loaded.inputs) == 2
    assert_same_tables(loaded, load(random_dump()))

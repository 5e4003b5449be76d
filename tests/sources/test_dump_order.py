import random
import re
from itertools import pairwise

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sources.made_up_dumps import assert_same_tables, dump, page, random_pages, random_texts, revision

from wikiquake._support.progress import silent
from wikiquake.sources import ReadOptions, load_edits
from wikiquake.sources.dump import order, tables
from wikiquake.sources.reader import Reader
from wikiquake.sources.slices import SlicedEdits


def one_by_one(pages):
    return [(*head, [each]) for *head, revisions in pages for each in revisions]


ARRANGEMENTS = {
    "newest first": lambda pages: [(*head, revisions[::-1]) for *head, revisions in pages],
    "only the last page newest first": lambda pages: [*pages[:-1], (*pages[-1][:3], pages[-1][3][::-1])],
    "a page per revision": one_by_one,
    "a page per revision, newest first": lambda pages: one_by_one(pages)[::-1],
    "pages interleaved": lambda pages: random.Random(0).sample(one_by_one(pages), 80),
    "resumed with an overlap": lambda pages: [
        (*head, revisions[part]) for part in (slice(12), slice(9, None)) for *head, revisions in pages
    ],
}


def spelled(pages, has_parents=True):
    xml = dump(*(page(revisions, title, number=n, namespace=namespace) for title, n, namespace, revisions in pages))
    return xml if has_parents else re.sub(r"<parentid>\d+</parentid>", "", xml)


@pytest.mark.parametrize("has_parents", [True, False])
@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_any_order_gives_the_tables_of_mediawikis_own(load, tmp_path, monkeypatch, arrangement, has_parents):
    pages = random_pages(0)
    expected = load(spelled(pages, has_parents))
    assert expected.edits["new"].sum() == 4
    monkeypatch.setattr(tables, "_VALUES_IN_A_BATCH", 300)
    (path := tmp_path / "archive.xml").write_text(spelled(ARRANGEMENTS[arrangement](pages), has_parents), "utf-8")
    found = load_edits(path)
    assert_same_tables(found, expected)
    assert found.inputs[0].edits == 80
    assert_frame_equal(pl.concat(SlicedEdits(Reader(path, ReadOptions()), silent).consume(list)), expected.edits)


def test_pages_in_any_order_of_ids_are_not_sorted(load, monkeypatch):
    monkeypatch.setattr(order, "in_order", None)
    assert load(spelled(random_pages(0)[::-1])).edits.height == 80


def test_an_imported_revision_is_counted_and_is_no_edit_but_is_still_a_parent(load):
    history = [("Ann", "[[A]]"), ("en>Bo", "[[A]][[B]]"), ("Cy", "[[A]][[B]][[C]]")]
    loaded = load(dump(page(revision(n + 1, n, text, parent=n, user=user) for n, (user, text) in enumerate(history))))
    assert loaded.edits.select("user", "delta", "links").rows() == [("Ann", 5, ["A"]), ("Cy", 5, ["C"])]
    assert loaded.page_days["links"].to_list() == [["A", "C"]]
    assert (loaded.inputs[0].edits, loaded.inputs[0].left_out) == (2, {"revision imported from other wikis": 1})


@pytest.mark.parametrize("seed", range(10))
def test_a_history_with_imports_may_be_cut_anywhere(load, tmp_path, seed):
    rng = random.Random(seed)
    revisions = [
        revision(n + 1, 4 * n, text, parent=n, user=rng.choice(["Ann", "Bo", "en>Cy"]))
        for n, text in enumerate(random_texts(seed, 30))
    ]
    paths = []
    for start, stop in pairwise([0, *sorted(rng.sample(range(1, 30), 8)), 30]):
        paths.append(tmp_path / f"{start}.xml")
        paths[-1].write_text(dump(page(revisions[start:stop])), "utf-8")
    assert_same_tables(load_edits(paths), load(dump(page(revisions))))

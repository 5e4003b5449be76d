import bz2
import json
import shutil
from datetime import timedelta

import polars as pl
import pytest
from sources.made_up_dumps import START, assert_same_tables, chain, dump, page, random_dump, random_texts
from typer.testing import CliRunner

from wikiquake.cli import app
from wikiquake.errors import InputError
from wikiquake.extraction import Extraction, extract, plan, workers
from wikiquake.model.period import Period
from wikiquake.sources import ReadOptions, input_paths, load_edits
from wikiquake.sources.dump import reading, scanner, tables

ARTICLES = ReadOptions(namespaces=[0])


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_folder_gives_the_tables_of_the_xml(dumps, out, jobs):
    assert extract(dumps, out, namespaces=None, words=True, jobs=jobs) == Extraction(3, 4, 80, 0)
    days = Period(START + timedelta(days=1), START + timedelta(days=3))
    for options in ({"words": True}, {"links": False}, {"period": days, "namespaces": [0]}):
        assert_same_tables(load_edits(out, ReadOptions(**options)), load_edits(dumps, ReadOptions(**options)))
    assert pl.read_parquet(out / "edits")["rev_id"].sort().equals(load_edits(dumps).edits["rev_id"].sort())
    assert pl.read_parquet(out / "page_days").height == load_edits(dumps).page_days.height


@pytest.mark.parametrize("part", [(0, 80), (5, 18), (3, 70)])
def test_shares_and_batches_add_up_to_the_whole(tmp_path, out, monkeypatch, part):
    monkeypatch.setattr(workers, "MIN_SHARE_BYTES", 500)
    monkeypatch.setattr(reading, "_STRIPE_BYTES", 1500)
    monkeypatch.setattr(tables, "_VALUES_IN_A_BATCH", 90)
    # In this process, which has the small batches.
    run = workers.Workers.run
    monkeypatch.setattr(workers.Workers, "run", lambda self, *rest, **named: run(workers.Workers(1), *rest, **named))
    path = tmp_path / "a.dump"
    path.write_bytes(random_dump(1, *part).encode())
    whole = load_edits(path, ARTICLES)
    assert extract(path, out, jobs=4).revisions == whole.edits.height == pl.read_parquet(out / "edits").height
    assert pl.read_parquet(out / "page_days").height == whole.page_days.height
    assert len({file.name.split("-")[-2] for file in out.glob(".staged/edits/a-*")}) > 2
    assert_same_tables(load_edits(out), whole)


def test_an_interrupted_run_is_unusable_and_resumes(dumps, out):
    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        extract(dumps, out, jobs=1, progress=interrupt)
    for source in (out, out.parent):
        with pytest.raises(InputError, match="out: the extraction into this folder did not finish"):
            load_edits(source)
    written = {file: file.stat().st_mtime_ns for file in out.glob(".staged/edits/*")}
    assert extract(dumps, out, jobs=1).skipped == 2
    assert written == {file: file.stat().st_mtime_ns for file in written} != {}
    assert_same_tables(load_edits(out), load_edits(dumps, ARTICLES))


def test_a_bad_dump_is_named_and_the_others_are_kept(dumps, out):
    good = dumps[1].read_bytes()
    dumps[1].write_bytes(good[:-30])
    with pytest.raises(InputError, match=r"b\.xml: near byte .*truncated"):
        extract(dumps, out, jobs=2)
    dumps[1].write_bytes(good)
    assert extract(dumps, out, jobs=1).skipped >= 1
    assert_same_tables(load_edits(out), load_edits(dumps, ARTICLES))


def test_changed_and_added_dumps_and_lost_files_are_extracted_again(dumps, out):
    extract(dumps[:2], out, jobs=1)
    dumps[0].write_bytes(random_dump(5, 0, 10).encode())
    assert extract(dumps, out, jobs=1).skipped == 1
    next(out.glob("edits/*")).unlink()
    next(out.glob(".staged/edits/b-*")).unlink()
    with pytest.raises(InputError, match="is missing"):
        load_edits(out)
    assert extract(dumps, out, jobs=1).skipped == 2
    assert_same_tables(load_edits(out), load_edits(dumps, ARTICLES))
    assert set(input_paths(out)) == {out / "manifest.json", *out.glob("*/*.parquet")}


def test_a_finished_dump_may_be_deleted_and_so_may_the_staged_files(dumps, out):
    whole = load_edits(dumps, ARTICLES)
    extract(dumps[:1], out, jobs=1)
    dumps[0].unlink()
    assert extract(dumps, out, jobs=1) == Extraction(3, 3, 60, 1)
    shutil.rmtree(out / ".staged")
    assert extract(dumps, out, jobs=1) == Extraction(3, 3, 60, 3)
    dumps[1].write_bytes(random_dump(5, 0, 10).encode())
    with pytest.raises(InputError, match=r"a\.xml: no such file"):
        extract(dumps, out, jobs=1)
    assert_same_tables(load_edits(out), whole)


@pytest.mark.parametrize("old", [False, True])
def test_a_page_that_spans_files_counts_once(tmp_path, out, old):
    revisions = chain(["a", "b", "c", "d"], old=old)
    parts = [dump(page(revisions[:1])), dump(page(revisions[1:2])), dump(page(revisions[3:]), page([], "X", number=2))]
    for n, part in enumerate(parts):
        (tmp_path / f"{n}.xml").write_text(part, "utf-8")
    assert extract(sorted(tmp_path.glob("*.xml")), out, jobs=1).pages == 2


def test_refusals_lose_nothing(dumps, out, tmp_path):
    extract(dumps, out, jobs=1)
    (tmp_path / "table.csv").write_text("timestamp,title,user\n")
    for arguments, options, cause in (
        ((dumps, out), {"words": True}, "another --words"),
        ((dumps[1:], out), {}, r"holds the edits of .*a\.xml"),
        ((dumps, tmp_path), {}, "not written by"),
        ((dumps, dumps[0]), {}, "not written by"),
        (([*dumps, tmp_path / "table.csv"], out), {}, "not an XML dump"),
        ((tmp_path / "no.xml", out), {}, "no such file"),
        ((dumps, out), {"jobs": 0}, "--jobs"),
    ):
        with pytest.raises(InputError, match=cause):
            extract(*arguments, **{"jobs": 1} | options)
    assert_same_tables(load_edits(out), load_edits(dumps, ARTICLES))


def test_a_newer_or_damaged_folder_is_refused(dumps, out):
    extract(dumps, out, jobs=1)
    next(out.glob("edits/*")).write_bytes(b"PAR1")
    with pytest.raises(InputError, match="Parquet files is damaged"):
        load_edits(out)
    manifest = out / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="newer wikiquake"):
        load_edits(out)
    manifest.write_text("{")
    with pytest.raises(InputError, match=r"manifest\.json is damaged"):
        load_edits(out)


def test_the_command(dumps, out):
    command = ["extract", str(out.parent), "-o", str(out), "--jobs", "1", "--from", "2031-03-05", "--to", "2031-03-05"]
    assert "20 revisions, from 4 pages in 3 files" in CliRunner().invoke(app, [*command, "--namespace", "all"]).stderr
    assert load_edits(out).edits["timestamp"].dt.day().to_list() == [5] * 20
    refused = CliRunner().invoke(app, [*command, "--namespace", "Talk"])
    assert (refused.exit_code, "give a number" in refused.stderr) == (2, True)


def test_a_second_run_into_a_busy_folder_is_refused(dumps, out):
    refusals = []

    def intrude(stage, done, total):
        with pytest.raises(InputError, match="another run is writing here") as refusal:
            extract(dumps, out, jobs=1)
        refusals.append(refusal)

    done = extract(dumps, out, jobs=1, progress=intrude)
    assert refusals
    assert load_edits(out).edits.height == done.revisions > 0


@pytest.mark.parametrize("namespaces", ["all", ["0"], 0])
def test_namespaces_that_are_not_numbers_are_refused(dumps, out, namespaces):
    with pytest.raises(InputError, match="None for all"):
        extract(dumps, out, namespaces=namespaces)


@pytest.fixture
def skipping(monkeypatch):
    """Shares in this process, whose stripes hold several pages. Gives the titles of the pages that they come to."""
    monkeypatch.setattr(workers, "MIN_SHARE_BYTES", 500)
    monkeypatch.setattr(reading, "_STRIPE_BYTES", 9000)
    monkeypatch.setattr(scanner, "_SEARCHED_FOR_A_PAGE", 2500)
    run, turn_to, seen = workers.Workers.run, reading._Walk.turn_to, []
    monkeypatch.setattr(workers.Workers, "run", lambda self, *rest, **named: run(workers.Workers(1), *rest, **named))
    monkeypatch.setattr(reading._Walk, "turn_to", lambda self, page: seen.append(page.title) or turn_to(self, page))
    return seen


def many_pages(seed):
    histories = {n: chain(random_texts(seed + n, 1 + n % 4), first=10 * n, hours=13) for n in range(1, 120)}
    return [page(history, f"P{n}", number=n, redirect="R" * (n % 2)) for n, history in histories.items()]


@pytest.mark.parametrize("jobs", [2, 3, 4])
def test_shares_skip_the_others_pages_and_lose_nothing(tmp_path, out, skipping, jobs):
    (path := tmp_path / "a.dump").write_bytes(dump(*many_pages(jobs)).encode())
    done = extract(path, out, jobs=jobs)
    assert len(skipping) < 0.8 * jobs * 119
    whole = load_edits(path, ARTICLES)
    assert (done.pages, done.revisions) == (119, whole.edits.height)
    for table in ("edits", "page_days", "redirects"):
        assert pl.read_parquet(out / table).height == getattr(whole, table).height > 0
    assert_same_tables(load_edits(out), whole)


@pytest.fixture
def packed(tmp_path, skipping, monkeypatch):
    """Writes bzip2 in blocks of 100 kB, and in two streams. Any such file is worth cutting."""
    monkeypatch.setattr(plan, "_MIN_PART_BYTES", 100)

    def write(pages):
        xml = dump(*pages).replace("</page>", "</page>" + " \t" * 2500).encode()
        (path := tmp_path / "a.xml.bz2").write_bytes(bz2.compress(xml[:450_000], 1) + bz2.compress(xml[450_000:], 1))
        return path

    return write


@pytest.mark.parametrize("jobs", [2, 5])
def test_the_parts_of_a_bzip2_file_read_each_page_once(out, skipping, packed, jobs):
    first = page(chain(random_texts(0, 5), first=1, hours=1)[2:], "P0", number=1)
    path = packed([first, *many_pages(jobs)[1:]])
    done = extract(path, out, jobs=jobs)
    assert len(skipping) == done.pages == 119
    assert len(list(out.glob(".staged/edits/a-*"))) > 3
    whole = load_edits(path, ARTICLES)
    for table in ("edits", "page_days", "redirects"):
        assert pl.read_parquet(out / table).height == getattr(whole, table).height > 0
    assert_same_tables(load_edits(out), whole)


def test_a_bzip2_file_is_not_cut_within_a_comment(out, packed):
    pages = many_pages(0)
    path = packed([*pages[:3], f"<!-- {''.join(pages[3:100])} -->", *pages[100:]])
    assert extract(path, out, jobs=2).pages == 22
    assert_same_tables(load_edits(out), load_edits(path, ARTICLES))


def test_a_page_on_both_sides_of_a_cut_is_extracted_as_one(out, packed):
    first, second = chain(["[[A]]", "[[A]] [[B]]"])
    path = packed([page([second]) + " \t" * 150_000, page([first])])
    assert extract(path, out, jobs=8) == Extraction(1, 1, 2, 0)
    assert pl.read_parquet(out / "edits")["links"].to_list() == [["A"], ["B"]]


def test_damage_within_a_part_is_reported(out, packed):
    content = bytearray((path := packed(many_pages(0))).read_bytes())
    content[len(content) * 3 // 4] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        extract(path, out, jobs=2)


@pytest.mark.parametrize("around", ["<!-- {} -->", "<draft>{}</draft>"])
def test_what_only_looks_like_a_page_is_never_taken_for_one(tmp_path, out, skipping, around):
    pages = many_pages(0)
    (path := tmp_path / "a.dump").write_bytes(dump(*pages[:3], around.format(pages[3]), *pages[4:]).encode())
    assert extract(path, out, jobs=2).pages == 118
    assert_same_tables(load_edits(out), load_edits(path, ARTICLES))


@pytest.mark.parametrize("jobs", [1, 3])
def test_a_page_that_comes_again_far_on_is_extracted_as_one(tmp_path, out, skipping, monkeypatch, jobs):
    monkeypatch.setattr(tables, "_VALUES_IN_A_BATCH", 2000)
    first, second = chain(["[[A]]", "[[A]] [[B]]"], first=5000)
    others = [page(chain(["x" * 300], first=n), f"P{n}", number=n) for n in range(2, 120)]
    (path := tmp_path / "a.dump").write_bytes(dump(page([second]), *others, page([first])).encode())
    assert extract(path, out, jobs=jobs) == Extraction(1, 119, 120, 0)
    edits = pl.read_parquet(out / "edits")
    assert (edits.height, edits.filter(title="Dam")["links"].to_list()) == (120, [["A"], ["B"]])


def test_the_shares_imported_revisions_are_reported_together(tmp_path, out, skipping):
    pages = [page(chain(["x" * 300], first=n, user="en>Ann"), f"P{n}", number=n) for n in range(1, 100)]
    (path := tmp_path / "a.dump").write_bytes(dump(*pages).encode())
    with pytest.warns(UserWarning, match="left out 99 revisions imported"):
        assert extract(path, out, jobs=3).revisions == 0

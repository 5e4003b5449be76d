import bz2
import io
import random
from pathlib import Path

import py7zr
import pytest
from loopback_mirror import Fault
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import wikiquake
from wikiquake.cli import app

TITLES = {1: "Dam", 2: "River"}


def export(number):
    revision = f"""<revision><id>{number}</id><timestamp>2031-03-04T10:00:00Z</timestamp>
        <contributor><username>Ann</username></contributor><text>[[Lake {number}]]</text></revision>"""
    page = f"<page><title>{TITLES[number]}</title><ns>0</ns><id>{number}</id>{revision}</page>"
    return f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11">{page}</mediawiki>'.encode()


def seven_zip(content):
    with py7zr.SevenZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(content, "dump.xml")
    return buffer.getvalue()


def history_row(day):
    cells = {0: "dewiki", 2: "revision", 4: f"{day} 10:00:00.0", 8: "Ann", 28: "1", 29: "Dam", 31: "0"}
    return "\t".join((cells | {60: day.replace("-", "")}).get(n, "") for n in range(78)) + "\n"


@pytest.fixture
def extract(mirror):
    def extract(*arguments, dump="latest", output="tables"):
        common = ["extract", "--wiki", "de", "--dump", dump, "--dumps-url", mirror.url, "-o", output, "--jobs", "1"]
        return CliRunner().invoke(app, [*common, *arguments], catch_exceptions=False)

    return extract


@pytest.mark.parametrize(("packing", "pack"), [("bzip2", bz2.compress), ("7z", seven_zip)])
def test_exports_are_downloaded_and_extracted_once(mirror, extract, packing, pack):
    mirror.add_export("2031-04-01", [pack(export(number)) for number in TITLES], packing=packing)
    assert "2 revisions, from 2 pages in 2 files" in extract().stderr
    edits = wikiquake.read_edits("tables").sort("title")
    assert edits.select("wiki", "title", "links").rows() == [("dewiki", TITLES[n], [f"Lake {n}"]) for n in TITLES]
    assert "2 finished earlier" in extract().stderr
    assert len(mirror.file_requests()) == 2
    wikiquake.extract("wikiquake-downloads/dewiki-2031-04-01", "offline", wiki="de", jobs=1)
    assert_frame_equal(wikiquake.read_edits("offline").sort("title"), edits)


def test_a_period_of_history(mirror, extract):
    months = {f"2031-0{n}": history_row(f"2031-0{n}-05") + history_row(f"2031-0{n}-20") for n in range(1, 5)}
    mirror.add_history("2031-04", {month: bz2.compress(rows.encode()) for month, rows in months.items()})
    assert extract("--no-text", "--from", "2031-02-18", "--to", "2031-03-09").exit_code == 0
    assert sorted(wikiquake.read_edits("tables")["rev_id"]) == [20310220, 20310305]
    assert len(mirror.file_requests()) == 2


def test_the_output_may_be_a_url(mirror, extract, tmp_path):
    mirror.add_export("2031-04-01", [bz2.compress(export(1))])
    assert extract(output=(tmp_path / "by-url").as_uri()).exit_code == 0
    assert wikiquake.read_edits("by-url")["title"].to_list() == ["Dam"]


def test_a_dry_run_writes_nothing(mirror, extract, tmp_path):
    mirror.add_export("2031-04-01", [bytes(2000)])
    result = extract("--dry-run")
    assert (result.exit_code, list(tmp_path.iterdir())) == (0, [])
    assert "2.0 kB to download" in result.stderr


def test_an_output_that_would_be_refused_is_refused_before_downloading(mirror, extract):
    mirror.add_export("2031-04-01", [bz2.compress(export(1))])
    assert extract().exit_code == 0
    mirror.add_export("2031-05-01", [b"newer"])
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    refusals = {
        "dewiki-2031-04-01": extract(),
        "--words": extract("--words"),
        "not written by": extract(output="mine"),
        "inside this output": extract("--downloads", "new/dumps", output="new"),
    }
    assert [(result.exit_code, cause in result.stderr) for cause, result in refusals.items()] == [(2, True)] * 4
    assert len(mirror.file_requests()) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either"),
        (["a.xml", "--wiki", "de", "--dump", "latest"], "either"),
        (["--dump", "latest"], "--wiki"),
        (["a.xml", "--dry-run"], "--dry-run is for downloading"),
        (["--wiki", "de", "--dump", "latest", "--no-text", "--words"], "--words needs the text"),
    ],
)
def test_options_that_do_not_go_together(mirror, arguments, message):
    result = CliRunner().invoke(app, ["extract", "-o", "tables", *arguments], catch_exceptions=False)
    assert (result.exit_code, message in result.stderr, mirror.requests) == (2, True, [])


def test_an_unfinished_download_is_not_read_as_if_it_were_whole(mirror, extract, tmp_path):
    mirror.add_export("2031-03-01", [bz2.compress(export(number)) for number in (1, 2)])
    folder = wikiquake.download("dewiki", dumps_url=mirror.url, dry_run=True)[-1]
    folder, last = folder.parent, folder.name
    mirror.faults[last] += [Fault(status=403)]
    with pytest.raises(OSError, match="403"):
        wikiquake.download("dewiki", dumps_url=mirror.url)
    for read in (wikiquake.read_edits, lambda folder: wikiquake.extract(folder, tmp_path / "out", jobs=1)):
        for given in (folder, folder.parent):
            with pytest.raises(wikiquake.InputError, match="dewiki-2031-03-01 is unfinished"):
                read(given)
    wikiquake.download("dewiki", dumps_url=mirror.url)
    assert wikiquake.extract(folder, tmp_path / "out", jobs=1).files == 2


def test_a_narrower_download_leaves_a_wider_one_unfinished(mirror):
    months = {f"2031-0{n}": bz2.compress(history_row(f"2031-0{n}-05").encode()) for n in range(1, 5)}
    mirror.add_history("2031-04", months)
    options = {"text": False, "dumps_url": mirror.url}
    mirror.faults["2031-04.dewiki.2031-03.tsv.bz2"] += [Fault(status=403)]
    with pytest.raises(OSError, match="403"):
        wikiquake.download("dewiki", start="2031-01-01", end="2031-04-30", **options)
    (january,) = wikiquake.download("dewiki", start="2031-01-01", end="2031-01-31", **options)
    with pytest.raises(wikiquake.InputError, match="unfinished"):
        wikiquake.read_edits(january.parent)
    wikiquake.download("dewiki", start="2031-02-01", end="2031-04-30", **options)
    assert wikiquake.read_edits(january.parent).height == 4


def test_a_scheduler_is_checked_before_downloading(mirror):
    mirror.add_export("2031-03-01", [bz2.compress(export(1))])
    command = f"extract --wiki dewiki --dump latest --dumps-url {mirror.url} -o out --scheduler me@here"
    assert "--scheduler" in CliRunner().invoke(app, command.split()).stderr
    assert not mirror.file_requests()


def test_a_damaged_download_says_how_to_get_it_again(mirror):
    mirror.add_history("2031-03", {"all-time": bz2.compress(b"rows")[:-5]})
    command = f"extract --wiki dewiki --dump latest --no-text --dumps-url {mirror.url} -o out"
    assert "delete it and repeat" in CliRunner().invoke(app, command.split()).stderr


def test_an_unknown_layout_is_refused_at_the_start_of_the_download(mirror, extract):
    noise = random.Random(1).randbytes(3 << 20)
    mirror.add_history("2031-03", {"all-time": bz2.compress(b"\t" + history_row("2031-03-05").encode() + noise, 1)})
    result = extract("--no-text")
    assert (result.exit_code, "79 columns" in result.stderr, "Upgrade wikiquake" in result.stderr) == (2, True, True)
    assert "download it again" not in result.stderr
    assert sum(path.stat().st_size for path in Path().rglob("*.bz2*")) < len(noise) / 2

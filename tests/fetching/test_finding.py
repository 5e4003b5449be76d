import hashlib
import shutil
from datetime import date
from types import SimpleNamespace

import pytest
from loopback_mirror import Fault

from wikiquake import InputError, __version__
from wikiquake._support.http import ContactNeededError
from wikiquake.fetching.downloads import DownloadError, server
from wikiquake.fetching.downloads.listings import Size, parse_checksums, parse_index

MONTHS = {f"{year}-{month:02}": b"rows" for year in (2030, 2031) for month in range(1, 13) if (year, month) < (2031, 5)}


@pytest.fixture
def three_exports(mirror):
    mirror.add_export("2031-02-01", [b"February"])
    mirror.add_export("2031-03-01", [b"March"])
    mirror.add_export("2031-04-01", [b"April"], complete=False)


@pytest.mark.parametrize("dump", ["2031-02-01", "2031-02", "20310201", date(2031, 2, 1), "latest"])
def test_a_dump_is_named_by_day_month_or_latest(three_exports, download, dump):
    (path,) = download(dump, wiki="de")
    assert path.read_bytes() == (b"March" if dump == "latest" else b"February")


@pytest.mark.parametrize(("dump", "state"), [("2031-04", "not complete yet"), ("2031-02-02", "not there")])
def test_an_unusable_dump_names_the_usable_ones(three_exports, download, dump, state):
    with pytest.raises(InputError, match=f"{state}. Choose from 2031-03-01, 2031-02-01.$"):
        download(dump)


def test_a_mirror_that_has_the_checksums_but_not_every_file_is_incomplete(three_exports, mirror, download):
    *_, last = mirror.add_export("2031-04-01", [b"one", b"two"])
    del mirror.files[mirror.path_of(last)]
    assert [path.read_bytes() for path in download()] == [b"March"]


def test_checksums_that_are_cut_short_do_not_shorten_the_dump(mirror, download):
    mirror.add_export("2031-04-01", [b"one", b"two"])
    mirror.files[mirror.path_of("SHA256SUMS")] = mirror.files[mirror.path_of("SHA256SUMS")][:-20]
    with pytest.raises(InputError, match="no complete"):
        download()


def test_7z_is_preferred_unless_bzip2_has_been_begun(mirror, download):
    mirror.add_export("2031-03-01", [b"large"])
    mirror.add_export("2031-03-01", [b"7z"], packing="7z", complete=False)
    assert download()[0].read_bytes() == b"large"
    mirror.add_export("2031-03-01", [b"7z"], packing="7z")
    assert download()[0].read_bytes() == b"large"
    assert download(downloads="elsewhere")[0].read_bytes() == b"7z"


@pytest.mark.parametrize(
    ("spans", "start", "end", "expected"),
    [
        (MONTHS, "2030-12-18", "2031-02-09", ["2030-12", "2031-01", "2031-02"]),
        (MONTHS, "2031-01-01", "2031-01-31", ["2031-01"]),
        (MONTHS, "2031-01-31T23:30:00-01:00", None, ["2031-02", "2031-03", "2031-04"]),
        (MONTHS, None, "2030-02-01", ["2030-01", "2030-02"]),
        (["2028", "2029", "2030", "2031"], "2028-12-31", "2029-12-31", ["2028", "2029"]),
        (["all-time"], "2030-01-01", "2030-01-02", ["all-time"]),
    ],
)
def test_history_takes_only_the_periods_files(mirror, download, said, spans, start, end, expected):
    mirror.add_history("2031-03", dict.fromkeys(spans, b"rows"))
    paths = download("2031-03-15", text=False, start=start, end=end)
    assert [path.name.split(".")[2] for path in paths] == expected
    assert sorted(asked.name for asked in mirror.file_requests()) == [path.name for path in paths]
    assert any("no checksums are published" in message for message in said)


def test_history_that_is_still_being_copied_serves_only_the_periods_that_it_has(mirror, download):
    mirror.add_history("2031-03", MONTHS)
    mirror.add_history("2031-04", {"2030-01": b"rows", "2030-02": b"rows"})
    mirror.add_history("2031-05", MONTHS, wiki="frwiki")
    assert download(text=False, start="2030-02-01")[0].name.startswith("2031-03.")
    assert download(text=False, end="2030-02-28")[0].name.startswith("2031-04.")


def test_a_period_beyond_the_dump(mirror, download, said):
    mirror.add_export("2031-03-01", [b"March"])
    mirror.add_history("2031-03", MONTHS)
    with pytest.raises(InputError, match="ends with 2031-02-28, before --from"):
        download(start="2031-03-01")
    with pytest.raises(InputError, match="no file for this period"):
        download(text=False, end="2029-12-31")
    assert not mirror.file_requests()
    download(text=False, start="2031-03-30", end="2031-04-02")
    assert said[0].startswith("warning: the dump 2031-03 ends with 2031-03-31")


def test_a_dry_run_sizes_hundreds_of_files_in_four_requests(mirror, download, said, tmp_path):
    mirror.add_export("2031-03-01", [bytes(2500)] * 800)
    paths = download(dry_run=True, start="2031-01-01", contact="me@example.org")
    assert (len(paths), len(mirror.requests), list(tmp_path.iterdir())) == (800, 4, [])
    assert "800 files, 2.0 MB; 2.0 MB to download" in said[0]
    assert "--no-text" in said[1]
    assert "--dump 2031-03-01" in said[2]
    assert {asked.headers["User-Agent"] for asked in mirror.requests} == {f"wikiquake/{__version__} (me@example.org)"}


def test_an_index_without_sizes_is_sampled(mirror, download, said):
    mirror.add_export("2031-03-01", [bytes(2500)] * 95)
    mirror.index_line = lambda name, size: f'<a href="./{name}">{name}</a>'
    download(dry_run=True)
    assert "about 237.5 kB to download" in said[0]
    assert [asked.command for asked in mirror.file_requests()] == ["HEAD"] * 10


def test_a_disk_that_is_too_small_is_refused_before_any_file(mirror, download, said, monkeypatch):
    mirror.add_export("2031-03-01", [bytes(2500)] * 2)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=4999))
    with pytest.raises(InputError, match=r"only 5\.0 kB free"):
        download()
    download(dry_run=True)
    assert said[-1].startswith("warning:")
    assert not mirror.file_requests()


@pytest.mark.parametrize(
    "name", ["../../dewiki-a", "/dewiki-a", "dewiki-a/../b", "dewiki-a\\b", "C:dewiki-a", "\x1b[2J"]
)
def test_a_name_that_is_not_a_dumps_is_never_used(mirror, download, tmp_path, name):
    mirror.add_export("2031-03-01", [b"March"])
    mirror.files[mirror.path_of("SHA256SUMS")] += f"{'0' * 64}  {name}.xml.bz2\n".encode()
    with pytest.raises(DownloadError, match="no file of this dump"):
        download()
    assert (list(tmp_path.iterdir()), mirror.file_requests()) == ([], [])


def test_odd_links_in_an_index_are_ignored(mirror, download):
    mirror.add_history("2031-03", {"all-time": b"rows"})
    odd = '<a href="..%2F2031-03.dewiki.2030.tsv.bz2">x</a><a>y</a><a href="2031-13/">z</a><a href="?C=N">Name</a>'
    usual = mirror.index_line
    mirror.index_line = lambda name, size: odd + usual(name, size)
    assert [path.name for path in download(text=False)] == ["2031-03.dewiki.all-time.tsv.bz2"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dump": "March"}, "--dump March"),
        ({"wiki": "../x y"}, "--wiki"),
        ({"wiki": "frwiki"}, "no complete Content File Exports of frwiki"),
        ({"dumps_url": "mirror/dumps"}, "--dumps-url"),
        ({"downloads": "memory://dumps"}, "--downloads"),
        ({"downloads": __file__}, "test_finding.py"),
        ({"contact": "me"}, "contact"),
    ],
)
def test_bad_options(three_exports, download, options, message):
    with pytest.raises(InputError, match=message):
        download(**options)


def test_a_mirror_below_a_folder_and_behind_a_password(mirror, download):
    mirror.add_export("2031-03-01", [b"March"])
    mirror.files = {f"/pub/wiki{path}": content for path, content in mirror.files.items()}
    url = mirror.url.replace("//", "//me:secret@") + "/pub/wiki"
    assert download(dumps_url=url)[0].read_bytes() == b"March"
    assert all(asked.headers["Authorization"] for asked in mirror.requests)
    with pytest.raises(InputError) as raised:
        download("2030-01", dumps_url=url)
    assert "secret" not in str(raised.value)


def test_a_refusal_and_an_endless_index_are_errors(three_exports, mirror, download, monkeypatch):
    mirror.faults[""].append(Fault(403))
    with pytest.raises(ContactNeededError, match="403 Forbidden"):
        download()
    monkeypatch.setattr(server, "MAX_PAGE_BYTES", 100)
    with pytest.raises(DownloadError, match="too long"):
        download()


@pytest.mark.parametrize(
    ("page", "size"),
    [
        ('<pre><a href="f">f..&gt;</a> 09-Apr-2031 05:19   95504828\r\n<a href="g">g</a>', Size(95504828, True)),
        ('<pre><img src="i"> <a href="f">f</a>   2031-04-09 05:19  1.5G  \n</pre>', Size(3 << 29, False)),
        ('<table><tr><td><a href="f">f</a></td><td>2031-04-09 05:19 </td><td> 12K</td></table>', Size(12288, False)),
        ('<table><tr><td><a href="/a/f">f</a></td><td>2031-Apr-09 05:19:01</td><td>2.0M</td>', Size(2 << 20, False)),
        ('<pre><a href="f/">f/</a> 09-Apr-2031 05:19   -\r\n', None),
        ('<ul><li><a href="f">f</a></li></ul>', None),
    ],
)
def test_index_styles(page, size):
    assert parse_index(page.encode())["f"] == size


@pytest.mark.parametrize("page", [b"", b" \n", b"\x00\xff\xfe", b"<!-- -->", b"plain words"])
def test_a_page_without_links_lists_nothing(page):
    assert parse_index(page) == {}


def test_checksum_styles():
    digest = hashlib.sha256().hexdigest()
    page = f"{digest}  a\n{digest.upper()} *b\r\n\n{digest}  ./c"
    assert parse_checksums(page.encode()) == dict.fromkeys("abc", digest)


@pytest.mark.parametrize(
    ("start", "end", "missing"),
    [
        (None, None, "2 months, first 2031-01"),
        ("2031-02-10", None, "1 month, first 2031-02"),
        ("2030-12-01", "2031-01-05", "1 month, first 2031-01"),
        ("2030-06-01", "2030-12-31", None),
    ],
)
def test_months_without_a_file_are_named(mirror, download, said, start, end, missing):
    mirror.add_history("2031-03", {month: b"rows" for month in MONTHS if month not in ("2031-01", "2031-02")})
    download(text=False, start=start, end=end)
    assert [missing in message for message in said if "has no file" in message] == [True] * bool(missing)

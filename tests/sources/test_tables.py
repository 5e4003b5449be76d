import bz2
import gzip
import io
import lzma
import sys
import zipfile

import polars as pl
import pytest
from planted import edit, table

from wikiquake import InputError, SkippedRowsWarning, read_edits

HEADER = "timestamp,title,user,bot,delta,comment\n"
ROWS = '2031-03-14T13:05:00Z,Café Velmora,NA,false,1200,"a, ""b"""\n2031-03-14T13:06:00Z,Talk:Dam,,true,-7,\n'
CSV = HEADER + ROWS
MINUTE = 10 * 24 * 60 + 13 * 60 + 5
EXPECTED = table(
    [
        edit(MINUTE, "Café Velmora", "NA", bot=False, delta=1200, comment='a, "b"'),
        edit(MINUTE + 1, "Talk:Dam", None, bot=True, delta=-7, namespace=1),
    ]
)
COLUMNS = EXPECTED.select("timestamp", "title", "user", "bot", "delta", "comment")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "edits.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_edits(path, **options)

    return read


def retimed(first, second):
    return CSV.replace("2031-03-14T13:05:00Z", first).replace("2031-03-14T13:06:00Z", second)


def written(method, **options):
    buffer = io.BytesIO()
    getattr(COLUMNS, method)(buffer, **options)
    return buffer.getvalue()


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("edits.csv", content)
    return buffer.getvalue()


SAME = {
    "clean": CSV,
    "bom and crlf": "\ufeff" + CSV.replace("\n", "\r\n"),
    "title above": "Edits in March\n\n" + CSV,
    "empty rows": HEADER + "\n,,,,,\n" + ROWS + "\n\n",
    "concatenated": CSV + CSV,
    "newest first": HEADER + "".join(reversed(ROWS.splitlines(keepends=True))),
    "other names": "Time,Page Title,user_text,isRobot,CHANGE,summary\n" + ROWS,
    "spreadsheet values": CSV.replace("false", "No").replace("true", "YES").replace("1200", '"1,200"'),
    "floats": CSV.replace("1200", "1.2e+03").replace("-7", "-7.0"),
    "url titles": CSV.replace("Café Velmora", "café_Velmora").replace("Talk:Dam", "talk: dam"),
    "epoch": retimed("1931259900", "1931259960"),
    "epoch ms": retimed("1931259900000", "1931259960000"),
    "mediawiki": retimed("20310314130500", "20310314130600"),
    "zones": retimed("2031-03-14 15:05:00+02:00", "2031-03-14 13:06"),
    "american": retimed("3/14/2031 1:05 PM", "3/14/2031 1:06 PM"),
    "european": retimed("14.03.2031 13:05", "14.03.2031 13:06"),
    "signature": retimed('"13:05, 14 March 2031 (UTC)"', '"13:06, 14 March 2031 (UTC)"'),
    "semicolons": written("write_csv", separator=";"),
    "tsv": written("write_csv", separator="\t"),
    "json": written("write_json"),
    "jsonl": written("write_ndjson"),
    "parquet": written("write_parquet"),
    "gz": gzip.compress(CSV.encode()),
    "multistream bz2": bz2.compress(HEADER.encode()) + bz2.compress(ROWS.encode()),
    "xz": lzma.compress(CSV.encode()),
    "zst": written("write_csv", compression="zstd"),
    "zip": zipped(CSV),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    assert read(SAME[form]).equals(EXPECTED)


def test_options_settle_what_cannot_be_recognised(read):
    odd = retimed("03/14/31 13.05", "03/14/31 13.06").replace("title", "what").encode("cp1252")
    assert read(odd, columns={"title": "what"}, encoding="cp1252", time_format="%m/%d/%y %H.%M").equals(EXPECTED)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAME["gz"])))
    assert read_edits("-").equals(EXPECTED)


BAD = {
    "empty": (b"", "is empty"),
    "header only": (HEADER, "no edits"),
    "missing column": (CSV.replace("user", "who"), "missing column 'user'.*--column user="),
    "ambiguous dates": (retimed("03/04/2031 13:05", "03/05/2031 13:06"), "ambiguous.*--time-format"),
    "wrong encoding": (CSV.encode("cp1252"), "not utf-8.*--encoding"),
    "utf-16": (CSV.encode("utf-16"), "not utf-8.*--encoding"),
    "cut csv": (CSV[:-16], "truncated"),
    "cut json": (SAME["json"][:-9], "truncated"),
    "cut jsonl": (SAME["jsonl"][:-9], "truncated"),
    "cut parquet": (SAME["parquet"][:-9], "truncated"),
    **{f"cut {form}": (SAME[form][:-9], "truncated") for form in ("gz", "multistream bz2", "xz", "zst", "zip")},
    "deep json": ("[" * 100_000, "nested too deeply"),
    "many malformed": (CSV + "soon,Dam,Ann,false,1,\n", "1 of 3 rows are malformed.*line 4.*'soon'"),
}


@pytest.mark.parametrize("fault", BAD)
def test_bad_input_names_the_file_and_the_cause(read, fault):
    content, cause = BAD[fault]
    with pytest.raises(InputError, match=rf"edits\.csv: .*{cause}"):
        read(content)


@pytest.mark.parametrize("row", ["soon,Dam,Ann,false,1,", "2031-03-15,A|B,Ann,,,", "x"])
def test_a_few_malformed_rows_are_counted_and_the_rest_kept(read, row):
    good = "".join(f"2031-03-15T00:00:00Z,Page {n},Ann,false,1,\n" for n in range(150))
    with pytest.warns(SkippedRowsWarning, match="1 malformed row; first, line 4"):
        assert read(f"{CSV}{row}\n{good}").height == 152


def test_overlapping_inputs_count_an_edit_once_with_all_that_they_know():
    rich = table([edit(0, "Dam", "Ann", rev_id=1, comment="toll"), edit(1, "Dam", "Ann", rev_id=2)])
    poor = table([edit(0, "Dam", "Ann", rev_id=1, delta=5), edit(0, "Dam", "Ann", rev_id=1, wiki="dewiki")])
    merged = read_edits([rich, poor]).select("wiki", "rev_id", "delta", "comment")
    assert merged.rows() == [("enwiki", 1, 5, "toll"), ("dewiki", 1, None, None), ("enwiki", 2, None, None)]


def test_a_folder_is_read_without_its_manifests_and_labels(tmp_path):
    for name, content in {"a.csv": CSV, "a.labels.tsv": "x", "a.manifest.json": "{}", ".b.csv": "x"}.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    (tmp_path / "b.jsonl").write_bytes(SAME["jsonl"])
    assert read_edits(tmp_path).equals(EXPECTED)


def test_the_real_captures_agree_with_a_plain_read(real_data):
    for path in sorted((real_data / "captures").glob("*.csv.gz")):
        plain, edits = pl.read_csv(path).unique(), read_edits(path)
        assert (edits.height, edits["delta"].sum()) == (plain.height, plain["delta"].sum())
        assert edits.filter(namespace=0)["title"].n_unique() == plain.filter(namespace=0)["title"].n_unique()

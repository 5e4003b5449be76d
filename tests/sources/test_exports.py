"""Tables as other tools export them: each is read wholly one way, or refused with the true cause."""

import json

import polars as pl
import pytest

from wikiquake import InputError, SkippedRowsWarning, detect
from wikiquake.sources.files import input_file

HEADER = "timestamp,title,user"


def rows(loaded, *columns):
    return loaded.edits.select(columns).rows()


@pytest.mark.parametrize(
    ("name", "codes"), [("rc_type", "0 1 3 5 6 142"), ("rc_source", "mw.edit mw.new mw.log wb mw.categorize flow")]
)
def test_only_edits_are_taken_from_the_recentchanges_table(load, name, codes):
    lines = [f"2031030410000{n},Page_{n},Ann,{code}\n" for n, code in enumerate(codes.split())]
    loaded = load("".join([f"rc_timestamp,rc_title,actor_name,{name}\n", *lines]))
    assert rows(loaded, "title", "new") == [("Page 0", False), ("Page 1", True)]
    assert "left out 1 row of an unknown change type (first, line 7:" in loaded.inputs[0].warnings()[0]


@pytest.mark.parametrize("mark", [",", "\t"])
def test_quarrys_guard_against_formulas_is_taken_off(load, mark):
    table = pl.DataFrame({"timestamp": "2031-03-04", "title": "\t+44", "user": "\t-Bo-", "delta": "\t-5"})
    assert rows(load(table.write_csv(separator=mark)), "title", "user", "delta") == [("+44", "-Bo-", -5)]


@pytest.mark.parametrize("keys", [("headers", "rows"), ("columns", "data")])
@pytest.mark.parametrize("indent", [None, 1])
def test_json_with_its_names_apart(load, keys, indent):
    table = HEADER.split(","), [["2031-03-04", "Weir", "Ann"], ["2031-03-05", "Lock", "Bo"]]
    loaded = load(json.dumps(dict(zip(keys, table, strict=True)), indent=indent))
    assert rows(loaded, "title", "user") == [("Weir", "Ann"), ("Lock", "Bo")]


def test_an_anonymous_user_in_a_column_of_its_own(load):
    text = "timestamp,title,contributor_ip,contributor_username\n2031-03-04,A,,Ann\n2031-03-05,A,192.0.2.1,\n"
    assert rows(load(text), "user") == [("Ann",), ("192.0.2.1",)]


def test_pandas_dictionaries_in_cells(load):
    text = f"{HEADER},length,revision\n2031-03-04,A,Ann,\"{{'old': 9, 'new': 7}}\",\"{{'old': 1, 'new': 2}}\"\n"
    text += "2031-03-05,B,Bo,{'new': 30},{'new': 3}\n"
    assert rows(load(text), "size", "delta", "rev_id") == [(7, -2, 2), (30, None, 3)]


def test_an_unreadable_optional_column_is_left_out_and_that_is_said(tmp_path):
    (tmp_path / "a.csv").write_text(f"{HEADER},size\n2031-03-04,A,Ann,big\n2031-03-05,B,Bo,small\n")
    with pytest.warns(SkippedRowsWarning, match=r"left out 2 cells of 'size' .*line 2: 'big'"):
        [summary] = detect(tmp_path / "a.csv").manifest.inputs
    assert (summary.edits, summary.malformed, sum(summary.left_out.values())) == (2, 0, 2)


def test_url_encoded_names(load):
    text = 'date_time\ttitle\teditor\n2031-03-04\t"Caf%C3%A9%20100%25"\t"%C3%85sa"\n2031-03-05\t"5% rule"\t"Bo"\n'
    assert rows(load(text), "title", "user") == [("Café 100%", "Åsa"), ("5% rule", "Bo")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_bare_carriage_returns_end_lines(load, encoding):
    text = "timestamp\ttitle\tuser\n" + "".join(f"2031-03-04\tPage {n}\tuser\n" for n in range(50))
    assert load(text.replace("\n", "\r").encode(encoding), encoding=encoding).edits.equals(load(text).edits)


def test_a_broken_cell_in_a_quoted_tsv_changes_no_other_row(load):
    text = "timestamp\ttitle\tuser\n" + "".join(f'2031-03-04\t"Weir"\t"U{n}"\n' for n in range(200))
    loaded = load(text + '2031-03-04\t"12" single"\t"Bo"\n')
    assert (set(loaded.edits["title"]), loaded.inputs[0].first_problem[:9]) == ({"Weir"}, "line 202:")


def test_a_plain_tsv_keeps_marks_that_no_program_would_add(load):
    assert rows(load('timestamp\ttitle\tuser\n2031-03-04\t"Song"\tAnn\n'), "title") == [('"Song"',)]


@pytest.mark.parametrize("block", [1, 1 << 20])
def test_a_cell_reads_alike_whatever_shares_its_batch(load, monkeypatch, block):
    monkeypatch.setattr(input_file, "_BLOCK_BYTES", block + len(HEADER))
    cells = [
        ("1.234", 1, "Weir"),
        ("12.000", 1, "Diskussion:Weir"),
        ("7.0", 1, "Saga: Two"),
        ("1.200", 3, "2001:DB8::1"),
    ]
    lines = [f"2031-03-0{day},{title},Ann,{size},{ns}\n" for day, (size, ns, title) in enumerate(cells, 1)]
    loaded = load("".join([f"{HEADER},size,ns\n", *lines]))
    assert loaded.edits["size"].to_list() == [1234, None, 7, 1200]
    assert loaded.edits["title"].to_list() == [
        "Talk:Weir",
        "Diskussion:Weir",
        "Talk:Saga: Two",
        "User talk:2001:DB8::1",
    ]
    assert "line 3: '12.000'" in loaded.inputs[0].warnings()[0]


def test_changes_of_an_unknown_type_are_counted(load):
    change = {"title": "Weir", "user": "Ann", "timestamp": "2031-03-04T10:00:00Z"}
    changes = [change | {"type": kind} for kind in ("edit", "log", "flow", "Edit")]
    [summary] = load(json.dumps({"query": {"recentchanges": changes}})).inputs
    assert (summary.edits, summary.left_out) == (1, {"row of an unknown change type (first, line 1: 'flow')": 2})


REFUSED = {
    "Weir,Ann,1930348800\nLock,Bo,1930348801\n": "no header",
    f"{HEADER}\n2031-03-04,|Weir, North|,|Ann|\n": r"quoted with \|",
    f"{HEADER}\n2031-03-04,'Weir','Ann'\n": "quoted with '",
    '{"time": 1930348800, "raw": "[[Weir]] M https://wiki.example/?diff=2 * Ann * (+5) x"}\n': "IRC feed",
    '{"2031-03-04": {"title": "Weir", "user": "Ann"}}': "keyed by '2031-03-04'",
    '{"timestamp": {"0": 1930348800}, "title": {"0": "Weir"}, "user": {"0": "Ann"}}': "keyed by 'timestamp'",
    'timestamp\ttitle\tuser\n2031-03-04\t"A" b\tAnn\n2031-03-04\t"""C"""\tBo\n': "line 3 has a quoted cell",
}


@pytest.mark.parametrize("text", REFUSED)
def test_a_refusal_gives_the_true_cause(load, text):
    with pytest.raises(InputError, match=REFUSED[text]) as refusal:
        load(text)
    assert "--column" not in str(refusal.value)


def test_naming_a_first_rows_cells_as_columns_loses_no_edit(load):
    with pytest.raises(InputError, match="no header"):
        load(next(iter(REFUSED)), columns={"title": "Weir", "user": "Ann", "timestamp": "1930348800"})


def test_a_broken_row_counts_once_in_a_file_that_is_read_again_for_its_dates(load, monkeypatch):
    monkeypatch.setattr(input_file, "_BLOCK_BYTES", 500)
    [summary] = load(f"{HEADER}\nx\n" + "".join(f"14/03/2031,Page {n},Ann\n" for n in range(200))).inputs
    assert (summary.edits, summary.malformed) == (200, 1)

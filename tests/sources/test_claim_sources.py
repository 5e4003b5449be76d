"""Claims come from every kind of text, and survive every route."""

import json
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from planted import at, edit, table
from polars.testing import assert_frame_equal
from sources.made_up_dumps import HIDDEN, chain, dump, page
from typer.testing import CliRunner

from wikiquake import InputError, detect, extract, read_edits
from wikiquake.cli import app
from wikiquake.model.edits import FACT_COLUMNS, with_own_text
from wikiquake.sources import slices, spool
from wikiquake.wikitext.claims import ClaimReader

PERSON = "Orla Venn"
REST = "\n\n== Life ==\n" + "".join(f"She painted [[River {n}]] & its <i>banks</i>.\n" for n in range(99))
ALIVE = "'''Orla Venn''' (born 2 May 1950) is a [[painter]]."
DEAD = "'''Orla Venn''' (2 May 1950 – 4 March 2031) was a [[painter]]."
TEXTS = [ALIVE + REST, DEAD + REST, DEAD + REST + "More.", ALIVE + REST, HIDDEN, DEAD + REST]
RELEASED = Path(__file__).parents[1] / "fixtures/released/formats/extracted"
SAID = ["claims", "withdrawn"]


def keys(edits):
    return edits["claims"].list.eval(pl.element().struct.field("key")).to_list()


def write_dump(path, revisions=slice(None)):
    talk = page(chain(TEXTS[:2], first=50), f"Talk:{PERSON}", number=2, namespace=1) if revisions.stop is None else ""
    siteinfo = "<siteinfo><dbname>enwiki</dbname></siteinfo>"
    path.write_text(dump(page(chain(TEXTS)[revisions], PERSON), talk, siteinfo=siteinfo))
    return path


@pytest.fixture
def xml(tmp_path):
    return write_dump(tmp_path / "dump.xml")


def test_a_dump_says_what_its_whole_texts_say(xml):
    edits = read_edits(xml)
    article = edits.filter(namespace=0)
    assert keys(article) == [[], ["death"], [], [], None, ["death"]]
    assert article["withdrawn"].to_list() == [[], [], [], ["death"], None, []]
    (whole,) = ClaimReader("enwiki").read(PERSON, TEXTS[0], TEXTS[1], date(2031, 3, 4)).claims
    assert article["claims"][1][0]["sentence"] == whole.sentence
    assert keys(edits.filter(namespace=1)) == [None, None]


@pytest.mark.parametrize("cut", range(1, 6))
def test_claims_do_not_depend_on_where_a_page_is_divided(xml, tmp_path, cut):
    parts = [write_dump(tmp_path / "a.xml", slice(cut)), write_dump(tmp_path / "b.xml", slice(cut, None))]
    extract(parts, tmp_path / "out", namespaces=None, jobs=1)
    assert_frame_equal(read_edits(tmp_path / "out"), read_edits(xml))


def test_a_folder_has_claims_throughout_or_not_at_all(xml, tmp_path):
    assert CliRunner().invoke(app, ["extract", str(xml), "-o", str(tmp_path / "out"), "--no-claims"]).exit_code == 0
    edits = read_edits(tmp_path / "out")
    assert (edits["claims"].count(), edits["links"].count()) == (0, 5)
    with pytest.raises(InputError, match="another --no-claims"):
        extract(xml, tmp_path / "out", jobs=1)


def test_a_folder_of_format_2_takes_more_dumps_without_claims_and_says_so(xml, tmp_path):
    parts = [write_dump(tmp_path / "a.xml", slice(3)), write_dump(tmp_path / "b.xml", slice(3, None))]
    extract(parts[0], folder := tmp_path / "old", claims=False, jobs=1)
    columns = pl.read_parquet(RELEASED / "edits").columns
    for file in folder.glob("**/edits/*.parquet"):
        pl.read_parquet(file.read_bytes()).select(columns).write_parquet(file)
    manifest = json.loads((folder / "manifest.json").read_text()) | {"format_version": 2}
    del manifest["settings"]["claims"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    for _ in range(2):
        with pytest.warns(UserWarning, match="has no claims"):
            extract(parts, folder, jobs=1)
    edits = read_edits(folder)
    assert_frame_equal(edits.drop(*SAID, *FACT_COLUMNS), read_edits(xml).filter(namespace=0).drop(*SAID, *FACT_COLUMNS))
    assert edits["claims"].count() == read_edits(RELEASED)["claims"].count() == 0


def write(edits, path):
    writers = {"csv": edits.write_csv, "json": edits.write_json, "jsonl": edits.write_ndjson}
    writers.get(path.suffix[1:], edits.write_parquet)(path)
    return path


def source(edits, kind, folder):
    if kind in ("polars", "pandas"):
        return edits if kind == "polars" else edits.to_pandas()
    return write(edits, folder / f"edits.{kind}")


@pytest.mark.parametrize("kind", ["csv", "json", "jsonl", "parquet", "polars", "pandas"])
def test_changed_lines_give_claims_and_counts_do_not(kind, tmp_path):
    rows = table([edit(n, PERSON, f"User{n}") for n in range(4)]).select("timestamp", "title", "user")
    added, removed = [f'{DEAD}\n\n== Life, "works" ==\nShe painted.', ALIVE, "A typo.", None], [ALIVE, DEAD, None, None]
    edits = read_edits(source(rows.with_columns(added=pl.Series(added), removed=pl.Series(removed)), kind, tmp_path))
    assert keys(edits) == [["death"], [], [], None]
    assert edits["withdrawn"].to_list() == [[], ["death"], [], None]
    for counts in ([36, 0, None, 2031], ["1e+05", "NA", "-", "1,200"], [True, False, None, True]):
        counted = rows.with_columns(added=pl.Series(counts), removed=pl.Series(counts))
        assert read_edits(source(counted, kind, tmp_path))["claims"].count() == 0


def test_changed_lines_may_have_other_names():
    rows = pl.DataFrame({"timestamp": [at(0)], "title": PERSON, "user": "Ann", "plus": DEAD, "minus": ALIVE})
    assert keys(read_edits(rows, columns={"added": "plus", "removed": "minus"})) == [["death"]]


@pytest.fixture
def claimed(xml):
    edits = read_edits(xml).with_columns(newcomer=pl.col("rev_id") % 2 == 0)
    cited = pl.element().struct.with_fields(sources=pl.concat_list(pl.lit("https://news.example/a")))
    late = pl.when(pl.col("rev_id") == 2).then(pl.col("timestamp") + pl.duration(seconds=9))
    return edits.with_columns(pl.col("claims").list.eval(cited), claims_at=late)


@pytest.mark.parametrize("kind", ["json", "jsonl", "parquet", "polars", "pandas"])
def test_claims_survive_a_round_trip(claimed, kind, tmp_path):
    assert_frame_equal(read_edits(source(claimed, kind, tmp_path)), claimed)
    assert_frame_equal(with_own_text(claimed), claimed)


def test_copies_take_their_claims_and_their_time_from_one_input(claimed):
    bare, prompt = claimed.drop(*SAID, "claims_at"), claimed.drop("claims_at")
    assert_frame_equal(read_edits([bare, claimed]), claimed)
    assert read_edits([prompt, claimed])["claims_at"].count() == 0
    assert read_edits([claimed.drop("rev_id")] * 2)["claims"].equals(claimed["claims"])


def test_slices_and_the_spool_keep_claims(xml, monkeypatch):
    (whole,) = detect(read_edits(xml), level="tip")
    assert whole.kind == "death"
    for module, name in ((slices, "SLICE_ROWS"), (spool, "_RUN_ROWS"), (spool, "_PIECE_ROWS")):
        monkeypatch.setattr(module, name, 1)
    assert list(detect(xml, level="tip")) == [whole]


def test_wikidata_confirms_a_death_but_is_never_an_event(tmp_path):
    said = [{"key": "death", "basis": "death", "kind": "death", "sources": []}]
    summary = "/* wbsetclaim-create:2||1 */ [[Property:P570]]: 4 March 2031"
    own = [edit(0, "Gravel", "Early"), edit(60, PERSON, "Ann", claims=said, item="Q1"), edit(99, "Sand", "Late")]
    dates = [edit(62, "Q1", "Bo", wiki="wikidatawiki", comment=summary)]
    for item, comment in (("Q2", summary), ("Q3", summary.replace("2031", "1831"))):
        dates += [edit(70 + n, item, f"Editor{n}", wiki="wikidatawiki", comment=comment) for n in range(20)]
    both = table([*own, *dates])
    found = detect(both, level="tip")
    assert [(event.title, event.level, event.detected_at) for event in found] == [(PERSON, "notable", at(62))]
    assert list(found.manifest.edits) == ["enwiki"]
    assert [event.level for event in detect(table(own), level="tip")] == ["tip"]
    assert list(detect(both, "spike")) == []


@pytest.mark.parametrize(
    ("account", "newcomer"),
    [
        ({"registration_dt": "2031-03-01T00:00:00Z", "edit_count": 50}, True),
        ({"registration_dt": "2031-02-27T00:00:00Z", "edit_count": 10}, False),
        ({"edit_count": 9}, True),
        ({}, None),
    ],
)
def test_page_change_tells_newcomers(load, account, newcomer):
    event = {"page_change_kind": "edit", "dt": "2031-03-04T00:00:00Z", "page": {"page_title": PERSON}}
    event |= {"performer": {"user_text": "Ann", **account}, "revision": {"editor": {"user_text": "Ann"}}}
    assert load(json.dumps(event) + "\n").edits["newcomer"].to_list() == [newcomer]


@pytest.mark.parametrize(
    "sentence",
    [
        "On 4 March 2031 a flood in the [[old town]] closed the %s harbour.",
        "A %s flood closed the [[old harbour]] on 4 March 2031.",
    ],
)
def test_a_claim_that_is_reworded_away_from_its_date_can_still_be_withdrawn(tmp_path, sentence):
    texts = [f"{ALIVE}{REST}\n{each}" for each in ("", sentence % "small", sentence % "large", "")]
    (path := tmp_path / "dump.xml").write_text(
        dump(page(chain(texts), PERSON), siteinfo="<siteinfo><dbname>enwiki</dbname></siteinfo>")
    )
    edits = read_edits(path)
    [first], [second] = edits["claims"].to_list()[1:3]
    assert second["replaces"] == first["key"]
    assert edits["withdrawn"].to_list()[3] == [second["key"]]

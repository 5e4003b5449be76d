import bz2
import gzip
import hashlib
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import mwparserfromhell
import mwxml
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from wikiquake.cli import app
from wikiquake.errors import InputError
from wikiquake.evaluation.simulation import simulate, write_simulation
from wikiquake.model.edits import SCHEMA
from wikiquake.model.history import REDIRECT_SCHEMA
from wikiquake.signals.editors import EditorKind, mark_editors
from wikiquake.sources.load import load_edits

START = datetime(2033, 7, 1, tzinfo=UTC)
CLASSES = {
    "<wordnet_person_100007846>",
    "<wordnet_location_100027167>",
    "<wordnet_artifact_100021939>",
    "<wordnet_group_100031264>",
}


@pytest.fixture(scope="module")
def weeks():
    return simulate(edits=100_000, days=23, links=True, start=START)


@pytest.fixture(scope="module")
def small():
    return simulate(edits=3000, days=9, stories=11, pages=1500, links=True, start=START)


def targets(simulation, column="links"):
    """Each (page, linked page), with the first edit that has it."""
    redirects = dict(simulation.redirects.select("title", "target").iter_rows())
    found = {}
    for edit in simulation.edits.select("title", "timestamp", "user", column).iter_rows(named=True):
        for link in edit[column]:
            found.setdefault((edit["title"], redirects.get(link, link)), edit)
    return found


@pytest.fixture(scope="module")
def links(weeks):
    return targets(weeks)


def groups(simulation, label, key):
    return {name: set(rows["title"]) for (name,), rows in simulation.labels.filter(label=label).group_by(key)}


def traps(simulation, kind=".*"):
    return [pages for why, pages in groups(simulation, "no", "why").items() if re.fullmatch(rf"{kind} #\d+", why)]


def edits_of(simulation, pages):
    return simulation.edits.filter(pl.col("title").is_in(pages))


@pytest.mark.parametrize(
    "options",
    [
        {"edits": 1, "days": 1},
        {"edits": 2750, "days": 0.004, "stories": 11},
        {"edits": 250, "days": 2, "stories": 1},
        {"edits": 5500, "days": 4000, "stories": 22, "pages": 1},
        {"edits": 100_000, "days": 0.3, "stories": 400},
        {"edits": 9000, "days": 3, "wikis": ["dewiki", "ownwiki"]},
    ],
)
def test_any_size_gives_exactly_that_many_edits_with_content(options):
    simulation = simulate(links=True, start=START, **options)
    edits = simulation.edits
    assert (edits.schema, simulation.redirects.schema) == (SCHEMA, REDIRECT_SCHEMA)
    assert edits.height == edits.drop_nulls(["links", "links_touched", "words", "sha1"]).height == options["edits"]
    assert edits["timestamp"].is_sorted()
    assert edits["timestamp"].max() < START + timedelta(days=options["days"])
    sizes = edits.select(before=pl.col("size") - pl.col("delta"), parent=pl.col("size").shift().over("wiki", "page_id"))
    assert (sizes["before"] == sizes["parent"]).all()


def test_the_seed_decides_everything(small):
    again = simulate(edits=3000, days=9, stories=11, pages=1500, links=True, start=START)
    for name, table in vars(small).items():
        assert_frame_equal(table, getattr(again, name))


def test_a_few_pages_and_words_are_far_commoner_than_the_rest(weeks):
    ordinary = weeks.edits.join(weeks.labels, on="title", how="anti")
    assert 0.15 < (ordinary["links"].list.len() > 0).mean() < 0.35
    for column in ("links", "words"):
        counts = ordinary[column].explode().drop_nulls().value_counts()["count"]
        assert counts.max() > 100 * counts.median()


def test_every_story_links_up_within_days_and_is_linked_from_elsewhere(weeks, links):
    stories = groups(weeks, "event", "story").values()
    sources = defaultdict(set)
    for source, target in links:
        sources[target].add(source)
    densities = []
    for pages in stories:
        pairs = [(a, b) for a in pages for b in pages if a < b]
        mutual = [(a, b) for a, b in pairs if (a, b) in links and (b, a) in links]
        assert min(abs(links[a, b]["timestamp"] - links[b, a]["timestamp"]) for a, b in mutual) <= timedelta(days=3)
        assert any(sources[a] & sources[b] - pages for a, b in pairs)
        densities.append(len(mutual) / len(pairs))
    assert min(densities) < 0.5
    assert set(weeks.redirects["target"]) & set().union(*stories)


def test_there_is_a_trap_for_each_story_and_one_huge_family(weeks):
    assert len(traps(weeks)) == len(groups(weeks, "event", "story"))
    *_, second, largest = sorted(map(len, traps(weeks, "Navigation list .*")))
    assert second <= 30 < 300 <= largest


@pytest.mark.parametrize("kind", ["One author.*", "Mutual links.*", "Blanked.*", "Link spam", "Navigation.*"])
def test_a_link_trap_has_mutual_links(weeks, links, kind):
    assert {any((a, b) in links and (b, a) in links for a in pages for b in pages) for pages in traps(weeks, kind)} == {
        True
    }


def test_busy_pages_touch_their_links_to_each_other_without_adding_them(weeks, links):
    touched = targets(weeks, "links_touched")
    pairs = [pair for a, b in traps(weeks, "Busy.*") for pair in ((a, b), (b, a))]
    assert {(pair in touched, pair in links) for pair in pairs} == {(True, False)}


@pytest.mark.parametrize(("kind", "days"), [("Blanked and restored", 0), ("Blanked and restored overnight", 1)])
def test_a_blanked_page_is_restored(weeks, kind, days):
    day = pl.col("timestamp").dt.ordinal_day()
    edits = edits_of(weeks, set().union(*traps(weeks, kind))).with_columns(wait=(day.shift(-1) - day).over("title"))
    assert set(edits.filter(size=0)["wait"]) == {days}


def test_every_article_has_a_type_under_a_wordnet_class(weeks, links):
    parents = dict(weeks.types.select("subject", "object").iter_rows())

    def kind(title):
        return parents[f"<{title.replace(' ', '_')}>"]

    articles = {*weeks.edits.filter(namespace=0)["title"], *(target for _, target in links)}
    assert {parents[parents[kind(title)]] for title in articles} == CLASSES
    assert {len(set(map(kind, pages))) for pages in traps(weeks, "Bursts of one type")} == {1}


@pytest.mark.parametrize("ending", [".csv", ".jsonl.gz", ".parquet"])
def test_lists_survive_every_table_format(tmp_path, small, ending):
    write_simulation(small, tmp_path / f"wiki{ending}")
    assert_frame_equal(load_edits(tmp_path / f"wiki{ending}").edits, small.edits)
    _, *facts = (line.split("\t") for line in (tmp_path / "wiki.types.tsv").read_text("utf-8").splitlines())
    assert [(*fact[1:],) for fact in facts] == [(*row, "") for row in small.types.rows()]


def article_links(text):
    titles = (str(link.title).replace("_", " ") for link in mwparserfromhell.parse(text).filter_wikilinks())
    return {title[0].upper() + title[1:] for title in titles if ":" not in title}


def test_the_dump_tells_mwxml_and_mwparserfromhell_what_the_table_tells(tmp_path, small):
    write_simulation(small, tmp_path / "wiki.xml")
    edits = {edit["rev_id"]: edit for edit in small.edits.iter_rows(named=True)}
    redirects, hashes = {}, set()
    with (tmp_path / "wiki.xml").open("rb") as file:
        for page in mwxml.Dump.from_file(file):
            if page.redirect:
                redirects[page.title] = page.redirect
            parent, old_text, old_links = None, "", set()
            for revision in page:
                text = revision.text or ""
                links = article_links(text)
                assert revision.bytes == len(text.encode())
                assert int(revision.sha1, 36) == int(hashlib.sha1(text.encode()).hexdigest(), 16)
                assert (revision.parent_id, text != old_text) == (parent, True)
                if edit := edits.pop(revision.id, None):
                    assert edit["title"].endswith(page.title)
                    assert (page.namespace, revision.user.text) == (edit["namespace"], edit["user"])
                    assert (revision.comment, revision.minor) == (edit["comment"], edit["minor"])
                    assert revision.timestamp.unix() == edit["timestamp"].timestamp()
                    assert links - old_links == set(edit["links"])
                    changed = "\n".join(Counter(text.split("\n")) - Counter(old_text.split("\n")))
                    assert article_links(changed) == set(edit["links_touched"])
                    assert set(edit["words"]) <= set(re.findall(r"\w+", changed))
                    hashes.add((page.id, edit["sha1"], revision.sha1))
                else:
                    assert parent is None
                    assert revision.timestamp.unix() < START.timestamp()
                parent, old_text, old_links = revision.id, text, links
    assert not edits
    assert redirects == dict(small.redirects.select("title", "target").iter_rows())
    # The table's hashes are invented, but repeat exactly where the true ones do.
    assert len(hashes) == len({(page, ours) for page, ours, _ in hashes})
    assert len(hashes) == len({(page, true) for page, _, true in hashes}) < small.edits.height


def test_bots_can_be_told_by_name_alone(weeks):
    kinds = mark_editors(weeks.edits.with_columns(bot=False))["kind"]
    assert ((kinds == EditorKind.BOT) == weeks.edits["bot"]).all()


def test_the_command_writes_the_same_dump_however_it_is_packed(tmp_path):
    for ending in (".xml", ".xml.gz", ".xml.bz2"):
        result = CliRunner().invoke(app, ["simulate", "--edits", "500", "-o", str(tmp_path / f"wiki{ending}")])
        assert result.exit_code == 0, result.output
    plain = (tmp_path / "wiki.xml").read_bytes()
    assert gzip.decompress((tmp_path / "wiki.xml.gz").read_bytes()) == plain
    assert bz2.decompress((tmp_path / "wiki.xml.bz2").read_bytes()) == plain
    assert all(decoy in plain for decoy in (b"[[Category:", b"[[File:", b"[[de:", b"&lt;!-- [["))


@pytest.mark.parametrize(
    ("options", "problem"), [({}, "needs text"), ({"links": True, "wikis": ["enwiki", "dewiki"]}, "one wiki")]
)
def test_what_no_dump_can_hold_is_refused(tmp_path, options, problem):
    with pytest.raises(InputError, match=problem):
        write_simulation(simulate(edits=100, days=1, **options), tmp_path / "wiki.xml")
    assert not list(tmp_path.iterdir())

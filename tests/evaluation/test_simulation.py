import csv
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import get_args

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wikiquake import read_edits
from wikiquake.errors import InputError
from wikiquake.evaluation.simulation import simulate, simulate_stretches, write_simulation
from wikiquake.model.edits import SCHEMA
from wikiquake.model.events import Category

START = datetime(2033, 7, 1, tzinfo=UTC)
USER, TITLE, COMMENT = pl.col("user"), pl.col("title"), pl.col("comment").fill_null("")
read_ndjson = partial(pl.read_ndjson, infer_schema_length=None)


@pytest.fixture(scope="module")
def day():
    return simulate(edits=170_000, days=1, start=START)


@pytest.fixture
def short_stretches(monkeypatch):
    monkeypatch.setattr("wikiquake.evaluation.simulation.wiki.STRETCH_EDITS", 7000)
    return {"edits": 20_002, "days": 2, "pages": 3000, "start": START}


def story_edits(simulation):
    return simulation.edits.join(simulation.labels.filter(label="event"), on="title", maintain_order="left")


@pytest.mark.parametrize(
    "options",
    [
        {"edits": 1, "days": 1},
        {"edits": 7, "days": 0.0001},
        {"edits": 320, "days": 2, "stories": 10},
        {"edits": 2000, "days": 400, "pages": 1},
        {"edits": 5000, "days": 0.5, "stories": 0, "wikis": ["dewiki", "ownwiki"]},
    ],
)
def test_any_size_gives_exactly_that_many_edits_in_order_within_the_period(options):
    edits = simulate(start=START, **options).edits
    assert edits.schema == SCHEMA
    assert edits.height == options["edits"]
    assert edits["timestamp"].is_sorted()
    assert START <= edits["timestamp"].min() <= edits["timestamp"].max() < START + timedelta(days=options["days"])


def test_the_seed_decides_everything():
    first, again, other = (simulate(edits=5000, days=1, seed=seed) for seed in (1, 1, 2))
    assert_frame_equal(first.edits, again.edits)
    assert_frame_equal(first.labels, again.labels)
    assert not first.edits.equals(other.edits)


@pytest.mark.parametrize(
    "options",
    [{"edits": 0}, {"days": 0}, {"days": float("nan")}, {"seed": -1}, {"stories": 999}, {"wikis": []}, {"pages": 0}],
)
def test_an_impossible_wiki_is_refused_by_the_name_of_the_option(options):
    with pytest.raises(InputError, match=next(iter(options))):
        simulate(**{"edits": 1000, "days": 1} | options)


def test_page_histories_add_up(day):
    assert_histories_add_up(day)


def test_stretches_make_one_wiki(short_stretches):
    assert [part.edits.height for part in simulate_stretches(**short_stretches)] == [6667, 6667, 6668]
    whole = simulate(**short_stretches)
    assert_histories_add_up(whole)
    assert whole.edits["timestamp"].is_sorted()
    assert START + timedelta(days=1.99) < whole.edits["timestamp"].max() < START + timedelta(days=2)
    assert whole.labels["title"].is_unique().all()
    assert story_edits(whole)["story"].n_unique() == 12


@pytest.mark.parametrize("ending", ["csv", "csv.gz", "jsonl", "jsonl.zst", "parquet"])
def test_stretches_are_written_as_one_file(short_stretches, tmp_path, ending):
    path, whole = tmp_path / f"long.{ending}", simulate(**short_stretches)
    labels = write_simulation(simulate_stretches(**short_stretches), path)
    assert_frame_equal(read_edits(path).drop("comment"), whole.edits.drop("comment"))
    assert_frame_equal(pl.read_csv(labels, separator="\t"), whole.labels)


def assert_histories_add_up(day):
    latest, titles = {}, {}
    for edit in day.edits.select("title", "page_id", "rev_id", "parent_id", "new", "size", "delta").iter_rows(
        named=True
    ):
        assert titles.setdefault(edit["title"], edit["page_id"]) == edit["page_id"]
        assert edit["size"] > 0
        before = (edit["parent_id"], edit["size"] - edit["delta"])
        assert latest.get(edit["page_id"], before) == before
        assert edit["new"] == (before == (0, 0))
        latest[edit["page_id"]] = (edit["rev_id"], edit["size"])
    assert len(latest) == len(titles)
    assert day.edits["rev_id"].is_unique().all()


def test_an_undo_names_and_cancels_someone_elses_edit(day):
    undos = day.edits.filter(COMMENT.str.starts_with("Undid")).join(day.edits, left_on="parent_id", right_on="rev_id")
    assert undos.height > 3000
    for undo in undos.iter_rows(named=True):
        assert f"revision {undo['parent_id']} by [[Special:Contributions/{undo['user_right']}|" in undo["comment"]
        assert undo["delta"] == -undo["delta_right"]
        assert undo["user"] != undo["user_right"]


def test_a_day_has_a_hundred_stories_of_every_size_and_category(day):
    stories = story_edits(day).group_by("story", "category").agg(editors=USER.n_unique(), pages=TITLE.n_unique())
    assert stories.height == 100
    assert set(stories["category"]) == set(get_args(Category))
    assert stories["editors"].median() < 10 < 200 < stories["editors"].max()
    assert (stories["pages"] > 1).mean() > 0.6


def test_stories_decay(day):
    time, began = pl.col("timestamp"), pl.col("timestamp").min().over("story")
    # Later stories are cut off by the day's end, which would look like decay.
    early = story_edits(day).filter(began < START + timedelta(hours=12))
    hours = early.select((time - began).dt.total_hours()).to_series()
    first, second, third = ((hours // 4 == stretch).sum() for stretch in range(3))
    assert first > 2 * second > 2 * third > 0


def test_a_story_has_focused_editors_who_share_its_pages(day):
    edits = story_edits(day)
    biggest = edits.filter(story=edits["story"].mode()[0])
    editors = (
        biggest.group_by("user")
        .agg(pages=TITLE.n_unique(), edits=pl.len())
        .join(day.edits["user"].value_counts(), on="user")
    )
    assert (editors["pages"] > 1).mean() > 0.15
    assert (editors["edits"] == editors["count"]).mean() > 0.5


def test_the_labels_name_edited_pages_and_the_traps(day):
    assert day.labels["title"].is_unique().all()
    assert set(day.labels["title"]) <= set(day.edits["title"])
    assert set(day.labels.filter(label="no")["why"]) == {"Vandalism and reverts", "Edit war", "New-page patrol", "Hoax"}
    assert "Deaths in 2033" in day.labels.filter(label="hub")["title"]


def test_evenings_are_busier_than_mornings(day):
    hours = day.edits["timestamp"].dt.hour()
    assert 1.3 < hours.is_between(16, 20).sum() / hours.is_between(4, 8).sum() < 1.9


def test_large_stories_span_wikis_under_other_titles():
    simulation = simulate(edits=40_000, days=1, wikis=["enwiki", "dewiki", "jawiki"])
    items = simulation.edits.filter(pl.col("item").is_in(story_edits(simulation)["item"].to_list()))
    spread = items.group_by("item").agg(wikis=pl.col("wiki").n_unique(), titles=TITLE.n_unique())
    assert set(spread["wikis"]) == {1, 2, 3}
    assert (spread["wikis"] == spread["titles"]).all()


def distributions(edits):
    """The statistics to which the background is fitted."""
    human = edits.filter(pl.col("namespace") == 0, ~pl.col("bot"))
    by_editor = human.group_by("user").len()["len"]
    by_page = human.group_by("title").agg(USER.n_unique())["user"]
    return {
        "bots": edits["bot"].mean(),
        "articles": (edits["namespace"] == 0).mean(),
        "edits an editor": by_editor.mean(),
        "editors with 1 edit": (by_editor == 1).mean(),
        "editors with 20 edits": (by_editor >= 20).mean(),
        "edits a page": human.height / len(by_page),
        "editors a page": by_page.mean(),
        "pages with 2 editors": (by_page >= 2).mean(),
        "pages with 3 editors": (by_page >= 3).mean(),
        "pages with 5 editors": (by_page >= 5).mean(),
        **human.select(
            ipv4=USER.str.contains(r"^\d+\.\d+\.").mean(),
            ipv6=USER.str.contains(r"^\w+:\w+:").mean(),
            minor=pl.col("minor").mean(),
            reverts=COMMENT.str.contains("(?i)revert|undid|restored").mean(),
            commented=(COMMENT != "").mean(),
            comment_length=COMMENT.filter(COMMENT != "").str.len_chars().mean(),
            median_bytes=pl.col("delta").abs().median(),
        ).row(0, named=True),
    }


def test_the_distributions_match_a_real_capture(real_data):
    capture = pl.read_csv(real_data / "captures" / "2024-12-07.csv.gz")
    real, simulated = distributions(capture), distributions(simulate(edits=capture.height, days=0.48).edits)
    # The capture has only 27 such pages, and lacks two in five of their editors.
    assert simulated.pop("pages with 5 editors") == pytest.approx(real.pop("pages with 5 editors"), rel=0.8)
    assert simulated == pytest.approx(real, rel=0.25)


def test_most_editors_and_pages_are_quiet_and_a_few_are_very_busy(day):
    figures = distributions(day.edits)
    assert 0.4 < figures["editors with 1 edit"] < 0.6
    assert 0.02 < figures["editors with 20 edits"] < 0.06
    assert 0.005 < figures["pages with 3 editors"] < 0.02
    assert 0.08 < figures["bots"] < 0.15
    assert day.edits.filter(~pl.col("bot")).group_by("user").agg(TITLE.n_unique())["title"].max() > 500


@pytest.mark.parametrize(
    ("ending", "read", "signature"),
    [
        (".csv", pl.read_csv, b"timestamp,"),
        (".csv.gz", pl.read_csv, b"\x1f\x8b"),
        (".csv.zst", pl.read_csv, b"\x28\xb5\x2f\xfd"),
        (".jsonl", read_ndjson, b'{"timestamp"'),
        (".jsonl.gz", read_ndjson, b"\x1f\x8b"),
        (".parquet", pl.read_parquet, b"PAR1"),
    ],
)
def test_a_saved_simulation_reads_back_with_its_labels(tmp_path, ending, read, signature):
    simulation, path = simulate(edits=3000, days=1), tmp_path / f"wiki.v2{ending}"
    write_simulation(simulation, path)
    assert path.read_bytes().startswith(signature)
    edits = read(path)
    if edits["timestamp"].dtype == pl.String:
        edits = edits.with_columns(pl.col("timestamp").str.to_datetime(time_zone="UTC"))
    expected = simulation.edits.drop("tags", "sha1", "item", "links", "links_touched", "words", "known_at")
    expected = expected.drop(
        "newcomer", "claims_at", "page_description", "page_categories", "page_links", "page_languages"
    )
    if ending != ".parquet":
        expected = expected.drop("claims", "withdrawn").join(
            simulation.texts, on="rev_id", how="left", maintain_order="left"
        )
    assert_frame_equal(edits, expected, check_dtypes=False)
    with (tmp_path / "wiki.v2.labels.tsv").open(encoding="utf-8") as file:
        labels = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert labels == simulation.labels.fill_null("").to_dicts()


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"wiki\.xlsx.*\.parquet"):
        write_simulation(simulate(edits=10, days=1), tmp_path / "wiki.xlsx")

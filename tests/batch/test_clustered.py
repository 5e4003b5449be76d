"""`detect` on a real scheduler and two workers, against `detect` on this machine."""

import pickle

import pytest
from planted import at, edit, table

from wikiquake import InputError, detect, extract, simulate
from wikiquake.batch import clustered
from wikiquake.evaluation.simulation import write_simulation


@pytest.fixture
def scheduler(dask, monkeypatch):
    monkeypatch.setattr(clustered, "STRETCH_ROWS", 4000)
    monkeypatch.setattr(clustered, "WARM_UPS_A_STRETCH", 0)
    dask.have_workers(2)
    return dask.address


@pytest.mark.parametrize(
    "options",
    [
        {"method": "fused"},
        {"method": "spike", "wiki": "dewiki", "min_editors": 3, "start": "2040-04-20", "end": "2040-06-01"},
        {"method": "coedit"},
        {"method": "coedit", "update_minutes": 1000},
    ],
    ids=str,
)
def test_a_cluster_finds_the_same(scheduler, months, options):
    local = detect(months, include_merged=True, **options)
    assert local
    assert detect(months, include_merged=True, scheduler=scheduler, **options) == local


def test_claims_and_wikidatas_dates_reach_the_workers(scheduler, tmp_path):
    said = [{"key": "death", "basis": "death", "kind": "death", "sentence": "Venn died.", "sources": []}]
    summary = "/* wbsetclaim-create:2||1 */ [[Property:P570]]: 4 March 2031"
    rows = [edit(0, "Gravel", "Early"), edit(60, "Orla Venn", "Ann", claims=said, item="Q1")]
    table([*rows, edit(62, "Q1", "Bo", wiki="wikidatawiki", comment=summary)]).write_parquet(tmp_path / "edits.parquet")
    (event,) = detect(tmp_path / "edits.parquet", scheduler=scheduler)
    assert (event.headline, event.detected_at) == ("Venn died.", at(62))


def test_a_page_that_is_followed_for_two_weeks_is_still_seen_in_the_next_stretch(scheduler, tmp_path, monkeypatch):
    """The first page keeps the story alive, and the second has a lone edit long after it was last warm."""
    monkeypatch.setattr(clustered, "STRETCH_ROWS", 1)
    pages, day = ("2031 Velmora earthquake", "Aftermath of the 2031 Velmora earthquake"), 24 * 60
    rows = [edit(5 * n, page, f"First{n}", delta=200 + n) for page in pages for n in range(10)]
    rows += [edit(d * day + n, pages[0], f"Day{d}n{n}", delta=100 + n) for d in range(1, 14) for n in range(4 * d + 9)]
    rows += [edit(60 * hour, f"Page {hour}-{n}", f"Regular{hour}") for hour in range(13 * 24) for n in range(2)]
    table([*rows, edit(13 * day + 90, pages[1], "Late", delta=70)]).write_parquet(tmp_path / "edits.parquet")
    local = detect(tmp_path / "edits.parquet")
    assert {page.title: page.editors for page in local[0].pages}[pages[1]] == 11
    assert detect(tmp_path / "edits.parquet", scheduler=scheduler) == local


def test_an_extracted_folder_with_a_worker_killed_midway(scheduler, dask, tmp_path):
    write_simulation(simulate(edits=12_000, days=200, stories=30, links=True, seed=5), tmp_path / "wiki.xml")
    extract(tmp_path / "wiki.xml", tmp_path / "tables", jobs=1)

    def kill_one(stage, done, total):
        if (stage, done) == ("Detecting", 1):
            dask.workers.popitem()[1].kill()

    found, local = detect(tmp_path / "tables", scheduler=scheduler, progress=kill_one), detect(tmp_path / "tables")
    assert len(dask.workers) == 1
    assert "link" in {edge.kind for event in local for edge in event.edges}
    assert found == local
    assert found.stories(found[:3]) == local.stories(local[:3])


def test_edits_that_are_known_before_their_day_count_and_the_result_can_be_pickled(scheduler, tmp_path):
    edits = table(edit(number, "Dam", f"Witness {number}", known_at=at(number - 6)) for number in range(12))
    edits.write_parquet(tmp_path / "edits.parquet")
    found = pickle.loads(pickle.dumps(detect(tmp_path / "edits.parquet", "spike", scheduler=scheduler)))
    assert found[0].pages[0].editors == 12
    assert found == detect(tmp_path / "edits.parquet", "spike")


def test_a_workers_bad_input_is_the_users_message(scheduler, tmp_path):
    (tmp_path / "bad.csv").write_text("when,what\n1,2\n")
    with pytest.raises(InputError, match=r"bad\.csv: missing column"):
        detect(tmp_path / "bad.csv", scheduler=scheduler)


def test_what_a_cluster_cannot_do_is_refused_before_connecting(months, season, tmp_path):
    (tmp_path / "wiki.xml").write_text("<mediawiki>")
    for source, method, cause in (
        (season, "fused", "data frame"),
        (tmp_path / "wiki.xml", "fused", "Run `extract` first"),
        (months, "coreference", "runs fused, spike and coedit"),
    ):
        with pytest.raises(InputError, match=cause):
            detect(source, method, scheduler="")


def test_a_folder_in_a_bucket_and_a_file_on_the_web(scheduler, s3, web, tmp_path):
    write_simulation(simulate(edits=5000, days=3, stories=10, links=True, seed=2), tmp_path / "wiki.xml")
    simulate(edits=5000, days=3, wikis=["dewiki"], seed=2).edits.write_parquet(tmp_path / "more.parquet")
    extract(tmp_path / "wiki.xml", s3, namespaces=None, jobs=1)
    local = detect([tmp_path / "wiki.xml", tmp_path / "more.parquet"])
    urls = [s3, f"{web.url}/more.parquet?token=secret"]
    for found in (detect(urls), detect(urls, scheduler=scheduler), detect([f"{web.url}/wiki.xml", urls[1]])):
        assert list(found) == list(local) != []
        assert "secret" not in repr(found.manifest)
    with pytest.raises(InputError, match=r"absent\.csv: ") as error:
        detect(f"{web.url}/absent.csv?token=secret")
    assert "secret" not in str(error.value)


def test_copies_count_once_though_they_fall_to_different_workers(scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr(clustered, "STRETCH_ROWS", 1)
    days = (0, 60)
    rows = [edit(day * 24 * 60 + n, "Dam", f"Witness {n}", rev_id=n + 1) for day in days for n in range(12)]
    table([*rows, edit(61 * 24 * 60, "Other", "Late", rev_id=99)]).write_parquet(tmp_path / "edits.parquet")
    found = detect(tmp_path / "edits.parquet", "spike", scheduler=scheduler)
    assert [event.pages[0].editors for event in found] == [12]
    assert found == detect(tmp_path / "edits.parquet", "spike")

import polars as pl
import pytest
from planted import edit, table

from wikiquake import InputError, detect, extract, read_edits, simulate
from wikiquake._support.ahead import ahead
from wikiquake.evaluation.simulation import write_simulation
from wikiquake.methods import causal
from wikiquake.methods.registry import choose_method
from wikiquake.model.addresses import without_links
from wikiquake.model.history import History
from wikiquake.model.page_facts import page_facts
from wikiquake.model.simulated import is_simulated
from wikiquake.signals.links import lasting_redirects
from wikiquake.signals.page_facts import apply_to_edits, apply_to_events
from wikiquake.signals.story_details import stories_from_edits
from wikiquake.sources import load_edits, slices, spool
from wikiquake.sources.files import input_file as files
from wikiquake.sources.tables import extracted, frames


@pytest.fixture(autouse=True)
def _small_slices(monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_BYTES", 200_000)
    monkeypatch.setattr(frames, "_BATCH_ROWS", 1500)
    monkeypatch.setattr(extracted, "BATCH_ROWS", 1500)
    monkeypatch.setattr(slices, "SLICE_ROWS", 3000)
    monkeypatch.setattr(spool, "_RUN_ROWS", 5000)
    monkeypatch.setattr(spool, "_PIECE_ROWS", 500)


def one_pass(edits, method="fused"):
    events = causal.run(choose_method(method, {}).tracker(), [edits])
    assert events
    return events


def described(events):
    """`detect` adds kinds, categories and countries afterwards, and takes the links off a simulated wiki."""
    events = [without_links(event) if is_simulated(event.end.date()) else event for event in events]
    return apply_to_events(events, page_facts())


@pytest.mark.parametrize("method", ["fused", "spike", "coedit"])
def test_slices_give_the_events_of_one_pass(months, method):
    found = detect(months, method, level="tip", include_merged=True)
    assert list(found) == described(one_pass(read_edits(months), method))


def test_files_in_any_order_give_one_manifest_and_report(months, monkeypatch):
    paths, options = sorted(months.iterdir(), reverse=True), {"start": "2040-05-01", "end": "2040-06-10", "wiki": "en"}
    sliced = detect(paths, **options)
    stories = sliced.stories(sliced[:5])
    monkeypatch.setattr(slices, "SLICE_ROWS", 10**9)
    assert sliced == detect(paths, **options)
    assert stories == stories_from_edits(sliced[:5], read_edits(months, wiki="en"))
    assert all(story.activity[0] for story in stories)


def test_links_are_resolved_as_in_one_pass(tmp_path):
    write_simulation(simulate(edits=10_000, days=20, stories=30, links=True, seed=5), tmp_path / "wiki.xml")
    extract(tmp_path / "wiki.xml", tmp_path / "tables", namespaces=None, jobs=1)
    loaded = load_edits(tmp_path / "tables")
    redirects = lasting_redirects(History(loaded.edits, redirects=loaded.redirects)).rename({"target": "redirect"})
    expected = described(one_pass(apply_to_edits(loaded.edits, page_facts(redirects))))
    assert expected != described(one_pass(loaded.edits))
    for source in ("wiki.xml", "tables"):
        assert list(detect(tmp_path / source, level="tip", include_merged=True)) == expected


def test_a_fault_at_the_end_of_a_long_file_leaves_no_result(season, tmp_path):
    (tmp_path / "cut.csv").write_text(season.drop(pl.selectors.list()).write_csv()[:-60], encoding="utf-8")
    with pytest.raises(InputError, match=r"cut\.csv: the file is truncated.*line 24001"):
        detect(tmp_path / "cut.csv")


def test_a_wrong_period_names_the_whole_span():
    with pytest.raises(InputError, match="runs from 2031-03-04 00:00 to 2031-03-10 22:39"):
        detect(table(edit(minutes, "A", "Ann") for minutes in range(10_000)), start="2032-01-01")


def test_working_ahead_ends_with_its_user():
    log = []

    def items():
        try:
            for number in range(100):
                log.append(number)
                yield number
        finally:
            log.append("closed")

    with ahead(items()) as numbers:
        assert next(numbers) == 0
    assert log == [0, 1, "closed"]

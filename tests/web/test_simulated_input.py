"""What `simulate` writes is never shown as real news."""

import httpx
import pytest

from wikiquake import dashboard, detect, simulate, write_events
from wikiquake.evaluation.simulation import write_simulation
from wikiquake.live.running import watch
from wikiquake.live.settings import WatchSettings
from wikiquake.outputs.wording import SIMULATED


@pytest.fixture(scope="module")
def wiki():
    return simulate(edits=2000, days=1, stories=3, links=True)


def is_marked(page):
    return SIMULATED in page and "wikipedia.org" not in page


@pytest.mark.parametrize("name", ["edits.csv.gz", "edits.jsonl", "edits.parquet", "edits.xml"])
def test_a_report(wiki, tmp_path, name):
    write_simulation(wiki, tmp_path / name)
    detection = detect(tmp_path / name)
    write_events(detection, tmp_path / "report.html")
    assert len(detection) > 0
    assert is_marked((tmp_path / "report.html").read_text(encoding="utf-8"))


def test_a_replay_and_its_store(wiki, tmp_path):
    edits, store = tmp_path / "edits.parquet", tmp_path / "watch.db"
    write_simulation(wiki, edits)
    watch(WatchSettings(replay=str(edits), store=store, format="none"))
    with dashboard(store, port=0) as url, httpx.Client(base_url=url, trust_env=False) as client:
        story = f"/story/{client.get('/api/events').json()['events'][0]['id']}"
        assert [is_marked(client.get(address).text) for address in ("/", story, "/feed.atom")] == [True] * 3
    assert detect(store).manifest.simulated

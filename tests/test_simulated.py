from wikiquake import WatchSettings, detect, read_events, simulate, watch


def test_a_simulated_wiki_is_marked_and_never_links_to_wikipedia(tmp_path):
    edits = simulate(edits=2000, days=1, stories=4).edits
    alerts, store = tmp_path / "alerts.jsonl", tmp_path / "watch.db"
    watch(WatchSettings(replay=edits, store=store, alerts=alerts, format="none", level="tip"))
    for found in (detect(edits), read_events(store)):
        assert found.manifest.simulated
        assert any(event.claims for event in found)
        assert "wikipedia.org" not in repr(found.events)
    assert '"claims":[{' in alerts.read_text(encoding="utf-8")
    assert "wikipedia.org" not in alerts.read_text(encoding="utf-8")

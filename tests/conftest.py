from pathlib import Path

import pytest
from hypothesis import settings
from mediawiki import running

pytest_plugins = ["remote_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.register_profile("long", deadline=None, max_examples=20_000, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
CAPTURES = "captures/*.csv.gz"
# Parallel runs hand out whole files in order. These start processes and servers, and would leave one worker
# running alone if they came last.
SLOW_FIRST = ("test_docs", "test_benchmarks", "test_limits", "batch/", "live/", "web/", "extraction/", "test_")
QUICK_LAST = ("signals/", "model/", "_support/")


def pytest_collection_modifyitems(items):
    def turn(item):
        path = item.nodeid.removeprefix("tests/")
        slow = next((n for n, start in enumerate(SLOW_FIRST) if path.startswith(start)), len(SLOW_FIRST))
        return slow, path.startswith(QUICK_LAST)

    items.sort(key=turn)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real captures and dumps, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data is absent")
    # A missing file fails the test that opens it, but a loop over no captures would pass.
    assert any(SHARED_DATA.glob(CAPTURES)), f"{SHARED_DATA} has no {CAPTURES}"
    return SHARED_DATA


@pytest.fixture(scope="session")
def real_captures(real_data):
    """Their paths, oldest first. Each has its labels beside it."""
    return sorted(real_data.glob(CAPTURES))


@pytest.fixture(scope="session")
def mediawiki(tmp_path_factory):
    """A real MediaWiki that all tests share, so each uses titles of its own."""
    with running(tmp_path_factory.mktemp("mediawiki")) as wiki:
        yield wiki


@pytest.fixture(autouse=True)
def _own_index_and_cache(tmp_path_factory, monkeypatch):
    """Keep every test away from the user's index, cache and contact."""
    folder = tmp_path_factory.mktemp("user")
    monkeypatch.setenv("WIKIQUAKE_INDEX", str(folder / "knowledge.index"))
    monkeypatch.setenv("WIKIQUAKE_CACHE", str(folder / "cache"))
    monkeypatch.setenv("WIKIQUAKE_CONTACT_FILE", str(folder / "contact"))
    monkeypatch.delenv("WIKIQUAKE_CONTACT", raising=False)

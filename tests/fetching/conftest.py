import pytest
from loopback_mirror import mirroring

import wikiquake
from wikiquake.fetching.downloads import run, server


@pytest.fixture(autouse=True)
def mirror(monkeypatch, tmp_path):
    """It also stands in for the default server, so no test can reach the real one."""
    with mirroring() as mirror:
        monkeypatch.setattr(run, "WIKIMEDIA_URL", mirror.url)
        monkeypatch.setattr(server, "FIRST_WAIT_SECONDS", 0.0)
        monkeypatch.chdir(tmp_path)
        yield mirror


@pytest.fixture
def said():
    return []


@pytest.fixture
def download(mirror, said):
    def download(dump="latest", *, wiki="dewiki", **options):
        return wikiquake.download(wiki, dump, **{"dumps_url": mirror.url, "announce": said.append} | options)

    return download

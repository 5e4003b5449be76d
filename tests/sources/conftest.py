import pytest

from wikiquake.sources import ReadOptions, load_edits


@pytest.fixture
def load(tmp_path):
    """Loads text or bytes as a file named edits.dat, so that only the content tells the format."""

    def load(content, **options):
        path = tmp_path / "edits.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_edits(path, ReadOptions(**options))

    return load

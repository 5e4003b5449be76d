import polars as pl
import pytest

from wikiquake import simulate


@pytest.fixture(scope="session")
def season():
    """Simulated, and several times as long as anything that a method remembers."""
    return simulate(edits=24_000, days=110, stories=80, wikis=("enwiki", "dewiki"), seed=3).edits


@pytest.fixture(scope="session")
def months(season, tmp_path_factory):
    """A file a month, without deltas."""
    folder = tmp_path_factory.mktemp("months")
    plain = season.drop("delta", pl.selectors.list())
    for (month,), edits in plain.group_by(pl.col("timestamp").dt.month()):
        edits.write_csv(folder / f"{month:02}.csv")
    return folder

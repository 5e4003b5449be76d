"""The work on one dump, or a share of one, which needs nothing but its own description."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from wikiquake.errors import InputError
from wikiquake.files import atomic_write
from wikiquake.history import History
from wikiquake.sources.dump.reading import WHOLE, Reading, Share, read_dump
from wikiquake.sources.extracted import FORMAT, FORMAT_VERSION, TABLES, Settings


@dataclass(frozen=True)
class Task:
    dump: Path
    folder: Path
    name: str
    """What the names of its Parquet files start with."""
    settings: Settings
    share: Share = WHOLE
    threads: int = 1


@dataclass
class Result:
    reading: Reading = field(default_factory=Reading)
    files: list[str] = field(default_factory=list)


def run_task(task: Task, report: Callable[[int], None] = lambda offset: None) -> Result:
    result = Result()

    def write(batch: History) -> None:
        result.files += write_tables(batch, task.folder, f"{task.name}-{len(result.files):05}")

    options = task.settings.read_options()
    try:
        result.reading = read_dump(task.dump, options, write, report, share=task.share, threads=task.threads)
    except InputError as error:
        raise InputError(f"{task.dump}: {error}") from error
    return result


def write_tables(batch: History, folder: Path, name: str, *, even_empty: bool = False) -> list[str]:
    """Returns the files' paths from `folder`."""
    written = []
    for table in TABLES:
        rows = getattr(batch, table)
        if rows.height or even_empty:
            written.append(f"{table}/{name}.parquet")
            with atomic_write(folder / written[-1]) as file:
                rows.write_parquet(file, metadata={FORMAT: str(FORMAT_VERSION)})
    return written

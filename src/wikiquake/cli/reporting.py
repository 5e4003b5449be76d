"""What a command says on stderr: progress, warnings, and one message for a mistake."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING

import typer

from wikiquake._support.progress import Progress
from wikiquake.errors import InputError, SkippedRowsWarning

if TYPE_CHECKING:
    import rich.progress

_PATIENCE_SECONDS = 1.0
_LOG_INTERVAL_SECONDS = 10.0


def say(message: str) -> None:
    """A message may quote an input, so control characters are written out rather than sent to the terminal."""
    typer.echo("".join(c if c.isprintable() else ascii(c)[1:-1] for c in f"wikiquake: {message}"), err=True)


def reported(command: Callable[..., None]) -> Callable[..., None]:
    """Exit with 2 for bad input and 1 for a failure of the system, each with a message and no traceback."""

    @wraps(command)
    def run(*args: object, **kwargs: object) -> None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("always", SkippedRowsWarning)
                warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
                command(*args, **kwargs)
        except InputError as error:
            say(str(error))
            raise typer.Exit(2) from None
        except BrokenPipeError:
            raise  # Typer ends quietly when the reader has gone.
        except (OSError, MemoryError) as error:
            say(str(error) or "out of memory")
            raise typer.Exit(1) from None

    return run


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar on a terminal and an occasional line in a log, both only once the work has proved to be long."""
    due = time.monotonic() + (_PATIENCE_SECONDS if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS)
    bar: rich.progress.Progress | None = None

    def report(stage: str, done: int, total: int | None) -> None:
        nonlocal due, bar
        if time.monotonic() < due:
            return
        if not sys.stderr.isatty():
            say(f"{stage}: {done / total:.0%}" if total else stage)
            due = time.monotonic() + _LOG_INTERVAL_SECONDS
            return
        bar = bar or _start_bar()
        bar.update(
            bar.task_ids[0],
            description=ascii(stage)[1:-1] if not stage.isprintable() else stage,
            completed=done,
            total=total,
        )

    try:
        yield report
    finally:
        if bar is not None:
            bar.stop()


def _start_bar() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("")
    bar.start()
    return bar

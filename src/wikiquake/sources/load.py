"""Reading any mix of inputs into one edit table."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from wikiquake._support.progress import Progress, silent
from wikiquake.model.detection import InputSummary
from wikiquake.model.history import PAGE_DAY_SCHEMA, REDIRECT_SCHEMA, History
from wikiquake.sources.inputs import Source
from wikiquake.sources.merge import merge_page_days, merge_placed, merge_redirects
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.reader import Reader, require_edits

_DEFAULT_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class LoadedEdits:
    """`page_days` and `redirects` are as in History, and empty unless an input is or comes from an XML dump."""

    edits: pl.DataFrame
    inputs: tuple[InputSummary, ...]
    page_days: pl.DataFrame = field(default_factory=PAGE_DAY_SCHEMA.to_frame)
    redirects: pl.DataFrame = field(default_factory=REDIRECT_SCHEMA.to_frame)


def load_edits(
    sources: Source | Iterable[Source], options: ReadOptions = _DEFAULT_OPTIONS, progress: Progress = silent
) -> LoadedEdits:
    """Every edit in the sources once, in order of KNOWN_AT, and a summary of each file or frame."""
    reader = Reader(sources, options)
    tables, histories = list(reader.table_batches(progress)), list[History]()
    reader.read_folders(histories.append)

    def retract(batches: int) -> None:
        del histories[len(histories) - batches :]

    reader.read_dumps(histories.append, retract, progress)
    require_edits(reader.summaries)
    return LoadedEdits(
        merge_placed([*tables, *(history.edits for history in histories)]),
        reader.summaries,
        merge_page_days([history.page_days for history in histories]),
        merge_redirects([history.redirects for history in histories]),
    )

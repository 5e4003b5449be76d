"""Tables that come with their types: Parquet files, and Polars and pandas frames."""

from collections.abc import Iterator
from functools import partial
from operator import add
from typing import Any

import msgspec
import polars as pl

from wikiquake.errors import InputError
from wikiquake.sources.files.input_file import InputFile
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import InputProblems
from wikiquake.sources.tables.columns import require
from wikiquake.sources.tables.conversion import must_be_read_whole, to_edit_table

_BATCH_ROWS = 500_000


def is_parquet(file: InputFile) -> bool:
    return file.head.startswith(b"PAR1")


def read_parquet(file: InputFile, options: ReadOptions, problems: InputProblems) -> Iterator[pl.DataFrame]:
    try:
        rows = _needed_columns(pl.scan_parquet(file.seekable(), glob=False), options)
        yield from _in_batches(rows, rows.select(pl.len()).collect().item(), options, problems)
    except pl.exceptions.PolarsError as error:
        raise InputError("the Parquet file is truncated or damaged. Write or copy it again.") from error


def read_frame(frame: Any, options: ReadOptions, problems: InputProblems) -> Iterator[pl.DataFrame]:
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        frame = _from_pandas(frame, options)
    raw = _needed_columns(frame.lazy(), options).collect()
    return _in_batches(raw.lazy(), raw.height, options, problems)


def _in_batches(
    rows: pl.LazyFrame, count: int, options: ReadOptions, problems: InputProblems
) -> Iterator[pl.DataFrame]:
    problems.unit = "row"
    first = 0
    while first < count:
        batch = rows.slice(first, _BATCH_ROWS).collect()
        if must_be_read_whole(batch, options):
            batch = rows.slice(first).collect()
        yield to_edit_table(batch, options, problems, partial(add, first + 1))
        first += batch.height


def _needed_columns(frame: pl.LazyFrame, options: ReadOptions) -> pl.LazyFrame:
    structs = [name for name, dtype in frame.collect_schema().items() if dtype == pl.Struct]
    if structs:
        frame = frame.unnest(structs, separator=".")
    found = require(frame.collect_schema().names(), options.columns)
    return frame.select(pl.selectors.by_name(*set(found.values())))


def _from_pandas(frame: Any, options: ReadOptions) -> pl.DataFrame:
    """Column by column, because `polars.from_pandas` needs pyarrow."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    labels = {str(label): label for label in frame.columns}
    columns = {}
    for ours, name in require(list(labels), options.columns).items():
        column = frame[labels[name]]
        if column.dtype.kind == "M":
            naive = column if column.dt.tz is None else column.dt.tz_convert(None)
            columns[name] = pl.Series(naive.to_numpy(dtype="datetime64[us]"))
        else:
            cells = column.astype(object).where(column.notna(), None).tolist()
            columns[name] = pl.Series(list(map(_as_json if ours == "claims" else _plain, cells)), strict=False)
    return pl.DataFrame(columns)


def _plain(cell: Any) -> Any:
    return cell.tolist() if hasattr(cell, "tolist") else cell


def _as_json(cell: Any) -> str | None:
    """Polars cannot tell the type of lists of objects that hold arrays."""
    if cell is None or isinstance(cell, str):
        return cell
    return msgspec.json.encode(cell, enc_hook=lambda item: getattr(item, "tolist", item.__str__)()).decode()

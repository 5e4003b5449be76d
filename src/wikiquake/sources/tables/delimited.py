"""Edit tables as CSV, TSV and the like, in blocks of whole rows."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace

import polars as pl

from wikiquake._support.progress import silent
from wikiquake.model.edits import REQUIRED, SCHEMA
from wikiquake.model.times import machine_format
from wikiquake.sources.files.input_file import InputFile, count_byte
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import InputProblems, truncated
from wikiquake.sources.tables.columns import recognise, require
from wikiquake.sources.tables.conversion import must_be_read_whole, to_edit_table
from wikiquake.sources.tables.dialect import LONGEST_ROW, Dialect, sniff

_BATCH_ROWS = 100_000
_SHORTEST_ROW = 12
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\n|\r)?")

_Rows = tuple[pl.DataFrame, Callable[[int], int]]
"""The cells, and the line of each row."""


@dataclass(frozen=True)
class _Block:
    """The header's line, then rows from the file's `line` on."""

    text: bytes
    line: int
    is_last: bool = False


def read_delimited(file: InputFile, options: ReadOptions, problems: InputProblems) -> Iterator[pl.DataFrame]:
    with closing(replace(file, progress=silent).line_blocks()) as blocks:
        texts = (text for _, text in blocks)
        dialect = sniff(file.head_text, texts, lambda names: recognise(names, options.columns), REQUIRED)
    names = dialect.names
    dialect = replace(
        dialect, names=[f"{name} ({n + 1})" if name in names[:n] else name for n, name in enumerate(names)]
    )
    found = require(dialect.names, options.columns, file.head_text)
    # Some programs leave off trailing empty cells, so a row need only reach the last required column.
    min_cells = 1 + max(dialect.names.index(found[name]) for name in REQUIRED)

    def cells(block: _Block) -> _Rows:
        dialect.check(block.text, block.line - 1)
        rows = _read_regular(block, dialect, min_cells, found, options)
        raw, line_of = rows or _read_irregular(block, dialect, min_cells, problems)
        if raw.height and _ends_inside_row(block, dialect):
            raise truncated(line_of(raw.height - 1))
        return raw, line_of

    unread = _blocks(file, dialect)
    for block in unread:
        malformed = problems.count
        raw, line_of = cells(block)
        if not block.is_last and must_be_read_whole(raw, options):
            problems.count = malformed
            rest = (later.text[next(_LINE.finditer(later.text)).end() :] for later in unread)
            raw, line_of = cells(replace(block, text=b"".join((block.text, *rest)), is_last=True))
        # In one chunk now, or Polars joins the chunks of the wider table at each step.
        yield to_edit_table(raw.rechunk(), options, problems, line_of)


def _blocks(file: InputFile, dialect: Dialect) -> Iterator[_Block]:
    texts = file.line_blocks()
    text = next(texts)[1]
    lines = _LINE.finditer(text)
    found = [next(lines) for _ in range(dialect.header_line)][-1]
    block = _Block(text[found.start() :], dialect.header_line + 1)
    for line, text in texts:
        end = dialect.end_of_rows(block.text)
        rest = block.text[end:]
        yield replace(block, text=block.text[:end])
        block = _Block(b"".join((found[0], rest, text)), line - rest.count(b"\n"))
    yield replace(block, is_last=True)


def _read_regular(
    block: _Block, dialect: Dialect, min_cells: int, found: dict[str, str], options: ReadOptions
) -> _Rows | None:
    """Polars' reading, or None if it refuses the block or may have padded a broken row."""
    # It makes a whole row of each empty line.
    if count_byte(block.text, b"\n") * _SHORTEST_ROW > len(block.text):
        return None
    quote = '"' if dialect.is_quoted else None
    try:
        cells = pl.scan_csv(block.text, separator=dialect.separator, quote_char=quote, infer_schema=False)
        raw = _typed_if_clean(cells, found, options)
    except pl.exceptions.PolarsError:
        return None
    if raw.width != len(dialect.names) or any(name.startswith(" ") for name in raw.columns):
        return None
    raw.columns = dialect.names
    if raw[:, min_cells - 1].has_nulls():
        is_short = pl.all_horizontal(pl.nth(range(min_cells - 1, raw.width)).is_null())
        if raw.select((is_short & pl.any_horizontal(pl.all().is_not_null())).any()).item():
            return None

    def line_of(row: int) -> int:
        breaks_in_cells = sum(
            int(cells.str.count_matches("\n", literal=True).sum())
            for cells in raw.head(row)
            if cells.dtype == pl.String
        )
        return block.line + row + breaks_in_cells

    return raw, line_of


def _typed_if_clean(cells: pl.LazyFrame, found: dict[str, str], options: ReadOptions) -> pl.DataFrame:
    """Converting while the cells are in the cache halves the time, but one odd cell leaves all as text."""
    try:
        typed = [
            pl.col(theirs).cast(pl.Int64) for ours, theirs in found.items() if SCHEMA.get(ours) in (pl.Int32, pl.Int64)
        ]
        time = found["timestamp"]
        if not options.time_format and (form := machine_format(cells.head(100).collect()[time])):
            typed.append(pl.col(time).str.to_datetime(form, time_unit="us", time_zone="UTC", cache=False))
        return cells.with_columns(typed).collect()
    except pl.exceptions.PolarsError:
        return cells.collect()


def _read_irregular(block: _Block, dialect: Dialect, min_cells: int, problems: InputProblems) -> _Rows:
    """Row by row, so that each broken row is counted and the rest are kept."""
    width = len(dialect.names)
    schema = dict.fromkeys(dialect.names, pl.String)
    batches: list[pl.DataFrame] = []
    rows: list[list[str | None]] = []
    lines: list[int] = []
    last_broken = 0
    text = io.TextIOWrapper(io.BytesIO(block.text), encoding="utf-8", newline="")
    is_spaced = f"{dialect.separator} " in text.readline()
    reader = csv.reader(
        text, delimiter=dialect.separator, quoting=dialect.quoting, skipinitialspace=is_spaced, strict=True
    )
    while True:
        line = block.line + reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            break
        except csv.Error as error:
            if block.is_last and "end of data" in str(error):
                raise truncated(line) from error
            problems.add(last_broken := line, f"a quoted cell is broken ({error})", block.line + reader.line_num - line)
            continue
        if min_cells <= len(cells) and any(cells) and not any(cells[width:]):
            rows.append([cell or None for cell in cells[:width]] + [None] * (width - len(cells)))
            lines.append(line)
        elif "".join(cells).strip():
            problems.add(last_broken := line, f"the header has {width} cells and this row has {len(cells)}")
        if len(rows) == _BATCH_ROWS:
            batches.append(pl.DataFrame(rows, schema=schema, orient="row"))
            rows = []
    raw = pl.concat([*batches, pl.DataFrame(rows, schema=schema, orient="row")])
    if last_broken > (lines[-1] if lines else 0) and _ends_inside_row(block, dialect):
        raise truncated(last_broken)
    return raw, lines.__getitem__


def _ends_inside_row(block: _Block, dialect: Dialect) -> bool:
    """Whether the file's last line lacks both its line break and some of its cells."""
    if not block.is_last:
        return False
    last = block.text[-LONGEST_ROW:].replace(b"\r", b"\n").rpartition(b"\n")[2].strip(b" \x1a")
    closes_multiline_cell = last.count(b'"') % 2 == 1
    return bool(last) and not closes_multiline_cell and last.count(dialect.separator.encode()) + 1 < len(dialect.names)

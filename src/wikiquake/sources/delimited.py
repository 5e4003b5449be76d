"""Edit tables as CSV, TSV and the like."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from wikiquake.edits import REQUIRED, SCHEMA
from wikiquake.sources.columns import recognise, require
from wikiquake.sources.files import HEAD_BYTES, InputFile
from wikiquake.sources.options import ReadOptions
from wikiquake.sources.problems import Problems, truncated
from wikiquake.sources.table import to_edit_table
from wikiquake.times import machine_format

_SEPARATORS = ",\t;|"
_MAX_LINES_ABOVE_HEADER = 50
_BATCH_ROWS = 100_000

_Rows = tuple[pl.DataFrame, Callable[[int], int]]
"""The cells, and the line of each row."""


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    names: list[str]


def read_delimited(file: InputFile, options: ReadOptions, problems: Problems) -> pl.DataFrame:
    header = _find_header(file.head_text, options)
    found = require(header.names, options.columns)
    # Some programs leave off trailing empty cells, so a row need only reach the last required column.
    min_cells = 1 + max(header.names.index(found[name]) for name in REQUIRED)
    content = file.whole()
    rows = _read_regular(content, header, min_cells, found, options) if "\n" in file.head_text else None
    raw, line_of = rows or _read_irregular(file, header, min_cells, problems)
    if raw.height and _ends_inside_row(content, header):
        raise truncated(line_of(raw.height - 1))
    return to_edit_table(raw, options, problems, line_of)


def _find_header(head: str, options: ReadOptions) -> _Header:
    """The first line that names the required columns, or else the one that comes nearest."""
    best, best_score = _Header(1, ",", []), (-1, -1, -1)
    for number, line in enumerate(re.split(r"\r\n|\n|\r", head)[: _MAX_LINES_ABOVE_HEADER + 1], start=1):
        for separator in _SEPARATORS:
            names = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            found = recognise(names, options.columns)
            score = (sum(name in found for name in REQUIRED), len(found), len(names) > 1)
            if names and score > best_score:
                unique = [f"{name} ({at + 1})" if name in names[:at] else name for at, name in enumerate(names)]
                best, best_score = _Header(number, separator, unique), score
        if best_score[0] == len(REQUIRED):
            break
    return best


def _read_regular(
    content: Path | bytes, header: _Header, min_cells: int, found: dict[str, str], options: ReadOptions
) -> _Rows | None:
    """Polars' reading, or None if it refuses the file or may have padded a broken row."""
    try:
        cells = pl.scan_csv(
            content, separator=header.separator, skip_lines=header.line - 1, infer_schema=False, glob=False
        )
        raw = _typed_if_clean(cells, found, options)
    except pl.exceptions.PolarsError:
        return None
    if raw.width != len(header.names) or any(name.startswith(" ") for name in raw.columns):
        return None
    raw.columns = header.names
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
        return header.line + 1 + row + breaks_in_cells

    return raw, line_of


def _typed_if_clean(cells: pl.LazyFrame, found: dict[str, str], options: ReadOptions) -> pl.DataFrame:
    """Converting while each block is in the cache halves the time, but one odd cell leaves all as text."""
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


def _read_irregular(
    file: InputFile, header: _Header, min_cells: int, problems: Problems, *, quoted: bool = True
) -> _Rows:
    """Row by row, so that each broken row is counted and the rest are kept."""
    width = len(header.names)
    schema = dict.fromkeys(header.names, pl.String)
    batches: list[pl.DataFrame] = []
    rows: list[list[str | None]] = []
    lines: list[int] = []
    broken: list[tuple[int, str, int]] = []
    with file.open_text() as stream, io.TextIOWrapper(stream, encoding="utf-8", newline="") as text:
        for _ in range(header.line):
            header_text = text.readline()
        reader = csv.reader(
            text,
            delimiter=header.separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=f"{header.separator} " in header_text,
            strict=True,
        )
        while True:
            line = header.line + reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                break
            except csv.Error as error:
                if quoted and header.separator == "\t":
                    # Databases write TSV without quoting, so a quotation mark there is text.
                    return _read_irregular(file, header, min_cells, problems, quoted=False)
                if "end of data" in str(error):
                    raise truncated(line) from error
                broken.append((line, f"a quoted cell is broken ({error})", header.line + reader.line_num + 1 - line))
                continue
            if min_cells <= len(cells) and not any(cells[width:]):
                rows.append([cell or None for cell in cells[:width]] + [None] * (width - len(cells)))
                lines.append(line)
            elif "".join(cells).strip():
                broken.append((line, f"the header has {width} cells and this row has {len(cells)}", 1))
            if len(rows) == _BATCH_ROWS:
                batches.append(pl.DataFrame(rows, schema=schema, orient="row"))
                rows = []
                file.progress(f"Reading lines of {file.name}", line, None)
    for problem in broken:
        problems.add(*problem)
    raw = pl.concat([*batches, pl.DataFrame(rows, schema=schema, orient="row")])
    if broken and broken[-1][0] > (lines[-1] if lines else 0) and _ends_inside_row(file.whole(), header):
        raise truncated(broken[-1][0])
    return raw, lines.__getitem__


def _ends_inside_row(content: Path | bytes, header: _Header) -> bool:
    """Whether the last line lacks both its line break and some of its cells."""
    with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as stream:
        stream.seek(max(0, stream.seek(0, io.SEEK_END) - HEAD_BYTES))
        last = stream.read().replace(b"\r", b"\n").rpartition(b"\n")[2].strip(b" \x1a")
    closes_multiline_cell = last.count(b'"') % 2 == 1
    return bool(last) and not closes_multiline_cell and last.count(header.separator.encode()) + 1 < len(header.names)

"""How a delimited file of edits or labels is written: its header, its separator and what its quotation marks mean."""

import csv
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from wikiquake.errors import InputError

# A quotation mark that stays open for longer is text.
LONGEST_ROW = 1 << 20
_SEPARATORS = ",\t;|"
_MAX_LINES_ABOVE_HEADER = 50
_INSIDE = r'(?:[^"]++|"")*+'
_TSV_CELL = re.compile(rf'"(?<![^\t\r\n]")(?P<text>{_INSIDE})(?P<end>"(?![^\t\r\n]))?'.encode())
_ESCAPED_CELL = re.compile(rb'"(?<![^\t\n]")(?:[^"\t\n]*+"")++[^"\t\n]*+"(?![^\t\r\n])')


@dataclass(frozen=True)
class Dialect:
    header_line: int
    separator: str
    names: list[str]
    is_quoted: bool

    @property
    def quoting(self) -> Literal[0, 3]:
        return csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE

    def check(self, block: bytes, first_line: int) -> None:
        """Refuse plain TSV that turns out to hold a cell which only a quoting program writes."""
        if not self.is_quoted and (cell := _ESCAPED_CELL.search(block)):
            line = first_line + block.count(b"\n", 0, cell.start())
            raise InputError(
                f'line {line} has a quoted cell with "" in it, but an earlier cell opens a quotation mark and does '
                "not end with one. Correct either, or save the table as CSV."
            )

    def end_of_rows(self, lines: bytes) -> int:
        """Past the last line break that is in no quoted cell. A mark opens a cell only at the cell's start."""
        mark = re.escape(self.separator)
        # Pairs change nothing, and a lone mark after other text leaves no cell open, so the end mostly tells.
        if not self.is_quoted or re.match(rf'{_INSIDE}(?:\Z|"[^{mark}\r\n ])'.encode(), lines[:-LONGEST_ROW:-1]):
            return len(lines)
        opening, stray = rf'(?:(?<![^{mark}\r\n])|(?<={mark} ))"', rf'(?<=[^{mark}\r\n])(?<!{mark} )"'
        rows = re.match(rf'(?:(?:[^"\n]++|{opening}{_INSIDE}"|{stray})*+\n)*+'.encode(), lines)
        return rows.end() if rows and len(lines) - rows.end() < LONGEST_ROW else len(lines)


def sniff(
    head: str, blocks: Iterable[bytes], recognise: Callable[[list[str]], Mapping[str, str]], required: Collection[str]
) -> Dialect:
    """The header is the first line of `head` that names the `required` columns, or else the one that comes nearest.

    `recognise` gives our name and the file's of each known column. Only TSV needs the file's `blocks`.
    """
    lines, best = re.split(r"\r\n|\n|\r", head), (-1, -1, False)
    number, separator, names, found = 0, ",", list[str](), dict[str, str]()
    for index, line in enumerate(lines[: _MAX_LINES_ABOVE_HEADER + 1]):
        for candidate in _SEPARATORS:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=candidate, skipinitialspace=True))]
            known = dict(recognise(cells))
            if cells and (score := (len(known.keys() & required), len(known), len(cells) > 1)) > best:
                best, number, separator, names, found = score, index, candidate, cells, known
        if best[0] == len(required):
            break
    # A program that quotes every text shows it in the first row.
    row = next(filter(str.strip, lines[number + 1 :]), "")
    others = re.findall(rf"(?<![^{separator}])(?:\|[^|]+\||'[^']+')(?![^{separator}])", row)
    if separator != "|" and '"' not in row and len(others) > 1:
        raise InputError(f'the cells are quoted with {others[0][0]}, as in {others[0][:40]}. Save the table with ".')
    texts = {found[name] for name in required if name in found and name != "timestamp"}
    marks = {cell[:1] for name, cell in zip(names, row.split(separator), strict=False) if name in texts}
    is_quoted = separator != "\t" or lines[number].startswith('"') or marks == {'"'} or _has_quoting(blocks, len(names))
    return Dialect(number + 1, separator, names, is_quoted)


def _has_quoting(blocks: Iterable[bytes], width: int) -> bool:
    """Databases write TSV without quoting. The first cell that only one of the two readings explains settles it."""
    has_quoted_comma = False
    for block in blocks:
        for cell in _TSV_CELL.finditer(block):
            # A mark that opens one row's comment and a mark that ends another's have whole rows between them.
            if not cell["end"] or (b"\n" in cell["text"] and cell["text"].count(b"\t") >= width - 1):
                return False
            if re.search(rb'["\t\n]', cell["text"]):
                return True
            has_quoted_comma |= b"," in cell["text"]
    # Spreadsheets quote a comma too. No program quotes only the odd cell without need, so "Heroes" keeps its marks.
    return has_quoted_comma

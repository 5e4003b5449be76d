"""What the quotation marks of delimited text mean. One opens a cell only at the cell's start."""

import re
from collections.abc import Iterable

# A quotation mark that stays open for longer is text.
LONGEST_ROW = 1 << 20
_INSIDE = r'(?:[^"]++|"")*+'
_TSV_CELL = re.compile(rf'"(?<![^\t\r\n]")(?P<text>{_INSIDE})(?P<end>"(?![^\t\r\n]))?'.encode())
_DECISIVE_LEAD = 20


def _pattern(spelling: str, separator: str) -> re.Pattern[bytes]:
    """OPEN is a mark at a cell's start, and STRAY one elsewhere."""
    for word, meaning in {
        "OPEN": r'(?:(?<![^SEP\r\n])|(?<=SEP ))"',
        "STRAY": r'(?<=[^SEP\r\n])(?<!SEP )"',
        "SEP": re.escape(separator),
    }.items():
        spelling = spelling.replace(word, meaning)
    return re.compile(spelling.encode())


def end_of_rows(lines: bytes, separator: str) -> int:
    """Past the last line break that is in no quoted cell."""
    # Pairs change nothing, and a lone mark after other text leaves no cell open, so the end mostly tells.
    if _pattern(rf'{_INSIDE}(?:\Z|"[^SEP\r\n ])', separator).match(lines[:-LONGEST_ROW:-1]):
        return len(lines)
    rows = _pattern(rf'(?:(?:[^"\n]++|OPEN{_INSIDE}"|STRAY)*+\n)*+', separator).match(lines)
    return rows.end() if rows and len(lines) - rows.end() < LONGEST_ROW else len(lines)


def is_quoted_tsv(blocks: Iterable[bytes], width: int) -> bool:
    """Databases write TSV without quoting. Cells with escaped marks speak for it, and broken cells against it.

    Each block starts with the header.
    """
    escaped = broken = 0
    for block in blocks:
        if block.startswith(b'"'):
            return True
        for cell in _TSV_CELL.finditer(block):
            # A mark that opens one row's comment and a mark that ends another's have whole rows between them.
            if not cell["end"] or (b"\n" in cell["text"] and cell["text"].count(b"\t") >= width - 1):
                broken += 1
            elif b'"' in cell["text"]:
                escaped += 1
            if abs(escaped - broken) >= _DECISIVE_LEAD:
                return escaped > broken
    return not broken or escaped > broken

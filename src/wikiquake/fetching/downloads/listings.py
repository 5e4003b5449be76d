"""A web server's index pages, and lists of checksums."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from lxml import etree

_SIZE_AFTER_TIME = re.compile(r"\d:\d\d\s+(\d{1,15}(?:\.\d{1,3})?) ?([KMGT]?)(?:i?B)?(?!\S)")
_CHECKSUM = re.compile(r"^([0-9a-fA-F]{64})[ \t]+\*?(?:\./)?([^\r\n]+)", re.MULTILINE)


@dataclass(frozen=True)
class Size:
    bytes: int
    is_exact: bool


def parse_index(page: bytes) -> dict[str, Size | None]:
    """The last part of each link's address, since the link's text may be cut short, with the size that follows it."""
    root = etree.fromstring(page, etree.HTMLParser()) if page.strip() else None
    entries: dict[str, Size | None] = {}
    for link in root.iter("a") if root is not None else ():
        name = unquote(link.get("href", "").rstrip("/").rpartition("/")[2])
        entries[name] = entries.get(name) or _size(_text_after(link))
    return entries


def _text_after(link: etree._Element) -> str:
    """nginx writes lines, and Apache lines or a table."""
    cell = link.getparent()
    if cell is None or cell.tag != "td":
        return link.tail or ""
    # The date and the size are the next two cells.
    return " ".join(
        text
        for following in cell.xpath("following-sibling::td[2] | following-sibling::td[1]")
        for text in following.itertext()
    )


def _size(text: str) -> Size | None:
    if not (found := _SIZE_AFTER_TIME.search(text)):
        return None
    return Size(round(float(found[1]) * 1024 ** " KMGT".index(found[2] or " ")), is_exact=not found[2])


def parse_checksums(page: bytes) -> dict[str, str]:
    """Each name's SHA-256, from the output of `sha256sum`."""
    return {name: digest.lower() for digest, name in _CHECKSUM.findall(page.decode(errors="replace"))}

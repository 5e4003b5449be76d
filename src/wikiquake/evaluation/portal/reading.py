"""Get the portal's items from saved files, folders and archives, or from a wiki's API."""

import io
import tarfile
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path, PurePath

import msgspec

from wikiquake.errors import InputError
from wikiquake.evaluation.portal.html import read_html
from wikiquake.evaluation.portal.items import MONTHS, Item, articles
from wikiquake.evaluation.portal.wikitext import read_day, read_wikitext
from wikiquake.saved import MAX_BYTES, read_whole
from wikiquake.sources.api.site import Site
from wikiquake.sources.problems import naming_input

MAX_API_DAYS = 3660
# A month's HTML is about half a MiB. Parsing can take 50 times a page's size.
MAX_PAGE_BYTES = 16 << 20
_TITLES_A_REQUEST = 50
_SUFFIXES = {".html", ".htm", ".wikitext", ".wiki", ".txt", ".jsonl", ".ndjson", ".tar", ".tgz"}
_TAR_MAGIC_AT = 257


class _WikiTimesItem(msgspec.Struct):
    date: date
    pages: list[str]
    text: str | None = None
    story: str | None = None
    category: str | None = None


class _Revision(msgspec.Struct):
    slots: dict[str, dict[str, object]] = {}


class _Page(msgspec.Struct):
    title: str
    revisions: list[_Revision] = []


class _Query(msgspec.Struct):
    pages: list[_Page] = []


def read_portal(path: Path | str) -> list[Item]:
    """The items in a file, or in the pages of a folder or a tar archive. The content tells the format."""
    path = Path(path)
    files = [path]
    if path.is_dir():
        files = [file for file in sorted(path.rglob("*")) if file.is_file() and _is_page(file.relative_to(path))]
    items: list[Item] = []
    for file in files:
        with naming_input(file):
            content = read_whole(file)
            items += _archived(content) if content.startswith(b"ustar", _TAR_MAGIC_AT) else _page(content, file.name)
    if not items:
        raise InputError(f"{path}: there is no item of the portal here. Give its .html, .wikitext or .jsonl files.")
    return items


def fetch_portal(site: Site, days: Iterable[date]) -> list[Item]:
    """The items of those days that have a page."""
    wanted = {f"Portal:Current events/{day.year} {MONTHS[day.month - 1]} {day.day}": day for day in sorted(days)}
    if len(wanted) > MAX_API_DAYS:
        raise InputError(f"The events span over {MAX_API_DAYS:,} days. Detect a shorter period, or give saved pages.")
    titles = list(wanted)
    items = []
    for first in range(0, len(titles), _TITLES_A_REQUEST):
        batch = titles[first : first + _TITLES_A_REQUEST]
        for reply in site.api.query({"prop": "revisions", "rvprop": "content", "rvslots": "main", "titles": batch}):
            for page in site.understood(reply.get("query", {}), _Query).pages:
                if page.revisions and page.title in wanted:
                    items += read_day(str(page.revisions[0].slots.get("main", {}).get("content")), wanted[page.title])
    return items


def _is_page(path: PurePath) -> bool:
    """Leaves out hidden files, and the folder that a browser saves beside a page."""
    aside = any(part.startswith(".") or part.endswith("_files") for part in path.parts)
    return not aside and any(suffix.lower() in _SUFFIXES for suffix in path.suffixes[-2:])


def _archived(content: bytes) -> Iterator[Item]:
    unpacked = 0
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
            for member in archive:
                # A sparse member can claim any size, and a negative one sends tarfile round in circles.
                if not 0 <= member.size <= len(content):
                    raise tarfile.ReadError
                name = PurePath(member.name)
                if member.isfile() and _is_page(name) and (file := archive.extractfile(member)):
                    with naming_input(name):
                        unpacked += len(page := read_whole(file.read()))
                        if unpacked > MAX_BYTES:
                            raise InputError(f"the pages so far hold over {MAX_BYTES >> 20} MiB. Split the archive.")
                        yield from _page(page, name.name)
    except tarfile.TarError as error:
        raise InputError("the archive is truncated or damaged. Download or copy it again.") from error


def _page(content: bytes, name: str) -> Iterable[Item]:
    file = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig")
    text = file.read(MAX_PAGE_BYTES)
    if not (start := text.lstrip()):
        raise InputError("the file is empty. Save the page again.")
    if start.startswith(("{", "[")) and not start.startswith(("{{", "{|", "[[")):
        file.seek(0)
        return _wikitimes(file)
    if len(content) > MAX_PAGE_BYTES:
        raise InputError(f"this page is over {MAX_PAGE_BYTES >> 20} MiB. Save each day or month as a file of its own.")
    # Wikitext too may open with a comment or a tag, but has no tags for its links.
    return read_html(text) if start.startswith("<") and "</a>" in text.lower() else read_wikitext(text, name)


def _wikitimes(lines: Iterable[str]) -> Iterator[Item]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = msgspec.json.decode(line, type=_WikiTimesItem)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"line {number} is not an item ({error}). Each line needs date and pages.") from error
        pages, topics = articles(row.pages), articles([row.story or ""])
        yield Item(
            day=row.date,
            category=row.category,
            story=row.story or None,
            text=row.text or "",
            pages=pages,
            topics=topics,
        )

"""Titles as people paste them: addresses, [[links]], in quotation marks, with underscores or a section."""

import html
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import parse_qs, unquote, urlsplit

from wikiquake.errors import InputError
from wikiquake.model.wikis import database_name, host

_MAX_TITLE_BYTES = 255
_QUOTES = "\"'`\u201c\u201d\u201e\u2018\u2019\u201a\u00ab\u00bb\u2039\u203a\u300c\u300d"
_SPACES = re.compile(r"[_\s]+")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\ufeff]")
_ADDRESS = re.compile(r"https?://\S.*|^[\w.-]+/(?:wiki/|w/index\.php).*", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w+;")
_NEVER_IN_A_TITLE = re.compile(r"[#<>\[\]|{}]")


def pasted_title(entry: str, otherwise: str = "") -> tuple[str, str | None]:
    """The title, and the wiki if an address names one of Wikimedia's.

    ValueError says why it can be no title. `otherwise` ends its advice on characters that no title holds.
    """
    text, wiki = _DIRECTION_MARKS.sub("", entry).strip(), None
    if len(text) > 1 and text[0] in _QUOTES and text[-1] in _QUOTES:
        text = text[1:-1].strip()
    if address := _ADDRESS.search(text):
        is_wrapped = text[: address.start()].endswith(("<", "]("))
        text, wiki = _page_at(address[0][:-1] if is_wrapped else address[0])
    else:
        if text.startswith("[[") and text.endswith("]]"):
            text = text[2:-2].partition("|")[0].lstrip(": ")
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), unquote(text))
        if not text.endswith("#"):
            text = text.partition("#")[0]
    if not (title := spaced(text)):
        raise ValueError("it names no page")
    if forbidden := _NEVER_IN_A_TITLE.search(title):
        raise ValueError(f"no title holds {forbidden[0]!r}. Write one title an entry{otherwise}")
    if len(title.encode(errors="replace")) > _MAX_TITLE_BYTES:
        raise ValueError("no title is so long. Write one title an entry")
    return title, wiki


def spaced(title: str) -> str:
    return unicodedata.normalize("NFC", _SPACES.sub(" ", title).strip())


def titles_on_one_wiki(
    entries: str | Iterable[str], wiki: str | None, api_url: str | None, *, is_asked: bool = True
) -> tuple[list[str], str | None]:
    """The titles, and the wiki that `wiki` or their addresses name. `is_asked` says that its API will be."""
    titles, wikis = [], {database_name(wiki): wiki} if wiki else {}
    for entry in [entries] if isinstance(entries, str) else entries:
        try:
            title, its_wiki = pasted_title(entry)
        except ValueError as error:
            raise InputError(f"{entry!r}: {error}.") from error
        if is_asked and not (its_wiki or api_url) and _ADDRESS.search(entry):
            raise InputError(f"{entry!r} is not on one of Wikimedia's wikis. Give that wiki's api.php with --api-url.")
        titles.append(title)
        if its_wiki:
            wikis.setdefault(its_wiki, its_wiki)
    if len(wikis) > 1:
        raise InputError(f"the pages and --wiki name {' and '.join(wikis)}. Ask for one wiki at a time.")
    return list(dict.fromkeys(titles)), next(iter(wikis.values()), None)


def _page_at(address: str) -> tuple[str, str | None]:
    """The title, and the wiki if it is Wikimedia's."""
    url = urlsplit(address if "://" in address else f"//{address}")
    path = re.match(r"(?:/[^/]+)??/(?:wiki|index\.php|zh-[a-z]+|sr-e[cl])/(.+)", url.path)
    title = unquote(path[1]) if path else parse_qs(url.query).get("title", [""])[0]
    if not title:
        raise ValueError("this address holds no title. Paste the article's own address")
    wiki = database_name(url.hostname or "")
    return title, wiki if host(wiki) else None

"""Records from any well-formed spelling, through lxml. Unknown elements are ignored; bad ones raise ValueError."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from urllib.parse import urlsplit

from lxml import etree
from lxml.etree import _Element as Element

from wikiquake.model.wikis import database_name, host
from wikiquake.sources.dump.records import ESCAPES, DumpPage, Revision, SiteInfo, size_and_text

SIZE_DIGITS = 12
_NAMESPACE_DIGITS = 9

_Children = dict[str, Element]


def parse(xml: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True)
    try:
        return etree.fromstring(xml, parser)
    except etree.XMLSyntaxError as error:
        # lxml counts lines from the fragment's start, which would mislead.
        raise ValueError(re.sub(r",? line \d+(, column \d+)?", "", error.msg).strip()) from error


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def escaped(element: Element) -> bytes:
    """The element's text, spelled as MediaWiki spells it."""
    text = _text(element)
    for character in '&<>"\r':
        text = text.replace(character, ESCAPES[character])
    return text.encode()


def site(root: Element, siteinfo: Element | None, default_wiki: str) -> SiteInfo:
    found = _by_name(siteinfo)
    version = re.search(r"export-0\.(\d{1,3})", str(root.tag)) or re.fullmatch(r"0\.(\d{1,3})", root.get("version", ""))
    server = database_name(urlsplit(_text(found.get("base"))).hostname or "")
    listed = {_key(element): element for element in found.get("namespaces", ())}
    case = _text(found.get("case"))
    return SiteInfo(
        wiki=_text(found.get("dbname")).strip() or (server if host(server) else default_wiki),
        schema=int(version[1]) if version else None,
        namespaces={_text(element): number for number, element in listed.items()},
        case_sensitive=[number for number, element in listed.items() if element.get("case", case) == "case-sensitive"],
    )


def page(header: Iterable[Element], site: SiteInfo) -> DumpPage:
    found = _by_name(header)
    title, namespace = _text(found.get("title")).strip(), _number(found.get("ns"), _NAMESPACE_DIGITS)
    redirect = found["redirect"].get("title") if "redirect" in found else None
    namespace = site.namespace_of(title) if namespace is None else namespace
    return DumpPage(_number(found.get("id")), namespace, title, redirect or None)


def revision(element: Element) -> Revision:
    found = _by_name(element)
    editor = _by_name(_visible(found, "contributor"))
    sha1 = _text(found.get("sha1")).strip() or None
    attributes = found["text"].keys() if "text" in found else []
    slots = [*element.iterfind("{*}text"), *element.iterfind("{*}content/{*}text")]
    sizes = [_integer(slot.get("bytes", ""), SIZE_DIGITS) for slot in slots]
    size, text = size_and_text(
        None if not sizes or None in sizes else sum(filter(None, sizes)),
        escaped(found["text"]) if "text" in found and "deleted" not in attributes else b"",
        sha1,
        is_stub="id" in attributes or "location" in attributes,
    )
    return Revision(
        id=_number(found.get("id")),
        parent_id=_number(found.get("parentid")),
        timestamp=_time(_text(found.get("timestamp")).strip()),
        user=_text(editor.get("username")) or _text(editor.get("ip")) or None,
        minor="minor" in found,
        comment=_text(_visible(found, "comment")) or None,
        is_wikitext=_text(found.get("model")).strip() in ("", "wikitext"),
        sha1=sha1,
        size=size,
        text=text,
    )


def _by_name(elements: Iterable[Element] | None) -> _Children:
    found: _Children = {}
    for element in () if elements is None else elements:
        name = local_name(element)
        if name in found and name in ("id", "timestamp", "text"):
            raise ValueError(f"<{name}> comes twice")
        found[name] = element
    return found


def _visible(found: _Children, name: str) -> Element | None:
    return found[name] if name in found and "deleted" not in found[name].attrib else None


def _text(element: Element | None) -> str:
    if element is None:
        return ""
    if len(element):
        raise ValueError(f"<{local_name(element)}> holds the element <{local_name(element[0])}>")
    return element.text or ""


def _key(namespace: Element) -> int:
    if (number := _integer(namespace.get("key", ""), _NAMESPACE_DIGITS)) is None:
        raise ValueError("a <namespace> has no key")
    return number


def _number(element: Element | None, digits: int = 18) -> int | None:
    return _integer(_text(element), digits)


def _integer(text: str, digits: int = 18) -> int | None:
    if not re.fullmatch(rf"\s*+([-+]?[0-9]{{1,{digits}}})?\s*+", text):
        raise ValueError(f"{text[:40]!r} is not a whole number of up to {digits} digits")
    return int(text) if text.strip() else None


def _time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"the <timestamp> {text[:40]!r} is not a time such as 2001-01-15T13:15:00Z") from None

"""A dump's bytes as pages and revisions.

MediaWiki's own spelling is matched directly, and text is cut out unparsed. An element spelled any other way goes to
lxml, so the patterns may be as strict as they like.
"""

import io
import re
from collections.abc import Callable, Iterator
from datetime import datetime

from lxml.etree import _Element as Element

from wikiquake.errors import InputError
from wikiquake.sources.dump import elements
from wikiquake.sources.dump.records import DumpPage, Revision, SiteInfo, size_and_text
from wikiquake.wikitext.escapes import unescape

# MediaWiki's limit on a page is 2 MiB, and escaping makes that 12 MiB at most.
MAX_ELEMENT_BYTES = 32 << 20
# lxml takes many times a tag's size in memory, and the root's tag is parsed again with each element.
MAX_TAG_BYTES = 4 << 10
MAX_ELEMENT_TAG_BYTES = 1 << 20
# Small enough to stay in the processor's cache.
_BUFFER_BYTES = 1 << 20
_LONGEST_USUAL_HEAD = 4096
_SEARCHED_FOR_A_PAGE = 1 << 20
# An entity, or the start of a character other than U+FFFE and U+FFFF, which XML forbids.
_RARER = r"&(?:lt|gt|amp|quot|#039);|\xef(?!\xbf[\xbe\xbf])"
_TEXT_ATTRIBUTES = {
    "xml:space": "preserve",
    "bytes": f"([0-9]{{1,{elements.SIZE_DIGITS}}})",
    "sha1": r"\w*",
    "id": r"(\w*)",
    "location": r"([\w:]*)",
}
_ATTRIBUTE_ONCE = "|".join(f' {name}="{value}"(?![^>]* {name}=)' for name, value in _TEXT_ATTRIBUTES.items())
_PAGE_FIELDS = (b"title", b"ns", b"id", b"redirect")


def _pattern(spelling: str) -> re.Pattern[bytes]:
    """`~` stands for optional white space, and the upper-case words for kinds of value."""
    for word, meaning in {
        "~": r"[ \t\r\n]*+",
        "NUMBER": r"([0-9]{1,18})",
        "TEXT": rf"((?:[^<>&\x00-\x08\x0b-\x1f\xef]++|{_RARER})*+)",
        "TITLE": rf"((?:[^<>&\"\x00-\x1f\xef]++|{_RARER})++)",
        "MODEL": r"(?:<model>([\w.-]+)</model>[ \t\r\n]*+<format>[\w/+.-]*</format>[ \t\r\n]*+)?",
    }.items():
        spelling = spelling.replace(word, meaning)
    return re.compile(spelling.encode())


_PAGE_HEAD = _pattern(
    r"~<page>~<title>TITLE</title>~(?:<ns>([0-9]{1,9})</ns>~)?<id>NUMBER</id>~"
    r'(?:<redirect title="TITLE" ?/>~)?(?=<revision>)'
)
_REVISION_HEAD = _pattern(
    r"~<revision>~<id>NUMBER</id>~(?:<parentid>NUMBER</parentid>~)?"
    r"<timestamp>(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)</timestamp>~"
    r"<contributor>~(?:<username>TEXT</username>~<id>\d+</id>|<ip>TEXT</ip>)~</contributor>~"
    r"(<minor ?/>~)?(?:<comment>TEXT</comment>~)?(?:<origin>\d+</origin>~)?MODEL"
    rf"<text(?:{_ATTRIBUTE_ONCE})*( ?/)?>"
)
_REVISION_TAIL = _pattern(r"~(?:(?:<sha1>(\w+)</sha1>|<sha1 ?/>)~)?MODEL</revision>")
_MARKUP = re.compile(
    rb"(?P<text>[^<]*+)(?P<markup><!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<!DOCTYPE"
    rb"""|<(?P<end>/?)(?P<name>[^\s!?<>/]++)(?:"[^"<]*+"|'[^'<]*+'|[^<>"'])*+>)""",
    re.DOTALL,
)
_ENCODING = re.compile(rb"""<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-?8|(?:us-)?ascii)([\w-]+)""", re.IGNORECASE)
_BLANK = b" \t\r\n"


class Scanner:
    """Yields the SiteInfo, then each DumpPage followed by its Revisions. Malformed XML raises ValueError.

    `next_wanted` gives the first offset from a given one on that is of interest. Pages that end before it may be left
    out, by seeking.
    """

    def __init__(
        self, stream: io.BufferedIOBase, default_wiki: str, next_wanted: Callable[[int], int] | None = None
    ) -> None:
        self._stream, self._default_wiki, self._next_wanted = stream, default_wiki, next_wanted
        self._searched_to = 0
        self._data = bytearray(_BUFFER_BYTES)
        self._start = self._passed = self._at = self._end = 0
        self._open: list[tuple[bytes, bytes]] = []
        """The start and end tags around the position, which may declare the prefixes used inside."""

    @property
    def offset(self) -> int:
        """How many bytes of XML have been understood."""
        return self._passed + self._at

    def __iter__(self) -> Iterator[SiteInfo | DumpPage | Revision]:
        root = self._enter_root()
        tag = self._next_child()
        siteinfo = None
        if tag and _name(tag) == b"siteinfo":
            siteinfo, tag = self._element(tag), self._next_child()
        site = elements.site(root, siteinfo, self._default_wiki)
        yield site
        while tag:
            if _name(tag) == b"page":
                yield from self._page(tag, site)
                if self._next_wanted:
                    self._skip_pages(self._next_wanted(self.offset))
            elif _name(tag) in (b"revision", b"siteinfo", b"mediawiki"):
                raise ValueError(f"<{_name(tag).decode()}> is out of place")
            else:
                self._element(tag)
            tag = self._next_child()
        if self._next_tag():
            raise InputError("more follows </mediawiki>. Give each dump as a file of its own.")

    def _skip_pages(self, limit: int) -> None:
        """Move on to the last page whose head ends before `limit`, if that is far off and easily found."""
        start, read_to = limit - _SEARCHED_FOR_A_PAGE, self._passed + self._end
        if start <= self.offset or limit == self._searched_to:
            return
        self._searched_to = limit
        self._stream.seek(start)
        block = self._stream.read(_SEARCHED_FOR_A_PAGE)
        found = block.rfind(b"<page>")
        if found >= 0 and _PAGE_HEAD.match(block, found):
            self._passed, self._at, self._end = self._stream.seek(start + found), 0, 0
        else:
            self._stream.seek(read_to)

    def _refuse_false_page(self, xml: bytes) -> None:
        """Another reader of this file may have skipped to it."""
        if self._next_wanted and first_page(xml):
            raise InputError("a <page> is within a comment or an element, so the file needs a single reader.")

    def _enter_root(self) -> Element:
        self._refill()
        self._start = self._at = 3 if self._data.startswith(b"\xef\xbb\xbf") else 0
        if declared := _ENCODING.match(self._data, self._at, self._end):
            raise InputError(f"the XML declares the encoding {declared[1].decode()}. Convert it to UTF-8.")
        tag = self._next_tag()
        if not tag or tag["end"] or _name(tag) != b"mediawiki":
            raise InputError("this is not a MediaWiki export, which has <mediawiki> around it all. Give a whole dump.")
        return self._enter(tag)

    def _page(self, tag: re.Match[bytes], site: SiteInfo) -> Iterator[DumpPage | Revision]:
        if head := _PAGE_HEAD.match(self._data, self._at, self._end):
            title, namespace, page_id, redirect = head.groups()
            title = _unescape(title).strip()
            number = int(namespace) if namespace else site.namespace_of(title)
            self._at = head.end()
            self._open.append((b"<page>", b"</page>"))
            yield DumpPage(int(page_id), number, title, _unescape(redirect) if redirect else None)
        else:
            self._enter(tag)
            header = {}
            while (child := self._next_child()) and (name := _name(child)) != b"revision":
                if name == b"page":
                    raise _unclosed()
                element = self._element(child)
                if name in header:
                    raise ValueError(f"<{name.decode()}> comes twice")
                if name in _PAGE_FIELDS:
                    header[name] = element
            yield elements.page(header.values(), site)
            if not child:
                return
        while True:
            if revision := self._usual_revision():
                yield revision
            elif not (child := self._next_child()):
                return
            elif _name(child) == b"revision":
                yield elements.revision(self._element(child))
            elif _name(child) == b"page":
                raise _unclosed()
            elif _name(child) in _PAGE_FIELDS:
                raise ValueError(f"<{_name(child).decode()}> comes after a revision of its page")
            else:
                self._element(child)

    def _usual_revision(self) -> Revision | None:
        if self._end - self._at < _LONGEST_USUAL_HEAD:
            self._refill()
        data = self._data
        if not (head := _REVISION_HEAD.match(data, self._at, self._end)):
            return None
        rev_id, parent_id, time, name, address, minor, comment, model, size, text_id, location, is_empty = head.groups()
        start = stop = after = head.end()
        if not is_empty:
            stop = data.find(b"<", start, self._end)
            after = stop + len(b"</text>")
            if stop < 0 or after > self._end:
                return self._usual_revision() if self._at and self._refill() else None
            if not data.startswith(b"</text>", stop):
                return None
        if not (tail := _REVISION_TAIL.match(data, after, self._end)):
            return self._usual_revision() if self._end - after < _LONGEST_USUAL_HEAD and self._refill() else None
        digest, later_model = tail.groups()
        sha1, user = digest.decode() if digest else None, name or address
        is_stub = text_id is not None or location is not None
        revision = Revision(
            int(rev_id),
            int(parent_id) if parent_id else None,
            datetime.fromisoformat(time.decode()),
            _unescape(user) if user else None,
            minor is not None,
            _unescape(comment) if comment else None,
            (later_model or model) in (b"wikitext", None),
            sha1,
            *size_and_text(int(size) if size else None, bytes(memoryview(data)[start:stop]), sha1, is_stub),
        )
        self._at = tail.end()
        return revision

    def _enter(self, tag: re.Match[bytes]) -> Element:
        """Step past a start tag, and return its element without children."""
        start, end = tag["markup"], b"</%b>" % tag["name"]
        if start.endswith(b"/>"):
            raise ValueError(f"<{_name(tag).decode()}> is empty")
        element = self._parse(start + end)
        self._open.append((start, end))
        self._at = tag.end()
        return element

    def _next_child(self) -> re.Match[bytes] | None:
        """Move up to the open element's next child, or else past its end."""
        if not (tag := self._next_tag()):
            raise _truncated()
        if not tag["end"]:
            return tag
        expected = self._open.pop()[1]
        if tag["markup"][:-1].rstrip(_BLANK) != expected[:-1]:
            if expected.endswith(b"page>") and _name(tag) == b"mediawiki":
                raise _unclosed()
            raise ValueError(f"{expected.decode()} was expected")
        self._at = tag.end()
        return None

    def _next_tag(self) -> re.Match[bytes] | None:
        """Move up to the next tag, past white space and comments. None at the end of the file."""
        while token := self._token(0):
            if token["markup"] == b"<!DOCTYPE":
                raise InputError("the XML has a DOCTYPE, which no dump has and which is never read. Remove it.")
            if token["text"].strip(_BLANK) or token["markup"].startswith(b"<!["):
                raise ValueError("there is text between the elements")
            if token["name"]:
                self._at = token.start("markup")
                return token
            self._refuse_false_page(token["markup"])
            # Only at the very start does lxml take a declaration.
            is_first = self._passed + token.start("markup") == self._start
            elements.parse(b"%b%b<a/>" % (b"" if is_first else b" ", token["markup"]))
            self._at = token.end()
        if self._data[self._at : self._end].strip(_BLANK):
            raise _truncated() if self._open else ValueError("there is text outside <mediawiki>")
        return None

    def _element(self, tag: re.Match[bytes]) -> Element:
        """Step past the element that `tag` starts."""
        length = tag_bytes = tag.end() - self._at
        depth = int(not tag["markup"].endswith(b"/>"))
        while depth:
            if not (token := self._token(length)):
                raise _truncated()
            length = token.end() - self._at
            if token["name"]:
                if _name(tag) == b"revision" and _name(token) == b"page" and not token["end"]:
                    raise _unclosed()
                if (tag_bytes := tag_bytes + len(token["markup"])) > MAX_ELEMENT_TAG_BYTES:
                    raise ValueError(f"an element holds more than {MAX_ELEMENT_TAG_BYTES >> 20} MiB of tags")
                if not token["markup"].endswith(b"/>"):
                    depth += -1 if token["end"] else 1
        xml = bytes(memoryview(self._data)[self._at : self._at + length])
        self._at += length
        self._refuse_false_page(xml)
        return self._parse(xml)

    def _parse(self, xml: bytes) -> Element:
        for start, end in reversed(self._open):
            xml = start + xml + end
        element = elements.parse(xml)
        for _ in self._open:
            element = element[0]
        return element

    def _token(self, ahead: int) -> re.Match[bytes] | None:
        while not (token := _MARKUP.match(self._data, self._at + ahead, self._end)):
            if self._end - self._at == len(self._data):
                if len(self._data) >= MAX_ELEMENT_BYTES:
                    raise ValueError(f"an element is malformed or longer than {MAX_ELEMENT_BYTES >> 20} MiB")
                self._data = self._data + bytes(len(self._data))
            if not self._refill():
                return None
        if token["name"] and len(token["markup"]) > MAX_TAG_BYTES:
            raise ValueError(f"a tag is longer than {MAX_TAG_BYTES >> 10} KiB")
        return token

    def _refill(self) -> bool:
        """Move what is left to the buffer's start, and fill the rest. False if nothing was added."""
        left, view = self._end - self._at, memoryview(self._data)
        view[:left] = view[self._at : self._end]
        self._passed, self._at, self._end = self.offset, 0, left
        while self._end < len(view) and (count := self._stream.readinto(view[self._end :])):
            self._end += count
        return self._end > left


def first_page(xml: bytes) -> tuple[int, int] | None:
    """The offset and id of the first page in the usual spelling."""
    heads = (_PAGE_HEAD.match(xml, found.start()) for found in re.finditer(b"<page>", xml))
    return next(((head.start(), int(head[3])) for head in heads if head), None)


def _name(tag: re.Match[bytes]) -> bytes:
    return tag["name"].rpartition(b":")[2]


def _unescape(value: bytes) -> str:
    return unescape(value).decode()


def _unclosed() -> InputError:
    return InputError(
        "a <page> is not closed, as when an export is interrupted and resumed. "
        "Remove the unfinished page, or end it with </page> after its last whole revision."
    )


def _truncated() -> InputError:
    return InputError("the file is truncated: it ends before </mediawiki>. Download or copy it again.")

"""A page's running text without its markup, and with marks where it cites something."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wikiquake.titles import TitleRules, decode_references
from wikiquake.wikitext.hidden import HiddenText, without
from wikiquake.wikitext.templates import GAP, template_text

CITATION = re.compile(r"\x01(\d+)\x02")
"""A mark in a paragraph. Its number is for `Prose.source`."""

_HIDDEN = HiddenText(xml_escaped=False)
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f]")
_ELEMENT = re.compile(r"<(ref|gallery|table|imagemap|references|s|del)(\s[^<>]*+|/)?>", re.IGNORECASE)
_NAME = re.compile(r"""\bname\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s/]+))""", re.IGNORECASE)
_BRACKET = re.compile(r"(\{\{|\}\}|\[\[|\]\](?!\](?!\])))")
_OPENERS = {"}}": "{{", "]]": "[["}
# Each level copies the text inside it, so the limit keeps the time linear.
_MAX_DEPTH = 20
_URL = r"https?://[^\s\[\]<>|{}\"\x01\x7f]++"
_EXTERNAL_LINK = re.compile(rf"\[({_URL})([^\[\]\n]*+)\]|({_URL})")
# In order of preference, so that an archived copy does not hide the original.
_ADDRESSES = (re.compile(rf"\|\s*+url\s*+=\s*+({_URL})", re.IGNORECASE), re.compile(f"({_URL})"))
_DOI = re.compile(r"\|\s*+doi\s*+=\s*+(10\.[^\s|{}\x01\x7f]+)")
_BREAK = re.compile(r"</?(?:br|p|div|li|blockquote)\b[^<>]*+>", re.IGNORECASE)
_STYLING = re.compile(r"</?[A-Za-z][^<>]*+>|'{2,}|__[A-Z]++__")
# Templates at the start of a line or after a full stop are boxes, notes and requests, not words of a sentence.
_IDLE_GAPS = re.compile(rf"^[ {GAP}]++$|^{GAP}++(?=''')|(?<=[.!?。！？,;\x02]){GAP}++", re.MULTILINE)
_LIST_MARKS = "*#:;"
# Headings, rows, rules, indented notes to the reader, and the end of a box whose start is not known.
_NOT_TEXT = ("=", "|", "!", "----", ":", ";", "}}")


class Paragraph(NamedTuple):
    text: str
    listed: bool


class Prose:
    """GAP stands where a template or a formula may have put words."""

    def __init__(self, wikitext: str, rules: TitleRules) -> None:
        self._rules = rules
        self._citations: list[tuple[str, str]] = []
        self._named: dict[str, str] = {}
        self._sources: dict[str, str | None] = {}
        raw = _CONTROLS.sub("", wikitext).encode(errors="replace")
        text = self._without_elements(without(raw, _HIDDEN.find(raw)).decode())
        text = _EXTERNAL_LINK.sub(self._external_link, self._without_brackets(text))
        self._text = _STYLING.sub("", _BREAK.sub(" ", _IDLE_GAPS.sub("", text)))

    def paragraphs(self) -> Iterator[Paragraph]:
        """Paragraphs and list items, without headings and tables."""
        lines: list[str] = []
        tables = 0
        for line in [*self._text.split("\n"), ""]:
            bare = line.lstrip(" \t:")
            tables += bare.startswith("{|")
            is_text = not tables and bool(bare) and not line.lstrip().startswith(_NOT_TEXT)
            if is_text and line[0] not in _LIST_MARKS:
                lines.append(line)
                continue
            if lines:
                yield Paragraph(_decoded(" ".join(lines)), listed=False)
                lines = []
            if is_text:
                yield Paragraph(_decoded(line.lstrip(_LIST_MARKS + " ")), listed=True)
            tables -= tables > 0 and bare.startswith("|}")

    @property
    def citations(self) -> int:
        """How many there are, also outside the running text."""
        return len(self._citations)

    def citation(self, number: int) -> str:
        name, body = self._citations[number]
        return body or self._named.get(name, "")

    def source(self, number: int) -> str | None:
        """The address that a citation gives, if any."""
        body = self.citation(number)
        if body not in self._sources:
            self._sources[body] = _address(body)
        return self._sources[body]

    def _cite(self, body: str, name: str = "") -> str:
        if name and body:
            self._named.setdefault(name, body)
        self._citations.append((name, body))
        return f"\x01{len(self._citations) - 1}\x02"

    def _without_elements(self, text: str) -> str:
        parts: list[str] = []
        position = 0
        unclosed = set()
        while opener := _ELEMENT.search(text, position):
            parts.append(text[position : opener.start()])
            tag, attributes, position, body = opener[1].lower(), opener[2] or "", opener.end(), ""
            if not attributes.endswith("/"):
                closer = None if tag in unclosed else re.compile(rf"(?i)</{tag}\s*+>").search(text, position)
                if closer is None:
                    unclosed.add(tag)
                    parts.append("&lt;")  # Shown as broken markup, as on the page.
                    continue
                body, position = text[position : closer.start()].strip(), closer.end()
            if tag == "ref":
                name = _NAME.search(attributes)
                parts.append(self._cite(body, "".join(name.groups("")).strip() if name else ""))
            elif tag == "references":
                self._without_elements(body)  # Only to learn the names that it defines.
            else:
                parts.append(GAP)
        return "".join([*parts, text[position:]])

    def _without_brackets(self, text: str) -> str:
        """Links and templates as their text, innermost first. Brackets that do not pair stay."""
        stack: list[list[str]] = [[""]]
        for piece in _BRACKET.split(text):
            if piece in ("{{", "[[") and len(stack) <= _MAX_DEPTH:
                stack.append([piece])
                continue
            if piece == "}}" and stack[-1][0] == "[[" and stack[-2][0] == "{{":
                stack[-2].extend(stack.pop())  # A broken link does not keep its template open.
            if stack[-1][0] == _OPENERS.get(piece):
                inside = "".join(stack.pop()[1:])
                piece = self._link(inside) if piece == "]]" else template_text(inside, self._cite)
            stack[-1].append(piece)
        return "".join(piece for level in stack for piece in level)

    def _link(self, inside: str) -> str:
        target, _, label = inside.partition("|")
        prefix, colon, _ = target.partition(":")
        # A file, a category or another language. A link to another site has a label and nothing else.
        leaves = colon and self._rules.leaves_articles(prefix)
        if leaves and (not label or self._rules.namespace_number(prefix) is not None):
            return ""
        return label or target.lstrip(":")

    def _external_link(self, link: re.Match[str]) -> str:
        if link[1]:
            return link[2].strip() + self._cite(link[1])
        url = link[3].rstrip(".,;:!?)")
        return self._cite(url) + link[3][len(url) :]


def _address(citation: str) -> str | None:
    for pattern in _ADDRESSES:
        if found := pattern.search(citation):
            return decode_references(found[1]).rstrip(".,;")
    return f"https://doi.org/{found[1]}" if (found := _DOI.search(citation)) else None


def _decoded(text: str) -> str:
    return " ".join(decode_references(text).split())

"""The words by which an event is found, whatever the case, accents and punctuation."""

import re
import unicodedata

import msgspec

from wikiquake.model.events import Event

_decode = msgspec.json.Decoder(Event).decode
# Letters that Unicode does not take apart, and the marks that people leave out when they type.
_PLAIN = str.maketrans(
    dict(zip("øłđðıħ", "olddih", strict=True))
    | {"æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("'\u2018\u2019\u02bb\u02bc`" + "".join(map(chr, range(0x300, 0x370))), "")
)
_BETWEEN_WORDS = re.compile(r"[\W_]+")
_QUOTED = re.compile("“([^”]+)”")
_TERM = re.compile(r'["“”„«»]([^"“”„«»]+)["“”„«»]|(\S+)')


def folded(text: str) -> str:
    return _BETWEEN_WORDS.sub(" ", unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)).strip()


def search_terms(query: str) -> list[str]:
    """Words, and as phrases what is quoted or hyphenated."""
    terms = (folded(phrase or word) for phrase, word in _TERM.findall(query.replace("_", " ")))
    return [term for term in terms if term]


def search_text(event: Event) -> str:
    """Its titles, its headline, and the sections and sentences that its evidence and developments quote."""
    told = " ".join((*event.evidence, *(development.summary for development in event.developments)))
    headline = (event.headline or "").removeprefix(event.title)
    texts = event.title, *(page.title for page in event.pages), headline, *_QUOTED.findall(told)
    return "|".join(dict.fromkeys(filter(None, map(folded, texts))))


def stored_search_text(body: bytes) -> str:
    return search_text(_decode(body))

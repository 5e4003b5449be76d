"""Anyone can write a title or a comment, so neither may steer a terminal, reorder a line or run as a link."""

import re
from urllib.parse import quote

_BIDI_CONTROLS = r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
# What JSON leaves unescaped although a terminal or a line reader would act on it.
HIDDEN_CONTROLS = rf"\x7f-\x9f\u2028\u2029{_BIDI_CONTROLS}"
_BREAKS = re.compile(r"[\t-\r\x85\u2028\u2029]+")
# With surrogates and the two non-characters, this covers all that XML forbids.
_UNPRINTABLE = re.compile(rf"[\x00-\x1f{HIDDEN_CONTROLS}\ud800-\udfff\ufffe\uffff]")
_URL_SAFE = "%/:?#=&;@$!*+,~"
_SAFE_URL = re.compile(rf"[\w.\-{_URL_SAFE}]*", re.ASCII)


def plain(text: str) -> str:
    """The text on one line, without control characters. Joiners stay, since Persian and emoji need them."""
    return text if text.isprintable() else _UNPRINTABLE.sub("", _BREAKS.sub(" ", text))


def link_target(url: str | None) -> str | None:
    """A web address in characters that cannot end the link around it; None for any other kind of address."""
    if url is None or not url.startswith(("https://", "http://")):
        return None
    return url if _SAFE_URL.fullmatch(url) else quote(plain(url), safe=_URL_SAFE)

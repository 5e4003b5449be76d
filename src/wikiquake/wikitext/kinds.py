"""What kind of news some words tell of."""

from wikiquake.model.claims import KINDS, Kind
from wikiquake.wikitext.cues import phrase_regex

# A crash during an election campaign is a disaster, and a cup final's "attack" is not among the cues.
_PRECEDENCE: tuple[Kind, ...] = ("attack", *(kind for kind in KINDS if kind not in ("attack", "death")))


def kind_of(text: str) -> Kind | None:
    """Never `death`: words alone do not tell whose it is."""
    return next((kind for kind in _PRECEDENCE if phrase_regex(f"kind_{kind}").search(text)), None)

"""What kind of news some words tell of."""

from wikiquake.model.claims import KINDS, SUDDEN_KINDS, Kind
from wikiquake.wikitext.cues import phrase_regex

# A crash during an election campaign is a disaster, and a cup final's "attack" is not among the cues.
_PRECEDENCE: tuple[Kind, ...] = ("attack", *(kind for kind in KINDS if kind not in ("attack", "death")))
# Where nobody is hurt, a crash in a grand prix is sport, and a murder in an episode is culture.
_PRECEDENCE_UNHURT: tuple[Kind, ...] = tuple(dict.fromkeys(("legal", "sport", "culture", *_PRECEDENCE)))
_NOUN_CAPITALS = ("de", "als", "gsw", "bar", "lb", "nds", "ksh", "pfl")


def kind_of(text: str) -> Kind | None:
    """Never `death`: words alone do not tell whose it is."""
    return next((kind for kind in _PRECEDENCE if phrase_regex(f"kind_{kind}").search(text)), None)


def kind_of_sentence(text: str, language: str) -> Kind | None:
    """Stricter, since clubs, films and old wars bear the names of calamities."""
    if recalled := phrase_regex("recalls").search(text):
        text = text[: recalled.start()] + text[recalled.end() :].partition(", ")[2]
    if phrase_regex("casualties").search(text) and (kind := kind_of(text)) in ("attack", "disaster", "conflict"):
        return kind

    def is_told(kind: Kind) -> bool:
        words = phrase_regex(f"kind_{kind}").finditer(text)
        if kind not in SUDDEN_KINDS:
            return any(words)
        plain = (word[0] for word in words if not (word.start() and word[0][0].isupper()) or language in _NOUN_CAPITALS)
        return any(not phrase_regex("loose_kind").fullmatch(word) for word in plain)

    return next(filter(is_told, _PRECEDENCE_UNHURT), None)

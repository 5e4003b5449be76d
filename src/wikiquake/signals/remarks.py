"""What an edit summary says about the world, if anything."""

import re

from wikiquake.wikitext.cues import phrase_regex

_MIN_LETTERS, _MAX_LETTERS = 25, 200
_SECTION = re.compile(r"/\*.*?\*/")
_ARTICLE_LINK = re.compile(r"\[\[(?:[^\[\]|:]*\|)?([^\[\]|:]*)\]\]")
# What is left of links then leads to users and tools; the rest are ways of addressing or naming an editor.
_PERSONAL = re.compile(r"\[\[|@|…|~2\d|\buser\b|\d+\.\d+\.\d+\.\d+|(?:[0-9a-f]{1,4}:){4}|https?://", re.IGNORECASE)
# An editor who speaks of themselves, of the page or of their work on it, or who argues, says nothing of the world.
_CHATTER = re.compile(
    r"""\bI\b|\?|(?i:
        \b(?:remov|rmv?\b|delet|trim|clarif|reword|nitpick|fix|correct|chang|mov(?:e|ing)|replac|restor|rewr|referenc)
        |encyclop|sourc|\b(?:infobox|article|section|table|template|image|photo|lead|lede|tense|edit|page|ref|wiki)s?\b
        |\b(?:should|please|stop|you|we|wp|not)\b|n['\u2019]t\b
    )""",
    re.VERBOSE,
)
# Words for keeping a page up to date, which are a sign of news but do not tell it.
_UPDATING = re.compile(
    r"\b(?:updat|aktuali|actualiz|aggiorn)\w*|\b(?:now|yet|live|current|latest|scores?|results?)\b", re.IGNORECASE
)


def is_apparatus(section: str) -> bool:
    """Whether a section is one that every article has, whatever happens."""
    return bool(phrase_regex("apparatus").fullmatch(section))


def remark(comment: str) -> tuple[float, str] | None:
    """How telling a comment is, and its words; None for upkeep, and for anything that may name an editor."""
    text = " ".join(_ARTICLE_LINK.sub(r"\1", _SECTION.sub(" ", comment[: 4 * _MAX_LETTERS])).split())
    if not _MIN_LETTERS <= len(text) <= _MAX_LETTERS or _PERSONAL.search(text) or phrase_regex("chore").search(text):
        return None
    cues = len(phrase_regex("news_comment").findall(_UPDATING.sub("", text)))
    return (cues + min(len(text), 80) / 80, text) if cues and not _CHATTER.search(text) else None

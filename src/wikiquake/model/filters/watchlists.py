"""Watchlists and mutes: titles as people paste them, words and patterns."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import polars as pl

from wikiquake.model.events import Event
from wikiquake.model.pasted_titles import pasted_title, spaced

_WORDS, _PATTERN = "words:", "pattern:"
_OTHER_NAMESPACE = re.compile(
    r"(?:talk|special|(?:user|wikipedia|file|template|help|category|portal|draft)(?: talk)?) ?:"
)
# Thai, Lao, Burmese, Khmer, kana and Chinese characters: a word may begin or end at any of them.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_ACCENTS = re.compile("[\u0300-\u036f]")


class Watchlist:
    """`mistakes` has each entry that can match nothing, with the cause. `wikis` are those watched; empty is all."""

    def __init__(self, entries: Iterable[str] = (), wikis: Collection[str] = ()) -> None:
        self._titles: set[str] = set()
        self._phrases: list[str] = []
        self._patterns: list[str] = []
        self._wikis = wikis
        self.mistakes: list[tuple[str, str]] = []
        for entry in filter(None, map(str.strip, entries)):
            try:
                self._add(entry)
            except ValueError as error:
                self.mistakes.append((entry, str(error)))

    def __bool__(self) -> bool:
        return bool(self._titles or self._phrases or self._patterns)

    def matches(self, event: Event) -> bool:
        texts = [page.title for page in event.pages]
        if self._titles and any(title.casefold() in self._titles for title in texts):
            return True
        texts += [event.headline] if event.headline else []
        if self._phrases:
            words = "\n".join(map(_words, texts))
            if any(phrase in words for phrase in self._phrases):
                return True
        return any(_is_found(pattern, texts) for pattern in self._patterns)

    def _add(self, entry: str) -> None:
        if entry.startswith(_WORDS):
            self._phrases.append(_phrase(entry.removeprefix(_WORDS).strip()))
        elif entry.startswith(_PATTERN):
            self._patterns.append(_pattern(entry.removeprefix(_PATTERN).strip()))
        else:
            self._add_title(entry)

    def _add_title(self, entry: str) -> None:
        text, wiki = pasted_title(entry, otherwise=f", or start with `{_PATTERN}`")
        title = _folded(text)
        # An article's own title may be in quotation marks, or look like an address or another namespace's.
        self._titles |= {title, _folded(entry)}
        if _OTHER_NAMESPACE.match(title):
            raise ValueError("it seems not to be an article, and stories hold only articles")
        if wiki and self._wikis and wiki not in self._wikis:
            raise ValueError(f"{wiki} is not watched, unless a watched wiki has the same title. Add it to --wiki")


def _folded(title: str) -> str:
    return spaced(title).casefold()


def _words(text: str) -> str:
    """Without case, accents or punctuation, and with a space on each side of every word."""
    bare = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    letters = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in bare)
    spaced = _UNSPACED.sub(r" \g<0> ", letters)
    return f" {' '.join(spaced.split())} "


def _phrase(text: str) -> str:
    if not (words := _words(text)).strip():
        raise ValueError("it holds no word")
    if "*" in text.strip("*") or "," in text:
        raise ValueError("give one phrase an entry, with no comma, and with * only at its start or end")
    return words[text.startswith("*") : len(words) - text.endswith("*")]


def _pattern(text: str) -> str:
    if not text:
        raise ValueError("it holds no pattern")
    try:
        _is_found(text, [""])
    except pl.exceptions.ComputeError:
        raise ValueError("it is no regular expression, is too big, or looks ahead or behind") from None
    return text


def _is_found(pattern: str, texts: list[str]) -> bool:
    """Polars' expressions take time linear in the text, which Python's do not."""
    return pl.Series(texts).str.contains(f"(?i){pattern}").any()

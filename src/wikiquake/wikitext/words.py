"""The words of a piece of wikitext, without its markup."""

import re
import string
import unicodedata
from collections import Counter
from functools import cache, lru_cache

from wikiquake.titles import TitleRules, decode_references

# No pattern reaches across a line break or a "[[", where hunks are cut. Each starts with fixed text, which is fast.
_PREFIXED_TARGET = re.compile(rb"\[\[ *+:?([^\[\]|:\n]{1,64}):[^\[\]|\n]*")
_MARKUP = tuple(
    re.compile(pattern)
    for pattern in (
        rb"</?[A-Za-z][^<>\[\n]*+>",
        rb"https?://[^\s\[\]<>|{}]*",
        rb"\{\{[^{}|\[\n]*",  # a template's name
        rb"\{\|[^\[\n]*",  # a table's attributes
        rb"\|(?: *+[0-9x]++px| *+(?:thumb|thumbnail|frame|frameless|border|upright|left|right|center|none) *+(?=[|\]]))",
        rb'\|[^|=\[\]{}\n]{1,40}+=(?:"[^"|\[\n]*+"(?: ++[a-z]++="[^"|\[\n]*+")*(?= *+(?:\||$)))?',  # a parameter's name
        rb"__[A-Z]++__",
    )
)
_SEPARATORS = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_TO_LOWER_CASE_WORDS = bytes.maketrans(
    _SEPARATORS + string.ascii_uppercase.encode(), b" " * len(_SEPARATORS) + string.ascii_lowercase.encode()
)
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han.
_SPACELESS = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
)
_SCRIPT_RUN = re.compile(f"([{_SPACELESS}]+)|([^{_SPACELESS}]+)")
_MIN_WORD_LETTERS = 2
# Longer runs are mashed keys or encoded data.
_MAX_WORD_LETTERS = 40


def added_words(removed: bytes, added: bytes, rules: TitleRules) -> list[str]:
    """The words that `added` has more often than `removed`, sorted."""
    tokens = _tokens(added, rules)
    if not tokens:
        return []
    counts = Counter(tokens)
    old_counts = Counter(_tokens(removed, rules))
    words: dict[str, int] = {}
    for token in counts.keys() | old_counts.keys():
        if gain := counts.get(token, 0) - old_counts.get(token, 0):
            for word in _short_token_words(token) if len(token) <= _MAX_WORD_LETTERS else _token_words(token):
                words[word] = words.get(word, 0) + gain
    return sorted([word for word, gain in words.items() if gain > 0])


def _tokens(text: bytes, rules: TitleRules) -> list[bytes]:
    """The prose, split at ASCII spaces and punctuation."""
    text = _PREFIXED_TARGET.sub(
        lambda link: b"[[" if rules.leaves_articles(link[1].decode(errors="replace")) else link[0], text
    )
    for markup in _MARKUP:
        text = markup.sub(b" ", text)
    if b"&" in text:
        text = decode_references(text.decode(errors="replace")).encode()
    return text.translate(_TO_LOWER_CASE_WORDS).split()


def _token_words(token: bytes) -> list[str]:
    words = []
    for letters in _letters().findall(unicodedata.normalize("NFC", token.decode(errors="replace").lower())):
        for spaceless, word in _SCRIPT_RUN.findall(letters):
            if spaceless:
                words += [spaceless[index : index + 2] for index in range(max(len(spaceless) - 1, 1))]
            elif _MIN_WORD_LETTERS <= len(word) <= _MAX_WORD_LETTERS:
                words.append(word)
    return words


_short_token_words = lru_cache(maxsize=50_000)(_token_words)


@cache
def _letters() -> re.Pattern[str]:
    """A run of letters. Python's own class lacks the marks with which many scripts write their vowels."""
    marks = "".join(chr(code) for code in range(0x10000) if unicodedata.category(chr(code))[0] == "M")
    return re.compile(rf"[\w{marks}]+")

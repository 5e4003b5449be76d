"""Wording that hints at what an edit or a page is about: one TOML file a language, beside this module.

The methods work without any of it. `en.toml` explains the keys.
"""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from wikiquake.model.events import CATEGORIES, Category

# MediaWiki's undo and rollback summaries link to the undone editor's contributions and talk page in every
# language, as in "[[Special:Contributions/A|A]] ([[User talk:A|talk]])".
_UNDO_SUMMARY = r"/[^\[\]|]+\|[^\[\]]+\]\] ?[(（]\[\[[^\[\]|:]+:[^\[\]|]+\|"
_YEAR_OR_DECADE = r"^[0-9]{4}(?:s|年|년)?$"
# A Unicode word boundary would take the regex engine off its fast path.
_BOUNDARY = r"(?-u:\b)"


@cache
def _languages() -> list[dict[str, Any]]:
    paths = sorted((path for path in files(__name__).iterdir() if path.name.endswith(".toml")), key=str)
    return [tomllib.loads(path.read_text(encoding="utf-8")) for path in paths]


@cache
def has_language(code: str) -> bool:
    return files(__name__).joinpath(f"{code}.toml").is_file()


@cache
def pattern(key: str) -> str:
    """Matches any of a key's regular expressions."""
    return f"(?i:{'|'.join(pattern for cues in _languages() for pattern in cues.get(key, []))})"


@cache
def regex(key: str) -> re.Pattern[str]:
    return re.compile(pattern(key))


@cache
def phrase_regex(key: str) -> re.Pattern[str]:
    return re.compile(phrase_pattern(key).replace("(?-u:", "(?a:"))


@cache
def standing_list_regex() -> re.Pattern[str]:
    return re.compile(standing_list_pattern())


def phrases(key: str) -> list[str]:
    listed = (phrase.strip() for cues in _languages() for phrase in cues.get(key, "").split(","))
    return [phrase for phrase in listed if phrase]


def revert_pattern() -> str:
    """Matches a comment that announces a revert."""
    return f"{_UNDO_SUMMARY}|{pattern('revert')}"


def standing_list_pattern() -> str:
    """Matches the title of a page that gathers unrelated happenings."""
    return f"{_YEAR_OR_DECADE}|{pattern('standing_list')}"


def list_pattern() -> str:
    return pattern("list")


@cache
def phrase_pattern(key: str) -> str:
    """Matches any of a key's phrases as whole words; a phrase that ends in `*` may go on."""

    def bounded(phrase: str) -> str:
        before, after = (_BOUNDARY if edge.isascii() and edge.isalnum() else "" for edge in (phrase[0], phrase[-1]))
        return before + re.escape(phrase.rstrip("*")).replace("\\ ", " ") + after

    return f"(?i:{'|'.join(map(bounded, phrases(key)))})"


@cache
def category_words() -> dict[str, Category]:
    return {word: category for category in CATEGORIES for word in phrases(category)}


@cache
def upheaval_words() -> frozenset[str]:
    return frozenset(phrases("upheaval"))


@cache
def common_words() -> frozenset[str]:
    """Words that say what kind of thing a page is, or nothing, rather than which one."""
    common = (phrase for key in ("filler", "happening", "news_section") for phrase in phrases(key))
    return frozenset(word for phrase in common for word in phrase.split()).union(category_words())

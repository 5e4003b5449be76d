"""Wording that hints at what an edit or a page is about: one TOML file a language, beside this module.

The methods work without any of it. `en.toml` explains the keys.
"""

import re
from functools import cache

import polars as pl

from wikiquake.model.events import CATEGORIES, Category
from wikiquake.wikitext.cues.files import cue_files, depends_on_cues

# MediaWiki's undo and rollback summaries link to the undone editor's contributions and talk page in every
# language, as in "[[Special:Contributions/A|A]] ([[User talk:A|talk]])".
_UNDO_SUMMARY = r"/[^\[\]|]+\|[^\[\]]+\]\] ?[(（]\[\[[^\[\]|:]+:[^\[\]|]+\|"
_YEAR_OR_DECADE = r"^[0-9]{4}(?:s|年|년)?$"
# A Unicode word boundary would take the regex engine off its fast path.
_BOUNDARY = r"(?-u:\b)"


@depends_on_cues
@cache
def has_language(code: str) -> bool:
    return any(file.language == code for file in cue_files())


@depends_on_cues
@cache
def pattern(key: str) -> str:
    """Matches any of a key's regular expressions."""
    return f"(?i:{'|'.join(pattern for _, cues in cue_files() for pattern in cues.get(key, []))})"


@depends_on_cues
@cache
def regex(key: str) -> re.Pattern[str]:
    return re.compile(pattern(key))


@depends_on_cues
@cache
def phrase_regex(key: str) -> re.Pattern[str]:
    return re.compile(phrase_pattern(key).replace("(?-u:", "(?a:"))


@depends_on_cues
@cache
def standing_list_regex() -> re.Pattern[str]:
    return re.compile(standing_list_pattern())


def phrases(key: str) -> list[str]:
    listed = (phrase.strip() for _, cues in cue_files() for phrase in cues.get(key, "").split(","))
    return [phrase for phrase in listed if phrase]


def revert_pattern() -> str:
    """Matches a comment that announces a revert."""
    return f"{_UNDO_SUMMARY}|{pattern('revert')}"


def standing_list_pattern() -> str:
    """Matches the title of a page that gathers unrelated happenings."""
    return f"{_YEAR_OR_DECADE}|{pattern('standing_list')}"


def is_reporting(comment: pl.Expr) -> pl.Expr:
    """True at least where a summary matches a `reports_` cue, or its section `death_section`."""

    def loosely(*keys: str) -> str:
        return re.sub(r"\\.", lambda escape: "" if escape[0] == r"\b" else escape[0], "|".join(map(pattern, keys)))

    words = comment.str.replace_all(r"/\*.*?\*/", "").str.strip_chars()
    section = comment.str.extract(r"/\* ?([^*]+?) ?\*/")
    keys = {key: None for _, cues in cue_files() for key in cues if key.startswith("reports_")}
    return words.str.contains(loosely(*keys)) | section.str.contains(loosely("death_section")).fill_null(False)


def list_pattern() -> str:
    return pattern("list")


@depends_on_cues
@cache
def phrase_pattern(key: str) -> str:
    """Matches any of a key's phrases as whole words; a phrase that ends in `*` may go on."""

    def boundary(edge: str) -> str:
        return _BOUNDARY if edge.isascii() and edge.isalnum() else ""

    # One boundary before all the phrases that need it is several times faster in Python than one before each.
    by_start: dict[str, list[str]] = {}
    for phrase in phrases(key):
        words = re.escape(phrase.rstrip("*")).replace("\\ ", " ")
        by_start.setdefault(boundary(phrase[0]), []).append(words + boundary(phrase[-1]))
    return f"(?i:{'|'.join(start + '(?:' + '|'.join(ends) + ')' for start, ends in by_start.items())})"


@depends_on_cues
@cache
def category_words() -> dict[str, Category]:
    return {word: category for category in CATEGORIES for word in phrases(category)}


@depends_on_cues
@cache
def upheaval_words() -> frozenset[str]:
    return frozenset(phrases("upheaval"))


@depends_on_cues
@cache
def common_words() -> frozenset[str]:
    """Words that say what kind of thing a page is, or nothing, rather than which one."""
    common = (phrase for key in ("filler", "happening", "news_section") for phrase in phrases(key))
    return frozenset(word for phrase in common for word in phrase.split()).union(category_words())

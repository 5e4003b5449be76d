"""MediaWiki's rules for page titles, after its TitleParser, applied to whole columns."""

import html
import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Self

import polars as pl

from wikiquake.edits import ARTICLE_NAMESPACE
from wikiquake.wikis import is_encyclopedia, language

MAX_TITLE_BYTES = 255

_SUBJECTS = {2: "User", 4: "Project", 6: "File", 8: "MediaWiki", 10: "Template", 12: "Help", 14: "Category"}
_SUBJECTS |= {100: "Portal", 118: "Draft", 710: "TimedText", 828: "Module"}
_CANONICAL_NAMES = {-2: "Media", -1: "Special", 1: "Talk", **_SUBJECTS}
_CANONICAL_NAMES |= {number + 1: f"{name} talk" for number, name in _SUBJECTS.items()}
_CANONICAL_NUMBERS = {name: number for number, name in _CANONICAL_NAMES.items()}
_ALIASES = {"Image": 6, "Image talk": 7}
_WIKIPEDIA_ALIASES = {"Wikipedia": 4, "Wikipedia talk": 5, "WP": 4}
# A wiki numbers its own namespaces (Anexo, Wikiprojekt) from here; their names alone do not tell the number.
_FIRST_CUSTOM_NAMESPACE = 100
_UNCAPITALISED_WIKIPEDIAS = ("jbowiki", "pwnwiki", "szywiki", "taywiki", "tokwiki")
_ALWAYS_CAPITALISED = (-1, 2, 3, 8, 9)

_CHARACTER_REFERENCE = r"&#?\w+;"
_DIRECTION_MARKS = r"[\u200e\u200f\u202a-\u202e]"
_ILLEGAL = r"^$|^:|[<>\[\]|{}\x00-\x1f\x7f\ufffd]|%[0-9A-Fa-f]{2}|~~~|(^|/)\.\.?(/|$)"
_LOWER_CASE_START = r"^\p{Changes_When_Titlecased}"
# Matches every title that the rules could change or reject, namespaces apart. The ranges are those NFC may rewrite.
_MAYBE_UNCLEAN = (
    rf"{_LOWER_CASE_START}|^[ :.]|^$|  | $|/\.|[_#&%~<>\[\]|{{}}\ufffd\p{{M}}\p{{Cc}}\p{{Cf}}[\p{{Z}}--[ ]]"
    r"\u0374-\u0387\u0958-\u0fff\u1100-\u11ff\u1f70-\u1fff\u2126-\u212b\u2329\u232a\u2adc\uf900-\ufb4f"
    r"\U0001d15e-\U0001d1c0\U0002f800-\U0002fa1f]"
)

_title = pl.col("title")
_namespace = pl.col("namespace")


class TitleRules:
    """One wiki's namespaces and case rule.

    `namespaces` are the names the wiki displays, as in a dump's <siteinfo>; the English names always work as well.
    `case_sensitive` lists the namespaces whose first letter is left alone.
    """

    def __init__(
        self,
        namespaces: Mapping[int, str],
        *,
        aliases: Mapping[str, int] | None = None,
        case_sensitive: Collection[int] = (),
    ) -> None:
        core = {number: name for number, name in _CANONICAL_NAMES.items() if number < _FIRST_CUSTOM_NAMESPACE}
        self._names = core | {number: name for number, name in namespaces.items() if name}
        spellings = {name: number for number, name in _CANONICAL_NAMES.items() if number in self._names}
        spellings |= {**_ALIASES, **(aliases or {}), **{name: number for number, name in self._names.items()}}
        self._numbers = {name.lower(): number for name, number in spellings.items()}
        self._prefixes = {name.lower(): self._names[number] for name, number in spellings.items()}
        self._case_sensitive = list(case_sensitive)

    @classmethod
    @lru_cache(maxsize=1024)
    def for_wiki(cls, wiki: str) -> Self:
        """The rules of a Wikimedia wiki, by database name. Any other wiki gets MediaWiki's English defaults."""
        from mwconstants.constants.c_namespaces import NAMESPACE_ALIASES

        code = language(wiki)
        is_wikipedia = code is not None and is_encyclopedia(wiki)
        names, aliases = dict(_CANONICAL_NAMES), dict(_WIKIPEDIA_ALIASES if is_wikipedia else {})
        custom: dict[str, str] = {}
        for name, entry in NAMESPACE_ALIASES.get(code, {}).items():
            number = _CANONICAL_NUMBERS.get(entry.get("canonical", name))
            if not is_wikipedia and (number is None or number in (4, 5)):
                continue
            if number is None:
                custom |= dict.fromkeys((name, *entry.get("aliases", ())), name)
            else:
                names[number] = name
                aliases |= dict.fromkeys(entry.get("aliases", ()), number)
        keeps_case = wiki.endswith("wiktionary") or wiki in _UNCAPITALISED_WIKIPEDIAS
        case_sensitive = {ARTICLE_NAMESPACE, *names}.difference(_ALWAYS_CAPITALISED) if keeps_case else set()
        rules = cls(names, aliases=aliases, case_sensitive=case_sensitive)
        for spelling, name in custom.items():
            if name:
                rules._numbers.setdefault(spelling.lower(), _FIRST_CUSTOM_NAMESPACE)
                rules._prefixes.setdefault(spelling.lower(), name)
        return rules

    def namespace_number(self, name: str) -> int | None:
        """The number of a namespace given by name, such as `Talk` or `Main`."""
        key = name.replace("_", " ").strip().lower()
        return ARTICLE_NAMESPACE if key.strip("()") in ("main", "article") else self._numbers.get(key)

    def normalise(self, titles: pl.Series) -> pl.DataFrame:
        """The `namespace` and `title` of each title or link target; the title is null where it is illegal.

        Interwiki prefixes are not recognised: `de:Berlin` is an article here.
        """
        pages = pl.DataFrame({"title": titles}).select(wiki=pl.lit(""), namespace=pl.lit(None, pl.Int32), title=_title)
        return _normalise(pages, lambda _: self, prefixed=True).drop("wiki")

    def _apply(self, pages: pl.DataFrame, prefixed: bool) -> pl.DataFrame:
        """Settle the namespace, its prefix and the first letter of tidy titles."""
        parts = _title.str.splitn(":", 2).struct
        written, rest = parts[0].str.strip_chars_end(), parts[1].str.strip_chars_start()
        key = pl.when(rest.is_not_null()).then(written.str.to_lowercase())
        number = key.replace_strict(self._numbers, default=None, return_dtype=pl.Int32)
        namespace = pl.coalesce(_namespace, number, ARTICLE_NAMESPACE)
        is_known = (number == namespace).fill_null(False)
        is_foreign = rest.is_not_null() & prefixed & (namespace != ARTICLE_NAMESPACE)
        by_number = namespace.replace_strict(self._names, default=pl.format("Ns{}", namespace))
        pages = (
            pages.lazy()
            .with_columns(
                namespace=namespace,
                prefix=pl.when(is_known)
                .then(key.replace_strict(self._prefixes, default=None))
                .when(is_foreign)
                .then(written)
                .when(namespace != ARTICLE_NAMESPACE)
                .then(by_number),
                title=pl.when(is_known | is_foreign).then(rest).otherwise(_title),
            )
            .collect()
        )
        initials = pages["title"].str.head(1)
        capitals = {letter: capital for letter in initials.drop_nulls().unique() if len(capital := letter.title()) == 1}
        capitalised = pl.lit(initials).replace(capitals) + _title.str.slice(1)
        name = pl.when(_namespace.is_in(self._case_sensitive)).then(_title).otherwise(capitalised)
        full = pl.concat_str("prefix", name, separator=":", ignore_nulls=True)
        return pages.with_columns(title=pl.when(_is_legal()).then(full)).drop("prefix")


def normalise_titles(edits: pl.DataFrame, *, prefixed: bool | None = None) -> pl.DataFrame:
    """Normalise `title` and complete `namespace` by the rules of each row's `wiki`. An illegal title becomes null.

    `prefixed` says whether titles outside the article namespace carry their prefix. By default they do, unless one
    of them has no colon.
    """
    if prefixed is None:
        prefixed = bool(edits["title"].filter(edits["namespace"] > 0).str.contains(":", literal=True).all())
    return _normalise(edits, TitleRules.for_wiki, prefixed)


def _normalise(pages: pl.DataFrame, rules_of: Callable[[str], TitleRules], prefixed: bool) -> pl.DataFrame:
    unsettled = pl.lit(False) if prefixed else _namespace != ARTICLE_NAMESPACE
    if pages["namespace"].has_nulls():
        unsettled = (_namespace.is_null() & _title.str.contains(":", literal=True)) | unsettled
    doubtful = unsettled | _title.str.contains(_MAYBE_UNCLEAN) | (_title.str.len_bytes() > MAX_TITLE_BYTES)
    rows = pages.lazy().select("wiki", "namespace", "title").with_row_index("row").filter(doubtful).collect()
    if rows.height:
        tidied = rows.with_columns(_tidy(rows["title"]))
        has_prefix = _namespace.ne_missing(ARTICLE_NAMESPACE) & _title.str.contains(":", literal=True)
        needs_rules = unsettled | _title.str.contains(_LOWER_CASE_START) | (has_prefix & (_title != rows["title"]))
        tidied = tidied.with_columns(rules_of=pl.when(needs_rules).then("wiki"))
        rows = pl.concat(
            part.with_columns(title=pl.when(_is_legal()).then(_title))
            if wiki is None
            else rules_of(wiki)._apply(part, prefixed)
            for (wiki,), part in tidied.group_by("rules_of")
        ).sort("row")
        pages = pages.with_columns(
            pages[name].clone().scatter(rows["row"], rows[name])
            for name in ("namespace", "title")
            if not pages[name].gather(rows["row"]).equals(rows[name])
        )
    return pages.with_columns(_namespace.fill_null(ARTICLE_NAMESPACE))


def _tidy(titles: pl.Series) -> pl.Series:
    """The steps that are the same on every wiki."""
    escaped = titles.filter(titles.str.contains(_CHARACTER_REFERENCE)).unique()
    if len(escaped):
        # html.unescape alone would also decode "R&copy", which has no semicolon.
        decoded = [re.sub(_CHARACTER_REFERENCE, lambda match: html.unescape(match[0]), title) for title in escaped]
        titles = titles.replace(escaped, decoded)
    return (
        titles.str.normalize("NFC")
        .str.replace_all("_", " ", literal=True)
        .str.replace_all(rf"{_DIRECTION_MARKS}|#.*", "")
        .str.replace_all(r"[\p{Z}\u180e]{2,}|[\p{Z}\u180e--[ ]]", " ")
        .str.strip_chars()
        .str.strip_prefix(":")
        .str.strip_chars_start()
    )


def _is_legal() -> pl.Expr:
    # The limit is on the name without its prefix; a tidy title outside the articles may still carry one.
    name = pl.when(_namespace != ARTICLE_NAMESPACE).then(_title.str.splitn(":", 2).struct[1]).fill_null(_title)
    return ~_title.str.contains(_ILLEGAL) & (name.str.len_bytes() <= MAX_TITLE_BYTES)

"""MediaWiki's rules for page titles, after its TitleParser, for one title or a whole column."""

import re
import sys
import unicodedata
from collections.abc import Callable, Collection, Mapping
from functools import cache, lru_cache
from html.entities import html5
from typing import Self
from urllib.parse import unquote

import polars as pl

from wikiquake.model.edits import ARTICLE_NAMESPACE
from wikiquake.model.wikis import is_encyclopedia, language

MAX_TITLE_BYTES = 255
# Far too long for a title. Unicode normalisation takes quadratic time on a long run of accents.
_MAX_TIDY_CHARACTERS = 4 * MAX_TITLE_BYTES
# As in MediaWiki, it stands for what is no character, and makes a title illegal.
_REPLACEMENT = "\ufffd"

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

# Wikimedia's other projects, and the outside sites that articles commonly reach by a prefix.
_SITE_PREFIXES = """
    b c commons d f foundation incubator m meta metawikimedia metawikipedia mediawikiwiki mw n nost oldwikisource
    outreach q s species v voy w wikibooks wikidata wikifunctions wikimania wikimedia wikinews wikipedia wikiquote
    wikisource wikispecies wikitech wikiversity wikivoyage wikt wiktionary wmf
    arxiv bugzilla doi fandom gerrit google gutenberg hdl iarchive imdbname imdbtitle issn jstor mail mediazilla
    meatball oeis openstreetmap osmwiki phab phabricator pmid rfc toolforge toollabs translatewiki wikia wikicities
"""
# Closed and recent Wikipedias and second codes, which mwconstants does not list.
_MORE_LANGUAGES = """
    aa ann anp bbc bdr be-tarask bew btm cho cmn cz dga dk dtp egl epo fat fon gpe gsw guc gur ho hz iba igl ii jp kaj
    kge kj knc kr kus lrc lzh mh minnan mo mos mus nan nb ng nr nup ppl rki rsk rup sgs syl tdd tig tlh tly tok tokipona
    vro yue zgh zh-cfr zh-cn zh-tw
"""
# [[http://example.org]] is an external link in brackets.
_PROTOCOLS = "ftp http https mailto"

_CHARACTER_REFERENCE = re.compile(r"&(?:([A-Za-z0-9]++;)|#([0-9]++);|#[xX]([0-9A-Fa-f]++);)")
_REFERABLE = re.compile(r"[\t\n -~\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_DIRECTION_MARKS = re.compile(r"[\u200e\u200f\u202a-\u202e]")
_SPACES = re.compile(r"[ _\xa0\u1680\u180e\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+")
# MediaWiki rejects a tab or a line break even at a title's ends, but a table's cells often have one there.
_PADDING = " \t\r\n"
_ILLEGAL = re.compile(
    r"^$|^:|[<>\[\]|{}\x00-\x1f\x7f\ud800-\udfff\ufffd]|%[0-9A-Fa-f]{2}|&[A-Za-z0-9\x80-\U0010ffff]++;|~~~"
    r"|(^|/)\.\.?(/|$)"
)
# Words in ASCII with single spaces, which most titles are: they are tidy and legal as they stand.
_PLAIN = re.compile(r"[A-Za-z0-9][-A-Za-z0-9'(),.]*+(?: [-A-Za-z0-9'(),.]++)*")
# Matches every title that the rules could change or reject, namespaces apart. The ranges are those NFC may rewrite.
_MAYBE_UNCLEAN = (
    r"^\p{Changes_When_Titlecased}|^[ :.]|^$|  | $|/\.|[#&%~<>\[\]|{}\ufffd\p{M}\p{Cc}\p{Cf}[\p{Z}--[ ]]"
    r"\u0374-\u0387\u0958-\u0fff\u1100-\u11ff\u1f70-\u1fff\u2126-\u212b\u2329\u232a\u2adc\uf900-\ufb4f"
    r"\U0001d15e-\U0001d1c0\U0002f800-\U0002fa1f]"
)

_title = pl.col("title")
_namespace = pl.col("namespace")


class TitleRules:
    """One wiki's namespaces and case rule.

    `namespaces` are the names the wiki displays, as in a dump's <siteinfo>; the English names always work as well.
    `case_sensitive` lists the namespaces whose first letter is left alone. `own_prefixes` are the interwiki prefixes
    that lead back to this wiki, such as `en` on the English Wikipedia.
    """

    def __init__(
        self,
        namespaces: Mapping[int, str],
        *,
        aliases: Mapping[str, int] | None = None,
        case_sensitive: Collection[int] = (),
        own_prefixes: Collection[str] = (),
    ) -> None:
        core = {number: name for number, name in _CANONICAL_NAMES.items() if number < _FIRST_CUSTOM_NAMESPACE}
        self._names = core | {number: name for number, name in namespaces.items() if name}
        spellings = {name: number for number, name in _CANONICAL_NAMES.items() if number in self._names}
        spellings |= {**_ALIASES, **(aliases or {}), **{name: number for number, name in self._names.items()}}
        self._numbers = {name.lower(): number for name, number in spellings.items()}
        self._prefixes = {name.lower(): self._names[number] for name, number in spellings.items()}
        self._case_sensitive = frozenset(case_sensitive)
        self._own_prefixes = frozenset(own_prefixes)

    @classmethod
    @lru_cache(maxsize=1024)
    def for_wiki(cls, wiki: str) -> Self:
        """The rules of a Wikimedia wiki, by database name. Any other wiki gets MediaWiki's English defaults."""
        # Imported late, since it brings in Requests.
        from mwconstants.constants.c_namespaces import NAMESPACE_ALIASES

        # The tables go by the database's own code, which a few wikis have outgrown.
        code = "be-x-old" if language(wiki) == "be-tarask" else language(wiki)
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
        own_prefixes = ("w", wiki.removesuffix("wiki").replace("_", "-")) if is_wikipedia else ()
        rules = cls(names, aliases=aliases, case_sensitive=case_sensitive, own_prefixes=own_prefixes)
        for spelling, name in custom.items():
            if name:
                rules._numbers.setdefault(spelling.lower(), _FIRST_CUSTOM_NAMESPACE)
                rules._prefixes.setdefault(spelling.lower(), name)
        return rules

    def with_namespaces(self, namespaces: Mapping[int, str], case_sensitive: Collection[int]) -> Self:
        """The rules under a dump's own list of namespaces, which lacks the aliases that links also use."""
        aliases = {name: number for name, number in self._numbers.items() if number < _FIRST_CUSTOM_NAMESPACE}
        return type(self)(namespaces, aliases=aliases, case_sensitive=case_sensitive, own_prefixes=self._own_prefixes)

    def namespace_number(self, name: str) -> int | None:
        """The number of a namespace given by name, such as `Talk` or `Main`."""
        key = name.replace("_", " ").strip().lower()
        return ARTICLE_NAMESPACE if key.strip("()") in ("main", "article") else self._numbers.get(key)

    def normalise(self, titles: pl.Series) -> pl.DataFrame:
        """The `namespace` and `title` of each title or link target; the title is null where it is illegal.

        Interwiki prefixes are not recognised: `de:Berlin` is an article here, unlike in `article`.
        """
        pages = pl.DataFrame({"title": titles}).select(wiki=pl.lit(""), namespace=pl.lit(None, pl.Int32), title=_title)
        return _normalise(pages, lambda _: self, prefixed=True).drop("wiki")

    def article(self, target: str) -> str | None:
        """The article of this wiki that a link target names; None for any other page and for an illegal title."""
        title = _tidy(unquote(target))
        prefix, colon, rest = title.partition(":")
        while colon and prefix.rstrip(" ").lower() in self._own_prefixes:
            title = rest.lstrip(" ")
            prefix, colon, rest = title.partition(":")
        if colon and self.leaves_articles(prefix):
            return None
        return self._name(title, ARTICLE_NAMESPACE)

    def leaves_articles(self, prefix: str) -> bool:
        """Whether the text before a colon names another namespace or another site."""
        key = prefix.replace("_", " ").strip().lower()
        return key in self._numbers or (key in _interwiki_prefixes() and key not in self._own_prefixes)

    def _page(self, namespace: int | None, written: str, prefixed: bool) -> tuple[int, str | None]:
        """Settle a title's namespace, prefix and name."""
        title = _tidy(written)
        prefix, colon, rest = title.partition(":")
        prefix, rest = prefix.rstrip(" "), rest.lstrip(" ")
        number = self._numbers.get(prefix.lower()) if colon else None
        if namespace is None:
            namespace = ARTICLE_NAMESPACE if number is None else number
        if namespace == ARTICLE_NAMESPACE:
            return namespace, self._name(title, namespace)
        if number == namespace:
            prefix, title = self._prefixes[prefix.lower()], rest
        elif colon and prefixed and not _ILLEGAL.search(prefix):
            title = rest
        else:
            prefix = self._names.get(namespace) or f"Ns{namespace}"
        name = self._name(title, namespace)
        return namespace, name and f"{prefix}:{name}"

    def _name(self, name: str, namespace: int) -> str | None:
        """A tidy name without its prefix, capitalised; None if it is illegal."""
        if not _PLAIN.fullmatch(name) and _ILLEGAL.search(name):
            return None
        capital = name[0].title()
        if capital != name[0] and len(capital) == 1 and namespace not in self._case_sensitive:
            name = unicodedata.normalize("NFC", capital + name[1:])
        return name if len(name.encode()) <= MAX_TITLE_BYTES else None


def normalise_titles(edits: pl.DataFrame, *, prefixed: bool) -> pl.DataFrame:
    """Normalise `title` and complete `namespace` by the rules of each row's `wiki`. An illegal title becomes null.

    `prefixed` says whether titles outside the article namespace carry their prefix.
    """
    return _normalise(edits, TitleRules.for_wiki, prefixed)


def _normalise(pages: pl.DataFrame, rules_of: Callable[[str], TitleRules], prefixed: bool) -> pl.DataFrame:
    """Most titles are in normal form already, underscores apart; the rules see each of the others once."""
    unsettled = pl.lit(False) if prefixed else _namespace != ARTICLE_NAMESPACE
    if pages["namespace"].has_nulls():
        unsettled = (_namespace.is_null() & _title.str.contains(":", literal=True)) | unsettled
    if pages["title"].str.contains("_", literal=True).any():
        pages = pages.with_columns(_title.str.replace_all("_", " ", literal=True))
    doubtful = unsettled | _title.str.contains(_MAYBE_UNCLEAN) | (_title.str.len_bytes() > MAX_TITLE_BYTES)
    key = ["wiki", "namespace", "title"]
    rows = pages.lazy().select(key).with_row_index("row").filter(doubtful & _title.is_not_null()).collect()
    if rows.height:
        distinct = rows.group_by(key).agg("row")
        settled = pl.DataFrame(
            [rules_of(wiki)._page(number, title, prefixed) for wiki, number, title in distinct[key].iter_rows()],
            schema={name: pages.schema[name] for name in ("namespace", "title")},
            orient="row",
        )
        rows = settled.with_columns(distinct["row"]).explode("row").sort("row")
        pages = pages.with_columns(
            pages[name].clone().scatter(rows["row"], rows[name])
            for name in ("namespace", "title")
            if not pages[name].gather(rows["row"]).equals(rows[name])
        )
    return pages.with_columns(_namespace.fill_null(ARTICLE_NAMESPACE))


def decode_references(text: str) -> str:
    """As MediaWiki decodes them. `html.unescape` also finds "&copy" in "&copyright;", and drops "&#1;"."""
    return _CHARACTER_REFERENCE.sub(_referred_to, text)


def _referred_to(reference: re.Match[str]) -> str:
    name, decimal, hexadecimal = reference.groups()
    if name:
        return html5.get(name, reference[0])
    # Eight digits are enough to tell that a number is too large.
    code = int((decimal or hexadecimal).lstrip("0")[:8] or "0", 10 if decimal else 16)
    return chr(code) if code <= sys.maxunicode and _REFERABLE.match(chr(code)) else _REPLACEMENT


def _tidy(title: str) -> str:
    """The steps that are the same on every wiki."""
    if _PLAIN.fullmatch(title):
        return title
    title, _, fragment = decode_references(title).partition("#")
    title = _SPACES.sub(" ", _DIRECTION_MARKS.sub("", title)).strip(_PADDING).removeprefix(":").lstrip(_PADDING)
    if len(title) > _MAX_TIDY_CHARACTERS or _REPLACEMENT in fragment:
        return _REPLACEMENT
    return unicodedata.normalize("NFC", title)


@cache
def _interwiki_prefixes() -> frozenset[str]:
    from mwconstants import WIKIPEDIA_LANGUAGES

    return frozenset((*WIKIPEDIA_LANGUAGES, *f"{_MORE_LANGUAGES} {_SITE_PREFIXES} {_PROTOCOLS}".split()))

"""What a wiki's database name tells: its language, its address, and whether it is an encyclopedia."""

import re
from functools import lru_cache
from urllib.parse import quote

WIKIDATA = "wikidatawiki"
_SISTER_PROJECTS = ("wiktionary", "wikibooks", "wikinews", "wikiquote", "wikisource", "wikiversity", "wikivoyage")
# Wikimedia's wikis whose names end in "wiki" although they are not Wikipedias. Private and closed ones give no edits,
# and their names, such as officewiki, may well be someone's own.
SPECIAL_HOSTS = {
    "abstractwiki": "abstract.wikipedia.org",
    "apiportalwiki": "api.wikimedia.org",
    "commonswiki": "commons.wikimedia.org",
    "donatewiki": "donate.wikimedia.org",
    "foundationwiki": "foundation.wikimedia.org",
    "incubatorwiki": "incubator.wikimedia.org",
    "labswiki": "wikitech.wikimedia.org",
    "loginwiki": "login.wikimedia.org",
    "mediawikiwiki": "www.mediawiki.org",
    "metawiki": "meta.wikimedia.org",
    "outreachwiki": "outreach.wikimedia.org",
    "sourceswiki": "wikisource.org",
    "specieswiki": "species.wikimedia.org",
    "test2wiki": "test2.wikipedia.org",
    "testcommonswiki": "test-commons.wikimedia.org",
    "testwiki": "test.wikipedia.org",
    "testwikidatawiki": "test.wikidata.org",
    "thankyouwiki": "thankyou.wikipedia.org",
    "votewiki": "vote.wikimedia.org",
    "wikidatawiki": "www.wikidata.org",
    "wikifunctionswiki": "www.wikifunctions.org",
    "wikimaniawiki": "wikimania.wikimedia.org",
}
_WIKIS_BY_HOST = {host: wiki for wiki, host in SPECIAL_HOSTS.items()}
# A database keeps its name when its wiki moves.
_MOVED = {"be-x-old": "be-tarask"}
_MOVED_FROM = {now: before for before, now in _MOVED.items()}
_PROJECTS = "|".join(_SISTER_PROJECTS)
_DATABASE_NAME = re.compile(rf"(simple|[a-z]{{2,3}}(?:_[a-z]+)*)(wiki|{_PROJECTS})")
_HOST = re.compile(rf"([a-z-]+)(?:\.m)?\.(wikipedia|{_PROJECTS})(?:\.org)?")
# The characters that MediaWiki leaves unescaped in a page's address.
_URL_SAFE = ";@$!*(),/~:"
_NEEDS_NO_ESCAPES = re.compile(rf"[\w.\-{re.escape(_URL_SAFE)}]*", re.ASCII)


def is_encyclopedia(wiki: str) -> bool:
    """False for Wikidata, Commons, the dictionaries and the like. Someone's own MediaWiki counts as one."""
    return wiki not in SPECIAL_HOSTS and not wiki.endswith((*_SISTER_PROJECTS, "wikimedia"))


def name_parts(wiki: str) -> tuple[str, str] | None:
    """`zh_yue` and `wiki` for `zh_yuewiki`. None unless the name has the form of a language's wiki."""
    match = _DATABASE_NAME.fullmatch(wiki)
    return (match[1], match[2]) if match else None


def language(wiki: str) -> str | None:
    """The language code of a Wikimedia wiki, such as `en` for `enwiki`."""
    parts = name_parts(wiki)
    if parts is None:
        return None
    return "en" if parts[0] == "simple" else _subdomain(parts[0])


@lru_cache(maxsize=4096)
def host(wiki: str) -> str | None:
    """Where a Wikimedia wiki is served; None for any other wiki."""
    parts = name_parts(wiki)
    if wiki in SPECIAL_HOSTS or parts is None:
        return SPECIAL_HOSTS.get(wiki)
    code, project = parts
    return f"{_subdomain(code)}.{'wikipedia' if project == 'wiki' else project}.org"


def _subdomain(code: str) -> str:
    hyphenated = code.replace("_", "-")
    return _MOVED.get(hyphenated, hyphenated)


def _database_code(subdomain: str) -> str:
    return _MOVED_FROM.get(subdomain, subdomain).replace("-", "_")


def database_name(name: str) -> str:
    """`enwiki` for any of `enwiki`, `en`, `en.wikipedia.org` and `#en.wikipedia`. Other names are kept."""
    bare = re.sub(r"^(#|https?://)|/.*", "", name.strip().lower())
    if bare in _WIKIS_BY_HOST:
        return _WIKIS_BY_HOST[bare]
    if match := _HOST.fullmatch(bare):
        return _database_code(match[1]) + match[2].replace("wikipedia", "wiki")
    if host(bare):
        return bare
    if re.fullmatch(r"simple|[a-z]{2,3}(-[a-z]+)*", bare):
        return _database_code(bare) + "wiki"
    return name.strip()


def title_in_url(title: str) -> str:
    path = title.replace(" ", "_")
    return path if _NEEDS_NO_ESCAPES.fullmatch(path) else quote(path, safe=_URL_SAFE)


def page_url(wiki: str, title: str) -> str | None:
    server = host(wiki)
    return f"https://{server}/wiki/{title_in_url(title)}" if server else None


def diff_url(wiki: str, rev_id: int | None) -> str | None:
    server = host(wiki)
    return f"https://{server}/w/index.php?diff={rev_id}" if server and rev_id else None

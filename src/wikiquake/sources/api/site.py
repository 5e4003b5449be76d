"""One wiki: its API, its name, its rules for titles and its addresses."""

from functools import cached_property
from typing import Any, Self, TypeVar
from urllib.parse import urljoin

import msgspec

from wikiquake._support.credentials import Credentials
from wikiquake.action_api import ActionApi, ApiError
from wikiquake.errors import InputError
from wikiquake.model import wikis
from wikiquake.model.edits import DEFAULT_WIKI
from wikiquake.titles import TitleRules

_Shape = TypeVar("_Shape")


class _General(msgspec.Struct):
    wikiid: str
    server: str
    articlepath: str
    script: str


class _Namespace(msgspec.Struct):
    id: int
    name: str
    case: str = ""
    canonical: str = ""


class _Alias(msgspec.Struct):
    id: int
    alias: str


class _Interwiki(msgspec.Struct):
    prefix: str
    localinterwiki: bool = False


class _SiteInfo(msgspec.Struct):
    general: _General
    namespaces: dict[str, _Namespace]
    namespacealiases: list[_Alias] = []
    interwikimap: list[_Interwiki] = []


class Site:
    """Where the wiki is given by its address, the first use of its name, rules or addresses may raise ApiError."""

    def __init__(self, api: ActionApi, wiki: str | None = None, *, by_name: bool = False) -> None:
        """`by_name` says that `wiki` is one of Wikimedia's, whose name tells all."""
        self.api, self._wiki, self._by_name = api, wiki, by_name

    @classmethod
    def open(
        cls,
        wiki: str | None = None,
        api_url: str | None = None,
        contact: str | None = None,
        credentials: Credentials | None = None,
    ) -> Self:
        """Makes no request. With neither a name nor an address, this is the English Wikipedia."""
        name = wikis.database_name(wiki) if wiki else None
        if api_url is not None:
            return cls(ActionApi(api_url, contact, credentials), name)
        name = name or DEFAULT_WIKI
        if (host := wikis.host(name)) is None:
            raise InputError(f"--wiki {wiki}: Wikimedia has no such wiki. Give a name such as enwiki, or --api-url.")
        return cls(ActionApi(f"https://{host}/w/api.php", contact, credentials), name, by_name=True)

    @property
    def wiki(self) -> str:
        return self._wiki or self._info.general.wikiid

    @cached_property
    def rules(self) -> TitleRules:
        if self._by_name:
            return TitleRules.for_wiki(self.wiki)
        spaces = self._info.namespaces.values()
        aliases = {space.canonical: space.id for space in spaces if space.canonical}
        return TitleRules(
            {space.id: space.name for space in spaces},
            aliases=aliases | {each.alias: each.id for each in self._info.namespacealiases},
            case_sensitive=[space.id for space in spaces if space.case == "case-sensitive"],
            own_prefixes=[each.prefix for each in self._info.interwikimap if each.localinterwiki],
        )

    def page_url(self, title: str) -> str | None:
        if self._by_name:
            return wikis.page_url(self.wiki, title)
        return self._address(self._info.general.articlepath.replace("$1", wikis.title_in_url(title)))

    def diff_url(self, rev_id: int | None) -> str | None:
        if self._by_name or not rev_id:
            return wikis.diff_url(self.wiki, rev_id)
        return self._address(f"{self._info.general.script}?diff={rev_id}")

    def understood(self, part: Any, shape: type[_Shape]) -> _Shape:
        """A part of a reply in the shape that MediaWiki gives it."""
        try:
            return msgspec.convert(part, shape, strict=False)
        except msgspec.ValidationError as error:
            raise ApiError(f"{self.api.url} did not answer as MediaWiki does ({error}). Check the address.") from error

    def _address(self, path: str) -> str | None:
        # The server is often given without a scheme.
        url = urljoin(self.api.url, self._info.general.server + path)
        return url if url.startswith(("https://", "http://")) else None

    @cached_property
    def _info(self) -> _SiteInfo:
        wanted = ("general", "namespaces", "namespacealiases", "interwikimap")
        reply = self.api.get({"action": "query", "meta": "siteinfo", "siprop": wanted})
        return self.understood(reply.get("query"), _SiteInfo)

    def close(self) -> None:
        self.api.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

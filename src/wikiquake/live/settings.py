"""What a watch is told to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

from wikiquake._support.credentials import Credentials
from wikiquake._support.http import are_wikimedias
from wikiquake.errors import InputError
from wikiquake.live.routes import ALL_WIKIS, Route, blamed_on
from wikiquake.methods.registry import METHODS, CausalMethod, choose_method
from wikiquake.methods.wikipevent import Retrospective
from wikiquake.model.edits import DEFAULT_WIKI
from wikiquake.model.events import Level
from wikiquake.model.wiki_names import check_wikimedia_has
from wikiquake.model.wikis import database_name
from wikiquake.sources import Source
from wikiquake.sources.selection import as_typed, wiki_names
from wikiquake.wikitext.cues.own import CuePaths

_LIVE_UPDATE_MINUTES = 10


@dataclass(frozen=True, kw_only=True)
class WatchSettings:
    """`wikiquake watch --help` explains each, under the name of its option."""

    store: Path | None = None
    wiki: Sequence[str] = ()
    method: Sequence[str] = ("fused",)
    parameters: Mapping[str, Any] = field(default_factory=dict)

    stream: Literal["page_change", "recentchange"] = "page_change"
    stream_url: str | None = None
    api_url: str | None = None
    contact: str | None = None
    credentials: Credentials | None = None
    rewind: timedelta = timedelta(hours=6)
    keep: timedelta = timedelta(days=7)
    replay: Source | None = None
    speed: float | None = None
    # The first part of a replay goes flat out, whatever its speed.
    head_start: timedelta = timedelta()

    format: Literal["table", "jsonl", "none"] = "table"
    alerts: Path | None = None
    webhook: Sequence[str] = field(default=(), repr=False)
    level: Level = "breaking"
    alert_wiki: Sequence[str] = ()
    category: Sequence[str] = ()
    kind: Sequence[str] = ()
    country: Sequence[str] = ()
    title: Sequence[str] = ()
    mute: Sequence[str] = ()
    tz: str = "UTC"
    digest: Sequence[str] = ()
    digest_only: bool = False
    # Beside the default route, which the options above make.
    route: Sequence[Route] = ()
    cues: CuePaths = None

    def __post_init__(self) -> None:
        taken = [route.name for route in self.routes()]
        if repeated := [name for name in taken if taken.count(name) > 1]:
            raise InputError(f"two routes are named {repeated[0]!r}. Give each its own name.")
        if self.replay is not None and (self.stream_url or self.api_url):
            raise InputError("--replay is offline. Leave out --stream-url and --api-url.")
        if self.speed is not None and (self.replay is None or not 0 < self.speed < 1e9):
            raise InputError("--speed goes with --replay, and is a number above 0 such as 60.")
        if self.replay is None and are_wikimedias(self.stream_url or self.api_url):
            for option, names in (("--wiki", self.wiki), ("--alert-wiki", self.alert_wiki)):
                for name in as_typed(names):
                    if database_name(name) != ALL_WIKIS:
                        check_wikimedia_has(name, option)
            for route in self.route:
                with blamed_on(route.name):
                    for name in as_typed(route.wiki):
                        if database_name(name) != ALL_WIKIS:
                            check_wikimedia_has(name, "wiki")

    @property
    def wikis(self) -> list[str]:
        """Empty is all. A replay or someone's own wiki gives what it has, and the stream English."""
        named = wiki_names(self.wiki)
        if ALL_WIKIS in named:
            return []
        return named or ([] if self.replay is not None or self.api_url else [DEFAULT_WIKI])

    def methods(self) -> dict[str, CausalMethod]:
        """Each method takes those of the parameters that it has."""
        chosen: dict[str, CausalMethod] = {}
        names = list(dict.fromkeys(name.strip() for several in self.method for name in several.split(",")))
        # A day's wait suits the paper's slots, which a replay repeats, but not a news desk.
        defaults = {} if self.replay is not None else {"update_minutes": _LIVE_UPDATE_MINUTES}
        unused = dict(self.parameters)
        for name in names:
            own = {item.name for item in fields(METHODS[name])} if name in METHODS else set()
            method = choose_method(
                name, {key: value for key, value in {**defaults, **self.parameters}.items() if key in own}
            )
            if isinstance(method, Retrospective):
                raise InputError(f"{name} needs a whole period and cannot run live. Choose fused, spike or coedit.")
            chosen[name], unused = method, {key: value for key, value in unused.items() if key not in own}
        choose_method(names[0], unused)
        return chosen

    def routes(self) -> list[Route]:
        """The default route comes first."""
        shared = {item.name: getattr(self, item.name) for item in fields(Route) if item.name not in ("name", "wiki")}
        return [Route(name="", wiki=self.alert_wiki, **shared), *self.route]

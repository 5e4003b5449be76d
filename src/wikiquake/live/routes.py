"""A route: some destinations, the stories that they are told, and when."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from pathlib import Path
from typing import Literal

from wikiquake.errors import InputError
from wikiquake.live.outbox import AlertFilter
from wikiquake.live.schedule import Schedule
from wikiquake.model.events import RANK, Level
from wikiquake.model.filters.topics import Topics
from wikiquake.model.filters.watchlists import Watchlist
from wikiquake.sources.selection import wiki_names

ALL_WIKIS = "allwiki"
_FORMATS = ("table", "jsonl", "none")
_LISTS = ("webhook", "wiki", "category", "kind", "country", "title", "mute", "digest")
_MISTAKES_SHOWN, _ENTRY_SHOWN = 10, 80
# A path loses one of the slashes.
_ADDRESS = re.compile(
    r"(https?:/+[^/\s@]*@?[^/\s]*/?)(?:(wiki/|w/index|\?(?:curid|diff|oldid)=)|[^\s'\"]*)", re.IGNORECASE
)


@dataclass(frozen=True, kw_only=True)
class Route:
    """The fields mean what the options of `watch` do, but `wiki` is `--alert-wiki`. The default route has no name."""

    name: str
    webhook: Sequence[str] = field(default=(), repr=False)
    alerts: Path | None = None
    format: Literal["table", "jsonl", "none"] = "none"
    level: Level = "breaking"
    wiki: Sequence[str] = ()
    category: Sequence[str] = ()
    kind: Sequence[str] = ()
    country: Sequence[str] = ()
    title: Sequence[str] = ()
    mute: Sequence[str] = ()
    tz: str = "UTC"
    digest: Sequence[str] = ()
    digest_only: bool = False

    def __post_init__(self) -> None:
        for name in _LISTS:
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, (value,))
        if not re.fullmatch(r"[\w &'-]{0,60}", self.name):
            raise InputError("a route's name has up to 60 letters, digits, spaces and hyphens.")
        with blamed_on(self.name):
            for key, value, known in (("level", self.level, RANK), ("format", self.format, _FORMATS)):
                if value not in known:
                    raise InputError(f"there is no {key} {value!r}. Choose from {', '.join(known)}.")
            if _ADDRESS.search(str(self.alerts)):
                raise InputError("`alerts` names a file. Give a web address as `webhook`.")
            if self.name and not (self.webhook or self.alerts or self.format != "none"):
                raise InputError('it has no destination. Give it `webhook`, `alerts` or `format = "table"`.')
            if not self.schedule().times and self.digest_only:
                raise InputError("digests only, but no time for them. Set `digest` to a time such as 07:00.")
            Topics.named(self.category, self.kind, self.country)

    def schedule(self) -> Schedule:
        return Schedule.named(self.digest, self.tz)

    def alert_filter(self, watched: Collection[str] = ()) -> AlertFilter:
        wikis, titles = wiki_names(self.wiki), Watchlist(self.title, watched)
        if titles.mistakes and not titles:
            with blamed_on(self.name):
                raise InputError(f"nothing would be told, since {_mistake('watchlist', *titles.mistakes[0])}")
        return AlertFilter(
            level=self.level,
            wikis=[] if ALL_WIKIS in wikis else wikis,
            topics=Topics.named(self.category, self.kind, self.country),
            watchlist=titles,
            mutes=Watchlist(self.mute, watched),
        )

    def warnings(self, wanted: AlertFilter, watched: Collection[str]) -> list[str]:
        """Of the parts of its filter that can match nothing."""
        found = [
            f"{wiki} is not watched, so no story has a page there. Add it to --wiki."
            for wiki in wanted.wikis
            if watched and wiki not in watched
        ]
        for sort, mistakes in (("watchlist", wanted.watchlist.mistakes), ("mute", wanted.mutes.mistakes)):
            found += [_mistake(sort, *mistake) for mistake in mistakes[:_MISTAKES_SHOWN]]
            if len(mistakes) > _MISTAKES_SHOWN:
                found.append(f"{len(mistakes):,} {sort} entries in all can match nothing.")
        return [_about(self.name, text) for text in found]

    def fingerprint(self) -> str:
        """Changes with the choice of stories that get alerts."""
        choice = replace(self, name="", webhook=(), alerts=None, format="none", tz="UTC", digest=("0:00",))
        return blake2b(ascii(choice).encode(), digest_size=8).hexdigest()


@contextmanager
def blamed_on(name: str) -> Iterator[None]:
    """Name the route in an error, and hide any webhook's address that was put under the wrong key."""
    try:
        yield
    except InputError as error:
        raise InputError(_about(name, str(error))) from None


def _about(name: str, text: str) -> str:
    text = f"route {name!r}: {text}" if name else text
    return _ADDRESS.sub(lambda address: address[0] if address[2] else "(an address)", text)


def _mistake(sort: str, entry: str, cause: str) -> str:
    return f"the {sort} entry {entry[:_ENTRY_SHOWN]!r} can match nothing: {cause}."

"""An alert: one message about one story, or a briefing on several."""

from datetime import datetime
from typing import Literal

import msgspec

from wikiquake.model.events import Development, Event

AlertKind = Literal[
    "story", "confirmation", "breaking", "update", "correction", "retraction", "reinstatement", "briefing", "digest"
]
# These grow stale. The others put right what was told, however late.
NEWS_KINDS: tuple[AlertKind, ...] = ("story", "confirmation", "breaking", "update")


class Quote(msgspec.Struct, frozen=True, kw_only=True):
    """A sentence that an edit added and that still stands, with the addresses that it cites. It is untrusted text."""

    sentence: str
    wiki: str
    title: str
    rev_id: int
    diff_url: str | None = None
    sources: tuple[str, ...] = ()


class Withdrawal(msgspec.Struct, frozen=True, kw_only=True):
    """A claim that has fallen: the key and time of the first alert that repeated it, and its edit."""

    alert: str
    at: datetime
    diff_url: str | None = None


class Briefing(msgspec.Struct, frozen=True, kw_only=True):
    """The stories of a digest, or those that went on while nobody was watching: new ones first, by kind."""

    since: datetime
    ids: tuple[str, ...]
    # The first few of them. They are read from the store when the alert is sent, so that erasures reach them.
    events: tuple[Event, ...] = ()
    # The IANA time zone in which people are told its times.
    zone: str = "UTC"


class Alert(msgspec.Struct, frozen=True, kw_only=True):
    # The same in every attempt to deliver it, and in no other alert.
    key: str
    kind: AlertKind
    # The id of the event that was first told, which stays when stories merge.
    thread: str
    at: datetime
    event: Event
    # What an update is about.
    development: Development | None = None
    quote: Quote | None = None
    # What a correction takes back.
    withdrawn: tuple[Withdrawal, ...] = ()
    # Of a catch-up briefing or a digest, whose `event` is its first story.
    briefing: Briefing | None = None
    # The IANA time zone in which people are told its times. Programs get UTC.
    zone: str = "UTC"

"""An alert: one message about one story."""

from datetime import datetime
from typing import Literal

import msgspec

from wikiquake.events import Development, Event

AlertKind = Literal["story", "update", "retraction", "reinstatement"]


class Quote(msgspec.Struct, frozen=True, kw_only=True):
    """A sentence that an edit added and that still stands, with the addresses that it cites. It is untrusted text."""

    sentence: str
    wiki: str
    title: str
    rev_id: int
    diff_url: str | None = None
    sources: tuple[str, ...] = ()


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

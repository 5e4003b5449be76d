"""Where to resume a stream.

Wikimedia's event id holds a place in each Kafka topic: one topic for each stream and datacentre. Returned as it is,
it loses events. Its time is a millisecond past the last event's, which others may share, and an idle topic's
`offset: -1` means "from whenever you reconnect". So each topic gets a time of its own, a little rewound.
"""

import json
from contextlib import suppress
from typing import Self

import msgspec

from wikiquake.errors import InputError
from wikiquake.sources.stream.silence import Silences

FORMAT_VERSION = 1
REWIND_MILLISECONDS = 2000
_MAX_ID_BYTES = 4096


class _Place(msgspec.Struct, omit_defaults=True):
    topic: str
    partition: int | None = None
    timestamp: int | None = None
    offset: int | None = None

    @property
    def has_offset(self) -> bool:
        return self.offset is not None and self.offset >= 0


class _Versioned(msgspec.Struct):
    version: int


class Position(msgspec.Struct, kw_only=True):
    version: int = FORMAT_VERSION
    # A checksum of the address. Ids mean nothing at another one, unlike times.
    source: int
    # The second to ask from, and the one that the edit stream has reached.
    since: int | None = None
    latest: int | None = None
    # Wikimedia's id, or else any other server's.
    places: list[_Place] = []
    id: str | None = None
    # Checksums of the last moves and deletions, which a rewind must not repeat.
    told: list[int] = []
    silences: Silences = msgspec.field(default_factory=Silences)

    @classmethod
    def load(cls, text: str, source: int) -> Self:
        try:
            if msgspec.json.decode(text, type=_Versioned).version > FORMAT_VERSION:
                raise InputError("the stream's position was saved by a newer wikiquake. Upgrade it.")
            saved = msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError as error:
            raise InputError("the saved position is not that of an event stream. Use a new store.") from error
        return saved if saved.source == source else cls(source=source, since=saved.since, latest=saved.latest)

    def dump(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def since_parameter(self) -> int | None:
        if self.since is None:
            return None
        return max(1000 * self.since - (0 if self.latest is None else REWIND_MILLISECONDS), 0)

    @property
    def last_event_id(self) -> str | None:
        rewound = [
            msgspec.structs.replace(place, timestamp=max(place.timestamp - REWIND_MILLISECONDS, 0))
            if place.timestamp
            else place
            for place in self.places
        ]
        # The standard encoder writes ASCII, which a header needs.
        return json.dumps(msgspec.to_builtins(rewound), separators=(",", ":")) if rewound else self.id

    def follow(
        self, id_before: bytes | None, own_id: bytes | None, floor: int, reached: int, *, in_order: bool
    ) -> None:
        """Move to just before an event, so that it comes again and shows that nothing was skipped.

        A topic that has not been heard from resumes at the second `floor`, and none later than `reached`. Unless events
        were taken `in_order`, the id covers some that still wait, and only its times can be set back to them.
        """
        event_id = id_before or own_id
        if not event_id or len(event_id) > _MAX_ID_BYTES:
            return
        places: list[_Place] = []
        with suppress(ValueError, msgspec.DecodeError, RecursionError):
            places = msgspec.json.decode(event_id, type=list[_Place])
        if not (id_before and in_order) and (not places or any(place.has_offset for place in places)):
            return
        known = {(place.topic, place.partition): place.timestamp for place in self.places}
        for place in places:
            if place.has_offset:
                continue
            # Kafka resumes at the first event not older than asked, so any time that was seen is safe.
            times = (known.get((place.topic, place.partition)), place.timestamp)
            place.timestamp = min(
                max((at for at in times if at is not None), default=1000 * floor), 1000 * (reached + 1)
            )
            place.offset = None
        text = event_id.decode("latin-1").strip()
        self.places, self.id = places, text if not places and text.isascii() and text.isprintable() else None

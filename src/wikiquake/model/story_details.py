"""An event with what its edits show: the material of a dashboard's or a report's story."""

from collections.abc import Sequence

import msgspec

from wikiquake.model.events import Event

BIN_SECONDS = 600
# Activity is kept for this many of an event's pages, from the lead on.
CHARTED_PAGES = 30
# And from this long before its start, to show what came before.
LEAD_IN_SECONDS = 2 * 3600


class Remark(msgspec.Struct, frozen=True, kw_only=True):
    """An edit summary that tells of the news, without names. It is untrusted text."""

    text: str
    # The position of its page in the event, and its second since 1970.
    page: int
    at: int
    rev_id: int | None = None


class StoryDetails(msgspec.Struct, frozen=True, kw_only=True):
    event: Event
    # For each of the first pages, (the start of a bin in seconds since 1970, people's edits in it), in order of
    # time and without empty bins. Empty where the edits are not at hand.
    activity: Sequence[Sequence[tuple[int, int]]] = ()
    # The most edited sections, with their edits.
    sections: Sequence[tuple[str, int]] = ()
    # The most telling ones, in order of time.
    remarks: Sequence[Remark] = ()

"""An event with what its edits show: the material of a dashboard's or a report's story."""

from collections.abc import Sequence

import msgspec

from wikiquake.model.events import Event

BIN_SECONDS = 600
# Activity is kept for this many of an event's pages, from the lead on.
CHARTED_PAGES = 30
# And from this long before its start, to show what came before.
LEAD_IN_SECONDS = 2 * 3600


class StoryDetails(msgspec.Struct, frozen=True, kw_only=True):
    event: Event
    # For each of the first pages, (the start of a bin in seconds since 1970, people's edits in it), in order of
    # time and without empty bins. Empty where the edits are not at hand.
    activity: Sequence[Sequence[tuple[int, int]]] = ()
    # The most edited sections, with their edits.
    sections: Sequence[tuple[str, int]] = ()
    # The edit summaries that say most, without names. They are untrusted text.
    remarks: Sequence[str] = ()

"""After an upgrade or a change of methods: match the stories found again in the log with those already reported."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from wikiquake.live.detectors import Detectors
from wikiquake.live.dispatch import Dispatcher
from wikiquake.live.event_table import events_with_page, select_events
from wikiquake.live.store import Store
from wikiquake.model.events import Event, ranked


def reconcile(found: Mapping[str, Event], detectors: Detectors, store: Store, dispatcher: Dispatcher) -> list[Event]:
    """The events to save, so that running stories keep their ids and none is announced twice."""
    orphans = {event.id: event for event in select_events(store, "status IN ('active', 'retracted')")}
    running = [event for event in ranked(found.values()) if event.status in ("active", "retracted")]
    for event in running:
        orphans.pop(event.id, None)
    changed = []
    for event in running:
        if select_events(store, "id = ?", (event.id,)):
            continue
        if stored := next((other for other in _sharing_a_page(event, store) if other.id in orphans), None):
            detectors.adopt(event, orphans.pop(stored.id))
        elif event.status == "active":
            dispatcher.pass_over(event)
            changed.append(event)
    return changed + [replace(event, status="ended") for event in orphans.values() if event.status == "active"]


def _sharing_a_page(event: Event, store: Store) -> Iterator[Event]:
    others = (other for page in event.pages for other in events_with_page(store, page.wiki, page.title))
    return (other for other in others if other.method == event.method)

"""Background threads that deliver the queued alerts until they arrive."""

import threading
from collections.abc import Iterator, Sequence

import msgspec

from wikiquake._support.backoff import backoff_seconds
from wikiquake.live.backlog import stale_seconds
from wikiquake.live.event_table import select_events
from wikiquake.live.health import Problems
from wikiquake.live.outbox import BRIEFED
from wikiquake.live.store import Store, is_store_failure
from wikiquake.live.supervisor import FAILURES
from wikiquake.model.alerts import NEWS_KINDS, Alert, Briefing
from wikiquake.model.changes import briefing_order
from wikiquake.outputs.alerts import DeliveryError, Sink, TerminalSink

_POLL_SECONDS = 0.1
_FIRST_RETRY_SECONDS = 0.5
# An alert that fails this often for a reason other than its destination would hold up all the rest.
_MAX_FAULTS = 3
_decode = msgspec.json.Decoder(Alert).decode


def deliver(store: Store, sink: Sink, problems: Problems, stop: threading.Event) -> Iterator[None]:
    """Send one destination its alerts in order. A crash after sending repeats the alert, under the same key."""
    failures = faults = 0
    while not stop.is_set():
        row = store.sql.execute(
            """SELECT seq, body FROM deliveries JOIN alerts ON seq = alert
            WHERE destination = ? ORDER BY alert LIMIT 1""",
            (sink.id,),
        ).fetchone()
        if row is None:
            yield
            stop.wait(_POLL_SECONDS)
            continue
        refused, settled = False, [row[0]]
        try:
            alert = _decode(row[1])
            if _is_stale(alert, stale := stale_seconds(store)):
                alert, settled = _caught_up(store, sink, stale)
            if completed := _completed(alert, store):
                sink.send(completed)
                problems.report(sink.name, None, reporter=sink.id)
        except FAILURES as error:
            if is_store_failure(error):
                raise
            if isinstance(error.__cause__, BrokenPipeError) and isinstance(sink, TerminalSink):
                raise error.__cause__ from None
            if isinstance(error, DeliveryError):
                failure = error
            else:
                faults += 1
                # Its message could quote a secret address.
                failure = DeliveryError(f"An alert failed ({type(error).__name__}).", permanent=faults >= _MAX_FAULTS)
            outcome = "That alert is given up." if failure.permanent else "Retrying."
            problems.report(sink.name, f"{failure} {outcome}", reporter=sink.id)
            if not failure.permanent:
                failures += 1
                stop.wait(max(backoff_seconds(failures, _FIRST_RETRY_SECONDS), failure.retry_after or 0))
                continue
            refused = True
        failures = faults = 0
        with store.transaction():
            store.set(refused=store.get("refused", 0) + refused)
            for seq in settled:
                store.sql.execute("DELETE FROM deliveries WHERE destination = ? AND alert = ?", (sink.id, seq))
                store.sql.execute(
                    "DELETE FROM alerts WHERE seq = ? AND seq NOT IN (SELECT alert FROM deliveries)", (seq,)
                )
        yield


def _is_stale(alert: Alert, stale: range) -> bool:
    return alert.kind in NEWS_KINDS and int(alert.at.timestamp()) in stale


def _caught_up(store: Store, sink: Sink, stale: range) -> tuple[Alert, list[int]]:
    """One briefing for the news that grew old while it waited, and the alerts that it stands for."""
    query = "SELECT seq, body FROM deliveries JOIN alerts ON seq = alert WHERE destination = ? ORDER BY alert"
    waiting = ((seq, _decode(body)) for seq, body in store.sql.execute(query, (sink.id,)).fetchall())
    old = {seq: alert for seq, alert in waiting if _is_stale(alert, stale)}
    latest, until = {alert.event.id: alert for alert in old.values()}, max(alert.at for alert in old.values())
    since = min(alert.event.detected_at if alert.kind == "story" else alert.at for alert in old.values())
    ids = tuple(event.id for event in briefing_order((alert.event for alert in latest.values()), since))
    first = latest[ids[0]]
    briefing = Briefing(since=since, ids=ids, zone=first.zone)
    key = f"{first.thread}-briefing-{int(until.timestamp())}"
    alert = Alert(key=key, kind="briefing", thread=first.thread, at=until, event=first.event, briefing=briefing)
    return alert, list(old)


def _completed(alert: Alert, store: Store) -> Alert | None:
    """A briefing tells of the stories that still stand. With none, there is nothing to send."""
    if alert.briefing is None:
        return alert
    stands = "SELECT 1 FROM events WHERE id = ? AND status != 'retracted'"
    ids = tuple(id_ for id_ in alert.briefing.ids if store.sql.execute(stands, (id_,)).fetchone())
    # Only those that it was to name are followed up if they are retracted.
    named = [id_ for id_ in alert.briefing.ids[:BRIEFED] if id_ in ids] or ids[:1]
    events = tuple(event for id_ in named for event in select_events(store, "id = ?", (id_,)))
    if not events:
        return None
    briefing = msgspec.structs.replace(alert.briefing, ids=ids, events=events)
    return msgspec.structs.replace(alert, event=events[0], briefing=briefing)


def undelivered(store: Store, sinks: Sequence[Sink]) -> int:
    query = "SELECT count(*) FROM deliveries WHERE destination = ?"
    return sum(store.sql.execute(query, (sink.id,)).fetchone()[0] for sink in sinks)

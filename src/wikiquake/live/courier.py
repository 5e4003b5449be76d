"""Background threads that complete the queued alerts with a quote, and deliver them until they arrive."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence

import msgspec

from wikiquake._support.backoff import backoff_seconds
from wikiquake.live.backlog import stale_seconds
from wikiquake.live.event_table import save_quote, select_events
from wikiquake.live.health import Problems
from wikiquake.live.moves import titles_of
from wikiquake.live.outbox import BRIEFED
from wikiquake.live.store import Store, is_store_failure
from wikiquake.live.supervisor import FAILURES, cause_of
from wikiquake.model.alerts import Alert, Briefing, Quote
from wikiquake.model.events import Page
from wikiquake.outputs.alerts import DeliveryError, Sink, TerminalSink

Revisions = Sequence[tuple[int, int | None]]
FindQuote = Callable[[str, str, Revisions], Quote | None]
"""A sentence from some revisions of a wiki's page. Raises OSError when the wiki cannot be asked."""

_POLL_SECONDS = 0.1
_FIRST_RETRY_SECONDS = 0.5
# An alert that fails this often for a reason other than its destination would hold up all the rest.
_MAX_FAULTS = 3
# An alert that is to wait longer was queued by a clock that has since been put back.
_LONGEST_WAIT_SECONDS = 60
_QUOTED_REVISIONS = 4
_QUOTED_SECONDS = {"story": 12 * 3600, "update": 2 * 3600}
_decode = msgspec.json.Decoder(Alert).decode


def deliver(store: Store, sink: Sink, problems: Problems, stop: threading.Event) -> Iterator[None]:
    """Send one destination its alerts in order. A crash after sending repeats the alert, under the same key."""
    failures = faults = 0
    while not stop.is_set():
        row = store.sql.execute(
            """SELECT seq, ready_at, body FROM deliveries JOIN alerts ON seq = alert
            WHERE destination = ? ORDER BY alert LIMIT 1""",
            (sink.id,),
        ).fetchone()
        if row is None or 0 < row[1] - time.time() < _LONGEST_WAIT_SECONDS:
            yield
            stop.wait(_POLL_SECONDS)
            continue
        refused, settled = False, [row[0]]
        try:
            alert = _decode(row[2])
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
    return alert.kind in ("story", "update") and int(alert.at.timestamp()) in stale


def _caught_up(store: Store, sink: Sink, stale: range) -> tuple[Alert, list[int]]:
    """One briefing for the news that grew old while it waited, and the alerts that it stands for."""
    query = "SELECT seq, body FROM deliveries JOIN alerts ON seq = alert WHERE destination = ? ORDER BY alert"
    waiting = ((seq, _decode(body)) for seq, body in store.sql.execute(query, (sink.id,)).fetchall())
    old = {seq: alert for seq, alert in waiting if _is_stale(alert, stale)}
    ranked = sorted(old.values(), key=lambda alert: -alert.event.score)
    biggest, times = ranked[0], [alert.at for alert in ranked]
    briefing = Briefing(since=min(times), ids=tuple(dict.fromkeys(alert.event.id for alert in ranked)))
    key = f"{biggest.thread}-briefing-{int(max(times).timestamp())}"
    alert = Alert(
        key=key, kind="briefing", thread=biggest.thread, at=max(times), event=biggest.event, briefing=briefing
    )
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


def readdress(store: Store, sinks: Sequence[Sink]) -> int:
    """A new destination inherits what waits for one that has gone, as when an address is corrected.

    Returns how many alerts are still for a destination that is not there.
    """
    present, known = [sink.id for sink in sinks], store.get("destinations", [])
    gone = "FROM deliveries WHERE destination NOT IN (SELECT value FROM json_each(?))"
    new = [destination for destination in present if destination not in known]
    for destination in new:
        store.sql.execute(
            f"INSERT OR IGNORE INTO deliveries SELECT ?, alert {gone}", (destination, json.dumps(present))
        )
    if new:
        store.sql.execute(f"DELETE {gone}", (json.dumps(present),))
    store.set(destinations=present)
    return int(store.sql.execute(f"SELECT count(*) {gone}", (json.dumps(present),)).fetchone()[0])


def undelivered(store: Store, sinks: Sequence[Sink]) -> int:
    query = "SELECT count(*) FROM deliveries WHERE destination = ?"
    return sum(store.sql.execute(query, (sink.id,)).fetchone()[0] for sink in sinks)


def add_quotes(store: Store, find_quote: FindQuote, problems: Problems, stop: threading.Event) -> Iterator[None]:
    """An alert whose wait has run out goes without a quote, and is not changed afterwards."""
    while not stop.is_set():
        row = store.sql.execute(
            "SELECT seq, body FROM alerts WHERE ready_at > ? ORDER BY seq", (time.time(),)
        ).fetchone()
        if row is None:
            yield
            stop.wait(_POLL_SECONDS)
            continue
        alert, quote = _decode(row[1]), None
        part = f"quotes on {_quoted_page(alert).wiki}"
        try:
            quote = _quote_for(alert, store, find_quote)
            problems.report(part, None)
        except FAILURES as error:
            problems.report(part, f"{cause_of(error)}. Alerts go without them.")
        with store.transaction():
            # The wiki may have hidden the revision while it was being fetched.
            if (
                quote
                and store.sql.execute(
                    "SELECT 1 FROM erased WHERE wiki = ? AND rev_id = ?", (quote.wiki, quote.rev_id)
                ).fetchone()
            ):
                quote = None
            if quote:
                save_quote(store, alert.event.id, int(alert.at.timestamp()), quote)
            waiting = store.sql.execute(
                "SELECT body FROM alerts WHERE seq = ? AND ready_at > ?", (row[0], time.time())
            ).fetchone()
            if waiting:
                body = msgspec.json.encode(msgspec.structs.replace(_decode(waiting[0]), quote=quote))
                store.sql.execute("UPDATE alerts SET body = ?, ready_at = 0 WHERE seq = ?", (body, row[0]))
        yield


def _quoted_page(alert: Alert) -> Page:
    named = [page for page in alert.event.pages if alert.development and page.title in alert.development.summary]
    return max(named, key=lambda page: len(page.title), default=alert.event.pages[0])


def _quote_for(alert: Alert, store: Store, find_quote: FindQuote) -> Quote | None:
    """From the largest recent additions to the page that the alert is about."""
    page = _quoted_page(alert)
    since = alert.at.timestamp() - _QUOTED_SECONDS[alert.kind]
    revisions = store.sql.execute(
        """SELECT rev_id, parent_id FROM edits
        WHERE title IN (SELECT value FROM json_each(?)) AND wiki = ? AND namespace = 0
            AND timestamp >= ? * 1000000 AND rev_id IS NOT NULL
            AND bot IS NOT 1 AND coalesce(delta, 1) > 0 AND coalesce(comment, '') NOT LIKE 'Reverted%'
            AND rev_id NOT IN (SELECT rev_id FROM quotes WHERE quotes.wiki = edits.wiki AND event = ?)
        ORDER BY delta DESC LIMIT ?""",
        (json.dumps(titles_of(store, page.wiki, page.title)), page.wiki, since, alert.event.id, _QUOTED_REVISIONS),
    ).fetchall()
    return find_quote(page.wiki, page.title, revisions) if revisions else None

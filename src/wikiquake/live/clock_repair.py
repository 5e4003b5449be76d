"""Setting back a store whose clock is ahead of its source's, which would make every edit late until then."""

from msgspec.structs import replace

from wikiquake.live.event_table import save_event, select_events
from wikiquake.live.store import Store
from wikiquake.model.events import moment
from wikiquake.sources.feed import REREAD_SECONDS

_MICROSECONDS = 1_000_000


def set_back(store: Store, now: int) -> None:
    """To no later than the second `now`. Detection must then be rebuilt from the log."""
    sql, present, reread_from = store.sql, now * _MICROSECONDS, now - REREAD_SECONDS
    sound = sql.execute("SELECT seq, known_at FROM edits WHERE known_at <= ? ORDER BY seq DESC", (present,)).fetchone()
    last_sound, known_at = sound or (0, reread_from * _MICROSECONDS)
    for seq, timestamp in sql.execute("SELECT seq, timestamp FROM edits WHERE seq > ?", (last_sound,)).fetchall():
        dated = timestamp if timestamp <= present else known_at
        known_at = max(known_at, dated)
        sql.execute("UPDATE edits SET timestamp = ?, known_at = ? WHERE seq = ?", (dated, known_at, seq))
    sql.execute("UPDATE edits SET claims_at = known_at WHERE claims_at > ?", (present,))
    sql.execute("DELETE FROM checkpoint")
    sql.execute("DELETE FROM activity WHERE bin > ?", (now,))
    sql.execute("UPDATE threads SET told_until = min(told_until, ?)", (now,))
    latest = moment(now)
    for event in select_events(store, "max(end, detected_at) > ?", (now,)):
        times = {name: min(getattr(event, name), latest) for name in ("start", "end", "detected_at")}
        developments = tuple(item for item in event.developments if item.at <= latest)
        save_event(store, replace(event, developments=developments, **times))
    pruned_before = store.get("pruned_before")
    store.set(
        closed=None, made_by="a clock that was ahead", pruned_before=pruned_before and min(pruned_before, reread_from)
    )

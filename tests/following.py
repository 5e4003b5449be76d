"""Follow a stream from a test."""

import threading
import time
from contextlib import closing
from datetime import UTC, datetime

import polars as pl

from wikiquake.model.edits import conform
from wikiquake.sources.stream import EventStream

T0 = 1_700_000_000


def edits_at(seconds, first=1, wiki="enwiki"):
    rows = [
        {
            "timestamp": datetime.fromtimestamp(T0 + second, UTC),
            "wiki": wiki,
            "namespace": number % 2,
            "title": f"{'Talk:' * (number % 2)}Café {number % 7}",
            "user": f"Editor {number}" if number % 5 else None,
            "new": False,
            "delta": number % 9 - 4,
            "size": 100,
            "comment": f"one\u2028two\u0085{number}",
            "rev_id": number,
        }
        for number, second in enumerate(seconds, first)
    ]
    return conform(pl.DataFrame(rows))


def follow(url, done, position=None, **options):
    """The batches up to the one that makes `done(batches)` true."""
    stream = EventStream(url, **{"backoff": (0.002, 0.01)} | options)
    batches, deadline = [], time.monotonic() + 30
    with closing(stream.batches(position, threading.Event())) as source:
        for batch in source:
            batches.append(batch)
            if done(batches):
                break
            assert time.monotonic() < deadline, batch
    return batches


def revisions(batches):
    return [rev_id for batch in batches for rev_id in batch.edits["rev_id"]]


def has(*rev_ids):
    return lambda batches: set(rev_ids) <= set(revisions(batches))


def saved(batches):
    return next(batch.position for batch in reversed(batches) if batch.position)


def gaps(batches):
    return [gap for batch in batches for gap in batch.gaps]

"""A store's state in Prometheus's format."""

from typing import get_args

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Enum, Gauge, generate_latest

from wikiquake.live.health import State
from wikiquake.web.catalogue import Overview

METRICS_TYPE = CONTENT_TYPE_LATEST


def metrics(overview: Overview, clients: int) -> bytes:
    registry, status = CollectorRegistry(), overview.status
    Enum("wikiquake_state", "What the watch is doing", states=get_args(State), registry=registry).state(status.state)
    received = Counter("wikiquake_edits", "Edits received, by what became of them", ["fate"], registry=registry)
    for fate, name in (("stored", "edits"), ("copy", "copies"), ("malformed", "malformed"), ("too_old", "too_old")):
        received.labels(fate).inc(status.counts.get(name, 0))
    gauges = {
        "events": ("Events stored, less the merged", sum(count for _, count in overview.days)),
        "clock_timestamp_seconds": ("Up to when edits have been read", status.clock.timestamp() if status.clock else 0),
        "problems": ("Current problems", len(status.problems)),
        "gaps": ("Spans whose edits are missing", len(status.gaps)),
        "pending_alerts": ("Alerts not yet delivered", status.pending_alerts),
        "refused_alerts": ("Alerts that a webhook refused", status.refused_alerts),
        "live_clients": ("Clients following changes", clients),
    }
    for name, (meaning, value) in gauges.items():
        Gauge(f"wikiquake_{name}", meaning, registry=registry).set(value)
    # A new registry would date each counter's birth to this request.
    return b"".join(line for line in generate_latest(registry).splitlines(True) if b"_created" not in line)

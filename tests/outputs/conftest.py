from datetime import date

import pytest
from planted import at

from wikiquake.model.detection import Detection, InputSummary, Manifest
from wikiquake.model.events import Development, Edge, Event, Page
from wikiquake.model.wikis import page_url


def _event(title="Velmora earthquake", others=("Velmora", "Velmora Fault"), **fields):
    pages = [
        Page(wiki="enwiki", title=name, url=page_url("enwiki", name), edits=61 // rank, editors=20 // rank)
        for rank, name in enumerate((title, *others), 1)
    ]
    defaults = {
        "id": "00000000000000a1",
        "method": "fused",
        "score": 15.4,
        "confidence": 0.98,
        "level": "breaking",
        "category": "disaster",
        "flags": ("contested", "already_running"),
        "start": at(14),
        "end": at(700),
        "detected_at": at(41),
        "pages": tuple(pages),
        "developments": (Development(at=at(130), summary="Aftershock", diff_url="https://wiki.example/?diff=7"),),
        "edges": tuple(Edge(0, position, "coedit", 2.5) for position in range(1, len(pages))),
        "evidence": ("20 editors in 11 hours", "17 of them focused on this story"),
    }
    return Event(title=title, **defaults | fields)


def _detection(*events, **fields):
    defaults = {
        "version": "1.2.3",
        "method": "fused",
        "parameters": {"threshold": 0.5},
        "inputs": (InputSummary(name="edits.csv", format="csv", edits=1200),),
        "edits": {"enwiki": {date(2031, 3, 4): 1200}},
    }
    return Detection(events, Manifest(**defaults | fields))


@pytest.fixture
def event():
    """Makes an event with every field filled in."""
    return _event


@pytest.fixture
def detection():
    """Makes a detection of the given events."""
    return _detection

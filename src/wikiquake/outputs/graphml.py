"""Events as one GraphML graph. A page has a node in each of its events, so that events stay apart."""

from collections.abc import Iterable, Iterator
from html import escape

from wikiquake.model.detection import Detection
from wikiquake.model.events import Event
from wikiquake.outputs.flat import EVENT_FIELDS, NEWS_FIELDS, Value
from wikiquake.outputs.untrusted import plain

_FIELDS = EVENT_FIELDS | NEWS_FIELDS
_EVENT_KEYS = [f"event_{name}" for name in _FIELDS]
# Gephi and Cytoscape show a node's `label`.
_PAGE_KEYS = ("label", "wiki", "url", "page_id", "item", "edits", "editors", "lead")
_KEYS = {"graph": ("format_version",), "node": (*_PAGE_KEYS, *_EVENT_KEYS), "edge": ("kind", "weight")}
_TYPES = {
    **dict.fromkeys(("format_version", "page_id", "edits", "editors"), "long"),
    **dict.fromkeys(("event_score", "event_confidence", "weight"), "double"),
    "lead": "boolean",
}


def render(detection: Detection) -> bytes:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">']
    lines += [
        f'<key id="{key}" for="{owner}" attr.name="{key}" attr.type="{_TYPES.get(key, "string")}"/>'
        for owner, keys in _KEYS.items()
        for key in keys
    ]
    lines += ['<graph edgedefault="undirected">', _data(_KEYS["graph"], [detection.manifest.format_version])]
    for rank, event in enumerate(detection, 1):
        lines += _story(rank, event)
    return "\n".join([*lines, "</graph>", "</graphml>", ""]).encode()


def _story(rank: int, event: Event) -> Iterator[str]:
    shared = _data(_EVENT_KEYS, [field(event) for field in _FIELDS.values()])
    for position, page in enumerate(event.pages):
        lead = "false" if position else "true"
        own = _data(
            _PAGE_KEYS, (page.title, page.wiki, page.url, page.page_id, page.item, page.edits, page.editors, lead)
        )
        yield f'<node id="e{rank}p{position}">{own}{shared}</node>'
    for edge in event.edges:
        ends = f'source="e{rank}p{edge.source}" target="e{rank}p{edge.target}"'
        yield f"<edge {ends}>{_data(_KEYS['edge'], (edge.kind, edge.weight))}</edge>"


def _data(keys: Iterable[str], values: Iterable[Value]) -> str:
    return "".join(
        f'<data key="{key}">{escape(plain(value), quote=False) if isinstance(value, str) else value}</data>'
        for key, value in zip(keys, values, strict=True)
        if value is not None
    )

"""Find real-world events in Wikipedia's edits. Start with `detect`; docs/python.md is the guide."""

from importlib import import_module
from typing import TYPE_CHECKING

from wikiquake._support.version import __version__
from wikiquake.errors import InputError, SkippedRowsWarning

if TYPE_CHECKING:
    from wikiquake._support.credentials import Credentials
    from wikiquake.batch.api import detect, edits_of, read_edits
    from wikiquake.batch.history import history
    from wikiquake.evaluation.comparison import evaluate_labels, evaluate_portal
    from wikiquake.evaluation.lineup import compare
    from wikiquake.evaluation.simulation import Simulation, simulate
    from wikiquake.extraction import extract
    from wikiquake.fetching import fetch
    from wikiquake.fetching.downloads import download
    from wikiquake.knowledge import build_index
    from wikiquake.live.routes import Route
    from wikiquake.live.running import watch
    from wikiquake.live.settings import WatchSettings
    from wikiquake.model.detection import Detection, Manifest
    from wikiquake.model.events import Development, Edge, Event, Page
    from wikiquake.outputs import write_events
    from wikiquake.saved import read_events
    from wikiquake.web.server import dashboard

__all__ = [
    "Credentials",
    "Detection",
    "Development",
    "Edge",
    "Event",
    "InputError",
    "Manifest",
    "Page",
    "Route",
    "Simulation",
    "SkippedRowsWarning",
    "WatchSettings",
    "__version__",
    "build_index",
    "compare",
    "dashboard",
    "detect",
    "download",
    "edits_of",
    "evaluate_labels",
    "evaluate_portal",
    "extract",
    "fetch",
    "history",
    "read_edits",
    "read_events",
    "simulate",
    "watch",
    "write_events",
]

# Loaded on first use, so that `wikiquake --help` does not wait for Polars.
_HOMES = {
    **dict.fromkeys(("detect", "edits_of", "read_edits"), "batch.api"),
    **dict.fromkeys(("Detection", "Manifest"), "model.detection"),
    **dict.fromkeys(("Simulation", "simulate"), "evaluation.simulation"),
    **dict.fromkeys(("Development", "Edge", "Event", "Page"), "model.events"),
    "Credentials": "_support.credentials",
    "build_index": "knowledge",
    **dict.fromkeys(("evaluate_labels", "evaluate_portal"), "evaluation.comparison"),
    "compare": "evaluation.lineup",
    "dashboard": "web.server",
    "download": "fetching.downloads",
    "extract": "extraction",
    "read_events": "saved",
    "fetch": "fetching",
    "history": "batch.history",
    "Route": "live.routes",
    "watch": "live.running",
    "WatchSettings": "live.settings",
    "write_events": "outputs",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

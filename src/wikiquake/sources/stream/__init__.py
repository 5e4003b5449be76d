"""Wikimedia's EventStreams, or any server of the same events, as a live feed."""

from wikiquake.sources.stream.client import EventStream

__all__ = ["EventStream"]

"""Edits from any MediaWiki's Action API: a past period's, or new ones as they come."""

from wikiquake.sources.api.listing import read_period
from wikiquake.sources.api.poller import Poller
from wikiquake.sources.api.site import Site

__all__ = ["Poller", "Site", "read_period"]

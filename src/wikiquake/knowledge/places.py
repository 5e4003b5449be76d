"""Where the index and the cache are kept unless the user says otherwise."""

import os
from pathlib import Path

import platformdirs


def default_index() -> Path:
    chosen = os.environ.get("WIKIQUAKE_INDEX")
    return Path(chosen) if chosen else platformdirs.user_data_path("wikiquake", appauthor=False) / "knowledge.index"


def default_cache() -> Path:
    chosen = os.environ.get("WIKIQUAKE_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("wikiquake", appauthor=False)

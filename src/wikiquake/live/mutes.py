"""Stories that a person has muted: no route is told more news of them.

They are empty files in a folder beside the store, so that a dashboard can mute without writing to the store.
"""

from hashlib import blake2b
from pathlib import Path


def mute(store_path: Path, event_id: str) -> None:
    marker = _marker(store_path, event_id)
    marker.parent.mkdir(exist_ok=True)
    marker.touch()


def unmute(store_path: Path, event_id: str) -> None:
    _marker(store_path, event_id).unlink(missing_ok=True)


def is_muted(store_path: Path, event_id: str) -> bool:
    return _marker(store_path, event_id).exists()


def _marker(store_path: Path, event_id: str) -> Path:
    """An id may come from a request, so it is never part of a path."""
    return Path(f"{store_path.resolve()}.mutes", blake2b(ascii(event_id).encode(), digest_size=16).hexdigest())

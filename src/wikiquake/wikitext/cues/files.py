"""The cue files in force in this process: the packaged ones, and a user's own."""

import tomllib
from collections.abc import Callable
from functools import cache, partial
from hashlib import blake2b
from importlib.resources import files
from typing import Any, NamedTuple, Protocol, TypeVar


class CueFile(NamedTuple):
    language: str
    cues: dict[str, Any]


class _Cached(Protocol):
    def cache_clear(self) -> None: ...


_R = TypeVar("_R")
_C = TypeVar("_C", bound=_Cached)
_own: list[CueFile] = []
_caches: list[_Cached] = []


def depends_on_cues(cached: _C) -> _C:
    """Has a function's cache emptied when the cues change."""
    _caches.append(cached)
    return cached


def cue_files() -> list[CueFile]:
    return [*packaged_cues().values(), *_own]


def own_cues() -> list[CueFile]:
    return _own.copy()


def own_cues_digest() -> str:
    """Empty without a user's files."""
    return blake2b(repr(_own).encode(), digest_size=8).hexdigest() if _own else ""


def with_these_cues(task: Callable[..., _R]) -> Callable[..., _R]:
    """The task for another process, which may not see the files, or may have had other cues before."""
    return partial(_run_with, own_cues(), task)


def _run_with(own: list[CueFile], task: Callable[..., _R], *arguments: Any) -> _R:
    put_in_force(own)
    return task(*arguments)


def put_in_force(own: list[CueFile]) -> None:
    if own != _own:
        _own[:] = own
        for cached in _caches:
            cached.cache_clear()


@cache
def packaged_cues() -> dict[str, CueFile]:
    paths = sorted((path for path in files(__package__).iterdir() if path.name.endswith(".toml")), key=str)
    found = (CueFile(path.name.removesuffix(".toml"), tomllib.loads(path.read_text("utf-8"))) for path in paths)
    return {file.language: file for file in found}

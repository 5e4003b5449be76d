"""A user's own cue files, read and checked."""

import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

import polars as pl

from wikiquake.errors import InputError
from wikiquake.wikitext.cues.files import CueFile, own_cues, packaged_cues, put_in_force

CuePaths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
_MAX_BYTES = 256 << 10
_P = ParamSpec("_P")
_R = TypeVar("_R")


@contextmanager
def using_cues(paths: CuePaths) -> Iterator[None]:
    """Adds the files' cues for the whole process, meanwhile."""
    given = [_load(Path(path)) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths or ())]
    if not given:
        yield
        return
    before = own_cues()
    put_in_force(given)
    try:
        yield
    finally:
        put_in_force(before)


def takes_cues(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Runs a function under the files of its `cues` keyword."""

    @wraps(function)
    def run(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        with using_cues(cast("CuePaths", kwargs.get("cues"))):
            return function(*args, **kwargs)

    return run


def _load(path: Path) -> CueFile:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise ValueError(f"it holds over {_MAX_BYTES >> 10} KiB")
        cues = tomllib.loads(content.decode("utf-8-sig"))
        for key, value in cues.items():
            _check(key, value)
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"--cues {path}: {cause}. Give a TOML file with keys of wikiquake's cues/en.toml.") from None
    return CueFile(path.stem, cues)


def _check(key: str, value: object) -> None:
    model = packaged_cues()["en"].cues.get(key)
    if model is None:
        raise ValueError(f"there is no cue {key!r}")
    if isinstance(model, str):
        if not isinstance(value, str) or "*" in map(str.strip, value.split(",")):
            raise ValueError(f"{key} takes one text, of phrases between commas")
        return
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f"{key} takes a list of regular expressions")
    for pattern in value:
        try:
            re.compile(pattern)
            # Twice, since it is joined to others, and a group's name may not repeat.
            joined = re.compile(f"(?i:{pattern}|{pattern})")
            pl.Series([""]).str.contains(joined.pattern)
        except (re.error, OverflowError, pl.exceptions.PolarsError):
            raise ValueError(f"{pattern!r} in {key} is no regular expression for both Python and Polars") from None
        if joined.search(""):
            raise ValueError(f"{pattern!r} in {key} matches empty text")

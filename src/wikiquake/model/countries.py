"""Countries' codes and names, by the table that `scripts/make_places.py` writes."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Literal

import msgspec

from wikiquake.errors import InputError

Sort = Literal["countries", "demonyms", "places"]


@cache
def place_table() -> dict[str, msgspec.Raw]:
    return msgspec.json.decode(files(__package__).joinpath("places.json").read_bytes(), type=dict[str, msgspec.Raw])


def place_names(language: str, sort: Sort) -> Iterator[tuple[str, str]]:
    for code, names in msgspec.json.decode(place_table()[language])[sort].items():
        yield from ((name, code) for name in names.split("|"))


@cache
def country_names() -> dict[str, str]:
    """Each ISO 3166 code with its country's English name."""
    return {code: name for name, code in reversed(list(place_names("en", "countries")))}


@cache
def _codes_by_name() -> dict[str, str]:
    named = {name.casefold(): code for name, code in place_names("en", "countries")}
    return named | {code.casefold(): code for code in country_names()}


def country_code(name: str) -> str:
    """The code for a code or an English name, in any case."""
    if (code := _codes_by_name().get(" ".join(name.split()).casefold())) is None:
        raise InputError(f"there is no country {name[:40]!r}. Give a code such as FR, or a name such as France.")
    return code

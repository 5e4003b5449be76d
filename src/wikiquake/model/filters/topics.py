"""Choosing events by category, kind and country, in memory and in a store."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Self

from wikiquake.errors import InputError
from wikiquake.model.claims import KINDS
from wikiquake.model.countries import country_code
from wikiquake.model.events import CATEGORIES, Event

NONE = "none"
# The store's indexes hold these very expressions. A store of format 1 answers them too, from the events themselves.
_KIND, _COUNTRIES = (f"json_extract(CAST(body AS TEXT), '$.{field}')" for field in ("kind", "countries"))


@dataclass(frozen=True)
class Topics:
    """An event must have one value of each sort that is given. `NONE` stands for having none of that sort."""

    categories: Collection[str] = ()
    kinds: Collection[str] = ()
    countries: Collection[str] = ()

    @classmethod
    def named(cls, categories: Iterable[str] = (), kinds: Iterable[str] = (), countries: Iterable[str] = ()) -> Self:
        """From what a user typed, in any case and with commas between values."""
        return cls(
            _among(categories, CATEGORIES, "category"),
            _among(kinds, KINDS, "kind"),
            tuple(map(country_choice, _split(countries))),
        )

    def include(self, event: Event) -> bool:
        return (
            (not self.categories or (event.category or NONE) in self.categories)
            and (not self.kinds or (event.kind or NONE) in self.kinds)
            and (not self.countries or any(code in self.countries for code in event.countries or [NONE]))
        )

    def conditions(self) -> list[tuple[str, object]]:
        """As `include`, in SQL on the table of events, each with its one value."""
        tests = (
            (f"instr(?, '|' || coalesce(category, '{NONE}') || '|')", self.categories),
            (f"instr(?, '|' || coalesce({_KIND}, '{NONE}') || '|')", self.kinds),
            (
                f"""EXISTS (SELECT 1 FROM json_each(coalesce(nullif({_COUNTRIES}, '[]'), '["{NONE}"]'))"""
                " WHERE instr(?, '|' || value || '|'))",
                self.countries,
            ),
        )
        return [(test, f"|{'|'.join(chosen)}|") for test, chosen in tests if chosen]


ALL_TOPICS = Topics()


def country_choice(name: str) -> str:
    return NONE if name.strip().lower() == NONE else country_code(name)


def _split(given: Iterable[str]) -> list[str]:
    return [name.strip() for several in ([given] if isinstance(given, str) else given) for name in several.split(",")]


def _among(given: Iterable[str], known: Collection[str], sort: str) -> tuple[str, ...]:
    names = tuple(name.lower() for name in _split(given))
    if unknown := [name for name in names if name not in (*known, NONE)]:
        raise InputError(f"there is no {sort} {unknown[0]!r}. Choose from {', '.join(known)}, {NONE}.")
    return names

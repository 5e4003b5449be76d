"""Which events a request asks for, as its URL says it and as the store is asked."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Literal
from urllib.parse import urlencode

from pydantic import AfterValidator, BaseModel, Field, model_validator

from wikiquake.errors import InputError
from wikiquake.model.claims import Kind
from wikiquake.model.countries import country_names
from wikiquake.model.events import Category, Level, Status
from wikiquake.model.filters.search import search_terms
from wikiquake.model.filters.topics import Topics, country_choice
from wikiquake.model.wikis import database_name

DAY = 24 * 3600
_FILTERS = ("q", "category", "kind", "country", "level", "status", "wiki", "method", "day", "since")


def midnight(day: date) -> int:
    return int(datetime.combine(day, time(), UTC).timestamp())


def _not_a_bare_year(since: datetime | None) -> datetime | None:
    """A bare year would be read as seconds since 1970."""
    if since and since.year == 1970 and since.time() != time():
        raise ValueError("write a time such as 2031-03-04T06:00Z")
    return since


def _country(name: str | None) -> str | None:
    try:
        return name and country_choice(name)
    except InputError as error:
        raise ValueError(str(error)) from None


class Query(BaseModel, frozen=True, extra="forbid"):
    """Which events, in which order. Every field is a parameter of the URL."""

    q: Annotated[
        str | None, Field(max_length=200, description="Words that the titles, headline or sections must all hold.")
    ] = None
    category: Literal[Category, "none"] | None = None
    kind: Literal[Kind, "none"] | None = None
    country: Annotated[
        str | None, Field(description="An ISO 3166 code, an English name, or none."), AfterValidator(_country)
    ] = None
    level: Annotated[Level | None, Field(description="Only this level. By default, any but tip.")] = None
    status: Annotated[Status | None, Field(description="By default, any but merged.")] = None
    wiki: Annotated[str | None, Field(max_length=64, description="With a page on this wiki.")] = None
    method: Annotated[str | None, Field(max_length=32)] = None
    day: Annotated[date | None, Field(description="Running on this UTC day.")] = None
    since: Annotated[
        datetime | None, Field(description="With an edit since this time."), AfterValidator(_not_a_bare_year)
    ] = None
    sort: Annotated[
        Literal["rising", "score", "newest"] | None,
        Field(description="By default rising, or for a day, by that day's activity."),
    ] = None
    limit: Annotated[int, Field(ge=1, le=200)] = 30
    offset: Annotated[int, Field(ge=0, le=10**7)] = 0

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, object]) -> dict[str, object]:
        """A form sends its empty fields too."""
        return {name: value for name, value in given.items() if str(value).strip()}

    def but(self, **changes: object) -> "Query":
        return self.model_copy(update=changes)

    def address(self, path: str = "/", **changes: object) -> str:
        fields = self.model_dump(mode="json", exclude_defaults=True) | changes
        return f"{path}?{urlencode({name: value for name, value in fields.items() if value})}".removesuffix("?")

    def filter_words(self) -> list[str]:
        """The filters, for a person."""
        words = {
            "q": f"“{self.q}”",
            "country": country_names().get(self.country or "", self.country),
            "since": self.since and f"since {self.since.isoformat(' ', 'minutes')}",
        }
        chosen = ((name, value) for name in _FILTERS if (value := getattr(self, name)))
        return [
            f"no {name}" if value == "none" and name != "q" else str(words.get(name, value)) for name, value in chosen
        ]

    def where(self, searched: str) -> tuple[str, list[object]]:
        """SQL on the table of events, and its values. `searched` is the SQL for an event's search text."""
        equal = {"level": self.level, "method": self.method, "status": self.status}
        conditions: list[tuple[str, object]] = [(f"{name} = ?", value) for name, value in equal.items() if value]
        if self.day:
            conditions += [("end >= ?", midnight(self.day)), ("start < ?", midnight(self.day) + DAY)]
        if self.since:
            conditions.append(("end >= ?", self.since.replace(tzinfo=self.since.tzinfo or UTC).timestamp()))
        if self.q:
            # Punctuation alone finds nothing.
            conditions += [(f"instr({searched}, ?)", term) for term in search_terms(self.q) or ["?"]]
        conditions += Topics(
            *([value] if value else [] for value in (self.category, self.kind, self.country))
        ).conditions()
        if not self.level:
            conditions.append(("level != ?", "tip"))
        if not self.status:
            conditions.append(("status != ?", "merged"))
        if self.wiki:
            conditions.append(("instr(wikis, ?)", f"|{database_name(self.wiki)}|"))
        return " AND ".join(condition for condition, _ in conditions), [value for _, value in conditions]

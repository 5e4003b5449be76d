"""The dashboard's pages. A live page updates by fetching itself again, so their costly parts are cached."""

import threading
from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache, partial
from http import HTTPStatus
from typing import Annotated, Literal, get_args
from urllib.parse import urlencode

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from pydantic import Field, ValidationError

from wikiquake.evaluation.judging import Judgements
from wikiquake.model.events import Level, Status
from wikiquake.outputs.html.templating import asset, fill
from wikiquake.web.catalogue import Catalogue, Query

_ASSET_TYPES = {
    "style.css": "text/css",
    "script.js": "text/javascript",
    "story.css": "text/css",
    "story.js": "text/javascript",
}
_TIMELINE_DAYS = 14
_TIPS_A_PAGE = 50
_CACHED = 64


@dataclass(frozen=True)
class _Timeline:
    days: list[tuple[date, int]]
    # The nearest stored days that are not shown.
    earlier: date | None
    later: date | None


def add_pages(app: FastAPI, catalogue: Catalogue, judgements: Judgements) -> None:
    route = partial(app.get, include_in_schema=False)
    # Clients all ask just after a change: one renders, and the others wait for its result.
    rendering = threading.Lock()

    @lru_cache(_CACHED)
    def listing(query: Query, _change: int, now: datetime | None, is_archive: bool) -> Markup:
        found, address = catalogue.stories(query), partial(_address, query)
        return fill("listing.html", listing=found, query=query, now=now, is_archive=is_archive, address=address)

    @route("/")
    def front(request: Request) -> Response:
        try:
            query = Query.model_validate(
                {name: value for name, value in request.query_params.items() if value and name in Query.model_fields}
            )
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        overview = catalogue.overview()
        now = overview.now and overview.now.replace(second=0, microsecond=0)
        with rendering:
            stories = listing(query, overview.change, now, overview.is_archive)
        return page(
            "front.html",
            overview=overview,
            query=query,
            listing=stories,
            timeline=_timeline(overview.days, query.day),
            address=partial(_address, query),
            levels=get_args(Level),
            statuses=get_args(Status),
        )

    @route("/tips")
    def tips(day: date | Literal[""] = "", offset: Annotated[int, Field(ge=0)] = 0) -> Response:
        overview = catalogue.overview()
        chosen = day or (overview.now or datetime.now(UTC)).date()
        ids = catalogue.tipped_on(chosen)
        return page(
            "tips.html",
            overview=overview,
            day=chosen,
            tips=[(catalogue.event(id_), judgements.of(id_)) for id_ in ids[offset : offset + _TIPS_A_PAGE]],
            total=len(ids),
            offset=offset,
            limit=_TIPS_A_PAGE,
            summary=judgements.summary(set(ids).__contains__),
        )

    @route("/static/{name}")
    def static(name: str) -> Response:
        if name not in _ASSET_TYPES:
            raise HTTPException(404, f"There is no file {name!r} here.")
        return Response(asset(name), media_type=_ASSET_TYPES[name])


def error_page(status: int, message: str) -> str:
    phrase = "That address cannot be used" if status == 422 else HTTPStatus(status).phrase
    return str(fill("error.html", status=status, phrase=phrase, message=message))


def page(template: str, **values: object) -> Response:
    return HTMLResponse(fill(template, **values), headers={"Cache-Control": "no-cache"})


def _address(query: Query, **changes: object) -> str:
    """The front page's address for the query with these changes."""
    fields = query.model_dump(mode="json", exclude_defaults=True) | changes
    return f"/?{urlencode({name: value for name, value in fields.items() if value})}".removesuffix("?")


def _timeline(days: list[tuple[date, int]], chosen: date | None) -> _Timeline:
    """The stored days around the chosen one, or else the latest."""
    middle = bisect_left(days, (chosen, 0)) if chosen else len(days)
    first = max(min(middle - _TIMELINE_DAYS // 2, len(days) - _TIMELINE_DAYS), 0)
    end = first + _TIMELINE_DAYS
    return _Timeline(days[first:end], days[first - 1][0] if first else None, days[end][0] if end < len(days) else None)

"""The dashboard's pages. A live page updates by fetching itself again, so their costly parts are cached."""

import threading
from datetime import UTC, date, datetime
from functools import lru_cache, partial
from http import HTTPStatus
from typing import Annotated, Literal, get_args

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from pydantic import Field, ValidationError

from wikiquake.evaluation.judging import Judgements
from wikiquake.model.events import Level, Status, moment
from wikiquake.model.story_details import StoryDetails
from wikiquake.outputs.html.templating import BREAKING_FOR, asset, fill
from wikiquake.web.catalogue import Catalogue, Timeline
from wikiquake.web.query import DAY, Query, midnight

_ASSET_TYPES = {
    "style.css": "text/css",
    "script.js": "text/javascript",
    "story.css": "text/css",
    "story.js": "text/javascript",
}
_BREAKING_FIRST = 12
_TIPS_A_PAGE = 50
_CACHED = 64


def add_pages(app: FastAPI, catalogue: Catalogue, judgements: Judgements) -> None:
    route = partial(app.get, include_in_schema=False)
    # Clients all ask just after a change: one renders, and the others wait for its result.
    rendering = threading.Lock()

    @lru_cache(_CACHED)
    def listing(
        query: Query, _change: int, clock: datetime | None, now: datetime | None, is_stopped: bool, with_method: bool
    ) -> Markup:
        found, breaking = catalogue.stories(query), _breaking(catalogue, query, clock)
        above = {story.event.id for story in breaking}
        events = [story.event for story in found.stories]
        until = now or clock
        if query.day and until:
            until = moment(min(int(until.timestamp()), midnight(query.day) + DAY - 1))
        return fill(
            "listing.html",
            breaking=[] if query.offset else breaking,
            stories=[story for story in found.stories if story.event.id not in above],
            has_more=found.has_more,
            absences=catalogue.absences(query.q, events) if query.q and not query.offset else [],
            query=query,
            now=now,
            until=until,
            is_stopped=is_stopped,
            with_method=with_method,
        )

    @lru_cache(_CACHED)
    def timeline(query: Query, _change: int) -> Timeline:
        return catalogue.timeline(query)

    @route("/")
    def front(request: Request) -> Response:
        try:
            query = Query.model_validate(
                {name: value for name, value in request.query_params.items() if name in Query.model_fields}
            )
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        overview = catalogue.overview()
        clock = overview.now and overview.now.replace(second=0, microsecond=0)
        is_stopped, with_method = overview.status.state == "stopped", len(overview.methods) > 1
        with rendering:
            stories = listing(query, overview.change, clock, overview.ages_from, is_stopped, with_method)
            days = timeline(query.but(offset=0, sort=None), overview.change)
        return page(
            "front.html",
            overview=overview,
            query=query,
            listing=stories,
            timeline=days,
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


def _breaking(catalogue: Catalogue, query: Query, clock: datetime | None) -> list[StoryDetails]:
    """Those of the query's stories that have just broken, unless it asks for a day or an order of its own."""
    if clock is None or query.day or query.sort or query.since or query.level or query.status or query.q:
        return []
    since = clock - BREAKING_FOR
    found = catalogue.stories(query.but(level="breaking", status="active", since=since, offset=0, limit=200)).stories
    return [story for story in found if (story.event.breaking_at or story.event.detected_at) >= since][:_BREAKING_FIRST]

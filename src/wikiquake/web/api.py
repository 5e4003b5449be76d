"""The JSON API, the Atom feed, and the endpoints for monitoring."""

from typing import Annotated, Any

import fastapi
import msgspec
from fastapi import FastAPI, Header, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from wikiquake.evaluation.judging import Judgement, JudgingSummary
from wikiquake.live.health import Status
from wikiquake.model.events import Event, Level
from wikiquake.outputs.atom import atom_feed
from wikiquake.web.catalogue import Catalogue
from wikiquake.web.changes import MAX_CLIENTS, Broadcast
from wikiquake.web.metrics import METRICS_TYPE, metrics
from wikiquake.web.query import Query

Filters = Annotated[Query, fastapi.Query()]
_ChangeNumber = Field(ge=0, le=2**62)


class EventPage(msgspec.Struct):
    """`next` is the address of the following page, if there is one."""

    events: list[Event]
    next: str | None


class Problem(msgspec.Struct):
    detail: str


_SHAPES = (EventPage, Event, Status, JudgingSummary, list[Judgement], Problem)
_REFERENCES, SCHEMAS = msgspec.json.schema_components(_SHAPES, ref_template="#/components/schemas/{name}")


def gives(shape: object, description: str) -> dict[int | str, dict[str, Any]]:
    """Replies are encoded by msgspec, so their schemas come from it too."""

    def reply(shape: object, description: str) -> dict[str, Any]:
        return {
            "description": description,
            "content": {"application/json": {"schema": _REFERENCES[_SHAPES.index(shape)]}},
        }

    return {200: reply(shape, description), "4XX": reply(Problem, "The cause, in words.")}


def json_reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def existing_event(catalogue: Catalogue, event_id: str) -> Event:
    if (event := catalogue.event(event_id)) is None:
        raise HTTPException(404, f"There is no event {event_id[:40]!r}.")
    return event


def add_api(app: FastAPI, catalogue: Catalogue, broadcast: Broadcast) -> None:
    @app.get("/api/events", responses=gives(EventPage, "One page of events."))
    def list_events(request: Request, query: Filters) -> Response:
        events, has_more = catalogue.events(query)
        following = request.url.include_query_params(offset=query.offset + query.limit)
        return json_reply(EventPage(events, f"{following.path}?{following.query}" if has_more else None))

    @app.get("/api/events/{event_id}", responses=gives(Event, "The event, even if it has merged into another."))
    def get_event(event_id: str) -> Response:
        return json_reply(existing_event(catalogue, event_id))

    @app.get("/api/changes", response_class=StreamingResponse)
    async def follow_changes(
        after: Annotated[int | None, _ChangeNumber] = None,
        last_event_id: Annotated[int | None, Header(), _ChangeNumber] = None,
        level: Annotated[Level, fastapi.Query(description="The least level that is sent.")] = "notable",
    ) -> Response:
        """Server-sent events: `change` with an event, and `status` every two seconds. `after=0` starts with all."""
        if len(broadcast.clients) >= MAX_CLIENTS:
            raise HTTPException(503, f"{MAX_CLIENTS:,} clients are following already.", {"Retry-After": "60"})
        unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        stream = broadcast.stream(after if last_event_id is None else last_event_id, level)
        return StreamingResponse(stream, media_type="text/event-stream", headers=unbuffered)

    @app.get("/feed.atom", response_class=Response)
    def atom(request: Request, query: Filters) -> Response:
        """The newest events, with the filters of /api/events."""
        events, _ = catalogue.events(query.but(sort=query.sort or "newest"))
        overview = catalogue.overview()
        feed = atom_feed(
            events,
            str(request.url),
            str(request.base_url),
            overview.now,
            simulated=overview.simulated,
            filters=query.filter_words(),
        )
        return Response(feed, media_type="application/atom+xml")

    @app.get("/healthz", responses=gives(Status, "The status; 503 if a watch is in trouble or should be running."))
    def health() -> Response:
        overview = catalogue.overview()
        is_well = overview.is_archive or overview.status.state not in ("in trouble", "stopped")
        return json_reply(overview.status, 200 if is_well else 503)

    @app.get("/metrics", response_class=Response)
    def prometheus() -> Response:
        return Response(metrics(catalogue.overview(), len(broadcast.clients)), media_type=METRICS_TYPE)

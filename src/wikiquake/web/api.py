"""The JSON API, the Atom feed, and the endpoints for monitoring."""

from typing import Annotated, Any, Literal

import fastapi
import msgspec
from fastapi import FastAPI, Header, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, StrictBool, StringConstraints

from wikiquake.evaluation.judging import Judgement, Judgements, JudgingSummary
from wikiquake.live.health import Status
from wikiquake.model.events import Category, Event, Level
from wikiquake.outputs.atom import atom_feed
from wikiquake.web.catalogue import Catalogue, Query
from wikiquake.web.changes import MAX_CLIENTS, Broadcast
from wikiquake.web.metrics import METRICS_TYPE, metrics

Filters = Annotated[Query, fastapi.Query()]
_TipsOnly = Annotated[Literal["tip"] | None, fastapi.Query(description="Tips, in place of the other events.")]
_ChangeNumber = Field(ge=0, le=2**62)


class EventPage(msgspec.Struct):
    """`next` is the address of the following page, if there is one."""

    events: list[Event]
    next: str | None


class Problem(msgspec.Struct):
    detail: str


class Verdict(BaseModel, extra="forbid"):
    judge: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    true: StrictBool
    category: Category | None = None


_SHAPES = (EventPage, Event, Status, JudgingSummary, list[Judgement], Problem)
_REFERENCES, SCHEMAS = msgspec.json.schema_components(_SHAPES, ref_template="#/components/schemas/{name}")


def _gives(shape: object, description: str) -> dict[int | str, dict[str, Any]]:
    """Replies are encoded by msgspec, so their schemas come from it too."""

    def reply(shape: object, description: str) -> dict[str, Any]:
        return {
            "description": description,
            "content": {"application/json": {"schema": _REFERENCES[_SHAPES.index(shape)]}},
        }

    return {200: reply(shape, description), "4XX": reply(Problem, "The cause, in words.")}


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def add_api(app: FastAPI, catalogue: Catalogue, judgements: Judgements, broadcast: Broadcast) -> None:
    def found(event_id: str) -> Event:
        if (event := catalogue.event(event_id)) is None:
            raise HTTPException(404, f"There is no event {event_id[:40]!r}.")
        return event

    @app.get("/api/events", responses=_gives(EventPage, "One page of events."))
    def list_events(request: Request, query: Filters) -> Response:
        events, has_more = catalogue.events(query)
        following = request.url.include_query_params(offset=query.offset + query.limit)
        return _json(EventPage(events, f"{following.path}?{following.query}" if has_more else None))

    @app.get("/api/events/{event_id}", responses=_gives(Event, "The event, even if it has merged into another."))
    def get_event(event_id: str) -> Response:
        return _json(found(event_id))

    @app.put("/api/events/{event_id}/judgement", responses=_gives(list[Judgement], "All the event's judgements."))
    def judge_event(event_id: str, verdict: Verdict) -> Response:
        """Replaces the judge's earlier verdict. Needs `Authorization: Bearer TOKEN` if the server has a token."""
        judgements.record(found(event_id), verdict.judge, verdict.true, verdict.category)
        return _json(judgements.of(event_id))

    @app.get("/api/judgements", responses=_gives(JudgingSummary, "Precision, and agreement between judges."))
    def summarise_judgements(level: _TipsOnly = None) -> Response:
        return _json(judgements.summary(lambda id_: catalogue.is_tip(id_) == bool(level)))

    @app.get("/api/labels.tsv", response_class=Response)
    def export_labels(judge: str | None = None, level: _TipsOnly = None) -> Response:
        """The majority's verdicts, or one judge's, as a labels file for `wikiquake evaluate`."""
        download = {"Content-Disposition": 'attachment; filename="labels.tsv"'}
        labels = judgements.labels_tsv(judge, lambda id_: catalogue.is_tip(id_) == bool(level))
        return Response(labels, media_type="text/tab-separated-values", headers=download)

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
        events, _ = catalogue.events(query.model_copy(update={"sort": query.sort or "newest"}))
        overview = catalogue.overview()
        feed = atom_feed(events, str(request.url), str(request.base_url), overview.now, simulated=overview.simulated)
        return Response(feed, media_type="application/atom+xml")

    @app.get("/healthz", responses=_gives(Status, "The status; 503 if a watch is in trouble or should be running."))
    def health() -> Response:
        overview = catalogue.overview()
        is_well = overview.is_archive or overview.status.state not in ("in trouble", "stopped")
        return _json(overview.status, 200 if is_well else 503)

    @app.get("/metrics", response_class=Response)
    def prometheus() -> Response:
        return Response(metrics(catalogue.overview(), len(broadcast.clients)), media_type=METRICS_TYPE)

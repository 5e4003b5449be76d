"""A story's page, and muting it."""

import threading
from functools import lru_cache

from fastapi import FastAPI, HTTPException, Response
from markupsafe import Markup

from wikiquake.evaluation.judging import Judgements
from wikiquake.live.mutes import is_muted, mute, unmute
from wikiquake.model.events import Event
from wikiquake.outputs.html.templating import fill
from wikiquake.web.api import existing_event
from wikiquake.web.catalogue import Catalogue
from wikiquake.web.guard import Access
from wikiquake.web.pages import page

_CACHED = 64


def add_story(app: FastAPI, catalogue: Catalogue, judgements: Judgements, access: Access) -> None:
    # Clients all ask just after a change: one renders, and the others wait for its result.
    rendering = threading.Lock()

    @lru_cache(_CACHED)
    def story_body(event_id: str, _change: int) -> tuple[Event, Markup] | None:
        story = catalogue.story(event_id)
        return (story.event, fill("story_body.html", story=story)) if story else None

    @app.get("/story/{event_id}", include_in_schema=False)
    def story(event_id: str) -> Response:
        overview = catalogue.overview()
        with rendering:
            found = story_body(event_id, overview.change)
        if found is None:
            raise HTTPException(404, f"There is no story {event_id!r} here.")
        event, body = found
        return page(
            "story.html",
            overview=overview,
            event=event,
            body=body,
            judgements=judgements.of(event_id),
            access=access,
            is_muted=is_muted(catalogue.path, event_id),
        )

    def mutable(event_id: str) -> str:
        existing_event(catalogue, event_id)
        if catalogue.overview().is_archive:
            raise HTTPException(409, "This archive sends no alerts, so there is nothing to mute.")
        return event_id

    @app.put("/api/events/{event_id}/mute", status_code=204)
    def mute_event(event_id: str) -> None:
        """Stops the event's alerts on every route. Needs `Authorization: Bearer TOKEN` if the server has a token."""
        mute(catalogue.path, mutable(event_id))

    @app.delete("/api/events/{event_id}/mute", status_code=204)
    def unmute_event(event_id: str) -> None:
        unmute(catalogue.path, mutable(event_id))

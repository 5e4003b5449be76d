"""A story's page."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from fastapi import FastAPI, HTTPException, Response
from markupsafe import Markup

from wikiquake.evaluation.judging import Judgements
from wikiquake.model.events import Event
from wikiquake.outputs.html.templating import fill
from wikiquake.web.catalogue import Catalogue
from wikiquake.web.pages import page

_CACHED = 64


def add_story(
    app: FastAPI, catalogue: Catalogue, judgements: Judgements, can_write: Callable[[], Literal["yes", "token", "no"]]
) -> None:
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
        judged = judgements.of(event_id)
        return page("story.html", overview=overview, event=event, body=body, judgements=judged, can_write=can_write())

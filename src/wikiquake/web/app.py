"""The web application over one store."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from wikiquake._support.version import __version__
from wikiquake.errors import InputError
from wikiquake.evaluation.judging import Judgements
from wikiquake.web.api import SCHEMAS, add_api
from wikiquake.web.catalogue import Catalogue
from wikiquake.web.changes import Broadcast
from wikiquake.web.guard import Access, Guard
from wikiquake.web.judging import add_judging
from wikiquake.web.pages import add_pages, error_page
from wikiquake.web.story import add_story


def create_app(catalogue: Catalogue, judgements: Judgements, access: Access, broadcast: Broadcast) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(broadcast.run())
        yield
        task.cancel()

    # FastAPI's own documentation pages load their scripts from a third party.
    app = FastAPI(title="wikiquake", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, access=access)
    for kind in (HTTPException, RequestValidationError, InputError, sqlite3.Error, OSError):
        app.add_exception_handler(kind, _explain)
    add_api(app, catalogue, broadcast)
    add_pages(app, catalogue, judgements)
    add_story(app, catalogue, judgements, access.can_write)
    add_judging(app, catalogue, judgements)
    app.openapi().setdefault("components", {}).setdefault("schemas", {}).update(SCHEMAS)
    return app


def _cause(problem: Mapping[str, Any]) -> str:
    name = problem["loc"][-1]
    if name == "body" or problem["type"] == "json_invalid":
        return "the body must be a JSON object, sent with Content-Type: application/json"
    return f"{str(name)[:40]}: {problem['msg']}"


def _explain(request: Request, error: Exception) -> Response:
    """As a page for a person, and as JSON for a program."""
    headers: Mapping[str, str] | None = None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, str(error.detail), error.headers
    elif isinstance(error, RequestValidationError):
        status, message = 422, "; ".join(map(_cause, error.errors()[:5]))
    elif isinstance(error, InputError):
        status, message = 400, str(error)
    else:
        status, message = 503, f"The store cannot be used: {getattr(error, 'strerror', None) or error}."
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/"):
        return HTMLResponse(error_page(status, message), status, headers)
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)

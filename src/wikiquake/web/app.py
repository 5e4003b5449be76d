"""The web application over one store."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Mapping, Sequence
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
    add_story(app, catalogue, judgements, access)
    add_judging(app, catalogue, judgements, access)
    app.openapi().setdefault("components", {}).setdefault("schemas", {}).update(SCHEMAS)
    return app


def _cause(problem: Mapping[str, Any]) -> str:
    name = problem["loc"][:2][-1]
    if name == "body" or problem["type"] == "json_invalid":
        return "the body must be a JSON object, sent with Content-Type: application/json"
    name, given, limits = str(name)[:40], str(problem.get("input"))[:40], problem.get("ctx", {})
    sentences = {
        "datetime": f"“{given}” is not a time. Write {name} like 2031-03-04T06:00Z.",
        "date": f"“{given}” is not a day. Write it like 2031-03-04.",
        "int": f"The {name} must be a whole number.",
        "literal": f"There is no {name} “{given}”. Choose {limits.get('expected')}.",
        "extra": f"There is no parameter “{name}”.",
        "value": f"The {name} cannot be used: {str(limits.get('error')).rstrip('.')}.",
    }
    return sentences.get(problem["type"].partition("_")[0], f"The {name} cannot be used: {problem['msg'].lower()}.")


def _first_of_each(problems: Sequence[Mapping[str, Any]]) -> list[str]:
    """A value that may be of several types fails once for each."""
    causes: dict[object, str] = {}
    for problem in problems:
        causes.setdefault(problem["loc"][:2], _cause(problem))
    return list(causes.values())


def _explain(request: Request, error: Exception) -> Response:
    """As a page for a person, and as JSON for a program."""
    headers: Mapping[str, str] | None = None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, str(error.detail), error.headers
    elif isinstance(error, RequestValidationError):
        status, message = 422, " ".join(_first_of_each(error.errors())[:5])
    elif isinstance(error, InputError):
        status, message = 400, str(error)
    else:
        status, message = 503, f"The store cannot be used: {getattr(error, 'strerror', None) or error}."
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/api/"):
        return HTMLResponse(error_page(status, message), status, headers)
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)

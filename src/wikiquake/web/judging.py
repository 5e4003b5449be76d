"""Judging: the verdicts' API, their figures and their export."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC
from itertools import count
from typing import Annotated, Literal
from urllib.parse import quote

import fastapi
from fastapi import FastAPI, HTTPException, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, StrictBool, StringConstraints

from wikiquake.evaluation.judging import Judgement, Judgements, JudgingSummary
from wikiquake.model.events import Category, Event
from wikiquake.web.api import existing_event, gives, json_reply
from wikiquake.web.catalogue import Catalogue
from wikiquake.web.guard import Access
from wikiquake.web.pages import page
from wikiquake.web.query import Query

_LISTED = 200
_TipsOnly = Annotated[Literal["tip"] | None, fastapi.Query(description="Tips, in place of the other events.")]


class Verdict(BaseModel, extra="forbid"):
    judge: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    true: StrictBool
    category: Category | None = None


def add_judging(app: FastAPI, catalogue: Catalogue, judgements: Judgements, access: Access) -> None:
    def judged() -> dict[str, Event]:
        return {id_: event for id_ in judgements.labels() if (event := catalogue.event(id_))}

    @app.put("/api/events/{event_id}/judgement", responses=gives(list[Judgement], "All the event's judgements."))
    def judge_event(event_id: str, verdict: Verdict) -> Response:
        """Replaces the judge's earlier verdict. Needs `Authorization: Bearer TOKEN` if the server has a token."""
        if not access.judging:
            raise HTTPException(409, "Judging is off, because this store is temporary. Run watch with --store FILE.")
        judgements.record(existing_event(catalogue, event_id), verdict.judge, verdict.true, verdict.category)
        return json_reply(judgements.of(event_id))

    @app.get("/api/judgements", responses=gives(JudgingSummary, "Precision, and agreement between judges."))
    def summarise_judgements(level: _TipsOnly = None, method: str = "") -> Response:
        events = judged()

        def is_wanted(id_: str) -> bool:
            if (event := events.get(id_)) is None:
                return not level and not method
            return (event.level == "tip") == bool(level) and method in ("", event.method)

        return json_reply(judgements.summary(is_wanted))

    @app.get("/api/labels.tsv", response_class=Response)
    def export_labels(judge: str | None = None, level: _TipsOnly = None) -> Response:
        """The majority's verdicts, or one judge's, as a labels file for `wikiquake evaluate`. Tips are included."""
        if judge and not judgements.labels(judge):
            raise HTTPException(404, f"Nobody called {judge[:60]!r} has judged here. /judging lists the judges.")
        methods = {id_: event.method for id_, event in judged().items()}
        labels = judgements.labels_tsv(judge, lambda id_: not level or catalogue.is_tip(id_), methods)
        download = {"Content-Disposition": 'attachment; filename="labels.tsv"'}
        return Response(labels, media_type="text/tab-separated-values", headers=download)

    @app.get("/judging", include_in_schema=False)
    def judging() -> Response:
        overview, events, labels = catalogue.overview(), judged(), judgements.labels()
        groups: dict[tuple[bool, str], set[str]] = defaultdict(set, {(False, name): set() for name in overview.methods})
        for event in events.values():
            groups[event.level == "tip", event.method].add(event.id)
        ties = [event for event in events.values() if labels[event.id] == "unsure"]
        return page(
            "judging.html",
            overview=overview,
            access=access,
            summary=judgements.summary(),
            methods=[(*group, judgements.summary(groups[group].__contains__)) for group in sorted(groups)],
            ties=[(event, judgements.of(event.id)) for event in ties[:_LISTED]],
            has_unjudged=any(id_ not in labels for id_ in _stories(catalogue)),
        )

    @app.get("/judging/next", include_in_schema=False)
    def next_unjudged(judge: str = "", after: str = "") -> Response:
        """The next story without a verdict from this judge, or from anyone. After a tip, the next tip of its day."""
        done, last = judgements.labels(judge), catalogue.event(after)
        day = last.tipped_at.astimezone(UTC).date() if last and last.level == "tip" and last.tipped_at else None
        waiting = (id_ for id_ in (catalogue.tipped_on(day) if day else _stories(catalogue)) if id_ not in done)
        # Going on from `after` lets a judge skip a story. Those skipped come round again at the end.
        first = following = next(waiting, None)
        if after and after not in done and (first == after or after in waiting):
            following = next(waiting, None if first == after else first)
        return RedirectResponse(f"/story/{quote(following, safe='')}" if following else "/judging", 303)


def _stories(catalogue: Catalogue) -> Iterator[str]:
    """Their ids, newest first. Biggest first would flatter the precision of a judge who stops early."""
    for offset in count(0, _LISTED):
        events, has_more = catalogue.events(Query(sort="newest", limit=_LISTED, offset=offset))
        yield from (event.id for event in events)
        if not has_more:
            return

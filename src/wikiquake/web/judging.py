"""Judging: the verdicts' API, their figures and their export."""

from typing import Annotated, Literal

import fastapi
from fastapi import FastAPI, Response
from pydantic import BaseModel, StrictBool, StringConstraints

from wikiquake.evaluation.judging import Judgement, Judgements, JudgingSummary
from wikiquake.model.events import Category
from wikiquake.web.api import existing_event, gives, json_reply
from wikiquake.web.catalogue import Catalogue
from wikiquake.web.pages import page

_TipsOnly = Annotated[Literal["tip"] | None, fastapi.Query(description="Tips, in place of the other events.")]


class Verdict(BaseModel, extra="forbid"):
    judge: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    true: StrictBool
    category: Category | None = None


def add_judging(app: FastAPI, catalogue: Catalogue, judgements: Judgements) -> None:
    @app.put("/api/events/{event_id}/judgement", responses=gives(list[Judgement], "All the event's judgements."))
    def judge_event(event_id: str, verdict: Verdict) -> Response:
        """Replaces the judge's earlier verdict. Needs `Authorization: Bearer TOKEN` if the server has a token."""
        judgements.record(existing_event(catalogue, event_id), verdict.judge, verdict.true, verdict.category)
        return json_reply(judgements.of(event_id))

    @app.get("/api/judgements", responses=gives(JudgingSummary, "Precision, and agreement between judges."))
    def summarise_judgements(level: _TipsOnly = None) -> Response:
        return json_reply(judgements.summary(lambda id_: catalogue.is_tip(id_) == bool(level)))

    @app.get("/api/labels.tsv", response_class=Response)
    def export_labels(judge: str | None = None, level: _TipsOnly = None) -> Response:
        """The majority's verdicts, or one judge's, as a labels file for `wikiquake evaluate`."""
        download = {"Content-Disposition": 'attachment; filename="labels.tsv"'}
        labels = judgements.labels_tsv(judge, lambda id_: catalogue.is_tip(id_) == bool(level))
        return Response(labels, media_type="text/tab-separated-values", headers=download)

    @app.get("/judging", include_in_schema=False)
    def judging() -> Response:
        summary = judgements.summary(lambda id_: not catalogue.is_tip(id_))
        return page("judging.html", overview=catalogue.overview(), summary=summary)

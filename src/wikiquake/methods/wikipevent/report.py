"""Clusters of pages, told as events."""

from datetime import timedelta
from typing import NamedTuple

import polars as pl

from wikiquake._support.phrases import counted
from wikiquake.methods.wikipevent.activity import Activity
from wikiquake.methods.wikipevent.clusters import Clusters
from wikiquake.model.events import Edge, Event, Page, event_id
from wikiquake.model.wikis import page_url

# A navigation list of 500 pages has 125,000 edges, so only those among the leading pages are listed.
_MAX_EDGES = 1000
_SECOND = timedelta(seconds=1)


class EvidenceWording(NamedTuple):
    edge_kind: str
    what_pairs_did: str


def report(method: str, wording: EvidenceWording, activity: Activity, clusters: Clusters) -> list[Event]:
    """An event lasts for the days of its edges. Its lead has the most editors then, and then the most edges."""
    spans = clusters.edges.group_by("cluster").agg(pl.min("first_day"), pl.max("last_day"), pairs=pl.len())
    edits = (
        clusters.members.join(spans, on="cluster")
        .with_columns(day=pl.int_ranges("first_day", pl.col("last_day") + 1, dtype=pl.Int32))
        .explode("day")
        .join(activity.edits, on=["page", "day"])
    )
    tally = {"edits": pl.len(), "editors": pl.col("editor").n_unique()}
    ends = pl.concat(clusters.edges.select("cluster", page=side) for side in ("one", "other"))
    pages = (
        clusters.members.join(edits.group_by("cluster", "page").agg(**tally), on=["cluster", "page"], how="left")
        .fill_null(0)
        .join(ends.group_by("cluster", "page").agg(degree=pl.len()), on=["cluster", "page"])
        .join(activity.pages.drop("edits"), on="page")
        .sort("cluster", "editors", "degree", "page", descending=[False, True, True, False])
        .with_columns(position=pl.int_range(pl.len()).over("cluster"))
    )
    edges = clusters.edges
    for side in ("one", "other"):
        edges = edges.join(
            pages.select("cluster", pl.col("page").alias(side), pl.col("position").alias(f"{side}_at")),
            on=["cluster", side],
        )
    positions = pl.col("one_at", "other_at")
    edges = edges.select(
        "cluster", pl.col("weight").round(3), source=pl.min_horizontal(positions), target=pl.max_horizontal(positions)
    )
    rows = (
        spans.join(edits.group_by("cluster").agg(**tally), on="cluster", how="left")
        .fill_null(0)
        .join(
            pages.group_by("cluster").agg(pages=pl.struct("title", "page_id", "item", "edits", "editors")), on="cluster"
        )
        .join(
            edges.sort("target", "source")
            .group_by("cluster")
            .agg(edges=pl.struct("source", "target", "weight").head(_MAX_EDGES)),
            on="cluster",
        )
        .sort("first_day", "last_day", "pairs")
    )

    events: dict[str, Event] = {}
    for row in rows.iter_rows(named=True):
        start, stop = (activity.first_day + timedelta(days=day) for day in (row["first_day"], row["last_day"] + 1))
        titles = [page["title"] for page in row["pages"]]
        # Several cliques may share a lead and a day, so all the pages are the founders.
        identity = event_id(method, activity.wiki, "|".join(sorted(titles)), int(stop.timestamp()))
        days = counted(row["last_day"] - row["first_day"] + 1, "day")
        event = Event(
            id=identity,
            method=method,
            title=titles[0],
            score=float(row["editors"]),
            status="ended",
            start=start,
            end=stop - _SECOND,
            detected_at=stop,
            pages=tuple(
                Page(wiki=activity.wiki, url=page_url(activity.wiki, page["title"]), **page) for page in row["pages"]
            ),
            edges=tuple(Edge(kind=wording.edge_kind, **edge) for edge in row["edges"]),
            evidence=(
                f"{counted(row['pairs'], 'pair')} of pages {wording.what_pairs_did}",
                f"{counted(row['editors'], 'editor')} made {counted(row['edits'], 'edit')} in {days}",
            ),
        )
        events.setdefault(identity, event)
    return list(events.values())

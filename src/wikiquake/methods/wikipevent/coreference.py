"""`coreference`: pages that link to each other within δ days. The paper's explicit strategy, section 4.1."""

from dataclasses import dataclass

import polars as pl

from wikiquake.errors import InputError
from wikiquake.methods.parameters import fill_defaults, require_at_least
from wikiquake.methods.wikipevent.activity import Activity
from wikiquake.methods.wikipevent.attention import surprise
from wikiquake.methods.wikipevent.clusters import Clusters, clique_clusters, in_windows
from wikiquake.methods.wikipevent.method import Ontology, Retrospective
from wikiquake.methods.wikipevent.report import EvidenceWording

_PAIR = ("one", "other")
# The quieter page of a pair needs this share of the surprise.
_QUIETER_SHARE = 0.3
# What both pages need, some six editors each, for a keen editor's many links to be a story and no navigation list.
_LISTING_SURPRISE = 10


@dataclass(frozen=True, kw_only=True)
class Coreference(Retrospective):
    name = "coreference"
    wording = EvidenceWording("link", "linked to each other")

    gamma: float = 0.8
    # How unusual the attention to a pair must be when it is linked, as a log-likelihood ratio. 0 is no test.
    min_surprise: float | None = None
    # Someone who links more pairs both ways unaided is adding a navigation list. 0 is no limit.
    max_editor_pairs: int | None = None
    drop_contained: bool | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        fill_defaults(
            self, self.as_published, min_surprise=(0.0, 5.0), max_editor_pairs=(0, 6), drop_contained=(False, True)
        )
        require_at_least(self, whole=False, gamma=0, min_surprise=0)
        require_at_least(self, whole=True, max_editor_pairs=0)
        if not 0 < self.gamma <= 1:
            raise InputError(f"gamma must be above 0 and at most 1, not {self.gamma}")

    def clusters(self, activity: Activity, candidates: pl.Series, ontology: Ontology | None) -> Clusters:
        allowed = candidates.implode()
        links = activity.added.filter(pl.col("page").is_in(allowed), pl.col("target").is_in(allowed))
        links = links.join(links, left_on=["page", "target"], right_on=["target", "page"], how="semi")
        ends = pl.col("page", "target")
        rows = links.select("page", "day", "editor", one=pl.min_horizontal(ends), other=pl.max_horizontal(ends))
        edges = (
            in_windows(rows, self.delta_days)
            .group_by(*_PAIR, "window")
            .agg(
                mutual=pl.min("page") != pl.max("page"),
                first_day=pl.min("day"),
                last_day=pl.max("day"),
                sole_editor=pl.when(pl.min("editor") == pl.max("editor")).then(pl.min("editor")),
            )
            .filter("mutual")
            .with_columns(weight=pl.lit(1.0))
        )
        if self.min_surprise or self.max_editor_pairs:
            edges = _unusual(edges, activity, self.min_surprise or 0, self.max_editor_pairs or edges.height)
        clusters = clique_clusters(edges, self.gamma)
        return _without_contained(clusters) if self.drop_contained else clusters


def _unusual(edges: pl.DataFrame, activity: Activity, min_surprise: float, max_editor_pairs: int) -> pl.DataFrame:
    """The mutual links that came while both pages had more editors than they, or the wiki's pages, usually have."""
    spans = pl.concat(edges.select("first_day", "last_day", page=side) for side in _PAIR).unique()
    surprises = surprise(activity, spans)
    for side in _PAIR:
        named = surprises.rename({"page": side, "surprise": f"surprise_{side}"})
        edges = edges.join(named, on=[side, "first_day", "last_day"])
    busier, quieter = (pick("surprise_one", "surprise_other") for pick in (pl.max_horizontal, pl.min_horizontal))
    is_listing = pl.col("sole_editor").is_not_null() & (pl.len().over("sole_editor", "window") > max_editor_pairs)
    needed = pl.when(is_listing).then(_LISTING_SURPRISE).otherwise(_QUIETER_SHARE * min_surprise)
    return edges.filter(busier >= min_surprise, quieter >= needed)


def _without_contained(clusters: Clusters) -> Clusters:
    """Drop each clique that is only an earlier or later stage of a larger one on the same days."""
    days = clusters.edges.group_by("cluster").agg(pl.min("first_day"), pl.max("last_day"))
    members = clusters.members.with_columns(size=pl.len().over("cluster")).join(days, on="cluster")
    larger = members.select("page", pl.exclude("page").name.suffix("_larger"))
    contained = (
        members.join(larger, on="page")
        .filter(
            pl.col("size") < pl.col("size_larger"),
            pl.col("first_day") <= pl.col("last_day_larger"),
            pl.col("last_day") >= pl.col("first_day_larger"),
        )
        .filter(pl.len().over("cluster", "cluster_larger") == pl.col("size"))
    )
    return Clusters(*(table.join(contained, on="cluster", how="anti") for table in (clusters.members, clusters.edges)))

"""The four `coburst` methods: pages that burst on one day and are alike. The paper's implicit strategy, section 4.2."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from wikiquake.errors import InputError
from wikiquake.methods.parameters import fill_defaults, require_at_least
from wikiquake.methods.wikipevent.activity import Activity
from wikiquake.methods.wikipevent.clusters import Clusters, component_clusters, in_windows
from wikiquake.methods.wikipevent.method import Ontology, Retrospective, knows_some, required
from wikiquake.methods.wikipevent.report import EvidenceWording
from wikiquake.methods.wikipevent.similarity import jaccard_pairs, pmi_pairs
from wikiquake.signals.bursts import bursting_days

_MAX_BURST_STATES = 30
# A token's busiest days may be one big story, so only its other days can make it boilerplate.
_STORY_DAYS = 3
_NEVER_COMMON = 10


@dataclass(frozen=True, kw_only=True)
class Coburst(Retrospective):
    corrected_theta: ClassVar[float] = 0.1

    theta: float | None = None
    burst_scaling: float = 1.5
    burst_cost: float = 1.0
    burst_states: int = 3
    # Editors on the day of a burst.
    min_page_editors: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        fill_defaults(self, self.as_published, theta=(1.0, self.corrected_theta), min_page_editors=(0, 3))
        require_at_least(self, whole=False, theta=0.01, burst_scaling=1.01, burst_cost=0)
        require_at_least(self, whole=True, burst_states=1, min_page_editors=0)
        if self.burst_states > _MAX_BURST_STATES:
            raise InputError(f"burst_states must be at most {_MAX_BURST_STATES}, not {self.burst_states}")

    def clusters(self, activity: Activity, candidates: pl.Series, ontology: Ontology | None) -> Clusters:
        edits = activity.edits.filter(pl.col("page").is_in(candidates.implode()))
        volumes = edits.group_by("page", "day").agg(edits=pl.len(), editors=pl.col("editor").n_unique())
        bursts = bursting_days(
            volumes, activity.daily_edits, scaling=self.burst_scaling, cost=self.burst_cost, states=self.burst_states
        )
        if self.min_page_editors:
            bursts = bursts.join(
                volumes.filter(pl.col("editors") >= self.min_page_editors), on=["page", "day"], how="semi"
            )
        pairs = self.alike(activity, bursts, ontology)
        return component_clusters(in_windows(pairs, self.delta_days).with_columns(first_day="day", last_day="day"))

    @abstractmethod
    def alike(self, activity: Activity, bursts: pl.DataFrame, ontology: Ontology | None) -> pl.DataFrame:
        """The `one`, `other`, `day` and `weight` of the bursting pairs that reach `theta`."""


@dataclass(frozen=True, kw_only=True)
class _ByBags(Coburst):
    """Compares what two pages' edits added."""

    # Tokens in more than this share of the period's bags are left out. 1 keeps all.
    max_token_share: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        fill_defaults(self, self.as_published, max_token_share=(1.0, 0.01))
        require_at_least(self, whole=False, max_token_share=0)
        if self.theta and self.theta > 1:
            raise InputError(f"theta is a Jaccard index in {self.name}, so at most 1, not {self.theta}")

    def alike(self, activity: Activity, bursts: pl.DataFrame, ontology: Ontology | None) -> pl.DataFrame:
        bags = self.bags(activity, bursts, ontology)
        most = max((self.max_token_share or 0) * bags.n_unique(["page", "day"]), _NEVER_COMMON)
        daily = bags.group_by("token", "day").len()
        usual = daily.group_by("token").agg(usual=pl.sum("len") - pl.col("len").top_k(_STORY_DAYS).sum())
        return jaccard_pairs(bags.join(usual.filter(pl.col("usual") > most), on="token", how="anti"), self.theta or 1.0)

    def bags(self, activity: Activity, bursts: pl.DataFrame, ontology: Ontology | None) -> pl.DataFrame:
        return activity.added.join(bursts, on=["page", "day"], how="semi").select("page", "day", "token")


@dataclass(frozen=True, kw_only=True)
class CoburstText(_ByBags):
    name = "coburst-text"
    content = "words"
    wording = EvidenceWording("words", "burst on the same day with like words")

    def bags(self, activity: Activity, bursts: pl.DataFrame, ontology: Ontology | None) -> pl.DataFrame:
        words = activity.added.select("page", "day", "words").join(bursts, on=["page", "day"], how="semi")
        return words.rename({"words": "token"}).explode("token").drop_nulls().unique()


@dataclass(frozen=True, kw_only=True)
class CoburstEntity(_ByBags):
    name = "coburst-entity"
    wording = EvidenceWording("entities", "burst on the same day with like links")


@dataclass(frozen=True, kw_only=True)
class CoburstAncestor(_ByBags):
    name = "coburst-ancestor"
    wording = EvidenceWording("ancestors", "burst on the same day with links to like kinds of thing")

    ancestor_levels: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(self, whole=True, ancestor_levels=1)

    def check(self, ontology: Ontology | None) -> None:
        required(ontology, self.name)

    def bags(self, activity: Activity, bursts: pl.DataFrame, ontology: Ontology | None) -> pl.DataFrame:
        links = super().bags(activity, bursts, ontology)
        known = required(ontology, self.name).ancestors(activity.wiki, links["token"].unique(), self.ancestor_levels)
        known = knows_some(known, links["token"], activity.wiki)
        ancestors = known.explode("ancestors").drop_nulls()
        return (
            links.join(ancestors, left_on="token", right_on="title").select("page", "day", token="ancestors").unique()
        )


@dataclass(frozen=True, kw_only=True)
class CoburstPmi(Coburst):
    name = "coburst-pmi"
    corrected_theta = 1.0
    wording = EvidenceWording("pmi", "burst on the same day and were linked from the same pages")

    # One page that links to two others gives them the highest PMI of all.
    min_linking_pages: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        fill_defaults(self, self.as_published, min_linking_pages=(1, 2))
        require_at_least(self, whole=True, min_linking_pages=1)

    def alike(self, activity: Activity, bursts: pl.DataFrame, ontology: Ontology | None) -> pl.DataFrame:
        return pmi_pairs(activity.added, bursts, self.theta or 1.0, self.min_linking_pages or 1)

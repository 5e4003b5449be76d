"""Refit the weights of `fused` on labelled captures, and measure it leave-one-capture-out.

    python scripts/fit_fused.py CAPTURE... [--portal PAGES] [--histories EDITS] [--write] [--events DIR]

Each CAPTURE has its labels beside it, as NAME.labels.tsv.
"""

import argparse
import itertools
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit

from wikiquake.evaluation.labels import Labels, judge, read_labels, score
from wikiquake.evaluation.news import score_news
from wikiquake.evaluation.portal.items import Item
from wikiquake.evaluation.portal.reading import read_portal
from wikiquake.methods import causal, fused
from wikiquake.methods.fused.grouping import ties
from wikiquake.methods.fused.grouping.membership import Membership
from wikiquake.methods.fused.grouping.pages import FollowedPage
from wikiquake.methods.fused.grouping.stories import Stories
from wikiquake.methods.fused.grouping.story import Story, Tie
from wikiquake.methods.fused.grouping.subjects import TitleFeatures, compare_titles, subject_of
from wikiquake.methods.fused.model import Logistic, Model
from wikiquake.methods.fused.scoring.context import CROWD
from wikiquake.methods.fused.scoring.notices import notices_between
from wikiquake.methods.fused.scoring.observer import Observer
from wikiquake.model.events import Event
from wikiquake.signals.marks import mark
from wikiquake.signals.words import read_wording
from wikiquake.sources import load_edits

# Each weight's sign is fixed beforehand, which keeps a model fitted on a few hundred pages explainable.
AGAINST = {
    *("busy_editors", "edits_per_editor", "reverts", "other_year_in_title", "list"),
    *("chores", "tool_editors", "crowding"),
    *("different_years", "different_categories", "other_edition", "other_incident"),
}
PAGE_PENALTY = 0.004
PAIR_PENALTY = 0.0005
# `crowding` carries the model from a sample to the full stream, so it is hardly shrunk.
# Few pages have words of death, and the usual penalty would all but erase them.
PENALTY_SCALE = {"crowding": 0.05, "death_comments": 0.05}
# Thinned copies of each capture teach the model how the sampling rate changes what a count means.
THINNING = (1.0, 0.6, 0.6, 0.35, 0.35, 0.35)
PAIR_THINNING = (1.0, 0.6)
# The weight of each other source of pairs, as a share of the captures'.
MORE_PAIRS_WEIGHT = 0.3
# A word in this share of all titles is no name.
COMMON_SHARE = 0.0005

Run = tuple[list[Event], Labels]


@dataclass
class Capture:
    name: str
    edits: pl.DataFrame
    labels: Labels
    moments: pl.DataFrame


@dataclass
class MorePairs:
    """Current events pages, and an edit table in which every page is a story of its own."""

    portal: Path | None = None
    histories: Path | None = None


def thinned(edits: pl.DataFrame, rate: float, seed: int) -> pl.DataFrame:
    return edits.filter(np.random.default_rng(seed).random(edits.height) < rate)


def without_comments(edits: pl.DataFrame) -> pl.DataFrame:
    return edits.with_columns(comment=pl.lit(None, pl.String))


def load(path: Path) -> Capture:
    name = path.name.split(".")[0]
    edits, labels = load_edits(path).edits, read_labels(path.with_name(f"{name}.labels.tsv"))
    samples = (thinned(edits, rate, seed) for seed, rate in enumerate(THINNING))
    copies = (copy for sample in samples for copy in (sample, without_comments(sample)))
    moments = [
        page_moments(copy, labels).with_columns(run=pl.lit(f"{name} {n}"), whole=n < 2) for n, copy in enumerate(copies)
    ]
    return Capture(name, edits, labels, pl.concat(moments))


def page_moments(edits: pl.DataFrame, labels: Labels) -> pl.DataFrame:
    """The features at each edit of a labelled page that could have founded a story."""
    marked = mark(None, edits)
    no_notices, _ = notices_between(marked.clear(), 0, None, 0)
    evidence = Observer().observe(marked, 0, pl.Series(dtype=pl.UInt64), no_notices)
    truth = {title: label.label == "event" for title, label in labels.items() if label.label in ("event", "no")}
    features = pl.DataFrame(evidence.features).cast(pl.Float64).to_struct("features")
    return (
        evidence.edits.with_columns(features)
        .filter(pl.col("crowd") >= CROWD, ~pl.col("revert"), pl.col("title").is_in(list(truth)), wiki="enwiki")
        .select("title", "features", true=pl.col("title").replace_strict(truth), weight=1 / pl.len().over("title"))
    )


def fit(features: pl.DataFrame, truth: np.ndarray, weight: np.ndarray, penalty: float) -> Logistic:
    matrix = np.column_stack([features.to_numpy(), np.ones(features.height)])
    ridge = penalty * np.array([*(PENALTY_SCALE.get(name, 1) for name in features.columns), 0])
    weight = weight / weight.sum()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = matrix @ weights
        value = weight @ (np.logaddexp(0, log_odds) - truth * log_odds) + ridge @ weights**2 / 2
        return value, matrix.T @ (weight * (expit(log_odds) - truth)) + ridge * weights

    bounds = [
        (None, 0) if name in AGAINST else (None if name == "portal" else 0, None) for name in features.columns
    ] + [(None, None)]
    *weights, bias = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-12).x.round(3).tolist()
    return Logistic(bias, dict(zip(features.columns, weights, strict=True)))


def fit_pages(captures: list[Capture]) -> Logistic:
    moments = pl.concat(capture.moments for capture in captures)
    features = moments["features"].struct.unnest()
    weight = moments.select(pl.col("weight") * pl.when("whole").then(1).otherwise(0.5)).to_series()
    raw = fit(features, moments["true"].to_numpy(), weight.to_numpy(), PAGE_PENALTY)
    # A page is reported at its best moment, so it is that peak which must be a probability.
    log_odds = pl.Series(raw.log_odds({column.name: column.to_numpy() for column in features}))
    peaks = moments.with_columns(peak=log_odds).filter("whole").group_by("run", "title", maintain_order=True)
    peaks = peaks.agg(pl.col("peak").max(), pl.col("true").first())
    calibration = fit(peaks.select("peak"), peaks["true"].to_numpy(), np.ones(peaks.height), PAGE_PENALTY)
    slope = calibration.weights["peak"]
    weights = {name: round(slope * weight, 3) for name, weight in raw.weights.items()}
    return Logistic(round(slope * raw.bias + calibration.bias, 3), weights)


class Taught(Membership):
    """Groups as the labels do, and notes the evidence of each decision as it then stood."""

    def weigh(self, page: FollowedPage, story: Story, members: list[FollowedPage]) -> Tie:
        ours, theirs = (self.stories.get(each.latest.title) for each in (page, story.lead))
        same = ours is not None and ours == theirs
        is_judged = all(
            each.latest.wiki == "enwiki" and each.latest.title in self.stories for each in (page, story.lead)
        )
        if is_judged and (ours or theirs) and page is not story.lead and page.confidence:
            pair = f"{page.latest.title}|{theirs}"
            self.rows.append({"pair": pair, "true": same, **ties.features(page, story, members, self.model)})
        return Tie(members[0], float(same or any(map(page.is_translation, members))), "title")


def decisions(edits: pl.DataFrame, stories: dict[str, str | None], model: Model) -> pl.DataFrame:
    tracker = fused.Fused().tracker(model)
    taught = Taught(model, int(edits["timestamp"][0].timestamp()))
    taught.stories, taught.rows = stories, []
    tracker.stories = Stories(taught, fused.Fused().min_confidence)
    causal.run(tracker, [edits])
    rows = pl.DataFrame(
        taught.rows, {"pair": pl.String, "true": pl.Boolean, **dict.fromkeys(ties.FEATURES, pl.Float64)}, strict=False
    )
    return rows.with_columns(weight=1 / pl.len().over("pair")).drop("pair")


@cache
def portal_items(path: Path) -> list[Item]:
    return read_portal(path)


def portal_pairs(path: Path, common: frozenset[str]) -> pl.DataFrame:
    """Titles that the portal put in one item or under one heading, and titles that it kept apart on one day."""
    days: dict[object, dict[str, set[object]]] = {}
    for item in portal_items(path):
        for title in (*item.topics, *item.pages):
            if title in item.topics or subject_of(title).head:
                days.setdefault(item.day, {}).setdefault(title, set()).update((item.text, *item.topics))
    rows = {}
    for places in days.values():
        for one, other in itertools.combinations(sorted(places), 2):
            found = compare_titles(subject_of(one), subject_of(other), common)
            if subject_of(one).names & subject_of(other).names or found.same_happening:
                rows[one, other] = {"true": not places[one].isdisjoint(places[other]), **found._asdict()}
    schema = {"true": pl.Boolean, **dict.fromkeys(TitleFeatures._fields, pl.Float64)}
    return pl.DataFrame(list(rows.values()), schema, strict=False).with_columns(portal=1.0, weight=1.0)


def common_names(captures: list[Capture]) -> frozenset[str]:
    titles = pl.concat(capture.edits.filter(namespace=0, wiki="enwiki")["title"] for capture in captures).unique()
    counts = Counter(name for title in titles for name in read_wording(title).names)
    return frozenset(name for name, count in counts.items() if count >= COMMON_SHARE * len(titles))


def fit_model(captures: list[Capture], more: MorePairs) -> Model:
    model = Model(fit_pages(captures), Logistic(0, {}), common_names(captures))
    parts = []
    for capture in captures:
        stories = {
            title: label.story or None for title, label in capture.labels.items() if label.label in ("event", "no")
        }
        for seed, rate in enumerate(PAIR_THINNING):
            parts.append(decisions(thinned(capture.edits, rate, seed), stories, model))
    rows = pl.concat(parts)
    total = rows["weight"].sum()
    others = []
    if more.portal:
        others.append(portal_pairs(more.portal, model.common_names))
    if more.histories:
        edits = load_edits(more.histories).edits
        others.append(decisions(edits, {title: title for title in edits["title"].unique()}, model))
    others = [part.with_columns(pl.col("weight") * MORE_PAIRS_WEIGHT * total / pl.sum("weight")) for part in others]
    rows = pl.concat([rows.with_columns(portal=0.0), *others], how="diagonal").fill_null(0)
    pair = fit(rows.select(*ties.FEATURES, "portal"), rows["true"].to_numpy(), rows["weight"].to_numpy(), PAIR_PENALTY)
    # The portal's pairs are true at another rate, which says nothing of ours.
    del pair.weights["portal"]
    return Model(model.page, pair, model.common_names)


def leave_one_out(captures: list[Capture], more: MorePairs) -> dict[str, list[Run]]:
    """For each variant, each capture's events under a model fitted on the other captures, with its labels."""
    models = [fit_model([other for other in captures if other is not held_out], more) for held_out in captures]
    return {
        variant: [
            (causal.run(fused.Fused().tracker(model), [prepare(capture.edits)]), capture.labels)
            for capture, model in zip(captures, models, strict=True)
        ]
        for variant, prepare in (("as-captured", pl.DataFrame.clone), ("no-comments", without_comments))
    }


def report(name: str, runs: list[Run]) -> None:
    print(f"{name}: {score(runs)._asdict()}")
    print(f"  {score_news(runs)._asdict()}")
    verdicts = [verdict for events, labels in runs for verdict in judge(events, labels)]
    for low, high in itertools.pairwise((0, 0.8, 0.9, 0.97, 1)):
        if band := [verdict for verdict in verdicts if low <= verdict.event.confidence < high]:
            claimed, true = np.mean([(verdict.event.confidence, verdict.true) for verdict in band], axis=0)
            print(f"  {len(band)} events at a mean confidence of {claimed:.2f}: {true:.2f} true")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("captures", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the package's weights with the fit on all")
    parser.add_argument("--events", type=Path, help="a folder for the held-out events, as JSON Lines")
    parser.add_argument("--portal", type=Path, help="Current events pages, for more pairs of titles")
    parser.add_argument("--histories", type=Path, help="an edit table in which every page is a story of its own")
    arguments = parser.parse_args()
    more = MorePairs(arguments.portal, arguments.histories)
    captures = [load(path) for path in arguments.captures]

    if len(captures) > 1:
        for variant, runs in leave_one_out(captures, more).items():
            report(f"held out, {variant}", runs)
            if arguments.events:
                for capture, (events, _) in zip(captures, runs, strict=True):
                    lines = msgspec.json.Encoder().encode_lines(events)
                    (arguments.events / f"{capture.name}.{variant}.jsonl").write_bytes(lines)

    weights = msgspec.json.format(msgspec.json.encode(fit_model(captures, more), order="deterministic")) + b"\n"
    if arguments.write:
        Path(fused.__file__).with_name("weights.json").write_bytes(weights)
    else:
        print(weights.decode())


if __name__ == "__main__":
    main()

"""Refit the weights of `fused` on labelled captures, and measure it leave-one-capture-out.

    python scripts/fit_fused.py CAPTURE... [--write] [--events DIR]

Each CAPTURE has its labels beside it, as NAME.labels.tsv.
"""

import argparse
import itertools
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit

from wikiquake.evaluation.labels import Labels, judge, read_labels, score
from wikiquake.methods import causal, fused
from wikiquake.methods.fused.grouping.ties import PairFeatures, pair_features
from wikiquake.methods.fused.model import Logistic, Model
from wikiquake.methods.fused.scoring.context import CROWD
from wikiquake.methods.fused.scoring.notices import notices_between
from wikiquake.methods.fused.scoring.observer import Observer
from wikiquake.model.events import Event
from wikiquake.signals.marks import mark
from wikiquake.sources import load_edits

# Each weight's sign is fixed beforehand, which keeps a model fitted on a few hundred pages explainable.
AGAINST = {
    *("busy_editors", "edits_per_editor", "reverts", "other_year_in_title", "list"),
    *("chores", "tool_editors", "crowding"),
    *("different_years", "different_categories"),
}
PAGE_PENALTY = 0.004
PAIR_PENALTY = 0.001
# `crowding` carries the model from a sample to the full stream, so it is hardly shrunk.
# Few pages have words of death, and the usual penalty would all but erase them.
PENALTY_SCALE = {"crowding": 0.05, "death_comments": 0.05}
# Thinned copies of each capture teach the model how the sampling rate changes what a count means.
THINNING = (1.0, 0.6, 0.6, 0.35, 0.35, 0.35)

Run = tuple[list[Event], Labels]


@dataclass
class Capture:
    name: str
    edits: pl.DataFrame
    labels: Labels
    moments: pl.DataFrame


def without_comments(edits: pl.DataFrame) -> pl.DataFrame:
    return edits.with_columns(comment=pl.lit(None, pl.String))


def load(path: Path) -> Capture:
    name = path.name.split(".")[0]
    edits, labels = load_edits(path).edits, read_labels(path.with_name(f"{name}.labels.tsv"))
    samples = (
        edits.filter(np.random.default_rng(seed).random(edits.height) < rate) for seed, rate in enumerate(THINNING)
    )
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

    bounds = [(None, 0) if name in AGAINST else (0, None) for name in features.columns] + [(None, None)]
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


def fit_pairs(captures: list[Capture], pages: Logistic) -> Logistic:
    """Fitted on the labelled pairs of followed pages that have anything in common."""
    rows, truth = [], []
    for capture in captures:
        tracker = fused.Fused().tracker(Model(pages, Logistic(-10, dict.fromkeys(PairFeatures._fields, 0.0))))
        causal.run(tracker, [capture.edits])
        followed = [(page, capture.labels.get(page.latest.title)) for page in tracker.stories.pages.values()]
        judged = [
            (page, label)
            for page, label in followed
            if page.confidence and page.latest.wiki == "enwiki" and label and label.label in ("event", "no")
        ]
        for (one, label), (other, other_label) in itertools.combinations(judged, 2):
            features = pair_features(one, other)
            if (
                features.shared_focus
                or features.shared_focus_of_siblings
                or features.name_overlap
                or features.same_opening
                or features.mentioned
            ) and (label.story or other_label.story):
                rows.append([float(value) for value in features])
                truth.append(label.story == other_label.story)
    features = pl.DataFrame(rows, schema=list(PairFeatures._fields), orient="row")
    return fit(features, np.array(truth), np.ones(len(truth)), PAIR_PENALTY)


def fit_model(captures: list[Capture]) -> Model:
    pages = fit_pages(captures)
    return Model(pages, fit_pairs(captures, pages))


def leave_one_out(captures: list[Capture]) -> dict[str, list[Run]]:
    """For each variant, each capture's events under a model fitted on the other captures, with its labels."""
    models = [fit_model([other for other in captures if other is not held_out]) for held_out in captures]
    return {
        variant: [
            (causal.run(fused.Fused().tracker(model), [prepare(capture.edits)]), capture.labels)
            for capture, model in zip(captures, models, strict=True)
        ]
        for variant, prepare in (("as-captured", pl.DataFrame.clone), ("no-comments", without_comments))
    }


def without_tips(runs: list[Run]) -> list[Run]:
    return [([event for event in events if event.level != "tip"], labels) for events, labels in runs]


def report(name: str, runs: list[Run]) -> None:
    print(f"{name}: {score(runs)._asdict()}")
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
    arguments = parser.parse_args()
    captures = [load(path) for path in arguments.captures]

    if len(captures) > 1:
        for variant, runs in leave_one_out(captures).items():
            report(f"held out, {variant}", without_tips(runs))
            if arguments.events:
                for capture, (events, _) in zip(captures, runs, strict=True):
                    lines = msgspec.json.Encoder().encode_lines(events)
                    (arguments.events / f"{capture.name}.{variant}.jsonl").write_bytes(lines)

    weights = msgspec.json.format(msgspec.json.encode(fit_model(captures))) + b"\n"
    if arguments.write:
        Path(fused.__file__).with_name("weights.json").write_bytes(weights)
    else:
        print(weights.decode())


if __name__ == "__main__":
    main()

"""`fused` on the real captures, against model-made labels. Each is run with weights fitted on the others."""

from datetime import timedelta
from statistics import median

import pytest

from scripts import fit_fused
from wikiquake import detect
from wikiquake.evaluation.labels import score
from wikiquake.evaluation.news import score_news
from wikiquake.methods.fused.model import fitted_model

# A little worse than what the script prints, which leaves room for rounding in the fit.
AT_LEAST = {
    "as-captured": {"precision": 0.92, "stories": 133, "category": 0.79, "sudden": 0.62, "sudden_tipped": 0.67},
    "no-comments": {"precision": 0.92, "stories": 102, "category": 0.61},
}
ALWAYS_AT_LEAST = {"breaking": 20, "breaking_worthy": 0.9, "pair_precision": 0.74, "pair_recall": 0.28}
MOST_REPEATS = {"as-captured": 0.1, "no-comments": 0.15}


@pytest.fixture(scope="module")
def captures(real_captures):
    return [fit_fused.load(path) for path in real_captures]


@pytest.fixture(scope="module")
def more_pairs(real_data):
    return fit_fused.MorePairs(real_data / "portal/days-2025-2026.tar.xz", real_data / "pages/disasters.csv.gz")


@pytest.fixture(scope="module")
def held_out(captures, more_pairs):
    return fit_fused.leave_one_out(captures, more_pairs)


@pytest.mark.parametrize("variant", AT_LEAST)
def test_quality_on_captures_that_the_fit_has_not_seen(held_out, variant):
    news, figures = score_news(held_out[variant]), score(held_out[variant])
    assert all(getattr(news, name) >= least for name, least in (AT_LEAST[variant] | ALWAYS_AT_LEAST).items()), news
    assert news.unjudged <= 0.15
    assert figures.repeats <= MOST_REPEATS[variant]
    assert figures.breaking_wrong <= 1


def test_the_shipped_weights_are_near_the_fit_on_all_captures(captures, more_pairs):
    """Otherwise the figures above would say nothing of what users run."""
    fitted, shipped = fit_fused.fit_model(captures, more_pairs), fitted_model()
    for ours, theirs in ((fitted.page, shipped.page), (fitted.pair, shipped.pair)):
        assert ours.bias == pytest.approx(theirs.bias, abs=0.02)
        assert ours.weights == pytest.approx(theirs.weights, abs=0.02)


def test_the_shipped_weights_find_every_spike_and_most_sooner(captures):
    leads = []
    for capture in captures:
        events = detect(capture.edits)
        for spike in detect(capture.edits, "spike", wiki="enwiki"):
            times = [event.detected_at for event in events if spike.title in {page.title for page in event.pages}]
            assert times, spike.title
            leads.append(spike.detected_at - min(times))
    assert median(leads) > timedelta(0)

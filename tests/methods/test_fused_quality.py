"""`fused` on the real captures, against model-made labels. Each is run with weights fitted on the others."""

from datetime import timedelta
from statistics import median

import pytest

from scripts import fit_fused
from wikiquake import detect
from wikiquake.evaluation.labels import score
from wikiquake.methods.fused.model import fitted_model

# A little worse than what the script prints, which leaves room for rounding in the fit.
AT_LEAST = {
    "as-captured": {"precision": 0.92, "stories": 132, "purity": 0.77, "completeness": 0.42, "category": 0.79},
    "no-comments": {"precision": 0.92, "stories": 104, "purity": 0.67, "completeness": 0.33, "category": 0.61},
}
MOST_REPEATS = {"as-captured": 0.1, "no-comments": 0.14}


@pytest.fixture(scope="module")
def captures(real_captures):
    return [fit_fused.load(path) for path in real_captures]


@pytest.fixture(scope="module")
def held_out(captures):
    return fit_fused.leave_one_out(captures)


@pytest.mark.parametrize("variant", AT_LEAST)
def test_quality_on_captures_that_the_fit_has_not_seen(held_out, variant):
    figures = score(fit_fused.without_tips(held_out[variant]))
    assert all(getattr(figures, name) >= least for name, least in AT_LEAST[variant].items()), figures
    assert figures.repeats <= MOST_REPEATS[variant]
    assert figures.breaking >= 20
    assert figures.breaking_wrong <= 1


def test_the_shipped_weights_are_near_the_fit_on_all_captures(captures):
    """Otherwise the figures above would say nothing of what users run."""
    fitted, shipped = fit_fused.fit_model(captures), fitted_model()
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

"""Confidence intervals, all at 95%, and agreement between judges."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist

Interval = tuple[float, float]
_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: float, trials: int) -> Interval | None:
    """Wilson's score interval. For a mean of shares it errs wide, since they vary less than yes or no."""
    if not trials:
        return None
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return round(max(0.0, centre - reach), 3), round(min(1.0, centre + reach), 3)


def agreement(votes: Sequence[tuple[int, int]]) -> tuple[float | None, float | None]:
    """The mean share of agreeing pairs, and Fleiss' kappa, from the (true, false) votes on each event.

    Only events with several votes count, each with equal weight. Kappa is undefined if all votes are the same.
    """
    shared = [(yes, no, yes + no) for yes, no in votes if yes + no > 1]
    if not shared:
        return None, None
    observed = sum(1 - 2 * yes * no / (both * (both - 1)) for yes, no, both in shared) / len(shared)
    true = sum(yes / both for yes, _, both in shared) / len(shared)
    chance = true**2 + (1 - true) ** 2
    return observed, (observed - chance) / (1 - chance) if chance < 1 else None

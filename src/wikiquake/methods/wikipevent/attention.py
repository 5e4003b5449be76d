"""How unusual a page's editors were on some days, for the page and for its wiki."""

import polars as pl

from wikiquake.methods.wikipevent.activity import Activity

# The wiki's usual rate weighs as much as this many days of the page's own.
_PRIOR_DAYS = 7
_OWN_DAYS = 60
# Keeps one or two editors from being a surprise on a wiki where nothing happens, in editors a day.
_LOWEST_RATE, _HIGHEST_PRIOR = 0.1, 0.3
_PEAK_DAYS = 3


def surprise(activity: Activity, spans: pl.DataFrame) -> pl.DataFrame:
    """Add `surprise` to rows of `page`, `first_day` and `last_day`: the highest of any three days that meet the span.

    It is the Poisson log-likelihood ratio of those days' distinct editors against the page's usual rate, which is
    taken from its other days within two months and from the wiki's edited pages.
    """
    days = len(activity.daily_edits)
    visits = activity.edits.unique()
    prior = min(visits.height / max(activity.pages.height * days, 1), _HIGHEST_PRIOR)
    visits = visits.join(spans, on="page", how="semi")
    # A peak is named by its first day.
    peaks = (
        visits.with_columns(day=pl.int_ranges(pl.col("day") - _PEAK_DAYS + 1, pl.col("day") + 1, dtype=pl.Int32))
        .explode("day")
        .group_by("page", "day")
        .agg(editors=pl.col("editor").n_unique(), visits=pl.len())
        .sort("page", "day")
    )
    nearby = peaks.rolling("day", period=f"{2 * _OWN_DAYS}i", offset=f"-{_OWN_DAYS}i", group_by="page").agg(
        nearby=pl.sum("visits") / _PEAK_DAYS
    )
    day = pl.col("day")
    other_days = ((day + _OWN_DAYS).clip(upper_bound=days) - (day - _OWN_DAYS).clip(0) - _PEAK_DAYS).clip(0)
    rate = ((pl.col("nearby") - pl.col("visits")).clip(0) + prior * _PRIOR_DAYS) / (other_days + _PRIOR_DAYS)
    expected, seen = rate.clip(_LOWEST_RATE) * _PEAK_DAYS, pl.col("editors")
    ratio = pl.when(seen > expected).then(seen * (seen / expected).log() - seen + expected).otherwise(0.0)
    peaks = peaks.join(nearby, on=["page", "day"]).select("page", "day", surprise=ratio)
    meeting = pl.int_ranges(pl.col("first_day") - _PEAK_DAYS + 1, pl.col("last_day") + 1, dtype=pl.Int32)
    return (
        spans.with_columns(day=meeting)
        .explode("day")
        .join(peaks, on=["page", "day"], how="left")
        .group_by(spans.columns)
        .agg(pl.max("surprise").fill_null(0.0))
    )

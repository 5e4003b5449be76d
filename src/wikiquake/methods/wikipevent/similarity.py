"""Pairs of pages that are alike on a day, found through what they share rather than by comparing all pairs."""

import polars as pl

# Pages with one and the same bag form a clique. Beyond this many, one edge each keeps them connected.
_MAX_TWINS = 30
_PAIRS_A_BATCH = 100_000
_ROUNDING = 1e-9


def jaccard_pairs(bags: pl.DataFrame, theta: float) -> pl.DataFrame:
    """The `one`, `other`, `day` and `weight` of each pair whose tokens have a Jaccard index of at least `theta`.

    `bags` has `page`, `day` and `token`, each row once. Two bags that alike must share one of their rarest
    tokens (the prefix filter of Chaudhuri et al.), so only such pairs are compared.
    """
    bags = (
        bags.with_columns(frequency=pl.len().over("day", "token"), token=pl.col("token").rank("dense"))
        .sort("day", "page", "frequency", "token")
        .group_by("day", "page", maintain_order=True)
        .agg("token")
        .with_columns(twin=pl.int_range(pl.len()).over("day", "token"), first=pl.first("page").over("day", "token"))
    )
    surplus = bags.filter(pl.col("twin") >= _MAX_TWINS).select("day", one="first", other="page", weight=pl.lit(1.0))
    bags = bags.filter(pl.col("twin") < _MAX_TWINS).with_row_index("bag")
    size = pl.col("token").list.len().cast(pl.Int64)
    prefix = size - (size * theta - _ROUNDING).ceil().cast(pl.Int64) + 1
    rarest = bags.select("bag", "day", size=size, token=pl.col("token").list.head(prefix)).explode("token")
    found = [surplus]
    for (_,), today in rarest.partition_by("day", as_dict=True).items():
        sizes = pl.col("size", "size_right")
        pairs = (
            today.lazy()
            .join(today.lazy(), on="token")
            .filter(pl.col("bag") < pl.col("bag_right"), pl.min_horizontal(sizes) / pl.max_horizontal(sizes) >= theta)
            .select("bag", "bag_right")
            .unique()
            .collect()
        )
        found += [
            _measured(bags[batch["bag"]], bags[batch["bag_right"]], theta)
            for batch in pairs.iter_slices(_PAIRS_A_BATCH)
        ]
    return pl.concat(found)


def _measured(one: pl.DataFrame, other: pl.DataFrame, theta: float) -> pl.DataFrame:
    shared = one["token"].list.set_intersection(other["token"]).list.len()
    weight = shared / (one["token"].list.len() + other["token"].list.len() - shared)
    pairs = pl.DataFrame({"day": one["day"], "one": one["page"], "other": other["page"], "weight": weight})
    return pairs.filter(pl.col("weight") >= theta)


def pmi_pairs(links: pl.DataFrame, wanted: pl.DataFrame, theta: float, min_sources: int) -> pl.DataFrame:
    """The pairs of `wanted` (page, day) rows whose incoming links have a pointwise mutual information of `theta`.

    `links` has the `page`, `day` and `target` of all the wiki's links.
    """
    totals = links.group_by("day").agg(total=pl.len())
    incoming = (
        links.join(wanted, left_on=["target", "day"], right_on=["page", "day"], how="semi")
        .select("page", "day", "target")
        .unique()
        .with_columns(sources=pl.len().over("day", "target").cast(pl.Float64))
        .lazy()
    )
    return (
        incoming.join(incoming, on=["page", "day"])
        .filter(pl.col("target") < pl.col("target_right"))
        .group_by("day", one="target", other="target_right")
        .agg(both=pl.len().cast(pl.Float64), chance=pl.first("sources") * pl.first("sources_right"))
        .join(totals.lazy(), on="day")
        .with_columns(weight=(pl.col("both") * pl.col("total") / pl.col("chance")).log())
        .filter(pl.col("weight") >= theta, pl.col("both") >= min_sources)
        .select("day", "one", "other", "weight")
        .collect()
    )

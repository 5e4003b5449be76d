"""The part of the loaded edits that a run is about: its wikis and its period."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from wikiquake.edits import KNOWN_AT
from wikiquake.errors import InputError
from wikiquake.period import Period
from wikiquake.sources import LoadedEdits
from wikiquake.wikis import database_name, is_encyclopedia


def wiki_names(wiki: str | Iterable[str] | None) -> list[str]:
    lists = [wiki] if isinstance(wiki, str) else wiki or []
    return list(dict.fromkeys(database_name(name) for names in lists for name in names.split(",") if name.strip()))


def of_wikis(loaded: LoadedEdits, wikis: list[str]) -> LoadedEdits:
    edits = loaded.edits.filter(pl.col("wiki").is_in(wikis))
    if edits.is_empty() and loaded.edits.height:
        raise _wrong_wikis(loaded, " or ".join(wikis))
    return replace(loaded, edits=edits)


def of_encyclopedias(loaded: LoadedEdits) -> LoadedEdits:
    present = loaded.edits["wiki"].unique()
    wikis = [wiki for wiki in present if is_encyclopedia(wiki)]
    if present.len() and not wikis:
        raise _wrong_wikis(loaded, "a Wikipedia")
    return loaded if len(wikis) == present.len() else of_wikis(loaded, wikis)


def _wrong_wikis(loaded: LoadedEdits, wanted: str) -> InputError:
    busiest = loaded.edits["wiki"].value_counts(sort=True)["wiki"].head(5)
    names = ", ".join(summary.name for summary in loaded.inputs[:3])
    return InputError(f"{names}: no edits of {wanted}. Choose one that is there with --wiki: {', '.join(busiest)}.")


def within(edits: pl.DataFrame, reported: Period, read: Period) -> pl.DataFrame:
    """The edits of the `read` period, which is the `reported` one with any warm-up."""
    known_at = edits.select(KNOWN_AT).to_series()

    def rows(period: Period) -> range:
        first = 0 if period.start is None else known_at.search_sorted(period.start, side="left")
        return range(first, edits.height if period.end is None else known_at.search_sorted(period.end, side="left"))

    if edits.height and not rows(reported):
        span = f"{known_at[0]:%Y-%m-%d %H:%M} to {known_at[-1]:%Y-%m-%d %H:%M} UTC"
        raise InputError(f"no edits lie between --from and --to: the input runs from {span}.")
    return edits[rows(read).start : rows(read).stop]

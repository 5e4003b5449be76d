"""The claims that alerts have repeated, and what has become of them. None of their text is kept."""

import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from wikiquake.methods.headlines import best_claim
from wikiquake.model.alerts import Alert, Quote, Withdrawal
from wikiquake.model.claims import Claim
from wikiquake.model.events import Event
from wikiquake.outputs.wording import headline_claim

# An event with more claims than this may leave one out to make room for a newer one.
_ALWAYS_LISTED = 8
# A method stops listing these when a crowd does not repeat them, which is no denial.
_HEARSAY = ("summary", "section")


class Quoted(msgspec.Struct, frozen=True, array_like=True):
    wiki: str
    # The claim's own time, which stays when it is reworded.
    at: int
    rev_id: int | None
    sentence_hash: int
    figures_hash: int
    # What a correction would say.
    withdrawal: Withdrawal


class Review(NamedTuple):
    standing: list[Quoted]
    fallen: list[Quoted]
    # The present wording of those whose figures have changed.
    newer: list[Claim]


def quote_of(event: Event) -> Quote | None:
    claim = best_claim((claim for claim in event.claims if claim.sentence and claim.rev_id), event.title)
    if not (claim and claim.sentence and claim.rev_id):
        return None
    return Quote(
        sentence=claim.sentence,
        wiki=claim.wiki,
        title=claim.title,
        rev_id=claim.rev_id,
        diff_url=claim.diff_url,
        sources=claim.sources,
    )


def quoted_in(alert: Alert, event: Event) -> list[Quoted]:
    """The claims behind the event's headline, and the alert's quote and development."""
    best = headline_claim(event)
    texts = [alert.quote.sentence] if alert.quote else []
    texts += [alert.development.summary] if alert.development else []
    return [
        Quoted(
            claim.wiki,
            _second(claim),
            claim.rev_id,
            _hash(claim.sentence or ""),
            _figures_hash(claim),
            Withdrawal(alert=alert.key, at=alert.at, diff_url=claim.diff_url),
        )
        for claim in event.claims
        if (claim is best and claim.basis not in _HEARSAY)
        or (claim.sentence and any(claim.sentence in text for text in texts))
    ]


def joined(earlier: Iterable[Quoted], later: Iterable[Quoted]) -> list[Quoted]:
    """Each wording once, with the first alert that gave it."""
    first: dict[tuple[str, int, int], Quoted] = {}
    for quoted in (*earlier, *later):
        first.setdefault((quoted.wiki, quoted.at, quoted.sentence_hash), quoted)
    return list(first.values())


def newest_claim(event: Event) -> int:
    return max(map(_second, event.claims), default=0)


def review(quotes: Iterable[Quoted], event: Event, newest_before: int) -> Review:
    """`newest_before` is the `newest_claim` of the event's previous version."""
    made_room = len(event.claims) > _ALWAYS_LISTED and newest_claim(event) > newest_before
    result, told_figures = Review([], [], []), dict[Claim, int]()
    for quoted in quotes:
        if claim := _present_wording(quoted, event):
            result.standing.append(msgspec.structs.replace(quoted, at=_second(claim)))
            told_figures[claim] = quoted.figures_hash
        elif not made_room:
            result.fallen.append(quoted)
    result.newer.extend(claim for claim, told in told_figures.items() if _figures_hash(claim) not in (told, _hash("")))
    return result


def _present_wording(quoted: Quoted, event: Event) -> Claim | None:
    """The same words, or a later edit's. An earlier edit's mean that the quoted one was undone."""
    claims = [claim for claim in event.claims if claim.wiki == quoted.wiki]
    for claim in claims:
        is_same_edit = _second(claim) == quoted.at or (claim.rev_id and claim.rev_id == quoted.rev_id)
        if is_same_edit and _hash(claim.sentence or "") == quoted.sentence_hash:
            return claim
    begun_then = (claim for claim in claims if _second(claim) == quoted.at)
    return next((claim for claim in begun_then if not claim.rev_id or claim.rev_id > (quoted.rev_id or 0)), None)


def _second(claim: Claim) -> int:
    return int(claim.at.timestamp())


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())


def _figures_hash(claim: Claim) -> int:
    return _hash(" ".join(sorted(set(re.findall(r"\d+", claim.sentence or "")))))

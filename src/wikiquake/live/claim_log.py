"""The claims in the store's log. Each change is returned, to be made in detection's window too."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec

from wikiquake.live.anonymity import opaque
from wikiquake.live.store import Store
from wikiquake.model.claims import Assertion
from wikiquake.sources.tables.store_log import as_json

_HIDDEN_SENTENCES_KEPT = 1000
_decode = msgspec.json.Decoder(list[Assertion]).decode


class Amendment(NamedTuple):
    wiki: str
    rev_id: int
    claims: Sequence[Assertion]
    withdrawn: Sequence[str]
    # In microseconds.
    claims_at: int | None


def amend(store: Store, amendments: Iterable[Amendment]) -> None:
    store.sql.executemany(
        "UPDATE edits SET claims = ?, withdrawn = ?, claims_at = ? WHERE wiki = ? AND identity = ?",
        [
            (as_json(each.claims), as_json(each.withdrawn), each.claims_at, each.wiki, each.rev_id)
            for each in amendments
        ],
    )


def logged_claims(store: Store, condition: str, values: Sequence[object]) -> list[tuple[str, Amendment]]:
    """The title and claims of each edit that has any. `condition` is our own SQL."""
    query = (
        f"SELECT title, wiki, identity, claims, withdrawn, claims_at FROM edits WHERE claims != '[]' AND {condition}"
    )
    return [
        (title, Amendment(wiki, rev_id, _decode(claims), json.loads(withdrawn or "[]"), at))
        for title, wiki, rev_id, claims, withdrawn, at in store.sql.execute(query, values)
    ]


def hide_claims(store: Store, wiki: str, titles: Collection[str], revisions: Collection[int]) -> list[Amendment]:
    """Erase the claims of hidden revisions, and of the same page's edits that repeat one of their sentences."""
    among = "wiki = ? AND namespace = 0 AND title IN (SELECT value FROM json_each(?))"
    claiming = [each for _, each in logged_claims(store, among, (wiki, json.dumps(list(titles))))]
    hidden = {
        claim.sentence for each in claiming if each.rev_id in revisions for claim in each.claims if claim.sentence
    }
    if hidden:
        keys = [*store.get("hidden_sentences", []), *(_key(store, sentence) for sentence in hidden)]
        store.set(hidden_sentences=keys[-_HIDDEN_SENTENCES_KEPT:])
    gone = {rev_id: Amendment(wiki, rev_id, [], [], None) for rev_id in revisions}
    for each in claiming:
        if any(sentence in (claim.sentence or "") for claim in each.claims for sentence in hidden):
            gone.setdefault(each.rev_id, each._replace(claims=[]))
    amend(store, gone.values())
    return list(gone.values())


def repeats_hidden(store: Store) -> Callable[[Assertion], bool]:
    """For text that comes after a hiding. Only keyed hashes of the hidden sentences are kept."""
    keys = set(store.get("hidden_sentences", []))
    return lambda claim: bool(claim.sentence and keys and _key(store, claim.sentence) in keys)


def _key(store: Store, sentence: str) -> str:
    return opaque(sentence, bytes.fromhex(store.get("secret")))

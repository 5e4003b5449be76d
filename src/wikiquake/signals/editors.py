"""Who made an edit: a bot, an account, a temporary account, an address, or someone hidden."""

import ipaddress
from enum import IntEnum

import polars as pl


class EditorKind(IntEnum):
    ACCOUNT = 0
    TEMPORARY = 1
    ADDRESS = 2
    HIDDEN = 3
    BOT = 4


# Bot policies ask for "bot" in the name, and some bots leave their edits unflagged so that people see them.
# A plain lower-case ending counts too, except in the surnames and words that end that way.
_BOT_NAME = r"(?:Bot|BOT)(?:$|[^a-zA-Z]|[A-Z][a-z])|[a-z]Bot[A-Z]|bot(?:$|[ _\-.\d])|(?:^|[ _\-])бот$|Бот$"
_NOT_A_BOT = r"(?i)(?:tal|ab|ca|cha|sa|tur|ja|ra|ri|bar)bot(?:$|[ _\-.\d])"
_IPV4 = r"^\d{1,3}\.\d{1,3}\.\d{1,3}\.(?:\d{1,3}|xxx)$"
_IPV6 = r"^[0-9A-Fa-f]{0,4}(?::[0-9A-Fa-f]{0,4}){2,7}$"
# MediaWiki's own spelling: eight upper-case groups without leading zeros.
_IPV6_GROUP = r"(?:0|[1-9A-F][0-9A-F]{0,3})"
_IPV6_AS_MEDIAWIKI = rf"^((?:{_IPV6_GROUP}:){{4}})(?:{_IPV6_GROUP}:){{3}}{_IPV6_GROUP}$"
TEMPORARY_PREFIX = "~2"

IS_HUMAN = pl.col("kind") != EditorKind.BOT
IS_ESTABLISHED = (pl.col("kind") == EditorKind.ACCOUNT) & ~pl.col("newcomer").fill_null(False)


def mark_editors(edits: pl.DataFrame) -> pl.DataFrame:
    """Add `editor`, a hash that is one for a whole IPv6 /64, and `kind`."""
    # Names repeat, so the patterns run once a name.
    hashed = edits.select("user", name=pl.col("user").hash(4))
    names = hashed.filter(pl.col("name").is_first_distinct())
    user = pl.col("user")
    described = names.select(
        "name",
        editor=identities(names["user"]).hash(4),
        kind=pl.when(user.is_null())
        .then(EditorKind.HIDDEN)
        .when(user.str.starts_with(TEMPORARY_PREFIX))
        .then(EditorKind.TEMPORARY)
        .when(user.str.contains(f"{_IPV4}|{_IPV6}"))
        .then(EditorKind.ADDRESS)
        .when(user.str.contains(_BOT_NAME) & (user.str.contains("Bot") | ~user.str.contains(_NOT_A_BOT)))
        .then(EditorKind.BOT)
        .otherwise(EditorKind.ACCOUNT)
        .cast(pl.Int8),
    )
    marks = hashed.select("name").join(described, on="name", how="left", maintain_order="left")
    return edits.with_columns(
        marks["editor"], kind=pl.when(pl.col("bot")).then(EditorKind.BOT).otherwise(marks["kind"]).cast(pl.Int8)
    )


def identities(names: pl.Series) -> pl.Series:
    """Each name, with IPv6 addresses cut to their /64: one connection changes its lower half at will."""
    positions = names.str.contains(_IPV6).arg_true()
    if positions.is_empty():
        return names
    addresses = names.gather(positions)
    networks = addresses.str.extract(_IPV6_AS_MEDIAWIKI)
    respelled = networks.is_null().arg_true()
    if len(respelled):
        networks = networks.scatter(respelled, [_network(address) for address in addresses.gather(respelled)])
    return names.clone().scatter(positions, networks)


def _network(address: str) -> str:
    try:
        groups = ipaddress.IPv6Address(address).exploded.split(":")
    except ValueError:
        return address
    return "".join(f"{int(group, 16):X}:" for group in groups[:4])

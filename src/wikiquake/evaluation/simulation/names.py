"""Invented names for pages and editors. Distinct numbers give distinct names."""

from enum import IntEnum
from functools import cache
from itertools import product

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints

_HEADS = (
    "Ald Ambr Arv Bael Belv Bren Brov Cald Corv Cresk Dalv Dorn Drem Eld Elv Esk Falm Fenr Galv Grev Halv Hesk Ilv "
    "Isk Jarv Jorn Kelv Korm Lanv Lorv Marv Meld Morv Nald Nerv Olv Orm Peld Prav Quil Rald Rinv Selv Sorv Tarv Teld "
    "Thorv Ulm Urv Vald Velm Wend Wesk Yarv Zeld Zorv"
)
_MIDDLES = ("", "an", "el", "en", "er", "im", "ir", "ol", "or", "un")
_TAILS = "a ia o is us ek ic ay ey ow ath eth ard ock ont und ash itz ova esk"
WORDS = tuple("".join(parts) for parts in product(_HEADS.split(), _MIDDLES, _TAILS.split()))
NAMES = len(WORDS) ** 2
_INFLECTIONS = ("", "n", "te", "lu", "mi")
VOCABULARY_SIZE = len(WORDS) * len(_INFLECTIONS)
# It shares no factor with len(WORDS), so multiplying by it shuffles the words, or their pairs, without collisions.
_STRIDE = 77_508_997
TOPIC_ENDINGS = (*[""] * 9, " (album)", " (film)", " station", " River", " School", " (novel)", " District")
_BOTS = ("Archive", "Category", "Cite", "Date", "Link", "Redirect", "Stub", "Tag")


class Editor(IntEnum):
    """An editor's number is their serial times len(Editor), plus one of these."""

    ACCOUNT = 0
    IPV4 = 1
    IPV6 = 2
    BOT = 3


def word(number: int) -> str:
    """One word, hyphenated with another once the words run out."""
    lap, position = divmod(number, len(WORDS))
    return WORDS[position * _STRIDE % len(WORDS)] + (f"-{WORDS[lap]}" if lap else "")


@cache
def vocabulary() -> pl.Series:
    """The words of the pages' text, the commonest first."""
    return pl.Series([word(number).lower() + ending for ending in _INFLECTIONS for number in range(len(WORDS))])


def full_names(numbers: Ints, separator: str = " ") -> pl.Series:
    words = pl.Series(WORDS)
    first, last = np.divmod((numbers + 1) * _STRIDE % NAMES, len(WORDS))
    return words.gather(first) + separator + words.gather(last)


def topic_titles(topics: Ints) -> pl.Series:
    return full_names(topics) + pl.Series(TOPIC_ENDINGS).gather(topics % len(TOPIC_ENDINGS))


def user_names(editors: Ints) -> pl.Series:
    """Addresses come from ranges that no real editor has: 10.0.0.0/8 and the unique local FD00::/8."""
    serials, kinds = np.divmod(editors, len(Editor))
    serial, kind = pl.lit(pl.Series(serials)), pl.lit(pl.Series(kinds))
    # Decimal digits are hexadecimal ones too.
    network = (serial // 9999**2 + 1, serial // 9999 % 9999 + 1, serial % 9999 + 1)
    job = pl.lit(pl.Series(_BOTS).gather(serials % len(_BOTS)))
    return pl.select(
        pl.when(kind == Editor.IPV4)
        .then(pl.format("10.{}.{}.{}", serial // 65536 % 256, serial // 256 % 256, serial % 256))
        .when(kind == Editor.IPV6)
        .then(pl.format("FD00:{}:{}:{}:0:0:0:1", *network))
        .when(kind == Editor.BOT)
        .then(pl.format("{}Bot {}", job, serial // len(_BOTS) + 1))
        .otherwise(full_names(serials, ""))
    ).to_series()

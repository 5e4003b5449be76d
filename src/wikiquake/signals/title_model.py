"""A linear model of what a title names, on hashed character n-grams. `scripts/fit_titles.py` fits it."""

import re
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple, get_args
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

Topic = Literal["sport", "culture", "politics", "disaster", "attack"]
TOPICS: tuple[Topic, ...] = get_args(Topic)
BUCKETS = 1 << 16
# The weights are stored as bytes, in steps of this size.
STEP = 1 / 16
WEIGHTS_FILE = "title_weights.bin"
Weights = NDArray[np.int8]
_DIGIT = re.compile(r"[0-9]")
_WORD = re.compile(r"\w+")


class Guess(NamedTuple):
    topic: Topic
    probability: float


def features(title: str) -> tuple[list[int], float]:
    """The buckets that a title fills, and the value in each. Bucket 0 is the intercept."""
    title = _DIGIT.sub("0", title)
    text, words = f" {title.lower()} ".encode(errors="replace"), _WORD.findall(title)
    grams = {text[at : at + size] for size in (3, 4, 5) for at in range(len(text) - size + 1)}
    # Capitals tell "Jane Flood" from "Vell flood".
    grams.update(f"\n{word}".encode() for word in words)
    grams.update(f"\t{word}".encode() for word in words[-1:])
    return [1 + crc32(gram) % (BUCKETS - 1) for gram in grams], max(len(grams), 1) ** -0.5


@cache
def shipped_weights() -> Weights:
    return np.frombuffer(files(__package__).joinpath(WEIGHTS_FILE).read_bytes(), np.int8).reshape(BUCKETS, len(TOPICS))


def guess(title: str, weights: Weights) -> Guess:
    """The likeliest topic. Each is weighed against the title's naming no event, as a person's or a place's does."""
    buckets, value = features(title)
    odds = np.exp(STEP * (weights[0] + value * weights[buckets].sum(axis=0)))
    best = int(odds.argmax())
    return Guess(TOPICS[best], float(odds[best] / (1 + odds.sum())))

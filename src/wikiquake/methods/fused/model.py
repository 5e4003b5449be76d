"""The two logistic models of `fused`: is a page in the news, and does it belong to a story."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import msgspec
import numpy as np

from wikiquake._support.arrays import Floats


class Logistic(msgspec.Struct, frozen=True):
    bias: float
    weights: dict[str, float]

    def log_odds(self, features: Mapping[str, Floats]) -> Floats:
        """Added term by term: a matrix product's rounding can depend on the number of rows."""
        total = np.full(len(next(iter(features.values()))), self.bias)
        for name, weight in self.weights.items():
            total += weight * features[name]
        return total


class Model(msgspec.Struct, frozen=True):
    page: Logistic
    pair: Logistic
    # The beginnings of words that many titles have, and that so name nothing in particular.
    common_names: frozenset[str] = frozenset()


@cache
def fitted_model() -> Model:
    """The weights that `scripts/fit_fused.py` wrote."""
    return msgspec.json.decode(files(__package__).joinpath("weights.json").read_bytes(), type=Model)

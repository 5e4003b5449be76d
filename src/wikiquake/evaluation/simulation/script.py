"""What planted edits write. Links are topics, and words are positions in the vocabulary."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from wikiquake._support.arrays import Ints
from wikiquake.evaluation.simulation.background import BOTS, PATROLLERS, REGULARS
from wikiquake.evaluation.simulation.names import VOCABULARY_SIZE, Editor
from wikiquake.evaluation.simulation.styles import STYLE_NUMBERS
from wikiquake.evaluation.simulation.world import World

_BATCH = 1024


class ScriptedText(NamedTuple):
    links: Sequence[int] = ()
    words: Sequence[int] = ()


class Script:
    """Edits planted one by one, and what their pages hold. Whatever it leaves open is drawn as for the background."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.chance = random.Random(int(world.rng.integers(2**32)))
        # By the `line` of a draft edit. An edit with words writes exactly its text; one without gets more drawn.
        self.texts: list[ScriptedText] = []
        # By topic: the text before the period; the page that a redirect leads to; a type shared with other pages.
        self.bases: dict[int, ScriptedText] = {}
        self.redirects: dict[int, int] = {}
        self.kinds: dict[int, int] = {}
        # Each story's first topic, its number of pages, and the links and words that its editors favour.
        self.themes: list[tuple[int, int, ScriptedText]] = []
        self.visitor = _one_by_one(lambda count: world.visitors(count, anonymous=0.35))
        self.address = _one_by_one(lambda count: world.visitors(count, anonymous=1))
        self.regular = _one_by_one(lambda count: world.members(count, REGULARS))
        self.patroller = _one_by_one(lambda count: world.members(count, PATROLLERS))
        self.bot = _one_by_one(lambda count: world.members(count, BOTS, Editor.BOT))
        self.moment = _one_by_one(world.times)
        self._edits: list[tuple[int, int, int, int]] = []

    def edit(
        self, second: float, topic: int, editor: int, style: str = "routine", text: ScriptedText | None = None
    ) -> None:
        """What overruns the period happens in its last second, in the order given."""
        self._edits.append((min(int(second), self.world.seconds - 1), topic, editor, STYLE_NUMBERS[style]))
        self.texts.append(text or ScriptedText())

    def gap(self, median: float) -> float:
        return 1 + median * self.chance.lognormvariate(0, 1)

    def start(self, duration: float) -> float:
        """A moment that leaves `duration` seconds, or else half of the period."""
        return self.moment() * max(1 - duration / self.world.seconds, 0.5)

    def subject(self, links: int, words: int) -> ScriptedText:
        """Some well-known pages and some obscure ones, and words of any rarity."""
        targets = np.append(self.world.targets(links // 2), self.world.topics(links - links // 2))
        return ScriptedText(targets.tolist(), self.chance.sample(range(VOCABULARY_SIZE), words))

    def draft(self) -> pl.DataFrame:
        seconds, topics, editors, styles = np.array(self._edits, dtype=np.int64).reshape(-1, 4).T
        draft = self.world.draft(seconds, np.zeros_like(seconds), topics, editors, styles)
        return draft.with_row_index("line")


def _one_by_one(draw: Callable[[int], Ints]) -> Callable[[], int]:
    def numbers() -> Iterator[int]:
        while True:
            yield from draw(_BATCH).tolist()

    return numbers().__next__

"""A simulated page's text, revision by revision."""

import random
from collections.abc import Sequence

from wikiquake.evaluation.simulation.names import WORDS

# Ways to write a link to one article; the first is the usual one.
_SPELLINGS = (*["[[{title}]]"] * 6, "[[{title}|{word}]]", "[[{title}|{word}]]", "[[{lowered}]]", "[[{joined}]]")
# They look like links, but lead to no article of this wiki.
_DECOYS = (
    "[[Category:{}]]",
    "[[File:{}.jpg|thumb]]",
    "[[de:{}]]",
    "<!-- [[{}]] -->",
    "<nowiki>[[{}]]</nowiki>",
)
_DECOY_SHARE = 0.05
_FILLER_WORDS = 40


class PageText:
    """Versions go by the edit table's `sha1`, so an edit with an earlier one restores that very text.

    The `opening` stands above the paragraphs, and tells any news.
    """

    def __init__(self, chance: random.Random, opening: str) -> None:
        self.opening = opening
        self._chance = chance
        self._versions: dict[str, tuple[str, ...]] = {}
        self._paragraphs: tuple[str, ...] = ()

    def begin(self, version: str, links: Sequence[str], words: Sequence[str]) -> str:
        """The text before the period."""
        words = words or [word.lower() for word in self._chance.choices(WORDS, k=_FILLER_WORDS)]
        self._paragraphs = (self._decoy(),)
        return self.edit(version, links, words)

    def edit(self, version: str, links: Sequence[str], words: Sequence[str]) -> str:
        """The text after an edit. One that neither restores nor writes anything blanks the page."""
        if version not in self._versions:
            place = self._chance.randrange(len(self._paragraphs) or 1)
            before, after = self._paragraphs[:place], self._paragraphs[place:]
            self._versions[version] = (*before, self._paragraph(links, words), *after) if words else ()
        self._paragraphs = self._versions[version]
        return "\n\n".join(filter(None, (self.opening, *self._paragraphs)))

    def _paragraph(self, links: Sequence[str], words: Sequence[str]) -> str:
        parts = [*words, *(self._link(title, words[0]) for title in links)]
        if self._chance.random() < _DECOY_SHARE:
            parts.append(self._decoy())
        self._chance.shuffle(parts)
        return " ".join(parts) + "."

    def _link(self, title: str, word: str) -> str:
        lowered, joined = title[0].lower() + title[1:], title.replace(" ", "_")
        return self._chance.choice(_SPELLINGS).format(title=title, word=word, lowered=lowered, joined=joined)

    def _decoy(self) -> str:
        return self._chance.choice(_DECOYS).format(self._chance.choice(WORDS))

"""What an edit newly asserts about the last few days."""

from datetime import date, timedelta
from hashlib import blake2b
from typing import NamedTuple

from wikiquake.model.claims import DEATH_KEY, Assertion
from wikiquake.titles import TitleRules
from wikiquake.wikitext.kinds import kind_of
from wikiquake.wikitext.prose import Prose
from wikiquake.wikitext.sentences import _sentences


class Said(NamedTuple):
    claims: list[Assertion]
    withdrawn: list[str]


class ClaimReader:
    def __init__(self, wiki: str, rules: TitleRules | None = None) -> None:
        self._rules = rules or TitleRules.for_wiki(wiki)

    def may_claim(self, removed: bytes, added: bytes, day: date) -> bool:
        """A quick test of the changed stretches, XML-escaped or not."""
        return str(day.year).encode() in removed + added

    def read(self, title: str, before: str | None, after: str, day: date) -> Said:
        """`before` is None for a new page."""
        return self.read_lines(title, before or "", after, day, new=before is None)

    def read_lines(self, title: str, removed: str, added: str, day: date, *, new: bool) -> Said:
        """When only the changed lines are known."""
        old, now = self._asserted(removed, day), self._asserted(added, day)
        return Said([claim for key, claim in now.items() if key not in old], [key for key in old if key not in now])

    def _asserted(self, text: str, day: date) -> dict[str, Assertion]:
        prose, found = Prose(text, self._rules), {}
        for sentence in (sentence for part in prose.paragraphs() for sentence in _sentences(part, False)):
            for at in (day - timedelta(back) for back in range(4)):
                if f"{at.day} {at:%B %Y}" in sentence.text or f"{at:%B} {at.day}, {at.year}" in sentence.text:
                    died = f"{at.year})" in sentence.text or " died " in sentence.text
                    key = DEATH_KEY if died else blake2b(sentence.text.encode(), digest_size=6).hexdigest()
                    found[key] = Assertion(
                        key=key,
                        basis="death" if died else "date",
                        kind="death" if died else kind_of(sentence.text),
                        date=at,
                        sentence=sentence.text,
                        sources=tuple(filter(None, map(prose.source, sentence.citations))),
                    )
        return found
